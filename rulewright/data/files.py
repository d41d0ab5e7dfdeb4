"""Open a file of any format as a stream of frames with unique column names."""

import csv
import gzip
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd
import pyarrow as pa

from rulewright.core.errors import DataError, OptionError, quote_value
from rulewright.data.read_options import ReadOptions
from rulewright.data.readers.sheet import RawTable

_FORMATS_BY_SIGNATURE = {
    rb"PAR1": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"': "json_lines",
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s*+%[^\n]*+)*+\s*@relation\s": "arff",
}
_FORMATS_BY_SUFFIX = {
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".json": "json_lines",
    ".arff": "arff",
    ".parquet": "parquet",
}
_LAYOUT_OPTIONS = {
    "sheet": ("excel",),
    "header_row": ("excel", "delimited"),
    "no_header": ("excel", "delimited"),
    "delimiter": ("delimited",),
    "encoding": ("delimited", "json_lines", "arff"),
}


class TableFile:
    """An iterable of DataFrame chunks. It yields at least one, which may be empty."""

    def __init__(self, sheet: RawTable, read_options: ReadOptions, title: str) -> None:
        self.raw_table, self.display_name = sheet, title
        self.column_names = make_column_names(sheet.header, read_options)

    @property
    def empty_row_count(self) -> int:
        return self.raw_table.empty_row_count

    def __iter__(self) -> Iterator[pd.DataFrame]:
        has_rows = False
        with _translate_read_errors(self.display_name):
            for chunk in self.raw_table.chunks:
                chunk.columns = pd.Index(self.column_names)
                if len(chunk):
                    has_rows = True
                    yield self.raw_table.metadata.attach_to(chunk)
        if not has_rows:
            yield self.raw_table.metadata.attach_to(pd.DataFrame(columns=self.column_names))


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(type(source), "read")


@contextmanager
def open_table(source: Any, read_options: ReadOptions) -> Iterator[TableFile]:
    """`source` is a path, "-" for standard input, or an open file."""
    is_path = isinstance(source, str | os.PathLike)
    name = str(os.fspath(source) if is_path else getattr(source, "name", "the table"))
    title = "standard input" if name == "-" else name
    with ExitStack() as stack:
        with _translate_read_errors(title):
            file = open_seekable(source, stack)
            if _peek_prefix(file).startswith(b"\x1f\x8b"):
                file = cast(IO[bytes], stack.enter_context(gzip.open(file)))
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            table = TableFile(_read_raw_table(file, suffix, read_options), read_options, title)
        yield table


def make_column_names(header: Sequence[str], read_options: ReadOptions) -> list[str]:
    """A unique, non-blank name for each column."""
    base_names = [name.strip() or f"column {n}" for n, name in enumerate(header, 1)]
    names: dict[str, int] = {}
    for column_number, name in enumerate(base_names, 1):
        if name in names and not read_options.rename_duplicates:
            raise DataError(
                f"duplicate name {quote_value(name)} in columns {names[name]} and {column_number}",
                "rename one, or give --rename-duplicates "
                f"to read it as {quote_value(name + '_2')}.",
                code="duplicate-column",
            )
        suffixed_names = (f"{name}_{n}" for n in range(2, len(base_names) + 2))
        unused_names = (n for n in suffixed_names if n not in names and n not in base_names)
        names[next(unused_names) if name in names else name] = column_number
    return list(names)


def check_layout_options(format_name: str, options: Mapping[str, Any]) -> None:
    for option, format_names in _LAYOUT_OPTIONS.items():
        value = options.get(option)
        if value is not None and value is not False and format_name not in format_names:
            message = f"the option {quote_value(option)} does not apply to this file format"
            raise OptionError(message, code="unsupported-option")


def _read_raw_table(file: IO[bytes], suffix: str, read_options: ReadOptions) -> RawTable:
    prefix = _peek_prefix(file)
    matches = (name for regex, name in _FORMATS_BY_SIGNATURE.items() if re.match(regex, prefix))
    format_name = next(matches, _FORMATS_BY_SUFFIX.get(suffix, "delimited"))
    check_layout_options(format_name, vars(read_options))
    module = import_module(f"rulewright.data.readers.{format_name}")
    return cast(RawTable, module.read_file(file, read_options))


def _peek_prefix(file: IO[bytes]) -> bytes:
    prefix = file.read(1 << 16)
    file.seek(0)
    return prefix


def open_seekable(source: Any, stack: ExitStack) -> IO[bytes]:
    """Open `source` as a seekable binary file. A stream is copied to a temporary file."""
    if not isinstance(source, str | os.PathLike):
        stream = source
    elif os.fspath(source) == "-":
        stream = getattr(sys.stdin, "buffer", sys.stdin)
    elif (stream := stack.enter_context(Path(source).expanduser().open("rb"))).seekable():
        return cast(IO[bytes], stream)
    temporary_file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while block := stream.read(1 << 20):
        temporary_file.write(block.encode() if isinstance(block, str) else block)
    temporary_file.seek(0)
    return temporary_file


@contextmanager
def _translate_read_errors(title: str) -> Iterator[None]:
    """Convert I/O and decoding errors to a `DataError` that names the file `title`."""
    try:
        yield
        return
    except DataError as error:
        reason, hint, code = error.message, error.hint, error.code
    except UnicodeError as error:
        reason, hint, code = str(error), "specify its encoding with --encoding.", "invalid-encoding"
    except IsADirectoryError:
        reason, code = "it is a directory", "read-failed"
        hint = "specify one file in it. In Python, `decide_partitions` accepts a directory."
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason, hint, code = getattr(error, "strerror", None) or str(error), "", "read-failed"
    raise DataError(f"cannot read {title}: {reason}", hint, code=code) from None
