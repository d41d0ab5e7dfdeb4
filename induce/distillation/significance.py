"""Significance tests for the rules that a search selected."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.literal_space import (
    Conjunction,
    LiteralSpace,
    filter_decision_list,
    match_rows,
)
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.statistics import MIN_TESTED_ROWS, has_significant_gain
from rulewright.ruleset.ast import BOOLEAN

_HIGH_COST_WEIGHT = 3.0  # Relative to the mean row.
_MIN_CLASS_ROWS = 4


def is_significant(space: LiteralSpace, rules: Sequence[Conjunction]) -> bool:
    """Whether a literal, a rule or a prefix of `rules` gains more than its description length."""
    target = space.table.target
    if len(space.table) < MIN_TESTED_ROWS:
        return True
    if not target.classes:  # Use ranks, so that one outlier is not significant.
        _, groups, counts = np.unique(target.values, return_inverse=True, return_counts=True)
        ranks = (counts.cumsum() - counts / 2)[groups]
        target = replace(target, values=(ranks - ranks.mean()) / (ranks.std() or 1))
    return _has_evidence(space, target, rules)


def drop_spurious_rules(
    space: LiteralSpace, rules: list[Conjunction], cost_weights: Array
) -> list[Conjunction]:
    """Drop rules that predict a class only because `cost_weights` magnify a few rows."""
    target = space.table.target
    if len(space.table) < MIN_TESTED_ROWS or not (cost_weights > _HIGH_COST_WEIGHT).any():
        return rules

    @cache
    def is_predictable(label: int) -> bool:
        one_vs_rest = replace(target, type=BOOLEAN, values=1.0 * (target.codes == label))
        return _has_evidence(space, one_vs_rest, rules)

    def is_supported(rows: Array) -> bool:
        if (
            cost_weights[label := target.predict_class(target.compute_stats(rows))]
            <= _HIGH_COST_WEIGHT
        ):
            return True
        is_label = target.codes == label
        # One rule may hold all the rows of a very small class.
        required = min(_MIN_CLASS_ROWS, is_label.sum() / 2)
        return is_label[rows].sum() >= required and is_predictable(label)

    return filter_decision_list(rules, space.codes, is_supported)[0]


def _exceeds_length(target: Target, stats: Array, length: float) -> bool:
    """Each class beyond two adds degrees of freedom, which gain by chance.

    The allowance follows the chi-square tail bound of Laurent and Massart (2000).
    """
    group_freedom = len(stats) - 1
    freedom = group_freedom * max(len(target.classes) - 1, 1)
    allowance = (freedom - group_freedom) / 2
    allowance += math.sqrt(length * freedom) - math.sqrt(length * group_freedom)
    return has_significant_gain(target, stats, length + allowance)


def _has_evidence(space: LiteralSpace, target: Target, rules: Sequence[Conjunction]) -> bool:
    codes = np.asfortranarray(space.codes)
    uncovered, stats, length = np.ones(len(codes), bool), [], 0.0
    for rule in rules:
        for conjunction in (rule, *((literal,) for literal in rule)):
            covered = match_rows(conjunction, codes)
            sides = np.array([target.compute_stats(covered), target.compute_stats(~covered)])
            if _exceeds_length(target, sides, space.compute_length(conjunction)):
                return True
        covered = uncovered & match_rows(rule, codes)
        uncovered &= ~covered
        stats.append(target.compute_stats(covered))
        length += space.compute_length(rule)
        if _exceeds_length(target, np.array([*stats, target.compute_stats(uncovered)]), length):
            return True
    return False
