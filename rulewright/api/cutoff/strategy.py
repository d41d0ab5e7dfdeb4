"""The strategy table: the outcome of every possible cut-off, and the search for one in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import DataError
from rulewright.core.rounding import find_shortest_decimal

_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class StrategyTable:
    """The distinct scores, best first. The cut-off with index `k` accepts the first `k` of them.

    `rows`, `goods` and `bads` are the accepted weight at each index. `rows` includes unlabeled
    rows. A row that a policy decides has an infinite score, so that no cut-off moves it.
    """

    scores: Array
    rows: Array
    goods: Array
    bads: Array

    @staticmethod
    def from_rows(scores: Array, rows: Array, goods: Array, bads: Array) -> StrategyTable:
        negated, ranks = np.unique(-scores, return_inverse=True)
        sums = [np.append(0, np.bincount(ranks, w).cumsum()) for w in (rows, goods, bads)]
        return StrategyTable(-negated, *sums)

    @cached_property
    def indices(self) -> Array:
        """The indices that a finite threshold can give."""
        return np.arange((self.scores == np.inf).sum(), (self.scores > -np.inf).sum() + 1)

    @cached_property
    def recalls(self) -> Array:
        """The share of the bads that is not accepted; NaN without bads."""
        with np.errstate(invalid="ignore"):
            return np.asarray(1 - self.bads / self.bads[-1])

    @cached_property
    def precisions(self) -> Array:
        """The share of bads among the labeled rows that are not accepted; NaN without any."""
        bads, goods = self.bads[-1] - self.bads, self.goods[-1] - self.goods
        with np.errstate(invalid="ignore"):
            return np.asarray(bads / (bads + goods))

    def find_by_acceptance_rate(self, rate: float) -> int:
        """The nearest rate. Of two, the lower."""
        errors = np.abs(self.rows[self.indices] / self.rows[-1] - rate)
        return int(self.indices[errors.round(9).argmin()])

    def find_by_recall(self, recall: float) -> int:
        """Of the cut-offs that reach `recall`, the one that accepts the most."""
        return int(self._select_reaching(self.recalls, recall, "recall")[-1])

    def find_by_precision(self, precision: float) -> int:
        """Of the cut-offs that reach `precision`, the one with the highest recall."""
        reached = self._select_reaching(self.precisions, precision, "precision")
        return int(reached[self.bads[reached] <= self.bads[reached[0]] + _TOLERANCE][-1])

    def find_by_cost(
        self, bad_cost: float, good_cost: float, refer_cost: float | None
    ) -> list[int]:
        """The least total cost of accepted bads, declined goods and, if priced, referred rows."""
        accepted = bad_cost * self.bads[self.indices]
        declined = good_cost * (self.goods[-1] - self.goods[self.indices])
        if refer_cost is None:
            return [int(self.indices[(accepted + declined).round(9).argmin()])]
        passed = refer_cost * (self.goods + self.bads)[self.indices]
        upper_costs = (accepted - passed).round(9)
        lower = int((np.minimum.accumulate(upper_costs) + passed + declined).round(9).argmin())
        return [int(self.indices[k]) for k in (upper_costs[: lower + 1].argmin(), lower)]

    def find_by_threshold(self, threshold: float) -> int:
        return int((self.scores >= threshold).sum())

    def get_threshold(self, index: int) -> float:
        """A short `t` such that `score >= t` holds for exactly the first `index` scores."""
        high = self.scores.item(index - 1) if index else np.inf
        low = self.scores.item(index) if index < len(self.scores) else -np.inf
        if (self.scores[np.isfinite(self.scores)] % 1 == 0).all() and np.isfinite(
            [low, high]
        ).any():
            return high if np.isfinite(high) else low + 1
        return -find_shortest_decimal(-high, -low) + 0.0

    def _select_reaching(self, values: Array, minimum: float, name: str) -> Array:
        reached: Array = self.indices[values[self.indices] >= minimum - _TOLERANCE]
        if not reached.size:
            best = np.fmax.reduce(values[self.indices], initial=0)
            message = f"no cut-off has a {name} of {minimum:g}: the highest is {best:.3g}"
            raise DataError(message, code="unreachable-cutoff")
        return reached
