"""Explanations, audit entries and the engine's views on format 2."""

import json
import pickle
import re

import pytest
import reference
from random_format2 import generate_format2_records, generate_format2_ruleset

from rulewright.ruleset.ast import Group, Name
from rulewright.runtime import Engine, loads

LIFE = loads("""
    ruleset life format 2
    input height_m: number input weight_kg: number input smoker: boolean
    input cover: number input income: number
    let area = height_m ^ 2
    let bmi = round(weight_kg / area, 1)
    let multiple = cover / income
    decide exclusions: category {obese, over_insured} by collect
      rule E1: if bmi >= 45 or (bmi >= 35 and smoker) then obese because "Weight" code "B1"
      rule E2: if multiple > 20 then over_insured code "F1"
    let finding_count = count(exclusions)
    decide status: category {accept, decline}, loading: number by first
      rule O1: if finding_count > 0 then decline, 0
      otherwise accept, 1 + bmi / 100
    output premium = round(0.002 * cover * loading, 2)
""")
APPLICANT = {"height_m": 1.75, "weight_kg": 126, "smoker": True, "cover": 1e5, "income": 4000}
SCORECARD = """
    ruleset credit format 2
    input debt: number input income: number input job: text
    let ratio = debt / income
    decide risk: category {good, bad} by score scale 20
      base {good: 100}
      rule low: if ratio < 0.2 then {good: 30} code "RATIO"
      rule high: if ratio >= 0.2 then {good: 10}
      rule staff: if job starts with "staff" or job is owner then {good: 5} code "JOB"
    let score = %s
    decide status: category {accept, decline} by first
      rule cutoff: if score < %s then decline
      otherwise accept
"""


def test_findings_outputs_and_derivations_are_each_shown_once():
    explanation = LIFE.explain(APPLICANT)
    assert str(explanation) == (
        "status: decline (confidence 100%); loading: 0\n"
        "  Rule O1 gives decline, with loading 0.\n"
        "    - finding_count is 2, which is above 0 (2 from the limit)\n\n"
        "exclusions: obese and over_insured\n"
        "  Findings:\n"
        "    1. Weight [B1]\n"
        "       Rule E1 adds obese.\n"
        "       - bmi is 41.1, which is at least 35 (6.1 from the limit); smoker is true\n"
        "    2. Rule E2 adds over_insured. [F1]\n"
        "       - multiple is 25, which is above 20 (5 from the limit)\n\n"
        "Outputs:\n"
        "  - premium is 0, from cover 100000 and loading 0\n\n"
        "Computed values:\n"
        "  - area is 3.0625, from height_m 1.75\n"
        "  - bmi is 41.1, from weight_kg 126 and area 3.0625\n"
        "  - multiple is 25, from cover 100000 and income 4000\n"
        "  - finding_count is 2, from the number of exclusions (2)"
    )
    assert [reason.code for reason in explanation.reasons] == [None, "B1", "F1"]
    assert pickle.loads(pickle.dumps(explanation)) == explanation


def test_computed_result_is_shown_with_its_operands():
    text = str(LIFE.explain(APPLICANT | {"smoker": False, "income": 5e4}))
    assert "gives accept, with loading 1.411.\n    - loading is 1.411, from bmi 41.1\n" in text


@pytest.mark.parametrize(
    ("change", "rule_id", "cause"),
    [
        ({"weight_kg": None}, "E1", "weight_kg is missing, so there is no telling whether bmi"),
        ({"income": 0}, "E2", "income is 0, and nothing can be divided by zero, so"),
    ],
)
def test_open_rule_names_its_root_cause(change, rule_id, cause):
    last, first = LIFE.explain(APPLICANT | change).reasons
    assert last.text.startswith("exclusions could not be decided")
    assert (first.kind, first.rule) == ("undecided", rule_id)
    assert cause in first.text


def test_conflict_under_unique_lists_each_rule():
    explanation = loads("""
        ruleset t format 2 input x: number decide y: number by unique
        rule A: if x > 1 then 1 rule B: if x > 2 then 2 * x
    """).explain({"x": 3})
    assert str(explanation).startswith("y: no decision\n  Only one rule may apply")
    assert [(r.kind, r.rule) for r in explanation.reasons] == [("conflict", "A"), ("conflict", "B")]


@pytest.mark.parametrize(
    ("condition", "expected_text"),
    [
        ("zero <= 0", "zero is 0"),
        ("zero > 0", "zero is 0, but must be above 0"),
        ("not x > 5", "x is 3, which is at most 5 (2 from the limit)"),
        ("not x < 5", "x is 3, but must be at least 5 (2 too low)"),
        ("not x is not 3", "x is 3"),
        ("not (x > 5 and zero < 1)", "x is 3, which is at most 5 (2 from the limit)"),
        ("not x + 1 <= 300", "x is 3, so x + 1 is 4, but must be above 300 (296 too low)"),
        ("x is 3 or zero is 0", "x is 3"),
        ("not (x is not 3 and zero is not 0)", "x is 3"),
        ("x is 4 or zero is 0", "zero is 0"),
        (
            "x is 4 or zero is 1",
            "no alternative is met: x is 3, but must be 4; or zero is 0, but must be 1",
        ),
        ("x > zero + 4", "x is 3, but must be above zero + 4 (that is 4, from zero 0)"),
        ("x * 0.1 is 0.3", "x is 3, so x * 0.1 is 0.3"),
        ("not tag starts with B", "tag is AB1, which does not start with B"),
        ("tag contains C", "tag is AB1, but must include C"),
        (
            "at >= 10:45",
            "at is 09:30, but must be at or after 10:45 (1 hour and 15 minutes too early)",
        ),
        (
            "sqrt(-x) > 1",
            "sqrt(-x) cannot be calculated from x 3, "
            "so there is no telling whether sqrt(-x) is above 1",
        ),
    ],
)
def test_condition_text(condition, expected_text):
    engine = loads(f"""
        ruleset t format 2 input x: number input zero: number input tag: text input at: time
        decide y: boolean by first rule R: if {condition} then true
    """)
    explanation = engine.explain({"x": 3, "zero": 0, "tag": "AB1", "at": "09:30"})
    assert explanation.reasons[0].text == expected_text


@pytest.mark.parametrize(
    ("expression", "cutoff"),
    [("points(risk)", 120), ("round(points(risk, good))", 120), ("probability(risk, good)", 0.999)],
)
def test_reasons_are_points_lost_against_a_later_cutoff(expression, cutoff):
    scorecard = SCORECARD % (expression, cutoff)
    explanation = loads(scorecard).explain({"debt": 50, "income": 100, "job": "casual"})
    assert explanation.decision.outputs == {"risk": "good", "status": "decline"}
    assert [(r.code, r.weight) for r in explanation.reasons[1:]] == [("RATIO", 20), ("JOB", 5)]


def test_collect_block_has_no_classes():
    engine = loads("""
        ruleset t format 2 input x: number let y = 2 * x
        decide flags: category {a, b} by collect rule R: if y < 1 then a code "<A>"
    """)
    assert engine.classes == ()
    assert pickle.loads(pickle.dumps(engine)).predict({"x": 0}) == ("a",)
    for fragment in ("y = 2 * x", "every rule that applies", "add a to flags", "&lt;A&gt;"):
        assert fragment in engine._repr_html_()


def approximate(value):
    return pytest.approx(value) if isinstance(value, float) else value


def assert_finding_matches_reference(finding, state):
    in_policy, is_negated = finding.plan.in_policy, finding.is_negated
    bound = state.bound_degree(finding.condition, lambda _: False, in_policy, is_negated)
    assert finding.degree == pytest.approx(1 - bound if is_negated else bound, abs=1e-9)
    assert finding.values == {n: approximate(state.get_value(n)) for n in finding.values}
    for child in (child for children in finding.children for child in children):
        assert_finding_matches_reference(child, state)
    if isinstance(finding.condition.test, Group) and finding.condition.is_crisp:
        assert {leaf.degree for leaf in finding.leaves} == {finding.degree}


@pytest.mark.parametrize("seed", range(25))
def test_explanation_matches_reference_and_audit_entry_replays(seed):
    engine = Engine(ruleset := generate_format2_ruleset(seed))
    assert engine._repr_html_()
    for record in generate_format2_records(ruleset, seed, 6):
        explanation, state = engine.explain(record), reference.evaluate_record(ruleset, record)
        rendered = f"{explanation} {json.dumps(explanation.to_dict(), allow_nan=False)}"
        assert not re.search(r"derived \d|\bNone\b|\bnan\b", rendered)
        for step, ranking in zip(explanation.steps, explanation.rankings, strict=True):
            assert step.rules == state.answers[step.block.name].rules
            for rule in filter(None, (*step.fired, *ranking.nearest, step.undecided)):
                for finding in rule.findings:
                    assert_finding_matches_reference(finding, state)
                for derivation in rule.derivations:
                    assert derivation.value == approximate(state.evaluate(derivation.expression))
            assert not step.undecided or any(f.is_blocked for f in step.undecided.findings)
        for derivation in explanation.derivations:
            assert derivation.value == approximate(state.evaluate(Name(derivation.name)))
            assert not derivation.finding or derivation.finding.degree == 1
        entry = json.loads(json.dumps(engine.audit(record), allow_nan=False))
        assert entry["outputs"].keys() == state.outputs.keys()
        assert engine.replay(entry).ok
