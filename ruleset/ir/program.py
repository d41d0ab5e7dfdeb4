"""Lower a whole rule file to a program: inputs, single-assignment statements and named outputs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ast import (
    Block,
    Call,
    Condition,
    Name,
    Result,
    Rule,
    RuleSet,
    Type,
    Value,
)
from rulewright.ruleset.ir.expressions import encode_constant, to_slot_value
from rulewright.ruleset.ir.hit_policies import (
    AGGREGATED,
    compute_distribution,
    create_hit_policy,
    get_hit_policy,
)
from rulewright.ruleset.ir.hit_policies import find_scored_class as find_scored_class
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, find_slots
from rulewright.ruleset.ir.operators import apply, apply_variadic
from rulewright.ruleset.ir.statements import Assignment, Branch, RuleOrigin, StatementBuilder

_MAX_NESTING = 8


class BlockOutcome(NamedTuple):
    """A block result that one rule, or no rule, determines."""

    rule: Rule | None
    is_decided: bool = True  # False if `rule` gives no result: it is open, or only adds points.


class Output(NamedTuple):
    """A block result or an `output`. The variable of a collected result holds its length."""

    name: str
    type: Type
    variable: ExpressionNode
    block_index: int | None = None  # If collected: the block whose fired rules select the values.
    values: tuple[Value | None, ...] = ()  # If collected: that of each rule.


class BlockProgram:
    """The statements that decide one block.

    `outcome` is AGGREGATED or an index into `outcomes`: the rules, the default, the policies, the
    policies again for when a missing value leaves one open, and then the open rules.
    """

    def __init__(self, block: Block, lowering: Lowering, builder: StatementBuilder) -> None:
        self.block, self.hit_policy = block, create_hit_policy(block)
        self.result = lowering.get_variable(block.name)
        self.default_index = len(block.rules)
        self.undecided_policy_index = self.default_index + 1 + len(block.policies)
        has_conclusions = not (self.hit_policy.is_additive or self.hit_policy.is_collecting)
        self.outcomes = [
            *[BlockOutcome(rule, has_conclusions) for rule in (*block.rules, block.default)],
            *[BlockOutcome(policy) for policy in block.policies],
            *[BlockOutcome(policy, is_decided=False) for policy in block.policies],
        ]
        self.base = None if has_conclusions else block.default
        self.result_variables = self.hit_policy.lower(builder, lowering)
        self.outcome = self.result_variables.deciding_rule
        if lowering.ruleset.format > 1:
            self._lower_open_rules(lowering, builder)
        self.policy_branches = list(self._lower_policies(lowering))
        if self.policy_branches:
            self.outcome = builder.assign("outcome", self.outcome, self.policy_branches)
        self.outcome_results = [
            self.hit_policy.encode_conclusion(rule if is_decided else None)
            for rule, is_decided in self.outcomes
        ]
        for index in range(len(block.results)):
            self._assign_result(index, lowering, builder)
        for (function, name, label), target in lowering.block_values.items():
            if name == block.name:
                lower = self.lower_points if function == "points" else self._lower_probability
                builder.assign_expanded(lowering.get_variable(target), lower(label))
        self.statements, builder.statements = builder.statements, []

    @property
    def has_open_rules(self) -> bool:
        return len(self.outcomes) > self.undecided_policy_index + len(self.block.policies)

    def select_by_outcome(self, table: tuple[Any, ...], aggregated: Operand | None) -> Operand:
        """The outcome's entry in a lookup table, or `aggregated` where the rules combine."""
        if aggregated is None:
            return apply("lookup", self.outcome, table)
        if not isinstance(self.outcome, ExpressionNode):
            return aggregated
        is_aggregated = apply("==", self.outcome, AGGREGATED)
        return apply("if", is_aggregated, aggregated, apply("lookup", self.outcome, table))

    def compute_probabilities(self, outcome: BlockOutcome) -> tuple[float, ...]:
        """Empty for a number, and without a decision."""
        if outcome.rule and outcome.is_decided and self.hit_policy.codes:
            return compute_distribution(self.block, outcome.rule)
        return ()

    def _lower_policies(self, lowering: Lowering) -> Iterator[Branch]:
        for index, policy in enumerate(self.block.policies):
            holds, may_hold = lowering.lower_policy(policy)
            yield Branch(holds, self.default_index + 1 + index, RuleOrigin(policy))
            yield Branch(may_hold, self.undecided_policy_index + index)

    def _lower_open_rules(self, lowering: Lowering, builder: StatementBuilder) -> None:
        """Fail closed: a rule that must be tried, and that is left open, ends the block."""
        block, branches, indices, causes = self.block, list[Branch](), [], dict[Operand, None]()
        for index, rule in enumerate(block.rules):
            if (is_open := lowering.lower_open_rule(block, rule)) is not False:
                branches.append(Branch(is_open, len(branches), RuleOrigin(rule)))
                indices.append(index)
                causes |= dict.fromkeys(map(lowering.lower_blocked, rule.conditions))
        if not branches:
            return
        # Most records lack no value. For them the first branch lets a backend skip the others.
        has_cause = apply_variadic("or", [cause for cause in causes if cause is not False])
        none = len(branches)
        first_open = builder.assign(
            "open rule", none, [Branch(apply("not", has_cause), none), *branches]
        )
        ends_block: Operand = apply("<", first_open, none)
        if self.hit_policy.is_ordered:
            rule_indices = (*indices, *[len(block.rules)] * 3)
            ends_block = apply("<", apply("lookup", first_open, rule_indices), self.outcome)
        start = len(self.outcomes)
        self.outcomes += [BlockOutcome(block.rules[index], is_decided=False) for index in indices]
        open_outcome = apply(
            "lookup", first_open, (*range(start, start + none), start, start, start)
        )
        self.outcome = builder.assign(
            "outcome", apply("if", ends_block, open_outcome, self.outcome)
        )

    def _assign_result(self, index: int, lowering: Lowering, builder: StatementBuilder) -> None:
        name = self.block.results[index].name
        target, value_type = lowering.get_variable(name), lowering.types[name]
        if index and self.hit_policy.is_collecting:
            builder.assign(target, self.result)
            return
        rules = [rule if is_decided else None for rule, is_decided in self.outcomes]
        constants: list[Any] = self.outcome_results
        if index:
            constants = [_encode(r and r.extra_values[index - 1], value_type) for r in rules]
        table = (*constants, *[_encode(None, value_type)] * 2)
        value = self.select_by_outcome(table, None if index else self.result_variables.value)
        computed = [
            (outcome, lowering.get_variable(lowering.conclusions[rule.id, name]))
            for outcome, rule in enumerate(rules if lowering.conclusions else ())
            if rule and (rule.id, name) in lowering.conclusions
        ]
        for count, (outcome, variable) in enumerate(computed, 1):
            value = apply("if", apply("==", self.outcome, outcome), variable, value)
            value = value if count % _MAX_NESTING else builder.assign("part", value)
        builder.assign(target, value)

    def _lower_probability(self, label: Value | None) -> Operand:
        code, variables = (
            self.hit_policy.codes[cast(Value, label)],
            self.result_variables.probabilities,
        )
        rows = map(self.compute_probabilities, self.outcomes)
        table = (*[row[code] if row else math.nan for row in rows], math.nan, math.nan)
        return self.select_by_outcome(table, variables[code] if variables else None)

    def lower_points(self, label: Value | None) -> Operand:
        """Missing unless the rules were scored. Without `label`, of two classes, a lead."""
        points, codes = self.result_variables.points, self.hit_policy.codes
        if label is not None or len(points) == 1:
            total = points[0 if label is None else codes[label]]
        else:
            code = codes[find_scored_class(self.block)]
            total = apply("subtract", points[code], points[1 - code])
        return self.select_by_outcome((math.nan,) * (len(self.outcomes) + 2), total)


class Program:
    """The first `len(lowering.slots)` slots describe a record; later ones are temporaries."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.lowering = ruleset, Lowering(ruleset)
        builder = StatementBuilder(list(self.lowering.slots))
        self._assigned_slots = set(range(len(ruleset.inputs)))
        self._pending = {name: find_slots(d) for name, d in self.lowering.definitions.items()}
        self.blocks: list[BlockProgram] = []
        for block in ruleset.blocks:
            self._assign_ready_definitions(builder)
            self.blocks.append(BlockProgram(block, self.lowering, builder))
            assignments = (s for s in self.blocks[-1].statements if isinstance(s, Assignment))
            self._assigned_slots |= {assignment.target.slot for assignment in assignments}
        self._assign_ready_definitions(builder)
        self.epilogue = builder.statements  # The definitions that depend on the last block.
        self.names = builder.names
        self.outputs = [self._create_output(result) for result in ruleset.outputs]

    def _assign_ready_definitions(self, builder: StatementBuilder) -> None:
        for name, read_slots in list(self._pending.items()):
            if read_slots <= self._assigned_slots:
                target = self.lowering.get_variable(name)
                builder.assign_expanded(target, self.lowering.definitions[name])
                self._assigned_slots.add(target.slot)
                del self._pending[name]

    def _create_output(self, result: Result) -> Output:
        output = Output(result.name, result.type, self.lowering.get_variable(result.name))
        if result.name not in self.lowering.collections:
            return output
        block, index = self.lowering.collections[result.name]
        values = tuple(cast(Value | None, rule.conclusions[index]) for rule in block.rules)
        return output._replace(block_index=self.ruleset.blocks.index(block), values=values)


def find_scorecard(ruleset: RuleSet) -> int | None:
    """The index of the block whose points are the file's `score`: its last of two classes."""
    indices = [
        index
        for index, block in enumerate(ruleset.blocks)
        if get_hit_policy(block).is_additive and len(block.type.values) == 2
    ]
    return max(indices, default=None)


def _encode(value: object, value_type: Type) -> object:
    """A constant as a variable holds it. Anything else is missing."""
    if value is None or isinstance(value, Name | Call | Condition):
        return MISSING if value_type.is_discrete else "" if value_type.kind == "text" else math.nan
    return to_slot_value(encode_constant(cast(Value, value), value_type), value_type)
