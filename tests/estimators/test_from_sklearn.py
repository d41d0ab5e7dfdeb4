import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

from rulewright.runtime import loads

pytest.importorskip("sklearn")

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from rulewright.estimators import from_sklearn


def generate_features(rng, row_count=300):
    X = (rng.normal(size=(row_count, 3)) * [1, 1e-3, 100]).round(5)
    X[:, 0], X[:, 2] = X[:, 0].round(1), X[:, 2].round()
    X[rng.random(X.shape) < [0.2, 0.2, 0]] = np.nan
    return X


def generate_boundary_features(tree, rng):
    """Generate values at each threshold, at its float32 boundaries, and one float64 ulp away."""
    X = generate_features(rng, 5_000)
    for column in range(3):
        cuts = tree.tree_.threshold[tree.tree_.feature == column]
        cuts32 = cuts[np.isfinite(cuts)].astype(np.float32)
        neighbors = [np.nextafter(cuts32, np.float32(direction)) for direction in (-np.inf, np.inf)]
        boundaries = np.concatenate(
            [cuts32, *((cuts32.astype(float) + neighbor) / 2 for neighbor in neighbors)]
        )
        candidates = [
            *boundaries,
            *np.nextafter(boundaries, -np.inf),
            *np.nextafter(boundaries, np.inf),
            np.nan,
        ]
        X[::2, column] = rng.choice(candidates, len(X) // 2)
    return X


@pytest.mark.parametrize(
    "tree",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced", random_state=0),
        ExtraTreeClassifier(random_state=0),
        DecisionTreeRegressor(max_depth=8, random_state=0),
    ],
    ids=repr,
)
def test_converted_tree_matches_at_every_boundary(tree):
    rng = np.random.default_rng(0)
    X = generate_features(rng)
    tree.fit(X, rng.choice([2, 7, 9], len(X)) + 10 * np.isnan(X[:, 0]))
    X_boundary, X_random = generate_boundary_features(tree, rng), generate_features(rng, 5_000)

    exact, short = (loads(from_sklearn(tree, short=short).text) for short in (False, True))

    assert exact.predict_batch(X_boundary).tolist() == tree.predict(X_boundary).tolist()
    assert short.predict_batch(X_random).tolist() == tree.predict(X_random).tolist()
    assert exact.ruleset.size.rules == tree.get_n_leaves()
    if exact.classes:
        confidence = tree.predict_proba(X_boundary).max(axis=1)
        assert exact.decide_batch(X_boundary)["confidence"] == pytest.approx(confidence, abs=1e-6)


def test_names_and_labels_are_kept():
    X = pd.DataFrame({"petal length": [1.9, 3.0], "unused": 0})
    tree = DecisionTreeClassifier().fit(X, [True, False])

    engine = loads(from_sklearn(tree, target="setosa", short=True).text)

    assert 'if "petal length" < 2.45 then true' in engine.text
    assert engine.predict({"petal length": 1}) is True


def test_single_leaf_tree_becomes_default_rule():
    tree = DecisionTreeRegressor().fit([[0], [1]], [2.5, 2.5])

    assert loads(from_sklearn(tree).text).predict({}) == 2.5


def test_invalid_arguments_are_rejected():
    single_output, multi_output = (
        DecisionTreeRegressor().fit([[0], [1]], y) for y in ([0, 1], [[0, 1], [1, 0]])
    )
    for code, message, arguments in (
        ("wrong-argument-type", "str", ["tree"]),
        ("not-fitted", "fitted", [DecisionTreeRegressor()]),
        ("unsupported-construct", "2 outputs", [multi_output]),
        ("invalid-option", "names", [single_output, ["a", "b"]]),
        ("duplicate-column", '"target"', [single_output, ["target"]]),
    ):
        with raises_code(code, match=message):
            from_sklearn(*arguments)
