"""Estimate the conclusion and confidence of each rule of a decision list, and build its block."""

from dataclasses import replace

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.induce.calibration import correct_optimism
from rulewright.induce.distillation.kept_rules import encode_kept_rules
from rulewright.induce.distillation.literal_space import (
    Conjunction,
    filter_decision_list,
    find_deciding_rules,
)
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.statistics import MIN_TESTED_ROWS, estimate_optimism
from rulewright.ruleset.ast import Block, Rule, Value
from rulewright.ruleset.ir.hit_policies import compute_distribution


def build_list_block(
    data: DistillationSet, rules: list[Conjunction], directions: Array, min_support: float
) -> Block:
    space, target = data.space, data.space.table.target
    # The search uses subsampled rows and rounded weights, so `min_support` is checked again.
    rules, row_groups = filter_decision_list(
        rules, space.codes, lambda rows: len(rows) > 0 and target.weights[rows].sum() >= min_support
    )
    stats = np.array([target.compute_stats(rows) for rows in row_groups])
    estimates = _estimate_outputs(data, rules, stats)
    if not target.classes:
        _clip_to_range(estimates[:, 0], target.values, row_groups, data.config.prior_rows)
    signs = [space.get_monotone_signs(rule, directions) for rule in rules]
    if any(signs):
        _enforce_monotone(estimates, signs)
    ast_rules, kept = [], encode_kept_rules(space, data.kept_rules)
    for index, rule in enumerate([*rules, ()]):
        conclusion = _decode_estimate(target, estimates[index])
        counts = target.compute_rule_fields(stats[index])
        conditions = kept[rule].conditions if rule in kept else space.to_conditions(rule)
        ast_rules.append(Rule(f"R{index + 1}", conditions, *conclusion, **counts))
    block = target.build_block("first", ast_rules[:-1], replace(ast_rules[-1], id="otherwise"))
    if not target.classes or len(space.table) < MIN_TESTED_ROWS:
        return block
    frequencies = (stats + 0.5 / target.stat_count) / (stats.sum(axis=1, keepdims=True) + 0.5)
    null_gain = data.config.null_gain_rate * sum(map(space.compute_length, rules))
    y_pred = frequencies[find_deciding_rules(rules, space.codes)]
    block = correct_optimism(block, target, stats, estimate_optimism(target, y_pred, null_gain))
    return _restore_monotone(block, signs) if any(signs) else block


def _restore_monotone(block: Block, signs: list[set[int]]) -> Block:
    """Calibration shrinks small rules most, which can reorder the rules of one conclusion."""
    estimates = np.array([compute_distribution(block, rule) for rule in block.all_rules])
    _enforce_monotone(estimates, signs)
    *rules, default = (
        replace(rule, confidence=round(estimate.item(block.type.values.index(rule.then)), 6))
        for rule, estimate in zip(block.all_rules, estimates, strict=True)
    )
    return replace(block, rules=tuple(rules), default=default)


def _estimate_outputs(data: DistillationSet, rules: list[Conjunction], stats: Array) -> Array:
    """Each rule's class probabilities or numeric prediction, as an m-estimate.

    Selection biases the training counts, so the teacher's mean prediction is a prior of
    `prior_rows` pseudo-rows.
    """
    target, rule_indices = data.space.table.target, find_deciding_rules(rules, data.codes)
    prior_rows = data.config.prior_rows
    weights = np.bincount(rule_indices, data.weights, len(stats))[:, None]
    weighted_labels = data.objective.expand_classes(data.soft_labels) * data.weights[:, None]
    sums = [np.bincount(rule_indices, column, len(stats)) for column in weighted_labels.T]
    priors = np.column_stack(sums) / np.maximum(weights, 1e-9)
    if not target.classes:
        predictions: Array = (stats[:, 1:2] + prior_rows * priors) / (stats[:, :1] + prior_rows)
        return predictions
    counts = stats + 0.5 / len(target.classes)
    smoothed = counts + prior_rows * priors
    for index in np.flatnonzero(stats.sum(axis=1) >= prior_rows):
        if target.predict_class(smoothed[index]) != target.predict_class(counts[index]):
            smoothed[index] = counts[index]  # The prior never flips a well-supported rule.
    smoothed *= target.population_factors
    probabilities: Array = smoothed / smoothed.sum(axis=1, keepdims=True)
    return probabilities


def _clip_to_range(
    predictions: Array, values: Array, row_groups: list[Array], prior_rows: float
) -> None:
    """Clip `predictions`, which a heavy tail can push outside the range of a rule's rows.

    A rule of fewer than `prior_rows` rows is clipped only to the range of all `values`.
    """
    predictions.clip(values.min(), values.max(), out=predictions)
    for index, rows in enumerate(row_groups):
        if len(rows) >= prior_rows:
            predictions[index] = predictions[index].clip(values[rows].min(), values[rows].max())


def _enforce_monotone(estimates: Array, signs: list[set[int]]) -> None:
    """Restore the monotone order of `estimates`, which smoothing can violate."""
    values = estimates[:, -1]
    for index in reversed(range(len(signs))):
        if {1, -1} <= signs[index]:
            values[index:] = values[index:].mean()
        elif 1 in signs[index]:
            values[index] = values[index:].max()
        elif -1 in signs[index]:
            values[index] = values[index:].min()
    estimates[:, :-1] = 1 - estimates[:, -1:]


def _decode_estimate(target: Target, estimate: Array) -> tuple[Value, float | None]:
    if not target.classes:
        return target.decode_prediction(estimate.item()), None
    label = target.predict_class(estimate / np.maximum(target.population_factors, 1e-300))
    confidence = rounding.round_probability(probability := estimate.item(label))
    return target.classes[label], round(probability, 4) if confidence == 0.5 else confidence
