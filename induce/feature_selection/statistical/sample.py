"""The subsampled, coarsely binned rows on which the selection tests run."""

from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.quantiles import cap_weights
from rulewright.data.stratification import allocate_proportionally
from rulewright.induce.feature_selection.rough_sets.decision_table import label_blocks
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset

_MAX_ROWS, _MIN_ROWS, _MAX_ELEMENTS = 30_000, 2_000, 4_000_000
MAX_INTERVALS = 32
_MAX_CATEGORIES, _MAX_CLASSES = 255, 32


class SelectionSample(NamedTuple):
    codes: Array  # (columns, rows) of uint8, with `bins` for a missing value.
    bins: Array
    nominal: Array
    responses: Array  # (rows, responses): class indicators, or the target value and its rank.
    weights: Array

    @staticmethod
    def from_table(table: BinnedDataset, rng: np.random.Generator) -> SelectionSample:
        rows, target = _sample_rows(table, rng), table.target
        codes, bins = zip(*(_coarsen_column(column, rows) for column in table.columns), strict=True)
        _, ranks, counts = np.unique(target.values[rows], return_inverse=True, return_counts=True)
        if target.classes:
            one_hot = np.eye(min(len(counts), _MAX_CLASSES))
            # With two classes, the second indicator is redundant.
            responses = (one_hot[:, :1] if len(counts) == 2 else one_hot)[ranks % _MAX_CLASSES]
        else:
            midranks = (counts.cumsum() - counts / 2)[ranks] / len(rows) * 12**0.5
            responses = np.column_stack([target.values[rows], midranks])
        weights = target.weights[rows] / target.weights[rows].mean()
        sample = SelectionSample(
            np.array(codes), np.array(bins), table.is_nominal, responses, weights
        )
        return sample._merge_duplicates() if np.ptp(weights) else sample

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def _merge_duplicates(self) -> SelectionSample:
        """Merge rows with equal codes, so that frequency weights are treated as repeated rows."""
        blocks = label_blocks(self.codes, len(self.weights))
        weights = np.bincount(blocks, self.weights)
        sums = [np.bincount(blocks, self.weights * response) for response in self.responses.T]
        return self._replace(
            codes=self.codes.take(np.unique(blocks, return_index=True)[1], axis=1),
            responses=np.column_stack(sums) / weights[:, None],
            weights=weights / weights.mean(),
        )


def _sample_rows(table: BinnedDataset, rng: np.random.Generator) -> Array:
    """Draw a Bernoulli sample of row indices that oversamples rare classes."""
    max_rows = max(_MIN_ROWS, min(_MAX_ROWS, _MAX_ELEMENTS // len(table.columns)))
    if len(table) <= max_rows:
        return np.arange(len(table))
    rates = np.full(len(table), max_rows / len(table))
    if table.target.classes:
        counts = np.bincount(table.target.codes)
        min_rows = max_rows / 4 / len(counts)
        rates = allocate_proportionally(counts, max_rows, min_rows)[table.target.codes]
    return np.flatnonzero(rng.random(len(table)) < rates)


def _coarsen_column(column: BinnedColumn, rows: Array) -> tuple[Array, int]:
    """Return codes and the bin count: categories by descending frequency, numbers by quantile."""
    codes = column.codes[rows]
    counts = np.bincount(codes, minlength=column.bin_count + 1)[:-1]
    occupied = counts > 0
    if column.is_nominal:
        groups = np.minimum((-counts).argsort(kind="stable").argsort(), _MAX_CATEGORIES - 1)
    elif np.count_nonzero(occupied) <= MAX_INTERVALS:
        groups = occupied.cumsum() - 1
    else:
        capped = cap_weights(counts, MAX_INTERVALS)
        groups = ((capped.cumsum() - capped) * MAX_INTERVALS / capped.sum()).astype(int)
    bins = int(groups[occupied].max(initial=-1)) + 1
    return np.append(groups, bins).astype(np.uint8).take(codes), bins
