"""How well a score ranks one class above the others: curves, their summaries and a gains table.

The `compute_` functions take the weights of the positive and of the negative rows at each distinct
score, highest score first, along the last axis. They give NaN if a class is absent.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from rulewright.core.arrays import Array
from rulewright.data.quantiles import find_quantile_indices
from rulewright.ruleset.ast import Block, Value
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy

_GAINS_BAND_COUNT = 10
_MAX_CURVE_POINTS = 200


class ScoreTable(NamedTuple):
    scores: Array  # Distinct, in descending order.
    positives: Array
    negatives: Array
    row_levels: Array  # Each row's index in `scores`.

    @property
    def has_both_classes(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    def find_quantile_levels(self, count: int) -> Array:
        """The last level of each of at most `count` ranges, which resolve both classes alike."""
        if len(self.scores) <= count:
            return np.arange(len(self.scores))
        mass = self.positives / self.positives.sum() + self.negatives / self.negatives.sum()
        return _find_range_ends(mass, count)


@dataclass(frozen=True)
class CurvePoint:
    """The result of selecting the rows whose probability is at least `threshold`."""

    threshold: float
    selection_rate: float
    true_positive_rate: float  # The recall.
    false_positive_rate: float
    precision: float


@dataclass(frozen=True)
class GainsBand:
    """A range of probabilities. The cumulative values include the bands above it."""

    min_probability: float
    max_probability: float
    rows: float
    positives: float
    predicted_rate: float
    actual_rate: float
    lift: float
    cumulative_fraction: float
    cumulative_gain: float
    cumulative_lift: float
    ks: float
    score_range: tuple[float, float] | None = None  # In the points of a scorecard.


@dataclass(frozen=True)
class Ranking:
    block: str  # The block whose probabilities rank the rows.
    positive_rate: float
    curve: tuple[CurvePoint, ...]  # Of the ROC, precision-recall and gains curves.
    gains: tuple[GainsBand, ...]


def tabulate_scores(scores: Array, is_positive: Array, weights: Array) -> ScoreTable:
    """Scores that are equal to 12 decimal places are tied."""
    codes, distinct = pd.factorize(scores)  # Rules give few scores, so hashing beats sorting.
    negated, levels = np.unique(-distinct.round(12), return_inverse=True)
    row_levels = levels.take(codes)
    sums = np.bincount(2 * row_levels + is_positive, weights, 2 * negated.size)
    return ScoreTable(0.0 - negated, sums[1::2], sums[::2], row_levels)


@np.errstate(invalid="ignore")
def _to_fractions(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def compute_auc(positives: Array, negatives: Array) -> Array:
    """ROC AUC as the Mann-Whitney statistic. A tie counts half."""
    outranking = positives.cumsum(axis=-1) - positives / 2
    pair_weight = positives.sum(axis=-1) * negatives.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray((negatives * outranking).sum(axis=-1) / pair_weight)


def compute_gini(positives: Array, negatives: Array) -> Array:
    return np.asarray(2 * compute_auc(positives, negatives) - 1)


def compute_ks(positives: Array, negatives: Array) -> Array:
    """The two-sample Kolmogorov-Smirnov statistic."""
    return np.asarray(abs(_compute_separation(positives, negatives)).max(axis=-1))


def _compute_separation(positives: Array, negatives: Array) -> Array:
    return np.asarray((_to_fractions(positives) - _to_fractions(negatives)).cumsum(axis=-1))


def compute_average_precision(positives: Array, negatives: Array) -> Array:
    """The area under the precision-recall step function."""
    selected = (positives + negatives).cumsum(axis=-1)
    precisions = positives.cumsum(axis=-1) / np.where(selected > 0, selected, 1)
    return np.asarray((_to_fractions(positives) * precisions).sum(axis=-1))


RANKING_METRICS = {
    "auc": compute_auc,
    "gini": compute_gini,
    "ks": compute_ks,
    "average_precision": compute_average_precision,
}


def build_ranking(block: Block, positive: Value, table: ScoreTable) -> Ranking:
    positive_rate = float(table.positives.sum() / (table.positives + table.negatives).sum())
    gains = _build_gains(table)
    if get_hit_policy(block).is_additive:
        gains = tuple(_add_score_range(band, block, positive) for band in gains)
    return Ranking(block.name, positive_rate, _build_curve(table), gains)


def _add_score_range(band: GainsBand, block: Block, positive: Value) -> GainsBand:
    """Invert the logistic function. A probability of 0 or 1, as from a policy, has no score."""
    slope = block.scale if positive == find_scored_class(block) else -block.scale
    scores = block.offset + slope * logit([band.min_probability, band.max_probability])
    low, high = (np.sort(scores).round(2) + 0.0).tolist()
    return replace(band, score_range=(low, high)) if np.isfinite(scores).all() else band


def _build_curve(table: ScoreTable) -> tuple[CurvePoint, ...]:
    """Thinned to about _MAX_CURVE_POINTS, which include that of the KS statistic."""
    ks_level = abs(_compute_separation(table.positives, table.negatives)).argmax()
    levels = np.union1d(table.find_quantile_levels(_MAX_CURVE_POINTS), [ks_level])
    positives, negatives = table.positives.cumsum()[levels], table.negatives.cumsum()[levels]
    selected = positives + negatives
    rates = (weights / weights[-1] for weights in (selected, positives, negatives))
    columns = np.array([table.scores[levels], *rates, positives / selected])
    return tuple(CurvePoint(*point) for point in columns.T.tolist())


def _build_gains(table: ScoreTable) -> tuple[GainsBand, ...]:
    """Deciles of the weight. Tied rows share a band, so there can be fewer than ten."""
    weights = table.positives + table.negatives
    ends = _find_range_ends(weights, _GAINS_BAND_COUNT)
    starts = np.append(0, ends[:-1] + 1)
    rows, positives, negatives, expected = (
        np.add.reduceat(column, starts)
        for column in (weights, table.positives, table.negatives, weights * table.scores)
    )
    fractions, gains = _to_fractions(rows), _to_fractions(positives)
    columns = [
        *(table.scores[ends], table.scores[starts], rows, positives),
        *(expected / rows, positives / rows, gains / fractions),
        *(fractions.cumsum(), gains.cumsum(), gains.cumsum() / fractions.cumsum()),
        abs(_compute_separation(positives, negatives)),
    ]
    return tuple(GainsBand(*band) for band in np.array(columns).T.round(12).tolist())


def _find_range_ends(weights: Array, count: int) -> Array:
    # The tolerance keeps rounding error from moving an end that is exactly on a quantile.
    ends = find_quantile_indices(weights, np.arange(1, count) - 1e-9, count)
    return np.union1d(ends, [len(weights) - 1])
