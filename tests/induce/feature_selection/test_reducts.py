import json

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from oracles import EXPECTED, WORKED_DIRECTORY, load_worked_frame

from rulewright.api.rough_sets import RoughSets


def make_random_table(rows, columns, levels=2):
    values = np.random.default_rng(0).integers(levels, size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x")


@pytest.mark.parametrize(("levels", "size"), [(2, 2), (2, 3), (4, 2)])
def test_greedy_reduct_finds_parity_among_noise(levels, size):
    frame, planted = make_random_table(2_000, 40, levels), ("x7", "x21", "x33")[:size]
    frame["y"] = frame[list(planted)].sum(axis=1) % levels
    assert RoughSets(frame, "y", categorical=["y"]).reduct() == planted


def test_approximate_reduct_finds_interaction_without_mdl_cuts():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((2_000, 20))).add_prefix("x")
    frame["y"] = frame.x4 * frame.x9 > 0
    assert RoughSets(frame, "y").reduct(epsilon=0.15) == ("x4", "x9")


def test_reduct_of_large_table_is_sufficient_and_minimal():
    frame = make_random_table(12_000, 30, 4)
    reduct = list(RoughSets(frame, "x0", categorical=["x0"]).reduct())

    def is_sufficient(columns):
        return frame.groupby(columns)["x0"].nunique().max() == 1

    assert is_sufficient(reduct)
    assert not any(
        is_sufficient([name for name in reduct if name != removed]) for removed in reduct
    )


def test_reduct_prefers_lower_cost_duplicate():
    frame = make_random_table(200, 3).eval("duplicate = x0").eval("y = x0 * x1")
    assert RoughSets(frame, "y").reduct() == ("x0", "x1")
    assert RoughSets(frame, "y", column_costs={"x0": 5}).reduct() == ("x1", "duplicate")


@pytest.mark.parametrize("model", ["pawlak", "bdtrs", "mpbrs"])
def test_single_class_has_empty_reduct(model):
    rough = RoughSets(make_random_table(20, 3).assign(y="same"), "y", model=model)
    assert (rough.reduct(), rough.reducts(), rough.consistency()) == ((), (((),), True), 1)


def test_significance_is_undefined_without_a_pure_block():
    rough = RoughSets(pd.DataFrame({"x": [*"aabb"], "y": [*"pqpq"]}), "y")
    assert rough.significance() == {"x": None}


def test_constant_numeric_target_is_single_class():
    rough = RoughSets(make_random_table(20, 3).assign(y=2.5), "y")
    assert (rough.classes, rough.reduct(), len(rough.regions(2.5).lower)) == ((2.5,), (), 20)


def test_numeric_target_is_discretized():
    rough = RoughSets(load_worked_frame("iris"), "petal_length")
    assert len(rough.classes) == 5
    assert sorted(row for part in rough.regions(rough.classes[0]) for row in part) == [
        *range(1, 151)
    ]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"model": "pavlak"}, "invalid-option", "pawlak"),
        ({"bins": 1}, "invalid-option", "at least 2"),
        ({"epsilon": 1}, "invalid-option", "below 1"),
        ({"keep_columns": ["Agee"]}, "unknown-column", "Age"),
        ({"keep_columns": 3}, "invalid-option", "keep_columns: expected a list"),
        ({"column_costs": {"Age": 0}}, "invalid-option", "positive"),
        ({"column_costs": {"Agee": 2}}, "unknown-column", "Agee"),
    ],
)
def test_invalid_option_raises(options, code, message):
    frame = load_worked_frame("loan")
    with raises_code(code, match=message):
        RoughSets(frame, frame.columns[-1], **options).reduct()


def test_command_output_matches_oracle(cli):
    table = WORKED_DIRECTORY / "three_models.csv"
    args = "--target", "decision", "--ignore", "id", "--model", "bdtrs", "--all", "--json"
    run = cli("reduce", table, *args)
    actual, expected = json.loads(run.out), EXPECTED["three_models"]["bdtrs"]
    assert (actual["reducts"], actual["core"]) == (expected["reducts"], expected["core"])
    assert actual["complete"]


def test_command_reports_limit_and_singleton_blocks(cli):
    target = load_worked_frame("iris").columns[-1]
    run = cli(
        "reduce",
        WORKED_DIRECTORY / "iris.csv",
        "--target",
        target,
        "--bins",
        "none",
        "--all",
        "--limit",
        2,
    )
    assert "2 reducts found before the limit" in run.out
    assert "most equivalence classes are single rows" in run.err


def test_command_rejects_non_numeric_cost(cli):
    run = cli(
        "reduce",
        WORKED_DIRECTORY / "three_models.csv",
        "--target",
        "decision",
        "--column-cost",
        "a",
    )
    assert run.status == 2
    assert "write it like" in run.err


def test_row_numbers_are_stable_when_rows_are_dropped():
    frame = {"x": list("aabbab"), "y": ["p", None, "q", "q", "p", "p"], "w": [1, 1, 0, 1, 1, 1]}
    sets = RoughSets(frame, "y", weight="w")

    assert sets.blocks() == [(1, 5), (4, 6)]
    assert sets.block_sizes().tolist() == [2, 2]
    assert sets.regions("p") == ((1, 5), (4, 6), ())
    assert list(sets.discernibility_matrix()) == [(1, 4, ("x",))]


def test_command_reads_numeric_target_from_stdin(cli, monkeypatch):
    path, args = WORKED_DIRECTORY / "iris.csv", ("--target", "petal_width")
    with path.open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert cli("reduce", "-", *args)[:2] == (0, cli("reduce", path, *args).out)
