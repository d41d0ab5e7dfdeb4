"""Fuzzy ID3 (Umano et al. 1994): the split test, the splitter and MDL pruning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.fuzzy import gains as kernels
from rulewright.induce.fuzzy.linguistic_variables import (
    LinguisticVariable,
    TermIndices,
    UserVariable,
)
from rulewright.induce.fuzzy.losses import compute_impurity, compute_outputs, get_prior_weights
from rulewright.induce.fuzzy.rulebase import Premise
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.binary import GAIN_TOLERANCE
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.pruning import PruningPath
from rulewright.induce.tree.tree import ColumnTest, Node, Split
from rulewright.ruleset.ast import Predicate


@dataclass(frozen=True, slots=True, eq=False)
class FuzzySplitTest(ColumnTest):
    """Branch i receives each row weighted by its membership in the terms `groups[i]`."""

    variable: LinguisticVariable
    groups: tuple[TermIndices, ...]
    degrees: Array  # (groups, bins + 1), conditional on the ancestors' tests of the column.

    def compute_branch_weights(self, table: BinnedDataset) -> Array:
        weights = self.degrees.copy()
        weights[:, -1] = 0
        return weights

    def to_predicates(self, table: BinnedDataset) -> list[Predicate]:
        return [self.variable.build_test(group) for group in self.groups]


def extract_premise(node: Node) -> Premise:
    """Return the last clause on each column along the path to `node`, in order of first test."""
    clauses = []
    while (parent := node.parent) and parent.split:
        split_test = parent.split.test
        assert isinstance(split_test, FuzzySplitTest)
        clauses.append((split_test.column, split_test.groups[parent.children.index(node)]))
        node = parent
    return tuple(dict(reversed(clauses)).items())


@dataclass(frozen=True, eq=False)
class FuzzySplitter:
    """Select the split of maximum gain. Ties go to the first column.

    A split has one branch per term or, if `binary`, bisects the column's remaining terms. With
    `crisp`, a value belongs only to its maximum-membership term. Gain is in bits per row or, for
    regression, the fraction of the node's variance that is explained.
    """

    variables: Sequence[LinguisticVariable]
    binary: bool
    crisp: bool
    min_gain: float
    min_branch: float = 0  # The minimum weight on each side of a binary split.
    _splits: dict[tuple[int, tuple[TermIndices, ...]], Split] = field(default_factory=dict)

    def __call__(self, context: SplitContext) -> Split | None:
        remaining = dict(extract_premise(context.node))
        gains, cuts, order = self.compute_gains(context, remaining)
        index = int((gains >= gains[gains.argmax()] - GAIN_TOLERANCE).argmax())
        if gains[index] <= max(self.min_gain - GAIN_TOLERANCE, GAIN_TOLERANCE):
            return None
        terms = remaining.get(index, range(self._term_counts.item(index)))
        below = order[index, : cuts[index]].tolist()
        groups = _bisect_terms(terms, below) if below else tuple(zip(terms))
        if (key := (index, groups)) not in self._splits:
            self._splits[key] = self._build_split(*key)
        return self._splits[key]

    def compute_gains(
        self, context: SplitContext, remaining: dict[int, TermIndices]
    ) -> tuple[Array, Array, Array]:
        """Return per column the gain, the term count below its binary split, and the term order.

        A column that is absent from `remaining` has all its terms.
        """
        target, node_stats, order = context.table.target, context.node.stats, self._term_order
        is_remaining = self._is_term.copy()
        for index, terms in remaining.items():
            is_remaining[index] = _build_mask(terms, is_remaining.shape[1])
        layout = *self._flat_memberships, self._term_counts
        stats = kernels.compute_term_stats(*context.histogram, *layout, is_remaining)
        if nominal := self._nominal_columns:  # Sort by mean or majority-class probability.
            output_index = node_stats.argmax() if target.classes else 0
            keys = compute_outputs(target, stats[nominal])[..., output_index]
            order = order.copy()
            order[nominal] = keys.argsort(kind="stable")
            stats = np.take_along_axis(stats, order[..., None], 1)
        settings = get_prior_weights(target), self._is_binary, float(self.min_branch)
        return *kernels.compute_column_gains(stats, node_stats, *settings), order

    @cached_property
    def _term_counts(self) -> Array:
        return np.array(list(map(len, self.variables)))

    @cached_property
    def _term_order(self) -> Array:
        """Shape (columns, maximum term count)."""
        return np.tile(np.arange(max(2, self._term_counts.max())), (len(self._term_counts), 1))

    @cached_property
    def _is_term(self) -> Array:
        return self._term_order < self._term_counts[:, None]

    @cached_property
    def _flat_memberships(self) -> tuple[Array, Array]:
        """The concatenated (bins + 1, terms) membership matrices, and each column's offset."""
        matrices = [
            _to_crisp_memberships(v) if self.crisp else v.memberships for v in self.variables
        ]
        flat = [matrix.T.ravel() for matrix in matrices]
        return np.concatenate(flat), np.cumsum([0, *map(len, flat)])

    @cached_property
    def _is_binary(self) -> Array:
        return np.array([self.binary and not isinstance(v, UserVariable) for v in self.variables])

    @cached_property
    def _nominal_columns(self) -> list[int]:
        return [index for index, v in enumerate(self.variables) if v.column.is_nominal]

    def _build_split(self, index: int, groups: tuple[TermIndices, ...]) -> Split:
        flat, offsets = self._flat_memberships
        terms = np.array([term for group in groups for term in group], np.uint64)
        branches = np.array([branch for branch, group in enumerate(groups) for _ in group])
        memberships = flat[offsets[index] : offsets[index + 1]]
        degrees = kernels.compute_branch_weights(
            memberships, self._term_counts[index], terms, branches
        )
        split_test = FuzzySplitTest(index, self.variables[index], groups, degrees)
        return Split(split_test, tuple(degrees[:, -1].tolist()))


def _bisect_terms(terms: Sequence[int], below: list[int]) -> tuple[TermIndices, ...]:
    """Split `terms` by membership in `below`. The side with the first term comes first."""
    sides: dict[bool, list[int]] = {}
    for term in terms:
        sides.setdefault(term in below, []).append(term)
    return tuple(map(tuple, sides.values()))


@lru_cache(1024)
def _build_mask(terms: TermIndices, size: int) -> Array:
    return np.array([term in terms for term in range(size)])


def _to_crisp_memberships(variable: LinguisticVariable) -> Array:
    memberships = variable.memberships
    one_hot: Array = np.eye(len(memberships))[:, variable.best_terms] * memberships.any(axis=0)
    one_hot[:, -1] = memberships[:, -1]
    return one_hot


class _ImpurityTarget(Target):
    """A target whose pruning risk is the impurity."""

    def compute_risk(self, stats: Array, learned_from: Array | None = None) -> float:
        return compute_impurity(self, stats)


def prune_tree(
    root: Node, target: Target, penalty: float, max_rules: float, discount: float = 1
) -> None:
    """Prune to the subtree of minimum description length, at `penalty` bits per leaf.

    `discount` multiplies `penalty`, but only if some split is worth the full `penalty`.
    """
    path = PruningPath(root, _ImpurityTarget(*[getattr(target, f.name) for f in fields(target)]))
    steps = path.compute_steps()
    if not target.classes:  # Convert bits to squared error, assuming Gaussian residuals.
        penalty *= 2 * math.log(2) * steps[0].risk
    first_feasible = next(step for step in steps if step.leaves <= max_rules)
    alpha = penalty / target.sum_weights(root.stats)
    path.prune(max(alpha * (discount if steps[-1].alpha > alpha else 1), first_feasible.alpha))
