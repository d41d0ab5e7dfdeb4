import math
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from credit_table import REASON_CODES, compile_card, compute_scores, generate_loans, get_card
from error_codes import raises_code
from scipy import optimize

import rulewright
from rulewright.induce.woe.evidence import compute_smoothed_woe
from rulewright.induce.woe.partition import PartitionLimits, find_partition
from rulewright.induce.woe.regression import _solve_nonnegative

LOANS = generate_loans()


def list_points(engine, name):
    bins = rulewright.tabulate_bins(engine).to_frame()
    regular = bins[(bins.characteristic == name) & ~bins.condition.str.contains(" is [^n]")]
    return regular.points.to_numpy()


@pytest.mark.parametrize("seed", range(12))
def test_partition_matches_exhaustive_search(seed):
    counts = np.random.default_rng(seed).integers(1, 60, (7, 2)).astype(float)
    totals = counts.sum(axis=0)
    trend = [(0, 0), (1.5, 0), (math.inf, 0), (math.inf, 1), (math.inf, -1)][seed % 5]
    limits = PartitionLimits(60, 7, 0.5, *trend)

    def compute_objective(starts):
        bins = np.add.reduceat(counts, starts)
        signs = np.sign(np.diff(compute_smoothed_woe(bins, totals)))
        is_consistent = (signs == np.sign(np.diff(bins[:, 1] / bins.sum(axis=1)))).all()
        if bins.sum(axis=1).min() < 60 or not is_consistent or -limits.direction in signs[:1]:
            return -math.inf
        turns = sum(limits.turn_penalty for a, b in pairwise(signs) if a != b)
        return (bins * np.log(bins / bins.sum(axis=1, keepdims=True))).sum() - len(bins) / 2 - turns

    partitions = [[0, *cuts] for size in range(7) for cuts in combinations(range(1, 7), size)]
    expected = max(map(compute_objective, partitions))
    assert compute_objective(find_partition(counts, totals, limits)) == pytest.approx(expected)


def test_nonnegative_solver_matches_scipy():
    rng = np.random.default_rng(0)
    matrix, y_true = rng.normal(size=(30, 9)) + rng.normal(size=(30, 1)), rng.normal(size=30)

    expected = optimize.lsq_linear(matrix, y_true, ([-np.inf] + [0] * 8, np.inf), "bvls").x

    assert _solve_nonnegative(matrix.T @ matrix, matrix.T @ y_true) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options", [{}, {"base_score": 200, "base_odds": 0.25, "pdo": 40, "good_class": "bad"}]
)
def test_score_is_the_sum_of_the_points_and_gives_the_odds(options):
    engine, frame = rulewright.loads(compile_card(LOANS, **options).text), LOANS[:40]
    scale = {"base_score": 600, "base_odds": 50, "pdo": 20, "good_class": "good"} | options
    points = {rule.id: dict(rule.then)[scale["good_class"]] for rule in engine.ruleset.rules()}

    records = frame.to_dict("records")
    scores = np.array([sum(points[rule] for rule in engine.decide(r).rules) for r in records])

    assert (scores % 1 == 0).all()
    assert compute_scores(engine, frame).tolist() == scores.tolist()
    odds = scale["base_odds"] * 2 ** ((scores - scale["base_score"]) / scale["pdo"])
    probabilities = engine.predict_proba(frame)[:, engine.classes.index(scale["good_class"])]
    assert probabilities == pytest.approx(odds / (1 + odds), abs=1e-5)
    assert f"{scores[0]:.0f} points to {scale['good_class']}" in str(engine.explain(records[0]))


def test_bins_are_disjoint_adjacent_and_large_enough():
    engine = compile_card(LOANS, special_codes={"months": -1}, min_support=0.1, max_bins=4)
    bins = rulewright.tabulate_bins(engine).to_frame()

    assert set(bins.characteristic) == {"income", "age", "months", "home"}
    assert (bins.groupby("characteristic").rows.sum() == len(LOANS)).all()
    assert bins.rule.tolist() == [rule.id for rule in engine.ruleset.answer.rules]
    assert bins[bins.share < 0.1].condition.tolist() == ["income is missing"]
    assert len(list_points(engine, "income")) <= 4
    assert rulewright.check(engine).problems == ()


def test_special_code_has_its_own_bin():
    bins = rulewright.tabulate_bins(get_card()).to_frame().set_index("condition")

    assert bins.rows["months is -1"] == (LOANS.months == -1).sum()
    assert (np.diff(list_points(get_card(), "months")) > 0).all()


def test_trend_is_monotone_where_the_data_allows_or_the_user_asks():
    def list_signs(engine, name):
        return set(np.sign(np.diff(list_points(engine, name))))

    assert list_signs(get_card(), "income") == {1}
    assert list_signs(get_card(), "age") == {1, -1}
    assert len(list_signs(compile_card(LOANS, monotone=True), "age")) == 1
    for direction, sign in (("good", 1), ("decreasing", -1), (1, 1)):
        assert list_signs(compile_card(LOANS, monotone={"age": direction}), "age") == {sign}


def test_probabilities_are_calibrated_on_new_rows():
    held_out = generate_loans(20_000, seed=1)
    probabilities = get_card().predict_proba(held_out)[:, 1]

    errors = (probabilities - (held_out.status == "good")).groupby(pd.qcut(probabilities, 5)).mean()

    assert errors.abs().max() < 0.04


def test_priors_shift_only_the_base():
    plain, shifted = (compile_card(LOANS, priors=p) for p in (None, {"good": 0.98, "bad": 0.02}))

    shift = 20 * math.log2(49 * (LOANS.status == "bad").sum() / (LOANS.status == "good").sum())
    assert compute_scores(shifted, LOANS) - compute_scores(plain, LOANS) == pytest.approx(
        shift, abs=1
    )


def test_noise_gets_no_bins():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
    frame["shop"] = [f"s{code}" for code in rng.integers(30, size=400)]

    assert not compile_card(frame.assign(status=rng.choice(["a", "b"], 400))).ruleset.answer.rules


def test_size_limits_drop_whole_characteristics():
    assert len(compile_card(LOANS, max_characteristics=2).ruleset.inputs) == 2
    assert 0 < len(compile_card(LOANS, max_rules=12).ruleset.answer.rules) <= 12
    assert "noise" in compile_card(LOANS, keep_columns=["noise"]).ruleset.answer.names


def test_reason_codes_survive_relearning(recwarn):
    relearned = compile_card(generate_loans(2000, seed=2), keep=get_card())

    rules = relearned.ruleset.answer.rules
    assert {r.conditions for r in rules} != {r.conditions for r in get_card().ruleset.answer.rules}
    assert all(rule.code == REASON_CODES.get(rule.conditions[0].names[0]) for rule in rules)
    assert not relearned.ruleset.closing_comments
    renamed = compile_card(LOANS, keep=get_card(), reason_codes={"income": "NEW"})
    assert {rule.code for rule in renamed.ruleset.answer.rules} == {"NEW", "DLQ", None}


def test_relearning_keeps_the_scale_or_warns():
    card = compile_card(LOANS[:600], base_score=200, pdo=40, good_class="bad")
    old = rulewright.choose_cutoff(card, LOANS[:600], acceptance_rate=0.5).engine

    relearned = compile_card(LOANS[:600], keep=old)
    with pytest.warns(rulewright.RulewrightWarning, match="cut-offs again"):
        flipped = compile_card(LOANS[:600], keep=old, good_class="good")

    assert relearned.ruleset.blocks == old.ruleset.blocks
    outputs = [engine.decide_batch(LOANS)["outputs"]["status"] for engine in (old, flipped)]
    assert (outputs[0] == outputs[1]).mean() > 0.98


def test_kept_policy_with_a_third_class_leaves_the_probabilities():
    text = get_card().text.replace("{bad, good} by", "{bad, good, held} by")
    text = text.replace(" offset 487.1229", "") + "  policy P: if age > 100 then held\n"

    relearned = compile_card(LOANS, special_codes=[-1], keep=rulewright.loads(text))

    expected = get_card().predict_proba(LOANS)
    assert relearned.predict_proba(LOANS)[:, :2] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"pdo": 0}, "invalid-option"),
        ({"base_odds": -1}, "invalid-option"),
        ({"good_class": "fine"}, "invalid-option"),
        ({"special_codes": ["none of it"]}, "invalid-option"),
        ({"special_codes": {"monts": [1]}}, "unknown-column"),
        ({"reason_codes": {"age": ["A"]}}, "invalid-option"),
        ({"monotone": {"age": "sideways"}}, "invalid-option"),
        ({"cuts": {"age": [30, 50]}, "max_rules": 2}, "conflicting-options"),
    ],
)
def test_invalid_options_are_rejected(options, code):
    with raises_code(code):
        compile_card(LOANS[:300], **options)


def test_three_classes_are_rejected():
    with raises_code("invalid-target", match="two classes"):
        rulewright.compile(LOANS[:300], "home", method="woe-scorecard")


def test_a_resampled_table_gives_the_probabilities_of_the_original():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((1000, 3)).round(3), columns=["a", "b", "c"])
    frame["y"] = rng.random(1000) < frame.a
    frame.loc[:299, ["b", "c"]] = np.nan  # These rows repeat by chance, and the others do not.
    frame.loc[:299, "y"] = rng.random(300) < 0.05
    resampled = frame.sample(50_000, replace=True, random_state=0)

    expected, actual = (
        rulewright.compile(table, "y", method="woe-scorecard").predict_proba(frame)
        for table in (frame, resampled)
    )

    assert np.abs(actual - expected).mean() < 0.04
