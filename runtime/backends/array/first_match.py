"""`FirstMatch` on arrays: by bitsets, or by tree traversal for a large tree-shaped list."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.util import find_spec

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import collect_conditions
from rulewright.ruleset.ir.aggregations import FirstMatch
from rulewright.runtime.backends.array.matchers import BitsetMatcher
from rulewright.runtime.backends.decision_index import IndexNode, build_index

_RULES_PER_STAGE = 128  # Decided rows are removed after each stage.
_MIN_TRAVERSAL_RULES = 64
_MIN_TRAVERSAL_ROWS = 20_000
_NUMBA_IMPORT_COST = 2e9  # In rows times rules.


class FirstMatchEvaluator:
    def __init__(self, statement: FirstMatch) -> None:
        self._block, self._lowering = statement.block, statement.lowering
        self._rule_count = len(self._block.rules)
        self._get_stage = cache(self._create_stage)

    def __call__(self, slots: Sequence[Array], row_count: int, batch_size: int) -> Array:
        """The index of each row's first rule that fires, or the number of rules."""
        slots = slots[: len(self._lowering.slots)]
        if self._is_traversal_faster(batch_size) and self._traverse:
            return self._traverse(slots, row_count)
        indices = matches = self._get_stage(0).find_first(slots, row_count)
        rows = None
        for start in range(_RULES_PER_STAGE, self._rule_count, _RULES_PER_STAGE):
            if not (unmatched := np.flatnonzero(matches == _RULES_PER_STAGE)).size:
                break
            slots = [slot if slot is None else slot.take(unmatched) for slot in slots]
            rows = unmatched if rows is None else rows.take(unmatched)
            matches = self._get_stage(start).find_first(slots, unmatched.size)
            indices[rows] = start + matches
        return indices

    def _is_traversal_faster(self, batch_size: int) -> bool:
        if self._rule_count < _MIN_TRAVERSAL_RULES or batch_size < _MIN_TRAVERSAL_ROWS:
            return False
        return "numba" in sys.modules or batch_size * self._rule_count >= _NUMBA_IMPORT_COST

    @cached_property
    def _traverse(self) -> Callable[[Sequence[Array], int], Array] | None:
        """`None` without Numba, or if the rules do not form a tree of plain conditions."""
        conditions = collect_conditions(self._block.rules).values()
        if not (find_spec("numba") and all(map(self._lowering.to_value_set, conditions))):
            return None
        if not isinstance(index := build_index(self._block, self._lowering), IndexNode):
            return None
        from rulewright.runtime.backends.array.tree_traversal import TreeTraverser

        return TreeTraverser(index, self._rule_count)

    def _create_stage(self, start: int) -> BitsetMatcher:
        rules = self._block.rules[start : start + _RULES_PER_STAGE]
        return BitsetMatcher(self._block, rules, self._lowering)
