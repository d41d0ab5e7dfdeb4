"""Inconsistent equivalence classes. A column set is sufficient if it leaves none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel

_MAX_KEYS = 2**16
_RUN_LENGTH = 16


class Universe(NamedTuple):
    """The table's arrays, shared by all its `Conflicts`."""

    codes: Array  # (columns, rows)
    levels: Array
    signatures: Array
    weights: Array


class Conflicts(NamedTuple):
    """The blocks with several signatures. Block b is `rows[starts[b] : starts[b + 1]]`.

    Within a block, rows are sorted by signature.
    """

    universe: Universe
    rows: Array
    starts: Array

    @staticmethod
    def from_codes(codes: Array, signatures: Array, weights: Array) -> Conflicts:
        """Return the conflicts of the empty column set: one block, or none."""
        levels = codes.max(axis=1).astype(np.int64) + 1
        universe = Universe(np.ascontiguousarray(codes), levels, signatures, weights)
        starts = [0, len(signatures)] if signatures.min() < signatures.max() else [0]
        compact = signatures.astype(np.min_scalar_type(signatures.max()))  # Enables radix sort.
        rows = compact.argsort(kind="stable").astype(np.uint32)
        return Conflicts(universe, rows[: starts[-1]], np.array(starts))

    @property
    def is_nonempty(self) -> bool:
        return len(self.rows) > 0

    @property
    def columns(self) -> range:
        return range(len(self.universe.codes))

    def refine(self, columns: Sequence[int]) -> Conflicts:
        """Split the blocks by `columns`, and keep those that are still inconsistent."""
        universe, rows, starts = self
        pending = np.array(columns, np.int64)
        while len(pending) and len(rows):
            rows, starts, consumed = _refine(rows, starts, pending, *universe[:3])
            pending = pending[consumed:]
        return Conflicts(universe, rows, starts)

    def subsample(self, row_count: int) -> Conflicts:
        """Keep under `2 * row_count` rows, in contiguous runs so that small blocks retain pairs."""
        if (step := len(self.rows) // row_count) < 2:
            return self
        run_starts = np.arange(0, len(self.rows), step * _RUN_LENGTH)
        indices = np.add.outer(run_starts, np.arange(_RUN_LENGTH)).ravel()
        return self.take(indices[indices < len(self.rows)])

    def take(self, indices: Array) -> Conflicts:
        """Keep the rows at the ascending `indices`. The resulting blocks may be consistent."""
        starts = indices.searchsorted(self.starts)
        starts = np.append(0, starts[1:][starts[1:] > starts[:-1]])
        return Conflicts(self.universe, self.rows[indices], starts)

    def count_pairs(self) -> tuple[float, Array]:
        """Return the weight of conflicting row pairs: currently, and after adding each column."""
        return _count_pairs(self.rows, self.starts, *self.universe)

    def compute_error(self) -> float:
        """Return the weight of the rows whose signature is not the mode of their block."""
        if not self.is_nonempty:
            return 0.0
        signatures, weights = self.universe.signatures[self.rows], self.universe.weights[self.rows]
        is_run_start = np.diff(signatures, prepend=-1) != 0
        is_run_start[self.starts[:-1]] = True
        runs = np.flatnonzero(is_run_start)
        run_weights = np.add.reduceat(weights, runs)
        maxima = np.maximum.reduceat(run_weights, runs.searchsorted(self.starts[:-1]))
        return float(weights.sum() - maxima.sum())


@kernel
def _refine(
    rows: Array, starts: Array, columns: Array, codes: Array, levels: Array, signatures: Array
) -> tuple[Array, Array, int]:
    """Split the blocks by the leading `columns` that fit a 16-bit key; also return their count.

    A stable counting sort within each block: a part is inconsistent if its end signatures differ.
    """
    keys, key_count, consumed = np.zeros(rows.size, np.uint16), 1, 0
    for c in columns:
        if consumed and key_count * levels[c] > min(_MAX_KEYS, 8 * rows.size):
            break
        column, radix = codes[c], np.uint16(key_count)
        for i in range(np.uint64(rows.size)):
            keys[i] += radix * column[rows[i]]
        key_count, consumed = key_count * levels[c], consumed + 1
    new_rows, new_starts = np.empty(rows.size, np.uint32), np.empty(rows.size // 2 + 2, np.int64)
    offsets, seen_keys = np.zeros(key_count, np.uint32), np.empty(key_count + 1, np.uint16)
    sorted_rows, one = np.empty(rows.size, np.uint32), np.uint64(1)
    block_count, size = np.uint64(0), np.uint64(0)
    new_starts[0] = 0
    for block in range(starts.size - 1):
        start, stop, distinct = np.uint64(starts[block]), np.uint64(starts[block + 1]), np.uint64(0)
        for i in range(start, stop):
            key = keys[i]
            count, seen_keys[distinct] = offsets[key], key
            offsets[key] = count + 1
            distinct += np.uint64(count == 0)
        first = np.uint64(0)
        for v in range(distinct):
            offsets[seen_keys[v]], first = first, first + offsets[seen_keys[v]]
        for i in range(start, stop):
            key = keys[i]
            index = offsets[key]
            offsets[key], sorted_rows[index] = index + 1, rows[i]
        first = np.uint64(0)
        for v in range(distinct):
            last, offsets[seen_keys[v]] = np.uint64(offsets[seen_keys[v]]), 0
            if signatures[sorted_rows[first]] != signatures[sorted_rows[last - one]]:
                for i in range(last - first):
                    new_rows[size + i] = sorted_rows[first + i]
                block_count, size = block_count + one, size + last - first
                new_starts[block_count] = size
            first = last
    return new_rows[:size], new_starts[: block_count + one], consumed


@kernel
def _count_pairs(
    rows: Array, starts: Array, codes: Array, levels: Array, signatures: Array, weights: Array
) -> tuple[float, Array]:
    """Pair each row with the block's rows of lower signatures, accumulated in `histogram`."""
    columns, offsets = np.uint64(levels.size), np.zeros(levels.size + 1, np.uint32)
    row_codes = np.empty((rows.size, levels.size), np.uint16)
    for c in range(levels.size):
        column, offsets[c + 1] = codes[c], offsets[c] + levels[c]
        for i in range(np.uint64(rows.size)):
            row_codes[i, np.uint64(c)] = column[rows[i]]
    pairs, remaining, histogram = 0.0, np.zeros(levels.size), np.zeros(offsets[columns])
    for block in range(starts.size - 1):
        start = accumulated_end = np.uint64(starts[block])
        prior_weight = 0.0
        for i in range(start, np.uint64(starts[block + 1])):
            while signatures[rows[accumulated_end]] != signatures[rows[i]]:
                weight = weights[rows[accumulated_end]]
                for c in range(columns):
                    histogram[offsets[c] + row_codes[accumulated_end, c]] += weight
                prior_weight, accumulated_end = (
                    prior_weight + weight,
                    accumulated_end + np.uint64(1),
                )
            weight = weights[rows[i]]
            pairs += weight * prior_weight
            for c in range(columns if accumulated_end > start else np.uint64(0)):
                remaining[c] += weight * histogram[offsets[c] + row_codes[i, c]]
        if (accumulated_end - start) * columns * 8 > histogram.size:
            for index in range(np.uint64(histogram.size)):
                histogram[index] = 0
        else:
            for i in range(start, accumulated_end):
                for c in range(columns):
                    histogram[offsets[c] + row_codes[i, c]] = 0
    return pairs, remaining
