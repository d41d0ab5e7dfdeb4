"""The scorecard learners, on synthetic tables with a known ground truth."""

from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.induce.scorecard.learner import FuzzyScorecardLearner
from rulewright.ruleset.ast import IsTerm


def generate_table(row_count, seed, jump=5):
    """The log-odds of `yes` rise smoothly with `dose`, and jump where `age` passes 65."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"dose": rng.uniform(0, 100, row_count).round(1), "age": rng.integers(20, 90, row_count)}
    )
    log_odds = 0.08 * (frame.dose - 50) + jump * ((frame.age >= 65) - 0.4)
    probabilities = 1 / (1 + np.exp(-log_odds))
    return frame.assign(y=np.where(rng.random(row_count) < probabilities, "yes", "no")), log_odds


def compile_engine(frame, method="fuzzy-scorecard", **options):
    return rulewright.loads(
        rulewright.compile(frame, "y", method=method, auto_derive=False, **options).text
    )


def test_smooth_effect_gets_a_term_and_a_step_stays_crisp():
    frame, log_odds = generate_table(4000, 0)
    frame["y"] = log_odds + np.random.default_rng(1).normal(0, 0.5, len(frame))

    engine = compile_engine(frame[:800], max_rules=3, max_conditions=1)

    dose, age = sorted(
        (c.test for r in engine.ruleset.answer.rules for c in r.conditions),
        key=lambda t: t.name,
        reverse=True,
    )
    assert isinstance(dose, IsTerm)
    assert dose.term in ("low", "high")
    assert (age.low or age.high) == 65
    assert np.mean((engine.predict_batch(frame[800:]) - log_odds[800:]) ** 2) < 0.05


def test_probabilities_beat_the_crisp_scorecard_with_fewer_conditions():
    frame, log_odds = generate_table(5000, 2, jump=0)
    fuzzy, crisp = (compile_engine(frame[:600], m) for m in ("fuzzy-scorecard", "scorecard"))

    def compute_error(engine):
        return np.mean((engine.predict_proba(frame)[:, 1] - 1 / (1 + np.exp(-log_odds))) ** 2)

    assert compute_error(fuzzy) < compute_error(crisp)
    assert fuzzy.ruleset.size.conditions < crisp.ruleset.size.conditions
    assert not any(declaration.terms for declaration in crisp.ruleset.inputs)


@pytest.mark.parametrize("or_missing", [True, False])
def test_supports_are_the_sums_of_the_printed_degrees(or_missing):
    frame, _ = generate_table(300, 3)
    frame.loc[::7, "dose"], frame.loc[1, "dose"] = None, np.inf
    frame["y"] = pd.cut(frame.dose.fillna(50).clip(0, 100) + frame.age, 3, labels=list("abc"))

    engine = compile_engine(frame, or_missing=or_missing)

    recounted = rulewright.recount(engine, frame).engine.ruleset
    assert [r.support for r in engine.ruleset.rules()] == pytest.approx(
        [r.support for r in recounted.rules()], abs=0.11
    )
    assert "or missing 0." in engine.text
    assert ("(age is" in engine.text) == or_missing


def test_monotone_constraint_holds_for_terms():
    frame, log_odds = generate_table(300, 4)
    frame["y"] = log_odds + 2 * np.sin(frame.dose / 8)

    engine = compile_engine(frame, monotone={"dose": "up"})

    sweeps = [engine.predict_batch(frame[:40].assign(dose=dose)) for dose in range(-5, 105)]
    assert np.diff(sweeps, axis=0).min() >= -1e-12
    assert np.ptp(sweeps, axis=0).min() > 5


def test_rules_on_one_column_are_adjacent_and_steps_keep_min_support():
    frame, log_odds = generate_table(400, 5)
    frame["y"] = log_odds + frame.age / 10 + 30 * (frame.dose > 98)

    engine = compile_engine(frame, "scorecard", max_conditions=1, min_support=30)

    tests = [rule.conditions[0].test for rule in engine.ruleset.answer.rules]
    groups = [(name, list(group)) for name, group in groupby(tests, lambda test: test.name)]
    assert sorted(name for name, _ in groups) == ["age", "dose"]
    for name, steps in groups:
        thresholds = [-np.inf, *(step.low or step.high for step in steps), np.inf]
        assert len(steps) > 2
        assert all(frame[name].between(*ends).sum() >= 30 for ends in pairwise(thresholds))


def test_rows_outside_the_sample_improve_the_points(monkeypatch):
    frame, log_odds = generate_table(30_000, 6, jump=0)
    config = replace(FuzzyScorecardLearner.config, scorecard_row_range=(500, 500))

    def compute_error(refit_ratio):
        updated = replace(config, scorecard_refit_ratio=refit_ratio, max_synthetic_rows=500)
        monkeypatch.setattr(FuzzyScorecardLearner, "config", updated)
        engine = compile_engine(frame, reduce="none", penalty=5)
        return np.mean((engine.predict_proba(frame)[:, 1] - 1 / (1 + np.exp(-log_odds))) ** 2)

    assert compute_error(refit_ratio=1.5) < compute_error(refit_ratio=np.inf) / 2
