"""The destination of a command that changes a rule file: `--write` or `--output`."""

from pathlib import Path

from rulewright.api.rewriting import check_rewritable
from rulewright.cli.overwrite import check_rule_output
from rulewright.cli.paths import check_output_path
from rulewright.core.errors import OptionError


def resolve_destination(
    rules: Path, data: Path, output: Path | None, write: bool, force: bool
) -> Path | None:
    """Check the flags before any work, and return the file to write, if any."""
    if write and output:
        message = "--write and --output are mutually exclusive"
        raise OptionError(message, "give one of them.", code="conflicting-options")
    check_output_path(output, data)
    check_rule_output(output, force, rules)
    if write:
        check_rewritable(rules, force)
    return rules if write else output
