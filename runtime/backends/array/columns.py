"""Parse the columns of a batch into one array per slot, without copying numeric columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.core.value_parsing import SECONDS_PER_DAY, UNSEEN, DateParser, MissingCodes
from rulewright.ruleset.ast import Input, Type
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.array.percentages import (
    PARSED_ATTRIBUTE,
    find_least_bound,
    reject_fractions,
)
from rulewright.runtime.backends.array.precision import (
    is_narrow_float,
    widen_at_bounds,
    widen_floats,
)
from rulewright.runtime.backends.scalar.evaluator import RecordEvaluator

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_CONVERSION_ERRORS = (NotImplementedError, ValueError)  # Raised for some Arrow types.
_MAX_BOUNDS = 100  # With more, it is faster to widen every float32 value.
_MAX_PYTHON_FACTORIZE_ROWS = 200  # Below it, a library call's overhead dominates.


class EncodedBatch(NamedTuple):
    row_count: int
    slots: list[Array]  # Numbers in any numeric dtype, or codes.
    unseen: list[tuple[Array, Array]]  # For each input with unseen values: their rows, and notes.

    def take(self, rows: Array) -> EncodedBatch:
        """The given `rows`, without their notes."""
        return EncodedBatch(rows.size, [slot[rows] for slot in self.slots], [])


def parse_batch(evaluator: RecordEvaluator, frame: Any) -> EncodedBatch:
    frame = to_named_columns(frame) if isinstance(frame, np.ndarray) else frame
    frame = frame.collect() if type(frame).__name__ == "LazyFrame" else frame
    if isinstance(frame, list | tuple) and all(hasattr(row, "keys") for row in frame[:1]):
        if not evaluator.input_names:
            return EncodedBatch(len(frame), [], [])
        frame = _transpose_records(evaluator, frame)
    keys = _get_column_names(frame)
    columns = [
        frame[key] for key in input_parsing.match_keys(evaluator.input_names, keys, "column")
    ]
    for column in columns:
        _check_is_column(column)
    if len({len(column) for column in columns}) > 1:
        raise RecordError("the columns of the batch differ in length", code="malformed-table")
    row_count = len(
        columns[0] if columns else frame[keys[0]] if isinstance(frame, dict) and keys else frame
    )
    batch = EncodedBatch(row_count, [], [])
    attrs = getattr(frame, "attrs", None)
    is_parsed = isinstance(attrs, dict) and PARSED_ATTRIBUTE in attrs
    inputs = evaluator.ruleset.inputs
    for declaration, parse, column in zip(inputs, evaluator.parsers, columns, strict=True):
        batch.slots.append(parse_column(declaration, parse, column, batch.unseen, evaluator))
        is_percentage = declaration.type.notation.unit == "%" and not declaration.type.is_discrete
        if is_percentage and not is_parsed and _to_numeric_array(declaration, column) is not None:
            scale = find_least_bound(evaluator.ruleset, declaration)
            reject_fractions(declaration.name, batch.slots[-1], scale)
    return batch


def _transpose_records(evaluator: RecordEvaluator, records: Sequence[Any]) -> dict[str, list[Any]]:
    with suppress(LookupError, TypeError):  # The fast path: every key is an exact input name.
        return {name: [record[name] for record in records] for name in evaluator.input_names}
    rows = []
    for row_number, record in enumerate(records, 1):
        try:
            rows.append(evaluator.get_raw_values(record))
        except RecordError as error:
            error.row = row_number
            raise
    return {name: [row[n] for row in rows] for n, name in enumerate(evaluator.input_names)}


def to_named_columns(array: Array) -> dict[str, Array]:
    """The fields of a structured array, or the columns of a matrix as x0, x1 and so on."""
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim != 2:
        message = f"expected an array with rows and columns, got shape {array.shape}"
        raise RecordError(message, code="malformed-table")
    return {f"x{n}": column for n, column in enumerate(array.T)}


def parse_column(
    declaration: Input,
    parse: Callable[[object], float],
    column: Any,
    unseen: list[tuple[Array, Array]] | None = None,
    evaluator: RecordEvaluator | None = None,
) -> Array:
    """Numbers or codes. `parse` is called once per distinct value."""
    if hasattr(type(column), "filled"):  # As a plain array, NumPy's masked one loses its mask.
        column = [None if item is np.ma.masked else item for item in column]
    column = _decode_column(declaration, column)
    if (numbers := _to_numeric_array(declaration, column)) is not None:
        if is_narrow_float(numbers.dtype):
            bounds = evaluator.compared_constants[declaration.name] if evaluator else None
            if (
                bounds is None
                or len(bounds) > _MAX_BOUNDS
                or declaration.type.notation.missing
                or declaration.type.low is not None
            ):
                numbers = widen_floats(numbers)
            else:
                numbers = widen_at_bounds(numbers, bounds, parse)
        return check_range(declaration, mask_missing_codes(declaration, numbers))
    indices, values = _factorize(declaration, column)
    table = np.empty(len(values), get_slot_dtype(declaration.type))
    for index, value in enumerate(values):
        try:
            table[index] = parse(value)
        except RecordError as error:
            error.row = int(np.argmax(indices == index)) + 1
            raise
    slot: Array = table.take(indices)
    if unseen is not None and declaration.type.is_discrete and (table == UNSEEN).any():
        notes = np.array(
            [input_parsing.format_unseen_note(declaration.name, v) for v in values], object
        )
        rows = np.flatnonzero(slot == UNSEEN)
        unseen.append((rows, notes[indices[rows]]))
    return slot


def get_slot_dtype(value_type: Type) -> Any:
    if value_type.kind == "text":
        return np.dtypes.StringDType()
    return np.int32 if value_type.is_discrete else np.float64


def check_range(declaration: Input, numbers: Array) -> Array:
    if declaration.type.low is not None:
        low, high = input_parsing.get_range(declaration.type)
        for row in np.flatnonzero((numbers < low) | (numbers > high))[:1]:
            value = input_parsing.decode_value(declaration.type, numbers[row])
            error = input_parsing.build_range_error(declaration, value)
            error.row = int(row) + 1
            raise error
    return numbers


def _decode_column(declaration: Input, column: Any) -> Any:
    """Replace the storage types that NumPy conversion or listing would misread."""
    storage = str(getattr(column, "dtype", None) or getattr(column, "type", ""))
    if storage in ("Int128", "UInt128"):  # Polars cannot convert these to NumPy.
        return column.to_list()
    if storage.startswith("dictionary<") and not re.search("string|binary", storage):
        import pyarrow as pa  # As an array, a null would take the value of its arbitrary index.

        encoded = pa.chunked_array(column) if hasattr(column, "chunks") else pa.array(column)
        return _decode_column(declaration, encoded.cast(encoded.type.value_type))
    if storage == "category" and column.dtype.categories.dtype.kind == "f":
        return _decode_column(declaration, np.asarray(column))
    if declaration.type.is_discrete and re.match(r"(?i)float(32|16)|(half)?float\b(?!64)", storage):
        return np.asarray(column)  # Its scalars keep their precision.
    return column


def mask_missing_codes(declaration: Input, numbers: Array) -> Array:
    notation = declaration.type.notation
    if not notation.missing:
        return numbers
    codes = MissingCodes(notation.missing).numbers
    if declaration.type.kind == "datetime":
        days = DateParser(notation.missing, notation.date_order).missing_ordinals
        return np.where(np.isin(numbers // SECONDS_PER_DAY, [*days]), np.nan, numbers)
    if declaration.type.kind == "date":
        codes = DateParser(notation.missing, notation.date_order).missing_ordinals
    is_missing = np.isin(numbers, [*codes])
    return np.where(is_missing, np.nan, numbers) if is_missing.any() else numbers


def _check_is_column(column: object) -> None:
    if isinstance(column, dict):  # Its keys would be taken for the values.
        hint = 'from pandas, give the frame itself, or `to_dict("list")`.'
    elif isinstance(column, str) or not hasattr(column, "__len__"):
        hint = "for one record, use predict."
    else:
        return
    raise RecordError("a batch has a list of values for each input", hint, code="malformed-table")


def _get_column_names(frame: Any) -> list[Any]:
    if hasattr(type(frame), "column_names"):  # A pandas frame may have a column of this name.
        return list(frame.column_names)
    if hasattr(frame, "columns"):
        return list(_to_iterable(frame.columns))
    if not hasattr(frame, "keys"):
        expected = "a pandas, Polars or Arrow table, a dict of columns or a list of records"
        message = f"a batch is {expected}, not a {type(frame).__name__}"
        raise RecordError(message, code="wrong-argument-type")
    return list(frame.keys())


def _to_numeric_array(declaration: Input, column: Any) -> Array | None:
    """`column` as numbers, if its storage type needs no parsing."""
    is_numeric = not declaration.type.is_discrete and declaration.type.kind not in ("text", "time")
    if not is_numeric or isinstance(column, list | tuple):
        return None
    if getattr(getattr(column, "dtype", None), "kind", "") in ("O", "U"):
        return None  # Text, which is slow to convert to an array.
    try:
        # Called directly, since pandas is slow to reject the protocols that NumPy tries first.
        array = np.asarray(column.__array__() if hasattr(column, "__array__") else column)
    except _CONVERSION_ERRORS:
        return None
    if array.ndim != 1:
        return None
    if declaration.type.kind not in ("date", "datetime"):
        return array if array.dtype.kind in "fiub" else None
    time_zone = getattr(getattr(column, "dtype", None), "time_zone", None)
    time_zone = time_zone or getattr(getattr(column, "type", None), "tz", None)
    if array.dtype.kind != "M" or time_zone:  # NumPy would convert the time to UTC.
        return None
    days = array.astype("datetime64[D]")
    ordinals = np.where(np.isnat(days), np.nan, days.astype(np.int64) + _EPOCH_ORDINAL)
    if declaration.type.kind == "date":
        return ordinals
    elapsed = (array - days).astype("timedelta64[us]").astype(np.int64)
    whole_seconds, microseconds = np.divmod(elapsed, 10**6)
    seconds: Array = ordinals * SECONDS_PER_DAY + (whole_seconds + microseconds / 1e6)
    return seconds


def _factorize(declaration: Input, column: Any) -> tuple[Array, list[Any]]:
    """Each row's index in the distinct values, and those values in order of appearance."""
    try:
        if len(column) > _MAX_PYTHON_FACTORIZE_ROWS and (result := _factorize_natively(column)):
            return result
        index_by_value: dict[object, int] = defaultdict(count().__next__)
        indices = np.fromiter(
            map(index_by_value.__getitem__, _to_iterable(column)), np.intp, len(column)
        )
    except TypeError:
        message = f"the column {declaration.name!r} holds lists or mappings, not single values"
        raise RecordError(message, code="invalid-value", column=declaration.name) from None
    return indices, list(index_by_value)


def _factorize_natively(column: Any) -> tuple[Array, list[Any]] | None:
    """Factorize without a Python object per row. The index -1 is a missing value."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        distinct, indices = np.unique(column, return_inverse=True)
        return indices, [*distinct]
    with suppress(*_CONVERSION_ERRORS):
        if hasattr(column, "factorize"):  # pandas
            indices, distinct = column.factorize()
            return indices, [*distinct.tolist(), None]
        if hasattr(column, "dictionary_encode") and not column.type.num_fields:  # Arrow
            encoded = column.dictionary_encode()
            encoded = encoded.combine_chunks() if hasattr(encoded, "chunks") else encoded
            used = encoded.indices.dictionary_encode()  # A stored dictionary may have more values.
            distinct = encoded.dictionary.take(used.dictionary)
            return used.indices.fill_null(-1).to_numpy(), [*distinct.to_pylist(), None]
    if hasattr(column, "replace_strict") and not (
        column.dtype.is_nested() or column.dtype.is_object()
    ):
        distinct = column.unique(maintain_order=True)  # Polars
        indices = column.replace_strict(distinct, np.arange(len(distinct)))
        return indices.to_numpy(), distinct.to_list()
    return None


def _to_iterable(column: Any) -> Iterable[Any]:
    method_name = next(
        (name for name in ("to_pylist", "to_list") if hasattr(type(column), name)), None
    )
    if isinstance(column, np.ndarray) and column.dtype.kind in "UTbiu":
        method_name = "tolist"  # For other kinds it converts times and widens floats.
    values: Iterable[Any] = getattr(column, method_name)() if method_name else column
    return values
