"""Select formulas by minimum description length, in boosted trees that also test the columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.derivation.config import DerivationConfig
from rulewright.induce.derivation.formula_space import FormulaSpace
from rulewright.induce.derivation.formulas import Formula
from rulewright.induce.derivation.operands import DATE_KINDS, Operand
from rulewright.induce.determinism import quantize_for_exact_sum
from rulewright.induce.distillation.literal_space import MAX_MASK_BINS, Literal, LiteralSpace
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.distillation.refinement import ColumnBins, find_best_refinements
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.binning import bin_numbers

_MIN_NODE_ROWS = 20
_MAX_STEP = 4.0  # In log-odds or standard deviations.
_MIN_VARIANCE = 0.01  # Of the residuals of a standardized target.


@dataclass
class _FormulaBins:
    bin_counts: Array
    is_nominal: Array
    has_missing: Array
    literal_lengths: Array


class _Split(NamedTuple):
    gain: float  # In nats, net of the description length.
    goes_left: Array
    formula: Formula | None = None


class FormulaSearch:
    def __init__(
        self, table: BinnedDataset, operands: Sequence[Operand], config: DerivationConfig
    ) -> None:
        self._config, self._space, self._target = config, LiteralSpace(table, []), table.target
        self._objective = Objective(len(self._target.classes))
        self._y_true = self._objective.encode_target(self._target)
        intercept = self._objective.fit_intercept(self._y_true, self._target.weights)
        self._scores = np.tile(intercept, (len(table), 1))
        self._update_stats()
        self._column_indices = {column.name: index for index, column in enumerate(table.columns)}
        self._columns = np.arange(len(table.columns))
        self._condition_length = math.log(len(table.columns) * 2 * config.bin_count)
        self._formula_space = FormulaSpace(self._limit_operands(operands), config)
        self._formula_codes: dict[Formula, tuple[Array, int]] = {}
        self._selected: list[Formula] = []
        self._has_signal = False

    def select_formulas(self) -> list[Formula]:
        """The formulas that the trees test."""
        config = self._config
        for _ in range(config.round_count if len(self._formula_space) else 0):
            leaves = list(self._grow_tree(np.arange(len(self._scores)), config.tree_depth))
            if len(leaves) == 1 or len(self._selected) == config.max_formulas:
                break
            for rows in leaves:
                hessian = self._hessians[rows].sum(axis=0) + config.ridge
                step = self._stats[rows, ::2].sum(axis=0) / hessian
                self._scores[rows] += config.learning_rate * step.clip(-_MAX_STEP, _MAX_STEP)
            self._update_stats()
        return self._selected

    def _update_stats(self) -> None:
        """`_stats` interleaves the gradients with their variances.

        A variance is the mean of the model's and the squared gradient. With the model's alone, an
        outlier or a few rows of a rare class would be significant.
        """
        weights, y_pred = self._target.weights, self._objective.predict(self._scores)
        stats = self._objective.compute_grad_hess(y_pred, self._y_true, weights)
        self._hessians, noise = stats[:, 1::2].copy(), 1.0
        if not self._target.classes:
            noise = np.average((y_pred - self._y_true)[:, 0] ** 2, weights=weights) + _MIN_VARIANCE
        stats[:, 1::2] = (noise * weights[:, None] * self._hessians + stats[:, ::2] ** 2) / 2
        self._stats = quantize_for_exact_sum(stats)

    def _limit_operands(self, operands: Sequence[Operand]) -> Sequence[Operand]:
        """Prefer dates, then the columns with the best splits."""
        if len(operands) <= self._config.max_operands:
            return operands
        rows, columns = np.arange(len(self._scores)), self._get_column_indices(operands)
        gains, _ = self._search_columns(self._space, self._space.codes, rows, columns, rows)
        gains[[operand.quantity in DATE_KINDS for operand in operands]] = np.inf
        order = np.argsort(-gains, kind="stable")
        return [operands[index] for index in order[: self._config.max_operands]]

    def _grow_tree(self, rows: Array, depth: int) -> Iterator[Array]:
        """Yield the rows of each leaf, and select the formulas of the splits."""
        if not depth or len(rows) < _MIN_NODE_ROWS or (split := self._find_split(rows)).gain <= 0:
            yield rows
            return
        if split.formula and split.formula not in self._selected:
            self._selected.append(split.formula)
        for side in (split.goes_left, ~split.goes_left):
            yield from self._grow_tree(rows[side[rows]], depth - 1)

    def _find_split(self, rows: Array) -> _Split:
        best = self._find_column_split(rows, self._columns, rows)
        if len(self._selected) == self._config.max_formulas:
            return best
        null_gain = self._config.null_class_length * max(len(self._target.classes) - 2, 0)
        self._has_signal |= bool(self._selected) or best.gain > null_gain
        min_gain = 0.0 if self._has_signal else null_gain + self._config.null_margin
        shortlist = self._formula_space.shortlist_pairs(rows, self._stats[rows, ::2])
        formulas, previous_gain = [*self._selected, *shortlist], 0.0
        while formulas:
            split = self._find_formula_split(formulas, rows)
            if split.formula is None or split.gain <= previous_gain:
                break
            if split.formula in self._selected:
                best = split if split.gain > best.gain else best
            elif split.gain > max(self._config.min_gain_ratio * best.gain, min_gain):
                rival_gain = self._find_conjunction_gain(split.formula.operands, rows)
                best = split if split.gain > rival_gain else best
            formulas = list(self._formula_space.extend_formula(split.formula))
            previous_gain = split.gain
        return best

    def _find_column_split(self, rows: Array, columns: Array, node_rows: Array) -> _Split:
        """The best subset of `rows`, by one of `columns`, against the rest of `node_rows`."""
        space = self._space
        gains, masks = self._search_columns(space, space.codes, rows, columns, node_rows)
        index = gains.argmax()
        literal = Literal(columns.item(index), masks.item(index))
        return _Split(gains[index], literal.unpack_mask()[space.codes[:, literal.column]])

    def _find_conjunction_gain(self, operands: Sequence[Operand], rows: Array) -> float:
        """The gain of two conditions on `operands`, which a formula would only approximate."""
        columns = self._get_column_indices(operands)
        goes_left = self._find_column_split(rows, columns, rows).goes_left[rows]
        sides = rows[goes_left], rows[~goes_left]
        gain = max(self._find_column_split(side, columns, rows).gain for side in sides)
        return gain - self._condition_length

    def _find_formula_split(self, formulas: list[Formula], rows: Array) -> _Split:
        columns, counts = zip(*map(self._bin_formula, formulas), strict=True)
        codes, bin_counts = np.column_stack(columns), np.array(counts)
        lengths = np.full((len(formulas), MAX_MASK_BINS + 1, 2), self._condition_length)
        has_missing = codes.max(axis=0) == bin_counts
        bins = _FormulaBins(bin_counts, np.zeros(len(formulas), bool), has_missing, lengths)
        gains, masks = self._search_columns(bins, codes, rows, np.arange(len(formulas)), rows)
        for index, formula in enumerate(formulas):
            if formula not in self._selected:
                gains[index] -= self._formula_space.compute_length(formula, len(self._columns))
        literal = Literal(index := int(gains.argmax()), masks.item(index))
        return _Split(gains[index], literal.unpack_mask()[columns[index]], formulas[index])

    def _search_columns(
        self, bins: ColumnBins, codes: Array, rows: Array, columns: Array, node_rows: Array
    ) -> tuple[Array, Array]:
        total, ridge = self._stats[node_rows].sum(axis=0) + 1e-9, self._config.ridge
        return find_best_refinements(bins, codes, rows, self._stats, columns, total, ridge, 1.0)

    def _get_column_indices(self, operands: Sequence[Operand]) -> Array:
        return np.array([self._column_indices[operand.variable.name] for operand in operands])

    def _bin_formula(self, formula: Formula) -> tuple[Array, int]:
        """The bin index of each row, and the bin count."""
        if formula not in self._formula_codes:
            codes = np.empty(len(self._y_true), np.uint16)
            values = formula.estimate_values([o.variable.values for o in formula.operands])
            lows, _ = bin_numbers(values, self._config.bin_count, codes)
            self._formula_codes[formula] = codes.astype(np.uint8), len(lows)
        return self._formula_codes[formula]
