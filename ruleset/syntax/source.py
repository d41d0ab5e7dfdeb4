"""The source text: converts its atoms to values, and locates errors."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time

from rulewright.core import limits
from rulewright.core.errors import RuleFileError, SourceSpan, format_suggestion, quote_value
from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.parse_tree import Token

_BOOLEANS = {"true": True, "false": False}


def check_length(text: str, file: str) -> None:
    if len(text) > limits.MAX_FILE_CHARACTERS:
        raise RuleFileError(
            f"{file} is longer than {limits.MAX_FILE_CHARACTERS:,} characters",
            code="limit-exceeded",
        )


_SYNONYMS = {"timestamp": "datetime", "string": "text", "float": "number", "ln": "log"}


class SourceText:
    def __init__(self, text: str, file: str) -> None:
        if not isinstance(text, str):
            hint = "`load` takes a path, and `loads` the text."
            raise RuleFileError(
                f"rules must be text, not {type(text).__name__}", hint, code="type-mismatch"
            )
        check_length(text, file)
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.file = file

    def create_error_at(
        self, offset: int, width: int, message: str, hint: str = "", *, code: str
    ) -> RuleFileError:
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.text[start:].partition("\n")[0]
        number = self.text.count("\n", 0, start) + 1
        place = SourceSpan(self.file, number, offset - start + 1, width, line)
        return RuleFileError(message, hint, place, code=code)

    def create_error(
        self, token: Token, message: str, hint: str = "", *, code: str
    ) -> RuleFileError:
        return self.create_error_at(token.start_pos, len(token), message, hint, code=code)

    def parse_name(self, token: Token) -> str:
        """An atom as text, whatever it looks like."""
        if token.kind != "STRING":
            return str(token)
        if "\\" not in token:
            return token[1:-1]
        import json

        try:
            return str(json.loads(token, strict=False))
        except ValueError:
            hint = "a backslash starts a JSON escape; write \\\\ for a plain one."
            raise self.create_error(
                token, "this text has a broken escape", hint, code="syntax-error"
            ) from None

    def parse_value(self, token: Token) -> Value:
        """An atom with the type that its spelling gives it."""
        if token.kind == "NUMBER":
            number = self.parse_number(token)
            return int(token) if token.lstrip("+-").isdigit() and len(token) < 400 else number
        if token.kind == "DATE":
            return self.parse_date(token)
        if token.kind in ("TIME", "DATETIME"):
            return self.parse_time(token, token.kind.lower())
        if token.type == "MISSING":
            raise self.create_error(
                token,
                "a value is needed here",
                'put the word in quotes: "missing".',
                code="type-mismatch",
            )
        return _BOOLEANS[token] if token in _BOOLEANS else self.parse_name(token)

    def parse_number(self, token: Token, low: float = -math.inf, high: float = math.inf) -> float:
        if token.kind != "NUMBER":
            raise self.create_error(
                token,
                f"a number is needed here, not {quote_value(self.parse_name(token))}",
                code="type-mismatch",
            )
        if math.isinf(number := float(token)):
            raise self.create_error(token, "a finite number is needed here", code="type-mismatch")
        if not low <= number <= high:
            span = f"at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
            raise self.create_error(token, f"this number must be {span}", code="invalid-value")
        return number

    def parse_date(self, token: Token) -> date:
        if token.kind != "DATE":
            raise self.create_error(
                token,
                "a date is needed here",
                "write it like 2024-03-01, unquoted.",
                code="type-mismatch",
            )
        try:
            return date.fromisoformat(token)
        except ValueError:
            raise self.create_error(
                token, f"{token} is not a day of the calendar", code="invalid-value"
            ) from None

    def parse_time(self, token: Token, kind: str) -> time | datetime:
        """`kind` is "time" or "datetime". A date stands for its midnight."""
        text = self.parse_name(token)
        try:
            if kind == "datetime":
                value: time | datetime = datetime.fromisoformat(text)
            else:
                value = time.fromisoformat(text.zfill(len(text) + (text.find(":") == 1)))
        except ValueError:
            pass
        else:
            if kind == "time" and text.startswith("24"):  # Python would read it as 00:00.
                hint = "leave out the upper bound, or write 00:00 for the start of the day."
                message = f"{quote_value(text)} is not a time of day"
                raise self.create_error(token, message, hint, code="invalid-value")
            if token.kind != "NUMBER" and value.tzinfo is None:
                return value
        hint = f"write it like {'09:30' if kind == 'time' else '2024-03-01T09:30'}."
        message = f"a {kind} is needed here, not {quote_value(text)}"
        raise self.create_error(token, message, hint, code="type-mismatch")

    def parse_choice[Word: str](
        self, token: Token, words: Sequence[Word], description: str
    ) -> Word:
        for word in words:
            if token == word:
                return word
        synonym = _SYNONYMS.get(token, "")
        hint = format_suggestion(synonym if synonym in words else token, words, "Choose from")
        raise self.create_error(
            token,
            f"{quote_value(self.parse_name(token))} is not {description}",
            hint,
            code="unknown-name",
        )
