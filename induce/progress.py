"""Progress reporting through a context-local callback, which is unset by default."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

ProgressCallback = Callable[[Sequence[Any], str], Iterable[Any]]
progress_callback: ContextVar[ProgressCallback | None] = ContextVar("watcher", default=None)


def track_progress[Step](steps: Sequence[Step], description: str) -> Iterable[Step]:
    callback = progress_callback.get()
    return callback(steps, description) if callback else steps
