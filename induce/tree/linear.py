"""Oblique splits: a threshold on a linear combination of columns, from discriminant analysis."""

from dataclasses import dataclass

import numpy as np

from rulewright.core import limits, rounding
from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.tree.discriminant import (
    compute_category_scores,
    compute_discriminant_direction,
)
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.tree import RoutingTable
from rulewright.ruleset.ast import Linear, Predicate, ValueWeights

_MIN_COMPLETE_FRACTION = 0.9  # Of a node's rows, with no missing value in any summand.
_MIN_RELATIVE_EFFECT = 0.02  # Relative to the largest effect; smaller summands are dropped.
_MAX_MAGNITUDE = 1e100  # Beyond this, or its inverse, coefficients and squares may overflow.

# A column index with its coefficient or, for a discrete column, one score per category.
Summand = tuple[int, float | tuple[float, ...]]


@dataclass(frozen=True, slots=True)
class LinearTest:
    """The left branch takes sums up to `bound`. A sum is missing if any operand is."""

    summands: tuple[Summand, ...]
    bound: float = 0.0

    def compute_sums(self, table: BinnedDataset, rows: Array) -> Array:
        """Sum from left to right, as the runtime does, so that rounding is identical."""
        sums = np.zeros(len(rows))
        for column_index, coefficient in self.summands:
            column = table.columns[column_index]
            with np.errstate(invalid="ignore", over="ignore"):
                if isinstance(coefficient, tuple):
                    sums += np.array([*coefficient, np.nan])[column.codes[rows]]
                else:
                    sums += coefficient * column.variable.values[rows]
        return sums

    def compute_keys(self, table: BinnedDataset, rows: Array) -> tuple[Array, Array]:
        sums = self.compute_sums(table, rows)
        keys = np.where(np.isnan(sums), 2, sums > self.bound).astype(np.uint16)
        return keys, np.arange(len(rows), dtype=np.uint32)

    def compute_branch_weights(self, table: BinnedDataset) -> Array:
        return np.eye(2, 3)

    def build_routing(
        self, table: BinnedDataset, missing_weights: tuple[float, ...] = ()
    ) -> RoutingTable:
        return RoutingTable.from_branches(np.arange(3, dtype=np.uint16), missing_weights)

    def to_predicates(self, table: BinnedDataset) -> list[Predicate]:
        summands: list[tuple[str, float | ValueWeights]] = []
        for column_index, coefficient in self.summands:
            column = table.columns[column_index]
            if isinstance(coefficient, tuple):
                scores = zip(column.type.values, coefficient, strict=True)
                summands.append((column.name, tuple(pair for pair in scores if pair[1])))
            else:
                summands.append((column.name, coefficient))
        return [Linear(tuple(summands), "<=", self.bound), Linear(tuple(summands), ">", self.bound)]


def select_linear_columns(
    context: SplitContext, ranked_columns: list[int]
) -> tuple[list[int], Array]:
    """Greedily select usable `ranked_columns`; return them and the mask of complete rows."""
    rows, columns = context.samples.rows, []
    is_complete = np.ones(len(rows), bool)
    for column_index in ranked_columns[: limits.MAX_SUMMANDS]:
        column = context.table.columns[column_index]
        values = column.variable.values[rows]
        usable = is_complete & (
            values >= 0 if column.type.is_discrete else abs(values) < _MAX_MAGNITUDE
        )
        if (
            column.type.kind not in ("date", "time", "datetime")
            and usable.mean() >= _MIN_COMPLETE_FRACTION
        ):
            columns.append(column_index)
            is_complete = usable
    return sorted(columns), is_complete


def fit_linear_test(
    table: BinnedDataset, columns: list[int], rows: Array, counts: Array
) -> LinearTest:
    """Scale the numeric column of largest effect to 1, and round every summand to about 1%."""
    scores = [_score_categories(table.columns[index], rows, counts) for index in columns]
    values = np.array([table.columns[index].variable.values[rows] for index in columns], float)
    for column_values, code_scores in zip(values, scores, strict=True):
        if code_scores is not None:
            column_values[:] = code_scores[column_values.astype(np.intp)]
    values -= values[:, :1].copy()  # A constant becomes exactly 0.
    values -= np.average(values, 1, counts.sum(axis=1), keepdims=True)
    deviations = values.std(axis=1)
    is_varying = deviations > 1 / _MAX_MAGNITUDE
    if not is_varying.any():
        return LinearTest(())
    deviations[~is_varying] = np.inf
    effects = compute_discriminant_direction(values.T / deviations, counts) * is_varying
    selected = np.flatnonzero(abs(effects) > _MIN_RELATIVE_EFFECT * abs(effects).max()).tolist()
    reference = max(selected, key=lambda i: (scores[i] is None, abs(effects[i])))
    effects *= deviations[reference] / effects[reference]
    precision = abs(effects).max().item() / 100
    summands: list[Summand] = []
    for i in selected:
        coefficient, deviation = (effects[i] / deviations[i]).item(), deviations.item(i)
        if (code_scores := scores[i]) is None:
            summands.append(
                (columns[i], rounding.round_to_precision(coefficient, precision / deviation))
            )
        else:
            shifted = ((code_scores - code_scores[0]) * coefficient).tolist()
            summands.append(
                (columns[i], tuple(rounding.round_to_precision(s, precision) for s in shifted))
            )
    return LinearTest(tuple(summands))


def _score_categories(column: BinnedColumn, rows: Array, counts: Array) -> Array | None:
    """Return a score per category or rank, or None for a numeric column."""
    if not column.is_nominal:
        return column.highs if column.type.is_discrete else None
    category_counts, scores = (
        np.zeros((column.bin_count, counts.shape[1])),
        np.zeros(column.bin_count),
    )
    np.add.at(category_counts, column.codes[rows], counts)
    present = category_counts.any(axis=1)
    scores[present] = compute_category_scores(category_counts[present])
    return scores
