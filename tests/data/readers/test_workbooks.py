"""A workbook cell is read as the spreadsheet displays it."""

import time
import zipfile
from datetime import date, timedelta

import openpyxl
import pytest

from rulewright.core.value_parsing import Percentage
from rulewright.data.read_options import SourceMetadata
from rulewright.data.reading import read_table
from tests.error_codes import raises_code


@pytest.fixture
def save_workbook(tmp_path):
    def save(rows, merged=(), formats=(), cells=()):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for cell_range in merged:
            workbook.active.merge_cells(cell_range)
        for reference, number_format in dict(formats).items():
            workbook.active[reference].number_format = number_format
        for reference, value in dict(cells).items():
            workbook.active[reference] = value
        workbook.save(path := tmp_path / "table.xlsx")
        return path

    return save


def test_merged_cells_have_the_displayed_value(save_workbook):
    rows = [["Sales"], ["region", "amount"], [None, "net", "tax"], ["N", 1, 2], [None, 3], ["S", 5]]
    path = save_workbook(rows, merged=["A1:C1", "A2:A3", "B2:C2", "A4:A5", "C4:C5", "B6:C6"])
    expected = {"region": ["N", "N", "S"], "net": [1, 3, 5], "tax": [2, 2, 5]}
    assert read_table(path).to_dict("list") == expected


@pytest.mark.parametrize("name", [10, 2023, date(2024, 1, 1)])
def test_header_may_hold_number_or_date(save_workbook, name):
    frame = read_table(save_workbook([["id", name, "y"], ["a", 2017, "A"], ["b", 2020, "B"]]))
    assert list(frame) == ["id", str(name), "y"]


def test_percent_formats(save_workbook):
    rows = [[], [None, "x", "y"], [None, 0.75, 0.5], [None, 1, 0.25], [None, 0.125, 7.5]]
    formats = {"B3": "0%", "B4": "0.00%", "B5": "0.0%", "C5": '0.0"%"'}
    frame = read_table(save_workbook(rows, formats=formats))
    assert [type(cell) for cell in frame["x"]] == [Percentage] * 3
    assert list(map(str, frame["x"])) == ["75%", "100%", "12.5%"]
    assert frame["y"].tolist() == [0.5, 0.25, 7.5] and frame["y"].dtype == float


def test_durations_are_read_as_displayed(save_workbook):
    frame = read_table(save_workbook([["x", "y"], [timedelta(hours=36, seconds=5), "a"]]))
    assert frame["x"].tolist() == ["36:00:05"]
    assert "durations" in SourceMetadata.from_frame(frame).notes[0]


def test_unevaluated_formula_is_rejected(save_workbook):
    with raises_code("unevaluated-formula", match="row 2, column 2"):
        read_table(save_workbook([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]]))


def test_stray_cell_and_footer_are_skipped(save_workbook):
    rows = [["x", "y"], [1, "a"], [2, "b"], [], ["Source: a survey"]]
    path, start = save_workbook(rows, cells={"ALL99000": "stray"}), time.process_time()
    frame = read_table(path)
    assert time.process_time() - start < 3
    assert frame.to_dict("list") == {"x": [1, 2], "y": ["a", "b"]}
    assert "row 99000, column 1000" in SourceMetadata.from_frame(frame).notes[0]


def test_opendocument_percentages_and_merged_cells(tmp_path):
    text = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    percentage = '<table:table-cell office:value-type="percentage" office:value="0.75"/>'
    rows = [
        text.format("", "y") + text.format("", "x"),
        text.format('table:number-rows-spanned="2"', "a") + percentage,
        "<table:covered-table-cell/>" + percentage,
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(path).map(str).to_dict("list") == {"y": ["a", "a"], "x": ["75%", "75%"]}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predict_writes_percentages_as_displayed(cli, save_workbook, tmp_path, suffix):
    path = save_workbook([["x", "name"], [0.75, "a"]], formats={"A2": "0%"})
    rules, output = tmp_path / "r.rules", tmp_path / f"out.{suffix}"
    rules.write_text("ruleset r format 1 input x: number decide y: boolean by first otherwise true")
    cli("predict", rules, path, "-o", output)
    assert read_table(output)["x"].tolist() == ["75%"]
