"""Classification and regression metrics. An undefined metric is `None`."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from rulewright.api.evaluate.predictions import LabeledPredictions
from rulewright.api.evaluate.ranking import RANKING_METRICS, compute_auc
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block, Value
from rulewright.ruleset.ir.hit_policies import build_cost_matrix

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class ClassMetrics:
    label: Value
    rows: float
    decided: float  # The weight of the rows predicted as `label`.
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class CalibrationBin:
    """The mean confidence and the accuracy of the predictions in one confidence bin."""

    rows: float
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class ClassificationMetrics:
    """Rows without a decision count as errors, but are excluded from probability metrics."""

    accuracy: float
    accuracy_when_decided: float | None
    baseline: float  # The accuracy of predicting the majority class.
    balanced_accuracy: float | None
    brier: float | None  # Summed over the classes, so from 0 to 2.
    log_loss: float | None
    mean_cost: float | None  # If the block has costs.
    classes: tuple[ClassMetrics, ...]
    confusion: list[list[float]]  # [actual][predicted], plus undeclared class and no decision.
    calibration: tuple[CalibrationBin, ...]
    calibration_error: float | None
    auc: float | None = None  # For more than two classes, the mean of one against the rest.
    positive: Value | None = None  # This and the rest are for two classes.
    gini: float | None = None
    ks: float | None = None
    average_precision: float | None = None


@dataclass(frozen=True)
class RegressionMetrics:
    """Error metrics over the rows that have a decision."""

    mae: float | None = None
    rmse: float | None = None
    r2: float | None = None
    bias: float | None = None  # The mean of predicted minus actual.
    largest_error: float | None = None


@dataclass(frozen=True)
class BlockMetrics:
    rows: int
    undecided: int  # A missing value, or a conflict under `unique`, prevented a decision.
    without_class: int  # No rule fired, and there is no `otherwise`.
    classification: ClassificationMetrics | None
    regression: RegressionMetrics | None


def safe_divide(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator > 0 else None


def compute_metrics(block: Block, rows: LabeledPredictions) -> BlockMetrics:
    is_discrete, undecided_count = block.type.is_discrete, int(np.count_nonzero(rows.is_undecided))
    return BlockMetrics(
        rows.y_true.size,
        undecided_count,
        rows.y_true.size - rows.decided.y_true.size - undecided_count,
        _compute_classification_metrics(block, rows) if is_discrete else None,
        None if is_discrete else _compute_regression_metrics(rows.decided),
    )


def build_error_costs(block: Block) -> Array:
    """The costs by [actual, predicted] class. The last row is for an undeclared class."""
    return np.vstack([np.array(build_cost_matrix(block)).T, np.ones(len(block.type.values))])


def _compute_classification_metrics(
    block: Block, rows: LabeledPredictions
) -> ClassificationMetrics:
    labels, size = block.type.values, len(block.type.values) + 1
    flat_indices = rows.y_true * size + np.where(rows.is_decided, rows.y_pred, len(labels))
    confusion = np.bincount(flat_indices, rows.weights, size**2).reshape(size, size)
    actual, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    correct = confusion.diagonal()[:-1]
    classes = []
    for code, label in enumerate(labels):
        support, positives, tp = actual.item(code), predicted.item(code), correct[code]
        precision, recall = safe_divide(tp, positives), safe_divide(tp, support)
        f1 = safe_divide(2 * tp, support + positives)
        classes.append(ClassMetrics(label, support, positives, precision, recall, f1))
    recalls = [metrics.recall for metrics in classes if metrics.recall is not None]
    weight, bins = predicted[:-1].sum(), _compute_calibration(rows.decided)
    calibration_error = sum(b.rows * abs(b.accuracy - b.confidence) for b in bins)
    costs, losses = build_error_costs(block), rows.decided.losses
    return ClassificationMetrics(
        accuracy=float(correct.sum() / actual.sum()),
        accuracy_when_decided=safe_divide(correct.sum(), weight),
        baseline=float(actual[:-1].max() / actual.sum()),
        balanced_accuracy=safe_divide(sum(recalls), len(recalls)),
        brier=safe_divide(losses["brier"].sum(), weight),
        log_loss=safe_divide(losses["log_loss"].sum(), weight),
        mean_cost=safe_divide((confusion[:, :-1] * costs).sum(), weight) if block.costs else None,
        classes=tuple(classes),
        confusion=confusion.astype(float).tolist(),
        calibration=bins,
        calibration_error=safe_divide(calibration_error, weight),
        positive=None if rows.positive_code is None else labels[rows.positive_code],
        **_compute_ranking_metrics(rows, len(labels)),
    )


def _compute_ranking_metrics(rows: LabeledPredictions, class_count: int) -> dict[str, float]:
    if table := rows.score_table:
        weights = table.positives, table.negatives
        return {name: float(compute(*weights)) for name, compute in RANKING_METRICS.items()}
    tables = map(rows.decided.tabulate_class, range(class_count) if class_count > 2 else ())
    areas = [float(compute_auc(t.positives, t.negatives)) for t in tables if t.has_both_classes]
    return {"auc": fmean(areas)} if areas else {}


def _compute_calibration(rows: LabeledPredictions) -> tuple[CalibrationBin, ...]:
    confidence = rows.select_probabilities(rows.y_pred)
    scaled = (confidence * _CALIBRATION_BINS).round(9)  # Rounding error must not select the bin.
    bins = np.minimum(scaled, _CALIBRATION_BINS - 1).astype(np.intp)
    sums = [
        np.bincount(bins, rows.weights * values).tolist()
        for values in (1, confidence, rows.y_pred == rows.y_true)
    ]
    return tuple(
        CalibrationBin(weight, confidence_sum / weight, correct / weight)
        for weight, confidence_sum, correct in zip(*sums, strict=True)
        if weight
    )


def _compute_regression_metrics(rows: LabeledPredictions) -> RegressionMetrics:
    if not rows.y_true.size:
        return RegressionMetrics()

    total_weight = rows.weights.sum()

    def compute_mean(values: Array) -> float:
        return float(values @ rows.weights / total_weight)

    errors = rows.y_pred - rows.y_true
    variance = compute_mean((rows.y_true - compute_mean(rows.y_true)) ** 2)
    squared_error = compute_mean(errors**2)
    unexplained = safe_divide(squared_error, variance)
    return RegressionMetrics(
        mae=compute_mean(abs(errors)),
        rmse=math.sqrt(squared_error),
        r2=None if unexplained is None or not np.ptp(rows.y_true) else 1 - unexplained,
        bias=compute_mean(errors),
        largest_error=float(abs(errors).max()),
    )
