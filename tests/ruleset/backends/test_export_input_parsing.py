"""Exports accept and reject the same raw values as the runtime."""

import math
import sqlite3
from contextlib import closing
from datetime import date
from random import Random

import numpy as np
import pandas as pd
import pytest
from conformance_cases import load_cases

from rulewright.ruleset import RecordError, parse
from rulewright.ruleset.backends.sql import DIALECTS
from rulewright.ruleset.export import export
from rulewright.runtime import loads

TYPES = [
    *["number", "date", "boolean", "category {F, M}", "category {yes, no}", "category {0, 1}"],
    *['category {"7", "1", "07", "2.5"}', 'category {rent, RENT, own, NA, "größe", " "}'],
    *["category {2024-03-01, 2024-03-02}", "category {7, 2.5}", 'category {yes, no, "1", y}'],
    'category {"7", "$7", "$1"}',  # 7.0 is ambiguous.
]
RAW_VALUES = [
    *[None, math.nan, "", " ", "N/A", "na", "NA", "unknown", "?", "boat", "Rent ", " OWN", "rent"],
    *[0, 1, 7, 2.5, True, False, "1", "0.0", "7", "2.50", "-inf", "1e3", "GRÖSSE", "f", "Y"],
    *["true", "No", "2024-03-01", "2024-03-02T23:30:00-08:00", "2024-02-30", date(2024, 3, 1)],
]


def create_probe_engine(declaration):
    """An engine whose label identifies the parsed value of its only input."""
    tests = {"number": ["x < 1", "x < 7", "x >= 7"], "date": ["x <= 2024-03-01", "x > 2024-03-01"]}
    values = declaration.partition("{")[2].rstrip("}") or "false, true"
    tests = tests.get(declaration) or [f"x is {v}" for v in values.split(", ")]
    return loads(f"""
        ruleset t format 1 input x: {declaration}
        decide y: number by first policy P: if x is missing then -1
        {" ".join(f"rule R{n}: if {test} then {n}" for n, test in enumerate(tests))}
    """)


def predict_or_error(engine, value):
    try:
        return engine.predict({"x": value})
    except RecordError:
        return "error"


@pytest.fixture(params=["python", "javascript"])
def run(request):
    return request.getfixturevalue(request.param)


def test_record_conformance_cases(run):
    record_cases = load_cases("records")
    jobs = [(parse(case.text), [check.record for check in case.checks]) for case in record_cases]
    for case, results in zip(record_cases, run(jobs), strict=True):
        for check, result in zip(case.checks, results, strict=True):
            assert ("error" in result) == ("error" in check.fields), check.record
            assert result.get("label") == check.fields.get("label"), check.record


def test_every_value_format_for_every_type(run):
    engines = [*map(create_probe_engine, TYPES)]
    jobs = [(engine.ruleset, [{"x": value} for value in RAW_VALUES]) for engine in engines]
    for engine, results in zip(engines, run(jobs), strict=True):
        for value, result in zip(RAW_VALUES, results, strict=True):
            assert result.get("label", "error") == predict_or_error(engine, value), (
                engine.text,
                value,
            )


def test_python_parses_numpy_and_pandas_scalars(python):
    scalars = [pd.NA, pd.NaT, np.nan, np.int64(7), 7.0, np.True_, pd.Timestamp("2024-03-01 12:00")]
    for engine in map(create_probe_engine, TYPES):
        [results] = python([(engine.ruleset, [{"x": value} for value in scalars])])
        expected = [predict_or_error(engine, value) for value in scalars]
        assert [result.get("label", "error") for result in results] == expected, engine.text


def test_dates_are_parsed_in_every_format_and_order(run):
    texts = ["1 March 2024", "Mar 2nd, 24", "01-sep-69", "1 Marc 2024", "1 Xyz 2024", "20240301"]
    texts += ["2024/3/1 9:30 pm", "1.2.2024", "13.02.24", "01/02/2024", "2/2/24", "02-13-2024"]
    texts += ["30/02/2024", "0000-01-01", "2024-03-01 09:30"]
    for order in ("", "written day-first", "written month-first"):
        engine = loads(f"""ruleset t format 2 input x: date {order}
            decide y: number by first otherwise days_between(2000-01-01, x)""")
        [results] = run([(engine.ruleset, [{"x": text} for text in texts])])
        expected = [predict_or_error(engine, text) for text in texts]
        assert [result.get("label", "error") for result in results] == expected


ISO_DATES = {"2024-03-01 24:00": "2024-03-01", "2024-W09-5": "2024-03-01", "2024W53": "error"}
ISO_DATES |= {"2020-W53-7": "2021-01-03", "2025W011": "2024-12-30", "2024-03-24": "2024-03-24"}
ISO_DATETIMES = {"20240301T093015Z": "2024-03-01T09:30:15", "2024-03-01T09": "2024-03-01T09:00:00"}
ISO_DATETIMES |= {"20240301T0930+01:00": "2024-03-01T09:30:00", "20240301T24": "error"}


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("date", ISO_DATES),
        ("datetime", ISO_DATETIMES),
        ("text", {"\x1fa\x85": "a", "\ufeffa": "\ufeffa"}),
        ("number", {"\x1f5.5\x85": 5.5, "\ufeff5": "error"}),
    ],
)
def test_rare_iso_formats_and_whitespace(run, declaration, expected):
    engine = loads(f"""ruleset t format 2 input x: {declaration} output z = x
        decide y: number by first otherwise 1""")
    [results] = run([(engine.ruleset, [{"x": text} for text in expected])])
    for (text, value), result in zip(expected.items(), results, strict=True):
        if value == "error":
            assert "error" in result and predict_or_error(engine, text) == "error"
        else:
            assert engine.decide({"x": text}).to_dict()["outputs"]["z"] == value
            assert str(result["outputs"]["z"]).replace(" ", "T") == str(value)


def test_amounts_and_dates_are_parsed_as_by_the_runtime(run):
    texts = ["$1,200.50", "(3)", "5%", "1,5", "1 March 2024", "31/01/2024", "01/02/2024", [7]]
    engines = [*map(create_probe_engine, TYPES)]
    jobs = [(engine.ruleset, [{"x": text} for text in texts]) for engine in engines]
    for engine, results in zip(engines, run(jobs), strict=True):
        expected = [predict_or_error(engine, text) for text in texts]
        assert [result.get("label", "error") for result in results] == expected, engine.text


@pytest.mark.parametrize(
    ("declaration", "texts"),
    [
        ("number", ["7", " 0.5 ", "1e3", "", "N/A", "seven", "7 up"]),
        ("date", ["2024-03-01", "2024-03-01T23:30:00-08:00", "", "2024-02-30", "soon"]),
        ("boolean", ["TRUE", "no", "1", "0.0", "", "maybe"]),
        ("category {rent, RENT, own, NA}", ["RENT", "Rent", " Own ", "NA", "?", "", "boat"]),
        ("category {7, 2.5}", ["7", "7.0", "2.50", "3", ""]),
    ],
)
def test_sqlite_parses_text_columns_or_raises(declaration, texts):
    engine = create_probe_engine(declaration)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE records AS SELECT CAST('' AS TEXT) AS x")
        for text in texts:
            database.execute("UPDATE records SET x = ?", [text])
            if (expected := predict_or_error(engine, text)) == "error":
                with pytest.raises(sqlite3.OperationalError, match=f'"x": expected .*got {text}'):
                    database.execute(export(engine, "sql")).fetchall()
            else:
                assert database.execute(export(engine, "sql")).fetchone()[1] == expected, text


def test_sqlite_raises_on_missing_column():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE records (z)")
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(export(create_probe_engine("category {a, b}"), "sql"))


def test_sqlite_double_literal_is_exact():
    rng = Random(0)
    numbers = [round(rng.uniform(-100, 100), rng.randint(0, 17)) for _ in range(5000)]
    numbers += [math.ldexp(rng.random(), rng.randint(-1074, 1023)) for _ in range(1000)]
    with closing(sqlite3.connect(":memory:")) as database:
        for number in numbers:
            [actual] = database.execute(
                f"SELECT {DIALECTS['sqlite'].format_double(number)}"
            ).fetchone()
            assert actual == number


def test_postgresql_raises_on_overflow(postgresql):
    text = (
        "ruleset t format 1 input x: number decide y: number by first rule R: if 3 * x > 0 then 1"
    )
    with pytest.raises(Exception, match="overflow"):
        postgresql([(parse(text), [{"x": 1e308}])])
