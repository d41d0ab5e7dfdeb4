"""Impurity and loss functions on sufficient statistics, which lie along the last axis."""

import math

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel, subroutine
from rulewright.induce.preprocessing.target import Target

MIN_DIVISOR = 1e-300


def compute_row_stats(target: Target, rows: Array | slice = slice(None)) -> Array:
    """Return each row's sufficient statistics. Shape (rows, statistics)."""
    values, indices = target.values[rows, None], np.arange(target.stat_count)
    unweighted = values == indices if target.classes else values**indices
    return np.asarray(unweighted * target.weights[rows, None])


def compute_group_stats(target: Target, groups: Array) -> Array:
    """Sum the statistics by each row's index in `groups`. Shape (groups, statistics)."""
    if not target.classes:
        return np.column_stack([np.bincount(groups, part) for part in compute_row_stats(target).T])
    keys, size = groups * target.stat_count + target.codes, (groups.max() + 1) * target.stat_count
    return np.bincount(keys, target.weights, size).reshape(-1, target.stat_count)


def get_prior_weights(target: Target) -> Array:
    """Return the class prior weights for kernels: an empty array for regression."""
    return target.prior_weights[: len(target.classes)]


@subroutine
def measure_node(stats: Array, prior_weights: Array) -> tuple[float, float]:
    """Return a node's prior-adjusted weight and its impurity.

    The impurity is weight times entropy in bits or, for regression, the sum of squared errors.
    """
    if not prior_weights.size:
        return stats[0], max(stats[2] - stats[1] * (stats[1] / max(stats[0], MIN_DIVISOR)), 0.0)
    total_weight = entropy = 0.0
    for k in range(prior_weights.size):
        total_weight += stats[k] * prior_weights[k]
    for k in range(prior_weights.size):
        weight = stats[k] * prior_weights[k]
        if weight > 0:
            entropy -= weight * math.log2(weight / total_weight + MIN_DIVISOR)
    return total_weight, entropy


@kernel
def _measure_nodes(stats: Array, prior_weights: Array) -> Array:
    measures = np.empty((2, len(stats)))
    for index in range(len(stats)):
        measures[0, index], measures[1, index] = measure_node(stats[index], prior_weights)
    return measures


def _measure_groups(target: Target, stats: Array) -> Array:
    """Return the weights and impurities. Shape (2, *stats.shape[:-1])."""
    measures: Array = _measure_nodes(
        stats.reshape(-1, target.stat_count), get_prior_weights(target)
    )
    return measures.reshape(2, *stats.shape[:-1])


def compute_impurity(target: Target, stats: Array) -> float:
    """Return the total impurity of the groups in `stats`."""
    return float(_measure_groups(target, stats)[1].sum())


def compute_outputs(target: Target, stats: Array) -> Array:
    """Return prior-adjusted class probabilities or, for regression, the mean as a length-1 axis."""
    sums = stats * target.prior_weights if target.classes else stats[..., 1:2]
    return np.asarray(sums / np.maximum(_measure_groups(target, stats)[0], MIN_DIVISOR)[..., None])


class VoteLoss:
    """The weighted squared error of a fuzzy vote on `rows`."""

    def __init__(self, target: Target, rows: Array | slice = slice(None)) -> None:
        stats = compute_row_stats(target, rows)
        self.y_true, self.weights = (
            compute_outputs(target, stats),
            _measure_groups(target, stats)[0],
        )
        self.abstention_errors: Array = np.vecdot(self.y_true, self.y_true) + 1

    def compute_error(self, activations: Array, outputs: Array) -> float:
        """`activations` is the (rules, rows) degrees times the rule weights."""
        sums = activations.sum(axis=0)
        residuals = activations.T @ outputs / np.maximum(sums, MIN_DIVISOR)[:, None] - self.y_true
        errors = np.where(sums > 0, np.vecdot(residuals, residuals), self.abstention_errors)
        return float(errors @ self.weights)


def compute_rule_penalty(row_count: int) -> float:
    """Return the MDL complexity penalty per rule, in bits."""
    return 0.4 * math.log2(row_count)
