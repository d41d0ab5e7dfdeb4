"""The explanation of one decision. Its parts come from `ruleset/explain`, on demand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rulewright.ruleset.explain.portable.derivations import Derivation
from rulewright.ruleset.explain.portable.explanation import (
    create_outline,
    list_derivations,
    serialize_trace,
)
from rulewright.ruleset.explain.portable.outline import OutlineItem
from rulewright.ruleset.explain.portable.reasons import (
    RankedReasons,
    Reason,
    chain_reasons,
    rank_all_reasons,
)
from rulewright.ruleset.explain.portable.record_values import EncodedRecord
from rulewright.ruleset.explain.portable.trace import BlockTrace
from rulewright.runtime.backends.scalar.evaluator import Decision, Record
from rulewright.runtime.explain.outline import OutlineRenderable
from rulewright.runtime.explain.trace import Tracer


@dataclass(frozen=True, repr=False)
class Explanation(OutlineRenderable):
    decision: Decision
    steps: tuple[BlockTrace, ...]  # In file order.
    tracer: Tracer = field(compare=False)
    encoded: EncodedRecord = field(compare=False)

    @cached_property
    def rankings(self) -> list[RankedReasons]:
        """For each step: the supporting rules, the opposing rules and the near misses."""
        return rank_all_reasons(self.steps)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """The last block's reasons, strongest first, then those of the blocks that they test."""
        return chain_reasons(self.steps, self.rankings, self.tracer.plan.definitions)

    @cached_property
    def derivations(self) -> tuple[Derivation, ...]:
        """In file order: each `output`, and each `let` that the explanation depends on."""
        return list_derivations(self.steps, self.rankings, self.tracer.plan.definitions)

    def to_dict(self) -> dict[str, Any]:
        """The explanation as JSON-compatible values."""
        trace = serialize_trace(self.steps, self.rankings, self.reasons, self.derivations)
        return self.decision.to_dict() | trace

    def outline(self) -> list[OutlineItem]:
        derivations = self.derivations if self.tracer.plan.definitions else ()
        return create_outline(self.steps, self.rankings, derivations, self.decision.notes)


def explain_record(tracer: Tracer, record: Record) -> Explanation:
    decision, steps, encoded = tracer.trace(record)
    return Explanation(decision, steps, tracer, encoded)
