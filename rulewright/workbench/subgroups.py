"""Find conjunctions on whose rows a response is high: CART's nodes, and fuzzy terms."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset, bin_dataset
from rulewright.induce.tree.binary import BinarySplitter
from rulewright.induce.tree.grower import Grower, StoppingCriteria
from rulewright.induce.tree.rules import iter_paths
from rulewright.induce.tree.samples import NodeSamples, partition_samples
from rulewright.ruleset.ast import NUMBER, Condition, IsTerm, Term
from rulewright.runtime.backends.array.vector_evaluator import compute_memberships

_MAX_DEPTH = 3
_MAX_ROWS = 50_000
_MIN_LEAF = 5
_MIN_LEAF_FRACTION = 0.005


class Subgroup(NamedTuple):
    conditions: tuple[Condition, ...]
    rows: Array  # Indices into the whole table.
    weights: Array  # For each of `rows`.
    total: float  # The weighted sum of the response.

    @property
    def z_score(self) -> float:
        """Up to a constant factor, for a response with a null mean of 0."""
        return self.total / (float(self.weights.sum()) ** 0.5 or 1)

    def compute_mean(self, values: Array) -> float:
        return float(np.average(values[self.rows], weights=self.weights))


class SubgroupFinder:
    """Searches a sample of the rows with positive `weights`. `terms` is by variable name."""

    def __init__(
        self, variables: Sequence[Variable], terms: Mapping[str, tuple[Term, ...]], weights: Array
    ) -> None:
        rows = np.flatnonzero(weights)
        if rows.size > _MAX_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MAX_ROWS, replace=False))
        self._rows, self._weights, self._terms = rows, weights[rows], terms
        self._variables = [variable.take(rows) for variable in variables]
        self._incomplete_names = {v.name for v in self._variables if v.is_missing.any()}

    def find_conjunctions(self, response: Array) -> Iterator[Subgroup]:
        """Each node of one shallow tree, and a greedy conjunction of terms with its prefixes."""
        if self._rows.size < 2 * _MIN_LEAF:
            return
        yield from self._grow_tree(self._bin_response(response), response, _MAX_DEPTH)
        best = self._build_subgroup((), slice(None), self._weights, response)
        for _ in range(_MAX_DEPTH):
            if not (extensions := list(self._extend_with_terms(best, response))):
                return
            yield (best := max(extensions, key=lambda subgroup: subgroup.z_score))

    def find_single_conditions(self, response: Array) -> Iterator[Subgroup]:
        """Both branches of each variable's best split, and each term."""
        if self._rows.size < 2 * _MIN_LEAF:
            return
        table = self._bin_response(response)
        for index in range(len(table.columns)):
            yield from self._grow_tree(table.select_columns([index]), response, 1)
        root = self._build_subgroup((), slice(None), self._weights, response)
        yield from self._extend_with_terms(root, response)

    def _bin_response(self, response: Array) -> BinnedDataset:
        target = Variable("response", NUMBER, response[self._rows])
        dataset = Dataset(self._variables, target, self._weights)
        return bin_dataset(dataset)

    def _grow_tree(self, table: BinnedDataset, response: Array, depth: int) -> Iterator[Subgroup]:
        splitter = BinarySplitter(min_leaf=max(_MIN_LEAF, _MIN_LEAF_FRACTION * len(table)))
        root = Grower(splitter, StoppingCriteria(depth)).grow(table)
        samples = {root: NodeSamples.from_table(table)}
        for node, path in iter_paths(root, table):
            if node.split:
                subsets = partition_samples(table, samples[node], node.split)
                samples.update(zip(node.children, subsets, strict=True))
            # Without missing values in the data, `or missing` would be arbitrary.
            conditions = tuple(
                c if c.names[0] in self._incomplete_names else Condition(c.test) for c in path
            )
            if conditions:
                indices = samples[node].rows
                yield self._build_subgroup(conditions, indices, self._weights[indices], response)

    @cached_property
    def _memberships(self) -> dict[Condition, Array]:
        return {
            Condition(IsTerm(variable.name, term.name)): np.where(variable.is_missing, 0, degrees)
            for variable in self._variables
            if (terms := self._terms.get(variable.name))
            for term, degrees in zip(
                terms, compute_memberships(terms, variable.values), strict=True
            )
        }

    def _extend_with_terms(self, parent: Subgroup, response: Array) -> Iterator[Subgroup]:
        tested_names = {condition.names for condition in parent.conditions}
        for condition, degrees in self._memberships.items():
            if condition.names not in tested_names and (weights := parent.weights * degrees).any():
                conditions = (*parent.conditions, condition)
                yield self._build_subgroup(conditions, slice(None), weights, response)

    def _build_subgroup(
        self,
        conditions: tuple[Condition, ...],
        indices: Array | slice,
        weights: Array,
        response: Array,
    ) -> Subgroup:
        rows = self._rows[indices]
        return Subgroup(conditions, rows, weights, float(weights @ response[rows]))
