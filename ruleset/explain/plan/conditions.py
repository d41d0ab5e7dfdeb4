"""The plans of conditions: their IR expressions, thresholds and phrases."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.ast import (
    Block,
    Call,
    Comparison,
    Condition,
    Definition,
    Expression,
    Group,
    IsMissing,
    IsTerm,
    Linear,
    Name,
    OneOf,
    Predicate,
    Range,
    Value,
    list_names,
)
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.base import Plan, SlotFunction
from rulewright.ruleset.explain.plan.values import (
    ExpressionPlan,
    PlanContext,
    ValuePlan,
    list_operands,
    plan_definition,
)
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.operators import apply, conjoin
from rulewright.ruleset.ir.points_lost import Direction
from rulewright.ruleset.json_values import to_json_value
from rulewright.ruleset.natural_language import (
    describe_constraint,
    describe_expression,
    describe_negation,
    describe_subject,
    describe_test,
    describe_value,
    negate_test,
)
from rulewright.ruleset.syntax.printer import format_condition

# The offset that counts as a relative distance of 1: a year, or a day for a time.
SCALES = {"date": 365, "datetime": 365 * SECONDS_PER_DAY, "time": SECONDS_PER_DAY}
_SEARCH_OPERATORS = ("contains", "starts with")
_MONOTONIC_FUNCTIONS = ("round", "floor", "ceil")


class ConditionPlan(Plan):
    """Negations are pushed down to the leaves: with `is_negated`, this plans `not condition`."""

    def __init__(
        self, context: PlanContext, condition: Condition, in_policy: bool, is_negated: bool
    ) -> None:
        self._context, self.source = context, condition
        self.in_policy, self.is_negated = in_policy, is_negated
        self.children: list[list[ConditionPlan]] = []  # Of a `Group`, by alternative.
        self.is_disjunction = False  # `children` is an `or` of `and`s, as opposed to its dual.
        if isinstance(group := condition.test, Group):
            self.is_disjunction = is_negated == group.negated
            self.children = [
                [context.get(ConditionPlan, c, in_policy, not self.is_disjunction) for c in part]
                for part in group.alternatives
            ]
        self.has_fallback = bool(condition.fallbacks) and not isinstance(condition.test, IsMissing)

    @cached_property
    def evaluate(self) -> SlotFunction:
        """Returns the degree, and whether a missing value leaves the condition without a result."""
        return self._context.compile(list(self.lower_result()))

    @cached_property
    def values(self) -> list[ValuePlan]:
        return list(map(self._context.get_variable, self.source.names))

    @cached_property
    def tests(self) -> list[PredicatePlan]:
        tests = () if self.children else self.source.tests
        return [PredicatePlan(self._context, self, t, n > 0) for n, t in enumerate(tests)]

    @cached_property
    def numeric_test(self) -> PredicatePlan | None:
        """The only test, if it is a range of a numeric input. Its thresholds have `phrases`."""
        if self.is_negated or self.source.fallbacks or not isinstance(self.source.test, Range):
            return None
        [test] = self.tests
        return test if test.thresholds[0].phrases and not test.rounded else None

    @cached_property
    def rule_text(self) -> str:
        negation = Condition(Group(((self.source,),), negated=True))
        return format_condition(negation if self.is_negated else self.source)

    def lower_result(self) -> Iterator[Operand]:
        """The expressions of `evaluate`."""
        lowering, condition = self._context.lowering, self.source
        in_policy, is_negated = self.in_policy, self.is_negated
        if lowering.ruleset.format == 1:
            yield lowering.lower_degree(condition, in_policy)
            yield in_policy and conjoin([lowering.lower_unknown(t, True) for t in condition.tests])
            return

        def lower_bound(if_blocked: bool) -> Operand:
            bound = lowering.lower_logic(condition, in_policy, if_blocked != is_negated, is_negated)
            degree = apply("if", bound, 1.0, 0.0) if condition.is_crisp else bound
            return apply("-", 1.0, degree) if is_negated else degree

        yield (degree := lower_bound(if_blocked=False))
        yield apply(">", lower_bound(if_blocked=True), degree)


class ThresholdPlan(Plan):
    """A constant bound. `position` is its number, or its index in `levels`."""

    def __init__(self, value: Value, is_upper: bool, levels: tuple[Value, ...]) -> None:
        self.position = float(levels.index(value)) if levels else to_number(value)
        self.is_upper, self.is_zero, self.json = is_upper, value == 0, to_json_value(value)
        self.phrases: list[str] = []  # The text around a value that passes, and its distance.


class PredicatePlan(Plan):
    """One test of a condition that is no `Group`."""

    def __init__(
        self, context: PlanContext, condition: ConditionPlan, test: Predicate, is_fallback: bool
    ) -> None:
        self._context, self._condition, self.source = context, condition, test
        self.is_fallback, self.is_negated = is_fallback, condition.is_negated
        self.is_linear, self.is_term = isinstance(test, Linear), isinstance(test, IsTerm)
        self.is_term_negated = isinstance(test, IsTerm) and test.negated != self.is_negated
        self.is_interval = isinstance(test, Range) and None not in (test.low, test.high)
        self.is_point = isinstance(test, Range) and test.low == test.high
        self.subject_text = describe_subject(test)
        self._plan_values(test)
        self._plan_thresholds(test)
        self._plan_requirement(test)
        if self.subject.is_input and self.subject.kind == "number":
            for threshold in self.thresholds:
                threshold.phrases = self._fill_templates(threshold)

    def _plan_values(self, test: Predicate) -> None:
        context, in_policy = self._context, self._condition.in_policy
        self.operands = context.get_operands(test)
        self.bound: ValuePlan | None = None  # A right-hand side that is not a constant.
        self.bound_operands: list[ValuePlan] = []
        self.accepts_unseen = in_policy and not isinstance(test, Comparison)
        self.is_count = False
        # The test has a result if `required` are present. If not, `arguments` show the cause.
        if isinstance(test, Comparison):
            self.subject = context.get_value(test.left)
            self.subject_operands = _list_parts(context, test.left)
            self.is_count = isinstance(test.left, Call) and test.left.function == "count"
            self.required = [] if test.right is None else [self._get_lowered_subject()]
            sides = (test.left, test.right)
            self.arguments = [
                context.get_value(s) for s in sides if isinstance(s, Name | Call | Condition)
            ]
            if isinstance(test.right, Name | Call | Condition):
                self.bound = context.get_value(test.right)
                self.bound_operands = _list_parts(context, test.right)
        else:
            self.arguments = list(map(context.get_variable, list_names(test)))
            self.required = [] if isinstance(test, IsMissing) else self.arguments
            self.subject = self._get_lowered_subject() if self.is_linear else self.arguments[0]
            self.subject_operands = self.operands if self.is_linear else []
        names = self._condition.source.names
        self.is_computed = isinstance(test, Comparison) or any(
            name in context.definitions for name in names
        )
        self.is_direct = len(names) == 1 and not self.is_computed

    def _get_lowered_subject(self) -> ValuePlan:
        """The one variable that the lowered test reads."""
        context = self._context
        name = context.lowering.simplify_test(self.source, self._condition.in_policy).name
        return context.get_internal(name)

    def _plan_thresholds(self, test: Predicate) -> None:
        types, bounds = self._context.lowering.types, list[tuple[Any, bool]]()
        levels = types[self.subject.variable].values
        if isinstance(test, Range):
            bounds = [(test.low, False), (test.high, True)]
        elif isinstance(test, Linear | Comparison) and test.operator[0] in "<>":
            bound = test.bound if isinstance(test, Linear) else test.right
            bounds = [(bound, test.operator[0] == "<")]
        self.has_distance, self.is_upper = bool(bounds), bool(bounds) and bounds[0][1]
        self.thresholds = [
            ThresholdPlan(value, is_upper, levels)
            for value, is_upper in bounds
            if value is not None and not self.bound
        ]
        self.scale = len(levels) or SCALES.get(self.subject.kind, 0)
        # For each code of `bound`, its index among the subject's values.
        bound_levels = types[self.bound.variable].values if self.bound and bounds else ()
        self.bound_positions = [levels.index(v) if v in levels else math.nan for v in bound_levels]

    def _plan_requirement(self, test: Predicate) -> None:
        types = self._context.lowering.types
        complement = negate_test(test) if self.is_negated else None
        self.requirement = describe_constraint(complement or test, types)
        if self.is_negated and not complement:
            is_pair = self.is_interval and not self.requirement.startswith("exactly")
            template = MESSAGES["requirement.not_both" if is_pair else "requirement.not"]
            self.requirement = template.format(requirement=self.requirement)
        self.search_operator, self.clause = "", ""
        if isinstance(test, Comparison) and test.operator in _SEARCH_OPERATORS:
            self.search_operator = str(test.operator)
            self.requirement = describe_expression(cast(Expression, test.right))
            self.clause = describe_negation(test) if self.is_negated else describe_test(test)
        # Where an equality or membership holds, the subject's value is the whole reason.
        members = self._list_members(test)
        is_boolean = bool(members and isinstance(members[0], bool))
        is_member = members is not None and cast(OneOf, test).negated == self.is_negated
        self.is_membership, self.members = is_boolean or is_member, ""
        if members and members[1:] and not is_boolean:
            self.members = ", ".join(map(describe_value, members))

    def _fill_templates(self, threshold: ThresholdPlan) -> list[str]:
        """The text of a test that holds, split where the value and the distance belong."""
        limit = "limit.upper" if threshold.is_upper else "limit.lower"
        noun, gap = MESSAGES[limit if self.is_interval else "limit.only"], "\0"  # Names escape it.
        return (
            MESSAGES["condition.true"]
            .format(
                facts=MESSAGES["fact"].format(name=self.subject.name, value=gap),
                requirement=self.requirement,
                distance=MESSAGES["distance.inside"].format(amount=gap, limit=noun),
            )
            .split(gap)
        )

    def _list_members(self, test: Predicate) -> tuple[Value, ...] | None:
        """The constants of an equality or membership test; empty for `is missing`."""
        match test:
            case OneOf(values=values) | Comparison(right=tuple() as values):
                return values
            case IsMissing():
                return ()
            case Comparison(operator="is") if not self.bound:
                return () if test.right is None else (cast(Value, test.right),)
        return None

    @cached_property
    def rounded(self) -> PredicatePlan | None:
        """For an integer, `x <= 2.5` becomes `x <= 2`."""
        context, test = self._context, self.source
        if not isinstance(test, Range) or context.lowering.types[test.name].kind != "integer":
            return None
        if (rounded := to_integer_range(test)) == test:
            return None
        return PredicatePlan(context, self._condition, rounded, self.is_fallback)

    @cached_property
    def increases(self) -> list[tuple[int, Direction]]:
        """The index of each `score` block that the subject follows, and in which direction."""
        context = self._context
        return [
            (index, increase)
            for index, block in enumerate(context.ruleset.blocks)
            if get_hit_policy(block).is_additive
            and (increase := find_increase(block, self.source, context.definitions))
        ]


class DerivationPlan(Plan):
    """How `value` is computed. With `is_summand`, it is one rule's share of the result `name`."""

    def __init__(
        self,
        context: PlanContext,
        name: str,
        expression: Expression,
        value: ValuePlan,
        is_summand: bool,
    ) -> None:
        self._context, self.source = context, expression
        self.name, self.value = name, value
        self.title = MESSAGES["noun.summand"] if is_summand else describe_expression(Name(name))
        self.is_output = name in context.definitions and context.definitions[name].is_output
        self.names = list_names(expression)

    @cached_property
    def expression(self) -> ExpressionPlan:
        return cast(ExpressionPlan, self._context.get(ExpressionPlan, self.source))

    @cached_property
    def cause(self) -> ExpressionPlan:
        return plan_definition(self._context, self.source)

    @cached_property
    def conditions(self) -> list[ConditionPlan]:
        """For a condition, by the code of its value. A false one is traced as its true negation."""
        if not isinstance(self.source, Condition):
            return []
        return [self._context.get(ConditionPlan, self.source, False, not c) for c in (0, 1)]


def _list_parts(context: PlanContext, expression: Expression) -> list[ValuePlan]:
    """The operands of `expression`, unless it is itself one."""
    return [] if list_operands(expression) == [expression] else context.get_operands(expression)


def to_integer_range(test: Range) -> Range:
    low, high = cast(float | None, test.low), cast(float | None, test.high)
    low_closed, high_closed = test.low_closed, test.high_closed
    if low is not None and low % 1 > 0:
        low, low_closed = float(math.ceil(low)), True
    if high is not None and high % 1 > 0:
        high, high_closed = float(math.floor(high)), True
    if low is not None and high is not None and high - low < 2 - low_closed - high_closed:
        return test  # The range contains no integer, so rounding would invert it.
    return Range(test.name, low, high, low_closed, high_closed)


def _resolve_subject(test: Predicate | None, definitions: Mapping[str, Definition]) -> object:
    """The expression that `test` compares, without aliases and rounding."""
    subject: object = Name(test.name) if isinstance(test, Range) else None
    subject = test.left if isinstance(test, Comparison) else subject
    while True:
        if isinstance(subject, Name) and subject.name in definitions:
            subject = definitions[subject.name].expression
        elif isinstance(subject, Call) and subject.function in _MONOTONIC_FUNCTIONS:
            subject = subject.arguments[0]
        else:
            return subject


def find_increase(
    block: Block, test: Predicate | None, definitions: Mapping[str, Definition]
) -> Direction:
    """The direction of the block's totals that increases the subject of `test`; () if unknown."""
    classes = block.type.values
    match _resolve_subject(test, definitions):
        case Name(block.name) | Call("points", (Name(block.name),)) if not classes:
            return (1,)
        case Call("points" | "probability" as function, (Name(block.name), *labels)):
            label = labels[0] if labels else find_scored_class(block)
            is_lead = len(classes) == 2 and (function == "probability" or not labels)
            return tuple(1 if c == label else -is_lead for c in classes)
    return ()
