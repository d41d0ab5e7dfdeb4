import numpy as np
import pandas as pd
import pytest
from multiway_reference import (
    ReferenceC45,
    assert_rules_predict_like_tree,
    grow_worked_tree,
    list_leaves,
    make_config,
)
from oracles import EXPECTED, load_worked_frame
from tree_reference import make_random_dataset

import rulewright
from rulewright.api.trees import grow
from rulewright.induce.pipeline import learn_ruleset
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.c45 import C45
from rulewright.induce.tree.c45_pruning import estimate_errors
from rulewright.induce.tree.tree import ThresholdTest


def compile_c45(x, y, **options):
    frame = pd.DataFrame({"x": x, "y": list(y)})
    return rulewright.loads(
        rulewright.compile(frame, "y", method="c45", reduce="none", **options).text
    )


@pytest.mark.parametrize("case", EXPECTED["formulas"]["c45_estimated_errors"])
def test_error_estimates_match_oracle(case):
    assert estimate_errors(case["N"], case["E"]) == pytest.approx(case["U"], rel=1e-5)


@pytest.mark.parametrize("name", ["kiosk", "loan", "iris"])
def test_trees_match_oracle(name):
    assert list_leaves(grow_worked_tree(name, "c45")) == sorted(EXPECTED[name]["c45"])


@pytest.mark.parametrize(
    ("name", "branch"),
    [
        ("kiosk", None),
        ("kiosk", "Domestic=yes"),
        ("kiosk", "Domestic=no"),
        ("loan", None),
        ("loan", "Owns_House=false"),
    ],
)
def test_gain_ratios_match_oracle(name, branch):
    tree = grow_worked_tree(name, "c45", min_leaf=1)
    expected = EXPECTED[name][f"node {branch}" if branch else "root"]
    node = next(node for node in tree.nodes if node.rows == expected["rows"])
    trace = tree.trace(node.number)
    assert trace.keys() == expected.keys() - {"rows", "entropy", "gini", "error"}
    for column, scores in trace.items():
        for score in ("gain", "gain_ratio"):
            assert scores[score] == pytest.approx(expected[column][score], rel=1e-5)


def test_thresholds_match_oracle():
    trace = grow_worked_tree("iris", "c45").trace()
    for column, expected in EXPECTED["iris"]["c45_root"].items():
        assert {key: trace[column][key] for key in expected} == pytest.approx(expected, rel=1e-5)


def test_tree_with_missing_values_matches_oracle():
    frame, expected = load_worked_frame("kiosk"), EXPECTED["kiosk"]["c45_with_missing"]
    frame.loc[frame.index % 7 == 0, "Type"] = None
    frame.loc[frame.index % 10 == 0, "Domestic"] = None
    tree = grow_worked_tree("kiosk", "c45", frame)
    trace = tree.trace()
    for column, scores in expected["root"].items():
        assert {key: trace[column][key] for key in scores} == pytest.approx(scores, rel=1e-5)
    for leaf, expected_leaf in zip(list_leaves(tree), expected["tree"], strict=True):
        assert leaf == pytest.approx(
            expected_leaf, abs=0.011
        )  # Errors are a difference of rounded values.


def to_reference_tree(node):
    """Convert to the format of `ReferenceC45`, which has one branch per absent category."""
    if not node.split:
        return None
    test, children = node.split.test, [to_reference_tree(child) for child in node.children]
    if isinstance(test, ThresholdTest):
        return test.column, test.thresholds[0], children
    pairs = zip(test.groups, children, strict=True)
    by_code = {code: child for group, child in pairs for code in group}
    return test.column, None, [by_code[code] for code in sorted(by_code)]


def test_trees_match_reference_implementation():
    raise_count = 0
    for seed in range(8):
        dataset = make_random_dataset(seed, 90, 2 + seed % 3, 0.15 * (seed % 2), weighted=seed > 5)
        table, reference = bin_dataset(dataset), ReferenceC45(dataset, raising=seed != 4)
        unpruned = reference.grow(reference.cases)
        assert to_reference_tree(C45(prune=False).tree(table, 0)) == unpruned
        root, pruned = (
            C45(subtree_raising=reference.raising).tree(table, 0),
            reference.prune(unpruned, reference.cases),
        )
        assert to_reference_tree(root) == pruned
        counts = [
            reference.count_classes(leaf)
            for leaf in reference.get_leaves(pruned, reference.cases)
            if leaf
        ]
        actual = [leaf.stats for leaf in root.get_leaves() if leaf.stats.any()]
        np.testing.assert_allclose(actual, counts, atol=1e-9)
        for node in root.walk():
            assert all((c.parent, c.depth) == (node, node.depth + 1) for c in node.children)
        raise_count += reference.raise_count
    assert raise_count


@pytest.mark.parametrize("seed", range(6))
def test_rules_match_tree_on_holdout(seed):
    dataset = make_random_dataset(seed, 200, 2 + seed % 3, 0.15 * (seed > 0), weighted=seed == 3)
    fresh = make_random_dataset(99, 300, missing_rate=0.3)
    assert_rules_predict_like_tree(dataset, fresh, make_config("c45", prune=seed % 2 == 0))


def test_rules_match_tree_on_binned_values():
    fresh = make_random_dataset(99, 300)
    assert_rules_predict_like_tree(
        make_random_dataset(5, 5_100), fresh, make_config("c45", max_depth=4)
    )


def test_vote_weight_cancels_smoothing_of_small_leaf():
    # With x missing, A has 6 of 11 rows; the smoothed confidences alone would favor B.
    engine = compile_c45(list("ppqqrrsssss"), "AAAAAABBBBB")
    assert "(x is p or missing 0.18)" in engine.text
    assert engine.predict({"x": None}) == engine.predict({"x": "unseen"}) == "A"


def test_tied_leaf_predicts_its_conclusion():
    engine = compile_c45(list("ppppqqqq"), "AABBCCCC", prune=False)
    assert engine.predict({"x": "p"}) == engine.ruleset.answer.rules[0].then == "A"


def test_empty_branch_predicts_parent_label():
    rows = ["apA"] * 6 + ["aqB"] * 8 + ["bpC"] * 8 + ["bqC"] * 8 + ["brC"] * 8
    frame = pd.DataFrame(map(list, rows), columns=["x", "z", "y"])
    engine = rulewright.compile(frame, "y", method="c45", reduce="none")
    decision = engine.decide({"x": "a", "z": "r"})
    assert (decision.label, decision.confidence) == ("B", pytest.approx(8 / 14, abs=0.03))


def test_threshold_is_largest_value_up_to_midpoint():
    x = [0.1] * 6 + [0.7] * 6 + [0.4, 0.5] * 10
    frame = pd.DataFrame(
        {"z": list("a" * 12 + "b" * 20), "x": x, "y": [*"A" * 6, *"B" * 6, *"C" * 20]}
    )
    assert "x <= 0.4 " in rulewright.compile(frame, "y", method="c45", reduce="none").text


def test_high_cardinality_column_is_excluded_from_mean_gain():
    pairs, z, y = [n // 2 for n in range(32)], "a" * 14 + "b" * 18, "A" * 16 + "B" * 16
    frame = pd.DataFrame({"pair": pairs, "z": list(z), "y": list(y)})
    tree = grow(frame, "y", "c45", reduce="none", categorical=["pair"])
    assert tree.trace()["pair"]["gain"] > tree.trace()["z"]["gain"]
    assert tree.root.columns == ("z",)


@pytest.mark.parametrize("max_rules", [1, 2, 5, 12])
@pytest.mark.parametrize("method", ["c45", "c45-rules"])
def test_max_rules_limits_rule_count(method, max_rules):
    dataset = make_random_dataset(1, 600, 3)
    assert learn_ruleset(dataset, make_config(method)).size.rules > 12
    assert (
        max_rules // 3
        <= learn_ruleset(dataset, make_config(method, max_rules=max_rules)).size.rules
        <= max_rules
    )


@pytest.mark.parametrize("method", ["id3", "c45", "c45-rules"])
@pytest.mark.parametrize(
    ("x", "y"),
    [([1.5], "A"), ([1.5, 2.5, 3.5, 4.5], "AAAA"), ([None] * 5, "AAABB"), (["p"] * 5, "AAABB")],
)
def test_unsplittable_table_yields_one_rule(method, x, y):
    frame = pd.DataFrame({"x": x, "y": list(y)})
    engine = rulewright.compile(frame, "y", method=method, reduce="none")
    assert (engine.ruleset.size.rules, rulewright.loads(engine.text).predict({})) == (1, "A")


@pytest.mark.parametrize("method", ["id3", "c45"])
def test_absent_categories_share_one_branch(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(30, size=(600, 2)), columns=["a", "b"]).map("v{}".format)
    frame["y"] = rng.choice(["p", "q"], 600)
    options = {"prune": False} if method == "c45" else {}
    tree = grow(frame, "y", method=method, reduce="none", **options)
    first, nodes = tree.root.columns[0], [node for node in tree.root.children if node.children]
    assert nodes
    for node in nodes:
        rows = frame[frame[first] == node.condition.split()[2]]
        sizes = rows[node.columns[0]].value_counts().tolist()
        assert sorted(child.rows for child in node.children) == sorted([0, *sizes])


def test_default_min_leaf_scales_with_row_count():
    x = np.arange(80_000) % 2
    x[:3] = 2
    frame = pd.DataFrame({"x": pd.Categorical(x.clip(1)), "y": x == 2})
    assert not grow(frame, "y", method="c45", reduce="none").root.children
    assert grow(frame, "y", method="c45", reduce="none", min_leaf=2).root.children
