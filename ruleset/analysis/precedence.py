"""Which policies and rules of a block take precedence over a rule, or conflict with it."""

from collections.abc import Iterator
from functools import cached_property

from rulewright.ruleset.analysis.input_space import InputSpace, RuleRegion
from rulewright.ruleset.analysis.rule_index import (
    RuleIndex,
    SortedRuleSets,
    build_rule_set,
    group_rule_sets,
)
from rulewright.ruleset.ast import Block
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.hit_policies import get_confidence, get_hit_policy


class Precedence:
    """Indices refer to `regions`: the block's policies, then its rules."""

    def __init__(self, space: InputSpace, block: Block) -> None:
        self.space, self.block = space, block
        policies, rules = space.policies[block.name], space.rules[block.name]
        self.regions = [holds for _, holds in policies] + rules
        # A policy blocks all later rules wherever it may hold.
        self._blocking_regions = [may_hold for may_hold, _ in policies] + rules
        self._policy_set = (1 << len(policies)) - 1

    def find_overriding_rules(self, index: int, box: int) -> Iterator[RuleRegion]:
        """The rules that may fire in `box`, and override rule `index` wherever they fire."""
        earlier = (1 << index) - 1
        higher_priority = (
            earlier if get_hit_policy(self.block).is_ordered else earlier & self._policy_set
        )
        if self._is_ranked(index):
            stronger = ~self._find_weaker(index, margin=-TIE_TOLERANCE)
            higher_priority |= self._crisp_set & (stronger | earlier & ~self._find_weaker(index))
        indices = self._index.find_intersecting(box, higher_priority) if higher_priority else ()
        return map(self._blocking_regions.__getitem__, indices)

    def find_conflicting_rules(self, index: int) -> Iterator[int]:
        """The overlapping rules with another conclusion that win by order alone."""
        region = self.regions[index]
        candidates = ((1 << index) - 1) & ~self._by_conclusion[region.rule.conclusions]
        if get_hit_policy(self.block).is_exclusive and index >= len(self.block.policies):
            candidates = (1 << index) - 1  # Even rules that agree must not both fire.
        if index >= len(self.block.policies):
            candidates &= ~self._policy_set
        if self._is_ranked(index):
            candidates &= self._find_weaker(index, -TIE_TOLERANCE) & ~self._find_weaker(
                index, TIE_TOLERANCE
            )
        return self._index.find_intersecting(region.box, candidates)

    def _is_ranked(self, index: int) -> bool:
        return get_hit_policy(self.block).is_ranked and index >= len(self.block.policies)

    def _find_weaker(self, index: int, margin: float = 0.0) -> int:
        return self._by_confidence.get_below(get_confidence(self.regions[index].rule) - margin)

    @cached_property
    def _index(self) -> RuleIndex:
        is_selective = not get_hit_policy(self.block).is_aggregating
        return RuleIndex(
            self.space, self._blocking_regions[: None if is_selective else len(self.block.policies)]
        )

    @cached_property
    def _crisp_set(self) -> int:
        return build_rule_set(
            index for index, region in enumerate(self.regions) if not region.fuzzy_bounds
        )

    @cached_property
    def _by_confidence(self) -> SortedRuleSets:
        return SortedRuleSets(
            (get_confidence(s.rule), index) for index, s in enumerate(self.regions)
        )

    @cached_property
    def _by_conclusion(self) -> dict[object, int]:
        return group_rule_sets(
            (region.rule.conclusions, index) for index, region in enumerate(self.regions)
        )
