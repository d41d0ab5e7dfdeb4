"""Options for reading a table, and metadata about its source file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulewright.core.errors import OptionError, quote_value

LOCALE_STYLES = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
SPACES_DELIMITER = "spaces"  # The delimiter option for runs of spaces.


@dataclass(frozen=True)
class ReadOptions:
    """An option that is `None` is detected from the table."""

    sheet: str | None = None
    header_row: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    rename_duplicates: bool = False
    no_header: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", to_name_tuple(self.missing, "missing"))
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        for option, choices in LOCALE_STYLES.items():
            is_valid = getattr(self, option) in (None, *choices)
            self._check_option(option, is_valid, " or ".join(map(quote_value, choices)))
        is_row_number = type(self.header_row) is int and self.header_row >= 1
        self._check_option("header_row", is_row_number, "an integer >= 1")
        delimiter = self.delimiter
        is_ascii_character = isinstance(delimiter, str) and len(delimiter.encode()) == 1
        is_valid = delimiter == SPACES_DELIMITER or (
            is_ascii_character and delimiter not in tuple('"\r\n\0')
        )
        self._check_option("delimiter", is_valid, 'one ASCII character, "tab" or "spaces"')
        for option in ("rename_duplicates", "no_header"):
            self._check_option(option, type(getattr(self, option)) is bool, "true or false")
        if self.no_header and self.header_row is not None:
            message = "no_header and header_row are mutually exclusive"
            raise OptionError(message, code="conflicting-options")
        try:
            "".encode("ascii" if self.encoding is None else self.encoding)
        except LookupError, TypeError, ValueError:
            self._check_option("encoding", False, 'the name of a text encoding, such as "cp1251"')

    def _check_option(self, option: str, is_valid: bool, expected: str) -> None:
        if not is_valid and (value := getattr(self, option)) is not None:
            message = f"invalid {option}: expected {expected}, got {quote_value(value)}"
            raise OptionError(message, code="invalid-option")


@dataclass(frozen=True)
class SourceMetadata:
    """Metadata about the source file of a frame, stored in `frame.attrs`."""

    is_text: bool = False  # The format does not distinguish 7 from "7".
    delimiter: str | None = None
    notes: tuple[str, ...] = ()

    @staticmethod
    def from_frame(frame: pd.DataFrame) -> SourceMetadata:
        return SourceMetadata(**frame.attrs.get("rulewright", {}))

    def attach_to(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs["rulewright"] = dict(vars(self))  # pandas serializes attrs as JSON.
        return frame


def to_name_tuple(value: Any, option: str) -> tuple[str, ...]:
    """Normalize an option that takes one name or a list of names."""
    if isinstance(value, str | int | float):
        return (str(value),)
    try:
        return tuple(map(str, value))
    except TypeError:
        message = f"{option} must be a list, got {quote_value(value)}"
        raise OptionError(message, code="invalid-option") from None
