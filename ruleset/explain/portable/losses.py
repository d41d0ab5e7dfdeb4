"""Points lost in a `score` block: each group of rules against the best that it can attain."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sumprod

from rulewright.ruleset.explain.plan.blocks import BlockPlan, GroupPlan
from rulewright.ruleset.explain.portable.trace import BlockTrace, RuleTrace, trace_rule
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.points_lost import quantize

_MAX_CACHED_DIRECTIONS = 256


@dataclass(slots=True)
class GroupOptimum:
    """A group's points lost are the dot product of `margins` and its degrees, less `points`."""

    group: GroupPlan
    margins: Sequence[float]  # The dot product of each rule's points and the direction.
    degrees: Sequence[float]  # The attainable degrees that minimize the sum.
    points: float  # That minimum.


@dataclass(slots=True)
class PointsLoss:
    """The points that one group of a `score` block's rules cost, against its best attainable."""

    group: GroupPlan
    points: float
    rule: RuleTrace  # The rule that accounts for most of `points`.
    is_missed: bool  # `rule` costs points by not firing, or by firing only in part.
    code: str | None
    label: int | None  # The code of the class that the best attainable points favor, if any.


def get_optima(block: BlockPlan, direction: Sequence[int]) -> list[GroupOptimum]:
    key = " ".join([f"{sign}" for sign in direction])
    optima: list[GroupOptimum] | None = block.optima.get(key)
    if optima is None:
        optima = [_find_optimum(block, group, direction) for group in block.groups]
        if len(block.optima) < _MAX_CACHED_DIRECTIONS:
            block.optima[key] = optima
    return optima


def _find_optimum(block: BlockPlan, group: GroupPlan, direction: Sequence[int]) -> GroupOptimum:
    margins = [sumprod(block.rules[index].points, direction) for index in group.rule_indices]
    # Without an enumeration, the rules are assumed to fire independently.
    candidates = group.attainable or [tuple(float(margin < 0) for margin in margins)]
    best = min(candidates, key=lambda degrees: sumprod(margins, degrees))
    return GroupOptimum(group, margins, best, sumprod(best, margins))


def get_direction(step: BlockTrace, alternative: float) -> tuple[int, ...]:
    """The sign of each total in the label's lead over `alternative`, a class code or a number."""
    label = step.encoded_label
    if not step.plan.is_discrete:
        return (-1 if alternative > label else 1,)
    return tuple(int(k == label) - int(k == alternative) for k in range(len(step.probabilities)))


def rank_losses(step: BlockTrace, direction: Sequence[int]) -> tuple[PointsLoss, ...]:
    """Largest first. `direction` has the sign of each total in the reported result."""
    block, losses = step.plan, []
    if not direction or step.is_by_policy:
        return ()
    label = direction.index(-1) if block.is_discrete and -1 in direction else None
    traces = {rule.plan.index: rule for rule in step.fired}
    for optimum in get_optima(block, direction):
        indices = optimum.group.rule_indices
        degrees = [traces[index].degree if index in traces else 0.0 for index in indices]
        points = sumprod(degrees, optimum.margins) - optimum.points
        if points <= TIE_TOLERANCE:
            continue
        excess = [degree - optimum.degrees[k] for k, degree in enumerate(degrees)]
        position = _find_costliest(excess, optimum.margins)
        index, is_missed = indices[position], optimum.margins[position] < 0
        # The code of the record's own band is preferred to that of a better band.
        bands = [band for k, band in enumerate(indices) if is_missed and excess[k] > 0]
        codes = [code for band in [*bands, index] if (code := block.rules[band].code)]
        rule = traces.get(index) or trace_rule(block.rules[index], 0.0, step.record)
        code = codes[0] if codes else None
        losses.append(PointsLoss(optimum.group, points, rule, is_missed, code, label))
    return tuple(sorted(losses, key=lambda loss: -quantize(loss.points)))


def _find_costliest(excess: Sequence[float], margins: Sequence[float]) -> int:
    """A rule that fired against the alternative is preferred to one that did not fire."""
    costs = [excess[k] * margin for k, margin in enumerate(margins)]
    return max(range(len(costs)), key=lambda k: (costs[k] > 0 and margins[k] > 0, costs[k]))
