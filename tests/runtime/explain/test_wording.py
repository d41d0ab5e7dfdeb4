"""Negations and lost points are worded for a customer."""

import pytest

from rulewright.ruleset.natural_language import describe_condition
from rulewright.runtime import loads

RULES = """
    ruleset t format 2 input member: boolean input tag: text
    input x: number term damp = trapezoid(50, 80, inf, inf)
    decide y: boolean by vote rule R: if %s then true
"""


@pytest.mark.parametrize(
    ("condition", "expected_text"),
    [
        ("not member", "member is false"),
        ("not x is damp", "x is 60, which is damp to degree 0.333, so the opposite holds"),
        ("tag contains A", "tag is missing, so there is no telling whether tag contains A"),
    ],
)
def test_finding_text(condition, expected_text):
    explanation = loads(RULES % condition).explain({"member": False, "tag": None, "x": 60})
    assert explanation.reasons[0].text.removesuffix(" to degree 0.667") == expected_text


@pytest.mark.parametrize(
    ("condition", "expected_text"),
    [
        ("not member", "member is false"),
        ("not x <= 300", "x is above 300"),
        ("not tag contains A", "tag does not contain A"),
        ("not 1 < x < 2", "it is not true that x is above 1 and below 2"),
    ],
)
def test_negated_condition_is_described_as_its_complement(condition, expected_text):
    rule = loads(RULES % condition).ruleset.answer.rules[0]
    assert describe_condition(rule.conditions[0]) == expected_text


def test_lost_points_name_the_class():
    engine = loads("""
        ruleset t format 2 input owner: boolean
        decide card: category {good, bad} by score scale 20
          base {good: 100} rule C: if owner then {good: 40}
        decide approved: boolean by first rule A: if points(card) < 120 then false otherwise true
    """)
    assert "40 points short of the best possible for good" in str(engine.explain({"owner": False}))
