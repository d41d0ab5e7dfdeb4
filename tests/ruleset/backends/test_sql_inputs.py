"""For each SQL column type and notation, the query matches the runtime or raises an error."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest

from rulewright.ruleset.export import export
from rulewright.runtime import loads

CITIES = 'category {rent, RENT, own, "new york", Zürich, Straße, Омск, "7"} missing {-9, refused}'
CITY_VALUES = [
    *["rent", "RENT", "Rent", "own\t", "OWN\r", "own\xa0", "New \t  York", "ZÜRICH", "7.00"],
    *["zu\u0308rich", "Zurich", "STRASSE", "Омск".upper(), "Томск", "-9.0", "Refused", "\t", None],
]
DATE_TEST = "x >= 2024-03-01"
# Type declaration, condition, valid values, invalid values.
TEXT_CASES = [
    (
        CITIES,
        None,
        CITY_VALUES,
        [],
    ),
    (
        'number missing {-999, refused} unit "€" decimal ","',
        "x > 2",
        ["1,250", "2,5 €", "€3", "3 EUR\r", "-999", "-999,0", "Refused", "n/a", "", None],
        ["1.250", "3 kg"],
    ),
    ("number", "x > 2", ["3\t", "1e1", "null"], ["1_000", "0x10", "74f", "1,5"]),
    (
        'date missing {"9999-12-31"} written "day-first"',
        DATE_TEST,
        ["2024-03-01T00:30:00+02:00", "2024-02-29 23:30-05:00", "02/03/2024", "9999-12-31", None],
        ["1/3/2024", "2024-02-30"],
    ),
]
TEXT_TYPES = {
    "sqlite": "TEXT) COLLATE NOCASE",
    "duckdb": "VARCHAR) COLLATE NOCASE.NOACCENT",
    "postgresql": "text)",
    "mysql": "CHAR)",
    "spark": "STRING) COLLATE UNICODE_CI_AI",
}


def load_rules(declaration, test):
    header = f"ruleset t format 2 input x: {declaration} decide y: number by first"
    values = loads(f"{header} otherwise 0").ruleset.inputs[0].type.values
    tests = [test] if test else [f'x is "{value}"' for value in values]
    rules = [f"rule R{n}: if {test} then {n}" for n, test in enumerate(tests, 2)]
    # To a policy, unlike a rule, an unseen value is not missing.
    return loads(f"{header} policy P: if x is missing then 1 {' '.join(rules)} otherwise 0")


@pytest.fixture(params=TEXT_TYPES)
def database(request):
    """The dialect, and a function from a query to its rows."""
    if request.param == "spark":
        spark = request.getfixturevalue("spark")
        yield "spark", lambda query: spark.sql(query).collect()
    elif fixture := {"postgresql": "postgres", "mysql": "mysql"}.get(request.param):
        connection = request.getfixturevalue(f"{fixture}_connection")
        yield request.param, lambda query: connection.execute(query).fetchall()
    else:
        module = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
        with closing(module.connect(":memory:")) as connection:
            yield request.param, lambda query: connection.execute(query).fetchall()


def query_labels(database, engine, raw_values):
    """`raw_values` are SQL expressions."""
    dialect, run_query = database
    rows = " UNION ALL ".join(
        f"SELECT {n} AS n, {value} AS x" for n, value in enumerate(raw_values)
    )
    query = export(engine, "sql", dialect=dialect, carry=["n"])
    return [
        row[1]
        for row in sorted(run_query(query.replace("WITH ", f"WITH records AS ({rows}), ", 1)))
    ]


@pytest.mark.parametrize(("declaration", "test", "valid", "invalid"), TEXT_CASES)
def test_text_column_matches_runtime_or_raises(database, declaration, test, valid, invalid):
    def format_literal(text):
        return f"CAST({'NULL' if text is None else f"'{text}'"} AS {TEXT_TYPES[database[0]]}"

    engine = load_rules(declaration, test)
    expected = [engine.predict({"x": text}) for text in valid]

    assert query_labels(database, engine, map(format_literal, valid)) == expected
    for text in invalid:
        with pytest.raises(Exception, match='invalid "x"' if database[0] == "mysql" else text):
            query_labels(database, engine, [format_literal(text)])


def test_float32_uses_shortest_decimal_and_missing_code_is_null(database):
    engine = load_rules('number missing {-9.9} decimal ","', "x <= 0.1")
    sql_type = "FLOAT" if database[0] == "mysql" else "REAL"
    raw_values = [f"CAST({number} AS {sql_type})" for number in (0.1, 0.2, -9.9, 0.10000001)]

    assert query_labels(database, engine, raw_values) == [2, 0, 1, 0]


def test_zoned_timestamp_raises_near_date_boundary(database):
    if database[0] in ("sqlite", "mysql"):
        return  # They have no zoned timestamp type.
    sql_type = "TIMESTAMP" if database[0] == "spark" else "TIMESTAMPTZ"
    query = partial(query_labels, database, load_rules("date", DATE_TEST))

    assert query([f"CAST('2024-06-01 00:30:00+02:00' AS {sql_type})"]) == [2]
    with pytest.raises(Exception, match="time zone"):
        query([f"CAST('2024-03-01 00:30:00+02:00' AS {sql_type})"])


@pytest.mark.parametrize(
    ("declaration", "test", "raw_values"),
    [
        (CITIES, None, [value for value in CITY_VALUES if value != "7.00"]),
        ("number missing {-999, refused}", "x < 2", [-999.0, "-999.0", "refused", 1.0, None]),
        ("category {1, 2} missing {-9}", "x is 1", [-9.0, 1.0, 3.0]),
        ('date missing {"9999-12-31", 0}', DATE_TEST, ["9999-12-31", "2024-03-01", "0", None]),
    ],
)
def test_pmml_normalizes_text_and_applies_missing_codes(pmml, declaration, test, raw_values):
    engine, records = load_rules(declaration, test), [{"x": value} for value in raw_values]
    [results] = pmml([(engine.ruleset, records)])

    assert [result["label"] for result in results] == list(map(engine.predict, records))
