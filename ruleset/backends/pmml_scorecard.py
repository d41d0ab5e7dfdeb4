"""The `Characteristics` of a PMML `Scorecard`."""

from collections.abc import Callable
from typing import cast

from rulewright.ruleset.ast import (
    Condition,
    IsMissing,
    OneOf,
    Range,
    Rule,
    RuleSet,
    Type,
    Value,
    ValueWeights,
)
from rulewright.ruleset.backends.pmml_elements import format_section, format_xml
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.scorecard import Scorecard, find_scorecard


def find_exported_scorecard(ruleset: RuleSet) -> Scorecard | None:
    """A points scorecard with a scale or reason codes, whose points all go to one class."""
    is_compiled = dict(ruleset.compiled).get("method") == "woe-scorecard"
    has_marks = any(b.offset for b in ruleset.blocks) or any(r.code for r in ruleset.rules())
    if not (is_compiled or has_marks) or get_hit_policy(ruleset.answer).is_collecting:
        return None
    if (card := find_scorecard(ruleset)) is None or not card.characteristics:
        return None
    scoring = card.block.all_rules[len(card.block.policies) :]
    is_one_sided = not any(dict(cast(ValueWeights, r.then)).get(card.bad_class) for r in scoring)
    return card if is_one_sided else None


def format_characteristics(card: Scorecard, format_bin: Callable[[str, Rule], str]) -> str:
    """`format_bin` gives the predicate of a characteristic's rule."""
    elements = []
    for name, rules in card.characteristics.items():
        attributes = [
            format_xml(
                "Attribute",
                format_bin(name, rule),
                partialScore=card.get_points(rule),
                reasonCode=rule.code or name,
            )
            for rule in rules
        ]
        # An evaluator fails on a value that is in no bin. In the rule file, it gets no points.
        codes = {rule.code for rule in rules}
        code = (codes.pop() if len(codes) == 1 else None) or name
        attributes.append(format_xml("Attribute", format_xml("True"), partialScore=0.0))
        best = max(map(card.get_points, rules))
        elements.append(
            format_section(
                "Characteristic", attributes, name=name, reasonCode=code, baselineScore=best
            )
        )
    return format_section("Characteristics", elements)


def format_predicate(rule: Rule, field: str, value_type: Type) -> str | None:
    """The rule's conditions as simple predicates of `field`, or `None` if they are more complex."""
    parts = [_format_condition(condition, field, value_type) for condition in rule.conditions]
    return None if None in parts else _combine_predicates("and", cast(list[str], parts))


def _format_condition(condition: Condition, field: str, value_type: Type) -> str | None:
    def compare(operator: str, value: Value) -> str:
        value = value_type.values[value_type.values.index(value)] if value_type.values else value
        return format_xml("SimplePredicate", field=field, operator=operator, value=value)

    def test_missing(operator: str) -> str:
        return format_xml("SimplePredicate", field=field, operator=operator)

    match None if condition.fallbacks else condition.test:
        case IsMissing(negated=negated):
            return test_missing("isNotMissing" if negated else "isMissing")
        case OneOf(values=values, negated=negated):
            parts = [compare("notEqual" if negated else "equal", value) for value in values]
            predicate = _combine_predicates("and" if negated else "or", parts)
        case Range(_, low, high, low_closed, high_closed) if not value_type.is_discrete:
            ends = (
                ("greaterOrEqual" if low_closed else "greaterThan", low),
                ("lessOrEqual" if high_closed else "lessThan", high),
            )
            parts = [compare(operator, end) for operator, end in ends if end is not None]
            predicate = _combine_predicates("and", parts)
        case _:
            return None
    if condition.if_missing:
        return _combine_predicates("or", [predicate, test_missing("isMissing")])
    return predicate


def _combine_predicates(operator: str, parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    return format_xml("CompoundPredicate", *parts, booleanOperator=operator)
