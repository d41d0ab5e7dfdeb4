"""Objectives of additive models: logistic, softmax or squared error.

`y_true` is (rows, outputs). Two classes have one output, the probability of the second; more
classes have one each; a numeric target has one, its standardized value.
"""

from dataclasses import dataclass

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.target import Target


@dataclass(frozen=True)
class Objective:
    class_count: int  # 0 for regression.

    @property
    def output_count(self) -> int:
        return self.class_count if self.class_count > 2 else 1

    def encode_target(self, target: Target) -> Array:
        if self.class_count > 2:
            return np.eye(self.class_count)[target.codes]
        return target.values[:, None]

    def expand_classes(self, y_true: Array) -> Array:
        """Expand a binary target's single output to (rows, 2). Other targets pass through."""
        return np.hstack([1 - y_true, y_true]) if self.class_count == 2 else y_true

    def predict(self, scores: Array) -> Array:
        if self.class_count > 2:
            odds: Array = scores - scores.max(axis=-1, keepdims=True)
            np.exp(odds, out=odds)  # In place: allocation costs as much as the computation.
            odds /= (odds @ np.ones(self.class_count))[..., None]
            return odds
        return 1 / (1 + np.exp(-scores.clip(-30, 30))) if self.class_count else scores

    def fit_intercept(self, y_true: Array, weights: Array) -> Array:
        """The constant scores of minimum loss."""
        if not self.class_count:
            return np.asarray(weights @ y_true / weights.sum())
        rates = (weights @ y_true + 0.5) / (weights.sum() + 1)
        return np.asarray(np.log(rates if self.class_count > 2 else rates / (1 - rates)))

    def compute_grad_hess(self, y_pred: Array, y_true: Array, weights: Array) -> Array:
        """(rows, 2 * outputs): each output's negative gradient, then its Hessian diagonal."""
        grad_hess = np.empty((len(y_pred), 2 * self.output_count))
        np.multiply(y_true - y_pred, weights[:, None], out=grad_hess[:, ::2])
        hessians = y_pred * (1 - y_pred) + 1e-9 if self.class_count else 1.0
        # Friedman's K / (K - 1) correction for the redundant degree of freedom of softmax.
        correction = self.class_count / (self.class_count - 1) if self.class_count > 2 else 1.0
        np.multiply(hessians, (correction * weights)[:, None], out=grad_hess[:, 1::2])
        return grad_hess

    def compute_loss(self, y_pred: Array, y_true: Array, weights: Array) -> float:
        if not self.class_count:
            return float(weights @ (y_pred - y_true)[:, 0] ** 2) / 2
        logs = self.expand_classes(y_pred) + 1e-300
        np.log(logs, out=logs)
        logs *= self.expand_classes(y_true)
        return -float((weights @ logs).sum())
