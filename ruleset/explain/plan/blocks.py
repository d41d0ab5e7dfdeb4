"""The plans of rules, blocks and the whole file."""

import math
from functools import cached_property, partial
from typing import Any, cast

from rulewright.ruleset.analysis.input_space import InputSpace
from rulewright.ruleset.analysis.precedence import Precedence
from rulewright.ruleset.ast import Call, Condition, Expression, Name, Rule
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.base import LazyList, Plan, SlotFunction
from rulewright.ruleset.explain.plan.conditions import ConditionPlan, DerivationPlan
from rulewright.ruleset.explain.plan.values import PlanContext, ValuePlan
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.ir.hit_policies import find_scored_class
from rulewright.ruleset.ir.points_lost import RuleGroups
from rulewright.ruleset.json_values import to_json_key, to_json_mapping, to_json_value
from rulewright.ruleset.natural_language import (
    describe_count,
    describe_expression,
    describe_name,
    describe_points,
    describe_rule_title,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_expression, format_number, format_value

MAX_LISTED_CLASSES = 4
RULES_PER_PAGE = 256  # Pages are compiled lazily.


class FilePlan(Plan):
    def __init__(self, context: PlanContext) -> None:
        self.blocks = [BlockPlan(context, index) for index in range(len(context.ruleset.blocks))]
        self.definitions = [
            DerivationPlan(
                context,
                d.name,
                d.expression,
                (context.get_output if d.is_output else context.get_variable)(d.name),
                False,
            )
            for d in context.ruleset.definitions
        ]
        self._context = context

    @cached_property
    def outputs(self) -> list[ValuePlan]:
        names = [output.name for output in self._context.ruleset.outputs]
        return [self._context.get_output(name) for name in names]

    @cached_property
    def inputs(self) -> list[ValuePlan]:
        return [self._context.get_variable(i.name) for i in self._context.ruleset.inputs]


class BlockPlan(Plan):
    """`rules` is indexed as the block's outcomes: its rules, its default, and then its policies."""

    def __init__(self, context: PlanContext, index: int) -> None:
        self._context, self._program = context, context.program.blocks[index]
        self.source = block = self._program.block
        self.index, self.name, self.by = index, block.name, block.by
        hit_policy = self._program.hit_policy
        self.is_ordered, self.is_exclusive = hit_policy.is_ordered, hit_policy.is_exclusive
        self.is_additive, self.is_vote = hit_policy.is_additive, hit_policy.is_vote
        self.is_aggregating = hit_policy.is_aggregating
        self.is_collecting = hit_policy.is_collecting
        self.is_discrete, self.has_costs = block.type.is_discrete, bool(block.costs)
        self.has_rules = bool(block.rules or block.policies)
        self.is_stale = is_stale(context.ruleset, block)
        self.class_texts = list(map(format_value, block.type.values))
        self.class_keys = list(map(to_json_key, block.type.values))
        self.results = [context.get_output(result.name) for result in block.results]
        self.rule_count = len(block.rules)
        self.rules: LazyList[RulePlan] = LazyList(
            len(block.rules) + 1 + len(block.policies), self._create_rule
        )
        self.optima: dict[str, Any] = {}  # The cache of `get_optima`.

    def _create_rule(self, index: int) -> Any:
        has_rule = self._program.outcomes[index].rule is not None
        return RulePlan(self._context, self, index) if has_rule else None

    @cached_property
    def outcomes(self) -> list[tuple[int, bool]]:
        """For each outcome, the index of its rule (-1 without one), and whether that is open."""
        program = self._program
        return [
            (self._indices[rule.id] if rule else -1, index >= program.undecided_policy_index)
            for index, (rule, _) in enumerate(program.outcomes)
        ]

    def get_rule(self, rule_id: str) -> RulePlan:
        return self.rules[self._indices[rule_id]]

    @cached_property
    def _indices(self) -> dict[str, int]:
        outcomes = self._program.outcomes[: self.rules.length]
        return {rule.id: index for index, (rule, _) in enumerate(outcomes) if rule}

    @cached_property
    def pages(self) -> LazyList[PagePlan]:
        page_count = -(-self.rule_count // RULES_PER_PAGE)
        return LazyList(page_count, partial(PagePlan, self._context, self))

    @cached_property
    def groups(self) -> list[GroupPlan]:
        """Of a `score` block. There are none if points are computed, as they have no optimum."""
        block, lowering = self.source, self._context.lowering
        if not self.is_additive or any(
            (rule.id, block.name) in lowering.conclusions for rule in block.rules
        ):
            return []
        groups = RuleGroups(block, lowering)
        return [GroupPlan(n, indices, groups.attainable[n]) for n, indices in groups.groups.items()]

    @cached_property
    def scored_class(self) -> int | None:
        """In a score with an offset, the code of the class that its points count toward."""
        block = self.source
        return block.type.values.index(find_scored_class(block)) if block.offset else None

    @cached_property
    def odds_text(self) -> str:
        """How the points of a score of classes become a probability."""
        block, step = self.source, float(f"{self.source.scale * math.log(2):.3g}")
        if self.scored_class is None:
            points = describe_count(step, MESSAGES["noun.point"])
            return MESSAGES["total.lead_odds"].format(points=points)
        return MESSAGES["total.odds"].format(
            label=self.class_texts[self.scored_class],
            offset=format_number(round(block.offset, 1)),
            step=format_number(step),
        )

    @cached_property
    def optional_inputs(self) -> list[ValuePlan]:
        """In a score, the optional inputs that its rules test."""
        ruleset, rules = self._context.ruleset, self.source.rules if self.is_additive else ()
        names = {name for rule in rules for c in rule.conditions for name in c.names}
        inputs = (i for i in ruleset.inputs if i.optional or ruleset.format == 1)
        return [self._context.get_variable(i.name) for i in inputs if i.name in names]

    def find_conflicts(self, index: int) -> list[int]:
        policy_count = len(self.source.policies)
        conflicts = self._precedence.find_conflicting_rules(policy_count + index)
        return [conflict - policy_count for conflict in conflicts]

    @cached_property
    def _precedence(self) -> Precedence:
        return Precedence(self._context.get(_create_input_space), self.source)


def _create_input_space(context: PlanContext) -> InputSpace:
    return InputSpace(context.ruleset)


class GroupPlan(Plan):
    """The rules that test `names`. `attainable` is empty if it was too large to enumerate."""

    def __init__(
        self, names: tuple[str, ...], rule_indices: list[int], attainable: list[tuple[float, ...]]
    ) -> None:
        self.names, self.rule_indices, self.attainable = names, rule_indices, attainable
        self.text = join_phrases(map(describe_name, names))


class PagePlan(Plan):
    """`evaluate` gives the degrees of some rules' distinct conditions, which `rules` indexes.

    In a fuzzy page, `evaluate_rules` gives the degree to which each rule fires.
    """

    def __init__(self, context: PlanContext, block: BlockPlan, page_index: int) -> None:
        rules = block.source.rules[page_index * RULES_PER_PAGE :][:RULES_PER_PAGE]
        lowering, indices = context.lowering, dict[Condition, int]()
        self.rules = [[indices.setdefault(c, len(indices)) for c in r.conditions] for r in rules]
        self.evaluate = context.compile([lowering.lower_degree(c) for c in indices])
        self.evaluate_rules: SlotFunction | None = None
        if not all(condition.is_crisp for condition in indices):
            degrees = [lowering.lower_firing_degree(block.source, rule) for rule in rules]
            self.evaluate_rules = context.compile(degrees)


class RulePlan(Plan):
    def __init__(self, context: PlanContext, block: BlockPlan, index: int) -> None:
        self._context, self._block, self.index = context, block, index
        self._program = program = context.program.blocks[block.index]
        self.source = rule = cast(Rule, program.outcomes[index].rule)
        self.id, self.because, self.code = rule.id, rule.because, rule.code
        self.confidence, self.support = rule.confidence, rule.support
        self.title = describe_rule_title(block.source, rule)
        self.is_policy, self.has_conditions = index > block.rule_count, bool(rule.conditions)
        self.is_weighted = bool((rule.support or 0) % 1)
        self.gives_points = isinstance(rule.then, tuple)
        hit_policy, has_points = program.hit_policy, block.is_additive and not self.is_policy
        # In a score, its contribution to each total at degree 1.
        self.points = hit_policy.compute_contribution(rule) if has_points else ()
        has_margins = self.gives_points or (block.is_vote and index < block.rule_count)
        self.margins = hit_policy.compute_class_margins(rule) if has_margins else ()
        has_label = not (self.gives_points or block.is_collecting or _is_computed(rule.then))
        self.label = hit_policy.encode_conclusion(rule) if has_label else None  # As a slot value.
        self.is_summand = has_points and self.has_conditions
        self.clauses: dict[str, str] = {}  # The cache of `_describe_action`.
        self.is_computed = any(map(_is_computed, rule.conclusions))

    @cached_property
    def conditions(self) -> list[ConditionPlan]:
        get_plan = self._context.get
        return [get_plan(ConditionPlan, c, self.is_policy, False) for c in self.source.conditions]

    @cached_property
    def conclusions(self) -> list[ConclusionPlan]:
        indices = range(len(self._block.results))
        return [ConclusionPlan(self._context, self._block, self, index) for index in indices]

    @cached_property
    def probabilities(self) -> tuple[float, ...]:
        """Of the classes, when the rule decides alone."""
        return self._program.compute_probabilities(self._program.outcomes[self.index])

    @cached_property
    def conflicts(self) -> list[int]:
        """In a decision list, the earlier rules that overlap this one with another conclusion."""
        is_listed = self._block.is_ordered and self.index < self._block.rule_count
        return self._block.find_conflicts(self.index) if is_listed else []

    @cached_property
    def counts(self) -> dict[str, float]:
        return to_json_mapping(self.source.counts)

    @cached_property
    def support_text(self) -> str:
        rule = self.source
        if rule.support is None:
            return ""
        cases = describe_count(rule.support, MESSAGES["noun.case"])
        if counts := sorted((pair for pair in rule.counts if pair[1]), key=lambda pair: -pair[1]):
            clauses = [
                MESSAGES["support.count_one" if count == 1 else "support.count_many"].format(
                    count=format_number(count), label=format_value(label)
                )
                for label, count in counts[:MAX_LISTED_CLASSES]
            ]
            clauses += [MESSAGES["support.count_rest"]] * (len(counts) > MAX_LISTED_CLASSES)
            return MESSAGES["support.counts"].format(cases=cases, counts=join_phrases(clauses))
        if rule.spread is None:
            return MESSAGES["support.total"].format(cases=cases)
        return MESSAGES["support.spread"].format(cases=cases, spread=format_number(rule.spread))


class ConclusionPlan(Plan):
    """What a rule sets one result to. `text` is `None` for a missing value."""

    def __init__(self, context: PlanContext, block: BlockPlan, rule: RulePlan, index: int) -> None:
        self.source = value = rule.source.conclusions[index]
        self.is_negative = isinstance(value, int | float) and value < 0
        self.derivation: DerivationPlan | None = None
        self.text: str | None
        self.json: Any
        if isinstance(value, tuple):
            self.text, self.json = describe_points(value), to_json_mapping(value)
            return
        self.text = None if value is None else describe_expression(value)
        self.json = to_json_value(value)
        if _is_computed(value):
            name, expression = block.results[index].variable, cast(Expression, value)
            variable = context.lowering.conclusions[rule.id, name]
            plan = context.get_internal(variable, block.source.results[index].type)
            is_summand = block.is_aggregating and bool(rule.points or rule.index < block.rule_count)
            self.derivation = DerivationPlan(context, name, expression, plan, is_summand)
            self.json = format_expression(expression)


def _is_computed(conclusion: object) -> bool:
    return isinstance(conclusion, Name | Call | Condition)
