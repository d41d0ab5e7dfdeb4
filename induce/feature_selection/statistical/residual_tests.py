"""Score tests of columns and of pairwise interactions against least-squares residuals.

They detect what greedy trees miss: weak additive effects, and interactions without main effects.
"""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.statistical.basis_functions import BasisFunctions
from rulewright.induce.feature_selection.statistical.sample import SelectionSample

_ROWS_PER_TERM, _MAX_TERMS = 5, 300
_LINEAR_ALPHA = 0.75  # The fraction of an ordered column's significance level for its linear term.
_EPSILON = 1e-6
_PAIR_OPERATIONS, _MIN_PAIR_ROWS = 2 * 10**9, 2_000  # The budget is rows x terms x terms.
_PAIR_TERMS, _ALL_PAIR_TERMS, _PAIR_RESPONSES = 4, 800, 3
_BATCH_ELEMENTS, _BATCH_TERMS = 500_000, 256


class ResidualTests:
    """Holds the residuals of the responses on the `selected` columns, most important first."""

    def __init__(
        self, sample: SelectionSample, terms: BasisFunctions, selected: Sequence[int] = ()
    ) -> None:
        self._terms, self._sqrt_weights = terms, np.sqrt(sample.weights).astype(np.float32)
        self._nominal, self._selected, row_count = sample.nominal, selected, len(self._sqrt_weights)
        design = np.vstack([np.ones(row_count, np.float32), *map(terms.evaluate, selected)])
        design = design[: min(row_count // _ROWS_PER_TERM, _MAX_TERMS)]
        design *= self._sqrt_weights
        whitening = _compute_whitening(design @ design.T, row_count)
        self._basis = whitening[whitening.any(axis=1)] @ design
        responses = sample.responses.T.astype(np.float32)
        # Standardize, so that rare and frequent classes have equal influence.
        responses /= np.maximum(responses.std(axis=1, keepdims=True), 1e-6)
        self._residuals = self._residualize(responses)
        self._dof_correction = row_count / (row_count - len(self._basis))

    def _residualize(self, values: Array) -> Array:
        """Scale `values` by the root weights along the last axis, and project out the fit."""
        residuals: Array = values.reshape(-1, len(self._sqrt_weights)) * self._sqrt_weights
        residuals -= np.dot(residuals @ self._basis.T, self._basis)
        return residuals.reshape(values.shape)

    def test_columns(self, columns: Array) -> Array:
        """Return the p-value of each column's main effect."""
        p_values, row_count = np.ones(len(self._nominal)), len(self._sqrt_weights)
        scatter = self._residuals @ self._residuals.T
        if (variance := np.trace(scatter) / row_count) < _EPSILON:
            return p_values[columns]
        response_dof = np.trace(scatter) ** 2 / (scatter**2).sum()
        # Assume that a weighted residual's variance is proportional to its weight.
        variances = self._sqrt_weights**2 * variance * self._dof_correction
        for batch, values in self._terms.iter_batches(columns, _BATCH_ELEMENTS // row_count):
            terms = self._residualize(values)
            fits = terms @ self._residuals.T
            null_scores = (terms * variances) @ terms.mT
            products = terms @ terms.mT, fits @ fits.mT, null_scores
            p_full = _compute_p_values(products, row_count, response_dof)
            p_linear = _compute_p_values([p[:, :1, :1] for p in products], row_count, response_dof)
            p_ordered = np.minimum(p_linear / _LINEAR_ALPHA, p_full / (1 - _LINEAR_ALPHA))
            p_values[batch] = np.where(self._nominal[batch], p_full, p_ordered)
        return np.minimum(p_values[columns], 1)

    def test_interactions(self) -> Array:
        """Return each column's smallest interaction p-value, Bonferroni-corrected over partners."""
        count = len(self._nominal)
        terms = self._terms.truncate(max(1, min(_PAIR_TERMS, _ALL_PAIR_TERMS // count)))
        covariance = self._residuals @ self._residuals.T / len(self._sqrt_weights)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        is_leading = eigenvalues > max(eigenvalues[-1] / 10, _EPSILON)
        leading = eigenvectors.T[is_leading][-_PAIR_RESPONSES:]
        p_values, varying = np.ones(count), np.flatnonzero(terms.sizes)
        if not len(leading) or len(varying) < 2:
            return p_values
        max_rows = max(_PAIR_OPERATIONS // terms.sizes.sum() ** 2, _MIN_PAIR_ROWS)
        rows, batches = slice(None, None, 1 + len(self._sqrt_weights) // max_rows), []
        for batch, values in terms.iter_batches(varying, _BATCH_TERMS):
            is_candidate = ~np.isin(batch, self._selected)  # May be proxies of selected columns.
            values[is_candidate] = self._residualize(values[is_candidate]) / self._sqrt_weights
            batches.append((batch, np.ascontiguousarray(values[..., rows])))
        responses = leading @ (self._residuals * self._sqrt_weights)[:, rows]
        best = _find_max_statistics(batches, responses, count)
        # Also test the first terms alone, which have fewer degrees of freedom.
        products = np.maximum(np.outer(terms.sizes[varying], np.arange(_PAIR_TERMS + 1)), 1)
        tails = compute_chi2_sf(best[varying], len(leading) * products)
        p_values[varying] = tails.min(axis=1) * 2 * len(varying)
        return p_values


def compute_chi2_sf(statistic: Array, dof: Array) -> Array:
    """Approximate the chi-square survival function by saddlepoint. SciPy is slow to import."""
    ratio = np.maximum(statistic / dof, 1e-12, dtype=float)
    ratio[abs(ratio - 1) < 1e-4] = 1 + 1e-4  # At 1 the formula is 0 / 0.
    root = np.sign(ratio - 1) * np.sqrt(dof * (ratio - 1 - np.log(ratio)))
    deviate = root + np.log((ratio - 1) * np.sqrt(dof / 2) / root) / root
    survival: Array = np.vectorize(math.erfc, [float])(deviate / 2**0.5) / 2
    return survival


def _compute_p_values(products: Sequence[Array], row_count: int, response_dof: float) -> Array:
    """`products` are the (columns, terms, terms) Gram, observed and null score matrices."""
    gram, observed, expected = products
    whitening = _compute_whitening(gram, row_count)
    inverse = whitening.mT @ whitening
    ratio = (inverse * observed).sum((1, 2)) / np.maximum((inverse * expected).sum((1, 2)), 1e-30)
    dof = np.maximum(whitening.any(axis=2).sum(axis=1), 1) * response_dof
    return compute_chi2_sf(dof * ratio, dof)


def _find_max_statistics(batches: list[tuple[Array, Array]], responses: Array, count: int) -> Array:
    """Return each column's maximum interaction chi-square statistic over its partners.

    [column, 0] uses first terms only; [column, n] uses all terms, with partners that have n terms.
    """
    best = np.zeros((count, _PAIR_TERMS + 1))
    for (left, terms), (right, partners) in combinations_with_replacement(batches, 2):
        rows = terms.shape[2]
        squares = _compute_squared_z(terms.reshape(-1, rows), partners.reshape(-1, rows), responses)
        squares = squares.reshape(*terms.shape[:2], *partners.shape[:2])
        if left is right:
            squares[range(len(left)), :, range(len(left))] = 0
        linear, full = squares[:, 0, :, 0], np.einsum("atbu->ab", squares)
        for columns, axis, size in (left, 1, partners.shape[1]), (right, 0, terms.shape[1]):
            best[columns, 0] = np.maximum(best[columns, 0], linear.max(axis))
            best[columns, size] = np.maximum(best[columns, size], full.max(axis))
    return best


def _compute_squared_z(terms: Array, partners: Array, responses: Array) -> Array:
    """Return the squared z-score of each term-partner product, summed over `responses`.

    The variance is the maximum of the pooled and the heteroscedasticity-robust estimate: the first
    is too low for rare classes, and the second for rare values.
    """
    squared, partners_squared = terms**2, partners.T**2
    pooled = squared @ partners_squared
    squares: Array = np.zeros_like(pooled)
    for response in responses:
        robust = (squared * response**2) @ partners_squared
        variance = np.maximum(robust, pooled * (response**2).mean())
        squares += ((terms * response) @ partners.T) ** 2 / (variance + _EPSILON)
    return squares


def _compute_whitening(gram: Array, row_count: int) -> Array:
    """Return the whitening matrix for `gram`. Near-null directions map to 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram.astype(float))
    scales = np.where(eigenvalues > 1e-4 * row_count, eigenvalues, np.inf) ** -0.5
    whitening: Array = (eigenvectors.mT * scales[..., None]).astype(np.float32)
    return whitening
