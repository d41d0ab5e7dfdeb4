"""The rules of a block that came nearest to firing for a record."""

from collections.abc import Callable, Sequence

from rulewright.ruleset.explain.plan.blocks import RULES_PER_PAGE, BlockPlan, RulePlan
from rulewright.ruleset.explain.portable.record_values import EncodedRecord
from rulewright.ruleset.explain.portable.trace import RuleTrace, trace_rule
from rulewright.ruleset.ir.points_lost import quantize

MAX_NEAR_MISSES = 3


def compute_shortfalls(block: BlockPlan, record: EncodedRecord, rule_count: int) -> list[float]:
    """For each of the first `rule_count` rules, the sum of 1 - degree; 0 if it fires."""
    shortfalls: list[float] = []
    for start in range(0, rule_count, RULES_PER_PAGE):
        page = block.pages[int(start / RULES_PER_PAGE)]
        degrees, rules = page.evaluate(record.slots), page.rules[: rule_count - start]
        values = [len(rule) - sum([degrees[index] for index in rule]) for rule in rules]
        if page.evaluate_rules:
            fired = page.evaluate_rules(record.slots)
            values = [0 if fired[index] > 0 else value for index, value in enumerate(values)]
        shortfalls.extend(values)
    return shortfalls


def find_near_misses(
    block: BlockPlan,
    record: EncodedRecord,
    is_relevant: Callable[[RulePlan], bool] | None = None,
    indices: Sequence[int] = (),
    limit: int = MAX_NEAR_MISSES,
) -> tuple[RuleTrace, ...]:
    """Up to `limit` rules that did not fire, by failed condition count and then by distance.

    `indices`, in ascending order, restricts the candidates.
    """
    shortfalls = compute_shortfalls(block, record, indices[-1] + 1 if indices else block.rule_count)
    candidates: list[tuple[float, RuleTrace]] = []
    for index in sorted(indices or range(block.rule_count), key=lambda n: shortfalls[n]):
        if len(candidates) >= limit and shortfalls[index] > candidates[-1][0]:
            break
        if shortfalls[index] and (is_relevant is None or is_relevant(block.rules[index])):
            candidates.append((shortfalls[index], trace_rule(block.rules[index], 0.0, record)))
    if len(candidates) > 1:
        candidates = sorted(candidates, key=lambda pair: (pair[0], _sum_distances(pair[1])))
    return tuple(rule for _, rule in candidates[:limit])


def _sum_distances(rule: RuleTrace) -> float:
    distances = [finding.distance for finding in rule.failed_conditions]
    return float(quantize(sum(distance.relative if distance else 1 for distance in distances)))
