"""Cooperative timeouts: a long loop calls `check_timeout`, since a thread cannot be interrupted."""

import time
from collections.abc import Callable
from contextvars import ContextVar

from rulewright.core.errors import RulewrightError

# The deadline, on the monotonic clock, and the timeout in seconds that it was derived from.
_deadline: ContextVar[tuple[float, float] | None] = ContextVar("deadline", default=None)


def run_with_timeout[T](function: Callable[[], T], seconds: float) -> T:
    with _deadline.set((time.monotonic() + seconds, seconds)):
        return function()


def check_timeout() -> None:
    if (deadline := _deadline.get()) and time.monotonic() >= deadline[0]:
        message = f"the search exceeded the timeout of {deadline[1]:g} seconds"
        raise RulewrightError(message, code="search-timeout")
