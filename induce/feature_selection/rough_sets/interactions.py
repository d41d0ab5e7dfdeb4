"""Detect columns that are relevant to the class, alone or through interactions.

The count of discerned pairs cannot distinguish an XOR input from noise, so each column is tested
conditionally on random column subsets. It is relevant if the remaining conflicting pairs agree on
it significantly less often than random pairs do.
"""

from collections.abc import Iterator

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts, Universe

_MAX_SAMPLE_ROWS = 1_000
_MAX_DRAWS, _FULL_DRAW_ROWS = 100, 200  # Smaller mean blocks get proportionally fewer draws.
_MIN_BLOCK_ROWS = 8  # The expected block size at which a conditioning subset stops growing.
_MIN_Z_SCORE = 5


def find_relevant_columns(conflicts: Conflicts) -> list[int]:
    """Return the relevant columns in detection order. Each conditions the later tests."""
    rng = np.random.default_rng(0)
    sample = _sample_rows(conflicts, rng)
    codes = sample.universe.codes
    match_rates = np.array([((np.bincount(column) / len(column)) ** 2).sum() for column in codes])
    relevant: list[int] = []
    while len(sample.rows) > _MIN_BLOCK_ROWS * len(sample.starts):
        for subset in _draw_subsets(sample, np.delete(sample.columns, relevant), match_rates, rng):
            pairs, remaining = sample.refine(subset).count_pairs()
            expected = pairs * match_rates
            z_scores = (expected - remaining) / np.sqrt(expected * (1 - match_rates) + 1)
            if z_scores.max() > _MIN_Z_SCORE:
                relevant.append(int(z_scores.argmax()))
                sample = sample.refine(relevant[-1:])
                break
        else:
            break
    return relevant


def _draw_subsets(
    sample: Conflicts, columns: Array, match_rates: Array, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Yield conditioning subsets of `columns`: the empty set, then random ones."""
    yield []
    block_rows = len(sample.rows) / (len(sample.starts) - 1)
    draw_count = int(_MAX_DRAWS * min(1, block_rows / _FULL_DRAW_ROWS))
    orders = rng.permuted(np.tile(columns, (draw_count, 1)), axis=1)
    counts = (block_rows * match_rates[orders].cumprod(axis=1) >= _MIN_BLOCK_ROWS).sum(axis=1)
    for order, count in zip(orders, counts.tolist(), strict=True):
        if count:
            yield order[:count].tolist()


def _sample_rows(conflicts: Conflicts, rng: np.random.Generator) -> Conflicts:
    """Copy a random sample of the rows into a contiguous, unweighted universe."""
    count = len(conflicts.rows)
    indices = np.sort(rng.choice(count, min(count, _MAX_SAMPLE_ROWS), replace=False))
    universe, rows, starts = conflicts.take(indices)
    codes, signatures = universe.codes.take(rows, axis=1), universe.signatures[rows]
    compact = Universe(codes, universe.levels, signatures, np.ones(len(rows)))
    return Conflicts(compact, np.arange(len(rows), dtype=np.uint32), starts)
