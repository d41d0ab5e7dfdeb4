"""Check that an imported rule set is within the limits, and means the same once printed."""

from collections.abc import Iterator
from dataclasses import replace

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Group,
    Name,
    OneOf,
    Rule,
    RuleSet,
    SimpleTest,
    Type,
)
from rulewright.ruleset.formats.dmn.errors import TranslationError
from rulewright.ruleset.limit_checks import find_limit_violations
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset


def validate_ruleset(ruleset: RuleSet) -> None:
    for violation in find_limit_violations(ruleset):
        raise TranslationError(violation.message + violation.location_suffix, "limit-exceeded")
    types = ruleset.types
    nodes: list[object] = [definition.expression for definition in ruleset.definitions]
    for block in ruleset.blocks:
        nodes += block.conditions.values()
        for index, result in enumerate(block.results):
            if not result.type.values:
                nodes += [rule.conclusions[index] for rule in block.all_rules]
    for text in (text for node in nodes for text in _iterate_texts(node, types) if text in types):
        message = f"the string {quote_value(text)} is also a name, which would make it ambiguous"
        raise TranslationError(message, "ambiguous-value", "rename that input or decision.")
    _reject_padded_texts(ruleset)
    # Only rules with expressions can fail the parser's checks, and large tables have few.
    blocks = (replace(b, rules=tuple(filter(_has_expressions, b.rules))) for b in ruleset.blocks)
    try:
        parse(format_ruleset(replace(ruleset, blocks=tuple(blocks))))
    except RuleFileError as error:
        excerpt = f", in {quote_value(error.place.text.strip())}" if error.place else ""
        raise TranslationError(error.message + excerpt, error.code) from None


def _reject_padded_texts(ruleset: RuleSet) -> None:
    """A text input is trimmed when it is read, so it never equals such a string."""
    names = {i.name for i in ruleset.inputs if i.type.kind == "text"}
    conditions = (c for block in ruleset.blocks if names for c in block.conditions.values())
    for test in (leaf.test for condition in conditions for leaf in condition.leaves):
        if isinstance(test, OneOf) and test.name in names:
            for value in (v for v in map(str, test.values) if v != v.strip()):
                message = f"the string {quote_value(value)} starts or ends with white space"
                hint = f"remove it: the input {quote_value(test.name)} is trimmed when it is read."
                raise TranslationError(message, "unsupported-construct", hint)


def _has_expressions(rule: Rule) -> bool:
    return not all(isinstance(c.test, SimpleTest) for c in rule.conditions) or any(
        isinstance(value, Name | Call | Condition) for value in rule.conclusions
    )


def _iterate_texts(node: object, types: dict[str, Type]) -> Iterator[str]:
    """The text constants that are printed where a name could stand."""
    children: tuple[object, ...] = ()
    match node:
        case str():
            yield node
        case Condition(OneOf(name, (value,))) if types[name].kind == "text":
            children = (value,)
        case Condition(Group() as group):
            children = tuple(group.conditions)
        case Condition(Comparison(left, _, right)):
            children = (
                (left,) if isinstance(left, Name) and types[left.name].values else (left, right)
            )
        case Call(_, arguments):
            children = arguments
    for child in children:
        yield from _iterate_texts(child, types)
