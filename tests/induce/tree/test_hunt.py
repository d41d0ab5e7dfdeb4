"""Hunt's algorithm, and ID3 as one configuration of it."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from multiway_reference import (
    assert_rules_predict_like_tree,
    grow_worked_tree,
    list_leaves,
    make_config,
)
from oracles import EXPECTED, load_worked_frame
from tree_reference import make_random_dataset

import rulewright
from rulewright import Hunt, grow
from rulewright.induce.registry import METHODS
from rulewright.induce.tree.tree import Split, ThresholdTest
from rulewright.ruleset import OptionError

NODES = [
    (name, key)
    for name in ("kiosk", "loan")
    for key in EXPECTED[name]
    if key == "root" or key.startswith("node ")
]


def grow_tree(x, y, method, **options):
    return grow(pd.DataFrame({"x": x, "y": list(y)}), "y", method, reduce="none", **options)


@pytest.mark.parametrize("name", ["kiosk", "loan"])
def test_id3_trees_match_oracle(name):
    tree, frame = grow_worked_tree(name, "id3"), load_worked_frame(name)
    assert list_leaves(tree) == sorted(EXPECTED[name]["id3"])
    engine = rulewright.loads(tree.compile().text)
    for path, label, _, _ in EXPECTED[name]["id3"]:
        record = dict.fromkeys(frame) | dict(test.split("=", 1) for test in path.split(" & "))
        assert engine.predict(record) == label


@pytest.mark.parametrize("method", ["id3", "c45", "c45-rules"])
def test_query_prediction_matches_oracle(method):
    query = EXPECTED["loan"]["query"]
    record = dict(zip(load_worked_frame("loan"), query["case"], strict=False))
    assert grow_worked_tree("loan", method).compile().predict(record) == query["answer"]


@pytest.mark.parametrize(("name", "key"), NODES)
@pytest.mark.parametrize(
    ("impurity", "test", "score", "oracle"),
    [
        ("entropy", "multiway", "gain", "gain"),
        ("gini", "multiway", "gini", "gini_multiway"),
        ("error", "multiway", "error", "error_multiway"),
        ("gini", "binary", "gini", "gini_best_binary"),
    ],
)
def test_impurities_match_oracle(name, key, impurity, test, score, oracle):
    frame, expected = load_worked_frame(name), EXPECTED[name][key]
    if key != "root":
        column, value = key.removeprefix("node ").split("=")
        frame = frame[frame[column] == value]
    trace = grow_worked_tree(name, Hunt(impurity, test), frame).trace()
    assert trace.keys() == expected.keys() - {"rows", "entropy", "gini", "error"}
    for column, scores in trace.items():
        assert scores[score] == pytest.approx(expected[column][oracle], rel=1e-5, abs=1e-9)
        assert scores["gain"] + scores[impurity] == pytest.approx(expected[impurity], rel=1e-5)
        if test == "binary":
            stump = grow_worked_tree(name, Hunt(max_depth=1), frame[[column, frame.columns[-1]]])
            branch_size = frame[column].isin(expected[column]["one_side"]).sum()
            assert branch_size in [child.rows for child in stump.root.children]


@pytest.mark.parametrize(
    ("seed", "choice"),
    list(enumerate(product(["multiway", "binary"], ["threshold", "range"], range(3)))),
)
def test_rules_match_tree_on_holdout(seed, choice, monkeypatch):
    monkeypatch.setitem(METHODS, "hunt", "tree.hunt.Hunt")
    config = make_config(
        "hunt",
        impurity=["entropy", "gini", "error"][seed // 2 % 3],
        nominal_test=choice[0],
        ordered_test=["multiway", "ordinal"][seed % 2],
        numeric_test=choice[1],
        bins=4 if seed % 2 else None,
        if_missing=["value", "majority", "fractional"][choice[2]],
    )
    dataset = make_random_dataset(seed, 150, 2 + seed % 2, weighted=seed % 5 == 4)
    assert_rules_predict_like_tree(dataset, make_random_dataset(99, 200, missing_rate=0.3), config)


@pytest.mark.parametrize(("missing_rate", "bins"), [(0, None), (0.15, None), (0.15, 5)])
def test_id3_rules_match_tree_on_holdout(missing_rate, bins):
    dataset, holdout = (
        make_random_dataset(1, 300, 3, missing_rate),
        make_random_dataset(99, 300, missing_rate=0.3),
    )
    assert_rules_predict_like_tree(dataset, holdout, make_config("id3", bins=bins))


def test_id3_uses_mdl_discretization():
    root = grow_worked_tree("iris", "id3").root
    low, high = EXPECTED["iris"]["mdl_cuts"]["petal_width"]
    assert root.children[1].condition == f"{low} < petal_width <= {high}"


def test_adjacent_ranges_of_one_class_are_merged():
    tree = grow_tree(np.arange(40) + 0.5, "A" * 10 + "B" * 20 + "A" * 10, "id3", bins=8)
    assert [(leaf.condition, leaf.rows) for leaf in tree.leaves] == [
        ("x <= 10", 10),
        ("10 < x <= 30", 20),
        ("x > 30", 10),
    ]


@pytest.mark.parametrize("x", [[1.5, 2.5, None, None], ["p", "p", None, None]])
@pytest.mark.parametrize("method", ["id3", Hunt()])
def test_missingness_split_compiles_to_is_missing(method, x):
    engine = grow_tree(x, "AABB", method).compile()
    assert "if x is missing then B" in engine.text
    assert [engine.predict({"x": value}) for value in x] == list("AABB")


def test_ordinal_test_preserves_order():
    x, y, order = list("llmmhh"), "AABBAA", {"x": list("lmh")}
    assert grow_tree(x, y, Hunt(), ordered=order).depth == 2
    assert grow_tree(x, y, Hunt(ordered_test="multiway"), ordered=order).depth == 1
    assert grow_tree(x, y, Hunt()).depth == 1


def test_stopping_criteria_limit_growth():
    assert grow_worked_tree("kiosk", "id3", max_depth=1).depth == 1
    tree = grow_worked_tree("kiosk", "id3", min_split=20)
    assert min(node.rows for node in tree.nodes if node.children) == 25


@dataclass(frozen=True)
class MedianSplitLearner(Hunt):
    def grower(self, table):
        return replace(super().grower(table), splitter=split_at_median)


def split_at_median(context):
    bins, _ = context.histogram.get_column(0)
    bins = bins[bins < context.table.columns[0].bin_count]
    if len(bins) < 2:
        return None
    middle = len(bins) // 2
    return Split(
        ThresholdTest(0, (context.table.columns[0].find_threshold(*bins[middle - 1 : middle + 1]),))
    )


def test_custom_splitter_compiles_to_rules():
    x = [0.5, 1.5, 2.5, 3.5, None, None, None]
    tree = grow_tree(x, "ABCCBBB", MedianSplitLearner())
    engine = rulewright.loads(tree.compile().text)
    assert [engine.predict({"x": value}) for value in x] == list("ABCCBBB")
    assert [rule.support for rule in engine.ruleset.rules()] == [1, 1, 2, 3]
    with raises_code("unsupported-trace", match="mediansplitlearner"):
        tree.trace()


def test_learner_instance_rejects_external_options():
    with raises_code("unsupported-option", match=r"Hunt\(max_depth=3\)"):
        grow_tree([1.5, 2.5], "AB", Hunt(), max_depth=2)
    with pytest.raises(OptionError, match=r"priors.*hunt|hunt.*priors"):
        grow_tree([1.5, 2.5], "AB", Hunt(), priors="balanced")
    with pytest.raises(OptionError, match=r"impurity.*gini.*entropy.*error"):
        Hunt(impurity="twoing")
