"""QUEST decision trees (Loh and Shih 1997): variable selection precedes split point selection.

Columns are selected by significance tests, which avoids the bias toward columns with many split
points.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.tree.cart import CostComplexityLearner
from rulewright.induce.tree.discriminant import compute_category_scores, find_discriminant_split
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.linear import fit_linear_test, select_linear_columns
from rulewright.induce.tree.significance import (
    ANOVA,
    CHI_SQUARE,
    SignificanceLevel,
    compute_effective_size_ratio,
    run_significance_test,
)
from rulewright.induce.tree.tree import Split, SubsetTest, ThresholdTest

_EPSILON = 1e-9


class _DiscriminantSplit(NamedTuple):
    left_mask: Array
    missing_weights: tuple[float, float]


class QuestSplitter:
    """Tests use non-missing values. Missing values take the branch where they add less impurity.

    Missingness is tested too, and becomes the split if it is more significant.
    """

    def __init__(
        self, table: BinnedDataset, alpha: float, min_leaf: float, class_scale: Array
    ) -> None:
        self._alpha, self._min_leaf, self._class_scale = alpha, min_leaf, class_scale
        self._values = [_compute_bin_means(column) for column in table.columns]
        self._all_values = np.concatenate([[], *self._values])
        self._offsets = np.cumsum([0, *map(len, self._values)])

    def __call__(self, context: SplitContext) -> Split | None:
        log_p, missing_split = self._find_missing_split(context)
        if missing_split and log_p < math.log(self._alpha / len(context.table.columns)):
            location_log_p, levene_log_p = self._test_node(context)[:, 1::2].min(axis=0).tolist()
            if log_p < min(location_log_p, levene_log_p):
                return missing_split
        return self._split_by_value(context) or missing_split

    def _split_by_value(self, context: SplitContext) -> Split | None:
        splits = (self._split_column(context, column) for column in self.rank_columns(context))
        return next(filter(None, splits), None)

    def _find_missing_split(self, context: SplitContext) -> tuple[float, Split | None]:
        """Return the log p and split of the most significant missingness test."""
        starts, bins, stats = context.histogram
        columns = np.flatnonzero(bins[starts[1:] - 1] == context.table.bin_counts)
        if not columns.size:
            return math.inf, None
        size_ratio = compute_effective_size_ratio(context.samples)
        min_weight = max(self._min_leaf - _EPSILON, _EPSILON)
        log_ps = _test_missing(starts, stats, columns, size_ratio, min_weight)
        best = int(np.argmax(log_ps <= log_ps.min() + _EPSILON))
        if log_ps[best] > -_EPSILON:
            return math.inf, None
        return log_ps.item(best), Split(ThresholdTest(columns.item(best), ()), (0.0, 1.0))

    def trace(self, context: SplitContext) -> dict[int, dict[str, float]]:
        scores, results = {}, self._test_node(context).tolist()
        for column, (statistic, log_p, levene, levene_log_p) in enumerate(results):
            if log_p <= 0 and context.table.is_nominal[column]:
                scores[column] = {"chi2": statistic, "p": math.exp(log_p)}
            elif log_p <= 0:
                scores[column] = {"F": statistic, "p": math.exp(log_p)}
                scores[column] |= {"Levene F": levene, "Levene p": math.exp(levene_log_p)}
        return scores

    def rank_columns(self, context: SplitContext) -> Iterator[int]:
        """Yield column indices by the F or chi-square test or, if not significant, Levene's."""
        location_log_ps, levene_log_ps = self._test_node(context)[:, 1::2].T.tolist()
        test_count, levene_count = (
            len(ps) - ps.count(math.inf) for ps in (location_log_ps, levene_log_ps)
        )
        for _ in range(test_count):
            means_differ = min(location_log_ps) < math.log(self._alpha / test_count)
            variances_differ = min(levene_log_ps) < math.log(
                self._alpha / (test_count + levene_count)
            )
            log_ps = levene_log_ps if variances_differ and not means_differ else location_log_ps
            max_log_p = min(log_ps) + _EPSILON
            yield (column := [log_p <= max_log_p for log_p in log_ps].index(True))
            location_log_ps[column] = levene_log_ps[column] = math.inf

    def _test_node(self, context: SplitContext) -> Array:
        columns = self._all_values, self._offsets, context.table.is_nominal
        return _test_columns(
            *context.histogram, *columns, compute_effective_size_ratio(context.samples)
        )

    def _split_column(self, context: SplitContext, index: int) -> Split | None:
        column, (bins, stats) = (context.table.columns[index], context.histogram.get_column(index))
        known_count = len(bins) - (bins.item(-1) == column.bin_count)
        bins, counts = bins[:known_count], stats[:known_count]
        values = compute_category_scores(counts) if column.is_nominal else self._values[index][bins]
        if not (cut := self._find_cut(values, stats)):
            return None
        if not column.is_nominal:
            last_left = int(np.count_nonzero(cut.left_mask)) - 1
            threshold = column.find_threshold(bins.item(last_left), bins.item(last_left + 1))
            return Split(ThresholdTest(index, (threshold,)), cut.missing_weights)
        left_categories = np.full(column.bin_count, 2 * counts[cut.left_mask].sum() >= counts.sum())
        left_categories[bins] = cut.left_mask
        return Split(SubsetTest.from_mask(index, left_categories), cut.missing_weights)

    def _find_cut(self, values: Array, counts: Array) -> _DiscriminantSplit | None:
        left_mask = np.empty(len(values), np.bool_)
        side = find_discriminant_split(
            values, counts, self._class_scale, float(self._min_leaf), left_mask
        )
        return None if side < 0 else _DiscriminantSplit(left_mask, (1.0 - side, float(side)))


class LinearQuestSplitter(QuestSplitter):
    """Split on the linear discriminant of all columns, rounded before the cut is selected.

    Dates and columns with many missing values are excluded. If the best column is excluded, or
    there is no valid cut, fall back to a univariate split.
    """

    def _split_by_value(self, context: SplitContext) -> Split | None:
        ranked_columns = list(self.rank_columns(context))
        columns, is_complete = select_linear_columns(context, ranked_columns)
        if len(columns) > 1 and ranked_columns[0] in columns:
            table, (rows, weights, _) = context.table, context.samples
            counts = np.eye(table.target.stat_count)[table.target.codes[rows]] * weights[:, None]
            missing_counts = [] if is_complete.all() else [counts[~is_complete].sum(axis=0)]
            rows, counts = rows[is_complete], counts[is_complete]
            test = fit_linear_test(table, columns, rows, counts)
            sums = test.compute_sums(table, rows)
            counts = np.vstack([counts, *missing_counts])
            if len(test.summands) > 1 and (cut := self._find_cut(sums, counts)):
                gap_bounds = sums[cut.left_mask].max().item(), sums[~cut.left_mask].min().item()
                return Split(
                    replace(test, bound=rounding.find_shortest_decimal(*gap_bounds)),
                    cut.missing_weights,
                )
        return super()._split_by_value(context)


@dataclass(frozen=True)
class Quest(CostComplexityLearner):
    capabilities: ClassVar = frozenset({"costs", "priors"})

    alpha: SignificanceLevel = 0.05
    linear: bool = False

    def build_splitter(
        self, table: BinnedDataset, min_leaf: float, class_scale: Array
    ) -> QuestSplitter:
        splitter_class = LinearQuestSplitter if self.linear else QuestSplitter
        return splitter_class(table, self.alpha, min_leaf, class_scale)


def _compute_bin_means(column: BinnedColumn) -> Array:
    """Return each bin's mean, with infinities clipped to finite outliers, then NaN for missing."""
    values = column.highs
    if (column.lows < column.highs).any():
        sums = np.bincount(column.codes, column.variable.values)[: column.bin_count]
        means = sums / np.maximum(np.bincount(column.codes)[: column.bin_count], 1)
        values = np.clip(np.nan_to_num(means), column.lows, column.highs)
    finite = values[np.isfinite(values)].tolist() or [0.0]
    margin = finite[-1] - finite[0] or abs(finite[0]) or 1.0
    values = np.nan_to_num(values.clip(finite[0] - margin, finite[-1] + margin))
    return np.append(values, np.nan)


@kernel
def _test_missing(
    starts: Array, stats: Array, columns: Array, size_ratio: float, min_leaf: float
) -> Array:
    """Return the log p of missing versus non-missing for `columns`, whose last bin is missing."""
    log_ps = np.zeros(columns.size, np.float64)
    for index, column in enumerate(columns):
        groups, weights = np.zeros((2, stats.shape[1]), np.float64), np.zeros(2, np.float64)
        for entry in range(starts[column], starts[column + 1]):
            side = int(entry == starts[column + 1] - 1)
            for k in range(stats.shape[1]):
                groups[side, k] += stats[entry, k] * size_ratio
                weights[side] += stats[entry, k]
        if min(weights[0], weights[1]) >= min_leaf:
            log_ps[index] = run_significance_test(groups, CHI_SQUARE)[2]
    return log_ps


@kernel
def _test_columns(
    starts: Array,
    bins: Array,
    stats: Array,
    values: Array,
    offsets: Array,
    nominal: Array,
    size_ratio: float,
) -> Array:
    """Return per column the statistic and log p, then Levene's. Log p is inf if undefined."""
    results, class_count = np.zeros((nominal.size, 4), np.float64), stats.shape[1]
    for c in range(nominal.size):
        results[c, 1] = results[c, 3] = np.inf
        start, bin_means = starts[c], values[offsets[c] : offsets[c + 1]]
        stop = starts[c + 1] - (bins[starts[c + 1] - 1] == bin_means.size - 1)
        if stop - start < 2:
            continue
        if nominal[c]:
            results[c, 0], _, results[c, 1] = run_significance_test(
                stats[start:stop] * size_ratio, CHI_SQUARE
            )
            continue
        low, centers = bin_means[bins[start]] / 2, np.zeros(class_count, np.float64)
        span = max(bin_means[bins[stop - 1]] / 2 - low, 5e-324)
        # Values are nonnegative, so their distances from zero centers give the plain ANOVA.
        for offset in (0, 2):
            groups = np.zeros((class_count, 3), np.float64)
            for entry in range(start, stop):
                value = (bin_means[bins[entry]] / 2 - low) / span
                for k in range(class_count):
                    distance = abs(value - centers[k])
                    weight = stats[entry, k] * size_ratio
                    groups[k, 0] += weight
                    groups[k, 1] += weight * distance
                    groups[k, 2] += weight * distance * distance
            results[c, offset], _, results[c, offset + 1] = run_significance_test(groups, ANOVA)
            for k in range(class_count):
                centers[k] = groups[k, 1] / max(groups[k, 0], 1e-300)
    return results
