"""Java's SimpleDateFormat patterns, in which ARFF declares its dates."""

import re
from collections.abc import Callable
from datetime import datetime

from rulewright.core.errors import DataError, quote_value

# The longest matching prefix selects the directive, so "MMMM" also covers "MMMMM".
_DIRECTIVES = {
    "y": "%Y",
    "yy": "%y",
    "yyy": "%Y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
    "u": "%u",
    "Y": "%G",
    "w": "%V",
    "a": "%p",
    "H": "%H",
    "k": "%H",
    "h": "%I",
    "K": "%I",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "z": "%z",
    "Z": "%z",
    "X": "%z",
}
_FIELD = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|%")
_ZONE_NAME = re.compile(r"\b(?:GMT|UTC|[A-Z]{2,3}T)\b(?:[-+][\d:]+)?")


def compile_date_pattern(pattern: str) -> Callable[[str], str]:
    """A function from text in `pattern` to ISO 8601, in the local time that the text gives."""

    def translate_field(match: re.Match[str]) -> str:
        if not match[2]:
            literal = "%" if match[1] is None else match[1].replace("''", "'") or "'"
            return literal.replace("%", "%%")
        keys = [key for key in _DIRECTIVES if match[0].startswith(key)]
        if not keys:
            message = f"unsupported field {match[0]} in date pattern {quote_value(pattern)}"
            raise DataError(message, code="unsupported-construct")
        return _DIRECTIVES[max(keys, key=len)]

    date_format = _FIELD.sub(translate_field, pattern)
    has_date = re.search("%[YyGmbBdj]", date_format) is not None
    has_time = re.search("%[HIMS]", date_format) is not None
    # Java reads a short or full name under either pattern, and four digits under "yy".
    full = date_format.replace("%b", "%B").replace("%a", "%A")
    abbreviated_format = date_format.replace("%B", "%b").replace("%A", "%a")
    formats = list(
        dict.fromkeys([date_format, full, abbreviated_format, date_format.replace("%y", "%Y")])
    )

    def convert_to_iso(text: str) -> str:
        normalized = _ZONE_NAME.sub("Z", text) if "%z" in date_format else text
        for candidate in formats:
            try:
                parsed = datetime.strptime(normalized, candidate)
            except ValueError, re.PatternError:
                continue
            if has_date:
                return (parsed.replace(tzinfo=None) if has_time else parsed.date()).isoformat()
            return parsed.time().isoformat()
        message = f"the date {quote_value(text)} does not match its pattern {quote_value(pattern)}"
        raise DataError(message, code="invalid-value")

    return convert_to_iso
