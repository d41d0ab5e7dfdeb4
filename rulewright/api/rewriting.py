"""Check whether a rule file can be rewritten in place without loss."""

from pathlib import Path

from rulewright.core.errors import OptionError
from rulewright.core.file_formats import FOREIGN_FORMATS, RULE_FORMATS, check_suffix, get_format
from rulewright.runtime import load


def check_rewritable(path: Path, force: bool) -> None:
    """Reject writing rules over a file whose notes, formatting or diagram would be lost."""
    check_suffix(path, *RULE_FORMATS)
    if not force and get_format(path) in FOREIGN_FORMATS and not is_standard_layout(path):
        message = f"{path} was saved by another program, and its notes and layout would be lost"
        hint = "write to another file with --output, or add --force to replace it."
        raise OptionError(message, hint, code="output-conflict")


def is_standard_layout(path: Path) -> bool:
    """Whether saving the rules of `path` again would leave it unchanged."""
    content = load(path).format_for_path(path)
    if isinstance(content, str):  # Text mode, so that CR LF makes no difference.
        return content == path.read_text(encoding="utf-8", errors="replace")
    return content == path.read_bytes()
