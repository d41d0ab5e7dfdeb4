"""CART's surrogate splits: tests on other columns that predict the primary split's branch."""

from dataclasses import dataclass

import numpy as np

from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.binary import GAIN_TOLERANCE, BinarySplitter
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.histogram import HistogramBuilder
from rulewright.induce.tree.samples import NodeSamples, partition_samples
from rulewright.induce.tree.tree import ColumnTest, Node, Split, SplitTest, Surrogate, ThresholdTest
from rulewright.ruleset.ast import BOOLEAN

# Maximizing agreement is minimizing the misclassification of the primary branch.
_SURROGATE_SPLITTER = BinarySplitter("error", min_leaf=2, score_missing=False)


@dataclass(frozen=True, slots=True)
class SurrogatePolicy:
    """Keep up to `max_count` surrogates that beat the majority rule, which is the final fallback.

    Agreement is a fraction of the rows for which the primary test is defined.
    """

    max_count: int = 5

    def __call__(self, context: SplitContext, split: Split) -> Split:
        if isinstance(split.test, ThresholdTest) and not split.test.thresholds:
            return split  # An `is missing` test is defined for every row.
        primary_column = split.test.column if isinstance(split.test, ColumnTest) else -1
        context = _build_branch_context(context, split.test)
        table, histogram, branch_weights = context.table, context.histogram, context.node.stats
        candidates, ranked = _SURROGATE_SPLITTER.find_candidates(context), []
        for column in np.flatnonzero(candidates.gains > GAIN_TOLERANCE).tolist():
            bins, stats = histogram.get_column(column)
            is_known = bins < table.columns[column].bin_count
            left_mask = candidates.left_mask[histogram.starts[column] :][: len(bins)]
            left, right = (is_known & left_mask).dot(stats), (is_known & ~left_mask).dot(stats)
            forward, reverse = left[0] + right[1], left[1] + right[0]
            agreeing_weight = max(forward, reverse)
            if column != primary_column and agreeing_weight > branch_weights.max() + GAIN_TOLERANCE:
                ranked.append((agreeing_weight / branch_weights.sum(), column, reverse > forward))
        ranked.sort(key=lambda entry: -round(entry[0], 9))
        surrogates = []
        for agreement, column, is_reversed in ranked[: self.max_count]:
            test = _SURROGATE_SPLITTER.build_split(context, candidates, column).test
            test = _snap_to_bin_boundary(table, test)
            surrogates.append(Surrogate(test, bool(is_reversed), float(agreement)))
        majority = (1.0, 0.0) if branch_weights[0] >= branch_weights[1] else (0.0, 1.0)
        return Split(split.test, majority, tuple(surrogates))


def _build_branch_context(context: SplitContext, test: SplitTest) -> SplitContext:
    """Return the rows for which `test` is defined, with their branch as the target."""
    subsets = partition_samples(context.table, context.samples, Split(test))
    branches = np.empty(len(context.table))
    for branch, subset in enumerate(subsets):
        branches[subset.rows] = branch
    target = Target("", BOOLEAN, branches, context.table.target.weights, 1 - np.eye(2), np.ones(2))
    table = context.table.with_target(target)
    rows, weights, _ = map(np.concatenate, zip(*subsets, strict=True))
    samples = NodeSamples.from_table(table, rows, weights)
    return SplitContext(
        table,
        Node(samples.stats),
        samples,
        HistogramBuilder(table).build(samples, context.histogram),
    )


def _snap_to_bin_boundary(table: BinnedDataset, test: SplitTest) -> SplitTest:
    """Move a threshold out of a bin's interior, since a surrogate also routes unscored rows."""
    if not isinstance(test, ThresholdTest):
        return test
    column, (threshold,) = table.columns[test.column], test.thresholds
    right_bin = int(column.highs.searchsorted(threshold, "right"))
    if threshold < column.lows[right_bin]:
        return test
    return ThresholdTest(test.column, (column.find_threshold(right_bin - 1, right_bin),))
