"""Decorators for Numba kernels: cached on disk, GIL-free and without bounds checks."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.core import event
from numba.extending import register_jitable

from rulewright.runtime.backends.array.jit import compile_kernel


def kernel[Function: Callable[..., Any]](function: Function, allocates: bool = True) -> Function:
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    return compile_kernel(function, **options)


def in_place_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates no array. Without reference counting, it compiles faster."""
    return kernel(function, allocates=False)


def subroutine[Function: Callable[..., Any]](
    function: Function, forceinline: bool = False
) -> Function:
    """A function that kernels call. It must not allocate, since reference counting is off."""
    # Unlike `njit`, this does not specialize on constant arguments.
    options = {"error_model": "numpy", "forceinline": forceinline, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


def inline_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine for inner loops, where passing arrays would dominate the run time."""
    return subroutine(function, forceinline=True)


@subroutine
def popcount(word: Any) -> Any:
    """Count the set bits of a uint64. LLVM compiles this idiom to one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@subroutine
def count_trailing_zeros(word: Any) -> Any:
    """The index of the lowest set bit of a uint64."""
    return popcount(~word & (word - np.uint64(1)))


class _CompileWarningListener(event.Listener):  # type: ignore[misc]
    has_warned = False

    def on_start(self, compile_event: Any) -> None:
        dispatcher = compile_event.data["dispatcher"]
        module = dispatcher.py_func.__module__ or ""  # `None` for some third-party functions.
        if not self.has_warned and module.startswith("rulewright"):
            self.has_warned = True
            detail = "only the first run is slow."
            if hasattr(dispatcher, "stats") and dispatcher.stats.cache_path is None:
                detail = "set NUMBA_CACHE_DIR to a writable directory, or every run is slow."
            logging.getLogger("rulewright").warning("Compiling kernels: %s", detail)

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileWarningListener())
