"""Reproducible floating-point sums: results must not depend on the order of summation."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from rulewright.core.arrays import Array

_QUANTUM = 2.0**-24
_lock = threading.Lock()
_process_limit = ExitStack()
_reference_count = 0


def quantize_for_exact_sum(values: Array) -> Array:
    """Round to multiples of `_QUANTUM`, so that sums are exact on every processor."""
    rounded: Array = values / _QUANTUM
    np.rint(rounded, out=rounded)
    rounded *= _QUANTUM
    return rounded


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is thread-local in some builds and process-wide in
    others, so it is reference-counted across concurrent compiles."""
    global _reference_count
    with _lock:
        if not _reference_count:
            _set_process_limit()
        _reference_count += 1
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _process_limit.close()


def _set_process_limit() -> None:
    # threadpoolctl restores a limit only on the thread that set it, so one worker does both.
    executor, limit = _process_limit.enter_context(ThreadPoolExecutor(1)), ExitStack()
    executor.submit(lambda: limit.enter_context(threadpool_limits(1, "blas"))).result()
    _process_limit.callback(lambda: executor.submit(limit.close).result())
