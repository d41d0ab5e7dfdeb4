"""No command loses hand-written content, an option's value, or an existing output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from error_codes import raises_code

import rulewright
from rulewright import RulewrightWarning, load, loads

TABLE = "x,g,h,y\n" + "".join(
    f"{n},{'pq'[n % 2]},{'rst'[n % 3]},{'NY'[(n > 29) != (n % 10 == 3)]}\n" for n in range(60)
)
COMPILE = "compile", "t.csv", "--target", "y", "--method", "cart", "--no-estimate"
POLICY = """ruleset y format 1
input x: number
decide y: category {N, Y} by first
  policy P: if x > 100 then N
  rule Mine: if x < 2 then Y because "Tiny"
  otherwise N
"""
COMMENTED_YAML = """# top
format: 1  # beside the format
name: "not # a comment"
inputs:
# above x
- {name: x, type: {kind: number}}  # beside x
blocks:
- name: y
  type: {kind: category, values: ["N", "Y"]}
  by: first
  # above the rules
  rules:
  - id: R1  # beside R1
    conditions:
    # above a condition
    - {test: {kind: range, name: x, low: 29}}
    then: "Y"  # beside a conclusion
    because: |  # beside a block scalar
      größer # still the reason
  default: {id: otherwise, conditions: [], then: "N"}  # beside the default
# closing
"""
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)
    Path("policy.rules").write_text(POLICY)


@pytest.mark.parametrize("name", ["a.rules", "a.json", "a.yaml"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("if x", "if x > -5 and x", 1),
        lambda text: text.replace("confidence", 'because "Why" confidence', 1),
        lambda text: text.replace("confidence 0.", "confidence 0.5", 1),
        lambda text: f"# Reviewed.\n{text}",
        lambda text: text + 'example "e": {x: 1} gives y N\n',
        lambda text: POLICY,
    ],
)
def test_compile_replaces_only_its_own_output(cli, name, edit):
    assert cli(*COMPILE, "-o", name).status == cli(*COMPILE, "-o", name).status == 0
    loads(edit(load(name).text)).save(name)
    edited = Path(name).read_text()

    rejected = cli(*COMPILE, "-o", name)

    assert rejected.status == 2 and "--keep" in rejected.err and "--force" in rejected.err
    assert Path(name).read_text() == edited
    assert cli(*COMPILE, "-o", name, "--force").status == 0


def test_compile_does_not_overwrite_invalid_file(cli):
    Path("a.rules").write_text(POLICY + "rule")
    assert cli(*COMPILE, "-o", "a.rules").status == 2


@pytest.mark.parametrize("name", ["list", "fuzzy", "scorecard", "conclusions", "linear", "number"])
def test_released_file_is_replaced_unless_edited(cli, name):
    text = (Path(__file__).parents[1] / "format1" / f"{name}.rules").read_text()
    for content, status in ((text, 0), (text + "# Signed.\n", 2)):
        Path("a.rules").write_text(content)
        assert cli(*COMPILE, "-o", "a.rules").status == status


def test_kept_parts_stay_protected_and_replaced_rules_become_comments(cli):
    for output in ("next.rules", "next.rules", "policy.rules"):
        run = cli(*COMPILE, "--keep", "policy.rules", "-o", output)
        assert run.status == 0 and "WARNING" in run.err
        assert "# replaced Mine: if x < 2 then Y because Tiny" in Path(output).read_text()
        assert cli(*COMPILE, "-o", output).status == 2


def test_keep_inherits_costs_and_warns_of_replaced_rules():
    old = loads(POLICY.replace("by first", "by first cost Y as N 3"))
    with pytest.warns(RulewrightWarning, match="Mine"):
        new = rulewright.compile("t.csv", "y", method="cart", keep=old)
    assert new.ruleset.answer.costs == old.ruleset.answer.costs


def test_other_commands_do_not_replace_an_edited_rule_file(cli):
    cli(*COMPILE, "-o", "a.rules")
    load("policy.rules").save("policy.json")
    os.utime("a.rules", (0, 0))
    for command in (
        ("fmt", "a.rules"),
        ("recount", "a.rules", "t.csv"),
        ("export", "a.rules", "--to", "json"),
        ("evaluate", "a.rules", "t.csv", "--json"),
        ("predict", "a.rules", "t.csv", "--json"),
    ):
        assert cli(*command, "-o", "policy.json").status == 2
    assert cli("recount", "policy.rules", "t.csv", "-o", "policy.json").status == 0


@pytest.mark.parametrize(
    "command",
    [
        (*COMPILE, "-o", "out.csv"),
        ("fmt", "policy.rules", "-o", "out.docx"),
        ("recount", "policy.rules", "t.csv", "-o", "out.py"),
        ("export", "policy.rules", "--to", "json", "-o", "out.yaml"),
        ("export", "policy.rules", "--to", "sql", "-o", "out.rules"),
        ("report", "policy.rules", "-o", "out.pdf"),
        ("tree", "t.csv", "--target", "y", "--to", "dot", "-o", "out.png"),
        ("evaluate", "policy.rules", "t.csv", "-o", "out.json"),
        ("predict", "policy.rules", "t.csv", "-o", "out.html"),
    ],
)
def test_mismatched_output_suffix_is_rejected(cli, command):
    assert cli(*command).status == 2
    assert not Path(command[-1]).exists()


def test_save_rejects_mismatched_suffix():
    for result in (load("policy.rules"), rulewright.report(load("policy.rules"))):
        with raises_code("suffix-mismatch", match="docx"):
            result.save("out.docx")


def test_yaml_comments_survive_every_rewrite(cli):
    (path := Path("a.yaml")).write_text(COMMENTED_YAML)
    lines = [line for line in COMMENTED_YAML.splitlines() if "# " in line]
    comments = [
        line[line.index("# ") :] for line in lines if "not #" not in line and "still" not in line
    ]
    for command in (
        ("fmt", path, "-w"),
        ("fmt", path, "--check"),
        ("recount", path, "t.csv", "-w"),
    ):
        assert cli(*command).status == 0
        assert all(path.read_text().count(comment) == 1 for comment in comments)
    assert load(path).ruleset.answer.rules[0].because == "größer # still the reason\n"
    assert all(comment in cli("fmt", path).out for comment in comments)
    assert cli(*COMPILE, "--keep", path, "-o", path).status == 0
    assert all(comment in path.read_text() for comment in comments)


def test_yaml_quotes_single_letter_booleans():
    tokens = yaml.scan(rulewright.export(load("policy.rules"), "yaml"))
    styles = {token.style for token in tokens if getattr(token, "value", None) in ("y", "Y", "N")}
    assert styles == {'"'}


def test_yaml_without_pyyaml_names_the_package(monkeypatch):
    load("policy.rules").save("a.yaml")
    monkeypatch.setitem(sys.modules, "yaml", None)
    with raises_code("missing-dependency", match="PyYAML"):
        load("a.yaml")


@needs_full_device
@pytest.mark.parametrize("outputs", [("old.csv", "/dev/full"), ("/dev/full", "old.csv")])
def test_full_disk_replaces_neither_output(cli, outputs):
    Path("old.csv").write_text("old")
    Path("t.csv").write_text("x\n1\nbad\n")
    run = cli("predict", "policy.rules", "t.csv", "-o", outputs[0], "--rejects", outputs[1])
    assert run.status == 2 and "cannot write /dev/full" in run.err
    assert Path("old.csv").read_text() == "old"


@needs_full_device
@pytest.mark.parametrize("arguments", [["fmt", "policy.rules"], ["fmt", "--help"]])
def test_full_standard_output_is_an_error(arguments):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "rulewright", *arguments]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 2
    assert run.stderr == "error: cannot write standard output: No space left on device\n"


def test_every_group_column_is_scored(cli):
    run = cli("evaluate", "policy.rules", "t.csv", "--by", "g", "--by", "h")
    assert run.out.count("Fairness by group") == 2
    page = rulewright.report(load("policy.rules"), "t.csv", by=["g", "h"])
    assert {by: [*groups] for by, groups in page.evaluation.groups_by.items()} == {
        "g": ["p", "q"],
        "h": ["r", "s", "t"],
    }
    assert "Fairness by g" in page.html and "Fairness by h" in page.html


@pytest.mark.parametrize(
    "options",
    [
        "--target g",
        "-o a.rules --output b.rules",
        "--set min-leaf=1 --set min_leaf=2",
        "--set max_depth=1 --max-depth 2",
        "--set target=g",
        "--cost Y:N=2 --cost Y:N=3",
        "--ordered g=p,q --ordered g=q,p",
    ],
)
def test_conflicting_option_values_are_rejected(cli, options):
    run = cli(*COMPILE, *options.split())
    assert run.status == 2 and ("2 times" in run.err or "two values" in run.err)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("x > 6 and z > 3 then a", ["changed"]),
        ("x > 5 then a", ["changed"]),
        ("w > 5 then a", ["removed", "added"]),
        ("x < 1 and z > 9 then a", ["removed", "added"]),
        ("x > 7 and z > 3 then b", ["removed", "added"]),
    ],
)
def test_diff_pairs_only_related_rules_by_id(rule, expected):
    text = (
        "ruleset t format 1 input x: number input z: number input w: number "
        "decide y: category {a, b} by first rule R1: if %s otherwise b"
    )
    changes = rulewright.diff(loads(text % "x > 5 and z > 2 then a"), loads(text % rule)).changes
    assert [change.how for change in changes] == expected
