import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rulewright.cli.parameters import AsJson, RulesFile, declare_argument
from rulewright.cli.terminal import emit_json, emit_text, fail_check
from rulewright.core.errors import DataError
from rulewright.runtime import Engine, load

if TYPE_CHECKING:
    from rulewright.runtime.explain.audit import Replay


def run_command(
    rules: RulesFile,
    log: Annotated[Path, declare_argument("LOG", "Entries from `audit`, one per line.")],
    as_json: AsJson = False,
) -> None:
    """Verify that the decisions in an audit log are reproduced.

    It fails unless the rule file and every decision are as logged.

    $ rulewright replay loans.rules log.jsonl
    """
    entry_count, failures = 0, {}
    for line_number, replay in _replay_log(load(rules), log):
        entry_count += 1
        if not replay.ok:
            failures[line_number] = replay
    if not entry_count:
        raise DataError(f"{log} has no entries", code="empty-log")
    if as_json:
        serialized = [
            {"line": line_number, **replay.to_dict()} for line_number, replay in failures.items()
        ]
        emit_json({"ok": not failures, "entries": entry_count, "failures": serialized})
    else:
        emit_text(
            "".join(f"line {line_number}: {replay}\n" for line_number, replay in failures.items())
        )
        emit_text(f"{entry_count - len(failures)} of {entry_count} replayed as logged.\n")
    if failures:
        fail_check()


def _replay_log(engine: Engine, log: Path) -> Iterator[tuple[int, Replay]]:
    line_number = 0
    try:
        with log.open("rb") as lines:
            for line_number, line in enumerate(lines, 1):
                if line.strip():
                    yield line_number, engine.replay(json.loads(line))
    except OSError as error:
        raise DataError(f"cannot read {log}: {error.strerror}", code="read-failed") from None
    except DataError as error:
        message = f"{log}, line {line_number}: {error.message}"
        raise DataError(message, error.hint, code=error.code) from None
    except ValueError, RecursionError:
        message = f"{log}, line {line_number} is not JSON"
        raise DataError(message, "a log has one entry per line.", code="invalid-json") from None
