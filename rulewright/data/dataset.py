"""A learner's input: typed columns in the runtime's encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.ast import Dropped, Type
from rulewright.runtime.backends.array.outputs import decode_column

BALANCED = "balanced"
TIME_KINDS = ("time", "datetime")
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` holds numbers, date ordinals or seconds (NaN if missing), or codes (< 0)."""

    name: str
    type: Type
    values: Array

    @property
    def is_missing(self) -> Array:
        if self.type.is_discrete:
            return self.values < 0
        mask: Array = self.values == "" if self.type.kind == "text" else np.isnan(self.values)
        return mask

    def take(self, row_indices: Array) -> Variable:
        return replace(self, values=self.values[row_indices])

    def decode_values(self) -> Array:
        """Decode `values` to the raw values that an engine accepts."""
        if self.type.is_discrete:
            return np.array([*self.type.values, None], object).take(np.maximum(self.values, -1))
        if self.type.kind == "date":
            return (self.values - _EPOCH_ORDINAL).astype("datetime64[D]")
        if self.type.kind == "datetime":
            return _decode_timestamps(self.values)
        return decode_column(self.type, self.values) if self.type.kind == "time" else self.values


def _decode_timestamps(values: Array) -> Array:
    """Timestamps that parse to exactly `values`, in whole milliseconds where possible."""
    days, seconds = np.divmod(values, SECONDS_PER_DAY)
    rounded = seconds.round(3)
    seconds = np.where(days * SECONDS_PER_DAY + rounded == values, rounded, seconds)
    dates = (days - _EPOCH_ORDINAL).astype("datetime64[D]")
    timestamps: Array = dates + (seconds * 1e6).round().astype("timedelta64[us]")
    return timestamps


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every row has a target, and a positive weight if there are weights."""

    inputs: Sequence[Variable]
    target: Variable
    weights: Array | None = None
    weighted_by: str | None = None  # The name of the weight column, or BALANCED.
    dropped: tuple[Dropped, ...] = ()  # Columns that are excluded from learning.
    target_cuts: tuple[float, ...] = ()  # The bin edges of a discretized numeric target.
    defined_names: frozenset[str] = frozenset()  # Of `derive` and the kept file, but no columns.

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def is_balanced(self) -> bool:
        """Whether `weights` are balanced class weights, rather than a weight column."""
        if self.weighted_by != BALANCED or self.weights is None or not self.target.type.is_discrete:
            return False
        # A column can also be named "balanced", but its weights vary within a class.
        class_weights = np.zeros(len(self.target.type.values))
        class_weights[self.target.values] = self.weights
        return bool((class_weights[self.target.values] == self.weights).all())

    def take(self, row_indices: Array) -> Dataset:
        return replace(
            self,
            inputs=[variable.take(row_indices) for variable in self.inputs],
            target=self.target.take(row_indices),
            weights=None if self.weights is None else self.weights[row_indices],
        )

    def to_batch(self) -> dict[str, Array]:
        """The decoded columns by name, as `Engine.predict_batch` accepts them."""
        return {variable.name: variable.decode_values() for variable in (*self.inputs, self.target)}


def assign_stratified_folds(target: Array, fold_count: int, rng: np.random.Generator) -> Array:
    """A fold index for each row, assigned round-robin in the order of `target`."""
    shuffled = rng.permutation(len(target))
    shuffled = shuffled[np.argsort(target[shuffled], kind="stable")]
    folds = np.empty(len(target), np.int32)
    for fold in range(fold_count):
        folds[shuffled[fold::fold_count]] = fold
    return folds
