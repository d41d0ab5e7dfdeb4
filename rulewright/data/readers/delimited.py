"""CSV and other delimited text. Every cell stays text."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain, groupby, islice, tee
from operator import iadd
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rulewright.core.errors import DataError, quote_value
from rulewright.data import limits
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers import grid, text
from rulewright.data.readers.bulk import convert_block
from rulewright.data.readers.dialect import CsvDialect, detect_dialect
from rulewright.data.readers.sheet import RawTable

_QUOTING_HINT = 'enclose that cell in quotes and double each quote in it, as in "5"" pipe".'


def read_file(file: IO[bytes], read_options: ReadOptions) -> RawTable:
    encoding = read_options.encoding or text.detect_encoding(file)
    sample, lines = tee(text.read_lines(file, encoding))
    first_lines = list(islice(sample, grid.HEADER_SEARCH_ROWS + (read_options.header_row or 0)))
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_BYTES))
    dialect = detect_dialect(
        first_lines[(read_options.header_row or 1) - 1 :], read_options.delimiter
    )
    delimiter = None if dialect.cell_pattern else dialect.delimiter
    metadata = SourceMetadata(is_text=True, delimiter=delimiter, notes=dialect.notes)
    sheet = RawTable((), (), metadata, is_grid=True)
    if encoding == "cp1252" and not read_options.encoding:
        sheet.add_note("read the file as Windows-1252; if characters are garbled, give --encoding")
    # Leading spaces are data, unless they hide the quote that opens a cell.
    first_cells = chain.from_iterable(csv.reader(first_lines, delimiter=dialect.delimiter))
    skip_spaces = any(c.startswith(" ") and c.lstrip(" ")[:1] == dialect.quote for c in first_cells)
    records = _parse_records(lines, dialect, skip_spaces, sheet, bool(read_options.delimiter))
    rows = grid.extract_table(records, read_options, sheet)
    sheet.chunks = _build_frames(rows, len(sheet.header))
    return sheet


def _parse_records(
    lines: Iterator[str],
    dialect: CsvDialect,
    skip_spaces: bool,
    sheet: RawTable,
    trust_quotes: bool,
) -> Iterator[grid.SourceRecord]:
    """A line whose quotes are malformed is one record, so a stray quote cannot consume rows."""
    if pattern := dialect.cell_pattern:
        lines = (dialect.delimiter.join(re.findall(pattern, line)) + "\n" for line in lines)
    line_number, block_end, has_stray_quote = 0, 0, False
    while True:
        if line_number >= block_end and not skip_spaces:
            lines, lookahead = tee(lines)
            block = _take_block(lookahead, len(sheet.header)) if sheet.header else []
            block_end = line_number + len(block)
            # The last lines could be a footer or a section's title, so they are parsed singly.
            del block[-grid.MAX_ANNOTATION_ROWS :]
            if (table := convert_block(block, dialect, sheet.header)) is not None:
                yield table, line_number + 1, ""
                line_number += len(list(islice(lines, len(block))))
        record_count = max(block_end - line_number, grid.HEADER_SEARCH_ROWS)
        lines, lookahead = tee(lines)  # After an error, parsing resumes from `lines`.
        offset = line_number
        reader = csv.reader(
            lookahead,
            delimiter=dialect.delimiter,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=skip_spaces,
            strict=True,
        )
        with suppress(csv.Error):
            for row, line in zip(islice(reader, record_count), lines, strict=False):
                line_number += 1
                if extra_count := reader.line_num + offset - line_number:
                    line += "".join(islice(lines, extra_count))
                    if not trust_quotes:
                        _check_multiline_cells((row, line_number, line), dialect)
                yield row, line_number, line
                line_number += extra_count
            if line_number == offset:
                return
            continue
        line, line_number = next(lines), line_number + 1
        row = _split_malformed_line(line, line_number, dialect)
        if row[-1].startswith(dialect.quote) and not line.endswith(("\n", "\r")):
            message = f"unclosed quote on the last line, {line_number}"
            raise DataError(message, "check whether the file is truncated.", code="malformed-table")
        if not has_stray_quote and any(cell.startswith(dialect.quote) for cell in row):
            has_stray_quote = True
            sheet.add_note(f"read stray quotes as text, first on line {line_number}")
        yield row, line_number, line


def _get_frame_bytes(column_count: int) -> int:
    """A frame costs pandas time per column, so a wide table has larger frames."""
    return limits.MAX_ROW_BYTES * min(1 + column_count // 100, 16)


def _take_block(lines: Iterator[str], column_count: int) -> list[str]:
    block, length = [], 0
    while length < _get_frame_bytes(column_count) and (batch := list(islice(lines, 32))):
        block += batch
        length += sum(map(len, batch))
    return block


def _split_malformed_line(line: str, line_number: int, dialect: CsvDialect) -> list[str]:
    """Cells that are quoted correctly lose their quotes. Any other quote is text."""
    delimiter, quote = re.escape(dialect.delimiter), re.escape(dialect.quote)
    quoted_cell = rf" *{quote}((?:[^{quote}]|{quote}{quote})*){quote} *"
    pattern = rf"(?:{quoted_cell}|([^{delimiter}]*)){delimiter}"
    matches = re.findall(pattern, line.rstrip("\r\n") + dialect.delimiter)
    if any(len(raw) > 1 and raw[0] == raw[-1] == dialect.quote for _, raw in matches):
        message = f"line {line_number}, {quote_value(line.strip())}, has a quote in a quoted cell"
        raise DataError(message, _QUOTING_HINT, code="malformed-table")
    return [raw or cell.replace(dialect.quote * 2, dialect.quote) for cell, raw in matches]


def _check_multiline_cells(record: grid.SourceRecord, dialect: CsvDialect) -> None:
    """Two stray quotes can form a valid cell, each of whose lines is then a complete row."""
    (row, line_number, source), delimiter = record, dialect.delimiter

    def is_spaced(text: str) -> bool:
        return text.count(delimiter) == text.count(f"{delimiter} ")

    for index, cell in enumerate(row):
        is_prose = is_spaced(cell) and not is_spaced(source)
        if is_prose or delimiter not in cell or dialect.quote in cell:
            continue
        padded = f"{delimiter * index}{cell}{delimiter * (len(row) - 1 - index)}"
        counts = [line.count(delimiter) for line in re.split("[\r\n]+", padded)]
        # Two lines often fit by chance, so they count only if the closing quote is an inch mark.
        if set(counts) == {len(row) - 1} and len(counts) > (1 if cell[-1].isdigit() else 2):
            option = "tab" if delimiter == "\t" else quote_value(delimiter)
            raise DataError(
                f"a quote on line {line_number} encloses {len(counts)} lines that look like "
                f"rows: {quote_value(cell)}",
                f"if they are one cell, give --delimiter {option}; if not, {_QUOTING_HINT}",
                code="ambiguous-quoting",
            )


def _build_frames(rows: Iterable[Any], column_count: int) -> Iterator[pd.DataFrame]:
    """`rows` holds lists of cells, and the tables of `convert_block`."""
    tables, byte_count = [], 0
    for kind, group in groupby(rows, type):
        for table in _build_tables(group, column_count) if kind is list else group:
            tables.append(table)
            if (byte_count := byte_count + table.nbytes) >= _get_frame_bytes(column_count):
                yield pa.concat_tables(tables).combine_chunks().to_pandas()
                tables, byte_count = [], 0
    if tables:
        yield pa.concat_tables(tables).combine_chunks().to_pandas()


def _build_tables(rows: Iterator[list[str]], column_count: int) -> Iterator[pa.Table]:
    """An empty cell becomes null."""
    row_count = 1
    while texts := reduce(iadd, islice(rows, row_count), list[str]()):
        cells = pa.array(texts, pa.large_string())
        is_empty = compute.equal(cells, "").to_numpy(zero_copy_only=False)
        indexes = (np.arange(start, len(cells), column_count) for start in range(column_count))
        columns = [cells.take(pa.array(index, mask=is_empty[index])) for index in indexes]
        yield pa.table(columns, list(map(str, range(column_count))))
        # Scale row_count inversely with the row size, to bound memory.
        row_count = 1 + min(limits.MAX_ROW_BYTES * row_count // cells.nbytes, 256 * row_count)
