"""Free text in a cell: names, reasons and comments. It is quoted only if a cell would alter it."""

import json
import re
from contextlib import suppress

from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.lexer import STRING
from rulewright.ruleset.syntax.printer import format_expression, format_value

MAX_CELL_LENGTH = 16_000  # Half of Excel's limit, which counts UTF-16 code units.
OVERFLOW_SHEET = "Long texts"
OVERFLOW_PREFIX = f"See the sheet {OVERFLOW_SHEET}, text "
_STRING = re.compile(STRING)
_PLAIN_VALUE = re.compile(r"[^\W\d]\w*(?:[-./ ]\w+)*")
_KEYWORD = re.compile(
    r"(?i)\b(?:and|or|not|but|except|other than|missing|fallback|true|false|inf)\b"
)


def is_quoted(text: str) -> bool:
    return text[:1] == '"' and _STRING.fullmatch(text) is not None


def encode_text(text: str) -> str:
    """A formula prefix is quoted too, so that editing the cell cannot make it a formula."""
    is_plain = text and text == text.strip() and text.isprintable() and text[0] not in '"#='
    return text if is_plain and not text.startswith(OVERFLOW_PREFIX) else format_expression(text)


def decode_text(text: str) -> str:
    if is_quoted(text):
        with suppress(ValueError):
            return str(json.loads(text, strict=False))
    return text


def encode_value(value: Value) -> str:
    """Like `format_value`, but several words need no quotes."""
    is_plain = isinstance(value, str) and _PLAIN_VALUE.fullmatch(value)
    return str(value) if is_plain and not _KEYWORD.search(str(value)) else format_value(value)


def encode_comments(comments: tuple[str, ...]) -> str:
    """One line each. A comment that lacks the usual space after `#` keeps its `#`."""
    return "\n".join(
        encode_text(comment[1:]) if comment[:1] == " " else f"#{comment and encode_text(comment)}"
        for comment in comments
    )


def decode_comments(text: str) -> list[str]:
    """The comment lines of rule text."""
    lines = (line.strip() for line in text.split("\n") if text)
    comments = (decode_text(c[1:]) if c[:1] == "#" else f" {decode_text(c)}" for c in lines)
    return [f"#{line}" for comment in comments for line in re.split(r"[\r\n]", comment)]
