"""Check `--output` before any work: its suffix, and the file that it would replace."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from rulewright.api.rewriting import check_rewritable, is_standard_layout
from rulewright.cli.parameters import declare_switch
from rulewright.cli.paths import build_overwrite_error, check_output_path
from rulewright.core.errors import OptionError, RulewrightError
from rulewright.core.file_formats import RULE_FORMATS, check_suffix, get_format
from rulewright.ruleset.ast import Block, Rule, RuleSet
from rulewright.ruleset.checksum import (
    ARCHIVE_PREFIX,
    is_compiler_output,
    list_comments,
    matches_checksum,
)
from rulewright.runtime import load

ForceFlag = Annotated[
    bool, declare_switch("--force", "Replace the output even if it is hand-written or edited.")
]


def check_result_output(output: Path | None, output_format: str, *inputs: Path | None) -> None:
    """Validate `output` for a result that must replace neither `inputs` nor a rule file."""
    check_output_path(output, *inputs)
    check_suffix(output, output_format)
    check_not_rule_file(output)


def check_not_rule_file(output: Path | None) -> None:
    # Almost any CSV file loads as a decision table, including earlier predictions.
    if output and get_format(output) != "table" and _has_content(output) and _try_load(output):
        raise build_overwrite_error(f"the rule file {output}")


def check_rule_output(
    output: Path | None, force: bool, source: object = None, hint: str = ""
) -> None:
    """Reject an `output` with hand-written content that the rule file `source` lacks."""
    check_suffix(output, *RULE_FORMATS)
    if output is None or force or not _has_content(output):
        return
    existing = _try_load(output)
    if existing:
        check_rewritable(output, force)
    if existing and is_compiler_output(existing):
        return
    original = isinstance(source, str | Path) and load(source).ruleset
    if existing and original and _is_derived(existing, original):
        return
    state = "is hand-written or edited" if existing else "is not a valid rule file"
    message = f"{output} {state}, and its content would be lost"
    raise OptionError(message, f"{hint}add --force to replace it.", code="output-conflict")


def is_outdated_export(output: Path | None, source: Path) -> bool:
    """Whether `output` is a generated copy of the same rule set that `source` supersedes."""
    if not (output and _has_content(output) and (existing := _try_load(output))):
        return False
    is_older = output.stat().st_mtime_ns < source.stat().st_mtime_ns
    return existing.name == load(source).ruleset.name and (
        _is_unedited_dmn(output) or (is_older and is_standard_layout(output))
    )


def _is_unedited_dmn(path: Path) -> bool:
    """A DMN import does not restore the exported rules, so only the checksum can tell."""
    if get_format(path) != "dmn":
        return False
    from rulewright.ruleset.formats.dmn.checksum import has_valid_checksum

    return has_valid_checksum(path.read_text(encoding="utf-8", errors="replace"))


def _has_content(path: Path) -> bool:
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113 (No error on odd names.)


def _try_load(path: Path) -> RuleSet | None:
    try:
        return load(path).ruleset
    except RulewrightError:
        return None


def _is_derived(existing: RuleSet, source: RuleSet) -> bool:
    """Whether `existing` is a recount of `source`, or an unedited `compile --keep` of it."""
    if _strip_statistics(existing) == _strip_statistics(source):
        return True
    is_unedited = matches_checksum(existing)
    return is_unedited and _collect_kept_parts(existing) <= _collect_kept_parts(source)


def _collect_kept_parts(ruleset: RuleSet) -> set[object]:
    return {
        *(part for block in ruleset.blocks for part in (block.name, *block.policies)),
        *(_strip_statistics(ruleset).blocks[:-1]),
        *((declaration.name, "fixed") for declaration in ruleset.inputs if declaration.fixed),
        *(text for rule in ruleset.rules() for text in (rule.because, rule.code) if text),
        *ruleset.examples,
        *list_comments(ruleset),
        *(text for text in ruleset.closing_comments if not text.startswith(ARCHIVE_PREFIX)),
    }


def _strip_statistics(ruleset: RuleSet) -> RuleSet:
    """Remove the fields that `recount` rewrites."""

    def strip_rule(rule: Rule) -> Rule:
        return replace(rule, confidence=None, support=None, counts=(), spread=None)

    def strip_block(block: Block) -> Block:
        return replace(
            block,
            rules=tuple(map(strip_rule, block.rules)),
            policies=tuple(map(strip_rule, block.policies)),
            default=block.default and strip_rule(block.default),
            counted=None,
        )

    return replace(ruleset, blocks=tuple(map(strip_block, ruleset.blocks)), compiled=())
