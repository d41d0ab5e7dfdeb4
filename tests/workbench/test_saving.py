"""Saving, concurrent changes and drafts: nothing is lost."""

import openpyxl
import pytest
from error_codes import raises_code
from workbench_files import RULES, WorkbenchClient

import rulewright
from rulewright.workbench.text_merge import CONFLICT_PREFIX, merge_texts

EDITED = RULES.replace("income < 30", "income < 45")


@pytest.mark.parametrize("hit_policy", ["first", "vote"])
def test_save_writes_the_preview_which_is_a_recount(rule_path, table, hit_policy, state_directory):
    rule_path.write_text(RULES.replace("first", hit_policy))
    client = WorkbenchClient(rule_path, table)
    client.set_income_limit("45")

    preview, state = client.call("preview"), client.call("save")

    expected = rulewright.recount(rulewright.loads(EDITED.replace("first", hit_policy)), table)
    assert rule_path.read_text() == preview["text"] == expected.engine.text
    assert "+  rule R1: if income < 45 then no  # In thousands." in preview["diff"]
    assert not state["is_dirty"]
    assert [*rule_path.parent.iterdir(), *state_directory.rglob("*.json")] == [rule_path]


def test_save_keeps_line_endings_and_the_comments_of_a_deleted_rule(rule_path):
    rule_path.write_text(RULES, newline="\r\n")
    client = WorkbenchClient(rule_path)
    client.edit("delete_rule", "R1")

    client.call("save")

    assert rule_path.read_bytes().endswith(
        b"R1:\r\n# Agreed with the board.\r\n# In thousands.\r\n"
    )


@pytest.mark.parametrize("suffix", [".json", ".yaml", ".xlsx"])
def test_other_formats_are_saved_in_their_format(tmp_path, suffix):
    rulewright.loads(RULES).save(path := tmp_path / f"loans{suffix}")
    client = WorkbenchClient(path)
    client.set_income_limit("45")

    client.call("save")

    assert rulewright.load(path).text == EDITED


def test_formatted_workbook_is_not_overwritten(tmp_path):
    rulewright.loads(RULES).save(path := tmp_path / "loans.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook.active.sheet_properties.tabColor = "FF0000"
    workbook.save(path)
    content, client = path.read_bytes(), WorkbenchClient(path)

    assert not client.set_income_limit("45")["is_rewritable"]
    with raises_code("output-conflict"):
        client.call("save")
    assert path.read_bytes() == content
    assert client.call("preview")["text"] == EDITED


def test_change_on_disk_blocks_saving_until_both_are_merged(rule_path):
    client = WorkbenchClient(rule_path)
    client.set_income_limit("45")
    rule_path.write_text(theirs := RULES.replace("debt >= 70", "debt >= 60"))

    with raises_code("changed-on-disk"):
        client.call("save")
    assert rule_path.read_text() == theirs
    client.call("merge")
    client.call("save")

    assert rule_path.read_text() == EDITED.replace("debt >= 70", "debt >= 60")


def test_change_on_disk_is_followed_without_unsaved_edits(client, rule_path):
    rule_path.write_text(EDITED)

    assert client.call("state")["text"] == EDITED


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a x b c", "a b c y", "a x b c y"),
        ("x b c", "a y c", "x y c"),
        ("a x c", "a x c", "a x c"),
        ("b c", "a b", "b"),
        ("a x c", "a y c", "a #y x c"),
        ("a c", "a y c", "a #y c"),
    ],
)
def test_merge_keeps_the_lines_of_both_versions(ours, theirs, expected):
    text, conflict_count = merge_texts(*(t.replace(" ", "\n") for t in ("a b c", ours, theirs)))

    assert text.replace(CONFLICT_PREFIX, "#").split("\n") == expected.split()
    assert conflict_count == expected.count("#")


def test_draft_with_invalid_text_survives_a_restart_and_a_change_on_disk(client, rule_path):
    client.set_income_limit("45")
    client.call("text", text=(invalid := EDITED.replace("rule R2:", "rule R2")))
    rule_path.write_text(RULES + "\n# A note.\n")

    restarted = WorkbenchClient(rule_path)

    state = restarted.call("state")
    assert (state["text"], state["is_changed_on_disk"]) == (invalid, True)
    assert "rule R2" in invalid.split("\n")[state["text_error"]["line"] - 1]
    with raises_code("invalid-text"):
        restarted.call("save")
    restarted.call("undo")
    assert restarted.call("merge")["text"] == EDITED + "\n# A note.\n"


def test_invalid_version_on_disk_is_merged_for_correction(client, rule_path):
    client.set_income_limit("45")
    rule_path.write_text(RULES.replace("is rent", "is onw"))

    state = client.call("merge")
    client.call("text", text=state["text"].replace("onw", "own"))
    client.call("save")

    assert "onw" in state["text"].split("\n")[state["text_error"]["line"] - 1]
    assert rule_path.read_text().count("income < 45") == rule_path.read_text().count("is own") == 1


def test_two_processes_keep_separate_drafts(rule_path, state_directory):
    first, second = WorkbenchClient(rule_path), WorkbenchClient(rule_path)
    first.set_income_limit("45")
    second.set_income_limit("50")
    second.call("save")

    assert WorkbenchClient(rule_path).call("state")["text"] == EDITED


def test_command_rejects_a_table_that_does_not_fit(cli, rule_path, tmp_path):
    (data := tmp_path / "other.csv").write_text("a,b\n1,2\n")

    result = cli("edit", rule_path, data, "--no-browser")

    assert result.status == 2 and "income" in result.err
