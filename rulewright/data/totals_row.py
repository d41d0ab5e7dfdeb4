"""Detect a row of totals at the end of a text file or worksheet."""

import math
import re
from typing import Any

import pandas as pd

from rulewright.core.value_parsing import is_blank, normalize_text, parse_number


def has_totals_row(last_rows: pd.DataFrame, frame: pd.DataFrame) -> bool:
    """Whether the last row is labeled as a total, and has a column sum or an unusual blank.

    `last_rows` has all columns, and `frame` all rows.
    """
    if len(last_rows) < 2:
        return False
    blank_mask = last_rows.iloc[-1].map(is_blank).to_numpy(bool)
    labels = last_rows.iloc[:, int(blank_mask.argmin())]
    is_total = re.fullmatch(r"(?:grand )?totals?:?", normalize_text(labels.iloc[-1]))
    if not is_total or (labels == labels.iloc[-1]).sum() > 1:
        return False
    is_always_filled = last_rows.iloc[:-1].notna().all().to_numpy()
    return bool((blank_mask & is_always_filled).any()) or any(
        _ends_with_sum(column) for _, column in frame.items()
    )


def _ends_with_sum(column: pd.Series[Any]) -> bool:
    for decimal in ".,":
        if total := parse_number(column.iloc[-1], decimal):
            numbers = [parse_number(raw_value, decimal) for raw_value in column.iloc[:-1].dropna()]
            summands = [number for number in numbers if number]
            if len(summands) > 1 and math.isclose(sum(summands), total, rel_tol=0.005):
                return True
    return False
