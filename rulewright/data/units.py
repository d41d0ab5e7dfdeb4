"""Detect the unit of a numeric column, and reject columns that mix units or scales."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import Percentage, is_unit_symbol, normalize_unit, parse_quantity
from rulewright.data.locale_detection import (
    filter_matching_texts,
    has_percentages,
    is_text,
    parse_plain_numbers,
)
from rulewright.runtime.backends.array.percentages import MIN_FRACTION_COUNT, reject_fractions

_NUMERAL = r"[-+(]?[\d.,](?:[\d.,' ]*\d)?"
_ORDINAL_SUFFIXES = {"st", "nd", "rd", "th", "am", "pm"}
_MIN_DISTINCT_VALUES = 10  # With fewer, "3G" and "4G" are labels rather than quantities.


def count_units(raw_values: list[Any]) -> Counter[str | None]:
    """Count the cells by normalized unit: "" for a plain number, and `None` for no number."""
    quantities = (
        parse_quantity(raw_value) or parse_quantity(raw_value, ",") for raw_value in raw_values
    )
    return Counter(quantity and quantity[1] for quantity in quantities)


def list_named_units(sample: list[Any]) -> list[str]:
    """The units, such as "kg", of a sample in which every cell is a number with or without one."""
    counts = count_units([raw_value for raw_value in sample if re.search(r"\d", str(raw_value))])
    units = [unit for unit, _ in counts.most_common() if unit and not is_unit_symbol(unit)]
    if None in counts or _ORDINAL_SUFFIXES.intersection(units) or counts[""] > len(sample) / 2:
        return []
    has_label_shape = (re.search(r"\d(?:[A-Z]+|[a-z])$", str(raw_value)) for raw_value in sample)
    if len(set(sample)) <= _MIN_DISTINCT_VALUES and any(has_label_shape):
        return []
    return units


def detect_unit(column: pd.Series[Any]) -> str | None:
    """The most frequent unit, spelled as in the column. The parser then rejects any other."""
    if not is_text(column) or parse_plain_numbers(column) is not None:
        return None
    if has_percentages(column):
        return "%"
    texts = filter_matching_texts(column, r"[^-+\d\s.,'()]")[:10_000].to_pylist()
    counts = count_units(texts)
    sample_size = min(column.count(), 10_000)
    units = (u for u, n in counts.most_common() if u and (is_unit_symbol(u) or n > sample_size / 4))
    if (unit := next(units, None)) is None or is_unit_symbol(unit):
        return unit
    spellings = (re.sub(_NUMERAL, "", text, count=1).strip() for text in texts)
    return next((text for text in spellings if normalize_unit(text) == unit), unit)


def check_percent_scale(name: str, column: pd.Series[Any], values: Array, scale: float) -> None:
    """Reject plain numbers such as 0.75 in a column of percentages that reach `scale`."""
    has_sign = np.zeros(len(column), bool)
    if column.dtype == object:
        has_sign = np.array([isinstance(c, Percentage) or "%" in str(c) for c in column], bool)
    elif is_text(column):
        has_sign = column.str.contains("%", regex=False).fillna(False).to_numpy(bool)
    min_count = 1 if has_sign.any() else MIN_FRACTION_COUNT
    reject_fractions(name, np.where(has_sign, np.nan, values), scale, min_count)
