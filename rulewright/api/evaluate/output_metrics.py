"""Compare each output with the column of its name, so that a table of cases is a test suite."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulewright.api.evaluate.metrics import safe_divide
from rulewright.api.output_values import OutputValue, mask_differences, to_object_array
from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.core.value_parsing import MISSING, UNSEEN
from rulewright.data.locale_detection import LocaleDetector
from rulewright.data.reading import parse_read_options
from rulewright.ruleset.ast import Input
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.backends.array.columns import parse_batch
from rulewright.runtime.backends.array.outputs import decode_column

MAX_MISMATCHES = 1000  # Listed for each output; all are counted.
_RELATIVE_TOLERANCE = 1e-12
_EXPECTS_MISSING = "missing"  # As in an example's `gives y missing`.
_LIST_ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,;]+)')


@dataclass(frozen=True)
class Mismatch:
    row: int  # The first data row is 1.
    expected: OutputValue
    actual: OutputValue


@dataclass(frozen=True)
class OutputMetrics:
    name: str
    rows: int  # Those with an expected value.
    failed: int
    accuracy: float
    mae: float | None  # For a number, over the rows in which both values are present.
    mismatches: tuple[Mismatch, ...]


def compute_output_metrics(
    engine: Engine,
    frame: pd.DataFrame,
    raw_columns: dict[str, pd.Series[Any]],
    output_slots: Mapping[str, Array],
    **read_options: Any,
) -> Iterator[OutputMetrics]:
    """`frame` is from `read_labeled_frame`; `raw_columns` has the unparsed cells, by output.

    `output_slots` has the encoded outputs that are already computed.
    """
    ruleset, remaining_outputs = engine.ruleset, {}
    if remaining_names := raw_columns.keys() - output_slots.keys():
        batch = parse_batch(engine.record_evaluator, frame)
        remaining_outputs = engine.batch_evaluator.compute_outputs(batch, remaining_names)
    detector = LocaleDetector(frame, parse_read_options(read_options), ruleset)
    for name, raw_column in raw_columns.items():
        declaration, slot = Input(name, ruleset.types[name]), output_slots.get(name)
        if name in engine.record_evaluator.lowering.collections:
            comparison = _compare_collections(declaration, raw_column, remaining_outputs[name])
        elif slot is not None and declaration.type.is_discrete:
            comparison = _compare_codes(declaration, frame[name], detector, slot)
        else:
            actual = (
                remaining_outputs[name] if slot is None else decode_column(declaration.type, slot)
            )
            comparison = _compare_values(declaration, frame[name], detector, actual)
        has_expected = ~comparison.is_missing
        has_expected[comparison.is_missing] = _mask_expects_missing(
            raw_column[comparison.is_missing]
        )
        if row_count := int(np.count_nonzero(has_expected)):
            failed_rows = np.flatnonzero(comparison.differs & has_expected)
            listed_rows, accuracy = failed_rows[:MAX_MISMATCHES], 1 - failed_rows.size / row_count
            mismatches = _list_mismatches(listed_rows, *comparison.decode_rows(listed_rows))
            yield OutputMetrics(
                name, row_count, failed_rows.size, accuracy, comparison.mae, mismatches
            )


class _Comparison(NamedTuple):
    is_missing: Array  # Of the expected values.
    differs: Array
    decode_rows: Callable[[Array], tuple[Array, Array]]  # The expected and the actual values.
    mae: float | None = None


def _compare_codes(
    declaration: Input, column: pd.Series[Any], detector: LocaleDetector, actual: Array
) -> _Comparison:
    expected = detector.parse_column(declaration, column)

    def decode_rows(rows: Array) -> tuple[Array, Array]:
        expected_values = _decode_expected(declaration, column.iloc[rows], expected[rows])
        return expected_values, decode_column(declaration.type, actual[rows])

    return _Comparison(expected == MISSING, expected != np.maximum(actual, MISSING), decode_rows)


def _compare_values(
    declaration: Input, column: pd.Series[Any], detector: LocaleDetector, actual: Array
) -> _Comparison:
    expected = _decode_expected(declaration, column, detector.parse_column(declaration, column))
    if declaration.type.kind == "text":  # Other types parse the keyword as missing.
        expected[_mask_expects_missing(column)] = None
    is_number = declaration.type.kind in ("number", "integer") and actual.dtype.kind == "f"
    return _Comparison(
        pd.isna(expected),
        mask_differences(expected, actual, _RELATIVE_TOLERANCE),
        lambda rows: (expected[rows], actual[rows]),
        _compute_mae(expected, actual) if is_number else None,
    )


def _compare_collections(declaration: Input, column: pd.Series[Any], actual: Array) -> _Comparison:
    expected = _parse_collections(declaration, column)
    differs = np.array(list(map(_differ_as_multisets, expected, actual, strict=True)), bool)
    return _Comparison(pd.isna(expected), differs, lambda rows: (expected[rows], actual[rows]))


def _list_mismatches(rows: Array, expected: Array, actual: Array) -> tuple[Mismatch, ...]:
    columns = (rows + 1).tolist(), to_object_array(expected), to_object_array(actual)
    return tuple(map(Mismatch, *columns, strict=True))


def _compute_mae(expected: Array, actual: Array) -> float | None:
    with np.errstate(invalid="ignore"):
        errors = abs(expected - actual)
    is_finite = np.isfinite(errors)
    return safe_divide(errors.sum(where=is_finite), int(np.count_nonzero(is_finite)))


def _mask_expects_missing(column: pd.Series[Any]) -> Array:
    if pd.api.types.is_numeric_dtype(column):
        return np.zeros(len(column), bool)
    if isinstance(column.dtype, pd.StringDtype):  # Vectorized, for the labels of a large table.
        return column.str.strip().str.lower().eq(_EXPECTS_MISSING).to_numpy(bool, na_value=False)
    return np.fromiter(map(_is_missing_keyword, column.tolist()), bool, len(column))


def _is_missing_keyword(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() == _EXPECTS_MISSING


def _decode_expected(declaration: Input, column: pd.Series[Any], slot: Array) -> Array:
    """An undeclared class stays as written, and so matches no result."""
    values = decode_column(declaration.type, slot)
    if declaration.type.is_discrete and (is_unseen := slot == UNSEEN).any():
        values[is_unseen] = [str(cell) for cell in column[is_unseen]]
    return values


def _parse_collections(declaration: Input, column: pd.Series[Any]) -> Array:
    parse = input_parsing.create_input_parser(declaration)
    collections = np.full(len(column), None, object)
    for index, cell in enumerate(column.tolist()):
        if (items := _split_cell(declaration, cell)) is not None:
            try:
                collections[index] = tuple(_parse_item(declaration, parse, item) for item in items)
            except RecordError as error:
                error.row = index + 1
                raise
    return collections


def _split_cell(declaration: Input, cell: Any) -> Sequence[Any] | None:
    """The items of a list, a JSON array, `{a, b}`, `a, b` or `a; b`. `None` if there is no list."""
    if pd.api.types.is_list_like(cell):
        return list(cell)
    if input_parsing.is_blank(cell):
        return None
    if not isinstance(cell, str) or cell in declaration.type.values:
        return [cell]
    if _is_missing_keyword(cell):
        return None
    if (text := cell.strip())[0] + text[-1] in ("[]", "{}"):
        text = text[1:-1]
    return [_unquote(item.strip()) for item in _LIST_ITEM.findall(text) if item.strip()]


def _unquote(item: str) -> Any:
    with suppress(ValueError):
        return json.loads(item) if item.startswith('"') or item == "null" else item
    return item


def _parse_item(declaration: Input, parse: Callable[[object], Any], item: object) -> OutputValue:
    if _is_missing_keyword(item) and item not in declaration.type.values:
        return None
    slot_value = parse(item)
    if declaration.type.is_discrete and slot_value == UNSEEN:
        return str(item)
    return input_parsing.decode_value(declaration.type, slot_value)


def _differ_as_multisets(expected: OutputValue, actual: OutputValue) -> bool:
    if expected is None or actual is None:
        return expected is not actual
    return Counter(expected) != Counter(actual)
