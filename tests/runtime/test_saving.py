import json

import pytest
import yaml

import rulewright
from rulewright.core.atomic_write import write_text

TABLE = "x,y\n" + "".join(f"{n},{'ab'[n > 9]}\n" for n in range(20))


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE)
    return path


@pytest.mark.parametrize("name", ["a.json", "a.yaml", "a.YML"])
def test_saved_format_matches_file_suffix(cli, table, name):
    path, parse = table.with_name(name), json.loads if "json" in name else yaml.safe_load
    engine = rulewright.compile(table, "y", method="cart", reduce="none")
    engine.save(path)
    options = "--target", "y", "--method", "cart", "--reduce", "none", "--no-estimate"
    for command in (
        ("fmt", path, "--check"),
        ("compile", table, *options, "-o", path),
        ("fmt", path, "--write"),
        ("recount", path, table, "--write"),
    ):
        assert cli(*command).status == 0
        assert parse(path.read_text())["format"] == 2
        assert rulewright.load(path).text == engine.text
    path.write_text(path.read_text() + "\n")
    assert cli("fmt", path, "--check").status == 1
    assert cli("fmt", path).out == engine.text


def test_fmt_rejects_two_destinations(cli, table):
    rulewright.compile(table, "y", method="cart").save(path := table.with_name("a.rules"))
    assert cli("fmt", path, "--write", "-o", table.with_name("b.rules")).status == 2


def test_lone_surrogate_is_saved_as_json_escape(tmp_path):
    write_text(tmp_path / "out.json", '"cut \ud83d"')

    assert json.loads((tmp_path / "out.json").read_text()) == "cut \ud83d"


def test_audit_entry_without_yaml_comments_replays_as_same_file(table):
    engine = rulewright.compile(table, "y", method="cart", reduce="none")
    entry = engine.audit(dict.fromkeys(declaration.name for declaration in engine.ruleset.inputs))
    path = table.with_name("a.yaml")
    path.write_text(f"# Signed off.\n{engine.format_for_path(path)}")

    assert rulewright.load(path).replay(entry).ok
    assert not rulewright.load(path).replay(entry | {"sha256": "0"}).ok
