"""Rule statistics: support counts, significance and optimism.

Significance uses the Occam bound: a partition of the rows is significant only if its log-likelihood
gain exceeds its description length, both in nats.
"""

from dataclasses import replace

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.ruleset.ast import Block, RuleSet
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch

MIN_TESTED_ROWS = 40  # A smaller table is treated as exhaustive, not as a sample.
_SIGNIFICANCE_MARGIN = 1.5  # In nats. Limits the false positive rate on noise to a few percent.
_MIN_VARIANCE = 1e-6  # Of a standardized numeric target.


def find_activations(
    ruleset: RuleSet, table: BinnedDataset, deciding_only: bool = False
) -> tuple[Array, Array, Array]:
    """The rule index (in `Block.all_rules`), row index and degree of each activation.

    With `deciding_only`, a row lists only the single rule that decides it.
    """
    values = {column.name: column.variable.values for column in table.columns}
    batch = EncodedBatch(len(table), [values[i.name] for i in ruleset.inputs], [])
    return find_batch_activations(Engine(ruleset), batch, deciding_only)


def find_batch_activations(
    engine: Engine, batch: EncodedBatch, deciding_only: bool = False
) -> tuple[Array, Array, Array]:
    """`find_activations` for rows that are encoded as the inputs of `engine`."""
    ruleset, scorer = engine.ruleset, engine.batch_evaluator
    parts = []
    for chunk in scorer.evaluate_chunks(batch):
        results = (
            chunk.block_results[0]._replace(activations=None)
            if deciding_only
            else chunk.block_results[0]
        )
        rules, rows, degrees = scorer.blocks[0].gather_contributions(results)
        decided = rules < len(ruleset.answer.all_rules)
        parts.append((rules[decided], rows[decided] + chunk.rows.start, degrees[decided]))
    rules, rows, degrees = map(np.concatenate, zip(*parts, strict=True))
    return rules, rows, degrees.astype(float)


def count_supports(ruleset: RuleSet, table: BinnedDataset) -> Block:
    """The final block, with support and counts recomputed on `table` and confidences unchanged."""
    block, target = ruleset.answer, table.target
    indices, rows, degrees = find_activations(ruleset, table)
    order, weights = indices.argsort(kind="stable"), target.weights[rows] * degrees
    groups = np.split(order, indices[order].searchsorted(np.arange(1, len(block.all_rules))))
    rules = [
        replace(
            rule, **target.compute_rule_fields(target.compute_stats(rows[group], weights[group]))
        )
        for rule, group in zip(block.all_rules, groups, strict=True)
    ]
    default = rules.pop() if block.default else None
    return replace(block, rules=tuple(rules), default=default)


def has_significant_gain(target: Target, stats: Array, description_length: float) -> bool:
    """Whether fitting each row of `stats` (groups, stat_count) separately is significant."""
    pooled = stats.sum(axis=0, keepdims=True)
    if target.classes:
        gain = _compute_entropy(pooled) - _compute_entropy(stats)
    else:
        weight = pooled.item(0)
        before, after = (_compute_squared_error(part) / weight for part in (pooled, stats))
        gain = weight / 2 * np.log((before + _MIN_VARIANCE) / (after + _MIN_VARIANCE))
    return float(gain * target.effective_size_ratio) > description_length + _SIGNIFICANCE_MARGIN


def _compute_entropy(stats: Array) -> float:
    probabilities = stats / np.maximum(stats.sum(axis=1, keepdims=True), 1e-300)
    return -float((stats * np.log(np.maximum(probabilities, 1e-300))).sum())


def _compute_squared_error(stats: Array) -> float:
    weights, sums, squares = stats.T
    return max(float((squares - sums**2 / np.maximum(weights, 1e-300)).sum()), 0.0)


def estimate_optimism(target: Target, probabilities: Array, null_gain: float) -> float:
    """The fraction of a model's training fit that will not generalize.

    This is van Houwelingen's heuristic shrinkage: `null_gain`, the nats gained on noise, over the
    observed gain. `probabilities` is (rows, classes), under the training class distribution.
    """
    weights, stats = target.weights, target.compute_stats()
    entropy = _compute_entropy(stats[None])
    likelihoods = probabilities[np.arange(len(weights)), target.codes]
    log_likelihood = (weights * np.log(np.maximum(likelihoods, 1e-6))).sum()
    gain = (entropy + log_likelihood) * target.effective_size_ratio
    bits = max(entropy / stats.sum() / np.log(2), 1.0)  # More classes overfit more.
    optimism = null_gain * np.sqrt(bits) / max(gain, 1e-9)
    optimism *= 1 + optimism  # Selection bias: a weak model also had to pass the significance test.
    # The residual error bounds the noise that a model of any size has fitted.
    impurity = 1 - ((stats / stats.sum()) ** 2).sum()
    residual = np.average(1 - likelihoods, weights=weights) / max(impurity, 1e-9)
    return round(float(min(optimism, residual, 1.0)), 4)
