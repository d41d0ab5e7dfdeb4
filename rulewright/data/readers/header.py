"""Find the header among the first rows of a text file or worksheet, and decide if there is one."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from rulewright.core.errors import DataError
from rulewright.core.value_parsing import (
    MISSING_TOKENS,
    is_blank,
    normalize_text,
    parse_date_ordinal,
    parse_number,
)

CellRow = Sequence[Any]
_YEARS = range(1900, 2101)
_SAMPLED_COLUMNS = 200


def count_values(row: CellRow) -> int:
    return sum(not is_blank(cell) for cell in row)


def find_header_index(rows: Sequence[CellRow], header_row: int | None) -> int:
    """The first row that fills most of the table's width, and is not a title."""
    value_counts = list(map(count_values, rows))
    if not any(value_counts):
        raise DataError("the file is empty", code="empty-table")
    if header_row is not None:
        if header_row > len(rows) or not value_counts[header_row - 1]:
            raise DataError(f"invalid header_row: row {header_row} is empty", code="invalid-option")
        return header_row - 1
    # In a longer sample, one row with an extra cell does not set the column count.
    nonzero_counts = sorted(filter(None, value_counts))
    column_count = nonzero_counts[-1 if len(nonzero_counts) < 10 else -2]
    for index, (row, count) in enumerate(zip(rows, value_counts, strict=True)):
        rest = value_counts[index:]
        is_title = count <= 2 and column_count in rest and 0 in rest[: rest.index(column_count)]
        has_index = count == len(row) - 1 == column_count - 1 and is_blank(row[0])
        if count and (has_index or (count > column_count / 2 and not is_title)):
            return index
    return value_counts.index(column_count)


def parse_number_or_date(cell: Any) -> float | None:
    """The number or date ordinal in a cell, in any style."""
    if is_blank(cell):
        return None
    if not isinstance(cell, str):
        return parse_date_ordinal(cell) if isinstance(cell, date) else parse_number(cell)
    if not any(map(str.isdigit, cell)):
        return None
    for parse, styles in ((parse_number, ".,"), (parse_date_ordinal, ("day-first", "month-first"))):
        for style in styles:
            if (value := parse(cell, style)) is not None:
                return value
    return None


def is_data_row(first_row: CellRow, rows: Sequence[CellRow]) -> bool | None:
    """Whether each cell of `first` resembles its column in `rows`. `None` if names fit as well."""
    rows = [row for row in rows if len(row) == len(first_row) and row != first_row]
    quantities, matches = [], []
    for index, cell in enumerate(first_row[:_SAMPLED_COLUMNS]):
        if _is_missing(cell):
            continue
        column = [row[index] for row in rows if not _is_missing(row[index])]
        kinds = list(map(_classify_cell, column[:10]))
        if (quantity := parse_number_or_date(cell)) is not None:
            quantities.append(quantity)
            matches.append(kinds.count(_classify_cell(cell)) >= len(kinds) / 2)
        elif cell not in column and kinds.count("text") < len(kinds) / 2:
            return False
        else:
            matches.append(cell in column)
    if not quantities:  # Names such as A, B and C can also be values, but names are unique.
        is_plausible = len(matches) > 1 and all(matches)
        return is_plausible and (len(set(first_row)) < len(first_row) or None)
    are_labels = all(quantity in _YEARS for quantity in quantities) or _is_label_series(quantities)
    has_text = len(matches) > len(quantities)
    return True if all(matches) and (has_text or not are_labels) else None


def _classify_cell(cell: Any) -> str:
    if parse_number_or_date(cell) is None:
        return "text"
    if parse_number(cell) is None and parse_number(cell, ",") is None:
        return "date"
    return "percentage" if "%" in str(cell) else "number"


def _is_missing(cell: Any) -> bool:
    return is_blank(cell) or normalize_text(cell) in MISSING_TOKENS


def _is_label_series(numbers: Sequence[float]) -> bool:
    """Columns can be named by their index, or by increasing dates or wavelengths."""
    steps = {right - left for left, right in pairwise(numbers)}
    are_dates = numbers[0] > date(_YEARS.start, 1, 1).toordinal()
    is_long = len(numbers) > (1 if are_dates else 5)
    return (steps == {1} and numbers[0] in (0, 1)) or (is_long and min(steps) > 0)
