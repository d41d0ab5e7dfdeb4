"""Linguistic variables: the fuzzy terms or crisp value groups that rules can test on a column."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.conditions import build_range_predicate, build_set_predicate
from rulewright.induce.fuzzy.partition import FuzzyPartition
from rulewright.induce.preprocessing.binned_dataset import MAX_BINS, BinnedColumn
from rulewright.ruleset.ast import IsTerm, Predicate, Term
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.runtime.backends.array.vector_evaluator import compute_memberships

TermIndices = tuple[int, ...]  # Sorted term indices, read as a disjunction.

_MAX_GROUPS = 64


def coarsen_column(column: BinnedColumn) -> BinnedColumn:
    """Merge bins down to MAX_BINS, which is enough resolution for fuzzy terms."""
    if column.bin_count <= MAX_BINS + 2:
        return column
    merged = np.arange(column.bin_count + 1) * MAX_BINS // column.bin_count
    starts = merged.searchsorted(np.arange(MAX_BINS + 1))
    codes = merged.astype(np.uint16).take(column.codes)
    return BinnedColumn(
        column.variable, codes, column.lows[starts[:-1]], column.highs[starts[1:] - 1]
    )


@dataclass(frozen=True, eq=False)
class LinguisticVariable(ABC):
    column: BinnedColumn
    bin_weights: Array

    @abstractmethod
    def build_test(self, terms: TermIndices) -> Predicate: ...

    @abstractmethod
    def _compute_memberships(self) -> Array:
        """Return the (terms, bins) memberships."""

    def build_terms(self, used_terms: Iterable[TermIndices]) -> tuple[Term, ...]:
        """Return the terms that the rule file must declare to test `used_terms`."""
        return ()

    def __len__(self) -> int:
        return len(self.memberships)

    @cached_property
    def memberships(self) -> Array:
        """Shape (terms, bins + 1). The last bin, for missing values, has the term frequencies."""
        known = self._compute_memberships()
        return np.column_stack([known, known @ self.bin_weights / (self.bin_weights.sum() or 1)])

    @cached_property
    def best_terms(self) -> Array:
        """Each bin's maximum-membership term, including the missing bin. Ties go to the first."""
        is_maximum = self.memberships >= self.memberships.max(axis=0) - TIE_TOLERANCE
        return np.asarray(is_maximum.argmax(axis=0))

    def sum_frequencies(self, terms: TermIndices) -> float:
        return sum([self.memberships.item(term, -1) for term in terms])


@dataclass(frozen=True, eq=False)
class CrispVariable(LinguisticVariable):
    """Crisp terms: categories, or intervals of a column that has no fuzzy partition."""

    bin_groups: Array

    @staticmethod
    def from_column(column: BinnedColumn, bin_weights: Array, interval_count: int) -> CrispVariable:
        if column.type.is_discrete and column.bin_count <= _MAX_GROUPS:
            return CrispVariable(column, bin_weights, np.arange(column.bin_count))
        if column.is_nominal:  # The rarest categories form one group.
            groups = np.argsort(-bin_weights, kind="stable").argsort().clip(max=_MAX_GROUPS - 1)
        else:
            midranks = bin_weights.cumsum() - bin_weights / 2
            groups = midranks * interval_count // (bin_weights.sum() + 1e-9)
        return CrispVariable(column, bin_weights, np.unique(groups, return_inverse=True)[1])

    def build_test(self, terms: TermIndices) -> Predicate:
        column, bins = self.column, np.flatnonzero(np.isin(self.bin_groups, terms)).tolist()
        if column.type.is_discrete:
            return build_set_predicate(column.name, column.type, bins)
        ends = bins[0], bins[-1] + 1
        low, high = (
            column.find_threshold(i - 1, i) if 0 < i < column.bin_count else None for i in ends
        )
        return build_range_predicate(column, low, high)

    def _compute_memberships(self) -> Array:
        return np.eye(self.bin_groups.max(initial=0) + 1)[:, self.bin_groups]


@dataclass(frozen=True, eq=False)
class UserVariable(LinguisticVariable):
    """User-defined terms. They may overlap or leave gaps, so a clause tests exactly one.

    If there is only one term, its negation has index 1.
    """

    user_terms: tuple[Term, ...]

    def build_test(self, terms: TermIndices) -> Predicate:
        negated, term = divmod(terms[0], len(self.user_terms))
        return IsTerm(self.column.name, self.user_terms[term].name, bool(negated))

    def build_terms(self, used_terms: Iterable[TermIndices]) -> tuple[Term, ...]:
        return self.user_terms

    def _compute_memberships(self) -> Array:
        degrees = compute_memberships(self.user_terms, _compute_bin_centers(self.column))
        return degrees if len(degrees) > 1 else np.r_[degrees, 1 - degrees]


@dataclass(frozen=True, eq=False)
class LearnedVariable(LinguisticVariable):
    """The terms of a fuzzy partition. A range of adjacent terms is also a term."""

    partition: FuzzyPartition

    def build_test(self, terms: TermIndices) -> Predicate:
        others = [term for term in range(len(self)) if term not in terms]
        negated = len(others) == 1 < len(terms)
        first, last = others * 2 if negated else (terms[0], terms[-1])
        return IsTerm(self.column.name, self.partition.build_term(first, last).name, negated)

    def build_terms(self, used_terms: Iterable[TermIndices]) -> tuple[Term, ...]:
        ranges = sorted({terms for terms in used_terms if 1 < len(terms) < len(self) - 1})
        singleton_groups = [(term,) for term in range(len(self.partition))]
        return tuple(
            self.partition.build_term(span[0], span[-1]) for span in [*singleton_groups, *ranges]
        )

    def __len__(self) -> int:
        return len(self.partition)

    def merge_terms(self, used_terms: Iterable[TermIndices]) -> tuple[LearnedVariable, list[int]]:
        """Drop the edges that bound none of `used_terms`. Also return each term's new index."""
        ends = {edge for terms in used_terms for edge in (terms[0] - 1, terms[-1])}
        kept = [edge for edge in range(len(self) - 1) if edge in ends]
        new_indices = np.searchsorted(kept, range(len(self))).tolist()
        if len(kept) == len(self) - 1:
            return self, new_indices
        return replace(self, partition=self.partition.keep_edges(kept)), new_indices

    def _compute_memberships(self) -> Array:
        return self.partition.compute_memberships(_compute_bin_centers(self.column))


def _compute_bin_centers(column: BinnedColumn) -> Array:
    return np.asarray(column.lows / 2 + column.highs / 2)
