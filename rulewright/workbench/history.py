"""The undo and redo stacks."""

import time
from typing import NamedTuple

from rulewright.runtime import Engine

_MAX_VERSIONS = 500
_COALESCE_SECONDS = 1.5


class Version(NamedTuple):
    engine: Engine  # The last valid rules.
    text: str  # The content of the text view, in the user's layout.
    is_valid: bool = True  # Whether `text` parses to `engine`.


class History:
    def __init__(self, initial: Version) -> None:
        self.current = initial
        self.undo_stack: list[Version] = []
        self.redo_stack: list[Version] = []
        self._last_key: object = None
        self._last_time = 0.0

    def push(self, version: Version, coalesce_key: object = None) -> None:
        """Versions with one `coalesce_key` in quick succession form a single undo step."""
        if version.text == self.current.text:
            return
        now = time.monotonic()
        is_recent = now - self._last_time < _COALESCE_SECONDS
        if not (coalesce_key and coalesce_key == self._last_key and is_recent):
            self.undo_stack = [*self.undo_stack[1 - _MAX_VERSIONS :], self.current]
        self.current, self.redo_stack = version, []
        self._last_key, self._last_time = coalesce_key, now

    def undo(self) -> None:
        self._transfer(self.undo_stack, self.redo_stack)

    def redo(self) -> None:
        self._transfer(self.redo_stack, self.undo_stack)

    def _transfer(self, source: list[Version], destination: list[Version]) -> None:
        if source:
            destination.append(self.current)
            self.current, self._last_key = source.pop(), None
