"""Convert values to their JSON-compatible form."""

import math
from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import Any

from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.printer import format_value


def to_json_value(value: Any) -> Any:
    """`value` in JSON-compatible form: a date or an infinity becomes text."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, tuple):
        return list(map(to_json_value, value))
    return value.isoformat() if isinstance(value, date | time) else value


def to_json_record(record: Mapping[str, Value | None]) -> dict[str, Value | None]:
    return {name: to_json_value(value) for name, value in record.items()}


def to_json_mapping(weights: Iterable[tuple[Value, float]]) -> dict[str, float]:
    return {to_json_key(label): weight for label, weight in weights}


def to_json_key(label: Value) -> str:
    return label if isinstance(label, str) else format_value(label)
