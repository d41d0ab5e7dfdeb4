import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright

pytest.importorskip("sklearn")

from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

from rulewright.estimators import RoughSetSelector, RuleClassifier, RuleRegressor

CART = {"method": "cart", "reduce": "none"}


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=300),
            "colour": rng.choice(["red", "green", None], 300),
            "noise": rng.integers(2, size=300),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(2, size=300), "D"),
        }
    )
    frame.loc[::10, "size"] = np.nan
    return frame.set_axis(rng.permutation(300))


@pytest.fixture(scope="module")
def y(X):
    return (X["size"].gt(0.5) | X.colour.eq("red")).map({True: "yes", False: "no"}).rename("sold")


@pytest.mark.parametrize(
    "estimator",
    [
        RuleClassifier("cart", reduce="none"),
        RuleRegressor("cart", reduce="none"),
        RoughSetSelector(),
    ],
    ids=repr,
)
def test_check_estimator_passes(estimator):
    expected_failures = {"check_sample_weight_equivalence_on_dense_data": "weights are relative"}
    results = check_estimator(estimator, on_skip=None, expected_failed_checks=expected_failures)

    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", [RuleClassifier(), RuleRegressor()], ids=repr)
def test_default_method_passes_the_checks_that_depend_on_the_learner(estimator):
    """The other checks test the shared interface, for which "cart" is much faster."""
    pattern = re.compile("1sample|1feature|one_label|idempotent|sample_weights_list")
    checks = [
        c for _, c in estimator_checks_generator(estimator) if pattern.search(c.func.__name__)
    ]

    assert len(checks) >= 4
    for check in checks:
        check(estimator)


def test_engine_matches_compile_output(X, y):
    model = RuleClassifier(max_depth=3, options={"min_leaf": 4}, random_state=3, **CART).fit(X, y)

    engine = rulewright.compile(X.assign(sold=y), "sold", max_depth=3, min_leaf=4, seed=3, **CART)
    assert model.engine_.text == engine.text
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == list(engine.predict_batch(X))
    assert (model.predict(X[X.columns[::-1]]) == model.predict(X)).all()
    with pytest.raises(ValueError, match="size"):
        model.predict(X.drop(columns="size"))


@pytest.mark.parametrize("labels", [(7, 2), (True, False), ("n/a", "NA"), ("a", "A "), (1.0, 3.0)])
def test_labels_keep_values_and_types(X, y, labels):
    y_true = np.where(y == "yes", *labels)

    model = pickle.loads(pickle.dumps(RuleClassifier(**CART).fit(X, y_true)))

    assert set(map(repr, model.predict(X).tolist())) == set(map(repr, labels))
    assert model.score(X, y_true) > 0.98
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


def test_ordered_target_keeps_sklearn_class_order(X, y):
    model = RuleClassifier(ordered={"sold": ["yes", "no"]}, **CART).fit(X, y)

    assert model.engine_.classes == ("yes", "no")
    assert model.score(X, y) > 0.98
    assert ((model.predict_proba(X)[:, 1] > 0.5) == (model.predict(X) == "yes")).all()


def test_regressor_treats_low_cardinality_target_as_numeric(X, y):
    model = RuleRegressor(**CART)

    assert cross_val_score(model, X, 5 * (y == "yes"), cv=2).min() > 0.8
    assert model.fit(X, 5 * (y == "yes")).engine_.classes == ()


def test_predict_uses_read_options_of_fit():
    X = pd.DataFrame({"price": ["1,100", "1,900", "-9"] * 10})
    y = ["low", "high", "none"] * 10

    model = RuleClassifier(options={"decimal": ",", "missing": ["-9"]}, **CART).fit(X, y)

    assert model.predict(X).tolist() == y


def test_rows_may_be_lists_that_mix_text_and_numbers():
    rows = [["red", 1.5], ["red", None], ["blue", 1.5]] * 10

    assert RuleClassifier(**CART).fit(rows, [0, 1, 2] * 10).predict(rows[:3]).tolist() == [0, 1, 2]


def test_selector_preserves_names_and_dtypes(X, y):
    pipeline = make_pipeline(RoughSetSelector("pawlak"), RuleClassifier(**CART)).fit(X, y)

    selector = pipeline[0]
    pd.testing.assert_frame_equal(selector.transform(X), X[["size", "colour"]])
    assert list(selector.get_feature_names_out()) == ["size", "colour"]
    assert selector.dropped_ == dict.fromkeys(["noise", "day"], "it is not in the pawlak reduct")
    assert pipeline.score(X, y) > 0.98


def test_invalid_parameters_and_targets_are_rejected(X, y):
    with raises_code("unknown-option", match='did you mean "min_leaf"'):
        RuleClassifier(options={"min_laef": 3}, **CART).fit(X, y)
    with raises_code("conflicting-options", match='"method"'):
        RuleClassifier(options={"method": "cart"}).fit(X, y)
    with raises_code("invalid-target", match="missing value"):
        RuleClassifier(**CART).fit(X, y.where(y == "yes"))


def test_example_script_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/in_scikit_learn.py"))

    assert 2 < rulewright.loads(capsys.readouterr().out).ruleset.size.rules <= 6
