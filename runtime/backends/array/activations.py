"""The rule activations of a chunk of rows, and sums and maxima over them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE

_MAX_SPARSE_DENSITY = 1 / 8  # In additions per rule and row; above it, dense arithmetic is faster.


class SparseActivations(NamedTuple):
    """The activation matrix in coordinate format: one entry per fired rule and row."""

    rules: Array
    rows: Array
    degrees: Array

    def gather(self, rule_values: Array) -> Array:
        """For each entry, its rule's item of `rule_values`. The entries must be sorted by rule."""
        bounds = self.rules.searchsorted(np.arange(len(rule_values) + 1))
        return rule_values.repeat(bounds[1:] - bounds[:-1])

    def filter(self, mask: Array) -> SparseActivations:
        indices = np.flatnonzero(mask)
        return SparseActivations(*(column.take(indices, mode="clip") for column in self))


class Activations:
    """`matrix` has shape (rules, rows), and holds degrees or booleans.

    With `compute_degrees` it only marks candidates, whose degrees that function computes.
    """

    def __init__(
        self,
        matrix: Array,
        compute_degrees: Callable[[SparseActivations], SparseActivations] | None = None,
    ) -> None:
        self._matrix, self._compute_degrees = matrix, compute_degrees
        self.rule_count, self.row_count = matrix.shape

    @cached_property
    def entries(self) -> SparseActivations:
        """Sorted by rule."""
        is_crisp = self._matrix.dtype == bool
        indices = np.flatnonzero(self._matrix if is_crisp else self._matrix > 0)
        degrees = np.ones(indices.size) if is_crisp else self._matrix.take(indices, mode="clip")
        rules = indices // self.row_count
        entries = SparseActivations(rules, indices - rules * self.row_count, degrees)
        return self._compute_degrees(entries) if self._compute_degrees else entries

    @property
    def has_dense_degrees(self) -> bool:
        return bool(self._matrix.dtype != bool)

    def to_matrix(self) -> Array:
        """Shape (rules, rows): the degree of each rule that fires, and else 0 or `False`."""
        if not self._compute_degrees:
            return self._matrix
        matrix = np.zeros(self._matrix.shape)
        matrix[self.entries.rules, self.entries.rows] = self.entries.degrees
        return matrix

    def find_first(self, entries: SparseActivations) -> Array:
        """Each row's least rule index in `entries`, or `rule_count` if it has none."""
        first_rules = np.full(self.row_count, self.rule_count)
        np.minimum.at(first_rules, entries.rows, entries.rules)
        return first_rules

    def find_strongest(self, factors: Array) -> tuple[Array, Array]:
        """Each row's earliest rule with the largest degree times factor, and that product.

        `factors` has one item per sparse entry.
        """
        entries = self.entries
        strengths, maxima = entries.degrees * factors, np.full(self.row_count, -np.inf)
        np.maximum.at(maxima, entries.rows, strengths)
        is_maximal = strengths >= (maxima - TIE_TOLERANCE).take(entries.rows)
        return self.find_first(entries.filter(is_maximal)), maxima

    def compute_totals(self, initial: Array, weights: Array, is_sequential: bool) -> Array:
        """Shape (totals, rows), for `weights` of shape (totals, rules).

        `is_sequential` adds in rule order, which rounds as the scalar backend does.
        """
        totals = np.repeat(initial[:, None], self.row_count, axis=1)
        if self._compute_degrees or self._is_sparse(len(weights)):
            rules, rows, degrees = self.entries
            for total, weight_vector in zip(totals, weights, strict=True):
                np.add.at(total, rows, weight_vector.take(rules, mode="clip") * degrees)
        elif is_sequential:
            for weight_vector, degrees in zip(weights.T, self._matrix, strict=True):
                totals += weight_vector[:, None] * degrees
        else:
            totals += weights @ self._matrix
        return totals

    def _is_sparse(self, total_count: int) -> bool:
        matrix = self._matrix
        limit = _MAX_SPARSE_DENSITY * matrix.size
        return bool(matrix.dtype == bool and np.count_nonzero(matrix) * total_count < limit)
