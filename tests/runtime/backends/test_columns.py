"""A column parses identically in every library and storage type, at any length."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from error_codes import raises_code

from rulewright import read_for
from rulewright.core.errors import RecordError
from rulewright.runtime import loads


def encode_two_dictionaries(raw_values):
    return pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (raw_values[:3], raw_values[3:])]
    )


def encode_with_unused_value(raw_values):
    values = ["unused", *sorted(set(raw_values) - {None}, reverse=True)]
    indices = [None if raw_value is None else values.index(raw_value) for raw_value in raw_values]
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.uint8()), values)


GENERIC_STORAGES = {
    "list": list,
    "numpy objects": lambda raw_values: np.array(raw_values, object),
    "pandas": pd.Series,
    "pandas objects": lambda raw_values: pd.Series(raw_values, dtype=object),
    "pandas category": lambda raw_values: pd.Series(raw_values, dtype="category"),
    "polars": pl.Series,
    "polars objects": lambda raw_values: pl.Series(raw_values, dtype=pl.Object),
    "arrow": pa.array,
    "arrow chunks": lambda raw_values: pa.chunked_array([raw_values[:3], raw_values[3:]]),
    "arrow dictionaries": encode_two_dictionaries,
}
TEXT_STORAGES = GENERIC_STORAGES | {
    "numpy text": lambda raw_values: np.array([raw_value or "" for raw_value in raw_values]),
    "pandas string": lambda raw_values: pd.Series(raw_values, dtype="string"),
    "polars categorical": lambda raw_values: pl.Series(raw_values, dtype=pl.Categorical),
    "polars enum": lambda raw_values: pl.Series(
        raw_values, dtype=pl.Enum(["unused", *set(raw_values) - {None}])
    ),
    "arrow dictionary": encode_with_unused_value,
    "arrow views": lambda raw_values: pa.array(raw_values, pa.string_view()),
    "arrow dictionaries with nulls": lambda raw_values: pa.chunked_array(
        [pa.array(part).dictionary_encode("encode") for part in (raw_values[:3], raw_values[3:])]
    ),
}


def build_lookup_engine(type_text, *values):
    rules = " ".join(f"rule R{n}: if x is {value} then {n}" for n, value in enumerate(values))
    return loads(
        f"ruleset t format 1 input x: {type_text} decide y: number by first {rules} otherwise -1"
    )


def assert_batch_matches_records(engine, raw_values, column):
    actual, expected = (
        engine.decide_batch({"x": column}),
        [engine.decide({"x": c}) for c in raw_values],
    )
    assert actual["label"].tolist() == [decision.label for decision in expected]
    assert actual["notes"].tolist() == ["".join(decision.notes) for decision in expected]


@pytest.mark.parametrize("repeat_count", [1, 50])
@pytest.mark.parametrize("storage", TEXT_STORAGES)
def test_text_columns_match_records(storage, repeat_count):
    raw_values = ["own", None, "rent", "boat", " Rent", "own"] * repeat_count
    assert_batch_matches_records(
        build_lookup_engine("category {rent, own}", "rent", "own"),
        raw_values,
        TEXT_STORAGES[storage](raw_values),
    )


@pytest.mark.parametrize("storage", GENERIC_STORAGES)
@pytest.mark.parametrize(
    ("type_text", "values", "raw_values"),
    [
        ("category {2, 7}", (2, 7), [7, None, 2, 7]),
        ("category {0.5, 1.5}", (0.5, 1.5), [1.5, None, 0.5, float("nan")]),
        ("boolean", ("true", "false"), [True, None, False, True]),
        ("category {a, b}", ("a", "b"), [None] * 4),
        ("date", ("2024-01-31",), [date(2024, 1, 31), None, date(2020, 1, 1), None]),
    ],
)
def test_non_text_columns_match_records(storage, type_text, values, raw_values):
    assert_batch_matches_records(
        build_lookup_engine(type_text, *values),
        raw_values * 60,
        GENERIC_STORAGES[storage](raw_values * 60),
    )


@pytest.mark.parametrize("storage", TEXT_STORAGES)
def test_error_names_first_invalid_row(storage):
    with pytest.raises(RecordError, match='"many"') as caught:
        build_lookup_engine("number", 1).predict_batch(
            {"x": TEXT_STORAGES[storage](["1"] * 300 + ["many", "some", "few"])}
        )
    assert caught.value.row == 301


@pytest.mark.parametrize("storage", [list, pd.Series, pl.Series, pa.array])
def test_nested_lists_are_rejected(storage):
    with raises_code("invalid-value", match="'x'"):
        build_lookup_engine("category {a, b}", "a").predict_batch({"x": storage([["a"]] * 300)})


def test_column_name_may_equal_arrow_attribute():
    frame = pd.DataFrame({"x": [1.0], "column_names": ["a"]})
    assert build_lookup_engine("number", 1).predict_batch(frame).tolist() == [0]


@pytest.mark.parametrize("type_text", ["number", "category {1.0, 2.0}"])
def test_masked_value_is_missing(type_text):
    column = np.ma.array([1.0, 1.0], mask=[False, True])
    assert_batch_matches_records(build_lookup_engine(type_text, 1.0), [1.0, None], column)


def test_dict_of_dicts_is_rejected():
    with pytest.raises(RecordError, match="to_dict"):
        build_lookup_engine("number", 1).predict_batch(pd.DataFrame({"x": [1, 5]}).to_dict())


@pytest.mark.parametrize(
    "frame",
    [
        pl.LazyFrame({"x": [1, None, 5]}),
        pl.DataFrame({"x": pl.Series([1, None, 5], dtype=pl.Int128)}),
        pa.table({"x": pa.array([1.0, None, 5.0]).dictionary_encode()}),
        pa.table({"x": pa.array([1, None, 5]).dictionary_encode()}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        {"x": pa.array([1, None, 5]).dictionary_encode()},
        {"x": [Decimal(1), Decimal("NaN"), Decimal("Infinity")]},
    ],
)
def test_uncommon_numeric_storage_matches_records(frame):
    engine = build_lookup_engine("number", 1)
    expected = [engine.predict({"x": value}) for value in (1, None, 5)]
    assert engine.predict_batch(frame).tolist() == expected
    assert engine.predict_batch(read_for(engine.ruleset, frame)).tolist() == expected


def test_polars_categorical_dates_parse_through_arrow():
    raw_values = ["2024-01-31", None, "2020-01-01"] * 100
    table = pa.table(pl.DataFrame({"x": pl.Series(raw_values, dtype=pl.Categorical)}))
    assert_batch_matches_records(build_lookup_engine("date", "2024-01-31"), raw_values, table["x"])
