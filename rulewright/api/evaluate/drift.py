"""Drift detection: test each rule's observed statistics against those in the rule file."""

import math
from dataclasses import dataclass, replace
from typing import cast

from scipy.special import betainc, stdtr

from rulewright.api.evaluate.metrics import safe_divide
from rulewright.api.evaluate.rule_counts import RuleCounts, get_target_offset, get_total_weight
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block, Rule, RuleSet, Value
from rulewright.ruleset.ir.hit_policies import get_hit_policy

SIGNIFICANCE_LEVEL = 0.05  # The family-wise error rate (Bonferroni).
# Minimum effect sizes, since on a large table every difference is significant.
MIN_ODDS_RATIO = 1.25
MIN_MEAN_SHIFT = 0.2  # In standard deviations.
_PRIOR_ROW_COUNT = 10


@dataclass(frozen=True)
class RuleMetrics:
    id: str
    label: Value | None  # The class that it concludes, or gives the most points.
    rows: float
    coverage: float
    claimed_coverage: float | None
    precision: float | None = None
    claimed_precision: float | None = None
    mean: float | None = None  # Of the labels, for regression.
    claimed_mean: float | None = None
    drift: tuple[str, ...] = ()  # Of "coverage", "precision" and "mean".


def compute_rule_metrics(
    ruleset: RuleSet, block: Block, counts: RuleCounts
) -> tuple[RuleMetrics, ...]:
    header, policy = dict(ruleset.compiled), get_hit_policy(block)
    counts = counts.normalize_weights(block)
    totals, reached = counts.index_by_rule(block), counts.get_weight_after_policies(block)
    recorded_total, pooled_std = get_recorded_row_count(block, header), _compute_pooled_std(block)
    prefers_counts = "priors" in header or not policy.is_ordered
    results: list[tuple[RuleMetrics, dict[str, float]]] = []
    for index, rule in enumerate(block.all_rules):
        weight, p_values = get_total_weight(block, totals[rule.id]), dict[str, float]()
        label = _get_label(block, rule)
        scores = RuleMetrics(rule.id, label, weight, weight / counts.row_count, None)
        if recorded_total and rule.support is not None and index >= len(block.policies):
            rate = min(1.0, rule.support / recorded_total)
            scores = replace(scores, claimed_coverage=rate * reached / counts.row_count)
            p_values["coverage"] = compute_proportion_p_value(weight, reached, rate, recorded_total)
        if block.type.is_discrete:
            expected = _get_expected_precision(rule, label, prefers_counts)
            correct = totals[rule.id].item(block.type.values.index(label))
            precision = safe_divide(correct, weight)
            scores = replace(scores, precision=precision, claimed_precision=expected)
            if expected is not None and weight:
                p_values["precision"] = compute_proportion_p_value(
                    correct, weight, expected, rule.support
                )
        else:
            mean, expected, p_value = _test_mean(block, rule, totals[rule.id], pooled_std)
            scores = replace(scores, mean=mean, claimed_mean=expected)
            if p_value is not None:
                p_values["mean"] = p_value
        is_fallback = rule is block.default and (policy.is_ranked or policy.is_vote)
        if is_fallback and rule.support == recorded_total:
            p_values = {}  # Its support counts all rows, not only those that reach it.
        results.append((scores, p_values))
    alpha = SIGNIFICANCE_LEVEL / max(1, sum(len(p_values) for _, p_values in results))
    return tuple(
        replace(scores, drift=tuple(name for name, p_value in p_values.items() if p_value < alpha))
        for scores, p_values in results
    )


def get_recorded_row_count(block: Block, header: dict[str, Value]) -> float | None:
    """The number of rows on which the recorded supports were counted."""
    if get_hit_policy(block).is_ordered:
        return sum(rule.support or 0 for rule in block.all_rules[len(block.policies) :])
    if get_hit_policy(block).is_additive and block.default and block.default.support:
        return block.default.support
    rows = header.get("recounted_rows", header.get("rows"))
    return rows if isinstance(rows, int | float) else None


def _get_label(block: Block, rule: Rule) -> Value | None:
    if not isinstance(rule.then, tuple):
        return cast(Value, rule.then) if block.type.is_discrete else None
    points = dict(rule.then)
    return max(block.type.values, key=lambda label: points.get(label, 0))


def _get_expected_precision(rule: Rule, label: Value | None, prefers_counts: bool) -> float | None:
    """With priors or in a vote, `confidence` need not be a rate, so `counts` is used."""
    if rule.support and rule.counts and (rule.confidence is None or prefers_counts):
        return min(1.0, dict(rule.counts).get(cast(Value, label), 0) / rule.support)
    return rule.confidence


def _test_mean(
    block: Block, rule: Rule, totals: Array, pooled_std: float
) -> tuple[float | None, float | None, float | None]:
    """Return the observed mean, the expected mean, and the p-value of a two-sided t-test."""
    weight, total, square_total = totals.tolist()
    mean = get_target_offset(block) + total / weight if weight else None
    if get_hit_policy(block).is_additive or not all(c.is_crisp for c in rule.conditions):
        return mean, None, None  # Points and the outputs of fuzzy rules do not estimate a mean.
    if not isinstance(expected := rule.then, int | float):
        return mean, None, None  # A computed conclusion has no single expected value.
    if mean is None or weight < 2 or rule.support == 0:
        return mean, expected, None
    observed_std = math.sqrt(max(0, square_total / weight - (total / weight) ** 2))
    std, shift = max(observed_std, _compute_expected_std(rule, pooled_std)), abs(mean - expected)
    if shift <= MIN_MEAN_SHIFT * std or math.isclose(mean, expected):
        return mean, expected, 1.0
    error = std * math.sqrt(1 / weight + 1 / (rule.support or math.inf))
    return mean, expected, 2 * stdtr(weight - 1, -shift / error) if error else 0.0


def _compute_pooled_std(block: Block) -> float:
    """The pooled standard deviation that the file records within all rules."""
    groups = [(r.support, r.spread) for r in block.all_rules if r.support and r.spread is not None]
    return _pool_stds(groups) if groups else 0.0


def _compute_expected_std(rule: Rule, pooled_std: float) -> float:
    """The rule's standard deviation, shrunk towards `pooled_std` by _PRIOR_ROW_COUNT rows."""
    if not rule.support or rule.spread is None:
        return rule.spread or 0.0
    return _pool_stds([(rule.support, rule.spread), (_PRIOR_ROW_COUNT, pooled_std)])


def _pool_stds(groups: list[tuple[float, float]]) -> float:
    """Pool the standard deviations of `groups`, which are pairs of size and deviation."""
    total = sum(rows for rows, _ in groups)
    return math.hypot(*(math.sqrt(rows / total) * spread for rows, spread in groups))


def compute_proportion_p_value(
    successes: float, trials: float, expected: float, recorded_trials: float | None
) -> float:
    """The p-value of a two-sided binomial test. Counts may be fractional."""
    if not trials:
        return 1.0
    rate = min(1.0, successes / trials)
    low, high = sorted((rate, expected))
    if high * (1 - low) <= MIN_ODDS_RATIO * low * (1 - high):
        return 1.0
    if recorded_trials:  # Two samples: test the smaller against the pooled rate.
        pooled_rate = (successes + expected * recorded_trials) / (trials + recorded_trials)
        (smaller, rate), (larger, _) = sorted([(trials, rate), (recorded_trials, expected)])
        trials, expected = smaller * (1 + smaller / larger), pooled_rate
    if rate < expected:
        rate, expected = 1 - rate, 1 - expected
    return 2 * float(betainc(rate * trials, (1 - rate) * trials + 1, expected))
