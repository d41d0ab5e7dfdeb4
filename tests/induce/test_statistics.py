"""Significance tests, duplicate handling and calibration, across learners."""

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.api.recount import recount
from rulewright.data.dataset import Variable
from rulewright.induce.preprocessing.duplicates import find_original_rows
from rulewright.induce.registry import METHODS
from rulewright.ruleset.ast import NUMBER
from rulewright.runtime import loads

GATED_METHODS = ["list", "scorecard", "cart"]


def generate_table(seed, row_count, slope=0.0, intercept=0.0, column_count=8):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, column_count)).round(3)).add_prefix("x")
    is_positive = slope * frame.x0 + intercept + rng.logistic(size=row_count) > 0
    return frame.assign(y=np.where(is_positive, "pos", "neg"))


def measure_gap(engine, held_out):
    decisions = engine.decide_batch(held_out)
    return np.nan_to_num(decisions["confidence"]).mean() - (decisions["label"] == held_out.y).mean()


def find_duplicates(matrix):
    return find_original_rows([Variable("x", NUMBER, column.astype(float)) for column in matrix.T])


@pytest.mark.parametrize("method", GATED_METHODS)
def test_noise_target_gets_no_rules(method):
    tables = [generate_table(seed, 200) for seed in range(4)]
    tables[-1]["y"] = np.random.default_rng(9).lognormal(size=200)

    for table in tables:
        assert not rulewright.compile(table, "y", method=method).ruleset.answer.rules


@pytest.mark.parametrize("method", GATED_METHODS)
def test_high_cardinality_noise_category_is_unused(method):
    table = generate_table(0, 1000, slope=2, column_count=2)
    table["shop"] = [f"s{code}" for code in np.random.default_rng(1).integers(200, size=1000)]

    engine = rulewright.compile(table, "y", method=method, reduce="none", categorical=["shop"])

    assert "x0" in engine.ruleset.answer.names
    assert "shop" not in engine.ruleset.answer.names


@pytest.mark.parametrize("method", ["list", "cart"])
def test_duplicated_noise_gets_no_rules_and_keeps_its_support(method):
    table = pd.concat([generate_table(0, 200)] * 3, ignore_index=True)

    block = rulewright.compile(table, "y", method=method).ruleset.answer

    assert (block.rules, block.default.support) == ((), 600)


def test_duplicates_share_a_fold():
    table = generate_table(0, 300).sample(900, replace=True, random_state=0)

    assert rulewright.estimate(table, "y", method="id3").score < 0.6
    assert rulewright.compare(table, "y", method="id3").results[0].score < 0.6


def test_probable_repeats_are_not_duplicates():
    rng = np.random.default_rng(0)
    low_cardinality = rng.integers(2, size=(300, 7))
    correlated = rng.integers(2, size=(400, 1)) ^ (rng.random((400, 16)) < 0.08)

    assert find_duplicates(low_cardinality) is None
    assert find_duplicates(correlated) is None
    assert np.unique(find_duplicates(np.tile(low_cardinality, (3, 1)))).size == 300


@pytest.mark.parametrize("method", METHODS)
def test_confidence_matches_accuracy_before_and_after_recount(method):
    table, held_out = (generate_table(n, n, slope=1.2, column_count=4) for n in (800, 10_000))

    engine = rulewright.compile(table, "y", method=method, reduce="none")

    assert abs(measure_gap(engine, held_out)) < 0.03
    for rows in (table, table[1:]):
        assert abs(measure_gap(recount(engine, rows).engine, held_out)) < 0.035


@pytest.mark.parametrize("method", GATED_METHODS)
def test_balancing_a_rare_noise_class_makes_no_rules(method):
    table = generate_table(0, 1000, intercept=-3.5, column_count=4)

    engine = rulewright.compile(table, "y", method=method, weight="balanced")

    assert not engine.ruleset.answer.rules
    assert engine.predict_proba(table)[:, engine.classes.index("pos")].max() < 0.05


@pytest.mark.parametrize("method", [*GATED_METHODS, "c45", "c45-rules", "chaid", "fuzzy-tree"])
def test_balancing_changes_decisions_but_not_probabilities(method):
    table, held_out = (generate_table(n, n, 1.5, -3.3, column_count=2) for n in (1500, 10_000))

    engine = loads(rulewright.compile(table, "y", method=method, weight="balanced").text)

    flagged, is_positive = engine.predict_batch(held_out) == "pos", held_out.y == "pos"
    probabilities = engine.predict_proba(held_out)[:, engine.classes.index("pos")]
    assert flagged[is_positive].mean() > 0.35
    assert probabilities[flagged].mean() == pytest.approx(is_positive[flagged].mean(), abs=0.07)
    assert abs(measure_gap(recount(engine, table).engine, held_out)) < 0.03


def test_a_rare_noise_class_gets_no_rule_beside_predictable_classes():
    table = generate_table(1, 1500, slope=2.5, column_count=4)
    table.loc[np.random.default_rng(7).random(1500) < 0.03, "y"] = "rare"

    rules = rulewright.compile(table, "y", weight="balanced").ruleset.answer.rules

    assert rules
    assert "rare" not in [rule.then for rule in rules]


def test_numeric_priors_describe_the_population():
    table = generate_table(0, 400)

    engine = rulewright.compile(table, "y", method="cart", priors={"pos": 0.9, "neg": 0.1})

    assert engine.ruleset.answer.default.confidence == pytest.approx(0.9, abs=0.01)
