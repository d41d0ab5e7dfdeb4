"""Feature selection as a stage of `compile`."""

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from oracles import EXPECTED, load_worked_frame

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.induce.feature_selection.selector import FeatureSelector
from rulewright.induce.pipeline import reduce_dataset


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_normal_table(rng, row_count, column_count):
    return pd.DataFrame(rng.standard_normal((row_count, column_count))).add_prefix("x")


def make_nominal_table(rng, row_count, column_count, levels):
    values = [f"v{n}" for n in range(levels)]
    return pd.DataFrame(rng.choice(values, (row_count, column_count))).add_prefix("x")


def select_columns(frame, **options):
    job = TrainingJob.from_options(frame, "y", method="cart", reduce="auto", **options)
    table, _ = reduce_dataset(job.config.encode_dataset(job.prepared_data.dataset), job.config)
    return {column.name for column in table.columns}


def get_first_names(count):
    return {f"x{n}" for n in range(count)}


@pytest.mark.parametrize("model", ["pawlak", "bdtrs", "mpbrs"])
def test_model_drops_columns_outside_its_reduct(model):
    engine = rulewright.compile(
        load_worked_frame("three_models"), "decision", method="cart", reduce=model
    )
    dropped = engine.ruleset.dropped
    assert {d.column for d in dropped} == {*"abcd"} - {*EXPECTED["three_models"][model]["greedy"]}
    assert all(model in d.because for d in dropped)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", ["classes", "number"])
@pytest.mark.parametrize("levels", [None, 3, 30])
def test_auto_drops_noise(rng, levels, target, weighted):
    noise = make_nominal_table(rng, 600, 90, levels) if levels else make_normal_table(rng, 600, 90)
    frame = noise.assign(real=rng.standard_normal(600))
    score = frame.real + rng.standard_normal(600) / 2
    frame["y"] = score > 0 if target == "classes" else score
    selected = select_columns(frame, weight=rng.uniform(0.2, 3, 600) if weighted else None)
    assert "real" in selected
    assert len(selected) - 1 <= 12  # Of 90; about 5 false positives are expected.


@pytest.mark.parametrize("columns", [10, 400])
def test_auto_keeps_pairwise_interaction(rng, columns):
    frame = make_normal_table(rng, 600, columns).eval("y = x0 * x1 + x2 > 0")
    assert get_first_names(3) <= select_columns(frame) < get_first_names(columns)


@pytest.mark.parametrize(("size", "columns"), [(2, 40), (3, 6), (3, 15)])
def test_auto_keeps_a_parity(rng, size, columns):
    frame = make_nominal_table(rng, 1_500, columns, 2)
    odd = (frame[sorted(get_first_names(size))] == "v0").sum(axis=1) % 2 == 1
    frame["y"] = odd & (frame[f"x{size}"] == "v0")
    assert get_first_names(size + 1) <= select_columns(frame) < get_first_names(columns)


def test_auto_keeps_weak_additive_effects(rng):
    frame = make_normal_table(rng, 2_000, 24)
    frame["y"] = 2 * frame.x0 + 0.3 * frame.iloc[:, 1:12].sum(axis=1) > rng.logistic(size=2_000)
    assert get_first_names(12) <= select_columns(frame) < get_first_names(24)


def test_auto_keeps_rare_class_predictor_when_subsampling(rng):
    frame = make_normal_table(rng, 200_000, 6)
    frame["y"] = np.where(frame.x1 > 3.7, "rare", np.where(frame.x0 > 0, "high", "low"))
    assert get_first_names(2) <= select_columns(frame) < get_first_names(6)


def test_auto_supports_frequency_weights(rng):
    frame = make_nominal_table(rng, 50_000, 8, 2)
    frame["y"] = (frame.iloc[:, :5] == "v0") @ [2, 1, 0.5, 0.3, 0.3] > 2 + rng.logistic(size=50_000)
    assert (
        get_first_names(5)
        <= select_columns(frame.value_counts().reset_index(), weight="count")
        < get_first_names(8)
    )


def test_auto_keeps_all_columns_below_min_rows(rng):
    assert select_columns(make_normal_table(rng, 60, 8).eval("y = x0 > 0")) == get_first_names(8)


@pytest.mark.parametrize("y", ["same", 2.5])
def test_auto_keeps_all_if_the_target_is_constant(rng, y):
    assert select_columns(make_normal_table(rng, 3_000, 8).assign(y=y)) == get_first_names(8)


def test_auto_keeps_all_columns_if_none_is_significant(rng):
    assert select_columns(
        make_normal_table(rng, 300, 8).assign(y=rng.random(300) < 0.5)
    ) == get_first_names(8)


@pytest.mark.parametrize("reduce", ["auto", "pawlak"])
def test_keep_columns_and_required_columns_are_kept(rng, reduce):
    frame = make_normal_table(rng, 300, 8).eval("y = x0 > 0")
    job = TrainingJob.from_options(frame, "y", method="cart")
    table = job.config.encode_dataset(job.prepared_data.dataset)
    named, required, *_ = FeatureSelector(reduce).find_dropped_columns(table, 0)
    dropped = FeatureSelector(reduce, [f"x{named}"]).find_dropped_columns(
        table, 0, {f"x{required}", "gone"}
    )
    assert dropped
    assert not {named, required} & dropped.keys()


@pytest.mark.filterwarnings("error", "ignore::rulewright.RulewrightWarning")
@pytest.mark.parametrize("reduce", ["auto", "pawlak", "bdtrs", "mpbrs"])
@pytest.mark.parametrize("y", ["x0 > 0", "x0 > 9", "x0 ** 9", "many"])
def test_degenerate_columns_do_not_mask_relevant_column(rng, reduce, y):
    frame = make_normal_table(rng, 400, 2).assign(
        once=np.arange(400) == 7,
        sparse=np.where(np.arange(400) < 3, np.arange(400), np.nan),
        flag=np.where(rng.random(400) < 0.5, 1, np.nan),
        wide=rng.integers(300, size=400).astype(str),
    )
    frame["y"] = pd.qcut(frame.x0, 50).astype(str) if y == "many" else frame.eval(y)
    engine = rulewright.compile(frame, "y", method="cart", reduce=reduce, categorical=["wide"])
    dropped = {dropped.column for dropped in engine.ruleset.dropped}
    assert dropped.isdisjoint(column.name for column in engine.ruleset.inputs)
    assert reduce != "auto" or "x0" not in dropped


def test_drop_reason_is_recorded_deterministically(rng):
    frame = make_normal_table(rng, 300, 8).eval("y = x0 > 0")
    texts = {rulewright.compile(frame, "y", method="cart", reduce="auto").text for _ in range(2)}
    assert len(texts) == 1
    assert 'because "validation found no link with the target"' in texts.pop()


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"reduce": "pawlack"}, "invalid-option", "pawlak"),
        ({"reduce": "auto", "epsilon": 0.1}, "conflicting-options", "epsilon"),
    ],
)
def test_invalid_reduce_options_raise(options, code, message):
    with raises_code(code, match=message):
        rulewright.compile(load_worked_frame("three_models"), "decision", method="cart", **options)


def test_auto_keeps_rarely_decisive_column_of_full_factorial():
    frame = pd.DataFrame(np.indices([4] * 5).reshape(5, -1).T).add_prefix("x")
    total = frame.iloc[:, :4].sum(axis=1)
    frame["y"] = (total > 6) | ((total == 6) & (frame.x4 == frame.x0))
    assert select_columns(frame) == get_first_names(5)
