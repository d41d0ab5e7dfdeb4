"""Discretize an ordered column into intervals (low, high], by weight, ignoring missing values."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.quantiles import find_quantile_indices
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.preprocessing.target import Target

_TIE_TOLERANCE = 1e-9
TARGET_CLASS_COUNT = 5
# Cached, since discretizing a numeric target takes a sort and every column needs it.
_target_cache: WeakKeyDictionary[Target, tuple[Array, int]] = WeakKeyDictionary()


def find_quantile_cuts(table: BinnedDataset, column_index: int, count: int) -> tuple[float, ...]:
    """Increasing thresholds for at most `count` intervals of about equal weight."""
    column = table.columns[column_index]
    weights = np.bincount(column.codes, table.target.weights, column.bin_count + 1)[:-1]
    occupied = np.flatnonzero(weights)
    return _to_thresholds(column, occupied, _find_quantile_ends(weights[occupied], count))


def find_mdl_cuts(table: BinnedDataset, column_index: int) -> tuple[float, ...]:
    """Increasing thresholds by recursive entropy splits with MDL stopping (Fayyad, Irani 1993)."""
    column, (classes, class_count) = (
        table.columns[column_index],
        encode_target_classes(table.target),
    )
    flat_indices = classes * (column.bin_count + 1)
    flat_indices += column.codes
    counts = np.bincount(flat_indices, table.target.weights, class_count * (column.bin_count + 1))
    counts = counts.reshape(class_count, -1)[:, :-1]
    occupied = np.flatnonzero(counts.any(axis=0))
    if len(occupied) < 2:
        return ()
    counts = counts.take(occupied, axis=1)
    starts = _find_run_starts(counts > 0)
    counts = np.add.reduceat(counts, starts, axis=1)
    ends, stack = [], [(0, len(starts))]
    while stack:
        start, stop = stack.pop()
        if size := _find_mdl_split(counts[:, start:stop]):
            ends.append(starts.item(start + size))
            stack += [(start, start + size), (start + size, stop)]
    return _to_thresholds(column, occupied, sorted(ends))


def discretize_column(column: BinnedColumn, cuts: Sequence[float]) -> Array:
    """Each row's interval index, as uint16. A missing value gets `len(cuts) + 1`."""
    interval_of_bin = np.append(np.searchsorted(cuts, column.highs), len(cuts) + 1)
    return interval_of_bin.astype(np.uint16).take(column.codes)


def encode_target_classes(target: Target) -> tuple[Array, int]:
    """Each row's class code, and the class count. A numeric target is cut at quantiles."""
    if target.classes:
        return target.codes, len(target.classes)
    if target not in _target_cache:
        _, ranks = np.unique(target.values, return_inverse=True)
        ends = _find_quantile_ends(np.bincount(ranks, target.weights), TARGET_CLASS_COUNT)
        _target_cache[target] = np.searchsorted(ends, ranks, "right"), len(ends) + 1
    return _target_cache[target]


def _to_thresholds(column: BinnedColumn, occupied: Array, ends: list[int]) -> tuple[float, ...]:
    return tuple(column.find_threshold(occupied.item(end - 1), occupied.item(end)) for end in ends)


def _find_quantile_ends(weights: Array, count: int) -> list[int]:
    """The count of values at or below each quantile, at most `len(weights) - 1`."""
    if len(weights) < 2:
        return []
    ends = find_quantile_indices(weights, np.arange(1, count) - _TIE_TOLERANCE * count, count) + 1
    return sorted(set(np.minimum(ends, len(weights) - 1).tolist()))


def _find_run_starts(present: Array) -> Array:
    """Start indices of runs of adjacent values with a single class. No optimal cut splits a run."""
    pair_class_counts = (present[:, 1:] | present[:, :-1]).sum(axis=0)
    return np.flatnonzero(np.append(True, pair_class_counts > 1))


def _find_mdl_split(counts: Array) -> int:
    """The number of runs of `counts` (classes, runs) below the best cut, or 0 if MDL rejects it."""
    if counts.shape[1] < 2 or (weight := counts.sum()) <= 1:
        return 0
    counts = counts[counts.any(axis=1)]
    sides = np.array([counts, counts[:, ::-1]]).cumsum(axis=2)  # Prefix and suffix sums.
    weights = sides.sum(axis=1)
    bits = _xlog2x(weights) - _xlog2x(sides).sum(axis=1)  # Entropy times weight.
    gains = (bits[0, -1] - bits[0, :-1] - bits[1, -2::-1]) / weight
    best = int(np.argmax(gains >= gains.max() - _TIE_TOLERANCE))
    side, run = [0, 0, 1], [-1, best, -2 - best]  # The parent and its two children.
    present = (sides[side, :, run] > 0).sum(axis=1)
    parent, below, above = (present * bits[side, run] / weights[side, run]).tolist()
    cost = math.log2(weight - 1) + math.log2(3 ** present.item(0) - 2) - parent + below + above
    return best + 1 if gains[best] > max(cost / weight, _TIE_TOLERANCE) else 0


def _xlog2x(weights: Array) -> Array:
    products: Array = weights * np.log2(np.maximum(weights, 1e-300))
    return products
