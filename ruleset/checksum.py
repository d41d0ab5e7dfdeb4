"""Record a checksum in the `compiled` header, and detect edits made after the compile."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

from rulewright.ruleset.ast import Block, RuleSet, Value
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.syntax.printer import format_conditions, format_outcome, format_ruleset

ARCHIVE_PREFIX = " replaced "  # Starts the comment in which `--keep` preserves a rule.
GENERATED_ID = re.compile(r"[FRS][0-9]+")


def add_header_entries(ruleset: RuleSet, entries: Mapping[str, Value]) -> RuleSet:
    return replace(ruleset, compiled=tuple({**dict(ruleset.compiled), **entries}.items()))


def add_checksum(ruleset: RuleSet, block_name: str) -> RuleSet:
    """The checksum has two parts: the logic of the learned block, and the whole file."""
    block = next(block for block in ruleset.blocks if block.name == block_name)
    checksum = f"{_hash_logic(block)}-{_hash_file(ruleset)}"
    return add_header_entries(_remove_checksum(ruleset), {"checksum": checksum})


def matches_checksum(ruleset: RuleSet) -> bool:
    return str(dict(ruleset.compiled).get("checksum")).endswith(_hash_file(ruleset))


def is_compiler_output(ruleset: RuleSet) -> bool:
    """Whether `ruleset` has no hand-written content, so that a compile can regenerate it."""
    header = dict(ruleset.compiled)
    if "checksum" in header:
        return "kept" not in header and matches_checksum(ruleset)
    return {"method", "data"} <= header.keys() and not _has_visible_edits(ruleset)


def has_edited_rules(ruleset: RuleSet, block: Block) -> bool:
    """Whether a condition or conclusion of `block`, excluding policies, was edited."""
    if (checksum := dict(ruleset.compiled).get("checksum")) is not None:
        return not str(checksum).startswith(_hash_logic(block))
    return not ruleset.compiled or block.counted is None or is_stale(ruleset, block)


def list_comments(ruleset: RuleSet) -> list[str]:
    """The comments of all declarations; closing comments belong to none."""
    declarations: list[Any] = [ruleset, *ruleset.dropped, *ruleset.inputs, *ruleset.blocks]
    declarations += [term for input_ in ruleset.inputs for term in input_.terms]
    declarations += [cost for block in ruleset.blocks for cost in block.costs]
    declarations += [*ruleset.rules(), *ruleset.examples]
    comments = (c for node in declarations for c in (*node.comments.above, node.comments.beside))
    return [comment for comment in comments if comment is not None]


def _remove_checksum(ruleset: RuleSet) -> RuleSet:
    return replace(ruleset, compiled=tuple(e for e in ruleset.compiled if e[0] != "checksum"))


def _hash_file(ruleset: RuleSet) -> str:
    return _hash_lines([format_ruleset(_remove_checksum(ruleset))])[:8]


def _hash_logic(block: Block) -> str:
    texts = format_conditions(block)
    return _hash_lines(
        f"{sorted(texts[id(c)] for c in rule.conditions)} {format_outcome(rule.then)}"
        for rule in block.all_rules[len(block.policies) :]
    )[:4]


def _hash_lines(lines: Iterable[str]) -> str:
    return sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()


def _has_visible_edits(ruleset: RuleSet) -> bool:
    """For a file without a checksum: whether it has content that the compiler never emits."""
    block, inputs = ruleset.answer, ruleset.inputs
    return bool(
        len(ruleset.blocks) > 1
        or has_edited_rules(ruleset, block)
        or block.policies
        or ruleset.examples
        or ruleset.closing_comments
        or list_comments(ruleset)
        or any(input_.fixed for input_ in inputs)
        or {input_.name for input_ in inputs} != block.names
        or any(rule.because or rule.code for rule in block.all_rules)
        or not all(GENERATED_ID.fullmatch(rule.id) for rule in block.rules)
    )
