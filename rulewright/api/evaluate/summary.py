"""Format an evaluation as text tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulewright.api.evaluate.bootstrap import CONFIDENCE_LEVEL, Interval
from rulewright.api.evaluate.decisions import DecisionBand
from rulewright.api.evaluate.drift import RuleMetrics
from rulewright.api.evaluate.groups import GroupRate
from rulewright.api.evaluate.metric_definitions import METRICS, format_score, get_metric_values
from rulewright.api.evaluate.metrics import BlockMetrics, ClassificationMetrics, safe_divide
from rulewright.api.evaluate.output_metrics import OutputMetrics
from rulewright.api.evaluate.ranking import Ranking
from rulewright.api.formatting import (
    TextTable,
    format_label,
    format_metric,
    format_percent,
    format_row_count,
)
from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.printer import format_value

_MAX_MISMATCHES = 20
_RATE_TITLES = {
    "error_rate": "error rate",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "mae": "mean absolute error",
}


class MetricRow(NamedTuple):
    name: str
    value: str
    description: str = ""
    interval: str = ""


def list_metrics(scores: BlockMetrics, intervals: Mapping[str, Interval]) -> list[MetricRow]:
    rows, c = list[MetricRow](), scores.classification
    context = (
        {"baseline": format_percent(c.baseline), "label": format_label(c.positive)} if c else {}
    )
    for name, value in get_metric_values(scores).items():
        title, description, format_cell, _ = METRICS[name]
        if description is None or (value is None and rows):
            continue
        if name == "auc" and c and c.positive is None:
            description = "the mean of each class against the rest"
        bounds = intervals.get(name) if value is not None else None
        interval = f"{format_cell(bounds.low)} to {format_cell(bounds.high)}" if bounds else ""
        rows.append(MetricRow(title, format_cell(value), description.format(**context), interval))
    if c and (scores.undecided or scores.without_class):
        rows.append(MetricRow("Accuracy when decided", format_percent(c.accuracy_when_decided)))
    if scores.undecided:
        rows.append(
            MetricRow(
                "Undecided", f"{scores.undecided:,}", "a value was missing, or rules conflict"
            )
        )
    if scores.without_class:
        rows.append(MetricRow("Without class", f"{scores.without_class:,}", "no rule fired"))
    return rows


def build_metric_table(
    title: str, scores: BlockMetrics, intervals: Mapping[str, Interval]
) -> TextTable:
    metrics = list_metrics(scores, intervals)
    if not intervals:
        return TextTable(title, (), [metric[:3] for metric in metrics], (0, 2))
    rows = [[m.name, m.value, m.interval, m.description] for m in metrics]
    return TextTable(title, ["", "", f"{CONFIDENCE_LEVEL:.0%} interval", ""], rows, (0, 3))


def build_gains_table(ranking: Ranking, positive: Value | None) -> TextTable:
    label = format_label(positive)
    rows = [
        [
            " to ".join(dict.fromkeys(map(format_percent, (b.min_probability, b.max_probability)))),
            *map(format_row_count, (b.rows, b.positives)),
            *map(format_percent, (b.predicted_rate, b.actual_rate)),
            f"{b.lift:.2f}",
            *map(format_percent, (b.cumulative_fraction, b.cumulative_gain)),
            f"{b.cumulative_lift:.2f}",
            format_score(b.ks),
        ]
        for b in ranking.gains
    ]
    header = ["probability", "rows", label, "predicted", "actual", "lift"]
    header += ["cum. rows", "cum. gain", "cum. lift", "KS"]
    if not any(band.score_range for band in ranking.gains):
        return TextTable(f"Gains and lift for {label}", header, rows)
    for row, band in zip(rows, ranking.gains, strict=True):
        row[0] = " to ".join(dict.fromkeys(map(format_value, band.score_range or ()))) or row[0]
    return TextTable(f"Gains and lift for {label}", ["score", *header[1:]], rows)


def build_decision_table(bands: Sequence[DecisionBand], positive: Value | None) -> TextTable:
    header = ["decision", "rows", "selection rate", f"actual rate ({format_label(positive)})"]
    header = header[:-1] if positive is None else header
    rows = [
        [
            format_label(band.label),
            format_row_count(band.rows),
            *map(format_percent, (band.selection_rate, band.positive_rate)),
        ][: len(header)]
        for band in bands
    ]
    return TextTable("Final decisions", header, rows)


def build_output_table(outputs: Sequence[OutputMetrics]) -> TextTable:
    rows = [
        [
            format_label(o.name),
            f"{o.rows:,}",
            f"{o.failed:,}",
            format_percent(o.accuracy),
            format_metric(o.mae),
        ]
        for o in outputs
    ]
    return TextTable(
        "Outputs", ["output", "rows", "failed", "accuracy", "mean absolute error"], rows
    )


def build_mismatch_table(outputs: Sequence[OutputMetrics]) -> TextTable:
    mismatches = [(output.name, mismatch) for output in outputs for mismatch in output.mismatches]
    rows = [
        [str(m.row), format_label(name), format_value(m.expected), format_value(m.actual)]
        for name, m in sorted(mismatches, key=lambda pair: pair[1].row)[:_MAX_MISMATCHES]
    ]
    total = sum(output.failed for output in outputs)
    title = "Mismatches" + f" (the first {len(rows)} of {total:,})" * (total > len(rows))
    return TextTable(title, ["row", "output", "expected", "actual"], rows, (1, 2, 3))


def build_confusion_table(metrics: ClassificationMetrics) -> TextTable:
    names = [format_label(scores.label) for scores in metrics.classes]
    no_decision = any(row[-1] for row in metrics.confusion)
    header = [*names, format_label(None)] if no_decision else names
    actual = [*names, "(another class)"] if any(metrics.confusion[-1]) else names
    rows = [
        [name, *map(format_row_count, row[: len(header)])]
        for name, row in zip(actual, metrics.confusion, strict=False)
    ]
    return TextTable("Confusion matrix", ["actual \\ predicted", *header], rows)


def build_class_table(metrics: ClassificationMetrics) -> TextTable:
    rows = []
    for c in metrics.classes:
        rates = map(format_percent, (c.precision, c.recall, c.f1))
        rows.append([format_label(c.label), format_row_count(c.rows), *rates])
    return TextTable("Classes", ["class", "rows", "precision", "recall", "F1"], rows)


def build_calibration_table(metrics: ClassificationMetrics) -> TextTable:
    rows = [
        [format_percent(b.confidence), format_percent(b.accuracy), format_row_count(b.rows)]
        for b in metrics.calibration
    ]
    title = f"Calibration (expected calibration error {format_percent(metrics.calibration_error)})"
    return TextTable(title, ["confidence", "accuracy", "rows"], rows, ())


def build_rule_table(scores: BlockMetrics, rule_scores: Sequence[RuleMetrics]) -> TextTable:
    is_regression = scores.regression is not None
    rows = [
        [
            format_label(r.id),
            *([] if is_regression else [format_label(r.label)]),
            format_row_count(r.rows),
            format_percent(r.coverage),
            format_percent(r.claimed_coverage),
            format_metric(r.mean) if is_regression else format_percent(r.precision),
            format_metric(r.claimed_mean) if is_regression else format_percent(r.claimed_precision),
            ", ".join(r.drift),
        ]
        for r in rule_scores
    ]
    text_columns, metric = (["rule"], "mean") if is_regression else (["rule", "class"], "precision")
    header = [*text_columns, "rows", "coverage", "expected", metric, "expected", "drift"]
    title = f"Rules ({sum(bool(r.drift) for r in rule_scores) or 'none'} drifted)"
    return TextTable(title, header, rows, (*range(len(text_columns)), len(header) - 1))


def build_group_table(
    overall: BlockMetrics, by_value: Mapping[str, BlockMetrics], column: str
) -> TextTable:
    rows = [
        [_format_group_name(name), *_format_group_metrics(scores).values()]
        for name, scores in by_value.items()
    ]
    header = [format_label(column), *_format_group_metrics(overall)]
    return TextTable("Fairness by group", header, rows)


def build_ratio_table(by_value: Mapping[str, Sequence[GroupRate]], column: str) -> TextTable:
    def format_title(rate: GroupRate) -> str:
        if rate.metric == "selection_rate":
            return f"selected ({format_label(rate.label)})"
        return _RATE_TITLES[rate.metric]

    def format_rate(rate: GroupRate) -> str:
        value = (format_metric if rate.metric == "mae" else format_percent)(rate.value)
        return value if rate.ratio is None else f"{value} ({rate.ratio:.2f})"

    header = [format_label(column), *map(format_title, next(iter(by_value.values())))]
    rows = [[_format_group_name(n), *map(format_rate, rates)] for n, rates in by_value.items()]
    return TextTable("Rates by group (and their ratio to the highest)", header, rows)


def _format_group_name(name: str) -> str:
    """Quoted only if it has characters that would break a line of the table."""
    return (name if name.isprintable() else format_label(name)) or "(missing)"


def _format_group_metrics(scores: BlockMetrics) -> dict[str, str]:
    no_decision = scores.undecided + scores.without_class
    cells = {"rows": f"{scores.rows:,}", "no decision": f"{no_decision:,}"}
    if r := scores.regression:
        cells |= {"mean absolute error": format_metric(r.mae), "bias": format_metric(r.bias)}
    if c := scores.classification:
        cells |= {"accuracy": format_percent(c.accuracy), "Brier": format_score(c.brier)}
        cells["ROC AUC"] = format_score(c.auc)
        weight = sum(map(sum, c.confusion))
        for entry in (e for e in c.classes if c.positive in (None, e.label)):
            label = format_label(entry.label)
            cells[f"predicted rate ({label})"] = format_percent(safe_divide(entry.decided, weight))
            cells[f"actual rate ({label})"] = format_percent(safe_divide(entry.rows, weight))
    return cells
