"""Parquet, whose columns keep their Arrow types."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers import sheet

_CHUNK_CELL_COUNT = 1 << 22
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
# Arrow has no `take` kernel for view types.
_VIEW_REPLACEMENTS = [(pa.string_view(), pa.large_string()), (pa.binary_view(), pa.large_binary())]


def read_file(file: IO[bytes], read_options: ReadOptions) -> sheet.RawTable:
    source = open_file(file)
    header = get_schema(source).names
    sheet.check_column_count(len(header))
    return sheet.RawTable(header, _read_frames(source, header), SourceMetadata())


def open_file(source: IO[bytes] | Path) -> Any:
    from pyarrow import parquet

    # In nanoseconds, the default, Spark's INT96 timestamps overflow after the year 2262.
    return parquet.ParquetFile(source, pre_buffer=False, coerce_int96_timestamp_unit="us")


def get_schema(source: Any) -> pa.Schema:
    """A named pandas index is a column. An unnamed one is not."""
    stored = [field for field in source.schema_arrow if not field.name.startswith(_UNNAMED_INDEX)]
    return pa.schema([*stored, *((name, pa.int64()) for name in _get_range_indexes(source))])


def build_index_columns(source: Any, rows: range) -> dict[str, pa.Array]:
    return {
        name: pa.array(index[rows.start : rows.stop], pa.int64())
        for name, index in _get_range_indexes(source).items()
    }


def _get_range_indexes(source: Any) -> dict[str, range]:
    """pandas stores an index of evenly spaced integers only in the file's metadata."""
    schema = source.schema_arrow
    indexes = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] not in (None, *schema.names, *_UNNAMED_INDEX)
    }
    # A file that holds only some of the frame's rows has stale metadata.
    return {name: rows for name, rows in indexes.items() if len(rows) == source.metadata.num_rows}


def _read_frames(source: Any, header: list[str]) -> Iterator[pd.DataFrame]:
    stored_names, rows = set(source.schema_arrow.names), range(0)
    columns = [name for name in header if name in stored_names]
    for batch in source.iter_batches(_CHUNK_CELL_COUNT // max(len(header), 64), columns=columns):
        rows = range(rows.stop, rows.stop + len(batch))
        for name, column in build_index_columns(source, rows).items():
            batch = batch.append_column(name, column)
        yield arrow_to_frame(batch)


def arrow_to_frame(table: Any) -> pd.DataFrame:
    """Convert an Arrow table losslessly, to `pd.ArrowDtype` columns."""
    frame: pd.DataFrame = table.to_pandas(types_mapper=_get_arrow_dtype, ignore_metadata=True)
    return frame


def _get_arrow_dtype(stored: Any) -> pd.ArrowDtype:
    return pd.ArrowDtype(next((new for old, new in _VIEW_REPLACEMENTS if stored == old), stored))


def convert_arrow_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert Arrow columns to pandas dtypes, except integers with nulls, to avoid floats."""
    stored = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.ArrowDtype)]
    converted = frame.copy(deep=False) if stored else frame
    for name in stored:
        array = pa.array(frame[name])
        if not (array.null_count and pa.types.is_integer(array.type)):
            converted[name] = _convert_to_series(array).set_axis(frame.index)
    return converted


def _convert_to_series(array: Any) -> Any:
    try:
        return array.to_pandas()
    except pa.ArrowNotImplementedError:  # As for Polars' lists of text.
        return pd.Series(array.to_pylist(), dtype=object)
