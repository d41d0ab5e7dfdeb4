"""Convert a value as typed in a cell to rule text, given the type of its column."""

import re
from collections.abc import Collection
from datetime import date, datetime, time
from functools import cached_property

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.core.value_parsing import (
    CategoryEncoder,
    decode_seconds,
    is_unit_symbol,
    normalize_unit,
    parse_clock,
    parse_date_ordinal,
    parse_quantity,
)
from rulewright.ruleset.ast import NO_NOTATION, Type
from rulewright.ruleset.formats.workbook.cell_text import decode_text, is_quoted
from rulewright.ruleset.syntax.lexer import STRING
from rulewright.ruleset.syntax.printer import format_number, format_text, format_value

DASHES = ("-", "\u2013", "\u2014", "--")
PLAIN_NUMBER = r"-?(?:[1-9][0-9]{0,14}|0)(?:\.[0-9]+)?"
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)
_SELF_CONTAINED = re.compile(rf'(?:[^"#]++|{STRING})*+')
_AMBIGUOUS_SEPARATOR = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_MULTIPLIERS = {"k": 1e3}


def check_rule_text(text: str) -> str:
    """Reject what would extend past the cell: a comment, or an unclosed string."""
    if not _SELF_CONTAINED.fullmatch(text):
        message = f"{quote_value(text)} has an unclosed quote, or a # outside quotes"
        raise RuleFileError(message, code="syntax-error")
    return " ".join(text.splitlines())


def parse_amount(text: str, has_decimal_comma: bool = False) -> tuple[float, str] | None:
    """A number and its normalized unit."""
    quantity = parse_quantity(text, ",") if has_decimal_comma else None
    if quantity and _AMBIGUOUS_SEPARATOR.fullmatch(text):
        message = f"{quote_value(text)} has either a decimal mark or a thousands separator"
        hint = "leave out a thousands separator, or add a 0 after the decimals."
        raise RuleFileError(message, hint, code="ambiguous-cell")
    if text[-1:].lower() in _MULTIPLIERS and (base := parse_quantity(text[:-1])):
        return float(f"{base[0] * _MULTIPLIERS[text[-1].lower()]:.15g}"), base[1]
    return quantity or parse_quantity(text)


def parse_temporal(text: str, date_order: str | None = None) -> date | time | None:
    if not re.search(r"\d[-/.: ]|[-/ ]\d", text):
        return None
    ordinal, seconds = parse_date_ordinal(text, date_order), parse_clock(text)
    day = date.fromordinal(int(ordinal)) if ordinal else None
    if seconds is None:
        return day
    clock = decode_seconds(seconds, has_date=False)
    assert isinstance(clock, time)
    if day:
        return datetime.combine(day, clock)
    return clock if re.match(r"\d\d?:", text) else None


class OperandConverter:
    """`value_type` is `None` for an expression, whose type only the parser knows."""

    def __init__(
        self, value_type: Type | None, names: Collection[str], has_decimal_comma: bool = False
    ) -> None:
        self.type, self.names, self.has_decimal_comma = value_type, names, has_decimal_comma
        self.kind = value_type.kind if value_type else None
        self.notation = value_type.notation if value_type else NO_NOTATION
        self._results: dict[str, str] = {}

    @cached_property
    def _encoder(self) -> CategoryEncoder:
        return CategoryEncoder(self.type.values if self.type else ())

    def find_declared_value(self, text: str) -> str | None:
        if not (self.type and self.type.values) or is_quoted(text):
            return None
        code = self._encoder.encode(text)
        return format_value(self.type.values[code]) if code >= 0 else None

    def convert_operand(self, text: str, is_result: bool = False) -> str:
        is_numeric = self.kind in ("number", "integer") and not self.has_decimal_comma
        if (is_numeric and _PLAIN_NUMBER.fullmatch(text)) or is_quoted(text):
            return text
        if declared := self.find_declared_value(text):
            return declared
        if self.kind == "text":
            return format_text(text)
        if self.type and self.type.values:
            is_expression = re.fullmatch(r"\w+\(.*\)", text)
            return check_rule_text(text) if is_expression else format_text(text)
        if text in self.names and not parse_quantity(text):
            return format_text(text)
        return self._convert_scalar(text, is_result) or check_rule_text(text)

    def convert_result(self, text: str) -> str:
        """Parentheses mark an expression where a cell would otherwise be literal text."""
        if text not in self._results:
            if text in ("", "missing", *DASHES):
                result = "missing"
            elif text[0] + text[-1] == "()" and self.kind in (
                "text",
                "category",
                "ordered",
                "boolean",
            ):
                result = self.find_declared_value(text) or check_rule_text(text[1:-1])
            else:
                result = self.convert_operand(text, is_result=True)
            self._results[text] = result
        return self._results[text]

    def _convert_scalar(self, text: str, is_result: bool) -> str | None:
        if self.kind in ("date", "time", "datetime"):
            value = parse_temporal(text, self.notation.date_order)
            if value is None and parse_temporal(text, "day-first"):
                message = f"the date {quote_value(text)} could be day-first or month-first"
                raise RuleFileError(message, "write it like 2024-03-01.", code="ambiguous-cell")
            return None if value is None else format_value(value)
        if quantity := parse_amount(text, self.has_decimal_comma):
            return self._convert_quantity(text, *quantity, is_result)
        if self.kind and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            hint = "if a range such as 1-5 became a date, retype it as [1..5]."
            raise RuleFileError(f"expected a number, got {text}", hint, code="type-mismatch")
        if re.fullmatch(r"\D?\d+,\d+\D?", text):
            hint = "write decimals with a point, as in 1.5, and a list with spaces, as in 1, 5."
            message = f"{quote_value(text)} could be a number or a list"
            raise RuleFileError(message, hint, code="ambiguous-cell")
        return None

    def _convert_quantity(self, text: str, number: float, unit: str, is_result: bool) -> str:
        declared_unit = normalize_unit(self.notation.unit or "")
        if unit == "%" and not declared_unit and is_result:
            number = float(f"{number / 100:.15g}")
        elif unit not in ("", declared_unit) and (
            declared_unit or unit == "%" or not is_unit_symbol(unit)
        ):
            expected = f"the unit {quote_value(declared_unit)}" if declared_unit else "no unit"
            message = (
                f"{quote_value(text)} has the unit {quote_value(unit)}, but expected {expected}"
            )
            raise RuleFileError(message, "write a plain number.", code="type-mismatch")
        return format_number(number)


def quote_name(text: str) -> str:
    """Free text as an atom of rule text."""
    return format_text(decode_text(text))
