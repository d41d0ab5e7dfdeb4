"""Initial fuzzy partitions: from MDL cut points, a uniform grid, quantiles or k-means."""

from itertools import pairwise
from typing import Literal

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.limits import MAX_MAGNITUDE
from rulewright.data.quantiles import find_quantile_indices
from rulewright.induce.fuzzy.partition import FuzzyPartition
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.discretization import find_mdl_cuts

PartitionMethod = Literal["class-aware", "uniform", "quantile", "clustered"]
PartitionShape = Literal["triangle", "trapezoid", "sigmoid"]

FUZZY_KINDS = ("number", "integer")
_MAX_KMEANS_ITERATIONS = 100
MAX_ABS_VALUE = MAX_MAGNITUDE**0.5  # Keeps positions and slopes within a rule file's limits.
# In median distances between peaks. Terms that overlap widely generalize better.
_SIGMOID_WIDTH = 1.5
_PEAK_RESOLUTION = 100  # Rounding steps between adjacent peaks, unless class-aware.


def create_partition(
    table: BinnedDataset, index: int, count: int, method: PartitionMethod, shape: PartitionShape
) -> FuzzyPartition | None:
    """Create at most `count` terms for column `index`; `None` if two do not fit its values."""
    column = table.columns[index]
    weights = np.bincount(column.codes, table.target.weights, column.bin_count + 1)[:-1]
    usable = (weights > 0) & (column.lows > -MAX_ABS_VALUE) & (column.highs < MAX_ABS_VALUE)
    lows, highs, weights = column.lows[usable], column.highs[usable], weights[usable]
    if len(weights) < 2:
        return None
    values, cuts = lows / 2 + highs / 2, None
    if method == "class-aware":
        cuts = _resize_cuts(values, weights, find_mdl_cuts(table, index), count - 1)
        peaks = _compute_peaks(cuts, values, weights)
    elif method == "uniform":
        peaks = np.linspace(lows[0], highs[-1], count)
    elif method == "clustered":
        peaks = _run_kmeans(values, weights, count)
    else:
        peaks = np.unique(_compute_quantiles(values, weights, np.linspace(0, 1, count)))
    if len(peaks) < 2 or (np.diff(peaks) < abs(peaks[1:]) * 1e-12 + 1 / MAX_ABS_VALUE).any():
        return None
    if cuts is None:
        edges, slope = _compute_edges(shape, peaks, _compute_midpoints(peaks))
        return FuzzyPartition.from_edges(edges, slope, _PEAK_RESOLUTION)
    if shape == "sigmoid":
        width = _SIGMOID_WIDTH * float(np.median(np.diff(peaks)))
        return FuzzyPartition.from_edges(cuts[:, None], 4 / width)
    return FuzzyPartition.from_edges(*_compute_edges(shape, peaks, cuts))


def _compute_edges(shape: PartitionShape, peaks: Array, cuts: Array) -> tuple[Array, float]:
    """Return (edges, slope) for terms with these `peaks`. Non-triangles intersect at `cuts`."""
    if shape == "triangle":
        return np.array([peaks[:-1], peaks[1:]]).T, 0.0
    if shape == "sigmoid":
        return cuts[:, None], 4 / float(np.diff(peaks).min())
    radius = np.minimum(cuts - peaks[:-1], peaks[1:] - cuts) / 2
    return np.array([cuts - radius, cuts + radius]).T, 0.0


def _compute_midpoints(points: Array) -> Array:
    return np.asarray(points[:-1] / 2 + points[1:] / 2)


def _compute_peaks(cuts: Array, values: Array, weights: Array) -> Array:
    """Return the midpoints of `cuts`, plus their reflections about the outer cuts."""
    if len(cuts) == 1:
        radius = np.average(abs(values - cuts), weights=weights)
        return np.concatenate([cuts - radius, cuts + radius])
    inner = _compute_midpoints(cuts)
    return np.concatenate([2 * cuts[:1] - inner[0], inner, 2 * cuts[-1:] - inner[-1]])


def _compute_quantiles(values: Array, weights: Array, levels: Array) -> Array:
    return np.asarray(values[find_quantile_indices(weights, levels, 1)])


def _run_kmeans(values: Array, weights: Array, count: int) -> Array:
    """Run one-dimensional k-means (Lloyd), initialized at evenly spaced distinct values."""
    means = np.unique(values[np.linspace(0, len(values) - 1, count).round().astype(int)])
    for _ in range(_MAX_KMEANS_ITERATIONS):
        nearest = _compute_midpoints(means).searchsorted(values)
        sums, sizes = np.bincount(nearest, weights * values), np.bincount(nearest, weights)
        previous, means = means, sums[sizes > 0] / sizes[sizes > 0]
        if np.array_equal(previous, means):
            break
    return means


def _resize_cuts(values: Array, weights: Array, initial: tuple[float, ...], count: int) -> Array:
    """Return `count` cuts, by merging low-weight intervals or bisecting high-weight ones.

    A column without MDL cuts also gets cuts, because it may be part of an interaction.
    """
    cuts = [cut for cut in initial if values[0] < cut < values[-1]]
    cumulative = np.append(0, weights.cumsum())
    while len(cuts) != count:
        ends = [0, *values.searchsorted(cuts, "right").tolist(), len(values)]
        sums = [cumulative[stop] - cumulative[start] for start, stop in pairwise(ends)]
        if len(cuts) > count:
            del cuts[min(range(len(cuts)), key=lambda i: min(sums[i], sums[i + 1]))]
            continue
        if not (divisible := [i for i in range(len(sums)) if ends[i + 1] - ends[i] > 1]):
            break
        largest = max(divisible, key=sums.__getitem__)
        start, stop = ends[largest : largest + 2]
        half = cumulative[start] + sums[largest] / 2
        end = start + 1 + abs(cumulative[start + 1 : stop] - half).argmin()
        cuts.insert(largest, values[end - 1] / 2 + values[end] / 2)
    return np.array(cuts)
