"""JSON Lines: an object on each line. A key that a line lacks is a missing value there."""

import json
from collections.abc import Callable, Iterator
from typing import IO, Any

from rulewright.core.errors import DataError, quote_value
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers import audit_log, sheet, text


def read_file(file: IO[bytes], read_options: ReadOptions) -> sheet.RawTable:
    encoding = read_options.encoding or text.detect_encoding(file)
    keys: dict[str, Any] = {}
    logged_keys: dict[str, Any] = {}
    malformed = sheet.MalformedRows()

    def check_has_records(error: DataError) -> None:
        if not keys:
            raise error

    def report_line(error: DataError) -> None:
        if not malformed.is_tolerated:
            raise error
        malformed.messages.append(error.message)

    # Any line may add a key, so the file is read twice.
    for data, logged in _parse_records(file, encoding, check_has_records):
        keys |= data
        logged_keys |= logged
        sheet.check_column_count(len(keys) + len(logged_keys))
    if not keys:
        raise DataError("the file is empty", code="empty-table")
    header = [*keys, *(audit_log.name_logged_column(key, keys) for key in logged_keys)]
    rows = (
        [*map(data.get, keys), *map(logged.get, logged_keys)]
        for data, logged in _parse_records(file, encoding, report_line)
    )
    chunks = sheet.build_chunks(rows, len(header))
    table = sheet.RawTable(header, chunks, SourceMetadata(), malformed_rows=malformed)
    if outputs := [quote_value(key) for key in logged_keys if key != "time" and key not in keys]:
        table.add_note(f"{', '.join(outputs)}: the audit log's decisions, not actual outcomes")
    return table


def _parse_records(
    file: IO[bytes], encoding: str, on_error: Callable[[DataError], None]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for line_number, line in enumerate(text.read_lines(file, encoding), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError, RecursionError:
            record = None
        if isinstance(record, dict):
            yield audit_log.split_record(record)
        else:
            hint = 'JSON Lines has one complete object on each line, like {"age": 31}.'
            message = f"line {line_number} is not a JSON object"
            on_error(DataError(message, hint, code="malformed-table"))
