"""FEEL text to a syntax tree of tuples: a rule's name, then its children."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken

from rulewright.core.errors import quote_value
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error

type Node = tuple[Any, ...]

_CONSTANTS = {"true": True, "false": False, "null": None}
_UNSUPPORTED_KEYWORDS = {
    "for": "a `for` loop",
    "some": "the quantifier `some`",
    "every": "the quantifier `every`",
    "instance": "`instance of`",
    "external": "an external function",
}
KEYWORDS = frozenset(
    {"if", "then", "else", "and", "or", "between", "in", "function"}
    | {*_CONSTANTS, *_UNSUPPORTED_KEYWORDS}
)
_WORD = r"(?:[^\W\d]|[?\U00010000-\U000EFFFF])[\w?\u0300-\u036f\U00010000-\U000EFFFF]*"
_NEXT_WORD = re.compile(r"\s+(\w+)")
_TOKEN = re.compile(
    rf"""(?:\s|//[^\n]*|/\*.*?\*/)*+
    (?:(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      |(?P<string>"(?:[^"\\]|\\.)*+")
      |(?P<word>{_WORD})
      |(?P<symbol>\.\.|\*\*|[<>!]=|.)
      |\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[nrt\"'\\])")
_SYMBOL_TYPES = {
    **dict.fromkeys(("<", "<=", ">", ">=", "=", "!="), "COMPARATOR"),
    "+": "PLUS",
    "-": "MINUS",
    "*": "FACTOR",
    "/": "FACTOR",
    "**": "POWER",
}


class _NodeBuilder:
    def __default__(self, rule: str, children: list[Any], meta: None) -> Node | Tree[Any]:
        if rule[0] == "_":  # Lark splices these into their parent.
            return Tree(rule, children)
        return (str(rule), *[c.value if type(c) is Token else c for c in children])


@cache
def _get_parser() -> Lark:
    grammar = Path(__file__).with_name("feel.lark").read_text(encoding="utf-8")
    tables = Path(cache_from_source(__file__)).with_suffix(".tables")  # As in `syntax.lalr`.
    return Lark(
        grammar, parser="lalr", lexer="basic", cache=str(tables), transformer=_NodeBuilder()
    )


class FeelParser:
    """A name may contain spaces, keywords and operators, so the longest of `names` is matched."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names_by_word: dict[str, list[str]] = {}
        for name in sorted(set(names), key=len, reverse=True):
            if word := re.match(_WORD, name):
                self._names_by_word.setdefault(word[0], []).append(name)
        self._types = {t.pattern.value: t.name for t in _get_parser().terminals} | _SYMBOL_TYPES
        self._trees: dict[str, Node] = {}

    def parse_tests(self, text: str) -> Node:
        """The comma-separated expressions of `text`."""
        if text not in self._trees:
            parser: Any = _get_parser().parse_interactive("")  # Lark leaves its methods untyped.
            try:
                for token in _mark_intervals(list(self._tokenize(text))):
                    parser.feed_token(token)
                self._trees[text] = parser.feed_eof()[1:]
            except UnexpectedToken as error:
                found = "end" if error.token.type == "$END" else quote_value(error.token.value)
                message = f"unexpected {found} in the FEEL text {quote_value(text)}"
                raise TranslationError(message, "syntax-error") from None
        return self._trees[text]

    def parse_expression(self, text: str) -> Node:
        node, *others = self.parse_tests(text or "null")
        if others:
            message = f"expected one expression, got {quote_value(text)}"
            raise TranslationError(message, "syntax-error")
        return tuple(node)

    def list_names(self, text: str) -> list[str]:
        return [token.value for token in self._tokenize(text) if token.type == "NAME"]

    def _tokenize(self, text: str) -> Iterator[Token]:
        position = 0
        while (match := _TOKEN.match(text, position)) and (group := match.lastgroup):
            position, lexeme = match.end(), match[group]
            if group == "symbol":
                yield Token(self._types.get(lexeme, "INVALID"), lexeme)
            elif group == "number":
                if math.isinf(number := float(lexeme)):
                    raise create_unsupported_error(f"the number {quote_value(lexeme)}")
                yield Token("LITERAL", number)
            elif group == "string":
                yield Token("LITERAL", _decode_string(lexeme[1:-1]))
            else:
                token, position = self._read_name(text, lexeme, match.start(group))
                yield token

    def _read_name(self, text: str, word: str, start: int) -> tuple[Token, int]:
        """The name or keyword that starts with `word`, and its end."""
        end, is_declared = start + len(word), False
        for name in self._names_by_word.get(word, ()):
            pattern = re.compile(r"\s+".join(map(re.escape, name.split())) + r"(?!\w)")
            if match := pattern.match(text, start):
                end, is_declared = match.end(), name != word or word in _UNSUPPORTED_KEYWORDS
                break
        if word in KEYWORDS and not is_declared:
            if word in _UNSUPPORTED_KEYWORDS:
                raise create_unsupported_error(_UNSUPPORTED_KEYWORDS[word])
            if word in _CONSTANTS:
                return Token("LITERAL", _CONSTANTS[word]), end
            return Token(self._types[word], word), end
        while (match := _NEXT_WORD.match(text, end)) and match[1] not in KEYWORDS:
            end = match.end()
        return Token("NAME", " ".join(text[start:end].split())), end


def _mark_intervals(tokens: list[Token]) -> list[Token]:
    """Retype the brackets around each `..`, which need not be balanced, as in `]1..5)`."""
    brackets: list[Token] = []  # The open brackets, and each `..` within them.
    previous = None
    for token in tokens:
        if token.type == "_DOTS":
            if brackets:
                brackets[-1].type = "INTERVAL_START"
            brackets.append(token)
        elif token.type in ("LPAR", "RPAR", "LSQB", "RSQB"):
            follows_operand = previous in ("LITERAL", "NAME", "RPAR", "RSQB", "INTERVAL_END")
            if brackets and brackets[-1].type == "_DOTS" and token != "(" and follows_operand:
                token.type = "INTERVAL_END"
                del brackets[-2:]
            elif token in "([" or (token == "]" and not follows_operand and previous != "LSQB"):
                brackets.append(token)
            else:
                del brackets[-1:]
        previous = token.type
    return tokens


def _decode_string(body: str) -> str:
    def decode_escape(match: re.Match[str]) -> str:
        if len(escape := match[1]) > 1:
            return chr(int(escape[1:], 16))
        return {"n": "\n", "r": "\r", "t": "\t"}.get(escape, escape)

    if "\\" not in body:
        return body
    code_units = _ESCAPE.sub(decode_escape, body).encode("utf-16", "surrogatepass")
    return code_units.decode("utf-16", "replace")  # Joins surrogate pairs.
