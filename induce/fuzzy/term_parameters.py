"""An unconstrained, order-preserving parameterization of the learned fuzzy partitions."""

from collections.abc import Callable

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.fuzzy.linguistic_variables import LearnedVariable, LinguisticVariable
from rulewright.induce.fuzzy.partition import FuzzyPartition, compute_transition
from rulewright.induce.fuzzy.rulebase import RuleBase
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset

BackwardFunction = Callable[[Array], Array]  # Maps an output gradient to the input gradient.

_SHIFT_SCALE = 0.5  # The shift per unit parameter, in widths of the partition's first edge.


class _NormalizedPartition:
    """A partition in coordinates where its first knot is 0 and its first edge has width 1.

    Its factors are a shift, a scale per knot interval and, for sigmoids, a width scale. Empty
    intervals stay empty, so triangles stay triangles. `centers` and `widths` are the matrices that
    map the factors to each edge's center and width.
    """

    def __init__(self, partition: FuzzyPartition) -> None:
        self.partition, knots = partition, np.ravel(partition.edges)
        self.origin = knots[0]
        self.unit = 4 / partition.slope if partition.slope else knots[1] - knots[0]
        self.spans = np.r_[_SHIFT_SCALE, np.diff(knots) / self.unit]
        knots = np.tri(len(knots)) * self.spans
        if partition.slope:
            self.centers = np.c_[knots, np.zeros(len(knots))]
            self.widths = np.c_[np.zeros_like(knots), np.ones(len(knots))]
        else:
            self.centers, self.widths = (knots[::2] + knots[1::2]) / 2, knots[1::2] - knots[::2]

    def apply_factors(self, factors: Array) -> FuzzyPartition:
        knots = self.origin + self.unit * (self.spans * factors[: len(self.spans)]).cumsum()
        slope = self.partition.slope / factors.item(-1)
        return FuzzyPartition.from_edges(knots.reshape(len(self.partition.edges), -1), slope)


class TermParameters:
    """The parameter vector concatenates each partition's shift and log scales."""

    def __init__(self, base: RuleBase) -> None:
        self._variables = base.variables
        self._partitions = {
            index: _NormalizedPartition(variable.partition)
            for index in base.used_terms
            if isinstance(variable := base.variables[index], LearnedVariable)
        }
        parts = self._partitions.items()
        self._is_sigmoid = any(part.partition.slope for _, part in parts)
        self._edge_columns = np.array([index for index, part in parts for _ in part.centers])
        self._edge_partitions = np.unique(self._edge_columns, return_inverse=True)[1]
        self._factor_columns = np.array([index for index, part in parts for _ in part.centers.T])
        self._is_shift = np.diff(self._factor_columns, prepend=-1) > 0
        shape = len(self._edge_columns), len(self._factor_columns)
        self._centers, self._widths = np.zeros((2, *shape))
        for index, part in parts:
            submatrix = np.ix_(self._edge_columns == index, self._factor_columns == index)
            self._centers[submatrix], self._widths[submatrix] = part.centers, part.widths
        self.is_width: Array = self._widths.sum(axis=0) > 0  # Per parameter.
        # A term range's membership is its rising transition minus its falling transition.
        self._signs = np.zeros((len(base.clauses), len(self._edge_columns)))
        self._intercepts = np.zeros((len(base.clauses), 1))  # 1 if there is no rising edge.
        # For each clause without learned edges: its column index and per-bin degrees.
        self._fixed: dict[int, tuple[int, Array]] = {}
        for clause, (index, terms) in enumerate(base.clauses):
            if index in self._partitions:
                edges, signs = np.flatnonzero(self._edge_columns == index), self._signs[clause]
                signs[edges[: terms[0]][-1:]], signs[edges[terms[-1] :][:1]] = 1, -1
                self._intercepts[clause] = terms[0] == 0
            else:
                memberships = base.variables[index].memberships
                self._fixed[clause] = index, memberships[list(terms)].sum(axis=0)

    def load_batch(self, table: BinnedDataset, rows: Array) -> tuple[Array, Array]:
        """Return the normalized values of `rows`, and their degrees in the fixed clauses."""
        values = np.empty((len(self._partitions), len(rows)))
        for normalized, (index, part) in zip(values, self._partitions.items(), strict=True):
            normalized[:] = (table.columns[index].variable.values[rows] - part.origin) / part.unit
        fixed = np.empty((len(self._fixed), len(rows)))
        for degrees, (index, bin_degrees) in zip(fixed, self._fixed.values(), strict=True):
            degrees[:] = bin_degrees[table.columns[index].codes[rows]]
        return values.clip(-1e100, 1e100), fixed

    def forward(
        self, parameters: Array, values: Array, fixed: Array
    ) -> tuple[Array, BackwardFunction]:
        """Return the (clauses, rows) degrees and their backward function."""
        factors = self._compute_factors(parameters)
        centers, widths = self._centers @ factors, self._widths @ factors
        values = values[self._edge_partitions]
        distances = (values - centers[:, None]) / widths[:, None]
        if self._is_sigmoid:
            transitions = compute_transition(4 * distances, is_sigmoid=True)
            derivatives = 4 * transitions * (1 - transitions)
        else:
            transitions = compute_transition(0.5 + distances, is_sigmoid=False)
            # Initial knots equal data values; the margin makes their side independent of rounding.
            derivatives = (abs(distances) < 0.5 - 1e-9).astype(float)
        if (missing := np.isnan(values)).any():
            transitions[missing] = derivatives[missing] = distances[missing] = 0
            means = transitions.sum(axis=1) / (~missing).sum(axis=1).clip(1)
            transitions += missing * means[:, None]

        def backward(grad_degrees: Array) -> Array:
            grad_distances = self._signs.T @ grad_degrees * derivatives
            grad_centers = -grad_distances.sum(axis=1) / widths
            grad_widths = -np.vecdot(grad_distances, distances) / widths
            grad_factors: Array = grad_centers @ self._centers + grad_widths @ self._widths
            return grad_factors * np.where(self._is_shift, 1, factors)

        degrees = self._intercepts + self._signs @ transitions
        degrees[list(self._fixed)] = fixed
        return degrees, backward

    def build_variables(self, parameters: Array) -> list[LinguisticVariable]:
        variables, factors = list(self._variables), self._compute_factors(parameters)
        for index, part in self._partitions.items():
            old = variables[index]
            partition = part.apply_factors(factors[self._factor_columns == index])
            variables[index] = LearnedVariable(old.column, old.bin_weights, partition)
        return variables

    def _compute_factors(self, parameters: Array) -> Array:
        return np.where(self._is_shift, parameters, np.exp(parameters))
