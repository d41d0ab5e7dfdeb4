"""Write a rule set as a formatted XLSX workbook. Equal rule sets give equal bytes."""

import io
import re
from datetime import datetime
from functools import cache
from itertools import batched
from typing import Any

from rulewright.core.errors import ExportError, build_missing_dependency_error
from rulewright.core.limits import MAX_WORKBOOK_CELLS
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.formats.workbook.cell_text import (
    MAX_CELL_LENGTH,
    OVERFLOW_PREFIX,
    OVERFLOW_SHEET,
)
from rulewright.ruleset.formats.workbook.layout import CHOICES_SHEET, Column, Table, build_tables
from rulewright.ruleset.formats.workbook.sheet import format_column
from rulewright.ruleset.syntax.printer import format_number

_HEADER_ROW = 3
_SPARE_ROWS = 200  # Below a table, rows that also get its drop-down lists.
_MAX_COLUMNS = 16_384
_MAX_WIDTH = 48
_MAX_ROW_HEIGHT = 409
_MAX_CHOICES = 500
# For each role, the background colors of the header and of the cells.
_COLORS = {
    "field": ("#44546A", "#FFFFFF"),
    "hidden": ("#44546A", "#FFFFFF"),
    "condition": ("#1F4E79", "#F2F7FC"),
    "result": ("#2E6B3E", "#EFF7EE"),
}
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


def to_workbook(ruleset: RuleSet) -> bytes:
    try:
        from xlsxwriter import Workbook
    except ModuleNotFoundError as error:
        raise build_missing_dependency_error("a workbook", error) from error
    tables = build_tables(ruleset)
    _check_size(tables)
    with Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        writer = _WorkbookWriter(workbook)
        for table in tables:
            writer.write_table(table)
        writer.write_auxiliary_sheets()
    return buffer.getvalue()


def _check_size(tables: list[Table]) -> None:
    cell_count = sum(len(c.cells) + _HEADER_ROW + 1 for table in tables for c in table.columns)
    if cell_count > MAX_WORKBOOK_CELLS or any(len(t.columns) > _MAX_COLUMNS for t in tables):
        message = f"the tables exceed {MAX_WORKBOOK_CELLS:,} cells or {_MAX_COLUMNS:,} columns"
        raise ExportError(message, "save the rules as a .rules file.", code="limit-exceeded")


def _is_exact_number(text: str) -> bool:
    """Whether the text survives as a number, of which a spreadsheet keeps 15 digits."""
    return bool(_NUMBER.fullmatch(text)) and format_number(float(f"{float(text):.15g}")) == text


def _count_lines(text: str) -> int:
    return sum(len(line) // (_MAX_WIDTH - 6) + 1 for line in text.split("\n"))


class _WorkbookWriter:
    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self.choice_lists: dict[tuple[str, ...], int] = {}  # The column of each in its sheet.
        self.long_texts: list[str] = []
        self.get_format = cache(lambda **properties: workbook.add_format(properties))

    def write_table(self, table: Table) -> None:
        sheet = self.workbook.add_worksheet(table.sheet)
        self._write_text(
            sheet, 0, 0, table.title, self.get_format(bold=True, font_size=15, font_color="#1F3864")
        )
        sheet.write_string(
            1, 0, table.description, self.get_format(italic=True, font_color="#595959")
        )
        sheet.set_row(0, 24)
        sheet.set_row(_HEADER_ROW - 1, 6)
        sheet.set_row(_HEADER_ROW, 22)
        for index, column in enumerate(table.columns):
            self._write_column(sheet, index, column)
        # Not every spreadsheet program fits a row's height to its wrapped text.
        for row, cells in enumerate(
            zip(*(c.cells for c in table.columns), strict=True), _HEADER_ROW + 1
        ):
            sheet.set_row(row, min(4 + 15 * max(map(_count_lines, cells)), _MAX_ROW_HEIGHT))
        last_row = _HEADER_ROW + len(table.columns[0].cells)
        sheet.autofilter(_HEADER_ROW, 0, last_row, len(table.columns) - 1)
        sheet.freeze_panes(_HEADER_ROW + 1, 1)
        sheet.hide_gridlines(2)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(_HEADER_ROW)
        sheet.set_footer("&L&A&RPage &P of &N")

    def _write_column(self, sheet: Any, index: int, column: Column) -> None:
        header_color, cell_color = _COLORS[column.role]
        is_numeric = {text: _is_exact_number(text) for text in set(column.cells)}
        is_right = column.role != "condition" and index > 0 and any(is_numeric.values())
        is_right &= all(
            _NUMBER.fullmatch(text) for text in is_numeric if text not in ("", "missing")
        )
        style = {"border": 1, "border_color": "#D0D7DE", "valign": "vcenter", "indent": 1}
        header_format = self.get_format(
            **style, align="left", bold=True, font_color="#FFFFFF", bg_color=header_color
        )
        style |= {
            "align": "right" if is_right else "left",
            "bg_color": cell_color,
            "text_wrap": True,
        }
        # The text format keeps a typed range such as 1-5 from becoming a date.
        text_format = self.get_format(**style, num_format="General" if is_right else "@")
        number_format = self.get_format(**style)
        self._write_text(sheet, _HEADER_ROW, index, column.header, header_format)
        for row, text in enumerate(column.cells, _HEADER_ROW + 1):
            if is_numeric[text]:
                sheet.write_number(row, index, float(text), number_format)
            else:
                self._write_text(sheet, row, index, text, text_format)
        lengths = [len(line) + 3 for text in is_numeric for line in text.split("\n")]
        width = min(max(10, len(column.header) + 6, *lengths), _MAX_WIDTH)
        sheet.set_column(index, index, width, None, {"hidden": column.role == "hidden"})
        if 0 < len(column.choices) <= _MAX_CHOICES:
            choices = tuple(column.choices)
            letter = format_column(self.choice_lists.setdefault(choices, len(self.choice_lists)))
            source = f"={CHOICES_SHEET}!${letter}$1:${letter}${len(choices)}"
            last_row = _HEADER_ROW + len(column.cells) + _SPARE_ROWS
            # A cell may also hold a list, a negation or a newly declared value.
            validation = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(_HEADER_ROW + 1, index, last_row, index, validation)

    def _write_text(self, sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
        if len(text) > MAX_CELL_LENGTH:
            self.long_texts.append(text)
            text = f"{OVERFLOW_PREFIX}{len(self.long_texts)}"
        if text:
            # XlsxWriter would take this for the XML of a rich string, and not escape it.
            sheet.write_string(row, column, text + " " * text.startswith("<r>"), cell_format)
        else:
            sheet.write_blank(row, column, None, cell_format)

    def write_auxiliary_sheets(self) -> None:
        if self.long_texts:
            sheet = self.workbook.add_worksheet(OVERFLOW_SHEET)
            for row, text in enumerate(self.long_texts):
                for column, chunk in enumerate(batched(text, MAX_CELL_LENGTH, strict=False)):
                    sheet.write_string(row, column, f"|{''.join(chunk)}|")  # Keeps outer spaces.
        sheet = self.workbook.add_worksheet(CHOICES_SHEET)
        sheet.hide()
        for choices, column in self.choice_lists.items():
            for row, text in enumerate(choices):
                sheet.write_string(row, column, text + " " * text.startswith("<r>"))
