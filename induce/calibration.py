"""Confidence calibration by shrinkage toward class base rates (the m-estimate, Cestnik 1990).

Rule selection biases training counts upward. One parameter per block, `strength`, corrects this. A
positive value is a number of pseudo-rows at the base rates, added to each rule. A negative value is
the logarithm of a factor on each rule's error rate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.data.dataset import assign_stratified_folds
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import (
    Target,
    compute_min_confidence,
    raise_confidence_to_argmax,
)
from rulewright.induce.progress import track_progress
from rulewright.induce.statistics import find_activations
from rulewright.ruleset.ast import Block, Rule, RuleSet
from rulewright.ruleset.ir.hit_policies import (
    build_cost_matrix,
    compute_distribution,
    get_confidence,
)

MIN_CALIBRATED_ROWS = 80  # Below this, held-out accuracy is too noisy to calibrate on.
_SMALL_TABLE_ROWS = 500
_JAMES_STEIN_FACTOR = 1.5
_MIN_HELD_OUT_ROWS = 1_500  # Gives accuracy a standard error of about 0.01.
_MAX_ROWS = 20_000  # A larger table is subsampled.
_TOLERANCE = 0.005  # A smaller gap between confidence and accuracy is not corrected.
_MIN_STRENGTH, _MAX_STRENGTH = -2.0, 1e5
_BISECTION_STEPS = 16


class _Confidences(NamedTuple):
    """Arrays with one entry per rule of `Block.all_rules`."""

    values: Array
    sizes: Array  # Effective sample sizes.
    base_rates: Array
    lower_bounds: Array

    @staticmethod
    def from_block(block: Block, target: Target, keep_argmax: bool) -> _Confidences:
        rules = block.all_rules
        # A rule without support inherits the confidence of a group of unrecorded size.
        supports = np.array([rule.support or 1.0 for rule in rules])
        return _Confidences(
            np.array([get_confidence(rule) for rule in rules]),
            supports * target.effective_size_ratio,
            target.base_rates[_get_class_codes(block)],
            np.array([keep_argmax and compute_min_confidence(block, rule) for rule in rules]),
        )

    def apply_strength(self, strength: float) -> Array:
        if strength < 0:
            increased: Array = 1 - (1 - self.values) * math.exp(strength)
            return increased
        shrunk = (self.sizes * self.values + strength * self.base_rates) / (self.sizes + strength)
        # Confidences below the base rate stay, so that the gap decreases with `strength`.
        adjusted: Array = np.minimum(np.maximum(shrunk, self.lower_bounds), self.values)
        return adjusted


def adjust_confidences(block: Block, target: Target, strength: float, keep_argmax: bool) -> Block:
    """With `keep_argmax`, each rule's conclusion remains its class of minimum expected cost."""
    if not strength:
        return block
    adjusted = _Confidences.from_block(block, target, keep_argmax).apply_strength(strength)
    rules: list[Rule] = []
    for rule, confidence in zip(block.all_rules, adjusted.tolist(), strict=True):
        updated = replace(rule, confidence=rounding.round_probability(round(confidence, 6)))
        rules.append(raise_confidence_to_argmax(block, updated) if keep_argmax else updated)
    default = rules.pop() if block.default else None
    return replace(block, rules=tuple(rules), default=default)


def cap_at_base_rate(block: Block, target: Target) -> Block:
    """Cap the confidence of a default-only block at the base rate of its class."""
    return adjust_confidences(block, target, _MAX_STRENGTH * len(target.values), False)


def match_confidences(
    recounted_block: Block, calibrated: dict[str, float], target: Target
) -> Block:
    """Shrink `counted` by the strength that best fits `calibrated` (confidence by rule id)."""
    confidences = _Confidences.from_block(recounted_block, target, recounted_block.by == "vote")
    weights = confidences.sizes * [rule.id in calibrated for rule in recounted_block.all_rules]
    expected = np.array([calibrated.get(rule.id, 0.0) for rule in recounted_block.all_rules])

    def compute_gap(strength: float) -> float:
        return float(np.average(confidences.apply_strength(strength) - expected, weights=weights))

    strength = _find_strength(compute_gap)
    return adjust_confidences(
        recounted_block, target, max(strength, 0.0), recounted_block.by == "vote"
    )


def correct_optimism(block: Block, target: Target, stats: Array, optimism: float) -> Block:
    """Shrink until the rules' excess over the base rates has dropped by `optimism`, a fraction.

    `stats` has one row per rule of a decision list. No confidence increases.
    """
    # A balanced list has no costs, but its conclusions are optimal only under those of a vote.
    with_costs = replace(block, costs=target.build_block("vote", [], None).costs)
    confidences = _Confidences.from_block(with_costs, target, True)
    stats = stats * target.population_factors
    weights, rates = stats.sum(axis=1), confidences.base_rates
    correct = stats[np.arange(len(stats)), _get_class_codes(block)]
    excess = np.maximum(correct - weights * rates, 0).sum()

    # The gap is relative to `excess`, which is small for a rare class.
    def compute_gap(strength: float) -> float:
        predicted = (weights * np.maximum(confidences.apply_strength(strength) - rates, 0)).sum()
        return float(predicted / max(excess, 1e-9) - (1 - optimism))

    adjusted = adjust_confidences(with_costs, target, max(_find_strength(compute_gap), 0.0), True)
    return replace(adjusted, costs=block.costs)


def calibrate_block(
    block: Block, table: BinnedDataset, refit: Callable[[BinnedDataset], RuleSet], seed: int
) -> Block:
    """Apply the strength at which confidence equals the cross-validated accuracy of `refit`."""
    rng = np.random.default_rng(seed)
    sample = table.take(rng.permutation(len(table))[:_MAX_ROWS])
    # More folds keep the training sets of a small table large, and are cheap to fit.
    fold_count = 5 if len(sample) < _SMALL_TABLE_ROWS else 3
    folds = assign_stratified_folds(sample.target.values, fold_count, rng)
    used_fold_count = min(fold_count, math.ceil(_MIN_HELD_OUT_ROWS * fold_count / len(sample)))
    results = []
    for fold in track_progress(range(used_fold_count), "Calibrating"):
        training, held_out = sample.take(folds != fold), sample.take(folds == fold)
        results.append(_FoldResult.evaluate_fold(refit(training), training.target, held_out))
    total_weight = sum(result.weight for result in results) or 1.0
    variance = sum(result.variance for result in results) / total_weight**2

    def compute_gap(strength: float) -> float:
        return sum(result.compute_gap(strength) for result in results) / total_weight

    if 0 < -compute_gap(0.0) < math.sqrt(variance):
        return block  # Underconfidence within one standard error is not corrected.
    # On noise, held-out accuracy exceeds the base rates half of the time. James-Stein shrinkage
    # removes an insignificant `excess` and barely changes a significant one.
    excess = -compute_gap(_MAX_STRENGTH)
    discount = min(_JAMES_STEIN_FACTOR * variance / excess, excess) if excess > 0 else 0.0
    strength = _find_strength(lambda strength: compute_gap(strength) + discount)
    return adjust_confidences(block, table.target, strength, block.by == "vote")


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """A block's decisions on one held-out fold. Their total confidence is linear in the rules'."""

    confidences: _Confidences
    slopes: Array
    offset: float  # The intercept, minus the weight of the correct decisions.
    weight: float
    variance: float  # Of the weight of the correct decisions.

    @staticmethod
    def evaluate_fold(ruleset: RuleSet, target: Target, held_out: BinnedDataset) -> _FoldResult:
        block = ruleset.answer
        confidences = _Confidences.from_block(block, target, block.by == "vote")
        rules, rows, degrees = find_activations(ruleset, held_out, deciding_only=block.by != "vote")
        codes, y_true = _get_class_codes(block), held_out.target.codes
        votes = degrees * np.array([rule.weight for rule in block.all_rules])[rules]
        votes /= np.bincount(rows, votes)[rows]
        # Each rule's distribution of 1 - confidence over the other classes.
        distributions = np.array(
            [compute_distribution(block, replace(r, confidence=0)) for r in block.all_rules]
        )
        y_pred = codes[rules]
        if block.by == "vote":
            probabilities = distributions * (1 - confidences.values[:, None])
            probabilities[np.arange(len(codes)), codes] = confidences.values
            costs = np.array(build_cost_matrix(block)) @ probabilities.T
            expected_costs = [np.bincount(rows, votes * cost[rules]) for cost in costs]
            y_pred = np.round(expected_costs, 9).argmin(axis=0)[rows]
        weights = votes * (held_out.target.weights * target.population_factors[y_true])[rows]
        residuals = distributions[rules, y_pred]
        slopes = np.bincount(rules, weights * ((y_pred == codes[rules]) - residuals), len(codes))
        offset = (weights * (residuals - (y_pred == y_true[rows]))).sum()
        weight = float(weights.sum())
        accuracy = float(weights[y_pred == y_true[rows]].sum()) / (weight or 1)
        variance = weight * accuracy * (1 - accuracy)
        return _FoldResult(confidences, slopes, float(offset), weight, variance)

    def compute_gap(self, strength: float) -> float:
        """Total confidence minus the weight of the correct decisions."""
        return float((self.slopes * self.confidences.apply_strength(strength)).sum()) + self.offset


def _find_strength(compute_gap: Callable[[float], float]) -> float:
    """The root of the decreasing `compute_gap`, clamped to the range of strengths."""
    if abs(compute_gap(0.0)) <= _TOLERANCE:
        return 0.0
    limits = math.asinh(_MIN_STRENGTH), math.asinh(_MAX_STRENGTH)
    return math.sinh(find_root(lambda x: compute_gap(math.sinh(x)), *limits))


def find_root(function: Callable[[float], float], low: float, high: float) -> float:
    """Bisect a decreasing `function`. Without a root in [low, high], find the nearer bound."""
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) > 0 else (low, middle)
    return (low + high) / 2


def _get_class_codes(block: Block) -> Array:
    return np.array([block.type.values.index(rule.then) for rule in block.all_rules], np.intp)
