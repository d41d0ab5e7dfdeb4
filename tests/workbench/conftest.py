import pytest
from workbench_files import RULES, WorkbenchClient, generate_table


@pytest.fixture(autouse=True)
def state_directory(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(directory := tmp_path_factory.mktemp("state")))
    return directory


@pytest.fixture
def rule_path(tmp_path):
    (path := tmp_path / "loans.rules").write_text(RULES, encoding="utf-8")
    return path


@pytest.fixture
def table():
    return generate_table()


@pytest.fixture
def client(rule_path, table):
    return WorkbenchClient(rule_path, table)
