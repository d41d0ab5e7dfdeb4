"""Decode a slot value to the value that it stands for."""

from datetime import date
from typing import Any

from rulewright.core.value_parsing import decode_seconds
from rulewright.ruleset.ast import Type, Value


def decode_value(value_type: Type, number: Any) -> Value | None:
    """The value that the slot value `number` encodes."""
    if value_type.values:
        return value_type.values[int(number)] if number >= 0 else None
    if number != number or number == "":
        return None
    if value_type.kind in ("time", "datetime"):
        return decode_seconds(number, has_date=value_type.kind == "datetime")
    value: Value = date.fromordinal(int(number)) if value_type.kind == "date" else number
    return value


def decode_output(value_type: Type, number: Any) -> Value | None:
    """As `decode_value`, but a whole `integer` is an `int`."""
    is_whole = value_type.kind == "integer" and number % 1 == 0
    return int(number) if is_whole else decode_value(value_type, number)
