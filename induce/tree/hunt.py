"""Hunt's decision tree algorithm, with configurable impurity, tests and missing-value policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.induce.learner import NonNegativeInt, OptionRange, PositiveInt
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.discretization import find_mdl_cuts, find_quantile_cuts
from rulewright.induce.tree.binary import (
    CRITERIA,
    GAIN_TOLERANCE,
    BinarySplitter,
    Impurity,
    SplitCandidates,
)
from rulewright.induce.tree.grower import (
    Grower,
    SplitContext,
    StoppingCriteria,
    get_default_min_rows,
)
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.missing_values import route_proportionally, route_to_majority
from rulewright.induce.tree.multiway import (
    build_multiway_test,
    compute_multiway_gain,
    compute_weighted_impurity,
)
from rulewright.induce.tree.tree import Node, Split, SubsetTest, ThresholdTest

BinCount = Annotated[int, OptionRange(2, 1000)]
_MISSING_POLICIES = {
    "value": None,
    "majority": route_to_majority,
    "fractional": route_proportionally,
}


@dataclass(frozen=True)
class Hunt(TreeLearner):
    impurity: Impurity = "gini"
    nominal_test: Literal["multiway", "binary"] = "binary"
    ordered_test: Literal["multiway", "ordinal"] = "ordinal"
    numeric_test: Literal["threshold", "range"] = "threshold"
    bins: BinCount | None = None  # Quantile count of a range test; None uses MDL discretization.
    if_missing: Literal["value", "majority", "fractional"] = "value"
    max_depth: NonNegativeInt = 100
    min_split: PositiveInt | None = None

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        root = super().tree(table, seed)
        if self.numeric_test == "range":
            for node in reversed(list(root.walk())):
                _merge_adjacent_ranges(node, table)
        return root

    def grower(self, table: BinnedDataset) -> Grower:
        binary_columns, cuts = [], {}
        for index, column in enumerate(table.columns):
            test = self.ordered_test if column.type.is_discrete else self.numeric_test
            if (self.nominal_test if column.is_nominal else test) not in ("multiway", "range"):
                binary_columns.append(index)
            elif not column.type.is_discrete:
                cuts[index] = (
                    find_quantile_cuts(table, index, self.bins)
                    if self.bins
                    else find_mdl_cuts(table, index)
                )
        splitter = HuntSplitter(
            table, self.impurity, binary_columns, cuts, self.if_missing == "value"
        )
        limits = StoppingCriteria(self.max_depth, self.min_split or get_default_min_rows(table))
        return Grower(splitter, limits, _MISSING_POLICIES[self.if_missing])


class HuntSplitter:
    """Select the split of largest positive gain. Ties go to the first column.

    `binary_columns` get binary splits, columns in `cuts` get one branch per interval, and the
    others one per value. With `score_missing`, missing is one more value; otherwise only
    non-missing rows are scored.
    """

    def __init__(
        self,
        table: BinnedDataset,
        impurity: Impurity,
        binary_columns: list[int],
        cuts: Mapping[int, tuple[float, ...]],
        score_missing: bool,
    ) -> None:
        self._impurity, self._cuts, self._score_missing = impurity, cuts, score_missing
        self._binary_columns = np.array(binary_columns, np.int64)
        self._multiway_columns = np.setdiff1d(np.arange(len(table.columns)), self._binary_columns)
        self._binary_splitter = BinarySplitter(impurity, 0, score_missing=score_missing)
        # The branch of every bin, including missing bins, numbered across all columns.
        self._offsets = np.concatenate([[0], np.cumsum(table.bin_counts + 1)])
        self._branches = np.arange(self._offsets[-1])
        for column in cuts:
            start, stop = self._offsets[column], self._offsets[column + 1] - 1
            ranges = np.searchsorted(cuts[column], table.columns[column].highs)
            self._branches[start:stop] = start + ranges

    def __call__(self, context: SplitContext) -> Split | None:
        gains, candidates = self._compute_gains(context)
        best = int((gains >= gains[gains.argmax()] - GAIN_TOLERANCE).argmax())
        if gains[best] <= GAIN_TOLERANCE:
            return None
        if candidates.gains[best] > -np.inf:
            return self._binary_splitter.build_split(context, candidates, best)
        return self._build_multiway_split(context, best)

    def trace(self, context: SplitContext) -> dict[int, dict[str, float]]:
        """Return each column's gain, remaining impurity and, if it has one, threshold."""
        stats, weight = context.node.stats, context.node.stats.sum()
        parent_impurity = float(compute_weighted_impurity(stats, CRITERIA[self._impurity]) / weight)
        binary_scores = {
            column: scores
            for column, scores in self._binary_splitter.trace(context).items()
            if column in self._binary_columns
        }
        return {
            column: {"gain": gain, self._impurity: max(parent_impurity - gain, 0.0)}
            | binary_scores.get(column, {})
            for column, gain in enumerate(self._compute_gains(context)[0].tolist())
            if gain > -np.inf
        }

    def _compute_gains(self, context: SplitContext) -> tuple[Array, SplitCandidates]:
        """A gain is -inf if the column's test sends all rows to one branch."""
        candidates = self._binary_splitter.find_candidates(context, self._binary_columns)
        gains, weight = (
            candidates.gains.copy(),
            context.table.target.sum_weights(context.node.stats),
        )
        if len(self._multiway_columns):
            columns = self._multiway_columns, self._branches, self._offsets
            options = CRITERIA[self._impurity], self._score_missing, weight
            _compute_multiway_gains(*context.histogram, *columns, *options, gains)
        return gains, candidates

    def _build_multiway_split(self, context: SplitContext, column_index: int) -> Split:
        column, (bins, _) = (
            context.table.columns[column_index],
            context.histogram.get_column(column_index),
        )
        known_bins = bins[: len(bins) - (bins.item(-1) == column.bin_count)]
        test: ThresholdTest | SubsetTest
        if column_index in self._cuts:
            # An empty interval merges into the next one.
            start = self._offsets.item(column_index)
            occupied = sorted(set(self._branches[start:].take(known_bins).tolist()))
            cuts = tuple([self._cuts[column_index][branch - start] for branch in occupied[:-1]])
            test, branch_count = ThresholdTest(column_index, cuts), len(occupied)
        else:
            test = build_multiway_test(context.table, column_index, known_bins)
            branch_count = len(test.groups)
        has_missing = len(known_bins) < len(bins)
        return Split(test, (0.0,) * branch_count + (1.0,) if has_missing else ())


@kernel
def _compute_multiway_gains(
    starts: Array,
    bins: Array,
    stats: Array,
    columns: Array,
    branch_of_bin: Array,
    offsets: Array,
    criterion: int,
    score_missing: bool,
    weight: float,
    gains: Array,
) -> None:
    """Set `gains` for each of `columns` that has at least two nonempty branches."""
    branches = np.empty(bins.size, np.int64)
    for c in columns:
        start, stop = starts[c], starts[c + 1]
        stop -= not score_missing and offsets[c] + bins[stop - 1] == offsets[c + 1] - 1
        for entry in range(start, stop):
            branches[entry] = branch_of_bin[offsets[c] + bins[entry]]
        if stop > start and branches[start] != branches[stop - 1]:
            decrease, _ = compute_multiway_gain(branches[start:stop], stats[start:stop], criterion)
            gains[c] = decrease / weight


def _merge_adjacent_ranges(node: Node, table: BinnedDataset) -> None:
    """Merge the leaves of adjacent intervals that predict the same class."""
    if not (node.split and isinstance(test := node.split.test, ThresholdTest)):
        return
    children, cuts, missing_weights = (
        list(node.children),
        list(test.thresholds),
        list(node.split.missing_weights),
    )
    for i, (left, right) in reversed(list(enumerate(pairwise(node.children[: len(cuts) + 1])))):
        if left.children or right.children:
            continue
        if table.target.predict_class(left.stats) == table.target.predict_class(right.stats):
            left.stats = left.stats + right.stats
            del children[i + 1], cuts[i]
            if missing_weights:
                missing_weights[i : i + 2] = [missing_weights[i] + missing_weights[i + 1]]
    node.split = Split(ThresholdTest(test.column, tuple(cuts)), tuple(missing_weights))
    node.children = tuple(children)
    if len(children) == 1:
        node.collapse()
