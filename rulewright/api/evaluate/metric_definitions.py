"""The name, title, format and direction of each scalar metric."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from rulewright.api.evaluate.metrics import BlockMetrics
from rulewright.api.formatting import PLACEHOLDER, format_metric, format_percent


class MetricDefinition(NamedTuple):
    title: str
    description: str | None  # `None` if another table of the evaluation shows the metric.
    format_value: Callable[[float | None], str]
    sort_key: Callable[[float], float]  # Ascending from the best value.


def format_score(score: float | None) -> str:
    """Format a score whose range is about 0 to 1."""
    return PLACEHOLDER if score is None else f"{score:.3f}"


def _define_score(
    title: str, description: str | None, format_value: Callable[[float | None], str] = format_score
) -> MetricDefinition:
    return MetricDefinition(title, description, format_value, lambda value: -value)


def _define_loss(
    title: str, description: str | None, format_value: Callable[[float | None], str] = format_metric
) -> MetricDefinition:
    return MetricDefinition(title, description, format_value, abs)


_CLASS_METRICS = ("precision", "recall", "f1")
METRICS = {
    "accuracy": _define_score("Accuracy", "the majority baseline is {baseline}", format_percent),
    "balanced_accuracy": _define_score("Balanced accuracy", "the mean recall", format_percent),
    "auc": _define_score("ROC AUC", "0.5 is chance, 1 is best"),
    "gini": _define_score("Gini", "2 x AUC - 1"),
    "ks": _define_score("KS", "the largest gap between the classes' distributions"),
    "average_precision": _define_score("Average precision", "for {label}"),
    "brier": _define_loss("Brier score", "0 is best, 2 is worst", format_score),
    "log_loss": _define_loss("Log loss", "0 is best", format_score),
    "mean_cost": _define_loss("Mean cost", "of a decision"),
    "calibration_error": _define_loss("Calibration error", None, format_percent),
    **{name: _define_score(name.capitalize(), None, format_percent) for name in _CLASS_METRICS},
    "r2": _define_score("R2", "0 is always the mean, 1 is best"),
    "mae": _define_loss("Mean absolute error", ""),
    "rmse": _define_loss("Root mean square error", ""),
    "bias": _define_loss("Bias", "the mean of predicted minus actual"),
    "largest_error": _define_loss("Largest error", ""),
}


def get_metric_values(scores: BlockMetrics) -> dict[str, float | None]:
    """Precision, recall and F1 are the positive class's, or else means over the present classes."""
    values = dict(vars(scores.classification or scores.regression))
    if metrics := scores.classification:
        classes = [
            c for c in metrics.classes if metrics.positive in (None, c.label) and c.f1 is not None
        ]
        for name in _CLASS_METRICS:
            values[name] = fmean(getattr(c, name) or 0 for c in classes) if classes else None
    return {name: values[name] for name in METRICS if name in values}
