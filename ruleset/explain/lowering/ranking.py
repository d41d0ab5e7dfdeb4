"""The IR counterpart of `reasons` and `losses`: rank the reasons of one block."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import permutations
from math import sumprod
from typing import NamedTuple

from rulewright.core.errors import ExportError, quote_value
from rulewright.ruleset.explain.lowering.conditions import ConditionAssembler
from rulewright.ruleset.explain.lowering.expressions import (
    NONE,
    all_of,
    any_of,
    choose,
    equals,
    is_in,
    look_up,
    negate,
    select,
)
from rulewright.ruleset.explain.plan.blocks import BlockPlan, RulePlan
from rulewright.ruleset.explain.portable.losses import GroupOptimum, get_optima
from rulewright.ruleset.explain.portable.near_misses import MAX_NEAR_MISSES
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE, is_positive, sum_operands
from rulewright.ruleset.ir.hit_policies import AGGREGATED, ScoreHitPolicy
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.operators import apply
from rulewright.ruleset.ir.passes import FlatProgram
from rulewright.ruleset.ir.points_lost import QUANTIZATION_OFFSET, Direction

_MAX_TABLE_SIZE = 20_000  # Directions times rules.
_LEAD_TOLERANCE = 1000 * TIE_TOLERANCE  # Wider than a tie between classes.


class Citation(NamedTuple):
    """Where `applies`, the reason is `rule`."""

    applies: Operand
    rule: RulePlan
    kind: str


class Candidate(NamedTuple):
    """A possible reason. One of its `citations` applies where it is `selected`."""

    selected: Operand
    label: Operand
    citations: list[Citation]


class Ranking(NamedTuple):
    """`indices` has the index in `candidates` of each reason in turn, or NONE."""

    candidates: list[Candidate]
    indices: list[Operand]


class BlockRanker:
    """`get_label(rule, kind, code)` numbers the text of a reason."""

    def __init__(
        self,
        program: FlatProgram,
        plan: BlockPlan,
        assembler: ConditionAssembler,
        get_label: Callable[[RulePlan, str, str | None], int],
    ) -> None:
        self._plan, self._assembler, self._get_label = plan, assembler, get_label
        self._program = block = program.blocks[plan.index]
        self._outcome, self._result = block.outcome, block.result
        self._rules = [plan.rules[index] for index in range(plan.rule_count)]
        fired = block.result_variables.fired_rules
        self._degrees = program.degrees[fired] if fired else []
        can_aggregate = plan.is_aggregating or plan.is_exclusive
        self._is_aggregated = can_aggregate and equals(self._outcome, AGGREGATED)
        self._class_count = len(block.hit_policy.codes)

    def lower_fired(self, rule: RulePlan) -> Operand:
        """Whether the trace lists `rule` as fired."""
        contributes: Operand = rule.source is self._program.base
        if rule.index < len(self._degrees):
            contributes = is_positive(self._degrees[rule.index])
        is_aggregated = all_of([self._is_aggregated, contributes])
        return any_of([equals(self._outcome, rule.index), is_aggregated])

    def rank(self, directions: Sequence[tuple[Operand, Direction]], limit: int) -> list[Ranking]:
        """In the order of their reasons. The first of `directions` that applies is a score's."""
        rankings = [self._rank_deciding_rule(), self._rank_losses(directions, limit)]
        if not directions and self._always_has_loss():
            return rankings
        rankings.append(self._rank_fired_rules(negate(_has_reason(rankings[-1:])), limit))
        is_pending = self._assembler.define("has no reason", negate(_has_reason(rankings)))
        near_misses = self._rank_near_misses(is_pending)
        if default := self._plan.rules[self._plan.rule_count]:
            is_shown = bool(default.because or default.code) or negate(_has_reason([near_misses]))
            selected = all_of([is_pending, self.lower_fired(default), is_shown])
            rankings.append(self._sort([self._cite(selected, default, "default")], [], 1))
        return [*rankings, near_misses]

    def _always_has_loss(self) -> bool:
        """Whether no class wins at its minimum lead, so that every label has a points loss."""
        plan, policy = self._plan, self._program.hit_policy
        if not (isinstance(policy, ScoreHitPolicy) and self._is_aggregated is True):
            return False
        if plan.source.costs or not plan.groups or self._class_count < 2:
            return False
        logits = [base - offset for base, offset in zip(policy.base, policy.offsets, strict=True)]
        tolerance = _LEAD_TOLERANCE * (plan.source.scale + len(plan.groups))
        return all(
            sumprod(logits, direction) + sum(o.points for o in get_optima(plan, direction))
            < -tolerance
            for _, direction in self._list_leads(range(self._class_count))
        )

    def _cite(self, selected: Operand, rule: RulePlan, kind: str) -> Candidate:
        label = self._get_label(rule, kind, rule.code if kind in ("fired", "default") else None)
        return Candidate(selected, label, [Citation(True, rule, kind)])

    def _sort(self, candidates: list[Candidate], keys: list[list[Operand]], limit: int) -> Ranking:
        selected = [candidate.selected for candidate in candidates]
        return Ranking(candidates, self._assembler.sort(selected, keys, limit))

    def _rank_deciding_rule(self) -> Ranking:
        """The one rule or policy that decided, or that is open."""
        plan, candidates = self._plan, []
        for outcome, (index, is_open) in enumerate(plan.outcomes):
            rule = plan.rules[index] if index >= 0 else None
            if rule is None or not rule.has_conditions:
                continue
            # A computed conclusion is never equal to a class.
            can_support = not self._class_count or rule.label is not None
            if is_open or (can_support and (rule.is_policy or not plan.is_aggregating)):
                kind = "undecided" if is_open else "fired"
                candidates.append(self._cite(equals(self._outcome, outcome), rule, kind))
        return self._sort(candidates, [], 1)

    def _rank_fired_rules(self, is_pending: Operand, limit: int) -> Ranking:
        plan, define = self._plan, self._assembler.define
        if (applies := define("is ranked", all_of([self._is_aggregated, is_pending]))) is False:
            return Ranking([], [])
        candidates, weights = [], []
        for rule, degree in zip(self._rules, self._degrees, strict=True):
            is_supporting: Operand = True
            if plan.is_vote or plan.is_additive:
                weight = define("weight", apply("*", degree, self._lower_margin(rule)))
                weights.append(weight if self._class_count else apply("abs", weight))
                if self._class_count:
                    is_supporting = (
                        self._lower_support(rule) if plan.is_vote else is_positive(weight)
                    )
            selected = all_of([applies, is_positive(degree), is_supporting])
            candidates.append(
                self._cite(selected, rule, "conflict" if plan.is_exclusive else "fired")
            )
        return self._sort(candidates, [weights] if weights else [], limit)

    def _lower_margin(self, rule: RulePlan) -> Operand:
        """The rule's weight at degree 1. See `compute_weight`."""
        if self._plan.is_vote:
            return look_up(self._result, rule.margins)
        if len(rule.points) > 1:
            return apply(
                "-", look_up(self._result, rule.points), look_up(self._runner_up, rule.points)
            )
        if derivation := rule.conclusions[0].derivation:
            amount = self._assembler.lowering.get_variable(derivation.value.variable)
            return apply("if", apply("is_missing", amount), 0.0, amount)
        return rule.points[0]

    def _lower_support(self, rule: RulePlan) -> Operand:
        """As `supports_label`."""
        if rule.gives_points:
            return is_in(self._result, (k for k, margin in enumerate(rule.margins) if margin > 0))
        return rule.label is not None and equals(self._result, rule.label)

    @cached_property
    def _runner_up(self) -> Operand:
        is_other = [negate(equals(self._result, code)) for code in range(self._class_count)]
        keys = [self._program.result_variables.probabilities] if self._class_count > 2 else []
        return self._assembler.sort(is_other, keys, 1)[0]

    def _rank_losses(self, given: Sequence[tuple[Operand, Direction]], limit: int) -> Ranking:
        plan, assembler, codes = self._plan, self._assembler, range(self._class_count)
        pairs = [*given, *self._list_leads(codes)] if plan.groups else []
        if not (directions := list(dict.fromkeys(direction for _, direction in pairs))):
            return Ranking([], [])
        if len(directions) * plan.rule_count > _MAX_TABLE_SIZE:
            message = f"{quote_value(plan.name)} has too many classes and rules to rank its reasons"
            raise ExportError(message, "export it with no reasons.", code="limit-exceeded")
        direction = assembler.find_first("direction", ((p, directions.index(d)) for p, d in pairs))
        has_label = negate(assembler.lowering.lower_missing(plan.name))
        applies = all_of([self._is_aggregated, has_label, negate(equals(direction, NONE))])
        applies = assembler.define("has direction", applies)
        optima = zip(*(get_optima(plan, d) for d in directions), strict=True)
        losses = [self._lower_loss(group, direction, applies) for group in optima]
        return self._sort([c for c, _ in losses], [[points for _, points in losses]], limit)

    def _list_leads(self, codes: range) -> Iterator[tuple[Operand, Direction]]:
        for label, other in permutations(codes, 2):
            is_second = len(codes) == 2 or equals(self._runner_up, other)
            direction = tuple((code == label) - (code == other) for code in codes)
            yield all_of([equals(self._result, label), is_second]), direction

    def _lower_loss(
        self, optima: Sequence[GroupOptimum], direction: Operand, applies: Operand
    ) -> tuple[Candidate, Operand]:
        """One group's candidate and points lost. `optima` has an item for each direction."""
        assembler, rules = self._assembler, [self._rules[n] for n in optima[0].group.rule_indices]
        margins = [
            look_up(direction, row) for row in zip(*(o.margins for o in optima), strict=True)
        ]
        excess = [
            apply(
                "-", self._degrees[rule.index], look_up(direction, [o.degrees[k] for o in optima])
            )
            for k, rule in enumerate(rules)
        ]
        costs = [
            assembler.define("cost", apply("*", *pair))
            for pair in zip(excess, margins, strict=True)
        ]
        is_preferred = [
            all_of(
                [
                    is_positive(cost),
                    is_in(direction, (n for n, o in enumerate(optima) if o.margins[k] > 0)),
                ]
            )
            for k, cost in enumerate(costs)
        ]
        position: Operand = 0
        if rules[1:]:
            has_preferred = assembler.define("has preferred", any_of(is_preferred))
            is_eligible = [any_of([p, negate(has_preferred)]) for p in is_preferred]
            [position] = assembler.sort(is_eligible, [costs], 1)
        citations = []
        for k, rule in enumerate(rules):
            is_missed = is_in(direction, (n for n, o in enumerate(optima) if o.margins[k] < 0))
            citations.append(Citation(all_of([equals(position, k), is_missed]), rule, "missed"))
            citations.append(
                Citation(all_of([equals(position, k), negate(is_missed)]), rule, "fired")
            )
        # The code of the record's own band is preferred to that of a better band.
        is_missed = assembler.define("is missed", any_of(c.applies for c in citations[::2]))
        labels = [
            (
                all_of([is_missed, is_positive(excess[k])]),
                self._get_label(rule, "missed", rule.code),
            )
            for k, rule in enumerate(rules)
            if rule.code
        ]
        labels += [(p, self._get_label(rule, kind, rule.code)) for p, rule, kind in citations]
        points = assembler.define("points lost", sum_operands(costs))
        selected = all_of([applies, apply(">", points, TIE_TOLERANCE)])
        return Candidate(selected, assembler.find_first("label", labels), citations), _quantize(
            points
        )

    def _rank_near_misses(self, is_pending: Operand) -> Ranking:
        """Up to three where `is_pending`; in a decision list, the nearest conflict elsewhere."""
        assembler, rules = self._assembler, self._rules
        shortfalls = [assembler.define("shortfall", self._lower_shortfall(rule)) for rule in rules]
        is_missed = [apply("<", shortfall, 0.0) for shortfall in shortfalls]
        is_relevant = [all_of([is_missed[r.index], negate(self._lower_support(r))]) for r in rules]
        has_relevant = assembler.define("has relevant", any_of(is_relevant))
        overridden: list[list[int]] = [[] for _ in rules]
        for rule in rules:
            for index in rule.conflicts:
                overridden[index].append(rule.index)
        candidates, distances = [], []
        for rule in rules:
            is_unsupported = choose(has_relevant, negate(self._lower_support(rule)), True)
            is_eligible = choose(
                is_pending, is_unsupported, is_in(self._outcome, overridden[rule.index])
            )
            selected = assembler.define("is near", all_of([is_missed[rule.index], is_eligible]))
            candidates.append(self._cite(selected, rule, "missed"))
            distances.append(assembler.define("distance", self._lower_distance(rule)))
        indices = self._sort(candidates, [shortfalls, distances], MAX_NEAR_MISSES).indices
        others = [assembler.define("ranked", select(is_pending, n, NONE)) for n in indices[1:]]
        indices = [*indices[:1], *others]
        is_listed = (any_of(equals(index, n) for index in indices) for n in range(len(rules)))
        return Ranking(
            [c._replace(selected=p) for c, p in zip(candidates, is_listed, strict=True)], indices
        )

    def _lower_shortfall(self, rule: RulePlan) -> Operand:
        """Negated, so that the nearest rule has the largest."""
        lowering, conditions = self._assembler.lowering, rule.source.conditions
        degrees = [self._assembler.define("degree", lowering.lower_degree(c)) for c in conditions]
        shortfall = apply("-", sum_operands(degrees), float(len(degrees)))
        if all(condition.is_crisp for condition in conditions):
            return shortfall
        if self._degrees:
            return select(is_positive(self._degrees[rule.index]), 0.0, shortfall)
        return select(
            is_positive(lowering.lower_firing_degree(self._plan.source, rule.source)),
            0.0,
            shortfall,
        )

    def _lower_distance(self, rule: RulePlan) -> Operand:
        """The negated sum of the failed conditions' distances."""
        assembler = self._assembler
        pairs = zip(assembler.mark_failed(rule.conditions), rule.conditions, strict=True)
        distances = [select(p, assembler.lower_relative_distance(c), 0.0) for p, c in pairs]
        return apply("-", 0.0, _quantize(sum_operands(distances)))


def _has_reason(rankings: Sequence[Ranking]) -> Operand:
    return any_of(negate(equals(index, NONE)) for r in rankings for index in r.indices[:1])


def _quantize(value: Operand) -> Operand:
    return apply("-", apply("+", value, QUANTIZATION_OFFSET), QUANTIZATION_OFFSET)
