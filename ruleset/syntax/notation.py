"""Resolve the clauses that record how a column is written."""

from collections.abc import Sequence
from typing import Any

from rulewright.core.errors import quote_value
from rulewright.core.value_parsing import parse_quantity
from rulewright.ruleset.ast import Kind, Notation
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token
from rulewright.ruleset.syntax.source import SourceText

_NUMERIC_KINDS = (
    "number",
    "integer",
    "ordered",
)  # Ordered classes may be bins of a numeric column.
# For each keyword: the field of `Notation`, the kinds that take it, and its valid values.
_CLAUSES: dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "missing": ("missing", (), ()),
    "unit": ("unit", _NUMERIC_KINDS, ()),
    "decimal": ("decimal", _NUMERIC_KINDS, (".", ",")),
    "written": ("date_order", ("date", "datetime"), ("day-first", "month-first")),
}


def resolve_notation(source: SourceText, kind: Kind, clauses: Sequence[SyntaxNode]) -> Notation:
    fields: dict[str, Any] = {}
    for _, keyword, argument in clauses:
        field, kinds, choices = _CLAUSES[keyword]
        if kinds and kind not in kinds:
            raise source.create_error(
                keyword, f"`{keyword}` applies only to a {kinds[0]}", code="misplaced-clause"
            )
        if field in fields:
            raise source.create_error(
                keyword, f"this `{keyword}` is given twice", code="duplicate-declaration"
            )
        if keyword == "missing":
            fields[field] = tuple(_resolve_missing_code(source, token) for token in argument[1:])
            continue
        fields[field] = text = source.parse_name(argument)
        if choices and text not in choices:
            expected = " or ".join(map(quote_value, choices))
            raise source.create_error(
                argument,
                f"`{keyword}` expects {expected}, got {quote_value(text)}",
                code="invalid-value",
            )
        if keyword == "unit" and not (text.strip() and parse_quantity(f"1 {text}")):
            hint = 'write a symbol or a word, such as "%", "$" or "km/h".'
            raise source.create_error(
                argument, f"invalid unit {quote_value(text)}", hint, code="invalid-value"
            )
    return Notation(**fields)


def _resolve_missing_code(source: SourceText, token: Token) -> str | int | float:
    value = source.parse_value(token)
    return (
        value
        if token.kind == "NUMBER" and isinstance(value, int | float)
        else source.parse_name(token)
    )
