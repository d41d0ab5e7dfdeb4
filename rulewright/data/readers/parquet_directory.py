"""A directory of Parquet files as one table, with the files and columns that Spark would read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from rulewright.core.errors import DataError
from rulewright.data.readers import parquet

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_KEY_TYPES = (pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us"))
_PARTITION_BYTES = 256 << 20
# These formats keep deleted and replaced rows in their files. Only their logs tell which are live.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


@dataclass(frozen=True)
class ParquetPartition:
    """Consecutive row groups of one file."""

    path: Path
    row_groups: list[int]
    rows_in_file: range
    first_row: int  # In the whole table.
    keys: dict[str, Any]  # From directory names such as region=EU.


def scan_directory(directory: Path) -> tuple[pa.Schema, list[ParquetPartition]]:
    """The union of the files' columns, and the partitions in the order of their names."""
    _reject_table_logs(directory)
    if not (paths := sorted(_list_files(directory), key=_get_sort_key)):
        raise DataError("the directory has no .parquet files", code="empty-table")
    key_columns = _parse_keys([path.relative_to(directory) for path in paths])
    schemas, partitions, row_count = [], [], 0
    for index, path in enumerate(paths):
        keys = {name: column[index].as_py() for name, column in key_columns.items()}
        with parquet.open_file(path) as file:
            schemas.append(parquet.get_schema(file))
            for partition in _split_file(
                file.metadata, ParquetPartition(path, [], range(0), 0, keys)
            ):
                partitions.append(replace(partition, first_row=row_count))
                row_count += len(partition.rows_in_file)
    schema = _unify_schemas(schemas)
    for name, column in key_columns.items():
        if name not in schema.names:
            schema = schema.append(pa.field(name, column.type))
    return schema, partitions


def read_partition(
    partition: ParquetPartition, schema: pa.Schema, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """A column that the file lacks is null. Dask passes `columns` when it needs only those."""
    fields = [schema.field(name) for name in (schema.names if columns is None else columns)]
    rows = partition.rows_in_file
    with parquet.open_file(partition.path) as file:
        stored = [field.name for field in fields if field.name in file.schema_arrow.names]
        table = file.read_row_groups(partition.row_groups, stored)
        arrays = dict(zip(table.column_names, table.columns, strict=True))
        arrays |= parquet.build_index_columns(file, rows)
    for field in fields:
        if field.name not in arrays:
            arrays[field.name] = pa.repeat(partition.keys.get(field.name), len(rows))
    table = pa.table({field.name: arrays[field.name].cast(field.type) for field in fields})
    index = pd.RangeIndex(partition.first_row, partition.first_row + len(rows))
    return parquet.arrow_to_frame(table).set_axis(index) if fields else pd.DataFrame(index=index)


def _reject_table_logs(directory: Path) -> None:
    while "=" in directory.name:  # One partition of a table.
        directory = directory.parent
    for pattern, name in _TABLE_LOGS.items():
        if log := next(directory.rglob(pattern), None):
            raise DataError(
                f"it contains a table in the {name} format ({log.relative_to(directory)}), whose "
                "files may include deleted rows",
                "export its current version as plain Parquet.",
                code="unsupported-format",
            )


def _list_files(directory: Path) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if path.is_dir():
            yield from _list_files(path)
        elif path.suffix == ".parquet" or _has_parquet_signature(path):
            yield path


def _has_parquet_signature(path: Path) -> bool:
    """Hive's files have no suffix."""
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _get_sort_key(path: Path) -> list[Any]:
    """part.9 comes before part.10."""
    parts = re.split("([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _parse_keys(paths: Sequence[Path]) -> dict[str, pa.Array]:
    """For each key, its value for each path. Arrow would infer neither dates nor fractions."""
    pairs = [[part.split("=", 1) for part in path.parent.parts if "=" in part] for path in paths]
    keys = [{unquote(name): unquote(value) for name, value in pair} for pair in pairs]
    columns = {}
    for name in dict.fromkeys(name for key in keys for name in key):
        texts = [key.get(name, _NULL_KEY) for key in keys]
        column = pa.array([None if text == _NULL_KEY else text for text in texts], pa.string())
        columns[name] = _infer_key_type(column)
    return columns


def _infer_key_type(column: pa.Array) -> pa.Array:
    # A float would round long identifiers, and would parse "nan".
    if all(re.fullmatch(r"(?!\d{19})[-\d.: TEe]+", text) for text in column.drop_null().tolist()):
        for key_type in _KEY_TYPES:
            with suppress(pa.ArrowInvalid):
                return column.cast(key_type)
    return column


def _unify_schemas(schemas: list[pa.Schema]) -> pa.Schema:
    """Arrow does not merge a dictionary-encoded column with the same column in plain encoding."""
    fields = [field for schema in schemas for field in schema]
    non_dictionary_names = {
        field.name for field in fields if not pa.types.is_dictionary(field.type)
    }
    decoded = [
        pa.schema(
            (field.name, field.type.value_type)
            if field.name in non_dictionary_names and pa.types.is_dictionary(field.type)
            else (field.name, field.type)
            for field in schema
        )
        for schema in schemas
    ]
    return pa.unify_schemas(decoded, promote_options="permissive")


def _split_file(metadata: Any, template: ParquetPartition) -> Iterator[ParquetPartition]:
    row_groups, byte_count, start, stop = [], 0, 0, 0
    for index in range(metadata.num_row_groups):
        row_groups.append(index)
        byte_count += metadata.row_group(index).total_byte_size
        stop += metadata.row_group(index).num_rows
        if byte_count >= _PARTITION_BYTES and index + 1 < metadata.num_row_groups:
            yield replace(template, row_groups=row_groups, rows_in_file=range(start, stop))
            row_groups, byte_count, start = [], 0, stop
    yield replace(template, row_groups=row_groups, rows_in_file=range(start, stop))
