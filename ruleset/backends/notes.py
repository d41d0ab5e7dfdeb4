"""The notes that say why a block gave no decision, as data for a code generator."""

from collections.abc import Iterator
from typing import NamedTuple

from rulewright.core.errors import quote_value
from rulewright.ruleset.ir.aggregations import is_positive
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.notes import (
    create_conflict_template,
    create_open_template,
    list_required_sources,
)
from rulewright.ruleset.ir.operators import apply
from rulewright.ruleset.ir.passes import FlatProgram
from rulewright.ruleset.ir.program import BlockProgram


class Note(NamedTuple):
    """Where `predicate` holds: `prefix`, the selected `names`, and a suffix."""

    predicate: Operand
    prefix: str
    names: dict[str, Operand]  # Each quoted name, and the predicate that selects it.
    suffixes: tuple[str, str, str]  # For no name, one name, and several names.


def group_notes(program: FlatProgram) -> Iterator[tuple[Operand, list[Note]]]:
    """Each group has a guard, so that a record with a decision costs one test per block."""
    for block in program.blocks:
        if notes := list(_list_open_notes(program, block)):
            yield apply(">=", block.outcome, block.undecided_policy_index), notes
        if block.hit_policy.is_exclusive and (fired := block.result_variables.fired_rules):
            pairs = zip(block.block.rules, program.degrees[fired], strict=True)
            names: dict[str, Operand] = {quote_value(r.id): is_positive(d) for r, d in pairs}
            prefix, suffixes = create_conflict_template(block.block)
            note = Note(True, prefix, names, suffixes)
            yield apply("==", block.outcome, AGGREGATED), [note]


def _list_open_notes(program: FlatProgram, block: BlockProgram) -> Iterator[Note]:
    lowering, start = program.lowering, block.undecided_policy_index
    for index, (rule, _) in enumerate(block.outcomes[start:], start):
        assert rule
        in_policy = index < start + len(block.block.policies)
        names: dict[str, Operand] = {
            quote_value(name): lowering.lower_missing(name, in_policy)
            for name in list_required_sources(lowering, block.block, rule)
        }
        prefix, suffixes = create_open_template(lowering, block.block, rule)
        yield Note(apply("==", block.outcome, index), prefix, names, suffixes)
