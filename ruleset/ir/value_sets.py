"""Sets of values, on which the checker and the decision index evaluate the IR."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple, cast


class Interval(NamedTuple):
    """The floats from `low` to `high` inclusive, and the missing value if `has_missing`."""

    low: float
    high: float
    has_missing: bool = False

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high


type ValueSet = Interval | frozenset[int]  # Numbers, or else codes or booleans.
type ScalarFunction = Callable[..., float]

ANY_NUMBER = Interval(-math.inf, math.inf, True)
PRESENT_NUMBERS = Interval(-math.inf, math.inf, False)
ONLY_MISSING = Interval(math.inf, -math.inf, True)
EMPTY_INTERVAL = Interval(math.inf, -math.inf, False)


def intersect_sets(a: ValueSet, b: ValueSet) -> ValueSet:
    if isinstance(a, Interval) and isinstance(b, Interval):
        return Interval(max(a.low, b.low), min(a.high, b.high), a.has_missing and b.has_missing)
    return cast(frozenset[int], a) & cast(frozenset[int], b)


def unite_sets(a: ValueSet, b: ValueSet) -> ValueSet:
    """For intervals, the convex hull."""
    if isinstance(a, Interval) and isinstance(b, Interval):
        return Interval(min(a.low, b.low), max(a.high, b.high), a.has_missing or b.has_missing)
    return cast(frozenset[int], a) | cast(frozenset[int], b)


def contains_set(outer: ValueSet, inner: ValueSet) -> bool:
    if isinstance(outer, Interval) and isinstance(inner, Interval):
        has_numbers = inner.low > inner.high or outer.low <= inner.low <= inner.high <= outer.high
        return has_numbers and outer.has_missing >= inner.has_missing
    return frozenset(inner) <= frozenset(outer)


def enclose_numbers(numbers: list[float]) -> Interval:
    present = [number for number in numbers if not math.isnan(number)]
    low, high = min(present, default=math.inf), max(present, default=-math.inf)
    return Interval(low, high, len(present) < len(numbers))


def bound_increasing(function: ScalarFunction, *operands: Interval) -> Interval:
    """The image of a function that never decreases in any operand."""
    lows, highs = [operand.low for operand in operands], [operand.high for operand in operands]
    return Interval(
        _call_or_default(function, lows, -math.inf), _call_or_default(function, highs, math.inf)
    )


def bound_at_corners(function: ScalarFunction, *operands: Interval) -> Interval:
    """The image of a function that is monotonic in each operand when the others are fixed."""
    corners = product(*[(operand.low, operand.high) for operand in operands])
    image = enclose_numbers([_call_or_default(function, corner, math.nan) for corner in corners])
    return PRESENT_NUMBERS if image.has_missing else image


def bound_by_magnitude(function: ScalarFunction, *operands: Interval) -> Interval:
    """The image of a function that never decreases in the absolute value of any operand."""
    magnitudes = (Interval(max(low, -high, 0.0), max(-low, high)) for low, high, _ in operands)
    return bound_increasing(function, *magnitudes)


def _call_or_default(
    function: ScalarFunction, arguments: list[float] | tuple[float, ...], default: float
) -> float:
    """`default` stands in where an end of an interval lies outside the function's domain."""
    try:
        result = function(*arguments)
    except ArithmeticError, ValueError:
        return default
    return default if math.isnan(result) else result
