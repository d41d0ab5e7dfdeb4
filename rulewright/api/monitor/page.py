"""Render a monitoring result as a self-contained HTML page."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulewright.api import formatting
from rulewright.api.monitor.chunks import UNKNOWN_PERIOD
from rulewright.api.monitor.metrics import Metrics
from rulewright.api.report import templating
from rulewright.api.report.plots import LEFT, RIGHT, TOP, Plot, PlotAxis
from rulewright.ruleset.syntax.printer import format_expression

_MAX_LINES = 7  # The number of line colors.
_PLOT_BOTTOM = 190


def render_page(overall: Metrics, periods: Sequence[Metrics], **context: Any) -> str:
    environment = templating.create_environment("rulewright.api.monitor", "rulewright.api.report")
    environment.filters.update(
        {name: value for name, value in vars(formatting).items() if name.startswith("format_")}
    )
    environment.filters["format_expression"] = format_expression  # The report's macros name it.
    plots = _plot_trends([m for m in periods if m.period != UNKNOWN_PERIOD])
    return environment.get_template("monitor.html").render(overall=overall, plots=plots, **context)


def _plot_trends(periods: Sequence[Metrics]) -> dict[str, Plot]:
    if len(periods) < 2:
        return {}
    psi = [{s.name: s.psi for s in m.stability} for m in periods]
    outcomes = [{o.name: o.share for o in m.outcomes} for m in periods]
    coverage = [{r.name: r.share for r in m.rules} for m in periods]
    rates = [
        {"rejected": m.rejected / m.rows, "no decision": m.undecided / m.rows}
        | {f"{i.name} missing": i.missing for i in m.inputs}
        | {f"{i.name} unseen": i.unseen for i in m.inputs}
        for m in periods
    ]
    series: dict[str, Sequence[Mapping[Any, float | None]]] = {
        "PSI": psi,
        "Outcome mix": outcomes,
        "Rule coverage": coverage,
        "Data quality": rates,
    }
    labels = [str(metrics.period) for metrics in periods]
    plots = {title: _plot_lines(title, labels, values) for title, values in series.items()}
    return {title: plot for title, plot in plots.items() if plot.lines}


def _plot_lines(
    title: str, labels: Sequence[str], values: Sequence[Mapping[Any, float | None]]
) -> Plot:
    """A line for each of the keys of `values` that vary most."""
    lines: dict[Any, dict[int, float]] = {}
    for index, period_values in enumerate(values):
        for key, value in period_values.items():
            if value is not None:
                lines.setdefault(key, {})[index] = value
    ranked = sorted(lines.items(), key=lambda item: min(item[1].values()) - max(item[1].values()))
    lines = dict([item for item in ranked if any(item[1].values())][:_MAX_LINES])
    high = max((max(line.values()) for line in lines.values()), default=1) * 1.05
    is_psi = title == "PSI"

    def format_period(position: float) -> str:
        return "" if position % 1 else labels[int(position)]

    def format_tick(value: float) -> str:
        return f"{value:.3g}" if is_psi else f"{value * 100:.3g}%"

    x = PlotAxis("period", -0.4, len(labels) - 0.6, LEFT, RIGHT, format_period)
    y = PlotAxis("PSI" if is_psi else "share of rows", 0, high, _PLOT_BOTTOM, TOP, format_tick)
    plot = Plot(x, y)
    for key, line in lines.items():
        plot.lines.append((formatting.format_label(key), plot.format_points(line, line.values())))
    return plot
