"""Merge adjacent fine bins into the partition of greatest penalized likelihood."""

import math
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.determinism import quantize_for_exact_sum
from rulewright.induce.woe.evidence import compute_gains, compute_smoothed_woe

_PENALTY_GROWTH = 1.3


class PartitionLimits(NamedTuple):
    min_weight: float  # Of a bin.
    max_bins: int
    bin_penalty: float  # In nats, and positive.
    turn_penalty: float = math.inf  # For each change of direction. Infinite: monotone.
    direction: int = 0  # If monotone: 1 for a rising weight of evidence, -1, or 0 for either.


def find_partition(counts: Array, totals: Array, limits: PartitionLimits) -> list[int]:
    """The index of the first fine bin of each bin, for `counts` of shape (fine bins, 2)."""
    cumulative = np.vstack([np.zeros(2), counts.cumsum(axis=0)])
    spans = np.maximum(cumulative[None] - cumulative[:, None], 0)  # [start, stop, class]
    weights = spans[..., 0] + spans[..., 1]
    gains = quantize_for_exact_sum(compute_gains(spans, totals))
    gains[weights < max(limits.min_weight, 1e-9)] = -np.inf
    # The points follow the smoothed estimate, and the bin table shows the observed rate.
    rates = spans[..., 1] / np.maximum(weights, 1e-300)
    trends = quantize_for_exact_sum(np.array([compute_smoothed_woe(spans, totals), rates]))
    while len(starts := _search_partition(gains, trends, limits)) > limits.max_bins:
        limits = limits._replace(bin_penalty=limits.bin_penalty * _PENALTY_GROWTH)
    return starts


def _search_partition(gains: Array, trends: Array, limits: PartitionLimits) -> list[int]:
    """Dynamic programming over (direction, start, stop) of the last bin, in cubic time."""
    size = len(gains) - 1
    scores = gains - limits.bin_penalty
    woe, rates = np.stack([trends, -trends], axis=1)  # By direction: rising, then falling.
    # [direction, start, previous start, stop]: whether the two adjacent bins follow `direction`.
    is_allowed = woe.transpose(0, 2, 1)[..., None] < woe[:, :, None]
    is_allowed &= rates.transpose(0, 2, 1)[..., None] <= rates[:, :, None]
    best = np.full((2, size + 1, size + 1), -np.inf)  # [direction, start, stop]
    best[np.array([limits.direction >= 0, limits.direction <= 0]), 0] = scores[0]

    def list_candidates(start: int) -> Array:
        """[direction, previous start, stop]: the best total of the bins before `start`."""
        before = best[:, :start, start, None]
        before = np.maximum(before, before[::-1] - limits.turn_penalty)
        return np.where(is_allowed[:, start, :start], before, -np.inf)

    for start in np.flatnonzero(np.isfinite(gains[0] + gains[:, size])).tolist():
        best[:, start] = list_candidates(start).max(axis=1) + scores[start]
    direction, start = divmod(int(best[:, :, size].argmax()), size + 1)
    starts, stop = [start], size
    while start:
        previous = int(list_candidates(start)[direction, :, stop].argmax())
        totals = best[:, previous, start]
        direction ^= int(totals[direction] < totals[1 - direction] - limits.turn_penalty)
        start, stop = previous, start
        starts.append(start)
    return starts[::-1]
