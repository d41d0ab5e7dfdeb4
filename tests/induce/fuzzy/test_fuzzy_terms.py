"""Learned fuzzy partitions and user-defined terms."""

import math

import numpy as np
import pandas as pd
import pytest
from oracles import load_worked_frame

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.induce.fuzzy.initialization import create_partition
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.ruleset.ast import Term
from rulewright.runtime.backends.array.vector_evaluator import compute_memberships

IRIS = load_worked_frame("iris")
SHAPES = ["triangle", "trapezoid", "sigmoid"]


def make_table(x, y):
    frame = pd.DataFrame({"x": np.array(x, float), "y": np.where(y, "a", "b")})
    return bin_dataset(TrainingJob.from_options(frame, "y", method="cart").prepared_data.dataset)


def build_terms(partition):
    return [partition.build_term(term, term) for term in range(len(partition))]


def compile_fuzzy_tree(**options):
    engine = rulewright.compile(IRIS, "species", method="fuzzy-tree", reduce="none", **options)
    return rulewright.loads(engine.text)


@pytest.mark.parametrize("method", ["class-aware", "uniform", "quantile", "clustered"])
@pytest.mark.parametrize("shape", SHAPES)
def test_memberships_are_normalized_ordered_and_additive(method, shape):
    x = np.random.default_rng(0).lognormal(size=300)
    table, grid = make_table(x, x > 2), np.linspace(-5, 25, 6001)
    for count in range(2, 8):
        partition = create_partition(table, 0, count, method, shape)
        degrees = compute_memberships(build_terms(partition), grid)
        assert len({term.name for term in build_terms(partition)}) == count
        assert degrees.sum(axis=0) == pytest.approx(1)
        assert abs(partition.compute_memberships(grid) - degrees).max() < 1e-12
        assert (np.diff(degrees.argmax(axis=0)) >= 0).all()
        range_membership = compute_memberships([partition.build_term(1, count - 1)], grid)[0]
        assert range_membership == pytest.approx(degrees[1:].sum(axis=0), abs=1e-9)


@pytest.mark.parametrize(
    ("shape", "medium"),
    [
        ("triangle", ("triangle", (0, 40, 80))),
        ("trapezoid", ("trapezoid", (10, 30, 50, 70))),
        ("sigmoid", ("band", (0.1, 20, 60))),
    ],
)
def test_each_shape_follows_its_formula(shape, medium):
    x = np.arange(81)
    assert create_partition(make_table(x, x > 9), 0, 3, "uniform", shape).build_term(1, 1) == Term(
        "medium", *medium
    )


def test_peaks_follow_quantiles_and_clusters():
    x = np.array([0, 1, 2, 10, 11, 12, 97, 100, 103])
    table = make_table(x, x > 5)
    assert create_partition(table, 0, 3, "quantile", "triangle").edges == ((0, 11), (11, 103))
    assert create_partition(table, 0, 3, "clustered", "triangle").edges == ((1, 11), (11, 100))


def test_class_aware_terms_intersect_at_class_boundaries():
    x = np.arange(200)
    partition = create_partition(
        make_table(x, (x > 20) & (x <= 50)), 0, 3, "class-aware", "sigmoid"
    )
    assert np.ravel(partition.edges) == pytest.approx([20.5, 50.5], abs=0.5)


USER_TERMS = """
term narrow = trapezoid(-inf, -inf, 0.6125, 1)  # As in the key.
term "in between" = triangle(0.5, 1.3, 1.9)
term wide = sigmoid(12.345, 1.7)
"""


def test_user_terms_are_preserved_verbatim():
    engine = compile_fuzzy_tree(terms={"petal_width": USER_TERMS}, ignore=["petal_length"])
    assert "term narrow = trapezoid(-inf, -inf, 0.6125, 1)  # As in the key." in engine.text
    (terms,) = [i.terms for i in engine.ruleset.inputs if i.name == "petal_width"]
    assert [term.parameters for term in terms[1:]] == [(0.5, 1.3, 1.9), (12.345, 1.7)]
    assert (engine.predict_batch(IRIS) == IRIS["species"]).mean() > 0.93
    recompiled = compile_fuzzy_tree(terms={"petal_width": terms}, ignore=["petal_length"])
    assert (recompiled.ruleset.inputs, recompiled.ruleset.blocks) == (
        engine.ruleset.inputs,
        engine.ruleset.blocks,
    )


def test_single_user_term_is_paired_with_its_negation():
    tiny = Term("tiny", "trapezoid", (-math.inf, -math.inf, 0.6, 1))
    engine = compile_fuzzy_tree(
        terms={"petal_width": tiny}, ignore=list(IRIS)[:3], or_missing=False
    )
    assert "if petal_width is tiny then setosa" in engine.text
    assert "if petal_width is not tiny then" in engine.text


def test_uncovered_value_predicts_none_without_default_rule():
    terms = {"petal_width": "term a = triangle(0, 0.3, 0.7) term b = triangle(0.9, 1.8, 2.6)"}
    options, record = {"terms": terms, "ignore": list(IRIS)[:3]}, {"petal_width": 0.8}
    assert compile_fuzzy_tree(**options).predict(record) is None
    assert compile_fuzzy_tree(**options, otherwise=True).predict(record) == "setosa"


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (8, "from 2 to 7"),
        ({"petal_width": 1}, r'terms\["petal_width"\]: expected a term count'),
        ({"petal_width": []}, r'terms\["petal_width"\]: expected a term count'),
        (
            {"petal_width": "term a = sigmoid(1, 2) input z: number"},
            r'terms\["petal_width"\]: expected a term count',
        ),
        ({"petal_width": "term a = triangle(3, 2, 1)"}, "must not go down"),
        ({"petal_width": [Term("a", "triangle", (1, 2))]}, "has 3 numbers"),
        ({"petal_widht": 3}, 'did you mean "petal_width"'),
    ],
)
def test_invalid_terms_raise(terms, message):
    with pytest.raises(rulewright.RulewrightError, match=message):
        compile_fuzzy_tree(terms=terms)
