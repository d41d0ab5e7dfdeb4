"""Rule coverage of the training rows, as bitsets. A predicate on a missing value is false."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import pack_bits, unpack_row_indices
from rulewright.induce.conditions import find_matching_codes
from rulewright.induce.jit import count_trailing_zeros, kernel
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import compute_laplace_accuracy
from rulewright.ruleset.ast import OneOf, Range
from rulewright.ruleset.ir.conditions import to_number

SimplePredicate = Range | OneOf  # A numeric range has one bound, which lies between bins.
_BITSET_CACHE_SIZE = 512


class C45Rule(NamedTuple):
    """A candidate rule: a conjunction of `predicates` that concludes the class `label`."""

    predicates: tuple[SimplePredicate, ...]
    label: int
    confidence: float


class RuleCoverage:
    def __init__(self, table: BinnedDataset) -> None:
        self.table, target = table, table.target
        self._columns = {column.name: column for column in table.columns}
        self._class_bitsets = [pack_bits(target.codes == code) for code in range(target.stat_count)]
        self._weights = np.pad(target.weights, (0, -len(table) % 64))
        self._get_bitset = lru_cache(_BITSET_CACHE_SIZE)(self._compute_bitset)

    def find_rows(self, predicates: Sequence[SimplePredicate]) -> Array:
        return unpack_row_indices(reduce(and_, map(self._get_bitset, predicates)))

    def build_rule(self, predicates: tuple[SimplePredicate, ...], label: int) -> C45Rule:
        return C45Rule(predicates, label, self.compute_confidences(predicates, label)[0])

    def compute_confidences(
        self, predicates: Sequence[SimplePredicate], label: int
    ) -> tuple[float, list[float]]:
        """Return the Laplace confidence of the rule, and of the rule without each predicate."""
        bitsets = np.array([self._get_bitset(predicate) for predicate in predicates])
        sums = np.zeros((len(predicates) + 1, 2))
        _sum_near_miss_weights(bitsets, self._class_bitsets[label], self._weights, sums)
        sums[:-1] += sums[-1]
        *ablated, confidence = compute_laplace_accuracy(sums[:, 0], sums[:, 1]).tolist()
        return confidence, ablated

    def _compute_bitset(self, test: SimplePredicate) -> Array:
        column = self._columns[test.name]
        if isinstance(test, OneOf) or column.type.is_discrete:
            return pack_bits(np.isin(column.codes, list(find_matching_codes(test, column.type))))
        bound = test.low if test.high is None else test.high
        assert bound is not None
        is_bound_below = test.high_closed if test.low is None else not test.low_closed
        bin_count = column.highs.searchsorted(
            to_number(bound), "right" if is_bound_below else "left"
        )
        below = column.codes < int(bin_count)
        return pack_bits(below if test.low is None else ~below & (column.codes < column.bin_count))


@kernel
def _sum_near_miss_weights(bitsets: Array, label_bits: Array, weights: Array, sums: Array) -> None:
    """Set `sums[i]` to the correct and total weight of the rows that fail only predicate i.

    The last row of `sums` is for the rows that fail no predicate.
    """
    failed_once = np.zeros(label_bits.size, np.uint64)
    failed_twice = np.zeros(label_bits.size, np.uint64)
    for i in range(len(bitsets)):
        for word in range(np.uint64(label_bits.size)):
            failed_twice[word] |= failed_once[word] & ~bitsets[i, word]
            failed_once[word] |= ~bitsets[i, word]
    for i in range(len(bitsets) + 1):
        correct_weight = total_weight = 0.0
        for word in range(np.uint64(label_bits.size)):
            row_mask = (
                ~(bitsets[i, word] | failed_twice[word]) if i < len(bitsets) else ~failed_once[word]
            )
            while row_mask:
                bit = np.uint64(count_trailing_zeros(row_mask))
                row_mask = row_mask & (row_mask - np.uint64(1))
                weight = weights[word * np.uint64(64) + bit]
                correct_weight += weight * (label_bits[word] >> bit & np.uint64(1))
                total_weight += weight
        sums[i, 0], sums[i, 1] = correct_weight, total_weight
