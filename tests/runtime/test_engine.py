import copy
import pickle
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from decimal import Decimal
from pathlib import Path
from threading import Barrier
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from error_codes import raises_code
from random_rules import generate_random_records

from rulewright.ruleset import RecordError, RuleFileError, RulewrightError
from rulewright.runtime import load, loads

LOANS = Path(__file__).parents[2] / "examples" / "loans.rules"
HOMES = """
ruleset homes format 1
input x: number
input home: category {rent, own}
decide y: category {a, b} by first
  rule R: if x <= 1.89999998 and home is rent then a
  otherwise b
"""


def test_used_engine_is_picklable_and_copyable():
    engine = load(LOANS)
    records = generate_random_records(engine.ruleset, 0)
    decisions = list(map(engine.decide, records))
    engine.predict(records[0]), engine.predict_batch(pd.DataFrame(records))
    for clone in (pickle.loads(pickle.dumps(engine)), copy.deepcopy(engine)):
        assert clone == engine
        assert list(map(clone.decide, records)) == pickle.loads(pickle.dumps(decisions))


@pytest.mark.parametrize(
    "operation", [lambda: loads("ruleset ?"), lambda: loads(HOMES).predict({})]
)
def test_errors_are_picklable(operation):
    with pytest.raises(RulewrightError) as caught:
        operation()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_lazy_initialization_is_thread_safe():
    engine, barrier = load(LOANS), Barrier(4)
    records = generate_random_records(engine.ruleset, 1, 100)

    def evaluate_all(engine):
        single_results = [(engine.predict(r), str(engine.explain(r))) for r in records]
        return (
            single_results,
            engine.predict_batch(pd.DataFrame(records)).tolist(),
            load(LOANS).text,
        )

    with ThreadPoolExecutor(4, initializer=barrier.wait) as pool:
        assert list(pool.map(evaluate_all, [engine] * 4)) == [evaluate_all(load(LOANS))] * 4


def test_engine_is_immutable():
    engine, record = loads(HOMES), MappingProxyType({"x": 1, "home": "rent"})
    for owner, field in [(engine, "ruleset"), (engine, "predict"), (engine.ruleset, "blocks")]:
        with pytest.raises(FrozenInstanceError):
            setattr(owner, field, None)
    engine.decide(record).probabilities.clear()
    engine.predict_proba(batch := {"x": [1], "home": ["rent"]})[:] = 0
    assert engine.decide(record).probabilities == {"a": 1, "b": 0}
    assert engine.predict_proba(batch).tolist() == [[1, 0]]


def test_load_rejects_unreadable_files(tmp_path):
    (tmp_path / "latin.rules").write_bytes(b"ruleset caf\xe9")
    for name, message in [("absent", "cannot read"), ("", "cannot read"), ("latin.rules", "UTF-8")]:
        with raises_code("read-failed", match=message) as caught:
            load(tmp_path / name)
        assert caught.type is RuleFileError


@pytest.mark.parametrize("source", [LOANS, HOMES.encode(), None])
def test_loads_rejects_non_string(source):
    with pytest.raises(RuleFileError, match="text"):
        loads(source)


@pytest.mark.parametrize("x", [1.9, "1.9", Decimal("1.9"), np.float64(1.9), np.float32(1.9)])
def test_every_path_compares_in_double_precision(x):
    engine, record = loads(HOMES), {"x": x, "home": "rent"}
    expected = "b"  # As a float32, the bound 1.89999998 would equal 1.9.
    assert engine.predict(record) == engine.explain(record).decision.label == expected
    assert engine.predict_batch(pd.DataFrame([record])).tolist() == [expected]


def test_unseen_category_in_batch_adds_note():
    frame = pd.DataFrame({"home": ["rent", "boat", "own"], "x": [0, 0, 0], "extra": [1, 2, 3]})
    columns = loads(HOMES).decide_batch(frame)
    assert columns["label"].tolist() == ["a", "b", "b"]
    assert ["boat" in notes for notes in columns["notes"]] == [False, True, False]
    assert loads(HOMES).decide(frame.iloc[1]).notes == (columns["notes"][1],)


def test_batch_parse_error_has_row_and_column():
    with pytest.raises(RecordError) as caught:
        loads(HOMES).predict_batch({"x": ["1", "2", "many"], "home": ["rent"] * 3})
    assert (caught.value.row, caught.value.column) == (3, "x")


@pytest.mark.parametrize("record", [None, [1, "rent"], "x", pd.DataFrame({"x": [1], "home": [1]})])
def test_predict_rejects_non_mapping(record):
    with pytest.raises(RecordError):
        loads(HOMES).predict(record)


@pytest.mark.parametrize("record", [defaultdict(float, home="rent"), Counter(home="rent")])
def test_mapping_default_does_not_replace_absent_key(record):
    with raises_code("unknown-column", match='"x"'):
        loads(HOMES).predict(record)


@pytest.mark.parametrize("rule_count", [0, 1, 11, 500])
def test_any_rule_count_round_trips_and_evaluates(rule_count):
    rules = "".join(f"rule R{n}: if x < {n} then {n} " for n in range(rule_count))
    engine = loads(
        loads(f"ruleset t format 1 input x: number decide y: number by first {rules}").text
    )
    assert engine.predict({"x": rule_count - 1.5}) == (rule_count - 1 if rule_count else None)
    assert engine.predict_batch({"x": []}).shape == engine.decide_batch({"x": []})["rule"].shape
    with raises_code("no-class-probabilities"):
        engine.predict_proba({"x": [1]})


@pytest.mark.parametrize("labels", [(2, 7), (True, False), (1, 2.5), (-1, 2**63 + 1), (1, 10**30)])
def test_labels_keep_their_types(labels):
    low, high = (str(label).lower() for label in labels)
    engine = loads(f"""ruleset t format 1 input x: number
        decide y: category {{{low}, {high}}} by first
        rule R: if x < 0 then {low} otherwise {high}""")
    assert repr(tuple(engine.predict_batch({"x": [-1, 1]}).tolist())) == repr(labels)
    assert repr((engine.predict({"x": -1}), engine.predict({"x": 1}))) == repr(labels)


@pytest.mark.parametrize(
    "container", [list, np.array, pd.Series, pl.Series, lambda values: (values,)]
)
@pytest.mark.parametrize("type_text", ["number", "date", "boolean", "category {a, b}"])
def test_non_scalar_value_is_rejected(container, type_text):
    engine = loads(
        f"ruleset t format 1 input x: {type_text} decide y: boolean by first"
        " rule R: if x is missing then true"
    )

    for method in (engine.predict, engine.decide, engine.explain):
        with raises_code("invalid-value", match='"x"'):
            method({"x": container([1, 2])})


def test_predict_proba_skips_strongest_rule_search(monkeypatch):
    engine = loads(
        "ruleset t format 1 input x: number decide y: boolean by vote"
        " rule R: if x > 0 then true confidence 0.8"
    )
    monkeypatch.delattr(type(engine.batch_evaluator.blocks[0]), "_find_strongest_rules")

    assert engine.predict_proba({"x": [1.0]})[0] == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("by", ["first", "best", "vote"])
def test_rules_split_across_generated_functions_match_reference(by):
    rules = [f"rule R{n}: if x < {n} then {'ab'[n % 2]}" for n in range(1100)]
    engine = loads(f"""ruleset t format 1 input x: number
        decide y: category {{a, b}} by {by} {" ".join(rules)} otherwise a""")
    for x in (-1, 498.5, 499.5, 999.5, 1098.5, 1099):
        expected, actual = reference.decide(engine.ruleset, {"x": x})["y"], engine.decide({"x": x})
        assert actual.rules == tuple(expected.rules)
        assert actual.label == engine.predict({"x": x}) == expected.label
