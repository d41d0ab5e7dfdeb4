"""Logistic regression on weights of evidence, as a nonnegative garrote (Breiman 1995).

The weights of evidence were estimated from the same rows, so each inflates the log-likelihood by
its coefficient times its degrees of freedom (Efron's covariance penalty). Subtracting that term
shrinks an overfitted characteristic, and removes one that has no signal.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.woe.evidence import compute_smoothed_woe

MIN_LEVEL_ROWS = 10  # Rarer categories are pooled.
_CUT_DEGREES = 1.5  # For each cut point: its position was fitted too.
_RIDGE = 1.0
_MIN_WALD_STATISTIC = 0.5  # Low, since the garrote has already removed the bias.
_CHUNK_ROWS = 2048
_MAX_ITERATIONS = 50
_TOLERANCE = 5e-3  # On a Newton step. The remaining error is far smaller.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The class and weight of each row. The weights sum to the effective sample size."""

    is_good: Array
    weights: Array
    prior_log_odds: float = 0.0  # Converts the sample's log-odds to the population's.

    @staticmethod
    def from_target(target: Target, good_code: int) -> Outcomes:
        factors = np.log(np.maximum(target.population_factors, 1e-9))
        return Outcomes(
            target.codes == good_code,
            target.weights * target.effective_size_ratio,
            float(factors[good_code] - factors[1 - good_code]),
        )

    @cached_property
    def totals(self) -> Array:
        return np.bincount(self.is_good, self.weights, 2)

    def count_classes(self, codes: Array, bin_count: int) -> Array:
        """The weight of (bad, good) in each bin."""
        indices = codes.astype(np.intp) * 2 + self.is_good
        return np.bincount(indices, self.weights, 2 * bin_count).reshape(bin_count, 2)


class Characteristic(NamedTuple):
    codes: Array  # Each row's bin, or `len(counts)` for none.
    counts: Array  # (bins, 2)
    degrees_of_freedom: float
    is_required: bool = False


class Coefficients(NamedTuple):
    intercept: float  # The log-odds of good.
    log_odds: dict[int, Array]  # By characteristic index, strongest first: each bin's term.


def count_degrees_of_freedom(bin_count: int, level_counts: Array | None = None) -> float:
    """Grouping a category by its `level_counts`, of shape (levels, 2), fits every level."""
    if level_counts is None:
        return _CUT_DEGREES * (bin_count - 1)
    return max(int((level_counts.sum(axis=1) >= MIN_LEVEL_ROWS).sum()), bin_count) - 1.0


def fit_coefficients(
    characteristics: Sequence[Characteristic],
    outcomes: Outcomes,
    is_small_enough: Callable[[list[int]], bool] = lambda indices: True,
) -> Coefficients:
    """Fit, and eliminate the weakest characteristic that is not required while it is
    insignificant, or until `is_small_enough` accepts the indices of the others."""
    woe = [compute_smoothed_woe(c.counts, outcomes.totals) for c in characteristics]
    features = np.ones((len(woe) + 1, len(outcomes.weights)), np.float32)
    for row, characteristic, values in zip(features[1:], characteristics, woe, strict=True):
        np.append(values, 0).astype(np.float32).take(characteristic.codes, out=row, mode="clip")
    degrees = np.array([0.0, *(c.degrees_of_freedom for c in characteristics)])
    is_required = np.array([True, *(c.is_required for c in characteristics)])
    active, slopes = np.arange(len(features)), np.full(len(features), min(0.5, 8 / len(features)))
    slopes[0] = math.log((outcomes.totals[1] + 0.5) / (outcomes.totals[0] + 0.5))
    while True:
        slopes, hessian = _minimize_loss(features, active, slopes, degrees[active], outcomes)
        kept = np.flatnonzero((slopes > 0) | is_required[active])
        covariance, has_changed = np.linalg.inv(hessian[np.ix_(kept, kept)]), False
        active, slopes = active[kept], slopes[kept]
        while not is_required[active].all():
            statistics = np.maximum(slopes, 0) ** 2 / covariance.diagonal()
            weakest = int(np.where(is_required[active], np.inf, statistics.round(4)).argmin())
            is_significant = statistics[weakest] >= _MIN_WALD_STATISTIC
            if is_significant and is_small_enough((active[1:] - 1).tolist()):
                break
            # The other slopes absorb the eliminated one, to second order.
            pivot = covariance[weakest] / covariance[weakest, weakest]
            others = np.arange(len(active)) != weakest
            active, slopes = active[others], (slopes - pivot * slopes[weakest])[others]
            covariance = (covariance - np.outer(pivot, covariance[weakest]))[others][:, others]
            has_changed = True
        if not has_changed:
            break
        slopes[1:] = np.maximum(slopes[1:], 0)
    terms = {i - 1: s * woe[i - 1] for i, s in zip(active[1:].tolist(), slopes[1:], strict=True)}

    def measure_strength(index: int) -> float:
        return round(float(characteristics[index].counts.sum(axis=1) @ terms[index] ** 2), 2)

    order = sorted(terms, key=measure_strength, reverse=True)
    return Coefficients(slopes.item(0) + outcomes.prior_log_odds, {i: terms[i] for i in order})


def _minimize_loss(
    features: Array, active: Array, slopes: Array, degrees: Array, outcomes: Outcomes
) -> tuple[Array, Array]:
    """Damped Newton steps on the rows `active` of `features`. Return the slopes and Hessian."""
    ridge = np.where(active > 0, _RIDGE, 1e-6)
    if not outcomes.totals.all():  # With one class, the likelihood has no maximum.
        return slopes, np.diag(ridge)
    null_variance = outcomes.totals.prod() / outcomes.totals.sum()
    previous, penalties, previous_loss = slopes, degrees, math.inf
    for _ in range(_MAX_ITERATIONS):
        loss, gradient, hessian = _differentiate_loss(features, active, slopes, outcomes)
        loss += ridge @ slopes**2 / 2
        if loss + penalties @ slopes > previous_loss + 1e-6:
            slopes = (slopes + previous) / 2
            continue
        # The covariance penalty is proportional to the residual variance.
        penalties = degrees * min(hessian[0, 0] / null_variance, 1.0)
        previous, previous_loss = slopes, loss + penalties @ slopes
        hessian += np.diag(ridge)
        slopes = _solve_nonnegative(
            hessian, hessian @ slopes - gradient - ridge * slopes - penalties
        )
        if np.abs(slopes - previous).max() < _TOLERANCE:
            return slopes, hessian
    return previous, hessian + np.diag(ridge)


def _differentiate_loss(
    features: Array, active: Array, slopes: Array, outcomes: Outcomes
) -> tuple[float, Array, Array]:
    """The negative log-likelihood, its gradient and its Hessian."""
    loss, gradient, hessian = 0.0, np.zeros(len(active)), np.zeros((len(active), len(active)))
    for start in range(0, features.shape[1], _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        chunk, weights = (
            features[:, rows].take(active, axis=0).astype(float),
            outcomes.weights[rows],
        )
        margins = (slopes @ chunk).clip(-30, 30)
        odds, is_good = np.exp(margins), outcomes.is_good[rows]
        rates = odds / (1 + odds)
        loss += weights @ (np.log(1 + odds) - margins * is_good)
        gradient += chunk @ (weights * (rates - is_good))
        chunk *= np.sqrt(weights * rates * (1 - rates))
        hessian += chunk @ chunk.T
    return loss, gradient, hessian


def _solve_nonnegative(hessian: Array, linear: Array) -> Array:
    """Minimize x'Hx/2 - linear'x with x[1:] >= 0, by block principal pivoting.

    After a few full exchanges, Murty's rule of one exchange at a time guarantees termination.
    """
    is_free = np.ones(len(linear), bool)
    for iteration in range(100 * len(linear)):
        solution = np.zeros(len(linear))
        solution[is_free] = np.linalg.solve(hessian[is_free][:, is_free], linear[is_free])
        is_violated = np.where(is_free, solution, hessian @ solution - linear) < -1e-9
        if not (violated := np.flatnonzero(is_violated[1:]) + 1).size:
            break
        is_free[violated if iteration < 10 else violated[-1]] ^= True
    solution[1:] = np.maximum(solution[1:], 0)
    return solution
