"""The public `Tree` API and the `tree` command."""

import html
import json
import re

import pandas as pd
import pytest
from error_codes import raises_code
from multiway_reference import grow_worked_tree
from oracles import EXPECTED, WORKED_DIRECTORY, load_worked_frame

import rulewright
from rulewright.api.trees import grow
from rulewright.induce.learner import Learner

METHODS = ["id3", "c45", "c45-rules", "cart", "chaid", "exhaustive-chaid", "quest"]
KIOSK_ARGS = [
    "tree",
    WORKED_DIRECTORY / "kiosk.csv",
    "--target",
    "Kiosk",
    "--ignore",
    "id",
    "--reduce",
    "none",
]
SPECIAL_STRINGS = [
    'say "hi"',
    "back\\N",
    "<b>&amp;</b>",
    "a|b]; #1",
    "`x` $$y$$ *z* _w_",
    "two\nlines",
]


def grow_special_string_tree():
    frame = pd.DataFrame({'x "-->': SPECIAL_STRINGS * 4, "y": SPECIAL_STRINGS[::-1] * 4})
    return grow(frame, "y", "id3", reduce="none", categorical=list(frame))


@pytest.mark.parametrize("method", METHODS)
def test_node_counts_are_consistent_and_trace_includes_tested_columns(method):
    tree = grow_worked_tree("iris", method)
    assert (tree.root.rows, tree.root.condition) == (150, None)
    assert [node.number for node in tree.nodes] == list(range(1, len(tree.nodes) + 1))
    assert len(str(tree).splitlines()) == len(tree.nodes)
    assert tree.to_dot().count(" -> ") == tree.to_mermaid().count("-->") == len(tree.nodes) - 1
    for node in tree.nodes:
        trace = tree.trace(node.number)
        assert sum(node.counts.values()) == node.rows
        assert set(node.columns) <= trace.keys()
        assert not node.children or sum(child.rows for child in node.children) == node.rows


@pytest.mark.parametrize("reduce", ["none", "auto", "bdtrs"])
@pytest.mark.parametrize("method", ["id3", "c45", "cart"])
def test_grow_matches_compile(method, reduce):
    tree = grow(load_worked_frame("kiosk"), "Kiosk", method, reduce=reduce)
    engine = rulewright.compile(load_worked_frame("kiosk"), "Kiosk", method=method, reduce=reduce)
    assert tree.compile().text == engine.text
    assert list(tree.dropped) == [entry.column for entry in engine.ruleset.dropped]
    rules = [(rule.then, rule.support) for rule in engine.ruleset.rules() if rule.support]
    assert [(leaf.label, leaf.rows) for leaf in tree.leaves if leaf.rows] == rules


def test_regression_leaves_show_means():
    frame = load_worked_frame("iris").drop(columns="species")
    tree = grow(frame, "petal_width", reduce="none", max_depth=1)
    left_values = frame.loc[frame["petal_length"] < 2.45, "petal_width"]
    leaf = tree.node(2)
    assert (leaf.label, leaf.rows, leaf.counts) == (
        pytest.approx(left_values.mean(), abs=0.005),
        50,
        {},
    )


def test_command_prints_tree(cli):
    assert cli(*KIOSK_ARGS, "--method", "c45").out == (
        "[1] all rows -> no, 63 rows {no: 37, yes: 26}\n"
        "├─ [2] Domestic is no or missing 0.4 -> no, 25 rows {no: 23, yes: 2}\n"
        "└─ [3] Domestic is yes or missing 0.6 -> yes, 38 rows {no: 14, yes: 24}\n"
        "   ├─ [4] Type is A or missing 0.5 -> no, 19 rows {no: 14, yes: 5}\n"
        "   ├─ [5] Type is B or missing 0.24 -> yes, 9 rows\n"
        "   └─ [6] Type is C or missing 0.26 -> yes, 10 rows\n"
    )


def test_command_prints_trace(cli):
    expected = EXPECTED["kiosk"]["node Domestic=yes"]["Type"]
    args = [*KIOSK_ARGS, "--method", "c45", "--trace", 3]
    (marked,) = (line.split() for line in cli(*args).out.splitlines() if "tested" in line)
    assert marked[:4:3] == ["Type", f"{expected['gain_ratio']:.4f}"]
    assert json.loads(cli(*args, "--json").out)["Type"]["gain"] == pytest.approx(expected["gain"])


def test_traced_threshold_has_column_type(cli, tmp_path):
    days = [f"2024-03-0{n}" for n in range(1, 9)]
    frame = pd.DataFrame({"day": days, "size": list("SSMMLLXX"), "y": list("AAAABBBB")})
    frame.to_csv(path := tmp_path / "days.csv", index=False)
    options = ["--target", "y", "--ordered", "size=S,M,L,X", "--method", "c45", "--reduce", "none"]
    trace = json.loads(cli("tree", path, *options, "--trace", 1, "--json").out)
    assert (trace["day"]["threshold"], trace["size"]["threshold"]) == ("2024-03-04", "M")


def test_command_writes_json_dot_and_mermaid(cli, tmp_path):
    (config := tmp_path / "c.yaml").write_text("method: id3\n")
    tree = grow_worked_tree("kiosk", "id3")
    assert json.loads(cli(*KIOSK_ARGS, "--config", config, "--json").out) == tree.to_dict()
    assert cli(*KIOSK_ARGS, "--method", "id3", "--to", "mermaid").out == tree.to_mermaid()
    assert cli(*KIOSK_ARGS, "--method", "id3", "--to", "dot", "-o", tmp_path / "t.dot").status == 0
    assert (tmp_path / "t.dot").read_text() == tree.to_dot()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--trace", 0], "numbered 1 to"),
        (["--trace", 99], "unknown node"),
        (["--to", "dot", "--json"], "cannot be combined"),
        (["--to", "png"], "mermaid"),
        (["--method", "c45", "--set", "confidence_factor=0.9"], "to 0.5"),
    ],
)
def test_command_reports_invalid_arguments(cli, args, message):
    run = cli(*KIOSK_ARGS, *args)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_non_tree_method_is_rejected():
    class NonTreeLearner(Learner):
        def fit(self, table, seed): ...

    with raises_code("not-a-tree-method", match="nontreelearner"):
        grow_worked_tree("loan", NonTreeLearner())


def test_empty_node_has_empty_trace():
    tree = grow_worked_tree("kiosk", "id3")
    assert [tree.trace(node.number) for node in tree.nodes if not node.rows] == [{}, {}]


def test_dot_labels_escape_special_characters():
    tree = grow_special_string_tree()
    edges = re.findall(r'^  n1 -> n\d+ \[label="((?:[^"\\]|\\.)*)"\];$', tree.to_dot(), re.M)
    decoded = [re.sub(r"\\(.)", lambda m: " " if m[1] == "n" else m[1], label) for label in edges]
    assert list(map(html.unescape, decoded)) == [child.condition for child in tree.root.children]


def test_mermaid_labels_escape_special_characters():
    tree = grow_special_string_tree()
    diagram = tree.to_mermaid().replace("<br>", " ")
    edges = re.findall(r'^  n1 -->\|"([^"<>&|`$*\\]*)"\| n\d+$', diagram, re.M)
    decoded = [re.sub(r"#(\d+);", lambda m: chr(int(m[1])), label) for label in edges]
    assert decoded == [child.condition for child in tree.root.children]
