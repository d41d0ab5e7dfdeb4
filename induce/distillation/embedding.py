"""Embed rows of bin codes as vectors, for the Euclidean distances between rows."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.literal_space import LiteralSpace

_MAX_Z_SCORE = 3.0
_RESOLUTION = 16  # Multiples of its inverse give the same distances on every processor.


class RowEmbedding:
    """An ordered column becomes one standardized coordinate, and a category a one-hot vector."""

    def __init__(self, space: LiteralSpace, rows: Array, rank_weight: float) -> None:
        """An ordered coordinate mixes ranks, by `rank_weight`, with values. `rows` give both."""
        self._tables = [
            np.rint(_RESOLUTION * _tabulate_column(space, index, rows, rank_weight)) / _RESOLUTION
            for index in range(len(space.bin_counts))
        ]

    def transform(self, codes: Array) -> Array:
        return np.hstack([table[bins] for table, bins in zip(self._tables, codes.T, strict=True)])


def compute_squared_distances(points: Array, others: Array) -> Array:
    """(points, others)."""
    distances: Array = points @ (-2 * others.T)
    distances += (points**2).sum(axis=1, keepdims=True)
    distances += (others**2).sum(axis=1)
    return distances


def _tabulate_column(space: LiteralSpace, index: int, rows: Array, rank_weight: float) -> Array:
    """The coordinates of each bin, the missing bin included."""
    bin_count, codes = space.bin_counts.item(index), space.codes[rows, index]
    counts, one_hot = np.bincount(codes, minlength=bin_count + 1), np.eye(bin_count + 1)
    if space.is_nominal[index] or not counts[:-1].any():
        return one_hot[:, counts > 0]
    frequencies = counts[:-1] / counts[:-1].sum()

    def standardize(values: Array) -> Array:
        centered: Array = values - frequencies @ values
        return centered / (np.sqrt(frequencies @ centered**2) or 1.0)

    values = standardize(
        standardize(space.compute_bin_values(index)).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
    )
    ranks = standardize(frequencies.cumsum() - frequencies / 2)
    coordinates = np.append(standardize(values + rank_weight * (ranks - values)), 0)[:, None]
    return np.hstack([coordinates, one_hot[:, -1:]]) if counts[-1] else coordinates
