"""Index a decision list as a binary decision tree, so that a lookup tests few rules.

A node splits only where no rule has values on both sides, which always separates the leaves of a
learned tree. Overlapping rules share a bucket, in rule order.
"""

import math
from typing import NamedTuple, cast

from rulewright.core.value_parsing import MISSING, UNSEEN
from rulewright.ruleset.ast import Block, collect_conditions
from rulewright.ruleset.ir.conditions import build_comparison
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import Operand, get_variable
from rulewright.ruleset.ir.operators import apply, conjoin
from rulewright.ruleset.ir.value_sets import (
    ANY_NUMBER,
    Interval,
    ValueSet,
    contains_set,
    intersect_sets,
)

MAX_DEPTH = 200
Box = dict[int, ValueSet]


class IndexEntry(NamedTuple):
    """A rule in a bucket, with the regions that the path to the bucket has not tested."""

    rule_index: int
    box: Box
    is_exact: bool  # False if `box` does not express all of the rule's conditions.


class IndexNode(NamedTuple):
    slot: int
    region: ValueSet  # For a number: all values up to a threshold, and possibly missing.
    inside: DecisionIndex
    outside: DecisionIndex
    rule_count: int


DecisionIndex = IndexNode | list[IndexEntry]


def build_index(block: Block, lowering: Lowering) -> DecisionIndex:
    regions = {
        key: lowering.to_value_set(condition)
        for key, condition in collect_conditions(block.rules).items()
    }
    entries = []
    for rule_index, rule in enumerate(block.rules):
        box: Box = {}
        rule_regions = [regions[id(condition)] for condition in rule.conditions]
        for slot, region in filter(None, rule_regions):
            box[slot] = intersect_sets(box[slot], region) if slot in box else region
        entries.append(IndexEntry(rule_index, box, all(rule_regions)))
    full_box: Box = {
        slot: frozenset([MISSING, UNSEEN, *codes.values()]) if codes else ANY_NUMBER
        for slot, codes in enumerate(lowering.codes.values())
    }
    return _build_node(entries, full_box, 0)


def count_rules(index: DecisionIndex) -> int:
    return index.rule_count if isinstance(index, IndexNode) else len(index)


def lower_entry(block: Block, lowering: Lowering, entry: IndexEntry) -> Operand:
    """The predicate that the entry's rule fires, for a record that has reached its bucket."""
    if entry.is_exact:
        return conjoin([lower_region_test(slot, region) for slot, region in entry.box.items()])
    guard, degree = lowering.lower_rule(block, block.rules[entry.rule_index])
    return guard if degree is None else conjoin([guard, apply(">", degree, float(block.floor))])


def lower_region_test(slot: int, region: ValueSet) -> Operand:
    value = get_variable(slot, "number" if isinstance(region, Interval) else "code")
    if not isinstance(region, Interval):
        return apply("in", value, region)
    endpoints = [(">=", region.low, -math.inf), ("<=", region.high, math.inf)]
    predicates = [
        build_comparison(value, operator, endpoint, region.has_missing)
        for operator, endpoint, infinity in endpoints
        if endpoint != infinity
    ]
    return (
        conjoin(predicates)
        if predicates or region.has_missing
        else apply("not", apply("is_missing", value))
    )


def _build_node(entries: list[IndexEntry], reachable: Box, depth: int) -> DecisionIndex:
    """`reachable` has the values with which a record can reach these entries."""
    if len(entries) > 1 and depth < MAX_DEPTH:
        for slot, region in entries[0].box.items():
            if region != reachable[slot] and (
                partition := _find_partition(entries, slot, reachable)
            ):
                return _create_split(entries, slot, partition, reachable, depth)
    return [
        IndexEntry(
            rule_index, {s: r for s, r in box.items() if not contains_set(r, reachable[s])}, exact
        )
        for rule_index, box, exact in entries
    ]


def _create_split(
    entries: list[IndexEntry],
    slot: int,
    partition: tuple[ValueSet, ValueSet],
    reachable: Box,
    depth: int,
) -> IndexNode:
    groups: tuple[list[IndexEntry], list[IndexEntry]] = [], []
    for entry in entries:
        groups[not contains_set(partition[0], entry.box[slot])].append(entry)
    inside, outside = [
        _build_node(group, reachable | {slot: intersect_sets(reachable[slot], part)}, depth + 1)
        for group, part in zip(groups, partition, strict=True)
    ]
    return IndexNode(slot, partition[0], inside, outside, len(entries))


def _find_partition(
    entries: list[IndexEntry], slot: int, reachable: Box
) -> tuple[ValueSet, ValueSet] | None:
    """Two complementary regions of `slot`, each with some rules, that no rule straddles."""
    regions: dict[ValueSet, int] = {}
    for entry in entries:
        if (region := entry.box.get(slot)) is None:
            return None
        regions[region] = regions.get(region, 0) + 1
    if isinstance(reachable_values := reachable[slot], Interval):
        return _partition_intervals(cast(dict[Interval, int], regions))
    code_sets = cast(list[frozenset[int]], [*regions])
    group, previous = code_sets[0], None
    while group != previous:
        previous, group = group, group.union(*(codes for codes in code_sets if codes & group))
    return None if all(codes <= group for codes in code_sets) else (group, reachable_values - group)


def _partition_intervals(counts: dict[Interval, int]) -> tuple[Interval, Interval] | None:
    """The most balanced split, with all rules that accept a missing value on one side."""
    intervals = sorted([interval for interval in counts if interval.low <= interval.high])
    total_count, total_missing = (
        sum(counts.values()),
        sum([interval.has_missing for interval in counts]),
    )
    candidates = []
    max_high, rule_count, missing_count = -math.inf, 0, 0
    for interval, next_interval in zip(intervals, [*intervals[1:], None], strict=False):
        max_high = max(max_high, interval.high)
        rule_count += counts[interval]
        missing_count += interval.has_missing
        is_separable = (
            max_high < next_interval.low
            if next_interval
            else total_missing > 0 and missing_count == 0
        )
        if is_separable and missing_count in (0, total_missing):
            candidates.append((abs(total_count - 2 * rule_count), max_high, missing_count > 0))
    if not candidates:
        return None
    _, threshold, missing_inside = min(candidates)
    above = Interval(math.nextafter(threshold, math.inf), math.inf, not missing_inside)
    return Interval(-math.inf, threshold, missing_inside), above
