"""Multiway splits: one branch per category or interval."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.binary import ENTROPY, GINI, x_log_x
from rulewright.induce.tree.tree import SubsetTest


def build_multiway_test(table: BinnedDataset, column: int, present_codes: Array) -> SubsetTest:
    """Build one branch per code in `present_codes`, and one shared by all absent codes."""
    has_rows = np.zeros(table.columns[column].bin_count + 1, np.bool_)
    has_rows[present_codes] = True
    groups: list[tuple[int, ...]] = [(code,) for code in np.flatnonzero(has_rows[:-1]).tolist()]
    if absent_codes := tuple(np.flatnonzero(~has_rows[:-1]).tolist()):
        groups.insert(absent_codes[0], absent_codes)
    return SubsetTest(column, tuple(groups))


@kernel
def compute_multiway_gain(branches: Array, stats: Array, criterion: int) -> tuple[float, Array]:
    """Return the weighted impurity decrease and branch weights. `branches` must be sorted."""
    total, current = np.zeros(stats.shape[1], np.float64), np.zeros(stats.shape[1], np.float64)
    weights, count, child_impurity = np.zeros(branches.size, np.float64), 0, 0.0
    for entry in range(branches.size):
        for k in range(current.size):
            current[k] += stats[entry, k]
        if entry + 1 == branches.size or branches[entry + 1] != branches[entry]:
            child_impurity += compute_weighted_impurity(current, criterion)
            for k in range(current.size):
                weights[count] = weights[count] + current[k]
                total[k] = total[k] + current[k]
                current[k] = 0
            count += 1
    return max(compute_weighted_impurity(total, criterion) - child_impurity, 0.0), weights[:count]


@kernel
def compute_weighted_impurity(stats: Array, criterion: int) -> float:
    """Return the impurity of the class weights `stats`, times their sum."""
    weight = squares = bits = largest = 0.0
    for total in stats:
        weight, squares, largest = weight + total, squares + total * total, max(largest, total)
        bits += x_log_x(total) if criterion == ENTROPY else 0.0
    if criterion == ENTROPY:
        return x_log_x(weight) - bits
    return weight - (squares / max(weight, 1e-300) if criterion == GINI else largest)
