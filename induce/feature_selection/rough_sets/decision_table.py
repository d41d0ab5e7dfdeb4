"""A discretized decision table, its equivalence classes and their approximation regions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.discretization import (
    discretize_column,
    encode_target_classes,
    find_mdl_cuts,
    find_quantile_cuts,
)

RoughSetModel = Literal["pawlak", "bdtrs", "mpbrs"]
MODELS: tuple[RoughSetModel, ...] = get_args(RoughSetModel)
Bins = Literal["auto", "mdl", "none"] | int
POSITIVE, BOUNDARY, NEGATIVE = np.int8(1), np.int8(0), np.int8(-1)
_MAX_UNBINNED_VALUES = 10
_FALLBACK_INTERVALS = 4
_TOLERANCE = 1e-12  # Relative. Small enough to compare unweighted counts exactly.


@dataclass(frozen=True, eq=False)
class DecisionTable:
    codes: Array  # (columns, rows) of uint16. Missing is one more value.
    classes: Array
    weights: Array  # Adjusted for the class priors.

    @staticmethod
    def from_table(table: BinnedDataset, bins: Bins = "auto") -> DecisionTable:
        codes = np.empty((len(table.columns), len(table)), np.uint16)
        for index, column in enumerate(table.columns):
            cuts = find_cut_points(table, index, bins)
            codes[index] = column.codes if cuts is None else discretize_column(column, cuts)
        target, (classes, _) = table.target, encode_target_classes(table.target)
        prior_weights = target.prior_weights[classes] if target.classes else 1
        return DecisionTable(codes, classes, target.weights * prior_weights)

    def compute_blocks(self, columns: Iterable[int]) -> Array:
        """Return each row's block index. Blocks are numbered in order of first occurrence."""
        return label_blocks((self.codes[index] for index in columns), len(self.classes))

    def compute_regions(
        self, blocks: Array, model: RoughSetModel, rows: Array | slice = slice(None)
    ) -> Array:
        """Return the region of each block of `rows` for each class. Shape (blocks, classes)."""
        totals = np.bincount(self.classes, self.weights)
        class_count = len(totals)
        keys = blocks * class_count + self.classes[rows]
        flat_counts = np.bincount(keys, self.weights[rows], (blocks.max() + 1) * class_count)
        counts = flat_counts.reshape(-1, class_count)
        if model == "bdtrs":
            observed, expected = counts * totals.sum(), np.outer(counts.sum(axis=1), totals)
            positive = observed > expected * (1 + _TOLERANCE)
            negative = observed < expected * (1 - _TOLERANCE)
        elif model == "mpbrs":
            maxima = counts.max(axis=1, keepdims=True)
            positive, negative = counts >= maxima * (1 - _TOLERANCE), counts == 0
        else:
            negative = counts == 0
            positive = ~negative & (negative.sum(axis=1, keepdims=True) == class_count - 1)
        return np.select([positive, negative], [POSITIVE, NEGATIVE], BOUNDARY)

    @cached_property
    def class_conflicts(self) -> Conflicts:
        """Conflicts between decision classes instead of signatures."""
        return Conflicts.from_codes(self.codes, self.classes, self.weights)

    def find_conflicts(self, model: RoughSetModel) -> Conflicts:
        """Return the conflicts between signatures under `model`.

        A row's signature encodes the set of classes whose positive regions contain it. It equals
        the row's class unless the row's block is inconsistent on all columns.
        """
        if not (remaining := self.class_conflicts.refine(self.class_conflicts.columns)).is_nonempty:
            return self.class_conflicts
        blocks = np.arange(len(remaining.starts) - 1).repeat(np.diff(remaining.starts))
        positive = self.compute_regions(blocks, model, remaining.rows) == POSITIVE
        class_count = positive.shape[1]
        sets = np.vstack([np.eye(class_count, dtype=bool), positive])  # {k} gets the label k.
        signatures = self.classes.copy()
        signatures[remaining.rows] = label_blocks(sets.T, len(sets))[class_count:][blocks]
        return Conflicts.from_codes(self.codes, signatures, self.weights)


def find_cut_points(table: BinnedDataset, index: int, bins: Bins) -> tuple[float, ...] | None:
    """Return the cut points of column `index`, or `None` if it is not discretized.

    MDL finds no cut in a column with only interaction effects, so "auto" falls back to quantiles.
    """
    column = table.columns[index]
    has_few_values = bins == "auto" and column.bin_count <= _MAX_UNBINNED_VALUES
    if column.type.is_discrete or bins == "none" or has_few_values:
        return None
    if not isinstance(bins, str):
        return find_quantile_cuts(table, index, bins)
    cuts = find_mdl_cuts(table, index)
    return cuts if cuts or bins == "mdl" else find_quantile_cuts(table, index, _FALLBACK_INTERVALS)


def label_blocks(columns: Iterable[Array], row_count: int) -> Array:
    """Label equal rows with equal integers, by packing codes into mixed-radix int64 keys."""
    keys, key_count = np.zeros(row_count, np.int64), 1
    for codes in columns:
        levels = int(codes.max()) + 1
        if key_count * levels >= 2**63:
            keys, distinct = pd.factorize(keys)
            if (key_count := len(distinct)) == row_count:
                return keys
        keys *= levels
        keys += codes
        key_count *= levels
    return pd.factorize(keys)[0]
