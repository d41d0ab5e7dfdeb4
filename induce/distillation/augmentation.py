"""Synthetic rows by nearest-neighbor feature swapping (after MUNGE, Bucila et al. 2006)."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.literal_space import LiteralSpace

_NEIGHBOR_POOL_SIZE = 1_000
_CHUNK_SIZE = 128
_ONE_HOT_SCALE = 0.4  # Puts two categories about one interquartile range apart.


def generate_synthetic_rows(
    space: LiteralSpace, sources: Array, count: int, rng: np.random.Generator, config: SearchConfig
) -> Array:
    """Generate `count` rows of bin codes, row i from row `sources[i % len(sources)]`.

    Copy each feature from a nearest neighbor with probability `swap_probability`, then add
    Gaussian noise to the ranks of ordered features.
    """
    codes = space.codes[sources]
    frequencies = list(map(_compute_frequencies, codes.T, space.bin_counts, strict=True))
    origins = np.arange(count) % len(sources)
    neighbors = _find_neighbors(space, codes[:count], frequencies, config.neighbor_count)
    partners = neighbors[origins, rng.integers(neighbors.shape[1], size=count)]
    is_swapped = rng.random((count, codes.shape[1]), np.float32) < config.swap_probability
    rows = np.where(is_swapped, codes[partners], codes[origins])
    for column in np.flatnonzero(~space.is_nominal):
        present = rows[:, column] < space.bin_counts[column]
        rows[present, column] = _jitter_ranks(
            rows[present, column], frequencies[column], config.rank_noise_std, rng
        )
    _recompute_derived_columns(space, sources, rows)
    return rows


def _recompute_derived_columns(space: LiteralSpace, sources: Array, rows: Array) -> None:
    """Otherwise a rule on a derived value would seem noisier than rules on its operands."""
    columns = space.table.columns
    indices = {column.name: index for index, column in enumerate(columns)}

    def decode_column(index: int) -> Array:
        """Each bin is represented by its first row in `sources`."""
        bins, first_rows = np.unique(space.codes[sources, index], return_index=True)
        values = columns[index].variable.values[sources[first_rows]]
        decoded: Array = np.take(values, bins.searchsorted(rows[:, index]), mode="clip")
        return decoded

    for index, column in enumerate(columns):
        if derivation := column.derivation:
            operands = [decode_column(indices[name]) for name in derivation.source_names]
            rows[:, index] = space.encode_values(index, derivation.compute_values(operands))


def _compute_frequencies(codes: Array, bin_count: int) -> Array:
    """The relative frequency of each bin among the non-missing `codes`."""
    counts = np.bincount(codes, minlength=bin_count + 1)[:bin_count]
    frequencies: Array = counts / max(int(counts.sum()), 1)
    return frequencies


def _find_neighbors(
    space: LiteralSpace, codes: Array, frequencies: list[Array], count: int
) -> Array:
    """Each row's nearest neighbors among the first rows, on ranks and one-hot categories."""
    points = np.hstack(
        [
            _ONE_HOT_SCALE * (codes[:, [column]] == np.arange(len(frequency)))
            if space.is_nominal[column]
            else np.append(frequency.cumsum() - frequency / 2, 0.5)[codes[:, [column]]]
            for column, frequency in enumerate(frequencies)
        ],
        dtype=np.float32,
    )
    # Integer coordinates, with ties broken by index, give the same neighbors on every processor.
    points = np.rint(64 * points)
    pool = points[:_NEIGHBOR_POOL_SIZE]
    chunks = np.array_split(points, 1 + len(points) // _CHUNK_SIZE)
    return np.vstack([_query_pool(chunk, pool, count) for chunk in chunks])


def _query_pool(points: Array, pool: Array, count: int) -> Array:
    distances = ((pool**2).sum(axis=1) - 2 * points @ pool.T).astype(np.int64)
    distances = distances * _NEIGHBOR_POOL_SIZE + np.arange(len(pool))
    count = min(count, len(pool) // 10)
    nearest: Array = np.partition(distances, count, axis=1)[:, : count + 1] % _NEIGHBOR_POOL_SIZE
    return np.sort(nearest, axis=1)


def _jitter_ranks(codes: Array, frequencies: Array, std: float, rng: np.random.Generator) -> Array:
    """Add Gaussian noise to quantile ranks, so that values in frequent bins mostly stay there."""
    cumulative = frequencies.cumsum()
    ranks = cumulative[codes] - frequencies[codes] * rng.random(len(codes))
    ranks += std * rng.standard_normal(len(codes))
    reflected = 1 - np.abs(1 - np.abs(ranks))
    jittered: Array = np.minimum(cumulative.searchsorted(reflected), len(frequencies) - 1)
    return jittered
