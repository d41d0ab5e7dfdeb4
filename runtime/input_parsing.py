"""Parse one value of a record according to its input's declared type.

The compiler parses its training tables with the same functions, so both agree on every value.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rulewright.core.errors import RecordError, find_closest_match, quote_value
from rulewright.core.errors import format_unseen_note as format_unseen_note
from rulewright.core.value_parsing import BOOLEAN_TOKENS as BOOLEAN_TOKENS
from rulewright.core.value_parsing import MISSING_TOKENS as MISSING_TOKENS
from rulewright.core.value_parsing import RESERVED_MISSING_TOKENS as RESERVED_MISSING_TOKENS
from rulewright.core.value_parsing import (
    UNSEEN,
    CategoryEncoder,
    create_parser,
    parse_quantity,
)
from rulewright.core.value_parsing import is_blank as is_blank
from rulewright.core.value_parsing import normalize_text as normalize_text
from rulewright.core.value_parsing import parse_date_ordinal as parse_date_ordinal
from rulewright.core.value_parsing import parse_number as parse_number
from rulewright.ruleset.ast import FORMAT, Input, Type
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.decoding import decode_output as decode_output
from rulewright.ruleset.ir.decoding import decode_value as decode_value
from rulewright.ruleset.syntax.printer import format_value


def create_input_parser(
    declaration: Input, style: str | None = None, format_version: int = FORMAT
) -> Callable[[object], Any]:
    """A function from a raw value to its slot value: a number (NaN if missing), code or text.

    `style` overrides the declared decimal mark of a number, or the declared order of a date.
    """
    if declaration.type.is_discrete:
        return _CodeParser(declaration)
    parse = create_parser(
        declaration.type.kind, format_version, *declaration.type.notation.fields
    ).parse

    def parse_value(value: object) -> Any:
        if (number := parse(value, style)) is None:
            raise _build_parse_error(declaration, value, style)
        return number

    if declaration.type.low is None:
        return parse_value
    low, high = get_range(declaration.type)

    def parse_in_range(value: object) -> Any:
        if (number := parse_value(value)) < low or number > high:
            raise build_range_error(declaration, value)
        return number

    return parse_in_range


def get_range(value_type: Type) -> tuple[float, float]:
    """The least and greatest slot values that a type allows."""
    if value_type.low is None or value_type.high is None:
        return -math.inf, math.inf
    return to_number(value_type.low), to_number(value_type.high)


def build_range_error(declaration: Input, value: object) -> RecordError:
    low, high = map(format_value, (declaration.type.low, declaration.type.high))
    return _build_type_error(declaration, value, f"a value from {low} to {high}", "out-of-range")


def _build_parse_error(declaration: Input, value: object, style: str | None) -> RecordError:
    name, notation = quote_value(declaration.name), declaration.type.notation
    if (kind := declaration.type.kind) in ("text", "time"):
        return _build_type_error(declaration, value, "text" if kind == "text" else "a time of day")
    if kind in ("date", "datetime"):
        is_date = parse_date_ordinal(value, "day-first") or parse_date_ordinal(value, "month-first")
        if not is_date or parse_date_ordinal(value, style or notation.date_order):
            return _build_type_error(declaration, value, f"a {kind}")
        order = style or notation.date_order
        problem = f"is not written {order}" if order else "could be day or month first"
        message = f"{name} has {quote_value(value)}, which {problem}"
        code = "invalid-value" if order else "ambiguous-value"
        return RecordError(
            message, "write dates like 2024-01-31.", code=code, column=declaration.name
        )
    quantity = parse_quantity(value, style or notation.decimal or ".")
    if quantity and notation.unit:
        return _build_type_error(
            declaration, value, f"a number in {quote_value(notation.unit)}", "unit-mismatch"
        )
    if quantity and quantity[1] == "%":
        number = quantity[0]
        message = (
            f"{name} has {quote_value(value)}, which could mean {number:g} or {number / 100:g}"
        )
        hint = f'write a plain number; or, if it means {number:g}, add `unit "%"` to the input.'
        return RecordError(message, hint, code="ambiguous-value", column=declaration.name)
    return _build_type_error(declaration, value, "a number")


def _build_type_error(
    declaration: Input, value: object, expected: str, code: str = "invalid-value"
) -> RecordError:
    message = f"{quote_value(declaration.name)} needs {expected}, not {quote_value(value)}"
    return RecordError(message, code=code, column=declaration.name)


class _CodeParser:
    def __init__(self, declaration: Input) -> None:
        self.declaration = declaration
        self.category = CategoryEncoder(declaration.type.values, declaration.type.notation.missing)

    def __call__(self, value: object) -> int:
        try:
            hash(value)
        except TypeError:
            raise _build_type_error(self.declaration, value, "a single value") from None
        code = self.category.encode(value)
        if code == UNSEEN and self.declaration.type.kind == "boolean":
            raise _build_type_error(self.declaration, value, "true or false")
        return code


def flatten_record(record: Mapping[str, Any], names: Iterable[str]) -> Mapping[str, Any]:
    """Add each of `names`, such as `loan.amount`, that `record` holds in a nested mapping."""
    fields = {}
    for name in (name for name in names if "." in name and name not in record):
        value: Any = record
        for key in name.split("."):
            if value is None:  # A null structure has null fields.
                continue
            if not (isinstance(value, Mapping) and key in value):
                break
            value = value[key]
        else:
            fields[name] = value
    return {**record, **fields} if fields else record


def match_keys(
    names: Iterable[str],
    keys: Iterable[Any],
    key_noun: str = "key",
    hint: str = "give every input; an empty value counts as missing.",
) -> list[Any]:
    """The key that matches each of `names`. `hint` is used if no key is similar."""
    names, keys = list(names), list(keys)
    by_name: dict[Any, list[Any]] = {}
    by_normalized_name: dict[str, list[Any]] = {}
    input_names = set(names)
    for key in keys:
        by_name.setdefault(key, []).append(key)
        if key not in input_names:
            by_normalized_name.setdefault(normalize_text(key), []).append(key)
    matched_keys = []
    for name in names:
        matches = by_name.get(name) or by_normalized_name.get(normalize_text(name))
        if not matches:
            if nearest_key := find_closest_match(
                name, [key for key in keys if key not in input_names]
            ):
                hint = f"the nearest {key_noun} is {quote_value(nearest_key)}."
            message = f"there is no {key_noun} {quote_value(name)}"
            raise RecordError(message, hint, code="unknown-column", column=name)
        if len(matches) > 1:
            message = f"{quote_value(name)} could be any of {', '.join(map(quote_value, matches))}"
            hint = f"keep one {key_noun} of that name."
            raise RecordError(message, hint, code="ambiguous-column", column=name)
        matched_keys.append(matches[0])
    return matched_keys
