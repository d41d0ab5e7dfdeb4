import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright import RuleClassifier, RuleRegressor

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a<b>", "b", "noise"])
Y = X["a<b>"] + X.b / 2 > 0
CARD = rulewright.loads("""ruleset card format 2
input age: number
decide risk: category {good, bad} by score
  base {good: 5}
  rule A1: if age < 30 then {bad: 7} code "AGE"
""")


@pytest.mark.parametrize("estimator_class", [RuleClassifier, RuleRegressor])
def test_sample_weight_selects_between_contradictory_rows(estimator_class):
    features, labels = pd.concat([X, X]), np.r_[Y, ~Y].astype(int)

    model = estimator_class("cart").fit(features, labels, np.repeat([1, 20], 200))

    assert np.mean(model.predict(X).round() == ~Y) > 0.85


def test_feature_importances_follow_the_generating_formula():
    importances = RuleClassifier("cart").fit(X, Y).feature_importances_

    assert importances.sum() == pytest.approx(1)
    assert importances[0] > importances[1] > importances[2]


@pytest.mark.parametrize(
    ("option", "expected"),
    [("criterion", "impurity"), ("ccp_alpha", "cp"), ("random_state", "seed")],
)
def test_sklearn_option_points_to_ours(option, expected):
    with raises_code("unknown-option", match=f"`{expected}`"):
        rulewright.compile(X.assign(y=Y), "y", **{option: 1})


def test_sklearn_parameter_points_to_ours():
    with raises_code("unknown-option", match="`impurity`"):
        RuleClassifier(criterion="gini")


def test_rules_and_scores_as_frames():
    rules = CARD.to_frame()[["rule", "conditions", "points"]]
    scores = rulewright.decide_frame(CARD, pd.DataFrame({"age": [20, 40]}, index=[7, 3]), reasons=1)

    assert rules.to_numpy().tolist() == [["A1", "age < 30", -7], ["base", "", 5]]
    assert scores.score.to_dict() == {7: -2, 3: 5} and scores.reason_1[7] == "AGE"


def test_decision_is_json_compatible():
    assert json.loads(json.dumps(CARD.decide({"age": 20}).to_dict()))["outputs"] == {"risk": "bad"}


@pytest.mark.parametrize("method", ["cart", "fuzzy-tree"])
def test_notebook_draws_a_box_for_each_node(method):
    tree = rulewright.grow(X.assign(y=Y), "y", method)

    svg = ElementTree.fromstring(tree.to_svg())

    assert len(svg.findall("{*}rect")) == len(tree.nodes) > 1
    assert "a<b>" in "".join(svg.itertext()) and tree.to_svg() in tree._repr_html_()


def test_fuzzy_tree_has_the_rules_and_terms_of_its_file():
    tree = rulewright.grow(X.assign(y=Y), "y", "fuzzy-tree", tune=False)

    rules = tree.compile().to_frame()

    assert len(tree.leaves) == len(rules)
    for leaf, conditions in zip(tree.leaves, rules.conditions, strict=True):
        assert leaf.condition.partition(" or missing")[0] in conditions


def test_feature_importances_are_nonzero_when_every_label_is_the_majority():
    rng = np.random.default_rng(0)
    features = rng.random((2000, 2))
    labels = rng.random(2000) < 0.2 * features[:, 0]

    model = RuleClassifier("woe-scorecard").fit(features, labels)

    assert not model.predict(features).any()
    assert model.feature_importances_[0] > 0.7
