"""Pack rows into 64-bit words, so that the statistics of a row set are weighted popcounts.

Rows with similar contributions share a word, and each counts as the word's mean. A rule's `stats`
are the class weights (or the weight and weighted sum of a numeric target), then its support.
"""

from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import pack_bits
from rulewright.induce.distillation.literal_space import MAX_MASK_BINS
from rulewright.induce.distillation.training_set import DistillationSet


class PackedRows(NamedTuple):
    codes: Array  # (64 * words, columns)
    prefix_sets: Array  # (columns, bins, words): the rows in this bin or a lower one.
    valid_rows: Array  # (words,): the bits that are not padding.
    slots: Array  # (words, 2): the two statistics that a row contributes to.
    contributions: Array  # (words, 3): its contributions to those, and to the support.

    def compute_stats(self, stat_count: int) -> Array:
        sums = self.contributions * np.bitwise_count(self.valid_rows)[:, None]
        stats = np.bincount(self.slots.ravel(), sums[:, :2].ravel(), stat_count)
        return np.append(stats, sums[:, 2].sum())


def pack_rows(data: DistillationSet, cost_weights: Array, rng: np.random.Generator) -> PackedRows:
    """`cost_weights` multiply the weight of each class."""
    slots, contributions, strata = _compute_contributions(data, cost_weights, rng)
    is_real = np.arange(len(data.codes)) < data.real_row_count
    log_weights = np.round(np.log2(data.weights / data.weights.max()).clip(-12)).astype(int)
    groups = np.unique((strata * 16 - log_weights) * 2 + is_real, return_inverse=True)[1]
    order = np.lexsort((contributions[:, 1], slots[:, 1], groups))
    sizes = np.bincount(groups)
    padding = np.append(0, (-sizes % 64).cumsum())
    positions = np.arange(len(order)) + padding[groups[order]]
    words, count = positions // 64, len(order) + padding[-1]

    codes, present = np.zeros((count, data.codes.shape[1]), np.uint8), np.zeros(count, bool)
    codes[positions], present[positions] = data.codes[order], True
    word_sizes = np.bincount(words)
    columns = *contributions.T, data.supports
    means = [np.bincount(words, column[order]) / word_sizes for column in columns]
    median_rows = order[word_sizes.cumsum() - (word_sizes + 1) // 2]
    bins = np.arange(MAX_MASK_BINS + 1, dtype=np.uint8)[:, None]
    prefix_sets = np.array([pack_bits(column <= bins) for column in np.ascontiguousarray(codes.T)])
    word_slots = slots[median_rows].astype(np.uint32)
    return PackedRows(codes, prefix_sets, pack_bits(present), word_slots, np.column_stack(means))


def _compute_contributions(
    data: DistillationSet, cost_weights: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each row's two slots, its two contributions and its stratum. Strata never share a word."""
    weights, count = data.weights, len(data.weights)
    if not data.objective.class_count:
        values = data.y_true[:, 0]
        strata = np.round(8 * values).astype(int)
        return np.tile([0, 1], (count, 1)), np.column_stack([weights, weights * values]), strata
    class_weights = data.objective.expand_classes(data.y_true) * cost_weights * weights[:, None]
    top, top_weight = class_weights.argmax(axis=1), class_weights.max(axis=1)
    class_weights[np.arange(count), top] = 0
    # One other class, sampled by its weight, represents all the others.
    cumulative = class_weights.cumsum(axis=1)
    other = (cumulative > rng.random((count, 1)) * cumulative[:, -1:]).argmax(axis=1)
    return np.column_stack([top, other]), np.column_stack([top_weight, cumulative[:, -1]]), top
