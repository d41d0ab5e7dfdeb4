"""Excel and OpenDocument workbooks. A cell has the value that the spreadsheet displays."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from rulewright.core.cell_formats import (
    CellFormats,
    CellRange,
    find_worksheet_path,
    read_cell_formats,
)
from rulewright.core.errors import DataError, format_suggestion, quote_value
from rulewright.core.value_parsing import Percentage
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers import grid
from rulewright.data.readers.header import find_header_index, is_data_row
from rulewright.data.readers.sheet import RawTable, build_chunks, check_column_count
from rulewright.data.readers.stray_cells import remove_stray_cells

# The non-empty cells, by zero-based row and column. Sparse, so that a distant cell is cheap.
type SparseCells = dict[int, dict[int, Any]]


def read_file(file: IO[bytes], read_options: ReadOptions) -> RawTable:
    sheet = RawTable((), (), SourceMetadata(is_text=True), is_grid=True)
    try:
        file, removed = remove_stray_cells(file)
        worksheet = _select_worksheet(CalamineWorkbook.from_filelike(file), read_options, sheet)
        if removed and (path := find_worksheet_path(ZipFile(file), worksheet.name)) in removed:
            _add_stray_note(sheet, *removed[path])
        formats = read_cell_formats(file, worksheet.name)
    except DataError:
        raise
    except (CalamineError, BadZipFile, ParseError, KeyError, ValueError) as error:
        raise DataError(f"not a valid workbook ({error})", code="malformed-table") from None
    with suppress(MergedCellsNotSupported):
        formats.merged_ranges = worksheet.merged_cell_ranges
    check_column_count(worksheet.width)
    cells = _read_cells(worksheet, sheet)
    _check_formulas(formats, cells, sheet)
    for row, column in formats.percentages:
        if type(cells.get(row, {}).get(column)) in (int, float):
            cells[row][column] = Percentage(cells[row][column])
    _fill_merged_cells(cells, formats.merged_ranges)
    columns = _find_columns(cells, read_options, sheet)
    if read_options.header_row is None and not read_options.no_header:
        read_options = _skip_merged_header_rows(cells, columns, formats.merged_ranges, read_options)
    rows = grid.extract_table(_build_records(cells, columns), read_options, sheet)
    sheet.chunks = build_chunks(rows, len(columns))
    return sheet


def _select_worksheet(
    workbook: CalamineWorkbook, read_options: ReadOptions, sheet: RawTable
) -> CalamineSheet:
    """A worksheet of one row or column is treated as a cover page, unless there is no other."""
    names = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if read_options.sheet is not None:
        if str(read_options.sheet) not in workbook.sheet_names:
            hint = format_suggestion(read_options.sheet, workbook.sheet_names, "Its sheets are")
            message = f"unknown sheet {quote_value(read_options.sheet)}"
            raise DataError(message, hint, code="unknown-sheet")
        names = [str(read_options.sheet)]
    selected = None
    for name in names:
        candidate = _load_worksheet(workbook, name)
        if min(candidate.height, candidate.width) > 1:
            selected = candidate
            break
        selected = selected or (candidate if candidate.height else None)
    if selected is None:
        raise DataError("the workbook is empty", code="empty-table")
    if len(names) > 1:
        sheet.add_note(f"read the sheet {quote_value(selected.name)}; choose another with --sheet")
    return selected


def _load_worksheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # ODS, whose ranges are in `CellFormats`.
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _read_cells(worksheet: CalamineSheet, sheet: RawTable) -> SparseCells:
    cells: SparseCells = {}
    # Iteration starts at the worksheet's first row, but at the first used column.
    first_column, empty_row = (worksheet.start or (0, 0))[1], [None] * worksheet.width
    for index, row in enumerate(worksheet.iter_rows(empty_as_none=True)):
        if row != empty_row:
            items = enumerate(row, first_column)
            if values := {i: cell for i, cell in items if cell is not None and cell != ""}:
                cells[index] = values
    has_durations = False
    for values in cells.values():
        for column, value in values.items():
            if type(value) is float and value.is_integer() and abs(value) < 2**53:
                values[column] = int(value)  # A workbook stores 7 as 7.0.
            elif type(value) is timedelta:
                values[column], has_durations = _format_duration(value), True
    if has_durations:
        sheet.add_note("read durations as text, like 36:00:00; for thresholds, make them numbers")
    if not cells:
        raise DataError("the workbook is empty", code="empty-table")
    return cells


def _format_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration.total_seconds()), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    sign, padding = "-" * (duration < timedelta(0)), "0" * (seconds < 10)
    return f"{sign}{hours}:{minutes:02}:{padding}{seconds:g}"


def _check_formulas(formats: CellFormats, cells: SparseCells, sheet: RawTable) -> None:
    if not formats.unevaluated_formulas:
        return
    row, column = formats.unevaluated_formulas[0]
    message = f"the formula in row {row + 1}, column {column + 1} has no saved value"
    if row < max(cells) or len(cells) < 3:
        hint = "open the workbook in a spreadsheet program and save it."
        raise DataError(message, hint, code="unevaluated-formula")
    sheet.add_note(f"{message}, and was read as missing")  # The last row usually holds totals.


def _fill_merged_cells(cells: SparseCells, ranges: list[CellRange]) -> None:
    """A range that is alone in its row is a title, and is not filled."""
    last_row = max(cells)
    is_title = {row: len(cells.get(row, ())) == 1 for (row, _), _ in ranges}
    top_rows = sorted(cells)[: grid.HEADER_SEARCH_ROWS]
    column_count = max(len(cells[row]) for row in top_rows)
    first_full_row = next(row for row in top_rows if len(cells[row]) == column_count)
    for (top, left), (bottom, right) in ranges:
        if (value := cells.get(top, {}).get(left)) is None or (is_title[top] and right > left):
            continue
        # Group names above the header stay sparse, so that they are not taken for the header.
        columns = range(left, right + 1 if top > first_full_row else left + 1)
        for row in range(top, min(bottom, last_row) + 1):
            cells.setdefault(row, {}).update(dict.fromkeys(columns, value))


def _find_columns(cells: SparseCells, read_options: ReadOptions, sheet: RawTable) -> range:
    """The table's columns. A row that has only cells far to the right of them is deleted."""
    top_rows = sorted(cells)[: grid.HEADER_SEARCH_ROWS + (read_options.header_row or 0)]
    last_column = max(cells[max(top_rows, key=lambda row: len(cells[row]))])
    if stray_rows := [row for row, values in cells.items() if min(values) > last_column + 1]:
        _add_stray_note(sheet, stray_rows[0], min(cells[stray_rows[0]]))
    for row in stray_rows:
        del cells[row]
    return range(min(map(min, cells.values())), max(map(max, cells.values())) + 1)


def _add_stray_note(sheet: RawTable, row: int, column: int) -> None:
    sheet.add_note(f"skipped cells outside the table, as in row {row + 1}, column {column + 1}")


def _skip_merged_header_rows(
    cells: SparseCells, columns: range, ranges: list[CellRange], read_options: ReadOptions
) -> ReadOptions:
    """If names are merged vertically, the last of their rows is the header."""
    if not ranges:
        return read_options
    rows = [[cells.get(row, {}).get(i) for i in columns] for row in range(grid.HEADER_SEARCH_ROWS)]
    index = find_header_index(rows, None)
    last = max((bottom for (top, _), (bottom, _) in ranges if top == index), default=index)
    if last == index or is_data_row(rows[index], rows[last + 1 :]):
        return read_options
    return replace(read_options, header_row=last + 1)


def _build_records(cells: SparseCells, columns: range) -> Iterator[grid.SourceRecord]:
    for row in range(max(cells) + 1):
        yield list(map(cells.pop(row, {}).get, columns)), row + 1, ""
