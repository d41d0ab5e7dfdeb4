"""An exported workbook loads as the same rule set, also after the edits that people make."""

from datetime import date
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from error_codes import raises_code
from random_format2 import generate_format2_ruleset
from random_rules import generate_random_ruleset

from rulewright import export, load, loads
from rulewright.ruleset import format_ruleset, parse
from rulewright.ruleset.formats.workbook.reader import parse_spreadsheet

DIRECTORY = Path(__file__).parent
ROOT = DIRECTORY.parents[3]
LOANS, POLICY = ROOT / "examples/loans.rules", ROOT / "examples/underwriting/policy.rules"
SPECIAL_TEXT = r"""
#no space
#
#   indented = "quoted" _x000D_
ruleset "=1+1" format 2  # beside
  compiled {method: "infinity", seed: 1, rate: 2.0, flag: true, label: "007"}
  dropped " id " because ""
input Reason: category {"-", "any", "missing", "18-25", "not known", "a, b",
    "<r>x</r>", "é\n", "TRUE"}
input "a + b": number
input a: number unit "%"
input b: text
input "if x": text optional
input big: category {9007199254740993, 1, 2.5}
decide Inputs: category {"=SUM(A1)", "(x)", "-", "1"}, "then": text, flag: boolean by first
  # above
  rule "1": if Reason is "-" and a + a > 1 and "a + b" > 0.30000000000000004  # inline
    then "=SUM(A1)", "(x)", true
    because "" code "007"
  rule " 2": if Reason in {"any", "missing", "18-25"} and b is "if x" then "(x)", b + "!", (a > 1)
    because "<r>x</r>"
  rule else: if b is "any" and b is not "-" and b in {a, c} and b contains "and"
    then "-", b, missing
  rule R4: if Reason is "not known" and big is 9007199254740993 and a > 1 and big is not 1
    then "1", "-", false
  rule R5: if Reason is "missing" and Reason is "a, b" and b starts with "a"
    then "1", "missing", false
decide "a/very:long*name[that]exceeds?31 characters": category {p, q} by score
  policy P: if a > 90 then q
  base {q: 1, p: 2}
  rule S1: if a > 1 and (a < 5 or b is x) then {}
example "": {b: "-", a: 1e-07, Reason: "missing", "if x": missing} gives "then" "-", Inputs "-"
# closing
#
"""


def assert_round_trip(ruleset):
    loaded = parse_spreadsheet(export(ruleset, "xlsx"), "rules.xlsx")
    assert format_ruleset(loaded) == format_ruleset(ruleset)
    assert loaded == ruleset


@pytest.mark.parametrize(
    "path", [LOANS, POLICY, *sorted(ROOT.glob("tests/format1/*.rules"))], ids=lambda p: p.stem
)
def test_rule_file_round_trips(path):
    assert_round_trip(load(path).ruleset)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("generate", [generate_random_ruleset, generate_format2_ruleset])
def test_random_file_round_trips(generate, seed):
    assert_round_trip(parse(format_ruleset(generate(seed))))


def test_text_that_looks_like_syntax_round_trips():
    assert_round_trip(parse(SPECIAL_TEXT))


def test_text_longer_than_a_cell_round_trips():
    values = ", ".join(f'"value {n}"' for n in range(4000))
    text = (
        f"ruleset t format 1 input x: category {{{values}}} decide y: number by first otherwise 1"
    )
    assert_round_trip(parse(text))


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_workbook_saved_by_libreoffice_loads(suffix):
    assert load(DIRECTORY / f"libreoffice{suffix}").ruleset == parse(SPECIAL_TEXT)


@pytest.fixture
def edit_workbook(tmp_path):
    """Export `source`, call `edit` on the workbook, and return the path of the saved file."""

    def edit_and_save(edit, source=LOANS):
        load(source).save(path := tmp_path / "edited.xlsx")
        edit(workbook := openpyxl.load_workbook(path))
        workbook.save(path)
        return path

    return edit_and_save


def find_cell(sheet, rule_id, header):
    row = next(cell.row for cell in sheet["A"] if cell.value == rule_id)
    return sheet.cell(row, next(cell.column for cell in sheet[4] if cell.value == header))


def test_table_has_short_cells_and_no_formula(edit_workbook):
    workbook = openpyxl.load_workbook(edit_workbook(lambda _: None))
    sheet = workbook["approved"]
    assert find_cell(sheet, "minors", "if age").value == "< 18"
    assert find_cell(sheet, "R2", "if age").value == "(30..55] or missing"
    assert find_cell(sheet, "R2", "if purpose").value == "car, education"
    assert find_cell(sheet, "R2", "Confidence").value == 0.8
    assert sheet.freeze_panes == "B5"
    assert sheet.data_validations.count == 5
    assert all(c.data_type != "f" for s in workbook for row in s.iter_rows() for c in row)


def test_notes_renamed_sheets_and_retyped_cells_change_nothing(edit_workbook):
    def edit(workbook):
        sheet = workbook["approved"]
        find_cell(sheet, "R1", "Confidence").number_format = "0%"
        find_cell(sheet, "R1", "if opened").value = "< 1 March 2024"
        find_cell(sheet, "R2", "if purpose").value = "Car,education "
        find_cell(workbook["risk"], "F1", "if owns_house").value = False
        sheet["T4"], sheet["T5"], sheet["A12"] = "Checked by", "Ann", "Signed off in March"
        sheet["D14"] = "These rules are under review"
        sheet.insert_rows(6)
        sheet["A6"] = "Learned rules"
        sheet.insert_rows(1, 2)
        sheet.merge_cells("A8:F8")
        workbook["risk"].title, workbook["Inputs"].title = "Risk rules", "Fields"
        workbook.create_sheet("Scratch").append(["to do", "ask Bob"])

    assert load(edit_workbook(edit)).ruleset == load(LOANS).ruleset


def test_inserted_row_and_merged_cells_become_rules(edit_workbook, cli):
    def edit(workbook):
        sheet = workbook["approved"]
        sheet.insert_rows(8)
        result = find_cell(sheet, "R2", "then approved")
        sheet.merge_cells(f"{result.coordinate}:{result.column_letter}8")
        sheet.cell(8, find_cell(sheet, "R2", "if opened").column, date(2024, 5, 1))

    path = edit_workbook(edit)
    expected = LOANS.read_text().replace(
        "  otherwise no", "  rule R3: if opened is 2024-05-01 then yes\n  otherwise no"
    )
    assert load(path).ruleset == loads(expected).ruleset
    assert "R3" in cli("diff", LOANS, path).out


@pytest.mark.parametrize(
    ("header", "value", "code"),
    [
        ("if purpose", "cra", "unknown-name"),
        ("if age", "> 18 +", "syntax-error"),
        ("if age", "> 18 # adults", "syntax-error"),
        ("if age", date(2024, 1, 5), "type-mismatch"),
        ("if age", "=1+1", "unevaluated-formula"),
        ("if age", "#REF!", "unevaluated-formula"),
        ("if opened", "< 01/02/2024", "ambiguous-cell"),
        ("then approved", None, "invalid-cell"),
        ("Confidence", 2, "invalid-value"),
        ("Rule", "R1", "duplicate-declaration"),
    ],
)
def test_error_names_sheet_and_cell(edit_workbook, header, value, code):
    cells = []

    def edit(workbook):
        cells.append(find_cell(workbook["approved"], "R2", header))
        cells[0].value = value

    path = edit_workbook(edit)
    with raises_code(code, match=f'sheet "approved", cell {cells[0].coordinate}:'):
        load(path)


def test_commands_do_not_overwrite_an_edited_workbook(edit_workbook, cli, tmp_path):
    path = edit_workbook(lambda workbook: workbook["risk"].cell(20, 20, "a note"))
    content, data = path.read_bytes(), ROOT / "examples/applications.csv"
    for command in (
        ["fmt", path, "--write"],
        ["export", LOANS, "--to", "xlsx", "-o", path],
        ["compile", data, "--target", "approved", "--keep", path, "-o", path],
    ):
        result = cli(*command)
        assert (result[0], path.read_bytes()) == (2, content)
        assert "notes and layout would be lost" in result.err
    assert cli("fmt", path, "--write", "--force")[0] == 0
    assert path.read_bytes() == export(load(LOANS), "xlsx")
    assert cli("fmt", path, "--write")[0] == 0


def test_oversized_and_invalid_workbooks_are_refused(edit_workbook, tmp_path, monkeypatch):
    with raises_code("limit-exceeded", match="cells"):
        load(edit_workbook(lambda workbook: workbook["risk"].cell(1_000_000, 16_000, "x")))
    (path := tmp_path / "other.xlsx").write_text("ruleset t format 1")
    with raises_code("malformed-document"):
        load(path)
    monkeypatch.setattr("rulewright.core.limits.MAX_WORKBOOK_BYTES", 10_000)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(20_000))
    with raises_code("limit-exceeded", match="decompresses"):
        load(path)


def test_inserted_column_without_header_is_refused(tmp_path):
    text = "ruleset t format 2 input x: number decide y: number by first rule R: if x > 1 then 1"
    loads(text).save(path := tmp_path / "t.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook["y"].insert_cols(3)
    workbook["y"]["C5"] = "> 3"
    workbook.save(path)
    with raises_code("invalid-cell", match="cell C4: this column has no header"):
        load(path)
