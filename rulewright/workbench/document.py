"""The rule file on disk: detect a concurrent change, and replace the file without loss."""

from collections import Counter
from hashlib import sha256
from pathlib import Path

from rulewright.api.rewriting import check_rewritable
from rulewright.core.atomic_write import encode_content, replace_atomically
from rulewright.core.errors import DataError, OptionError
from rulewright.core.file_formats import get_format
from rulewright.ruleset.checksum import list_comments
from rulewright.runtime import Engine, load


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read_bytes(self) -> bytes | None:
        try:
            return self.path.read_bytes() if self.path.is_file() else None
        except OSError:
            return None

    def compute_digest(self) -> str | None:
        """`None` if the file is absent or unreadable."""
        return None if (content := self.read_bytes()) is None else sha256(content).hexdigest()

    def load(self) -> tuple[Engine, str | None]:
        """The rules, and the digest of the content that they were loaded from."""
        digest = self.compute_digest()  # First, so that a write in between counts as a change.
        return load(self.path), digest

    def read_rule_text(self) -> str | None:
        """The text as written, or `None` if the file is in another format."""
        if get_format(self.path) not in (None, "rules") or (content := self.read_bytes()) is None:
            return None
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def is_rewritable(self) -> bool:
        """False for a workbook or DMN file that holds more than the rules."""
        try:
            if self.path.exists():
                check_rewritable(self.path, force=False)
        except OptionError:
            return False
        return True

    def write(self, engine: Engine, expected_digest: str | None) -> tuple[Engine, str]:
        """Replace the file if it still has `expected_digest`. Returns what `load` would."""
        self._check_unchanged(expected_digest)
        if self.path.exists():
            check_rewritable(self.path, force=False)
        content = engine.format_for_path(self.path)
        if isinstance(content, str) and b"\r\n" in (self.read_bytes() or b""):
            content = content.replace("\n", "\r\n")
        with replace_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(encoded := encode_content(content))
            self._check_comments(engine, saved := load(temporary_path))
            self._check_unchanged(expected_digest)  # Again, immediately before the rename.
        return saved, sha256(encoded).hexdigest()

    def _check_unchanged(self, expected_digest: str | None) -> None:
        if self.path.exists() and self.compute_digest() != expected_digest:
            message = f"{self.path.name} was changed by another program"
            raise DataError(message, "merge the two versions first.", code="changed-on-disk")

    def _check_comments(self, engine: Engine, saved: Engine) -> None:
        expected, actual = (
            Counter(map(str.strip, [*list_comments(e.ruleset), *e.ruleset.closing_comments]))
            for e in (engine, saved)
        )
        if expected - actual:
            message = f"the format of {self.path.name} cannot hold all the comments"
            raise DataError(message, "download the rules instead.", code="output-conflict")
