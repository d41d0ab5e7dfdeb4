import json

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from scipy import stats
from sklearn import metrics

from rulewright import evaluate, loads

CARD = """
ruleset t format 2
compiled {weight: w}
input x: number term high = sigmoid(1, 0)
input z: number
decide y: category {bad, good} by score scale 2
  base {good: 6}
  rule S1: if x is high then {good: -8}
  rule S2: if z > 0.5 then {good: -1.5}
"""
CRISP_CARD = CARD.replace("x is high", "x > 0.6")
CUTOFF = """
decide decision: category {accept, decline} by first
  rule C1: if points(y) >= 3 then accept
  otherwise decline
"""


def make_table(row_count=600):
    rng = np.random.default_rng(0)
    x, z, noise = rng.standard_normal((3, row_count))
    frame = pd.DataFrame({"x": x, "z": z, "n": x + noise, "w": rng.integers(1, 4, row_count)})
    labels = np.where(x + z / 2 + noise > 0.9, "bad", "good")
    return frame.assign(y=labels, g=rng.choice(["p", "q", "r"], row_count))


@pytest.mark.parametrize("text", [CARD, CRISP_CARD], ids=["distinct", "tied"])
@pytest.mark.parametrize("positive", [None, "good"])
def test_weighted_ranking_metrics_and_curves_match_scikit_learn(text, positive):
    engine, frame = loads(text), make_table()
    evaluation, label = evaluate(engine, frame, positive=positive), positive or "bad"
    scores = engine.predict_proba(frame)[:, engine.classes.index(label)].round(12)
    pair, weighted = (frame.y == label, scores), {"sample_weight": frame.w}
    result = evaluation.scores.classification
    samples = (scores[mask].repeat(frame.w[mask]) for mask in (pair[0], ~pair[0]))

    assert result.positive == label
    assert result.gini == pytest.approx(2 * metrics.roc_auc_score(*pair, **weighted) - 1)
    assert result.ks == pytest.approx(stats.ks_2samp(*samples, method="asymp").statistic)
    expected = metrics.average_precision_score(*pair, **weighted)
    assert result.average_precision == pytest.approx(expected)
    assert result.log_loss == pytest.approx(metrics.log_loss(*pair, **weighted))
    curve = pd.DataFrame(evaluation.ranking.curve).set_index("threshold")
    *rates, thresholds = metrics.roc_curve(*pair, **weighted, drop_intermediate=False)
    expected = pd.DataFrame(np.transpose(rates), thresholds).loc[curve.index].to_numpy()
    assert curve[["false_positive_rate", "true_positive_rate"]].to_numpy() == pytest.approx(
        expected
    )
    precisions, _, thresholds = metrics.precision_recall_curve(*pair, **weighted)
    expected = pd.Series(precisions[:-1], thresholds)[curve.index].to_numpy()
    assert curve.precision.to_numpy() == pytest.approx(expected)


def test_gains_match_pandas_deciles():
    engine, frame = loads(CARD), make_table().assign(w=1)
    is_bad, deciles = frame.y == "bad", pd.qcut(-engine.predict_proba(frame)[:, 0], 10)
    expected = is_bad.groupby(deciles).agg(["size", "sum", "mean"])
    gains = pd.DataFrame(evaluate(engine, frame).ranking.gains)

    assert gains[["rows", "positives", "actual_rate"]].values == pytest.approx(expected.values)
    assert gains.lift.values == pytest.approx(expected["mean"].values / is_bad.mean())
    points = loads(CARD + "output score = points(y)").decide_batch(frame)["outputs"]["score"]
    ranges = pd.Series(points).groupby(deciles).agg(["min", "max"]).values
    assert gains.score_range.tolist() == pytest.approx(ranges, abs=0.005)
    cumulative = expected["sum"].cumsum().values / is_bad.sum()
    assert gains.cumulative_gain.values == pytest.approx(cumulative)


def test_multiclass_auc_and_log_loss_match_scikit_learn():
    engine = loads(CARD.replace("{bad, good}", "{bad, good, other}"))
    frame = make_table().assign(y=lambda table: table.y.mask(table.z > 1, "other"))
    result = evaluate(engine, frame).scores.classification
    pair, weighted = (frame.y, engine.predict_proba(frame)), {"sample_weight": frame.w}

    assert result.auc == pytest.approx(metrics.roc_auc_score(*pair, multi_class="ovr", **weighted))
    assert result.log_loss == pytest.approx(metrics.log_loss(*pair, **weighted))


@pytest.mark.parametrize("row_count", [300, 1500], ids=["rows", "buckets"])
def test_intervals_match_scipy_bootstrap(row_count):
    engine, frame = loads(CARD), make_table(row_count).sort_values("y")
    regressor = loads("""ruleset t format 2 compiled {weight: w} input x: number
        decide n: number by first rule R1: if x > 0 then 0.8 otherwise -0.8""")
    intervals = evaluate(engine, frame).intervals | evaluate(regressor, frame).intervals
    is_bad, scores = (frame.y == "bad").values, engine.predict_proba(frame)[:, 0]
    is_correct = (engine.predict_batch(frame) == frame.y).values
    errors, weights = regressor.predict_batch(frame) - frame.n.values, frame.w.values

    def compute_statistics(rows):
        repeated = rows.repeat(weights[rows])
        positives = is_bad[repeated]
        rank_means = [stats.rankdata(scores[repeated])[positives].mean(), (positives.sum() + 1) / 2]
        auc = np.subtract(*rank_means) / (~positives).sum()
        log_loss = -np.log(np.where(is_bad, scores, 1 - scores)[repeated]).mean()
        return auc, log_loss, is_correct[repeated].mean(), abs(errors[repeated]).mean()

    expected = stats.bootstrap(
        [np.arange(row_count)], compute_statistics, n_resamples=600, method="percentile", rng=0
    ).confidence_interval
    for name, low, high in zip(["auc", "log_loss", "accuracy", "mae"], *expected, strict=True):
        actual = intervals[name].low, intervals[name].high
        assert actual == pytest.approx((low, high), abs=0.13 * (high - low))


def test_group_rates_and_ratios_match_confusion_matrices():
    engine, frame = loads(CARD), make_table()
    expected = []
    for _, part in frame.groupby("g"):
        pair = part.y, engine.predict_batch(part)
        (tp, fn), (fp, tn) = metrics.confusion_matrix(*pair, sample_weight=part.w, normalize="all")
        expected.append([tp + fp, fn + tn, fp + fn, fp / (fp + tn), fn / (fn + tp)])
    groups = evaluate(engine, frame, by="g").group_rates["g"].values()

    assert [[r.value for r in rates] for rates in groups] == pytest.approx(np.array(expected))
    ratios = expected / np.max(expected, axis=0)
    assert [[r.ratio for r in rates] for rates in groups] == pytest.approx(ratios)


def test_numeric_and_date_columns_are_binned(cli, tmp_path):
    frame = make_table().assign(day=pd.date_range("2024-01-01", periods=600))
    frame["n"] = frame.n.mask(frame.index < 100)
    frame.to_csv(data := tmp_path / "t.csv", index=False)
    loads(CARD).save(rules := tmp_path / "t.rules")
    run = cli("evaluate", rules, data, "--json", "--by", "n,day", "--by", "z=0,1")
    groups = json.loads(run.out)["groups_by"]
    sizes = {key: {name: g["rows"] for name, g in groups[key].items()} for key in groups}

    assert list(sizes["n"].values()) == [100] * 6
    assert next(iter(sizes["day"].items())) == ("<= 2024-04-29", 120)
    expected = pd.cut(frame.z, [-np.inf, 0, 1, np.inf], labels=["<= 0", "(0, 1]", "> 1"])
    assert sizes["z"] == expected.value_counts().to_dict()


@pytest.mark.parametrize(
    "options", [{"positive": "fair"}, {"by": {"g": [1]}}, {"by": {"z": ["low"]}}, {"by": {"z": 3}}]
)
def test_invalid_options_are_rejected(options):
    with raises_code("invalid-option"):
        evaluate(loads(CARD), make_table(50), **options)


def test_cutoff_file_is_ranked_by_learned_block():
    engine, frame = loads(CARD + CUTOFF), make_table()
    expected, decisions = evaluate(loads(CARD), frame), engine.predict_batch(frame)
    evaluation = evaluate(engine, frame, by="g")
    relabeled = loads(CARD + CUTOFF.replace("accept", "good").replace("decline", "bad"))
    renamed = frame.rename(columns={"y": "outcome"})

    assert evaluation.ranking == expected.ranking
    assert evaluate(engine, frame.assign(decision=decisions)).ranking == expected.ranking
    assert evaluate(engine, renamed, "outcome").ranking == expected.ranking
    assert evaluate(relabeled, renamed, "outcome").ranking == expected.ranking
    accepted, group = frame[decisions == "accept"], frame.g == "p"
    bad_rate = np.average(accepted.y == "bad", weights=accepted.w)
    assert evaluation.decisions[0].positive_rate == pytest.approx(bad_rate)
    selection_rate = np.average(decisions[group] == "accept", weights=frame.w[group])
    assert evaluation.group_rates["g"]["p"][0].value == pytest.approx(selection_rate)


def test_table_of_one_class_has_no_ranking():
    evaluation = evaluate(loads(CARD), make_table(50).assign(y="good"), by="g")

    assert json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))["ranking"] is None
    assert "Gini" not in str(evaluation)
    assert evaluation.to_frame().value["accuracy"] == evaluation.scores.classification.accuracy
