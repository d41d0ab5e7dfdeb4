import numpy as np
import pandas as pd
import pytest
from oracles import EXPECTED, load_worked_frame
from scipy import linalg, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from tree_reference import build_root_context, build_table, load_worked_table, make_letter_type

import rulewright
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.cart import Cart
from rulewright.induce.tree.discriminant import (
    compute_category_scores,
    find_cut_points,
    find_superclass,
)
from rulewright.induce.tree.quest import Quest
from rulewright.ruleset.ast import NUMBER


def trace_statistic(table, statistic):
    trace = Quest().grower(table).splitter.trace(build_root_context(table))
    return {
        table.columns[column_index].name: scores[statistic]
        for column_index, scores in trace.items()
    }


def test_root_statistics_match_oracle():
    iris, expected = load_worked_table("iris"), EXPECTED["iris"]["quest"]
    assert trace_statistic(iris, "F") == pytest.approx(expected["anova_f"], rel=1e-5)
    assert trace_statistic(iris, "Levene F") == pytest.approx(expected["levene_f"], rel=1e-5)
    expected = EXPECTED["kiosk"]["quest"]["root_chi2_p"]
    assert trace_statistic(load_worked_table("kiosk"), "p") == pytest.approx(expected, rel=1e-5)


def test_iris_cut_points_match_oracle():
    table, frame, expected = (
        load_worked_table("iris"),
        load_worked_frame("iris"),
        EXPECTED["iris"]["quest"],
    )
    node = Quest(prune=False).tree(table, 0)
    for key in ("root", "right_child"):
        name, cut = expected[key]
        values, counts = frame[name].to_numpy(copy=True), pd.get_dummies(frame.species, dtype=float)
        weights = counts.to_numpy().copy("C")
        if key == "root":
            assert (
                list(counts.columns[find_superclass(values, weights)]) == expected["superclass_a"]
            )
        assert find_cut_points(values, weights, np.ones(counts.shape[1]))[0] == pytest.approx(
            cut, rel=1e-5
        )
        assert table.columns[node.split.test.column].name == name
        assert ((values <= node.split.test.thresholds[0]) == (values <= cut)).all()
        node, frame = node.children[1], frame[values > cut]


def test_category_scores_match_oracle():
    frame = load_worked_frame("kiosk")
    scores = compute_category_scores(pd.crosstab(frame.Type, frame.Kiosk).to_numpy(float))
    expected = EXPECTED["kiosk"]["quest"]["type_crimcoord_rescaled_first_0_last_1"]
    assert (scores - scores[0]) / (scores[-1] - scores[0]) == pytest.approx(list(expected.values()))


def test_category_scores_solve_the_one_hot_eigenproblem():
    counts = np.random.default_rng(0).integers(1, 30, (6, 4)).astype(float)
    sizes, classes = counts.sum(axis=1), counts.sum(axis=0)
    center = np.outer(sizes, sizes) / counts.sum()
    between, total = counts / classes @ counts.T - center, np.diag(sizes) - center
    expected = np.append(0, linalg.eigh(between[1:, 1:], total[1:, 1:])[1][:, -1])
    assert abs(np.corrcoef(compute_category_scores(counts), expected)[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("scale", [(1.0, 1.0), (1.0, 3.0)])
def test_cut_point_equalizes_normal_densities(scale):
    rng = np.random.default_rng(0)
    sides = rng.normal(0, 1, 70), rng.normal(4, 2, 30)
    cut = find_cut_points(
        np.concatenate(sides), np.repeat(np.eye(2), [70, 30], 0), np.array(scale)
    )[0]
    a, b = (len(x) * stats.norm.pdf(cut, x.mean(), x.std(ddof=1)) for x in sides)
    assert a * scale[0] == pytest.approx(b * scale[1])


def test_tied_category_scores_isolate_first_category():
    first, *others = compute_category_scores(np.diag([3.0, 2, 4, 1]))
    assert first < 0 < others[0]
    assert others == pytest.approx([others[0]] * 3)


def test_constant_class_is_cut_next_to_its_value():
    counts = np.array([[0, 5], [0, 5], [0, 1], [9, 0.0]])
    assert find_cut_points(np.array([0, 1, 7, 8.0]), counts, np.ones(2))[0] == 7.5


def test_levene_test_detects_variance_difference():
    rng = np.random.default_rng(0)
    half = rng.normal(size=100)
    spread = np.concatenate([half, -half, 5 * half, -5 * half])
    frame = pd.DataFrame(
        {"noise": rng.normal(size=400), "spread": spread, "y": np.repeat(["a", "b"], 200)}
    )
    assert Quest(prune=False, max_depth=1).tree(build_table(frame, "y"), 0).split.test.column == 1


def test_variable_selection_is_unbiased_unlike_cart():
    """All columns are independent of the target, so each is expected in 25% of the trees."""
    selection_counts = {Quest: np.zeros(4), Cart: np.zeros(4)}
    for seed in range(400):
        rng = np.random.default_rng(seed)
        inputs = [
            Variable("two", make_letter_type(2), rng.integers(2, size=200)),
            Variable("twenty", make_letter_type(20), rng.integers(20, size=200)),
            Variable("three", NUMBER, rng.integers(3, size=200).astype(float)),
            Variable("real", NUMBER, rng.normal(size=200)),
        ]
        table = bin_dataset(
            Dataset(inputs, Variable("y", make_letter_type(2), rng.integers(2, size=200)))
        )
        for method, counts in selection_counts.items():
            counts[method().grower(table).splitter(build_root_context(table)).test.column] += 1
    assert stats.chisquare(selection_counts[Quest]).pvalue > 0.01
    assert selection_counts[Cart][1] > 300


def test_linear_split_matches_fisher_discriminant():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)) * [1, 100], columns=["a", "b"])
    y = np.where(frame.a - frame.b / 50 > 0.3, "p", "q")
    options = {"method": "quest", "reduce": "none", "linear": True, "max_depth": 1}
    engine = rulewright.compile(frame.assign(y=y), "y", **options)
    (_, a), (_, b) = engine.ruleset.answer.rules[0].conditions[0].test.summands
    reference = LinearDiscriminantAnalysis().fit(frame, y).coef_[0]
    assert a / b == pytest.approx(reference[0] / reference[1], rel=0.02)
    assert (engine.predict_batch(frame) == y).mean() > 0.95


def test_missing_values_take_purer_branch():
    frame = pd.DataFrame(
        {"x": [*range(30), *range(50, 60), *[None] * 8], "y": ["a"] * 30 + ["b"] * 18}
    )
    assert rulewright.compile(frame, "y", method="quest", reduce="none").predict({"x": None}) == "b"
