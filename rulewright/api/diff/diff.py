"""Compare two rule files: their declarations and, on a table, their decisions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rulewright.api.diff.decision_changes import DecisionChanges, find_decision_changes
from rulewright.api.diff.output_changes import OutputChange
from rulewright.api.diff.rule_changes import DeclarationChange, find_changes
from rulewright.api.evaluate.labeled_data import read_used_columns
from rulewright.api.formatting import (
    PLACEHOLDER,
    TextTable,
    format_label,
    format_metric,
    format_percent,
    format_row_numbers,
    format_tables,
    to_json_data,
)
from rulewright.api.output_values import OutputValue
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type

_MAX_TRANSITIONS = 20


@dataclass(frozen=True, repr=False)
class Diff:
    changes: tuple[DeclarationChange, ...]
    flips: DecisionChanges | None  # None without a table.
    block: str | None = None  # The last block of the new file, whose label `flips` counts.

    @property
    def can_flip(self) -> bool:
        """False if the two files are guaranteed to give every record the same outputs."""
        return any(change.can_flip for change in self.changes)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-serializable data."""
        return {"can_flip": self.can_flip, **to_json_data(self)}

    def __repr__(self) -> str:
        lines = [line for change in self.changes for line in _format_change(change)]
        lines = [*(lines or ["No changes."]), *_format_decision_changes(self.flips)]
        if self.flips and any(output.name != self.block for output in self.flips.outputs):
            lines += ["", format_tables([_build_output_table(self.flips)])]
        return "\n".join(lines)


def diff(
    old: Engine, new: Engine, data: Any = None, target: str | None = None, **read_options: Any
) -> Diff:
    """List the changes from `old` to `new`. If `data` has labels, both are also scored."""
    check_engine_type(old, new)
    changes = list(find_changes(old.ruleset, new.ruleset))
    if data is None:
        return Diff(tuple(changes), None, new.ruleset.answer.name)
    frame = read_used_columns([old.ruleset, new.ruleset], data, [target], **read_options)
    flips, changes = find_decision_changes(old, new, frame, changes, target, **read_options)
    return Diff(tuple(changes), flips, new.ruleset.answer.name)


def _format_change(change: DeclarationChange) -> Iterator[str]:
    title = f"{change.what} {format_label(change.name)}"
    if change.within is not None:
        title += f" of {format_label(change.within)}"
    details = []
    if change.old_name not in (None, change.name):
        details.append(f"was {format_label(change.old_name)}")
    if change.flips:
        details.append(f"has a part in {change.flips:,} of the flips")
    yield f"{title}: {', '.join([change.how, *details])}"
    if change.old == change.new:
        yield f"    {change.new}"
    else:
        yield from (f"  {s} {text}" for s, text in (("-", change.old), ("+", change.new)) if text)


def _format_decision_changes(flips: DecisionChanges | None) -> Iterator[str]:
    if flips is None:
        return
    yield ""
    title = f"{flips.flipped:,} of {flips.rows:,} decisions flip"
    rows = [
        [
            f"{len(t.rows):,}",
            f"{_format_decision(t.old)} -> {_format_decision(t.new)}",
            " -> ".join(format_label(rule or PLACEHOLDER) for rule in (t.old_rule, t.new_rule)),
            format_row_numbers(t.rows),
        ]
        for t in flips.routes[:_MAX_TRANSITIONS]
    ]
    if rows:
        title += f" ({format_percent(flips.flipped / flips.rows)})"
    header = ["flips", "decision", "rule", "rows"]
    yield format_tables([TextTable(title, header, rows, (1, 2, 3))]) if rows else title
    if omitted := flips.routes[_MAX_TRANSITIONS:]:
        yield f"  and {sum(len(t.rows) for t in omitted):,} in other transitions"
    if flips.measure == "accuracy":
        yield f"Accuracy: {format_percent(flips.old_score)} -> {format_percent(flips.new_score)}"
    elif flips.measure:
        old, new = map(format_metric, (flips.old_score, flips.new_score))
        yield f"Mean absolute error: {old} -> {new}"


def _build_output_table(flips: DecisionChanges) -> TextTable:
    title = f"Outputs change in {flips.changed:,} of {flips.rows:,} rows"
    header = ["output", "changes", "mean change", "first change", "rows"]
    return TextTable(title, header, list(map(_format_output_change, flips.outputs)), (0, 3, 4))


def _format_output_change(change: OutputChange) -> list[str]:
    return [
        format_label(change.name),
        f"{len(change.rows):,}",
        format_metric(change.mean_change),
        f"{format_value(change.old)} -> {format_value(change.new)}",
        format_row_numbers(change.rows),
    ]


def _format_decision(value: OutputValue) -> str:
    return format_metric(value) if isinstance(value, float) else format_label(value)
