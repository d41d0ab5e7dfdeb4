"""Which rows are held out: random folds, whole groups, later periods, or a test table."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, RecordError, quote_value
from rulewright.data import categories
from rulewright.data.dataset import Dataset, assign_stratified_folds
from rulewright.data.partitions import collect_partitions, is_partitioned, to_dask_frame
from rulewright.data.quantiles import find_quantile_indices
from rulewright.data.read_options import ReadOptions, to_name_tuple
from rulewright.data.reading import read_table
from rulewright.data.schema import ColumnOptions, resolve_column_name
from rulewright.data.type_inference import TypeInferrer
from rulewright.induce.preprocessing.duplicates import assign_folds

_PERIOD_PATTERN = r"^\s*(\d{4})\D{1,2}(\d{1,2})\s*$"  # Such as 2024-03, 2024Q1 or 2024-W07.


class Folds(NamedTuple):
    fold_count: int
    get_masks: Callable[[int], tuple[Array, Array]]  # A fold's training rows and held-out rows.


@dataclass(frozen=True)
class HoldoutOptions:
    group: str | None = None
    time: str | None = None
    test: Any = None

    def resolve_columns(self, frame: pd.DataFrame) -> dict[str, str]:
        """The name in `frame` of each column, by option."""
        names, options = list(map(str, frame.columns)), {"group": self.group, "time": self.time}
        return {o: resolve_column_name(n, names, o) for o, n in options.items() if n is not None}

    def exclude_columns(
        self, schema: ColumnOptions, frame: pd.DataFrame, keep_columns: Any
    ) -> ColumnOptions:
        """Ignore the group and time columns, unless an option names them as inputs."""
        if not (columns := self.resolve_columns(frame)):
            return schema
        names, requested = list(map(str, frame.columns)), set()
        for value in schema.categorical, schema.numeric, schema.ordered, keep_columns:
            for key in value if isinstance(value, Mapping) else to_name_tuple(value, "columns"):
                with suppress(DataError):  # It is derived, or `prepare_dataset` reports it.
                    requested.add(resolve_column_name(key, names, "column"))
        for option, name in columns.items():
            if name == resolve_column_name(schema.target, names, "target"):
                message = f"{quote_value(name)} is the target, so it cannot be given as {option}"
                raise OptionError(message, code="conflicting-options")
        excluded = [name for name in columns.values() if name not in requested]
        return replace(schema, ignore=[*to_name_tuple(schema.ignore, "ignore"), *excluded])

    def create_holdout(
        self, frame: pd.DataFrame, row_indices: Array | None, read_options: Mapping[str, Any]
    ) -> Holdout:
        """`row_indices` are the rows of `frame` that the dataset has."""
        table = frame.rename(columns=str)
        columns = {option: table[name] for option, name in self.resolve_columns(frame).items()}
        group, time = columns.get("group"), columns.get("time")
        return Holdout(group, time, self.test, row_indices, read_options)


@dataclass(frozen=True, eq=False)
class Holdout:
    group: pd.Series[Any] | None = None
    time: pd.Series[Any] | None = None
    test: Any = None
    row_indices: Array | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def description(self) -> str:
        """A phrase that follows "held-out rows". It is empty for random folds."""
        phrases = []
        if self.test is not None:
            name = (
                quote_value(Path(self.test).name) if isinstance(self.test, str | PathLike) else None
            )
            phrases.append(f"of {name or 'the test table'}")
        elif self.time is not None:
            phrases.append(f"that are later in {quote_value(self.time.name)}")
        if self.group is not None:
            phrases.append(f"with no {quote_value(self.group.name)} seen in training")
        return ", ".join(phrases)

    @cached_property
    def test_frame(self) -> pd.DataFrame:
        data = self.test
        if is_partitioned(data):
            data = collect_partitions(to_dask_frame(data, self.read_options))
        return read_table(data, **self.read_options)

    @cached_property
    def is_test_row_held_out(self) -> Array:
        """False for the rows of `test_frame` whose group is also in the training table."""
        if self.group is None:
            return np.ones(len(self.test_frame), bool)
        table = self.test_frame.rename(columns=str)
        name = resolve_column_name(self.group.name, list(table.columns), "the test table's group")
        codes = _encode_groups(pd.concat([table[name], self.group], ignore_index=True))
        return ~np.isin(codes[: len(table)], codes[len(table) :])

    def create_folds(self, dataset: Dataset, fold_count: int, seed: int) -> Folds:
        """There are fewer than `fold_count` if there are too few groups or distinct times."""
        rows = slice(None) if self.row_indices is None else self.row_indices
        groups = None if self.group is None else _encode_groups(self.group.iloc[rows])
        rng = np.random.default_rng(seed)
        if self.time is not None:
            times = _parse_times(self.time, ReadOptions(**self.read_options))[rows]
            return _create_time_folds(times, groups, fold_count, rng)
        if groups is None:
            folds = assign_folds(dataset, fold_count, seed)
        else:
            fold_count = min(fold_count, _check_value_count("group", int(groups.max()) + 1))
            folds = _assign_group_folds(groups, dataset.target.values, fold_count, rng)
        return Folds(fold_count, lambda fold: (folds != fold, folds == fold))


def _check_value_count(option: str, count: int) -> int:
    if count < 2:
        message = f"the {option} column needs at least 2 distinct values, but has {count}"
        raise DataError(message, code="too-few-rows")
    return count


def _encode_groups(column: pd.Series[Any]) -> Array:
    """Codes from 0. Case and surrounding spaces are ignored, and a blank is a group of its own."""
    codes, values = pd.factorize(column)
    if values.dtype.kind not in "iufbM":
        texts = pd.Series(values).astype("str").str.strip().str.lower().str.removesuffix(".0")
        codes = np.append(pd.factorize(texts.mask(texts == ""))[0], -1)[codes]
    is_blank = codes < 0
    return np.where(is_blank, codes.max(initial=-1) + is_blank.cumsum(), codes)


def _assign_group_folds(
    groups: Array, target: Array, fold_count: int, rng: np.random.Generator
) -> Array:
    """Stratified by each group's size, to a power of two, and then by its mean target."""
    sizes = np.bincount(groups)
    mean_ranks = np.unique(np.bincount(groups, target) / sizes, return_inverse=True)[1]
    strata = mean_ranks - np.log2(sizes).astype(np.intp) * len(sizes)
    return assign_stratified_folds(strata, fold_count, rng)[groups]


def _parse_times(column: pd.Series[Any], read_options: ReadOptions) -> Array:
    """Numbers in the order of time, or NaN."""
    name = str(column.name)
    if categories.get_category_order(column):
        return np.where(column.isna(), np.nan, column.cat.codes)
    codes, values = pd.factorize(column)
    if values.dtype.kind == "O" and len(values):
        periods = pd.Series(values).astype("str").str.extract(_PERIOD_PATTERN).astype(float)
        is_decimal = pd.to_numeric(pd.Series(values).astype("str"), errors="coerce").notna().any()
        if periods.notna().to_numpy().all() and not is_decimal:
            return np.append(periods.to_numpy() @ [100, 1], np.nan)[codes]
    inferrer = TypeInferrer(column.to_frame(), read_options, {})
    if (variable := inferrer.parse_numbers_or_dates(name, column)) is None:
        message = f"the time column {quote_value(name)} has neither dates nor numbers"
        hint = "write its values like 2024-03-31, 2024-03, 2024Q1 or 17."
        raise RecordError(message, hint, code="invalid-value", column=name)
    return variable.values


def _create_time_folds(
    times: Array, groups: Array | None, fold_count: int, rng: np.random.Generator
) -> Folds:
    """An expanding window over periods of about equal size. A row without a time is in no fold."""
    distinct, counts = np.unique_counts(times[~np.isnan(times)])
    ends = np.arange(_check_value_count("time", len(distinct)) - 1)
    if len(ends) > fold_count:
        ranks = np.arange(1, fold_count + 1) - 1e-9
        ends = np.unique(find_quantile_indices(counts, ranks, fold_count + 1).clip(0, ends[-1]))
    bounds = [*distinct[ends], np.inf]
    group_order = rng.permutation(0 if groups is None else groups.max() + 1)

    def get_masks(fold: int) -> tuple[Array, Array]:
        train, test = times <= bounds[fold], (times > bounds[fold]) & (times <= bounds[fold + 1])
        if groups is not None:  # Of the groups on both sides, each side keeps a random half.
            is_shared = np.isin(group_order, groups[train]) & np.isin(group_order, groups[test])
            shared = group_order[is_shared]
            train, test = (
                train & ~np.isin(groups, shared[1::2]),
                test & ~np.isin(groups, shared[::2]),
            )
        if not test.any():
            message = "a period has no group that can be held out from the earlier periods"
            raise DataError(message, "omit group or time.", code="too-few-rows")
        return train, test

    return Folds(len(ends), get_masks)
