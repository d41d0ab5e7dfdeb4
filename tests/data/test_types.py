"""Type inference, column roles, targets, weights and leakage detection."""

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright import RulewrightError, loads
from rulewright.data.reading import read_for, read_table
from rulewright.data.schema import ColumnOptions, prepare_dataset
from rulewright.data.target_leakage import find_leaking_inputs
from rulewright.ruleset.ast import Type
from tests.error_codes import raises_code

TREE_OPTIONS = {"method": "cart", "reduce": "none", "prune": False}
NUMERALS = [str(n * 37 % 101) for n in range(38)]


def prepare_columns(columns, **options):
    rows = len(next(iter(columns.values())))
    frame = pd.DataFrame(columns | {"y": columns.get("y", np.arange(rows) % 2)})
    return prepare_dataset(frame, ColumnOptions("y", **options))


def infer_variable(raw_values, **options):
    (variable,) = prepare_columns({"x": raw_values}, **options).dataset.inputs
    return variable


def test_irregular_value_does_not_change_column_type():
    variable = infer_variable([*NUMERALS, "n/a ", "1,200"])
    assert variable.type.kind == "integer"
    np.testing.assert_array_equal(variable.values[-2:], [np.nan, 1200])


def test_invalid_value_reports_location_and_can_be_missing_code():
    table = {"x": [*NUMERALS, "tbd"], "y": [None, *"ab" * 19]}
    with pytest.raises(RulewrightError, match=r'(?s)row 39: "x" needs a number.*"tbd".*--missing'):
        prepare_columns(table)
    assert np.isnan(
        prepare_dataset(read_table(table, missing="TBD"), ColumnOptions("y"))
        .dataset.inputs[0]
        .values[-1]
    )


@pytest.mark.parametrize(
    ("raw_values", "values"),
    [
        (["EU", "NA", "AS"], ("AS", "EU", "NA")),
        (["None", "Basic"], ("Basic", "None")),
        (["+", "-"], ("+", "-")),
        (["male", "female", "NA", "?"], ("female", "male")),
        (["yes", "no", "None"], ("no", "yes")),
        (["rent", "Rent ", "RENT", "own"], ("own", "rent")),
        (["yes", "yes", "Y", "TRUE", "no", "no", "0"], ("no", "yes")),
        (["N", "T", "Y"], ("N", "T", "Y")),
        (["007", "12", "0450"], ("007", "0450", "12")),
        (["1", "2", "3"] * 4 + ["4+"], ("1", "2", "3", "4+")),
        ([1, "a", 2.5], ("1", "2.5", "a")),
    ],
)
def test_category_value_normalization(raw_values, values):
    variable = infer_variable(raw_values * 3)
    assert variable.type == Type("category", values)
    # The runtime must give each training value the code that it had in training.
    engine = rulewright.compile({"x": raw_values * 3, "y": variable.values}, "y", **TREE_OPTIONS)
    assert engine.predict_batch({"x": raw_values * 3}).tolist() == variable.values.tolist()


def test_ids_free_text_and_constants_are_dropped():
    rows = np.arange(60)
    kept = {"age": rows, "amount": rows**2, "ticked": ["x", None] * 30, "store_id": rows % 3}
    dataset = prepare_columns(
        {
            "passenger": rows + 1,
            "OrderID": rows * 7 % 61,
            "token": [f"a{n}" for n in rows],
            "remark": [f"seen on day {n}" for n in rows],
            "plant": "Bonn",
            "spare": np.nan,
            "tags": [[n] for n in rows],
            **kept,
        }
    ).dataset
    assert {dropped.column: dropped.because for dropped in dataset.dropped} == {
        **dict.fromkeys(["passenger", "OrderID", "token"], "it is an id"),
        "remark": "it is free text",
        "plant": "it is constant",
        "spare": "it is empty",
        "tags": "it holds lists or mappings",
    }
    assert [v.type.kind for v in dataset.inputs] == ["integer", "integer", "category", "category"]


def test_options_override_inference():
    table = {"id": range(30), "token": [f"a{n}" for n in range(30)], "size": ["s", "L", "M"] * 10}
    dataset = prepare_columns(
        table | {"spare": range(30)},
        numeric="ID",
        categorical=["token"],
        ordered={"size": ["S", "M", "L"]},
        ignore=["spare"],
    ).dataset
    assert [v.type.kind for v in dataset.inputs] == ["integer", "category", "ordered"]
    assert dataset.inputs[2].values[:3].tolist() == [0, 2, 1]


def test_float_columns_are_not_copied():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 1000), "y": np.arange(1000) % 2})
    (variable,) = prepare_dataset(frame, ColumnOptions("y")).dataset.inputs
    assert np.shares_memory(variable.values, frame["x"].to_numpy())


def test_late_fraction_makes_column_non_integer():
    assert infer_variable([1.0] * 999 + [1.5]).type.kind == "number"


@pytest.mark.parametrize("labels", [(2, 7), (False, True), ("2", "7"), (0.0, 1.0), ("a,b", "if")])
def test_labels_keep_their_type(labels):
    engine = loads(
        rulewright.compile({"x": [1, 2, 8, 9], "y": sorted(labels * 2)}, "y", **TREE_OPTIONS).text
    )
    actual = [engine.predict({"x": x}) for x in (1, 9)]
    assert [(label, type(label)) for label in actual] == [(label, type(label)) for label in labels]


@pytest.mark.parametrize(
    ("raw_values", "classes"),
    [
        ("2 7", (2, 7)),
        ("02 07", ("02", "07")),
        ("1.0 2.0", ("1.0", "2.0")),
        ("true false", (False, True)),
    ],
)
def test_text_target_is_converted_only_if_it_round_trips(tmp_path, raw_values, classes):
    (path := tmp_path / "t.csv").write_text("x,y\n1,{}\n2,{}\n".format(*raw_values.split()))
    assert repr(rulewright.compile(path, "y", **TREE_OPTIONS).classes) == repr(classes)


def test_low_cardinality_integer_target_is_categorical():
    def infer_target_kind(y, **options):
        return prepare_columns({"y": y}, **options).dataset.target.type.kind

    assert (
        infer_target_kind(np.arange(50) % 10)
        == infer_target_kind(np.arange(50) % 20, categorical="y")
        == "category"
    )
    assert (
        infer_target_kind(np.arange(50))
        == infer_target_kind([0.5, 1.5])
        == infer_target_kind([1, 2], numeric="y")
        == "number"
    )


def test_rows_without_a_target_or_weight_are_counted_and_dropped():
    table = {"x": [1, 2, 3, 4, 5], "w": [1, None, 0, 2, 3], "y": ["a", " ", "b", "b", "a"]}
    actual = prepare_columns(table, weight="w")
    assert actual.dropped_rows == ((1, "without a target"), (1, "of weight 0"))
    assert actual.dataset.to_batch()["x"].tolist() == [1, 4, 5]
    assert actual.dataset.weights.tolist() == [1, 2, 3]


def test_balanced_weights_give_each_class_the_same_total():
    dataset = prepare_columns({"y": list("aaaabc")}, weight="balanced").dataset
    assert np.bincount(dataset.target.values, dataset.weights) == pytest.approx([1, 1, 1])


def test_target_bins_by_count_and_by_cuts():
    y = np.random.default_rng(0).permutation(90) + 0.5
    assert (
        np.bincount(prepare_columns({"y": y}, target_bins=3).dataset.target.values).tolist()
        == [30] * 3
    )
    table = {"x": y, "y": y}
    engine = rulewright.compile(table, "y", target_bins=[10.5, 50], **TREE_OPTIONS)
    expected = pd.cut(y, [0, 10.5, 50, 99], labels=["up to 10.5", "over 10.5 up to 50", "over 50"])
    assert engine.predict_batch(table).tolist() == expected.tolist()
    assert read_for(engine.ruleset, table)["y"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "code", "match"),
    [
        ({"ignore": ["sise"]}, "unknown-column", 'did you mean "size"'),
        ({"ignore": ["y"]}, "conflicting-options", '"y" is the target'),
        ({"numeric": ["x"], "categorical": ["x"]}, "conflicting-options", "categorical.*numeric"),
        ({"ordered": {"size": ["S", "M"]}}, "invalid-value", 'row 3: "size" has "L"'),
        ({"ordered": {"size": ["S", "S"]}}, "invalid-option", '"size".*unique'),
        ({"ordered": ["size"]}, "invalid-option", "ordered"),
        ({"weight": [1, 2]}, "invalid-weight", "3 rows"),
        ({"weight": [1, -1, 1]}, "invalid-weight", "row 2"),
        ({"weight": [0, 0, 0]}, "invalid-target", "weight above 0"),
        ({"target_bins": 1}, "invalid-option", "target_bins"),
        ({"target_bins": [2, 1]}, "invalid-option", "target_bins"),
    ],
)
def test_invalid_options_are_rejected(options, code, match):
    with raises_code(code, match=match):
        prepare_columns({"x": [1, 2, 3], "size": ["S", "M", "L"]}, **options)


def test_limits_on_categories_and_classes():
    with raises_code("limit-exceeded", match="50,000"):
        prepare_columns({"x": np.arange(50_001)}, categorical="x")
    with raises_code("limit-exceeded", match="1,000"):
        prepare_columns({"y": np.arange(5_000) % 1_001}, categorical="y")


@pytest.mark.parametrize("is_number", [False, True])
def test_leakage_detection_flags_only_target_derived_inputs(is_number):
    rng = np.random.default_rng(0)
    score = rng.normal(size=400)
    y = np.exp(3 * score) if is_number else np.where(score > 0, "a", "b")
    leaks = {"copy": y, "score": score}
    if not is_number:
        leaks["paid"] = np.where(score > 0, rng.random(400), np.nan)
    non_leaking = {
        "good": score + rng.normal(0, 0.3, 400),
        "group": rng.integers(100, size=400).astype(str),
    }
    assert find_leaking_inputs(prepare_columns({**leaks, **non_leaking, "y": y}).dataset) == list(
        leaks
    )


def test_ordered_categorical_keeps_order():
    variable = infer_variable(pd.Categorical(["low", "high", None], ["low", "high"], ordered=True))
    assert variable.type == Type("ordered", ("low", "high"))


@pytest.mark.parametrize("weight", [-1.0, float("inf"), 1e308])
def test_out_of_range_weight_reports_row(weight):
    table = {"x": [1, 2, 3], "y": ["a", "b", "a"]}

    with raises_code("invalid-weight", match="row 2: .* 0 to 1e"):
        rulewright.compile(table, "y", weight=[1.0, weight, 1.0])
