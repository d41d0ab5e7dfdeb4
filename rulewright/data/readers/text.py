"""Detect the encoding of a text file, and decode it to lines."""

import io
from collections.abc import Iterator
from typing import IO

import chardet

from rulewright.core.errors import DataError
from rulewright.data import limits

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_BLOCK_SIZE = 1 << 16


def detect_encoding(file: IO[bytes]) -> str:
    """The sample is the first block that is not ASCII, since ASCII fits every candidate."""
    file.seek(0)
    sample = b""
    while sample.isascii() and b"\0" not in sample and (block := file.read(_BLOCK_SIZE)):
        sample = block if b"\0" in block else block + file.readline(limits.MAX_ROW_BYTES)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        message = "not a text file"
        raise DataError(message, "if it is one, specify --encoding.", code="invalid-encoding")
    return encoding


class _NonClosingTextWrapper(io.TextIOWrapper):
    def close(self) -> None:
        """The caller that opened the binary file closes it."""


def read_lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    """The lines from the start of `file`, with their line ends. Their length is bounded."""
    file.seek(0)
    stream, line_count = _NonClosingTextWrapper(file, encoding, newline=""), 0
    while block := stream.read(_BLOCK_SIZE):
        block += stream.readline(limits.MAX_ROW_BYTES)
        block = block if line_count else block.removeprefix("\ufeff")
        lines = io.StringIO(block, newline="").readlines()
        line_count += len(lines)
        if lines and len(lines[-1]) >= limits.MAX_ROW_BYTES:
            message = f"line {line_count} is longer than {limits.MAX_ROW_BYTES >> 20} MB"
            raise DataError(message, code="limit-exceeded")
        yield from lines
