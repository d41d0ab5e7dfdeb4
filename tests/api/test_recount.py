import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.api.evaluate.rule_counts import count_rule_support
from rulewright.api.recount import apply_rule_counts, recount
from rulewright.ruleset.fingerprint import is_stale
from rulewright.runtime import loads

EDITED = """
ruleset t format 1
input x: number
  term low = trapezoid(-inf, -inf, -1, 1)
input z: number
# The answer.
decide y: category {a, b} by %s
  policy far: if z > 1.5 then b  # Ours.
    because "Too far"
  rule R1: if %s then %s
  rule R2: if z <= 0 then %s
  %s
"""
FIRST = EDITED % ("first", "x <= 0.2", "b", "a", "otherwise a")
VOTE = EDITED % ("vote", "x is low", "a", "b", "otherwise b")
SCORE = EDITED % ("score", "x is low", "{a: 2}", "{b: 1}", "base {b: 1}")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, z, noise = rng.standard_normal((3, 400))
    return pd.DataFrame(
        {"x": x, "z": z, "w": rng.integers(1, 5, 400), "n": 1e9 + 3 * (x > 0) + z + noise / 4}
    ).assign(y=np.where(x + z / 2 + noise / 2 < 0.5, "a", "b"))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y", {}),
        ("y", {"weight": "w"}),
        ("y", {"priors": "balanced"}),
        ("y", {"priors": {"a": 0.2, "b": 0.8}}),
        ("y", {"costs": {"b": {"a": 5}}}),
        ("n", {"target_bins": 3}),
        ("n", {}),
        ("n", {"weight": "w"}),
    ],
)
def test_recount_on_training_rows_reproduces_compiled_file(frame, target, options):
    table = frame.drop(columns="n" if target == "y" else "y")
    engine = rulewright.compile(table, target, method="cart", reduce="none", **options)

    assert len(engine.ruleset.answer.rules) > 1
    assert recount(engine, table).engine.text == engine.text


@pytest.mark.parametrize("method", ["id3", "c45", "chaid", "quest"])
@pytest.mark.parametrize("weight", [None, "balanced"])
def test_every_method_counts_support_as_recount_does(frame, method, weight):
    table = frame[["x", "z", "y"]]
    engine = rulewright.compile(table, "y", method=method, reduce="none", weight=weight)
    compiled, recounted = (e.ruleset.answer.rules for e in (engine, recount(engine, table).engine))

    assert [r.support for r in recounted] == pytest.approx([r.support for r in compiled], abs=0.11)


def test_inconsistent_confidence_is_replaced_despite_equal_counts(frame):
    recounted = recount(loads(FIRST), frame).engine
    confidence = f"confidence {recounted.ruleset.answer.default.confidence} "
    edited = loads(recounted.text.replace(confidence, "confidence 0.01 "))

    assert recount(edited, frame).engine.text == recounted.text != edited.text


def test_vote_confidence_changes_only_with_counts(frame):
    recounted = recount(loads(VOTE), frame).engine
    confidence = f"confidence {recounted.ruleset.answer.rules[0].confidence} "
    tuned = loads(recounted.text.replace(confidence, "confidence 0.01 "))

    assert recount(tuned, frame).engine.text == tuned.text
    result = recount(tuned, frame[:300])
    assert result.engine.ruleset.answer.rules[0].confidence > 0.5
    flips = (tuned.predict_batch(frame[:300]) != result.engine.predict_batch(frame[:300])).sum()
    assert f"flip {flips} of" in result.notes[0]


def test_an_ordered_rule_counts_only_the_rows_that_reach_it(frame):
    block = recount(loads(FIRST), frame).engine.ruleset.answer
    remaining = frame[frame.z <= 1.5]
    first, later = remaining[remaining.x <= 0.2], remaining[remaining.x > 0.2]

    for rule, rows in zip(
        block.all_rules[1:], (first, later[later.z <= 0], later[later.z > 0]), strict=True
    ):
        assert rule.support == len(rows)
        assert dict(rule.counts) == rows.y.value_counts().to_dict()
        expected = ((rows.y == rule.then).sum() + 0.5) / (len(rows) + 1)
        assert rule.confidence == pytest.approx(expected, abs=0.005)
    assert block.rules[0].then == "b"
    assert block.rules[0].confidence < 0.5


@pytest.mark.parametrize("text", [VOTE, SCORE], ids=["vote", "score"])
def test_overlapping_rules_count_their_degrees(frame, text):
    block = recount(loads(text), frame).engine.ruleset.answer
    remaining = frame[frame.z <= 1.5]
    degrees = np.clip((1 - remaining.x) / 2, 0, 1)
    default_support = (
        len(remaining) if block.by == "score" else ((degrees <= 0.001) & (remaining.z > 0)).sum()
    )

    supports = [rule.support for rule in block.all_rules[1:]]
    assert supports == pytest.approx(
        [degrees.sum(), (remaining.z <= 0).sum(), default_support], abs=0.06
    )


@pytest.mark.parametrize("text", [FIRST, VOTE, SCORE], ids=["first", "vote", "score"])
def test_only_the_statistics_change(frame, text):
    engine = loads(text)
    recounted = loads(recount(engine, frame).engine.text).ruleset
    block = recounted.answer
    stripped = [replace(r, confidence=None, support=None, counts=()) for r in block.all_rules]

    assert tuple(stripped) == engine.ruleset.answer.all_rules
    assert block.policies == engine.ruleset.answer.policies
    assert block.comments == engine.ruleset.answer.comments
    assert block.counted
    assert not is_stale(recounted, block)


@pytest.mark.parametrize("text", [FIRST, VOTE, SCORE], ids=["first", "vote", "score"])
def test_partition_counts_sum_to_table_counts(frame, text):
    engine = loads(text)
    a, b, c = (
        count_rule_support(engine, frame[part])
        for part in (slice(0, 0), slice(0, 7), slice(7, None))
    )

    assert apply_rule_counts(engine.ruleset, a + b + c) == recount(engine, frame).engine.ruleset


def test_counts_of_other_rules_are_rejected(frame):
    first, vote = (count_rule_support(loads(text), frame) for text in (FIRST, VOTE))

    with raises_code("counts-mismatch"):
        first + vote
    with raises_code("counts-mismatch"):
        apply_rule_counts(loads(VOTE).ruleset, first)


def test_missing_labels_are_skipped_and_undeclared_ones_count_as_errors():
    table = {"x": [0] * 6, "z": [0] * 6, "y": ["b", "B ", "a", None, "c", "c"]}
    recounted = recount(loads(FIRST.replace("then a", "then a confidence 0.7")), table)
    reached, unreached = recounted.engine.ruleset.answer.rules

    assert (reached.support, reached.counts) == (5, (("a", 1), ("b", 2)))
    assert reached.confidence < 2 / 5
    assert (unreached.support, unreached.confidence) == (0, 0.7)
    assert len(recounted.notes) == 2


def test_every_block_with_a_column_is_counted(frame):
    chained = VOTE + "decide out: boolean by first rule O: if y is a then true otherwise false"
    table = frame.assign(out=frame.x < 0)

    both = recount(loads(chained), table).engine
    assert both.ruleset.answer.rules[0].support == both.predict_batch(table).sum()
    assert not any(is_stale(both.ruleset, block) for block in both.ruleset.blocks)
    assert list(recount(loads(chained), frame).rows) == ["y"]


def test_table_without_labels_is_an_error(frame):
    with raises_code("unknown-column", match='"y"'):
        recount(loads(FIRST), frame.drop(columns="y"))
    with raises_code("invalid-target"):
        recount(loads(FIRST), frame, target="w")
    with raises_code("no-labels", match='"y"'):
        recount(loads(FIRST), frame.assign(y=None))


def test_cli_prints_or_rewrites_rules_and_never_overwrites_data(cli, frame, tmp_path):
    rules, data = tmp_path / "t.rules", tmp_path / "t.csv"
    rules.write_text(FIRST)
    frame.rename(columns={"y": "label"}).to_csv(data, index=False)
    command = ("recount", rules, data, "--target", "label")
    expected = recount(loads(FIRST), frame).engine.text

    assert cli(*command).out == expected
    assert json.loads(cli(*command, "--json").out)["text"] == expected
    assert cli(*command, "-o", data).status == 2
    assert rules.read_text() == FIRST
    assert cli(*command, "--write").out == ""
    assert rules.read_text() == expected


ONE_RULE = """
ruleset t format 1 %s
input x: number
decide y: category {a, b, c} by %s
  rule R: if x > 0 then b
"""


def test_tied_vote_keeps_its_decision():
    engine = loads(ONE_RULE % ("", "vote"))

    for tied in range(2, 12):
        table = {"x": [1.0] * (2 * tied + 1), "y": ["a", "b"] * tied + ["c"]}
        assert recount(engine, table).engine.predict({"x": 1}) == "b"


def test_vote_on_conclusions_uses_laplace_confidence():
    engine = loads(ONE_RULE % ("", "vote on conclusions"))

    (rule,) = recount(engine, {"x": [1.0] * 3, "y": list("bbb")}).engine.ruleset.rules()

    assert rule.confidence == (3 + 1) / (3 + 2)


def test_balanced_weight_is_not_reported_as_missing_column():
    engine = loads(ONE_RULE % ("compiled {weight: balanced}", "first"))
    table = {"x": [1.0] * 4, "y": list("abbb")}

    recounted = recount(engine, table)

    assert recounted.notes == ()
    assert recounted.engine.ruleset.answer.rules[0].counts == (("a", 1), ("b", 3))
    assert not [note for note in rulewright.evaluate(engine, table).notes if "column" in note]
