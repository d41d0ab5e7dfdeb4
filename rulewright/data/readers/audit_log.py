"""Flatten the entries of an audit log to rows: inputs, added keys, the time and the outputs."""

from collections.abc import Container
from typing import Any

_REQUIRED_KEYS = {"format", "sha256", "inputs", "outputs"}
_ENTRY_KEYS = _REQUIRED_KEYS | {
    *("time", "ruleset", "label", "confidence", "rules", "codes", "reasons", "notes")
}


def split_record(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data of a record, and its logged results. Only an audit entry has the latter."""
    is_entry = record.keys() >= _REQUIRED_KEYS and all(
        isinstance(record[key], dict) for key in ("inputs", "outputs")
    )
    if not is_entry:
        return record, {}
    added = {key: value for key, value in record.items() if key not in _ENTRY_KEYS}
    return record["inputs"] | added, record["outputs"] | {"time": record.get("time")}


def name_logged_column(key: str, data_keys: Container[str]) -> str:
    """An actual outcome that was added to the entries takes precedence over the logged one."""
    return f"logged_{key}" if key in data_keys else key
