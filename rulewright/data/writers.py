"""Write a table in chunks, as CSV, JSON Lines or Parquet."""

import csv
import gzip
import json
import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, cast

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from rulewright.core.atomic_write import replace_atomically, translate_write_errors
from rulewright.core.errors import DataError, OptionError
from rulewright.core.file_formats import get_format
from rulewright.core.value_parsing import Percentage, parse_number
from rulewright.data.locale_detection import has_percentages

_encode_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_JSON_TYPES = (bool, list, tuple, dict)  # A CSV cell holds these as JSON.


class ChunkWriter(ABC):
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    @abstractmethod
    def write(self, frame: pd.DataFrame, header: Sequence[str]) -> None:
        """`header` has the original names of the input columns. The result columns follow them."""

    def close(self) -> None:
        self.file.flush()


class CsvWriter(ChunkWriter):
    def __init__(self, file: IO[bytes], delimiter: str, decimal: str) -> None:
        super().__init__(file)
        self.delimiter, self.decimal, self.has_header = delimiter, decimal, False

    def write(self, frame: pd.DataFrame, header: Sequence[str]) -> None:
        if not self.has_header:
            self.has_header = True
            self._write_rows([[*header, *frame.columns[len(header) :]]])
        columns = [column for _, column in frame.items()]
        texts = [
            *map(_format_column, columns[: len(header)]),
            *map(self._format_result_column, columns[len(header) :]),
        ]
        body = pa.BufferOutputStream()
        try:
            # Arrow quotes every text or none, so it is used only if no value needs quotes.
            write_options = {
                "include_header": False,
                "delimiter": self.delimiter,
                "quoting_style": "none",
            }
            arrow_csv.write_csv(
                pa.table(texts, list(frame)), body, arrow_csv.WriteOptions(**write_options)
            )
            self.file.write(body.getvalue())
        except pa.ArrowInvalid:
            self._write_rows(zip(*(column.to_pylist() for column in texts), strict=True))

    def _write_rows(self, rows: Iterable[Iterable[Any]]) -> None:
        lines: list[str] = []
        # The default CRLF terminator makes csv quote both CR and LF. It is then replaced by LF.
        csv.writer(SimpleNamespace(write=lines.append), delimiter=self.delimiter).writerows(rows)
        self.file.write("".join(f"{line[:-2]}\n" for line in lines).encode())

    def _format_result_column(self, column: pd.Series[Any]) -> Any:
        if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is list:
            column = pd.Series([v if v is None else tuple(v) for v in _list_values(column)])
        indices, values = column.factorize()
        texts = [
            _format_value(value).replace(".", self.decimal)
            if isinstance(value, float)
            else escape_formula(_format_value(value))
            for value in values.tolist()
        ]
        return pa.array(texts, pa.string()).take(pa.array(indices, mask=indices < 0))


class JsonLinesWriter(ChunkWriter):
    def write(self, frame: pd.DataFrame, header: Sequence[str]) -> None:
        parts: list[Any] = []
        for name, column in frame.items():
            parts += [
                f"{', ' if parts else '{'}{_encode_json(name)}: ",
                _encode_json_column(column),
            ]
        lines = _join_strings(*parts, "}\n")
        self.file.write(b"".join(lines.cast(pa.binary()).to_pylist()))


class ParquetWriter(ChunkWriter):
    writer: Any = None

    def write(self, frame: pd.DataFrame, header: Sequence[str]) -> None:
        from pyarrow import parquet

        table = pa.table([_to_arrow_array(column) for _, column in frame.items()], list(frame))
        self.writer = self.writer or parquet.ParquetWriter(self.file, table.schema)
        try:
            self.writer.write_table(table.cast(self.writer.schema))
        except pa.ArrowException as error:
            message = f"a column changes its type between chunks, which Parquet forbids: {error}"
            raise DataError(
                message, "write CSV or JSON Lines instead.", code="write-failed"
            ) from None

    def close(self) -> None:
        if self.writer:
            self.writer.close()


@dataclass(frozen=True)
class TableOutput:
    """A writer whose errors name its own destination, even while another output is open."""

    path: Path | None
    writer: ChunkWriter
    streams: ExitStack

    def write(self, frame: pd.DataFrame, header: Sequence[str]) -> None:
        with translate_write_errors(self.path):
            self.writer.write(frame, header)

    def close(self) -> None:
        """Flush and close the streams. `path` is replaced only when `open_output` exits."""
        with translate_write_errors(self.path):
            self.streams.close()


@contextmanager
def open_output(
    path: Path | None, as_json: bool = False, delimiter: str = ",", decimal: str = "."
) -> Iterator[TableOutput]:
    """The suffix of `path` selects the format. The file is replaced atomically on success."""
    name = path.name.lower() if path else ""
    suffix = Path(name.removesuffix(".gz")).suffix
    is_other_format = get_format(name.removesuffix(".gz")) not in (None, "table", "json")
    if is_other_format or suffix in ((".csv", ".tsv", ".parquet") if as_json else (".json",)):
        hint = "use the suffix .csv, .tsv, .jsonl or .parquet, optionally with .gz."
        message = f"cannot write {'JSON Lines' if as_json else 'a table'} to {path}"
        raise OptionError(message, hint, code="unsupported-format")
    with (
        replace_atomically(path) if path else nullcontext() as temporary_path,
        ExitStack() as stack,
    ):
        file = (
            stack.enter_context(temporary_path.open("wb")) if temporary_path else sys.stdout.buffer
        )
        if name.endswith(".gz"):
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)))
        writer: ChunkWriter
        if suffix == ".parquet":
            writer = ParquetWriter(file)
        elif as_json or suffix in (".jsonl", ".ndjson"):
            writer = JsonLinesWriter(file)
        else:
            if suffix == ".tsv":
                delimiter = "\t"
            elif suffix == ".csv" and delimiter == "\t":
                delimiter = ","
            writer = CsvWriter(file, delimiter, decimal)
        stack.callback(writer.close)
        output = TableOutput(path, writer, stack)
        try:
            yield output
        except UnicodeEncodeError as error:  # JSON can encode a lone surrogate.
            message = f"cannot write the text {error.object!a}: it contains a lone surrogate"
            raise DataError(message, "correct that value.", code="invalid-value") from None
        finally:
            output.close()


def escape_formula(text: str) -> str:
    """Prevent CSV injection: prefix text that a spreadsheet would evaluate as a formula."""
    is_formula = re.match(r"[\t\r]|\s*[-=+@].", text, re.DOTALL) and parse_number(text) is None
    return f"'{text}" if is_formula else text


def _list_values(column: pd.Series[Any]) -> list[Any]:
    return [
        None if is_missing else str(raw_value) if isinstance(raw_value, Percentage) else raw_value
        for raw_value, is_missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _format_value(raw_value: object) -> str:
    return _encode_json(raw_value) if isinstance(raw_value, _JSON_TYPES) else str(raw_value)


def _format_column(column: pd.Series[Any]) -> Any:
    if isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        with suppress(pa.ArrowException):  # Arrow cannot cast lists or mappings to strings.
            return pa.array(column).cast(pa.large_string())
    return pa.array(
        [
            None if raw_value is None else _format_value(raw_value)
            for raw_value in _list_values(column)
        ],
        pa.string(),
    )


def _encode_json_column(column: pd.Series[Any]) -> Any:
    """Encode each value as JSON, vectorized for numbers and for strings without escapes."""
    if column.dtype.kind in "bfiu":
        texts = pa.array(column, from_pandas=True).cast(pa.string())
        if column.dtype.kind == "f":
            texts = compute.replace_substring_regex(texts, r"^-?\d+$", r"\0.0")
            texts = compute.replace_substring_regex(texts, r"^-?inf|^nan", r'"\0"')
        return texts.fill_null("null")
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind == "U":
        texts = pa.array(column).cast(pa.string())
        if not compute.any(compute.match_substring_regex(texts, r'["\\\x00-\x1f]')).as_py():
            return _join_strings('"', texts, '"').fill_null("null")
    finite = (str(c) if isinstance(c, float) and math.isinf(c) else c for c in _list_values(column))
    return pa.array(map(_encode_json, finite), pa.string())


def _join_strings(*parts: Any) -> Any:
    return compute.binary_join_element_wise(*parts, "")


def _to_arrow_array(column: pd.Series[Any]) -> Any:
    """A Parquet column has one type. A mixed or all-null column becomes strings."""
    if has_percentages(column):
        return _format_column(column)
    with suppress(pa.ArrowException, OverflowError):
        if (array := pa.array(column, from_pandas=True)).type != pa.null():
            return array
    return _format_column(column)
