"""Rank the reasons of a block: its supporting rules, opposing rules and near misses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.blocks import RulePlan
from rulewright.ruleset.explain.plan.conditions import DerivationPlan
from rulewright.ruleset.explain.portable.condition_results import ConditionResult
from rulewright.ruleset.explain.portable.condition_text import find_deciding_test
from rulewright.ruleset.explain.portable.derivations import expand_definitions
from rulewright.ruleset.explain.portable.losses import PointsLoss, get_direction, rank_losses
from rulewright.ruleset.explain.portable.near_misses import find_near_misses
from rulewright.ruleset.explain.portable.trace import BlockTrace, RuleTrace


class Reason(NamedTuple):
    block: str
    rule: str
    kind: Literal["fired", "missed", "undecided", "conflict", "default"]
    text: str  # The rule's `because`, or else its findings. A missed rule's are those that failed.
    code: str | None
    weight: float | None  # Its share of the vote for the label, or its group's points lost.
    findings: tuple[ConditionResult, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "block": self.block,
            "rule": self.rule,
            "kind": self.kind,
            "text": self.text,
            "code": self.code,
            "weight": self.weight,
            "conditions": [finding.to_dict() for finding in self.findings],
        }


@dataclass(slots=True)
class RankedReasons:
    supporting: Sequence[RuleTrace] = ()  # Strongest first, without `otherwise` and `base`.
    opposing: Sequence[RuleTrace] = ()
    nearest: Sequence[RuleTrace] = ()  # Rules that did not fire, but nearly changed the label.
    losses: Sequence[PointsLoss] = ()  # Largest first. If there are any, they are the reasons.


def rank_all_reasons(steps: Sequence[BlockTrace]) -> list[RankedReasons]:
    """Ranks in reverse order, since a later block's threshold gives a numeric score a direction."""
    rankings: list[RankedReasons] = []
    findings: list[ConditionResult] = []
    for step in reversed(steps):
        ranking, index = _rank_reasons(step, findings), step.plan.index
        rankings.append(ranking)
        if index and any(earlier.plan.is_additive for earlier in steps[:index]):
            findings.extend([f for reason in list_reasons(step, ranking) for f in reason.findings])
    return list(reversed(rankings))


def _find_direction(step: BlockTrace, later_findings: Sequence[ConditionResult]) -> Sequence[int]:
    """The side of a later block's threshold that a `score` is on, or else its lead; () if none."""
    for leaf in [leaf for finding in later_findings for leaf in finding.leaves]:
        test = find_deciding_test(leaf.plan, leaf.record)
        for block_index, increase in test.increases if test else []:
            if block_index == step.plan.index and (distance := leaf.distance):
                is_accepted = bool(leaf.degree) != leaf.plan.is_negated
                offset = distance.offset
                is_below = offset < 0 if offset else distance.is_upper == is_accepted
                return [-sign for sign in increase] if is_below else increase
    return get_direction(step, step.runner_up) if step.plan.is_discrete else ()


def _rank_reasons(step: BlockTrace, later_findings: Sequence[ConditionResult]) -> RankedReasons:
    if step.undecided or step.has_conflict:
        return RankedReasons()
    block, record, ranking = step.plan, step.record, partition_fired_rules(step)
    if block.is_additive and step.has_label:
        ranking.losses = rank_losses(step, _find_direction(step, later_findings))
    if ranking.losses:
        return ranking
    if not ranking.supporting:
        label = step.encoded_label
        nearest = find_near_misses(block, record, lambda rule: not supports_label(rule, label))
        ranking.nearest = nearest or find_near_misses(block, record)
    elif conflicts := ranking.supporting[0].plan.conflicts:
        ranking.nearest = find_near_misses(block, record, None, conflicts, 1)
    return ranking


def partition_fired_rules(step: BlockTrace) -> RankedReasons:
    """Partition the fired rules into supporting and opposing ones."""
    rules = [rule for rule in step.fired if rule.findings]
    if len(rules) > 1:
        rules = sorted(rules, key=lambda rule: -abs(compute_weight(step, rule) or 0))
    supporting: list[RuleTrace] = []
    opposing: list[RuleTrace] = []
    for rule in rules:
        (supporting if _is_supporting(step, rule) else opposing).append(rule)
    return RankedReasons(supporting, opposing)


def _is_supporting(step: BlockTrace, rule: RuleTrace) -> bool:
    if rule.plan.gives_points:
        return (compute_weight(step, rule) or 0) > 0
    block = step.plan
    return block.is_collecting or not block.is_discrete or rule.plan.label == step.encoded_label


def supports_label(rule: RulePlan, label: float) -> bool:
    """`label` is a class code or a number."""
    return rule.margins[int(label)] > 0 if rule.gives_points else rule.label == label


def compute_weight(step: BlockTrace, fired: RuleTrace) -> float | None:
    """In a score, the rule's points, net of those for the runner-up; or else its vote share."""
    if len(points := fired.points) < 2:
        return fired.degree * points[0] if points else fired.share
    label = int(step.encoded_label)
    runner_up = 1 - label if len(points) == 2 else step.runner_up
    return fired.degree * (points[label] - points[runner_up])


def list_reasons(step: BlockTrace, ranking: RankedReasons) -> list[Reason]:
    name = step.plan.name
    if rule := step.undecided:
        failed = rule.failed_conditions
        return [Reason(name, rule.plan.id, "undecided", _join_texts(failed), None, None, failed)]
    if step.has_conflict:
        return [
            Reason(name, f.plan.id, "conflict", _join_texts(f.findings), None, None, f.findings)
            for f in step.fired
        ]
    if ranking.losses:
        return [_create_loss_reason(name, loss) for loss in ranking.losses]
    reasons = [_create_fired_reason(name, f, compute_weight(step, f)) for f in ranking.supporting]
    for default in [fired.plan for fired in step.fired if not fired.findings and not reasons]:
        if default.because or default.code or not ranking.nearest:
            text = default.because or MESSAGES["reason.default"]
            reasons.append(Reason(name, default.id, "default", text, default.code, None, ()))
    return [*reasons, *[create_missed_reason(name, missed) for missed in ranking.nearest]]


def _create_fired_reason(block: str, fired: RuleTrace, weight: float | None) -> Reason:
    rule, text = fired.plan, fired.plan.because or _join_texts(fired.findings)
    return Reason(block, rule.id, "fired", text, rule.code, weight, fired.findings)


def _create_loss_reason(block: str, loss: PointsLoss) -> Reason:
    if loss.is_missed:
        return create_missed_reason(block, loss.rule, loss.code, loss.points)
    return _create_fired_reason(block, loss.rule, loss.points)


def create_missed_reason(
    block: str, rule: RuleTrace, code: str | None = None, weight: float | None = None
) -> Reason:
    # The rule's own `because` and code justify another result, so they are omitted.
    failed = rule.failed_conditions
    return Reason(block, rule.plan.id, "missed", _join_texts(failed), code, weight, failed)


def chain_reasons(
    steps: Sequence[BlockTrace],
    rankings: Sequence[RankedReasons],
    definitions: Sequence[DerivationPlan],
) -> tuple[Reason, ...]:
    """The last block's reasons, then those of each block whose results they depend on."""
    reasons: list[Reason] = []
    names = {steps[-1].plan.name}
    for step in reversed(steps):
        if any(result.variable in names for result in step.plan.results):
            reasons.extend(block_reasons := list_reasons(step, rankings[step.plan.index]))
            if step.plan.index:
                names.update([n for r in block_reasons for f in r.findings for n in f.names])
                names.update([n for f in step.fired for d in f.derivations for n in d.names])
                names = expand_definitions(definitions, names)
    return tuple(reasons)


def _join_texts(findings: Sequence[ConditionResult]) -> str:
    return "; ".join([finding.text for finding in findings])
