"""Every backend agrees with the reference interpreter."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from conformance_cases import load_cases
from random_rules import generate_random_records, generate_random_ruleset, generate_random_tree

from rulewright.ruleset import format_ruleset
from rulewright.runtime import Engine, loads
from rulewright.runtime.backends.array import activations, first_match, matchers
from rulewright.runtime.backends.array.tree_traversal import TreeTraverser

TABLE_TYPES = [dict, pd.DataFrame, pl.DataFrame, pa.table]


def approximate(expected):
    inexact = isinstance(expected, float | dict)
    return pytest.approx(expected, rel=1e-9, abs=1e-9) if inexact else expected


def to_columns(records):
    return {name: [record[name] for record in records] for name in records[0]}


def assert_records_agree(engine, records):
    for record in records:
        state = reference.evaluate_record(engine.ruleset, record)
        label, probabilities, rules = state.answers[engine.ruleset.answer.name]
        decision, outputs = engine.decide(record), state.outputs
        assert decision.outputs == {name: approximate(v) for name, v in outputs.items()}, record
        assert decision.probabilities == approximate(probabilities), record
        assert decision.confidence == approximate(probabilities.get(label)), record
        assert decision.rules == rules, record
        assert type(decision.label) is type(label)
        assert repr(engine.predict(record)) == repr(decision.label)
        assert engine.explain(record).decision == decision


def assert_batch_agrees(engine, records, table):
    decisions = [engine.decide(record) for record in records]
    frame = table(to_columns(records))
    labels, columns = engine.predict_batch(frame).tolist(), engine.decide_batch(frame)
    if engine.ruleset.answer.by == "collect":
        assert labels == columns["label"].tolist() == [d.label for d in decisions]
    elif engine.classes:
        assert repr(labels) == repr(columns["label"].tolist()) == repr([d.label for d in decisions])
        expected = [[d.probabilities.get(c, math.nan) for c in engine.classes] for d in decisions]
        np.testing.assert_allclose(engine.predict_proba(frame), expected, atol=1e-9)
    else:
        expected = np.array([d.label for d in decisions], float)
        np.testing.assert_allclose([labels, columns["label"]], [expected] * 2, atol=1e-9)
    confidences = np.array([d.confidence for d in decisions], float)
    np.testing.assert_allclose(columns["confidence"], confidences, atol=1e-9)
    rows = zip(records, decisions, columns["rule"], columns["notes"], strict=True)
    for record, decision, rule, notes in rows:
        assert rule == reference.find_strongest_rule(engine.ruleset, record), record
        assert notes.count("; ") == "; ".join(decision.notes).count("; ")
        assert bool(notes) == bool(decision.notes)


def assert_explanation_agrees(engine, record):
    """Each step has the rules and degrees of the reference, and the text states its conditions."""
    explanation, reference_results = (
        engine.explain(record),
        reference.decide(engine.ruleset, record),
    )
    text, values = (
        str(explanation),
        record | {name: a.label for name, a in reference_results.items()},
    )
    for step in explanation.steps:
        assert (step.label, step.rules) == (
            approximate(reference_results[step.block.name].label),
            reference_results[step.block.name].rules,
        )
        for fired in step.fired:
            expected = reference.compute_condition_degrees(
                engine.ruleset, step.block, fired.rule, values
            )
            assert [finding.degree for finding in fired.findings] == list(
                map(approximate, expected)
            )
            if len(step.fired) == 1:
                assert all(finding.text in text for finding in fired.findings)


@pytest.mark.parametrize("seed", range(90))
def test_random_files_match_reference(seed):
    engine = loads(format_ruleset(generate_random_ruleset(seed)))
    records = generate_random_records(engine.ruleset, seed, 20)
    assert_records_agree(engine, records)
    assert_batch_agrees(engine, records, TABLE_TYPES[seed % len(TABLE_TYPES)])
    for record in records[:3]:
        assert_explanation_agrees(engine, record)


@pytest.mark.parametrize("seed", range(160, 220))
def test_large_file_algorithms_match_reference(seed, monkeypatch):
    monkeypatch.setattr(matchers, "_MAX_DENSE_RULES", 0)
    monkeypatch.setattr(activations, "_MAX_SPARSE_DENSITY", math.inf)
    monkeypatch.setattr(first_match, "_RULES_PER_STAGE", 2)
    engine = Engine(generate_random_ruleset(seed))
    assert_batch_agrees(engine, generate_random_records(engine.ruleset, seed, 70), dict)


@pytest.mark.parametrize("by", ["first", "best", "vote", "score"])
@pytest.mark.parametrize(
    "test", ["x > {low} and x < {high}", "x is t{n} and (z > 0 or missing 0.3)"]
)
def test_chunked_sums_are_bit_identical_to_scalar(by, test):
    rng = np.random.default_rng(0)
    lows = rng.random(300).round(3)
    terms = (f"term t{n} = triangle({a}, {a + 0.01}, {a + 0.03})" for n, a in enumerate(lows))
    test = test.replace("x is t{n}", "x > {low}") if by == "first" else test
    rules = (
        f"rule R{n}: if {test.format(n=n, low=low, high=low + 0.03)} then {rng.normal()}"
        for n, low in enumerate(lows)
    )
    engine = loads(f"""ruleset t format 1 input x: number {" ".join(terms)} input z: number
        decide y: number by {by} {" ".join(rules)}""")
    frame = pd.DataFrame({"x": rng.random(301), "z": rng.choice([-1, 1, np.nan], 301)})
    expected = np.array([engine.predict(record) for record in frame.to_dict("records")], float)

    labels = engine.predict_batch(pd.concat([frame] * 50))

    np.testing.assert_array_equal(labels, np.tile(expected, 50))


@pytest.mark.parametrize("case", [case for case in load_cases() if case.checks[0].record], ids=str)
def test_conformance_cases_as_batches(case):
    assert_batch_agrees(loads(case.text), [check.record for check in case.checks], dict)


@pytest.mark.parametrize(("seed", "edits"), [(0, 0), (1, 0), (2, 2), (3, 5), (4, 5), (5, 30)])
def test_bitsets_and_tree_traversal_match_reference(seed, edits, monkeypatch):
    ruleset = generate_random_tree(seed, leaves=300, edits=edits)
    records = generate_random_records(ruleset, seed, 150)
    assert_records_agree(Engine(ruleset), records[:40])
    assert_batch_agrees(Engine(ruleset), records, dict)
    monkeypatch.setattr(first_match, "_MIN_TRAVERSAL_ROWS", 0)
    assert_batch_agrees(Engine(ruleset), records, pd.DataFrame)


def test_tree_traversal_spans_chunks(monkeypatch):
    calls, traverse = [], TreeTraverser.__call__
    monkeypatch.setattr(TreeTraverser, "__call__", lambda *args: calls.append(1) or traverse(*args))
    engine = Engine(generate_random_tree(6, leaves=100))
    records = generate_random_records(engine.ruleset, 6, 701)
    frame = pd.concat([pd.DataFrame(records)] * 100)
    assert engine.predict_batch(frame).tolist() == [engine.predict(r) for r in records] * 100
    assert len(calls) > 1
