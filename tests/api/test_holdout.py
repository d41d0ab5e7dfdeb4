import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from sklearn import metrics
from sklearn.model_selection import TimeSeriesSplit

import rulewright
from rulewright.api.train.job import TrainingJob

OPTIONS = {"method": "cart", "reduce": "none", "prune": False, "max_depth": 3}


def make_table(seed=0, row_count=240):
    rng = np.random.default_rng(seed)
    x, noise = rng.standard_normal((2, row_count))
    days = pd.date_range("2024-01-01", periods=row_count)[rng.permutation(row_count)]
    frame = pd.DataFrame({"x": x, "day": days, "customer": rng.integers(40, size=row_count)})
    return frame.assign(y=np.where(x + noise > 0.7, "bad", "good"), w=rng.integers(1, 4, row_count))


def list_masks(frame, **options):
    job = TrainingJob.from_options(frame, "y", **options)
    folds = job.holdout.create_folds(job.prepared_data.dataset, 5, 0)
    return [folds.get_masks(fold) for fold in range(folds.fold_count)]


def compute_auc(engine, frame, weights=None):
    scores = engine.predict_proba(frame)[:, engine.classes.index("bad")]
    return metrics.roc_auc_score(frame.y == "bad", scores, sample_weight=weights)


@pytest.mark.parametrize("time", [None, "day"])
def test_no_group_is_on_both_sides_of_a_fold(time):
    frame = make_table()
    variants = [f"c{n}" if index % 2 else f" C{n}" for index, n in enumerate(frame.customer)]
    table = frame.assign(customer=variants, y=frame.y.mask(frame.index < 7))
    masks, labeled = list_masks(table, group="customer", time=time), frame[7:]

    assert len(masks) == 5
    for train, test in masks:
        assert train.any()
        assert test.any()
        assert set(labeled.customer[train]).isdisjoint(labeled.customer[test])
        assert time is None or labeled.day[train].max() < labeled.day[test].min()
    assert time or (sum(test for _, test in masks) == 1).all()


def test_time_folds_match_time_series_split():
    frame = make_table().sort_values("day")
    masks = list_masks(frame.assign(day=frame.day.dt.strftime("%d/%m/%Y")), time="day")

    expected = [[part.tolist() for part in fold] for fold in TimeSeriesSplit(5).split(frame)]
    assert [[np.flatnonzero(mask).tolist() for mask in fold] for fold in masks] == expected


def test_quarters_are_periods():
    frame = make_table().assign(day=lambda table: table.day.dt.to_period("Q").astype(str))
    held_out = [set(frame.day[test]) for _, test in list_masks(frame, time="day")]
    assert held_out == [{"2024Q2"}, {"2024Q3"}]


def test_group_and_time_are_inputs_only_on_request():
    frame = make_table().assign(y=lambda table: table.customer % 2 == 0)
    options = OPTIONS | {"group": "customer", "time": "day", "ignore": ["w"]}

    assert [i.name for i in rulewright.compile(frame, "y", **options).ruleset.inputs] == ["x"]
    job = TrainingJob.from_options(frame, "y", keep_columns=["day"], **options)
    assert [variable.name for variable in job.prepared_data.dataset.inputs] == ["x", "day"]


def test_time_estimate_matches_compiling_earlier_rows():
    frame = make_table().drop(columns=["customer", "w"])
    is_early = frame.day.rank() <= 192
    engine, later = (
        rulewright.compile(frame[is_early], "y", time="day", **OPTIONS),
        frame[~is_early],
    )
    estimate = rulewright.estimate(frame, "y", time="day", **OPTIONS)

    assert estimate.rows == 48
    assert estimate.score == pytest.approx((engine.predict_batch(later) == later.y).mean())
    assert estimate.auc == pytest.approx(compute_auc(engine, later))


def test_compare_ranks_by_weighted_metric_on_test_table():
    frame, test = make_table(), make_table(1)
    options = {"reduce": "none", "weight": "w", "ignore": ["day", "customer"]}
    options["derive"] = {"cube": "x ^ 3"}
    engines = {m: rulewright.compile(frame, "y", method=m, **options) for m in ("chaid", "cart")}
    ginis = {method: 2 * compute_auc(e, test, test.w) - 1 for method, e in engines.items()}
    comparison = rulewright.compare(frame, "y", list(engines), test=test, metric="gini", **options)
    results = comparison.to_frame().set_index("method")

    assert results.score.to_dict() == pytest.approx(ginis)
    assert results.gini.is_monotonic_decreasing
    assert results.standard_error.between(0.02, 0.15).all()


def test_cli_records_estimate_on_new_groups_of_test_table(cli, tmp_path):
    frame, test = make_table(), make_table(1).assign(customer=lambda table: table.customer + 20)
    frame.to_csv(data := tmp_path / "train.csv", index=False)
    test.to_csv(later := tmp_path / "later.csv", index=False)
    args = data, "--target", "y", "--method", "chaid", "--group", "customer", "--test", later
    engine = rulewright.loads(cli("compile", *args).out)
    new = test[~test.customer.isin(frame.customer)]
    accuracy = (engine.predict_batch(new) == new.y).mean()

    expected = f'{accuracy:.1%} accuracy on {len(new)} held-out rows of "later.csv"'
    assert dict(engine.ruleset.compiled)["estimate"].startswith(expected)
    assert f"{compute_auc(engine, new):.3f}" in cli("compare", *args, "--metric", "auc").out
    assert cli("compare", *args, "-o", later).status == 2


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"group": "client"}, "unknown-column"),
        ({"group": "y"}, "conflicting-options"),
        ({"group": "constant"}, "too-few-rows"),
        ({"time": "constant"}, "invalid-value"),
        ({"test": make_table(), "test_folds": 3}, "conflicting-options"),
        ({"test": make_table(), "group": "customer"}, "too-few-rows"),
        ({"test": make_table().drop(columns="y")}, "unknown-column"),
        ({"metric": "genie"}, "invalid-option"),
        ({"metric": "mae"}, "unsupported-option"),
    ],
)
def test_invalid_options_are_rejected(options, code):
    with raises_code(code):
        rulewright.compare(make_table().assign(constant="a"), "y", **OPTIONS, **options)
