"""The inference trace of one record: each block's fired rules, and their condition results."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from rulewright.ruleset.ast import Block, Rule
from rulewright.ruleset.explain.plan.blocks import BlockPlan, RulePlan
from rulewright.ruleset.explain.portable import IN_RUNTIME
from rulewright.ruleset.explain.portable.condition_results import (
    ConditionResult,
    evaluate_conditions,
)
from rulewright.ruleset.explain.portable.derivations import Derivation, trace_derivation
from rulewright.ruleset.explain.portable.record_values import EncodedRecord


@dataclass(slots=True, repr=False)
class RuleTrace:
    plan: RulePlan
    degree: float
    findings: tuple[ConditionResult, ...]
    points: Sequence[float]  # In a score, its contribution to each total at degree 1.
    share: float | None = None  # Its fraction of the votes for the label, in a vote.
    derivations: tuple[Derivation, ...] = ()  # Of its computed conclusions, if it fired.

    if IN_RUNTIME:

        @property
        def rule(self) -> Rule:
            return self.plan.source

        def __repr__(self) -> str:
            return f"RuleTrace(id={self.plan.id!r}, degree={self.degree}, findings={self.findings})"

    @property
    def failed_conditions(self) -> tuple[ConditionResult, ...]:
        """The conditions of degree 0, or if there are none, those of degree below 1."""
        failed = [finding for finding in self.findings if not finding.degree]
        return tuple(failed or [finding for finding in self.findings if finding.degree < 1])

    def to_dict(self) -> dict[str, Any]:
        plan = self.plan
        return {
            "id": plan.id,
            "then": copy(plan.conclusions[0].json),
            "extra_values": [conclusion.json for conclusion in plan.conclusions[1:]],
            "degree": self.degree,
            "share": self.share,
            "confidence": plan.confidence,
            "support": plan.support,
            "counts": copy(plan.counts),
            "because": plan.because,
            "code": plan.code,
            "conditions": [finding.to_dict() for finding in self.findings],
            "derivations": [derivation.to_dict() for derivation in self.derivations],
        }


@dataclass(slots=True, repr=False)
class BlockTrace:
    """How one block was decided."""

    plan: BlockPlan
    record: EncodedRecord = field(compare=False)
    fired: tuple[RuleTrace, ...]
    undecided: RuleTrace | None  # The policy or rule that a missing value leaves open.
    probabilities: Sequence[float]  # In the order of the block's classes.

    if IN_RUNTIME:

        @property
        def block(self) -> Block:
            return self.plan.source

        @property
        def label(self) -> Any:
            """A `Value`, a tuple of them under `collect`, or None."""
            return self.record.decode(self.plan.results[0])

        @property
        def results(self) -> dict[str, Any]:
            """By name, the label and each extra result."""
            return {result.variable: self.record.decode(result) for result in self.plan.results}

        @property
        def stale(self) -> bool:
            """Whether the block was edited after its support and confidence were counted."""
            return self.plan.is_stale

        def __repr__(self) -> str:
            fields = f"label={self.label!r}, probabilities={self.probabilities}, rules={self.rules}"
            return f"BlockTrace(block={self.plan.name!r}, {fields})"

    @property
    def encoded_label(self) -> Any:
        """The label's class code or number."""
        return self.record.slots[self.plan.results[0].slot]

    @property
    def has_label(self) -> bool:
        return not self.record.is_missing(self.plan.results[0])

    @property
    def confidence(self) -> float | None:
        return self.probabilities[int(self.encoded_label)] if self.probabilities else None

    @property
    def has_conflict(self) -> bool:
        """Whether several rules fired although the hit policy allows only one."""
        return self.plan.is_exclusive and len(self.fired) > 1

    @property
    def is_by_policy(self) -> bool:
        return bool(self.fired) and self.fired[0].plan.is_policy

    @property
    def runner_up(self) -> int:
        """The code of the likeliest class other than the label; the label's if there is none."""
        label, probabilities = self.encoded_label, self.probabilities
        return max(range(len(probabilities)), key=lambda code: (code != label, probabilities[code]))

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(f.plan.id for f in ([self.undecided] if self.undecided else self.fired))

    def to_dict(self) -> dict[str, Any]:
        plan, record = self.plan, self.record
        return {
            "block": plan.name,
            "by": plan.by,
            "label": record.to_json(plan.results[0]),
            "results": {result.variable: record.to_json(result) for result in plan.results},
            "confidence": self.confidence,
            "probabilities": {plan.class_keys[k]: p for k, p in enumerate(self.probabilities)},
            "fired": [fired.to_dict() for fired in self.fired],
            "undecided": self.undecided.to_dict() if self.undecided else None,
            "stale": plan.is_stale,
        }


def trace_rule(plan: RulePlan, degree: float, record: EncodedRecord) -> RuleTrace:
    """The result of each condition of a rule, whether or not it fired."""
    return RuleTrace(plan, degree, evaluate_conditions(plan.conditions, record), plan.points)


def trace_block(plan: BlockPlan, record: EncodedRecord) -> BlockTrace:
    state = record.states[plan.index]
    fired = [trace_rule(rule, degree, record) for rule, degree in state.fired]
    for rule in fired:
        if rule.plan.is_computed:
            _trace_conclusions(rule, record)
    if plan.is_vote and len(fired) > 1:
        _assign_shares(fired, int(record.slots[plan.results[0].slot]) if plan.is_discrete else 0)
    undecided = trace_rule(state.undecided, 0.0, record) if state.undecided else None
    return BlockTrace(plan, record, tuple(fired), undecided, state.probabilities)


def _trace_conclusions(rule: RuleTrace, record: EncodedRecord) -> None:
    plans = [conclusion.derivation for conclusion in rule.plan.conclusions]
    rule.derivations = tuple(trace_derivation(plan, record) for plan in plans if plan)
    if rule.points:
        amount = rule.derivations[0].plan.value
        rule.points = (0.0 if record.is_missing(amount) else record.slots[amount.slot],)


def _assign_shares(fired: Sequence[RuleTrace], label: int) -> None:
    total = sum(rule.degree * rule.plan.margins[label] for rule in fired) or 1.0
    for rule in fired:
        rule.share = rule.degree * rule.plan.margins[label] / total
