"""Assemble the traces and rankings of all blocks into an explanation."""

from collections.abc import Sequence
from typing import Any

from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.conditions import DerivationPlan
from rulewright.ruleset.explain.portable.derivations import Derivation, trace_derivation
from rulewright.ruleset.explain.portable.outline import OutlineItem
from rulewright.ruleset.explain.portable.reasons import RankedReasons, Reason
from rulewright.ruleset.explain.portable.text import create_block_item, create_derivations_item
from rulewright.ruleset.explain.portable.trace import BlockTrace
from rulewright.ruleset.natural_language import describe_name


def list_derivations(
    steps: Sequence[BlockTrace],
    rankings: Sequence[RankedReasons],
    definitions: Sequence[DerivationPlan],
) -> tuple[Derivation, ...]:
    """In file order: each `output`, and each `let` that the explanation depends on."""
    if not definitions:
        return ()
    names = {name for n, step in enumerate(steps) for name in _list_cited_names(step, rankings[n])}
    derivations = []
    for definition in reversed(definitions):
        if definition.is_output or definition.name in names:
            derivations.append(trace_derivation(definition, steps[0].record))
            names.update(derivations[-1].names)
    return tuple(reversed(derivations))


def _list_cited_names(step: BlockTrace, ranking: RankedReasons) -> list[str]:
    missed = [*ranking.nearest, *[loss.rule for loss in ranking.losses]]
    cited: list[Any] = [
        *[part for fired in step.fired for part in [*fired.findings, *fired.derivations]],
        *[finding for rule in missed for finding in rule.failed_conditions],
        *(step.undecided.findings if step.undecided else ()),
    ]
    return [name for part in cited for name in part.names]


def create_outline(
    steps: Sequence[BlockTrace],
    rankings: Sequence[RankedReasons],
    derivations: Sequence[Derivation],
    notes: Sequence[str],
) -> list[OutlineItem]:
    items = [create_block_item(step, rankings[step.plan.index]) for step in reversed(steps)]
    if outputs := [d for d in derivations if d.plan.is_output]:
        items.append(create_derivations_item("heading.outputs", outputs))
    # A condition states why its value is missing.
    if computed := [
        d for d in derivations if not (d.plan.is_output or d.record.is_missing(d.plan.value))
    ]:
        items.append(create_derivations_item("heading.computed", computed))
    for note in notes:
        items.append(OutlineItem(MESSAGES["note"].format(note=describe_name(note))))
    return items


def serialize_trace(
    steps: Sequence[BlockTrace],
    rankings: Sequence[RankedReasons],
    reasons: Sequence[Reason],
    derivations: Sequence[Derivation],
) -> dict[str, Any]:
    """The JSON fields that an explanation adds to those of a decision."""
    return {
        "reasons": [reason.to_dict() for reason in reasons],
        "derivations": [derivation.to_dict() for derivation in derivations],
        "steps": [
            {**step.to_dict(), "nearest": [rule.to_dict() for rule in rankings[index].nearest]}
            for index, step in enumerate(steps)
        ],
    }
