"""Append audit entries to a JSON Lines file that several processes share."""

import json
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from rulewright.core.errors import DataError
from rulewright.core.file_formats import check_suffix
from rulewright.server.reloader import logger


class AuditLog:
    """If `is_directory`, each rule file has its own `NAME.jsonl`, as `monitor` requires."""

    def __init__(self, path: Path, is_directory: bool) -> None:
        self._path, self._is_directory = path, is_directory
        self._lock = threading.Lock()
        self.problems: dict[str, str] = {}  # By name, until a write succeeds again.
        if is_directory:
            with suppress(OSError):  # `append` reports the failure.
                path.mkdir(exist_ok=True)
        else:
            check_suffix(path, "table")

    def check_writable(self, name: str) -> None:
        self._write(name, b"")

    def append(self, name: str, entries: Iterable[dict[str, Any]]) -> None:
        """Write all of `entries`, or raise `DataError` and write none."""
        try:
            self._write(name, "".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
        except DataError as error:
            if name not in self.problems:
                logger.error("Refusing decisions: %s", error)
            self.problems[name] = error.message
            raise
        self.problems.pop(name, None)

    def _write(self, name: str, lines: bytes) -> None:
        path = self._path / f"{name}.jsonl" if self._is_directory else self._path
        try:
            # Opened for each write, so that log rotation needs no signal.
            with self._lock, FileIO(path, "a", opener=_open_private) as file:
                _append_lines(file, path, lines)
        except OSError as error:
            message = f"cannot write the audit log {path}: {error.strerror}"
            raise DataError(message, code="audit-log-failed") from None


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o640)


def _append_lines(file: FileIO, path: Path, lines: bytes) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)  # Released on close.
    size = os.fstat(file.fileno()).st_size
    if lines and size and _ends_mid_line(path, size):
        lines = b"\n" + lines
    try:
        while lines:
            lines = lines[file.write(lines) :]
    except OSError:
        with suppress(OSError):
            file.truncate(size)  # A full disk must not leave a partial line.
        raise


def _ends_mid_line(path: Path, size: int) -> bool:
    """Whether a killed process left an unterminated line."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        file.seek(size - 1)
        return file.read(1) not in (b"\n", b"")
    return False
