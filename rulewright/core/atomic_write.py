"""Atomic file writes: a failure leaves no partial file and preserves the existing one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulewright.core.errors import DataError


@contextmanager
def translate_write_errors(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """Raise an `OSError` as a `DataError` that names `path`. `None` is standard output."""
    try:
        yield
    except OSError as error:
        if path is None and isinstance(error, BrokenPipeError):
            raise  # The consumer, such as `head`, closed the pipe: exit without a message.
        name = "standard output" if path is None else path
        message = f"cannot write {name}: {error.strerror or error}"
        raise DataError(message, code="write-failed") from None


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the `with` block succeeds."""
    import shutil
    import tempfile

    with translate_write_errors(path):
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A pipe or device cannot be replaced, only written to.
            return
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".rulewright-", dir=target.parent) as directory:
            temporary_path = Path(directory, target.name)
            yield temporary_path
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)


def encode_content(content: str | bytes) -> bytes:
    # JSON input can contain a lone surrogate, which is written as its escape sequence.
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_text(path: str | os.PathLike[str], text: str | bytes) -> None:
    """Write `text` as UTF-8, or as it is if it is already encoded."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(encode_content(text))
