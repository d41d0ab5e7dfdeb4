"""Shared by the speed benchmarks: the synthetic table, timing and reporting."""

import time

import numpy as np
import pandas as pd


def generate_table(row_count, column_count=20, seed=0):
    """Standard normal columns; the class is a noisy function of the first eight."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((column_count, row_count))
    score = x[0] + 0.8 * x[1] * x[2] + np.sin(2 * x[3]) + 0.7 * (x[4] > 0.5) - 0.6 * abs(x[5])
    score += 0.4 * x[6] + 0.3 * x[7] + 0.25
    frame = pd.DataFrame({f"x{n}": values for n, values in enumerate(x)})
    frame["y"] = ((score > 0) ^ (rng.random(row_count) < 0.1)).astype(int)
    return frame


def time_pair(ours, peer, rounds=5):
    """Return each function's minimum seconds over `rounds` interleaved runs, after a warm-up."""
    best = [float("inf")] * 2
    for round_index in range(rounds + 1):
        for index, function in enumerate((ours, peer)):
            start = time.perf_counter()
            function()
            if round_index:
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def print_comparison(title, peer, seconds, target):
    ours, peer_seconds = seconds
    status = "met" if peer_seconds / ours >= target else "MISSED"
    print(
        f"{title:<46} {format_duration(ours):>9}   {peer:<14} {format_duration(peer_seconds):>9}"
        f"   {peer_seconds / ours:6.1f}x  (target {target:g}x: {status})",
        flush=True,
    )


def format_duration(seconds):
    for unit, unit_seconds in (("s", 1), ("ms", 1e-3)):
        if seconds >= unit_seconds:
            return f"{seconds / unit_seconds:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"
