"""Build IR expressions with constant folding, and sort candidates with them."""

from collections.abc import Iterable, Sequence

from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import apply, apply_variadic
from rulewright.ruleset.ir.statements import Branch, StatementBuilder

NONE = -1  # In place of an index.
_LOWEST_KEY = -1e15  # Not every database has an infinity.


def all_of(predicates: Iterable[Operand]) -> Operand:
    return _combine("and", True, predicates)


def any_of(predicates: Iterable[Operand]) -> Operand:
    return _combine("or", False, predicates)


def _combine(operator: str, identity: bool, predicates: Iterable[Operand]) -> Operand:
    operands = list(dict.fromkeys(p for p in predicates if p is not identity))
    if any(isinstance(operand, bool) for operand in operands):
        return not identity
    return apply_variadic(operator, operands or [identity])


def negate(predicate: Operand) -> Operand:
    return not predicate if isinstance(predicate, bool) else apply("not", predicate)


def equals(operand: Operand, constant: float) -> Operand:
    is_constant = not isinstance(operand, ExpressionNode)
    return operand == constant if is_constant else apply("==", operand, constant)


def is_in(code: Operand, codes: Iterable[int]) -> Operand:
    members = frozenset(codes)
    if not (members and isinstance(code, ExpressionNode)):
        return code in members
    return apply("in", code, members)


def select(predicate: Operand, if_true: Operand, if_false: Operand) -> Operand:
    if isinstance(predicate, bool):
        return if_true if predicate else if_false
    return apply("if", predicate, if_true, if_false)


def choose(selector: Operand, if_true: Operand, if_false: Operand) -> Operand:
    """`select` for predicates."""
    return any_of([all_of([selector, if_true]), all_of([negate(selector), if_false])])


def look_up(code: Operand, entries: Iterable[float]) -> Operand:
    """The entry at `code`. The result for a negative code is unspecified."""
    table = tuple(map(float, entries))
    if isinstance(code, int):
        return table[code]
    return table[0] if len(set(table)) == 1 else apply("lookup", code, (*table, 0.0, 0.0))


class Assembler:
    def __init__(self, builder: StatementBuilder) -> None:
        self._builder = builder

    def define(self, name: str, value: Operand) -> Operand:
        """A variable for `value`, unless it is a constant or a variable."""
        is_compound = isinstance(value, ExpressionNode) and value.operator != "variable"
        return self._builder.share(name, value) if is_compound else value

    def find_first(self, name: str, pairs: Iterable[tuple[Operand, Operand]]) -> Operand:
        """The code of the first pair whose predicate holds, or NONE."""
        branches = [Branch(*pair) for pair in pairs if pair[0] is not False]
        if branches and branches[0].predicate is True:
            return branches[0].value
        return self._builder.assign(name, NONE, branches) if branches else NONE

    def sort(
        self, is_candidate: Sequence[Operand], keys: Sequence[Sequence[Operand]], limit: int
    ) -> list[Operand]:
        """The indices of the first `limit` candidates, by each of `keys` descending, then index."""
        indices: list[Operand] = []
        for _ in range(min(limit, sum(predicate is not False for predicate in is_candidate))):
            is_best = [
                all_of([predicate, *(negate(equals(index, n)) for index in indices)])
                for n, predicate in enumerate(is_candidate)
            ]
            for key in keys:
                values = [select(p, k, _LOWEST_KEY) for p, k in zip(is_best, key, strict=True)]
                maximum = self.define("maximum", apply_variadic("max", values))
                is_best = [
                    all_of([p, apply(">=", k, maximum)]) for p, k in zip(is_best, key, strict=True)
                ]
            indices.append(self.find_first("ranked", ((p, n) for n, p in enumerate(is_best))))
        return indices
