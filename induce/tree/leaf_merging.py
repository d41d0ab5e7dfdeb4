"""Merge leaves of one class that differ only in adjacent intervals into a single rule.

Pruning cannot merge such leaves, because they are not siblings.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.rules import build_leaf_block, iter_paths
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Block, Condition, IsMissing, Range


class _LeafRegion(NamedTuple):
    conditions: tuple[Condition, ...]
    totals: Array
    label: int


def build_merged_leaf_block(root: Node, table: BinnedDataset) -> Block:
    """Like `build_leaf_block`, with equal predictions. Merged leaves sum their statistics."""
    target = table.target
    if not (root.children and target.classes):
        return build_leaf_block(root, table)
    regions: dict[int, _LeafRegion] = {}
    region_by_bound: dict[Hashable, int] = {}  # The region number of each bound key.
    for number, (node, path) in enumerate(iter_paths(root, table)):
        if node.children:
            continue
        region = _LeafRegion(path, node.stats, target.predict_class(node.stats))
        while neighbors := [
            (index, region_by_bound[key])
            for index, key in _iter_bound_keys(region, adjacent=True)
            if region_by_bound.get(key) in regions
        ]:
            index, other = neighbors[0]
            region = _merge_regions(region, index, regions.pop(other))
        regions[number] = region
        region_by_bound |= {key: number for _, key in _iter_bound_keys(region, adjacent=False)}
    rules = [
        target.build_rule(f"R{n}", r.conditions, r.totals)
        for n, r in enumerate(regions.values(), 1)
    ]
    return target.build_block("first", rules, None)


def _iter_bound_keys(region: _LeafRegion, adjacent: bool) -> Iterator[tuple[int, Hashable]]:
    """Yield (condition index, key) per interval bound or, if `adjacent`, per matching bound."""
    for index, condition in enumerate(region.conditions):
        if isinstance(predicate := condition.test, Range) and not condition.fallbacks:
            other_conditions = frozenset(region.conditions) - {condition}
            for is_high, bound, closed in (
                (False, predicate.low, predicate.low_closed),
                (True, predicate.high, predicate.high_closed),
            ):
                if bound is not None:
                    bound_key = bound, is_high != adjacent, closed != adjacent
                    yield index, (region.label, other_conditions, predicate.name, *bound_key)


def _merge_regions(region: _LeafRegion, index: int, other: _LeafRegion) -> _LeafRegion:
    condition = region.conditions[index]
    (other_condition,) = set(other.conditions) - set(region.conditions)
    a, b = condition.test, other_condition.test
    assert isinstance(a, Range) and isinstance(b, Range)
    lower, upper = (a, b) if a.high is not None and a.high == b.low else (b, a)
    union = replace(lower, high=upper.high, high_closed=upper.high_closed)
    if_missing = max(condition.if_missing, other_condition.if_missing)
    merged = [Condition(union, if_missing)]
    if union.low is None and union.high is None:
        merged = [] if if_missing else [Condition(IsMissing(union.name, negated=True))]
    conditions = (*region.conditions[:index], *merged, *region.conditions[index + 1 :])
    return _LeafRegion(conditions, region.totals + other.totals, region.label)
