"""Constraint propagators for what a block computes: its results, probabilities and points."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

from rulewright.ruleset.analysis.domains import Bounds, Domain, TextDomain
from rulewright.ruleset.analysis.input_space import DomainSplit, InputSpace, RuleBounds, RuleRegion
from rulewright.ruleset.analysis.propagators import Propagator
from rulewright.ruleset.analysis.rule_index import RuleIndex
from rulewright.ruleset.ast import Block, Call, Name, Rule
from rulewright.ruleset.ir.expressions import encode_constant
from rulewright.ruleset.ir.hit_policies import (
    ScoreHitPolicy,
    SearchGoal,
    compute_distribution,
    create_hit_policy,
)
from rulewright.ruleset.ir.lowering import BlockValue
from rulewright.ruleset.ir.program import find_scored_class

_SLACK = 1e-12  # Relative. It exceeds the rounding error of a sum.
_MAX_EXPONENT = 700


class BlockPropagator(Propagator):
    """Bounds the result of a block that has the index `result_index`."""

    def __init__(self, space: InputSpace, block: Block, result_index: int = 0) -> None:
        self.space, self.block, self.result_index = space, block, result_index
        self.name = name = block.results[result_index].name
        self.domain = space.domains[name]
        self.regions, self.policies = space.rules[block.name], space.policies[block.name]
        self.open_regions = list(space.open_rules[block.name].values())
        self.hit_policy = create_hit_policy(block)

    def bound_candidates(self, box: int, candidates: list[RuleBounds] | None) -> list[RuleBounds]:
        """The rules that may fire in `box` and count, given those of an enclosing box."""
        if candidates is None:
            candidates = self.space.bound_rules(self._index.find_candidates(box), box)
        else:
            candidates = self.space.bound_rules([rule.region for rule in candidates], box)
        if self.hit_policy.is_ordered:
            stop = next((n for n, rule in enumerate(candidates, 1) if rule.low), None)
            candidates = candidates[:stop]
        return candidates

    def propagate(self, box: int, candidates: list[RuleBounds] | None) -> list[RuleBounds] | None:
        candidates = self.bound_candidates(box, candidates)
        for may_hold, holds in self.policies:
            if self.space.is_empty(blocked := box & may_hold.box):
                continue
            conclusion_mask = self._get_conclusion_mask(may_hold.rule, box)
            can_conclude = box & conclusion_mask and not self.space.is_empty(box & holds.box)
            if can_conclude or (box & self.domain.missing_mask and blocked & ~holds.box):
                return candidates
            if blocked == box:
                return None
        open_rules = self.bound_open_rules(box, candidates)
        if open_rules and box & self.domain.missing_mask:
            return candidates
        if certain := next((rule for rule in open_rules if rule.low), None):
            earlier = (r for r in candidates if self._is_tried_before(r.rule, certain.rule))
            includes = self._create_goal(box).includes
            return candidates if any(includes(r.rule) for r in earlier) else None
        return candidates if self._can_reach(box, candidates) else None

    def find_split(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        for may_hold, holds in self.policies:
            if not self.space.is_empty(box & may_hold.box):
                uncertain = [r for r in self.space.bound_rules((may_hold, holds), box) if not r.low]
                if uncertain:
                    return self._split_on_rule(uncertain[0].region, box)
                return self._split_on_conclusion(box, [])
        open_rules = self.bound_open_rules(box, candidates)
        open_rule = next((rule for rule in open_rules if not rule.low), None)
        pending = next((rule for rule in candidates if rule.low < rule.high), None)
        if open_rule and not (pending and self._is_tried_before(pending.rule, open_rule.rule)):
            return self._split_on_open_rule(open_rule.region, box)
        split = self._split_on_rules(box, candidates) or self._split_on_conclusion(box, candidates)
        return split or (open_rule and self._split_on_open_rule(open_rule.region, box))

    def _split_on_open_rule(self, region: RuleRegion, box: int) -> DomainSplit:
        """The open side comes first only if the goal has no other value than a missing one."""
        (domain,) = region.domains
        open_mask = region.box & domain.full_mask
        return domain, domain.full_mask ^ open_mask if box & self.domain.present_mask else open_mask

    def _can_reach(self, box: int, candidates: list[RuleBounds]) -> bool:
        return self.hit_policy.can_reach(self._create_goal(box), candidates)

    def bound_open_rules(self, box: int, candidates: list[RuleBounds]) -> list[RuleBounds]:
        """The rules that may be open, and that would then end the block."""
        open_rules = self.space.bound_rules(self.open_regions, box)
        if open_rules and candidates and (last := candidates[-1]).low:
            return [
                r
                for r in open_rules
                if not self._is_tried_before(last.rule, r.rule) and r.rule is not last.rule
            ]
        return open_rules

    def _is_tried_before(self, rule: Rule, other: Rule) -> bool:
        return self.hit_policy.is_ordered and self._indices[rule.id] < self._indices[other.id]

    def _split_on_conclusion(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        """Separate the values of a computed conclusion that lie in the goal."""
        rules = [*self.block.policies, *(c.rule for c in candidates), self.block.default]
        is_certain = any(candidate.low for candidate in candidates)
        for rule in rules[: len(rules) - is_certain] if self.space.lowering.conclusions else ():
            if variable := self._get_conclusion_domain(rule):
                mask = box & variable.full_mask
                goal_mask = mask & translate_mask(box, self.domain, variable)
                if goal_mask not in (0, mask):
                    return variable, goal_mask
        return None

    def _split_on_rules(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        if separating_split := find_separating_split(candidates, box):
            return separating_split
        uncertain = [rule for rule in candidates if rule.low < rule.high]
        uncertain.sort(key=self.hit_policy.estimate_influence, reverse=True)
        return next(filter(None, (self._split_on_rule(r.region, box) for r in uncertain)), None)

    def _split_on_rule(self, region: RuleRegion, box: int) -> DomainSplit | None:
        """A split on `region`, ordered so that the branch that favors the goal comes first."""
        if (split := region.find_split(box)) is None:
            return None
        domain, mask = split
        is_favorable = self.hit_policy.favors(region.rule, self._create_goal(box))
        return domain, mask if is_favorable else domain.full_mask ^ mask

    def _get_conclusion_domain(self, rule: Rule | None) -> Domain | None:
        """The variable that holds the rule's conclusion, if that is computed."""
        result = self.block.results[self.result_index]
        name = rule and self.space.lowering.conclusions.get((rule.id, result.name))
        return self.space.domains[name] if name else None

    def _get_conclusion_mask(self, rule: Rule | None, box: int) -> int:
        if variable := self._get_conclusion_domain(rule):
            return translate_mask(box, variable, self.domain)
        value: Any = rule and rule.conclusions[self.result_index]
        if value is None:
            return self.domain.missing_mask
        if self.hit_policy.is_collecting:
            return self.domain.full_mask
        if self.result_index:
            constant: Any = encode_constant(value, self.domain.type)
            return self.domain.get_mask(constant)
        return self.domain.get_mask(self.hit_policy.encode_conclusion(rule))

    def _create_goal(self, box: int) -> SearchGoal:
        ranges = list(self.domain.merge_intervals(box))
        return SearchGoal(lambda rule: bool(box & self._get_conclusion_mask(rule, box)), ranges)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {rule.id: index for index, rule in enumerate(self.block.rules)}

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex(self.space, self.regions)


class BlockValuePropagator(BlockPropagator):
    """Bounds `probability(block, label)` or `points(block, label)`."""

    def __init__(self, space: InputSpace, key: BlockValue, name: str) -> None:
        super().__init__(space, next(b for b in space.ruleset.blocks if b.name == key.block))
        self.name, self.domain, self.is_points = name, space.domains[name], key.function == "points"
        codes = self.hit_policy.codes
        self.is_lead = key.label is None and len(codes) == 2
        label = find_scored_class(self.block) if self.is_lead else key.label
        self.code = 0 if label is None else codes[label]

    def _get_conclusion_domain(self, rule: Rule | None) -> Domain | None:
        return None

    def _get_conclusion_mask(self, rule: Rule | None, box: int) -> int:
        if rule is None or self.is_points:
            return self.domain.missing_mask
        return self.domain.get_mask(compute_distribution(self.block, rule)[self.code])

    def _can_reach(self, box: int, candidates: list[RuleBounds]) -> bool:
        if not self.hit_policy.is_aggregating:
            return super()._can_reach(box, candidates)
        if self.hit_policy.is_vote:
            has_votes = any(c.low and any(self._contributions[c.rule.id]) for c in candidates)
            if not has_votes and box & self._get_conclusion_mask(self.block.default, box):
                return True
        elif any(isinstance(rule.then, Name | Call) for rule in self.block.all_rules):
            return True
        low, high = self._bound_value(candidates)
        return bool(box & self.domain.get_range_mask(low, high))

    def _split_on_rule(self, region: RuleRegion, box: int) -> DomainSplit | None:
        if (split := region.find_split(box)) is None:
            return None
        amounts = self._contributions.get(region.rule.id, (0.0,))
        raises_value = amounts[self.code % len(amounts)] > (min(amounts) if amounts[1:] else 0)
        needs_increase = bool(box & self.domain.get_mask(math.inf))
        domain, mask = split
        return domain, mask if raises_value == needs_increase else domain.full_mask ^ mask

    def _bound_value(self, candidates: list[RuleBounds]) -> Bounds:
        code = self.code

        def bound_lead(other: int) -> Bounds:
            return self._bound_total(candidates, lambda totals: totals[code] - totals[other])

        if self.is_lead:
            return bound_lead(1 - code)
        own_low, own_high = self._bound_total(candidates, lambda totals: totals[code])
        if self.is_points:
            return own_low, own_high
        if self.hit_policy.is_vote:
            low, high = self._bound_total(candidates, lambda totals: sum(totals) - totals[code])
            least = own_low / (own_low + high) if own_low > 0 else 0.0
            greatest = own_high / (own_high + max(low, 0.0)) if own_high > 0 else 0.0
        else:
            offsets = cast(ScoreHitPolicy, self.hit_policy).offsets
            leads = [
                [end - offsets[code] + offset for end in bound_lead(other)]
                for other, offset in enumerate(offsets)
            ]
            least, greatest = (
                1 / sum(math.exp(min(-end / self.block.scale, _MAX_EXPONENT)) for end in ends)
                for ends in zip(*leads, strict=True)
            )
        return max(0.0, least - _SLACK), min(1.0, greatest + _SLACK)

    def _bound_total(
        self, candidates: list[RuleBounds], project: Callable[[Sequence[float]], float]
    ) -> Bounds:
        """Bounds on a linear function of the block's totals."""
        base = self.block.default if self.hit_policy.is_additive else None
        amounts = [(project(self._contributions[c.rule.id]), c.low, c.high) for c in candidates]
        amounts += [(project(self._contributions[base.id]), 1.0, 1.0)] if base else []
        ends = [sorted((amount * low, amount * high)) for amount, low, high in amounts]
        slack = _SLACK * sum(abs(amount) for amount, _, _ in amounts)
        return sum(low for low, _ in ends) - slack, sum(high for _, high in ends) + slack

    @cached_property
    def _contributions(self) -> dict[str, tuple[float, ...]]:
        base = self.block.default if self.hit_policy.is_additive else None
        rules = (*self.block.rules, *filter(None, [base])) if self.hit_policy.is_aggregating else ()
        return {rule.id: self.hit_policy.compute_contribution(rule) for rule in rules}


def translate_mask(box: int, source: Domain, target: Domain) -> int:
    """The intervals of `target` that share a value with those of `source` in `box`."""
    if isinstance(source, TextDomain):
        return target.get_value_set_mask(source.to_value_set(box))
    mask = target.missing_mask if box & source.full_mask & ~source.present_mask else 0
    for low, high in source.merge_intervals(box):
        mask |= target.get_range_mask(low, high)
    return mask


def find_separating_split(candidates: list[RuleBounds], box: int) -> DomainSplit | None:
    """A split that no candidate straddles, which the leaves of a tree always have.

    Otherwise, one that is straddled only on missing values, which C4.5 sends to both branches.
    """
    if len(candidates) < 3:
        return None
    for present_only in (False, True):
        for domain in candidates[0].region.domains:
            mask = box & (domain.present_mask if present_only else domain.full_mask)
            group, previous = candidates[0].region.box & mask, 0
            while group not in (previous, mask):
                previous = group
                for region, _, _ in candidates:
                    if region.box & group and (group := group | region.box & mask) == mask:
                        break
            if group not in (0, mask):
                return domain, group
    return None
