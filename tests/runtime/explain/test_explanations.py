import hashlib
import io
import json
import pickle
from pathlib import Path
from string import Formatter

import pytest
from error_codes import raises_code

from rulewright import load, loads
from rulewright.ruleset.natural_language import describe_percent, describe_rule
from rulewright.runtime.explain.messages import MESSAGES

LOANS = Path(__file__).parents[3] / "examples" / "loans.rules"
APPLICANT = {
    "age": 57,
    "income": 30000,
    "owns_house": False,
    "opened": "2024-03-04",
    "Credit Rating": "fair",
    "purpose": "car",
}
APPLICANT_ARGUMENTS = [f"{name}={value}" for name, value in APPLICANT.items()]
SCORECARD = """ruleset card format 1
input children: integer fixed
input income: number
input debt: number
decide grade: category {good, bad} by score scale 20
  policy cap: if debt > 90000 then bad because "Debt over the cap" code "P1"
  base {good: 12}
  rule S1: if children > 3 then {bad: 15} because "Many dependants" code "A12"
  rule S2: if income < 1000 then {bad: 20} support 40 {good: 10, bad: 30}
  rule S3: if debt <= 500 then {good: 8}
"""


def build_engine(rules, x="number", by="first", result="category {a, b}"):
    return loads(
        f"ruleset t format 1 input x: {x} input z: number decide y: {result} by {by} {rules}"
    )


def test_scorecard_ranks_reasons_by_points_and_reports_totals():
    explanation = loads(SCORECARD).explain({"children": 4, "income": 990, "debt": 500})

    assert [(r.rule, r.weight, r.code) for r in explanation.reasons] == [
        ("S2", 20, None),
        ("S1", 15, "A12"),
    ]
    assert str(explanation) == (
        "grade: bad (confidence 67.9%)\n"  # 1 / (1 + exp(-15 / 20))
        "  The base gives 12 points to good.\n"
        "  Reasons, strongest first:\n"
        "    1. Rule S2 gives 20 points to bad.\n"
        "       - income is 990, which is below 1000 (10 from the limit)\n"
        "       Of 40 past cases, 30 were bad and 10 were good.\n"
        "    2. Many dependants [A12]\n"
        "       Rule S1 gives 15 points to bad.\n"
        "       - children is 4, which is above 3 (1 from the limit)\n"
        "  Against:\n"
        "    1. Rule S3 gives 8 points to good.\n"
        "       - debt is 500, exactly at the rule's upper limit\n"
        "  In all: 35 points to bad and 20 points to good.\n"
        "  Points become a probability: the odds of one class over another double with every "
        "13.9 points that it leads by."
    )


def test_default_reports_near_misses_and_chained_reasons():
    explanation = load(LOANS).explain(APPLICANT)

    assert [(r.rule, r.kind) for r in explanation.reasons] == [
        ("R2", "missed"),
        ("R1", "missed"),
        ("F1", "fired"),
    ]
    assert (
        explanation.reasons[0].text == "age is 57, but must be above 30 and at most 55 (2 too high)"
    )
    assert [finding.margin for finding in explanation.reasons[1].findings] == [None, 1, 3]
    assert "(1 step too low)" in str(explanation) and "(3 days too late)" in str(explanation)
    assert str(pickle.loads(pickle.dumps(load(LOANS).explain(APPLICANT)))) == str(explanation)


def test_near_misses_with_equal_failure_count_rank_by_distance():
    engine = build_engine("rule far: if z > 50 then a rule near: if x >= 1000 then a otherwise b")
    first, second = engine.explain({"x": 990, "z": 10}).to_dict()["reasons"]

    assert (first["rule"], second["rule"]) == ("near", "far")
    assert (first["conditions"][0]["threshold"], first["conditions"][0]["margin"]) == (1000, 10)


@pytest.mark.parametrize(
    ("condition", "x", "label", "expected_text"),
    [
        ("x <= 1.89999998", 1.9, "b", "x is 1.9, but must be at most 1.89999998 (2e-08 too high)"),
        ("x <= 7.5", 7.5, "a", "x is 7.5, exactly at the rule's upper limit"),
        ("x < 7.5", 7.5, "b", "x is 7.5, but must be below 7.5"),
        (
            "4.9 < x <= 9",
            5.1,
            "a",
            "x is 5.1, which is above 4.9 and at most 9 (0.2 from the lower limit)",
        ),
        ("x is missing", None, "a", "x is missing"),
        ("(x > 1 or missing)", None, "a", "x is missing, so it counts as above 1"),
        (
            "(x > 1 fallback z > 1)",
            None,
            "a",
            "x is missing; instead, z is 3, which is above 1 (2 from the limit)",
        ),
        (
            "2 * x - 1 * z < 0",
            2,
            "b",
            "x is 2 and z is 3, so 2 * x - 1 * z is 1, but must be below 0 (1 too high)",
        ),
    ],
)
def test_condition_text_agrees_with_decision(condition, x, label, expected_text):
    explanation = build_engine(f"rule R: if {condition} then a otherwise b").explain(
        {"x": x, "z": 3}
    )

    assert (explanation.decision.label, explanation.reasons[0].text) == (label, expected_text)


@pytest.mark.parametrize(
    ("condition", "x", "expected_text"),
    [
        ("x <= 2.5", 4, "x is 4, but must be at most 2 (2 too high)"),
        ("x > -2.5", -2, "x is -2, exactly at the rule's lower limit"),
        ("2.5 < x <= 3.5", 3, "x is 3"),
        ("2.5 < x <= 3.5", 1, "x is 1, but must be exactly 3 (2 too low)"),
        ("(x > 2.5 or missing)", None, "x is missing, so it counts as at least 3"),
        ("x < 18", 20, "x is 20, but must be below 18 (2 too high)"),
        ("x <= 2.5", 2.3, "x is 2.3, which is at most 2.5 (0.2 from the limit)"),
        (
            "x <= 1",
            4 / 3,
            "x is 1.3333333333333333, but must be at most 1 (about 0.333333 too high)",
        ),
    ],
)
def test_integer_input_reports_integer_bounds(condition, x, expected_text):
    engine = build_engine(f"rule R: if {condition} then a otherwise b", "integer")

    assert engine.explain({"x": x, "z": 0}).reasons[0].text == expected_text


def test_failed_condition_suppresses_partial_conditions():
    terms = "number term low = triangle(0, 1, 2)"
    engine = build_engine("rule R: if x is low and z > 0 then a otherwise b", terms, "vote")
    explanation = engine.explain({"x": 0.5, "z": -1})

    assert explanation.reasons[0].text == "z is -1, but must be above 0 (1 too low)"
    assert "1 of its 2 conditions met, at least in part" in str(explanation)


def test_near_miss_search_covers_all_pages():
    rules = " ".join(f"rule R{n}: if {n} <= x <= {n}.25 then a" for n in range(600))
    engine = build_engine(f"{rules} rule last: if z > 0 then b otherwise b")

    for n in (0, 255, 256, 599):
        assert engine.explain({"x": n + 0.26, "z": 1}).reasons[1].rule == f"R{n}"
    html = engine._repr_html_()
    assert html.count("<tr>") == 53 and "And 551 more" in html and "Otherwise y is b." in html


def test_extreme_confidences_remain_distinct_and_include_counts():
    engine = build_engine(
        "rule R: if x > 0 then a confidence 0.999 support 1000 {a: 999, b: 1}"
        " otherwise a confidence 0.996 support 1000 {a: 996, b: 4}"
    )
    rarer, commoner = (str(engine.explain({"x": x, "z": 0})) for x in (1, 0))

    assert "99.9%" in rarer and "1 was b" in rarer
    assert "99.6%" in commoner and "4 were b" in commoner
    assert describe_percent(0.99996) == "99.996%"


def test_undecided_policy_is_reason_for_no_decision():
    (reason,) = load(LOANS).explain(APPLICANT | {"age": None}).reasons

    assert (reason.rule, reason.kind) == ("minors", "undecided")


def test_cost_override_of_likeliest_class_is_reported():
    engine = build_engine("cost b as a 5 rule R: if x > 0 then a confidence 0.7", by="vote")

    assert "b has the least expected cost" in str(engine.explain({"x": 1, "z": 0}))


def test_rules_are_described_and_html_escaped():
    block = load(LOANS).ruleset.answer
    engine = build_engine('rule R: if x > 0 then a because "<script>"')

    assert describe_rule(block, block.rules[1]) == (
        "If purpose is car or education, and age is above 30 and at most 55 (or missing),"
        " then approved is yes."
    )
    for displayable in (engine, engine.explain({"x": 1, "z": 0})):
        assert "&lt;script&gt;" in displayable._repr_html_()


def test_message_catalog_is_json_with_plain_named_placeholders():
    assert json.loads(json.dumps(MESSAGES)) == MESSAGES
    for template in MESSAGES.values():
        for _, field, format_spec, conversion in Formatter().parse(template):
            assert field is None or (field.isidentifier() and not format_spec and not conversion)


def list_changes(result):
    return [{change.name: change.new for change in s.changes} for s in result.suggestions]


@pytest.mark.parametrize(
    ("x", "condition", "old", "new"),
    [
        ("number", "x >= 1000", 990, 1000),
        ("number", "x > 2.45", 1, 2.451),
        ("number", "x < 0", 1, -0.001),
        ("integer", "x > 2.45", 1, 3),
        ("integer", "x < 3", 9, 2),
        ("ordered {l, m, h}", "x > l", "l", "m"),
        ("number", "3 * x + 1 * z >= 100", 1, 33.34),
        ("number term t = triangle(0, 10, 20)", "x is t", 50, 19.99),
    ],
)
def test_counterfactual_stops_at_decision_boundary(x, condition, old, new):
    engine = build_engine(f"above 0.0005 rule R: if {condition} then a otherwise b", x, "best")
    (actual,) = list_changes(engine.why_not({"x": old, "z": 0}, "a", fixed=["z"]))

    assert actual == {"x": new}


def test_counterfactuals_rank_by_change_count_then_distance():
    rules = "rule A: if x >= 200 then a rule B: if z >= 11 then a otherwise b"
    both = "rule C: if x >= 101 and z >= 10.1 then a "

    assert list_changes(build_engine(both + rules).why_not({"x": 100, "z": 10}, "a")) == [
        {"z": 11},
        {"x": 200},
    ]


def test_fixed_input_is_never_changed():
    record = {"children": 4, "income": 2000, "debt": 0}
    engine = loads(SCORECARD.replace("{bad: 15}", "{bad: 25}"))
    result = engine.why_not(record, "good")

    assert (result.suggestions, result.certain, result.fixed) == ((), True, ("children",))
    assert [reason.code for reason in result.obstacles] == ["A12"]
    assert "No change gives good." in str(result)


def test_overriding_policy_is_reported_and_avoided():
    result = load(LOANS).why_not(
        APPLICANT | {"age": 17, "income": 90000, "Credit Rating": "good", "opened": "2020-01-01"},
        "yes",
    )

    assert [rule.id for rule in result.overruled] == ["R1"]
    assert result.obstacles[0].text == "Applicants must be adults"
    assert list_changes(result) == [{"age": 18}]


def test_numeric_target_is_reached_from_either_side():
    engine = build_engine(
        "base 10 rule A: if x > 5 then 4 rule B: if z > 5 then -4", "integer", "score", "number"
    )
    record = {"x": 0, "z": 0}

    assert list_changes(engine.why_not(record, 12)) == [{"x": 6}]
    assert list_changes(engine.why_not(record, 7)) == [{"z": 5.001}]
    assert engine.why_not(record, 10).already


def test_whynot_follows_a_chain_through_a_fuzzy_block(cli):
    run = cli(
        "whynot",
        LOANS,
        "safe",
        *APPLICANT_ARGUMENTS,
        "--block",
        "risk",
        "--fixed",
        "owns_house",
        "--json",
    )
    (suggestion,) = json.loads(run.out)["suggestions"]

    # `low` falls to the floor of 0.001 at 35000 - 15.
    assert suggestion["record"]["income"] == pytest.approx(34985, abs=1)
    assert suggestion["decision"]["outputs"]["risk"] == "safe"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["yse"], 'did you mean "yes"?'),
        (["yes", "--block", "rsik"], 'did you mean "risk"?'),
        (["yes", "--fixed", "aeg"], 'did you mean "age"?'),
        (["yes", "--limit", "0"], "at least 1"),
    ],
)
def test_whynot_rejects_invalid_arguments(cli, arguments, hint):
    run = cli("whynot", LOANS, *arguments, *APPLICANT_ARGUMENTS)

    assert run.status == 2 and hint in run.err


def test_consultation_stops_when_label_is_determined():
    consultation = load(LOANS).ask()

    assert consultation.question.name == "age" and "minors" in consultation.question.why
    consultation.answer(17)
    assert consultation.question is None
    assert consultation.explanation.decision.rules == ("minors",)
    with raises_code("no-open-question"):
        consultation.answer(1)


def test_ask_accepts_why_unknown_and_retry(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("why?\nforty\n40\nunknown\n"))
    run = cli("ask", LOANS, "Credit Rating=fair", "--json")
    result = json.loads(run.out)

    assert "Policy minors needs it" in run.err and 'needs a number, not "forty"' in run.err
    assert result["answers"] == {"Credit Rating": "fair", "age": 40, "purpose": None}
    assert result["unasked"] == ["income", "owns_house", "opened"]
    assert result["explanation"]["label"] == "no"


def test_ask_fails_at_end_of_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    run = cli("ask", LOANS)

    assert (run.status, run.out) == (2, "") and '"age"' in run.err


def test_replay_detects_changed_file_or_entry(cli, tmp_path):
    log, edited = tmp_path / "log.jsonl", tmp_path / "edited.rules"
    line = cli("audit", LOANS, *APPLICANT_ARGUMENTS).out
    entry = json.loads(line)
    log.write_text(line * 2)
    edited.write_text(LOANS.read_text().replace("age <= 55", "age <= 60"))

    assert entry["sha256"] == hashlib.sha256(load(LOANS).text.encode()).hexdigest()
    assert entry["rules"] == {"risk": ["F1"], "approved": ["otherwise"]}
    assert cli("replay", LOANS, log) == (0, "2 of 2 replayed as logged.\n", "")
    run = cli("replay", edited, log, "--json")
    failure = json.loads(run.out)["failures"][0]
    assert (run.status, failure["same_file"]) == (1, False)
    assert failure["differences"]["label"] == {"logged": "no", "now": "yes"}
    assert not load(LOANS).replay(entry | {"label": "yes"})


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 1}', "\xff"])
def test_replay_rejects_malformed_log(cli, tmp_path, text):
    (log := tmp_path / "log").write_text(text, encoding="latin-1")

    assert cli("replay", LOANS, log).status == 2


DECISION_LIST = """rule R1: if x > 50 then a rule R2: if x > 10 and z > 0 then b
rule R3: if x > 8 then a rule R4: if z <= 5 then b rule R5: if z > 7 then a otherwise b"""


def test_decision_list_reports_nearest_conflicting_rule():
    explanation = build_engine(DECISION_LIST).explain({"x": 7, "z": 1})

    assert [(r.rule, r.kind) for r in explanation.reasons] == [("R4", "fired"), ("R3", "missed")]
    assert str(explanation).endswith(
        "  No earlier rule applies. The nearest with another result:\n"
        "    Rule R3 would give a.\n"
        "      - x is 7, but must be above 8 (1 too low)"
    )


def test_rule_without_conflicts_is_only_reason():
    leaves = build_engine("rule R1: if x > 5 then a rule R2: if x <= 5 and z > 0 then b")

    assert [reason.rule for reason in leaves.explain({"x": 4, "z": 1}).reasons] == ["R2"]


def test_why_not_marks_near_misses_that_would_be_overridden():
    record, disjoint = {"x": 7, "z": 1}, build_engine(DECISION_LIST)
    text = str(build_engine(DECISION_LIST.replace("z > 7", "x < 6")).why_not(record, "a"))

    assert text.count("It counts only if") == 1
    assert "below 6 (1 too high)\n       It counts only if rule R4 does not apply." in text
    assert "It counts only if" not in str(disjoint.why_not(record, "a"))


def test_multiclass_points_are_relative_to_runner_up():
    rules = """base {b: 6} rule S1: if x > 0 then {a: 4, c: 5} rule S2: if z > 0 then {a: 5, b: 2}
    rule S3: if x > 1 then {a: 1, b: 1} rule S4: if z > 1 then {b: 0.5}"""
    explanation = build_engine(rules, by="score", result="category {a, b, c}").explain(
        {"x": 2, "z": 2}
    )

    assert [(reason.rule, reason.weight) for reason in explanation.reasons] == [
        ("S1", 4),
        ("S2", 2.5),
    ]
    text = str(explanation)
    assert "Reasons for a over b" in text
    assert "Against:\n    1. Rule S4" in text and "Alike for a and b:\n    1. Rule S3" in text


def test_partial_consultation_warns_that_confidence_may_differ():
    engine = build_engine("rule S1: if x > 0 then {a: 3} rule S2: if z > 0 then {b: 2}", by="score")
    early, full = engine.ask({"x": 1}), engine.ask({"x": 1, "z": 1})

    assert early.explanation.decision.confidence > full.explanation.decision.confidence
    assert "could differ" in str(early) and "could differ" not in str(full)


@pytest.mark.parametrize(
    ("condition", "expected_text"),
    [("0.2 < x < 0.7", "above 0.2 and below 0.7"), ("4 < x <= 4.5", "above 4 and at most 4.5")],
)
def test_range_without_integers_keeps_its_bounds(condition, expected_text):
    engine = build_engine(f"rule R: if {condition} then a otherwise b", "integer")

    assert f"must be {expected_text}" in engine.explain({"x": 1, "z": 0}).reasons[0].text


def test_numeric_class_label_is_not_rounded():
    engine = loads("""ruleset t format 1 input x: number
        decide y: category {0.123456789012, 0.123456789013} by first otherwise 0.123456789013""")

    assert str(engine.explain({"x": 1})).startswith("y: 0.123456789013 (")


def test_whynot_without_a_label_lists_the_labels(cli):
    run = cli("whynot", LOANS, *APPLICANT_ARGUMENTS)

    assert run.status == 2 and "labels are yes, no" in run.err
