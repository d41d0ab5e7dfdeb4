"""Shared by the scaling benchmarks: measure one workload at sizes a factor of ten apart.

Linux only: each measurement runs in a forked process, whose peak RSS is reset first.
"""

import gc
import re
import signal
import time
from itertools import pairwise
from multiprocessing import get_context
from os import environ
from pathlib import Path

from common import format_duration

TIMEOUT_SECONDS = int(environ.get("SECONDS_LIMIT", 300))


def read_memory_megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _measure_in_child(prepare, size, pipe):
    try:
        workload = prepare(size)
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")
        signal.alarm(TIMEOUT_SECONDS)
        memory, start = read_memory_megabytes("VmRSS"), time.perf_counter()
        workload()
        pipe.send((time.perf_counter() - start, read_memory_megabytes("VmHWM") - memory))
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {str(error)[:60]}")


def measure_workload(prepare, size):
    """Return the seconds and added megabytes of `prepare(size)()`, or an error message."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_measure_in_child, args=(prepare, size, sender))
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else f"over {TIMEOUT_SECONDS} s"


def print_scaling_row(name, prepare, sizes):
    """Print a row: the cost at each size, then the largest ratio between consecutive times."""
    results = []
    for size in sizes:
        results.append(measure_workload(prepare, size))
        if isinstance(results[-1], str):
            break
    cells = [
        r if isinstance(r, str) else f"{format_duration(r[0]):>8} {r[1]:5.0f} MB" for r in results
    ]
    times = [result[0] for result in results if not isinstance(result, str)]
    growth = max((after / before for before, after in pairwise(times)), default=0)
    print(f"{name:<46} {' | '.join(cells)}" + f"   x{growth:.1f}" * bool(growth), flush=True)
