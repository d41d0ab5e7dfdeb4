"""The decision tree node, and the split tests of internal nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.conditions import build_range_predicate, build_set_predicate
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.ruleset.ast import Condition, IsMissing, Predicate


class RoutingTable(NamedTuple):
    """Maps each key to a route: first the branches, then the rows of `branch_weights`."""

    route_indices: Array  # (keys,) uint16. The last key, the missing value, has the last route.
    branch_weights: Array  # (fractional routes, branches): weight fraction per branch.

    @staticmethod
    def from_branches(branches: Array, missing_weights: tuple[float, ...]) -> RoutingTable:
        """`branches` has each key's branch index, and the branch count for the missing value."""
        fractions = missing_weights or [0.0] * branches.item(-1)
        return RoutingTable(branches, np.array([fractions], float))


class SplitTest(Protocol):
    """Routes rows to branches, and converts to the equivalent rule predicates."""

    def compute_keys(self, table: BinnedDataset, rows: Array) -> tuple[Array, Array]:
        """Return uint16 `keys` and uint32 `indices`; `keys[indices]` aligns with `rows`."""

    def compute_branch_weights(self, table: BinnedDataset) -> Array:
        """Return a new (branches, keys) array of each key's weight fraction in each branch."""

    def build_routing(
        self, table: BinnedDataset, missing_weights: tuple[float, ...] = ()
    ) -> RoutingTable:
        """Return the route of each key. For `missing_weights`, see `Split`."""

    def to_predicates(self, table: BinnedDataset) -> list[Predicate]:
        """Return one predicate per branch."""


@dataclass(frozen=True, slots=True)
class ColumnTest:
    """A test keyed by one column's bins.

    A subclass overrides `compute_branch_weights` or `build_routing`.
    """

    column: int

    def compute_keys(self, table: BinnedDataset, rows: Array) -> tuple[Array, Array]:
        return table.columns[self.column].codes, rows

    def compute_branch_weights(self, table: BinnedDataset) -> Array:
        route_indices, branch_weights = self.build_routing(table)
        return np.equal.outer(range(branch_weights.shape[1]), route_indices).astype(float)

    def build_routing(
        self, table: BinnedDataset, missing_weights: tuple[float, ...] = ()
    ) -> RoutingTable:
        branch_weights = self.compute_branch_weights(table).T.copy()
        branch_weights[-1] = missing_weights or 0
        return RoutingTable(np.arange(len(branch_weights), dtype=np.uint16), branch_weights)


@dataclass(frozen=True, slots=True)
class ThresholdTest(ColumnTest):
    """Branch i takes `thresholds[i - 1] < x <= thresholds[i]`."""

    thresholds: tuple[float, ...]

    def build_routing(
        self, table: BinnedDataset, missing_weights: tuple[float, ...] = ()
    ) -> RoutingTable:
        highs = table.columns[self.column].highs
        branches = np.zeros(len(highs) + 1, np.uint16)
        for branch, threshold in enumerate(self.thresholds, 1):
            branches[highs.searchsorted(threshold, "right") :] = branch
        branches[-1] = len(self.thresholds) + 1
        return RoutingTable.from_branches(branches, missing_weights)

    def to_predicates(self, table: BinnedDataset) -> list[Predicate]:
        column = table.columns[self.column]
        return [
            build_range_predicate(column, low, high)
            for low, high in pairwise([None, *self.thresholds, None])
        ]


@dataclass(frozen=True, slots=True)
class SubsetTest(ColumnTest):
    """Branch i takes the categories whose codes are in `groups[i]`."""

    groups: tuple[tuple[int, ...], ...]

    @staticmethod
    def from_mask(column: int, left_mask: Array) -> SubsetTest:
        """Build a binary test from a boolean mask over the categories."""
        left, right = left_mask.nonzero()[0].tolist(), (~left_mask).nonzero()[0].tolist()
        return SubsetTest(column, (tuple(left), tuple(right)))

    def build_routing(
        self, table: BinnedDataset, missing_weights: tuple[float, ...] = ()
    ) -> RoutingTable:
        branches = [len(self.groups)] * (table.columns[self.column].bin_count + 1)
        for branch, group in enumerate(self.groups):
            for code in group:
                branches[code] = branch
        return RoutingTable.from_branches(np.array(branches, np.uint16), missing_weights)

    def to_predicates(self, table: BinnedDataset) -> list[Predicate]:
        column = table.columns[self.column]
        return [build_set_predicate(column.name, column.type, group) for group in self.groups]


class Surrogate(NamedTuple):
    """A binary test that replaces the primary test where its value is missing."""

    test: SplitTest
    reversed: bool  # Its left branch corresponds to the primary test's right branch.
    agreement: float


class Split(NamedTuple):
    """A test, and the routing of rows for which it and all `surrogates` are undefined.

    `missing_weights` has such a row's weight fraction per branch: one-hot or fractional. An extra
    last entry adds a branch for those rows only. If it is empty, the rows stop at the node.
    """

    test: SplitTest
    missing_weights: tuple[float, ...] = ()
    surrogates: tuple[Surrogate, ...] = ()

    def to_conditions(self, table: BinnedDataset) -> list[Condition]:
        predicates = self.test.to_predicates(table)
        fallbacks = [
            surrogate.test.to_predicates(table)[:: -1 if surrogate.reversed else 1]
            for surrogate in self.surrogates
        ]
        weights = self.missing_weights or [0.0] * len(predicates)
        conditions = [
            Condition(predicate, weights[branch], tuple([tests[branch] for tests in fallbacks]))
            for branch, predicate in enumerate(predicates)
        ]
        if len(self.missing_weights) > len(predicates):
            assert isinstance(self.test, ColumnTest)
            conditions.append(Condition(IsMissing(table.columns[self.test.column].name)))
        return conditions


@dataclass(slots=True, eq=False)
class Node:
    stats: Array  # Sufficient statistics of the node's training rows; see `Target`.
    depth: int = 0
    parent: Node | None = field(default=None, repr=False)
    split: Split | None = None
    children: tuple[Node, ...] = ()

    def walk(self) -> Iterator[Node]:
        """Yield the subtree in preorder. Collapsing a yielded node skips its descendants."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(node.children))

    def get_leaves(self) -> list[Node]:
        return [node for node in self.walk() if not node.children]

    def collapse(self) -> None:
        self.split, self.children = None, ()
