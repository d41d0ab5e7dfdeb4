"""`--help` and the docstrings are complete, and shared options behave consistently."""

import inspect
import pydoc
import re
import shlex
from dataclasses import fields
from pkgutil import iter_modules

import pytest
from typer.main import get_command

import rulewright
from rulewright.cli import commands, options
from rulewright.cli.app import COMMANDS, create_cli
from rulewright.data.read_options import ReadOptions
from rulewright.data.schema import ColumnOptions
from rulewright.induce.pipeline import TrainingConfig
from rulewright.induce.registry import METHODS, create_learner
from rulewright.induce.tree.learner import TreeLearner

COMMAND_NAMES = [name for names in COMMANDS.values() for name in names]


def test_every_command_has_an_untruncated_summary(cli):
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z].*[a-z]\.$", cli("--help").out)

    assert listed == COMMAND_NAMES
    assert sorted(COMMAND_NAMES) == sorted(
        module.name for module in iter_modules(commands.__path__)
    )


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_help_hides_python_types_and_examples_parse(cli, name):
    text = cli(name, "--help").out
    examples = re.findall(rf"(?m)^  rulewright {name} (.+?)(?: >> .+)?$", text)
    command = get_command(create_cli(name)).commands[name]

    assert examples and not re.search(r"<\w|[{}]|\[\[", text)
    assert max(map(len, text.splitlines())) <= 80
    assert all(parameter.help for parameter in command.params)
    for example in examples:
        command.make_context(name, shlex.split(example))


def test_help_matches_method_registry():
    trees = {name for name in METHODS if isinstance(create_learner(name, {}), TreeLearner)}

    assert set(options.METHODS.split(", ")) == set(METHODS)
    assert set(options.TREE_METHODS.split(", ")) == trees - {"c45-rules"}
    assert all(f'"{name}"' in rulewright.compile.__doc__ for name in METHODS)


def test_docstrings_name_every_option():
    shared = {
        option.name
        for option_class in (ColumnOptions, TrainingConfig)
        for option in fields(option_class)
    } - {"kept"}
    for function, names in (
        (rulewright.compile, shared | set(inspect.signature(rulewright.compile).parameters)),
        (rulewright.read_table, {option.name for option in fields(ReadOptions)}),
    ):
        assert names <= set(re.findall(r"\w+", function.__doc__))


def test_pydoc_lists_every_export():
    text = pydoc.plain(pydoc.render_doc(rulewright))

    assert all(re.search(rf"(?m)^    (class )?{name}\b", text) for name in dir(rulewright))
    assert {"compile", "RuleClassifier"} <= set(dir(rulewright))


@pytest.mark.parametrize("name", ["compare", "evaluate", "diff"])
def test_output_option_writes_file_but_not_input(cli, name, tmp_path):
    data, rules, result = (tmp_path / file for file in ("t.csv", "t.rules", "out.txt"))
    data.write_text("x,y\n" + "a,p\nb,q\n" * 5)
    rulewright.compile(data, "y", method="id3", reduce="none").save(rules)
    args = {
        "compare": [data, "--target=y", "--method=id3", "--reduce=none"],
        "evaluate": [rules, data],
        "diff": [rules, rules, data],
    }[name]

    assert cli(name, *args, "-o", result)[:2] == (0, "")
    assert result.read_text().splitlines()[0] == cli(name, *args).out.splitlines()[0]
    assert "would overwrite" in cli(name, *args, "-o", data).err
