import ast
from pathlib import Path
from pkgutil import iter_modules

import pytest
from error_codes import raises_code

import rulewright
from rulewright import _EXPORT_MODULES


@pytest.mark.parametrize("name", _EXPORT_MODULES)
def test_every_lazy_name_resolves(name):
    assert getattr(rulewright, name).__name__ == name


def test_no_submodule_shadows_a_name():
    assert not {module.name for module in iter_modules(rulewright.__path__)} & set(_EXPORT_MODULES)


def test_type_checkers_see_the_same_names():
    nodes = ast.walk(ast.parse(Path(rulewright.__file__).read_text()))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    static_exports = {
        alias.asname: node.module for node in imports for alias in node.names if alias.asname
    }

    assert static_exports == {
        name: f"rulewright.{module}" for name, module in _EXPORT_MODULES.items()
    }


@pytest.mark.parametrize("name", ["check", "report", "evaluate", "recount", "diff"])
def test_path_instead_of_engine_raises_with_load_hint(name):
    arguments = ["loans.rules"] * (1 if name == "check" else 2)
    with raises_code("wrong-argument-type", match=r"rulewright\.load"):
        getattr(rulewright, name)(*arguments)
