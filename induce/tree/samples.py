"""The training rows at a node, and their partition among the branches of a split."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import count_trailing_zeros, kernel, subroutine
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.tree import Node, Split, SplitTest


class NodeSamples(NamedTuple):
    """uint32 row indices with positive weights, which are reduced for fractional or fuzzy rows."""

    rows: Array
    weights: Array
    stats: Array

    @staticmethod
    def from_table(
        table: BinnedDataset, rows: Array | None = None, weights: Array | None = None
    ) -> NodeSamples:
        """`rows` defaults to all rows, and `weights` to the target's weights."""
        selection = slice(None) if rows is None else rows
        weights = table.target.weights[selection] if weights is None else weights
        rows = np.arange(len(table), dtype=np.uint32) if rows is None else rows.astype(np.uint32)
        return NodeSamples(rows, weights, table.target.compute_stats(selection, weights))


def partition_samples(
    table: BinnedDataset, samples: NodeSamples, split: Split
) -> list[NodeSamples]:
    """Return the samples of each branch of `split`."""
    route_indices, branch_weights = split.test.build_routing(table, split.missing_weights)
    if split.surrogates:
        keys = _find_surrogate_branches(table, samples, split)
        key_indices = np.arange(len(keys), dtype=np.uint32)
        route_indices = np.arange(3, dtype=np.uint16)
    else:
        keys, key_indices = split.test.compute_keys(table, samples.rows)
    (rows, weights, _), target, branch_count = samples, table.target, branch_weights.shape[1]
    route_stats = np.zeros((route_indices.item(-1) + 1, target.stat_count + 1))  # Last: row count.
    row_routes = np.empty(len(rows), np.uint16)
    inputs = keys, key_indices, route_indices, rows, weights, target.values, bool(target.classes)
    is_uniform = _accumulate_routes(*inputs, row_routes, route_stats)
    stats, offsets = (
        np.zeros((branch_count, target.stat_count)),
        np.empty(branch_count + 1, np.int64),
    )
    rows, weights = _partition_rows(
        row_routes, route_stats, branch_weights, rows, weights, is_uniform, stats, offsets
    )
    return [
        NodeSamples(rows[start:stop], weights[start:stop], stats[branch])
        for branch, (start, stop) in enumerate(pairwise(offsets.tolist()))
    ]


def _find_branches(table: BinnedDataset, rows: Array, test: SplitTest) -> Array:
    """Return each row's branch index in a crisp `test`, or the branch count if undefined."""
    keys, key_indices = test.compute_keys(table, rows)
    return test.build_routing(table).route_indices.take(keys.take(key_indices))


def route_samples(
    root: Node, table: BinnedDataset, samples: NodeSamples
) -> Iterator[tuple[Node, NodeSamples]]:
    """Yield each node that `samples` reach, with the samples that reach it."""
    stack = [(root, samples)]
    while stack:
        node, samples = stack.pop()
        yield node, samples
        if node.split:
            subsets = zip(node.children, partition_samples(table, samples, node.split), strict=True)
            stack.extend((child, subset) for child, subset in subsets if len(subset.rows))


def _find_surrogate_branches(table: BinnedDataset, samples: NodeSamples, split: Split) -> Array:
    """Return each row's branch: 0, 1, or 2 if the test and all surrogates are undefined."""
    branches = _find_branches(table, samples.rows, split.test)
    for test, is_reversed, _ in split.surrogates:
        if not (unresolved := np.flatnonzero(branches == 2)).size:
            break
        fallback = _find_branches(table, samples.rows[unresolved], test)
        branches[unresolved] = np.take([1, 0, 2], fallback) if is_reversed else fallback
    return branches


@kernel
def _accumulate_routes(
    keys: Array,
    key_indices: Array,
    route_indices: Array,
    rows: Array,
    weights: Array,
    targets: Array,
    is_classifier: bool,
    row_routes: Array,
    route_stats: Array,
) -> bool:
    """Fill `row_routes` and `route_stats`. Return whether all `weights` are equal."""
    target_buffer, is_uniform = np.empty(256, np.float64), True
    for chunk_start in range(0, rows.size, target_buffer.size):
        start = np.uint64(chunk_start)
        stop = np.uint64(min(chunk_start + target_buffer.size, rows.size))
        for i in range(start, stop):  # A short gather loop overlaps the cache misses.
            row_routes[i] = route_indices[keys[key_indices[i]]]
            target_buffer[i - start] = targets[rows[i]]
        for i in range(start, stop):
            route, weight, y = row_routes[i], weights[i], target_buffer[i - start]
            route_stats[route, -1] += 1
            is_uniform &= weight == weights[0]
            if is_classifier:
                route_stats[route, np.uint32(y)] += weight
            else:
                route_stats[route, 0] += weight
                route_stats[route, 1] += weight * y
                route_stats[route, 2] += weight * y * y
    return is_uniform


@kernel
def _partition_rows(
    row_routes: Array,
    route_stats: Array,
    branch_weights: Array,
    rows: Array,
    weights: Array,
    is_uniform: bool,
    stats: Array,
    offsets: Array,
) -> tuple[Array, Array]:
    """Return the branches' concatenated rows and weights, and fill `stats` and `offsets`."""
    route_weights, size = np.empty(len(route_stats), np.float64), 0
    for branch in range(branch_weights.shape[1]):
        _fill_route_weights(branch_weights, branch, route_weights)
        for route in range(route_weights.size):
            fraction, row_count = route_weights[route], route_stats[route, -1]
            size += np.int64(row_count) * (fraction > 0)
            is_uniform &= (fraction == 0) | (fraction == 1) | (row_count == 0)
            for k in range(stats.shape[1] if fraction else 0):
                stats[branch, k] += fraction * route_stats[route, k]
    is_uniform &= size <= rows.size  # If uniform, `weights` is reused instead of copied.
    new_rows = np.empty(size, np.uint32)
    new_weights = weights if is_uniform else np.empty(size, np.float64)
    offsets[0] = end = np.uint64(0)
    for branch in range(branch_weights.shape[1]):
        _fill_route_weights(branch_weights, branch, route_weights)
        for start in range(0, rows.size, 64):
            # Building the mask first removes the stores' dependency on `row_routes`.
            row_mask = np.uint64(0)
            for i in range(np.uint64(min(64, rows.size - start))):
                row_mask |= np.uint64(route_weights[row_routes[np.uint64(start) + i]] > 0) << i
            while row_mask:
                j = np.uint64(start + count_trailing_zeros(row_mask))
                row_mask &= row_mask - np.uint64(1)
                new_rows[end] = rows[j]
                if not is_uniform:
                    new_weights[end] = weights[j] * route_weights[row_routes[j]]
                end += np.uint64(1)
        offsets[branch + 1] = end
    return new_rows, new_weights


@subroutine
def _fill_route_weights(branch_weights: Array, branch: int, route_weights: Array) -> None:
    """Fill `route_weights` with each route's weight fraction in `branch`; see `RoutingTable`."""
    crisp_count = route_weights.size - branch_weights.shape[0]
    for route in range(route_weights.size):
        row = route - crisp_count
        route_weights[route] = branch_weights[row, branch] if row >= 0 else 1.0 * (route == branch)
