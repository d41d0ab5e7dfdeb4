"""How the definitions of a rule file use each variable, which determines how it is partitioned."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, count, islice

from rulewright.ruleset.ir.nodes import ExpressionNode, Operand

COMPARISONS = ("<", "<=", ">", ">=", "==")
TEXT_TESTS = ("text_equals", "starts_with", "contains")
_MAX_TEXT_CLASSES = 512


class VariableUses:
    """Everything is keyed by slot."""

    def __init__(self, definitions: Iterable[Operand]) -> None:
        self.thresholds: dict[int, set[float]] = defaultdict(set)
        self.text_constants: dict[tuple[int, str], set[str]] = defaultdict(set)  # And by operator.
        self.computed: set[int] = set()  # Used in any way but a test against a constant.
        stack, visited = list(definitions), set[ExpressionNode]()
        while stack:
            if isinstance(node := stack.pop(), ExpressionNode) and node not in visited:
                visited.add(node)
                stack += self._visit_node(node)

    def list_texts(self, slot: int) -> tuple[list[str], bool]:
        """Texts to try, and whether every text has the same test results as one of them.

        A text that equals no constant is characterized by its longest prefix and its substrings.
        """
        is_exact = slot not in self.computed
        equal, prefixes, parts = (
            sorted(
                text
                for (other_slot, other_operator), texts in self.text_constants.items()
                if other_operator == operator and (other_slot == slot or not is_exact)
                for text in texts
                if text
            )
            for operator in TEXT_TESTS
        )
        characters = set("".join([*equal, *prefixes, *parts]))
        candidates = (c for c in map(chr, count(ord("x"))) if c.isalpha())
        filler = next(c for c in candidates if c not in characters)
        classes = (
            filler.join([prefix, *subset, ""])
            for size in range(len(parts) + 1)
            for subset in combinations(parts, size)
            for prefix in ("", *prefixes)
        )
        samples = list(islice(classes, _MAX_TEXT_CLASSES + 1))
        texts = [t for t in dict.fromkeys([samples[0], *equal, *samples]) if t == t.strip()]
        return texts, is_exact and len(samples) <= _MAX_TEXT_CLASSES

    def _visit_node(self, node: ExpressionNode) -> tuple[Operand, ...]:
        """The operands that remain to be visited."""
        if node.operator == "variable":
            self.computed.add(node.slot)
            return ()
        variable = get_tested_variable(node)
        constant = node.operands[-1]
        if node.operator in TEXT_TESTS and isinstance(constant, str):
            self.text_constants[variable.slot if variable else -1, node.operator].add(constant)
        if variable is None:
            return node.operands
        if isinstance(constant, float):
            self.thresholds[variable.slot].add(constant)
        return ()


def get_tested_variable(node: ExpressionNode) -> ExpressionNode | None:
    """The variable, if `node` is a predicate on one variable and constants."""
    subject, *others = node.operands
    is_test = node.operator in (*COMPARISONS, *TEXT_TESTS, "in", "is_missing")
    is_variable = isinstance(subject, ExpressionNode) and subject.operator == "variable"
    if is_test and is_variable and not any(isinstance(other, ExpressionNode) for other in others):
        return subject  # type: ignore[return-value]
    return None
