"""Fingerprint a block's logic, to detect stale rule statistics."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from rulewright.ruleset.ast import Block, RuleSet, Value
from rulewright.ruleset.syntax.printer import (
    format_conclusions,
    format_conditions,
    format_expression,
    format_notation,
    format_outcome,
    format_value,
)


def compute_fingerprint(ruleset: RuleSet, block: Block, covers_decisions: bool = False) -> str:
    """A short digest of everything that determines the rule statistics of `block`.

    It excludes rule ids, comments, reasons and the statistics themselves. With
    `covers_decisions`, it includes the statistics, scale and costs on which the label depends.
    """
    lines = _serialize_logic(ruleset, block, covers_decisions)
    return sha256("\n".join(lines).encode()).hexdigest()[:8]


def is_stale(ruleset: RuleSet, block: Block) -> bool:
    return block.counted is not None and block.counted != compute_fingerprint(ruleset, block)


def update_fingerprint(ruleset: RuleSet, name: str) -> RuleSet:
    """Mark the statistics of the block `name` as current."""
    blocks = [
        replace(block, counted=compute_fingerprint(ruleset, block)) if block.name == name else block
        for block in ruleset.blocks
    ]
    return replace(ruleset, blocks=tuple(blocks))


def _serialize_logic(ruleset: RuleSet, block: Block, covers_decisions: bool) -> Iterator[str]:
    names = ruleset.find_dependencies([block.name])
    for definition in ruleset.definitions:
        if definition.name in names:
            text = format_expression(definition.expression) + " optional" * definition.optional
            yield f"{format_value(definition.name)} = {text}"
            yield from sorted(
                _join_values(t.name, t.shape, *t.parameters) for t in definition.terms
            )
    for upstream in reversed(ruleset.blocks):
        if upstream.name in names:
            yield from _serialize_block(upstream, covers_decisions or upstream.name != block.name)
    for input_ in sorted(ruleset.inputs, key=lambda input_: input_.name):
        if input_.name in names:
            values = [format_value(value) for value in input_.type.values]
            ordered_values = values if input_.type.kind == "ordered" else sorted(values)
            notation = format_notation(input_.type.notation)
            notation += ["required"] * (ruleset.format > 1 and not input_.optional)
            yield " ".join([format_value(input_.name), *ordered_values, *notation])
            yield from sorted(_join_values(t.name, t.shape, *t.parameters) for t in input_.terms)


def _serialize_block(block: Block, covers_decisions: bool) -> Iterator[str]:
    yield f"{block.by} {_join_values(block.tnorm, block.floor, len(block.policies))}"
    texts = format_conditions(block)
    for rule in block.all_rules:
        tests = " and ".join(sorted([texts[id(c)] for c in rule.conditions]))
        yield f"{tests} then {format_conclusions(rule)}"
        # The label of an upstream block can depend on its confidences, weights and counts.
        if covers_decisions and block.by != "first":
            yield f"{_join_values(rule.confidence, rule.weight)} {format_outcome(rule.counts)}"
    if covers_decisions:
        yield _join_values(block.name, block.scale, *block.type.values)
        if block.offset:
            yield _join_values("offset", block.offset)
        yield from (_join_values(cost.actual, cost.decided, cost.amount) for cost in block.costs)


def _join_values(*values: Value | None) -> str:
    return " ".join(map(format_value, values))
