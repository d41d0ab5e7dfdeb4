"""Discriminant analysis for QUEST's split point selection (Loh and Shih 1997).

`counts` holds class weights, with one row per value, category or sample and one column per class.
"""

import math

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel, subroutine

_VARIANCE_TOLERANCE = 1e-10  # A smaller variance, relative to the largest, is rounding error.
_EPSILON = 1e-9


def compute_category_scores(counts: Array) -> Array:
    """Return the centered first discriminant coordinate (CRIMCOORD) of a one-hot encoded column.

    It equals the first axis of correspondence analysis, which avoids a categories-by-categories
    matrix.
    """
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(sizes := counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    axis = _compute_first_axis((counts - expected) / np.sqrt(expected))
    scores: Array = np.round(-axis / np.sqrt(sizes / sizes.sum()), 9)
    return scores


def _compute_first_axis(matrix: Array) -> Array:
    """Return the leading left singular vector, with its first nonzero entry positive.

    For tied singular values LAPACK's result depends on the CPU, so return the unit vector in their
    span that maximizes that entry.
    """
    axes, singular_values, _ = np.linalg.svd(matrix, full_matrices=False)
    tied = (
        axes[:, singular_values >= singular_values[0] * (1 - _EPSILON)]
        if singular_values[0] > _EPSILON
        else np.eye(len(axes), 1)
    )
    norms = np.linalg.norm(tied, axis=1)
    first = np.argmax(norms > _EPSILON)
    axis: Array = tied @ tied[first] / norms[first]
    return axis


def compute_discriminant_direction(values: Array, counts: Array) -> Array:
    """Return Fisher's linear discriminant of the standardized columns `values`."""
    counts = counts[:, counts.any(axis=0)]
    variances, axes = np.linalg.eigh(values.T @ (values * counts.sum(axis=1)[:, None]))
    is_nonzero = variances > _VARIANCE_TOLERANCE * variances[-1]
    whitening = axes[:, is_nonzero] / np.sqrt(variances[is_nonzero])
    class_sums = counts.T @ values @ whitening / np.sqrt(counts.sum(axis=0))[:, None]
    direction: Array = whitening @ np.linalg.svd(class_sums, full_matrices=False)[2][0]
    return direction


@kernel
def find_discriminant_split(
    values: Array, counts: Array, scale: Array, min_leaf: float, left_mask: Array
) -> int:
    """Fill `left_mask` at the first cut point that leaves `min_leaf` weight on both sides.

    An extra last row of `counts` holds the missing values. Return the side on which they add less
    Gini impurity or, without that row, the side of larger weight; -1 if there is no valid cut.
    """
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value / 2), max(high, value / 2)
    scaled = np.empty(values.size, np.float64)
    for i in range(values.size):
        scaled[i] = (values[i] / 2 - low) / (high - low)  # Prevents overflow of the squares.
    for point in find_cut_points(scaled, counts, scale) if low < high else (np.nan, np.nan):
        side_counts, weights = np.zeros((2, scale.size), np.float64), np.zeros(2, np.float64)
        for i in range(values.size):
            left_mask[i] = scaled[i] <= point
            for k in range(scale.size):
                side_counts[1 - left_mask[i], k] += counts[i, k]
                weights[1 - left_mask[i]] += counts[i, k]
        if min(weights[0], weights[1]) >= max(min_leaf - _EPSILON, _EPSILON):
            for side in range(2 if len(counts) > values.size else 0):
                weights[side] = _compute_purity_gain(side_counts[side], counts[values.size], scale)
            return int(weights[0] < weights[1])
    return -1


@subroutine
def _compute_purity_gain(side: Array, missing: Array, scale: Array) -> float:
    mass = squares = new_mass = new_squares = 0.0
    for k in range(scale.size):
        old, new = side[k] * scale[k], (side[k] + missing[k]) * scale[k]
        mass, squares = mass + old, squares + old * old
        new_mass, new_squares = new_mass + new, new_squares + new * new
    return new_squares / max(new_mass, _EPSILON) - squares / max(mass, _EPSILON)


@kernel
def find_superclass(values: Array, counts: Array) -> Array:
    """Return the mask of the lower cluster of classes, by 2-means on the class means."""
    class_count = counts.shape[1]
    means, is_lower = np.empty(class_count, np.float64), np.zeros(class_count, np.bool_)
    low, high, largest_class, max_weight = np.inf, -np.inf, 0, 0.0
    for k in range(class_count):
        size, means[k], _ = _compute_moments(values, counts[:, k], 0.0)  # NaN if absent.
        if size > 0:
            low, high = min(low, means[k]), max(high, means[k])
        if size > max_weight:
            largest_class, max_weight = k, size
    changed = high - low > _VARIANCE_TOLERANCE * (values.max() - values.min())
    is_lower[largest_class] = not changed
    while changed:
        midpoint, changed = (low + high) / 2, False
        low, high, low_count, high_count = 0.0, 0.0, 0, 0
        for k in range(class_count):
            changed = changed or is_lower[k] != (means[k] <= midpoint)
            is_lower[k] = means[k] <= midpoint
            if means[k] <= midpoint:
                low, low_count = low + means[k], low_count + 1
            elif means[k] > midpoint:
                high, high_count = high + means[k], high_count + 1
        low, high = low / low_count, high / high_count
    return is_lower


@kernel
def find_cut_points(values: Array, counts: Array, scale: Array) -> tuple[float, float]:
    """Return the quadratic discriminant cut and the midpoint of the means; NaN if undefined."""
    in_a = find_superclass(values, counts)
    side_counts, masses = np.zeros((values.size, 2), np.float64), np.zeros(2, np.float64)
    for i in range(values.size):
        for k in range(in_a.size):
            side_counts[i, 1 - in_a[k]] += counts[i, k]
            masses[1 - in_a[k]] += counts[i, k] * scale[k]
    m_a = _compute_moments(values, side_counts[:, 0], 0.0)[1]
    m_b = _compute_moments(values, side_counts[:, 1], 0.0)[1]
    midpoint = (m_a + m_b) / 2
    if math.isnan(midpoint):  # There is only one class.
        return np.nan, np.nan
    for side, other_mean in enumerate((m_b, m_a)):
        point = _cut_next_to_constant(values, side_counts[:, side], other_mean)
        if not math.isnan(point):
            return point, midpoint
    v_a = _compute_moments(values, side_counts[:, 0], m_a)[2]
    v_b = _compute_moments(values, side_counts[:, 1], m_b)[2]
    if not (masses[0] > 0 and masses[1] > 0 and v_a > 0 and v_b > 0):
        return np.nan, midpoint
    # The quadratic is in x - m_a, so the root nearer m_a has the smaller magnitude.
    mean_gap = m_b - m_a
    log_odds = math.log(masses[0] / masses[1]) + (math.log(v_b) - math.log(v_a)) / 2
    a, b, c = v_a - v_b, -2 * mean_gap * v_a, mean_gap * mean_gap * v_a + 2 * v_a * v_b * log_odds
    discriminant = b * b - 4 * a * c
    if discriminant < 0 or (b == 0 and discriminant == 0):
        return np.nan, midpoint
    return m_a - 2 * c / (b + math.copysign(math.sqrt(discriminant), b)), midpoint


@subroutine
def _compute_moments(values: Array, weights: Array, center: float) -> tuple[float, float, float]:
    """Return the total weight, the mean, and the variance about `center`."""
    weight = weighted_sum = squares = 0.0
    for i in range(values.size):
        weight, weighted_sum = weight + weights[i], weighted_sum + values[i] * weights[i]
        squares += (values[i] - center) ** 2 * weights[i]
    return weight, weighted_sum / weight, squares / max(weight - 1, weight / 2)


@subroutine
def _cut_next_to_constant(values: Array, weights: Array, other_mean: float) -> float:
    """If only one value has weight, return the midpoint to its neighbor toward `other_mean`.

    Otherwise return NaN.
    """
    low, high = np.inf, -np.inf
    for i in range(values.size):
        if weights[i] > 0:
            low, high = min(low, values[i]), max(high, values[i])
    nearest = np.inf
    for value in values:
        is_beyond = value > low if other_mean > low else value < low
        if is_beyond and abs(value - low) < abs(nearest - low):
            nearest = value
    return (low + nearest) / 2 if low == high and nearest < np.inf else np.nan
