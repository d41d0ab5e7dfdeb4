"""The tables of a monitoring result, which its text and its HTML page share."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from rulewright.api.formatting import TextTable, format_label, format_percent, format_row_count
from rulewright.api.monitor.metrics import Alert, Metrics, Share

_FLAG = "drifted"


def build_tables(
    overall: Metrics, periods: Sequence[Metrics], alerts: Sequence[Alert]
) -> dict[str, TextTable]:
    """By section id, without the empty ones."""
    stability = [
        (format_label(s.name) + " (score)" * s.is_score, f"{s.psi:.3f}", _FLAG * s.drifted)
        for s in overall.stability
    ]
    rates = [(format_label(i.name), *map(format_percent, astuple(i)[1:])) for i in overall.inputs]
    rate_header = ("input", "missing", "unseen", "out of range", "unparsable")
    tables = {
        "stability": TextTable("Population stability", ("name", "PSI", ""), stability, (0, 2)),
        "periods": _build_period_table(overall, periods, alerts),
        "outcomes": _build_share_table("Outcome mix", "outcome", overall.outcomes),
        "rules": _build_share_table("Rule coverage", "rule", overall.rules),
        "inputs": TextTable("Data quality", rate_header, rates),
    }
    return {key: table for key, table in tables.items() if table.rows}


def _build_share_table(title: str, noun: str, shares: Sequence[Share]) -> TextTable:
    rows = [
        (
            format_label(s.name),
            format_row_count(s.rows),
            format_percent(s.share),
            format_percent(s.expected),
            _FLAG * s.drifted,
        )
        for s in shares
    ]
    return TextTable(title, (noun, "rows", "share", "expected", ""), rows, (0, 4))


def _build_period_table(
    overall: Metrics, periods: Sequence[Metrics], alerts: Sequence[Alert]
) -> TextTable:
    alerted = {alert.period for alert in alerts}

    def format_cells(metrics: Metrics) -> Iterator[str]:
        yield from (format_label(metrics.period), f"{metrics.rows:,}")
        yield format_percent(metrics.rejected / metrics.rows)
        shares = {outcome.name: outcome.share for outcome in metrics.outcomes}
        yield from (format_percent(shares.get(outcome.name)) for outcome in overall.outcomes)
        if overall.stability:
            yield next((f"{s.psi:.3f}" for s in metrics.stability if s.is_score), "")
            worst = next((s for s in metrics.stability if not s.is_score), None)
            yield f"{worst.psi:.3f} {format_label(worst.name)}" if worst else ""
        yield "alert" * (metrics.period in alerted)

    header = ["period", "rows", "rejected", *(format_label(o.name) for o in overall.outcomes)]
    text_start = len(header) + bool(overall.stability)
    header += ["score PSI", "largest input PSI", ""] if overall.stability else [""]
    rows = [list(format_cells(metrics)) for metrics in periods]
    return TextTable("By period", header, rows, (0, *range(text_start, len(header))))
