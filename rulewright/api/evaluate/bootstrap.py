"""Percentile bootstrap confidence intervals of the metrics.

Every metric is a function of sums over rows. The rows are dealt at random into at most
_MAX_BUCKETS buckets, and the buckets are resampled, so that the cost is one pass over the table
(Chamandy et al. 2012, "Estimating Uncertainty for Massive Data Streams").
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rulewright.api.evaluate.metrics import build_error_costs
from rulewright.api.evaluate.predictions import LabeledPredictions
from rulewright.api.evaluate.ranking import RANKING_METRICS
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block

CONFIDENCE_LEVEL = 0.95
_RESAMPLE_COUNT = 1000
_MAX_BUCKETS = 1000
_MAX_SCORE_LEVELS = 100
_MIN_ROWS = 10


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


class _Resampler:
    def __init__(self, buckets: Array, bucket_count: int) -> None:
        self.buckets, self.bucket_count = buckets, bucket_count

    def sum_rows(self, values: Array) -> Array:
        """The sum of `values` in each resample."""
        sums = np.bincount(self.buckets, values, self.bucket_count)
        return np.asarray(_draw_bucket_counts(self.bucket_count) @ sums)

    def sum_by_code(self, values: Array, codes: Array, code_count: int) -> Array:
        """The sums of `values` by `codes`, with shape (resamples, code_count)."""
        indices = self.buckets * code_count + codes
        sums = np.bincount(indices, values, self.bucket_count * code_count)
        return np.asarray(_draw_bucket_counts(self.bucket_count) @ sums.reshape(-1, code_count))


@lru_cache(maxsize=1)
def _draw_bucket_counts(bucket_count: int) -> Array:
    """How often each resample draws each bucket."""
    draws = np.random.default_rng(1).integers(bucket_count, size=(_RESAMPLE_COUNT, bucket_count))
    draws += np.arange(0, draws.size, bucket_count)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


def compute_intervals(block: Block, rows: LabeledPredictions) -> dict[str, Interval]:
    """By metric name. A metric that is undefined in half of the resamples has none."""
    tails = [(1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2]
    return {
        name: Interval(*np.quantile(values, tails).tolist())
        for name, values in resample_metrics(block, rows).items()
    }


@np.errstate(all="ignore")
def resample_metrics(block: Block, rows: LabeledPredictions) -> dict[str, Array]:
    """The defined values of each metric in seeded resamples. A row keeps its weight."""
    if (row_count := rows.y_true.size) < _MIN_ROWS:
        return {}
    count, buckets = min(row_count, _MAX_BUCKETS), np.arange(row_count)
    if row_count > count:
        buckets = np.random.default_rng(0).integers(count, size=row_count)
    decided = _Resampler(buckets if rows.decided is rows else buckets[rows.is_decided], count)
    if block.type.is_discrete:
        metrics = _resample_accuracies(block, rows, _Resampler(buckets, count))
        metrics |= _resample_losses(block, rows.decided, decided) | _resample_ranking(rows, decided)
    else:
        metrics = _resample_errors(rows.decided, decided) if rows.is_decided.any() else {}
    defined = {name: values[np.isfinite(values)] for name, values in metrics.items()}
    return {name: values for name, values in defined.items() if 2 * values.size > _RESAMPLE_COUNT}


def _resample_accuracies(
    block: Block, rows: LabeledPredictions, resampler: _Resampler
) -> dict[str, Array]:
    codes = 2 * rows.y_true + (rows.y_pred == rows.y_true)
    sums = resampler.sum_by_code(rows.weights, codes, 2 * len(block.type.values) + 2)
    correct, totals = sums[:, 1::2], sums[:, ::2] + sums[:, 1::2]
    recalls = (correct / totals)[:, :-1]
    return {
        "accuracy": correct.sum(axis=1) / totals.sum(axis=1),
        "balanced_accuracy": np.nansum(recalls, axis=1) / np.isfinite(recalls).sum(axis=1),
    }


def _resample_losses(
    block: Block, rows: LabeledPredictions, resampler: _Resampler
) -> dict[str, Array]:
    losses, weight = dict(rows.losses), resampler.sum_rows(rows.weights)
    if block.costs:
        losses["mean_cost"] = build_error_costs(block)[rows.y_true, rows.y_pred] * rows.weights
    return {name: resampler.sum_rows(values) / weight for name, values in losses.items()}


def _resample_ranking(rows: LabeledPredictions, resampler: _Resampler) -> dict[str, Array]:
    """Adjacent scores are merged, and each metric is corrected for the resulting shift."""
    if (table := rows.score_table) is None:
        return {}
    ends = table.find_quantile_levels(_MAX_SCORE_LEVELS)
    merged_levels = ends.searchsorted(np.arange(len(table.scores)))
    codes = (2 * merged_levels).take(table.row_levels) + (rows.decided.y_true == rows.positive_code)
    sums = resampler.sum_by_code(rows.decided.weights, codes, 2 * len(ends))
    exact = table.positives, table.negatives
    merged = [np.bincount(merged_levels, weights) for weights in exact]
    return {
        name: np.minimum(
            compute(sums[:, 1::2], sums[:, ::2]) + (compute(*exact) - compute(*merged)), 1
        )
        for name, compute in RANKING_METRICS.items()
    }


def _resample_errors(rows: LabeledPredictions, resampler: _Resampler) -> dict[str, Array]:
    weight = resampler.sum_rows(rows.weights)

    def resample_mean(values: Array) -> Array:
        return np.asarray(resampler.sum_rows(values * rows.weights) / weight)

    errors, deviations = rows.y_pred - rows.y_true, rows.y_true - rows.y_true[0]
    squared_error = resample_mean(errors**2)
    variance = resample_mean(deviations**2) - resample_mean(deviations) ** 2
    return {
        "r2": 1 - squared_error / np.where(variance > 0, variance, np.nan),
        "mae": resample_mean(abs(errors)),
        "rmse": np.sqrt(squared_error),
        "bias": resample_mean(errors),
    }
