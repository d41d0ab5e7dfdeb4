"""Apply the `missing` option: user-defined sentinel values."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.value_parsing import DateParser, MissingCodes, normalize_text, parse_quantity
from rulewright.data.locale_detection import is_text
from rulewright.ruleset.syntax.printer import format_number


def parse_missing_codes(texts: Sequence[str]) -> tuple[str | int | float, ...]:
    """The codes as a rule file records them: numeric text becomes a number."""
    codes = [_parse_code(text.strip()) for text in texts if text.strip()]
    # "99,999" is another number with a decimal comma, so it also matches as text.
    codes += [text.strip() for text in texts if re.fullmatch(r"\s*-?\d+,\d{3}\s*", text)]
    return tuple(dict.fromkeys(codes))


def mask_missing_cells(frame: pd.DataFrame, texts: Sequence[str]) -> pd.DataFrame:
    """Replace the codes in `texts` with nulls, before type inference."""
    if not (codes := parse_missing_codes(texts)):
        return frame
    masked = frame.copy(deep=False)
    for name, column in frame.items():
        if (is_missing := _match_codes(column, codes)).any():
            is_integer = column.dtype.kind in "iu"
            masked[name] = (column.convert_dtypes() if is_integer else column).mask(is_missing)
    return masked


def _parse_code(text: str) -> str | int | float:
    number, unit = parse_quantity(text) or parse_quantity(text, ",") or (math.nan, "")
    if unit or not math.isfinite(number) or re.match(r"0\d", text):
        return text
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _match_codes(column: pd.Series[Any], codes: tuple[str | int | float, ...]) -> Any:
    numbers = [*MissingCodes(codes).numbers]
    if column.dtype.kind == "M":
        missing_dates = [
            pd.Timestamp.fromordinal(int(d)).date() for d in DateParser(codes).missing_ordinals
        ]
        return column.dt.date.isin(missing_dates) if missing_dates else np.zeros(len(column), bool)
    if column.dtype.kind == "f":
        with np.errstate(over="ignore"):  # At the column's precision: -999.9 as a float32.
            return column.isin(np.array(numbers, np.asarray(column[:0]).dtype))
    if not is_text(column):
        return column.isin(numbers if column.dtype.kind in "iu" else [])
    patterns = [re.escape(normalize_text(code)) for code in codes if isinstance(code, str)]
    for number in map(format_number, numbers):
        # Three zeros may be a thousands group, depending on the column's decimal mark.
        zeros = "0*" if "." in number else "(?:[.,](?:0{0,2}|0{4,}))?"
        patterns.append(re.escape(number).replace(r"\.", "[.,]") + zeros)
    raw_values = column.map(str) if column.dtype == object else column  # Bytes may not decode.
    texts = raw_values.astype(str).str.strip().str.lower()
    return texts.str.fullmatch("|".join(patterns)).fillna(False).to_numpy(bool)
