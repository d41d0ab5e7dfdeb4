"""Typed, hash-consed expression nodes.

A number, date or time is a float, and NaN if missing. A boolean, category or ordered value is a
code: its index in the declared values, or MISSING or UNSEEN. Missing text is "". A predicate is
true or false, never missing.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, cast

from rulewright.core.value_parsing import MISSING, UNSEEN

type NodeType = Literal["number", "code", "predicate", "text", "code set", "table"]
# A table has an entry for each code, then one for MISSING and one for UNSEEN.
type Constant = bool | int | float | str | frozenset[int] | tuple[Any, ...]
type Operand = ExpressionNode | Constant

_CONSTANT_TYPES: dict[type, NodeType] = {
    bool: "predicate",
    int: "code",
    float: "number",
    str: "text",
    frozenset: "code set",
    tuple: "table",
}


class ExpressionNode:
    """An operator applied to operands. Nodes compare by identity: use `intern_node`."""

    __slots__ = ("operands", "operator", "type")

    def __init__(self, operator: str, type: NodeType, operands: tuple[Operand, ...]) -> None:
        self.operator, self.type, self.operands = operator, type, operands

    @property
    def slot(self) -> int:
        """The index of a variable."""
        return cast(int, self.operands[0])


# Sharing is an optimization only, so the cache may be bounded.
@lru_cache(maxsize=1 << 15, typed=True)
def intern_node(operator: str, type: NodeType, *operands: Operand) -> ExpressionNode:
    return ExpressionNode(operator, type, operands)


def get_variable(slot: int, type: NodeType = "number") -> ExpressionNode:
    return intern_node("variable", type, slot)


def get_type(operand: Operand) -> NodeType:
    return operand.type if isinstance(operand, ExpressionNode) else _CONSTANT_TYPES[type(operand)]


def find_slots(*operands: Operand | None) -> set[int]:
    """The slots of all variables in the operands."""
    slots, visited, stack = set(), set(), list(operands)
    while stack:
        if isinstance(node := stack.pop(), ExpressionNode) and node not in visited:
            visited.add(node)
            if node.operator == "variable":
                slots.add(node.slot)
            else:
                stack += node.operands
    return slots


def iterate_table(table: tuple[float, ...]) -> Iterator[tuple[int, float]]:
    """Each code of a lookup table, with its entry."""
    return zip([*range(len(table) - 2), MISSING, UNSEEN], table, strict=True)
