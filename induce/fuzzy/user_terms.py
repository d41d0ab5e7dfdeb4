"""Parse the user-defined terms of the `terms` option."""

from collections.abc import Sequence
from dataclasses import replace

from rulewright.core.errors import OptionError, RuleFileError, quote_value
from rulewright.ruleset.ast import NUMBER, Input, RuleSet, Term
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset


def parse_user_terms(column: object, value: object) -> tuple[Term, ...]:
    """`value` is rule-language text or `Term` objects. The parser validates both."""
    prefix = f"invalid terms[{quote_value(column)}]"
    try:
        terms = _parse_terms(value)
    except RuleFileError as error:
        raise OptionError(f"{prefix}: {error.message}", error.hint, code=error.code) from None
    if not terms:
        hint = 'give a count from 2 to 7, or text like "term low = triangle(0, 5, 10)".'
        message = f"{prefix}: expected a term count or term declarations, got {quote_value(value)}"
        raise OptionError(message, hint, code="invalid-option")
    return terms


def _parse_terms(value: object) -> tuple[Term, ...]:
    parts = [value] if isinstance(value, str | Term) or not isinstance(value, Sequence) else value
    if all(isinstance(part, str) for part in parts):
        ruleset = _parse_declarations("\n".join(map(str, parts)))
    elif len(terms := tuple(part for part in parts if isinstance(part, Term))) == len(parts):
        inputs = (Input("x", NUMBER, terms=terms),)
        ruleset = parse(format_ruleset(replace(_parse_declarations(""), inputs=inputs)))
    else:
        return ()
    return ruleset.inputs[0].terms if len(ruleset.inputs) == len(ruleset.blocks) == 1 else ()


def _parse_declarations(terms: str) -> RuleSet:
    return parse(f"ruleset t format 1 input x: number\n{terms}\ndecide y: boolean by first")
