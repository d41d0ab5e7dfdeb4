"""Properties of the rule files of CART, CHAID and QUEST."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tree_reference import assert_rules_match_tree, make_random_dataset

import rulewright
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.quest import Quest

METHODS = ["cart", "chaid", "exhaustive-chaid", "quest"]
PERMISSIVE_OPTIONS = {"alpha": 0.9, "min_leaf": 2}


def compile_and_reload(x, y, method="cart", **options):
    frame = pd.DataFrame({"x": x, "y": y})
    return rulewright.loads(
        rulewright.compile(frame, "y", method=method, reduce="none", **options).text
    )


def predict_each(engine, values):
    return [engine.predict({"x": value}) for value in values]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("method", "classes", "options"),
    [
        ("cart", 2, {"folds": 3}),
        ("cart", 4, {"prune": False}),
        ("cart", 0, {"prune": False, "max_depth": 6}),
        ("cart", 3, {"prune": False, "surrogates": 3, "max_depth": 4}),
        ("cart", 0, {"folds": 2, "surrogates": 5, "max_depth": 3}),
        ("chaid", 3, PERMISSIVE_OPTIONS),
        ("chaid", 0, PERMISSIVE_OPTIONS | {"merge_alpha": 0.3, "resplit": True}),
        ("exhaustive-chaid", 2, PERMISSIVE_OPTIONS),
        ("quest", 3, {"prune": False}),
        ("quest", 2, {"prune": False, "linear": True, "max_depth": 5}),
        ("quest", 3, {"prune": False, "linear": True, "surrogates": 2, "max_depth": 3}),
    ],
)
def test_rules_match_tree_on_holdout(method, classes, options, seed):
    dataset = make_random_dataset(
        seed, 200, classes, missing_rate=[0, 0.02, 0.15, 0.15][seed], weighted=seed == 3
    )
    assert_rules_match_tree(
        dataset, make_random_dataset(99, 300, missing_rate=0.3), method, **options
    )


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("cart", {"prune": False}),
        ("cart", {"prune": False, "surrogates": 2}),
        ("chaid", {}),
        ("quest", {"prune": False}),
    ],
)
def test_rules_match_tree_on_binned_values(method, options):
    dataset, holdout = make_random_dataset(5, 5_100), make_random_dataset(99, 300)
    assert_rules_match_tree(dataset, holdout, method, max_depth=5, **options)


@pytest.mark.parametrize("seed", range(4))
def test_leaf_merging_preserves_predictions_with_fewer_rules(seed):
    dataset, holdout = (
        replace(source, inputs=source.inputs[: 2 + seed % 2])
        for source in (
            make_random_dataset(seed, 150, missing_rate=0.05),
            make_random_dataset(99, 500),
        )
    )
    assert_rules_match_tree(dataset, holdout, "quest", cp=0)
    rules = learn_ruleset(dataset, TrainingConfig("quest", "none", options={"cp": 0})).answer.rules
    assert len(rules) < len(Quest(cp=0).tree(bin_dataset(dataset), 0).get_leaves())
    assert sum(rule.support for rule in rules) == 150


def test_saved_threshold_separates_close_values():
    x = [0.121, 0.122, 0.123, 0.124]
    engine = compile_and_reload(x, list("AABB"))
    assert predict_each(engine, x) == list("AABB")
    assert "x <= 0.1225" in engine.text


def test_rare_class_rates_keep_distinct_confidences():
    y = np.where(np.isin(np.arange(2000), [0, 1000, 1001, 1002, 1003]), "bad", "good")
    engine = compile_and_reload(np.repeat([0.5, 1.5], 1000), y, prune=False)
    first, second = (engine.decide({"x": x}) for x in (0.5, 1.5))
    assert first.confidence > second.confidence
    assert "{bad: 1, good: 999}" in engine.text


def test_missingness_split_compiles_to_is_missing():
    engine = compile_and_reload([1, 2, None, None], list("AABB"))
    assert "x is missing then B" in engine.text
    assert predict_each(engine, [1, 2, None]) == list("AAB")


def test_uninformative_split_is_pruned():
    y = ["good"] * 45 + ["bad"] * 5 + ["good"] * 44 + ["bad"] * 6
    assert compile_and_reload(np.repeat([0.5, 1.5], 50), y).ruleset.size.rules == 1


@pytest.mark.parametrize("method", ["cart", "quest"])
def test_contiguous_class_range_becomes_one_interval(method):
    x = np.repeat(np.arange(-4, 15), 3)
    engine = compile_and_reload(x, np.where((x > 0) & (x <= 9), "in", "out"), method)
    assert engine.ruleset.size.rules == 3
    assert "1 <= x < 10" in engine.text


@pytest.mark.parametrize("labels", [(2, 7), (False, True)])
def test_labels_keep_their_values_and_types(labels):
    actual = predict_each(
        compile_and_reload(np.repeat([0.5, 1.5], 10), np.repeat(labels, 10)), [0.5, 1.5]
    )
    assert [(type(label), label) for label in actual] == [(type(label), label) for label in labels]


@pytest.mark.parametrize("method", METHODS)
def test_output_is_deterministic_and_ties_go_to_first_column(method):
    frame = pd.DataFrame(make_random_dataset(0).to_batch())
    frame["duplicate"] = frame["real"]
    first, second = (
        rulewright.compile(frame.copy(), "y", method=method, reduce="none") for _ in "12"
    )
    assert first.text == second.text
    assert "duplicate" not in first.ruleset.answer.names


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1.5], ["a"]),
        ([1.5, 2.5, 3.5], ["a"] * 3),
        ([1.5] * 30, ["a", "a", "b"] * 10),
        (["k"] * 30, ["a", "a", "b"] * 10),
        ([np.nan] * 30, ["a", "a", "b"] * 10),
    ],
)
def test_unsplittable_table_predicts_majority_class(method, x, y):
    engine = compile_and_reload(x, y, method)
    assert (engine.ruleset.size.rules, predict_each(engine, [x[0]])) == (1, ["a"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "values",
    [
        (-np.inf, 3.5, np.inf),
        (-1.7e308, 0.5, 1.7e308),
        (1e-320, 2e-320, 3e-320),
        (1.5, 1.5 + 2e-16, 9),
    ],
)
def test_extreme_numbers_are_learned(method, values):
    engine = compile_and_reload(np.repeat(values, 20), np.repeat(list("abc"), 20), method)
    assert predict_each(engine, values) == list("abc")


def test_regression_keeps_precision_across_magnitudes():
    y = np.repeat([0.5, 30.5, 2e5], 20) * np.tile(np.linspace(0.99, 1.01, 20), 3)
    engine = compile_and_reload(np.repeat([0.5, 1.5, 2.5], 20), y, prune=False)
    assert predict_each(engine, [0.5, 1.5, 2.5]) == pytest.approx([0.5, 30.5, 2e5], rel=0.01)
