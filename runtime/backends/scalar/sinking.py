"""Code sinking: compute a variable only in the branch that reads it, and drop it if none does.

The IR evaluates every definition eagerly, such as the computed conclusion of each rule. One record
needs only those on its own path.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, find_slots
from rulewright.ruleset.ir.statements import Assignment
from rulewright.runtime.backends.scalar.codegen import render

# The enclosing branches, each as the slot that it assigns and its index among the alternatives.
type _Scope = tuple[tuple[int, int], ...]

_MAX_DEPTH = 16  # Well within Python's limit on indentation.
_VARIABLE = re.compile(r"\bx(\d+)")


def generate_lazily(steps: Sequence[Assignment | str]) -> Iterator[str]:
    """The lines of a function. A step is an assignment without branches, or a finished line."""
    bodies: dict[_Scope, list[Assignment | str]] = defaultdict(list)
    use_scopes: dict[int, _Scope] = {}  # The innermost scope that holds all uses of a slot.

    def record_uses(slots: set[int], scope: _Scope) -> None:
        for slot in slots:
            pairs = zip(scope, use_scopes.get(slot, scope), strict=False)
            use_scopes[slot] = tuple(a for a, _ in takewhile(lambda p: p[0] == p[1], pairs))

    for step in reversed(steps):
        if isinstance(step, str):
            bodies[()].append(step)
            record_uses(set(map(int, _VARIABLE.findall(step))), ())
        elif (scope := use_scopes.get(slot := step.target.slot)) is not None:
            bodies[scope].append(step)
            alternatives = _list_alternatives(step.default)
            for index, (predicate, value) in enumerate(alternatives):
                inner = (*scope, (slot, index)) if alternatives[1:] else scope
                record_uses(find_slots(predicate), scope)
                record_uses(find_slots(value), inner[:_MAX_DEPTH])

    def generate_body(scope: _Scope) -> Iterator[str]:
        indent = " " * len(scope)
        for step in reversed(bodies.get(scope, ())):
            if isinstance(step, str):
                yield step
                continue
            target, alternatives = render(step.target), _list_alternatives(step.default)
            scopes = [(*scope, (step.target.slot, index)) for index in range(len(alternatives))]
            if not any(inner in bodies for inner in scopes):
                yield f"{indent}{target} = {render(step.default)}"
                continue
            for inner, (predicate, value) in zip(scopes, alternatives, strict=True):
                keyword = "elif" if inner[-1][1] else "if"
                yield indent + ("else:" if predicate is None else f"{keyword} {render(predicate)}:")
                yield from generate_body(inner)
                yield f"{indent} {target} = {render(value)}"

    return generate_body(())


def _list_alternatives(value: Operand) -> list[tuple[Operand | None, Operand]]:
    """The predicate and value of each link in a chain of `if`. The last has no predicate."""
    alternatives: list[tuple[Operand | None, Operand]] = []
    while isinstance(value, ExpressionNode) and value.operator == "if":
        predicate, chosen, value = value.operands
        alternatives.append((predicate, chosen))
    return [*alternatives, (None, value)]
