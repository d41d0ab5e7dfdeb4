"""Significance tests of the target across groups. They return log p, since p underflows.

`groups` has one row of sufficient statistics per group. Empty groups and absent classes are
ignored.
"""

import math
from typing import Annotated

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel, subroutine
from rulewright.induce.learner import OptionRange
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.samples import NodeSamples

SignificanceLevel = Annotated[float, OptionRange(1e-300, 1)]
CHI_SQUARE, ROW_EFFECTS, ANOVA = range(3)
_CONVERGENCE_TOLERANCE = 1e-13
_MAX_TERMS = 10_000
_MAX_ITERATIONS = 200  # With perfect separation, the fit does not converge.


def select_significance_test(target: Target) -> int:
    if not target.classes:
        return ANOVA
    return ROW_EFFECTS if target.type.kind == "ordered" else CHI_SQUARE


def compute_effective_size_ratio(samples: NodeSamples) -> float:
    """Return the factor that scales the total weight to Kish's effective sample size."""
    return float(samples.weights.sum() / samples.weights.dot(samples.weights))


@kernel
def run_significance_test(groups: Array, test: int) -> tuple[float, float, float]:
    """Return the statistic, its (numerator) degrees of freedom, and log p."""
    if test == ANOVA:
        return _run_anova(groups)
    group_count = class_count = 0
    for i in range(groups.shape[0]):
        group_count += get_group_weight(groups, i, test) > 0
    for j in range(groups.shape[1]):
        class_count += _sum_column(groups, j) > 0
    if group_count < 2 or class_count < 2:
        return 0.0, 0.0, 0.0
    if test == CHI_SQUARE:
        statistic, df = _compute_chi_square(groups), (group_count - 1.0) * (class_count - 1.0)
    else:
        statistic, df = _fit_row_effects(groups), group_count - 1.0
    return statistic, df, _log_chi_square_sf(statistic, df)


@subroutine
def get_group_weight(groups: Array, i: int, test: int) -> float:
    return float(groups[i, 0]) if test == ANOVA else _sum_row(groups, i)


@subroutine
def _sum_row(groups: Array, i: int) -> float:
    weight = 0.0
    for j in range(groups.shape[1]):
        weight += groups[i, j]
    return weight


@subroutine
def _sum_column(groups: Array, j: int) -> float:
    weight = 0.0
    for i in range(groups.shape[0]):
        weight += groups[i, j]
    return weight


@subroutine
def _compute_chi_square(groups: Array) -> float:
    total = statistic = 0.0
    for j in range(groups.shape[1]):
        total += _sum_column(groups, j)
    for j in range(groups.shape[1]):
        proportion = _sum_column(groups, j) / total
        for i in range(groups.shape[0]):
            expected = proportion * _sum_row(groups, i)
            if expected > 0:
                statistic += (groups[i, j] - expected) ** 2 / expected
    return statistic


@kernel
def _fit_row_effects(groups: Array) -> float:
    """Return the likelihood ratio of `ln m[i, j] = a[i] + b[j] + c[i] * j` against independence.

    Each iteration scales `fitted` to the class totals, then updates each row effect `c[i]`.
    """
    group_count, class_count = groups.shape
    fitted = np.empty((group_count, class_count), np.float64)
    ratios = np.empty(class_count, np.float64)
    for i in range(group_count):
        for j in range(class_count):
            fitted[i, j] = _sum_row(groups, i)
    null_likelihood = likelihood = 0.0
    for iteration in range(_MAX_ITERATIONS):
        for j in range(class_count):
            ratios[j] = _sum_column(groups, j) / max(_sum_column(fitted, j), 1e-300)
        previous, likelihood = likelihood, 0.0
        for i in range(group_count):
            for j in range(class_count):
                fitted[i, j] *= ratios[j]
                if groups[i, j] > 0:
                    likelihood += groups[i, j] * math.log(fitted[i, j])
            if _sum_row(groups, i) > 0:
                _update_row_effect(groups, fitted, i)
        if iteration == 0:
            null_likelihood = likelihood
        elif abs(likelihood - previous) <= 1e-10 * (likelihood - null_likelihood) + 1e-10:
            break
    return max(2 * (likelihood - null_likelihood), 0.0)


@subroutine
def _update_row_effect(groups: Array, fitted: Array, i: int) -> None:
    """One bounded Newton step for `c[i]`, after which the row sums to its observed weight."""
    class_count, weight = groups.shape[1], _sum_row(groups, i)
    mass = _sum_row(fitted, i)
    observed = mean = square = 0.0
    for j in range(class_count):
        observed += j * groups[i, j] / weight
        mean += j * fitted[i, j] / mass
        square += j * j * fitted[i, j] / mass
    step = (observed - mean) / max(square - mean * mean, 1e-12)
    step = min(max(step, -2 / class_count), 2 / class_count)
    for j in range(class_count):
        fitted[i, j] *= math.exp(step * (j - mean))
    scale = weight / _sum_row(fitted, i)
    for j in range(class_count):
        fitted[i, j] *= scale


@subroutine
def _run_anova(groups: Array) -> tuple[float, float, float]:
    group_count = weight = weighted_sum = squares = explained = 0.0
    for i in range(groups.shape[0]):
        if groups[i, 0] > 0:
            group_count, weight = group_count + 1, weight + groups[i, 0]
            weighted_sum, squares = weighted_sum + groups[i, 1], squares + groups[i, 2]
            explained += groups[i, 1] ** 2 / groups[i, 0]
    tolerance = 1e-12 * squares  # Rounding error bound for a zero sum of squares.
    if (
        group_count < 2
        or weight <= group_count + 1e-9
        or explained - weighted_sum**2 / weight <= tolerance
    ):
        return 0.0, 0.0, 0.0
    between, within = explained - weighted_sum**2 / weight, max(squares - explained, tolerance)
    log_p = _log_incomplete_beta((weight - group_count) / 2, (group_count - 1) / 2, within, between)
    return between / (group_count - 1) / (within / (weight - group_count)), group_count - 1, log_p


@subroutine
def _log_chi_square_sf(statistic: float, df: float) -> float:
    """Log survival function, by the incomplete gamma series near 0, else the continued fraction."""
    a, x = df / 2, statistic / 2
    if x <= 1e-20:
        return 0.0
    if df == 1 and x < 600:  # The commonest case: two groups and two classes.
        return math.log(math.erfc(math.sqrt(x)))
    log_prefactor = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        for n in range(1, _MAX_TERMS):
            term *= x / (a + n)
            total += term
            if term < _CONVERGENCE_TOLERANCE * total:
                break
        return math.log1p(-math.exp(log_prefactor) * total)
    value = upper = x + 1 - a
    lower = 0.0
    for n in range(1, _MAX_TERMS):
        upper, lower = _advance_lentz(upper, lower, n * (a - n), x + 2 * n + 1 - a)
        value *= upper * lower
        if abs(upper * lower - 1) < _CONVERGENCE_TOLERANCE:
            break
    return log_prefactor - math.log(value)


@subroutine
def _log_incomplete_beta(a: float, b: float, u: float, v: float) -> float:
    """Return the log of the regularized incomplete beta function at `u / (u + v)`."""
    is_reflected = u / (u + v) > (a + 1) / (a + b + 2)  # Else convergence is slow.
    if is_reflected:
        a, b, u, v = b, a, v, u
    x, value, upper, lower = u / (u + v), 1.0, 1.0, 0.0
    for n in range(1, _MAX_TERMS):
        m = n // 2
        numerator = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        upper, lower = _advance_lentz(upper, lower, numerator * x / ((a + n - 1) * (a + n)), 1.0)
        value *= upper * lower
        if abs(upper * lower - 1) < _CONVERGENCE_TOLERANCE:
            break
    log_prefactor = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    log_beta = log_prefactor + a * math.log(x) + b * math.log(v / (u + v)) - math.log(value)
    return math.log1p(-math.exp(log_beta)) if is_reflected else log_beta


@subroutine
def _advance_lentz(
    upper: float, lower: float, numerator: float, denominator: float
) -> tuple[float, float]:
    """One step of Lentz's algorithm. The continued fraction is multiplied by both results."""
    return denominator + numerator / upper, 1 / (denominator + numerator * lower)
