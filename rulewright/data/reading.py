"""Load a file or in-memory table as a DataFrame, for training or for a rule file's inputs."""

import warnings
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rulewright.core.errors import (
    DataError,
    OptionError,
    RecordError,
    RulewrightWarning,
    format_suggestion,
    quote_value,
)
from rulewright.core.value_parsing import normalize_text
from rulewright.data import files, targets
from rulewright.data.dataset import Variable
from rulewright.data.locale_detection import (
    LocaleDetector,
    find_decimal_marks,
    is_text,
    list_output_columns,
)
from rulewright.data.missing_codes import mask_missing_cells
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers.parquet import arrow_to_frame, convert_arrow_columns
from rulewright.data.readers.sheet import check_column_count
from rulewright.data.totals_row import has_totals_row
from rulewright.data.units import check_percent_scale, detect_unit
from rulewright.ruleset.ast import Input, RuleSet, Type
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.backends.array.columns import to_named_columns
from rulewright.runtime.backends.array.percentages import PARSED_ATTRIBUTE, find_least_bound

WEIGHT_TYPE = Type("integer")  # Its parser accepts fractions, currency and percent signs.


def read_table(source: Any, **options: Any) -> pd.DataFrame:
    """A DataFrame from a file, or from a pandas, Polars, Arrow or NumPy table.

    A file is CSV, Excel, Parquet, JSON Lines or ARFF. The values of a text file stay strings,
    without type inference. The options override what is detected:

    sheet              The sheet of a workbook
    header_row         The 1-based row number of the header
    no_header          `True` reads the first row as data, under "column 1", "column 2", ...
    delimiter          The field separator
    encoding           The text's encoding, such as "cp1251"
    decimal            The decimal mark: "." or ","
    dates              How to read 01/02/2024: "day-first" or "month-first"
    missing            Additional missing-value codes
    rename_duplicates  `True` reads a second column x as x_2
    """
    return _load_frame(source, parse_read_options(options))


def read_required_columns(
    rulesets: Iterable[RuleSet],
    source: Any,
    extra_columns: Iterable[str | None] = (),
    **options: Any,
) -> pd.DataFrame:
    """Like `read_table`, but load only the columns that `rulesets` and `extra_columns` need."""
    names = [d.name for r in rulesets for d in (*r.inputs, *_list_label_columns(r))]
    return _load_frame(source, parse_read_options(options), [*names, *filter(None, extra_columns)])


def read_for(ruleset: RuleSet | Engine, source: Any, **options: Any) -> pd.DataFrame:
    """Read a table with the declared types of `ruleset`, for `predict_batch`.

    The columns of inputs and outputs are renamed to their declared names, and numbers, dates and
    times are parsed. Categories, text and all other columns are unchanged. The options are those
    of `read_table`. A `RulewrightWarning` reports rows of a file that were skipped.
    """
    ruleset = ruleset.ruleset if isinstance(ruleset, Engine) else ruleset
    read_options = parse_read_options(options)
    frame = _load_frame(source, read_options, keep_totals=True)
    for note in SourceMetadata.from_frame(frame).notes if files.is_file(source) else ():
        if note.startswith(("skipped", "took row")):
            warnings.warn(note, RulewrightWarning, stacklevel=2)
    detector = LocaleDetector(frame, read_options, ruleset)
    try:
        return parse_declared_columns(ruleset, frame, detector, include_labels=True)
    except RecordError as error:
        # The column of an output is parsed as an input, so its hint names the wrong declaration.
        if any(error.column == result.name for b in ruleset.blocks for result in b.results):
            error.hint = error.hint.replace("to the input", "to the result")
        elif any(error.column == definition.name for definition in ruleset.definitions):
            error.hint = "write a plain number." if "`unit" in error.hint else error.hint
        raise


def read_row(ruleset: RuleSet, source: Any, row: int, **options: Any) -> dict[str, Any]:
    """Read the 1-based `row` of a file as a record. Invalid values in other rows are ignored."""
    read_options, row_offset, detector = parse_read_options(options), 0, None
    with files.open_table(source, read_options) as table:
        keys = input_parsing.match_keys(
            [d.name for d in ruleset.inputs], table.column_names, "column"
        )
        for frame in table:
            detector = detector or LocaleDetector(
                normalize_frame(frame, read_options), read_options, ruleset
            )
            if row_offset < row <= row_offset + len(frame):
                break
            row_offset += len(frame)
        else:
            row_range = f"rows 1 to {row_offset}" if row_offset else "no rows"
            hint = f"{table.display_name} has {row_range}."
            raise OptionError(f"there is no row {row}", hint, code="invalid-option")
    frame, record = normalize_frame(frame, read_options), {}
    for declaration, key in zip(ruleset.inputs, keys, strict=True):
        record[declaration.name] = raw_value = frame[key].iloc[row - row_offset - 1]
        is_numeric = not declaration.type.is_discrete
        try:
            number = detector.create_value_parser(declaration, frame[key])(raw_value)
            if is_numeric and declaration.type.notation.unit == "%" and 0 < abs(number) <= 1:
                values = detector.parse_column(declaration, frame[key])
                check_percent_scale(key, frame[key], values, find_least_bound(ruleset, declaration))
        except RecordError as error:
            error.row = row if error.row is None else error.row + row_offset
            raise
        if is_numeric:
            record[declaration.name] = input_parsing.decode_value(declaration.type, number)
    return record


def parse_declared_columns(
    ruleset: RuleSet, frame: pd.DataFrame, detector: LocaleDetector, include_labels: bool = False
) -> pd.DataFrame:
    """Parse the input columns, and with `include_labels` the label and weight columns too."""
    selected = list(ruleset.inputs)
    if include_labels:
        other_columns = set(frame.columns) - {declaration.name for declaration in selected}
        normalized_names = set(map(normalize_text, other_columns))
        selected += [
            d for d in _list_label_columns(ruleset) if normalize_text(d.name) in normalized_names
        ]
    names = [declaration.name for declaration in selected]
    keys = input_parsing.match_keys(names, frame.columns, "column")
    parsed_frame = frame.rename(columns=dict(zip(keys, names, strict=True)))
    for declaration in selected:
        name, value_type, unit = declaration.name, declaration.type, declaration.type.notation.unit
        column = parsed_frame[name]
        if not value_type.is_discrete and value_type.kind != "text" and (is_text(column) or unit):
            values = detector.parse_column(declaration, column)
            if unit == "%":
                check_percent_scale(name, column, values, find_least_bound(ruleset, declaration))
            parsed_frame[name] = Variable(name, value_type, values).decode_values()
        elif name == ruleset.answer.name and (cuts := targets.get_recorded_cuts(ruleset)):
            with suppress(RecordError):  # The column may already hold the classes.
                notation = replace(value_type.notation, unit=unit or detect_unit(column))
                values = detector.parse_column(Input(name, Type("number", (), notation)), column)
                bins = targets.discretize_target(name, values, cuts)
                parsed_frame[name] = replace(bins, type=value_type).decode_values()
    parsed_frame.attrs[PARSED_ATTRIBUTE] = True
    return parsed_frame


def parse_read_options(options: Mapping[str, Any]) -> ReadOptions:
    option_names = [option.name for option in fields(ReadOptions)]
    for option in options.keys() - option_names:
        hint = format_suggestion(option, option_names)
        raise OptionError(f"unknown option {quote_value(option)}", hint, code="unknown-option")
    return ReadOptions(**{key: value for key, value in options.items() if value is not None})


def normalize_frame(frame: pd.DataFrame, read_options: ReadOptions) -> pd.DataFrame:
    """Convert Arrow columns to pandas dtypes, and mask missing-value codes."""
    return mask_missing_cells(convert_arrow_columns(frame), read_options.missing)


def _load_frame(
    source: Any,
    read_options: ReadOptions,
    required_columns: list[str] | None = None,
    keep_totals: bool = False,
) -> pd.DataFrame:
    if not files.is_file(source):
        return normalize_frame(_convert_to_frame(source, read_options), read_options)
    chunks, last_chunks, loaded_columns = [], deque[pd.DataFrame](maxlen=2), None
    with files.open_table(source, read_options) as table:
        for chunk in table:
            if required_columns and loaded_columns is None:
                loaded_columns = _select_loaded_columns(
                    required_columns, normalize_frame(chunk, read_options)
                )
            chunks.append(chunk[loaded_columns] if loaded_columns else chunk)
            last_chunks.append(chunk)
    frame = pd.concat(chunks, ignore_index=True)
    header = dict(zip(table.column_names, table.raw_table.header, strict=True))
    unnamed = [name for name in frame.columns if not header[name].strip()]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    if (
        table.raw_table.is_grid
        and not keep_totals
        and has_totals_row(pd.concat(last_chunks), frame)
    ):
        frame = frame.iloc[:-1]
        table.raw_table.add_note("left out the last row, which holds totals")
    return table.raw_table.metadata.attach_to(normalize_frame(frame, read_options))


def _select_loaded_columns(required_columns: list[str], first_chunk: pd.DataFrame) -> list[str]:
    """Add to `required_columns` their near matches, and columns that determine a decimal mark."""
    selected = set(map(normalize_text, required_columns))
    available = set(map(normalize_text, first_chunk.columns))
    selected.update(*(get_close_matches(name, available) for name in selected - available))
    selected.update(map(normalize_text, find_decimal_marks(first_chunk).values()))
    return [name for name in first_chunk.columns if normalize_text(name) in selected]


def _list_label_columns(ruleset: RuleSet) -> list[Input]:
    """The columns that evaluation reads: a label column for each output, and the weights."""
    label_columns = list_output_columns(ruleset)
    weight = dict(ruleset.compiled).get("weight")
    return [*label_columns, Input(str(weight), WEIGHT_TYPE)] if weight else label_columns


def _convert_to_frame(source: Any, read_options: ReadOptions) -> pd.DataFrame:
    try:
        if isinstance(source, pd.DataFrame):
            frame = source
        elif isinstance(source, np.ndarray):
            frame = pd.DataFrame(to_named_columns(source), copy=False)
        elif type(source).__module__.startswith("polars"):
            frame = arrow_to_frame(_convert_polars(source))
        elif hasattr(source, "__arrow_c_stream__"):
            frame = arrow_to_frame(pa.table(source))
        else:
            frame = pd.DataFrame(source)
    except (TypeError, ValueError) as error:
        hint = "give a file, a pandas, Polars, Arrow or NumPy table, or a dict of columns."
        message = f"cannot convert {type(source).__name__} to a table: {error}"
        raise DataError(message, hint, code="wrong-argument-type") from None
    check_column_count(frame.shape[1])
    header = [str(name) for name in frame.columns]
    if len(set(header)) == len(header):
        return frame
    return frame.set_axis(files.make_column_names(header, read_options), axis="columns")


def _convert_polars(source: Any) -> Any:
    """Arrow has no 128-bit integer, so such a column becomes text."""
    frame = source.lazy().collect()
    int128_columns = [name for name, dtype in frame.schema.items() if str(dtype).endswith("Int128")]
    return pa.table(frame.cast(dict.fromkeys(int128_columns, str)))
