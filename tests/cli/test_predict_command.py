import csv
import gzip
import io
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from rulewright.data import limits
from rulewright.data.reading import read_table
from rulewright.data.writers import CsvWriter, JsonLinesWriter

RULES = """ruleset r format 1
input amount: number
input home: category {rent, own}
decide risk: category {low, "=HIGH()"} by first
  rule R1: if amount > 1000 and home is rent then "=HIGH()" confidence 0.75
  otherwise low
"""


@pytest.fixture
def predict(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.rules").write_text(RULES)

    def run_predict(text, *flags):
        (tmp_path / "in.csv").write_bytes(text.encode())
        return cli("predict", "r.rules", "in.csv", *flags)

    return run_predict


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 128)


def test_input_columns_pass_through_and_formulas_are_escaped(predict):
    text = 'rule, HOME ,amount\n007, Rent,"$1,200.00"\n"=a\rb ""c""",boat,n/a\n'
    result = predict(text)
    rows, input_rows = (list(csv.reader(io.StringIO(t, newline=""))) for t in (result.out, text))
    assert [row[:3] for row in rows] == input_rows
    assert [row[3:6] for row in rows] == [
        ["predicted_risk", "confidence", "rule_2"],
        ["'=HIGH()", "0.75", "R1"],
        ["low", "1.0", "otherwise"],
    ]
    assert "unseen" in rows[2][6]
    assert result.err == "note: 1 row with a note\n"


def test_output_uses_input_delimiter_and_decimal(predict):
    result = predict("home;amount\nrent;1.000,5\n", "--probabilities")
    assert result.out.splitlines()[1] == "rent;1.000,5;'=HIGH();0,75;0,25;0,75;R1;"


def test_output_formats_contain_identical_results(predict, tmp_path):
    text = "home,amount\nrent,2000\nown,\n"
    for name in ("o.parquet", "o.jsonl.gz", "o.tsv"):
        assert predict(text, "-o", name).status == 0
    records = [json.loads(line) for line in predict(text, "--json").out.splitlines()]
    assert [(r["amount"], r["predicted_risk"]) for r in records] == [
        ("2000", "=HIGH()"),
        (None, "low"),
    ]
    assert parquet.read_table("o.parquet").to_pylist() == records
    assert (
        list(map(json.loads, gzip.decompress((tmp_path / "o.jsonl.gz").read_bytes()).splitlines()))
        == records
    )
    assert (tmp_path / "o.tsv").read_text().splitlines()[2] == "own\t\tlow\t1.0\totherwise\t"
    assert predict(text, "-o", "o.xlsx").status == 2


def test_parquet_columns_keep_their_types(predict, cli):
    table = pa.table(
        {
            "amount": [Decimal("1000.10"), None],
            "home": pa.array(["rent", "own"]).dictionary_encode(),
            "key": [2**60 + 1, None],
            "tags": [[1, 2], []],
            "name": ["a", None],
            "day": pa.array([1, None], pa.date32()),
            "when": pa.array([1, None], pa.timestamp("ms", "Asia/Tokyo")),
            "rate": pa.array([0.1, None], pa.float32()),
        }
    )
    parquet.write_table(table, "in.parquet")
    assert cli("predict", "r.rules", "in.parquet", "-o", "o.parquet").status == 0
    written = parquet.read_table("o.parquet")
    assert written.select(table.column_names).equals(parquet.read_table("in.parquet"))
    assert written["predicted_risk"].to_pylist() == ["=HIGH()", "low"]
    as_text = cli("predict", "r.rules", "in.parquet").out.splitlines()[1]
    assert as_text.startswith(f'1000.10,rent,{2**60 + 1},"[1, 2]",a,1970-01-02,')
    assert ",0.1," in as_text


def test_all_chunks_use_one_locale(predict, small_chunks):
    amounts = ["1,5", *["1.200"] * 100]
    result = predict("home;amount\n" + "".join(f"rent;{amount}\n" for amount in amounts))
    assert [line.split(";")[4] for line in result.out.splitlines()[1:]] == [
        "otherwise",
        *["R1"] * 100,
    ]


def test_invalid_value_reports_row_and_preserves_output(predict, small_chunks, tmp_path):
    (old := tmp_path / "o.csv").write_text("old")
    result = predict("home,amount\n" + "rent,1\n" * 99 + "own,lots\n", "-o", old)
    assert result.status == 2
    assert 'row 100: "amount" needs a number, not "lots"' in result.err
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "o.csv", "r.rules"]


def test_interrupt_leaves_no_temporary_file(predict, small_chunks, tmp_path, monkeypatch):
    write = CsvWriter.write

    def write_and_interrupt(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(CsvWriter, "write", write_and_interrupt)
    assert predict("home,amount\n" + "rent,1\n" * 99, "-o", "o.csv").status == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "r.rules"]


def test_rejects_file_lists_invalid_rows_with_reasons(predict, small_chunks, tmp_path):
    rows = [f"rent,{'lots' if n % 40 == 0 else n}\n" for n in range(1, 101)]
    result = predict("home,amount\n" + "".join(rows), "--rejects", "bad.csv")
    assert (result.status, len(result.out.splitlines())) == (0, 99)
    assert "2 rows set aside" in result.err
    rejected = list(csv.DictReader(io.StringIO((tmp_path / "bad.csv").read_text())))
    problem = '"amount" needs a number, not "lots"'
    assert rejected == [
        {"home": "rent", "amount": "lots", "row": row, "problem": problem} for row in ("40", "80")
    ]


@pytest.mark.parametrize("name", ["bad.csv", "bad.parquet"])
def test_rejects_file_lists_malformed_rows(predict, small_chunks, monkeypatch, name):
    text = "home,amount\n" + "rent,1\n" * 40 + "own,1,2\nown,lots\n" + "x\n" * 80
    result = predict(text, "--rejects", name)
    assert (result.status, len(result.out.splitlines())) == (0, 41)
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 1 << 20)
    problems = read_table(name)["problem"].tolist()
    assert len(problems) == 82
    assert "the header has 2 cells, but this line has 3: own,1,2" in problems


@pytest.mark.parametrize(
    "flags", ["-o in.csv", "-o r.rules", "--rejects in.csv", "-o o.csv --rejects ./o.csv"]
)
def test_outputs_cannot_overwrite_inputs_or_each_other(predict, flags):
    result = predict("home,amount\nrent,1\n", *flags.split())
    assert result.status == 2
    assert "overwrite" in result.err


def test_empty_table_writes_header_and_missing_column_fails(predict):
    assert predict("home,amount\n").out == "home,amount,predicted_risk,confidence,rule,notes\n"
    assert 'the nearest column is "amout"' in predict("home,amout\nrent,1\n").err


def test_explain_reads_a_row_as_predict_does(predict, cli):
    predict("home;amount\nown;lots\nown;0,5\nrent;1.200\n")
    assert "HIGH" in cli("explain", "r.rules", "in.csv", "--row", 3).out.splitlines()[0]
    assert "rows 1 to 3" in cli("explain", "r.rules", "in.csv", "--row", 4).err


@pytest.mark.parametrize("dtypes", [None, pd.ArrowDtype], ids=["pandas", "arrow"])
def test_json_lines_preserve_value_types(dtypes):
    columns = {
        "plain": ["é", "", None, "a/b"],
        'es"caped': ['"', "\\", "\n\0", None],
        "integer": [1, -2, 2**63 - 1, 0],
        "float": [1.0, -1e22, 0.1 + 0.2, None],
        "boolean": [True, False, None, True],
        "nested": [{"a": 1.5}, None, {"a": 2.0}, {"a": None}],
    }
    frame = pa.table(columns | {"extreme": [float("inf"), -float("inf"), 5e-324, -0.0]})
    frame, file = frame.to_pandas(types_mapper=dtypes), io.BytesIO()

    for chunk in (frame[:0], frame[:1], frame[1:]):
        JsonLinesWriter(file).write(chunk, list(frame))

    records = list(map(json.loads, file.getvalue().splitlines()))
    written = {name: [record[name] for record in records] for name in frame}
    assert repr(written) == repr(columns | {"extreme": ["inf", "-inf", 5e-324, -0.0]})


def test_predict_rejects_lone_surrogate(predict):
    result = predict('{"amount": 1, "home": "own", "remark": "cut \\ud83d"}\n')

    assert result.status == 2 and "lone surrogate" in result.err


def test_evaluate_tolerates_lone_surrogate(predict, cli):
    predict('{"amount": 1, "home": "own", "risk": "low", "remark": "cut. \\ud83d"}\n')

    result = cli("evaluate", "r.rules", "in.csv")

    assert result.status == 0 and "100.0%" in result.out


def test_parquet_string_view_columns_are_supported(predict, cli):
    home = pa.array(["rent", "own", "own"], pa.string_view())
    parquet.write_table(pa.table({"amount": ["2000", "lots", "5"], "home": home}), "in.parquet")

    result = cli("predict", "r.rules", "in.parquet", "--json", "--rejects", "bad.csv")

    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["home"], row["rule"]) for row in rows] == [("rent", "R1"), ("own", "otherwise")]


def test_directory_and_empty_table_have_specific_errors(predict, cli):
    predict("home,amount\n")

    assert "it is a directory" in cli("predict", "r.rules", ".").err
    assert "in.csv has no rows" in cli("explain", "r.rules", "in.csv", "--row", 1).err


@pytest.mark.parametrize(("flag", "hint"), [("--by", "group by"), ("--target", "the labels")])
def test_unknown_column_error_names_its_option(predict, cli, flag, hint):
    predict("home,amount,risk\nown,1,low\n")

    assert hint in cli("evaluate", "r.rules", "in.csv", flag, "zzz").err
