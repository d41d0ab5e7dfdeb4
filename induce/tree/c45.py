"""C4.5 decision trees (Quinlan 1993): gain ratio, fractional instances, error-based pruning."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.induce.learner import NonNegativeInt, OptionRange, PositiveInt
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.binary import ENTROPY, GAIN_TOLERANCE, find_best_splits, x_log_x
from rulewright.induce.tree.c45_pruning import ErrorBasedPruner, collapse_ineffective_subtrees
from rulewright.induce.tree.grower import (
    Grower,
    SplitContext,
    StoppingCriteria,
    get_default_min_rows,
)
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.missing_values import route_proportionally
from rulewright.induce.tree.multiway import build_multiway_test, compute_multiway_gain
from rulewright.induce.tree.pruning import prune_to_max_leaves
from rulewright.induce.tree.tree import Node, Split, ThresholdTest

_MEAN_GAIN_SLACK = 0.001  # Subtracted from the mean gain to get `min_gain`.
_HIGH_CARDINALITY_RATIO = 0.3  # Categories per row from which the mean gain excludes a column.


@dataclass(frozen=True)
class C45(TreeLearner):
    max_depth: NonNegativeInt = 100
    max_rules: PositiveInt | None = None
    min_leaf: PositiveInt | None = None
    prune: bool = True
    confidence_factor: Annotated[float, OptionRange(0.0001, 0.5)] = 0.25
    subtree_raising: bool = True

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        root = super().tree(table, seed)
        collapse_ineffective_subtrees(root)
        if self.prune:
            ErrorBasedPruner(table, self.confidence_factor, self.subtree_raising).prune(root)
        return prune_to_max_leaves(root, table.target, self.max_rules)

    def grower(self, table: BinnedDataset) -> Grower:
        min_leaf = self.min_leaf or get_default_min_rows(table)
        limits = StoppingCriteria(self.max_depth, 2 * min_leaf)
        return Grower(GainRatioSplitter(table, min_leaf), limits, route_proportionally)


class GainRatioSplitter:
    """Best gain ratio among splits of at least average gain. Ties go to the first column.

    The `min_gain` bound excludes unbalanced splits, whose split information is near zero.
    """

    def __init__(self, table: BinnedDataset, min_leaf: float) -> None:
        high_cardinality = table.is_nominal & (
            table.bin_counts >= _HIGH_CARDINALITY_RATIO * len(table)
        )
        self._min_leaf = float(min_leaf)
        self._is_averaged = (~high_cardinality | high_cardinality.all()).tolist()

    def __call__(self, context: SplitContext) -> Split | None:
        scores = self._score_node(context)
        averaged_gains = [
            gain for column, (gain, _, _) in scores.items() if self._is_averaged[column]
        ]
        if not averaged_gains:
            return None
        min_gain = sum(averaged_gains) / len(averaged_gains) - _MEAN_GAIN_SLACK
        ratios = {
            column: gain / split_info
            for column, (gain, split_info, _) in scores.items()
            if gain >= min_gain
        }
        if (max_ratio := max(ratios.values())) <= GAIN_TOLERANCE:
            return None
        best = next(
            column for column, ratio in ratios.items() if ratio >= max_ratio - GAIN_TOLERANCE
        )
        if context.table.is_nominal[best]:
            return Split(
                build_multiway_test(context.table, best, context.histogram.get_column(best)[0])
            )
        return Split(ThresholdTest(best, (_find_threshold(context, best, int(scores[best][2])),)))

    def trace(self, context: SplitContext) -> dict[int, dict[str, float]]:
        trace = {}
        for column, (gain, split_info, right_start) in self._score_node(context).items():
            trace[column] = {
                "gain": gain,
                "split_info": split_info,
                "gain_ratio": gain / split_info,
            }
            if not context.table.is_nominal[column]:
                trace[column]["threshold"] = _find_threshold(context, column, int(right_start))
        return trace

    def _score_node(self, context: SplitContext) -> dict[int, list[float]]:
        """Return the rows of `_score_columns` for the columns that have a valid split."""
        table, weight = context.table, context.table.target.sum_weights(context.node.stats)
        columns = table.bin_counts, table.is_nominal, table.target.prior_weights
        scores = _score_columns(*context.histogram, *columns, weight, self._min_leaf).tolist()
        return {column: score for column, score in enumerate(scores) if score[0] > -math.inf}


@kernel
def _score_columns(
    starts: Array,
    bins: Array,
    stats: Array,
    column_bins: Array,
    nominal: Array,
    scale: Array,
    weight: float,
    min_leaf: float,
) -> Array:
    """Return per column: gain or -inf, split information, first entry above the threshold."""
    scores, class_count = np.zeros((nominal.size, 3), np.float64), stats.shape[1]
    cumulative, left_mask = np.empty(bins.size + 1, np.float64), np.empty(bins.size, np.bool_)
    gains = np.empty(1, np.float64)
    fractions = np.empty(1, np.float64)
    first_column = np.zeros(1, np.int64)
    # Given constants, Numba would compile each callee again.
    entropy: Any = np.int64(ENTROPY)
    score_missing: Any = np.bool_(False)
    for c in range(nominal.size):
        start, stop = starts[c], starts[c + 1] - (bins[starts[c + 1] - 1] == column_bins[c])
        known_weight = bits = 0.0
        for entry in range(start, stop):
            for k in range(class_count):
                known_weight += stats[entry, k]
            cumulative[entry + 1] = known_weight
        if nominal[c]:
            decrease, weights = compute_multiway_gain(bins[start:stop], stats[start:stop], entropy)
            large_count = 0
            for branch_weight in weights:
                large_count = large_count + (branch_weight >= min_leaf - GAIN_TOLERANCE)
                bits = bits + x_log_x(branch_weight)
            scores[c, 0] = decrease / weight if large_count >= 2 else -np.inf
        else:
            min_weight = max(min(0.1 * known_weight / class_count, 25.0), min_leaf)
            entries = starts[c : c + 2], bins, stats
            column = first_column, column_bins[c : c + 1], nominal[c : c + 1]
            limit = min_weight - GAIN_TOLERANCE
            options: tuple[Any, Any, Any, Any] = scale, entropy, limit, score_missing
            find_best_splits(*entries, *column, *options, gains, left_mask, fractions)
            cut_count, right_start = 0, start
            for entry in range(start, stop if gains[0] > 0 else start):
                left_weight = cumulative[entry + 1]
                cut_count += min(left_weight, known_weight - left_weight) >= min_weight - 1e-6
                right_start += left_mask[entry]
            gain = gains[0] - math.log2(max(cut_count, 1)) / weight  # MDL penalty (Quinlan 1996).
            scores[c, 0], scores[c, 2] = gain if gain > GAIN_TOLERANCE else -np.inf, right_start
            left_weight = cumulative[right_start]
            bits = x_log_x(left_weight) + x_log_x(known_weight - left_weight)
        scores[c, 1] = math.log2(weight) - (bits + x_log_x(abs(weight - known_weight))) / weight
    return scores


def _find_threshold(context: SplitContext, column_index: int, right_start: int) -> float:
    """Return the largest value in the table up to the midpoint of the bins at `right_start`."""
    column = context.table.columns[column_index]
    left_bin, right_bin = context.histogram.bins[right_start - 1 : right_start + 1].tolist()
    low, high = column.highs.item(left_bin), column.lows.item(right_bin)
    if math.isinf(low):
        return column.find_threshold(left_bin, left_bin + 1)
    # In floating point, the midpoint of 0.1 and 0.7 is slightly below 0.4.
    midpoint = low / 2 + high / 2 + GAIN_TOLERANCE * (high / 2 - low / 2)
    last_bin = left_bin + column.highs[left_bin:right_bin].searchsorted(midpoint, "right") - 1
    return float(column.highs[last_bin]) + 0.0
