"""Extend the domains of a learned block's inputs and output without changing its decisions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

from rulewright.ruleset.ast import (
    Block,
    Condition,
    Cost,
    IsMissing,
    IsTerm,
    OneOf,
    Predicate,
    Rule,
    Type,
    Value,
    ValueWeights,
)
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy

_EXCLUSION_MARGIN = 20  # In units of the block's `scale`: odds of 1 in 500 million.


def extend_input_values(block: Block, added: Mapping[str, tuple[Value, ...]]) -> Block:
    """The `added` values were unseen in training, so they keep behaving as missing values."""

    def extend_condition(condition: Condition) -> Condition:
        test = condition.test
        if isinstance(test, IsMissing) and (values := added.get(test.name)):
            return Condition(OneOf(test.name, values, test.negated), float(not test.negated))
        return _map_tests(condition, lambda test: extend_test(test, condition.if_missing > 0))

    def extend_test(test: Predicate, missing_passes: bool) -> Predicate:
        if isinstance(test, OneOf) and test.negated != missing_passes:
            return replace(test, values=test.values + added.get(test.name, ()))
        return test

    return _map_conditions(block, extend_condition)


def rename_terms(block: Block, names: Mapping[tuple[str, str], str]) -> Block:
    """`names` maps (input name, term name) to the new term name."""

    def rename_term(test: Predicate) -> Predicate:
        if isinstance(test, IsTerm):
            return replace(test, term=names.get((test.name, test.term), test.term))
        return test

    return _map_conditions(block, lambda condition: _map_tests(condition, rename_term))


def extend_classes(block: Block, output_type: Type) -> Block:
    """Add classes that only policies conclude, with points and costs that never select them."""
    learned = block.type.values
    added = [label for label in output_type.values if label not in learned]
    max_cost = max((cost.amount for cost in block.costs), default=1)
    costs = [Cost(actual, label, max_cost) for label in added for actual in learned if max_cost > 1]
    block = replace(block, type=output_type, costs=(*block.costs, *costs))
    if not get_hit_policy(block).is_additive or not added:
        return block
    base = block.default or Rule("base", (), ())
    min_points = sum(
        min([0, *dict(cast(ValueWeights, r.then)).values()]) for r in (base, *block.rules)
    )
    points = float(math.floor(min_points - _EXCLUSION_MARGIN * block.scale))
    then = dict(cast(ValueWeights, base.then)) | dict.fromkeys(added, points - abs(block.offset))
    if block.offset:  # Only a score of two classes can have one.
        scored = find_scored_class(block)
        then[scored] = round(then.get(scored, 0) - block.offset, 9)
    return replace(block, default=replace(base, then=tuple(then.items())), offset=0.0)


def keep_leading_class(old_block: Block, learned: Block) -> Block:
    """Keep the sign of `points(block)`, which is the lead of the class that a score names first."""
    rules = (old_block.default, *old_block.rules)
    leading = next(
        (r.then[0][0] for r in rules if r and isinstance(r.then, tuple) and r.then), None
    )
    if leading is None or not get_hit_policy(learned).is_additive or len(learned.type.values) != 2:
        return learned
    base = learned.default or Rule("base", (), ())
    points = {leading: 0.0} | dict(cast(ValueWeights, base.then))
    offset = learned.offset if find_scored_class(learned) == leading else 0.0 - learned.offset
    return replace(learned, default=replace(base, then=tuple(points.items())), offset=offset)


def _map_conditions(block: Block, transform: Callable[[Condition], Condition]) -> Block:
    rules = [
        replace(rule, conditions=tuple(map(transform, rule.conditions))) for rule in block.rules
    ]
    return replace(block, rules=tuple(rules))


def _map_tests(condition: Condition, transform: Callable[[Predicate], Predicate]) -> Condition:
    test, *fallbacks = map(transform, condition.tests)
    return replace(condition, test=test, fallbacks=tuple(fallbacks))
