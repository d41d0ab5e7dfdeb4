"""The untyped table that every format's reader returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from rulewright.core.errors import DataError, quote_value
from rulewright.core.value_parsing import Percentage
from rulewright.data import limits
from rulewright.data.read_options import SourceMetadata

_CHUNK_CELL_COUNT = 1_000_000


@dataclass
class MalformedRows:
    """Lines with too many or too few cells. The first is an error unless `is_tolerated`."""

    is_tolerated: bool = False
    messages: list[str] = field(default_factory=list)

    def report_line(self, line: str, line_number: int, cell_count: int, expected: int) -> None:
        if not self.is_tolerated:
            raise DataError(
                f"the header has {expected} cells, "
                f"but the line {quote_value(line)} has {cell_count}",
                f"correct line {line_number}; or, if the layout was misread, give --delimiter or "
                "--header-row.",
                code="malformed-table",
            )
        self.messages.append(
            f"the header has {expected} cells, but this line has {cell_count}: {line}"
        )


@dataclass
class RawTable:
    """A file's header, and its rows in chunks of unparsed values."""

    header: Sequence[str]
    chunks: Iterable[pd.DataFrame]  # Their columns are in the header's order.
    metadata: SourceMetadata
    is_grid: bool = False  # A text file or worksheet, which may end in a row of totals.
    malformed_rows: MalformedRows = field(default_factory=MalformedRows)
    empty_row_count: int = 0

    def add_note(self, note: str) -> None:
        """Some notes are known only after the last row, so read `metadata` after `chunks`."""
        self.metadata = replace(self.metadata, notes=(*self.metadata.notes, note))


def check_column_count(column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        hint = f"a table has at most {limits.MAX_COLUMNS:,}."
        raise DataError(f"too many columns: {column_count:,}", hint, code="limit-exceeded")


def build_chunks(rows: Iterable[Sequence[Any]], column_count: int) -> Iterator[pd.DataFrame]:
    """Values keep their types. An all-float column becomes float64, to save memory."""
    for batch in batched(rows, max(1, _CHUNK_CELL_COUNT // max(column_count, 1)), strict=False):
        chunk = pd.DataFrame(batch, dtype=object)
        yield pd.DataFrame({index: _compact_column(column) for index, column in chunk.items()})


def _compact_column(column: pd.Series[Any]) -> pd.Series[Any]:
    # Copied either way, since a view would keep the other columns' objects alive.
    is_float = infer_dtype(column) == "floating" and Percentage not in set(map(type, column))
    return column.astype(float) if is_float else column.copy()
