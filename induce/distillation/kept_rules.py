"""Express the rules of a kept rule file in the literal space of a new table."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.induce.conditions import find_matching_codes
from rulewright.induce.distillation.literal_space import Conjunction, LiteralSpace
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn
from rulewright.ruleset.ast import Condition, Input, IsMissing, OneOf, Range, Rule
from rulewright.runtime import input_parsing


class _Interval(NamedTuple):
    """`low < x <= high`, in the units of `Variable.values`."""

    low: float
    high: float


def list_thresholds(column: BinnedColumn, rules: tuple[Rule, ...]) -> list[float]:
    """The thresholds that `rules` test on `column`."""
    intervals = (_parse_interval(column, c) for rule in rules for c in rule.conditions)
    return sorted({cut for ends in filter(None, intervals) for cut in ends if math.isfinite(cut)})


def encode_kept_rules(space: LiteralSpace, rules: tuple[Rule, ...]) -> dict[Conjunction, Rule]:
    """Those of `rules` that `space` expresses exactly, by their sorted literals, in order."""
    indices = {column.name: index for index, column in enumerate(space.table.columns)}
    encoded: dict[Conjunction, Rule] = {}
    for rule in rules:
        if not rule.conditions or not all(_is_simple(c, indices) for c in rule.conditions):
            continue
        literals = [
            space.encode_literal(index, matches)
            for condition in rule.conditions
            for index in [indices[condition.names[0]]]
            for matches in _match_bins(space.table.columns[index], condition)
        ]
        if None not in literals:
            encoded.setdefault(tuple(sorted(filter(None, literals))), rule)
    return encoded


def _is_simple(condition: Condition, indices: dict[str, int]) -> bool:
    is_plain = isinstance(condition.test, Range | OneOf | IsMissing) and not condition.fallbacks
    return is_plain and condition.is_crisp and condition.names[0] in indices


def _match_bins(column: BinnedColumn, condition: Condition) -> Iterator[Array | None]:
    """Per literal of `condition`, whether it holds in each bin, and last for a missing value.

    An interval is two literals. `None` stands for a test that does not fit the column's type.
    """
    test, bins = condition.test, np.arange(column.bin_count)
    if isinstance(test, IsMissing):
        yield np.append(np.full(column.bin_count, test.negated), not test.negated)
        return
    if interval := _parse_interval(column, condition):
        matches, by_high = (
            (ends > interval.low) & (ends <= interval.high) for ends in (column.lows, column.highs)
        )
        matches &= np.array_equal(matches, by_high)  # Else a threshold is inside a fixed bin.
    elif isinstance(test, Range | OneOf) and _has_known_values(column, test):
        matches = np.isin(bins, list(find_matching_codes(test, column.type)))
    else:
        matches = np.zeros(column.bin_count, bool)
    inside = np.flatnonzero(matches)
    if not len(inside) or not (column.is_nominal or np.ptp(inside) < len(inside)):
        yield None
    elif column.is_nominal or matches[0] or matches[-1]:
        yield np.append(matches, bool(condition.if_missing))
    else:
        for side in (bins >= inside[0], bins <= inside[-1]):
            yield np.append(side, bool(condition.if_missing))


def _has_known_values(column: BinnedColumn, test: Range | OneOf) -> bool:
    if isinstance(test, OneOf):
        return set(test.values) <= set(column.type.values)
    return column.type.kind == "ordered" and {test.low, test.high} <= {None, *column.type.values}


def _parse_interval(column: BinnedColumn, condition: Condition) -> _Interval | None:
    """`None` unless `condition` is a range of the number, date or time `column`."""
    test = condition.test
    if not isinstance(test, Range) or test.name != column.name or column.type.is_discrete:
        return None
    parse_value = input_parsing.create_input_parser(Input(column.name, column.type))
    try:
        low = -math.inf if test.low is None else parse_value(test.low)
        high = math.inf if test.high is None else parse_value(test.high)
    except RecordError:  # The column has changed its type.
        return None
    return _Interval(
        math.nextafter(low, -math.inf) if test.low_closed else low,
        high if test.high_closed or test.high is None else math.nextafter(high, -math.inf),
    )
