import json

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from sklearn import metrics

from rulewright.api.evaluate.evaluate import evaluate
from rulewright.api.recount import recount
from rulewright.runtime import loads

SCORECARD = """
ruleset t format 1
compiled {weight: w}
input x: number
input z: number
decide y: category {a, b} by score scale 2
  cost b as a 3
  base {a: 2}
  rule S1: if x > 0 then {b: 3}
  rule S2: if z > 0.5 then {b: 1.5}
  rule S3: if x < -1 then {a: 2}
"""
LIST = """
ruleset t format 1
input x: number
input z: number
decide y: category {a, b} by first
  rule R1: if x > 1 then b
  rule R2: if z > 1 then b
  rule R3: if x < -2 then a
  otherwise a
"""
NUMBERS = """
ruleset t format 1
input x: number
decide n: number by first
  rule R1: if x > 0 then 0.8
  rule R2: if -2 < x <= 0 then -0.72
"""


def make_table(row_count=500, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.standard_normal((3, row_count))
    frame = pd.DataFrame({"x": x, "z": z, "n": x + noise, "w": rng.integers(1, 4, row_count)})
    return frame.assign(
        y=np.where(x + z / 2 + noise > 0.3, "b", "a"), g=rng.choice(["p", "q"], row_count)
    )


def test_class_scores_match_scikit_learn():
    engine, frame = loads(SCORECARD), make_table()
    result = evaluate(engine, frame).scores.classification
    pair, weighted = (frame.y, engine.predict_batch(frame)), {"sample_weight": frame.w}
    probabilities = (frame.y == "b", engine.predict_proba(frame)[:, 1])
    confusion = metrics.confusion_matrix(*pair, **weighted)

    assert result.accuracy == pytest.approx(metrics.accuracy_score(*pair, **weighted))
    balanced = metrics.balanced_accuracy_score(*pair, **weighted)
    assert result.balanced_accuracy == pytest.approx(balanced)
    assert result.brier == pytest.approx(2 * metrics.brier_score_loss(*probabilities, **weighted))
    assert result.auc == pytest.approx(metrics.roc_auc_score(*probabilities, **weighted))
    assert np.array(result.confusion)[:2, :2].tolist() == confusion.tolist()
    assert result.mean_cost == pytest.approx(
        (confusion[0, 1] + 3 * confusion[1, 0]) / frame.w.sum()
    )
    actual = np.array([(c.precision, c.recall, c.f1, c.rows) for c in result.classes]).T
    expected = metrics.precision_recall_fscore_support(*pair, average=None, **weighted)
    assert actual == pytest.approx(np.array(expected))


def test_calibration_matches_grouped_decisions():
    engine, frame = loads(SCORECARD.replace("compiled {weight: w}", "")), make_table()
    decided = pd.DataFrame(engine.decide_batch(frame), columns=["label", "confidence"]).assign(
        right=lambda d: d.label == frame.y
    )
    expected = decided.groupby(decided.confidence // 0.1)[["confidence", "right"]].mean()

    bins = evaluate(engine, frame).scores.classification.calibration
    assert np.array([(b.confidence, b.accuracy) for b in bins]) == pytest.approx(expected.values)


def test_regression_errors_match_scikit_learn():
    engine, frame = loads(NUMBERS), make_table()
    evaluation, decided = evaluate(engine, frame), frame[frame.x > -2]
    result, pair = evaluation.scores.regression, (decided.n, engine.predict_batch(decided))

    assert evaluation.scores.without_class == len(frame) - len(decided) > 0
    assert result.mae == pytest.approx(metrics.mean_absolute_error(*pair))
    assert result.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert result.r2 == pytest.approx(metrics.r2_score(*pair))
    assert result.largest_error == pytest.approx(metrics.max_error(*pair))
    assert evaluation.rules[0].mean == pytest.approx(frame.n[frame.x > 0].mean())


def test_undecided_and_unmatched_rows_are_separate_and_count_as_errors():
    text = LIST.replace("otherwise a", "policy P: if z < -5 then a")
    table = {"x": [2, 2, 2, 0, 0, 2], "z": [0, 0, None, 0, 0, 0], "y": [*"babbb", None]}
    evaluation = evaluate(loads(text), table)
    scores = evaluation.scores

    assert (scores.rows, scores.undecided, scores.without_class) == (5, 1, 2)
    assert scores.classification.accuracy == 1 / 5
    assert scores.classification.accuracy_when_decided == 1 / 2
    assert scores.classification.confusion[1] == [0, 1, 3]
    assert "Without class" in str(evaluation)


@pytest.mark.parametrize("text", [LIST.replace("otherwise a", ""), NUMBERS])
def test_json_is_valid_without_any_decision(text):
    table = {"x": [None], "z": [None], "y": ["a"], "n": [1]}
    evaluation = evaluate(loads(text), table, by="x")

    assert json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))["scores"]["without_class"]
    assert "(missing)" in str(evaluation)


def test_group_metrics_match_evaluating_each_subset():
    engine, frame = loads(SCORECARD), make_table()
    groups = evaluate(engine, frame, by="g").groups

    assert groups == {name: evaluate(engine, part).scores for name, part in frame.groupby("g")}
    with raises_code("limit-exceeded", match='"id"'):
        evaluate(engine, frame.assign(id=[f"row{n}" for n in range(500)]), by="id")


def test_groups_merge_value_variants_and_sort_numerically():
    table = {"x": [10.0, 2.0, 2.0, 2.0], "z": 0, "y": "a", "g": ["OWN ", "own", "own", "rent"]}

    groups = evaluate(loads(LIST), table, by="g").groups
    assert {name: scores.rows for name, scores in groups.items()} == {"own": 3, "rent": 1}
    assert list(evaluate(loads(LIST), table, by="x").groups) == ["2", "10"]


@pytest.mark.parametrize("text", [LIST, SCORECARD, NUMBERS], ids=["list", "score", "numbers"])
def test_drift_false_positive_rate_is_low(text):
    false_positives = 0
    for seed in range(40):
        engine = recount(loads(text), make_table(300, seed)).engine
        false_positives += bool(evaluate(engine, make_table(1000, seed + 100)).drifted)

    assert false_positives <= 4


def test_drift_reports_rule_and_statistic():
    engine, frame = recount(loads(LIST), make_table(2000)).engine, make_table(2000, seed=1)
    relabeled = frame.assign(y=frame.y.mask((frame.x > 1) & (frame.g == "p"), "a"))

    assert {r.id: r.drift for r in evaluate(engine, relabeled).rules if r.drift} == {
        "R1": ("precision",)
    }
    assert "coverage" in evaluate(engine, frame.assign(z=frame.z + 1)).rules[1].drift
    shifted = frame.assign(n=frame.n + (frame.x > 0))
    assert evaluate(recount(loads(NUMBERS), frame).engine, shifted).drifted == ("R1",)


def test_cli_writes_json_and_fails_on_drift(cli, tmp_path):
    rules, data, frame = tmp_path / "t.rules", tmp_path / "t.csv", make_table()
    recount(loads(LIST), frame).engine.save(rules)
    frame.to_csv(data, index=False)

    run = cli("evaluate", rules, data, "--json", "--by", "g", "--fail-on-drift")
    assert run.status == 0
    assert json.loads(run.out) == evaluate(loads(rules.read_text()), frame, by="g").to_dict()
    frame.assign(y="a").to_csv(data, index=False)
    assert cli("evaluate", rules, data).status == 0
    assert cli("evaluate", rules, data, "--fail-on-drift").status == 1
    assert cli("evaluate", rules, data, "--by", "nothing").status == 2


@pytest.mark.parametrize("value, drift", [(50, ()), (90, ("mean",))])
def test_mean_drift_of_small_rule_uses_pooled_std(value, drift):
    engine = loads("""ruleset t format 1 input x: number decide y: number by first
        rule R1: if x > 0 then 47 support 4 spread 0 otherwise 20 support 100 spread 3""")
    frame = pd.DataFrame({"x": [1] * 4 + [0] * 100, "y": [value] * 4 + [17, 23] * 50})

    assert [rule.drift for rule in evaluate(engine, frame).rules] == [drift, ()]


def test_percent_hint_for_a_result_does_not_say_input():
    engine = loads("ruleset t format 2 input x: number decide apr: number by first otherwise 5.9")
    with pytest.raises(ValueError, match="to the result"):
        evaluate(engine, pd.DataFrame({"x": [1], "apr": ["5.9%"]}))
