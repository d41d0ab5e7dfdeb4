"""Add a bin boundary at a threshold that quantile binning did not choose."""

from dataclasses import replace

import numpy as np

from rulewright.induce.preprocessing.binned_dataset import BinnedColumn
from rulewright.induce.preprocessing.fixed_bins import CutColumn


def split_bin(column: BinnedColumn, threshold: float) -> BinnedColumn:
    """A copy of an ordered `column` in which `x <= threshold` is constant within each bin.

    The bins that the user fixed are never split.
    """
    index = int(column.highs.searchsorted(threshold, "right"))
    if isinstance(column, CutColumn) or index == column.bin_count or column.lows[index] > threshold:
        return column
    rows = np.flatnonzero(column.codes == index)
    values = column.variable.values[rows]
    is_above = values > threshold
    codes = column.codes + (column.codes > index)
    codes[rows[is_above]] += 1
    lows = np.insert(column.lows, index + 1, values[is_above].min(initial=column.highs[index]))
    highs = np.insert(column.highs, index, values[~is_above].max(initial=column.lows[index]))
    return replace(column, codes=codes, lows=lows, highs=highs)
