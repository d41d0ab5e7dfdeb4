"""The report's descriptions of blocks, types and conditions."""

import math
from collections.abc import Iterable

from rulewright.api.formatting import format_label
from rulewright.ruleset.ast import (
    Block,
    Call,
    Condition,
    Definition,
    HitPolicyName,
    Input,
    Name,
    Rule,
    RuleSet,
    TNorm,
    Type,
    Value,
)
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.natural_language import describe_condition, describe_subject, join_phrases
from rulewright.ruleset.syntax.printer import format_number, format_value

_HIT_POLICY_TEXTS: dict[HitPolicyName, str] = {
    "first": "The rules are tried from the top, and the first one that holds decides.",
    "best": "Of the rules that hold, the one with the highest confidence times degree decides.",
    "vote": "Every rule that holds has a vote, as large as its weight and as far as it holds.",
    "vote on conclusions": "Every rule that holds votes for its conclusion with its confidence.",
    "score": "Every rule that holds adds its points to the starting points.",
    "unique": "The one rule that holds decides. If several hold, there is no decision.",
    "collect": "The result lists the conclusions of all rules that hold, and may be empty.",
}
_T_NORM_TEXTS: dict[TNorm, str] = {
    "product": "the product of its conditions' degrees",
    "min": "the degree of its weakest condition",
    "lukasiewicz": "1 less all that its conditions fall short of 1",
}
_TYPE_TEXTS = {
    "number": "a number",
    "integer": "a whole number",
    "date": "a date",
    "time": "a time of day",
    "datetime": "a date and time",
    "text": "text",
}
_MAX_LISTED_VALUES = 8


def describe_hit_policy(block: Block) -> str:
    policy, sentences = (
        get_hit_policy(block),
        [f"Hit policy: {block.by}.", _HIT_POLICY_TEXTS[block.by]],
    )
    if block.policies:
        sentences.insert(1, "Policies come first, and overrule the rest.")
    if any(not c.is_crisp for rule in block.rules for c in rule.conditions):
        sentences.append(f"A rule can hold in part: its degree is {_T_NORM_TEXTS[block.tnorm]}.")
    if not policy.is_aggregating or policy.is_collecting:
        return " ".join(sentences)
    if block.costs:
        costs = (
            f"taking {format_label(c.actual)} for {format_label(c.decided)}"
            f" costs {format_number(c.amount)}"
            for c in block.costs
        )
        sentences.append(f"The class of least expected cost wins: {join_phrases(costs)}.")
        sentences.append("Any other mistake costs 1.")
    elif block.offset:
        label, offset = format_label(find_scored_class(block)), format_number(block.offset)
        sentences.append(f"The class {label} wins if the score is above {offset}.")
    elif block.type.is_discrete:
        sentences.append("The class with the highest total wins.")
    elif policy.is_vote:
        sentences.append("The answer is the weighted mean.")
    if policy.is_additive and block.type.is_discrete:
        sentences.append(f"In a tie, {_describe_tie_winner(block)} wins.")
    return " ".join(sentences)


def _describe_tie_winner(block: Block) -> str:
    if len(block.type.values) == 2:
        return f"the class {format_label(block.type.values[0])}"
    return f"the first of the tied classes, in the order {describe_type(block.type)},"


def describe_probability(block: Block) -> str:
    """How the points of a `score` of classes become probabilities."""
    scale, doubling = format_number(block.scale), float(f"{block.scale * math.log(2):.2g}")
    if len(block.type.values) != 2:
        return (
            f"The probability of a class is exp(total / {scale}), divided by the sum of that over"
            f" all classes. A lead of {doubling:g} points doubles the odds."
        )
    label, offset = format_label(find_scored_class(block)), format_number(block.offset)
    lead = f"(score {'-+'[block.offset < 0]} {offset.lstrip('-')})" if block.offset else "score"
    return (
        f"The probability of the class {label} is 1 / (1 + exp(-{lead} / {scale})),"
        " where the score is the total for that class less that for the other."
        f" A score of {offset} gives 50%, and every {doubling:g} points more double the odds."
    )


def describe_missing_values(ruleset: RuleSet, block: Block) -> str:
    """What a missing value does to the rules of a `score`."""
    names = ruleset.find_dependencies([block.name])
    declarations: list[Input | Definition] = [*ruleset.inputs, *ruleset.definitions]
    required = [format_label(d.name) for d in declarations if d.name in names and not d.optional]
    text = "A rule that tests a missing value adds no points, unless its condition says otherwise."
    if required:
        text += (
            f" But if {join_phrases(required, 'or')} is missing, and the rule's other conditions"
            " do not rule it out, there is no decision."
        )
    return text


def describe_type(value_type: Type) -> str:
    if not value_type.is_discrete:
        bounds = f" from {format_value(value_type.low)} to {format_value(value_type.high)}"
        return _TYPE_TEXTS[value_type.kind] + ("" if value_type.low is None else bounds)
    values = [format_label(value) for value in value_type.values]
    if len(values) > _MAX_LISTED_VALUES + 1:
        values[_MAX_LISTED_VALUES:] = [f"one of {len(values) - _MAX_LISTED_VALUES:,} more"]
    return join_phrases(values, "or")


def describe_record(values: Iterable[tuple[str, Value | None]]) -> str:
    return ", ".join(f"{format_label(name)} is {format_value(value)}" for name, value in values)


def split_condition_text(condition: Condition) -> tuple[str, str, str]:
    """Split a condition's text into subject, predicate and missing-value clause."""
    subject, test = describe_subject(condition.test), describe_condition(Condition(condition.test))
    subject = subject if test.startswith(subject) else ""
    return subject, test.removeprefix(subject), describe_condition(condition).removeprefix(test)


def is_computed(conclusion: object) -> bool:
    return isinstance(conclusion, Name | Call | Condition)


def get_max_points(block: Block) -> float:
    conclusions = (rule.then for rule in block.all_rules if isinstance(rule.then, tuple))
    return max((abs(points) for then in conclusions for _, points in then), default=0)


def sum_class_counts(rules: Iterable[Rule]) -> list[tuple[Value, float]]:
    totals: dict[Value, float] = {}
    for rule in rules:
        for value, count in rule.counts:
            totals[value] = totals.get(value, 0) + count
    return list(totals.items())
