import gc
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from scheduling import GroupedFileScheduling
from spark_session import spark  # noqa: F401

from rulewright.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Importing pyDMNrules takes over ten seconds, so only a longer run does it.
collect_ignore = (
    [] if "RULEWRIGHT_RANDOM_FILES" in os.environ else ["ruleset/formats/dmn/test_peer.py"]
)


def pytest_configure():
    # Without cached bytecode, each worker and subprocess would compile every import again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    gc.set_threshold(50_000)  # As in the command.


def pytest_xdist_make_scheduler(config, log):
    return GroupedFileScheduling(config, log) if config.getvalue("dist") == "loadfile" else None


class CliResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process, as `cli("fmt", path)`."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as system_exit:
            main([str(argument) for argument in arguments])
        return CliResult(system_exit.value.code or 0, *capsys.readouterr())

    return run_command
