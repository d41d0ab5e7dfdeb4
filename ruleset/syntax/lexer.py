"""Tokenize a rule file. Names and values are all atoms."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from rulewright.core import limits
from rulewright.core.errors import quote_value
from rulewright.ruleset.syntax.parse_tree import Token
from rulewright.ruleset.syntax.source import SourceText

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
TRIVIA = r"(?:\s++|#[^\n]*+)*+"
WORD = r"\w++(?:[-.]\w++)*+"
_TOKEN_END = r"(?![-.]?\w)"
_ATOMS = {
    "DATE": r"[0-9]{4}-[0-9]{2}-[0-9]{2}" + _TOKEN_END,
    "NUMBER": r"[-+]?(?>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf)" + _TOKEN_END,
    "WORD": WORD,
    "STRING": STRING,
}
_CLOCK = r"[0-9][0-9]?:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?" + _TOKEN_END
_FORMAT_2_ATOMS = {"DATETIME": r"[0-9]{4}-[0-9]{2}-[0-9]{2}T" + _CLOCK, "TIME": _CLOCK}
_SYMBOLS = {"OPERATOR": "[<>]=?", "SIGN": "[-+]", "FACTOR": r"[*/^]", "MARK": "[:=(),{}]"}
_LEADING_TRIVIA = re.compile(TRIVIA)
ATOMS = frozenset(_ATOMS | _FORMAT_2_ATOMS)

_SYNTAX_HINTS = {
    "!": "test inequality with `is not`.",
    "&": "join conditions with `and`.",
    '"': "close the text with a quote on the same line.",
    "“": 'use straight double quotes: "text".',
    "'": 'use straight double quotes: "text".',
    "%": "write a share as a fraction, such as 0.9.",
}


def find_next_token(text: str, offset: int) -> int:
    """Where the first token from `offset` on begins, or the text ends."""
    trivia = _LEADING_TRIVIA.match(text, offset)
    return trivia.end() if trivia else offset


def check_token_count(source: SourceText) -> None:
    """Counting is far cheaper than parsing."""
    if len(source.text) > limits.MAX_TOKENS:
        for match in islice(_match_tokens(source.text), limits.MAX_TOKENS, None):
            message = f"the file has more than the limit of {limits.MAX_TOKENS:,} words and signs"
            raise source.create_error_at(match.start(), 1, message, code="limit-exceeded")


def create_token(text: str, kind: str, offset: int) -> Token:
    token = Token(text)
    token.kind, token.start_pos = kind, offset
    return token


def tokenize(source: SourceText, has_times: bool) -> Iterator[Token]:
    check_token_count(source)
    previous, depth, is_in_mapping, is_in_gives = "", 0, False, False
    for match in _match_tokens(source.text, has_times):
        kind = match.lastgroup or ""
        token = Token(match[kind])
        token.kind, token.start_pos = kind, match.start()
        # Any declaration after an example has a ":" or "=" before its first mapping.
        is_in_gives = (
            token not in (":", "=") if is_in_gives else (previous, token) == ("}", "gives")
        )
        if kind == "MARK":
            is_set = is_in_gives or previous in ("in", "missing")
            is_in_mapping = not is_set if token == "{" else is_in_mapping and token != "}"
            if (depth := depth + (token == "(") - (token == ")")) > limits.MAX_EXPRESSION_DEPTH:
                message = (
                    f"parentheses are nested beyond the limit of {limits.MAX_EXPRESSION_DEPTH}"
                )
                raise source.create_error(token, message, code="limit-exceeded")
        elif kind == "STRAY":
            hint = _SYNTAX_HINTS.get(token, "put names and values with such characters in quotes.")
            message = f"unexpected character {quote_value(token)}"
            raise source.create_error(token, message, hint, code="syntax-error")
        elif kind == "TIME" and previous in ("{", ",") and is_in_mapping:
            key, _, value = token.partition(":")  # As in {10:30}, which gives 30 points to 10.
            yield create_token(key, "NUMBER", token.start_pos)
            yield create_token(":", "MARK", token.start_pos + len(key))
            token = create_token(
                value, "NUMBER" if value.isdigit() else "WORD", match.end(kind) - len(value)
            )
        yield (previous := token)


def _match_tokens(text: str, has_times: bool = False) -> Iterator[re.Match[str]]:
    return _compile_pattern(has_times).finditer(text, find_next_token(text, 0))


@cache
def _compile_pattern(has_times: bool) -> re.Pattern[str]:
    kinds = (_FORMAT_2_ATOMS if has_times else {}) | _ATOMS | _SYMBOLS | {"STRAY": r"\S"}
    return re.compile(f"(?:{'|'.join(f'(?P<{k}>{p})' for k, p in kinds.items())}){TRIVIA}")
