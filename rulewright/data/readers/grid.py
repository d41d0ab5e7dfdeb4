"""Separate the table in a text file or worksheet from its titles, footers and repeated headers."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from rulewright.core.errors import DataError, quote_value
from rulewright.core.value_parsing import is_blank
from rulewright.data.read_options import ReadOptions
from rulewright.data.readers.header import (
    count_values,
    find_header_index,
    is_data_row,
    parse_number_or_date,
)
from rulewright.data.readers.sheet import RawTable, check_column_count
from rulewright.ruleset.natural_language import describe_count

HEADER_SEARCH_ROWS = 50  # The number of leading rows that are searched for the header.
MAX_ANNOTATION_ROWS = 200
_FOOTNOTE = re.compile(
    r"\s*(?:(?:(?:data )?sources?|(?:foot)?notes?|quelle|fuente|fonte|bron)\s*:"
    r"|©|```|copyright (?:©|\(c\)|\d{4})|[*†#]+ ?[^\W\d]+ |\(\d+ rows?\b)",
    re.IGNORECASE,
)

type SourceRecord = tuple[
    list[Any], int, str
]  # The cells, the line or row number, and the source text.


def extract_table(
    records: Iterator[SourceRecord], read_options: ReadOptions, sheet: RawTable
) -> Iterator[list[Any]]:
    """Set `sheet.header`, and return the data rows. Notes are added to `sheet` during iteration."""
    top_records = list(islice(records, HEADER_SEARCH_ROWS + (read_options.header_row or 0)))
    rows = [row for row, _, _ in top_records]
    check_column_count(max(map(len, rows), default=0))
    index = find_header_index(
        rows if read_options.header_row else _omit_footer(rows), read_options.header_row
    )
    first_row, column_count = rows[index], len(rows[index])
    is_data = read_options.no_header or (
        not read_options.header_row and is_data_row(first_row, rows[index + 1 :])
    )
    if is_data:
        while index and len(rows[index - 1]) == column_count and _is_sparse_data(rows[index - 1]):
            index -= 1
        sheet.header = [f"column {n}" for n in range(1, column_count + 1)]
        if not read_options.no_header:
            sheet.add_note(
                f'found no header, so the columns are "column 1" and so on; if row {index + 1} '
                f"names them, give --header-row {index + 1}"
            )
    else:
        sheet.header = ["" if cell is None else str(cell) for cell in first_row]
    if is_data is None:
        sheet.add_note(f"took row {index + 1} as the header; if it is data, give --no-header")
    elif any(map(count_values, rows[:index])):
        role = "first row of data" if is_data else "header"
        sheet.add_note(f"took row {index + 1} of the file as the {role}")
    body = chain(top_records[index if is_data else index + 1 :], records)
    return _BodyFilter(sheet, _can_row_equal_header(first_row, rows[index + 1 :])).select_rows(body)


def _can_row_equal_header(header: list[Any], rows: list[list[Any]]) -> bool:
    """Whether each name is a value of its column, so that a data row can equal the header."""
    rows = [row for row in rows if len(row) == len(header) and set(row) != set(header)]
    return all(any(row[index] == name for row in rows) for index, name in enumerate(header))


def _omit_footer(rows: list[list[Any]]) -> list[list[Any]]:
    """The commas in a footer must not count towards the table's width."""
    end = len(rows)
    while end > 1 and (not count_values(rows[end - 1]) or _is_footnote(rows[end - 1])):
        end -= 1
    return rows[:end]


def _is_sparse_data(row: Sequence[Any]) -> bool:
    return count_values(row) > 1 or any(parse_number_or_date(cell) is not None for cell in row)


def _is_footnote(row: Sequence[Any]) -> bool:
    return _FOOTNOTE.match(str(row[0])) is not None


class _BodyFilter:
    """A row that may be an annotation is buffered until a later row shows whether it is one.

    It is an annotation if a repeated header follows it, or if it is part of a footer. Otherwise it
    is data, or an error if its width is wrong.
    """

    def __init__(self, sheet: RawTable, are_names_values: bool) -> None:
        self.can_repeat_header = len(sheet.header) > 1 and not are_names_values
        self.sheet, self.column_count = sheet, len(sheet.header)
        self.names = [name.strip() for name in sheet.header]
        self.pending: list[tuple[SourceRecord, bool]] = []  # With whether an empty row precedes it.
        self.follows_empty_row = False
        self.header_count = 0
        self.titles: list[SourceRecord] = []

    def select_rows(self, records: Iterator[SourceRecord]) -> Iterator[list[Any]]:
        column_count, names = self.column_count, {*self.names, *self.sheet.header}
        is_in_table = True
        for record in records:
            row = record[0]
            if isinstance(row, pa.Table):  # A block of data rows.
                yield from self._flush_pending()
                yield row
                continue
            # Hot path: nearly every row takes this branch.
            last = is_in_table and len(row) == column_count and row[-1]
            if last and last not in names and (type(last) is not str or last[0] != " "):
                yield row
                continue
            yield from self._classify_record(record)
            is_in_table = not self.pending and not self.follows_empty_row
        yield from self._finish_table()

    def _classify_record(self, record: SourceRecord) -> Iterator[list[Any]]:
        row, line_number, _ = record
        values = [cell for cell in row if cell is not None and str(cell).strip().strip("\x1a")]
        is_single_column = self.column_count == len(row) == 1 and row != ["\x1a"]
        if is_single_column and not (self.follows_empty_row and _is_footnote(row)):
            yield from self._flush_pending()
            yield row
        elif not values:
            self.sheet.empty_row_count += len(row) == self.column_count
            self.follows_empty_row = True
            return
        elif self.can_repeat_header and self._is_header(row, line_number):
            self.header_count += 1
            self.titles += [title for title, _ in self.pending]
            self.pending.clear()
        elif self._may_be_annotation(row, values) and len(self.pending) < MAX_ANNOTATION_ROWS:
            self.pending.append((record, self.follows_empty_row))
        else:
            yield from self._flush_pending()
            yield from self._check_row_length(record)
        self.follows_empty_row = False

    def _is_header(self, row: list[Any], line_number: int) -> bool:
        if len(row) != self.column_count or str(row[1] or "").strip() not in self.names:
            return False
        names = ["" if cell is None else str(cell).strip().removeprefix("\ufeff") for cell in row]
        if names != self.names and sorted(names) == sorted(self.names):
            message = f"line {line_number} repeats the header with the columns in another order"
            hint = "give each section the same order, or its own file."
            raise DataError(message, hint, code="malformed-table")
        return names == self.names

    def _may_be_annotation(self, row: list[Any], values: list[Any]) -> bool:
        if not isinstance(values[0], str):
            return False
        is_text = parse_number_or_date(values[0]) is None
        if len(row) == self.column_count:
            is_marker = _is_footnote(values) and values[0].rstrip().endswith(":")
            return is_marker or (len(values) == 1 and is_text)
        # Only a text file has rows of another width, so every cell is a string.
        return _is_footnote(values) or (is_text and all(c.startswith(" ") for c in values[1:]))

    def _flush_pending(self, count: int | None = None) -> Iterator[list[Any]]:
        for record, _ in self.pending[:count]:
            yield from self._check_row_length(record)
        del self.pending[:count]

    def _check_row_length(self, record: SourceRecord) -> Iterator[list[Any]]:
        row, line_number, text = record
        if len(row) == self.column_count:
            yield row
        else:
            self.sheet.malformed_rows.report_line(
                text.rstrip("\r\n"), line_number, len(row), self.column_count
            )

    def _finish_table(self) -> Iterator[list[Any]]:
        starts = (i for i, pending in enumerate(self.pending) if self._starts_footer(*pending))
        yield from self._flush_pending(next(starts, None))
        if self.header_count:
            self.sheet.add_note(f"skipped {describe_count(self.header_count, 'repeated header')}")
        self._add_skipped_note(self.titles, "between sections")
        self._add_skipped_note([record for record, _ in self.pending], "below the table")

    def _starts_footer(self, record: SourceRecord, follows_empty_row: bool) -> bool:
        """Without a marker, a full-width row is data, and a short one may be a truncated row."""
        values = [cell for cell in record[0] if not is_blank(cell)]
        is_prose = len(str(values[0]).split()) > (1 if follows_empty_row else 3)
        return _is_footnote(values) or (is_prose and len(record[0]) != self.column_count)

    def _add_skipped_note(self, records: list[SourceRecord], location: str) -> None:
        if records:
            row, line_number, text = records[0]
            text = " ".join(text.split()) or " ".join(str(cell) for cell in row if cell is not None)
            self.sheet.add_note(
                f"skipped {describe_count(len(records), 'line')} {location}, "
                f"from line {line_number}: {quote_value(text)}"
            )
