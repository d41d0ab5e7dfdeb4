"""Read an XLSX, ODS or CSV file into sheets of text, within limits on its size."""

import csv
import io
import re
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from rulewright.core import limits
from rulewright.core.cell_formats import CellRange, parse_column, read_cell_formats
from rulewright.core.errors import RuleFileError, build_missing_dependency_error
from rulewright.core.value_parsing import Percentage
from rulewright.ruleset.formats.workbook.sheet import Row, Sheet
from rulewright.ruleset.syntax.printer import format_value

_XLSX_CELL = re.compile(rb'<c r="([A-Z]{1,9})([0-9]{1,12})"[^<>]*+(?<!/)>')
_XLSX_TAG = re.compile(rb"<(?:\w+:)?(row|c)(?=[\s/>])([^<>]*+)>")
_XLSX_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]{0,9})([0-9]{1,12})""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*+)>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d{1,12})"')


def read_csv(data: bytes, file: str) -> list[Sheet]:
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")  # Excel's encoding on Windows.
    delimiter = _detect_delimiter(text[:20_000])
    _check_cell_count(text.count(delimiter) + text.count("\n"), file)
    try:
        records = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        rows = {
            index: row
            for index, record in enumerate(records)
            if (row := {i: value for i, cell in enumerate(record) if (value := cell.strip())})
        }
    except csv.Error as error:
        raise RuleFileError(f"{file}: invalid CSV ({error})", code="malformed-document") from None
    return [Sheet(file, "", rows, has_decimal_comma=delimiter == ";")]


def _detect_delimiter(sample: str) -> str:
    """The candidate that occurs in the most lines. A comma may also occur inside cells."""
    lines = re.sub(r'"[^"]*"', "", sample).splitlines()
    return max("\t;,", key=lambda delimiter: sum(delimiter in line for line in lines))


def read_workbook(data: bytes, file: str) -> list[Sheet]:
    try:
        import python_calamine as calamine
    except ModuleNotFoundError as error:
        raise build_missing_dependency_error("a workbook", error) from error
    try:
        archive = _decompress_archive(data, file)
        workbook = calamine.CalamineWorkbook.from_filelike(archive)
        sheets = []
        for metadata in workbook.sheets_metadata:
            if metadata.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            formats = read_cell_formats(archive, metadata.name)
            try:
                worksheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                formats.merged_ranges = worksheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:  # ODS, whose ranges are in `formats`.
                worksheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            values: list[list[object]] = worksheet.to_python(False, preserve_errors=True)  # type: ignore[assignment]
            for row, column in formats.percentages:
                if isinstance(number := values[row][column], int | float):
                    values[row][column] = Percentage(number)
            sheet = _build_sheet(file, metadata.name, values, formats.unevaluated_formulas)
            sheet.is_hidden = metadata.visible != calamine.SheetVisibleEnum.Visible
            _fill_merged_cells(sheet, formats.merged_ranges)
            sheets.append(sheet)
    except RuleFileError:
        raise
    except (
        *(calamine.CalamineError, BadZipFile, zlib.error, ParseError),
        *(LookupError, ValueError, RuntimeError, EOFError, StopIteration),
    ) as error:
        hint = "save it as .xlsx, without a password."
        message = f"{file} is not a valid workbook ({error})"
        raise RuleFileError(message, hint, code="malformed-document") from None
    return sheets


def _decompress_archive(data: bytes, file: str) -> io.BytesIO:
    """An uncompressed copy, so that calamine reads only bytes whose size has been checked."""
    cell_count = 0
    with ZipFile(io.BytesIO(data)) as archive, ZipFile(buffer := io.BytesIO(), "w") as copy:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            message = f"{file} decompresses to more than {limits.MAX_WORKBOOK_BYTES:,} bytes"
            raise RuleFileError(message, code="limit-exceeded")
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as member:
                content = member.read(archive.getinfo(name).file_size)
            is_ods = name == "content.xml"
            cell_count += sum(_measure_ods(content)) if is_ods else _measure_xlsx(content, file)
            _check_cell_count(cell_count, file)
            copy.writestr(name, content)
    buffer.seek(0)
    return buffer


def _check_cell_count(cell_count: int, file: str) -> None:
    if cell_count > limits.MAX_WORKBOOK_CELLS:
        message = f"{file} spans more than the limit of {limits.MAX_WORKBOOK_CELLS:,} cells"
        hint = "delete any cells far from the tables, and any sheets of data."
        raise RuleFileError(message, hint, code="limit-exceeded")


def _measure_xlsx(xml: bytes, file: str) -> int:
    """The area from A1 to the last filled cell, all of which calamine allocates."""
    _check_cell_count(xml.count(b"</c>"), file)
    cells = _XLSX_CELL.findall(xml)
    width = max((parse_column(c.decode()) + 1 for c in {c for c, _ in cells}), default=0)
    height = max(map(int, {row for _, row in cells}), default=0)
    if len(cells) < xml.count(b"c>"):  # The slow path: a reference is absent or written otherwise.
        row = column = 0
        for tag, attributes in _XLSX_TAG.findall(xml):
            row, column = (row + 1, 0) if tag == b"row" else (row, column + 1)
            if reference := _XLSX_REFERENCE.search(attributes):
                row, column = int(reference[2]), parse_column(reference[1].decode()) + 1
            if tag == b"c" and not attributes.endswith(b"/"):
                height, width = max(height, row), max(width, column)
    return width * height


def _measure_ods(xml: bytes) -> Iterator[int]:
    """The area of each sheet, up to its last filled cell."""
    row = column = height = width = 0
    for tag, attributes in _ODS_TAG.findall(xml):
        count = int(match[1]) if (match := _ODS_REPEAT.search(attributes)) else 1
        if tag == b"table":
            yield height * width
            row = height = width = 0
        elif tag == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in attributes:
                height, width = row, max(width, column)
    yield height * width


def _build_sheet(
    file: str, name: str, values: list[list[object]], unevaluated: list[tuple[int, int]]
) -> Sheet:
    sheet = Sheet(file, name, {})
    for index, record in enumerate(values):
        row: Row = {}
        for column, value in enumerate(record):
            if type(value) is str:
                text = value.strip()
            elif not (text := _format_typed_cell(value)):
                text = str(getattr(value, "value", value))
                sheet.errors[index, column] = f"the cell has the error {text}"
            if text:
                row[column] = text
        if row:
            sheet.rows[index] = row
    for index, column in unevaluated:
        sheet.rows.setdefault(index, {})[column] = "="
        sheet.errors[index, column] = "the formula has no saved value"
    sheet.rows = dict(sorted(sheet.rows.items()))
    return sheet


def _format_typed_cell(value: object) -> str:
    """Empty for an error value."""
    if isinstance(value, Percentage | timedelta):
        return str(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return format_value(value) if isinstance(value, int | float | date | time) else ""


def _fill_merged_cells(sheet: Sheet, ranges: list[CellRange]) -> None:
    """A wide range that is alone in its row is a title or a note, and is not filled."""
    last_row, cell_count = max(sheet.rows, default=0), 0
    for (top, left), (bottom, right) in sorted(ranges):
        row = sheet.rows.get(top, {})
        if left not in row:
            continue
        if len(row) == 1 and right > left:
            sheet.heading_rows.add(top)
            continue
        indices = range(top, min(bottom, last_row) + 1)
        _check_cell_count(cell_count := cell_count + len(indices) * (right - left + 1), sheet.file)
        for index in filter(sheet.rows.__contains__, indices):
            sheet.rows[index].update(dict.fromkeys(range(left, right + 1), row[left]))
