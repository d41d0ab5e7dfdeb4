"""`keep` relearns one block of a format 2 file, and upgrades a format 1 file."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.ruleset.fingerprint import is_stale
from tests.error_codes import raises_code

pytestmark = pytest.mark.filterwarnings("ignore::rulewright.RulewrightWarning")

EXPERT = """
ruleset loans format 2
input debt: number from 0 to 1000
input income: number
input age: integer from 18 to 120
input branch: text optional
input guarantor: boolean optional

# Reviewed in March.
let ratio = debt / income
  term low = trapezoid(-inf, -inf, 0.5, 0.9)
  term high = trapezoid(0.5, 0.9, inf, inf)

decide exclusions: category {too_old, foreign} by collect
  rule E1: if age > 75 then too_old
  rule E2: if branch starts with "X" then foreign
let exclusion_count = count(exclusions)

decide y: category {good, bad, declined} by first
  policy P1: if exclusion_count > 0 then declined
  otherwise good

let risk = probability(y, bad)
decide band: category {A, B}, loading: number by first
  rule B1: if risk < 0.5 then A, 1
  otherwise B, 2
output price = round(debt * 0.01 * loading, 2)
"""


def make_loans(row_count=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "debt": rng.integers(1, 90, row_count),
            "income": rng.choice([0, 20, 25, 40, 50, 80, 100, 200], row_count),
            "age": rng.integers(18, 80, row_count),
            "branch": rng.choice(["007", "7", "X1"], row_count),
            "guarantor": rng.choice(["yes", "no"], row_count),
            "price": rng.random(row_count),
        }
    )
    return frame.assign(y=np.where(frame.debt / frame.income > 0.7, "bad", "good"))


LOANS = make_loans()


@pytest.mark.parametrize("method", ["list", "scorecard", "cart", "c45", "fuzzy-rules"])
def test_block_is_relearned_in_place(method):
    old = rulewright.loads(EXPERT)

    engine = rulewright.loads(rulewright.compile(LOANS, "y", method=method, keep=old).text)

    new = engine.ruleset
    assert [step.name for step in new.iterate_steps()] == [
        step.name for step in old.ruleset.iterate_steps()
    ]
    assert new.definitions == old.ruleset.definitions
    assert [(i.name, i.type.kind, i.type.high, i.optional) for i in new.inputs] == [
        (i.name, i.type.kind, i.type.high, i.optional) for i in old.ruleset.inputs
    ]
    assert "ratio" in new.blocks[1].names
    assert not is_stale(new, new.blocks[1])
    outputs = engine.decide_batch(LOANS)["outputs"]
    expected = LOANS.y.mask((LOANS.age > 75) | (LOANS.branch == "X1"), "declined")
    assert None not in outputs["y"].tolist()  # Not even after a division by zero.
    assert (outputs["y"] == expected).mean() > 0.85
    if method != "fuzzy-rules":  # Its second compile is given the terms of the first.
        assert rulewright.compile(LOANS, "y", method=method, keep=engine).text == engine.text


def test_required_input_still_fails_closed():
    engine = rulewright.compile(
        LOANS, "y", keep=rulewright.loads(EXPERT), ignore=["debt", "income"]
    )
    record = {"debt": 10, "income": 0, "age": 30, "branch": "7", "guarantor": True}

    assert engine.decide(record).outputs["y"] == "bad"
    assert engine.decide(record | {"income": None}).outputs["y"] is None


def test_rows_that_kept_inputs_reject_are_reported():
    frame = LOANS.assign(age=[17, None, *LOANS.age[2:]])
    with pytest.warns(rulewright.RulewrightWarning) as caught:
        rulewright.compile(frame, "y", keep=rulewright.loads(EXPERT))
    messages = " ".join(str(warning.message) for warning in caught)
    assert '"age" is missing in 1 training row' in messages
    assert '"age" is out of its range in 1 training row' in messages


def test_derive_joins_the_kept_definitions():
    old = rulewright.loads(EXPERT)
    options = {"derive": {"percent": "100 * ratio"}, "ignore": "ratio"}

    engine = rulewright.compile(LOANS, "y", keep=old, **options)

    assert [step.name for step in engine.ruleset.iterate_steps()][3:5] == ["percent", "y"]
    assert rulewright.compile(LOANS, "y", keep=engine, **options).text == engine.text
    with raises_code("name-conflict", "ratio"):
        rulewright.compile(LOANS, "y", keep=old, derive={"ratio": "debt"})


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("exclusions", "unsupported-block"),
        ("band", "unsupported-block"),
        ("loading", "unsupported-block"),
        ("risk", "name-conflict"),
    ],
)
def test_target_that_cannot_be_relearned_is_rejected(target, code):
    with raises_code(code, target):
        rulewright.compile(
            LOANS.rename(columns={"y": target}), target, keep=rulewright.loads(EXPERT)
        )


@pytest.mark.parametrize(("leading", "sign"), [("good", -1), ("bad", 1)])
def test_points_keep_their_sign(leading, sign):
    old = rulewright.loads(f"""
        ruleset loans format 2
        decide y: category {{good, bad}} by score
          base {{{leading}: 1}}
        output total = points(y)
    """)

    engine = rulewright.compile(LOANS, "y", method="scorecard", keep=old, ignore="price")

    totals = engine.decide_batch(LOANS)["outputs"]["total"]
    assert sign * totals[LOANS.y == "bad"].mean() > 0
    with raises_code("type-mismatch", "points"):
        rulewright.compile(LOANS, "y", method="list", keep=old)


def test_definition_may_read_a_fuzzy_block():
    old = rulewright.loads("""
        ruleset loans format 2
        input debt: number
          term high = trapezoid(0, 100, inf, inf)
        decide burden: number by score
          rule F1: if debt is high then 100
        let load = burden
    """)
    frame = LOANS.assign(y=LOANS.debt > 40)

    engine = rulewright.compile(frame, "y", keep=old, ignore="debt")

    assert engine.predict_batch(frame).tolist() == frame.y.tolist()


def test_format_1_blocks_decide_as_before():
    old = rulewright.loads("""
        ruleset loans format 1
        input a: number
        input b: number
        decide partial: category {p, q} by first
          rule A1: if a > 1 then p
          rule A2: if a < 0 then q
        decide later: number by score
          rule L1: if partial is p then 1
          rule L2: if (partial is not p fallback b > 0) then 2
          rule L3: if b > 0 and (partial is q or missing) then 4
    """)
    records = pd.DataFrame(product([-1, 0.5, 2, None], [-1, 1, None]), columns=["a", "b"])

    engine = rulewright.loads(rulewright.compile(LOANS, "y", keep=old).text)

    outputs = engine.decide_batch(records.join(LOANS))["outputs"]
    assert engine.ruleset.format == 2
    assert outputs["later"].tolist() == old.predict_batch(records).tolist()
