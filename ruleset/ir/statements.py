"""The statements of a program, and the builder that numbers their variables."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from rulewright.ruleset.ast import Rule
from rulewright.ruleset.ir.expansion import expand_expression
from rulewright.ruleset.ir.nodes import (
    ExpressionNode,
    NodeType,
    Operand,
    find_slots,
    get_type,
    get_variable,
)


class RuleOrigin(NamedTuple):
    """The rule, or one condition of it, that a statement or branch was lowered from."""

    rule: Rule
    condition_index: int | None = None


class Branch(NamedTuple):
    predicate: Operand
    value: Operand
    origin: RuleOrigin | None = None


class Assignment(NamedTuple):
    """`target` takes the value of the first branch whose predicate is true, or else `default`."""

    target: ExpressionNode
    default: Operand
    branches: tuple[Branch, ...] = ()
    origin: RuleOrigin | None = None

    @property
    def read_slots(self) -> set[int]:
        return find_slots(self.default, *[part for b in self.branches for part in b[:2]])


class Aggregation(Protocol):
    """A statement over all rules of a block. A backend may implement it more efficiently."""

    def expand(self, builder: StatementBuilder) -> None:
        """Add the assignments that have the same effect."""


type Statement = Assignment | Aggregation


class StatementBuilder:
    """Collects statements. `names` has a descriptive name, not always unique, for each slot."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.statements: list[Statement] = []
        self.degrees: dict[
            Aggregation, list[ExpressionNode]
        ] = {}  # Of each `Collect`, once expanded.

    def create_variable(self, name: str, type: NodeType = "number") -> ExpressionNode:
        self.names.append(name)
        return get_variable(len(self.names) - 1, type)

    def assign(
        self,
        target: ExpressionNode | str,
        default: Operand,
        branches: Sequence[Branch] = (),
        origin: RuleOrigin | None = None,
    ) -> ExpressionNode:
        """`target` is a variable, or the name for a new one."""
        if isinstance(target, str):
            target = self.create_variable(target, get_type(default))
        self.statements.append(Assignment(target, default, tuple(branches), origin))
        return target

    def assign_expanded(self, target: ExpressionNode | str, value: Operand) -> ExpressionNode:
        """As `assign`, for an expression with composite operators or repeated parts."""
        return self.assign(target, expand_expression(value, partial(self.assign, "part")))

    def share(self, name: str, value: Operand, origin: RuleOrigin | None = None) -> Operand:
        """Mark a subexpression that several statements use."""
        return value

    def regroup(self, operator: str, operands: Sequence[Operand]) -> list[Operand]:
        """Mark the operands of a variadic operator as free to be grouped in any way."""
        return list(operands)
