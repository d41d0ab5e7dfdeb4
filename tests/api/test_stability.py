"""Relearning a list with `keep`, and `measure_stability`."""

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright

OLD = """
ruleset y format 2
input income: number optional
input home: category {own, rent, family} optional
input since: date optional

decide y: category {no, yes} by first
  policy P1: if income < 1 then no
  rule R4: if income < 31.5 then no because "Low income" code "A1"
  rule R2: if home is rent and since >= 2021-03-01 then no because "New tenant"
  otherwise yes
"""


def generate_table(row_count, seed, min_income=31.5, noise=0.15):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"income": 1 + 99 * rng.random(row_count), "age": rng.random(row_count)})
    frame["home"] = rng.choice(["own", "rent", "family"], row_count)
    frame["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(900, size=row_count), "D"
    )
    is_declined = (frame.income < min_income) | (frame.home == "rent") & (
        frame.since >= "2021-03-01"
    )
    return frame.assign(y=np.where(is_declined ^ (rng.random(row_count) < noise), "no", "yes"))


def list_rules(engine):
    return [(r.id, r.conditions, r.then, r.because, r.code) for r in engine.ruleset.answer.rules]


@pytest.mark.parametrize("row_count", [500, 6000])
def test_keep_retains_the_rules_that_new_data_agrees_with(row_count):
    old, frame = rulewright.loads(OLD), generate_table(row_count, 0)

    new = rulewright.compile(frame, "y", keep=old, effort=0.2)

    assert list_rules(new) == list_rules(old)
    assert new.ruleset.answer.rules[0].support == (frame.income < 31.5).sum()


def test_keep_changes_only_the_contradicted_rule():
    old = rulewright.loads(OLD)

    with pytest.warns(rulewright.RulewrightWarning, match="R4"):
        new = rulewright.compile(generate_table(900, 1, min_income=20), "y", keep=old)

    assert list_rules(old)[1] in list_rules(new)
    assert {rule[0] for rule in list_rules(new)} == {"R2", "R5"}, new.text
    clean = generate_table(2000, 2, min_income=20, noise=0)
    assert (new.predict_batch(clean) == clean.y).mean() > 0.98


def test_keep_replaces_a_list_that_new_data_contradicts():
    frame = generate_table(500, 3)
    frame["y"] = np.where(frame.age > 0.4, "yes", "no")

    with pytest.warns(rulewright.RulewrightWarning, match="R4, R2"):
        new = rulewright.compile(frame, "y", keep=rulewright.loads(OLD), effort=0.2)

    assert [rule.conditions[0].names for rule in new.ruleset.answer.rules] == [("age",)]


def test_keep_retains_the_conditions_of_a_regression_list():
    first, second = (generate_table(300, seed) for seed in (4, 5))
    first, second = (f.assign(y=f.income / 20 + (f.y == "yes")) for f in (first, second))
    old = rulewright.compile(first, "y", effort=0.2)

    new = rulewright.compile(second, "y", keep=old, effort=0.2)

    old_rules, new_rules = ({rule[:2] for rule in list_rules(engine)} for engine in (old, new))
    assert len(old_rules & new_rules) >= 0.7 * len(old_rules)


def test_stability_separates_a_true_rule_from_noise():
    rng = np.random.default_rng(6)
    frame = pd.DataFrame({"kind": rng.integers(2, size=300), "x": rng.random(300)})
    frame["y"] = np.where(frame.kind == 1, "a", rng.choice(["b", "c"], 300))
    engine = rulewright.compile(frame, "y", method="cart", prune=False, reduce="none")

    stability = rulewright.measure_stability(engine, frame.assign(leak=frame.y), resamples=4)

    true_id = next(rule.id for rule in engine.ruleset.rules() if rule.then == "a")
    rates = dict(stability.rules)
    assert rates.pop(true_id) == (frame.kind.sum(), 1, 0)
    assert 0.2 < np.mean([rate.recurrence for rate in rates.values()]) < 0.95
    flipped = sum(rate.rows * rate.flip_rate for rate in rates.values())
    assert 0.01 < stability.flip_rate == pytest.approx(flipped / 300)


def test_report_shows_stability():
    frame = generate_table(200, 7, noise=0).assign(y=lambda f: f.home == "own")
    engine = rulewright.compile(frame, "y", method="cart")

    assert "recurs in 10 of 10" in rulewright.report(engine, frame, stability=True).html


def test_invalid_stability_requests_are_errors():
    frame = generate_table(100, 8, noise=0)
    engine = rulewright.compile(frame, "y", method="cart")

    with raises_code("unsupported-block"):
        rulewright.measure_stability(rulewright.loads(OLD), frame)
    with raises_code("invalid-option", match="resamples"):
        rulewright.measure_stability(engine, frame, resamples=0)
    with raises_code("missing-column", match="income"):
        rulewright.measure_stability(engine, frame.drop(columns="income"))
    with raises_code("missing-table"):
        rulewright.report(engine, stability=True)
