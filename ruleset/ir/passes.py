"""Flatten a program for the backends that print text: only assignments, each of bounded size."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import cast

from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.ast import RuleSet, Value
from rulewright.ruleset.ir.aggregations import is_positive, sum_operands
from rulewright.ruleset.ir.functions import round_to_integer
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import OPERATORS, apply
from rulewright.ruleset.ir.program import BlockProgram, Output, Program
from rulewright.ruleset.ir.statements import Assignment, Branch, RuleOrigin, StatementBuilder

# The parser of every target limits the length and depth of an expression.
MAX_OPERANDS = 32
_MAX_DEPTH = 8
_NO_BRANCH = -3


class _BoundedBuilder(StatementBuilder):
    """Moves what is shared, too long or too deep into assignments of its own."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self._shared: dict[Operand, ExpressionNode] = {}

    def assign(
        self,
        target: ExpressionNode | str,
        default: Operand,
        branches: Sequence[Branch] = (),
        origin: RuleOrigin | None = None,
    ) -> ExpressionNode:
        """Where `branches` are many, their values must be codes."""
        while len(branches) > MAX_OPERANDS:  # In parallel: a chain of subqueries plans slowly.
            parts = [self.assign("part", _NO_BRANCH, group) for group in split_groups(branches)]
            branches = [Branch(apply(">", part, _NO_BRANCH), part) for part in parts]
        branches = [Branch(self._split(p), self._split(value), o) for p, value, o in branches]
        return super().assign(target, self._split(default), branches, origin)

    def share(self, name: str, value: Operand, origin: RuleOrigin | None = None) -> ExpressionNode:
        if value not in self._shared:
            self._shared[value] = self.assign(name, value, origin=origin)
        return self._shared[value]

    def regroup(self, operator: str, operands: Sequence[Operand]) -> list[Operand]:
        while len(operands) > MAX_OPERANDS:
            operands = [
                self.share("part", apply(operator, *group)) if group[1:] else group[0]
                for group in split_groups(operands)
            ]
        return list(operands)

    def _split(self, node: Operand, depth: int = 0) -> Operand:
        if not isinstance(node, ExpressionNode) or node.operator == "variable":
            return node
        if node in self._shared:
            return self._shared[node]
        if depth > _MAX_DEPTH:
            return self.share("part", node)
        operands: Sequence[Operand] = node.operands
        if OPERATORS[node.operator].is_variadic and len(operands) > MAX_OPERANDS:
            operands = self._limit_operands(node.operator, operands)
        return apply(node.operator, *[self._split(operand, depth + 1) for operand in operands])

    def _limit_operands(self, operator: str, operands: Sequence[Operand]) -> Sequence[Operand]:
        if operator not in ("+", "*"):
            return self.regroup(operator, operands)
        while len(operands) > MAX_OPERANDS:  # From the left, since each step is rounded.
            head = self.share("part", apply(operator, *operands[:MAX_OPERANDS]))
            operands = [head, *operands[MAX_OPERANDS:]]
        return operands


class FlatProgram:
    """A program with every aggregation expanded, and variables for the fields of the decision."""

    def __init__(self, ruleset: RuleSet, splits_dates: bool = False) -> None:
        """`splits_dates` is for a target that cannot convert a number to a date."""
        self.source = program = Program(ruleset)
        self.builder = builder = _BoundedBuilder(program.names)
        for statement in (*(s for b in program.blocks for s in b.statements), *program.epilogue):
            if isinstance(statement, Assignment):
                builder.assign(*statement)
            else:
                statement.expand(builder)
        answer = program.blocks[-1]
        self.lowering, self.label = program.lowering, answer.result
        self.outcome = answer.outcome
        if not isinstance(self.outcome, ExpressionNode):
            self.outcome = builder.assign("outcome", self.outcome)
        self.probabilities, self.confidence = _assign_probabilities(builder, answer)
        # The id to report for each outcome, and for AGGREGATED each id with when it is reported.
        self.outcome_ids = [rule.id if rule else None for rule, _ in answer.outcomes]
        self.aggregated_ids: list[tuple[str, Operand]] = []
        if (
            fired := answer.result_variables.fired_rules
        ) and answer.result_variables.value is not None:
            pairs = zip(answer.block.rules, builder.degrees[fired], strict=True)
            self.aggregated_ids += [(answer.base.id, True)] if answer.base else []
            self.aggregated_ids += [(rule.id, is_positive(degree)) for rule, degree in pairs]
        self.blocks, self.outputs = program.blocks, program.outputs
        # For each collected output, each rule's value with whether the rule fires.
        self.collected = {
            output.name: _list_collected(builder, program.blocks[output.block_index], output)
            for output in self.outputs
            if output.block_index is not None
        }
        self.degrees = builder.degrees
        # For each date, time and datetime output: the numbers that its ISO 8601 text shows.
        self.calendar_fields = {
            output.name: _assign_calendar_fields(builder, output)
            for output in (self.outputs if splits_dates else ())
            if output.type.kind in ("date", "time", "datetime") and output.block_index is None
        }
        self.assignments = cast(list[Assignment], builder.statements)

    @cached_property
    def identifiers(self) -> list[str]:
        """Read this only when no more variables are added through `builder`."""
        return [_create_identifier(name, slot) for slot, name in enumerate(self.builder.names)]

    @property
    def numbered_ids(self) -> list[tuple[int, str]]:
        return [(index, id_) for index, id_ in enumerate(self.outcome_ids) if id_ is not None]

    def get_identifier(self, name: str) -> str:
        return self.identifiers[self.lowering.slots[name]]

    def select_assignments(self, slots: set[int]) -> list[tuple[Assignment, set[int]]]:
        """Dead code elimination: the assignments that `slots` need, with the slots each reads."""
        required, selected = set(slots), []
        for assignment in reversed(self.assignments):
            if assignment.target.slot in required:
                selected.append((assignment, read_slots := assignment.read_slots))
                required |= read_slots
        return selected[::-1]


def split_groups[Item](items: Sequence[Item]) -> list[tuple[Item, ...]]:
    return list(batched(items, MAX_OPERANDS, strict=False))


def _list_collected(
    builder: StatementBuilder, block: BlockProgram, output: Output
) -> list[tuple[Value | None, Operand]]:
    assert block.result_variables.fired_rules
    degrees = builder.degrees[block.result_variables.fired_rules]
    return list(zip(output.values, map(is_positive, degrees), strict=True))


def _assign_calendar_fields(builder: StatementBuilder, output: Output) -> dict[str, ExpressionNode]:
    def split(
        name: str, value: ExpressionNode, unit: float
    ) -> tuple[ExpressionNode, ExpressionNode]:
        quotient = builder.assign_expanded(name, apply("floor", apply("/", value, unit)))
        return quotient, builder.assign("remainder", apply("-", value, apply("*", quotient, unit)))

    kind, ordinal, fields = output.type.kind, output.variable, {}
    if kind != "date":
        resolution = 100.0 if kind == "datetime" else 1.0  # In microseconds.
        ordinal, seconds = split("date", output.variable, SECONDS_PER_DAY)
        ticks = round_to_integer(apply("*", seconds, 1e6 / resolution))
        remainder = builder.assign("microseconds", apply("*", ticks, resolution))
        for name, unit in (("hour", 3600e6), ("minute", 60e6), ("second", 1e6)):
            fields[name], remainder = split(name, remainder, unit)
        fields["microsecond"] = remainder
    names = () if kind == "time" else ("year", "month", "day")
    return {name: builder.assign_expanded(name, apply(name, ordinal)) for name in names} | fields


def _assign_probabilities(
    builder: StatementBuilder, block: BlockProgram
) -> tuple[list[ExpressionNode], ExpressionNode | None]:
    """The probability of each class, and that of the label, which a number does not have."""
    if not (class_count := len(block.hit_policy.codes)):
        return [], None
    rows = [block.compute_probabilities(outcome) for outcome in block.outcomes]
    aggregated = dict(enumerate(block.result_variables.probabilities))

    def assign(name: str, entries: list[float], value: Operand | None) -> ExpressionNode:
        return builder.assign(name, block.select_by_outcome((*entries, math.nan, math.nan), value))

    probabilities = [
        assign("probability", [row[k] if row else math.nan for row in rows], aggregated.get(k))
        for k in range(class_count)
    ]
    pairs = zip(rows, block.outcome_results, strict=True)
    confidences = [row[int(code)] if row else math.nan for row, code in pairs]
    selected = [apply("if", apply("==", block.result, k), p, 0.0) for k, p in aggregated.items()]
    return probabilities, assign(
        "confidence", confidences, sum_operands(selected) if selected else None
    )


def _create_identifier(name: str, slot: int) -> str:
    """A variable name that recalls `name`. The slot makes it unique, and no keyword."""
    words = "_".join(re.findall("[a-z0-9]+", name.lower()))[:32]
    return f"{words if words[:1].isalpha() else f'x{words}'}_{slot}"
