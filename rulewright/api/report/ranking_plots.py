"""The ROC, precision-recall, KS and calibration plots of a score of two classes."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from rulewright.api.evaluate.metric_definitions import format_score
from rulewright.api.evaluate.metrics import ClassificationMetrics
from rulewright.api.evaluate.ranking import GainsBand, Ranking
from rulewright.api.formatting import format_label, format_percent, format_row_count
from rulewright.api.report.plots import LEFT, RIGHT, TOP, Plot, PlotAxis, PlotMarker

_BOTTOM = 240


class Figure(NamedTuple):
    title: str
    plot: Plot
    caption: str


def plot_ranking(ranking: Ranking, metrics: ClassificationMetrics) -> tuple[Figure, ...]:
    label = format_label(metrics.positive)
    other = next(format_label(c.label) for c in metrics.classes if c.label != metrics.positive)
    points = np.array([astuple(point) for point in ranking.curve])
    origin = [1, 0, 0, 0, points[0, -1]]
    _, selected, recall, fallout, precision = np.vstack([origin, points]).T

    roc = _create_plot("false positive rate", "true positive rate", diagonal=True)
    roc.lines.append(("ROC", roc.format_points(fallout, recall)))

    steps = _create_plot(f"recall of {label}", "precision")
    steps.lines.append(
        ("precision", steps.format_points(recall.repeat(2)[:-1], precision.repeat(2)[1:]))
    )
    steps.reference = steps.format_points([0, 1], [ranking.positive_rate] * 2)

    gains = _create_plot(f"rows, from the likeliest {label}", "cumulative fraction of the class")
    for name, fractions in (label, recall), (other, fallout):
        gains.lines.append((name, gains.format_points(selected, fractions)))
    gains.has_legend, index = True, abs(recall - fallout).argmax()
    gains.reference = gains.format_points([selected[index]] * 2, [recall[index], fallout[index]])

    auc, gini, ks = map(format_score, (metrics.auc, metrics.gini, metrics.ks))
    return (
        Figure(
            "ROC curve", roc, f"The area is {auc}, a Gini of {gini}. The dashed line is chance."
        ),
        Figure(
            "Precision-recall curve",
            steps,
            f"The average precision is {format_score(metrics.average_precision)}."
            " The dashed line is chance.",
        ),
        Figure(
            "Cumulative gains and KS",
            gains,
            f"The largest gap, KS, is {ks}, after {format_percent(selected[index])} of the rows.",
        ),
        Figure(
            "Calibration by decile",
            _plot_bands(ranking.gains, label),
            "On the dashed line, a band's actual rate is as predicted.",
        ),
    )


def _create_plot(x_title: str, y_title: str, high: float = 1, *, diagonal: bool = False) -> Plot:
    def format_tick(fraction: float) -> str:
        return f"{100 * fraction:.3g}%"

    x = PlotAxis(x_title, 0, high, LEFT, RIGHT, format_tick)
    return Plot(x, PlotAxis(y_title, 0, high, _BOTTOM, TOP, format_tick), diagonal)


def _plot_bands(bands: Sequence[GainsBand], label: str) -> Plot:
    maximum = max(max(band.predicted_rate, band.actual_rate) for band in bands)
    high = min(1, math.ceil(maximum * 110) / 100)
    plot = _create_plot(f"predicted rate of {label}", "actual rate", high, diagonal=True)
    for band in bands:
        x, y = plot.x.to_pixel(band.predicted_rate), plot.y.to_pixel(band.actual_rate)
        title = f"{format_row_count(band.rows)} rows: {format_percent(band.actual_rate)}"
        plot.markers.append(PlotMarker(x, y, 5, title))
    return plot
