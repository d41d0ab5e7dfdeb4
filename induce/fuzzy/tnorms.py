"""T-norm conjunction of clause memberships into rule degrees, and its gradient."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.ruleset.ast import DEFAULT_FLOOR, TNorm

_PRODUCT, _MIN, _LUKASIEWICZ = range(3)
_CODES = {"product": _PRODUCT, "min": _MIN, "lukasiewicz": _LUKASIEWICZ}
_RULE_BATCH_SIZE = 16


class TNormEvaluator:
    """`memberships` has shape (clauses, rows), and `degrees` has shape (rules, rows)."""

    def __init__(self, tnorm: TNorm, rule_clauses: Sequence[Sequence[int]]) -> None:
        self._tnorm, self._starts = _CODES[tnorm], np.cumsum([0, *map(len, rule_clauses)])
        self._clauses = np.fromiter(chain(*rule_clauses), np.int64)

    def compute_degrees(self, memberships: Array) -> Array:
        """Degrees at or below DEFAULT_FLOOR become 0."""
        return _apply_tnorm(self._tnorm, self._starts, self._clauses, memberships)

    def sum_by_degree(self, memberships: Array, stats: Array) -> Array:
        """Compute `degrees @ stats` in batches of rules that fit in the CPU cache."""
        sums = np.empty((len(self._starts) - 1, stats.shape[1]))
        for start in range(0, len(sums), _RULE_BATCH_SIZE):
            starts = self._starts[start : start + _RULE_BATCH_SIZE + 1]
            degrees = _apply_tnorm(self._tnorm, starts, self._clauses, memberships)
            sums[start : start + _RULE_BATCH_SIZE] = degrees @ stats
        return sums

    def backward(self, memberships: Array, degrees: Array, upstream: Array) -> Array:
        """Map the gradient with respect to `degrees` to that with respect to `memberships`."""
        return _backpropagate(
            self._tnorm, self._starts, self._clauses, memberships, degrees, upstream
        )


@kernel
def _apply_tnorm(tnorm: int, starts: Array, clauses: Array, memberships: Array) -> Array:
    degrees = np.empty((starts.size - 1, memberships.shape[1]), np.float64)
    for rule in range(starts.size - 1):
        degree = degrees[rule]
        degree[:] = 1.0
        for clause in clauses[starts[rule] : starts[rule + 1]]:
            for row in range(degree.size):
                a, b = degree[row], memberships[clause, row]
                result = a * b if tnorm == _PRODUCT else min(a, b) if tnorm == _MIN else a + b - 1
                degree[row] = result if result > DEFAULT_FLOOR else 0.0
    return degrees


@kernel
def _backpropagate(
    tnorm: int, starts: Array, clauses: Array, memberships: Array, degrees: Array, upstream: Array
) -> Array:
    gradient = np.zeros(memberships.shape, np.float64)
    for rule in range(starts.size - 1):
        for clause in clauses[starts[rule] : starts[rule + 1]]:
            for row in range(memberships.shape[1]):
                degree, factor = degrees[rule, row], memberships[clause, row]
                slope = degree / factor if tnorm == _PRODUCT else tnorm != _MIN or factor == degree
                gradient[clause, row] += upstream[rule, row] * (slope if degree else 0.0)
    return gradient
