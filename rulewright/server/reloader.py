"""Hot-reload a rule file by polling, without loading a partially written version."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from rulewright.api.check import find_failed_examples
from rulewright.core.errors import RuleFileError, RulewrightError
from rulewright.runtime import Engine, load

logger = logging.getLogger("rulewright.server")


class RuleFileReloader:
    """A request reads `engine` once, so it never mixes two versions of the file.

    `snapshot_path` keeps the last valid version for a worker that starts while the file is invalid.
    """

    def __init__(self, path: str | os.PathLike[str], snapshot_path: Path | None = None) -> None:
        self.path, self._snapshot_path = Path(path), snapshot_path
        self.engine: Engine | None = None  # None until some version has loaded.
        self.load_error: RulewrightError | None = None  # Set while the file on disk fails to load.
        self._signature = self._read_signature()
        self._loaded_signature: tuple[int, ...] | None = ()

    def load_initial_version(self) -> None:
        """Load without waiting for a second poll."""
        while self._loaded_signature != self._signature:
            self._load()
            self._signature = self._read_signature()
        if self.engine is None and self._snapshot_path and self._snapshot_path.exists():
            self.engine = _warm_up(load(self._snapshot_path))

    def poll(self) -> None:
        """Reload once two polls see the same signature, since a truncated file can be valid."""
        previous, self._signature = self._signature, self._read_signature()
        if self._signature != previous or self._signature == self._loaded_signature:
            return
        previous_engine = self.engine
        self._load()
        if self.engine and self.engine is not previous_engine:
            logger.info("Reloaded %s, SHA-256 %s.", self.path, self.engine.sha256)
        elif self.load_error:
            action = "Keeping the old rules" if self.engine else f"Not serving {self.path}"
            logger.warning("%s.\n%s", action, self.load_error)

    def _load(self) -> None:
        try:
            engine = _warm_up(load(self.path))
            _check_examples(engine, self.path)
        except Exception as error:  # No file may end the polling, or the reloads of other files.
            if not isinstance(error, RulewrightError):
                error = RuleFileError(f"cannot load {self.path}: {error!r}", code="read-failed")
            self._loaded_signature, self.load_error = self._signature, error
            return
        if self._read_signature() == self._signature:
            self._loaded_signature, self.engine, self.load_error = self._signature, engine, None
            if self._snapshot_path:
                with suppress(RulewrightError):
                    engine.save(self._snapshot_path)

    def _read_signature(self) -> tuple[int, ...] | None:
        try:
            stat_result = self.path.stat()
        except OSError:
            return None
        return (
            stat_result.st_ino,
            stat_result.st_size,
            stat_result.st_mtime_ns,
            stat_result.st_ctime_ns,
        )


def _check_examples(engine: Engine, path: Path) -> None:
    if failure := next(find_failed_examples(engine), None):
        message = f"{path}: the example {failure.message}"
        hint = "correct the rules or the example; `rulewright check` lists every failure."
        raise RuleFileError(message, hint, code="example-failed")


def _warm_up(engine: Engine) -> Engine:
    """Trigger the engine's lazy initialization, so that no request pays for it."""
    empty_record = dict.fromkeys(engine.record_evaluator.input_names)
    engine.decide(empty_record)
    engine.audit(empty_record)
    return engine
