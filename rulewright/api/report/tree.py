"""Reconstruct a decision tree from a block's rules, if they form one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from rulewright.core.value_parsing import MISSING
from rulewright.induce.conditions import build_set_predicate
from rulewright.ruleset.ast import (
    Block,
    Condition,
    IsMissing,
    Linear,
    Range,
    Rule,
    SimpleTest,
    Value,
)
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.value_sets import Interval, ValueSet, contains_set, intersect_sets
from rulewright.runtime.backends.decision_index import Box, DecisionIndex, IndexNode, build_index

_MAX_DEPTH = 40


@dataclass(frozen=True)
class RuleTreeNode:
    """The conditions on the edge from the parent, and either `children` or a leaf's `rule`."""

    conditions: tuple[Condition, ...]
    children: tuple[RuleTreeNode, ...] = ()
    rule: Rule | None = None

    @cached_property
    def rules(self) -> list[Rule]:
        return [self.rule] if self.rule else [r for child in self.children for r in child.rules]


class _NotATreeError(Exception):
    pass


def build_rule_tree(block: Block, lowering: Lowering) -> RuleTreeNode | None:
    """The conditions omit surrogate splits and fractional weights for missing values."""
    hit_policy = get_hit_policy(block)
    if hit_policy.is_additive or hit_policy.is_collecting or len(block.rules) < 2:
        return None
    if not all(_is_split(c, lowering) for rule in block.rules for c in rule.conditions):
        return None
    rules = [
        replace(r, conditions=tuple(map(_strip_surrogates, r.conditions))) for r in block.rules
    ]
    try:
        if all(lowering.to_value_set(c) for rule in rules for c in rule.conditions):
            index = build_index(replace(block, rules=tuple(rules)), lowering)
            return _IndexTreeBuilder(rules, lowering).build_node(index, (), {}, 0)
        return _build_prefix_tree(rules, 0)
    except _NotATreeError:
        return None


def _is_split(condition: Condition, lowering: Lowering) -> bool:
    """Whether a tree could have this test: not one of text, a comparison or a group."""
    if isinstance(test := condition.test, SimpleTest):
        return lowering.types[test.name].kind != "text" and test.name not in lowering.collections
    return isinstance(test, Linear)


def _strip_surrogates(condition: Condition) -> Condition:
    is_plain = not condition.fallbacks and condition.if_missing in (0, 1)
    return condition if is_plain else Condition(condition.test)


def _build_prefix_tree(rules: Sequence[Rule], depth: int) -> RuleTreeNode:
    """Fuzzy and linear tests are never merged, so each rule lists its path from the root."""
    first = rules[0].conditions
    if len(rules) == 1:
        return RuleTreeNode(first[depth - 1 :], rule=rules[0])
    if depth > _MAX_DEPTH or any(len(rule.conditions) == depth for rule in rules):
        raise _NotATreeError
    groups: dict[Condition, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(rule.conditions[depth], []).append(rule)
    if len({condition.names for condition in groups}) > 1:
        raise _NotATreeError
    children = tuple(_build_prefix_tree(group, depth + 1) for group in groups.values())
    return RuleTreeNode(first[:depth][-1:], children)


class _IndexTreeBuilder:
    """Crisp tests are merged along a path, so the splits are recovered from the decision index."""

    def __init__(self, rules: Sequence[Rule], lowering: Lowering) -> None:
        self.rules, self.lowering, self.names = rules, lowering, list(lowering.slots)

    def build_node(
        self, index: DecisionIndex, edge: tuple[Condition, ...], box: Box, depth: int
    ) -> RuleTreeNode:
        for slot, region in filter(None, (self.lowering.to_value_set(c) for c in edge)):
            box = box | {slot: region}
        if isinstance(index, IndexNode) and depth < _MAX_DEPTH:
            children = [
                self.build_node(child, self._compute_hull(child, index.slot), box, depth + 1)
                for child in _flatten_splits(index, index.slot)
            ]
            return RuleTreeNode(edge, tuple(children))
        if isinstance(index, IndexNode) or len(index) != 1:
            raise _NotATreeError
        rule = self.rules[index[0].rule_index]
        rest = [condition for condition in rule.conditions if not self._is_implied(condition, box)]
        return RuleTreeNode((*edge, *rest), rule=rule)

    def _is_implied(self, condition: Condition, box: Box) -> bool:
        entry = self.lowering.to_value_set(condition)
        return entry is not None and entry[0] in box and contains_set(entry[1], box[entry[0]])

    def _compute_hull(self, index: DecisionIndex, slot: int) -> tuple[Condition, ...]:
        """The narrowest test of `slot` that all the rules under `index` satisfy."""
        name = self.names[slot]
        tests = [
            [c for c in self.rules[rule_index].conditions if c.names == (name,)]
            for rule_index in _list_rule_indices(index)
        ]
        if all(len(conditions) == 1 and conditions == tests[0] for conditions in tests):
            return (tests[0][0],)
        regions = [
            reduce(intersect_sets, map(self._get_value_set, conditions)) for conditions in tests
        ]
        if intervals := [region for region in regions if isinstance(region, Interval)]:
            ranges = [
                c.test for conditions in tests for c in conditions if isinstance(c.test, Range)
            ]
            return _cover_intervals(name, intervals, ranges)
        codes = {code for region in regions for code in region}
        if not (present := [int(code) for code in codes if code >= 0]):
            return (Condition(IsMissing(name)),)
        condition = Condition(build_set_predicate(name, self.lowering.types[name], present))
        return _allow_missing(condition, MISSING in codes)

    def _get_value_set(self, condition: Condition) -> ValueSet:
        entry = self.lowering.to_value_set(condition)
        assert entry
        return entry[1]


def _cover_intervals(
    name: str, intervals: list[Interval], ranges: list[Range]
) -> tuple[Condition, ...]:
    """The convex hull of `intervals`, with the bounds as the rules write them."""
    nonempty = [interval for interval in intervals if interval.low <= interval.high]
    if not nonempty:
        return (Condition(IsMissing(name)),)
    low, high = (
        min(interval.low for interval in nonempty),
        max(interval.high for interval in nonempty),
    )
    literals: dict[float, Value] = {
        to_number(end): end for r in ranges for end in (r.low, r.high) if end is not None
    }
    start = literals.get(low, literals.get(math.nextafter(low, -math.inf)))
    end = literals.get(high, literals.get(math.nextafter(high, math.inf)))
    start, end = None if low == -math.inf else start, None if high == math.inf else end
    test = Range(name, start, end, low in literals, high in literals)
    bounded = start is not None or end is not None
    condition = Condition(test if bounded else IsMissing(name, negated=True))
    return _allow_missing(condition, any(interval.has_missing for interval in intervals))


def _allow_missing(condition: Condition, missing: bool) -> tuple[Condition, ...]:
    if missing and isinstance(condition.test, IsMissing):
        return ()
    return (replace(condition, if_missing=float(missing)),)


def _flatten_splits(index: DecisionIndex, slot: int) -> Iterator[DecisionIndex]:
    """Flatten successive binary splits on `slot` into one multiway split."""
    if isinstance(index, IndexNode) and index.slot == slot:
        yield from _flatten_splits(index.inside, slot)
        yield from _flatten_splits(index.outside, slot)
    else:
        yield index


def _list_rule_indices(index: DecisionIndex) -> list[int]:
    if isinstance(index, IndexNode):
        return _list_rule_indices(index.inside) + _list_rule_indices(index.outside)
    return [entry.rule_index for entry in index]
