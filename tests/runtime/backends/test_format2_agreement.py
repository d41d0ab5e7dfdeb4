"""The scalar and array backends agree with the reference interpreter on random format 2 files."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from random_format2 import generate_format2_records, generate_format2_ruleset

from rulewright import loads
from rulewright.runtime.backends.array import activations, evaluator, first_match, matchers
from rulewright.runtime.engine import Engine

FRAME_TYPES = [dict, pd.DataFrame, pl.DataFrame, pa.table]


def assert_same_value(actual, expected, context):
    if isinstance(actual, float) and math.isnan(actual):
        actual = None
    if isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-12, abs=1e-12), context
    else:
        assert actual == expected, context


def check_decision(engine, record):
    state, decision = reference.evaluate_record(engine.ruleset, record), engine.decide(record)
    label, probabilities, rule_ids = state.answers[engine.ruleset.answer.name]
    assert list(decision.outputs) == list(state.outputs)
    for name, expected in state.outputs.items():
        assert_same_value(decision.outputs[name], expected, (name, record))
    assert_same_value(decision.label, label, record)
    assert_same_value(engine.predict(record), label, record)
    assert decision.probabilities == pytest.approx(probabilities), record
    assert decision.rules == rule_ids, record
    notes = [n for n in decision.notes if "cannot be decided" in n or "allows one rule" in n]
    for note, undecided_ids in zip(notes, state.undecided, strict=True):
        assert all(json.dumps(rule_id) in note for rule_id in undecided_ids), record
    return decision


def check_batch(engine, records, decisions, frame_type, repeat_count):
    frame = frame_type({name: [r[name] for r in records] * repeat_count for name in records[0]})
    batch, labels = engine.decide_batch(frame), engine.predict_batch(frame)
    has_classes = engine.classes and engine.ruleset.answer.by != "collect"
    probabilities = engine.predict_proba(frame) if has_classes else None
    # Negative indices select the last repetition, which lies in the last chunk.
    for row, (record, decision) in enumerate(zip(records, decisions, strict=True), -len(records)):
        for name, expected in decision.outputs.items():
            assert_same_value(batch["outputs"][name][row], expected, (name, record))
        assert_same_value(batch["label"][row], decision.label, record)
        assert_same_value(labels[row], decision.label, record)
        assert_same_value(batch["confidence"][row], decision.confidence, record)
        notes = batch["notes"][row].replace("99.0", "99")  # pandas converts 99 to a float.
        assert notes == "; ".join(decision.notes), record
        assert batch["rule"][row] == reference.find_strongest_rule(engine.ruleset, record), record
        if has_classes:
            expected = [decision.probabilities.get(c, np.nan) for c in engine.classes]
            np.testing.assert_allclose(probabilities[row], expected, atol=1e-12)


def check_seed(seed, repeat_count=1, **features):
    engine = Engine(generate_format2_ruleset(seed, **features))
    records = generate_format2_records(engine.ruleset, seed, infinite=seed % 3 == 0)
    decisions = [check_decision(engine, record) for record in records]
    check_batch(engine, records, decisions, FRAME_TYPES[seed % 4], repeat_count)
    assert loads(engine.text).ruleset == engine.ruleset
    assert pickle.loads(pickle.dumps(engine.ruleset)) == engine.ruleset


@pytest.mark.parametrize("seed", range(32))
def test_backends_match_the_reference(seed):
    check_seed(seed)


@pytest.mark.parametrize("seed", range(32, 48))
def test_large_batch_algorithms_match_the_reference(seed, monkeypatch):
    monkeypatch.setattr(matchers, "_MAX_DENSE_RULES", 0)
    monkeypatch.setattr(activations, "_MAX_SPARSE_DENSITY", math.inf)
    monkeypatch.setattr(first_match, "_RULES_PER_STAGE", 2)
    monkeypatch.setattr(evaluator, "_ROWS_PER_CHUNK", 70)
    check_seed(seed, repeat_count=3)


@pytest.mark.parametrize("seed", range(4))
def test_empty_batch_has_every_output(seed):
    engine = Engine(generate_format2_ruleset(seed))
    batch = engine.decide_batch({declaration.name: [] for declaration in engine.ruleset.inputs})
    lengths = {name: len(column) for name, column in batch["outputs"].items()}
    assert lengths == {result.name: 0 for result in engine.ruleset.outputs}
