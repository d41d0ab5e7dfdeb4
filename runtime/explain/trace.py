"""Evaluate one record, and trace each block by the file's plan."""

from typing import Any

from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.explain.plan.blocks import FilePlan
from rulewright.ruleset.explain.plan.values import PlanContext
from rulewright.ruleset.explain.portable.record_values import BlockState, EncodedRecord
from rulewright.ruleset.explain.portable.trace import BlockTrace, trace_block
from rulewright.runtime.backends.scalar.codegen import compile_expressions
from rulewright.runtime.backends.scalar.evaluator import Decision, Record, RecordEvaluator


class Tracer:
    def __init__(self, evaluator: RecordEvaluator) -> None:
        self.evaluator = evaluator
        self.context = PlanContext(
            evaluator.ruleset, compile_expressions, program=evaluator.program
        )
        self.plan = FilePlan(self.context)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tracer, (self.evaluator,)

    def trace(self, record: Record) -> tuple[Decision, tuple[BlockTrace, ...], EncodedRecord]:
        evaluator, blocks = self.evaluator, self.plan.blocks
        slots = evaluator.parse_record(record)
        results = evaluator.evaluate(slots)
        decision = evaluator.create_decision(record, slots, results)
        unseen = self._find_unseen_values(record, slots) if decision.notes else {}
        states = []
        for block in blocks:
            _, probabilities, fired, undecided = results[block.index]
            plans = [(block.get_rule(rule.id), degree) for rule, degree in fired]
            open_rule = block.get_rule(undecided.id) if undecided else None
            states.append(BlockState(plans, open_rule, probabilities))
        encoded = EncodedRecord(slots, unseen, states)
        return decision, tuple([trace_block(block, encoded) for block in blocks]), encoded

    def _find_unseen_values(self, record: Record, slots: list[float]) -> dict[str, str]:
        raw_values = self.evaluator.get_raw_values(record)
        rows = zip(self.evaluator.ruleset.inputs, slots, raw_values, strict=False)
        return {i.name: str(value) for i, slot, value in rows if i.type.values and slot == UNSEEN}
