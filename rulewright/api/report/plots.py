"""Plot geometry. A template renders it as SVG."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from rulewright.api.evaluate.metrics import CalibrationBin
from rulewright.api.evaluate.predictions import LabeledPredictions
from rulewright.api.formatting import format_percent, format_row_count
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Definition, Input, Term
from rulewright.runtime.backends.array import vector_evaluator

WIDTH, LEFT, RIGHT, TOP, BOTTOM_MARGIN = 440, 56, 422, 12, 42
_LINE_STYLE_COUNT = 7  # The classes t0 and on of page.css.
_CHARACTER_WIDTH, _LABEL_HEIGHT = 7.5, 15
_MAX_MARKERS = 600
_MAX_MAGNITUDE = 1e150  # Larger values would overflow the axis arithmetic.


class PlotAxis(NamedTuple):
    title: str
    low: float
    high: float
    start: float  # In pixels.
    end: float
    format_tick: Callable[[float], str] = "{:,.10g}".format

    def to_pixel(self, value: float) -> float:
        fraction = min(1, max(0, (value - self.low) / (self.high - self.low)))
        return round(self.start + fraction * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        min_step = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(min_step))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= min_step)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [(self.to_pixel(n * step), self.format_tick(n * step)) for n in steps]


class PlotMarker(NamedTuple):
    x: float
    y: float
    radius: float
    title: str = ""


class PlotLabel(NamedTuple):
    text: str  # The name of a line.
    x: float
    y: float


@dataclass
class Plot:
    x: PlotAxis
    y: PlotAxis
    diagonal: bool = False
    lines: list[tuple[str, str]] = field(default_factory=list)  # A name, and SVG points.
    markers: list[PlotMarker] = field(default_factory=list)
    histogram: str = ""  # The SVG points of the background histogram.
    reference: str = ""  # The SVG points of a dashed line.
    labels: list[PlotLabel] = field(default_factory=list)
    styles: Mapping[str, int] = field(default_factory=dict)  # By line name; by default its index.
    has_legend: bool = False

    def get_style(self, name: str) -> int:
        return self.styles.get(name, [n for n, _ in self.lines].index(name)) % _LINE_STYLE_COUNT

    @property
    def size(self) -> tuple[float, float]:
        return WIDTH, self.y.start + BOTTOM_MARGIN

    def format_points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        pixels = zip(map(self.x.to_pixel, xs), map(self.y.to_pixel, ys), strict=True)
        return " ".join(f"{x:g},{y:g}" for x, y in pixels)


def _compute_axis_range(values: Iterable[float]) -> tuple[float, float]:
    finite = [value for value in values if abs(value) < _MAX_MAGNITUDE] or [0.0]
    low, high = min(finite), max(finite)
    margin = max((high - low) * 0.08, abs(low) * 1e-9, 1e-12) if high > low else abs(low) / 2 + 1
    return low - margin, high + margin


def _get_breakpoints(term: Term) -> Sequence[float]:
    """The x values that delimit the changes in a term's membership function."""
    if term.shape in ("triangle", "trapezoid"):
        return term.parameters
    slope, *centers = term.parameters
    return [center + side * 4 / abs(slope) for center in centers for side in (-1, 0, 1)]


def assign_term_styles(declarations: Sequence[Input | Definition]) -> dict[str, int]:
    """A line style for each term name, by greedy coloring: the terms of one plot differ."""
    plots, styles = [[term.name for term in d.terms] for d in declarations], dict[str, int]()
    for name in dict.fromkeys(name for names in plots for name in names):
        used = {styles.get(other) for names in plots if name in names for other in names}
        styles[name] = next(style for style in count() if style not in used)
    return styles


def _place_labels(positions: Iterable[tuple[float, str]]) -> list[PlotLabel]:
    """Center each text on its x, in the lowest free row. `y` is that row's offset."""
    labels, row_ends = [], dict[int, float]()
    for position, text in sorted(positions):
        half_width = min(len(text) * _CHARACTER_WIDTH, WIDTH) / 2
        x = min(max(position, half_width), WIDTH - half_width)
        row = next(row for row in count() if row_ends.get(row, 0) <= x - half_width)
        row_ends[row] = x + half_width + _CHARACTER_WIDTH
        labels.append(PlotLabel(text, round(x, 1), row * _LABEL_HEIGHT))
    return labels


def plot_memberships(
    declaration: Input | Definition, values: Array | None, styles: Mapping[str, int]
) -> Plot:
    """Plot each term's membership function over the histogram of `values`."""
    breakpoints = [x for t in declaration.terms for x in _get_breakpoints(t) if math.isfinite(x)]
    present = np.empty(0) if values is None else values[np.isfinite(values)].astype(float)
    quantiles = np.quantile(present, [0.02, 0.98]) if present.size else ()
    low, high = _compute_axis_range([*breakpoints, *quantiles])
    x_axis = PlotAxis(declaration.name, low, high, LEFT, RIGHT)
    # Sample both sides of each breakpoint, so that a step is vertical.
    corners = [np.nextafter(breakpoints, side) for side in (-np.inf, np.inf)]
    xs = np.unique(np.concatenate([np.linspace(low, high, 120), breakpoints, *corners]))
    memberships = vector_evaluator.compute_memberships(declaration.terms, xs)
    curves = {term.name: ys for term, ys in zip(declaration.terms, memberships, strict=True)}
    plateaus = {name: xs[ys >= 0.95 * ys.max()] for name, ys in curves.items()}
    labels = _place_labels((x_axis.to_pixel(p[[0, -1]].mean()), n) for n, p in plateaus.items())
    baseline = _LABEL_HEIGHT + max(label.y for label in labels)
    y_axis = PlotAxis("membership", 0, 1, baseline + 150, baseline + 10)
    plot = Plot(x_axis, y_axis, styles=styles)
    plot.labels = [label._replace(y=baseline - label.y) for label in labels]
    plot.lines = [(name, plot.format_points(xs, ys)) for name, ys in curves.items()]
    counts, edges = np.histogram(present, 30, (low, high))
    if counts.any():
        heights = np.pad(counts.repeat(2) / counts.max() * 0.8, 1)
        plot.histogram = plot.format_points(edges.repeat(2), heights)
    return plot


def plot_calibration(bins: Sequence[CalibrationBin]) -> Plot:
    low = math.floor(min((min(b.confidence, b.accuracy) for b in bins), default=0) * 10) / 10
    low, format_tick = min(low, 0.5), "{:.0%}".format
    x = PlotAxis("confidence", low, 1, LEFT, RIGHT, format_tick)
    y = PlotAxis("accuracy", low, 1, 230, TOP, format_tick)
    max_rows = max((b.rows for b in bins), default=1)
    markers = [
        PlotMarker(
            x.to_pixel(b.confidence),
            y.to_pixel(b.accuracy),
            round(3 + 8 * math.sqrt(b.rows / max_rows), 1),
            f"{format_row_count(b.rows)} rows at {format_percent(b.confidence)}:"
            f" {format_percent(b.accuracy)} correct",
        )
        for b in bins
    ]
    return Plot(x, y, diagonal=True, markers=markers)


def plot_predictions(rows: LabeledPredictions) -> Plot:
    """Plot predicted against actual values, for evenly spaced rows."""
    rows = rows.filter_rows(np.isfinite(rows.y_pred))
    rows = rows.take(np.arange(0, rows.y_true.size, rows.y_true.size // _MAX_MARKERS + 1))
    low, high = _compute_axis_range([*rows.y_true, *rows.y_pred])
    x, y = PlotAxis("actual", low, high, LEFT, RIGHT), PlotAxis("predicted", low, high, 260, TOP)
    pairs = zip(rows.y_true.tolist(), rows.y_pred.tolist(), strict=True)
    markers = [PlotMarker(x.to_pixel(a), y.to_pixel(b), 2.5) for a, b in pairs]
    return Plot(x, y, diagonal=True, markers=markers)
