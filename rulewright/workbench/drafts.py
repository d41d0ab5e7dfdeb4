"""Persist unsaved work in the user's state directory, so that it outlives the process."""

import json
import os
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from rulewright.core.atomic_write import translate_write_errors, write_text


class Draft(NamedTuple):
    base_text: str  # The saved version that the edits started from.
    base_digest: str | None
    text: str
    invalid_text: str | None  # The content of the text view, if it does not parse.


def get_draft_directory() -> Path:
    configured = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(configured or Path.home() / ".local" / "state", "rulewright", "drafts")


class DraftStore:
    """Each process has its own draft file, so two that edit one rule file lose nothing."""

    def __init__(self, rule_path: Path) -> None:
        self._prefix = sha256(os.fsencode(rule_path.resolve())).hexdigest()[:16]
        self._path = get_draft_directory() / f"{self._prefix}-{secrets.token_hex(4)}.json"

    def claim_latest(self) -> Draft | None:
        """Take ownership of the most recent draft of the rule file."""
        with suppress(OSError, ValueError, TypeError):
            paths = self._path.parent.glob(f"{self._prefix}-*.json")
            latest = max(paths, key=lambda path: path.stat().st_mtime_ns)
            draft = Draft(**json.loads(latest.read_bytes()))
            latest.replace(self._path)
            return draft
        return None

    def write(self, draft: Draft) -> None:
        with translate_write_errors(self._path):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(self._path, json.dumps(draft._asdict()))

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()
