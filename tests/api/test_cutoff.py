import json
from itertools import combinations_with_replacement

import numpy as np
import pytest
from credit_table import compute_scores, generate_loans, get_card
from error_codes import raises_code
from sklearn.metrics import precision_recall_curve

import rulewright

LOANS = generate_loans(600, seed=3)
IS_BAD = (LOANS.status == "bad").to_numpy()


def decide_rows(engine=None, frame=LOANS, **options):
    result = rulewright.choose_cutoff(engine or get_card(), frame, **options)
    decisions = rulewright.loads(result.engine.text).predict_batch(frame)
    assert [band.rows for band in result.bands] == [
        (decisions == b.label).sum() for b in result.bands
    ]
    return decisions


def test_acceptance_rates_give_three_bands_without_labels():
    decisions = decide_rows(frame=LOANS.drop(columns="status"), acceptance_rate=[0.6, "75%"])

    scores = compute_scores(get_card(), LOANS)
    rates = np.array([(scores >= score).mean() for score in scores])
    assert abs((decisions == "accept").mean() - 0.6) == pytest.approx(abs(rates - 0.6).min())
    assert abs((decisions != "decline").mean() - 0.75) == pytest.approx(abs(rates - 0.75).min())


@pytest.mark.parametrize("method", ["woe-scorecard", "scorecard", "cart"])
def test_precision_and_recall_match_the_curve(method):
    engine = rulewright.compile(LOANS, "status", method=method)
    risks = engine.predict_proba(LOANS)[:, 0].round(12)
    precisions, recalls, _ = precision_recall_curve(IS_BAD, risks)

    by_precision, by_recall = (
        decide_rows(engine, **option) == "decline"
        for option in ({"precision": 0.5}, {"recall": 0.7})
    )

    assert IS_BAD[by_precision].mean() >= 0.5
    assert by_precision[IS_BAD].mean() == pytest.approx(recalls[precisions >= 0.5].max())
    assert by_recall[IS_BAD].mean() == pytest.approx(recalls[recalls >= 0.7].min())


@pytest.mark.parametrize("refer_cost", [None, 0.5, 100])
def test_cost_is_the_least_of_all_cutoffs(refer_cost):
    def compute_cost(is_accepted, is_declined):
        referred_count = (~is_accepted & ~is_declined).sum()
        errors = 4 * IS_BAD[is_accepted].sum() + (~IS_BAD)[is_declined].sum()
        return errors + referred_count * (refer_cost or 1e9)

    decisions = decide_rows(costs={"bad": {"good": 4}}, refer_cost=refer_cost)

    scores = compute_scores(get_card(), LOANS)
    pairs = combinations_with_replacement(np.unique([*scores, 1e9]), 2)
    expected = min(compute_cost(scores >= high, scores < low) for low, high in pairs)
    assert compute_cost(decisions == "accept", decisions == "decline") == expected


def test_a_policy_keeps_its_decision():
    engine = rulewright.loads(get_card().text + "  policy P: if age < 25 then bad\n")

    decisions = decide_rows(engine, acceptance_rate=1)

    assert ((decisions == "decline") == (LOANS.age < 25)).all()


def test_a_new_cutoff_replaces_the_old_and_keeps_its_policies():
    first = rulewright.choose_cutoff(get_card(), LOANS, threshold=[500, 520]).engine
    edited = rulewright.loads(first.text + "  policy P: if age > 200 then decline\n")

    result = rulewright.choose_cutoff(edited, LOANS, threshold=530)

    assert len(result.engine.ruleset.blocks) == 2
    assert "points(status) >= 530 then accept" in result.engine.text
    assert "policy P" in result.engine.text
    assert json.loads(json.dumps(result.to_dict()))["thresholds"] == [530]
    assert rulewright.check(first).problems == ()
    with raises_code("name-conflict", match="would be lost"):
        added = rulewright.loads(first.text + "  rule X: if age > 200 then decline\n")
        rulewright.choose_cutoff(added, LOANS, threshold=530)


def test_a_format_1_file_still_decides_missing_values():
    engine = rulewright.loads("""ruleset t format 1 input income: number
        decide status: category {bad, good} by first
        rule R: if income < 25000 then bad confidence 0.6 otherwise good confidence 0.8""")

    decisions = decide_rows(engine, threshold=0.5, labels=["pass", "review"])

    assert ((decisions == "review") == (LOANS.income < 25000)).all()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "invalid-option"),
        ({"recall": 0.5, "precision": 0.5}, "conflicting-options"),
        ({"acceptance_rate": 70}, "invalid-option"),
        ({"recall": [0.1, 0.2, 0.3]}, "invalid-option"),
        ({"recall": 0.5, "refer_cost": 1}, "conflicting-options"),
        ({"recall": 0.5, "labels": ["a", "a"]}, "invalid-option"),
        ({"recall": 0.5, "positive": "ugly"}, "invalid-option"),
        ({"recall": 0.5, "name": "age"}, "name-conflict"),
    ],
)
def test_invalid_options_are_rejected(options, code):
    with raises_code(code):
        rulewright.choose_cutoff(get_card(), LOANS, **options)


def test_unusable_data_is_rejected():
    with raises_code("no-labels"):
        rulewright.choose_cutoff(get_card(), LOANS.drop(columns="status"), recall=0.5)
    with raises_code("unreachable-cutoff"):
        alternating = LOANS.iloc[[0] * 10].assign(status=["bad", "good"] * 5)
        rulewright.choose_cutoff(get_card(), alternating, precision=0.9)


@pytest.mark.parametrize("method", ["woe-scorecard", "cart"])
def test_group_error_rates_and_probabilities_follow_the_cutoff(method):
    scorer = rulewright.compile(LOANS, "status", method=method)
    engine = rulewright.choose_cutoff(scorer, LOANS, recall=[0.5, 0.8]).engine

    evaluation = rulewright.evaluate(engine, LOANS, by={"age": [40]})
    predictions = rulewright.decide_frame(engine, LOANS, probabilities=True)

    rates = {rate.metric: rate.value for rate in evaluation.group_rates["age"]["<= 40"]}
    is_accepted, is_young = engine.predict_batch(LOANS) == "accept", LOANS.age <= 40
    assert rates["false_negative_rate"] == pytest.approx(is_accepted[is_young & IS_BAD].mean())
    assert rates["false_positive_rate"] == pytest.approx(1 - is_accepted[is_young & ~IS_BAD].mean())
    expected = scorer.predict_proba(LOANS)[:, 0]
    assert predictions.probability_status_bad.to_numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("has_cutoff", [False, True])
def test_monitor_expects_the_recorded_outcome_mix_until_an_edit(has_cutoff):
    engine = rulewright.compile(LOANS, "status", method="woe-scorecard")
    if has_cutoff:
        engine = rulewright.choose_cutoff(engine, LOANS, acceptance_rate=0.6).engine
    edited = rulewright.loads(engine.text.replace("offset 487", "offset 500"))

    outcomes = rulewright.monitor(rulewright.loads(engine.text), LOANS.head(50)).overall.outcomes

    expected = [(engine.predict_batch(LOANS) == label).mean() for label in engine.classes]
    assert [outcome.expected for outcome in outcomes] == pytest.approx(expected)
    assert {o.expected for o in rulewright.monitor(edited, LOANS).overall.outcomes} == {None}


def test_refit_counts_the_rows_that_an_edit_leaves_in_no_bin():
    card = rulewright.compile(LOANS, "status", method="woe-scorecard", cuts={"age": [40]})
    edited = rulewright.loads(card.text.replace("age < 40", "age < 30"))

    notes = rulewright.recount(edited, LOANS, refit=True).notes

    assert f'"age" has {LOANS.age.between(30, 39).sum()} rows in no bin' in " ".join(notes)


def test_estimate_of_a_points_scorecard_has_an_auc():
    assert 0.6 < rulewright.estimate(LOANS, "status", method="woe-scorecard").auc < 1
