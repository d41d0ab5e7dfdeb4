"""Decode the variables of a chunk into outputs and notes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Type
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.notes import (
    create_conflict_template,
    create_open_template,
    list_required_sources,
)
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.array.activations import Activations
from rulewright.runtime.backends.array.blocks import BatchBlockEvaluator, BlockResults
from rulewright.runtime.backends.notes import is_missing_source


def decode_column(value_type: Type, slot: Array) -> Array:
    """Floats for a number. Classes keep a numeric or boolean dtype unless one is missing."""
    if value_type.kind in ("number", "integer"):
        return slot
    if not value_type.is_discrete:
        distinct, indices = np.unique(slot, return_inverse=True)
        values = [input_parsing.decode_value(value_type, value) for value in distinct.tolist()]
        return _create_objects(values).take(indices)
    classes = list(value_type.values)
    if all(isinstance(label, int | float) for label in classes) and slot.min(initial=0) >= 0:
        numbers = np.array(classes)
        if repr(numbers.tolist()) == repr(classes):  # The conversion is lossless.
            return numbers.take(slot, mode="clip")
    return _create_objects([*classes, None, None]).take(slot)  # MISSING indexes from the end.


def decode_collection(values: tuple[Any, ...], activations: Activations, counts: Array) -> Array:
    """For each row, the tuple of its fired rules' `values`; None if its count is missing."""
    patterns, indices = _find_fired_patterns(activations, len(values))
    tuples = _create_objects([tuple(values[rule] for rule in rules) for rules in patterns])
    return np.where(np.isnan(counts), np.array(None), tuples.take(indices))


def iterate_notes(
    lowering: Lowering, evaluator: BatchBlockEvaluator, results: BlockResults, slots: list[Array]
) -> Iterator[tuple[Array, str]]:
    """The rows in which a block gave no decision for a reason, and the note for each."""
    block, outcomes = evaluator.block, results.deciding_rules
    is_open = outcomes >= evaluator.program.undecided_policy_index
    for outcome in np.unique(outcomes[is_open]).tolist():
        rule, rows = evaluator.outcomes[outcome], np.flatnonzero(outcomes == outcome)
        names = list_required_sources(lowering, block, rule)
        in_policy = rule in block.policies
        masks = [
            is_missing_source(lowering, n, slots[lowering.slots[n]][rows], in_policy) for n in names
        ]
        patterns, indices = group_columns(np.array(masks, bool).reshape(len(names), rows.size))
        for index, pattern in enumerate(patterns):
            missing_names = [names[position] for position in pattern]
            yield (
                rows[indices == index],
                create_open_template(lowering, block, rule).format(missing_names),
            )
    if evaluator.program.hit_policy.is_exclusive and results.activations:
        patterns, indices = _find_fired_patterns(results.activations, len(block.rules))
        is_tried = outcomes <= evaluator.program.default_index
        for index, pattern in enumerate(patterns):
            if len(pattern) > 1:
                note = create_conflict_template(block).format([block.rules[r].id for r in pattern])
                yield np.flatnonzero(is_tried & (indices == index)), note


def _find_fired_patterns(
    activations: Activations, rule_count: int
) -> tuple[list[list[int]], Array]:
    table = np.zeros((rule_count, activations.row_count), bool)
    table[activations.entries.rules, activations.entries.rows] = True
    return group_columns(table)


def group_columns(table: Array) -> tuple[list[list[int]], Array]:
    """The distinct columns of a boolean table as lists of true rows, and each column's index."""
    if not len(table):
        return [[]], np.zeros(table.shape[1], np.intp)
    packed = np.ascontiguousarray(np.packbits(table, axis=0).T)
    keys = packed.view(f"S{packed.shape[1]}" if len(table) > 8 else np.uint8).ravel()
    _, first_columns, indices = np.unique(keys, return_index=True, return_inverse=True)
    return [np.flatnonzero(table[:, column]).tolist() for column in first_columns], indices


def _create_objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))
