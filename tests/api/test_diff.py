import json

import numpy as np
import pandas as pd
import pytest
from random_rules import generate_random_records, generate_random_ruleset

from rulewright.api.diff.diff import diff
from rulewright.api.recount import recount
from rulewright.runtime import Engine, loads
from tests.error_codes import raises_code

OLD = """
ruleset t format 1
input x: number
  term low = triangle(0, 1, 2)
input z: number
decide y: category {a, b} by first
  rule R1: if x > 5 and z > 2 then b confidence 0.9
  rule R2: if z > 7 then a
  rule R3: if x > 2 then b
  otherwise a
example "one": {x: 1} gives y a
"""
R1 = "  rule R1: if x > 5 and z > 2 then b confidence 0.9\n"
GRID = pd.DataFrame([(x, z) for x in range(10) for z in range(10)], columns=["x", "z"])


@pytest.mark.parametrize(
    ("before", "after", "expected", "can_flip"),
    [
        ("x > 5 and z > 2", "z > 2 and x > 5 # Reordered.\n", [], False),
        ("x > 5", "x > 6", [("rule", "R1", "changed")], True),
        ("otherwise a", "otherwise b", [("rule", "otherwise", "changed")], True),
        ("0.9", "0.8", [("rule", "R1", "recounted")], False),
        ("0.9", '0.9 because "Big"', [("rule", "R1", "reworded")], False),
        ("R2", "Tall", [("rule", "Tall", "renamed")], False),
        (R1, "", [("rule", "R1", "removed")], True),
        ("otherwise", "policy P: if z < 1 then b otherwise", [("policy", "P", "added")], True),
        ("(0, 1, 2)", "(0, 1, 3)", [("term", "low", "changed")], True),
        ("z: number", "z: number fixed", [("input", "z", "changed")], False),
        ("by first", "by best", [("block", "y", "changed")], True),
        ("by first", "by first cost a as b 2", [("block", "y", "changed")], True),
        ("gives y a", "gives y b", [("example", "one", "changed")], False),
    ],
)
def test_each_edit_is_one_change(before, after, expected, can_flip):
    result = diff(loads(OLD), loads(OLD.replace(before, after)), GRID)

    assert [(c.what, c.name, c.how) for c in result.changes] == expected
    assert result.can_flip == can_flip
    assert can_flip or not result.flips.flipped


def test_only_the_moved_rule_is_reported():
    moved = OLD.replace(R1, "").replace("  otherwise", f"{R1}  otherwise")

    assert [(c.name, c.how) for c in diff(loads(OLD), loads(moved)).changes] == [("R1", "moved")]


def test_renumbered_rules_are_matched_by_their_logic():
    new = OLD.replace(R1, "").replace("R2", "R1").replace("R3", "R2")
    changes = diff(loads(OLD), loads(new)).changes

    assert [(c.old_name, c.name, c.how) for c in changes] == [
        ("R1", "R1", "removed"),
        ("R2", "R1", "renamed"),
        ("R3", "R2", "renamed"),
    ]


def test_confidence_change_can_change_vote_decisions():
    vote = OLD.replace("by first", "by vote")

    assert diff(loads(vote), loads(vote.replace("0.9", "0.6"))).can_flip


def test_transitions_match_single_record_decisions():
    old = loads(OLD)
    new = loads(OLD.replace("z > 7", "z > 4").replace("otherwise a", "rule R4: if x > 0 then a"))
    expected = {}
    for row, record in enumerate(GRID.to_dict("records"), 1):
        before, after = old.decide(record), new.decide(record)
        if before.label != after.label:
            key = (
                before.label,
                after.label,
                *before.rules,
                *(after.rules or [None]),
            )
            expected[key] = (*expected.get(key, ()), row)

    result = diff(old, new, GRID.assign(y=old.predict_batch(GRID)))

    assert {(r.old, r.new, r.old_rule, r.new_rule): r.rows for r in result.flips.routes} == expected
    flipped = sum(map(len, expected.values()))
    assert f"{flipped} of 100 decisions flip" in str(result)
    assert (result.flips.old_score, result.flips.new_score) == (1, pytest.approx(1 - flipped / 100))


def test_changed_decision_is_attributed_to_edit_in_earlier_block():
    chained = OLD.replace("example", "decide out: number by score rule S: if y is b then 3 example")
    result = diff(loads(chained), loads(chained.replace("x > 2", "x > 3")), GRID)
    (change,), (transition,) = result.changes, result.flips.routes

    assert (change.name, change.flips) == ("R3", np.sum((GRID.x == 3) & (GRID.z <= 7)))
    assert (transition.old, transition.new, len(transition.rows)) == (3, 0, change.flips)


def test_cli_exit_status_follows_check_and_max_flips(cli, tmp_path):
    old, new, data = (tmp_path / name for name in ("old.rules", "new.rules", "grid.csv"))
    old.write_text(OLD)
    new.write_text(OLD.replace("x > 2", "x > 3"))
    GRID.to_csv(data, index=False)

    assert json.loads(cli("diff", old, new, data, "--json").out)["flips"]["flipped"] == 8
    assert [cli("diff", old, file, "--check").status for file in (old, new)] == [0, 1]
    limits = {"8": 0, "7": 1, "0": 1, "8%": 0, "7.9%": 1, "some": 2}
    assert {n: cli("diff", old, new, data, "--max-flips", n).status for n in limits} == limits
    assert cli("diff", old, new, "--max-flips", "3").status == 2


@pytest.mark.parametrize("seed", range(20))
def test_round_trip_has_no_diff_and_recount_changes_only_statistics(seed):
    engine = Engine(ruleset := generate_random_ruleset(seed))
    table = pd.DataFrame(generate_random_records(ruleset, seed, infinite=False), dtype=object)
    table[ruleset.answer.name] = (engine.classes or [1.5])[0]
    recounted = loads(recount(engine, table).engine.text)

    assert diff(engine, loads(engine.text), table).flips.flipped == 0
    assert not diff(engine, loads(engine.text)).changes
    result = diff(engine, recounted, table)
    assert {change.how for change in result.changes} <= {"recounted"}
    assert result.can_flip or not result.flips.flipped
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["flips"]["rows"] == len(table)


def test_rejected_row_names_the_rule_file():
    text = "ruleset t format 2 input x: number from 0 to %d decide y: number by first otherwise 1"
    wide, narrow = loads(text % 9), loads(text % 5)
    for old, new, version in ((wide, narrow, "new"), (narrow, wide, "old")):
        with raises_code("out-of-range", f"row 61: .* the {version} rule file"):
            diff(old, new, GRID)
