"""A dataset with every column binned: the input of all learners."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.data.dataset import TIME_KINDS, Dataset, Variable
from rulewright.induce.preprocessing.binning import bin_numbers
from rulewright.induce.preprocessing.target import Target
from rulewright.ruleset.ast import Type, Value

MAX_BINS = 255
_MAX_EXACT_ROWS = 5_000  # Up to this row count, each distinct value has its own bin...
_MAX_EXACT_SIZE = 4_000_000  # ...unless rows x columns x classes exceeds this.
# In seconds, descending.
_ROUND_TIMES = (86_400, 3_600, 1_800, 900, 300, 60, 10, 1)
_TIME_RESOLUTIONS = (86_400, 60, 1)
_MIN_TIME_STEPS = 100  # Times are binned at the coarsest resolution that leaves this many values.


class Derivation(NamedTuple):
    source_names: tuple[str, ...]
    compute_values: Callable[[Sequence[Array]], Array]  # From the values of the sources.
    extra_length: float  # In nats, per condition on the value.


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """`codes` has each row's uint16 bin index, or `bin_count` for a missing value.

    `lows` and `highs` are each bin's minimum and maximum training value. A category has one bin per
    value, in declaration order.
    """

    variable: Variable
    codes: Array
    lows: Array
    highs: Array
    is_required: bool = False  # The user fixed its bins or asked to keep it, so it is not dropped.
    derivation: Derivation | None = None  # Set for a learned derived value.

    @cached_property
    def name(self) -> str:
        return self.variable.name

    @cached_property
    def type(self) -> Type:
        return self.variable.type

    @cached_property
    def bin_count(self) -> int:
        return len(self.highs)

    @cached_property
    def is_nominal(self) -> bool:
        return self.type.kind in ("category", "boolean")

    def find_threshold(self, below: int, above: int) -> float:
        """A short decimal `t` with `x <= t` true in bin `below` and false in bin `above`."""
        low, high = self.highs.item(below), self.lows.item(above)
        if self.type.kind in ("date", "ordered"):
            return float(math.floor((low + high) / 2))
        if self.type.kind in TIME_KINDS:
            return _find_time_threshold(low, high)
        return rounding.find_shortest_decimal(low, high)

    def is_rounded_up(self, threshold: float) -> bool:
        """Whether `x <= threshold` is written as `x < decode_threshold(threshold)`."""
        if self.type.kind in TIME_KINDS:
            return math.nextafter(threshold, math.inf).is_integer()
        return self.type.kind == "integer" and self.decode_threshold(threshold) != threshold

    def decode_threshold(self, threshold: float) -> Value:
        """Convert `threshold` to a rule-file value of the column's type."""
        if self.type.kind == "date":
            return date.fromordinal(int(threshold))
        if self.type.kind in TIME_KINDS:
            seconds = float(math.ceil(threshold)) if self.is_rounded_up(threshold) else threshold
            value: Value = replace(self.variable, values=np.array([seconds])).decode_values().item()
            return value
        if self.type.kind == "integer" and math.isfinite(threshold):
            return float(math.ceil(threshold))
        return self.type.values[int(threshold)] if self.type.is_discrete else threshold


@dataclass(frozen=True, eq=False)
class BinnedDataset:
    columns: Sequence[BinnedColumn]
    target: Target

    def __len__(self) -> int:
        return len(self.target.values)

    @cached_property
    def code_matrix(self) -> Array:
        """The codes as a row-major (rows, columns) array."""
        matrix = np.empty((len(self), len(self.columns)), np.uint16)
        for start in range(0, len(self), 8192):
            chunk = matrix[start : start + 8192]
            for index, column in enumerate(self.columns):
                chunk[:, index] = column.codes[start : start + 8192]
        return matrix

    @cached_property
    def bin_counts(self) -> Array:
        return np.array([column.bin_count for column in self.columns], np.int64)

    @cached_property
    def is_nominal(self) -> Array:
        return np.array([column.is_nominal for column in self.columns], np.bool_)

    def select_columns(self, columns: Sequence[int]) -> BinnedDataset:
        return replace(self, columns=[self.columns[index] for index in columns])

    def with_target(self, target: Target) -> BinnedDataset:
        """A shallow copy with another `target`, which shares the cached arrays."""
        _ = self.code_matrix  # Fill the cache before it is copied.
        other = BinnedDataset(self.columns, target)
        vars(other).update(vars(self), target=target)
        return other

    def take(self, rows: Array) -> BinnedDataset:
        """A subset of the rows, with the same bins."""
        columns = [
            replace(column, variable=column.variable.take(rows), codes=column.codes[rows])
            for column in self.columns
        ]
        return BinnedDataset(columns, self.target.take(rows))


def bin_dataset(dataset: Dataset, target: Target | None = None) -> BinnedDataset:
    """Bin the inputs. `target` defaults to that of `dataset`, without costs or priors."""
    target = target or Target.from_dataset(dataset)
    size = len(dataset) * len(dataset.inputs) * target.stat_count
    is_exact = len(dataset) <= _MAX_EXACT_ROWS and size <= _MAX_EXACT_SIZE
    max_bins = _MAX_EXACT_ROWS if is_exact else MAX_BINS
    # A single allocation can use huge pages.
    codes = np.empty((len(dataset.inputs), len(dataset)), np.uint16)
    pairs = zip(dataset.inputs, codes, strict=True)
    return BinnedDataset([_bin_column(variable, max_bins, out) for variable, out in pairs], target)


def _bin_column(variable: Variable, max_bins: int, codes: Array) -> BinnedColumn:
    if count := len(variable.type.values):
        codes[:] = np.where(variable.values < 0, count, variable.values)
        return BinnedColumn(
            variable, codes, np.arange(count, dtype=float), np.arange(count, dtype=float)
        )
    if variable.type.kind in TIME_KINDS and (step := _find_time_resolution(variable.values)):
        lows, highs = bin_numbers(variable.values // step * step, max_bins, codes)
        return BinnedColumn(variable, codes, lows, np.nextafter(highs + step, -np.inf))
    return BinnedColumn(variable, codes, *bin_numbers(variable.values, max_bins, codes))


def _find_time_resolution(seconds: Array) -> int | None:
    """Bins that end on a whole day, minute or second give readable thresholds."""
    distinct = np.unique(seconds[~np.isnan(seconds)])
    for step in _TIME_RESOLUTIONS:
        if np.unique(distinct // step).size >= min(_MIN_TIME_STEPS, distinct.size):
            return step
    return None


def _find_time_threshold(low: float, high: float) -> float:
    """The float just below the roundest time in (low, high], preferring the most central."""
    for step in _ROUND_TIMES:
        first, last = low // step + 1, high // step
        if first <= last:
            multiple = min(max(round((low + high) / 2 / step), first), last)
            return math.nextafter(multiple * step, -math.inf)
    return low
