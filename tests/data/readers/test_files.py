"""Every file format, dialect and encoding of a table is read as the same values."""

import csv
import gzip
import io
import json
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rulewright import RulewrightError, loads
from rulewright.api.train.job import TrainingJob
from rulewright.data import limits
from rulewright.data.reading import read_for, read_required_columns, read_table
from tests.error_codes import raises_code

EXPECTED = {
    "income": [1250.5, 30000.0, None, 999.25, 1200.0, 45000.75],
    "age": [31, 45, 28, None, 52, 39],
    "opened": [date(2023, month, day) for month, day in enumerate((2, 25, 1, 9, 30, 11), 1)],
    "owns": [True, False, True, None, False, False],
    "city": ["Zürich", "Köln", "Zürich", "Köln", None, "São Paulo, SP"],
    "grade": [2, 7, 2, 7, 7, 2],
}
KINDS = ["number", "integer", "date", "boolean", "category", "category"]
ROWS = [list(row) for row in zip(*EXPECTED.values(), strict=True)]


def format_csv(
    delimiter=",", blank="", header=str, quoting=csv.QUOTE_MINIMAL, line_end="\n", **formatters
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerow(map(header, EXPECTED))
    for row in ROWS:
        cells = zip(EXPECTED, row, strict=True)
        writer.writerow(blank if c is None else formatters.get(name, str)(c) for name, c in cells)
    return text.getvalue()


def format_euros(number):
    return f"{number:,.2f} €".translate(str.maketrans(".,", ",."))


def assert_reads_expected_table(source, **options):
    dataset = TrainingJob.from_options(
        source, "grade", method="cart", **options
    ).prepared_data.dataset
    variables = [*dataset.inputs, dataset.target]
    assert [variable.type.kind for variable in variables] == KINDS
    actual = {
        variable.name.lower(): [
            None if cell != cell else cell for cell in variable.decode_values().tolist()
        ]
        for variable in variables
    }
    assert (actual, dataset.dropped) == (EXPECTED, ())


PLAIN_CSV = format_csv()
LINES = PLAIN_CSV.splitlines(keepends=True)
CSV_VARIANTS = {
    "clean": PLAIN_CSV,
    "tabs": format_csv("\t"),
    "pipes": format_csv("|"),
    "crlf": format_csv(line_end="\r\n"),
    "cr": format_csv(line_end="\r"),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "spaces before quotes": format_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "decimal commas": format_csv(";", income=format_euros),
    "quoted decimal commas": format_csv(income=format_euros),
    "dollars": format_csv(income="${:,.2f}".format, age="{}%".format),
    "stray spaces": format_csv(header=" {} ".format, age=" {} ".format, city="{}  ".format),
    "capital header": format_csv(header=str.upper),
    "uppercase booleans": format_csv(owns=lambda owns: str(owns).upper()),
    "day first": format_csv(opened="{:%d/%m/%Y}".format),
    "month first": format_csv(opened="{:%m/%d/%Y}".format),
    "month names": format_csv(opened="{:%d %b %Y}".format),
    "title": f"Loans, by city\n\n{PLAIN_CSV}",
    "padded title": f"Loans;;;;;\nExported:;today;;;;\n;;;;;\n{format_csv(';')}",
    "sep directive": f"sep=;\n{format_csv(';')}",
    "empty rows": "".join([*LINES[:3], "\n", "  \n", ",,,,,\n", *LINES[3:], ",,,,,\n\n"]),
    "trailing delimiter": PLAIN_CSV.replace("\n", ",\n"),
    "totals": f"{PLAIN_CSV}Total,195,,,,27\n",
    "no last line end": PLAIN_CSV.rstrip(),
    **{
        character: format_csv(blank=character)
        for character in ("NA", "n/a", "?", "NULL", "#N/A", "-", " ")
    },
}


@pytest.fixture
def save_file(tmp_path):
    def save(content, name="table.csv"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return save


@pytest.mark.parametrize("name", CSV_VARIANTS)
def test_csv_variants_read_identically(save_file, name):
    assert_reads_expected_table(save_file(CSV_VARIANTS[name]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_encodings_and_gzip(save_file, encoding, compress):
    assert_reads_expected_table(
        save_file(compress(CSV_VARIANTS["decimal commas"].encode(encoding)))
    )


def test_late_non_ascii_character_determines_encoding(save_file):
    path = save_file(("x,city\n" + "1,Bonn\n" * 20_000 + "2,Köln\n").encode("cp1252"))
    assert read_table(path)["city"].iloc[-1] == "Köln"


@pytest.mark.parametrize("character", ["½", "°", "Ã", "£", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_single_character_determines_encoding(save_file, character, encoding):
    assert read_table(save_file(f"x,y\n{character},1\n".encode(encoding)))["x"].tolist() == [
        character
    ]


def test_encoding_option(save_file):
    path = save_file("x,город\n1,Тверь\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251")["город"].tolist() == ["Тверь"]


def test_standard_input_and_open_files(monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(PLAIN_CSV.encode())))
    )
    assert_reads_expected_table("-")
    assert_reads_expected_table(io.StringIO(PLAIN_CSV))


def test_workbook_cover_sheet_and_title_are_skipped(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Exported today"])
    sheet = workbook.create_sheet("Loans")
    for row in [[], ["Loans"], list(EXPECTED), *ROWS[:2], [], *ROWS[2:]]:
        sheet.append([None, *row])
    workbook.save(path := tmp_path / "table.xlsx")
    assert_reads_expected_table(path)
    assert_reads_expected_table(path, sheet="Loans", header_row=3)
    with raises_code("unknown-sheet", match='did you mean "Loans"'):
        read_table(path, sheet="Loan")


def test_parquet_and_tables_in_memory(tmp_path):
    pl.DataFrame(EXPECTED).write_parquet(path := tmp_path / "table.parquet")
    categorical = pl.DataFrame(EXPECTED).with_columns(pl.col("city").cast(pl.Categorical))
    frames = pd.DataFrame(EXPECTED), pd.DataFrame(EXPECTED).convert_dtypes(), categorical
    for source in (path, EXPECTED, pa.table(EXPECTED), *frames, frames[0].to_records(index=False)):
        assert_reads_expected_table(source)


def test_matrix_default_column_names():
    matrix = np.array([[0.5, 0], [1.5, 0], [7.5, 1], [8.5, 1]])
    engine = TrainingJob.from_options(
        matrix, "x1", method="cart", reduce="none", prune=False
    ).compile()
    assert engine.predict_batch(matrix).tolist() == [0, 0, 1, 1]


def test_json_lines_with_absent_keys(save_file):
    records = [dict(zip(EXPECTED, row, strict=True)) for row in ROWS]
    sparse = [{key: cell for key, cell in record.items() if cell is not None} for record in records]
    assert_reads_expected_table(
        save_file("\n".join(json.dumps(r, default=str) for r in sparse), "t.jsonl")
    )


def test_arff_dense_and_sparse(save_file):
    text = """% A comment
@RELATION loans
@attribute 'the size' NUMERIC
@attribute rank {3, 1, 2}
@attribute home {'own, outright', "O'Neil", None}
@attribute y {a,b}
@data
1.5, 1, 'own, outright', a % Another
?,2,'O\\'Neil',b
{0 4, 2 None, 3 b}
"""
    dataset = TrainingJob.from_options(
        save_file(text, "t.arff"), "y", method="cart"
    ).prepared_data.dataset
    actual = {name: cells.tolist() for name, cells in dataset.to_batch().items()}
    assert actual == {
        "the size": pytest.approx([1.5, np.nan, 4], nan_ok=True),
        "rank": [1, 2, 3],
        "home": ["own, outright", "O'Neil", "None"],
        "y": ["a", "b", "b"],
    }
    assert dataset.inputs[1].type.values == (3, 1, 2)


@pytest.mark.parametrize(
    ("text", "flag", "option", "values"),
    [
        (
            "x,y\n01/02/2024,a\n03/04/2024,b\n",
            "--dates",
            {"dates": "day-first"},
            [date(2024, 2, 1), date(2024, 4, 3)],
        ),
        ("x;y\n1.234;a\n5;b\n", "--decimal", {"decimal": ","}, [1234, 5]),
        ("x,x,y\n1,3,a\n2,4,b\n", "--rename-duplicates", {"rename_duplicates": True}, [1, 2]),
    ],
)
def test_ambiguity_error_names_resolving_option(save_file, text, flag, option, values):
    with raises_code("duplicate-column" if "x,x" in text else "ambiguous-value", match=flag):
        TrainingJob.from_options(save_file(text), "y")
    assert (
        TrainingJob.from_options(save_file(text), "y", **option)
        .prepared_data.dataset.to_batch()["x"]
        .tolist()
        == values
    )


def test_locale_is_inferred_from_other_columns(save_file):
    text = "x;rate;from;to;y\n1.234;0,5;01/02/2024;25/02/2024;a\n5;1,25;03/04/2024;01/01/2024;b\n"
    batch = TrainingJob.from_options(save_file(text), "y").prepared_data.dataset.to_batch()
    assert (batch["x"][0], batch["from"].tolist()[0]) == (1234, date(2024, 2, 1))


@pytest.mark.parametrize(
    ("content", "name", "code", "match"),
    [
        ("", "t.csv", "empty-table", "t.csv"),
        ("x,y\n", "t.csv", "empty-table", "no rows"),
        ("x,y\n1,a\n2,b,c\n3,a\n", "t.csv", "malformed-table", '"2,b,c" has 3'),
        ("x,z,y\n1,1,a\n2,2", "t.csv", "malformed-table", '"2,2" has 2'),
        (gzip.compress(PLAIN_CSV.encode())[:-20], "t.csv.gz", "read-failed", "t.csv.gz"),
        (bytes(range(256)), "t.csv", "invalid-encoding", "t.csv"),
        (b"PK\x03\x04 and no more", "t.xlsx", "malformed-table", "workbook"),
        (b"PAR1 and no more", "t.parquet", "read-failed", "t.parquet"),
        ('{"y": 1}\n[2]\n', "t.jsonl", "malformed-table", "line 2"),
        ("@relation r\n@attribute y {a}\n@data\nb\n", "t.arff", "invalid-value", '"b"'),
        ("y," * limits.MAX_COLUMNS + "z\n", "t.csv", "limit-exceeded", "10,000"),
        (gzip.compress(b"y" * 3 * limits.MAX_ROW_BYTES), "t.csv.gz", "limit-exceeded", "2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_malformed_and_oversized_files_are_rejected(save_file, content, name, code, match):
    with raises_code(code, match=match):
        TrainingJob.from_options(save_file(content, name), "y")


def test_read_for_applies_declared_types(save_file):
    engine = loads("""ruleset r format 1
      input code: category {"007", "7"}
      input amount: number
      decide cost: number by first
        rule R1: if code is "007" and amount > 1000 then 1
        otherwise 2""")
    frame = read_for(
        engine.ruleset, save_file("CODE;amount;cost;memo\n007;1.200;0,5;01\n7;0012;2;\n")
    )
    assert engine.predict_batch(frame).tolist() == [1, 2]
    assert (frame["cost"].tolist(), frame["memo"][0]) == ([0.5, 2], "01")


def test_column_projection_keeps_locale_and_totals_detection(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 128)
    rules = "ruleset r format 1 input Price: number decide y: boolean by first otherwise true"
    ruleset, path = loads(rules).ruleset, tmp_path / "t.tsv"
    rows = "".join(f"n{n}\t{n},5\t1,{n:03}\tg\t7\n" for n in range(40))
    path.write_text(f"name\trate\tprice\tgroup\tspare\n{rows}Total\t\t40,780\t\t\n")

    frame = read_required_columns([ruleset], path, ["group"])

    assert list(frame) == ["rate", "price", "group"]
    with raises_code("ambiguous-value", match="--decimal"):
        read_for(ruleset, frame)
    with pytest.raises(RulewrightError, match='the nearest column is "price"'):
        typo = loads(rules.replace("Price", "prize")).ruleset
        read_for(typo, read_required_columns([typo], path))


def test_polars_string_list_column():
    frame = read_table(pl.DataFrame({"x": [1, 2], "tags": [["a", "b"], None]}))

    assert frame.to_dict("list") == {"x": [1, 2], "tags": [["a", "b"], None]}
