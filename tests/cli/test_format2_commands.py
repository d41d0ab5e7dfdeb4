"""Every output of a format 2 file, through predict, evaluate, diff, recount, report and fmt."""

import csv
import io
import json
from datetime import date, datetime, time
from pathlib import Path

import pyarrow as pa
import pytest
from life_example import APPLICANTS, LIFE, append_columns
from pyarrow import parquet

from rulewright.runtime import loads

CASES = append_columns(
    APPLICANTS,
    "exclusions,status,Premium,greeting,start,callback",
    "{},accept,380,Ann!,2026-04-01,9:30 AM",
    "obese; too_old,decline,0,,1 May 2026,missing",
    "missing,missing,missing,missing,,",
)


@pytest.fixture(autouse=True)
def write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("life.rules").write_text(LIFE)
    Path("applicants.csv").write_text(APPLICANTS)
    Path("cases.csv").write_text(CASES)


def select_predictions(rows):
    names = [name for name in rows[0] if name.startswith("predicted_")]
    return {name.removeprefix("predicted_"): [row[name] for row in rows] for name in names}


def test_predict_writes_every_output_to_csv(cli):
    rows = list(csv.DictReader(io.StringIO(cli("predict", "life.rules", "applicants.csv").out)))

    assert select_predictions(rows) == {
        "exclusions": ["[]", '["too_old", "obese"]', ""],
        "status": ["accept", "decline", ""],
        "loading": ["1.9", "0.0", ""],
        "premium": ["380.0", "0.0", ""],
        "years": ["40", "86", "29"],
        "greeting": ["Ann!", "'=1+1!", ""],
        "start": ["2026-04-01", "2026-05-01", "2026-04-01"],
        "callback": ["09:30:00", "", "17:00:15"],
        "received": ["2026-03-01 09:30:00", "", "2026-03-01 23:59:59"],
    }


def test_predict_keeps_types_in_parquet_and_json_lines(cli):
    cli("predict", "life.rules", "applicants.csv", "-o", "out.parquet")
    lines = cli("predict", "life.rules", "applicants.csv", "--json").out.splitlines()

    table = parquet.read_table("out.parquet")
    stored = select_predictions(table.to_pylist())
    encoded = select_predictions(list(map(json.loads, lines)))
    assert stored["exclusions"] == encoded["exclusions"] == [[], ["too_old", "obese"], None]
    assert stored["greeting"] == encoded["greeting"] == ["Ann!", "=1+1!", None]
    assert (stored["start"][0], encoded["start"][0]) == (date(2026, 4, 1), "2026-04-01")
    assert (stored["callback"][0], encoded["callback"][0]) == (time(9, 30), "09:30:00")
    assert stored["received"][:2] == [datetime(2026, 3, 1, 9, 30), None]
    assert table.schema.field("predicted_years").type == pa.int64()


def test_predict_treats_a_row_out_of_range_as_invalid(cli):
    Path("applicants.csv").write_text(APPLICANTS.replace("1.75", "175"))

    failed = cli("predict", "life.rules", "applicants.csv")
    diverted = cli("predict", "life.rules", "applicants.csv", "--rejects", "rejects.csv")

    assert failed.status == 2
    assert "row 2" in failed.err
    assert (diverted.status, len(diverted.out.splitlines())) == (0, 3)
    assert "from 0.5 to 2.6" in Path("rejects.csv").read_text()


def test_evaluate_passes_correct_cases(cli):
    result = cli("evaluate", "life.rules", "cases.csv", "--fail-on-mismatch", "--json")

    evaluation = json.loads(result.out)
    assert (result.status, evaluation["block"], evaluation["failed"]) == (0, "status", [])
    assert {output["name"]: output["rows"] for output in evaluation["outputs"]} == {
        **dict.fromkeys(["exclusions", "status", "premium"], 3),
        **dict.fromkeys(["greeting", "start", "callback"], 2),
    }


def test_evaluate_lists_mismatches_without_a_label_column(cli):
    columns = "exclusions,premium", "[],380.01", "obese,0", "{},"
    Path("cases.csv").write_text(append_columns(APPLICANTS, *columns))

    result = cli("evaluate", "life.rules", "cases.csv", "--fail-on-mismatch")

    assert (result.status, cli("evaluate", "life.rules", "cases.csv").status) == (1, 0)
    assert [" ".join(line.split()) for line in result.out.splitlines()[-3:]] == [
        "1 premium 380.01 380",
        "2 exclusions {obese} {too_old, obese}",
        "3 exclusions {} missing",
    ]
    only_premium = cli("evaluate", "life.rules", "cases.csv", "--target", "premium", "--json")
    assert json.loads(only_premium.out)["failed"] == ["premium"]
    assert "cannot be counted" in cli("recount", "life.rules", "cases.csv").err


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.002 *", "0.003 *", ("definition", "premium", "changed", True)),
        ("output years = age", "", ("definition", "years", "removed", True)),
        ("output years", "let half = age / 2 output years", ("definition", "half", "added", True)),
        ("to 2.6", "to 2.5", ("input", "height_m", "changed", True)),
        ("cover: number", "cover: number optional", ("input", "cover", "changed", True)),
        ("income: number", "income: number fixed", ("input", "income", "changed", False)),
        ("0.01 * age", "0.02 * age", ("rule", "O2", "changed", True)),
        ("(30, 40", "(31, 40", ("term", "heavy", "changed", True)),
    ],
)
def test_diff_reports_each_construct(cli, old, new, expected):
    Path("new.rules").write_text(LIFE.replace(old, new))

    (change,) = json.loads(cli("diff", "life.rules", "new.rules", "--json").out)["changes"]

    assert (change["what"], change["name"], change["how"], change["can_flip"]) == expected


def test_diff_counts_the_changes_in_every_output(cli):
    Path("new.rules").write_text(LIFE.replace("0.01 * age", "0.02 * age"))
    arguments = "diff", "life.rules", "new.rules", "applicants.csv"

    flips = json.loads(cli(*arguments, "--json").out)["flips"]

    assert (flips["flipped"], flips["changed"]) == (0, 1)
    assert [(o["name"], o["rows"], o["old"], o["new"]) for o in flips["outputs"]] == [
        ("loading", [1], 1.9, 2.3),
        ("premium", [1], 380, 460),
    ]
    assert "380 -> 460" in cli(*arguments).out
    assert [cli(*arguments, flag, "0").status for flag in ("--max-flips", "--max-changes")] == [
        0,
        1,
    ]


def test_recount_keeps_expressions_and_skips_a_collected_block(cli):
    result = cli("recount", "life.rules", "cases.csv")

    before, after = loads(LIFE).ruleset, loads(result.out).ruleset
    assert [rule.support for rule in after.answer.all_rules] == [1, 1, 0]
    assert [r.conclusions for r in after.rules()] == [r.conclusions for r in before.rules()]
    assert (after.blocks[0], after.definitions) == (before.blocks[0], before.definitions)
    assert "decided by collect" in result.err


def test_report_renders_every_construct(cli):
    page = cli("report", "life.rules", "cases.csv", "--row", "2").out

    rendered = page[: page.index('<section id="record">')]
    for text in [
        "<code>round(weight_kg / height_m ^ 2, 1)</code>",
        "<code>1.5 + 0.01 * age</code>",
        "a number from 0.5 to 2.6",
        "<small>optional</small>",
        "Hit policy: collect",
        "The terms of bmi",
        '<section id="outputs">',
    ]:
        assert text in rendered


def test_fmt_round_trips(cli):
    cli("fmt", "life.rules", "--write")

    assert cli("fmt", "life.rules", "--check").status == 0
    assert loads(Path("life.rules").read_text()).ruleset == loads(LIFE).ruleset
