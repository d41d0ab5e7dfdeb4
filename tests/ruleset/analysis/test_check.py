import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from oracles import load_worked_frame

import rulewright
from rulewright import Engine, loads
from rulewright.api.check import check
from rulewright.induce.registry import METHODS

HEADER = """ruleset t format 1
input x: number term low = trapezoid(-inf, -inf, 2, 4) term high = trapezoid(6, 8, inf, inf)
input n: integer
input c: category {p, q, r}
"""


def build_rule_file(rules, by="first"):
    return f"{HEADER}decide y: category {{a, b}} by {by}\n{rules}"


def summarize(problems):
    return [(problem.kind, *problem.rules) for problem in problems]


@pytest.mark.parametrize(
    ("by", "rules", "problems", "notes"),
    [
        ("first", "rule A: if x > 5 and x < 3 then a otherwise b", ["dead A"], []),
        ("first", "rule A: if 2 < n < 3 then a otherwise b", ["dead A"], []),
        ("vote", "rule A: if x is low and x is high then a otherwise b", ["dead A"], []),
        (
            "first",
            "rule A: if x > 5 and n > 5 and 1 * x + 1 * n < 9 then a otherwise b",
            ["dead A"],
            [],
        ),
        (
            "first",
            "rule A: if x > 3 then a rule B: if x > 5 then b otherwise b",
            ["shadowed B A"],
            [],
        ),
        (
            "first",
            "rule A: if c is p then a rule N: if n > 0 and c is r then a"
            " rule B: if c is q then a rule C: if c is not r then b otherwise b",
            ["shadowed C A B"],
            [],
        ),
        ("score", "policy P: if n < 18 then b rule A: if n < 9 then {a: 1}", ["shadowed A P"], []),
        (
            "best",
            "rule A: if x > 5 then a confidence 0.6 rule B: if x > 3 then b otherwise b",
            ["shadowed A B"],
            [],
        ),
        (
            "vote",
            "rule A: if n > 2 then a rule B: if n >= 3 then b otherwise b",
            ["contradiction B A"],
            [],
        ),
        ("score", "rule A: if n > 2 then {a: 1} rule B: if n > 2 then {b: 2}", [], []),
        ("first", "rule A: if x <= 5 then a rule B: if x > 4 then b", ["overlap B A"], ["gap"]),
        (
            "first",
            "rule A: if x <= 5 then a rule B: if n > 4 then b otherwise a",
            [],
            ["overlap B A"],
        ),
        ("first", "rule A: if x > 9 then a rule B: if x > 4 then b otherwise a", [], []),
        (
            "best",
            "rule A: if x <= 5 then a rule B: if n > 4 then b otherwise a",
            ["overlap B A"],
            [],
        ),
        ("first", "rule A: if x < 5 then a rule B: if x > 5 then b", ["gap"], []),
        ("first", "rule A: if n <= 2 then a rule B: if (n >= 3 or missing) then b", [], []),
        ("vote", "rule A: if x > 0 then a confidence 0.3 otherwise b", ["misleading A"], []),
        ("vote", "cost a as b 5 rule A: if x > 0 then a confidence 0.3 otherwise b", [], []),
    ],
)
def test_check_reports_exactly_the_expected_diagnostics(by, rules, problems, notes):
    result = check(loads(build_rule_file(rules, by)))

    assert [" ".join(summary) for summary in summarize(result.problems)] == problems
    assert [" ".join(summary) for summary in summarize(result.notes)] == notes
    assert all(problem.record for problem in result.problems + result.notes)


def test_rule_that_tests_unreachable_label_is_dead():
    text = build_rule_file("rule A: if x > 0 then a otherwise a")
    text += " decide z: boolean by first rule B: if y is b and n > 0 then true otherwise false"
    (problem,) = check(loads(text)).problems

    assert problem.message == "rule B can never fire: no record meets `y is b`"


@pytest.mark.parametrize("by", ["first", "best"])
def test_shadowed_diagnostic_names_only_covering_rules(by):
    other_rules = " ".join(f"rule N{n}: if n is {n} then a" for n in range(150))
    rules = "rule P: if c is p then a rule Q: if c is q then a rule C: if c is not r then a"
    result = check(loads(build_rule_file(f"{other_rules} {rules} otherwise b", by)))

    assert summarize(result.problems) == [("shadowed", "C", "P", "Q")]


def test_tie_has_witness_despite_many_stronger_rules():
    other_rules = " ".join(f"rule N{n}: if n is {n} then a" for n in range(150))
    rules = "rule A: if x > 0 then a confidence 0.6 rule B: if c is p then b confidence 0.6"
    engine = loads(build_rule_file(f"{other_rules} {rules} otherwise b", "best"))
    (tie,) = check(engine).problems

    assert tie.rules == ("B", "A")
    assert tie.record["c"] == "p" and engine.decide(tie.record).rules == ("A",)


def test_html_escapes_and_truncates_problems():
    rules = " ".join(f'rule "<i>{n}": if 2 < n < 3 then a' for n in range(12))
    html = check(loads(build_rule_file(f"{rules} otherwise b")))._repr_html_()

    assert "12 problems" in html and "And 2 more" in html
    assert html.count("&lt;i&gt;") == 10 and "<i>" not in html


def test_gap_witness_is_valid_explain_argument(cli, tmp_path):
    path = tmp_path / "gap.rules"
    path.write_text(
        build_rule_file("rule A: if x is low then a rule B: if x is high then b", "vote")
    )
    completed = cli("check", path)
    pairs = shlex.split(completed.out.split("try:")[1].split("\n")[0])

    assert completed.status == 1
    assert json.loads(cli("explain", path, *pairs, "--json").out)["label"] is None
    assert (
        3.99 <= json.loads(cli("check", path, "--json").out)["problems"][0]["record"]["x"] <= 6.01
    )


def test_only_strict_fails_on_notes(cli, tmp_path):
    (path := tmp_path / "t.rules").write_text(
        build_rule_file("rule A: if x < 5 then a rule B: if x >= 5 then b")
    )

    assert (cli("check", path).status, cli("check", path, "--strict").status) == (0, 1)


def test_omitted_example_inputs_are_missing():
    examples = ' example "right": {x: 9} gives y a example "wrong": {n: 1} gives y a'
    result = check(loads(build_rule_file("rule A: if x > 5 then a otherwise b") + examples))

    assert result.examples == 2
    assert [p.message for p in result.problems] == ['"wrong" expects a but gets b, by otherwise']


def test_edited_threshold_reports_stale_counts_and_gap_or_overlap():
    frame = {"x": [1.5, 2.5, 7.5, 8.5] * 10, "y": list("aabb") * 10}
    text = rulewright.compile(frame, "y", method="cart", reduce="none").text

    for threshold, kind in (("4", "gap"), ("6", "overlap")):
        edited = loads(text.replace("x <= 5", f"x <= {threshold}"))
        assert [problem.kind for problem in check(edited).problems] == [kind, "stale"]
        assert "stale" in str(edited.explain({"x": 1}))


@pytest.mark.parametrize("method", METHODS)
def test_compiled_file_has_no_problems(method):
    frame = load_worked_frame("iris")
    frame.iloc[np.arange(0, 150, 7), 2] = np.nan
    frame = frame[50:] if method == "woe-scorecard" else frame  # It needs two classes.
    result = check(rulewright.compile(frame, frame.columns[-1], method=method, reduce="none"))

    assert result.problems == ()
    assert result.notes == () or method.startswith("fuzzy")


def test_deleted_leaf_of_large_tree_is_reported_as_gap():
    rng = np.random.default_rng(0)
    frame = {name: rng.random(4000) for name in "abcd"} | {"y": rng.choice(["p", "q"], 4000)}
    options = {"method": "cart", "reduce": "none", "prune": False, "min_leaf": 1, "min_split": 2}
    engine = rulewright.compile(frame, "y", **options)
    rules = engine.ruleset.answer.rules
    block = replace(engine.ruleset.answer, rules=rules[:500] + rules[501:], counted=None)
    (gap,) = check(Engine(replace(engine.ruleset, blocks=(block,)))).problems

    assert len(rules) > 700
    assert engine.decide(gap.record).rules == (rules[500].id,)


def test_exhausted_gap_search_samples_or_reports_unsettled(monkeypatch):
    options = {"method": "fuzzy-rules", "terms": 7, "partition": "uniform", "prune": False}
    engine = rulewright.compile(load_worked_frame("iris"), "species", reduce="none", **options)

    (gap,) = (note for note in check(engine).notes if note.kind == "gap")
    assert engine.predict(gap.record) is None

    monkeypatch.setattr("rulewright.ruleset.analysis.diagnostics.GAP_BUDGET", 10)
    monkeypatch.setattr("rulewright.ruleset.analysis.diagnostics._GAP_SAMPLE_COUNT", 0)
    assert "unsettled" in [note.kind for note in check(engine).notes]


def test_gap_in_learned_categorical_fuzzy_rules_is_note():
    table = {"a": list("xxyy") * 9, "b": list("pqpp") * 9, "y": list("ABBB") * 9}
    options = {"method": "fuzzy-rules", "reduce": "none", "prune": False}
    engine = rulewright.compile(table, "y", **options)

    assert engine.predict({"a": "y", "b": "q"}) is None
    assert check(engine).ok
