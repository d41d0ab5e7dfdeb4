"""The `export` command and function, their errors, and the examples."""

import os
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from error_codes import raises_code
from random_format2 import generate_format2_ruleset
from random_rules import generate_random_ruleset

from rulewright.ruleset import parse
from rulewright.ruleset.export import FORMATS, ExportError, export
from rulewright.runtime import load

EXAMPLES = Path(__file__).parents[3] / "examples"
LOANS = EXAMPLES / "loans.rules"
EXPECTED_OUTPUT = "yes 0.94 R1\n"


def create_ruleset(inputs):
    return parse(f"ruleset t format 1 {inputs} decide y: number by first otherwise 1")


def capture_stdout(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("format_name", sorted(FORMATS.keys() - {"xlsx", "dmn"}))
def test_command_output_matches_export_function(format_name, cli):
    assert cli("export", LOANS, "--to", format_name) == (0, export(load(LOANS), format_name), "")


def test_commands_accept_yaml_rule_file(cli, tmp_path):
    cli("export", LOANS, "--to", "yaml", "-o", tmp_path / "loans.yaml")
    assert cli("fmt", tmp_path / "loans.yaml").out == load(LOANS).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--to", "pyhton"], 'did you mean "python"?'),
        (["--to", "sql", "--dialect", "postgres"], 'did you mean "postgresql"?'),
        (["--to", "json", "--table", "t"], "`table` applies only to sql"),
        (["--to", "json", "-o", LOANS], "overwrite"),
    ],
)
def test_invalid_options_are_rejected(options, message, cli):
    status, out, err = cli("export", LOANS, *options)
    assert (status, out) == (2, "")
    assert message in err


def test_export_rejects_path_argument():
    with raises_code("wrong-argument-type", match="load the file first"):
        export(str(LOANS), "json")


@pytest.mark.parametrize(
    ("inputs", "format_name", "dialect", "message"),
    [
        ("input x: category {9007199254740993}", "javascript", None, "9007199254740993"),
        ("input x: number input X: number", "sql", "duckdb", '"x" and "X" to the same column'),
        (f"input {'x' * 63}a: date input {'x' * 63}b: date", "sql", "postgresql", "same column"),
        ('input "${x}": number', "sql", "spark", "cannot represent the name '${x}'"),
        ('input "": number', "sql", "sqlite", "cannot represent the name ''"),
        ('input x: category {"a\\u0000"}', "sql", "postgresql", "cannot represent the text"),
        ('input x: category {"a\\u0001"}', "pmml", None, "cannot represent the text"),
        (" ".join(f"input x{n}: date" for n in range(801)), "sql", "postgresql", "need 1,602"),
    ],
    ids=range(8),
)
def test_unsupported_construct_error_names_its_cause(inputs, format_name, dialect, message):
    with pytest.raises(ExportError) as exc_info:
        export(create_ruleset(inputs), format_name, dialect=dialect)
    assert message in str(exc_info.value)


def test_sql_preserves_input_column_names():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 5 AS label, 6 AS other")
        rows = database.execute(
            export(create_ruleset("input label: number"), "sql", table="main.t")
        )
        assert [name for name, *_ in rows.description] == ["label", "label_", "confidence", "rules"]
        assert rows.fetchall() == [(5, 1.0, None, "otherwise")]


def test_python_export_passes_mypy_and_has_no_dependencies(tmp_path):
    rulesets = [load(LOANS), *map(generate_random_ruleset, range(10))]
    rulesets += map(generate_format2_ruleset, range(6))
    paths = [tmp_path / f"rules{n}.py" for n in range(len(rulesets))]
    for index, (path, ruleset) in enumerate(zip(paths, rulesets, strict=True)):
        # Most of the code for `explain` is the same in every module, and is slow to check.
        path.write_text(export(ruleset, "python", explain=index % 4 == 0), encoding="utf-8")
    capture_stdout(sys.executable, "-I", "-S", paths[0])
    options = ["--strict", "--config-file=", f"--cache-dir={os.devnull}"]
    report = subprocess.run([sys.executable, "-m", "mypy", *options, *paths], capture_output=True)
    assert report.stdout.startswith(b"Success"), report.stdout.decode()


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("to_python", EXPECTED_OUTPUT),
        ("to_sql", EXPECTED_OUTPUT),
        ("to_json_and_yaml", "json gives the same file: True\nyaml gives the same file: True\n"),
    ],
    ids=range(3),
)
def test_python_examples(name, output, capsys):
    runpy.run_path(str(EXAMPLES / "exporting" / f"{name}.py"))
    assert capsys.readouterr().out == output


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_javascript_example(cli, tmp_path):
    cli("export", LOANS, "--to", "javascript", "-o", module := tmp_path / "loans.mjs")
    assert (
        capture_stdout("node", EXAMPLES / "exporting/to_javascript.mjs", module) == EXPECTED_OUTPUT
    )


def test_pmml_example(pmml_evaluator, monkeypatch, capsys):
    # Reuse the session's JVM instead of starting another.
    monkeypatch.setattr("jpmml_evaluator.make_evaluator", pmml_evaluator)
    runpy.run_path(str(EXAMPLES / "exporting/to_pmml.py"))
    assert capsys.readouterr().out == EXPECTED_OUTPUT


def test_large_vote_has_bounded_query_depth_and_counts_every_rule():
    rules = " ".join(f"rule R{n}: if x < {n} then {'ab'[n % 3 == 0]}" for n in range(1100))
    ruleset = parse(
        f"ruleset t format 1 input x: number decide y: category {{a, b}} by vote {rules}"
    )
    query = export(ruleset, "sql")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE records AS SELECT 49.5 AS x")
        [(_, label, confidence, fired)] = database.execute(query)
    assert (label, confidence, len(fired.split())) == ("a", pytest.approx(700 / 1050), 1050)
    assert query.count("SELECT") < 20
