"""Run slow work off the event loop, with a bounded queue."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rulewright.core.errors import RulewrightError
from rulewright.core.timeouts import run_with_timeout


class ThreadPool:
    """Each kind of work has its own pool, so that one kind cannot starve another."""

    def __init__(self, thread_count: int, max_pending: int, timeout: float = math.inf) -> None:
        """`timeout` limits the searches of each call, in seconds from when its thread starts."""
        self._timeout = timeout
        self._executor = ThreadPoolExecutor(thread_count)
        self._max_pending, self._pending_count = max_pending, 0

    async def run[T](self, function: Callable[[], T]) -> T:
        if self._pending_count >= self._max_pending:
            message = f"{self._max_pending} requests of this kind are already pending"
            raise RulewrightError(message, "retry later, or add --workers.", code="server-busy")
        self._pending_count += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._executor, run_with_timeout, function, self._timeout
            )
        finally:
            self._pending_count -= 1
