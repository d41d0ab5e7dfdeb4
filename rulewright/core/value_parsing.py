"""Parse a raw value as a number, a date, a category code or a missing value.

The Python export embeds this source, so it may import only the standard library.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from functools import cached_property
from numbers import Number
from typing import Any

# The category codes of an undeclared value and of a missing value.
UNSEEN = -1
MISSING = -2

# Patterns are compiled on first use, to keep the import fast.
NUMERAL = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
SYMBOL = r"(?:(?:us|[acr])?\$|[£¥\u20a0-\u20c0%]|usd|eur|gbp|chf)"
_UNIT_NAME = r"(?:[^\W\d_]|[°‰])[\w°/.,]*(?: per [^\W\d_]+| [^\W\d_]{1,2}\.?)?"
AMOUNT = (
    rf"([-+]?) ?(?:({SYMBOL}) ?)?([-+]?)([\d.,](?:[\d.,' e+-]*\d)?)(?: ?({SYMBOL}|{_UNIT_NAME}))?"
)
UNIT_SYNONYMS = {"us$": "$", "usd": "$", "eur": "€", "gbp": "£", "percent": "%"}
GROUPED = r"[1-9]\d{0,2}(?:([,' ])\d{3})(?:\1\d{3})*(?:\.\d*)?|[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d*)?"
_TO_ASCII_PUNCTUATION = str.maketrans("\u2212\u2019", "-'")
_SWAP_DECIMAL_MARK = str.maketrans(".,", ",.")
TIME_SUFFIX = r"(?:,? \d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?)?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?|z|utc|[-+][\d:]+)?$"
_BASIC_CLOCK = r"^([\dw-]{8,10}[t ]\d\d)(?:(\d\d)(\d\d(?:[.,]\d+)?)?)?(?=[-+z]|$)"
SECONDS_PER_DAY = 86400.0
_YEAR = r"(?P<year>\d{4}|\d\d)"
DATE_PATTERNS = (
    r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{{3,9}})[.,]?[-/ ]?{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
)
MONTHS = "january february march april may june july august september october november december"

# Never inferred as category values, unlike the other missing-value tokens.
RESERVED_MISSING_TOKENS = frozenset(
    {"n/a", "n.a.", "<na>", "nan", "null", "\\n", "?", ".", "--", "\u2013", "\u2014"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
MISSING_TOKENS = RESERVED_MISSING_TOKENS | {"na", "nat", "none", "nil", "missing", "unknown", "-"}
BOOLEAN_TOKENS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}


class Percentage(float):
    """A workbook cell with a percent format: the stored fraction 0.75, displayed as "75%"."""

    def __str__(self) -> str:
        return f"{self * 100:.15g}%"


def normalize_text(text: object) -> str:
    """Case-fold `text`, collapse its whitespace and normalize it to NFC."""
    return unicodedata.normalize("NFC", " ".join(str(text).split()).casefold())


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if value is None or type(value).__name__ == "NAType":
        return True
    if type(value).__name__ == "Decimal":  # Comparing a signaling NaN raises.
        return bool(value.is_nan())
    is_collection = getattr(value, "ndim", hasattr(value, "__len__"))
    return not is_collection and not value == value  # noqa: SIM201 (NaN and NaT.)


def parse_number(value: object, decimal: str = ".") -> float | None:
    """Parse a non-missing `value`, ignoring a currency or percent sign. `None` if invalid."""
    quantity = parse_quantity(value, decimal)
    return quantity[0] if quantity and (not quantity[1] or is_unit_symbol(quantity[1])) else None


def is_unit_symbol(unit: str) -> bool:
    """Whether a normalized unit is a currency or percent sign."""
    return re.fullmatch(SYMBOL, unit) is not None


def normalize_unit(unit: str) -> str:
    """A key that is equal for "USD" and "$", and for "Years" and "year"."""
    text = normalize_text(unit).replace(",", ".").removesuffix(".")
    return UNIT_SYNONYMS.get(text) or (text.removesuffix("s") if len(text) > 2 else text)


def parse_quantity(value: object, decimal: str = ".") -> tuple[float, str] | None:
    """Parse a non-missing `value` to a number and its normalized unit ("" if it has none)."""
    if isinstance(value, Percentage):
        value, decimal = str(value), "."
    if isinstance(value, str):
        text = (
            normalize_text(value)
            if decimal == "."
            else normalize_text(value).translate(_SWAP_DECIMAL_MARK)
        )
        return (float(text), "") if re.fullmatch(NUMERAL, text) else _parse_amount(text)
    if type(value).__name__ in ("float32", "float16"):
        return float(str(value)), ""  # The shortest decimal: 0.7, not 0.699999988.
    if isinstance(value, Number) or type(value).__name__ == "bool":  # np.bool is not a Number.
        try:
            return float(value), ""  # type: ignore[arg-type]
        except OverflowError, TypeError, ValueError:
            return None
    return None


def _parse_amount(text: str) -> tuple[float, str] | None:
    """Parse a number with thousands separators, a unit, or parentheses for negation."""
    text = text.translate(_TO_ASCII_PUNCTUATION)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not (match := re.fullmatch(AMOUNT, text)):
        return None
    sign, digits, prefix, suffix = match[1] + match[3], match[4], match[2], match[5]
    if re.fullmatch(GROUPED, digits):
        digits = re.sub("[,' ]", "", digits)
    has_two_units = prefix and suffix and normalize_unit(prefix) != normalize_unit(suffix)
    if has_two_units or not re.fullmatch(NUMERAL, sign + digits):
        return None
    return float(sign + digits), normalize_unit(suffix or prefix or "")


class MissingCodes:
    """The sentinels that denote a missing value in a column. -999 also matches "-999.0"."""

    def __init__(self, codes: Sequence[str | int | float] = ()) -> None:
        self.texts = frozenset(map(normalize_text, codes))
        self.numbers = frozenset(float(code) for code in codes if not isinstance(code, str))

    def matches(self, value: object, decimal: str = ".") -> bool:
        if not self.texts:
            return False
        if (number := parse_number(value, decimal)) is None:
            number = parse_number(value, "," if decimal == "." else ".")
        return (
            number in self.numbers or normalize_text(value).removesuffix(" 00:00:00") in self.texts
        )


class NumberParser:
    """Parses the raw values of a numeric input. The result is NaN if missing, `None` if invalid.

    `percent` applies if no `unit` is declared: "points" parses 75% as 75, "reject" makes it
    invalid, and "stored" (format 1) parses the text as 75 and a `Percentage` as 0.75.
    """

    def __init__(
        self,
        missing: Sequence[str | int | float] = (),
        unit: str | None = None,
        decimal: str = ".",
        percent: str = "points",
    ) -> None:
        self.missing, self.decimal, self.percent = MissingCodes(missing), decimal, percent
        self.unit = unit and normalize_unit(unit)

    def parse(self, value: object, decimal: str | None = None) -> float | None:
        """`decimal` is the mark detected in the value's column, and overrides the declared one."""
        if is_blank(value) or self.missing.matches(value, decimal or self.decimal):
            return float("nan")
        if isinstance(value, Percentage) and self.percent == "stored":
            return float(value)
        quantity = parse_quantity(value, decimal or self.decimal)
        if quantity is None and not decimal:
            quantity = parse_quantity(value)  # "1.5" is unambiguous under either mark.
        if quantity is None:
            return float("nan") if self._is_missing_token(normalize_text(value)) else None
        if quantity[0] in self.missing.numbers:
            return float("nan")
        return quantity[0] if self._accepts_unit(quantity[1]) else None

    def _accepts_unit(self, unit: str) -> bool:
        if self.unit or not unit:
            return unit in ("", self.unit)
        return is_unit_symbol(unit) and (unit != "%" or self.percent != "reject")

    def _is_missing_token(self, text: str) -> bool:
        """With the unit "bhp", this also matches "null bhp" and "bhp"."""
        token, _, unit = text.rpartition(" ")
        has_unit = normalize_unit(unit) == self.unit
        return text in MISSING_TOKENS or (has_unit and (not token or token in MISSING_TOKENS))


class DateParser:
    """Parses the raw values of a date input to ordinals: NaN if missing, `None` if invalid."""

    def __init__(self, missing: Sequence[str | int | float] = (), order: str | None = None) -> None:
        self.missing, self.order = MissingCodes(missing), order

    def parse(self, value: object, order: str | None = None) -> float | None:
        """`order` is the date order detected in the column, and overrides the declared one."""
        if is_blank(value) or self.missing.matches(value):
            return float("nan")
        ordinal = parse_date_ordinal(value, order or self.order)
        if ordinal is None:
            return float("nan") if normalize_text(value) in MISSING_TOKENS else None
        return float("nan") if ordinal in self.missing_ordinals else ordinal

    @cached_property
    def missing_ordinals(self) -> frozenset[float]:
        """The ordinals of missing codes such as 9999-12-31."""
        return frozenset(
            filter(None, (parse_date_ordinal(code, self.order) for code in self.missing.texts))
        )


class TimeParser(DateParser):
    """Parses a time of day to seconds, or with `has_date` a timestamp, whose zone is ignored."""

    def __init__(
        self, missing: Sequence[str | int | float], order: str | None, has_date: bool
    ) -> None:
        super().__init__(missing, order)
        self.has_date = has_date

    def parse(self, value: object, order: str | None = None) -> float | None:
        if (
            is_blank(value)
            or self.missing.matches(value)
            or normalize_text(value) in MISSING_TOKENS
        ):
            return float("nan")
        seconds = parse_clock(value)
        if not self.has_date:
            is_timestamp = isinstance(value, datetime) or not re.match(
                _CLOCK, normalize_text(value)
            )
            return None if is_timestamp and super().parse(value, order) is None else seconds
        if (ordinal := super().parse(value, order)) is None:
            return None
        if seconds is None:
            return None if ":" in _expand_clock(value) else ordinal * SECONDS_PER_DAY
        return ordinal * SECONDS_PER_DAY + seconds


class TextParser:
    """Parses the raw values of a text input: "" if missing, `None` if invalid."""

    def __init__(self, missing: Sequence[str | int | float] = ()) -> None:
        self.missing = MissingCodes(missing)

    def parse(self, value: object, style: str | None = None) -> str | None:
        if is_blank(value) or self.missing.matches(value):
            return ""
        if isinstance(value, str):
            return value.strip()
        if isinstance(value, bool) or type(value).__name__ == "bool":
            return str(value).lower()
        return str(value).removesuffix(".0") if isinstance(value, Number | date | time) else None


def _expand_clock(value: object) -> str:
    """Normalize `value`, and rewrite the ISO 8601 time in 20240301T0930 with colons."""
    return re.sub(
        _BASIC_CLOCK, lambda m: f"{m[1]}:{m[2] or '00'}:{m[3] or '00'}", normalize_text(value)
    )


def parse_clock(value: object) -> float | None:
    """The seconds since midnight of a time or timestamp, or of text that ends in a time."""
    if isinstance(value, time | datetime):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if not (match := re.search(rf"(?:^|[t ]){_CLOCK}", _expand_clock(value))):
        return None
    hour, minute, second = int(match[1]), int(match[2]), int(match[3] or 0)
    if minute > 59 or second > 59 or hour > (12 if match[5] else 23):
        return None
    hour = hour % 12 + 12 * (match[5] == "p") if match[5] else hour
    microseconds = int((match[4] or "").ljust(6, "0")[:6])
    return hour * 3600 + minute * 60 + second + microseconds / 1e6


def decode_seconds(seconds: float, has_date: bool) -> time | datetime:
    """The inverse of `TimeParser.parse`. A timestamp is exact to about 10 microseconds."""
    days, rest = divmod(seconds, SECONDS_PER_DAY)
    elapsed = timedelta(seconds=min(round(rest, 4 if has_date else 6), SECONDS_PER_DAY - 1e-6))
    moment = datetime.fromordinal(int(days) if has_date else 1) + elapsed
    return moment if has_date else moment.time()


def parse_date_ordinal(value: object, order: str | None = None) -> float | None:
    """The proleptic Gregorian ordinal of a date, timestamp or date string; `None` if invalid.

    An ambiguous date such as 01/02/2024 requires `order`: "day-first" or "month-first".
    """
    if isinstance(value, date):
        return float(value.toordinal())
    try:
        ordinal = float(datetime.fromisoformat(text := str(value).strip()).toordinal())
        # The time is ignored, but `fromisoformat` reads 24:00 as the next day.
        return ordinal - 1 if len(text) > 10 and re.match(r"[\dW-]+[Tt ]24", text) else ordinal
    except ValueError:
        text = normalize_text(value)
    match = next(
        filter(None, (re.fullmatch(pattern + TIME_SUFFIX, text) for pattern in DATE_PATTERNS)), None
    )
    if match is None:
        return None
    if "day" in match.re.groupindex:
        if order == "month-first" and re.match(r"\d\d?\. ?\d", text):
            return _to_ordinal(match["year"], match["day"], match["month"])
        return _to_ordinal(match["year"], match["month"], match["day"])
    ordinals = {
        "day-first": _to_ordinal(match["year"], match["second"], match["first"]),
        "month-first": _to_ordinal(match["year"], match["first"], match["second"]),
    }
    days = {day for name, day in ordinals.items() if day and order in (None, name)}
    return days.pop() if len(days) == 1 else None


def _to_ordinal(year: str, month: str, day: str) -> float | None:
    month_numbers = (str(n) for n, name in enumerate(MONTHS.split(), 1) if name.startswith(month))
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000  # The POSIX pivot year.
    try:
        return float(
            date(century + int(year), int(next(month_numbers, month)), int(day)).toordinal()
        )
    except ValueError:
        return None


class CategoryEncoder:
    """Encodes a value by exact match, then by normalized text, then by parsed value."""

    def __init__(
        self,
        values: Sequence[str | bool | int | float | date | time],
        missing: Sequence[str | int | float] = (),
    ) -> None:
        self.values, self.missing = values, MissingCodes(missing)
        self.exact_codes = {value: code for code, value in enumerate(values) if not is_blank(value)}

    @cached_property
    def codes_by_text(self) -> dict[Hashable, int]:
        return _index_unique_keys(map(normalize_text, self.values))

    @cached_property
    def codes_by_parsed_value(self) -> dict[Hashable, int]:
        return _index_unique_keys(map(_parse_key, self.values))

    def encode(self, value: Any) -> int:
        """The index of the declared value that `value` matches, or MISSING or UNSEEN."""
        if is_blank(value):
            return MISSING
        return (
            self.exact_codes[value] if value in self.exact_codes else self.encode_normalized(value)
        )

    def encode_normalized(self, value: object) -> int:
        if (text := normalize_text(value)) in self.codes_by_text:
            return self.codes_by_text[text]
        if self.missing.matches(value):
            return MISSING
        return self.codes_by_parsed_value.get(
            _parse_key(value), MISSING if text in MISSING_TOKENS else UNSEEN
        )


def _parse_key(value: object) -> Hashable:
    """A key that is equal for all representations of a boolean, number or date."""
    if normalize_text(value) in BOOLEAN_TOKENS:
        return "boolean", BOOLEAN_TOKENS[normalize_text(value)]
    if (number := parse_number(value)) is not None:
        # From 2**53, distinct integers can map to the same float.
        return number if abs(number) < 2**53 else None
    return ("day", day) if (day := parse_date_ordinal(value)) is not None else None


def _index_unique_keys(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """Map each key that occurs exactly once to its index."""
    indices: dict[Hashable, list[int]] = {}
    for index, key in enumerate(keys):
        indices.setdefault(key, []).append(index)
    codes = {key: group[0] for key, group in indices.items() if len(group) == 1 and key is not None}
    false, true = ("boolean", 0), ("boolean", 1)
    if (false in indices) != (true in indices):  # The F of {F, M} is not a boolean.
        codes = {key: code for key, code in codes.items() if key not in (false, true)}
    # 0 and 1 are aliases of false and true, unless the category declares both forms.
    for alias, key in ((0, false), (false, 0), (1, true), (true, 1)):
        if alias not in indices and key in codes:
            codes[alias] = codes[key]
    return codes


def create_parser(
    kind: str,
    format_version: int,
    missing: Sequence[str | int | float] = (),
    unit: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> NumberParser | DateParser | TextParser:
    """The parser for an input that lists no values, and has this notation."""
    if kind == "text":
        return TextParser(missing)
    if kind in ("time", "datetime"):
        return TimeParser(missing, date_order, has_date=kind == "datetime")
    if kind == "date":
        return DateParser(missing, date_order)
    # A `number` may be on either scale, 75 or 0.75. An `integer` cannot be a fraction.
    percent = "points" if kind == "integer" else "stored" if format_version == 1 else "reject"
    return NumberParser(missing, unit, decimal or ".", percent)
