"""Histogram search for the literal that best refines a rule, by second-order gain."""

from typing import Protocol

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.literal_space import MAX_MASK_BINS
from rulewright.induce.jit import in_place_kernel, kernel, subroutine


class ColumnBins(Protocol):
    """The attributes of a `LiteralSpace` that the search reads."""

    bin_counts: Array
    is_nominal: Array
    has_missing: Array
    literal_lengths: Array


def find_best_refinements(
    space: ColumnBins,
    codes: Array,
    rows: Array,
    grad_hess: Array,
    columns: Array,
    total: Array,
    ridge: float,
    penalty: float,
) -> tuple[Array, Array]:
    """For each of `columns`, the penalized gain and the mask of its best literal.

    The gain is the loss reduction of one Newton step on the refined rule, with the intercept
    holding the mean fixed. `grad_hess` is (all rows, 2 * outputs), and `total` is its sum over the
    training rows, of which the current rule covers `rows`.
    """
    histograms = build_histograms(codes, rows, grad_hess, columns)
    return search_histograms(space, histograms, columns, total, ridge, penalty)


def build_histograms(codes: Array, rows: Array, grad_hess: Array, columns: Array) -> Array:
    histograms = np.zeros((len(columns), MAX_MASK_BINS + 1, grad_hess.shape[1]))
    _build_histograms(codes, rows, grad_hess, columns, histograms)
    return histograms


def search_histograms(
    space: ColumnBins,
    histograms: Array,
    columns: Array,
    total: Array,
    ridge: float,
    penalty: float,
) -> tuple[Array, Array]:
    metadata = space.bin_counts, space.is_nominal, space.has_missing, space.literal_lengths
    gains, masks = np.empty(len(columns)), np.empty(len(columns), np.uint64)
    _search_columns(histograms, columns, total, *metadata, ridge, penalty, gains, masks)
    return gains, masks


@in_place_kernel
def _build_histograms(
    codes: Array, rows: Array, grad_hess: Array, columns: Array, histograms: Array
) -> None:
    """Sum `grad_hess` over `rows`, for each bin of each of `columns`."""
    value_count = np.uint64(grad_hess.shape[1])
    for row in rows:
        row_values = grad_hess[np.uint64(row)]
        gradient, hessian = row_values[0], row_values[1]
        for c in range(np.uint64(columns.size)):
            bin_sums = histograms[c, codes[np.uint64(row), np.uint64(columns[c])]]
            if value_count == 2:  # Unrolled for a single output.
                bin_sums[0] += gradient
                bin_sums[1] += hessian
            else:
                for k in range(value_count):
                    bin_sums[k] += row_values[k]


@kernel
def _search_columns(
    histograms: Array,
    columns: Array,
    total: Array,
    bin_counts: Array,
    is_nominal: Array,
    has_missing: Array,
    literal_lengths: Array,
    ridge: float,
    penalty: float,
    gains: Array,
    masks: Array,
) -> None:
    order, inside = np.empty(MAX_MASK_BINS + 1, np.uint64), np.empty(total.size, np.float64)
    for index in range(columns.size):
        column, sums = columns[index], histograms[index]
        bin_count, lengths = bin_counts[column], literal_lengths[column]
        gains[index], masks[index] = -np.inf, 0
        for output in range(total.size // 2 if is_nominal[column] and bin_count > 2 else 1):
            _sort_bins(sums, bin_count, output if is_nominal[column] else -1, ridge, order)
            for mode in range(4 if has_missing[column] else 2):
                gain, mask = _scan_bins(
                    sums, order, bin_count, mode, total, lengths, ridge, penalty, inside
                )
                if gain > gains[index]:
                    gains[index], masks[index] = gain, mask


@subroutine
def _sort_bins(sums: Array, bin_count: int, output: int, ridge: float, order: Array) -> None:
    """Insertion-sort bins by the Newton step of `output`. If `output` is -1, keep their order."""
    for bin_index in range(bin_count):
        position, k = bin_index, 2 * max(output, 0)
        step = sums[bin_index, k] / (sums[bin_index, k + 1] + ridge)
        while output >= 0 and position:
            other = order[position - 1]
            if sums[other, k] / (sums[other, k + 1] + ridge) <= step:
                break
            order[position] = other
            position -= 1
        order[position] = bin_index


@subroutine
def _scan_bins(
    sums: Array,
    order: Array,
    bin_count: int,
    mode: int,
    total: Array,
    lengths: Array,
    ridge: float,
    penalty: float,
    inside: Array,
) -> tuple[float, np.uint64]:
    """The best prefix or suffix (bit 0 of `mode`) of `order`, with or without missing (bit 1)."""
    one, with_missing = np.uint64(1), mode >> 1
    for k in range(np.uint64(total.size)):
        inside[k] = sums[bin_count, k] * with_missing
    mask = best_mask = np.uint64(with_missing) << np.uint64(bin_count)
    best = -np.inf
    for size in range(1 - with_missing, bin_count + (sums[bin_count, 1] > 0 and not with_missing)):
        if size:
            bin_index = order[bin_count - size if mode & 1 else size - 1]
            mask |= one << bin_index
            if sums[bin_index, 1] == 0:
                continue
            for k in range(np.uint64(total.size)):
                inside[k] += sums[bin_index, k]
        gain = 0.0
        for k in range(np.uint64(0), np.uint64(total.size), np.uint64(2)):
            fraction = inside[k + one] / total[k + one]
            gradient = inside[k] - fraction * total[k]
            gain += gradient**2 / (inside[k + one] * (1 - fraction) + ridge)
        gain = gain / 2 - penalty * lengths[size, with_missing]
        if gain > best:
            best, best_mask = gain, mask
    return best, best_mask
