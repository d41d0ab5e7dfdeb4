"""What calamine does not report about a worksheet, read from the XML of an XLSX or ODS file."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

type CellPosition = tuple[int, int]  # The zero-based row and column.
type CellRange = tuple[CellPosition, CellPosition]  # The first and last cell.

_BUILTIN_PERCENT_FORMATS = {"9", "10"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # A literal % does not scale the number.
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class CellFormats:
    percentages: list[CellPosition] = field(default_factory=list)
    unevaluated_formulas: list[CellPosition] = field(default_factory=list)
    merged_ranges: list[CellRange] = field(default_factory=list)  # Only of ODS.


def read_cell_formats(file: IO[bytes], sheet_name: str) -> CellFormats:
    """Empty for the binary formats XLS and XLSB."""
    if is_zipfile(file):
        with ZipFile(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _read_xlsx(archive, sheet_name)
            if "content.xml" in archive.namelist():
                return _read_ods(archive, sheet_name)
    return CellFormats()


def _read_xlsx(archive: ZipFile, sheet_name: str) -> CellFormats:
    formats, percent_styles = CellFormats(), _find_percent_styles(archive)
    path = find_worksheet_path(archive, sheet_name)
    if not percent_styles and b"f>" not in archive.read(path):  # No formula: skip the slow parse.
        return formats
    row = -1
    for _, element in iterparse(archive.open(path)):
        if not element.tag.endswith("}row"):
            continue
        row, column, namespace = int(element.get("r", row + 2)) - 1, -1, element.tag[:-3]
        for cell in element:
            column = parse_column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.findtext(f"{namespace}v"):
                if cell.get("s", "0") in percent_styles:
                    formats.percentages.append((row, column))
            # A formula whose result is empty text has the type "str".
            elif cell.find(f"{namespace}f") is not None and cell.get("t", "n") == "n":
                formats.unevaluated_formulas.append((row, column))
        element.clear()
    return formats


def parse_column(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def find_worksheet_path(archive: ZipFile, sheet_name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
    identifier = next(value for key, value in attributes.items() if key.endswith("}id"))
    relationships = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in relationships if item.get("Id") == identifier)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _find_percent_styles(archive: ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = fromstring(archive.read("xl/styles.xml"))
    format_ids = _BUILTIN_PERCENT_FORMATS | {
        item.get("numFmtId")
        for item in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERALS.sub("", item.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index) for index, style in cell_styles if style.get("numFmtId") in format_ids}


def _read_ods(archive: ZipFile, sheet_name: str) -> CellFormats:
    formats, row, is_selected = CellFormats(), 0, False
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, is_selected = 0, element.get(f"{_TABLE}name") == sheet_name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows = range(row, row + _get_count(element, "rows-repeated"))
            if is_selected:
                _read_ods_row(element, rows, formats)
            row = rows.stop
            element.clear()
    return formats


def _read_ods_row(element: Element, rows: range, formats: CellFormats) -> None:
    column = 0
    for cell in element:
        columns = range(column, column + _get_count(cell, "columns-repeated"))
        if cell.get(_VALUE_TYPE) == "percentage":
            formats.percentages += product(rows, columns)
        elif f"{_TABLE}formula" in cell.attrib and _VALUE_TYPE not in cell.attrib and not len(cell):
            formats.unevaluated_formulas.append((rows.start, column))
        height, width = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
        if height * width > 1:
            last = (rows.start + height - 1, column + width - 1)
            formats.merged_ranges.append(((rows.start, column), last))
        column = columns.stop


def _get_count(element: Element, attribute: str) -> int:
    return int(element.get(f"{_TABLE}number-{attribute}", 1))
