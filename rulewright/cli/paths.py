"""Check that an output path is writable and is not one of the inputs."""

import os
import sys
from pathlib import Path

from rulewright.core.errors import DataError, OptionError


def check_output_path(output: Path | None, *other_paths: Path | None) -> None:
    """Require that the directory of `output` exists, and that it is none of `other_paths`."""
    if output is None:
        return
    if not os.path.isdir(output.parent):  # noqa: PTH112 (Path.is_dir raises on odd names.)
        message = f"cannot write {output}: there is no directory {output.parent}"
        raise DataError(message, code="write-failed")
    for other_path in filter(None, other_paths):
        if _is_same_file(output, Path(other_path)):
            raise build_overwrite_error(other_path)


def build_overwrite_error(description: object) -> OptionError:
    message = f"the output would overwrite {description}"
    return OptionError(message, "choose another name.", code="output-conflict")


def _is_same_file(output: Path, other_path: Path) -> bool:
    try:
        stat_result = os.fstat(sys.stdin.fileno()) if str(other_path) == "-" else other_path.stat()
        return output.is_file() and os.path.samestat(output.stat(), stat_result)
    except OSError, ValueError:
        return os.path.realpath(output) == os.path.realpath(other_path)
