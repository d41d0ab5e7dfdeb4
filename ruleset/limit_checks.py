"""Check a parsed or constructed rule set against `core.limits`.

The lexer checks the character and token limits, since those protect the parser.
"""

import math
from collections.abc import Iterator, Sized
from typing import NamedTuple

from rulewright.core import limits
from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import (
    Block,
    ComputedPredicate,
    Condition,
    Definition,
    Group,
    Input,
    Linear,
    Range,
    Rule,
    RuleSet,
    list_names,
)
from rulewright.ruleset.expression_limits import find_oversized_texts
from rulewright.ruleset.ir.hit_policies import get_hit_policy


class LimitViolation(NamedTuple):
    message: str
    hint: str = ""
    name: str | None = None  # The enclosing input or block.
    rule_id: str | None = None  # The id of the enclosing rule.
    number: float | None = None  # The number that exceeds the magnitude limit.

    @property
    def location_suffix(self) -> str:
        """A suffix for `message`, for when there is no source span."""
        number = "" if self.number is None else f": {self.number:g}"
        rule = "" if self.rule_id is None else f" the rule {quote_value(self.rule_id)} of"
        return number if self.name is None else f"{number}, in{rule} {quote_value(self.name)}"


def find_limit_violations(ruleset: RuleSet) -> Iterator[LimitViolation]:
    yield from _check_count(ruleset.inputs, "inputs", limits.MAX_INPUTS)
    yield from _check_count(ruleset.blocks, "blocks", limits.MAX_BLOCKS)
    named: list[Input | Definition] = [*ruleset.inputs, *ruleset.definitions]
    for input_ in named:
        yield from _check_count(
            input_.type.values, "values", limits.MAX_CATEGORY_VALUES, input_.name
        )
        parameters = [p for term in input_.terms for p in term.parameters if not math.isinf(p)]
        yield from _check_magnitude(parameters, input_.name)
    for name, rule_id in find_oversized_texts(ruleset):
        message = f"this joins more than the limit of {limits.MAX_TEXT_PIECES:,} texts"
        yield LimitViolation(message, "", name, rule_id)
    sizes = {name: len(value_type.values) for name, value_type in ruleset.types.items()}
    entry_count = 0
    for block in ruleset.blocks:
        yield from _check_block(block)
        entry_count += _count_block_entries(block, sizes)
        if entry_count > limits.MAX_TABLE_ENTRIES:
            message = f"the lookup tables exceed the limit of {limits.MAX_TABLE_ENTRIES:,} values"
            yield LimitViolation(
                message, "use fewer rules, or shorter lists of values.", block.name
            )


def _check_block(block: Block) -> Iterator[LimitViolation]:
    name = block.name
    yield from _check_count(block.type.values, "classes", limits.MAX_CLASSES, name)
    yield from _check_magnitude([cost.amount for cost in block.costs], name)
    for rule in block.all_rules:
        conditions = rule.conditions
        yield from _check_count(
            conditions, "conditions", limits.MAX_CONDITIONS_PER_RULE, name, rule.id
        )
        yield from _check_magnitude(_list_operands(block, rule), name, rule.id)
        for condition in (
            leaf for c in conditions for leaf in (c.leaves if type(c.test) is Group else [c])
        ):
            if condition.fallbacks or isinstance(condition.test, Linear):
                yield from _check_condition(condition, name, rule.id)


def _check_condition(condition: Condition, name: str, rule_id: str) -> Iterator[LimitViolation]:
    yield from _check_count(condition.fallbacks, "fallbacks", limits.MAX_FALLBACKS, name, rule_id)
    for test in condition.tests:
        if isinstance(test, Linear):
            yield from _check_count(test.summands, "summands", limits.MAX_SUMMANDS, name, rule_id)
            tables = [factor for _, factor in test.summands if isinstance(factor, tuple)]
            yield from _check_magnitude([s for table in tables for _, s in table], name, rule_id)


def _list_operands(block: Block, rule: Rule) -> list[float]:
    """The numbers of `rule` that are operands of products and sums."""
    operands = [rule.weight, *dict(rule.counts).values()]
    if isinstance(rule.then, tuple):
        operands += dict(rule.then).values()
    elif (
        get_hit_policy(block).is_aggregating
        and not block.type.is_discrete
        and isinstance(rule.then, float | int)
    ):
        operands.append(rule.then)
    return operands


def _count_block_entries(block: Block, sizes: dict[str, int]) -> int:
    """The total size of the lookup tables that the rules of `block` lower to."""
    entry_count = len(block.type.values) * (len(block.policies) + len(block.rules))
    if not any(sizes[name] for name in block.names):
        return entry_count
    counts = {key: _count_entries(condition, sizes) for key, condition in block.conditions.items()}
    return entry_count + sum(counts[id(c)] for rule in block.all_rules for c in rule.conditions)


def _count_entries(condition: Condition, sizes: dict[str, int]) -> int:
    lookup_tests = [
        t for t in condition.tests if isinstance(t, Range | ComputedPredicate) or t.negated
    ]
    return sum(sizes[name] for test in lookup_tests for name in list_names(test))


def _check_count(
    items: Sized, noun: str, limit: int, name: str | None = None, rule_id: str | None = None
) -> Iterator[LimitViolation]:
    if len(items) > limit:
        yield LimitViolation(
            f"{len(items):,} {noun} exceed the limit of {limit:,}", "", name, rule_id
        )


def _check_magnitude(
    numbers: list[float], name: str, rule_id: str | None = None
) -> Iterator[LimitViolation]:
    for number in numbers:
        if abs(number) > limits.MAX_MAGNITUDE:
            message = f"this number is beyond the limit of {limits.MAX_MAGNITUDE:g}"
            yield LimitViolation(message, "", name, rule_id, number)
