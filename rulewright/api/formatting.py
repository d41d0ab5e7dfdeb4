"""Convert results to JSON data and to text tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from rulewright.ruleset.ast import Value
from rulewright.ruleset.natural_language import describe_name, describe_percent
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime.records import to_json_value

PLACEHOLDER = "-"
_MAX_ROW_NUMBERS = 5


class TextTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: tuple[int, ...] = (0,)  # Left-aligned; the others are numeric.


def to_json_data(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: to_json_data(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else to_json_value(value)


def format_tables(tables: Iterable[TextTable]) -> str:
    return "\n\n".join("\n".join([table.title, *_format_lines(table)]) for table in tables)


def _format_lines(table: TextTable) -> Iterable[str]:
    rows = [table.header, *table.rows] if table.header else table.rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if index in table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield f"  {'  '.join(cells)}".rstrip()


def format_percent(fraction: float | None) -> str:
    """One decimal place, or more if the value would round to 0% or 100%."""
    if fraction is None:
        return PLACEHOLDER
    is_extreme = 0 < min(fraction, 1 - fraction) < 0.001
    return describe_percent(fraction) if is_extreme else f"{fraction:.1%}"


def format_metric(number: float | None) -> str:
    """About four significant digits, without an exponent below 1e15."""
    if number is None:
        return PLACEHOLDER
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number + 0.0:.4g}"


def format_row_count(row_count: float) -> str:
    """A row count, which is fractional with weights or membership degrees."""
    return f"{row_count:,.1f}".removesuffix(".0")


def format_row_numbers(rows: Sequence[int]) -> str:
    """The first few of `rows`."""
    return ", ".join(map(str, rows[:_MAX_ROW_NUMBERS])) + ", ..." * (len(rows) > _MAX_ROW_NUMBERS)


def format_label(value: Value | tuple[Value | None, ...] | None) -> str:
    if value is None:
        return "(no decision)"
    return describe_name(value) if isinstance(value, str) else format_value(value)
