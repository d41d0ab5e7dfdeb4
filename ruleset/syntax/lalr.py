"""Run the grammar over the tokens, and turn Lark's errors into ours."""

import re
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, cast

from lark import Lark, Tree, UnexpectedToken

from rulewright.core.errors import RuleFileError, format_suggestion, quote_value
from rulewright.ruleset.ast import FORMAT
from rulewright.ruleset.syntax.lexer import ATOMS, STRING, TRIVIA, WORD, create_token, tokenize
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token
from rulewright.ruleset.syntax.printer import RESERVED_WORDS
from rulewright.ruleset.syntax.source import SourceText

_HEADER = re.compile(rf"{TRIVIA}ruleset{TRIVIA}(?:{STRING}|{WORD}){TRIVIA}format{TRIVIA}([0-9]+)")
_DESCRIPTIONS = {
    "ATOM": "a name or value",
    "OPERATOR": "<, <=, >, >=",
    "SIGN": "+, -",
    "FACTOR": "*, /, ^",
    "$END": "the end of the file",
}
_SYNTAX_HINTS = {
    "=": "test equality with `is`.",
    "else": "write `otherwise`.",
}


class _NodeBuilder:
    """Makes each node for Lark, which needs a tree only of a rule that it splices into another."""

    def __default__(self, rule: str, children: list[Any], meta: None) -> SyntaxNode | Tree[Any]:
        return Tree(rule, children) if rule[0] == "_" else (rule, *children)


@cache
def _get_parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    # The tables are a pickle, so they lie beside this module's bytecode, which is trusted as much,
    # and never in a shared temporary directory. If that directory is read-only, they are built
    # each time.
    tables = Path(cache_from_source(__file__)).with_suffix(".tables")
    return Lark(
        grammar, parser="lalr", lexer="basic", cache=str(tables), transformer=_NodeBuilder()
    )


def parse_syntax_tree(source: SourceText) -> SyntaxNode:
    has_times = _read_format_version(source) > 1
    terminals = {terminal.pattern.value: terminal.name for terminal in _get_parser().terminals}
    parser: Any = _get_parser().parse_interactive("")  # Lark leaves its methods untyped.
    try:
        for token in tokenize(source, has_times):
            if (
                token.kind == "NUMBER"
                and token[0] in "+-"
                and "SIGN" in (choices := parser.choices())
            ):
                token = token if "ATOM" in choices else _feed_sign(parser, token)
            terminal = terminals.get(token)
            # A keyword that is not reserved is one only where the grammar has a use for it.
            if terminal and (
                token.kind != "WORD" or token in RESERVED_WORDS or terminal in parser.choices()
            ):
                token.type = terminal
            else:
                token.type = "ATOM" if token.kind in ATOMS else token.kind
            parser.feed_token(token)
        return cast(SyntaxNode, parser.feed_eof())
    except UnexpectedToken as error:
        raise _build_syntax_error(source, error.token, parser.accepts()) from None


def _feed_sign(parser: Any, number: Token) -> Token:
    """After an operand, as in `x -3`, a number's sign is an operator. Returns the rest."""
    sign = create_token(number[0], "SIGN", number.start_pos)
    sign.type = "SIGN"
    parser.feed_token(sign)
    return create_token(number[1:], "NUMBER", number.start_pos + 1)


def _read_format_version(source: SourceText) -> float:
    """Look before parsing, since a newer format may well have a newer grammar."""
    if (header := _HEADER.match(source.text)) and float(header[1]) > FORMAT:
        message = f"this file has format {header[1]:.20}, but this rulewright reads up to {FORMAT}"
        raise source.create_error_at(
            header.start(1),
            len(header[1]),
            message,
            "upgrade rulewright.",
            code="unsupported-format",
        )
    return float(header[1]) if header else 1


def _build_syntax_error(source: SourceText, token: Token, expected: set[str]) -> RuleFileError:
    words = sorted(
        _DESCRIPTIONS.get(n) or _get_parser().get_terminal(n).pattern.value for n in expected
    )
    hint = format_suggestion(token, words, "Expected" if len(words) == 1 else "Expected one of:")
    if token.type == "$END":
        return source.create_error_at(
            len(source.text.rstrip()), 1, "the file ends too soon", hint, code="syntax-error"
        )
    if "ATOM" in expected and token in RESERVED_WORDS:
        hint += f' "{token}" is a reserved word: put it in quotes to use it as a name or value.'
    hint = _SYNTAX_HINTS.get(token, hint)
    preceding = source.text[: token.start_pos].rstrip()
    if token == "in" and re.search(r"\bis(\s+not)?$", preceding[-40:]):
        hint = "leave out `is`: write `x in {a, b}` or `x not in {a, b}`."
    elif token == ")" and preceding.endswith("("):
        hint = "a function needs arguments. There is no clock: pass the date as an input."
    text = token.strip('"')
    return source.create_error(token, f"unexpected {quote_value(text)}", hint, code="syntax-error")
