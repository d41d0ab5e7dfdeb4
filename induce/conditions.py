"""Build and merge the shortest predicates that express tests on binned columns."""

from collections.abc import Collection, Iterable
from typing import Any

from rulewright.induce.preprocessing.binned_dataset import BinnedColumn
from rulewright.ruleset.ast import Condition, IsMissing, OneOf, Predicate, Range, Type

_SimplePredicate = Range | OneOf | IsMissing


def build_range_predicate(column: BinnedColumn, low: float | None, high: float | None) -> Predicate:
    """`low < x <= high`, for thresholds from `BinnedColumn.find_threshold`. `None` is unbounded."""
    if low is None and high is None:
        return IsMissing(column.name, negated=True)
    if column.type.is_discrete:
        start = 0 if low is None else int(low) + 1
        stop = column.bin_count if high is None else int(high) + 1
        return build_set_predicate(column.name, column.type, range(start, stop))
    bounds = [None if end is None else column.decode_threshold(end) for end in (low, high)]
    # An integer threshold of 2.5 is written as 3, on the upper side: `x < 3` and `x >= 3`.
    low_closed = low is not None and column.is_rounded_up(low)
    high_closed = high is not None and not column.is_rounded_up(high)
    return Range(column.name, bounds[0], bounds[1], low_closed, high_closed)


def build_set_predicate(name: str, value_type: Type, codes: Collection[int]) -> Predicate:
    """The predicate that the category `name` has one of `codes`, which must not be empty."""
    values, selected = value_type.values, sorted(codes)
    if len(selected) == len(values):
        return IsMissing(name, negated=True)
    if value_type.kind == "ordered" and 1 < len(selected) == selected[-1] - selected[0] + 1:
        low = values[selected[0]] if selected[0] > 0 else None
        high = values[selected[-1]] if selected[-1] < len(values) - 1 else None
        if low is None or high is None:
            return Range(name, low, high, low is not None, high is not None)
    if 2 * len(selected) > len(values):
        complement = sorted(set(range(len(values))).difference(selected))
        return OneOf(name, tuple(values[code] for code in complement), negated=True)
    return OneOf(name, tuple(values[code] for code in selected))


def merge_conditions(
    conditions: Iterable[Condition], types: dict[str, Type]
) -> tuple[Condition, ...]:
    """An equivalent conjunction in which the simple predicates of each column are merged."""
    result: tuple[Condition, ...] = ()
    for condition in conditions:
        result = add_condition(result, condition, types)
    return result


def add_condition(
    conditions: tuple[Condition, ...], new: Condition, types: dict[str, Type]
) -> tuple[Condition, ...]:
    """Append `new`, or merge it with an earlier condition on its column if that is exact."""
    predicate = new.test
    if isinstance(predicate, _SimplePredicate) and not new.fallbacks:
        for index, old in enumerate(conditions):
            is_same_column = getattr(old.test, "name", None) == predicate.name
            if is_same_column and (combined := _merge_pair(old, new, types[predicate.name])):
                return (*conditions[:index], combined, *conditions[index + 1 :])
    return (*conditions, new)


def find_matching_codes(predicate: Range | OneOf, value_type: Type) -> set[int]:
    """The inverse of `build_set_predicate`."""
    values = value_type.values
    if isinstance(predicate, OneOf):
        members = set(predicate.values)
        return {
            code for code, value in enumerate(values) if (value in members) != predicate.negated
        }
    start = 0 if predicate.low is None else values.index(predicate.low) + (not predicate.low_closed)
    stop = (
        len(values)
        if predicate.high is None
        else values.index(predicate.high) + predicate.high_closed
    )
    return set(range(start, stop))


def _merge_pair(old: Condition, new: Condition, value_type: Type) -> Condition | None:
    """A satisfiable condition whose degree is the product of `old` and `new`, if one exists."""
    a, b = old.test, new.test
    if old.fallbacks or not (isinstance(a, _SimplePredicate) and isinstance(b, _SimplePredicate)):
        return None
    if isinstance(a, IsMissing):
        return _merge_missing_test(a, new)
    if isinstance(b, IsMissing):
        return _merge_missing_test(b, old)
    if_missing = old.if_missing * new.if_missing
    if value_type.is_discrete:
        codes = find_matching_codes(a, value_type) & find_matching_codes(b, value_type)
        if not codes or (if_missing and len(codes) == len(value_type.values)):
            return None
        return Condition(build_set_predicate(a.name, value_type, codes), if_missing)
    combined = _intersect_ranges(a, b) if isinstance(a, Range) and isinstance(b, Range) else None
    return Condition(combined, if_missing) if combined else None


def _merge_missing_test(missing_test: IsMissing, other: Condition) -> Condition | None:
    if isinstance(other.test, IsMissing):
        return other if other.test == missing_test else None
    if missing_test.negated:
        return Condition(other.test)
    return Condition(missing_test) if other.if_missing == 1 else None


def _intersect_ranges(a: Any, b: Any) -> Range | None:
    """Intersect two numeric or date ranges. Of two equal bounds, the open one is tighter."""
    lower, upper = a, a
    if a.low is None or (b.low is not None and (b.low, a.low_closed) > (a.low, b.low_closed)):
        lower = b
    if a.high is None or (b.high is not None and (b.high, b.high_closed) < (a.high, a.high_closed)):
        upper = b
    low, high, closed = lower.low, upper.high, lower.low_closed and upper.high_closed
    if low is not None and high is not None and (low > high if closed else low >= high):
        return None
    return Range(a.name, low, high, lower.low_closed, upper.high_closed)
