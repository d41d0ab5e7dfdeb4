"""The functions that need Python's library. `templates/builtins.js` has a counterpart of each."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from math import isfinite

from rulewright.core.value_parsing import decode_seconds

_MAX_EXACT_INTEGER = 2.0**52


def deduplicate(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def subtract_decimals(left: float, right: float) -> float:
    """The difference of the shortest decimals, so that 5.1 - 4.9 is 0.2."""
    is_integral = not (left % 1 or right % 1) and abs(left) + abs(right) < _MAX_EXACT_INTEGER
    if is_integral or not (isfinite(left) and isfinite(right)):
        return float(left - right)
    return float(Decimal(repr(left)) - Decimal(repr(right)))


def format_temporal(kind: str, number: float) -> str:
    """The slot value of a date, time or datetime, as ISO 8601 text."""
    if kind == "date":
        return date.fromordinal(int(number)).isoformat()
    return decode_seconds(number, has_date=kind == "datetime").isoformat()


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]
