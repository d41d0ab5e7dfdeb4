"""Weighted quantiles of sorted distinct values, which every equal-frequency binning uses."""

import numpy as np

from rulewright.core.arrays import Array


def cap_weights(weights: Array, bin_count: int) -> Array:
    """Limit each weight to that of one bin, so that a frequent value leaves bins for the rest."""
    capped: Array = np.minimum(weights, weights.sum() / bin_count)
    return capped


def find_quantile_indices(weights: Array, ranks: Array, bin_count: int) -> Array:
    """For each of `ranks`, the first index at which `rank / bin_count` of the weight is reached."""
    cumulative = weights.cumsum()
    indices = cumulative.searchsorted(ranks * (cumulative[-1] / bin_count))
    return np.asarray(np.minimum(indices, len(weights) - 1))
