"""Find the exact thresholds at which the target jumps, where quantile bins hide them."""

import math
from collections.abc import Iterator

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.preprocessing.binned_dataset import MAX_BINS, BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.tree import ColumnTest, Node, ThresholdTest

_MIN_ERROR = 1e-6  # Relative to the squared error without a split.


def refine_thresholds(table: BinnedDataset, root: Node, config: SearchConfig) -> list[list[float]]:
    """Per column, the significant change points near the thresholds of a tree, the best first.

    The tree saw the bins of a subsample. This sees the values of all the rows of each node.
    """
    found: list[list[tuple[float, float]]] = [[] for _ in table.columns]
    for test, rows in _route_rows(table, root) if len(table) > config.refinement_min_rows else ():
        column = table.columns[test.column]
        if column.type.is_discrete or column.bin_count < MAX_BINS // 4:
            continue
        edge, codes = (
            int(column.highs.searchsorted(test.thresholds[0], "right")),
            column.codes[rows],
        )
        end = min(edge + config.refinement_window, column.bin_count)
        window = rows[(codes >= max(edge - config.refinement_window, 0)) & (codes < end)]
        gain, cut = _find_change_point(column.variable.values[window], table.target.take(window))
        if gain > config.refinement_min_gain:
            found[test.column].append((-gain, cut))
    cuts = (dict.fromkeys(cut for _, cut in sorted(pairs)) for pairs in found)
    return [list(unique)[: config.max_refined_thresholds] for unique in cuts]


def _route_rows(table: BinnedDataset, root: Node) -> Iterator[tuple[ThresholdTest, Array]]:
    """Each threshold test of the binary tree `root`, with the rows that reach it."""
    stack = [(root, np.arange(len(table), dtype=np.int32))]
    while stack:
        node, rows = stack.pop()
        if node.split and isinstance(test := node.split.test, ColumnTest):
            if isinstance(test, ThresholdTest):
                yield test, rows
            left_fractions = node.split.test.compute_branch_weights(table)[0]
            left_fractions[-1] = node.split.missing_weights[0]
            goes_left = (left_fractions > 0.5)[table.columns[test.column].codes[rows]]
            stack += zip(node.children, (rows[goes_left], rows[~goes_left]), strict=True)


def _find_change_point(values: Array, target: Target) -> tuple[float, float]:
    """The threshold of least squared error, and its gain in nats less its description length."""
    order = values.argsort(kind="stable")
    values, weights = values[order], target.weights[order]
    ends = np.flatnonzero((values[:-1] < values[1:]) & np.isfinite(values[:-1] + values[1:]))
    if not len(ends) or not np.ptp(target.values):
        return 0.0, 0.0
    residuals = Objective(len(target.classes)).encode_target(target)[order]
    residuals -= np.average(residuals, axis=0, weights=weights)
    sums = (weights[:, None] * residuals).cumsum(axis=0)[ends]
    lower, upper = weights.cumsum()[ends], weights[::-1].cumsum()[::-1][ends + 1]
    error = (weights[:, None] * residuals**2).sum()
    explained = ((sums**2).sum(axis=1) * (1 / lower + 1 / upper) / error).round(9)
    size = weights.sum() * target.effective_size_ratio
    gain = -size / 2 * math.log(max(1 - explained.max(), _MIN_ERROR)) - math.log(len(ends))
    index = ends[explained.argmax()]
    return gain, rounding.find_shortest_decimal(values.item(index), values.item(index + 1))
