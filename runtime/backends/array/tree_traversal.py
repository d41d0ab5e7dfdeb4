"""Traverse the decision index of a large list with Numba, instead of testing every rule."""

import math
from collections.abc import Sequence

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ir.value_sets import Interval, ValueSet
from rulewright.runtime.backends.array.jit import compile_kernel
from rulewright.runtime.backends.decision_index import DecisionIndex, IndexEntry, IndexNode

_TILE_ROWS = 8192  # Rows are copied in tiles that fit the cache.
_TILE_STRIDE = _TILE_ROWS + 72  # Padded, to avoid cache conflict misses.
_LANE_COUNT = 1024  # Rows are traversed interleaved, which hides memory latency.


class TreeTraverser:
    """The index as flat arrays. A negative target ends the traversal at the rule `~target`."""

    def __init__(self, index: IndexNode, rule_count: int) -> None:
        self._column_by_slot: dict[int, int] = {}
        self._node_fields: list[int] = []
        self._table_starts: list[int] = []
        self._thresholds: list[float] = []
        self._tables: list[bool] = []
        self._no_match = ~rule_count
        self._root = self._add_subtree(index)
        self._arrays = (
            np.array(self._node_fields, np.int32),
            np.array(self._thresholds, np.float64),
            np.array(self._table_starts, np.int32),
            np.array(self._tables, np.bool_),
        )

    def __call__(self, slots: Sequence[Array], row_count: int) -> Array:
        """The index of each row's first rule that fires, or the number of rules."""
        rule_indices = np.empty(row_count, np.intp)
        values = np.empty((len(self._column_by_slot), _TILE_STRIDE))
        for start in range(0, row_count, _TILE_ROWS):
            tile = rule_indices[start : start + _TILE_ROWS]
            for slot, column in self._column_by_slot.items():
                values[column, : tile.size] = slots[slot][start : start + _TILE_ROWS]
            _traverse(values.ravel(), self._root, *self._arrays, tile)
        return rule_indices

    def _add_subtree(self, index: DecisionIndex) -> int:
        if isinstance(index, IndexNode):
            inside, outside = self._add_subtree(index.inside), self._add_subtree(index.outside)
            return self._add_region_test(index.slot, index.region, inside, outside)
        next_node = self._no_match
        for entry in reversed(index):
            next_node = self._add_rule(entry, next_node)
        return next_node

    def _add_rule(self, entry: IndexEntry, next_node: int) -> int:
        target = ~entry.rule_index
        for slot, region in reversed(entry.box.items()):
            target = self._add_region_test(slot, region, target, next_node)
        return target

    def _add_region_test(self, slot: int, region: ValueSet, inside: int, outside: int) -> int:
        if not isinstance(region, Interval):
            start, codes = len(self._tables), range(MISSING, max(region, default=0) + 2)
            self._tables += [code not in region for code in codes]
            return self._add_node(slot, codes[-1], (inside, outside, outside), start - MISSING)
        missing = inside if region.has_missing else outside
        if region.low == -math.inf or region.high < math.inf:
            inside = self._add_node(slot, region.high, (inside, outside, missing))
        if region.low > -math.inf:
            below = math.nextafter(region.low, -math.inf)
            inside = self._add_node(slot, below, (outside, inside, missing))
        return inside

    def _add_node(
        self, slot: int, threshold: float, targets: tuple[int, ...], table_start: int = 0
    ) -> int:
        column = self._column_by_slot.setdefault(slot, len(self._column_by_slot))
        self._node_fields += [*targets, column * _TILE_STRIDE]
        self._thresholds.append(threshold)
        self._table_starts.append(table_start)
        return len(self._thresholds) - 1


@compile_kernel
def _traverse(
    values: Array,
    root: int,
    node_fields: Array,
    thresholds: Array,
    table_starts: Array,
    tables: Array,
    rule_indices: Array,
) -> None:
    """A node has four fields: its targets for `<=`, `>` and missing, and its offset in `values`.

    A categorical node branches by a lookup table, and its threshold is the table's highest code.
    """
    rows, nodes = np.empty(_LANE_COUNT, np.uint32), np.empty(_LANE_COUNT, np.uint32)
    for start in range(0, rule_indices.size, _LANE_COUNT):
        active_count = np.uint64(min(_LANE_COUNT, rule_indices.size - start))
        for lane in range(active_count):
            rows[lane], nodes[lane] = start + lane, root
        while active_count:
            next_count = np.uint64(0)
            for lane in range(active_count):
                row, node = rows[lane], nodes[lane]
                offset = np.uint64(node) << np.uint64(2)
                value = values[np.uint64(np.uint32(node_fields[offset + np.uint64(3)])) + row]
                branch = np.uint64(value > thresholds[node])
                if value != value:
                    branch = np.uint64(2)
                if tables.size and table_starts[node]:
                    branch = np.uint64(
                        tables[table_starts[node] + int(min(value, thresholds[node]))]
                    )
                target = node_fields[offset + branch]
                rule_indices[row], rows[next_count], nodes[next_count] = ~target, row, target
                next_count += np.uint64(target >= 0)
            active_count = next_count
