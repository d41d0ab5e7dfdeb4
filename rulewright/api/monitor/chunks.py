"""Stream a table as parsed chunks, flagging invalid values instead of raising."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.core.value_parsing import MISSING, UNSEEN, is_blank
from rulewright.data import files
from rulewright.data.locale_detection import LocaleDetector
from rulewright.data.partitions import is_partitioned, to_dask_frame
from rulewright.data.reading import normalize_frame, parse_read_options, read_table
from rulewright.ruleset.ast import Input, RuleSet, Type
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.array.columns import get_slot_dtype

PERIOD_FORMATS = {
    "day": "{0:%Y-%m-%d}",
    "week": "{0:%G-W%V}",
    "month": "{0:%Y-%m}",
    "quarter": "{0:%Y}-Q{1}",
    "year": "{0:%Y}",
}
UNKNOWN_PERIOD = "unknown"
_ROWS_PER_CHUNK = 100_000


class Status(IntEnum):
    """Of one value. The runtime rejects a record with a value from `OUT_OF_RANGE` on."""

    VALID = 0
    MISSING = 1
    UNSEEN = 2
    OUT_OF_RANGE = 3
    UNPARSABLE = 4


class ParsedColumn(NamedTuple):
    values: Array  # Slot values. An unparsable one is missing.
    statuses: Array


class ParsedChunk(NamedTuple):
    columns: list[ParsedColumn]  # One for each input.
    period_indices: Array  # For each row, an index into `periods`.
    periods: list[str]


class ChunkReader:
    """Iterable once. `malformed_count` is complete after the last chunk."""

    def __init__(
        self,
        ruleset: RuleSet,
        source: Any,
        options: dict[str, Any],
        time: str | None = None,
        period: str | None = None,
    ) -> None:
        self._ruleset, self._source, self._options = ruleset, source, options
        self._read_options, self._time, self._period = parse_read_options(options), time, period
        self._has_dates: bool | None = True if period else None
        self.malformed_count = 0

    def __iter__(self) -> Iterator[ParsedChunk]:
        inputs, detector = self._ruleset.inputs, None
        for frame in self._iterate_frames():
            keys = input_parsing.match_keys([i.name for i in inputs], frame.columns, "column")
            detector = detector or LocaleDetector(frame, self._read_options, self._ruleset)
            columns = [
                _parse_column(detector, declaration, frame[key])
                for declaration, key in zip(inputs, keys, strict=True)
            ]
            yield ParsedChunk(columns, *self._assign_periods(detector, frame))

    def _iterate_frames(self) -> Iterator[pd.DataFrame]:
        if is_partitioned(self._source):
            for partition in to_dask_frame(self._source, self._options).partitions:
                yield read_table(partition.compute(), **self._options)
        elif files.is_file(self._source):
            with files.open_table(self._source, self._read_options) as table:
                malformed = table.raw_table.malformed_rows
                malformed.is_tolerated = True
                for frame in table:
                    self.malformed_count += len(malformed.messages)
                    malformed.messages.clear()
                    yield normalize_frame(frame, self._read_options)
                self.malformed_count += len(malformed.messages)
        else:
            frame = read_table(self._source, **self._options)
            for start in range(0, len(frame), _ROWS_PER_CHUNK):
                yield frame.iloc[start : start + _ROWS_PER_CHUNK]

    def _assign_periods(
        self, detector: LocaleDetector, frame: pd.DataFrame
    ) -> tuple[Array, list[str]]:
        """Without `period`, dates are grouped by month, and any other column by its values."""
        if self._time is None and self._period is None:
            return np.zeros(len(frame), np.intp), [UNKNOWN_PERIOD]
        name = self._time or ("logged_time" if "logged_time" in frame else "time")
        hint = "name the column of dates with --time, or time= in Python."
        column = frame[input_parsing.match_keys([name], frame.columns, "column", hint)[0]]
        notation = self._ruleset.types.get(name, Type("date")).notation
        days, _ = _parse_column(detector, Input(name, Type("date", notation=notation)), column)
        if self._has_dates is None and column.notna().any():
            self._has_dates = bool(np.isfinite(days).any())
        indices, values = pd.factorize(days if self._has_dates else column.astype("string"))
        if self._has_dates:
            template = PERIOD_FORMATS[self._period or "month"]
            dates = (date.fromordinal(int(day)) for day in values)
            labels = [template.format(day, (day.month + 2) // 3) for day in dates]
        else:
            labels = [UNKNOWN_PERIOD if is_blank(value) else value for value in values]
        periods, codes = np.unique([*labels, UNKNOWN_PERIOD], return_inverse=True)
        return codes[indices], periods.tolist()  # The index -1 is a missing value.


def _parse_column(
    detector: LocaleDetector, declaration: Input, column: pd.Series[Any]
) -> ParsedColumn:
    value_type = declaration.type
    unbounded = replace(declaration, type=replace(value_type, low=None, high=None))
    values, is_unparsable = _parse_values(detector, unbounded, column)
    if value_type.is_discrete:
        masks = {Status.MISSING: values == MISSING, Status.UNSEEN: values == UNSEEN}
    elif value_type.kind == "text":
        masks = {Status.MISSING: values == ""}
    else:
        values, (low, high) = values.astype(float), input_parsing.get_range(value_type)
        is_outside = (values < low) | (values > high)
        masks = {Status.MISSING: np.isnan(values), Status.OUT_OF_RANGE: is_outside}
    statuses = np.zeros(len(column), np.int8)
    for status, mask in (masks | {Status.UNPARSABLE: is_unparsable}).items():
        statuses[mask] = status
    return ParsedColumn(values, statuses)


def _parse_values(
    detector: LocaleDetector, declaration: Input, column: pd.Series[Any]
) -> tuple[Array, Array]:
    """The slot values, and a mask of the unparsable ones."""
    parse = detector.create_value_parser(declaration, column)  # An ambiguous locale raises.
    with suppress(RecordError):
        return detector.parse_column(declaration, column), np.zeros(len(column), bool)
    try:
        indices, distinct = column.factorize()
        raw_values = [*distinct.tolist(), None]
    except TypeError:  # A list or mapping is not hashable.
        indices, raw_values = np.arange(len(column)), column.tolist()
    values = np.full(len(raw_values), parse(None), get_slot_dtype(declaration.type))
    is_unparsable = np.zeros(len(raw_values), bool)
    for index, raw_value in enumerate(raw_values):
        try:
            values[index] = parse(raw_value)
        except RecordError:
            is_unparsable[index] = True
    return values[indices], is_unparsable[indices]
