"""Edits and their reported effects, against pandas and the public API."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from random_format2 import generate_format2_records, generate_format2_ruleset
from workbench_files import RULES, WorkbenchClient

import rulewright

UNDERWRITING = Path(__file__).parents[2] / "examples" / "underwriting"


def test_threshold_edit_reports_scores_flips_and_coverage(client, table):
    def decide(limit):
        is_refused = (table.income < limit) | ((table.debt >= 70) & (table.home == "rent"))
        return np.where(is_refused, "no", "yes")

    state = client.set_income_limit("45")

    accuracy, (change,), rule = state["scores"][0], state["changes"], state["blocks"][0]["rules"][0]
    expected = [f"{(decide(limit) == table.approved).mean():.1%}" for limit in (30, 45)]
    assert [accuracy["before"], accuracy["after"]] == expected
    is_flipped, covered = decide(30) != decide(45), table[table.income < 45]
    assert change["row_count"] == is_flipped.sum()
    assert change["corrected_count"] == (is_flipped & (table.approved == "no")).sum()
    assert rule["row_count"] == len(covered)
    assert rule["precision"] == f"{(covered.approved == 'no').mean():.1%}"
    flipped = client.call("rows", changed_output="approved")["numbers"]
    assert flipped == (np.flatnonzero(is_flipped) + 1).tolist()[:50]
    errors = client.call("rows", block="approved", rule="R1", errors_only=True)["numbers"]
    assert errors == (covered.index[covered.approved == "yes"] + 1).tolist()


def test_histograms_count_rows_that_meet_the_other_conditions(client, table):
    (debt,), (home,) = client.call("histograms", block="approved", rule="R2")["histograms"]

    reached = table[table.income >= 30]
    edges = np.linspace(debt["axis"]["start"], debt["axis"]["stop"], len(debt["counts"]) + 1)
    for code, label in enumerate(["no", "yes"]):
        rows = reached[reached.approved == label]
        expected = np.histogram(rows.debt[rows.home == "rent"], edges)[0]
        assert [counts[code] for counts in debt["counts"]] == expected.tolist()
        expected = rows.home[rows.debt >= 70].value_counts()[["own", "rent", "family"]]
        assert [counts[code] for counts in home["counts"]] == expected.tolist()


@pytest.mark.parametrize(
    ("operation", "fields", "expected"),
    [
        (
            "set_condition",
            {"index": 1, "change": {"code": 0, "is_selected": True}},
            "is not family",
        ),
        ("set_condition", {"index": 0, "change": {"side": "low", "operator": "<"}}, "debt < 70 "),
        ("set_condition", {"index": 0, "change": {"accepts_missing": True}}, "70 or missing)"),
        ("set_condition", {"index": 0, "text": "debt > 2 * income"}, "if debt > 2 * income and"),
        ("move_condition", {"index": 0, "destination": 1}, "if home is rent and debt >= 70 then"),
        ("delete_condition", {"index": 0}, "R2: if home is rent then"),
        ("add_condition", {"names": ["region"]}, "input region: category {north, south} optional"),
        ("move_rule", {"destination": 0}, "by first\n  rule R2"),
        ("set_conclusions", {"texts": ["yes"]}, "rent then yes"),
        ("annotate_rule", {"because": 'a "b"\n# c'}, r'because "a \"b\"\n# c"'),
        ("add_rule", {"is_policy": True, "names": ["home"]}, "policy P1: if home is own then no"),
        ("set_term", {"name": "income", "term": "low", "parameters": ["-1", "9"]}, "d(-1, 9)"),
    ],
)
def test_edit_changes_the_text_and_is_undone_and_redone(client, operation, fields, expected):
    text = client.edit(operation, "R2", **fields)["text"]

    assert expected in text and expected not in RULES
    assert [client.call(step)["text"] for step in ("undo", "redo")] == [RULES, text]


@pytest.mark.parametrize(
    ("operation", "fields", "code"),
    [
        ("set_condition", {"index": 0, "change": {"side": "low", "text": "abc"}}, "invalid-value"),
        ("set_condition", {"index": 0, "change": {"side": "low", "text": ""}}, "invalid-edit"),
        (
            "set_condition",
            {"index": 1, "change": {"code": 1, "is_selected": False}},
            "invalid-edit",
        ),
        ("set_condition", {"index": 0, "text": "true then no rule Z: if true"}, "invalid-edit"),
        ("set_condition", {"index": 0, "text": "dept > 1"}, "unknown-name"),
        ("set_condition", {"index": 2, "text": "true"}, "invalid-request"),
        ("move_rule", {"destination": "0"}, "invalid-request"),
        ("format_disk", {}, "invalid-request"),
    ],
)
def test_invalid_edit_changes_nothing(client, operation, fields, code):
    with raises_code(code):
        client.edit(operation, "R2", **fields)

    assert client.call("state")["text"] == RULES


def test_stale_page_cannot_edit(client):
    client.set_income_limit("45")

    with raises_code("stale-revision"):
        client.edit("delete_rule", "R1", revision=0)


def test_row_is_explained_and_kept_as_an_example_that_check_runs(client, table):
    index = table.index[table.income.between(30, 39) & (table.debt < 70)][0]
    result = client.call("explain", row=int(index) + 1)
    fields = {"record": result["record"], "output": "approved", "outcome": "no"}

    assert result["record"] == table.loc[index, ["income", "debt", "home"]].to_dict()
    expected = rulewright.loads(RULES).why_not(result["record"], "no").outline()
    assert [i["text"] for i in client.call("why-not", **fields)["outline"]] == [
        i.text for i in expected
    ]
    client.edit("add_example", title="refused", **fields)
    assert [problem["kind"] for problem in client.call("check")["problems"]] == ["example"]
    client.set_income_limit("40")
    assert client.call("check")["problems"] == []


def test_unseen_category_is_kept_in_an_example_as_missing(client):
    record = {"income": 50, "debt": 90, "home": "boat"}

    text = client.edit("add_example", title="t", record=record, output="approved")["text"]

    assert 'example "t": {income: 50, debt: 90} gives approved yes' in text


@pytest.mark.parametrize("hit_policy", ["first", "score"])
def test_suggested_rule_recovers_the_planted_one(rule_path, table, hit_policy):
    body = {
        "first": "rule R1: if income < 40 then no otherwise yes",
        "score": "base {no: -1} rule R1: if income < 40 then {no: 9}",
    }[hit_policy]
    rule_path.write_text(f"{RULES.partition('first')[0]}{hit_policy} {body}")
    client = WorkbenchClient(rule_path, table)

    best = client.call("suggest", block="approved")["suggestions"][0]
    state = client.call("edit", **best["edit"])

    assert best["is_significant"] and {"debt", "region"} <= set(best["edit"]["names"])
    assert state["scores"][0]["after"] == best["scores"][0]["after"]
    assert float(state["scores"][0]["after"].removesuffix("%")) > 99


@pytest.mark.parametrize(("favored", "direction"), [("no", -1), ("yes", 1)])
def test_suggestions_follow_monotone_constraints(rule_path, table, favored, direction):
    header = f"format 2 compiled {{monotone: {json.dumps(json.dumps({'debt': favored}))}}}"
    body = "score base {no: -1} rule R1: if income < 40 then {no: 9}"
    rule_path.write_text(RULES.partition("first")[0].replace("format 2", header) + body)
    client = WorkbenchClient(rule_path, table)

    suggestions = client.call("suggest", block="approved")["suggestions"]

    assert suggestions
    for suggestion in suggestions:
        engine = rulewright.loads(client.call("edit", **suggestion["edit"])["text"])
        for record in table.head(8).to_dict("records"):
            decisions = [engine.decide(record | {"debt": debt}) for debt in range(100)]
            scores = [direction * decision.probabilities["yes"] for decision in decisions]
            assert scores == sorted(scores)
        client.call("undo")


@pytest.mark.parametrize("hit_policy", ["vote", "best"])
def test_recount_of_fuzzy_rules_matches_single_decisions(rule_path, table, hit_policy):
    body = """policy P1: if debt > 90 then no rule R1: if income is low then no
        rule R2: if income is not low and debt < 50 then yes rule R3: if debt > 30 then no"""
    rule_path.write_text(f"{RULES.partition('first')[0]}{hit_policy} {body}")
    client = WorkbenchClient(rule_path, table)

    state = client.edit("annotate_rule", "R1", because="Low income")
    client.call("save")

    engine = rulewright.load(rule_path)
    decisions = [engine.decide(record) for record in table.to_dict("records")]
    accuracy = (table.approved == [decision.label for decision in decisions]).mean()
    assert state["scores"][0]["after"] == f"{accuracy:.1%}"
    for rule in state["blocks"][0]["rules"] if hit_policy == "vote" else ():
        assert rule["row_count"] == sum(rule["id"] in decision.rules for decision in decisions)


def test_rows_show_the_columns_that_the_rules_do_not_name(rule_path, table):
    ids = [None, *(f"A-{index}" for index in range(1, len(table)))]

    columns = WorkbenchClient(rule_path, table.assign(id=ids)).call("rows")["columns"]

    assert [column["title"] for column in columns[-2:]] == ["region", "id"]
    assert [cell["text"] for cell in columns[-1]["cells"][:2]] == ["", "A-1"]


def test_suggested_condition_recovers_the_planted_one(client):
    client.set_income_limit("40")
    client.edit("delete_condition", "R2", index=1)

    best = client.call("suggest", block="approved", rule="R2")["suggestions"][0]

    assert best["conditions"] in (["region is north"], ["region is not south"])


def test_expert_file_reports_each_changed_output_and_edits_expression_limits(tmp_path):
    text = (
        (UNDERWRITING / "policy.rules")
        .read_text()
        .replace("yes} by first", "yes} by first otherwise no")
    )
    (path := tmp_path / "policy.rules").write_text(text)
    table = pd.read_csv(UNDERWRITING / "policies.csv").drop(columns="claimed")[:200]
    client = WorkbenchClient(path, table)

    state = client.edit(
        "set_condition", "E3", "exclusions", index=0, change={"side": "low", "position": "55"}
    )

    engines = map(rulewright.loads, (text, text.replace("years > 70", "years > 55")))
    expected = rulewright.diff(*engines, table.assign(other_benefit=None)).flips.outputs
    assert {c["name"]: c["row_count"] for c in state["changes"]} == {
        o.name: len(o.rows) for o in expected
    }
    assert (state["scores"], state["absent_inputs"]) == ([], ["other_benefit"])
    assert (
        client.call("histograms", block="exclusions", rule="E3")["histograms"][0][0]["row_count"]
        == 200
    )
    change = {"side": "low", "text": "33"}
    state = client.edit("set_condition", "E4", "exclusions", index=0, leaf=1, change=change)
    assert "if bmi >= 40 or (bmi >= 33 and smoker is true) then" in state["text"]
    with raises_code("no-labels"):
        client.call("suggest", block="claimed")


def exercise_random_file(directory, seed, has_table):
    """Query and edit every rule. The labels are the file's own decisions, shuffled."""
    engine = rulewright.Engine(generate_format2_ruleset(seed))
    engine.save(path := directory / "random.rules")
    table = pd.DataFrame(generate_format2_records(engine.ruleset, seed, 40))
    if engine.ruleset.answer.by != "collect":
        table[engine.ruleset.answer.name] = np.roll(engine.predict_batch(table), 1)
    client = WorkbenchClient(path, table if has_table else None)
    for block in client.call("state")["blocks"]:
        for rule in block["rules"]:
            target = {"block": block["name"], "rule": rule["id"]}
            histograms = client.call("histograms", **target)["histograms"]
            assert len(histograms) == len(rule["conditions"])
            texts = [conclusion["text"] for conclusion in rule["conclusions"]]
            assert not client.edit("set_conclusions", **target, texts=texts)["is_dirty"]
            if has_table:
                assert client.call("rows", **target)["total"] == rule["row_count"]
    for block in client.call("state")["blocks"]:
        if block["has_labels"]:
            client.call("suggest", block=block["name"])
        state = client.edit("add_rule", block=block["name"], names=block["names"][-1:])
    assert state["size"]["after"]["rule_count"] == engine.ruleset.size.rules + len(state["blocks"])
    return client


@pytest.mark.parametrize("seed", range(2))
def test_random_files_round_trip_through_the_forms(tmp_path, seed):
    exercise_random_file(tmp_path, seed, has_table=seed > 0)
