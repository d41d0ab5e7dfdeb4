import pytest

from rulewright import check, loads

HEADER = """ruleset t format 2
input x: number from 0 to 100
input y: number
input code: text
input start: time
"""


def check_text(body):
    result = check(loads(HEADER + body))
    return [problem for problem in result.problems + result.notes if problem.kind != "unused"]


def build_block(rules, by="first"):
    return f"decide d: category {{a, b}} by {by} {rules}"


@pytest.mark.parametrize(
    ("condition", "is_dead"),
    [
        ("x > 100", True),
        ("x >= 100", False),
        ("2 * x + 5 > 205", True),
        ("2 * x + 5 >= 205", False),
        ("y > 10 and x > 50 and x * y < 400", True),
        ("(x < 3 or x > 7) and 4 < x < 6", True),
        ("not (x < 3 or y > 7) and (x < 2 or y > 8)", True),
        ("not (x < 3 or y > 7) and (x < 2 or y > 6)", False),
        ('code starts with "AB" and code is "CD"', True),
        ('code starts with "AB" and not code contains "B"', True),
        ('code starts with "AB" and code contains "CD"', False),
        ("start > 17:00 and hour(start) < 12", True),
        ("09:00 < start < 09:00:01", False),
    ],
)
def test_dead_rule_is_proved_through_expressions(condition, is_dead):
    problems = check_text(build_block(f"rule A: if {condition} then a otherwise b"))

    assert [problem.kind for problem in problems] == ["dead"] * is_dead


@pytest.mark.parametrize(
    ("block", "condition", "is_dead"),
    [
        ("by collect rule A: if x > 5 then a rule B: if x < 3 then b", "count(e) > 1", True),
        ("by collect rule A: if x > 5 then a rule B: if x > 9 then b", "count(e) > 1", False),
        ("by collect rule A: if x > 5 then a", "e contains a and x < 4", True),
        ("by score base {a: 5} rule A: if x > 5 then {a: 10}", "points(e) > 16", True),
        ("by score base {a: 5} rule A: if x > 5 then {a: 10}", "points(e) >= 15", False),
        ("by score rule A: if x > 5 then {a: 1}", "probability(e, a) > 0.8", True),
        (
            "by vote rule A: if x > 5 then a confidence 0.7 otherwise b",
            "probability(e, a) > 0.8",
            True,
        ),
        (
            ", n: number by first rule A: if x > 5 then a, 2 * x otherwise b, 1",
            "e is a and n < 9",
            True,
        ),
        (", n: number by first rule A: if x > 5 then a, 2 * x otherwise b, 1", "n is 77", False),
    ],
)
def test_dead_rule_is_proved_through_earlier_block(block, condition, is_dead):
    later = build_block(f"rule Z: if {condition} then a otherwise b")
    problems = check_text(f"decide e: category {{a, b}} {block} {later}")

    assert [problem.kind for problem in problems] == ["dead"] * is_dead


@pytest.mark.parametrize(
    ("body", "can_fail"),
    [
        (build_block("rule A: if y / x > 2 then a otherwise b"), True),
        (build_block("rule A: if y / (3 * x - 21.9) > 2 then a otherwise b"), True),
        (build_block("rule A: if y / (x + 1) > 2 then a otherwise b"), False),
        (build_block("rule A: if x > 0 and y / x > 2 then a otherwise b"), False),
        (build_block("rule A: if x is 0 or y / x > 2 then a otherwise b"), False),
        (build_block("rule G: if x is 0 then b rule A: if y / x > 2 then a otherwise b"), False),
        (build_block("rule A: if coalesce(y / x, 0) > 2 then a otherwise b"), False),
        (build_block("policy P: if y / x > 2 then a otherwise b"), True),
        ("let r = y / x " + build_block("rule A: if r > 2 then a otherwise b"), True),
        ("let r = y / x optional " + build_block("rule A: if r > 2 then a otherwise b"), False),
        ("decide d: number by first rule A: if y > 0 then y / x otherwise 0", True),
        ("decide d: number by first rule A: if x is 0 then 0 otherwise y / x", False),
        ("decide d: number by first otherwise 1 output r = y / x", True),
    ],
)
def test_division_by_zero_is_reported_unless_guarded(body, can_fail):
    problems = check_text(body)

    assert [problem.kind for problem in problems] == ["division"] * can_fail
    for problem in problems:
        assert None not in problem.record.values()
        assert loads(HEADER + body).decide(problem.record).outputs[problem.block] is None


def test_unique_block_is_proved_and_missing_input_is_no_gap():
    rules = "rule A: if y > 2 * x then a rule B: if 2 * x >= y then b"

    assert check_text(build_block(rules, "unique")) == []


def test_unique_block_reports_record_on_which_agreeing_rules_fire():
    block = build_block(
        "rule A: if x * y > 50 then a rule B: if x + y < 15 then a otherwise b", "unique"
    )
    (problem,) = check_text(block)

    assert problem.kind == "overlap"
    assert loads(HEADER + block).decide(problem.record).rules == ("A", "B")


def test_unused_inputs_and_definitions_are_notes():
    body = "let z = 2 * y let w = x + 1 " + build_block("rule A: if w > 2 then a otherwise b")
    result = check(loads(HEADER + body))

    assert result.ok
    assert [note.block for note in result.notes] == ["y", "code", "start", "z"]


def test_examples_compare_every_output():
    problems = check_text(
        build_block("rule A: if x > 5 then a rule B: if x > 9 then b", "collect")
        + ' output z = 2 * x example "right": {x: 10} gives d {a, b}, z 20'
        + ' example "empty": {x: 1} gives d {} example "wrong": {x: 6} gives d {b}, z 13'
    )

    assert [problem.message for problem in problems] == [
        '"wrong" expects {b} but gets {a}, by A',
        '"wrong" expects 13 but gets 12',
    ]


@pytest.mark.parametrize("guard", ["", "policy Q: if y < 18 then b"])
def test_gap_is_reported_when_policy_leaves_points_missing(guard):
    body = """decide card: category {good, bad} by score
    policy P: if y < 18 then bad base {good: 600} rule C: if x > 40 then {good: -60} """
    body += build_block(f"{guard} rule G: if points(card) >= 560 then a otherwise b")
    problems = check_text(body)

    assert [problem.kind for problem in problems] == ([] if guard else ["gap"])
    for problem in problems:
        assert None not in problem.record.values()
        assert loads(HEADER + body).decide(problem.record).label is None
