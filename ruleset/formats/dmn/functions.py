"""FEEL's built-in functions and properties (DMN 1.5, section 10.3.4)."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial, reduce
from typing import Any, cast

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import INTEGER, Call, Comparison, Condition, Name
from rulewright.ruleset.formats.dmn.aggregation import aggregate_rows
from rulewright.ruleset.formats.dmn.bindings import Bindings
from rulewright.ruleset.formats.dmn.errors import create_unsupported_error
from rulewright.ruleset.formats.dmn.logic import conjoin, disjoin, negate
from rulewright.ruleset.formats.dmn.operators import (
    call_function,
    can_fold,
    fold_constants,
    match_list,
)
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    Collection,
    Duration,
    FeelValue,
    Function,
    Row,
    Scalar,
    check_mismatch,
    create_constant,
    from_truth,
    get_constant,
    get_feel_type,
    to_truth,
)
from rulewright.ruleset.syntax.printer import format_value

VARIADIC = ("list",)  # The parameters of a function that takes a list, or its items.

# Functions that are defined by others.
DERIVED_FUNCTIONS = {
    "decimal": "function(n, scale) if 2 * abs(n - round half up(n, scale)) = 10 ** -floor(scale)"
    " then 2 * round half up(n / 2, scale) else round half up(n, scale)",
    "round up": "function(n, scale) if n < 0 then floor(n, scale) else ceiling(n, scale)",
    "round down": "function(n, scale) if n < 0 then ceiling(n, scale) else floor(n, scale)",
    "round half down": "function(n, scale) if n < 0 then floor(n + 0.5 / 10 ** floor(scale), scale)"
    " else ceiling(n - 0.5 / 10 ** floor(scale), scale)",
    "modulo": "function(dividend, divisor) dividend - divisor * floor(dividend / divisor)",
    "odd": "function(number) abs(modulo(number, 2) - 1) <= 0",
    "even": "function(number) modulo(number, 2) <= 0",
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DATE, _TIME = r"\d{4}-\d\d-\d\d", r"(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?"
_TEMPORAL_FORMATS: dict[str, tuple[Any, str]] = {
    "date": (date, _DATE),
    "time": (time, _TIME),
    "date and time": (datetime, f"{_DATE}(?:T{_TIME})?"),
}
# By unit and property: the property's size in that unit, and its modulus.
_DURATION_PARTS = {
    ("months", "years"): (12.0, None),
    ("months", "months"): (1.0, 12.0),
    ("minutes", "days"): (1440.0, None),
    ("minutes", "hours"): (60.0, 24.0),
    ("minutes", "minutes"): (1.0, 60.0),
}
_DURATION = re.compile(r"(-?)P(?=\d)(?:(?:(\d{1,9})Y)?(?:(\d{1,9})M)?|(\d{1,9})D)")


def _take_substring(text: str, start: float, length: float | None = None) -> str | None:
    if not 1 <= abs(start) <= len(text):
        return None
    return text[int(start) - (start > 0) :][: None if length is None else max(0, int(length))]


# These have no counterpart in the rule language, so they take only constants and categories.
_STRING_FUNCTIONS: dict[str, tuple[tuple[str, ...], Callable[..., Any]]] = {
    "upper case": (("string",), str.upper),
    "lower case": (("string",), str.lower),
    "string length": (("string",), lambda text: float(len(text))),
    "substring": (("string", "start position", "length"), _take_substring),
    "substring before": (("string", "match"), lambda s, m: s[: max(0, s.find(m))]),
    "substring after": (("string", "match"), lambda s, m: s.partition(m)[2] if m else s),
    "ends with": (("string", "match"), str.endswith),
    "starts with": (("string", "match"), str.startswith),
    "contains": (("string", "match"), str.__contains__),
}


def create_functions(bindings: Bindings) -> dict[str, Function]:
    def define(parameters: tuple[str, ...], function: Any, *arguments: object) -> Function:
        return Function(parameters, partial(function, bindings, *arguments))

    return {
        **{
            name: define(own, _apply_to_strings, name)
            for name, (own, _) in _STRING_FUNCTIONS.items()
        },
        **{name: define(("number",), _apply_unary, name) for name in ("sqrt", "log", "exp")},
        **{
            name: define(("from", "", "", ""), _convert_temporal, name)
            for name in _TEMPORAL_FORMATS
        },
        **{
            name: define(VARIADIC, _aggregate, name)
            for name in ("min", "max", "sum", "product", "mean", "count", "all", "any")
        },
        "abs": define(("n",), _apply_unary, "abs"),
        "floor": define(("n", "scale"), _round_directed, "floor"),
        "ceiling": define(("n", "scale"), _round_directed, "ceil"),
        "round half up": define(("n", "scale"), _round_half_up),
        "not": define(("negand",), _negate_boolean),
        "string": define(("from",), _convert_string),
        "duration": define(("from",), lambda _, text: parse_duration(get_constant(text))),
        "years and months duration": define(("from", "to"), _count_months),
        "day of week": define(("date",), _name_weekday),
        "list contains": define(("list", "element"), _search_list),
    }


def get_property(bindings: Bindings, value: FeelValue, name: str) -> FeelValue:
    """A property of a date, time or duration."""
    match value, name:
        case Duration(amount, "days"), "days":
            return amount
        case Duration(Scalar(Call("months_between", arguments)), "months"), "years":
            return Scalar(Call("years_between", arguments), INTEGER)
        case Duration(amount, unit), _ if (unit, name) in _DURATION_PARTS:
            size, modulus = _DURATION_PARTS[unit, name]
            call, part = partial(call_function, bindings), _divide_whole(bindings, amount, size)
            if modulus is None:
                return part
            larger = _divide_whole(bindings, amount, size * modulus)
            return call("-", part, call("*", create_constant(modulus), larger))
        case Scalar(), "year" | "month" | "day" | "weekday" | "hour":
            return call_function(bindings, name, value)
    raise create_unsupported_error(f"the property {quote_value(name)}")


def parse_temporal(text: str, type_name: str | None = None) -> FeelValue:
    """Without `type_name`, `text` is that of an `@` literal."""
    for name, (cls, pattern) in _TEMPORAL_FORMATS.items():
        if type_name in (name, None) and re.fullmatch(pattern, text, re.ASCII):
            try:
                return create_constant(cls.fromisoformat(text))
            except ValueError:
                return None
    if type_name is None and "P" in text[:2]:
        return parse_duration(text)
    raise create_unsupported_error(f"a time zone or non-ISO date or time ({quote_value(text)})")


def parse_duration(text: object) -> Duration:
    if not (isinstance(text, str) and (match := _DURATION.fullmatch(text))):
        raise create_unsupported_error("a duration other than constant days, months or years")
    years, months, days = (float(match[1] + (part or "0")) for part in match.groups()[1:])
    if match[4]:
        return Duration(Scalar(days, INTEGER), "days")
    return Duration(Scalar(12 * years + months, INTEGER), "months")


def _divide_whole(bindings: Bindings, amount: Scalar, divisor: float) -> Scalar | None:
    """Toward zero: one of the two terms is 0."""
    if divisor == 1:
        return amount
    call, zero = partial(call_function, bindings), create_constant(0.0)
    ratio = call("/", amount, create_constant(divisor))
    return call(
        "+", call("floor", call("max", ratio, zero)), call("ceil", call("min", ratio, zero))
    )


def _apply_unary(bindings: Bindings, name: str, value: FeelValue) -> FeelValue:
    return call_function(bindings, name, value)


def _round_half_up(bindings: Bindings, value: FeelValue, *scale: FeelValue) -> FeelValue:
    if any(isinstance(places, float) and abs(places) > 15 for places in map(get_constant, scale)):
        raise create_unsupported_error("rounding to a scale beyond 15")
    return call_function(bindings, "round", value, *scale)


def _round_directed(
    bindings: Bindings, name: str, value: FeelValue, *scale: FeelValue
) -> FeelValue:
    call = partial(call_function, bindings)
    if not scale or get_constant(scale[0]) == 0:
        return call(name, value)
    factor = call("^", create_constant(10.0), call("floor", scale[0]))
    return call("/", call(name, call("*", value, factor)), factor)


def _negate_boolean(bindings: Bindings, value: FeelValue) -> FeelValue:
    return from_truth(negate(to_truth(bindings.to_scalar(value, "boolean"))))


def _search_list(bindings: Bindings, items: FeelValue, element: FeelValue) -> FeelValue:
    return None if items is None else from_truth(match_list(bindings, element, items))


def _aggregate(bindings: Bindings, name: str, *arguments: FeelValue) -> FeelValue:
    match arguments if name in ("sum", "min", "max") else ():
        case [Choice(by="collect") as choice]:
            return aggregate_rows(bindings, name.upper(), choice)
        case [Collection(source)] if source in bindings.collected_rows:
            return aggregate_rows(bindings, name.upper(), bindings.collected_rows[source])
    match bindings.resolve_all([*arguments], "boolean" if name in ("all", "any") else "number"):
        case [Collection() as collection] if name == "count":
            return Scalar(Call("count", (Name(collection.name),)), INTEGER)
        case [None] | []:
            return None
        case [list(items)] | [*items]:
            pass
    if name == "count":
        return create_constant(float(len(items)))
    if name in ("all", "any"):
        truths = [to_truth(bindings.to_scalar(item, "boolean")) for item in items]
        return from_truth(conjoin(truths) if name == "all" else disjoin(truths))
    call = partial(call_function, bindings)
    scalars = [bindings.to_scalar(item, "number") for item in items]
    if any(scalar and get_feel_type(scalar.type.kind) == "string" for scalar in scalars):
        raise create_unsupported_error(f"{name}() of strings")
    if not scalars:
        return None
    if name in ("min", "max"):
        return call(name, *scalars) if scalars[1:] else scalars[0]
    total = reduce(partial(call, "*" if name == "product" else "+"), scalars)
    return call("/", total, create_constant(float(len(items)))) if name == "mean" else total


def _apply_to_strings(
    bindings: Bindings, name: str, first: FeelValue, *rest: FeelValue
) -> FeelValue:
    parameters, function = _STRING_FUNCTIONS[name]
    values = [bindings.to_scalar(value, "text") for value in (first, *rest)]
    if len(operands := [value for value in values if value]) < max(
        len(values), len(parameters[:2])
    ):
        return None
    expected = ["string" if p in ("string", "match") else "number" for p in parameters]
    if [get_feel_type(operand.type.kind) for operand in operands] != expected[: len(operands)]:
        check_mismatch(f"{name}()", operands)
        return None
    if can_fold(operands):
        return fold_constants(function, operands)
    if name not in ("contains", "starts with") or not str(operands[1].expression).strip():
        raise create_unsupported_error(f"{name}() of a string that has no allowed values")
    text, part = (bindings.to_text(operand).expression for operand in operands)
    return from_truth(Condition(Comparison(text, cast(Any, name), part)))


def _convert_string(bindings: Bindings, value: FeelValue) -> FeelValue:
    if (value := bindings.to_scalar(value)) is None or get_feel_type(value.type.kind) == "string":
        return value
    if not value.is_constant or value.type.kind not in ("integer", "boolean", "date"):
        raise create_unsupported_error(f"string() of a {get_feel_type(value.type.kind)}")
    return create_constant(format_value(get_constant(value)))


def _convert_temporal(
    bindings: Bindings, name: str, first: FeelValue, *rest: FeelValue
) -> FeelValue:
    kind: Any = name.replace(" and ", "")
    if (value := bindings.to_scalar(first, kind)) is None or (value.type.kind == kind and not rest):
        return value
    match name, [get_constant(argument) for argument in (value, *rest)]:
        case _, [str(text)]:
            return parse_temporal(text, name)
        case "date", [_] if value.type.kind == "datetime":
            return call_function(bindings, "date", value)
        case "date and time", [date() as day, time() as clock]:
            return create_constant(datetime.combine(day, clock))
        case "date" | "time", [float(), float(), float()] as parts if not any(p % 1 for p in parts):
            try:
                return create_constant(_TEMPORAL_FORMATS[name][0](*map(int, parts)))
            except ValueError, OverflowError:
                pass
    raise create_unsupported_error(f"{name}() of computed or out-of-range values")


def _count_months(bindings: Bindings, start: FeelValue, end: FeelValue) -> FeelValue:
    months = call_function(bindings, "months_between", start, end)
    return months and Duration(months, "months")


def _name_weekday(bindings: Bindings, value: FeelValue) -> FeelValue:
    if (weekday := call_function(bindings, "weekday", bindings.resolve(value, "date"))) is None:
        return None
    tests = (Comparison(weekday.expression, "is", float(n)) for n in range(1, 8))
    pairs = zip(tests, _WEEKDAYS, strict=True)
    return Choice(tuple(Row((Condition(test),), create_constant(name)) for test, name in pairs))
