import sys
from importlib import import_module
from pathlib import Path

import pytest

from rulewright import RulewrightError

LOANS = Path(__file__).parents[2] / "examples/loans.rules"


def test_estimators_import_error_names_required_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "rulewright.estimators", raising=False)

    with pytest.raises(ImportError, match=r"rulewright\[sklearn\]") as exc_info:
        import_module("rulewright.estimators")

    assert isinstance(exc_info.value, RulewrightError)
    assert exc_info.value.code == "missing-dependency"


def test_command_errors_name_required_extras(cli, monkeypatch, tmp_path):
    for library in ("starlette", "dask"):
        monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "rulewright.server", raising=False)
    (tmp_path / "part.parquet").touch()

    serve_result, compile_result = (
        cli("serve", LOANS, "--port=0"),
        cli("compile", tmp_path, "--target=y"),
    )

    assert serve_result.status == 2 and "rulewright[serve]" in serve_result.err
    assert compile_result.status == 2 and "rulewright[dask]" in compile_result.err
