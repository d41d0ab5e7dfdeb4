import re

import numpy as np
import pandas as pd
import pytest
from credit_table import compile_card, compute_scores, generate_loans, get_card
from error_codes import raises_code
from sklearn.linear_model import LogisticRegression, Ridge

import rulewright

LOANS = generate_loans()
HEADER = "ruleset t format 2 input age: number optional input months: number optional\n"
RULES = "rule A: if age < 30 then {0} rule B: if age < 45 and months > 20 then {0}"
FIRED = np.column_stack([LOANS.age < 30, (LOANS.age < 45) & (LOANS.months > 20)])


def refit_text(text, frame=LOANS):
    return rulewright.recount(rulewright.loads(text), frame, refit=True)


def test_refit_restores_erased_points():
    refitted = refit_text(re.sub(r"\{good: -?\d+\}", "{good: 0}", get_card().text)).engine

    assert refitted.ruleset.answer == get_card().ruleset.answer


def test_refit_after_moving_a_cut_equals_compiling_with_it():
    old, new = (
        compile_card(LOANS[["age", "home", "status"]], cuts={"age": [cut, 65]}) for cut in (24, 33)
    )

    refitted = refit_text(
        re.sub(r"age < 24\b|\b24 <= age", lambda m: m[0].replace("24", "33"), old.text)
    )

    assert (compute_scores(refitted.engine, LOANS) == compute_scores(new, LOANS)).all()
    assert rulewright.check(refitted.engine).problems == ()


def test_rows_that_a_policy_decides_are_left_out():
    text = get_card().text + "  policy P: if age > 60 then bad\n"

    with_policy, subset = refit_text(text), refit_text(get_card().text, LOANS[LOANS.age <= 60])

    assert with_policy.engine.ruleset.answer.rules == subset.engine.ruleset.answer.rules
    assert any("Bins without rows" in note for note in with_policy.notes)


def test_overlapping_rules_match_logistic_regression():
    block = "decide status: category {bad, good} by score scale 1000 offset 70 "

    result = refit_text(HEADER + block + RULES.format("{good: 0}"))

    expected = LogisticRegression(tol=1e-9).fit(FIRED, LOANS.status).predict_proba(FIRED)
    assert result.engine.predict_proba(LOANS) == pytest.approx(expected, abs=1e-3)
    assert "separately" in result.notes[0]


def test_three_classes_match_logistic_regression():
    frame = LOANS.assign(status=LOANS.status.where(LOANS.months < 40, "old"))
    block = "decide status: category {bad, good, old} by score scale 1000 "

    engine = refit_text(HEADER + block + RULES.format("{bad: 0, good: 0, old: 0}"), frame).engine

    expected = LogisticRegression(tol=1e-9).fit(FIRED, frame.status).predict_proba(FIRED)
    assert engine.predict_proba(frame) == pytest.approx(expected, abs=1e-3)


def test_a_number_matches_ridge_regression():
    frame = LOANS.assign(amount=500 + 3 * LOANS.age)

    engine = refit_text(HEADER + "decide amount: number by score " + RULES.format(0), frame).engine

    expected = Ridge().fit(FIRED, frame.amount).predict(FIRED)
    assert engine.predict_batch(frame) == pytest.approx(expected, abs=0.2)


def test_refit_needs_points_and_two_labels():
    with raises_code("unsupported-option"):
        refit_text(HEADER + "decide status: category {bad, good} by first otherwise good")
    with raises_code("no-labels"):
        refit_text(get_card().text, pd.DataFrame(LOANS[LOANS.status == "good"]))
