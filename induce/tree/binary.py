"""Search for the binary split of largest impurity decrease (CART, Breiman et al. 1984)."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import count_trailing_zeros, inline_subroutine, kernel, subroutine
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.tree import Split, SubsetTest, ThresholdTest

Impurity = Literal["gini", "entropy", "error"]
GAIN_TOLERANCE = 1e-9
GINI, ENTROPY, _MISCLASSIFICATION_ERROR, _SQUARED_ERROR = range(4)
CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": _MISCLASSIFICATION_ERROR}
_MAX_SUBSET_BINS = 12
_X_LOG_X = np.array([n * math.log2(n or 1) for n in range(2048)])  # Most weights are small counts.
# Rows of the per-class `sums`: total weight, left weight, the cached entropy terms of both
# branches, and the left weight for which those terms were computed.
_TOTAL, _LEFT, _LEFT_TERM, _RIGHT_TERM, _TERM_KEY, _SUMS_ROW_COUNT = range(6)


class SplitCandidates(NamedTuple):
    """The best split of each column."""

    gains: Array  # Impurity decrease per unit of node weight; -inf if there is no split.
    left_mask: Array  # Per histogram entry, whether it takes the left branch.
    left_fractions: Array  # The left branch's fraction of the scored weight.
    best: int  # The first column of largest gain; -1 if no gain is positive.


@dataclass(frozen=True, slots=True, eq=False)
class BinarySplitter:
    """Splits ordered columns by threshold, nominal ones by subset. Regression uses squared error.

    With `score_missing`, missing values are tried in each branch and alone; otherwise only
    non-missing rows are scored. Values absent from the node take the majority branch.
    """

    impurity: Impurity = "gini"
    min_leaf: float = 1
    score_missing: bool = True
    class_scale: Array | None = None  # Multiplies each class's weight, for priors and costs.

    def __call__(self, context: SplitContext) -> Split | None:
        candidates = self.find_candidates(context)
        return (
            None if candidates.best < 0 else self.build_split(context, candidates, candidates.best)
        )

    def trace(self, context: SplitContext) -> dict[int, dict[str, float]]:
        candidates, scores = self.find_candidates(context), {}
        for column in np.flatnonzero(candidates.gains > -np.inf).tolist():
            scores[column] = {"gain": candidates.gains.item(column) * context.table.target.std**2}
            test = self.build_split(context, candidates, column).test
            if isinstance(test, ThresholdTest) and test.thresholds:
                scores[column]["threshold"] = test.thresholds[0]
        return scores

    def find_candidates(
        self, context: SplitContext, columns: Array | None = None
    ) -> SplitCandidates:
        """`columns`, an int64 array, restricts the search; ties then go to its earlier entries."""
        table = context.table
        histogram = context.histogram
        column_count = len(context.table.columns)
        columns = np.arange(column_count) if columns is None else columns
        scale = table.target.prior_weights if self.class_scale is None else self.class_scale
        criterion = CRITERIA[self.impurity] if table.target.classes else _SQUARED_ERROR
        min_leaf = self.min_leaf - GAIN_TOLERANCE
        options: tuple[Any, Any, Any, Any] = scale, criterion, min_leaf, self.score_missing
        left_mask = np.zeros(len(histogram.bins), np.bool_)
        outputs = np.empty(column_count), left_mask, np.empty(column_count)
        best = find_best_splits(
            *histogram, columns, table.bin_counts, table.is_nominal, *options, *outputs
        )
        return SplitCandidates(*outputs, best)

    def build_split(
        self, context: SplitContext, candidates: SplitCandidates, column_index: int
    ) -> Split:
        column, starts = context.table.columns[column_index], context.histogram.starts
        start, stop = starts.item(column_index), starts.item(column_index + 1)
        bins, left_mask = context.histogram.bins, candidates.left_mask
        is_missing_left = is_majority_left = candidates.left_fractions.item(column_index) >= 0.5
        if bins[stop - 1] == column.bin_count:
            stop -= 1
            is_missing_left = bool(left_mask[stop]) if self.score_missing else is_majority_left
        missing_weights = (1.0, 0.0) if is_missing_left else (0.0, 1.0)
        left_count = int(np.count_nonzero(left_mask[start:stop]))
        if left_count == stop - start:
            return Split(ThresholdTest(column_index, ()), missing_weights)
        if not column.is_nominal:
            right_start = start + left_count
            threshold = column.find_threshold(bins.item(right_start - 1), bins.item(right_start))
            return Split(ThresholdTest(column_index, (threshold,)), missing_weights)
        left_categories = np.full(column.bin_count, is_majority_left)
        left_categories[bins[start:stop]] = left_mask[start:stop]
        return Split(SubsetTest.from_mask(column_index, left_categories), missing_weights)


@kernel
def find_best_splits(
    starts: Array,
    bins: Array,
    stats: Array,
    columns: Array,
    column_bins: Array,
    nominal: Array,
    scale: Array,
    criterion: int,
    min_leaf: float,
    score_missing: bool,
    gains: Array,
    left_mask: Array,
    left_fractions: Array,
) -> int:
    """Fill the arrays of `SplitCandidates`, and return the best column index."""
    stat_count, max_moves = stats.shape[1], 1 << _MAX_SUBSET_BINS
    for c in range(nominal.size):
        gains[c], max_moves = -np.inf, max(max_moves, starts[c + 1] - starts[c])
    moves, keys = np.empty(max_moves + 1, np.int64), np.empty(max_moves + 1, np.float64)
    sums = np.empty((_SUMS_ROW_COUNT, stat_count), np.float64)
    best, mass, is_total_cached = -1, 0.0, False
    for c in columns:
        start, stop = starts[c], starts[c + 1]
        known_stop = stop - (bins[stop - 1] == column_bins[c])
        placements = 2 if score_missing and known_stop < stop else 1
        if not is_total_cached:  # All columns have the same total, so it is computed once.
            mass, is_total_cached = _sum_entries(stats, start, stop, scale, criterion, sums), True
        if known_stop < stop and placements == 1:
            _sum_entries(stats, start, known_stop, scale, criterion, sums)
            is_total_cached = False
        is_exhaustive = nominal[c] and criterion != _SQUARED_ERROR and stat_count > 2
        ordering_count = (
            stat_count if is_exhaustive and known_stop - start > _MAX_SUBSET_BINS else 1
        )
        is_exhaustive = is_exhaustive and ordering_count == 1
        moves[0] = known_stop  # The second placement starts with missing values on the left.
        is_splittable = known_stop > start and stop - start > 1
        for attempt in range(ordering_count * placements if is_splittable else 0):
            sort_class = attempt // placements if nominal[c] and not is_exhaustive else -1
            move_count = _generate_moves(
                stats, start, known_stop, sort_class, is_exhaustive, criterion, moves, keys
            )
            if is_exhaustive and placements == 1:
                move_count //= 2  # The other subsets are the complements of these.
            first, tolerance = 1 - attempt % placements, GAIN_TOLERANCE * mass
            gain, last, left_fraction = _scan_moves(
                stats, moves, first, move_count, sums, scale, criterion, min_leaf, tolerance
            )
            if gain / mass > gains[c] + GAIN_TOLERANCE:
                gains[c], left_fractions[c] = gain / mass, left_fraction
                _apply_moves(moves, first, last, start, stop, left_mask)
        if gains[c] > (gains[best] if best >= 0 else 0.0) + GAIN_TOLERANCE:
            best = c
    return best


@subroutine
def _sum_entries(
    stats: Array, start: int, stop: int, scale: Array, criterion: int, sums: Array
) -> float:
    """Sum the entries from `start` to `stop` into `sums[_TOTAL]`; return their scaled weight."""
    mass = 0.0
    for k in range(np.uint64(stats.shape[1])):
        total = 0.0
        for entry in range(np.uint64(start), np.uint64(stop)):
            total += stats[entry, k]
        sums[_TOTAL, k] = total
        mass += total * scale[k]
    return sums[_TOTAL, 0] if criterion == _SQUARED_ERROR else mass


@subroutine
def _generate_moves(
    stats: Array,
    start: int,
    stop: int,
    sort_class: int,
    is_exhaustive: bool,
    criterion: int,
    moves: Array,
    keys: Array,
) -> int:
    """Fill `moves` from index 1 and return the count. `e` moves entry e left, `~e` moves it back.

    The order is by bin if `sort_class` is -1, else by descending mean or proportion of
    `sort_class`. With `is_exhaustive`, the moves visit every subset in Gray code order.
    """
    count = stop - start
    if is_exhaustive:
        for step in range(1, 1 << count):
            bit = count_trailing_zeros(np.uint64(step))
            moves[step] = start + bit if (step ^ step >> 1) >> bit & 1 else ~(start + bit)
        return (1 << count) - 1
    for i in range(np.uint64(count)):
        moves[i + np.uint64(1)] = start + np.int64(i)
    if sort_class < 0:
        return count
    for i in range(count):
        weight = stats[start + i, 0]
        for k in range(1, 1 if criterion == _SQUARED_ERROR else stats.shape[1]):
            weight += stats[start + i, k]
        keys[i + 1] = -stats[start + i, 1 if criterion == _SQUARED_ERROR else sort_class] / weight
    gap = count
    while gap > 1:  # Shellsort: NumPy's sort would add seconds of JIT compilation.
        gap = max(gap * 5 // 11, 1)
        for i in range(gap + 1, count + 1):
            key, move, j = keys[i], moves[i], i
            while j > gap and keys[j - gap] > key:
                keys[j], moves[j] = keys[j - gap], moves[j - gap]
                j -= gap
            keys[j], moves[j] = key, move
    return count


@subroutine
def _scan_moves(
    stats: Array,
    moves: Array,
    first: int,
    last: int,
    sums: Array,
    scale: Array,
    criterion: int,
    min_leaf: float,
    tolerance: float,
) -> tuple[float, int, float]:
    """Return the best gain over `moves[first : last + 1]`, its step, and its left fraction."""
    stat_count = np.uint64(stats.shape[1])
    for k in range(stat_count):
        sums[_LEFT, k], sums[_TERM_KEY, k] = 0.0, -1.0
    # In the most common cases two statistics describe a branch, and they fit in registers.
    is_pair = criterion == _SQUARED_ERROR or (criterion == GINI and stat_count == 2)
    left_0 = left_1 = parent_purity = weight = min_weight = best_left_weight = 0.0
    best_purity, best_step = -np.inf, 0
    for step in range(first - 1, last + 1):  # Step `first - 1` scores the unsplit node.
        move = moves[np.uint64(max(step, first))]
        entry, sign = (np.uint64(move), 1.0) if move >= 0 else (np.uint64(~move), -1.0)
        sign = sign if step >= first else 0.0
        if is_pair:
            left_0, left_1 = left_0 + sign * stats[entry, 0], left_1 + sign * stats[entry, 1]
            purity, left_weight, right_weight = _compute_pair_purity(
                left_0, left_1, sums, scale, criterion
            )
        else:
            for k in range(stat_count):
                sums[_LEFT, k] += sign * stats[entry, k]
            purity, left_weight, right_weight = _compute_purity(sums, scale, criterion)
        if step < first:
            parent_purity = purity
            weight = right_weight
            min_weight = max(min_leaf, 1e-9 * right_weight)
        elif purity > best_purity + tolerance and min(left_weight, right_weight) >= min_weight:
            best_purity, best_step, best_left_weight = purity, step, left_weight
    return best_purity - parent_purity, best_step, best_left_weight / weight


@inline_subroutine
def _compute_pair_purity(
    a: float, b: float, sums: Array, scale: Array, criterion: int
) -> tuple[float, float, float]:
    """`_compute_purity` for a left branch whose first two statistics are `a` and `b`."""
    c, d = sums[_TOTAL, 0] - a, sums[_TOTAL, 1] - b
    if criterion == _SQUARED_ERROR:
        return b * b / max(a, 1e-100) + d * d / max(c, 1e-100), a, c
    p, q, r, s = a * scale[0], b * scale[1], c * scale[0], d * scale[1]
    return (p * p + q * q) / max(p + q, 1e-100) + (r * r + s * s) / max(r + s, 1e-100), a + b, c + d


@inline_subroutine
def _compute_purity(sums: Array, scale: Array, criterion: int) -> tuple[float, float, float]:
    """Return the negated weighted impurity, up to a constant, and both branch weights."""
    weight_a = weight_b = mass_a = mass_b = term_a = term_b = 0.0
    for k in range(np.uint64(sums.shape[1])):
        left, right = sums[_LEFT, k], sums[_TOTAL, k] - sums[_LEFT, k]
        a, b = left * scale[k], right * scale[k]
        weight_a, weight_b = weight_a + left, weight_b + right
        mass_a, mass_b = mass_a + a, mass_b + b
        if criterion == GINI:
            term_a, term_b = term_a + a * a, term_b + b * b
        elif criterion == ENTROPY:
            if left != sums[_TERM_KEY, k]:  # Most moves change few classes.
                sums[_LEFT_TERM, k], sums[_RIGHT_TERM, k] = x_log_x(a), x_log_x(b)
                sums[_TERM_KEY, k] = left
            term_a, term_b = term_a + sums[_LEFT_TERM, k], term_b + sums[_RIGHT_TERM, k]
        else:
            term_a, term_b = max(term_a, a), max(term_b, b)
    if criterion == GINI:
        term_a, term_b = term_a / max(mass_a, 1e-100), term_b / max(mass_b, 1e-100)
    elif criterion == ENTROPY:
        term_a, term_b = term_a - x_log_x(mass_a), term_b - x_log_x(mass_b)
    return term_a + term_b, weight_a, weight_b


@subroutine
def x_log_x(x: float) -> float:
    if 0 <= x < _X_LOG_X.size and x == np.uint32(x):
        return float(_X_LOG_X[np.uint32(x)])
    return x * math.log2(x) if x > 0 else 0.0


@subroutine
def _apply_moves(
    moves: Array, first: int, last: int, start: int, stop: int, left_mask: Array
) -> None:
    for entry in range(np.uint64(start), np.uint64(stop)):
        left_mask[entry] = False
    for step in range(np.uint64(first), np.uint64(last + 1)):
        left_mask[np.uint64(max(moves[step], ~moves[step]))] = moves[step] >= 0
