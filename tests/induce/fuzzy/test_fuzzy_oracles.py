"""The textbook methods on iris, compared with a reference implementation of the formulas."""

import numpy as np
import pytest
from oracles import EXPECTED, load_worked_frame

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.induce.fuzzy.learners import FuzzyRules, FuzzyTree
from rulewright.induce.fuzzy.tree import FuzzySplitter
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.histogram import HistogramBuilder
from rulewright.induce.tree.samples import NodeSamples
from rulewright.induce.tree.tree import Node
from rulewright.runtime.backends.array.vector_evaluator import compute_memberships

ORACLE, IRIS = EXPECTED["iris"]["fuzzy"], load_worked_frame("iris")
TABLE = bin_dataset(TrainingJob.from_options(IRIS, "species", method="cart").prepared_data.dataset)
TEXTBOOK = {"partition": "uniform", "prune": False, "tune": False}
CASES = [(kind, case) for kind in ("label", "weighted", "direct") for case in ORACLE[kind]]


def build_options(kind, case):
    tree = {"variant": kind, "branching": "multiway", "min_split": 0}
    tree_options = {} if kind == "direct" else tree | {"min_gain": case["threshold"]}
    return TEXTBOOK | tree_options | {"terms": case["terms"]}


def count_correct_and_uncovered(base, table):
    ((_, degrees),) = base.iter_degrees(table)
    covered = degrees.any(axis=0)
    labels = (degrees.T @ base.compute_outputs()).argmax(axis=1)
    return np.array([(covered & (labels == table.target.codes)).sum(), (~covered).sum()])


def test_first_row_memberships_match_oracle():
    for variable in FuzzyTree(terms=3, **TEXTBOOK).create_rule_base(TABLE).variables:
        degrees = compute_memberships(variable.build_terms([]), variable.column.variable.values[:1])
        expected = ORACLE["row_1_memberships_3_terms"][variable.column.name]
        assert degrees[:, 0] == pytest.approx(expected, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("variant", ["label", "weighted"])
def test_root_gains_match_oracle(variant):
    variables = FuzzyTree(terms=3, **TEXTBOOK).create_rule_base(TABLE).variables
    sample = NodeSamples.from_table(TABLE)
    context = SplitContext(TABLE, Node(sample.stats), sample, HistogramBuilder(TABLE).build(sample))
    splitter = FuzzySplitter(variables, binary=False, crisp=variant == "label", min_gain=0)
    gains, *_ = splitter.compute_gains(context, dict.fromkeys(range(4), (0, 1, 2)))
    assert gains == pytest.approx(list(ORACLE[f"{variant}_root_gain_3_terms"].values()), rel=1e-5)


@pytest.mark.parametrize(("kind", "case"), CASES)
def test_unrounded_votes_match_oracle(kind, case):
    method = (FuzzyRules if kind == "direct" else FuzzyTree)(**build_options(kind, case))
    full_base = method.induce_rules(method.create_rule_base(TABLE), 0)
    assert count_correct_and_uncovered(full_base, TABLE)[0] == case["vote"]
    folds, counts = IRIS.index.to_numpy() % 10, 0
    for fold in range(10):
        base = method.induce_rules(method.create_rule_base(TABLE.take(folds != fold)), 0)
        counts += count_correct_and_uncovered(base, TABLE.take(folds == fold))
    assert counts.tolist() == [case["cv_vote"], case["cv_without_class"]]


@pytest.mark.parametrize(("kind", "case"), CASES)
def test_reloaded_rule_file_matches_oracle(kind, case):
    method = "fuzzy-rules" if kind == "direct" else "fuzzy-tree"
    # Rounded confidences and smoothed counts can change the vote on a near-tied row.
    for by, expected, tolerance in (("best", case["winner"], 0), ("vote", case["vote"], 1)):
        settings = build_options(kind, case) | {"method": method, "reduce": "none", "by": by}
        engine = rulewright.loads(rulewright.compile(IRIS, "species", **settings).text)
        assert engine.ruleset.size.rules == case["rules"]
        assert abs((engine.predict_batch(IRIS) == IRIS["species"]).sum() - expected) <= tolerance
