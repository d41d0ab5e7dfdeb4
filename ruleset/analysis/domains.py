"""The domain of one variable, partitioned at every point where a predicate can change."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import pairwise
from statistics import median_low
from typing import Any

from rulewright.core.value_parsing import MISSING, SECONDS_PER_DAY, UNSEEN
from rulewright.ruleset.ast import Term, Type
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.value_sets import ONLY_MISSING, Interval

Bounds = tuple[float, float]  # Inclusive.

_LAST_DAY, _TYPICAL_DAY = date.max.toordinal(), date(2000, 1, 1).toordinal()
_TYPE_RANGES: dict[str, Bounds] = {
    "date": (1, _LAST_DAY),
    "time": (0, SECONDS_PER_DAY - 1e-6),
    "datetime": (SECONDS_PER_DAY, (_LAST_DAY + 1) * SECONDS_PER_DAY - 1e-4),
}
_TYPICAL_VALUES = {
    "date": _TYPICAL_DAY,
    "time": SECONDS_PER_DAY / 2,
    "datetime": (_TYPICAL_DAY + 0.5) * SECONDS_PER_DAY,
}
TIME_STEPS = {"date": 1, "time": 60, "datetime": 60}  # The least readable change, in slot units.
_RANGE_GRID_SIZE = 8
_REAL_KINDS = ("number", "time", "datetime")


@dataclass(eq=False)
class Domain:
    """Owns the bits from `offset`: one per interval, one for MISSING, and one for UNSEEN.

    A set of intervals is a mask of those bits. A discrete type has one interval per code.
    """

    type: Type
    intervals: Sequence[Bounds]
    offset: int
    accepts_unseen: bool = False  # True for an input that accepts unseen categories.
    is_continuous: bool = False  # A fuzzy term or expression varies within each interval.
    typical_value: Any = 0.0  # The value that a generated record has where it is unconstrained.

    def __post_init__(self) -> None:
        self.missing_mask = 1 << (self.offset + len(self.intervals))
        self.present_mask = self.missing_mask - (1 << self.offset)
        self.unseen_mask = self.missing_mask << 1 if self.accepts_unseen else 0
        self.full_mask = self.present_mask | self.missing_mask | self.unseen_mask
        self.lows = [low for low, _ in self.intervals]
        self.highs = [high for _, high in self.intervals]

    @property
    def is_integral(self) -> bool:
        return self.type.kind not in _REAL_KINDS

    def get_mask(self, value: float) -> int:
        if self.type.is_discrete and value < 0:
            return self.unseen_mask if value == UNSEEN else self.missing_mask
        if math.isnan(value):
            return self.missing_mask
        return 1 << (self.offset + bisect_left(self.highs, value))

    def get_range_mask(self, low: float, high: float) -> int:
        """The mask of the intervals that intersect [`low`, `high`]."""
        start = bisect_left(self.highs, low)
        stop = bisect_right(self.lows, high)
        mask = (1 << stop) - (1 << start) if low <= high and start < stop else 0
        return mask << self.offset

    def list_indices(self, box: int) -> list[int]:
        bits = f"{(box & self.present_mask) >> self.offset:b}"
        return [index for index, bit in enumerate(reversed(bits)) if bit == "1"]

    def merge_intervals(self, box: int) -> Iterator[Bounds]:
        """The present values of `box` in this domain, with adjacent intervals merged."""
        remaining = (box & self.present_mask) >> self.offset
        while remaining:
            first_bit = remaining & -remaining
            stop_bit = (remaining + first_bit) & -(remaining + first_bit)
            yield self.lows[first_bit.bit_length() - 1], self.highs[stop_bit.bit_length() - 2]
            remaining &= -stop_bit

    def to_value_set(self, box: int) -> Any:
        """The codes of `box` in this domain, or the convex hull of its numbers."""
        if self.type.is_discrete:
            absent_codes = [MISSING] * bool(box & self.missing_mask) + [UNSEEN] * bool(
                box & self.unseen_mask
            )
            return frozenset([*self.list_indices(box), *absent_codes])
        if not (mask := (box & self.present_mask) >> self.offset):
            return ONLY_MISSING
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        return Interval(self.lows[first], self.highs[last], bool(box & self.missing_mask))

    def get_value_set_mask(self, values: Any) -> int:
        """The mask of the intervals that intersect a result of `evaluate_bounds`."""
        if isinstance(values, Interval):
            mask = self.get_range_mask(values.low, values.high)
            return mask | self.missing_mask * values.has_missing
        return sum(map(self.get_mask, values))

    def get_lower_half(self, box: int) -> int:
        """The lower half of the present intervals of `box`; 0 if there are fewer than two."""
        indices = self.list_indices(box)
        if len(indices) < 2:
            return 0
        return box & self.present_mask & ((1 << (self.offset + indices[len(indices) // 2])) - 1)

    def select_value(self, box: int, anchor: float) -> float:
        """`anchor` if `box` contains it, or else the nearest short decimal in `box`."""
        anchor_mask, mask = self.get_mask(anchor), box & self.present_mask
        if box & anchor_mask:
            return anchor
        if not mask:
            missing_value = MISSING if self.type.is_discrete else math.nan
            return missing_value if box & self.missing_mask else UNSEEN
        if not anchor_mask & self.present_mask:
            return self.select_value(mask, self.typical_value)
        below = mask & (anchor_mask - 1)
        above = mask ^ below
        candidates = [self._select_endpoint(below.bit_length(), upper=True)] if below else []
        candidates += (
            [self._select_endpoint((above & -above).bit_length(), upper=False)] if above else []
        )
        return min(candidates, key=lambda value: abs(value - anchor))

    def _select_endpoint(self, bit_length: int, upper: bool) -> float:
        low, high = self.intervals[bit_length - 1 - self.offset]
        endpoint, sign = (high, -1) if upper else (low, 1)
        if low == high or self.is_integral:
            return endpoint
        cut_point = math.nextafter(endpoint, -sign * math.inf)
        for digits in range(20):
            value = float(
                Decimal(repr(cut_point)) + sign * get_decimal_step(cut_point).scaleb(-digits)
            )
            if low <= value <= high:
                return value
        return endpoint


@dataclass(eq=False)
class TextDomain(Domain):
    """One interval for each of `texts`, which include the known value.

    If `is_continuous`, the first also stands for all other texts. If not, every other text has
    the same test results as one of `texts`, and is never looked up.
    """

    texts: Sequence[str] = ()

    def get_mask(self, value: Any) -> int:
        if value == "":
            return self.missing_mask
        return 1 << (self.offset + (self.texts.index(value) if value in self.texts else 0))

    def to_value_set(self, box: int) -> Any:
        """The text, if `box` has only one; else None."""
        mask = box & self.full_mask
        has_unlisted = self.is_continuous and mask >> self.offset & 1
        return None if mask & (mask - 1) or has_unlisted else self.select_value(mask, "")

    def get_value_set_mask(self, values: Any) -> int:
        return self.full_mask if values is None else self.get_mask(values)

    def select_value(self, box: int, anchor: Any) -> Any:
        if box & self.get_mask(anchor):
            return anchor
        return next((self.texts[index] for index in self.list_indices(box)), "")


def select_round_value(low: float, high: float, is_integral: bool = False) -> float:
    """The shortest decimal in the middle half of the interval from `low` to `high`."""
    middle, tolerance = low / 2 + high / 2, high / 4 - low / 4
    candidates = (float(f"{middle:.{digits}e}") for digits in range(17))
    value = (
        0.0
        if abs(middle) <= tolerance
        else next(x for x in candidates if abs(x - middle) <= tolerance)
    )
    return float(round(value)) if is_integral else value


def get_type_range(value_type: Type) -> Bounds:
    """The least and greatest slot value of a type that is not discrete."""
    if value_type.low is None or value_type.high is None:
        return _TYPE_RANGES.get(value_type.kind, (-math.inf, math.inf))
    return to_number(value_type.low), to_number(value_type.high)


def iterate_set_bits(mask: int) -> Iterator[int]:
    """The indices of the set bits of `mask`, in ascending order."""
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


def get_decimal_step(number: float) -> Decimal:
    """A unit in the fourth significant digit of `number`, or in its last if finer; at most 1."""
    decimal = Decimal(repr(number)).normalize()
    return Decimal(1).scaleb(min(0, decimal.adjusted() - 3, int(decimal.as_tuple().exponent)))


def partition_domain(
    value_type: Type, cut_points: Iterable[float], record_value: float = math.nan
) -> list[Bounds]:
    """Each cut point and each open interval between two, if it contains a value of the type.

    `record_value` gets its own interval, even if it is fractional and the type is integral.
    """
    if value_type.is_discrete:
        return [(code, code) for code in range(len(value_type.values))]
    first_value, last_value = get_type_range(value_type)
    ends = () if value_type.low is None else (first_value, last_value)
    points = [
        -math.inf,
        *sorted({c for c in (*cut_points, *ends, record_value) if math.isfinite(c)}),
        math.inf,
    ]
    intervals = [(point, point) for point in points[1:-1]]
    intervals += [
        (_step_to_adjacent_float(low, math.inf), _step_to_adjacent_float(high, -math.inf))
        for low, high in pairwise(points)
    ]
    intervals = [
        (low, high) if low == record_value else (max(first_value, low), min(last_value, high))
        for low, high in intervals
    ]
    if value_type.kind not in _REAL_KINDS:
        whole = [
            (low, high) if low == record_value else (-_floor(-low), _floor(high))
            for low, high in intervals
        ]
        intervals = whole if any(low <= high for low, high in whole) else intervals
    return sorted((float(low), float(high)) for low, high in intervals if low <= high)


def estimate_typical_value(value_type: Type, thresholds: Iterable[float]) -> float:
    """The median threshold, as an estimate of a typical value."""
    if value_type.is_discrete:
        return 0
    low, high = get_type_range(value_type)
    default: float = _TYPICAL_VALUES.get(value_type.kind, 0)
    if value_type.low is not None:
        default = select_round_value(low, high)
    median = median_low([t for t in thresholds if low <= t <= high] or [default])
    is_number = value_type.kind == "number"
    return float(median if is_number else min(max(math.floor(median), -_floor(-low)), high))


def build_term_grid(term: Term) -> list[float]:
    """Points between which the membership function is monotonic and changes little."""
    if term.shape in ("sigmoid", "band"):
        slope, *centers = term.parameters
        offsets = [sign * z / slope for z in (0.5, 1, 2, 3, 5, 8, 16) for sign in (-1, 1)]
        grid = [_round_to_step(center + offset, offset) for center in centers for offset in offsets]
        return [*centers, sum(centers) / len(centers), *grid]
    corners = [corner for corner in term.parameters if math.isfinite(corner)]
    steps = [(low, (high - low) / 6) for low, high in pairwise(corners) if low < high]
    return corners + [
        _round_to_step(low + n * step, step) for low, step in steps for n in range(1, 6)
    ]


def build_operand_grid(value_type: Type, center: float) -> list[float]:
    """The points at which an operand of an expression can be bisected."""
    if step := TIME_STEPS.get(value_type.kind):
        return [center + sign * step * 2**power for power in range(26) for sign in (-1, 0, 1)]
    if value_type.low is None:
        return build_geometric_grid(center)
    low, high = get_type_range(value_type)
    width = high / _RANGE_GRID_SIZE - low / _RANGE_GRID_SIZE
    uniform = [_round_to_step(low + n * width, width) for n in range(1, _RANGE_GRID_SIZE)]
    return uniform + build_geometric_grid(center)


def build_geometric_grid(center: float) -> list[float]:
    """Points at exponentially growing distances from `center`, for an operand of an expression."""
    center = center if math.isfinite(center) else 0.0
    offsets = [(abs(center) or 1) * 2.0**power for power in (*range(-7, 8), *range(8, 32, 2))]
    return [center] + [_round_to_step(center + sign * r, r) for r in offsets for sign in (-1, 1)]


def _round_to_step(number: float, step: float) -> float:
    if not step or not math.isfinite(step):
        return number
    return round(number, 1 - math.floor(math.log10(abs(step))))


def _step_to_adjacent_float(number: float, direction: float) -> float:
    return number if math.isinf(number) else math.nextafter(number, direction)


def _floor(number: float) -> float:
    return number if math.isinf(number) else float(math.floor(number))
