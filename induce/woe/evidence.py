"""Weight of evidence (Siddiqi 2006). In `counts`, the last axis is (bad, good)."""

import numpy as np

from rulewright.core.arrays import Array

_PRIOR_ROWS = 1.0  # Pseudo-rows of the rarer class in each bin.
_ZERO_ADJUSTMENT = 0.5


def compute_woe(counts: Array, totals: Array) -> Array:
    """ln(share of goods / share of bads). A bin of one class gets half a row of each class."""
    counts = counts + _ZERO_ADJUSTMENT * (counts.min(axis=-1, keepdims=True) == 0)
    shares = counts / np.maximum(totals, _ZERO_ADJUSTMENT)
    woe: Array = np.log(shares[..., 1] / shares[..., 0])
    return woe


def compute_smoothed_woe(counts: Array, totals: Array) -> Array:
    """The m-estimate, which shrinks a small bin's weight of evidence toward 0."""
    totals = np.maximum(totals, _ZERO_ADJUSTMENT)
    prior = _PRIOR_ROWS / totals.min()
    woe: Array = np.log((counts[..., 1] / totals[1] + prior) / (counts[..., 0] / totals[0] + prior))
    return woe


def compute_information_values(counts: Array, totals: Array) -> Array:
    """Each bin's term of the information value."""
    shares = counts / np.maximum(totals, _ZERO_ADJUSTMENT)
    terms: Array = (shares[..., 1] - shares[..., 0]) * compute_woe(counts, totals)
    return np.abs(terms)  # Only the adjustment of a zero count can make one negative.


def compute_gains(counts: Array, totals: Array) -> Array:
    """Each bin's log-likelihood at its own rate, less that at the overall rate, in nats."""
    expected = counts.sum(axis=-1, keepdims=True) * (totals / totals.sum())
    terms = counts * np.log(np.maximum(counts, 1e-300) / np.maximum(expected, 1e-300))
    gains: Array = terms[..., 0] + terms[..., 1]
    return gains
