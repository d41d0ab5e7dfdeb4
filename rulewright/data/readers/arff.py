"""Weka's ARFF, dense or sparse. A nominal attribute stays a category, even if numeric."""

import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import pandas as pd

from rulewright.core.errors import DataError, quote_value
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers import sheet, text
from rulewright.data.readers.java_dates import compile_date_pattern

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_EPOCH = "1970-01-01T00:00:00"  # Weka stores a date as milliseconds since this time.

type TokenLines = Iterator[tuple[int, list[str]]]  # The number and tokens of each non-empty line.


class ArffAttribute(NamedTuple):
    name: str
    values: list[str]  # Empty unless it is nominal.
    parse_date: Callable[[str], str] | None = None  # Set if it declares a date pattern.
    default: str = "0"  # The value of an attribute that a sparse row omits.


def read_file(file: IO[bytes], read_options: ReadOptions) -> sheet.RawTable:
    lines = _tokenize_lines(file, read_options.encoding or text.detect_encoding(file))
    attributes: list[ArffAttribute] = []
    for line_number, tokens in lines:
        if tokens[0].lower() == "@data":
            break
        if tokens[0].lower() == "@attribute":
            while "{" in tokens and "}" not in tokens and (continuation := next(lines, None)):
                tokens += continuation[1]
            attributes.append(_parse_attribute(tokens, line_number))
            sheet.check_column_count(len(attributes))
    if not attributes:
        raise DataError("the file declares no @attribute", code="malformed-table")
    chunks = sheet.build_chunks(_parse_rows(lines, attributes), len(attributes))
    typed = (_apply_types(chunk, attributes) for chunk in chunks)
    return sheet.RawTable(
        [attribute.name for attribute in attributes], typed, SourceMetadata(is_text=True)
    )


def _tokenize_lines(file: IO[bytes], encoding: str) -> TokenLines:
    """A comment runs from any unquoted % to the end of the line."""
    for line_number, line in enumerate(text.read_lines(file, encoding), 1):
        if tokens := [token for token in _TOKEN.findall(line) if not token.startswith("%")]:
            yield line_number, tokens


def _unquote(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _parse_attribute(tokens: list[str], line_number: int) -> ArffAttribute:
    if len(tokens) < 3:
        message = f"line {line_number} declares an attribute without a type"
        raise DataError(message, code="malformed-table")
    name, kind, arguments = _unquote(tokens[1]), tokens[2].lower(), tokens[3:]
    if kind == "relational":
        message = f"unsupported relational attribute {quote_value(name)}"
        raise DataError(message, code="unsupported-construct")
    if kind == "{" and "}" in arguments:
        values = list(map(_unquote, arguments[: arguments.index("}")]))
        return ArffAttribute(name, values, default=next(iter(values), "0"))
    if kind == "date":
        pattern = " ".join(map(_unquote, arguments))
        parse_date = compile_date_pattern(pattern) if pattern else None
        return ArffAttribute(name, [], parse_date, default=_EPOCH)
    return ArffAttribute(name, [])


def _parse_rows(lines: TokenLines, attributes: list[ArffAttribute]) -> Iterator[list[str | None]]:
    for line_number, tokens in lines:
        is_sparse = tokens[0] == "{" and tokens[-1] == "}"
        tokens = tokens[1:-1] if is_sparse else tokens
        if "{" in tokens:
            message = f"line {line_number} has an unsupported instance weight"
            raise DataError(message, code="unsupported-construct")
        row = [None if token == "?" else _unquote(token) for token in tokens]
        if is_sparse:
            sparse_values = dict(zip(row[::2], row[1::2], strict=False))
            row = [sparse_values.pop(str(i), a.default) for i, a in enumerate(attributes)]
            row += [*sparse_values.values(), *[None] * (len(tokens) % 2)]  # Surplus tokens.
        if len(row) != len(attributes):
            message = f"line {line_number} has {len(row)} values, expected {len(attributes)}"
            raise DataError(message, code="malformed-table")
        yield row


def _apply_types(chunk: pd.DataFrame, attributes: list[ArffAttribute]) -> pd.DataFrame:
    for index, (name, values, parse_date, _) in enumerate(attributes):
        if values:
            if undeclared := set(chunk[index].dropna()) - set(values):
                message = (
                    f"{quote_value(name)} has the undeclared value {quote_value(min(undeclared))}"
                )
                raise DataError(message, code="invalid-value")
            chunk[index] = pd.Categorical(chunk[index], list(dict.fromkeys(values)))
        elif parse_date:
            texts = set(chunk[index].dropna()) - {_EPOCH}
            iso_texts = {value: parse_date(value) for value in texts} | {_EPOCH: _EPOCH}
            chunk[index] = chunk[index].map(iso_texts)
    return chunk
