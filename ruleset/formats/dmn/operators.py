"""FEEL's arithmetic and comparisons, with their null semantics."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from rulewright.ruleset.ast import Call, Comparison, Condition, Kind, Name, Range, Type
from rulewright.ruleset.formats.dmn.bindings import Bindings, iterate_class_rows
from rulewright.ruleset.formats.dmn.builder import create_comparison
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error
from rulewright.ruleset.formats.dmn.logic import (
    ORDERINGS,
    Truth,
    conjoin,
    create_equality_test,
    create_missing_test,
    disjoin,
    negate,
)
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    Collection,
    Duration,
    FeelValue,
    Scalar,
    check_mismatch,
    create_constant,
    describe_value,
    get_constant,
    get_feel_type,
)
from rulewright.ruleset.ir.type_rules import find_signature

_MAX_STRING_LENGTH = 100_000
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def call_function(bindings: Bindings, function: str, *arguments: FeelValue) -> Scalar | None:
    """Apply a function of the rule language."""
    kind: Kind = "date" if function.endswith("_between") else "number"
    values = [bindings.to_scalar(value) for value in bindings.resolve_all([*arguments], kind)]
    if len(operands := [value for value in values if value]) < len(values):
        return None
    if signature := find_signature(function, [operand.type for operand in operands]):
        call = Call(function, tuple(operand.expression for operand in operands))
        return Scalar(call, Type(cast(Kind, signature.result)))
    check_mismatch(f"`{function}`", operands)
    return None


def negate_number(bindings: Bindings, value: FeelValue) -> Scalar | None:
    if isinstance(number := get_constant(value), float):
        return create_constant(0.0 - number)
    return call_function(bindings, "negate", value)


def apply_arithmetic(
    bindings: Bindings, left: FeelValue, symbol: str, right: FeelValue
) -> FeelValue:
    left, right = bindings.resolve_all([left, right], "number")
    if isinstance(left, Duration) or isinstance(right, Duration):
        raise create_unsupported_error("arithmetic on a duration")
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        types = {get_feel_type(left.type.kind), get_feel_type(right.type.kind)}
        if (symbol, types) == ("+", {"string"}):
            return _concatenate(bindings, left, right)
        if (symbol, types) == ("-", {"date"}):
            days = call_function(bindings, "days_between", right, left)
            return Duration(cast(Scalar, days), "days")
        if symbol == "-" and types in ({"time"}, {"datetime"}):
            minutes = call_function(bindings, "minutes_between", right, left)
            return Duration(cast(Scalar, minutes), "minutes")
    return call_function(bindings, "^" if symbol == "**" else symbol, left, right)


def fold_constants(function: Callable[..., Any], operands: list[Scalar]) -> FeelValue:
    """Compute `function` at import. One operand may be a category, which gives a row per class."""
    if variable := next((operand for operand in operands if not operand.is_constant), None):
        rows = []
        for row in iterate_class_rows(variable):
            constants = [cast(Scalar, row.value) if o is variable else o for o in operands]
            rows.append(replace(row, value=fold_constants(function, constants)))
        return Choice(tuple(rows))
    result = function(*[operand.expression for operand in operands])
    if isinstance(result, str) and len(result) > _MAX_STRING_LENGTH:
        message = f"a string exceeds the limit of {_MAX_STRING_LENGTH:,} characters"
        raise TranslationError(message, "limit-exceeded")
    return create_constant(result)


def can_fold(operands: list[Scalar]) -> bool:
    return [o.type.kind for o in operands if not o.is_constant] in ([], ["category"])


def compare(bindings: Bindings, left: FeelValue, symbol: str, right: FeelValue) -> Truth:
    if symbol in ("=", "!="):
        is_equal = match_any(bindings, left, [right])
        return is_equal if symbol == "=" else negate(is_equal)
    left, right = _unwrap_durations(*bindings.resolve_all([left, right], "number"))
    left, right = bindings.to_scalar(left), bindings.to_scalar(right)
    if not (left and right and _are_comparable(left, right)) or left.type.kind == "boolean":
        return None
    if left.is_constant and right.is_constant:
        return bool(ORDERINGS[symbol](cast(Any, left.expression), cast(Any, right.expression)))
    if get_feel_type(left.type.kind) == "string":
        raise create_unsupported_error(f"`{symbol}` on strings")
    if left.is_constant:
        left, symbol, right = right, _MIRRORED[symbol], left
    return Condition(create_comparison(left.expression, symbol, right.expression))


def intersect_bounds(lower: Truth, upper: Truth) -> Truth:
    match lower, upper:
        case Condition(Range(high=None) as low), Condition(Range(low=None) as high):
            if low.name == high.name:
                return Condition(
                    Range(low.name, low.low, high.high, low.low_closed, high.high_closed)
                )
    return conjoin([lower, upper])


def match_any(bindings: Bindings, subject: FeelValue, candidates: list[FeelValue]) -> Truth:
    """Whether `subject` equals one of `candidates`."""
    subject, *candidates = bindings.resolve_all([subject, *candidates])
    constants, tests = [], []
    for candidate in candidates:
        if (
            isinstance(subject, Scalar)
            and not subject.is_constant
            and (constant := get_constant(candidate)) is not None
            and _are_comparable(subject, cast(Scalar, candidate))
        ):
            if subject.type.kind == "text" and not constant.strip():  # A record's blank is missing.
                tests.append(cast(Truth, create_missing_test(subject.expression)))
            elif not subject.type.values or constant in subject.type.values:
                constants.append(constant)
        else:
            tests.append(_test_equality(bindings, subject, candidate))
    if not constants:
        return disjoin(tests)
    test = create_equality_test(cast(Scalar, subject).expression, tuple(dict.fromkeys(constants)))
    return disjoin([test, *tests]) if tests else test


def match_list(bindings: Bindings, subject: FeelValue, items: FeelValue) -> Truth:
    """Whether `subject` is in the list `items`, or else equals it."""
    if not isinstance(items := bindings.resolve_all([subject, items])[1], Collection):
        return match_any(bindings, subject, items if isinstance(items, list) else [items])
    if (constant := get_constant(subject)) is None:
        raise create_unsupported_error("searching a collected list for a computed value")
    if get_feel_type(cast(Scalar, subject).type.kind) != get_feel_type(items.type.kind) or (
        items.type.values and constant not in items.type.values
    ):
        return False
    return Condition(Comparison(Name(items.name), "contains", constant))


def _test_equality(bindings: Bindings, left: FeelValue, right: FeelValue) -> Truth:
    left, right = _unwrap_durations(left, right)
    if left is None or right is None:
        if (other := left or right) is None or isinstance(other, Scalar):
            return other is None or (
                not other.is_constant and create_missing_test(other.expression)
            )
        if isinstance(other, Collection):
            return create_missing_test(Name(other.name))
        raise create_unsupported_error(f"comparing {describe_value(other)} with null")
    left, right = cast(Scalar, bindings.to_scalar(left)), cast(Scalar, bindings.to_scalar(right))
    if not _are_comparable(left, right):
        return None
    if left.is_constant and right.is_constant:
        return left.expression == right.expression
    if left.is_constant or right.is_constant:
        subject, constant = (right, left) if left.is_constant else (left, right)
        return match_any(bindings, subject, [constant])
    if left.type.kind != right.type.kind:
        left, right = bindings.to_text(left), bindings.to_text(right)
    are_missing = [create_missing_test(side.expression) for side in (left, right)]
    is_equal = Condition(Comparison(left.expression, "is", right.expression))
    return disjoin([conjoin([*map(negate, are_missing), is_equal]), conjoin(are_missing)])


def _are_comparable(left: Scalar, right: Scalar) -> bool:
    if get_feel_type(left.type.kind) == get_feel_type(right.type.kind):
        return True
    check_mismatch("a comparison", [left, right])
    return False


def _unwrap_durations(*operands: FeelValue) -> list[FeelValue]:
    match operands:
        case Duration(left, unit), Duration(right, other_unit) if unit == other_unit != "minutes":
            return [left, right]
    return list(operands)


def _concatenate(bindings: Bindings, left: Scalar, right: Scalar) -> FeelValue:
    if "" in (left.expression, right.expression):
        return right if left.expression == "" else left
    if can_fold([left, right]):
        return fold_constants(operator.add, [left, right])
    return call_function(bindings, "+", bindings.to_text(left), bindings.to_text(right))
