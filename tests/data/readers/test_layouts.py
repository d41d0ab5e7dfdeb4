"""Layouts of text files: every data row is read, and every skipped line has a note."""

import csv
import io

import pandas as pd
import pytest

from rulewright import RulewrightWarning, loads, read_for
from rulewright.data import limits
from rulewright.data.read_options import SourceMetadata
from rulewright.data.reading import read_table
from tests.error_codes import raises_code

RULES = """ruleset r format 1
input "column 1": category {a, b}
decide y: boolean by first
  rule R1: if "column 1" is a then true
  otherwise false"""


def read_text(text, **options):
    """The header and rows, and the notes."""
    frame = read_table(io.StringIO(text), **options)
    rows = [[None if pd.isna(cell) else cell for cell in row] for row in frame.to_numpy().tolist()]
    return [list(frame), *rows], " ".join(SourceMetadata.from_frame(frame).notes)


def join_rows(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("leading_row_count", [0, 80])
@pytest.mark.parametrize(
    "cells", [['"big', "ok", '5" pipe'], ['"big', "ok", "ok"], ['"Big" Joe', '"a', '"b']]
)
def test_stray_quotes_are_text(delimiter, leading_row_count, cells):
    cells = ["plain"] * leading_row_count + cells + ["last"]
    rows = [["x", "part", "y"], *([str(n), cell, "a"] for n, cell in enumerate(cells))]
    table, notes = read_text(join_rows(rows, delimiter))
    assert table == rows
    assert f"stray quotes as text, first on line {leading_row_count + 2}" in notes


def test_plain_file_has_no_notes():
    assert read_text("home,purpose\n" + "rent,furniture\n" * 50)[1] == ""


def test_unclosed_quote_beyond_row_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 1000)
    rows = [["x", "y"], ["1", '"b'], *[["2", "a" * 100]] * 2000]
    assert read_text(join_rows(rows))[0] == rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n1,"12 Main St\nSalem, OR"\n2,b\n', [["1", "12 Main St\nSalem, OR"], ["2", "b"]]),
        ('x,y\n"a, b","big\n"c, d",e\n', [["a, b", '"big'], ["c, d", "e"]]),
        ('x,y\n"a \\"b\\", c",1\n"d",2\n', [['a "b", c', "1"], ["d", "2"]]),
        ("'x','y'\n'a, b',1\n'c',2\n", [["a, b", "1"], ["c", "2"]]),
        ("x,y\n'90s,1\nkids',2\nc,3\n", [["'90s", "1"], ["kids'", "2"], ["c", "3"]]),
        ("x,y\n 1, a\n 2, b\n", [[" 1", " a"], [" 2", " b"]]),
        ("x    y\n  1.5  a \n10     b\n", [["1.5", "a"], ["10", "b"]]),
        ('x  y\n1  "a b"\n2 c\n', [["1", "a b"], ["2", "c"]]),
        ("x         y\nNew York  1\nParis     2\n", [["New York", "1"], ["Paris", "2"]]),
        ("x     y\n1,5   a\n2,25  b\n", [["1,5", "a"], ["2,25", "b"]]),
        ("x,y\n1,a|b|c\n2,d|e|f\n~3~,'g'\n", [["1", "a|b|c"], ["2", "d|e|f"], ["~3~", "'g'"]]),
        ("x,y\n1,5\n2,25\n", [["1", "5"], ["2", "25"]]),
        ("x,y\n1,a\nsecond row,\n", [["1", "a"], ["second row", None]]),
    ],
)
def test_dialects(text, expected):
    assert read_text(text)[0] == [["x", "y"], *expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size, cm;weight, kg\n1,5;2,5\n", [["size, cm", "weight, kg"], ["1,5", "2,5"]]),
        ("size\n1,5\n2,25\n3,5\n", [["size"], ["1,5"], ["2,25"], ["3,5"]]),
        ("size\n1\n2,25\n3\n", [["size"], ["1"], ["2,25"], ["3"]]),
        ("full name\nAnn Lee\nBo Chen\n", [["full name"], ["Ann Lee"], ["Bo Chen"]]),
        ("y\n1\n2\n\nSource: a survey\n", [["y"], ["1"], ["2"]]),
        ("y\nn\ny\ny\n", [["y"], ["n"], ["y"], ["y"]]),
    ],
)
def test_commas_and_spaces_within_cells(text, expected):
    assert read_text(text)[0] == expected


@pytest.mark.parametrize(
    ("text", "code", "match"),
    [
        ('x,z,y\n1,"big,a\n2,ok,b\n3,5",a\n', "ambiguous-quoting", "line 2 encloses 3 lines"),
        ('x,y\n"big,1\npipe 5",2\n', "ambiguous-quoting", "line 2 encloses 2 lines"),
        ('x,y\n"1","5" pipe"\n', "malformed-table", "line 2"),
        ('"x","y"\n"1","a"\n"2","b', "malformed-table", "last line, 3"),
        ("size, cm\n1,5\n2,25\n", "ambiguous-delimiter", "--delimiter"),
        ("x,z,y\n1,1,a\nAnn Lee\n", "malformed-table", "line 3"),
        ("x,z,y\n1,1,a\n\n2,2\n", "malformed-table", "line 4"),
        ("x,z,y\n1,1,a\nSource: a survey\n2,2,b\n", "malformed-table", "line 3"),
        ("x,z,y\n1,1,a\n2,2\nSource: a survey\n", "malformed-table", "line 3"),
        ("x,z,y\n1,1,a\nz,x,y\n2,2,b\n", "malformed-table", "line 3 repeats the header"),
    ],
)
def test_ambiguous_lines_are_errors(text, code, match):
    with raises_code(code, match=match):
        read_text(text)


@pytest.mark.parametrize(
    "footer",
    [
        "Source: a survey\n",
        "\nOffice for Statistics\nupdated 2024\n",
        ",,\nSource: a survey,,\n* rounded,,\n",
        "Source: a survey, 2024\n",
        "Notes: a, b, c, d, e, f, g\n",
        "(2 rows)\n",
        "```\n",
    ],
)
def test_footers_are_skipped_with_a_note(footer):
    table, notes = read_text(f"x,z,y\n1,1,a\n2,2,b\n{footer}")
    assert table == [["x", "z", "y"], ["1", "1", "a"], ["2", "2", "b"]]
    assert "below the table" in notes


@pytest.mark.parametrize("separator", ["", "\n", "\nSouth\n", ",,\nSouth region,,\n", "\ufeff"])
def test_repeated_headers_are_skipped_with_a_note(separator):
    table, notes = read_text(f"x,z,y\n1,1,a\n{separator}x,z,y\n2,2,b\n")
    assert table == [["x", "z", "y"], ["1", "1", "a"], ["2", "2", "b"]]
    assert "1 repeated header" in notes


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,setosa\n4.9,3,setosa\n",
        "5.1,3.5,2\n",
        "1,2,a\n3,4,a\n",
        "y,y,n\nn,y,y\ny,n,n\n",
        "2024-01-05,Ann,7\n2024-01-06,Ann,9\n",
        "7,,\n4,2,3\n4,5,6\n",
    ],
)
def test_headerless_table_keeps_first_row(text):
    table, notes = read_text(text)
    assert table[0] == ["column 1", "column 2", "column 3"]
    assert join_rows([cell or "" for cell in row] for row in table[1:]) == text
    assert "no header" in notes


@pytest.mark.parametrize(
    "text",
    [
        *(f"{names}\nPeru,1.5,2\nChad,3,4\n" for names in ("name,0,1", "name,2020,size")),
        "sample,10,20,group\nc0,81,103,B\nc1,416,289,A\n",
        "group,25%,50%,75%,outcome\nc0,414,221,282,B\nc1,278,225,436,B\n",
        "25%,50%\n414,221\n278,225\n",
        "region,2024-01-01,status\nr0,92,B\nr1,68,B\n",
        "country,2019,2020,y\nPeru,1975,2061,a\nChad,2019,2020,b\n",
        "smoker,drinker,class\nsmoker,drinker,A\nsmoker,non-drinker,B\n",
        "A,B,C\nC,C,A\nA,B,B\nB,A,C\nA,B,C\nC,C,C\n",
        "engine size\n1498 CC\n1465 CC\n",
        "date of birth\n5 Jan 2004\n7 Feb 2009\n",
        "age,income\ntbd,tbd\n0,0\n1,7\n2,14\n",
        "pb,cd\n<0.1,<0.5\n0.2,0.1\n1.2,7.1\n2.2,14.1\n",
        "name, age, y\nAnn, 1, A\nCopyright Office, 3, B\n",
        "name, age, y\nAnn, 1, A\nNote: called twice, 3, B\n",
        "name,age,y\nAnn,1,A\nCopyright Office,,\n",
        "name,age,y\nAnn,1,A\n\nMary Ann,,\n",
        'text,label\n"good film",pos\n"Paid $1,200\nnever again",neg\n',
        'name,address,y\nAnn,"1 Main St\nSpringfield,IL,62704",A\n',
        'name,address\nAnn,"1 Main St\nSpringfield,IL"\n',
        'meta,y\n"{""a"": 1,\n ""b"": 2}",B\n',
    ],
)
def test_valid_csv_keeps_header_and_all_rows(text):
    header, *rows = filter(None, csv.reader(io.StringIO(text)))
    expected = [[name.strip() for name in header], *([c or None for c in row] for row in rows)]
    assert read_text(text)[0] == expected


def test_explicit_delimiter_accepts_ambiguous_multiline_cell():
    text = 'a, b\n"big, 1\nx, 2\npipe 5", 4\nz, 5\n'
    with raises_code("ambiguous-quoting", match=r'(?s)line 2 encloses 3 lines.*--delimiter ","'):
        read_text(text)
    assert read_text(text, delimiter=",")[0][1:] == [["big, 1\nx, 2\npipe 5", " 4"], ["z", " 5"]]


def test_single_spaces_separate_four_columns_with_note():
    table, notes = read_text("a b c y\n1 2 3 n\n")
    assert table == [["a", "b", "c", "y"], ["1", "2", "3", "n"]]
    assert "--delimiter" in notes


def test_read_for_warns_about_skipped_lines():
    with pytest.warns(RulewrightWarning, match="skipped 1 line below the table, from line 3"):
        read_for(loads(RULES).ruleset, io.StringIO("column 1,z\na,1\nSource: a survey\n"))


def test_options_override_header_detection(cli, tmp_path):
    assert read_text("7,3\n1,2\n", header_row=1)[0] == [["7", "3"], ["1", "2"]]
    assert read_text("a b\nc d\n", no_header=True, delimiter="spaces")[0][1] == ["a", "b"]
    (rules := tmp_path / "r.rules").write_text(RULES)
    (data := tmp_path / "t.csv").write_text("a,c\nb,d\nSource: a survey\n")

    result = cli("predict", rules, data, "--no-header")

    rows = [line.split(",")[:3] for line in result.out.splitlines()]
    assert rows[0] == ["column 1", "column 2", "predicted_y"]
    assert rows[1:] == [["a", "c", "true"], ["b", "d", "false"]]
    assert "below the table" in result.err


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ('"yy-MM-dd"', "24-01-05", "2024-01-05"),
        ("MM/dd/yyyy", "01/02/2024", "2024-01-02"),
        ("yyyyMMdd", "20240105", "2024-01-05"),
        ("\"d MMM yyyy 'at' h:mm a\"", "'5 January 2024 at 1:30 PM'", "2024-01-05T13:30:00"),
        ("'dd.MM.yyyy HH:mm z'", "'05.01.2024 00:30 CET'", "2024-01-05T00:30:00"),
        ("", "2024-01-05T10:00:00", "2024-01-05T10:00:00"),
    ],
)
def test_arff_date_patterns_and_comments(pattern, cell, expected):
    text = f"""% a
@relation r % b
@attribute day date {pattern} % it's {{c}}
@attribute y {{a, '5%'}} % d}}
@data % e
  % f
{cell},a% g
{{0 ?, 1 '5%'}} % {{h}}
"""
    assert read_text(text)[0] == [["day", "y"], [expected, "a"], [None, "5%"]]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_irregular_lines_among_regular_blocks(monkeypatch, line_end):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 8000)
    lines, expected = ["x,z,y"], [["x", "z", "y"]]
    irregular = [('1,"big,a', [["1", '"big', "a"]]), ("South,,\nx,z,y", []), (",,", [])]
    for line, rows in [*irregular, ('1,"a\nb",c', [["1", "a\nb", "c"]]), ("Source: a,,", [])]:
        lines += [*(f'{n},"é, ""b""",' for n in range(1500)), line]
        expected += [*([str(n), 'é, "b"', None] for n in range(1500)), *rows]
    table, notes = read_text(line_end.join(lines))
    assert table == expected
    assert "first on line 1502" in notes and "from line 7508" in notes
