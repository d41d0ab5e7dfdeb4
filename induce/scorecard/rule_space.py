"""The rules that a scorecard can use: conjunctions of crisp literals and, optionally, ramps."""

from functools import lru_cache, partial, reduce

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.literal_space import Conjunction, Literal, match_rows
from rulewright.induce.distillation.refinement import build_histograms, search_histograms
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.scorecard.ramps import GAIN_DECIMALS, Ramp, RampSpace

Factor = Literal | Ramp
Product = tuple[Factor, ...]  # A conjunction under the product t-norm.

_CACHE_SIZE = 2_000_000  # In degrees.


def rank_gains(gains: Array) -> list[int]:
    """The indices of the finite `gains`, largest first. Ties go to the earliest."""
    order = np.argsort(-gains.round(GAIN_DECIMALS), kind="stable")
    indices: list[int] = order[np.isfinite(gains[order])].tolist()
    return indices


class RuleSpace:
    def __init__(self, data: DistillationSet, ramps: RampSpace) -> None:
        self.data, self.literals, self.ramps = data, data.space, ramps
        self.codes = np.asfortranarray(data.codes)
        self._lengths: dict[Product, float] = {}
        compute_degrees = partial(_compute_factor_degrees, ramps, self.codes)
        self._get_degrees = lru_cache(_CACHE_SIZE // len(data.codes))(compute_degrees)

    def compute_degrees(self, rule: Product) -> Array:
        """The degree of `rule` on each row of `data`. The result must not be modified."""
        if not rule:
            return np.ones(len(self.codes))
        return reduce(np.multiply, map(self._get_degrees, rule))

    def negate(self, factor: Factor) -> Factor:
        return factor.negate() if isinstance(factor, Ramp) else self.literals.negate_literal(factor)

    def to_crisp(self, rule: Product) -> Conjunction:
        return tuple(self.ramps.to_crisp(f) if isinstance(f, Ramp) else f for f in rule)

    def get_monotone_signs(self, rule: Product, directions: Array) -> set[int]:
        """The nonzero monotone signs of the factors of `rule`."""
        constrained = [factor for factor in rule if directions[factor.column]]
        crisp = tuple(factor for factor in constrained if isinstance(factor, Literal))
        ramps = [factor for factor in constrained if isinstance(factor, Ramp)]
        signs = {directions.item(ramp.column) * (1 if ramp.is_rising else -1) for ramp in ramps}
        return signs | self.literals.get_monotone_signs(crisp, directions)

    def list_factors(self, column: int) -> list[Factor]:
        """Every threshold and initial ramp of an ordered `column`, without their negations."""
        bin_count = 0 if self.literals.is_nominal[column] else self.literals.bin_counts.item(column)
        steps = [Literal(column, (1 << edge) - 1) for edge in range(1, bin_count)]
        return [*steps, *self.ramps.list_rising_ramps(column)]

    def find_factors(
        self,
        rule: Product,
        grad_hess: Array,
        total: Array,
        ridge: float,
        penalty: float,
        count: int,
    ) -> list[Factor]:
        """The `count` factors that best refine `rule`, of which each column offers a literal and a
        ramp. The other arguments are as in `find_best_refinements`."""
        degrees, columns = self.compute_degrees(rule), np.arange(self.codes.shape[1])
        if any(isinstance(factor, Ramp) for factor in rule):
            grad_hess = grad_hess * degrees[:, None]
        histograms = build_histograms(
            self.data.codes, np.flatnonzero(degrees > 0), grad_hess, columns
        )
        gains, masks = search_histograms(self.literals, histograms, columns, total, ridge, penalty)
        if len(self.ramps.columns):
            ramp_gains, knots = self.ramps.search_histograms(histograms, total, ridge)
            gains = np.append(
                gains, ramp_gains - penalty * self._get_ramp_length(self.ramps.columns)
            )
        factors: list[Factor] = []
        for index in rank_gains(gains)[:count]:
            if (ramp := index - len(columns)) < 0:
                literal = Literal(index, masks.item(index))
                # Alone, a literal ties with its negation, and rounding errors must not decide.
                factors.append(literal if rule else min(literal, self.negate(literal)))
            else:
                factors.append(Ramp(self.ramps.columns.item(ramp), *knots[ramp].tolist()))
        return [factor for factor in factors if factor not in rule]

    def compute_length(self, rule: Product) -> float:
        """The description length of `rule`, in nats."""
        if rule not in self._lengths:
            crisp = tuple(factor for factor in rule if isinstance(factor, Literal))
            lengths = [self._get_ramp_length(f.column) for f in rule if isinstance(f, Ramp)]
            self._lengths[rule] = self.literals.compute_length(crisp) + float(sum(lengths))
        return self._lengths[rule]

    def _get_ramp_length(self, column: int | Array) -> Array:
        lengths: Array = self.literals.literal_lengths[column, 1, 0]
        return lengths * self.data.config.fuzzy_length_ratio


def _compute_factor_degrees(ramps: RampSpace, codes: Array, factor: Factor) -> Array:
    if isinstance(factor, Literal):
        return match_rows((factor,), codes).astype(float)
    return ramps.compute_bin_degrees(factor).take(codes[:, factor.column])
