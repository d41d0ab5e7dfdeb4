"""Convert a block of regular lines to columns with Arrow, without a Python object per cell."""

from collections.abc import Sequence

import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from rulewright.data.readers.dialect import CsvDialect


def convert_block(lines: list[str], dialect: CsvDialect, header: Sequence[str]) -> pa.Table | None:
    """`None` unless each line is one well-formed data row."""
    if len(header) < 2 or dialect.escape or not lines:
        return None
    delimiter, quote = (rf"\x{ord(char):02x}" for char in (dialect.delimiter, dialect.quote))
    cell = f"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{delimiter}][^{delimiter}]*)?"
    texts = pa.array(lines, pa.large_string())
    for pattern in (rf"^{cell}(?:{delimiter}{cell})*\r?\n?$", rf"[^{delimiter}{quote}\s\pZ\pC]"):
        if not compute.all(compute.match_substring_regex(texts, pattern)).as_py():
            return None
    names = list(map(str, range(len(header))))
    content = texts.buffers()[2]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=content.size, column_names=names),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter, quote_char=dialect.quote),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # A row has the wrong column count.
        return None
    second_cells = compute.utf8_trim_whitespace(table[1].fill_null(""))
    may_be_header = compute.is_in(second_cells, pa.array([name.strip() for name in header]))
    return None if compute.any(may_be_header).as_py() else table
