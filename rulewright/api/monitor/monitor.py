"""Monitor a rule file on unlabeled rows: drift, data quality and population stability."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from rulewright.api.formatting import format_percent, format_tables, to_json_data
from rulewright.api.monitor.baseline import Baseline
from rulewright.api.monitor.chunks import PERIOD_FORMATS, UNKNOWN_PERIOD, ChunkReader
from rulewright.api.monitor.counting import (
    Histograms,
    count_by_period,
    fit_binnings,
    sum_histograms,
)
from rulewright.api.monitor.metrics import Alert, InputRates, Metrics, MetricsCalculator
from rulewright.api.monitor.stability import Binning
from rulewright.api.monitor.tables import build_tables
from rulewright.core.atomic_write import write_text
from rulewright.core.errors import (
    DataError,
    OptionError,
    RecordError,
    format_suggestion,
    quote_value,
)
from rulewright.core.file_formats import check_suffix
from rulewright.data import files
from rulewright.ruleset.natural_language import describe_count
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type

_MAX_LISTED_ALERTS = 12


@dataclass(frozen=True, repr=False)
class Monitoring:
    name: str
    overall: Metrics
    periods: tuple[Metrics, ...]
    alerts: tuple[Alert, ...]  # Those of all rows, and then those of each period.
    malformed_lines: int
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.alerts

    @property
    def psi(self) -> dict[str, float]:
        """By the name of each input and of the score, worst first. Empty without a reference."""
        return {result.name: result.psi for result in self.overall.stability}

    @property
    def html(self) -> str:
        from rulewright.api.monitor.page import render_page

        return render_page(
            self.overall,
            self.periods,
            name=self.name,
            alerts=self.alerts,
            alert_lines=self._list_alert_lines(),
            notes=list(self.notes),
            tables=build_tables(self.overall, self.periods, self.alerts),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML page."""
        check_suffix(path, "html")
        write_text(path, self.html)

    def to_dict(self) -> dict[str, Any]:
        result = to_json_data(self)
        return {"ok": self.ok, **result.pop("overall"), **result}

    def to_frame(self) -> pd.DataFrame:
        """One row for each period, metric and name. The period of all rows is missing."""
        rows = [(m.period, *row) for m in (self.overall, *self.periods) for row in _list_rows(m)]
        return pd.DataFrame(rows, columns=["period", "metric", "name", "value", "expected"])

    def __str__(self) -> str:
        overall = self.overall
        counts = [describe_count(overall.rows, "row"), f"{overall.rejected:,} rejected"]
        counts.append(f"{overall.undecided:,} without a decision")
        if self.malformed_lines:
            counts.append(describe_count(self.malformed_lines, "malformed line"))
        tables = format_tables(build_tables(overall, self.periods, self.alerts).values())
        verdict = describe_count(len(self.alerts), "alert") if self.alerts else "No alerts."
        alerts = "\n  ".join([verdict, *self._list_alert_lines()])
        return "\n\n".join(filter(None, [", ".join(counts), tables, alerts]))

    def __repr__(self) -> str:
        return f"<Monitoring {self.name!r}: {self.overall.rows} rows, {len(self.alerts)} alerts>"

    def _list_alert_lines(self) -> list[str]:
        omitted_count = len(self.alerts) - _MAX_LISTED_ALERTS
        lines = list(map(str, self.alerts[:_MAX_LISTED_ALERTS]))
        return [*lines, f"and {omitted_count:,} more"] if omitted_count > 0 else lines


def monitor(
    engine: Engine,
    data: Any,
    reference: Any = None,
    *,
    time: str | None = None,
    period: str | None = None,
    max_psi: float = 0.25,
    max_invalid: float = 0.01,
    **read_options: Any,
) -> Monitoring:
    """Check `data`, a table or an audit log, for drift and invalid values. It needs no labels.

    reference    A table such as the training data, against which PSI is computed
    time         A column of dates, or of period names, by which rows are also grouped
    period       "day", "week", "month" (the default), "quarter" or "year". Without `time`, it
                 groups an audit log by the time of its entries
    max_psi      A significant shift with a higher PSI is an alert
    max_invalid  The tolerated increase in the rate of missing, unseen or invalid values
    """
    check_engine_type(engine)
    _check_options(period, max_psi=max_psi, max_invalid=max_invalid)
    binnings, reference_counts = _count_reference(engine, reference, read_options)
    reader = ChunkReader(engine.ruleset, data, read_options, time, period)
    by_period = count_by_period(engine, reader, binnings)
    if not by_period:
        raise DataError("the table has no rows", code="empty-table")
    if (time or period) and list(by_period) == [UNKNOWN_PERIOD]:
        message = f"the column {quote_value(time or 'time')} has no dates"
        raise DataError(message, "write dates like 2024-01-31.", code="invalid-value")
    groups = by_period if time or period else {}
    baseline = Baseline(engine.ruleset, reference_counts)
    calculator = MetricsCalculator(
        engine, baseline, binnings, max_psi, max_invalid, 1 + len(groups)
    )
    overall = calculator.compute(None, sum_histograms(by_period.values()))
    if (rate := reader.malformed_count / (overall.rows + reader.malformed_count)) > max_invalid:
        message = f"{format_percent(rate)} of lines are malformed"
        calculator.alerts.append(Alert("malformed", "", None, message))
    periods = tuple(calculator.compute(*group) for group in groups.items())
    alerts, notes = tuple(calculator.alerts), tuple(baseline.notes)
    return Monitoring(engine.ruleset.name, overall, periods, alerts, reader.malformed_count, notes)


def _check_options(period: object, **thresholds: object) -> None:
    if period not in (None, *PERIOD_FORMATS):
        hint = format_suggestion(period, PERIOD_FORMATS, "Choose from")
        raise OptionError(f"unknown period {quote_value(period)}", hint, code="invalid-option")
    for name, value in thresholds.items():
        if not isinstance(value, Real) or not float(value) >= 0:
            message = f"invalid {name}: expected a number of at least 0, got {quote_value(value)}"
            raise OptionError(message, code="invalid-option")


def _count_reference(
    engine: Engine, reference: Any, read_options: dict[str, Any]
) -> tuple[list[Binning], Histograms | None]:
    """Read `reference` twice: to fit the bins, and to count them."""
    if reference is None:
        return [], None
    with ExitStack() as stack:
        is_path = isinstance(reference, str | os.PathLike) and os.fspath(reference) != "-"
        is_stream = Path(reference).is_fifo() if is_path else files.is_file(reference)
        copy = files.open_seekable(reference, stack) if is_stream else None

        def create_reader() -> ChunkReader:
            if copy:
                copy.seek(0)
            return ChunkReader(engine.ruleset, copy or reference, read_options)

        try:
            binnings = fit_binnings(engine, create_reader())
            by_period = count_by_period(engine, create_reader(), binnings)
        except RecordError as error:
            raise DataError(
                f"in the reference, {error.message}", error.hint, code=error.code
            ) from None
    if not by_period:
        raise DataError("the reference has no rows", code="empty-table")
    return binnings, sum_histograms(by_period.values())


def _list_rows(metrics: Metrics) -> Iterator[tuple[str, Any, float | None, float | None]]:
    yield from (
        (name, None, getattr(metrics, name), None) for name in ("rows", "rejected", "undecided")
    )
    yield from (("psi", s.name, s.psi, None) for s in metrics.stability)
    yield from (("outcome", o.name, o.share, o.expected) for o in metrics.outcomes)
    yield from (("coverage", r.name, r.share, r.expected) for r in metrics.rules)
    for rate in fields(InputRates)[1:]:
        yield from ((rate.name, i.name, getattr(i, rate.name), None) for i in metrics.inputs)
