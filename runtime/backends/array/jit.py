"""Compile a function with Numba, cached on disk where a cache directory is writable."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compile_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    try:
        return cast(Function, njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the home directory is writable. The cache holds pickles, so a
        # shared temporary directory is no substitute: each process compiles in memory.
        return cast(Function, njit(nogil=True, **options)(function))
