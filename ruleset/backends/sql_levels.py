"""Schedule assignments into levels, each of which is one CTE of a query.

Decimal arithmetic takes about six levels for each operator, and planners are slow on a long chain
of CTEs. So a deep program has temporaries inlined, up to a length that keeps the query linear.
"""

from collections.abc import Callable, Mapping, Sequence

from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import apply
from rulewright.ruleset.ir.statements import Assignment

_TARGET_LEVEL_COUNT = 32
_MAX_LENGTHS = (0, 500, 2000)  # Of an inlined expression, in characters. They are tried in order.
_MAX_DEPTH = 20  # The parser stack of older SQLite holds 100 entries.


def reduce_levels(
    assignments: Sequence[Assignment], render: Callable[[Operand], str]
) -> list[Assignment]:
    """Equivalent assignments in fewer levels. Some may no longer be read."""
    for max_length in _MAX_LENGTHS:
        inlined, level_count = _inline_temporaries(assignments, render, max_length)
        if level_count <= _TARGET_LEVEL_COUNT:
            break
    return inlined


def _inline_temporaries(
    assignments: Sequence[Assignment], render: Callable[[Operand], str], max_length: int
) -> tuple[list[Assignment], int]:
    """An assignment joins the level of its latest operands if it can absorb them all."""
    levels: dict[int, int] = {}
    expressions: dict[int, Operand] = {}
    inlined = []
    for assignment in assignments:
        target, value, branches, origin = assignment
        read_slots = assignment.read_slots
        level = max([levels.get(slot, 0) for slot in read_slots], default=0)
        latest = {slot for slot in read_slots if levels.get(slot, 0) == level}
        levels[target.slot] = level + 1
        if max_length and not branches and latest and latest <= expressions.keys():
            merged = _substitute(value, {slot: expressions[slot] for slot in latest})
            if _measure_depth(merged) <= _MAX_DEPTH and len(render(merged)) <= max_length:
                value, levels[target.slot] = merged, level
        if not (branches or origin):
            expressions[target.slot] = value
        inlined.append(assignment._replace(default=value))
    return inlined, max(levels.values(), default=0)


def _substitute(operand: Operand, expressions: Mapping[int, Operand]) -> Operand:
    if not isinstance(operand, ExpressionNode):
        return operand
    if operand.operator == "variable":
        return expressions.get(operand.slot, operand)
    return apply(operand.operator, *[_substitute(o, expressions) for o in operand.operands])


def _measure_depth(operand: Operand) -> int:
    return (
        1 + max(map(_measure_depth, operand.operands)) if isinstance(operand, ExpressionNode) else 0
    )
