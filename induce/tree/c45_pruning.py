"""C4.5's error-based pruning, with subtree replacement and subtree raising (Quinlan 1993)."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.missing_values import build_proportional_split
from rulewright.induce.tree.multiway import build_multiway_test
from rulewright.induce.tree.samples import NodeSamples, partition_samples
from rulewright.induce.tree.tree import Node, Split, SplitTest, SubsetTest

_PRUNING_SLACK = 0.1  # The increase in estimated errors allowed for a smaller tree.
_MIN_ERROR_REDUCTION = 0.001  # A subtree that saves fewer training errors is collapsed.
_normal_quantile = cache(NormalDist().inv_cdf)


def estimate_errors(weight: float, errors: float, confidence: float = 0.25) -> float:
    """Return the upper confidence limit of the errors of a leaf with `errors` training errors."""
    if weight <= 0:
        return 0.0
    if errors < 1:
        base_errors: float = weight * (1 - confidence ** (1 / weight))
        return base_errors + (
            errors and errors * (estimate_errors(weight, 1, confidence) - base_errors)
        )
    if (e := errors + 0.5) >= weight:
        return max(weight, errors)
    z = _normal_quantile(1 - confidence)
    margin = z * math.sqrt(e * (1 - e / weight) + z * z / 4)
    return weight * (e + z * z / 2 + margin) / (weight + z * z)


def collapse_ineffective_subtrees(root: Node) -> None:
    """Collapse each subtree that does not reduce the training errors."""
    errors: dict[Node, float] = {}
    for node in reversed(list(root.walk())):
        _, leaf_errors = _count_errors(node.stats)
        errors[node] = (
            sum(errors[child] for child in node.children) if node.children else leaf_errors
        )
        if errors[node] >= leaf_errors - _MIN_ERROR_REDUCTION:
            node.collapse()


class ErrorBasedPruner:
    def __init__(self, table: BinnedDataset, confidence: float, subtree_raising: bool) -> None:
        self._table, self._confidence, self._subtree_raising = table, confidence, subtree_raising
        self._estimates: dict[Node, float] = {}  # Of the subtrees that have been pruned.
        self._is_complete = all(column.codes.max() < column.bin_count for column in table.columns)

    def prune(self, root: Node) -> None:
        """Recompute node statistics in preorder, and prune in postorder."""
        stack = [(root, NodeSamples.from_table(self._table), False)]
        while stack:
            node, samples, is_postorder = stack.pop()
            node.stats = samples.stats
            if node.split is None:
                self._estimates[node] = self._estimate_leaf(node.stats)
            elif not is_postorder:
                stack.append((node, samples, True))
                test, node.children = self._extend_branches(node.split, node.children, samples)
                node.split = build_proportional_split(self._table, samples, test)
                subsets = partition_samples(self._table, samples, node.split)
                for child, subset in zip(node.children, subsets, strict=True):
                    child.parent, child.depth = node, node.depth + 1
                    stack.append((child, subset, False))
            elif replacement := self._find_replacement(node, samples):
                node.split, node.children = replacement.split, replacement.children
                stack.append((node, samples, False))

    def _find_replacement(self, node: Node, samples: NodeSamples) -> Node | None:
        """Return a leaf or the largest child to replace `node`, or None to keep it."""
        subtree_errors = self._estimates[node] = sum(
            self._estimates[child] for child in node.children
        )
        leaf_errors, raised_errors = self._estimate_leaf(node.stats), math.inf
        largest_child = max(node.children, key=lambda child: round(sum(child.stats.tolist()), 9))
        if self._subtree_raising:
            raised_errors = self._estimate_raised(
                largest_child, samples, subtree_errors + _PRUNING_SLACK
            )
        if leaf_errors <= min(subtree_errors, raised_errors) + _PRUNING_SLACK:
            return Node(node.stats)
        return largest_child if raised_errors <= subtree_errors + _PRUNING_SLACK else None

    def _estimate_raised(self, subtree: Node, samples: NodeSamples, upper_bound: float) -> float:
        """Estimate the errors of `subtree` on `samples`, a superset of its own rows.

        Without missing values the estimate only increases, so the traversal stops above
        `upper_bound`.
        """
        estimate, stack = self._estimates[subtree], [(subtree, samples)]
        while stack and not (self._is_complete and estimate > upper_bound):
            node, samples = stack.pop()
            if samples.stats.tolist() == node.stats.tolist():  # No additional row reaches it.
                continue
            if node.split is None:
                estimate += self._estimate_leaf(samples.stats) - self._estimates.get(node, 0.0)
                continue
            test, children = self._extend_branches(node.split, node.children, samples)
            split = Split(test)
            if not self._is_complete:
                split = build_proportional_split(self._table, samples, test)
            stack += zip(children, partition_samples(self._table, samples, split), strict=True)
        return estimate

    def _extend_branches(
        self, split: Split, children: tuple[Node, ...], samples: NodeSamples
    ) -> tuple[SplitTest, tuple[Node, ...]]:
        """Return the test and children, with a new leaf for each category that raising adds."""
        test = split.test
        if (
            not isinstance(test, SubsetTest)
            or len(test.groups) == self._table.bin_counts[test.column]
        ):
            return test, children
        codes = self._table.columns[test.column].codes.take(samples.rows)
        new_test = build_multiway_test(self._table, test.column, codes)
        child_by_group = dict(zip(test.groups, children, strict=True))
        empty_stats = np.zeros_like(samples.stats)
        return new_test, tuple(
            [child_by_group.get(group) or Node(empty_stats) for group in new_test.groups]
        )

    def _estimate_leaf(self, stats: Array) -> float:
        return estimate_errors(*_count_errors(stats), self._confidence)


def _count_errors(stats: Array) -> tuple[float, float]:
    counts = stats.tolist()
    return sum(counts), sum(counts) - max(counts)
