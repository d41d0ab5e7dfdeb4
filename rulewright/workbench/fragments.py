"""Parse a condition or conclusion that the user typed, in the context of its rule.

The rule set is printed with a placeholder, which the text replaces. Only the corresponding node of
the parsed result is used, so the text cannot change any other declaration.
"""

from dataclasses import replace

from rulewright.core.errors import RuleFileError
from rulewright.ruleset import RuleSet, format_ruleset, parse
from rulewright.ruleset.ast import Condition, IsMissing, Name, Rule
from rulewright.workbench.locations import RuleLocation

_PLACEHOLDER = "placeholder_7c1e94b05d"


def parse_conditions(location: RuleLocation, text: str) -> tuple[Condition, ...]:
    template = location.replace_conditions((Condition(IsMissing(_PLACEHOLDER)),))
    return _parse_rule(location, template, f"{_PLACEHOLDER} is missing", text).conditions


def parse_conclusions(location: RuleLocation, text: str) -> Rule:
    """The rule at `location`, with the conclusions in `text`."""
    template = location.replace_rule(
        replace(location.rule, then=Name(_PLACEHOLDER), extra_values=())
    )
    parsed = _parse_rule(location, template, _PLACEHOLDER, text)
    return replace(location.rule, then=parsed.then, extra_values=parsed.extra_values)


def _parse_rule(location: RuleLocation, template: RuleSet, placeholder: str, text: str) -> Rule:
    if not text.strip():
        raise RuleFileError("this cannot be empty", code="invalid-edit")
    ruleset = parse(format_ruleset(template).replace(placeholder, f"{text}\n"))
    blocks = [block for block in ruleset.blocks if block.name == location.block.name]
    rules = [rule for block in blocks for rule in block.all_rules]
    if [rule.id for rule in rules] != [rule.id for rule in location.block.all_rules]:
        message = "this field holds only a part of one rule"
        raise RuleFileError(message, "use the Text view for more.", code="invalid-edit")
    return next(rule for rule in rules if rule.id == location.rule.id)
