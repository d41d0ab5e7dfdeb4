"""The aggregations that hit policies are built from, each with its default expansion.

An aggregation that selects a rule gives its index, or the number of rules if there is none.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rulewright.ruleset.ast import Block, Rule
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import apply, apply_variadic, conjoin
from rulewright.ruleset.ir.statements import Branch, RuleOrigin, StatementBuilder

TIE_TOLERANCE = 1e-9  # Strengths or expected costs that differ by no more than this are equal.


class FirstMatch:
    """The first rule that fires."""

    def __init__(self, target: ExpressionNode, block: Block, lowering: Lowering) -> None:
        self.target, self.block, self.lowering = target, block, lowering

    def expand(self, builder: StatementBuilder) -> None:
        branches = []
        for index, rule in enumerate(self.block.rules):
            guard, degree = _expand_rule(builder, self.lowering, self.block, rule)
            fires = guard if degree == 1 else conjoin([guard, is_positive(degree)])
            branches.append(Branch(fires, index, RuleOrigin(rule)))
        builder.assign(self.target, len(branches), branches)


class Collect:
    """All rules that fire, with their degrees. The aggregations below read it."""

    def __init__(self, block: Block, lowering: Lowering) -> None:
        self.block, self.lowering = block, lowering

    def expand(self, builder: StatementBuilder) -> None:
        degrees = builder.degrees[self] = []
        for rule in self.block.rules:
            guard, degree = _expand_rule(builder, self.lowering, self.block, rule)
            default, branches = (degree, []) if guard is True else (0.0, [Branch(guard, degree)])
            degrees.append(builder.assign(rule.id, default, branches, RuleOrigin(rule)))


class ArgMax(NamedTuple):
    """The earliest fired rule with the largest degree times weight."""

    target: ExpressionNode
    source: Collect
    weights: Sequence[float]

    def expand(self, builder: StatementBuilder) -> None:
        degrees = builder.degrees[self.source]
        strengths = list(map(scale_operand, degrees, self.weights, strict=True))
        maximum = apply_variadic("max", strengths or [0.0])
        threshold = builder.assign("threshold", apply("-", maximum, TIE_TOLERANCE))
        branches = [
            Branch(apply("and", is_positive(degree), apply(">=", strength, threshold)), index)
            for index, (degree, strength) in enumerate(zip(degrees, strengths, strict=True))
        ]
        builder.assign(self.target, len(branches), branches)


class GatedMatch(NamedTuple):
    """The first fired rule whose gate is true. Rule `i` has the gate `gates[gate_indices[i]]`."""

    target: ExpressionNode
    source: Collect
    gates: Sequence[ExpressionNode]
    gate_indices: Sequence[int]

    def expand(self, builder: StatementBuilder) -> None:
        pairs = zip(builder.degrees[self.source], self.gate_indices, strict=True)
        branches = [
            Branch(apply("and", is_positive(degree), self.gates[gate_index]), index)
            for index, (degree, gate_index) in enumerate(pairs)
        ]
        builder.assign(self.target, len(branches), branches)


class WeightedSum(NamedTuple):
    """Target `k` is `initial[k]` plus degree times `weights[i][k]` for each fired rule `i`."""

    targets: Sequence[ExpressionNode]
    source: Collect
    initial: Sequence[float]
    weights: Sequence[Sequence[float]]
    is_sequential: bool  # The rules must be added in order, since the last bit counts.

    def expand(self, builder: StatementBuilder) -> None:
        rows = list(zip(builder.degrees[self.source], self.weights, strict=True))
        for k, (target, initial) in enumerate(zip(self.targets, self.initial, strict=True)):
            summands: list[Operand] = [float(initial)] if initial else []
            summands += [
                scale_operand(degree, weights[k]) for degree, weights in rows if weights[k]
            ]
            summands = summands if self.is_sequential else builder.regroup("+", summands)
            builder.assign(target, sum_operands(summands))


def is_positive(number: Operand) -> ExpressionNode:
    return apply(">", number, 0.0)


def scale_operand(number: Operand, factor: float) -> Operand:
    return number if factor == 1 else apply("*", number, float(factor))


def sum_operands(numbers: Sequence[Operand]) -> Operand:
    return apply_variadic("+", numbers or [0.0])


def _expand_rule(
    builder: StatementBuilder, lowering: Lowering, block: Block, rule: Rule
) -> tuple[Operand, Operand]:
    """A guard without which the rule does not fire, and its degree: 0 unless above the floor."""
    floor = float(block.floor)
    guard, degree = lowering.lower_rule(block, rule)
    if degree is None:
        return guard, 1.0
    factors = [
        builder.share((*c.names, "degree")[0], lowering.lower_degree(c), RuleOrigin(rule, index))
        for index, c in enumerate(rule.conditions)
        if not c.is_crisp
    ]
    # A product is at most its least factor. Testing those first prevents an underflow.
    if block.tnorm == "product" and len(factors) > 1:
        guard = conjoin([guard, *[apply(">", factor, floor) for factor in factors]])
    return guard, apply("if", apply(">", degree, floor), degree, 0.0)
