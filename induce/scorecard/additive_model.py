"""An additive model over rule degrees, fitted by ridge-penalized Newton steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.scorecard.inverse_hessian import InverseHessian
from rulewright.induce.scorecard.rule_space import Product, RuleSpace

_MAX_STEP = 4.0  # Newton steps diverge where a probability is near 0.
_CONVERGENCE_TOLERANCE = 0.02  # A loss reduction, in nats.


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """Rule 0 is the intercept, which has no literals. `points` are the coefficients."""

    space: RuleSpace
    rules: tuple[Product, ...]
    degrees: Array  # (rules, rows)
    points: Array  # (rules, outputs)
    signs: Array  # (rules,): the required sign of a rule's points, or 0.
    hessian: InverseHessian

    @staticmethod
    def from_intercept(space: RuleSpace, ridge: float) -> AdditiveModel:
        data, degrees = space.data, space.compute_degrees(())[None]
        intercept = data.objective.fit_intercept(data.y_true, data.weights)[None]
        hessian = InverseHessian.from_degrees(degrees, np.ones(data.y_true.shape), ridge)
        model = AdditiveModel(space, ((),), degrees, intercept, np.zeros(1), hessian)
        return model.recompute_hessian()

    @property
    def data(self) -> DistillationSet:
        return self.space.data

    @property
    def ridge(self) -> float:
        return self.hessian.ridge

    @cached_property
    def y_pred(self) -> Array:
        return self.data.objective.predict(self.degrees.T @ self.points)

    @cached_property
    def loss(self) -> float:
        data = self.data
        ridge_penalty = self.ridge * float((self.points[1:] ** 2).sum()) / 2
        return data.objective.compute_loss(self.y_pred, data.y_true, data.weights) + ridge_penalty

    @cached_property
    def grad_hess(self) -> Array:
        data = self.data
        return data.objective.compute_grad_hess(self.y_pred, data.y_true, data.weights)

    @cached_property
    def rule_grad_hess(self) -> Array:
        sums: Array = self.degrees @ self.grad_hess
        return sums

    @property
    def point_gradients(self) -> Array:
        """(rules, outputs): the negative gradient of `loss`."""
        gradients = self.rule_grad_hess[:, ::2].copy()
        gradients[1:] -= self.ridge * self.points[1:]
        return gradients

    def recompute_hessian(self) -> AdditiveModel:
        row_hessians = np.asfortranarray(self.grad_hess[:, 1::2])
        hessian = InverseHessian.from_degrees(self.degrees, row_hessians, self.ridge)
        return replace(self, hessian=hessian)

    def refresh_if_stale(self) -> AdditiveModel:
        return self.recompute_hessian() if self.hessian.is_stale else self

    def replace_rules(self, rules: Sequence[Product]) -> AdditiveModel:
        """Substitute similar `rules`. The points stay, and `hessian` becomes approximate."""
        degrees = np.array([self.space.compute_degrees(rule) for rule in rules])
        return replace(self, rules=tuple(rules), degrees=degrees)

    def with_space(self, space: RuleSpace) -> AdditiveModel:
        """The same model on the rows of `space`. `hessian` must be recomputed before use."""
        return replace(self, space=space).replace_rules(self.rules)

    def add_to_points(self, steps: Array) -> AdditiveModel:
        points = self.points + steps
        points[points * self.signs[:, None] < 0] = 0
        return replace(self, points=points)

    def add_rule(self, rule: Product, sign: int) -> AdditiveModel:
        rule_degrees = self.space.compute_degrees(rule)
        return AdditiveModel(
            self.space,
            (*self.rules, rule),
            np.vstack([self.degrees, rule_degrees]),
            np.vstack([self.points, np.zeros(self.points.shape[1])]),
            np.append(self.signs, sign),
            self.hessian.add_rule(self.degrees, rule_degrees),
        )

    def remove_rule(self, index: int) -> AdditiveModel:
        """Remove the rule at `index`. The intercept absorbs its mean contribution."""
        kept = np.arange(len(self.rules)) != index
        points, hessians = self.points[kept], self.rule_grad_hess[:, 1::2]
        points[0] += self.points[index] * hessians[index] / hessians[0]
        rules = self.rules[:index] + self.rules[index + 1 :]
        hessian = self.hessian.remove_rule(index)
        degrees, signs = self.degrees[kept], self.signs[kept]
        return AdditiveModel(self.space, rules, degrees, points, signs, hessian)

    def fit_points(self, max_steps: int, trainable_mask: Array | None = None) -> AdditiveModel:
        """Take up to `max_steps` Newton steps with backtracking. `trainable_mask` limits them."""
        model = self
        if trainable_mask is None:
            trainable_mask = np.ones(self.points.shape, bool)
        for _ in range(max_steps):
            step = model.compute_newton_step(trainable_mask)
            step /= np.maximum(np.abs(step).max(axis=0) / _MAX_STEP, 1)
            for step_size in (1, 0.5, 0.2, 0.05):
                if (updated := model.add_to_points(step_size * step)).loss <= model.loss:
                    break
            else:
                break
            model, reduction = updated, model.loss - updated.loss
            if reduction < _CONVERGENCE_TOLERANCE * self.data.loss_scale:
                break
        return model

    def compute_wald_importance(self) -> Array:
        """(rules, outputs): the approximate loss increase without each coefficient."""
        variances = self.hessian.inverse.diagonal(0, 1, 2).T * self._step_scale**2
        importances: Array = self.points**2 / variances / 2
        return importances

    def compute_ablation_loss(self) -> Array:
        """(rules, classes): the loss increase without each coefficient, with no refit.

        Unlike the Wald approximation, it is exact for large coefficients, where the loss is flat.
        """
        data, increases = self.data, []
        for degrees, rule_points in zip(self.degrees, self.points, strict=True):
            rows = np.flatnonzero(degrees)
            points = degrees[rows, None] * rule_points
            normalizer = np.log(np.maximum(1 + self.y_pred[rows] * np.expm1(-points), 1e-300))
            increases.append(data.weights[rows] @ (data.y_true[rows] * points + normalizer))
        return np.array(increases)

    def estimate_gains(self, candidates: Array) -> tuple[Array, Array]:
        """For candidate rules: the approximate loss reduction, and the points that achieve it."""
        gradients = (candidates @ self.grad_hess)[:, ::2]
        hessians = (candidates**2 @ self.grad_hess)[:, 1::2]
        residuals = self.hessian.compute_residuals(self.degrees, candidates)
        points = gradients / (residuals * hessians + self.ridge)
        return (gradients * points).sum(axis=1) / 2, points

    @cached_property
    def _step_scale(self) -> Array:
        """The diagonal rescaling that corrects the stale `hessian` for the current predictions."""
        return np.sqrt(self.hessian.sums / (self.rule_grad_hess[:, 1::2] + self.ridge))

    def compute_newton_step(self, trainable_mask: Array) -> Array:
        gradients = self.point_gradients
        active = trainable_mask & ((self.points != 0) | (gradients * self.signs[:, None] >= 0))
        step = self.hessian.solve_step(self._step_scale * gradients, active)
        return np.asarray(self._step_scale * step)
