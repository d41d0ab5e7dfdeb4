import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from oracles import EXPECTED, load_worked_frame
from sklearn.tree import DecisionTreeClassifier
from tree_reference import (
    build_root_context,
    build_table,
    get_expected_partition,
    get_partition,
    load_worked_table,
    make_random_dataset,
)

import rulewright
from rulewright.api.pruning_path import pruning_path
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.binary import BinarySplitter
from rulewright.induce.tree.cart import Cart
from rulewright.induce.tree.samples import partition_samples


def compute_midpoint(table, test):
    """Return the textbook threshold: the midpoint of the values around the threshold of `test`."""
    values, (cut,) = table.columns[test.column].highs, test.thresholds
    return (values[values <= cut].max() + values[values > cut].min()) / 2


@pytest.mark.parametrize(
    ("name", "node"),
    [
        (n, key)
        for n in ("kiosk", "loan")
        for key in EXPECTED[n]
        if key.startswith(("root", "node"))
    ],
)
def test_best_split_per_column_matches_oracle(name, node):
    table, frame, expected = load_worked_table(name), load_worked_frame(name), EXPECTED[name][node]
    column, _, value = node.removeprefix("node ").partition("=")
    context = build_root_context(table, np.flatnonzero(frame[column] == value) if value else None)
    trace = BinarySplitter().trace(context)
    assert {table.columns[column_index].name for column_index in trace} == expected.keys() & set(
        frame
    )
    for column_index, scores in trace.items():
        expected_column = expected[table.columns[column_index].name]
        assert expected["gini"] - scores["gain"] == pytest.approx(
            expected_column["gini_best_binary"], abs=1e-6
        )
        split = BinarySplitter().build_split(
            context, BinarySplitter().find_candidates(context), column_index
        )
        values = frame[table.columns[column_index].name]
        sides = [
            set(values.iloc[subset.rows])
            for subset in partition_samples(table, context.samples, split)
        ]
        assert set(expected_column["one_side"]) in sides


@pytest.mark.parametrize("name", ["kiosk", "loan"])
def test_unpruned_tree_matches_oracle(name):
    table = load_worked_table(name)
    root = Cart(prune=False).tree(table, 0)
    assert get_partition(root, table) == get_expected_partition(name, "cart_unpruned")


def test_cost_sensitive_tree_matches_oracle():
    table = load_worked_table("kiosk", costs={"yes": {"no": 4}})
    expected = get_expected_partition("kiosk", "cart_alpha_0_cost_4_for_yes_called_no")
    assert get_partition(Cart(cp=0).tree(table, 0), table) == expected


def test_iris_root_and_surrogates_match_oracle():
    table, expected = load_worked_table("iris"), EXPECTED["iris"]["cart_root"]
    split = Cart(surrogates=5, max_depth=1, prune=False).tree(table, 0).split

    def format_test(test, is_reversed=False):
        name = table.columns[test.column].name
        return f"{name}{'>' if is_reversed else '<='}{compute_midpoint(table, test):g}"

    assert format_test(split.test) == expected["split"]
    assert BinarySplitter().trace(build_root_context(table))[2]["gain"] == pytest.approx(
        expected["gini_decrease"]
    )
    actual = [
        [format_test(s.test, s.reversed), pytest.approx(s.agreement)] for s in split.surrogates
    ]
    assert actual == expected["surrogates"]


def test_regression_tree_matches_oracle():
    expected = EXPECTED["iris"]["cart_regression"]
    table = build_table(load_worked_frame("iris").drop(columns="species"), "petal_width")
    root, target = Cart(min_split=20, min_leaf=7, cp=0.01).tree(table, 0), table.target
    questions = [node.split.test for node in root.walk() if node.split]
    assert {table.columns[test.column].name for test in questions} == {"petal_length"}
    cuts = sorted(compute_midpoint(table, test) for test in questions)
    assert cuts == pytest.approx(expected["petal_length_cuts"])
    rows, sums, _ = np.array([leaf.stats for leaf in root.get_leaves()]).T
    assert rows.tolist() == expected["leaf_rows"]
    assert target.mean + target.std * sums / rows == pytest.approx(expected["leaf_means"])


def test_surrogate_routes_missing_value():
    engine = rulewright.compile(
        load_worked_frame("iris"), "species", method="cart", reduce="none", surrogates=2
    )
    record = dict.fromkeys(load_worked_frame("iris").columns)
    assert engine.predict(record | {"petal_width": 0.2}) == "setosa"
    assert engine.predict(record | {"petal_width": 2.4}) == "virginica"
    assert engine.predict(record | {"sepal_length": 4.5}) == "setosa"


@pytest.fixture
def noisy_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    return frame.assign(y=np.where(frame.a + frame.b + rng.normal(size=300) > 1, "p", "q"))


@pytest.mark.parametrize("impurity", ["gini", "entropy"])
@pytest.mark.parametrize("by", ["weight", "priors"])
def test_weights_and_priors_match_scikit_learn(noisy_frame, by, impurity):
    weights = np.random.default_rng(1).uniform(0.1, 5, 300)
    frame, option = noisy_frame.assign(w=weights), "w"
    if by == "priors":
        frame, option = noisy_frame, {"p": 0.7, "q": 0.3}
        weights = noisy_frame.y.map(option) / noisy_frame.y.map(noisy_frame.y.value_counts())
    options = {by: option, "impurity": impurity, "max_depth": 3, "min_leaf": 1, "prune": False}
    engine = rulewright.compile(frame, "y", method="cart", reduce="none", **options)
    inputs = noisy_frame[list("abc")]
    reference = DecisionTreeClassifier(criterion=impurity, max_depth=3, random_state=0)
    assert (
        engine.predict_batch(inputs)
        == reference.fit(inputs, noisy_frame.y, weights).predict(inputs)
    ).all()


def test_minimum_and_1se_rules_select_from_pruning_path():
    table = bin_dataset(make_random_dataset(2, 300))
    steps = Cart().compute_pruning_steps(table, 0)
    risks = np.array([step.held_out_risk for step in steps])
    errors = np.sqrt(risks * (1 - risks) / 300)
    assert [step.standard_error for step in steps] == pytest.approx(errors)
    sizes = [len(Cart(choose=choose).tree(table, 0).get_leaves()) for choose in ("minimum", "1se")]
    limits = [risks.min() + 1e-9, risks.min() + errors[risks.argmin()]]
    assert sizes == [min(s.leaves for s in steps if s.held_out_risk <= limit) for limit in limits]
    assert sizes[1] < sizes[0]


@pytest.mark.parametrize("options", [{}, {"prune": False}, {"cp": 0}])
def test_max_rules_limits_leaf_count(options):
    assert (
        1
        < len(
            Cart(max_rules=4, **options).tree(bin_dataset(make_random_dataset(1)), 0).get_leaves()
        )
        <= 4
    )


def test_conflicting_size_options_are_rejected():
    with raises_code("conflicting-options", match="cp, choose"):
        Cart(cp=0.01, choose="1se")


def test_pruning_path_cp_reproduces_subtree():
    iris, options = load_worked_frame("iris"), {"reduce": "none", "min_leaf": 1}
    path, expected = pruning_path(iris, "species", **options), EXPECTED["iris"]["cart_path"][::-1]
    assert path.risk.tolist() == pytest.approx([step["errors"] / 100 for step in expected])
    engines = [
        rulewright.compile(iris, "species", method="cart", cp=cp, **options) for cp in path.cp
    ]
    assert [engine.ruleset.size.rules for engine in engines] == [s["leaves"] for s in expected]
