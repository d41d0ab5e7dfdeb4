"""Parse and format a condition cell, such as `>= 18`, `[25..40)` or `rent, own`."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.core.value_parsing import GROUPED, parse_quantity
from rulewright.ruleset.ast import Comparison, Condition, IsMissing, IsTerm, OneOf, Range
from rulewright.ruleset.formats.workbook.cell_text import decode_text, encode_value, is_quoted
from rulewright.ruleset.formats.workbook.operands import (
    DASHES,
    PLAIN_NUMBER,
    OperandConverter,
    check_rule_text,
    parse_temporal,
)
from rulewright.ruleset.syntax.lexer import STRING
from rulewright.ruleset.syntax.printer import (
    format_expression,
    format_number,
    format_outcome,
    format_test,
    format_text,
    format_value,
)

DEFAULT_WORDS = frozenset(
    {"otherwise", "else", "default", "anything else", "all other", "all others"}
)
_ANY_WORDS = DEFAULT_WORDS | {"any", "all", "anything", "n/a"}
_ANY_SIGNS = frozenset({"", "*", *DASHES})
_PREFIXES = {
    ">=": r">=|=>|≥|at least |from |on or after |since ",
    "<=": r"<=|=<|≤|at most |up to |on or before |until ",
    ">": r">|over |above |more than |greater than |after ",
    "<": r"<|under |below |less than |fewer than |before ",
    "contains": "contains ",
    "starts with": "starts with ",
    "is": "==?|is ",
}
_SUFFIXES = {
    ">=": r"\+| (?:or|and|&) (?:more|over|above|older|higher|later|up)",
    "<=": r" (?:or|and|&) (?:less|fewer|under|below|younger|lower|earlier)",
}
_INTERVAL = re.compile(r"([\[(\]]?)\s*(.+?)\s*(?:\.\.\.?|…)\s*(.+?)\s*([\])\[]?)")
_COMMA_INTERVAL = re.compile(r"([\[(])\s*(.+?)\s*[,;]\s+(.+?)\s*([\])])")
_NEGATION = re.compile(
    r"(?i)(?:is )?not in\b|(?:is )?not(?=[ (])|!=|<>|≠"
    r"|(?:(?:all|any|anything|everything) (?:but|except|other than)|except|other than)(?= )"
)
_NUMERIC_TEST = re.compile(
    rf"([<>]=?) ?({PLAIN_NUMBER})"
    rf"|([\[(])({PLAIN_NUMBER})\.\.({PLAIN_NUMBER})([\])])|({PLAIN_NUMBER})"
)
_MAX_RANGE_LENGTH = 200  # Bounds the backtracking of the patterns above.


class Item(NamedTuple):
    """`operator` is that of the language, `missing`, or for an interval a pair such as `<= <`."""

    operator: str
    operands: tuple[str, ...] = ()
    is_explicit: bool = False  # Written with `is` or `=`, so that the operand may be a name.


class UnaryTest(NamedTuple):
    items: list[Item]  # Alternatives.
    negated: bool = False
    suffix: str = ""  # Its `fallback` and `or missing` clauses, as rule text.


def is_any(text: str) -> bool:
    return text in _ANY_SIGNS or text.lower() in _ANY_WORDS


def split_outside_quotes(text: str, separator: str) -> list[str]:
    """Split at the pattern `separator`, except inside strings and brackets."""
    parts, start, depth = [], 0, 0
    interval = r'[\[(\]][^\[\]()",]{1,99}?\.\.[^\[\]()",]{1,99}[\[\])]'  # Brackets need not pair.
    for match in re.finditer(rf"{STRING}|{interval}|([(\[{{])|([)\]}}])|({separator})", text):
        depth += bool(match[1]) - bool(match[2])
        if match[3] and depth <= 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


class UnaryTestParser:
    """`is_literal` accepts the declared values of a column, which may look like tests."""

    def __init__(
        self, is_literal: Callable[[str], object] = lambda _: False, has_decimal_comma: bool = False
    ) -> None:
        self.is_literal, self.has_decimal_comma = is_literal, has_decimal_comma

    def parse_cell(self, text: str) -> list[UnaryTest]:
        """A conjunction, which is empty if the cell accepts any value."""
        if text not in _ANY_SIGNS and text != "missing" and self.is_literal(text):
            return [UnaryTest([Item("is", (text,))])]
        if is_any(text):
            return []
        if match := _NUMERIC_TEST.fullmatch(text):  # Most cells of a large table.
            operator, bound, opening, low, high, closing, number = match.groups()
            item = (
                _create_interval(opening, low, high, closing)
                if opening
                else Item(operator or "is", (bound or number,))
            )
            return [UnaryTest([item])]
        if '"' not in text:
            text = text.replace("“", '"').replace("”", '"')
        if interval := self._parse_range(text):
            return [UnaryTest([interval])]
        parts = split_outside_quotes(text, r"\s(?:and|AND|&&?)\s")
        tests = [self._parse_test(part) for part in parts]
        is_plain = all(
            not t.negated and t.items[0] == Item("is", t.items[0].operands) for t in tests
        )
        # "Research and Development" is one value.
        return [self._parse_test(text)] if is_plain and len(tests) > 1 else tests

    def _parse_test(self, text: str) -> UnaryTest:
        head = split_outside_quotes(text, r"\s(?=fallback\s|or missing\b)")[0]
        suffix, negation = text[len(head) :], _NEGATION.match(head)
        head = head[negation.end() :].strip() if negation else head
        if match := re.fullmatch(r"(?s)(?:in\s*)?(?:\{(.*)\}|\((?!.*\.\.)(.*)\))", head):
            is_list = match[1] is not None or negation or head[0] != "("
            head = (match[1] or match[2] or "") if is_list else head
        if not self.is_literal(head) and (item := self._parse_range(head)):
            return UnaryTest([item], bool(negation), suffix)
        items = [self._parse_item(part) for part in self._split_list(head)]
        _check_alternatives(text, items)
        return UnaryTest(items, bool(negation), suffix)

    def _split_list(self, text: str) -> list[str]:
        if re.fullmatch(r"[1-9]\d{0,2}(?:,[1-9]\d\d)+", text) and not self.has_decimal_comma:
            hint = "write a number without commas, and a list with a space after each comma."
            message = f"{quote_value(text)} could be a number or a list"
            raise RuleFileError(message, hint, code="ambiguous-cell")
        is_compact = re.fullmatch(r"\d+(?:,\d+){2,}", text) and not re.fullmatch(GROUPED, text)
        comma = "," if is_compact else r"(?<!\d),|,(?!\d)"
        return split_outside_quotes(text, rf"(?:{comma})(?: or\s)?|[;\n|]|\s(?:or|OR)\s")

    def _parse_item(self, text: str) -> Item:
        if text != "missing" and (is_quoted(text) or self.is_literal(text)):
            return Item("is", (text,))
        if text.lower() in ("missing", "is missing", "blank", "empty", "null"):
            return Item("missing")
        if item := self._parse_range(text):
            return item
        for operator, pattern in _PREFIXES.items():
            if match := re.fullmatch(rf"(?is)({pattern})\s*(.+)", text):
                is_phrase = operator[0] in "<>" and match[1][0].isalpha()
                if not is_phrase or self._is_scalar(match[2]):  # "under review" is a value.
                    return Item(operator, (match[2],), is_explicit=True)
        if not text or text in ("<", ">", "<=", ">=", "="):
            raise RuleFileError("a value is missing from this test", code="syntax-error")
        return Item("is", (text,))

    def _is_scalar(self, text: str) -> bool:
        is_date = parse_temporal(text, "day-first") or parse_temporal(text, "month-first")
        decimal = "," if self.has_decimal_comma else "."
        return bool(
            self.is_literal(text)
            or is_date
            or parse_quantity(text)
            or parse_quantity(text, decimal)
            or parse_quantity(text.rstrip("kK"))
        )

    def _parse_range(self, text: str) -> Item | None:
        """A test of order that is written with two ends or with a suffix, or a lone date."""
        if len(text) > _MAX_RANGE_LENGTH:
            return None
        if parse_temporal(text, "day-first") and not re.search(r":.*-.*:", text):
            return Item("is", (text,))
        for operator, pattern in _SUFFIXES.items():
            if (match := re.fullmatch(rf"(?i)(.+?)\s*(?:{pattern})", text)) and self._is_scalar(
                match[1]
            ):
                return Item(operator, (match[1],))
        for opening, low, high, closing in _iterate_intervals(text):
            if all(is_quoted(end) or self._is_scalar(end) for end in (low, high)):
                _check_interval(text, low, high, is_bracketed=bool(opening))
                return _create_interval(opening, low, high, closing)
        return None


def _create_interval(opening: str, low: str, high: str, closing: str) -> Item:
    signs = ("<" if opening in ("(", "]") else "<=", "<" if closing in (")", "[") else "<=")
    return Item(" ".join(signs), (low, high))


def _iterate_intervals(text: str) -> Iterator[tuple[str, ...]]:
    """Each way to read `text` as an opening bracket, two ends and a closing bracket."""
    for pattern in (_INTERVAL, _COMMA_INTERVAL):
        if match := pattern.fullmatch(text):
            yield match.groups()
    text = re.sub(r"(?i)^(?:from|between) (.+?) (?:and|to) ", r"\1 to ", text)
    for match in re.finditer(r"(?i)(?<=.)(?:[-\u2013\u2014]| to )", text):
        high = text[match.end() :].strip()
        yield (
            "",
            text[: match.start()].strip(),
            high.removeprefix("<").strip(),
            ")" * (high[:1] == "<"),
        )


def _check_interval(text: str, low: str, high: str, is_bracketed: bool) -> None:
    first, second = parse_quantity(low), parse_quantity(high)
    if is_bracketed or not (first and second):
        return
    if (first[1] != "k" and second[1] == "k" and first[0]) or (
        first[0] > second[0] and second[1] != "k"
    ):
        hint = "write both ends in full, from low to high, or put text in double quotes."
        raise RuleFileError(
            f"{quote_value(text)} is not a clear range", hint, code="ambiguous-cell"
        )


def _check_alternatives(text: str, items: list[Item]) -> None:
    """`>= 18, < 25` accepts every number, but was probably meant as an interval."""
    if sorted(item.operator[0] for item in items) == ["<", ">"]:
        high, low = (parse_quantity(item.operands[0]) for item in sorted(items))
        if low and high and low[0] < high[0] and len(items[0].operands + items[1].operands) == 2:
            message = f"{quote_value(text)} is true of every number, since a comma means `or`"
            raise RuleFileError(message, "join the tests with `and`.", code="ambiguous-cell")


class ConditionColumn:
    """Converts the cells that test `subject`, which is rule text, to conditions in rule text."""

    def __init__(self, subject: str, converter: OperandConverter) -> None:
        self.subject, self.converter = subject, converter
        self.parser = UnaryTestParser(converter.find_declared_value, converter.has_decimal_comma)
        self.spellings: dict[str, list[str]] = {}  # For text: the equivalents of a folded value.
        self._cache: dict[str, list[str]] = {}

    def convert_cell(self, text: str) -> list[str]:
        if text not in self._cache:
            self._cache[text] = list(map(self._convert_test, self.parser.parse_cell(text)))
        return self._cache[text]

    def _convert_test(self, test: UnaryTest) -> str:
        items, negation = test.items, "not " * test.negated
        if all(item.operator == "is" for item in items):
            text = self._convert_equality(items, negation)
        elif items == [Item("missing")]:
            text = f"{self.subject} is {negation}missing"
        else:
            text = " or ".join(map(self._convert_item, items))
            if test.negated or len(items) > 1:
                suffix = test.suffix.replace("or missing", f"or {self.subject} is missing")
                return f"({negation}({text}){check_rule_text(suffix)})"
        return f"({text}{check_rule_text(test.suffix)})" if test.suffix else text

    def _convert_equality(self, items: list[Item], negation: str) -> str:
        converter = self.converter
        operands = [item.operands[0] for item in items]
        operands = [s for text in operands for s in self.spellings.get(text.casefold(), [text])]
        values = list(map(converter.convert_operand, operands))
        # After `is`, text that spells a name would be read as that name.
        is_name = converter.kind == "text" and decode_text(values[0]) in converter.names
        if len(values) > 1 or (is_name and not items[0].is_explicit):
            return f"{self.subject} {negation}in {{{', '.join(values)}}}"
        return f"{self.subject} is {negation}{values[0]}"

    def _convert_item(self, item: Item) -> str:
        if item.operator in ("is", "missing"):
            return self._convert_test(UnaryTest([item]))
        values = list(map(self.converter.convert_operand, item.operands))
        if len(values) == 2:
            low_sign, high_sign = item.operator.split()
            return f"{values[0]} {low_sign} {self.subject} {high_sign} {values[1]}"
        if item.operator[0] not in "<>" and self.converter.kind == "text":
            values = [format_expression(decode_text(item.operands[0]))]
        return f"{self.subject} {item.operator} {values[0]}"


def format_unary_test(condition: Condition) -> str:
    """The cell for a condition that has a subject."""
    text = " fallback ".join([_format_own_test(condition), *map(format_test, condition.fallbacks)])
    if condition.if_missing:
        degree = "" if condition.if_missing == 1 else f" {format_number(condition.if_missing)}"
        text += f" or missing{degree}"
    return text


def _format_own_test(condition: Condition) -> str:
    match test := condition.test:
        case Range(_, low, None, low_closed):
            return f"{'>=' if low_closed else '>'} {format_value(low)}"
        case Range(_, None, high, _, high_closed):
            return f"{'<=' if high_closed else '<'} {format_value(high)}"
        case Range(_, low, high, low_closed, high_closed):
            return f"{'(['[low_closed]}{format_value(low)}..{format_value(high)}{')]'[high_closed]}"
        case OneOf(values=values) | Comparison(right=tuple() as values):
            text = ", ".join(map(encode_value, values))
        case IsMissing() | Comparison(right=None):
            text = "missing"
        case IsTerm(term=term):
            text = format_text(term)
        case Comparison(_, operator, right):
            assert not isinstance(right, tuple)
            operand = format_outcome(right)
            is_prefixed = operator != "is" or not test.negated
            text = f"{operator} {operand}" if is_prefixed else operand
        case _:
            raise AssertionError(f"a {type(test).__name__} has no subject")
    return f"not {text}" if test.negated else text
