"""Name a learned definition after its expression, and recognize it by that name."""

import re
from collections.abc import Sequence
from itertools import takewhile

from rulewright.ruleset.ast import NO_COMMENTS, Call, Definition, Expression, Name

_OPERATOR_WORDS = {"+": "plus", "-": "minus", "/": "per"}


def is_learned(definition: Definition) -> bool:
    """Whether `definition` is as the compiler writes it."""
    stem = build_name(definition.expression)
    is_plain = not definition.is_output and definition.comments == NO_COMMENTS
    return bool(stem and is_plain and re.fullmatch(rf"{re.escape(stem)}(_\d+)?", definition.name))


def split_words(name: str) -> list[str]:
    """The lower-case words of a name in snake case, camel case or prose."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name).lower())


def build_name(expression: Expression) -> str:
    """As in `debt_per_income`. Empty if `expression` is not that of a formula."""
    names, operators = list[str](), list[str]()
    while isinstance(expression, Call) and isinstance(expression.arguments[-1], Name):
        names.insert(0, expression.arguments[-1].name)
        operators.insert(0, expression.function)
        expression = expression.arguments[0]
    if not isinstance(expression, Name) or not operators:
        return ""
    words = [split_words(name) or ["value"] for name in (expression.name, *names)]
    if operators == ["days_between"]:
        start, end = ([w for w in name if w not in ("date", "at", "on")] or name for name in words)
        return "_".join(["days", "from", *start, "to", *end])
    if not _OPERATOR_WORDS.keys() >= set(operators):
        return ""
    prefix, suffix = list[str](), list[str]()
    if "/" not in operators:  # Shared words are written once: `total_day_plus_night_charge`.
        prefix = _find_common_prefix(words)
        words = [name[len(prefix) :] for name in words]
        suffix = _find_common_prefix([name[::-1] for name in words])[::-1]
    first, *others = (name[: len(name) - len(suffix)] for name in words)
    for operator, name in zip(operators, others, strict=True):
        first += [_OPERATOR_WORDS[operator], *name]
    name_text = "_".join([*prefix, *first, *suffix])
    return f"column_{name_text}" if name_text[0].isdigit() else name_text


def _find_common_prefix(names: Sequence[list[str]]) -> list[str]:
    """It leaves each of `names` at least one word."""
    positions = zip(*(name[:-1] for name in names), strict=False)
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, positions)]
