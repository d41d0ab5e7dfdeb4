"""Detect duplicate rows that are improbable under independent sampling, and count them once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.dataset import Dataset, Variable, assign_stratified_folds
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset

_MIN_REPEAT_RATE = 0.02  # Fewer duplicates bias estimates little.
_MIN_DISTINCT_ROWS = 30
_MAX_EXPECTED_COUNT = 0.1  # Under independent columns. A more frequent row repeats naturally.


def find_original_rows(variables: Sequence[Variable]) -> Array | None:
    """The index of the row that each row duplicates, or its own. `None` without duplicates."""
    row_count = len(variables[0].values)
    keys = np.zeros(row_count, np.uint64)
    for index, variable in enumerate(variables):
        keys += _hash_values(variable.values, index)
        # Exit early for most tables: test after 1, 2, 4, ... columns.
        if index & (index + 1) == 0 and _count_repeats(keys) < _MIN_REPEAT_RATE * row_count:
            return None
    _, first_rows, groups, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if (
        len(first_rows) < _MIN_DISTINCT_ROWS
        or row_count - len(first_rows) < _MIN_REPEAT_RATE * row_count
    ):
        return None
    is_improbable = _is_improbable(variables, first_rows, counts)
    repeated = (counts > 1) & is_improbable
    if repeated.any() and _has_neighbor(variables, first_rows, keys)[repeated].mean() > 0.5:
        repeated[:] = False  # Correlated columns: most duplicates have near duplicates too.
    # A common divisor of all counts means that the whole table was repeated.
    # So does a median count above 1 among the improbable rows: the table was resampled. The
    # frequent rows are merged by the same factor, since they would otherwise outweigh the rest.
    factor = np.median(counts[is_improbable]) // 1 if repeated.any() else 1
    factor = factor if factor > 1 else np.gcd.reduce(counts)
    run_counts = np.where(repeated, 1, np.maximum(np.rint(counts / factor), 1))
    run_lengths: Array = np.ceil(counts / run_counts).astype(np.intp)
    order = groups.argsort(kind="stable")
    positions, sorted_groups = np.arange(row_count), groups[order]
    offsets = positions - (counts.cumsum() - counts)[sorted_groups]
    originals = np.empty(row_count, np.intp)
    originals[order] = order[positions - offsets % run_lengths[sorted_groups]]
    return originals if (originals != positions).mean() >= _MIN_REPEAT_RATE else None


def merge_duplicates(table: BinnedDataset) -> BinnedDataset:
    """The table with one row per group of duplicates."""
    target = table.target
    variables = [column.variable for column in table.columns]
    originals = find_original_rows([*variables, Variable(target.name, target.type, target.values)])
    if originals is None:
        return table
    rows, copy_counts = np.unique(originals, return_counts=True)
    merged, weights = table.take(rows), np.bincount(originals, target.weights)[rows] / copy_counts
    if target.classes:  # Preserve the class distribution of deliberate oversampling.
        codes = merged.target.codes
        weights *= target.compute_stats()[codes] / np.bincount(codes, weights)[codes]
    return replace(merged, target=replace(merged.target, weights=weights / weights.mean()))


def assign_folds(dataset: Dataset, fold_count: int, seed: int) -> Array:
    """A stratified fold index for each row. Duplicates share a fold."""
    rng, values = np.random.default_rng(seed), dataset.target.values
    originals = find_original_rows([*dataset.inputs, dataset.target])
    if originals is not None:
        rows, groups = np.unique(originals, return_inverse=True)
        if len(rows) >= fold_count:
            return assign_stratified_folds(values[rows], fold_count, rng)[groups]
    return assign_stratified_folds(values, fold_count, rng)


def _hash_values(values: Array, column_index: int) -> Array:
    """A 64-bit hash of each value (SplitMix64's finalizer), salted by `column_index`."""
    numbers = values + 0.0 if values.dtype == np.float64 else values.astype(np.float64)
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns.
    hashes: Array = numbers.view(np.uint64)
    hashes += np.uint64((column_index + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(multiplier)
    return hashes


def _count_repeats(keys: Array) -> int:
    sorted_keys = np.sort(keys)
    return int(np.count_nonzero(sorted_keys[1:] == sorted_keys[:-1]))


def _is_improbable(variables: Sequence[Variable], first_rows: Array, counts: Array) -> Array:
    """Whether each distinct row is unlikely to recur under independent columns."""
    row_count = counts.sum()
    log_expected = np.full(len(first_rows), np.log(row_count))
    for variable in variables:
        codes = np.unique(variable.values[first_rows], return_inverse=True)[1]
        log_expected += np.log(np.bincount(codes, counts) / row_count)[codes]
    improbable: Array = log_expected < np.log(_MAX_EXPECTED_COUNT)
    return improbable


def _has_neighbor(variables: Sequence[Variable], first_rows: Array, keys: Array) -> Array:
    """Whether each distinct row has another at Hamming distance 1."""
    has_neighbor = np.zeros(len(first_rows), bool)
    for index, variable in enumerate(variables):
        partial_keys = keys[first_rows] - _hash_values(variable.values[first_rows], index)
        _, groups, counts = np.unique(partial_keys, return_inverse=True, return_counts=True)
        has_neighbor |= counts[groups] > 1
    return has_neighbor
