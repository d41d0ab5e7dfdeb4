"""Infer each column's type, and drop identifiers, free text and constants."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, RecordError, quote_value
from rulewright.core.value_parsing import MISSING, MISSING_TOKENS, normalize_text, parse_clock
from rulewright.data import categories, limits
from rulewright.data.dataset import TIME_KINDS, Variable
from rulewright.data.locale_detection import (
    LocaleDetector,
    filter_matching_texts,
    is_parsable,
    is_text,
    parse_plain_numbers,
    sample_evenly,
    sample_present_values,
)
from rulewright.data.missing_codes import parse_missing_codes
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.units import check_percent_scale, detect_unit, list_named_units
from rulewright.ruleset.ast import BOOLEAN, NO_NOTATION, TEXT, Dropped, Input, Kind, Notation, Type
from rulewright.ruleset.natural_language import join_phrases
from rulewright.runtime.backends.array.precision import is_narrow_float, widen_floats

_MIN_PARSABLE_FRACTION = 0.9  # Above it, unparsable values are errors rather than categories.
_MAX_CATEGORY_SIZE = 1_000
_MAX_SCALE_SIZE = 10
_DIGIT_CODE = r"^ *(?:0[0-9]+|[0-9]{16,}) *$"  # A leading zero, or more digits than a float holds.
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]\.?m\.?|z|[-+][\d:]+)?")
_CODE_NAME = re.compile(r"\b(?:id|uuid|guid|zip|(?:zip|post)?code)$|^id\b")
_SERIAL_NAME = re.compile(
    r"\b(?:no|nr|num|number|key)$|^(?:index|idx|row|(?:unnamed|column) \d+|)$"
)
_MEASURE_NAME = re.compile(r"^[a-z]{1,2}\d*$|\b(?:age|year|month|week|day|hour|time|score)s?\b")


class TypeInferrer:
    """Infers the column types of one frame, and collects notes for the training summary."""

    def __init__(
        self, frame: pd.DataFrame, read_options: ReadOptions, kept_types: Mapping[str, Type]
    ) -> None:
        """`kept_types` come from the `keep` rule file, by column name."""
        self.kept_types = kept_types
        self.notations = {name: value_type.notation for name, value_type in kept_types.items()}
        self.frame, self.detector = frame, LocaleDetector(frame, read_options)
        self.target: Variable | None = None  # Set after the target is typed; aligned with inputs.
        self.from_text = SourceMetadata.from_frame(frame).is_text
        self.notes: list[str] = []
        self.missing = parse_missing_codes(read_options.missing)

    def record_missing_codes(self, variable: Variable) -> Variable:
        """A code applies to every column, even to one that does not contain it in this table."""
        return replace(variable, type=self._add_missing_codes(variable.name, variable.type))

    def _add_missing_codes(self, name: str, value_type: Type) -> Type:
        codes = dict.fromkeys((*self.missing, *self.notations.get(name, NO_NOTATION).missing))
        return replace(value_type, notation=replace(value_type.notation, missing=tuple(codes)))

    def infer_variable(
        self, name: str, column: pd.Series[Any], is_first_input: bool
    ) -> Variable | Dropped:
        """`is_first_input`: the first of several inputs may be a row counter."""
        if column.dtype.kind == "m":
            return Dropped(name, "it holds durations; give them as numbers")
        if variable := self._parse_kept_type(name, column):
            is_text_input = variable.type.kind == "text"
            return self._encode_text(variable) if is_text_input else variable
        if order := categories.get_category_order(column):
            return categories.encode_declared_values(name, column, "ordered", order)
        if (variable := self.parse_numbers_or_dates(name, column)) is None:
            return self._encode_or_drop(name, column)
        if variable.type.kind == "integer":
            words = _split_words(name)
            if _CODE_NAME.search(words):
                return self._encode_or_drop(name, column)
            if _is_row_identifier(words, variable.values, is_first_input):
                return Dropped(name, "it is an id")
        return variable

    def infer_source(self, name: str, column: pd.Series[Any]) -> Variable:
        """Type a column that only expressions read. Any value may occur, so it lists none."""
        variable = self.parse_numbers_or_dates(name, column)
        if variable is None:
            sample = {normalize_text(value) for value in sample_present_values(column)}
            value_type = BOOLEAN if sample and sample <= {"true", "false"} else TEXT
            variable = self._parse_column(name, column, value_type)
        return self.record_missing_codes(variable)

    def parse_declared_type(self, name: str, column: pd.Series[Any], value_type: Type) -> Variable:
        """Parse `column` as a kept input of `value_type`."""
        if value_type.kind in ("number", "integer") and not value_type.notation.unit:
            notation = replace(value_type.notation, unit=detect_unit(column))
            value_type = replace(value_type, notation=notation)
        return self.record_missing_codes(self._parse_column(name, column, value_type))

    def parse_numbers_or_dates(self, name: str, column: pd.Series[Any]) -> Variable | None:
        """Parse `column` as numbers, dates, timestamps or times; `None` if it is none of them."""
        if column.dtype.kind in "fiu":
            return self.parse_numbers(name, column)
        if column.dtype.kind == "M":
            return self._parse_dates(name, column)
        if not is_text(column) or isinstance(column.dtype, pd.CategoricalDtype):
            return None
        if _are_numerals(sample_evenly(column)):
            return self._parse_unless_codes(name, column)
        sample = list(sample_present_values(column))
        if not sample or all(isinstance(value, bool | np.bool_) for value in sample):
            return None
        if all(map(_has_clock_format, sample)):
            with suppress(RecordError):  # With a value such as 36:00, they are durations.
                return self._parse_column(name, column, Type("time"))
            return None
        if _is_mostly_parsable(sample, "decimal"):
            return self._parse_unless_codes(name, column)
        non_numeric = [v for v in sample if not is_parsable(v, "decimal")]  # Not 20240131.
        is_mostly_text = len(non_numeric) >= _MIN_PARSABLE_FRACTION * len(sample)
        if is_mostly_text and _is_mostly_parsable(non_numeric, "dates"):
            return self._parse_dates(name, column)
        if len(list_named_units(sample)) == 1:
            with suppress(RecordError):  # With a label such as "10+ years", it is a category.
                return self.parse_numbers(name, column)
        return None

    def parse_numbers(self, name: str, column: pd.Series[Any]) -> Variable:
        notation = Notation(unit=detect_unit(column))
        variable = self._parse_column(name, column, Type("number", (), notation))
        if notation.unit == "%":
            check_percent_scale(name, column, variable.values, np.nanmax(np.abs(variable.values)))
        kind = "integer" if column.dtype.kind in "iu" else infer_number_kind(variable.values)
        return Variable(name, replace(variable.type, kind=kind), variable.values)

    def encode_category(self, name: str, column: pd.Series[Any]) -> Variable:
        if is_narrow_float(getattr(column.dtype, "categories", column).dtype):
            column = pd.Series(widen_floats(np.asarray(column)))
        indices, unique_values = _factorize_column(name, column)
        if len(unique_values) > limits.MAX_CATEGORY_VALUES:
            message = f"{quote_value(name)} has {len(unique_values):,} distinct values"
            hint = f"a category has at most {limits.MAX_CATEGORY_VALUES:,}."
            raise DataError(message, hint, code="limit-exceeded")
        covariates: Iterable[pd.Series[Any]]
        if self.target is None:
            covariates = (other for key, other in self.frame.items() if str(key) != name)
        else:
            covariates = [pd.Series(self.target.values)]
        variable, notes = categories.encode_category(
            name, indices, unique_values, self.from_text, covariates, self.target is None
        )
        self.notes += notes
        return variable

    def _parse_dates(self, name: str, column: pd.Series[Any]) -> Variable:
        """Timestamps that are all at midnight are dates."""
        has_times = any(map(parse_clock, sample_present_values(column)))
        return self._parse_column(name, column, Type("datetime" if has_times else "date"))

    def _parse_kept_type(self, name: str, column: pd.Series[Any]) -> Variable | None:
        """Inference could contradict these kinds, as `datetime` does `date`."""
        kept = self.kept_types.get(name)
        if kept and kept.kind in ("text", "boolean", "date", *TIME_KINDS):
            with suppress(RecordError):
                return self._parse_column(name, column, Type(kept.kind, kept.values))
        return None

    def _encode_text(self, text: Variable) -> Variable | Dropped:
        """A category of the exact values, since a test of a text input heeds letter case."""
        present = pd.Series(text.values.astype(object)).mask(text.is_missing)
        if dropped := _drop_if_too_many_values(text.name, present):
            return dropped
        codes, values = present.factorize(sort=True)
        value_type = Type("category", tuple(values))
        return Variable(text.name, value_type, np.where(codes < 0, MISSING, codes))

    def _parse_unless_codes(self, name: str, column: pd.Series[Any]) -> Variable | None:
        has_codes = len(filter_matching_texts(column, _DIGIT_CODE))
        return None if has_codes or _is_ordinal_scale(column) else self.parse_numbers(name, column)

    def _encode_or_drop(self, name: str, column: pd.Series[Any]) -> Variable | Dropped:
        return _drop_if_too_many_values(name, column) or self.encode_category(name, column)

    def _parse_column(self, name: str, column: pd.Series[Any], value_type: Type) -> Variable:
        recorded, notation = self.notations.get(name, NO_NOTATION), value_type.notation
        if value_type.kind in ("date", "datetime"):
            notation = replace(notation, date_order=recorded.date_order)
        else:
            notation = replace(notation, decimal=recorded.decimal)
        value_type = replace(value_type, notation=notation)
        try:
            values = self.detector.parse_column(
                Input(name, self._add_missing_codes(name, value_type)), column
            )
        except RecordError as error:
            error.hint = error.hint or (
                "correct the value, treat it as missing with --missing, "
                "or name the column in --categorical or --ignore."
            )
            raise
        notation = self._record_style(name, column, value_type)
        return Variable(name, replace(value_type, notation=notation), values)

    def _record_style(self, name: str, column: pd.Series[Any], value_type: Type) -> Notation:
        """A decimal point is recorded only if the column has commas or the file has semicolons."""
        style: Any = self.detector.resolve_style(Input(name, value_type), column)
        if value_type.kind in ("date", "datetime"):
            has_order = style and len(filter_matching_texts(column, r"^\s*\d\d?[-/.]\d\d?[-/.]"))
            return replace(value_type.notation, date_order=style if has_order else None)
        if (
            style == "."
            and self.detector.delimiter != ";"
            and not len(filter_matching_texts(column, ","))
        ):
            style = None
        return replace(value_type.notation, decimal=style)


def _drop_if_too_many_values(name: str, column: pd.Series[Any]) -> Dropped | None:
    """`None` if `column` can be a category."""
    try:
        value_count, present_count = column.nunique(), column.count()
    except TypeError, NotImplementedError:
        return Dropped(name, "it holds lists or mappings")
    min_id_count = 3 if _CODE_NAME.search(_split_words(name)) else 8
    is_nearly_unique = value_count > 0.9 * present_count and value_count >= min_id_count
    if is_nearly_unique or value_count > max(20, present_count / 2):
        sample = list(sample_present_values(column))
        if sample and all(map(_has_clock_format, sample)):
            return Dropped(name, "it holds durations; give them as numbers")
        if 1 < len(units := list_named_units(sample)) <= _MAX_SCALE_SIZE:
            return Dropped(name, f"it mixes the units {join_phrases(units)}")
        space_counts = [str(value).strip().count(" ") for value in sample]
        if np.mean(space_counts or 0) >= 1:
            return Dropped(name, "it is free text")
        if is_nearly_unique:
            return Dropped(name, "it is an id")
    elif value_count <= _MAX_CATEGORY_SIZE:
        return None
    return Dropped(name, f"it has too many different values ({value_count:,})")


def infer_number_kind(values: Array) -> Kind:
    has_fraction = any((np.floor(part) < part).any() for part in _split_prefix(values))
    return "number" if has_fraction else "integer"


def _has_clock_format(value: object) -> bool:
    return _TIME_OF_DAY.fullmatch(normalize_text(value)) is not None


def drop_if_constant(variable: Variable) -> Variable | Dropped:
    """One value mixed with missing values is not constant, since missingness may be predictive."""
    first = variable.values[0]
    is_empty = first < 0 if variable.type.is_discrete else np.isnan(first)
    if variable.type.kind == "category" and not variable.type.values:
        return Dropped(variable.name, "it is empty")
    for part in _split_prefix(variable.values):
        if not (np.isnan(part) if np.isnan(first) else part == first).all():
            return variable
    return Dropped(variable.name, "it is empty" if is_empty else "it is constant")


def _split_prefix(values: Array) -> Iterator[Array]:
    """Yield a short prefix and then the rest, so that most checks exit early."""
    yield values[:256]
    yield values[256:]


def _factorize_column(name: str, column: pd.Series[Any]) -> tuple[Array, pd.Index[Any]]:
    try:
        indices, unique_values = column.factorize()
    except TypeError, NotImplementedError:
        message = f"{quote_value(name)} holds lists or mappings, not scalars"
        raise DataError(message, code="invalid-value") from None
    return indices, pd.Index(unique_values)


def _are_numerals(sample: pd.Series[Any]) -> bool:
    """Fast path: a vectorized check that avoids parsing each value."""
    numbers = parse_plain_numbers(sample) if isinstance(sample.dtype, pd.StringDtype) else None
    return numbers is not None and bool(np.isfinite(numbers).any())


def _is_mostly_parsable(sample: list[Any], option: str) -> bool:
    """A sample with more than 5 distinct values may always have one unparsable value."""
    tolerance = max((1 - _MIN_PARSABLE_FRACTION) * len(sample), len(set(map(str, sample))) > 5)
    error_counts = accumulate(int(not is_parsable(value, option)) for value in sample)
    return all(error_count <= tolerance for error_count in error_counts)


def _is_ordinal_scale(column: pd.Series[Any]) -> bool:
    """Whether a few numerals occur with a repeated label such as "5+", which is then no typo."""
    if column.iloc[:1000].nunique() > _MAX_SCALE_SIZE or parse_plain_numbers(column) is not None:
        return False
    counts = column.value_counts()
    return len(counts) <= _MAX_SCALE_SIZE and any(
        value_count > 1
        and normalize_text(value) not in {"", *MISSING_TOKENS}
        and not is_parsable(value, "decimal")
        for value, value_count in counts.items()
    )


def _split_words(name: str) -> str:
    """Split `name` into lowercase words: "PassengerId" gives "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_row_identifier(words: str, values: Array, is_first_input: bool) -> bool:
    """Whether the integers in `values` are row identifiers."""
    if _SERIAL_NAME.search(words):
        return len(values) >= 8 and all(pd.Index(part).is_unique for part in _split_prefix(values))
    if not is_first_input or len(values) < 20 or _MEASURE_NAME.search(words):
        return False
    return all((np.diff(part) == 1).all() for part in _split_prefix(values))
