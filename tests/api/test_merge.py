import itertools

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.api.merge.merge import get_terms_by_input, merge_rulesets
from rulewright.ruleset import format_ruleset, parse
from rulewright.ruleset.fingerprint import is_stale
from rulewright.runtime import Engine

OLD = """
# Signed off in March.
ruleset loans format 1
input age: number fixed
input income: number
  term low = trapezoid(-inf, -inf, 20, 40)
input home: category {own, rent, boat}
input unused: number
input flagged: boolean

decide poor: boolean by vote
  rule F1: if income is low then true
  otherwise false

# The main decision.
decide approved: category {no, yes, refer} by first
  policy R1: if age < 18 then no because "Adults only"
  policy afloat: if home is boat and home is not missing then refer
  policy fraud: if flagged is true and flagged is not missing then refer
  rule R7: if unused > 3 then yes because "A hunch"
  otherwise no

decide letter: category {welcome, sorry} by first
  rule L1: if approved is yes then welcome
  otherwise sorry

example "a minor": {age: 17, income: 90, home: own} gives approved no
example "a rich tenant": {age: 40, income: 90, home: rent} gives approved yes, letter welcome
"""


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(15, 70, 300).astype(float),
            "income": rng.integers(10, 100, 300).astype(float),
            "home": rng.choice(["own", "rent", "family"], 300),
        }
    )
    return frame.assign(
        approved=np.where((frame.income > 50) & (frame.home != "rent"), "yes", "no")
    )


@pytest.fixture(scope="module")
def new(frame):
    return rulewright.compile(frame, "approved", method="cart", reduce="none").ruleset


def test_hand_written_parts_and_their_inputs_are_kept(new):
    old = parse(OLD)
    merged = merge_rulesets(old, new).ruleset

    assert parse(format_ruleset(merged)) == merged
    assert [block.name for block in merged.blocks] == ["poor", "approved", "letter"]
    assert merged.blocks[0] == old.blocks[0]
    assert "L1: if approved is yes and approved is not missing then" in format_ruleset(merged)
    assert merged.blocks[1].policies == old.blocks[1].policies
    assert merged.blocks[1].comments == old.blocks[1].comments
    assert (merged.name, merged.comments) == (old.name, old.comments)
    assert (merged.examples, merged.compiled) == (old.examples, new.compiled)
    assert [i.name for i in merged.inputs] == ["age", "income", "home", "flagged"]
    assert merged.inputs[0].fixed
    assert get_terms_by_input(merged) == {"income": old.inputs[1].terms}


def test_failing_examples_and_dropped_reasons_are_reported(new):
    result = merge_rulesets(parse(OLD), new)

    assert result.failures
    assert all("a rich tenant" in failure for failure in result.failures)
    assert result.notes[0] == "Kept 3 policies, 1 term, 2 examples and 2 other blocks."
    assert any("R7" in note for note in result.notes)


def test_counts_exclude_rows_decided_by_policies(new, frame):
    result = merge_rulesets(parse(OLD), new, frame)
    block = result.ruleset.blocks[1]

    assert sum(rule.support for rule in block.rules) == (frame.age >= 18).sum()
    assert not is_stale(result.ruleset, block)
    assert any("fraud" in note for note in result.notes)
    without_data = merge_rulesets(parse(OLD), new).ruleset
    assert is_stale(without_data, without_data.blocks[1])


def test_merge_is_idempotent(new, frame):
    once = merge_rulesets(parse(OLD), new, frame).ruleset

    assert merge_rulesets(new, new, frame).ruleset == new
    assert merge_rulesets(once, new, frame).ruleset == once


def test_relearned_rule_keeps_its_reason(new):
    text = format_ruleset(new).replace("  rule R2:", '    because "Told you"\n  rule R2:')

    assert merge_rulesets(parse(text), new).ruleset.answer.rules[0].because == "Told you"


@pytest.mark.parametrize(
    "condition",
    ["c is a", "c is not a", "(c is a or missing)", "(c is not a or missing)", "c is missing"],
)
def test_extending_input_domain_preserves_decisions(condition):
    header = "ruleset t format 1 input c: category {%s} decide y: boolean by first "
    old = parse(header % "a, z" + 'otherwise true example "z": {c: z} gives y true')
    new = parse(header % "a, b" + f"rule R1: if {condition} then true otherwise false")
    records = {"c": ["a", "b", "z", "other", None]}

    merged = Engine(merge_rulesets(old, new).ruleset)

    assert list(merged.predict_batch(records)) == list(Engine(new).predict_batch(records))


def test_policy_only_class_is_never_selected_by_points_or_costs():
    header = "ruleset t format 1 input x: number decide y: category "
    old = parse(header + "{a, b, refer} by first policy P: if x > 9 then refer")
    new = parse(
        header + "{a, b} by score cost a as b 5 cost b as a 4 base {a: -3, b: -3} "
        "rule S: if x > 1 then {a: -4}"
    )
    merged, records = Engine(merge_rulesets(old, new).ruleset), {"x": [0, 2]}

    assert list(merged.predict_batch(records)) == list(Engine(new).predict_batch(records))
    expected = Engine(new).predict_proba(records)
    assert merged.predict_proba(records)[:, :2] == pytest.approx(expected)


def test_conflicting_learned_term_is_renamed():
    text = (
        "ruleset t format 1 input x: number term low = triangle(0, 1, %d) "
        "decide y: boolean by vote rule R1: if x is low then true otherwise false"
    )
    old, new = parse(text % 2), parse(text % 9)
    merged = merge_rulesets(old, new).ruleset

    assert merged.inputs[0].terms[0] == old.inputs[0].terms[0]
    assert Engine(merged).predict({"x": 5}) is True


def test_type_mismatch_error_names_the_column():
    text = (
        "ruleset t format 1 input x: %s decide y: boolean by first "
        "policy P: if x is missing then true"
    )
    kinds = ["number", "date", "category {1, 2}", "ordered {a, b}", "ordered {b, a}"]
    for old, new in itertools.permutations(kinds, 2):
        with raises_code("type-mismatch", match='"x" is'):
            merge_rulesets(parse(text % old), parse(text % new))
