"""Run a function on every partition of a Dask DataFrame, on whichever scheduler is active."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from rulewright.core.errors import DataError, OptionError, RecordError, RulewrightError
from rulewright.core.extras import require_extra
from rulewright.core.value_parsing import normalize_text
from rulewright.data.files import check_layout_options
from rulewright.data.readers.parquet import arrow_to_frame
from rulewright.data.readers.parquet_directory import read_partition, scan_directory
from rulewright.runtime import input_parsing, loads

# Workers receive a rule file's text, and parse it once for all their partitions.
load_cached_engine = lru_cache(maxsize=4)(loads)


def is_partitioned(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return os.path.isdir(os.path.expanduser(data))  # noqa: PTH111, PTH112 (Path's can raise.)
    return hasattr(type(data), "map_partitions")


def to_dask_frame(data: Any, options: Mapping[str, Any] | None = None) -> Any:
    """Return a Dask DataFrame unchanged, or create one from a directory of Parquet files."""
    is_path = isinstance(data, str | os.PathLike)
    if not is_partitioned(data):
        description = data if is_path else f"a {type(data).__name__}"
        message = f"{description} is neither a Dask DataFrame nor a directory of Parquet files"
        raise OptionError(message, code="wrong-argument-type")
    if not is_path:
        return data
    check_layout_options("parquet", options or {})
    require_extra("dask", "a directory of Parquet files", "dask")
    import dask.dataframe as dd

    with _translate_partition_errors(str(data)):
        try:
            schema, partitions = scan_directory(Path(data).expanduser().resolve())
        except DataError as error:
            message = f"cannot read {data}: {error.message}"
            raise DataError(message, error.hint, code=error.code) from None
        # In Arrow's types, a null does not turn one partition's integers into floats.
        meta = arrow_to_frame(schema.empty_table())
        return dd.from_map(read_partition, partitions, schema=schema, meta=meta)


def select_columns(frame: Any, required: Sequence[str], optional: Iterable[object]) -> Any:
    """Select columns by normalized name. A missing required one fails here, not on a worker."""
    input_parsing.match_keys(required, frame.columns, "column")
    selected_names = set(map(normalize_text, [*required, *optional]))
    return frame[[column for column in frame.columns if normalize_text(column) in selected_names]]


def collect_partitions(frame: Any) -> pd.DataFrame:
    """Concatenate all partitions in memory."""
    return pd.concat(run_on_partitions(frame, lambda partition, _: partition), ignore_index=True)


def run_on_partitions[Result](
    frame: Any, function: Callable[[pd.DataFrame, int], Result]
) -> list[Result]:
    """Call `function(partition, index)` on the workers, and return only its results."""
    import dask

    with _translate_partition_errors("the table"), clear_error_row():
        task = dask.delayed(function)
        return list(dask.compute(*(task(part, n) for n, part in enumerate(frame.to_delayed()))))


@contextmanager
def clear_error_row() -> Iterator[None]:
    """Clear the row number of a `RecordError`, since it is relative to a partition or sample."""
    try:
        yield
    except RecordError as error:
        error.row = None
        raise


@contextmanager
def _translate_partition_errors(title: str) -> Iterator[None]:
    try:
        yield
    except RulewrightError:
        raise
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        hint = "every partition must be readable, and agree on each column's type."
        raise DataError(f"cannot read {title}: {error}", hint, code="read-failed") from error
