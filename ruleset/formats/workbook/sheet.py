"""A worksheet as sparse text cells, and the tables in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.core.value_parsing import normalize_text

type Row = dict[int, str]  # The non-empty cells, by zero-based column.

HEADER_SEARCH_ROWS = 50


@dataclass(eq=False)
class Sheet:
    file: str
    name: str  # Empty for a CSV file.
    rows: dict[int, Row]  # The non-empty rows, by zero-based index, in order.
    has_decimal_comma: bool = False
    is_hidden: bool = False
    heading_rows: set[int] = field(default_factory=set)  # Each has only one wide, merged cell.
    errors: dict[tuple[int, int], str] = field(default_factory=dict)  # Such as #REF!.

    def get_cell(self, row: int, column: int) -> Cell:
        """Raises for a failed formula, which must not be read as a blank cell or as text."""
        cell = Cell(self, row, column, self.rows[row].get(column, ""))
        if self.errors and (row, column) in self.errors:
            hint = "correct the formula, and save the workbook in a spreadsheet program."
            raise cell.create_error(self.errors[row, column], hint, "unevaluated-formula")
        return cell

    def iterate_top_rows(self) -> Iterator[tuple[int, Row]]:
        return (item for item, _ in zip(self.rows.items(), range(HEADER_SEARCH_ROWS), strict=False))


class Cell(NamedTuple):
    sheet: Sheet
    row: int
    column: int
    text: str

    def create_error(
        self, message: str, hint: str = "", code: str = "invalid-cell"
    ) -> RuleFileError:
        sheet = f"sheet {quote_value(self.sheet.name)}, " if self.sheet.name else ""
        location = f"{sheet}cell {format_column(self.column)}{self.row + 1}"
        return RuleFileError(f"{self.sheet.file}: {location}: {message}", hint, code=code)


def format_column(column: int) -> str:
    """The letters of a zero-based column."""
    prefix, letter = divmod(column, 26)
    return (format_column(prefix - 1) if prefix else "") + chr(ord("A") + letter)


class Record(dict[str, Cell]):
    """A row of a declaration table, by header. An absent column has a blank cell."""

    def __missing__(self, header: str) -> Cell:
        return next(iter(self.values()))._replace(text="")


def find_header_row(sheet: Sheet, headers: tuple[str, ...]) -> int | None:
    expected = set(map(normalize_text, headers))
    rows = sheet.iterate_top_rows()
    return next((i for i, row in rows if expected <= set(map(normalize_text, row.values()))), None)


def is_prose(text: str) -> bool:
    """Whether a cell that is alone in its row is a note, and not an incomplete rule."""
    return re.search(r"[.:]$|^[^\W\d]+: |(?:\b[^\W\d]+ ){3}[^\W\d]", text) is not None
