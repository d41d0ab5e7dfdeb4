"""Per-bin sufficient statistics of a node's rows, from which splitters find splits."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import count_trailing_zeros, in_place_kernel, inline_subroutine, kernel
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.samples import NodeSamples

_CHUNK_SIZE = 64
_ONE = np.uint64(1)
_ROUNDING_ERROR = 1e-10  # Bound on the weight error of a subtraction, per table row.


class Histogram(NamedTuple):
    """A sparse histogram: only nonempty bins have an entry.

    Column c has the entries from `starts[c]` to `starts[c + 1]`, by ascending bin, with the missing
    bin last.
    """

    starts: Array  # (columns + 1,)
    bins: Array  # (entries,)
    stats: Array  # (entries, statistics)

    def get_column(self, column: int) -> tuple[Array, Array]:
        """Return the nonempty bins of `column` and their statistics."""
        entries = slice(self.starts[column], self.starts[column + 1])
        return self.bins[entries], self.stats[entries]


class HistogramBuilder:
    """Builds the histograms of one table. Not thread-safe: it reuses one workspace."""

    def __init__(self, table: BinnedDataset) -> None:
        self._matrix = table.code_matrix
        self._target = table.target
        self._tolerance = _ROUNDING_ERROR * len(table)
        self._offsets = np.concatenate([[0], np.cumsum(table.bin_counts + 1)])
        self._workspace = np.zeros((self._offsets[-1], table.target.stat_count))

    def build(self, samples: NodeSamples, parent: Histogram | None = None) -> Histogram:
        """`parent`, the histogram of a superset of `samples`, limits the bins to scan."""
        return self._build(samples, parent or self._all_bins, 0.0)

    def can_subtract(self, remainder: NodeSamples) -> bool:
        """Return whether every weight in `remainder` exceeds a subtraction's rounding error."""
        return bool(remainder.weights.item(remainder.weights.argmin()) > 2 * self._tolerance)

    def build_and_subtract(self, samples: NodeSamples, parent: Histogram) -> Histogram:
        """Return the histogram of `samples`, and subtract it from `parent` in place."""
        return self._build(samples, parent, self._tolerance)

    @cached_property
    def _all_bins(self) -> Histogram:
        offsets = self._offsets
        bins = np.arange(offsets[-1]) - offsets[:-1].repeat(np.diff(offsets))
        return Histogram(offsets, bins, self._workspace)

    def _build(self, samples: NodeSamples, parent: Histogram, tolerance: float) -> Histogram:
        offsets, workspace, target = self._offsets, self._workspace, self._target
        rows = samples.rows, samples.weights, target.values
        _accumulate_rows(self._matrix, offsets, workspace, *rows, bool(target.classes))
        max_entries = min(len(parent.bins), len(samples.rows) * (len(offsets) - 1)) + 1
        outputs = (
            np.empty_like(offsets),
            np.empty(max_entries, np.int64),
            np.empty((max_entries, target.stat_count)),
        )
        _flush_workspace(offsets, workspace, *parent, bool(target.classes), tolerance, *outputs)
        return Histogram(*outputs)


@kernel
def _accumulate_rows(
    matrix: Array,
    offsets: Array,
    workspace: Array,
    rows: Array,
    weights: Array,
    targets: Array,
    is_classifier: bool,
) -> None:
    """Add `rows` to `workspace`, a dense histogram."""
    column_count = np.uint64(matrix.shape[1])
    prefetched, target_buffer = np.empty(_CHUNK_SIZE, np.uint16), np.empty(_CHUNK_SIZE, np.float64)
    for start in range(0, rows.size, _CHUNK_SIZE):
        chunk_size = np.uint64(min(_CHUNK_SIZE, rows.size - start))
        for i in range(chunk_size):  # Prefetch: a short gather loop overlaps the cache misses.
            row = rows[np.uint64(start) + i]
            target_buffer[i], prefetched[i] = targets[row], matrix[row, 0] ^ matrix[row, -1]
        for i in range(chunk_size):
            row = rows[np.uint64(start) + i]
            weight = weights[np.uint64(start) + i]
            y = target_buffer[i]
            if is_classifier:
                for c in range(column_count):
                    workspace[np.uint64(offsets[c] + matrix[row, c]), np.uint64(y)] += weight
            else:
                for c in range(column_count):
                    index = np.uint64(offsets[c] + matrix[row, c])
                    workspace[index, 0] += weight
                    workspace[index, 1] += weight * y
                    workspace[index, 2] += weight * y * y


@in_place_kernel
def _flush_workspace(
    offsets: Array,
    workspace: Array,
    starts: Array,
    bins: Array,
    stats: Array,
    is_classifier: bool,
    tolerance: float,
    out_starts: Array,
    out_bins: Array,
    out_stats: Array,
) -> None:
    """Move `workspace` to the `out_*` arrays. If `tolerance` > 0, subtract it from `stats`."""
    start = out_count = kept_count = np.uint64(0)
    out_starts[0] = 0
    for column in range(starts.size - 1):
        stop, offset = np.uint64(starts[column + 1]), offsets[column]
        while start < stop:
            # Building a 64-entry mask first removes the stores' dependency on `workspace`.
            count = min(stop - start, np.uint64(64))
            nonzero_mask = np.uint64(0)
            empty_mask = np.uint64(0)
            for k in range(np.uint64(workspace.shape[1])):
                for i in range(count):
                    nonzero_mask |= (
                        np.uint64(workspace[np.uint64(offset + bins[start + i]), k] != 0) << i
                    )
            while nonzero_mask:
                bit = np.uint64(count_trailing_zeros(nonzero_mask))
                nonzero_mask = nonzero_mask & (nonzero_mask - _ONE)
                entry, has_weight = start + bit, False
                out_bins[out_count], index = bins[entry], np.uint64(offset + bins[entry])
                for k in range(np.uint64(workspace.shape[1])):
                    out_stats[out_count, k] = total = workspace[index, k]
                    workspace[index, k] = 0
                    if tolerance:
                        residual, is_weight = stats[entry, k] - total, is_classifier | (k == 0)
                        stats[entry, k] = residual * ((residual > tolerance) | (not is_weight))
                        has_weight |= is_weight & (residual > tolerance)
                out_count = out_count + _ONE
                empty_mask = empty_mask | np.uint64(not has_weight) << bit
            if tolerance:
                kept_count = _compact_entries(bins, stats, start, count, empty_mask, kept_count)
            start += count
        out_starts[column + 1] = out_count
        if tolerance:
            starts[column + 1] = kept_count


@inline_subroutine
def _compact_entries(
    bins: Array, stats: Array, start: Any, count: Any, empty_mask: Any, end: Any
) -> Any:
    """Move the `count` entries at `start` to `end`, except `empty_mask`; return the new end."""
    for k in range(np.uint64(stats.shape[1])):
        index = end
        for i in range(count):
            stats[index, k] = stats[start + i, k]
            index += ~empty_mask >> i & _ONE
    for i in range(count):
        bins[end] = bins[start + i]
        end += ~empty_mask >> i & _ONE
    return end
