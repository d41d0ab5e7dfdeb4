"""Quantile binning of a numeric column, for histogram-based learners."""

import math

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.quantiles import cap_weights, find_quantile_indices
from rulewright.induce.jit import in_place_kernel

_SAMPLE_SIZE = 20_000
_BUCKET_COUNT = 8192  # Exceeds any bin count.


def bin_numbers(values: Array, max_bins: int, codes: Array) -> tuple[Array, Array]:
    """Write each value's bin index to `codes`, and return each bin's minimum and maximum.

    Missing values get the index after the last bin. Distinct values share a bin only if there are
    more than `max_bins`, or if the subsample of a long column misses one.
    """
    sample = values
    if len(values) > _SAMPLE_SIZE:
        sample = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE_SIZE)]
        if np.isnan(sample).mean() > 0.9:
            present = values[~np.isnan(values)]
            sample = present[:: 1 + len(present) // _SAMPLE_SIZE]
    edges, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    lower_edge = [math.nextafter(edge, -math.inf) for edge in edges[:1]]
    if len(edges) > max_bins:
        weights, ranks = cap_weights(counts, max_bins), np.arange(1, max_bins + 1)
        edges = np.unique(edges[find_quantile_indices(weights, ranks, max_bins)])
    # Values outside the sample's range get one bin at each end.
    edges = np.concatenate([lower_edge, edges, [np.inf]])
    lows, highs = np.full(len(edges), np.inf), np.full(len(edges), -np.inf)
    source = np.ascontiguousarray(values).view()
    source.flags.writeable = False  # As in pandas, so that Numba compiles a single signature.
    _assign_bins(source, edges, np.zeros(_BUCKET_COUNT + 1, np.uint32), codes, lows, highs)
    used = lows <= highs
    return lows[used], highs[used]


@in_place_kernel
def _assign_bins(
    values: Array, edges: Array, starts: Array, codes: Array, lows: Array, highs: Array
) -> None:
    """Assign each value to the first bin whose edge is >= the value, then drop empty bins.

    Equal-width buckets narrow the binary search, usually to one comparison. `starts` must be
    zeroed, and receives the first bin of each bucket.
    """
    origin = max(edges[0], -1e308) if edges.size > 1 else 0.0  # Never infinite.
    scale = (_BUCKET_COUNT - 1) / min(max(edges[max(edges.size - 2, 0)] - origin, 1e-300), 1e300)
    for edge in edges[:-1]:
        starts[int(min(max((edge - origin) * scale, 0.0), _BUCKET_COUNT - 1.0)) + 1] += 1
    for index in range(_BUCKET_COUNT):
        starts[index + 1] += starts[index]
    for row in range(np.uint64(values.size)):
        value = values[row]
        if value != value:
            codes[row] = edges.size
            continue
        bucket = np.uint32(min(max((value - origin) * scale, 0.0), _BUCKET_COUNT - 1.0))
        low, high = starts[bucket], starts[np.uint32(bucket + 1)]
        while high > low + 1:
            middle = np.uint32((low + high) >> 1)
            above = value > edges[middle]
            low, high = (middle if above else low), (high if above else middle)
        code = np.uint32(low + (value > edges[low]))
        codes[row] = code
        if not lows[code] <= value <= highs[code]:
            lows[code], highs[code] = min(lows[code], value), max(highs[code], value)
    used_count = 0
    for old_code in range(edges.size + 1):
        starts[old_code] = used_count
        used_count += old_code < edges.size and lows[old_code] <= highs[old_code]
    if used_count < edges.size:
        for row in range(np.uint64(values.size)):
            codes[row] = starts[codes[row]]
