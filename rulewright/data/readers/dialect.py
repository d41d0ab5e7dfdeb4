"""The dialect of a delimited file.

CleverCSV detects it. It does not model decimal commas or alignment with spaces, so those two
layouts are recognized here.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from clevercsv import Detector
from clevercsv.dialect import SimpleDialect

from rulewright.core.errors import DataError, quote_value
from rulewright.core.value_parsing import NUMERAL
from rulewright.data.read_options import SPACES_DELIMITER

_DELIMITERS = ",;\t|"
_SAMPLE_LENGTH = 50_000
_DECIMAL_COMMA = re.compile(r"(?<![\d,])[\d.]*\d,\d+(?![\d,.])")
# A cell of an aligned table: one word, or words with single spaces between them.
_CELL_PATTERNS = (r'"[^"]*"|\S+', r"\S+(?: \S+)*")


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str
    quote: str
    escape: str | None
    cell_pattern: str | None = None  # Set if runs of spaces separate the cells.
    notes: tuple[str, ...] = ()


def detect_dialect(lines: Sequence[str], delimiter: str | None) -> CsvDialect:
    """`lines` are the first lines of the file. `delimiter` is the user's option."""
    lines = [line for line in lines if line.strip()]
    if delimiter == SPACES_DELIMITER:
        return CsvDialect("\t", '"', None, _choose_cell_pattern(lines)[0])
    sample = "".join(lines)[:_SAMPLE_LENGTH].replace("\0", "")
    candidates = [delimiter] if delimiter else _list_header_delimiters(lines)
    detected = Detector().detect(sample, delimiters=candidates or _DELIMITERS)
    detected = detected or SimpleDialect("", "", "")  # A tie.
    escape = "\\" if detected.escapechar == "\\" and '\\"' in sample else None
    # Apostrophes around a few values are text, and a sample without quotes rules none out.
    splits_only_with_quotes = detected.delimiter and not candidates
    is_single_quoted = detected.quotechar == "'" and ("'" in lines[0] or splits_only_with_quotes)
    quote = "'" if is_single_quoted and '"' not in sample else '"'
    if delimiter is None:
        if len(candidates) > 1 and not detected.delimiter:
            message = "more than one delimiter fits the rows"
            raise DataError(message, "give --delimiter.", code="ambiguous-delimiter")
        delimiter = detected.delimiter or "".join(candidates)
        delimiter = _resolve_decimal_commas(lines) if delimiter == "," else delimiter
        if pattern := _detect_alignment(lines, delimiter):
            note = 'split the lines at spaces; if the table has one column, give --delimiter ","'
            return CsvDialect("\t", '"', None, pattern, () if delimiter else (note,))
    if not delimiter and any("," in line and quote not in line for line in lines):
        note = (
            "read one column whose cells contain commas; if they separate cells, give --delimiter"
        )
        return CsvDialect(";", quote, escape, notes=(note,))
    return CsvDialect(delimiter or ",", quote, escape)


def _list_header_delimiters(lines: Sequence[str]) -> list[str]:
    """Delimiters that give the first row and most rows the same column count, above 1."""
    delimiters = []
    for delimiter in _DELIMITERS:
        lengths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
        if lengths and lengths[0] > 1 and lengths.count(lengths[0]) > len(lengths) / 2:
            delimiters.append(delimiter)
    return delimiters


def _resolve_decimal_commas(lines: Sequence[str]) -> str:
    """The delimiter if the commas in the data rows are decimal marks: "" for a single column."""
    rows = [line for line in lines if _DECIMAL_COMMA.search(line)]
    if not rows or any("," in _DECIMAL_COMMA.sub("", row) for row in rows):
        return ","
    header = lines[max(lines.index(rows[0]) - 1, 0)]
    for delimiter in _DELIMITERS[1:]:
        if all(0 < row.count(delimiter) == header.count(delimiter) for row in rows):
            return delimiter
    if "," not in header:
        return ""
    if header.count(", ") == header.count(",") and not any(", " in line for line in rows):
        message = (
            f"the comma in {quote_value(rows[0].strip())} could be the delimiter or a decimal mark"
        )
        hint = 'give --delimiter "," or, for decimal commas, --delimiter ";" or --delimiter spaces.'
        raise DataError(message, hint, code="ambiguous-delimiter")
    return ","


def _detect_alignment(lines: Sequence[str], delimiter: str) -> str | None:
    """The cell pattern, if spaces separate cells that `delimiter` leaves together."""
    if delimiter not in ("", "\t") or not lines:
        return None
    pattern, agreement = _choose_cell_pattern(lines)
    run = r"\d {2,}[-.\d]" if delimiter else r"\S {2,}\S"
    run_count = sum(re.search(run, line) is not None for line in lines)
    if delimiter:
        return pattern if agreement == 1 and run_count == len(lines) else None
    has_runs = run_count > len(lines) / 2
    # Up to three words with single spaces, as in "1498 CC" or "5 Jan 2024", can be one value.
    words = lines[-1].replace(",", ".").split()
    is_row = len(words) > 3 and any(re.fullmatch(NUMERAL, word) for word in words)
    is_aligned = agreement > 0.5 if has_runs else agreement == 1 and (is_row or run_count > 0)
    return pattern if is_aligned else None


def _choose_cell_pattern(lines: Sequence[str]) -> tuple[str, float]:
    """The pattern that gives most lines the same width above 1, and the fraction of those lines."""

    def measure_agreement(pattern: str) -> float:
        lengths = Counter(len(re.findall(pattern, line)) for line in lines)
        return max((n / len(lines) for length, n in lengths.items() if length > 1), default=0)

    pattern = max(_CELL_PATTERNS, key=measure_agreement)
    return pattern, measure_agreement(pattern)
