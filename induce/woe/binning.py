"""Bin one column into a characteristic: fine classing, then coarse classing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.dataset import TIME_KINDS
from rulewright.data.quantiles import cap_weights, find_quantile_indices
from rulewright.induce.conditions import build_set_predicate
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn
from rulewright.induce.preprocessing.fixed_bins import CutColumn, GroupedColumn
from rulewright.induce.woe.evidence import compute_smoothed_woe
from rulewright.induce.woe.partition import PartitionLimits, find_partition
from rulewright.induce.woe.regression import (
    MIN_LEVEL_ROWS,
    Characteristic,
    Outcomes,
    count_degrees_of_freedom,
)
from rulewright.ruleset.ast import Condition, IsMissing, OneOf, Predicate, Range, Value
from rulewright.runtime.input_parsing import decode_value

_FINE_BIN_COUNT = 32
_MAX_LISTED_VALUES = 12  # A longer group may be written as its complement.


class BinnedCharacteristic(NamedTuple):
    characteristic: Characteristic
    conditions: list[tuple[Condition, ...]]  # For each bin.


@dataclass(frozen=True, eq=False)
class ColumnBinner:
    column: BinnedColumn
    outcomes: Outcomes
    limits: PartitionLimits
    special_codes: Sequence[float] = ()  # As slot values.

    def build_characteristic(self) -> BinnedCharacteristic:
        """The bins are the regular ones, then each special code, then missing if it occurs."""
        column = self.column
        if not (column.type.is_discrete or isinstance(column, CutColumn)):
            cuts = self._find_fine_cuts()
            column = CutColumn.from_cuts(column.variable, cuts) if cuts else column
        size, codes = column.bin_count, column.codes
        for index, code in enumerate(self.special_codes, size + 1):
            codes = np.where(column.variable.values == code, index, codes)
        counts = self.outcomes.count_classes(codes, size + 1 + len(self.special_codes))
        groups = self._group_fine_bins(column, counts[:size])
        conditions = [self._build_conditions(column, group) for group in groups]
        for index, code in enumerate(self.special_codes, size + 1):
            groups.append([index])
            conditions.append((Condition(OneOf(column.name, (self._decode_value(code),))),))
        if counts[size].any():
            groups.append([size])
            conditions.append((Condition(IsMissing(column.name)),))
        bin_of_code = np.full(len(counts), len(groups), np.uint16)
        for index, group in enumerate(groups):
            bin_of_code[group] = index
        characteristic = Characteristic(
            bin_of_code.take(codes),
            _sum_counts(counts, groups),
            count_degrees_of_freedom(len(groups), counts if column.is_nominal else None),
            self.column.is_required,
        )
        return BinnedCharacteristic(characteristic, conditions)

    def _find_fine_cuts(self) -> list[float]:
        """A round number near each quantile, and one on each side of a frequent value."""
        column = self.column
        codes = column.codes
        if self.special_codes:
            codes = codes[~np.isin(column.variable.values, self.special_codes)]
        counts = np.bincount(codes, minlength=column.bin_count)[: column.bin_count]
        occupied = np.flatnonzero(counts)
        counts, last = counts[occupied], len(occupied) - 2
        windows = [(index, index) for index in range(min(last + 1, _FINE_BIN_COUNT))]
        if len(occupied) > _FINE_BIN_COUNT:
            ranks = np.arange(1, _FINE_BIN_COUNT)[:, None] + [-0.5, 0.5]
            weights = cap_weights(counts, _FINE_BIN_COUNT)
            windows = find_quantile_indices(weights, ranks, _FINE_BIN_COUNT).tolist()
            frequent = np.flatnonzero(counts > weights).tolist()
            windows += [(end, end) for index in frequent for end in (max(index - 1, 0), index)]
        cuts = {
            self._find_round_cut(occupied[min(first, last)], occupied[min(end, last) + 1])
            for first, end in windows
        }
        return sorted(filter(math.isfinite, cuts))

    def _find_round_cut(self, below: int, above: int) -> float:
        """A short number that exceeds the values in the bin `below`, but none in `above`."""
        column, cut = self.column, self.column.find_threshold(below, above)
        if column.type.kind in TIME_KINDS:
            cut = math.nextafter(cut, math.inf)
        elif column.type.kind != "number" and math.isfinite(cut):
            cut = float(math.ceil(cut))
        return cut if cut > column.highs[below] else float(column.lows[above])

    def _group_fine_bins(self, column: BinnedColumn, counts: Array) -> list[list[int]]:
        """The codes of `column` in each regular bin."""
        excluded = self.special_codes if column.type.is_discrete else ()
        fine_bins = [[code] for code in range(len(counts)) if code not in excluded]
        if isinstance(self.column, CutColumn | GroupedColumn) or not fine_bins:
            return fine_bins
        if not (column.type.is_discrete or isinstance(column, CutColumn)):
            return [list(range(len(counts)))]
        limits = self.limits
        if column.is_nominal:
            fine_bins = self._sort_levels(counts, [code for (code,) in fine_bins])
            if not limits.direction:
                limits = limits._replace(direction=1, turn_penalty=math.inf)
        fine_counts = _sum_counts(counts, fine_bins)
        if column.type.is_discrete and len(fine_bins) > _FINE_BIN_COUNT:
            weights = cap_weights(fine_counts.sum(axis=1), _FINE_BIN_COUNT)
            ends = find_quantile_indices(weights, np.arange(1, _FINE_BIN_COUNT), _FINE_BIN_COUNT)
            starts = sorted({0, *np.minimum(ends + 1, len(fine_bins) - 1).tolist()})
            fine_bins = _merge_runs(fine_bins, starts)
            fine_counts = np.add.reduceat(fine_counts, starts)
        starts = find_partition(fine_counts, self.outcomes.totals, limits)
        if len(starts) == 1 and self.column.is_required:
            limits = limits._replace(max_bins=2, bin_penalty=1e-3, turn_penalty=math.inf)
            starts = find_partition(fine_counts, self.outcomes.totals, limits)
        return _merge_runs(fine_bins, starts)

    def _sort_levels(self, counts: Array, codes: list[int]) -> list[list[int]]:
        """The categories in order of weight of evidence. The rare ones are pooled."""
        if self.limits.direction:  # A boolean with a `monotone` constraint.
            return [[code] for code in codes]
        is_rare = counts.sum(axis=1) < min(MIN_LEVEL_ROWS, self.limits.min_weight)
        levels = [[code] for code in codes if not is_rare[code]]
        levels += filter(None, [[code for code in codes if is_rare[code]]])
        woe = compute_smoothed_woe(_sum_counts(counts, levels), self.outcomes.totals).round(9)
        return [levels[index] for index in woe.argsort(kind="stable")]

    def _build_conditions(self, column: BinnedColumn, codes: list[int]) -> tuple[Condition, ...]:
        name, value_type = column.name, column.type
        if value_type.is_discrete:
            test = build_set_predicate(name, value_type, codes)
            if isinstance(test, OneOf) and len(codes) <= _MAX_LISTED_VALUES:
                test = OneOf(name, tuple(value_type.values[code] for code in sorted(codes)))
            return (Condition(test),)
        low = column.lows.item(codes[0]) if codes[0] else -math.inf
        high = column.lows.item(codes[-1] + 1) if codes[-1] + 1 < column.bin_count else math.inf
        ends = [self._decode_value(end) if math.isfinite(end) else None for end in (low, high)]
        tests: list[Predicate] = []
        if ends != [None, None]:
            tests.append(Range(name, ends[0], ends[1], low_closed=ends[0] is not None))
        if excluded := [self._decode_value(c) for c in self.special_codes if low <= c < high]:
            tests.append(OneOf(name, tuple(excluded), negated=True))
        return tuple(map(Condition, tests or [IsMissing(name, negated=True)]))

    def _decode_value(self, slot_value: float) -> Value:
        value = decode_value(self.column.type, slot_value)
        assert value is not None
        return value


def _sum_counts(counts: Array, bins: list[list[int]]) -> Array:
    starts = np.cumsum([0, *map(len, bins[:-1])])
    return np.add.reduceat(counts[[code for codes in bins for code in codes]], starts)


def _merge_runs(bins: list[list[int]], starts: list[int]) -> list[list[int]]:
    runs = pairwise([*starts, len(bins)])
    return [[code for codes in bins[start:stop] for code in codes] for start, stop in runs]
