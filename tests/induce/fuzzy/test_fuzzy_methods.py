"""The three fuzzy methods, through the public API."""

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from oracles import load_worked_frame

import rulewright
from rulewright.induce.fuzzy import learners
from rulewright.ruleset.ir.hit_policies import compute_distribution
from rulewright.runtime.backends.array.matchers import DenseMatcher

METHODS = ["fuzzy-tree", "fuzzy-rules", "fuzzy-blend"]
IRIS = load_worked_frame("iris")


def compile_and_reload(frame, target="y", method="fuzzy-tree", **options):
    engine = rulewright.compile(frame, target, method=method, reduce="none", **options)
    loaded = rulewright.loads(engine.text)
    assert loaded.ruleset.blocks == engine.ruleset.blocks
    return loaded


def make_mixed_table(rows, seed):
    """`score` depends on a numeric, a nominal, a date and an ordinal column, each 4% missing."""
    rng = np.random.default_rng(seed)
    x, days = rng.normal(size=rows), rng.integers(0, 300, rows)
    color, size = rng.choice(["red", "green", "blue"], rows), rng.integers(0, 3, rows)
    score = 1.5 * x + 2 * (color == "green") + 2 * (days > 150) + size - 2.5
    frame = pd.DataFrame({"x": x, "colour": color, "size": np.array(["S", "M", "L"])[size]})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    return frame.mask(rng.random(frame.shape) < 0.04), score


def make_diagonal_table(rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.where(x.sum(axis=1) > 0, "up", "no")})


def compute_brier_score(engine, frame):
    y_true = frame["y"].to_numpy(object)[:, None] == np.array(engine.classes)
    return ((engine.predict_proba(frame) - y_true) ** 2).sum(axis=1).mean()


@pytest.mark.parametrize("method", METHODS)
def test_mixed_column_types_with_missing_values(method):
    (train, score), (test, y_true) = make_mixed_table(400, 0), make_mixed_table(500, 1)
    options = {"method": method, "ordered": {"size": ["S", "M", "L"]}}
    options |= {"tree_share": 0.5} if method == "fuzzy-blend" else {}
    classifier = compile_and_reload(train.assign(y=score > 0), **options)
    assert (classifier.predict_batch(test) == (y_true > 0)).mean() > 0.8
    regressor = compile_and_reload(train.assign(y=score), **options)
    assert np.mean((regressor.predict_batch(test) - y_true) ** 2) < 0.35 * y_true.var()


@pytest.mark.parametrize("shape", ["triangle", "trapezoid", "sigmoid"])
def test_tree_degrees_sum_to_one_and_support_is_degree_sum(shape):
    frame = make_diagonal_table(200, 0).mask(np.arange(600).reshape(200, 3) % 21 == 0)
    engine = compile_and_reload(frame, shape=shape, tune=False)
    slots = [frame[column.name].to_numpy() for column in engine.ruleset.inputs]
    matcher = DenseMatcher(engine.ruleset.answer, engine.record_evaluator.lowering)
    degrees = matcher.compute_degrees(slots, len(frame))
    assert degrees.sum(axis=0) == pytest.approx(1, abs=0.02)
    supports = [rule.support for rule in engine.ruleset.rules()]
    assert supports == pytest.approx(degrees.sum(axis=1), abs=0.06)


@pytest.mark.parametrize("tnorm", ["product", "min", "lukasiewicz"])
def test_rule_counts_match_runtime_recount(tnorm):
    frame, score = make_mixed_table(300, 0)
    frame["y"] = score > 0
    engine = compile_and_reload(frame, tnorm=tnorm, prune=False, tune=False)
    recounted = rulewright.recount(engine, frame).engine.ruleset.rules()
    assert [rule.counts for rule in engine.ruleset.rules()] == [rule.counts for rule in recounted]


def test_unpruned_rule_limit_raises_unless_max_rules_is_set():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((10_500, 12))).add_prefix("x").eval("y = x0 > 0.5")
    options = {"method": "fuzzy-rules", "partition": "uniform", "terms": 5, "tune": False}
    with raises_code("limit-exceeded", match="10,000"):
        compile_and_reload(frame, prune=False, **options)
    assert compile_and_reload(frame, prune=False, max_rules=4, **options).ruleset.size.rules <= 4


def test_missing_value_membership_is_training_frequency():
    frame = pd.DataFrame({"x": [0.0] * 30 + [1.0] * 10, "y": ["a"] * 30 + ["b"] * 10})
    engine = compile_and_reload(frame, tune=False, partition="uniform", terms=2)
    assert engine.decide({"x": None}).probabilities == pytest.approx({"a": 0.75, "b": 0.25})
    assert compile_and_reload(frame, or_missing=False).predict({"x": None}) is None


@pytest.mark.parametrize("shape", ["triangle", "trapezoid", "sigmoid"])
def test_tuning_lowers_test_brier_score(shape):
    train, test = make_diagonal_table(300, 0), make_diagonal_table(2_000, 1)
    before, after = (
        compute_brier_score(compile_and_reload(train, shape=shape, tune=t), test)
        for t in (False, True)
    )
    assert after < 0.9 * before


def test_fuzzy_tree_outperforms_cart_on_diagonal_boundary():
    train, test = make_diagonal_table(300, 0), make_diagonal_table(2_000, 1)
    assert compute_brier_score(compile_and_reload(train), test) < compute_brier_score(
        compile_and_reload(train, method="cart"), test
    )


def test_pruning_removes_rules_fitted_to_noise():
    frame = make_diagonal_table(300, 0).assign(y=make_diagonal_table(300, 1)["y"])
    assert compile_and_reload(frame, min_gain=0).ruleset.size.rules <= 2
    assert compile_and_reload(frame, min_gain=0, prune=False).ruleset.size.rules > 10


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prune", [True, False])
def test_max_rules_and_max_depth_are_enforced(method, prune):
    frame, options = make_diagonal_table(200, 0), {"method": method, "prune": prune, "tune": False}
    for max_rules, otherwise in ((1, True), (4, True), (4, False)):
        engine = compile_and_reload(frame, max_rules=max_rules, otherwise=otherwise, **options)
        assert engine.ruleset.size.rules <= max_rules
    rules = compile_and_reload(frame, max_depth=1, **options).ruleset.rules()
    assert {len(rule.conditions) for rule in rules} == {1}


def test_blend_weights_rules_by_tree_share():
    options = {"terms": 3, "partition": "uniform", "prune": False, "tune": False}
    tree = {"branching": "multiway", "min_gain": 0.4}
    blend = compile_and_reload(IRIS, "species", "fuzzy-blend", tree_share=0.75, **tree, **options)
    leaves = compile_and_reload(IRIS, "species", **tree, **options).ruleset.rules()
    grid_rules = compile_and_reload(IRIS, "species", "fuzzy-rules", **options).ruleset.rules()
    assert [(rule.conditions, rule.weight) for rule in blend.ruleset.rules()] == [
        *((rule.conditions, 0.75) for rule in leaves),
        *((rule.conditions, 0.25) for rule in grid_rules),
    ]


@pytest.mark.parametrize("sampled", [False, True])
def test_blend_uses_wang_mendel_rules_without_root_split(sampled, monkeypatch):
    if sampled:
        monkeypatch.setattr(learners, "_MAX_BLEND_ROWS", 200)
    frame = make_diagonal_table(300, 0)
    frame["y"] = frame["a"] * frame["b"] > 0
    options = {"terms": 2, "prune": False, "tune": False, "shape": "trapezoid"}
    blend = compile_and_reload(frame, method="fuzzy-blend", **options)
    assert compile_and_reload(frame, **options).ruleset.size.rules == 1
    assert (blend.predict_batch(frame) == frame["y"]).mean() > 0.85


@pytest.mark.parametrize(
    "class_options", [{"costs": {"up": {"no": 9}}}, {"priors": {"up": 9, "no": 1}}]
)
@pytest.mark.parametrize("by", ["vote", "best"])
def test_costs_and_priors_shift_predictions(class_options, by):
    frame = make_diagonal_table(300, 0).drop(columns="b")
    baseline, shifted = (
        compile_and_reload(frame, by=by, **settings).predict_batch(frame)
        for settings in ({}, class_options)
    )
    assert (shifted == "up").mean() > (baseline == "up").mean() + 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.0], "y": ["a"]},
        {"x": [1.0, 2.0, 3.0], "y": ["a", "a", "a"]},
        {"x": [5.0] * 6, "y": ["a", "b"] * 3},
        {"x": [-np.inf, 0, 1, 2, 3, np.inf] * 5, "y": list("aaabbb") * 5},
        {"x": [1e-200, 2e-200, 1e200, 2e200] * 6, "y": list("aabb") * 6},
        {"x": [1.0, np.nextafter(1, 2)] * 9, "y": list("ab") * 9},
    ],
)
def test_degenerate_tables_compile_and_predict(method, columns):
    frame = pd.DataFrame(columns)
    labels = compile_and_reload(frame, method=method).predict_batch(frame)
    assert None not in labels.tolist()
    assert (labels == frame["y"]).mean() >= frame["y"].value_counts(normalize=True).max()


def test_compile_is_deterministic():
    frame = make_diagonal_table(700, 0)
    assert compile_and_reload(frame).text == compile_and_reload(frame.copy()).text


@pytest.mark.parametrize("method", METHODS[:2])
def test_rule_consequent_is_most_probable_class(method):
    rng = np.random.default_rng(0)
    for _ in range(4):
        frame = {"a": rng.random(90), "b": rng.random(90), "y": rng.choice(list("pqrs"), 90)}
        block = compile_and_reload(frame, method=method, prune=False).ruleset.answer

        assert all(max(compute_distribution(block, r)) <= r.confidence + 1e-9 for r in block.rules)


@pytest.mark.parametrize("target", ["species", "sepal_length"])
@pytest.mark.parametrize("method", METHODS[:2])
def test_default_rule_support_counts_uncovered_rows(method, target):
    engine = compile_and_reload(IRIS, target, method, otherwise=True, max_rules=3)
    default = engine.ruleset.answer.default

    assert default.support == (engine.decide_batch(IRIS)["rule"] == "otherwise").sum()
    assert rulewright.recount(engine, IRIS).engine.ruleset.answer.default == default


def test_header_omits_user_term_definitions():
    settings = {"petal_width": "term thin = trapezoid(-inf, -inf, 0.6, 1)"}

    for terms, expected in ((settings, "given"), ({"petal_width": 3}, '{"petal_width": 3}')):
        engine = compile_and_reload(IRIS, "species", terms=terms, tune=False)
        assert dict(engine.ruleset.compiled)["terms"] == expected


def test_tuning_preserves_coverage():
    rng = np.random.default_rng(8)  # Unconstrained tuning uncovers 24 of these rows.
    classes = rng.integers(0, 3, 150)
    points = rng.normal(0, 2, (3, 4))[classes] + rng.normal(size=(150, 4))
    frame = pd.DataFrame(points, columns=list("abcd")).assign(y=np.array(list("pqr"))[classes])
    assert not pd.isna(compile_and_reload(frame, method="fuzzy-rules").predict_batch(frame)).any()
