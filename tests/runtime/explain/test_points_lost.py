import pytest

from rulewright import loads

HEADER = """ruleset card format 1
input job: category {casual, salaried}
input term: integer
"""
RULES = """rule S1: if job is not casual then {good: 20} because "Steady job" code "J1"
rule S2: if term > 30 then {bad: 1}"""
CASUAL_WORKER = {"job": "casual", "term": 36}


def load_scorecard(rules):
    return loads(f"{HEADER} decide grade: category {{good, bad}} by score {rules}")


def list_reasons(engine, record):
    return [(r.rule, r.kind, r.weight, r.code) for r in engine.explain(record).reasons]


def test_unfired_rule_ranks_by_points_lost():
    engine = load_scorecard(RULES)
    text = str(engine.explain(CASUAL_WORKER))

    assert list_reasons(engine, CASUAL_WORKER) == [
        ("S1", "missed", 20, "J1"),
        ("S2", "fired", 1, None),
    ]
    assert text.index("job is casual") < text.index("term is 36") and "Steady" not in text
    assert [reason.rule for reason in engine.why_not(CASUAL_WORKER, "good").obstacles] == [
        "S1",
        "S2",
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("rule A: if term > 10 then {bad: 3} rule B: if term > 20 then {bad: 4}", ("B", 7)),
        ("rule A: if term <= 20 then {bad: 9} rule B: if term >= 21 then {bad: 10}", ("B", 1)),
        (
            "base {bad: 50} rule A: if term < 9 then {good: 30} rule B: if term > 9 then {good: 5}",
            ("A", 25),
        ),
        ("rule A: if term < 9 and job is casual then {good: 2} base {bad: 1}", ("A", 2)),
    ],
)
def test_group_gives_one_reason_relative_to_its_optimum(rules, expected):
    assert [(r.rule, r.weight) for r in load_scorecard(rules).explain(CASUAL_WORKER).reasons] == [
        expected
    ]


def test_number_below_later_threshold_ranks_by_points_below_maximum():
    engine = loads(f"""{HEADER} decide points: number by score base 600
        rule S1: if job is not casual then 20 rule S2: if term > 30 then -1
        decide grade: category {{good, bad}} by first
        rule R1: if points >= 610 then good otherwise bad""")

    assert [(r.rule, r.weight) for r in engine.explain(CASUAL_WORKER).reasons[1:]] == [
        ("S1", 20),
        ("S2", 1),
    ]


def test_audit_entries_log_the_reasons_and_replay_without_them():
    engine = load_scorecard(RULES)
    entry = engine.audit(CASUAL_WORKER)

    assert [reason["rule"] for reason in entry["reasons"]] == ["S1", "S2"]
    assert engine.replay(entry) and not engine.replay(entry | {"reasons": []})
    del entry["reasons"]
    assert engine.replay(entry)


def test_explanation_says_how_points_become_a_probability():
    engine = loads("""ruleset card format 2
        input age: number optional input debt: number optional
        decide y: category {bad, good} by score scale 28.8539 offset 487.123
          base {good: 500}
          rule A: if age > 30 then {good: 7.123}
          rule D: if debt > 1 then {good: -9}""")
    explanation = engine.explain({"age": 40, "debt": None})

    assert explanation.decision.confidence == pytest.approx(2 / 3)  # 20 points above even odds.
    assert str(explanation).splitlines()[-3:] == [
        "  In all: 507.123 points to good.",
        "  Points become a probability: the odds of good are even at 487.1 points, "
        "and double with every 20 more.",
        "  debt is missing, so only a rule that says `missing` can give points for it.",
    ]
