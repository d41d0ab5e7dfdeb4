"""CHAID decision trees (Kass 1980): multiway splits, selected and stopped by significance tests."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.learner import FitResult, NonNegativeInt, OptionRange, PositiveInt
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.discretization import find_quantile_cuts
from rulewright.induce.tree.chaid_merging import MergeOptions, merge_columns
from rulewright.induce.tree.grower import Grower, SplitContext, StoppingCriteria
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.pruning import prune_to_max_leaves
from rulewright.induce.tree.rules import build_leaf_block
from rulewright.induce.tree.significance import (
    ANOVA,
    SignificanceLevel,
    compute_effective_size_ratio,
    select_significance_test,
)
from rulewright.induce.tree.tree import Node, Split, SplitTest, SubsetTest, ThresholdTest

_EPSILON = 1e-9


class ChaidSplitter:
    """Split on the column of smallest Bonferroni-adjusted p-value, if that is at most `alpha`.

    Numeric columns are discretized at their quantiles in the whole table. Values absent from the
    node take the largest group.
    """

    def __init__(
        self, table: BinnedDataset, intervals: int, alpha: float, options: MergeOptions
    ) -> None:
        self._log_alpha, self._merge_options = math.log(alpha), options
        self._cuts = [
            range(column.bin_count - 1)
            if column.type.is_discrete
            else find_quantile_cuts(table, column_index, intervals)
            for column_index, column in enumerate(table.columns)
        ]
        categories = [
            np.append(np.searchsorted(cuts, column.highs), len(cuts) + 1)
            for cuts, column in zip(self._cuts, table.columns, strict=True)
        ]
        self._categories = np.concatenate([np.empty(0, np.int64), *categories])
        self._offsets = np.cumsum([0, *map(len, categories)])

    def __call__(self, context: SplitContext) -> Split | None:
        group_ids, weights, results = self._merge_categories(context)
        best, min_log_p = -1, self._log_alpha + 2 * _EPSILON
        for column, (_, df, log_p, log_multiplier, _) in enumerate(results.tolist()):
            if df and log_p + log_multiplier < min_log_p - _EPSILON:
                best, min_log_p = column, log_p + log_multiplier
        if best < 0:
            return None
        entries = slice(*context.histogram.starts[best : best + 2].tolist())
        return self._build_split(context, best, group_ids[entries], int(weights[entries].argmax()))

    def trace(self, context: SplitContext) -> dict[int, dict[str, float]]:
        statistic_name = "F" if self._merge_options.test == ANOVA else "chi2"
        results = enumerate(self._merge_categories(context)[2].tolist())
        return {
            column: {
                "groups": group_count,
                statistic_name: statistic,
                "df": df,
                "p": math.exp(log_p),
                "multiplier": math.exp(min(log_multiplier, 700)),
                "adjusted p": math.exp(min(log_p + log_multiplier, 0)),
            }
            for column, (statistic, df, log_p, log_multiplier, group_count) in results
            if group_count > 1
        }

    def _merge_categories(self, context: SplitContext) -> tuple[Array, Array, Array]:
        columns = self._categories, self._offsets, context.table.is_nominal
        size_ratio = compute_effective_size_ratio(context.samples)
        return merge_columns(*context.histogram, *columns, size_ratio, self._merge_options)

    def _build_split(
        self, context: SplitContext, column_index: int, group_ids: Array, majority: int
    ) -> Split:
        column, bins = (
            context.table.columns[column_index],
            context.histogram.get_column(column_index)[0],
        )
        missing_group = majority
        if bins[-1] == column.bin_count:
            missing_group, group_ids, bins = group_ids.item(-1), group_ids[:-1], bins[:-1]
        branches = sorted(set(group_ids.tolist()))
        test: SplitTest
        if column.is_nominal and len(branches) > 1:
            group_by_code = np.full(
                column.bin_count, majority if majority in branches else branches[0]
            )
            group_by_code[bins] = group_ids
            groups = [
                tuple(np.flatnonzero(group_by_code == group_id).tolist()) for group_id in branches
            ]
            test = SubsetTest(column_index, tuple(groups))
        else:
            categories = self._categories[self._offsets[column_index] + bins]
            boundaries = (group_ids[1:] != group_ids[:-1]).nonzero()[0].tolist()
            cut_indices = [
                (categories.item(i) + categories.item(i + 1) - 1) // 2 for i in boundaries
            ]
            test = ThresholdTest(
                column_index, tuple([float(self._cuts[column_index][cut]) for cut in cut_indices])
            )
        fractions = [float(group_id == missing_group) for group_id in branches]
        return Split(test, tuple(fractions if any(fractions) else [*fractions, 1.0]))


@dataclass(frozen=True)
class _Chaid(TreeLearner):
    capabilities: ClassVar = frozenset({"numbers", "costs", "priors"})

    max_depth: NonNegativeInt = 30
    max_rules: PositiveInt | None = None
    min_split: PositiveInt | None = None
    min_leaf: PositiveInt | None = None
    intervals: Annotated[int, OptionRange(2)] = 10
    alpha: SignificanceLevel = 0.05

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        return FitResult(build_leaf_block(self.tree(table, seed), table))

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        return prune_to_max_leaves(super().tree(table, seed), table.target, self.max_rules)

    def grower(self, table: BinnedDataset) -> Grower:
        min_leaf = self.min_leaf or (1 if len(table) < 100 else 7)
        min_weight = float(min_leaf if min_leaf > 1 else 0)  # min_leaf=1 admits any row weight.
        options = self._build_merge_options(select_significance_test(table.target), min_weight)
        splitter = ChaidSplitter(table, min(self.intervals, len(table)), self.alpha, options)
        return Grower(
            splitter, StoppingCriteria(self.max_depth, self.min_split or max(3 * min_weight - 1, 0))
        )

    @abstractmethod
    def _build_merge_options(self, test: int, min_leaf: float) -> MergeOptions: ...


@dataclass(frozen=True)
class Chaid(_Chaid):
    """Merging stops when every pair of groups differs at `merge_alpha` (Kass 1980)."""

    merge_alpha: SignificanceLevel = 0.05
    resplit: bool = False

    def _build_merge_options(self, test: int, min_leaf: float) -> MergeOptions:
        return MergeOptions(test, math.log(self.merge_alpha), min_leaf, False, self.resplit)


@dataclass(frozen=True)
class ExhaustiveChaid(_Chaid):
    """Merges down to two groups, and keeps the grouping of smallest p (Biggs et al. 1991)."""

    def _build_merge_options(self, test: int, min_leaf: float) -> MergeOptions:
        return MergeOptions(test, 0.0, min_leaf, True, False)
