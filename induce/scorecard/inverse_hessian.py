"""The inverse Hessian of an additive model, with one block per output.

Inversion dominates the cost of a step, so adding or removing a rule is a rank-one update, until the
inverse is stale.
"""

from dataclasses import dataclass

import numpy as np

from rulewright.core.arrays import Array

_MAX_UPDATE_FRACTION = 0.12


def compute_gram_matrices(degrees: Array, row_hessians: Array) -> Array:
    """(outputs, rules, rules): the products of the rules' `degrees`, weighted for each output."""
    matrices = np.empty((row_hessians.shape[1], len(degrees), len(degrees)))
    for matrix, hessians in zip(matrices, row_hessians.T, strict=True):
        scaled = degrees * np.sqrt(hessians)
        np.matmul(scaled, scaled.T, out=matrix)
    return matrices


@dataclass(frozen=True, eq=False)
class InverseHessian:
    row_hessians: Array  # (rows, outputs), as of the last full inversion.
    ridge: float
    sums: Array  # (rules, outputs): `degrees @ row_hessians`, plus `ridge`.
    inverse: Array  # (outputs, rules, rules)
    update_count: int = 0

    @staticmethod
    def from_degrees(degrees: Array, row_hessians: Array, ridge: float) -> InverseHessian:
        matrix = compute_gram_matrices(degrees, row_hessians) + ridge * np.eye(len(degrees))
        sums = degrees @ row_hessians + ridge
        return InverseHessian(row_hessians, ridge, sums, np.linalg.inv(matrix))

    @property
    def is_stale(self) -> bool:
        return self.update_count > _MAX_UPDATE_FRACTION * len(self.sums)

    def compute_residuals(self, degrees: Array, candidates: Array) -> Array:
        """(candidates, outputs): the fraction of each candidate that `degrees` do not explain."""
        overlap = np.array(
            [degrees @ (candidates * hessians).T for hessians in self.row_hessians.T]
        )
        explained = (overlap * (self.inverse @ overlap)).sum(axis=1).T
        residuals: Array = np.maximum(
            1 - explained / (candidates**2 @ self.row_hessians + 1e-12), 0
        )
        return residuals

    def add_rule(self, degrees: Array, candidate: Array) -> InverseHessian:
        weighted = self.row_hessians.T * candidate
        overlap, corner = weighted @ degrees.T, weighted @ candidate + self.ridge
        projection = (self.inverse @ overlap[..., None])[..., 0]
        schur = np.maximum(corner - (overlap * projection).sum(axis=1), self.ridge)
        update = np.column_stack([projection, -np.ones(len(corner))]) / np.sqrt(schur)[:, None]
        inverse = update[:, :, None] * update[:, None]
        inverse[:, :-1, :-1] += self.inverse
        sums, update_count = (
            np.vstack([self.sums, overlap[:, 0] + self.ridge]),
            self.update_count + 1,
        )
        return InverseHessian(self.row_hessians, self.ridge, sums, inverse, update_count)

    def remove_rule(self, index: int) -> InverseHessian:
        pivot = self.inverse[:, index, [index]]
        update = np.delete(self.inverse[:, index], index, 1) / np.sqrt(pivot)
        inverse = np.delete(np.delete(self.inverse, index, 1), index, 2)
        inverse -= update[:, :, None] * update[:, None]
        sums = np.delete(self.sums, index, 0)
        return InverseHessian(self.row_hessians, self.ridge, sums, inverse, self.update_count)

    def solve_step(self, gradients: Array, active: Array) -> Array:
        """The Newton step of the points that are `active`. Both arguments are (rules, outputs)."""
        step = (self.inverse @ gradients.T[..., None])[..., 0]
        for output in np.flatnonzero(~active.all(axis=0)):
            fixed, inverse = ~active[:, output], self.inverse[output]
            multipliers = np.linalg.solve(inverse[np.ix_(fixed, fixed)], step[output, fixed])
            step[output] -= inverse[:, fixed] @ multipliers
        steps: Array = step.T * active
        return steps
