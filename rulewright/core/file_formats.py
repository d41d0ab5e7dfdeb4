"""Map file suffixes to formats, so that no file is written under another format's suffix."""

import os
from pathlib import Path

from rulewright.core.errors import OptionError

# Other programs edit these, and store more than the rules in them: notes, styles, diagrams.
FOREIGN_FORMATS = ("xlsx", "dmn")
RULE_FORMATS = ("rules", "json", "yaml", *FOREIGN_FORMATS)
_SUFFIXES = {
    "rules": ".rules",
    "json": ".json",
    "yaml": ".yaml .yml",
    "xlsx": ".xlsx",
    "dmn": ".dmn",
    "python": ".py",
    "javascript": ".mjs .js",
    "typescript": ".mts .ts",
    "sql": ".sql",
    "pmml": ".pmml .xml",
    "html": ".html .htm",
    "dot": ".dot .gv",
    "mermaid": ".mmd .mermaid",
    "table": ".csv .tsv .jsonl .ndjson .parquet",
    "unsupported": ".xlsm .xlsb .xls .ods .arff .feather .arrow .orc .avro .db .sqlite .pkl"
    " .pickle .joblib .onnx .toml .pdf .doc .docx .odt .pptx .rtf .png .jpg .jpeg .gif .svg .zip"
    " .gz .bz2 .xz .zst .tar .7z",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def get_format(path: str | os.PathLike[str] | None) -> str | None:
    """The format that the suffix of `path` implies; `None` for a generic one such as `.txt`."""
    return _FORMATS.get(Path(path or "").suffix.lower())


def is_spreadsheet(path: str | os.PathLike[str]) -> bool:
    """Whether rules at `path` are decision tables. Only .xlsx is also written."""
    return Path(path).suffix.lower() in (".xlsx", ".xlsm", ".ods", ".csv", ".tsv")


def check_suffix(path: str | os.PathLike[str] | None, *formats: str) -> None:
    """Raise `OptionError` if the suffix of `path` implies a format that is not in `formats`."""
    if path is None or (implied := get_format(path)) in (None, *formats):
        return
    suffixes = [_SUFFIXES.get(name, ".txt").split()[0] for name in formats]
    hint = f"use the suffix {' or '.join(suffixes)}"
    if implied == "json" and "text" in formats:
        hint += ", or add --json"
    elif implied in ("python", "javascript", "sql", "pmml") and "rules" in formats:
        hint += f", or run `rulewright export --to {implied}`"
    message = f"cannot write {formats[0]} output to {path}: {Path(path).suffix} is another format"
    raise OptionError(message, f"{hint}.", code="suffix-mismatch")
