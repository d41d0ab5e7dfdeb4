"""The one definition of each hit policy: how the fired rules of a block combine into its result."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, cast

from rulewright.core.value_parsing import MISSING, UNSEEN
from rulewright.ruleset.ast import Block, Call, Name, Rule, Value, ValueWeights
from rulewright.ruleset.ir.aggregations import (
    TIE_TOLERANCE,
    ArgMax,
    Collect,
    FirstMatch,
    GatedMatch,
    WeightedSum,
    is_positive,
    scale_operand,
    sum_operands,
)
from rulewright.ruleset.ir.functions import round_to_integer
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import apply, apply_variadic
from rulewright.ruleset.ir.statements import Branch, StatementBuilder

# In place of a rule's index. It equals UNSEEN, so that a lookup table has an entry for it.
AGGREGATED = UNSEEN

_BOUND_SLACK = 1e-8  # Wider than a tie, and than any rounding error in a sum.
_MAX_EXPONENT = 600
_MAX_DIGITS = 14

type Bounds = tuple[float, float]


class ResultVariables(NamedTuple):
    """The variables that hold the result of a block's rules."""

    deciding_rule: Operand  # An index, the number of rules for the default, or AGGREGATED.
    fired_rules: Collect | None = None
    value: Operand | None = None  # If AGGREGATED: the class code or number.
    probabilities: Sequence[ExpressionNode] = ()
    points: Sequence[Operand] = ()  # The totals of a score.


class DegreeBounds(Protocol):
    """Bounds on the degree of a rule that may fire in some set of records."""

    @property
    def rule(self) -> Rule: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


class SearchGoal(NamedTuple):
    """The results that a search is looking for."""

    includes: Callable[[Rule | None], bool]  # A rule's conclusion; for `None`, no decision.
    ranges: Sequence[Bounds]  # Of numbers, or of class codes.

    @property
    def codes(self) -> Iterator[int]:
        return (code for low, high in self.ranges for code in range(int(low), int(high) + 1))


class HitPolicy(ABC):
    """A hit policy applied to one block. Other modules test these traits, never `block.by`."""

    is_ordered: ClassVar[bool] = False  # An earlier rule always wins over a later one.
    is_ranked: ClassVar[bool] = False  # The strongest rule wins.
    is_vote: ClassVar[bool] = False
    is_additive: ClassVar[bool] = False  # Rules add points to a `base`, and have no conclusion.
    is_aggregating: ClassVar[bool] = False  # All fired rules contribute to the result.
    is_exclusive: ClassVar[bool] = False  # Two fired rules give no decision.
    is_collecting: ClassVar[bool] = False  # The result lists the conclusions of the fired rules.

    def __init__(self, block: Block) -> None:
        self.block = block
        classes = () if self.is_collecting else block.type.values
        self.codes = {value: code for code, value in enumerate(classes)}
        self.no_result = MISSING if self.codes else math.nan

    @abstractmethod
    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables: ...

    def can_reach(self, goal: SearchGoal, bounds: Sequence[DegreeBounds]) -> bool:
        """False only if no degrees within `bounds` give a result in `goal`."""
        if not any(b.low for b in bounds) and goal.includes(self.block.default):
            return True
        return any(goal.includes(b.rule) for b in bounds)

    def estimate_influence(self, bounds: DegreeBounds) -> float:
        """How much the uncertainty of a rule's degree matters. It orders a search."""
        return 0.0

    def favors(self, rule: Rule, goal: SearchGoal) -> bool:
        return goal.includes(rule)

    def encode_conclusion(self, rule: Rule | None) -> float:
        """The class code or number that `rule` gives when it decides alone, if a constant."""
        if rule is None or isinstance(rule.then, Name | Call):
            return self.no_result
        return self.codes[cast(Value, rule.then)] if self.codes else float(cast(float, rule.then))

    def compute_contribution(self, rule: Rule) -> tuple[float, ...]:
        """What the rule adds, at degree 1, to each total of an aggregating policy."""
        raise NotImplementedError

    def compute_class_margins(self, rule: Rule) -> tuple[float, ...]:
        """How much the rule, at degree 1, supports each label. A number has one entry."""
        raise NotImplementedError


class FirstHitPolicy(HitPolicy):
    is_ordered = True

    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables:
        target = builder.create_variable("first rule", "code")
        builder.statements.append(FirstMatch(target, self.block, lowering))
        return ResultVariables(target)


class BestHitPolicy(HitPolicy):
    is_ranked = True

    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables:
        fired, target = Collect(self.block, lowering), builder.create_variable("best rule", "code")
        confidences = [get_confidence(rule) for rule in self.block.rules]
        builder.statements += [fired, ArgMax(target, fired, confidences)]
        return ResultVariables(target, fired)

    def can_reach(self, goal: SearchGoal, bounds: Sequence[DegreeBounds]) -> bool:
        strongest = max((b.low * get_confidence(b.rule) for b in bounds if b.low), default=0)
        threshold = strongest - _BOUND_SLACK
        candidates = [b for b in bounds if b.high * get_confidence(b.rule) >= threshold]
        return super().can_reach(goal, candidates)

    def estimate_influence(self, bounds: DegreeBounds) -> float:
        return bounds.high * get_confidence(bounds.rule)


class UniqueHitPolicy(HitPolicy):
    is_exclusive = True

    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables:
        fired, rule_count = Collect(self.block, lowering), len(self.block.rules)
        first, count = builder.create_variable("rule", "code"), builder.create_variable("count")
        builder.statements += [
            fired,
            ArgMax(first, fired, [1.0] * rule_count),
            WeightedSum([count], fired, [0.0], [[1.0]] * rule_count, is_sequential=False),
        ]
        deciding_rule = builder.assign(
            "rule", apply("if", apply(">", count, 1.0), AGGREGATED, first)
        )
        return ResultVariables(deciding_rule, fired, self.no_result)

    def compute_class_margins(self, rule: Rule) -> tuple[float, ...]:
        return (1.0,) * (len(self.codes) or 1)

    def can_reach(self, goal: SearchGoal, bounds: Sequence[DegreeBounds]) -> bool:
        if len(bounds) > 1 and goal.includes(None):
            return True
        certain = [b for b in bounds if b.low]
        return len(certain) < 2 and super().can_reach(goal, certain or bounds)


class _AggregatingHitPolicy(HitPolicy):
    is_aggregating = True

    @cached_property
    def contributions(self) -> dict[str, tuple[float, ...]]:
        """By rule id, in the order of the rules."""
        return {rule.id: self.compute_contribution(rule) for rule in self.block.rules}

    def estimate_influence(self, bounds: DegreeBounds) -> float:
        return (bounds.high - bounds.low) * max(map(abs, self.contributions[bounds.rule.id]))

    def _lower_totals(
        self, builder: StatementBuilder, lowering: Lowering, initial: Sequence[float]
    ) -> tuple[Collect, list[ExpressionNode]]:
        fired = Collect(self.block, lowering)
        totals = [builder.create_variable("total") for _ in initial]
        weights = list(self.contributions.values())
        builder.statements += [fired, WeightedSum(totals, fired, initial, weights, not self.codes)]
        if self.has_expressions:  # Their constant contribution is 0.
            return fired, [self._add_expressions(builder, fired, totals[0]), *totals[1:]]
        return fired, totals

    @cached_property
    def has_expressions(self) -> bool:
        return any(isinstance(rule.then, Name | Call) for rule in self._contributors)

    @property
    def _contributors(self) -> tuple[Rule, ...]:
        base = self.block.default if self.is_additive else None
        return (*self.block.rules, *filter(None, [base]))

    @cached_property
    def is_crisp(self) -> bool:
        return all(condition.is_crisp for condition in self.block.conditions.values())

    def _add_expressions(
        self, builder: StatementBuilder, fired: Collect, total: ExpressionNode
    ) -> ExpressionNode:
        lowering, default = fired.lowering, self.block.default
        for rule in self._contributors:
            if name := lowering.conclusions.get((rule.id, self.block.name)):
                degree = 1.0 if rule is default else lowering.lower_firing_degree(self.block, rule)
                weighted = apply(
                    "*", degree, scale_operand(lowering.get_variable(name), rule.weight)
                )
                summand = apply("if", is_positive(degree), weighted, 0.0)
                total = builder.assign_expanded("total", apply("add", total, summand))
        return total

    def _lower_least_cost(
        self, builder: StatementBuilder, probabilities: list[ExpressionNode]
    ) -> list[ExpressionNode]:
        """For each class, whether deciding it has the least expected cost, within a tie."""
        # 1 less the expected cost: the probability, corrected for each cost that is given.
        summands: list[list[Operand]] = [[probability] for probability in probabilities]
        for cost in self.block.costs:
            correction = (cost.actual != cost.decided) - cost.amount
            actual = probabilities[self.codes[cost.actual]]
            summands[self.codes[cost.decided]].append(scale_operand(actual, correction))
        gains = [builder.assign("gain", sum_operands(s)) if s[1:] else s[0] for s in summands]
        threshold = builder.assign(
            "threshold", apply("-", apply_variadic("max", gains), TIE_TOLERANCE)
        )
        return [apply(">=", gain, threshold) for gain in gains]

    def _lower_first_class(
        self, builder: StatementBuilder, is_best: list[ExpressionNode]
    ) -> ExpressionNode:
        branches = [Branch(predicate, code) for code, predicate in enumerate(is_best[:-1])]
        return builder.assign("class", len(branches), branches)

    def _bound_total(
        self,
        bounds: Sequence[DegreeBounds],
        project: Callable[[tuple[float, ...]], float],
        initial: float = 0.0,
    ) -> Bounds:
        """Bounds on the sum of each rule's degree times a linear function of its contribution."""
        low = high = initial
        magnitude = abs(initial)
        for b in bounds:
            amount = project(self.contributions[b.rule.id])
            low += amount * (b.low if amount > 0 else b.high)
            high += amount * (b.high if amount > 0 else b.low)
            magnitude += abs(amount) * b.high
        return low - magnitude * 1e-12, high + magnitude * 1e-12

    def _list_regrets(self, code: int) -> Iterator[list[float]]:
        """For each other label, the extra cost of deciding `code` in each actual class."""
        label_costs = self._costs[code]
        for row in self._costs:
            if row is not label_costs:
                yield [a - b - _BOUND_SLACK for a, b in zip(label_costs, row, strict=True)]

    @cached_property
    def _costs(self) -> tuple[tuple[float, ...], ...]:
        return build_cost_matrix(self.block)


class VoteHitPolicy(_AggregatingHitPolicy):
    """There is a total for each class. A number has two: weighted values, and weights."""

    is_vote = True

    def compute_contribution(self, rule: Rule) -> tuple[float, ...]:
        if not self.codes:
            return (rule.weight * _get_constant(rule), rule.weight)
        return tuple(rule.weight * p for p in compute_distribution(self.block, rule))

    def compute_class_margins(self, rule: Rule) -> tuple[float, ...]:
        return self.compute_contribution(rule) if self.codes else (rule.weight,)

    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables:
        fired, totals = self._lower_totals(builder, lowering, [0.0] * (len(self.codes) or 2))
        mass = builder.assign("mass", sum_operands(totals)) if self.codes else totals[1]
        has_votes = is_positive(mass)
        deciding_rule = builder.assign(
            "rule", apply("if", has_votes, AGGREGATED, len(self.block.rules))
        )
        divisor = builder.assign("divisor", apply("if", has_votes, mass, 1.0))
        if not self.codes:
            mean = builder.assign("mean", apply("/", totals[0], divisor))
            if self.is_crisp:
                mean = builder.assign_expanded("mean", apply("round_sum", mean, apply("abs", mean)))
            return ResultVariables(deciding_rule, fired, mean)
        probabilities = [builder.assign("probability", apply("/", t, divisor)) for t in totals]
        is_best = self._lower_least_cost(builder, probabilities)
        first_class = self._lower_first_class(builder, is_best)
        # In a tie, the earliest fired rule that concludes a tied class decides. Without a tie
        # every gate is false, so that a backend can skip the search.
        later_ties = [
            apply("and", best, apply("<", first_class, k)) for k, best in enumerate(is_best)
        ]
        is_tie = builder.assign("is tie", apply("and", has_votes, apply_variadic("or", later_ties)))
        gates = [builder.assign("is tied", apply("and", is_tie, best)) for best in is_best]
        conclusions = [int(self.encode_conclusion(rule)) for rule in self.block.rules]
        tie_breaker = builder.create_variable("tie breaker", "code")
        builder.statements.append(GatedMatch(tie_breaker, fired, gates, conclusions))
        conclusion = apply("lookup", tie_breaker, (*conclusions, MISSING, MISSING, MISSING))
        is_broken = apply("<", tie_breaker, len(conclusions))
        label = builder.assign("class", apply("if", is_broken, conclusion, first_class))
        return ResultVariables(deciding_rule, fired, label, probabilities)

    def can_reach(self, goal: SearchGoal, bounds: Sequence[DegreeBounds]) -> bool:
        has_votes = any(b.low and any(self.contributions[b.rule.id]) for b in bounds)
        if not has_votes and goal.includes(self.block.default):
            return True
        if not bounds or self.has_expressions:
            return bool(bounds)
        if self.codes:
            return any(self._can_win(code, bounds) for code in goal.codes)

        def bound_excess(mean: float) -> Bounds:
            if math.isinf(mean):
                return -mean, -mean
            return self._bound_total(bounds, lambda totals: totals[0] - mean * totals[1])

        return any(bound_excess(low)[1] >= 0 >= bound_excess(high)[0] for low, high in goal.ranges)

    def _can_win(self, code: int, bounds: Sequence[DegreeBounds]) -> bool:
        def can_be_nonpositive(regrets: list[float]) -> bool:
            return self._bound_total(bounds, lambda votes: math.sumprod(regrets, votes))[0] <= 0

        return all(map(can_be_nonpositive, self._list_regrets(code)))


class ConclusionVoteHitPolicy(VoteHitPolicy):
    def compute_contribution(self, rule: Rule) -> tuple[float, ...]:
        return tuple(rule.weight * get_confidence(rule) * (c == rule.then) for c in self.codes)


class ScoreHitPolicy(_AggregatingHitPolicy):
    """There is a total for each class, or one for a number."""

    is_additive = True

    @cached_property
    def base(self) -> tuple[float, ...]:
        default = self.block.default
        return self.compute_contribution(default) if default else (0.0,) * (len(self.codes) or 1)

    @cached_property
    def offsets(self) -> tuple[float, ...]:
        """What is subtracted from each class's total before the softmax."""
        scored = find_scored_class(self.block) if self.block.offset else None
        return tuple(self.block.offset * (label == scored) for label in self.codes)

    def compute_contribution(self, rule: Rule) -> tuple[float, ...]:
        if not self.codes:
            return (_get_constant(rule),)
        points = dict(cast(ValueWeights, rule.then))
        return tuple(float(points.get(label, 0)) for label in self.codes)

    def compute_class_margins(self, rule: Rule) -> tuple[float, ...]:
        points = self.compute_contribution(rule)
        if len(points) == 1:
            return points if self.codes else (abs(points[0]),)
        second, first = sorted(points)[-2:]
        return tuple(p - (second if p == first else first) for p in points)

    def lower(self, builder: StatementBuilder, lowering: Lowering) -> ResultVariables:
        fired, totals = self._lower_totals(builder, lowering, self.base)
        points = [self._round_points(total) for total in totals]
        if not self.codes:
            return ResultVariables(AGGREGATED, fired, points[0], points=points)
        logits = [apply("-", t, o) if o else t for t, o in zip(totals, self.offsets, strict=True)]
        maximum = builder.assign("maximum", apply_variadic("max", logits))
        exponents = [apply("/", apply("-", t, maximum), float(self.block.scale)) for t in logits]
        odds = [builder.assign("odds", apply("exp", exponent)) for exponent in exponents]
        mass = builder.assign("mass", sum_operands(odds))
        probabilities = [builder.assign("probability", apply("/", o, mass)) for o in odds]
        label = self._lower_first_class(builder, self._lower_least_cost(builder, probabilities))
        return ResultVariables(AGGREGATED, fired, label, probabilities, points)

    def _round_points(self, total: ExpressionNode) -> Operand:
        """A sum of decimals has no more places than its terms, so rounding to those is exact."""
        amounts = [amount for row in (self.base, *self.contributions.values()) for amount in row]
        fractions = {repr(amount) for amount in amounts if amount % 1}
        if not fractions or not self.is_crisp or self.has_expressions:
            return total
        places = max(-cast(int, Decimal(text).as_tuple().exponent) for text in fractions)
        if places > _MAX_DIGITS or sum(map(abs, amounts)) * 10**places >= 10**_MAX_DIGITS:
            return total
        factor = float(10**places)
        return apply("/", round_to_integer(apply("*", total, factor)), factor)

    def can_reach(self, goal: SearchGoal, bounds: Sequence[DegreeBounds]) -> bool:
        if self.codes:
            return any(self._can_win(code, bounds) for code in goal.codes)
        if self.has_expressions:
            return True
        low, high = self._bound_total(bounds, lambda points: points[0], self.base[0])
        return any(low <= end and start <= high for start, end in goal.ranges)

    def favors(self, rule: Rule, goal: SearchGoal) -> bool:
        if (points := self.contributions.get(rule.id)) is None:  # A policy.
            return goal.includes(rule)
        if not self.codes:
            return (points[0] > 0) == any(high == math.inf for _, high in goal.ranges)
        return any(points[code] == max(points) for code in goal.codes)

    def _can_win(self, code: int, bounds: Sequence[DegreeBounds]) -> bool:
        def bound_lead(other: int) -> Bounds:
            initial = self.base[other] - self.base[code] - self.offsets[other] + self.offsets[code]
            return self._bound_total(bounds, lambda points: points[other] - points[code], initial)

        margins, temperature = map(bound_lead, self.codes.values()), self.block.scale
        if not self.block.costs:
            return all(low <= _BOUND_SLACK * temperature * len(self.codes) for low, _ in margins)
        odds = [
            [math.exp(min(end / temperature, _MAX_EXPONENT)) for end in margin]
            for margin in margins
        ]
        return max(map(max, odds)) >= math.exp(_MAX_EXPONENT) or all(
            sum(min(r * low, r * high) for r, (low, high) in zip(regrets, odds, strict=True)) <= 0
            for regrets in self._list_regrets(code)
        )


class CollectHitPolicy(ScoreHitPolicy):
    """Its variable is the number of fired rules: a score in which each adds 1."""

    is_additive = False
    is_collecting = True

    def compute_contribution(self, rule: Rule) -> tuple[float, ...]:
        return (1.0,)


HIT_POLICIES: dict[str, type[HitPolicy]] = {
    "first": FirstHitPolicy,
    "best": BestHitPolicy,
    "vote": VoteHitPolicy,
    "vote on conclusions": ConclusionVoteHitPolicy,
    "score": ScoreHitPolicy,
    "unique": UniqueHitPolicy,
    "collect": CollectHitPolicy,
}


def find_scored_class(block: Block) -> Value:
    """The class that a score counts toward: the first that its `base`, or else a rule, names."""
    rules = (*filter(None, [block.default]), *block.rules)
    labels = (label for rule in rules for label, _ in cast(ValueWeights, rule.then))
    return next(labels, block.type.values[0])


def get_hit_policy(block: Block) -> type[HitPolicy]:
    return HIT_POLICIES[block.by]


def create_hit_policy(block: Block) -> HitPolicy:
    return HIT_POLICIES[block.by](block)


def _get_constant(rule: Rule) -> float:
    """A rule's number, or 0 if that is computed."""
    return 0.0 if isinstance(rule.then, Name | Call) else float(cast(float, rule.then))


def get_confidence(rule: Rule) -> float:
    return 1.0 if rule.confidence is None else rule.confidence


def compute_distribution(block: Block, rule: Rule) -> tuple[float, ...]:
    """The rule's confidence for its conclusion; the other classes share the rest by count."""
    classes = block.type.values
    if len(classes) == 1:
        return (1.0,)
    counts, confidence = dict(rule.counts), get_confidence(rule)
    smoothed = [0 if c == rule.then else counts.get(c, 0) + 1 / len(classes) for c in classes]
    factor = (1 - confidence) / sum(smoothed)
    return tuple(count * factor if count else confidence for count in smoothed)


def build_cost_matrix(block: Block) -> tuple[tuple[float, ...], ...]:
    """`matrix[decided][actual]`; an error costs 1 unless the block gives its cost."""
    costs = {(cost.actual, cost.decided): cost.amount for cost in block.costs}
    classes = block.type.values
    return tuple(
        tuple(costs.get((actual, decided), float(actual != decided)) for actual in classes)
        for decided in classes
    )
