"""Numba kernels that compute fuzzy information gain from a node's histogram."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.fuzzy.losses import MIN_DIVISOR, measure_node
from rulewright.induce.jit import inline_subroutine, kernel

_Size = int | np.uint64


@kernel
def compute_term_stats(
    starts: Array,
    bins: Array,
    bin_stats: Array,
    memberships: Array,
    offsets: Array,
    sizes: Array,
    is_remaining: Array,
) -> Array:
    """Distribute a histogram over the remaining terms. Shape (columns, terms, statistics).

    `memberships` holds each column's flattened (bins + 1, size) matrix, starting at its offset.
    """
    stats = np.zeros((len(is_remaining), is_remaining.shape[1], bin_stats.shape[1]))
    for i in range(len(is_remaining)):
        size, remaining = np.uint64(sizes[i]), np.flatnonzero(is_remaining[i]).astype(np.uint64)
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1] * (remaining.size > 1))):
            offset = np.uint64(offsets[i]) + np.uint64(bins[entry]) * size
            divisor = _sum_remaining(memberships, offset, size, remaining)
            for term in remaining:
                if memberships[offset + term] > 0:
                    fraction = memberships[offset + term] / divisor
                    for k in range(bin_stats.shape[1]):
                        stats[i, term, k] += fraction * bin_stats[entry, k]
    return stats


@kernel
def compute_branch_weights(
    memberships: Array, size: int, remaining: Array, branches: Array
) -> Array:
    """Return (branches, bins + 1) weights; term `remaining[i]` belongs to `branches[i]`."""
    weights = np.zeros((branches.max() + 1, memberships.size // size))
    for bin_index in range(weights.shape[1]):
        offset = np.uint64(bin_index * size)
        divisor = _sum_remaining(memberships, offset, size, remaining)
        for index in range(remaining.size):
            weights[branches[index], bin_index] += memberships[offset + remaining[index]] / divisor
    return weights


@inline_subroutine
def _sum_remaining(memberships: Array, offset: np.uint64, size: _Size, remaining: Array) -> float:
    """Return the normalizer of a bin's memberships, conditional on the `remaining` terms."""
    if remaining.size == size:
        return 1.0
    divisor = 0.0
    for term in remaining:
        divisor += memberships[offset + term]
    return max(divisor, MIN_DIVISOR)


@kernel
def compute_column_gains(
    stats: Array, node_stats: Array, prior_weights: Array, is_binary: Array, min_branch: float
) -> tuple[Array, Array]:
    """Return each column's gain and the number of terms below its best binary split.

    `prior_weights` is empty for regression.
    """
    column_count, term_count, stat_count = stats.shape
    gains, cuts = np.zeros(column_count), np.zeros(column_count, np.int64)
    below, above = np.zeros((term_count + 1, stat_count)), np.zeros((term_count + 1, stat_count))
    parent, scale_index = measure_node(node_stats, prior_weights), 0 if prior_weights.size else 1
    for index in range(column_count):
        for term in range(term_count):
            for k in range(stat_count):
                below[term + 1, k] = below[term, k] + stats[index, term, k]
                above[-2 - term, k] = above[-1 - term, k] + stats[index, -1 - term, k]
        after = np.inf if is_binary[index] else 0.0
        for term in range(term_count):
            if not is_binary[index]:
                after += measure_node(stats[index, term], prior_weights)[1]
            elif term > 0:
                low = measure_node(below[term], prior_weights)
                high = measure_node(above[term], prior_weights)
                if min(low[0], high[0]) >= min_branch and low[1] + high[1] < after:
                    after, cuts[index] = low[1] + high[1], term
        # User-defined memberships need not sum to 1, so the impurity is measured per column.
        before = measure_node(below[term_count], prior_weights)
        gains[index] = (before[1] - after) / max(before[scale_index], parent[scale_index])
    return gains, cuts
