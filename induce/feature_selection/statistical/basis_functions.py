"""Orthonormal basis expansions of the columns, for least squares.

An ordered column gets a cubic polynomial in its rank, and a nominal column gets indicators for its
most frequent categories. A missing-value indicator comes last.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.statistical.sample import MAX_INTERVALS, SelectionSample

_MAX_INDICATORS, _DEGREE = 12, 3
_MISSING = MAX_INTERVALS


class BasisFunctions(NamedTuple):
    levels: Array  # (columns, rows). Categories without an indicator have the same level.
    tables: list[Array]  # For each column, (terms, levels).
    sizes: Array  # The term count per column.

    @staticmethod
    def from_sample(sample: SelectionSample) -> BasisFunctions:
        max_levels = np.where(sample.nominal, _MAX_INDICATORS, _MISSING).astype(np.uint8)
        levels = np.minimum(sample.codes, max_levels[:, None])
        levels[sample.codes == sample.bins.astype(np.uint8)[:, None]] = _MISSING
        weights = sample.weights / len(sample.weights)
        pmf = np.array([np.bincount(column, weights, _MISSING + 1) for column in levels])
        tables = _orthonormalize(_build_basis(pmf, sample.nominal), pmf).astype(np.float32)
        is_nonzero = np.count_nonzero(tables, axis=2) > 0
        kept = [table[used] for table, used in zip(tables, is_nonzero, strict=True)]
        return BasisFunctions(levels, kept, is_nonzero.sum(axis=1))

    def truncate(self, count: int) -> BasisFunctions:
        tables = [table[:count] for table in self.tables]
        return BasisFunctions(self.levels, tables, np.minimum(self.sizes, count))

    def evaluate(self, column: int) -> Array:
        """Return the basis values of `column`. Shape (terms, rows)."""
        return np.asarray(self.tables[column].take(self.levels[column], axis=1))

    def iter_batches(self, columns: Array, batch_terms: int) -> Iterator[tuple[Array, Array]]:
        """Yield columns of equal term count, with their (columns, terms, rows) values."""
        sizes = self.sizes[columns]
        for size in sorted(set(sizes.tolist()) - {0}):
            group, step = columns[sizes == size], max(1, batch_terms // size)
            for start in range(0, len(group), step):
                batch = group[start : start + step]
                yield batch, np.array([self.evaluate(index) for index in batch.tolist()])


def _build_basis(pmf: Array, nominal: Array) -> Array:
    """Return the raw (columns, terms, levels) basis. Term 0 is constant; unused terms are 0."""
    basis = np.zeros((len(pmf), 2 + (_MAX_INDICATORS if nominal.any() else _DEGREE), _MISSING + 1))
    present = pmf[~nominal, :_MISSING]
    ranks = present.cumsum(axis=1) - present / 2 - present.sum(axis=1, keepdims=True) / 2
    basis[~nominal, 1 : 1 + _DEGREE, :_MISSING] = np.stack([ranks] * _DEGREE, 1).cumprod(axis=1)
    basis[nominal, 1:-1] = np.eye(basis.shape[1] - 2, _MISSING + 1)
    basis[:, 0] = basis[:, -1, _MISSING] = 1
    return basis


def _orthonormalize(basis: Array, pmf: Array) -> Array:
    """Apply Gram-Schmidt to all columns in place. A linearly dependent term becomes 0."""
    for term in range(1, basis.shape[1]):
        previous, vector = basis[:, :term], basis[:, term]
        vector -= np.einsum("ct,ctl->cl", np.einsum("ctl,cl->ct", previous, pmf * vector), previous)
        norms = (pmf * vector**2).sum(axis=1, keepdims=True)
        vector /= np.sqrt(np.where(norms > 1e-12, norms, np.inf))
    return basis[:, 1:]
