"""Match a block's rules against a chunk of rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block, Condition, Group, IsTerm, Rule, collect_conditions
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import Operand, get_variable
from rulewright.ruleset.ir.operators import apply, conjoin
from rulewright.runtime.backends.array import bitsets
from rulewright.runtime.backends.array.activations import Activations, SparseActivations
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram

_MAX_DENSE_RULES = 100  # In a small fuzzy rule base, each rule fires on many rows.


def create_matcher(block: Block, lowering: Lowering) -> BitsetMatcher | DenseMatcher:
    if len(block.rules) <= _MAX_DENSE_RULES and any(map(_has_term, block.conditions.values())):
        return DenseMatcher(block, lowering)
    return BitsetMatcher(block, block.rules, lowering)


class DenseMatcher:
    """Computes the degree of every rule on every row."""

    def __init__(self, block: Block, lowering: Lowering) -> None:
        self._block, self.live_array_count = block, 4 * len(block.rules)
        self._degrees = VectorProgram(
            [
                guard if degree is None else degree if guard is True else apply("*", degree, guard)
                for guard, degree in (lowering.lower_rule(block, rule) for rule in block.rules)
            ]
        )

    def __call__(self, slots: Sequence[Array], row_count: int) -> Activations:
        return Activations(self.compute_degrees(slots, row_count))

    def compute_degrees(self, slots: Sequence[Array], row_count: int) -> Array:
        degrees = np.empty((len(self._block.rules), row_count))
        for index, degree in enumerate(self._degrees(slots)):
            degrees[index] = degree
        bits = degrees.view(np.int64)  # Multiply as integers, since NaN times 0 is not 0.
        bits *= degrees > self._block.floor
        return degrees


class BitsetMatcher:
    """Bitsets select the rows that pass a rule's guards; degrees are computed only for those.

    The degree of a non-crisp condition is the maximum of a shared array and a constant minimum.
    """

    def __init__(self, block: Block, rules: Sequence[Rule], lowering: Lowering) -> None:
        self._block, self._lowering = block, lowering
        self._slot_count = len(lowering.slots)
        self._degree_indices: dict[Operand, int] = {}  # These arrays follow the slots.
        conditions = collect_conditions(rules)
        fuzzy = {key: self._register_degree(c) for key, c in conditions.items() if not c.is_crisp}
        guards = {
            key: self._lower_guard(c, fuzzy[key][0])
            if key in fuzzy
            else lowering.lower_predicate(c)
            for key, c in conditions.items()
        }
        self._guards = bitsets.ConjunctionEvaluator(
            [[guards[id(c)] for c in r.conditions] for r in rules]
        )
        rule_factors = [[fuzzy[id(c)] for c in r.conditions if id(c) in fuzzy] for r in rules]
        self._degree_program = VectorProgram(list(self._degree_indices))
        # Short rules are padded with a last array, which holds the t-norm's identity.
        self._factor_indices = bitsets.transpose_padded(
            [[n for n, _ in factors] for factors in rule_factors], len(self._degree_indices)
        )
        self._factor_minimums = bitsets.transpose_padded(
            [[minimum for _, minimum in factors] for factors in rule_factors], 0.0
        )
        self._factor_counts = np.array([len(c) for c in rule_factors], float)
        self.live_array_count = len(rules) + 2 * len(self._degree_indices)

    def __call__(self, slots: Sequence[Array], row_count: int) -> Activations:
        if not self._degree_indices:
            return Activations(bitsets.unpack_bitsets(self._guards(slots, row_count), row_count))
        condition_degrees = np.empty((len(self._degree_indices) + 1, row_count))
        for degree_index, condition_degree in enumerate(self._degree_program(slots)):
            condition_degrees[degree_index] = condition_degree
        condition_degrees[-1] = self._block.tnorm != "lukasiewicz"
        candidates = self._guards([*slots[: self._slot_count], *condition_degrees], row_count)
        matrix = bitsets.unpack_bitsets(candidates, row_count)
        return Activations(matrix, partial(self._compute_degrees, condition_degrees))

    def find_first(self, slots: Sequence[Array], row_count: int) -> Array:
        """Each row's first rule that fires, or the number of rules."""
        if not self._degree_indices:
            return bitsets.find_first_match(self._guards(slots, row_count), row_count)
        activations = self(slots, row_count)
        return activations.find_first(activations.entries)

    def _lower_guard(self, condition: Condition, degree_index: int) -> Operand:
        """A necessary condition for any rule with `condition` to fire."""
        if not _has_term(condition):
            return self._lowering.lower_predicate(replace(condition, if_missing=1.0))
        # Only rounding in a sum can raise a rule's degree above that of a condition.
        floor = 0.0 if self._block.tnorm == "lukasiewicz" else float(self._block.floor)
        return apply(">", get_variable(self._slot_count + degree_index), floor)

    def _register_degree(self, condition: Condition) -> tuple[int, float]:
        if _has_term(condition):
            condition_degree, minimum = self._lowering.lower_degree(condition), 0.0
        else:  # Past its guard it is 1 unless undefined, for any threshold on the column.
            is_undefined = conjoin([self._lowering.lower_unknown(test) for test in condition.tests])
            condition_degree, minimum = apply("not", is_undefined), float(condition.if_missing)
        return self._degree_indices.setdefault(condition_degree, len(self._degree_indices)), minimum

    def _compute_degrees(
        self, condition_degrees: Array, entries: SparseActivations
    ) -> SparseActivations:
        tnorm = self._block.tnorm
        combine = {"product": np.multiply, "min": np.minimum, "lukasiewicz": np.add}[tnorm]
        degrees = np.full(entries.rows.size, condition_degrees[-1, 0])
        for indices, minimum in zip(self._factor_indices, self._factor_minimums, strict=True):
            offsets = entries.gather(indices * condition_degrees.shape[1])
            factors = condition_degrees.take(offsets + entries.rows, mode="clip")
            if minimum.any():
                np.maximum(factors, entries.gather(minimum), out=factors)
            combine(degrees, factors, out=degrees)
        if tnorm == "lukasiewicz":
            degrees -= entries.gather(self._factor_counts - 1)
        return entries._replace(degrees=degrees).filter(degrees > self._block.floor)


def _has_term(condition: Condition) -> bool:
    if isinstance(condition.test, Group):
        return not condition.is_crisp  # It is lowered to a term of its degree.
    return any(isinstance(test, IsTerm) for test in condition.tests)
