"""A bitmap index of rules, which finds those that intersect a box without a linear scan.

A rule set is an integer with one bit per rule index.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_

from rulewright.ruleset.analysis.domains import Domain, iterate_set_bits
from rulewright.ruleset.analysis.input_space import InputSpace, RuleRegion

_MAX_LINEAR_SCAN_RULES = 16  # Fewer candidates are not worth another index lookup.


def build_rule_set(indices: Iterable[int]) -> int:
    return sum(1 << index for index in indices)


def group_rule_sets[Key](pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """The rule set for each key, from pairs of a key and a rule index."""
    sets: dict[Key, int] = defaultdict(int)
    for key, index in pairs:
        sets[key] |= 1 << index
    return sets


class SortedRuleSets:
    """Rules sorted by a numeric key, from pairs of a key and a rule index."""

    def __init__(self, pairs: Iterable[tuple[float, int]]) -> None:
        sets = group_rule_sets(sorted(pairs))
        self._keys, self._below = list(sets), list(accumulate(sets.values(), or_, initial=0))

    def get_below(self, key: float) -> int:
        return self._below[bisect_left(self._keys, key)]


class _IntervalIndex:
    """The first and last interval of each rule that tests a numeric domain."""

    def __init__(self, domain: Domain, tested_rules: Sequence[tuple[int, RuleRegion]]) -> None:
        self.domain, self.absent_mask = domain, domain.missing_mask | domain.unseen_mask
        extents = [(self._get_extent(region.box), index) for index, region in tested_rules]
        self.by_start = SortedRuleSets((-first, index) for (first, _), index in extents)
        self.by_end = SortedRuleSets((last, index) for (_, last), index in extents)
        self.accepting_absent = build_rule_set(
            index for index, region in tested_rules if region.box & self.absent_mask
        )

    def find_disjoint(self, box: int) -> int:
        """The rules that lie entirely below or above `box`."""
        first, last = self._get_extent(box)
        disjoint = self.by_start.get_below(-last) | self.by_end.get_below(first)
        return disjoint & ~self.accepting_absent if box & self.absent_mask else disjoint

    def _get_extent(self, box: int) -> tuple[float, float]:
        mask = box & self.domain.present_mask
        return ((mask & -mask).bit_length(), mask.bit_length()) if mask else (math.inf, 0)


class _CategoryIndex:
    """The rules that test a discrete domain, and for each code the rules that accept it."""

    def __init__(self, domain: Domain, tested_rules: Sequence[tuple[int, RuleRegion]]) -> None:
        self.domain, self.tested_rules = domain, build_rule_set(index for index, _ in tested_rules)
        self.rules_by_code: dict[int, int] = defaultdict(int)
        for mask, rules in group_rule_sets(
            (self._get_code_mask(s.box), index) for index, s in tested_rules
        ).items():
            for code in iterate_set_bits(mask):
                self.rules_by_code[code] |= rules

    def find_disjoint(self, box: int) -> int:
        """The rules that accept no code of `box`."""
        accepting = (
            self.rules_by_code.get(code, 0) for code in iterate_set_bits(self._get_code_mask(box))
        )
        return self.tested_rules ^ reduce(or_, accepting, 0)

    def _get_code_mask(self, box: int) -> int:
        return (box & self.domain.full_mask) >> self.domain.offset


class RuleIndex:
    def __init__(self, space: InputSpace, regions: Sequence[RuleRegion]) -> None:
        self.space, self.regions = space, regions
        self._rules_by_domain: dict[Domain, list[tuple[int, RuleRegion]]] = defaultdict(list)
        self._indexes: dict[Domain, _IntervalIndex | _CategoryIndex] = {}
        for index, region in enumerate(regions):
            for domain in region.domains:
                self._rules_by_domain[domain].append((index, region))

    def find_candidates(self, box: int) -> list[RuleRegion]:
        """A superset of the rules that may fire in `box`, in rule order."""
        return [self.regions[i] for i in self._filter_candidates(box, (1 << len(self.regions)) - 1)]

    def find_intersecting(self, box: int, candidates: int) -> Iterator[int]:
        """The indices of the `candidates` that may fire in `box`, in ascending order."""
        return (
            index
            for index in self._filter_candidates(box, candidates)
            if self.space.bound_rules([self.regions[index]], box)
        )

    def _filter_candidates(self, box: int, candidates: int) -> Iterator[int]:
        for domain in self.space.find_constrained_domains(box):
            if candidates.bit_count() <= _MAX_LINEAR_SCAN_RULES:
                break
            if domain not in self._indexes:
                index_type = _CategoryIndex if domain.type.is_discrete else _IntervalIndex
                self._indexes[domain] = index_type(domain, self._rules_by_domain[domain])
            candidates &= ~self._indexes[domain].find_disjoint(box)
        return iterate_set_bits(candidates)
