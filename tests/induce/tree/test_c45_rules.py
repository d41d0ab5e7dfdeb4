import math

import numpy as np
import pytest
from multiway_reference import load_uncalibrated, make_config
from oracles import EXPECTED, load_worked_frame
from tree_reference import get_raw_rows, make_random_dataset

import rulewright
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.preprocessing.target import compute_min_confidence
from rulewright.induce.tree.c45_coverage import RuleCoverage
from rulewright.induce.tree.c45_selection import select_rules
from rulewright.ruleset.ast import OneOf, Range
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.hit_policies import compute_distribution


def evaluate_predicate(predicate, dataset):
    """Return the row mask of `predicate`, computed from the raw values."""
    column_index, variable = next(
        (n, v) for n, v in enumerate(dataset.inputs) if v.name == predicate.name
    )
    values = variable.type.values

    def is_satisfied(value):
        if isinstance(predicate, OneOf):
            return (values[int(value)] in predicate.values) != predicate.negated
        rank = values.index if values else to_number
        above = predicate.low is None or value > rank(predicate.low) - 0.5 * predicate.low_closed
        return above and (predicate.high is None or value <= rank(predicate.high))

    return np.array(
        [
            not math.isnan(row[column_index]) and is_satisfied(row[column_index])
            for row in get_raw_rows(dataset)
        ]
    )


def get_weights(dataset):
    return (
        np.ones(len(dataset))
        if dataset.weights is None
        else dataset.weights / dataset.weights.mean()
    )


def get_confidence(predicates, label, dataset):
    weights = get_weights(dataset) * np.all(
        [evaluate_predicate(predicate, dataset) for predicate in predicates], axis=0
    )
    return (weights[dataset.target.values == label].sum() + 1) / (weights.sum() + 2)


def test_kiosk_rules_match_c50():
    frame, expected = load_worked_frame("kiosk"), EXPECTED["kiosk"]["c50_rules_reference"]
    engine = rulewright.compile(frame, "Kiosk", method="c45-rules", reduce="none")
    block = engine.ruleset.answer
    rules = [
        [rule.then, rule.support, rule.support - dict(rule.counts)[rule.then], rule.confidence]
        for rule in sorted(block.rules, key=lambda rule: rule.confidence)
    ]
    for rule, (_, *expected_rule) in zip(
        rules, sorted(expected["rules"], key=lambda r: r[-1]), strict=True
    ):
        assert rule == pytest.approx(expected_rule, abs=0.005)
    for text in ("if Domestic is no then", "if Type is A then", "yes and Type is not A then"):
        assert text in engine.text
    assert (block.by, block.default.then) == ("vote", expected["default"])
    assert (engine.predict_batch(frame) != frame["Kiosk"]).sum() == expected["training_errors"]


@pytest.mark.parametrize("seed", range(3))
def test_statistics_and_votes_match_reference(seed):
    dataset = make_random_dataset(seed, 150, 2 + seed, weighted=seed == 1)
    engine = load_uncalibrated(dataset, make_config("c45-rules"))
    block, classes = engine.ruleset.answer, dataset.target.type.values
    holdout = make_random_dataset(99, 200, missing_rate=0.3)
    votes, uncovered = np.zeros((len(holdout), len(classes))), get_weights(dataset)
    for rule in block.rules:
        predicates, label = [c.test for c in rule.conditions], classes.index(rule.then)
        covered = np.all(
            [evaluate_predicate(predicate, dataset) for predicate in predicates], axis=0
        )
        assert rule.support == pytest.approx(get_weights(dataset)[covered].sum(), abs=0.05)
        expected = max(
            get_confidence(predicates, label, dataset), compute_min_confidence(block, rule)
        )
        assert rule.confidence == pytest.approx(expected, abs=0.0051)
        votes[
            np.all([evaluate_predicate(predicate, holdout) for predicate in predicates], axis=0)
        ] += compute_distribution(block, rule)
        uncovered[covered] = 0
    uncovered_weights, class_weights = (
        np.bincount(dataset.target.values, w) for w in (uncovered, get_weights(dataset))
    )
    assert (
        block.default.then
        == classes[
            np.argmax((uncovered_weights + 1) / (uncovered_weights.sum() + 2) + class_weights / 150)
        ]
    )
    assert len({frozenset(rule.conditions) for rule in block.rules}) == len(block.rules)
    for row, label in zip(votes, engine.predict_batch(holdout.to_batch()), strict=True):
        assert row[classes.index(label)] > row.max() - 1e-9
        assert row.any() or label == block.default.then


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_ablated_confidences_match_reference(weighted, count):
    dataset = make_random_dataset(0, 130, weighted=weighted)
    predicates = [
        Range("real", low=-1.0),
        OneOf("kind", ("a",), negated=True),
        Range("grade", high="d", high_closed=True),
        Range("whole", high=2.0, high_closed=True),
    ][:count]
    expected = [
        get_confidence(predicates[:n] + predicates[n + 1 :], 1, dataset) for n in range(count)
    ]
    table = bin_dataset(dataset)
    confidence, ablated = RuleCoverage(table).compute_confidences(predicates, 1)
    assert [confidence, *ablated] == pytest.approx(
        [get_confidence(predicates, 1, dataset), *expected]
    )


@pytest.mark.parametrize("rows", [64, 1000])
def test_covered_rows_match_masks(rows):
    dataset = make_random_dataset(1, rows)
    table = bin_dataset(dataset)
    coverage = RuleCoverage(table)
    predicates = [Range("real", low=0.2), OneOf("kind", ("a", "c", "f")), Range("whole", low=0.0)]
    for count in (1, 2, 3):
        mask = np.all(
            [evaluate_predicate(predicate, dataset) for predicate in predicates[:count]], axis=0
        )
        assert coverage.find_rows(predicates[:count]).tolist() == np.flatnonzero(mask).tolist()


def test_selected_rules_are_a_local_mdl_minimum():
    dataset = make_random_dataset(3, 200, 3)
    table, rng = bin_dataset(dataset), np.random.default_rng(0)
    coverage = RuleCoverage(table)
    y_true, rate = dataset.target.values, (60 + 2) / (200 + 3)
    candidates = [
        coverage.build_rule(
            (Range("real", low=cut), Range("whole", high=upper_bound, high_closed=True)), label
        )
        for cut, upper_bound in rng.normal(size=(12, 2)) * 2 + [-1, 1]
        for label in range(3)
    ]
    masks = {
        d: np.all([evaluate_predicate(predicate, dataset) for predicate in d.predicates], axis=0)
        for d in candidates
    }
    cuts = [len(np.unique(v.values[~np.isnan(v.values)])) - 1 for v in dataset.inputs[:2]]
    rule_bits = sum(math.log2(6) + 1 + math.log2(count) / 2 for count in cuts)

    def compute_cost(selected):
        votes = np.zeros((200, 3))
        for candidate in selected:
            votes[masks[candidate], candidate.label] += candidate.confidence
        correct_count = sum(sorted(row)[-2] < row[y] for row, y in zip(votes, y_true, strict=True))
        theory_bits = max(0, rule_bits * len(selected) - math.log2(math.factorial(len(selected))))
        return (
            0.23 * theory_bits
            + (200 - correct_count) * math.log2(2 / rate)
            - correct_count * math.log2(1 - rate)
        )

    selected = set(select_rules(candidates, coverage, 60, len(candidates)))
    assert 1 < len(selected) < len(candidates)
    assert (
        min(compute_cost(selected ^ {candidate}) for candidate in candidates)
        >= compute_cost(selected) - 1e-6
    )
