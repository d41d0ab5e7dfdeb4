"""The entry point of the exports: from the variables of their generated code to an explanation."""

from collections.abc import Sequence
from typing import Any

from rulewright.core.errors import format_unseen_note
from rulewright.ruleset.explain.plan.blocks import BlockPlan, FilePlan
from rulewright.ruleset.explain.portable.explanation import (
    create_outline,
    list_derivations,
    serialize_trace,
)
from rulewright.ruleset.explain.portable.outline import render_outline
from rulewright.ruleset.explain.portable.reasons import chain_reasons, rank_all_reasons
from rulewright.ruleset.explain.portable.record_values import BlockState, EncodedRecord
from rulewright.ruleset.explain.portable.trace import trace_block
from rulewright.ruleset.ir.hit_policies import AGGREGATED


def explain_variables(
    plan: FilePlan,
    raw_values: Sequence[Any],
    block_notes: Sequence[str],
    slots: list[Any],
    blocks: Sequence[Any],
) -> dict[str, Any]:
    """The response of the server's `/explain`. `blocks` has the arguments of `_create_state`."""
    states = [_create_state(block, *blocks[block.index]) for block in plan.blocks]
    record = EncodedRecord(slots, {}, states)
    inputs = [value for value in plan.inputs if record.is_unseen(value)]
    record.unseen = {value.variable: str(raw_values[value.slot]) for value in inputs}
    notes = [format_unseen_note(value.variable, raw_values[value.slot]) for value in inputs]
    notes.extend(block_notes)
    steps = [trace_block(block, record) for block in plan.blocks]
    rankings = rank_all_reasons(steps)
    reasons = chain_reasons(steps, rankings, plan.definitions)
    derivations = list_derivations(steps, rankings, plan.definitions)
    answer = steps[-1].to_dict()
    return {
        "label": answer["label"],
        "confidence": answer["confidence"],
        "probabilities": answer["probabilities"],
        "rules": list(steps[-1].rules),
        "notes": notes,
        "outputs": {output.variable: record.to_json(output) for output in plan.outputs},
        **serialize_trace(steps, rankings, reasons, derivations),
        "text": render_outline(create_outline(steps, rankings, derivations, notes)),
    }


def _create_state(
    block: BlockPlan, outcome: int, probabilities: Sequence[float], degrees: Sequence[float]
) -> BlockState:
    """`probabilities` apply where the rules are aggregated. A decision list has no `degrees`."""
    if outcome == AGGREGATED:
        base = block.rules[block.rule_count] if block.is_additive else None
        fired = [(block.rules[n], degree) for n, degree in enumerate(degrees) if degree > 0]
        return BlockState([(base, 1.0), *fired] if base else fired, None, probabilities)
    index, is_open = block.outcomes[outcome]
    if index < 0 or is_open:
        return BlockState([], block.rules[index] if is_open else None, [])
    rule = block.rules[index]
    degree = degrees[index] if index < len(degrees) else 1.0
    return BlockState([(rule, degree)], None, rule.probabilities)
