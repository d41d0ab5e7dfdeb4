"""The exception hierarchy, and helpers that format error messages."""

from collections.abc import Iterable
from typing import NamedTuple

_MAX_LISTED = 12
_EXCERPT_LENGTH = 120


class RulewrightError(Exception):
    """The base exception. `code` is stable across releases; `message` and `hint` are not."""

    def __init__(self, message: str, hint: str = "", *, code: str = "error") -> None:
        super().__init__(message)
        self.message, self.hint, self.code = message, hint, code

    def __str__(self) -> str:
        return f"{self.message}\nhelp: {self.hint}" if self.hint else self.message


class OptionError(RulewrightError, ValueError):
    """An option is unknown, out of range, or does not apply to the method."""


class DataError(RulewrightError, ValueError):
    """A file or table cannot be read, written or used for training."""


class ExportError(RulewrightError, ValueError):
    """The target format cannot express a construct of the rule file."""


class RecordError(DataError):
    """A record lacks an input, or has an invalid value for one."""

    def __init__(
        self,
        message: str,
        hint: str = "",
        *,
        code: str = "error",
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(message, hint, code=code)
        self.column = column
        self.row = row  # The first data row is 1.

    def __str__(self) -> str:
        return super().__str__() if self.row is None else f"row {self.row}: {super().__str__()}"


class MissingExtraError(RulewrightError, ImportError):
    """A feature requires a package that is not installed."""


def build_missing_dependency_error(purpose: str, error: ModuleNotFoundError) -> MissingExtraError:
    module = (error.name or "").partition(".")[0]
    if module == "numpy" and not purpose.startswith("rulewright."):
        message = f"{purpose} needs NumPy, and numpy is not installed"
        return MissingExtraError(message, "run `pip install numpy`.", code="missing-dependency")
    message = f"{purpose} needs the full install, and {error.name} is not installed"
    hint = "install the package rulewright, with its dependencies."
    return MissingExtraError(message, hint, code="missing-dependency")


class RulewrightWarning(UserWarning):
    """The base warning: a result was produced, but needs review."""


class SourceSpan(NamedTuple):
    """A range of characters in the line `text` of a rule file. `line` and `column` are 1-based."""

    file: str
    line: int
    column: int
    length: int
    text: str

    def format_excerpt(self) -> str:
        is_long = len(self.text) > _EXCERPT_LENGTH
        start = max(0, self.column - 1 - _EXCERPT_LENGTH // 2) if is_long else 0
        excerpt = "".join(
            c if c.isprintable() else " " for c in self.text[start:][:_EXCERPT_LENGTH]
        )
        indent = self.column - 1 - start
        return f"{excerpt}\n{' ' * indent}{'^' * max(1, min(self.length, len(excerpt) - indent))}"


class RuleFileError(RulewrightError, ValueError):
    """A rule file has a syntax, name or type error, or exceeds a limit."""

    def __init__(
        self, message: str, hint: str = "", place: SourceSpan | None = None, *, code: str = "error"
    ) -> None:
        super().__init__(message, hint, code=code)
        self.place = place

    def __str__(self) -> str:
        if (span := self.place) is None:
            return super().__str__()
        location = f"{span.file}:{span.line}:{span.column}"
        report = f"{location}: error: {self.message}\n{span.format_excerpt()}"
        return f"{report}\nhelp: {self.hint}" if self.hint else report


def quote_value(value: object) -> str:
    """Quote `value` for an error message, truncated to 80 characters."""
    import json

    try:
        text = str(value)
    except ValueError:  # An integer exceeds `sys.get_int_max_str_digits()`.
        text = "a number too long to print"
    return json.dumps(text if len(text) <= 80 else text[:77] + "...", ensure_ascii=False)


def format_unseen_note(name: str, value: object) -> str:
    return f"{quote_value(name)} has the unseen value {quote_value(value)}, which counts as missing"


def find_closest_match(name: object, candidates: Iterable[object]) -> str | None:
    from difflib import get_close_matches

    by_casefold = {
        str(candidate).casefold(): str(candidate) for candidate in reversed(list(candidates))
    }
    matches = get_close_matches(str(name)[:200].casefold(), by_casefold, n=1)
    return by_casefold[matches[0]] if matches else None


def format_suggestion(name: object, candidates: Iterable[object], list_prefix: str = "") -> str:
    """A hint with the closest match to `name`, then `list_prefix` and the `candidates`."""
    names = [str(candidate) for candidate in candidates]
    match = find_closest_match(name, names)
    parts = [] if match is None else [f"did you mean {quote_value(match)}?"]
    if list_prefix and names:
        list_prefix = list_prefix if parts else list_prefix[0].lower() + list_prefix[1:]
        suffix = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
        parts.append(f"{list_prefix} {', '.join(names[:_MAX_LISTED])}{suffix}.")
    return " ".join(parts)
