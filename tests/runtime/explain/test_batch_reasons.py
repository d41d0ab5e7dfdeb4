"""The reasons of a batch, against those of `explain` for each record."""

import numpy as np
import pandas as pd
import pytest
from cutoff_card import CARD
from error_codes import raises_code
from random_format2 import generate_format2_records, generate_format2_ruleset
from random_rules import generate_random_records, generate_random_ruleset

import rulewright
from rulewright.ruleset.ast import list_names
from rulewright.ruleset.explain.portable.derivations import expand_definitions

SEEDS = range(25)
APPLICANTS = [
    {"age": 25, "job": "casual", "debt": 70},
    {"age": 45, "job": "casual", "debt": None},
    {"age": 17, "job": "salaried", "debt": 0},
]


def list_expected_labels(engine, record):
    ruleset = engine.ruleset
    blocks, rules = {b.name: b for b in ruleset.blocks}, {r.id: r for r in ruleset.rules()}
    scorecards = {r.name for b in ruleset.blocks if b.by == "score" for r in b.results}

    def reads_scorecard(condition):
        return bool(
            scorecards & expand_definitions(engine.tracer.plan.definitions, condition.names)
        )

    labels = []
    for reason in engine.explain(record).reasons:
        block = blocks[reason.block]
        is_cutoff = block.by != "score" and any(map(reads_scorecard, block.conditions.values()))
        if is_cutoff and (
            reason.kind in ("missed", "default")
            or all(map(reads_scorecard, rules[reason.rule].conditions))
        ):
            continue
        names = [name for f in reason.findings for name in list_names(f.condition.test)]
        labels.append(reason.code or ", ".join(dict.fromkeys(names)) or reason.rule)
    return labels


def list_batch_labels(engine, records, reason_count):
    columns = engine.decide_batch(records, reasons=reason_count)
    rows = zip(*(columns[f"reason_{n + 1}"] for n in range(reason_count)), strict=True)
    return [[label for label in row if label is not None] for row in rows]


def assert_reasons_agree(engine, records):
    expected = [list_expected_labels(engine, record) for record in records]
    for reason_count in (2, 20):
        actual = list_batch_labels(engine, records, reason_count)
        assert actual == [labels[:reason_count] for labels in expected]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_format1_files(seed):
    ruleset = generate_random_ruleset(seed)
    records = generate_random_records(ruleset, seed, 15, infinite=False)
    assert_reasons_agree(rulewright.Engine(ruleset), records)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_format2_files(seed):
    ruleset = generate_format2_ruleset(seed)
    assert_reasons_agree(rulewright.Engine(ruleset), generate_format2_records(ruleset, seed, 15))


@pytest.mark.parametrize("method", ["list", "scorecard", "cart", "fuzzy-tree"])
def test_compiled_files(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 3)).round(1), columns=["a", "b", "c"])
    labels = frame.a + frame.b * (frame.c > 0) + rng.normal(size=400) / 3 > 0
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    engine = rulewright.compile(frame.assign(y=labels), "y", method=method, reduce="none")

    assert_reasons_agree(engine, frame[:60].to_dict("records"))


def test_score_and_reasons_are_those_of_the_scorecard_before_a_cutoff():
    engine = rulewright.loads(CARD)

    assert engine.decide_batch(APPLICANTS)["score"].tolist() == [445, 540, 525]
    assert list_batch_labels(engine, APPLICANTS, 4) == [["DEBT", "AGE", "job"], ["job"], ["MINOR"]]


def test_empty_batch_has_reason_columns():
    assert rulewright.loads(CARD).decide_batch([], reasons=1)["reason_1"].size == 0


@pytest.mark.parametrize("reason_count", [-1, 101, 1.5, "4", True, None])
def test_invalid_reason_count_raises(reason_count):
    with raises_code("invalid-option", match="reasons"):
        rulewright.loads(CARD).decide_batch(APPLICANTS, reasons=reason_count)


def test_record_without_an_input_raises_with_its_row():
    with raises_code("unknown-column", match="row 2"):
        rulewright.loads(CARD).decide_batch([APPLICANTS[0], {"age": 3}])


def test_dask_partitions_have_score_and_reasons():
    from dask.dataframe import from_pandas

    partitions = from_pandas(pd.DataFrame(APPLICANTS), npartitions=2)
    result = rulewright.decide_partitions(rulewright.loads(CARD), partitions, reasons=2).compute()

    assert result["score"].tolist() == [445, 540, 525]
    assert result["reason_2"].fillna("").tolist() == ["AGE", "", ""]
