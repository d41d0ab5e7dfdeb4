"""Held-out feature importance from randomized, level-wise trees on resampled rows.

Each step selects one column and splits every leaf at that leaf's best threshold, if the split is
significant. A column's importance is the z-score of its splits' gain on held-out rows.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.statistical.sample import SelectionSample
from rulewright.induce.jit import in_place_kernel, subroutine

_MAX_RESAMPLES, _MIN_RESAMPLES, _ROW_BUDGET = 48, 12, 200_000
_STEP_COUNT, _MAX_LEAVES, _MAX_FORCED_LEAVES = 24, 256, 16
# The fraction of the columns that is sampled per tree, and per step.
_TREE_FRACTION, _STEP_FRACTION = 0.8, 1 / 3
_EPSILON = 1e-12
_FOLD_COUNT = 4
_MAX_CODES = 256
_NOT_COMPUTED = -1.0
_WEIGHT, _MEAN, _DEVIATION = range(3)


class HeldOutImportance(NamedTuple):
    z_scores: Array  # Each column's held-out gain, in standard errors.
    dependence: Array  # [a, b]: the fraction of a's gain that came after a split on b.


class _Workspace(NamedTuple):
    """The buffers for one tree. Allocating them outside the kernel shortens JIT compilation."""

    order: Array  # Row indices, grouped by leaf.
    spans: Array  # [leaf, training or held-out]: the start and stop of those rows in `order`.
    moments: Array  # [leaf, response]
    gains: Array  # [leaf, response, column]. Cached, because most leaves persist across steps.
    total_gains: Array  # Per column, summed over the leaves.
    is_used: Array
    sums: Array  # [bin]: the weight and residual sum, for one leaf and column.
    shifts: Array
    buffer: Array

    @staticmethod
    def allocate(held_out: Array, response_count: int, column_count: int) -> _Workspace:
        order = held_out.argsort(kind="stable").astype(np.uint32)
        train_count = np.count_nonzero(~held_out)
        spans = np.empty((_MAX_LEAVES, 2, 2), np.int64)
        spans[0] = (0, train_count), (train_count, len(held_out))
        return _Workspace(
            order,
            spans,
            moments=np.empty((_MAX_LEAVES, response_count, 3)),
            gains=np.empty((_MAX_LEAVES, response_count, column_count)),
            total_gains=np.empty(column_count),
            is_used=np.zeros(column_count),
            sums=np.empty((_MAX_CODES, 2)),
            shifts=np.empty(_MAX_CODES),
            buffer=np.empty_like(order),
        )


def compute_importance(
    sample: SelectionSample, columns: Array, rng: np.random.Generator
) -> HeldOutImportance:
    row_count, count = len(sample.weights), len(columns)
    features = sample.codes[columns], sample.bins[columns], sample.nominal[columns]
    responses = sample.responses.T.copy()
    row_gains, gain_after = np.zeros((count, row_count)), np.zeros((count, count))
    for resample in range(max(_MIN_RESAMPLES, min(_MAX_RESAMPLES, _ROW_BUDGET // row_count))):
        if resample % _FOLD_COUNT == 0:
            folds = rng.permutation(row_count) % _FOLD_COUNT
        workspace = _Workspace.allocate(folds == resample % _FOLD_COUNT, len(responses), count)
        subset = rng.permutation(count)[: math.ceil(count * _TREE_FRACTION)]
        candidates = rng.permuted(np.tile(subset, (_STEP_COUNT, 1)), axis=1)
        draws = candidates[:, : math.ceil(count * _STEP_FRACTION)].copy(), rng.random(_STEP_COUNT)
        _grow_tree(*features, responses, sample.weights, *draws, workspace, row_gains, gain_after)
    dependence = gain_after / np.maximum(row_gains.sum(axis=1, keepdims=True), _EPSILON)
    row_gains *= sample.weights
    errors = np.sqrt(np.einsum("cr,cr->c", row_gains, row_gains) + _EPSILON)
    return HeldOutImportance(row_gains.sum(axis=1) / errors, dependence)


@in_place_kernel
def _grow_tree(
    codes: Array,
    bins: Array,
    nominal: Array,
    responses: Array,
    weights: Array,
    candidates: Array,
    draws: Array,
    workspace: _Workspace,
    row_gains: Array,
    gain_after: Array,
) -> None:
    """Grow one tree, and add each split's held-out gains to `row_gains` and `gain_after`."""
    order, spans, moments, gains, total_gains, is_used, sums, shifts, buffer = workspace
    count = 1
    _init_leaf(order[: spans[0, 0, 1]], responses, weights, moments[0], gains[0])
    for step in range(draws.size):
        for c in candidates[step]:
            total_gains[c] = 0.0
        for leaf in range(count):
            rows = order[spans[leaf, 0, 0] : spans[leaf, 0, 1]]
            k = _draw_response(moments[leaf], draws[step])
            stats = moments[leaf, k]
            for c in candidates[step]:
                if gains[leaf, k, c] == _NOT_COMPUTED:
                    _build_histogram(rows, codes[c], bins[c], responses[k], weights, stats, sums)
                    gains[leaf, k, c] = _find_split(sums, bins[c], nominal[c], stats, 1.0, shifts)
                total_gains[c] += gains[leaf, k, c]
        best = _select_best(candidates[step], total_gains)
        if not total_gains[best] and count > _MAX_FORCED_LEAVES:
            continue
        penalty = 1.0 if total_gains[best] else 0.0  # Force a split: parity has no marginal gain.
        column, gain = codes[best], 0.0
        for leaf in range(count):
            k = _draw_response(moments[leaf], draws[step])
            stats = moments[leaf, k]
            if count == _MAX_LEAVES or not (gains[leaf, k, best] if penalty else stats[_DEVIATION]):
                continue
            rows = order[spans[leaf, 0, 0] : spans[leaf, 0, 1]]
            _build_histogram(rows, column, bins[best], responses[k], weights, stats, sums)
            if not _find_split(sums, bins[best], nominal[best], stats, penalty, shifts):
                continue
            held_out = order[spans[leaf, 1, 0] : spans[leaf, 1, 1]]
            gain += _score_held_out(held_out, column, shifts, responses[k], stats, row_gains[best])
            _partition_rows(order, spans[leaf], spans[count], column, shifts, buffer)
            for child in (leaf, count):
                rows = order[spans[child, 0, 0] : spans[child, 0, 1]]
                _init_leaf(rows, responses, weights, moments[child], gains[child])
            count += 1
        for c in range(bins.size):
            gain_after[best, c] += gain * is_used[c]
        is_used[best] = 1.0


@subroutine
def _init_leaf(rows: Array, responses: Array, weights: Array, moments: Array, gains: Array) -> None:
    """Compute each response's moments, and reset its cached `gains` (to 0 if it is constant)."""
    for k in range(np.uint64(len(responses))):
        total = linear = squares = 0.0
        for row in rows:
            weight, response = weights[row], responses[k, row]
            total, linear = total + weight, linear + weight * response
            squares += weight * (response * response)
        mean = linear / total
        variance = squares / total - mean * mean
        moments[k, _WEIGHT], moments[k, _MEAN] = total, mean
        moments[k, _DEVIATION] = math.sqrt(variance) if variance > _EPSILON else 0.0
        for c in range(gains.shape[1]):
            gains[k, c] = _NOT_COMPUTED if variance > _EPSILON else 0.0


@subroutine
def _draw_response(moments: Array, draw: float) -> int:
    """Sample a response index with probability proportional to its standard deviation."""
    total = 0.0
    for k in range(len(moments)):
        total += moments[k, _DEVIATION]
    selected, remainder = 0, draw * total - moments[0, _DEVIATION]
    while remainder > 0 and selected < len(moments) - 1:
        selected += 1
        remainder -= moments[selected, _DEVIATION]
    return selected


@subroutine
def _select_best(columns: Array, gains: Array) -> int:
    """Return the column of maximum gain. Ties go to the first."""
    best: int = columns[0]
    for c in columns:
        best = c if gains[c] > gains[best] else best
    return best


@subroutine
def _build_histogram(
    rows: Array,
    codes: Array,
    bins: int,
    response: Array,
    weights: Array,
    moments: Array,
    sums: Array,
) -> None:
    """Fill `sums` with each bin's weight and weighted sum of residuals from the mean."""
    for code in range(np.uint64(bins + 1)):
        sums[code, 0] = sums[code, 1] = 0.0
    mean = moments[_MEAN]
    for row in rows:
        code, weight, score = codes[row], weights[row], response[row] - mean
        sums[code, 0] += weight
        sums[code, 1] += weight * score


@subroutine
def _find_split(
    sums: Array, bins: int, nominal: bool, moments: Array, penalty: float, shifts: Array
) -> float:
    """Return the best split's chi-square statistic minus `penalty` times its null level, or 0.

    If the result is positive, `shifts` receives the mean z-score of each bin's side.
    """
    total, deviation, occupied = moments[_WEIGHT], moments[_DEVIATION], 0
    for code in range(np.uint64(bins + 1)):
        occupied += sums[code, 0] > 0
    if occupied < 2:
        return 0.0
    threshold = penalty * (occupied if nominal else 2 + 1.5 * math.log(occupied - 1))
    unit = deviation * deviation / total
    side_weight, side_sum, last, with_missing = 0.0, 0.0, -1, False
    if nominal:
        for code in range(np.uint64(bins + 1)):
            above = sums[code, 1] > 0
            side_weight += above * sums[code, 0]
            side_sum += above * sums[code, 1]
    else:
        max_ratio = threshold * unit  # Rarely exceeded, so the branch predicts well.
        for attempt in range(2 if sums[bins, 0] else 1):
            weight, score = attempt * sums[bins, 0], attempt * sums[bins, 1]
            for code in range(bins):
                weight, score = weight + sums[code, 0], score + sums[code, 1]
                balance = weight * (total - weight)
                if score * score > max_ratio * balance and balance > 1e-9 * total and sums[code, 0]:
                    max_ratio, side_weight, side_sum = score * score / balance, weight, score
                    last, with_missing = code, attempt == 1
    balance = side_weight * (total - side_weight)
    gain = side_sum * side_sum / balance / unit if balance > 1e-9 * total else 0.0
    if gain <= threshold:
        return 0.0
    inner, outer = side_sum / side_weight / deviation, -side_sum / (total - side_weight) / deviation
    for code in range(bins + 1):
        inside = sums[code, 1] > 0 if nominal else code <= last or (with_missing and code == bins)
        shifts[code] = 0.0 if nominal and sums[code, 0] == 0 else inner if inside else outer
    return float(gain - threshold)


@subroutine
def _score_held_out(
    rows: Array, codes: Array, shifts: Array, response: Array, moments: Array, row_gains: Array
) -> float:
    """Add each held-out row's z-score times its shift to `row_gains`, and return the sum.

    Shifts are centered on their held-out mean, so that noise has an expected gain of 0 even if the
    leaf's training mean is biased.
    """
    center = total = 0.0
    for row in rows:
        center += shifts[codes[row]]
    for row in rows:
        score = (response[row] - moments[_MEAN]) / moments[_DEVIATION]
        gain = score * (shifts[codes[row]] - center / rows.size)
        row_gains[row] += gain
        total += gain
    return total


@subroutine
def _partition_rows(
    order: Array, spans: Array, new_spans: Array, codes: Array, shifts: Array, buffer: Array
) -> None:
    """Stably partition a leaf: rows with a positive shift move to the new leaf."""
    for kind in range(2):
        kept_end, moved_count = np.uint64(spans[kind, 0]), np.uint64(0)
        for row in order[spans[kind, 0] : spans[kind, 1]]:
            order[kept_end] = buffer[moved_count] = row
            is_moved = shifts[codes[row]] > 0
            kept_end += np.uint64(not is_moved)
            moved_count += np.uint64(is_moved)
        for index in range(moved_count):
            order[kept_end + index] = buffer[index]
        new_spans[kind, 0], new_spans[kind, 1] = kept_end, spans[kind, 1]
        spans[kind, 1] = kept_end
