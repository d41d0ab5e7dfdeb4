"""The formulas that are valid for some operands, and their description lengths."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.derivation.config import DerivationConfig
from rulewright.induce.derivation.formulas import Formula
from rulewright.induce.derivation.operands import Operand, are_related, can_divide, can_subtract

_LOG_FLOOR = 0.03  # Relative to an operand's magnitude.


class FormulaSpace:
    def __init__(self, operands: Sequence[Operand], config: DerivationConfig) -> None:
        self._operands, self._config = operands, config
        self._values = np.column_stack([operand.clipped_values for operand in operands])
        floors = [_LOG_FLOOR * operand.magnitude for operand in operands]
        self._logs = np.log(np.maximum(self._values, floors))
        correlations, means = np.corrcoef(self._values.T).round(6), self._values.mean(axis=0)
        self._related: set[tuple[Operand, Operand]] = set()
        self._summable: set[tuple[Operand, Operand]] = set()
        # [operator of "+-/", left operand, right operand]
        self._is_valid = np.zeros((3, len(operands), len(operands)), bool)
        for (i, left), (j, right) in permutations(enumerate(operands), 2):
            if are_related(left, right, correlations.item(i, j)):
                self._related.add((left, right))
            if can_subtract(left, right, correlations.item(i, j)):
                self._is_valid[1, i, j] = (means[i], j) > (means[j], i)  # Mostly positive.
                if left.can_be_added:
                    self._summable.add((left, right))
                    self._is_valid[0, i, j] = i < j
            self._is_valid[2, i, j] = can_divide(left, right)
        self._pairs = np.argwhere(self._is_valid)

    def __len__(self) -> int:
        """The number of formulas with one operator."""
        return len(self._pairs)

    def compute_length(self, formula: Formula, column_count: int) -> float:
        """The nats by which choosing `formula` exceeds choosing one of `column_count` columns."""
        config, (first, *others) = self._config, formula.operands
        length = max(math.log(len(self) / column_count), 0) + config.operator_length * len(others)
        length += (len(others) - 1) * math.log(3 * len(self._operands))
        return length + config.unrelated_length * ((first, others[-1]) not in self._related)

    def shortlist_pairs(self, rows: Array, gradients: Array) -> list[Formula]:
        """The formulas with one operator that best fit the `gradients` of `rows` linearly.

        A ratio is a difference of logarithms, so two covariance matrices score all pairs.
        """
        scores = [
            *_score_pairs(self._values[rows], gradients, (1, -1)),
            *_score_pairs(self._logs[rows], gradients, (-1,)),
        ]
        order = np.argsort(-np.array(scores)[self._is_valid].round(6), kind="stable")
        return [
            Formula(self._operands[left], (("+-/"[operator], self._operands[right]),))
            for operator, left, right in self._pairs[order[: self._config.shortlist_size]].tolist()
        ]

    def extend_formula(self, formula: Formula) -> Iterator[Formula]:
        """The formulas with one more operand, which measures the same quantity as the summands."""
        if len(formula.steps) >= self._config.max_operators or not formula.first.can_be_added:
            return
        summands = formula.operands[:-1] if formula.is_ratio else formula.operands
        is_related_ratio = (formula.first, formula.operands[-1]) in self._related
        for operand in self._operands:
            if operand in formula.operands or not is_related_ratio:
                continue
            pairs = {(summand, operand) for summand in summands}
            if pairs <= self._summable:
                yield from (formula.insert_step(operator, operand) for operator in "+-")
            if pairs <= self._related and operand.can_be_denominator and not formula.is_ratio:
                yield formula.insert_step("/", operand)


def _score_pairs(values: Array, gradients: Array, signs: Sequence[int]) -> Iterator[Array]:
    """Per sign, [i, j] is the sum of squares of `gradients` that column i + sign * j explains."""
    centered = values - values.mean(axis=0)
    products = centered.T @ gradients
    matrices = products @ products.T, centered.T @ centered
    for sign in signs:
        explained, variance = (
            np.add.outer(matrix.diagonal(), matrix.diagonal()) * (1 + 1e-9) + 2 * sign * matrix
            for matrix in matrices
        )
        yield explained / np.maximum(variance, 1e-300)
