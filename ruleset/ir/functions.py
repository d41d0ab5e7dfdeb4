"""The functions and arithmetic of the rule language, as operators with typed signatures.

An expansion never raises, whatever its operands, since any part of it may be evaluated eagerly.
"""

import math
from collections.abc import Callable

from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.ir.nodes import ExpressionNode, NodeType, Operand
from rulewright.ruleset.ir.operators import (
    BACKENDS,
    FUNCTIONS,
    OPERATORS,
    Operator,
    Signature,
    apply,
    bound_product,
    bound_quotient,
    define_function,
    define_operator,
)
from rulewright.ruleset.ir.value_sets import (
    PRESENT_NUMBERS,
    Interval,
    ScalarFunction,
    ValueSet,
    bound_at_corners,
    bound_increasing,
)

__all__ = ["FUNCTIONS", "round_to_integer"]


_UNARY: tuple[NodeType, ...] = ("number",)
_BINARY: tuple[NodeType, ...] = ("number", "number")
_ROUNDING_SHIFT = 1.5 * 2**52  # Adding it to a smaller double leaves no bits for a fraction.
_MAX_DECIMAL = 1e15
_MIN_DECIMAL = 1e-8  # Below this, the power of ten that scales a number is not exact.


def _define_composite(
    name: str, arity: int, bound: Callable[..., ValueSet], expansion: Callable[..., Operand]
) -> None:
    define_operator(Operator(name, _UNARY * arity, "number", bound, {}, expansion=expansion))


def _add_signature(function: str, parameters: str, result: str, operator: str) -> None:
    FUNCTIONS.setdefault(function, []).append(Signature((*parameters.split(),), result, operator))


def _format_calls(python: str, name: str, sql: str, pmml: str) -> dict[str, str]:
    calls = {"python": python, "numpy": f"np.{name}({{}})", "javascript": f"Math.{name}({{}})"}
    return calls | {"sql": f"{sql}({{}})", "pmml": pmml}


def _select(predicate: Operand, value: Operand, otherwise: Operand = math.nan) -> ExpressionNode:
    return apply("if", predicate, value, otherwise)


# Primitives.

define_function(
    Operator(
        "sqrt",
        _UNARY,
        "number",
        bound_increasing,
        _format_calls("math.sqrt({})", "sqrt", "SQRT", "sqrt"),
        domain=lambda x: apply(">=", x, 0.0),
    )
)
define_function(
    Operator(
        "log",
        _UNARY,
        "number",
        bound_increasing,
        _format_calls("math.log({})", "log", "LN", "ln"),
        domain=lambda x: apply(">", x, 0.0),
    )
)
define_operator(
    Operator(
        "log10",
        _UNARY,
        "number",
        bound_increasing,
        _format_calls("math.log10({})", "log10", "LOG10", "log10"),
    )
)
define_operator(
    Operator(
        "small_floor",  # Of a number below 2 ** 31 in size: some targets give an integer.
        _UNARY,
        "number",
        bound_increasing,
        _format_calls("({} // 1)", "floor", "FLOOR", "floor")
        | {"spark": "CAST(FLOOR({}) AS DOUBLE)"},
    )
)
define_operator(
    Operator(
        "raw_power",
        _BINARY,
        "number",
        lambda *_: PRESENT_NUMBERS,
        {
            "python": "math.pow({}, {})",
            "numpy": "np.power({}, {})",
            "javascript": "Math.pow({}, {})",
            "sql": "POWER({}, {})",
            "pmml": "pow",
        },
    )
)
define_operator(
    Operator(
        "to_code",  # Of a whole number that is not missing.
        _UNARY,
        "code",
        lambda _, codes: frozenset(range(int(codes.low), int(codes.high) + 1)),
        dict.fromkeys(BACKENDS, "{}")
        | {"python": "int({})", "numpy": "np.asarray({}).astype(np.intp)", "pmml": "+ 0"},
        "handled",
    )
)

# As `*` and `/`, for operands of any size. Two databases raise on an overflow.
for _name, _symbol, _sign in (("wide_product", "*", "+"), ("wide_quotient", "/", "-")):
    _result, _logarithm = f"{{0}} {_symbol} {{1}}", f"LN(ABS({{0}})) {_sign} LN(ABS({{1}}))"
    _guarded = (
        f"CASE WHEN {{0}} = 0 OR {{1}} = 0 THEN {_result} WHEN {_logarithm} < -744 THEN 0"
        f" WHEN {_logarithm} > 709.78 THEN SIGN({{0}}) * SIGN({{1}}) * 'Infinity'::float8"
        f" ELSE {_result} END"
    )
    _templates = {**OPERATORS[_symbol].templates, "postgresql": _guarded}
    _templates["mysql"] = f"CASE WHEN {_logarithm} > 709.78 THEN NULL ELSE {_result} END"
    define_operator(
        OPERATORS[_symbol]._replace(name=_name, templates=_templates, is_variadic=False)
    )


# Decimal arithmetic: each result is rounded to 15 digits, which removes the binary rounding error.


def round_to_integer(x: Operand) -> ExpressionNode:
    """To the nearest, for a magnitude below 2 ** 51."""
    return apply("-", apply("+", x, _ROUNDING_SHIFT), _ROUNDING_SHIFT)


def round_to_digits(x: Operand, magnitude: Operand, digits: int = 15) -> ExpressionNode:
    """Round `x` at that many significant digits of `magnitude`, which is at least half its size."""
    in_range = apply(
        "and", apply(">=", magnitude, _MIN_DECIMAL), apply("<", magnitude, _MAX_DECIMAL)
    )
    exponent = apply("small_floor", apply("log10", _select(in_range, magnitude, 1e14)))
    scale = apply("raw_power", 10.0, apply("max", 0.0, apply("-", digits - 1.0, exponent)))
    return _select(in_range, apply("/", round_to_integer(apply("*", x, scale)), scale), x)


def _keep_finite(x: Operand) -> ExpressionNode:
    return _select(apply("==", apply("-", x, x), 0.0), x)


def _round_result(x: Operand) -> ExpressionNode:
    return _keep_finite(round_to_digits(x, apply("abs", x)))


def _add(a: Operand, b: Operand) -> ExpressionNode:
    magnitude = apply("max", apply("abs", a), apply("abs", b))
    return _keep_finite(round_to_digits(apply("+", a, b), magnitude))


def _divide(a: Operand, b: Operand) -> ExpressionNode:
    return _round_result(apply("wide_quotient", a, _select(apply(">", apply("abs", b), 0.0), b)))


def _bound_division(function: ScalarFunction, dividend: Interval, divisor: Interval) -> Interval:
    low, high, _ = bound_quotient(function, dividend, divisor)
    return Interval(low, high, divisor.low <= 0 <= divisor.high)


def _floor(x: Operand) -> ExpressionNode:
    nearest = round_to_integer(x)
    floor = _select(apply(">", nearest, x), apply("-", nearest, 1.0), nearest)
    return _select(apply("<", apply("abs", x), _MAX_DECIMAL), floor, _keep_finite(x))


def _power(base: Operand, exponent: Operand) -> ExpressionNode:
    is_whole = apply("==", _floor(exponent), exponent)
    size = _select(apply(">", apply("abs", base), 0.0), apply("abs", base), 1.0)
    is_real = apply(
        "or",
        apply(">", base, 0.0),
        apply("and", apply("<", base, 0.0), is_whole),
        apply("and", apply("==", base, 0.0), apply(">=", exponent, 0.0)),
    )
    decades = apply("wide_product", exponent, apply("log10", size))
    is_valid = apply("and", is_real, apply("<", decades, 308.0))
    is_computed = apply("and", is_valid, apply(">", decades, -308.0))  # Or else it underflows.
    power = apply("raw_power", _select(is_computed, base, 0.0), _select(is_computed, exponent, 1.0))
    return _select(is_valid, _round_result(power))


def _bound_power(function: ScalarFunction, base: Interval, exponent: Interval) -> Interval:
    is_whole = exponent.low == exponent.high and exponent.low % 1 == 0
    if base.low > 0 or (is_whole and base.high < 0):
        return bound_at_corners(function, base, exponent)
    if is_whole and exponent.low > 0:
        ends = [function(end, exponent.low) for end in base[:2]]
        low, high = (
            math.copysign(math.inf, x) if math.isnan(y) else y
            for x, y in zip(base, ends, strict=False)
        )
        return Interval(low, high) if exponent.low % 2 else Interval(0.0, max(abs(low), abs(high)))
    return Interval(-math.inf, math.inf, has_missing=True)


def _round(x: Operand, places: Operand = 0.0) -> ExpressionNode:
    """Half away from zero. `places` is rounded down, and limited to 15 either way."""
    count = apply("small_floor", apply("max", -15.0, apply("min", 15.0, places)))
    factor, is_fraction = apply("raw_power", 10.0, apply("abs", count)), apply(">=", count, 0.0)
    size = apply("abs", x)
    scaled = _select(
        is_fraction, apply("wide_product", size, factor), apply("wide_quotient", size, factor)
    )
    whole = _floor(apply("+", round_to_digits(scaled, scaled), 0.5))
    rounded = _select(is_fraction, apply("/", whole, factor), apply("*", whole, factor))
    signed = _select(apply("<", x, 0.0), apply("-", 0.0, rounded), rounded)
    result = _select(apply("<", scaled, _MAX_DECIMAL), signed, _keep_finite(x))
    return _select(apply("is_missing", places), math.nan, result)


def _bound_round(function: ScalarFunction, x: Interval, places: Interval) -> Interval:
    return bound_increasing(function, x, places) if places.low == places.high else PRESENT_NUMBERS


def _bound_decimal_sum(function: ScalarFunction, total: Interval, magnitude: Interval) -> Interval:
    if total.low == total.high and magnitude.low == magnitude.high:
        return bound_increasing(function, total, magnitude)
    # The magnitude at an end of `total` is unknown, but rounding matters only below _MAX_DECIMAL.
    size = abs(magnitude.high if magnitude.high < math.inf else magnitude.low)
    slack = 1e-13 * min(size, _MAX_DECIMAL)
    return Interval(
        total.low - slack - abs(total.low) * 1e-13, total.high + slack + abs(total.high) * 1e-13
    )


_define_composite("finite", 1, lambda _, x: x, _keep_finite)
_define_composite("add", 2, bound_increasing, _add)
_define_composite(
    "subtract",
    2,
    lambda f, a, b: bound_increasing(f, a, Interval(b.high, b.low)),
    lambda a, b: _add(a, apply("negate", b)),
)
_define_composite(
    "multiply", 2, bound_product, lambda a, b: _round_result(apply("wide_product", a, b))
)
_define_composite("divide", 2, _bound_division, _divide)
_define_composite("power", 2, _bound_power, _power)
_define_composite("floor", 1, bound_increasing, _floor)
_define_composite(
    "ceil", 1, bound_increasing, lambda x: apply("-", 0.0, _floor(apply("negate", x)))
)
_define_composite("round", 1, bound_increasing, _round)
_define_composite("round_to_places", 2, _bound_round, _round)
# A sum of many terms has a larger error, so it keeps one digit less.
_define_composite("round_sum", 2, _bound_decimal_sum, lambda x, m: round_to_digits(x, m, 14))

for _symbol, _operator in (("+", "add"), ("-", "subtract"), ("*", "multiply")):
    _add_signature(_symbol, "integer integer", "integer", _operator)
    _add_signature(_symbol, "number number", "number", _operator)
_add_signature("/", "number number", "number", "divide")
_add_signature("^", "number number", "number", "power")
for _kind in ("integer", "number"):
    _add_signature("negate", _kind, _kind, "negate")
for _name in ("floor", "ceil", "round"):
    _add_signature(_name, "number", "integer", _name)
_add_signature("round", "number number", "number", "round_to_places")
FUNCTIONS["abs"].insert(0, Signature(("integer",), "integer", "abs"))
for _name in ("min", "max"):
    _kinds = ("integer", "number", "date", "time", "datetime")
    FUNCTIONS[_name] = [Signature((k, k), k, _name, is_variadic=True) for k in _kinds]


# The calendar. A date is its day number, a time its seconds, and a datetime the seconds of both.


def _divide_down(x: Operand, divisor: float) -> ExpressionNode:
    return apply("small_floor", apply("/", x, divisor))


def _truncate(x: Operand, divisor: float) -> ExpressionNode:
    size = _floor(apply("/", apply("abs", x), divisor))
    return _select(apply("<", x, 0.0), apply("-", 0.0, size), size)


def _remainder(x: Operand, divisor: float) -> ExpressionNode:
    return apply("-", x, apply("*", divisor, _divide_down(x, divisor)))


def _split_date(day_number: Operand) -> tuple[ExpressionNode, ExpressionNode]:
    """The months since January of year 0, and the day of the month. Years start on 1 March."""
    quarter_days = apply("+", apply("*", 4.0, day_number), 4 * 305 + 3.0)
    century = _divide_down(quarter_days, 146097.0)
    day_of_century = _divide_down(_remainder(quarter_days, 146097.0), 4.0)
    century_quarters = apply("+", apply("*", 4.0, day_of_century), 3.0)
    year = apply("+", apply("*", 100.0, century), _divide_down(century_quarters, 1461.0))
    day_of_year = _divide_down(_remainder(century_quarters, 1461.0), 4.0)
    fifths = apply("+", apply("*", 5.0, day_of_year), 2.0)
    months = apply("+", apply("*", 12.0, year), _divide_down(fifths, 153.0), 2.0)
    return months, _divide_down(_remainder(fifths, 153.0), 5.0)


def _count_periods(start: Operand, end: Operand, months_per_period: int) -> ExpressionNode:
    """A month is complete once the day of the month is reached again."""
    first, last = (apply("+", apply("*", 32.0, m), d) for m, d in map(_split_date, (start, end)))
    return _truncate(apply("-", last, first), 32.0 * months_per_period)


def _bound_cyclic(low: float, high: float, period: float) -> Callable[..., Interval]:
    """For a function that rises from `low` to `high`, and starts again at most once a `period`."""

    def bound(function: ScalarFunction, x: Interval) -> Interval:
        if x.high - x.low < period and (first := function(x.low)) <= (last := function(x.high)):
            return Interval(first, last)
        return Interval(low, high)

    return bound


def _define_difference(name: str, unit: float) -> None:
    _define_composite(name, 2, bound_at_corners, lambda a, b: _truncate(apply("-", b, a), unit))


_define_difference("count_days", 1.0)
_define_difference("count_minutes", 60.0)
_define_difference("count_elapsed_days", SECONDS_PER_DAY)
_define_composite("count_months", 2, bound_at_corners, lambda a, b: _count_periods(a, b, 1))
_define_composite("count_years", 2, bound_at_corners, lambda a, b: _count_periods(a, b, 12))
_define_composite("year", 1, bound_increasing, lambda x: _divide_down(_split_date(x)[0], 12.0))
_define_composite(
    "month",
    1,
    _bound_cyclic(1.0, 12.0, 334),
    lambda x: apply("+", _remainder(_split_date(x)[0], 12.0), 1.0),
)
_define_composite(
    "weekday",
    1,
    _bound_cyclic(1.0, 7.0, 7),
    lambda x: apply("+", _remainder(apply("-", x, 1.0), 7.0), 1.0),
)
_define_composite(
    "hour",
    1,
    _bound_cyclic(0.0, 23.0, 23 * 3600),
    lambda x: _divide_down(_remainder(x, SECONDS_PER_DAY), 3600.0),
)
_define_composite(
    "day", 1, _bound_cyclic(1.0, 31.0, 28), lambda x: apply("+", _split_date(x)[1], 1.0)
)
_define_composite("to_date", 1, bound_increasing, lambda x: _divide_down(x, SECONDS_PER_DAY))

_add_signature("days_between", "datetime datetime", "integer", "count_elapsed_days")
for _unit in ("days", "months", "years"):
    _add_signature(f"{_unit}_between", "date date", "integer", f"count_{_unit}")
_add_signature("date", "datetime", "date", "to_date")
for _name in ("year", "month", "day", "weekday"):
    _add_signature(_name, "date", "integer", _name)
for _kind in ("time", "datetime"):
    _add_signature("minutes_between", f"{_kind} {_kind}", "integer", "count_minutes")
    _add_signature("hour", _kind, "integer", "hour")


# Text. To the checker, a text is a `str` where it is fixed, and otherwise `None`.


def _bound_text_predicate(function: Callable[..., bool], a: object, b: object) -> ValueSet:
    if isinstance(a, str) and isinstance(b, str):
        return frozenset({function(a, b)})
    return frozenset({False, True})


def _bound_concatenation(function: Callable[..., str], a: object, b: object) -> object:
    return function(a, b) if isinstance(a, str) and isinstance(b, str) else None


for _name, _python, _numpy, _javascript, _sql, _pmml in (
    ("text_equals", "{} == {}", "{} == {}", "({} === {})", "({} = {})", "equal"),
    (
        "starts_with",
        "{}.startswith({})",
        "np.strings.startswith({}, {})",
        "{}.startsWith({})",
        "(SUBSTR({0}, 1, LENGTH({1})) = {1})",
        "startsWith",
    ),
    (
        "contains",
        "{1} in {0}",
        "np.strings.find({}, {}) >= 0",
        "{}.includes({})",
        "(REPLACE({0}, {1}, '') <> {0})",
        "contains",
    ),
):
    _templates = dict(zip(BACKENDS, (_python, _numpy, _javascript, _sql, _pmml), strict=True))
    if _name == "starts_with":  # MySQL's LENGTH counts bytes.
        _templates["mysql"] = "(LEFT({0}, CHAR_LENGTH({1})) = {1})"
    define_operator(
        Operator(_name, ("text", "text"), "predicate", _bound_text_predicate, _templates, "handled")
    )
define_operator(
    Operator(
        "concatenate",
        ("text", "text"),
        "text",
        _bound_concatenation,  # type: ignore[arg-type]
        dict.fromkeys(BACKENDS, "({} + {})")
        | {"sql": "({} || {})", "mysql": "CONCAT({}, {})", "pmml": "concat"},
        "handled",
    )
)
_add_signature("+", "text text", "text", "concatenate")
