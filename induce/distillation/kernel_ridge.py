"""The teacher's first stage: kernel ridge regression, which fits smooth and oblique boundaries.

It uses the Nystroem approximation of a Gaussian kernel (Williams and Seeger 2001). Leave-one-out
predictions, which have a closed form, select its hyperparameters and calibrate its scores.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.embedding import RowEmbedding, compute_squared_distances
from rulewright.induce.distillation.loss import Objective

_JITTER = 1e-6  # Makes the kernel matrix positive definite.
_CHUNK_SIZE = 1_024
_NEWTON_STEPS = 8
_MAX_SCORE = 4.6  # The log-odds of 99%.
_RESOLUTION = 64  # Scores are rounded to its inverse, to be the same on every processor.


class _Fit(NamedTuple):
    error: float
    gamma: float
    coefficients: Array  # (landmarks, outputs)
    held_out: Array  # (rows, outputs): the centered leave-one-out predictions.


class KernelRidge:
    """Predicts scores in the units of `Objective`, without an intercept."""

    def __init__(
        self,
        embedding: RowEmbedding,
        objective: Objective,
        codes: Array,
        y_true: Array,
        weights: Array,
        config: SearchConfig,
    ) -> None:
        """The rows must be shuffled: the first are the landmarks."""
        self._embedding, self._objective, self._config = embedding, objective, config
        weights = weights / weights.mean()
        self._landmarks = embedding.transform(codes[: config.landmark_count])
        distances = np.vstack(list(self._measure_distances(codes)))
        fit = min(self._fit_grid(distances, y_true, weights), key=lambda fit: round(fit.error, 6))
        slope, intercept = _fit_slope(objective, fit.held_out, y_true, weights)
        # A self-normalized score test, which a few outliers or large weights cannot pass.
        residuals = y_true - np.average(y_true, axis=0, weights=weights)
        products = weights * (residuals * fit.held_out).sum(axis=1)
        self.z_score = round(float(products.sum() / (np.linalg.norm(products) + 1e-9)), 6)
        self._gamma, self._coefficients = fit.gamma, slope * fit.coefficients
        # No row's score depends on its own label, so that the next stage fits true residuals.
        self.held_out_scores = self._shrink_scores(slope * fit.held_out)
        self.held_out_labels = objective.predict(slope * fit.held_out + intercept)

    def predict(self, codes: Array) -> Array:
        chunks = self._measure_distances(codes)
        scores = [np.exp(-self._gamma * chunk) @ self._coefficients for chunk in chunks]
        return self._shrink_scores(np.vstack(scores))

    def _measure_distances(self, codes: Array) -> Iterator[Array]:
        for chunk in np.array_split(codes, 1 + len(codes) // _CHUNK_SIZE):
            yield compute_squared_distances(self._embedding.transform(chunk), self._landmarks)

    def _shrink_scores(self, scores: Array) -> Array:
        if self._objective.class_count > 2:
            scores = (scores - scores.max(axis=1, keepdims=True)).clip(-_MAX_SCORE) + _MAX_SCORE / 2
        elif self._objective.class_count:
            scores = scores.clip(-_MAX_SCORE, _MAX_SCORE)
        rounded: Array = np.rint(_RESOLUTION * self._config.kernel_weight * scores) / _RESOLUTION
        return rounded

    def _fit_grid(self, distances: Array, y_true: Array, weights: Array) -> Iterator[_Fit]:
        """One eigendecomposition per bandwidth serves all ridge penalties."""
        mean, count = np.average(y_true, axis=0, weights=weights), distances.shape[1]
        centered = y_true - mean
        bounds = (-mean, 1 - mean) if self._objective.class_count else (None, None)
        for gamma in np.array(self._config.kernel_gammas) / (distances.mean() or 1.0):
            kernel = np.exp(-gamma * distances)
            whitening = np.linalg.inv(
                np.linalg.cholesky(kernel[:count] + _JITTER * np.eye(count))
            ).T
            weighted = kernel * np.sqrt(weights)[:, None]
            eigenvalues, rotation = np.linalg.eigh(
                whitening.T @ (weighted.T @ weighted) @ whitening
            )
            basis = whitening @ rotation
            features = kernel @ basis
            moments, squares = features.T @ (weights[:, None] * centered), features**2
            for ridge in self._config.kernel_ridges:
                inverse = 1 / (eigenvalues.clip(0) + ridge)[:, None]
                leverages = (weights[:, None] * (squares @ inverse)).clip(max=1 - _JITTER)
                held_out = (features @ (inverse * moments) - leverages * centered) / (1 - leverages)
                error = weights @ ((held_out.clip(*bounds) - centered) ** 2).sum(axis=1)
                yield _Fit(error / len(weights), gamma, basis @ (inverse * moments), held_out)


def _fit_slope(
    objective: Objective, values: Array, y_true: Array, weights: Array
) -> tuple[float, Array]:
    """The slope and intercept that turn `values` into scores (Platt scaling)."""
    slope, intercept = 0.0, objective.fit_intercept(y_true, weights)
    for _ in range(_NEWTON_STEPS):
        y_pred = objective.predict(slope * values + intercept)
        grad_hess = objective.compute_grad_hess(y_pred, y_true, weights)
        gradients, hessians = grad_hess[:, ::2], grad_hess[:, 1::2]
        totals = hessians.sum(axis=0) + 1
        means = (hessians * values).sum(axis=0) / totals
        step = (gradients * (values - means)).sum() / (
            (hessians * (values - means) ** 2).sum() + 0.01
        )
        slope, intercept = slope + step, intercept + gradients.sum(axis=0) / totals - step * means
    return max(float(slope), 0.0), intercept
