"""Forward selection of scorecard rules, alternating with passes that replace or remove them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.knot_tuning import harden_ramps, merge_ramps, tune_knots
from rulewright.induce.scorecard.ramps import GAIN_DECIMALS, Ramp
from rulewright.induce.scorecard.rule_pool import RulePool
from rulewright.induce.scorecard.rule_space import Factor, Product, RuleSpace, rank_gains

_FINAL_NEWTON_STEPS = 20
_REMOVAL_MARGIN = 1.5  # Removal is tried below this ratio of Wald importance to penalty.


@dataclass(frozen=True, eq=False)
class ForwardSelector:
    space: RuleSpace
    penalty: float  # Per nat of description length.
    max_rules: int
    max_conditions: int
    min_support: float
    directions: Array
    length_exponent: float  # A new rule's gain is divided by this power of its length.

    @property
    def config(self) -> SearchConfig:
        return self.space.data.config

    def select_model(self, effort: float) -> AdditiveModel:
        """If `max_rules` binds, a second search ranks by gain per rule instead of per length."""
        models = [self._search_model(effort)]
        if len(models[0].rules) == self.max_rules <= self.config.scorecard_max_rerun_rules:
            models.append(replace(self, length_exponent=0)._search_model(effort))
        return min(models, key=lambda model: round(self._compute_cost(model), GAIN_DECIMALS))

    def _search_model(self, effort: float) -> AdditiveModel:
        config = self.config
        ridge = config.scorecard_ridge * self.space.data.loss_scale
        model = self._add_rules(AdditiveModel.from_intercept(self.space, ridge))
        for _ in range(round(effort * config.scorecard_max_passes)):
            cost = self._compute_cost(model)
            model = self._add_rules(self._revise_rules(model))
            tolerance = config.scorecard_pass_tolerance / effort * self._compute_penalty(model)
            if cost - self._compute_cost(model) <= tolerance:
                break
        model = merge_ramps(model, self.penalty * config.fuzzy_term_nats)
        model = harden_ramps(model, self.penalty * config.fuzzy_crisp_nats)
        return model.recompute_hessian().fit_points(_FINAL_NEWTON_STEPS)

    def _compute_penalty(self, model: AdditiveModel) -> float:
        return self.penalty * sum(map(self.space.compute_length, model.rules))

    def _compute_cost(self, model: AdditiveModel) -> float:
        return model.loss + self._compute_penalty(model)

    def _add_rules(self, model: AdditiveModel) -> AdditiveModel:
        config, tuned_count = self.config, len(model.rules)
        while len(model.rules) < self.max_rules:
            if len(model.rules) > tuned_count * config.fuzzy_tuning_growth + 1:
                model, tuned_count = tune_knots(model, config.fuzzy_interim_steps), len(model.rules)
            model = model.refresh_if_stale()
            for candidates in self._generate_batches(model):
                extended = self._add_best(model, candidates)
                if extended and self._compute_cost(extended) < self._compute_cost(model):
                    model = extended
                    break
            else:
                break
        return tune_knots(model, config.fuzzy_tuning_steps)

    def _revise_rules(self, model: AdditiveModel) -> AdditiveModel:
        for rule in model.rules[1:]:
            model = model.refresh_if_stale()
            index = model.rules.index(rule)
            reduced = model.remove_rule(index)
            variants = [rule, *self._generate_variants(reduced, rule)]
            alternatives = [self._add_best(reduced, variants, excluded=rule)]
            penalty = self.penalty * self.space.compute_length(rule)
            if model.compute_wald_importance()[index].sum() < _REMOVAL_MARGIN * penalty:
                alternatives.append(reduced.fit_points(self.config.scorecard_newton_steps))
            model = min([model, *filter(None, alternatives)], key=self._compute_cost)
        return model

    def _add_best(
        self, model: AdditiveModel, rules: list[Product], excluded: Product = ()
    ) -> AdditiveModel | None:
        """Add the best of `rules` to `model`. `None` if that is `excluded`, or none is feasible."""
        space = self.space
        signs = {rule: space.get_monotone_signs(rule, self.directions) for rule in rules}
        # The negation of a single-factor rule is collinear with it.
        negations = [(space.negate(*rule),) for rule in model.rules if len(rule) == 1]
        existing = {*model.rules, *negations}
        if not (rules := [rule for rule in signs if rule not in existing and len(signs[rule]) < 2]):
            return None
        gains, points = model.estimate_gains(np.array([*map(space.compute_degrees, rules)]))
        lengths = np.array([*map(space.compute_length, rules)])
        gains -= self.penalty * lengths
        gains /= lengths ** (0 if excluded else self.length_exponent)
        for index in rank_gains(gains):
            if (rule := rules[index]) == excluded:
                break
            sign = sum(signs[rule])
            if sign * points[index, 0] >= 0 and self._has_support(model, rule):
                return model.add_rule(rule, sign).fit_points(self.config.scorecard_newton_steps)
        return None

    def _has_support(self, model: AdditiveModel, rule: Product) -> bool:
        """Whether `min_support` holds inside and outside `rule` and, if it is a step, between it
        and the other steps on its column."""
        degrees, supports = self.space.compute_degrees(rule), self.space.data.supports
        boundaries = [0] + [
            index
            for index, other in enumerate(model.rules)
            if _is_step(rule) and _is_step(other) and other[0].column == rule[0].column
        ]
        differences = abs(model.degrees[boundaries] - degrees) @ supports
        return bool(min(*differences, *supports.sum() - differences) >= self.min_support)

    def _generate_batches(self, model: AdditiveModel) -> Iterator[list[Product]]:
        """Batches of candidates, each tried if the previous ones fail.

        The histogram search ignores `min_support` and `directions`. So each column on which these
        may have excluded its result then offers all its factors.
        """
        factors = self._find_factors(model, (), self.config.scorecard_factor_count)
        seeds = factors[: self.config.scorecard_seed_count]
        pooled = self._pool.find_best(model, self.penalty, self.config.scorecard_pool_count)
        yield [*zip(factors), *self._grow_rules(model, seeds), *pooled]
        unsupported = [f.column for f in factors if not self._has_support(model, (f,))]
        for column in dict.fromkeys([*unsupported, *np.flatnonzero(self.directions).tolist()]):
            yield [*zip(self.space.list_factors(column))]

    def _grow_rules(self, model: AdditiveModel, seeds: list[Factor]) -> Iterator[Product]:
        """Each step of a greedy refinement of `seeds` and their negations."""
        depth = min(self.max_conditions, self.config.scorecard_greedy_depth)
        for seed in seeds:
            for side in (seed, self.space.negate(seed)):
                rule: Product = (side,)
                yield rule
                while len(rule) < depth and (factors := self._find_factors(model, rule, 1)):
                    yield (rule := tuple(sorted((*rule, *factors))))

    def _generate_variants(self, model: AdditiveModel, rule: Product) -> Iterator[Product]:
        """Variants of `rule` with one factor added, dropped, replaced or made crisp."""
        parents = [rule[:index] + rule[index + 1 :] for index in range(len(rule))]
        yield from filter(None, parents)
        for parent in [*parents, rule] if len(rule) < self.max_conditions else parents:
            for factor in self._find_factors(model, parent, self.config.scorecard_variant_count):
                yield tuple(sorted((*parent, factor)))
                if not parent:  # The ridge penalty may favor either side.
                    yield (self.space.negate(factor),)
        for parent, factor in zip(parents, rule, strict=True):
            if isinstance(factor, Ramp):
                yield tuple(sorted((*parent, self.space.ramps.to_crisp(factor))))

    def _find_factors(self, model: AdditiveModel, rule: Product, count: int) -> list[Factor]:
        statistics = model.grad_hess, model.rule_grad_hess[0], model.ridge
        return self.space.find_factors(rule, *statistics, self.penalty, count)

    @cached_property
    def _pool(self) -> RulePool:
        return RulePool(self.space, self.max_conditions)


def _is_step(rule: Product) -> bool:
    return len(rule) == 1 and not isinstance(rule[0], Ramp)
