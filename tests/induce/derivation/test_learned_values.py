"""Lists and scorecards learn planted formulas, and no formula that is invalid or useless."""

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.cli.options import parse_learning_flags
from rulewright.induce import pipeline
from rulewright.induce.derivation import learned_values
from rulewright.ruleset.syntax.printer import format_expression
from tests.error_codes import raises_code

pytestmark = pytest.mark.filterwarnings("ignore::rulewright.RulewrightWarning")

ROW_COUNT = 300


def make_loans(seed=0, row_count=ROW_COUNT):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": rng.lognormal(3, 0.5, row_count).round(1),
            "income": rng.lognormal(4, 0.5, row_count).round(1),
            "age": rng.integers(18, 80, row_count),
        }
    )
    return frame.assign(y=np.where(frame.debt / frame.income > 0.4, "bad", "good"))


LOANS = make_loans()


def compile_quickly(frame, **options):
    return rulewright.loads(rulewright.compile(frame, "y", effort=0.1, **options).text)


def list_definitions(ruleset):
    return {d.name: format_expression(d.expression) for d in ruleset.definitions}


def learn_definitions(frame, **options):
    """The definitions that are offered to the learner."""
    job = TrainingJob.from_options(frame, "y", **options)
    dataset = job.prepared_data.dataset
    learned = learned_values.learn_values(dataset, job.config.encode_dataset(dataset), (), 0)
    return list_definitions(learned.scope) if learned else {}


@pytest.mark.parametrize("method", ["list", "scorecard", "fuzzy-scorecard"])
def test_planted_ratio_is_learned(method):
    engine, test = compile_quickly(LOANS, method=method), make_loans(1)

    assert list_definitions(engine.ruleset) == {"debt_per_income": "debt / income"}
    assert [declaration.name for declaration in engine.ruleset.inputs] == ["debt", "income"]
    assert (engine.predict_batch(test) == test.y).mean() > 0.97


def test_option_disables_learning():
    assert not compile_quickly(LOANS, auto_derive=False).ruleset.definitions
    assert parse_learning_flags(no_auto_derive=True)["auto_derive"] is False
    with raises_code("invalid-option"):
        compile_quickly(LOANS, auto_derive="no")


def test_sum_of_decimals_has_the_support_that_the_runtime_counts():
    names = ["total_day_charge", "total_eve_charge", "total_night_charge"]
    tenths = np.random.default_rng(0).integers(1, 14, (500, 3))
    frame = pd.DataFrame(tenths / 10, columns=names).assign(y=tenths.sum(axis=1) > 21)
    frame.loc[:19, names[1]] = np.nan
    frame = pd.concat([frame, frame])  # Duplicates are merged, and then counted again.

    engine = compile_quickly(frame)

    (definition,) = engine.ruleset.definitions
    assert definition.name.startswith("total_")
    assert sorted(format_expression(definition.expression).split(" + ")) == names
    assert (engine.predict_batch(frame.dropna()) == frame.dropna().y).all()
    counts = pd.Series(engine.decide_batch(frame)["rule"]).value_counts().to_dict()
    assert {rule.id: rule.support for rule in engine.ruleset.rules()} == counts


@pytest.mark.parametrize("unit", ["D", "h"])
def test_days_between_dates(unit):
    rng, steps_per_day = np.random.default_rng(0), {"D": 1, "h": 24}[unit]
    offsets = rng.integers(0, [[900 * steps_per_day], [30 * steps_per_day]], (2, ROW_COUNT))
    ordered, shipped = (pd.Timestamp("2020") + pd.to_timedelta(n, unit) for n in offsets.cumsum(0))
    frame = pd.DataFrame({"Order Date": ordered, "Ship Date": shipped})
    frame["y"] = offsets[1] >= 10 * steps_per_day

    engine = compile_quickly(frame)

    expected = {"days_from_order_to_ship": 'days_between("Order Date", "Ship Date")'}
    assert list_definitions(engine.ruleset) == expected
    assert (engine.predict_batch(frame) == frame.y).all()


@pytest.mark.parametrize("kind", ["regression", "classes", "weights", "costs", "wide", "long"])
def test_difference_is_learned_for_each_kind_of_table(kind):
    rng, row_count = np.random.default_rng(0), 20_000 if kind == "long" else ROW_COUNT
    price, cost = rng.normal([[100], [80]], 10, (2, row_count))
    margin = price - cost + rng.normal(0, 2, row_count)
    y = {"regression": margin, "classes": np.array([*"abcd"])[np.digitize(margin, [10, 20, 30])]}
    columns = {f"x{n}": rng.random(row_count) for n in range(100 if kind == "wide" else 1)}
    frame = pd.DataFrame({**columns, "cost": cost, "price": price, "y": y.get(kind, margin > 20)})
    options = {
        "weights": {"weight": rng.uniform(0.2, 3, row_count)},
        "costs": {"costs": {True: {False: 5}}},
    }

    assert learn_definitions(frame, **options.get(kind, {})) == {"price_minus_cost": "price - cost"}


@pytest.mark.parametrize(
    ("left", "right", "unit"),
    [
        ("age", "price", ""),
        ("score", "dose", ""),
        ("pipe_length_cm", "rod_length_mm", ""),
        ("store_id", "store_code", ""),
        ("latitude", "longitude", ""),
        ("net_weight", "tare_weight", " kg"),
    ],
)
def test_different_quantities_are_not_added(left, right, unit):
    values = np.random.default_rng(0).integers(-40, 40, (2, ROW_COUNT))
    frame = pd.DataFrame({left: [f"{value}{unit}" for value in values[0]], right: values[1]})

    assert not learn_definitions(frame.assign(y=values.sum(axis=0) > 0))


def test_column_near_zero_is_no_denominator():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.uniform(-1, 5, 500), "change": rng.normal(0, 1, 500)})

    assert not learn_definitions(frame.assign(y=frame.dose / frame.change > 1))


@pytest.mark.parametrize("kind", ["noise", "rare class", "heavy tail", "threshold", "conjunction"])
def test_no_formula_without_evidence(kind):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        values, draws = rng.uniform(1, 3, (ROW_COUNT, 8)), rng.random(ROW_COUNT)
        y = {
            "noise": draws < 0.5,
            "rare class": draws < 0.03,
            "heavy tail": 1 / draws,
            "threshold": (values[:, 0] > 2) ^ (draws < 0.1),
            "conjunction": (values[:, 0] > 1.6) & (values[:, 1] > 1.6),
        }
        assert not learn_definitions(pd.DataFrame(values).add_prefix("x").assign(y=y[kind]))


@pytest.mark.parametrize(("seed", "column_count", "class_count"), [(2, 30, 5), (32, 4, 5)])
def test_marginally_significant_formula_on_noise_is_rejected(seed, column_count, class_count):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(0, 0.5, (1000, column_count))).add_prefix("x")
    rng.random(2000)  # With this state, a formula gains slightly more than its description length.

    assert not learn_definitions(frame.assign(y=rng.integers(0, class_count, 1000).astype(str)))


def test_name_conflict_gets_a_suffix():
    frame = LOANS.assign(debt_per_income=1)

    assert learn_definitions(frame) == {"debt_per_income_2": "debt / income"}


def test_each_fold_of_the_estimate_selects_its_own_formulas(monkeypatch):
    row_counts, learn = [], pipeline._learn_derived_values

    def record_row_count(dataset, *arguments):
        row_counts.append(len(dataset))
        return learn(dataset, *arguments)

    monkeypatch.setattr(pipeline, "_learn_derived_values", record_row_count)

    rulewright.estimate(LOANS, "y", max_rules=1)

    assert row_counts == [0.8 * ROW_COUNT] * 5


@pytest.mark.parametrize("is_kept", [False, True])
def test_derived_value_cannot_break_a_monotone_constraint(is_kept):
    keep = compile_quickly(LOANS) if is_kept else None
    engine = compile_quickly(LOANS, monotone={"income": "bad"}, keep=keep)  # Against the data.

    lower, higher = (engine.predict_proba(LOANS.assign(income=n))[:, 0] for n in (20, 200))
    assert engine.classes[0] == "bad"
    assert (higher >= lower).all()


def test_keep_reuses_a_learned_definition_and_removes_a_stale_one():
    old = compile_quickly(LOANS)
    commented = rulewright.loads(old.text.replace("\nlet ", "\n# Reviewed.\nlet "))
    by_age = LOANS.assign(y=np.where(LOANS.age > 40, "good", "bad"))

    assert compile_quickly(make_loans(1), keep=old).ruleset.definitions == old.ruleset.definitions
    assert list(compile_quickly(by_age, keep=old).ruleset.types) == ["age", "y"]
    assert "debt_per_income" in compile_quickly(by_age, keep=commented).ruleset.types
    ignored = compile_quickly(LOANS, keep=old, ignore=["debt_per_income"])
    assert "debt / income" not in list_definitions(ignored.ruleset).values()
