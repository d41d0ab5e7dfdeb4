"""Load a rule set from a workbook or a CSV file."""

from pathlib import PurePath

from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.formats.workbook.cell_text import OVERFLOW_PREFIX, OVERFLOW_SHEET
from rulewright.ruleset.formats.workbook.declared_tables import DeclaredWorkbook, has_declarations
from rulewright.ruleset.formats.workbook.plain_tables import parse_plain_tables
from rulewright.ruleset.formats.workbook.sheet import Sheet
from rulewright.ruleset.formats.workbook.spreadsheet_io import read_csv, read_workbook


def parse_spreadsheet(data: bytes, file: str) -> RuleSet:
    """The suffix of `file` selects the format, and `file` names it in error messages."""
    is_csv = PurePath(file).suffix.lower() in (".csv", ".tsv")
    sheets = read_csv(data, file) if is_csv else read_workbook(data, file)
    if not has_declarations(sheets):
        return parse_plain_tables(sheets, file)
    _restore_long_texts(sheets)
    return DeclaredWorkbook(sheets, file).parse_ruleset()


def _restore_long_texts(sheets: list[Sheet]) -> None:
    """Replace each reference to a text that exceeded the length of a cell."""
    texts = {
        f"{OVERFLOW_PREFIX}{index + 1}": "".join(chunk[1:-1] for chunk in row.values())
        for sheet in sheets
        if sheet.name == OVERFLOW_SHEET
        for index, row in sheet.rows.items()
    }
    for row in (row for sheet in sheets if texts for row in sheet.rows.values()):
        row.update({column: texts[text] for column, text in row.items() if text in texts})
