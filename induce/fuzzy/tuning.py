"""Tune terms, rule weights and consequents jointly by minibatch gradient descent (Adam)."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.induce.determinism import quantize_for_exact_sum
from rulewright.induce.fuzzy import losses
from rulewright.induce.fuzzy.rulebase import RuleBase
from rulewright.induce.fuzzy.term_parameters import TermParameters
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset

_STEP_COUNT, _BATCH_SIZE, _LEARNING_RATE = 60, 512, 0.2
# L2 penalties toward the initial parameters. Narrowing an edge has the largest, because a sharp
# edge can separate any two training rows.
_L2_EDGES, _L2_NARROWING, _L2_WEIGHTS, _L2_OUTPUTS = 0.5, 10.0, 1.0, 1.5
_VARIANCE_INFLATION = 8  # Scales the residual variance of the regression loss.
_SMOOTHING = 1e-3  # Added to probabilities to bound each row's log loss.
_EPSILON = 1e-12
_BATCH_CACHE_SIZE = 16
_MAX_COVERAGE_ROWS = 5_000


class TuningOffsets(NamedTuple):
    """Offsets from the untuned rule base, for which all are 0."""

    edges: Array
    weights: Array  # Each rule's log weight multiplier.
    outputs: Array  # Added to each rule's log-odds or regression value.


class TuningBatch(NamedTuple):
    values: Array  # `values` and `fixed` come from `TermParameters.load_batch`.
    fixed: Array
    y_true: Array  # (classes or 1, rows)
    weights: Array


def tune_rule_base(base: RuleBase, seed: int, tune_weights: bool) -> RuleBase:
    """Return the tuned rule base. Rule weights change only if `tune_weights`.

    The loss ignores rows that fire no rule, so tuning can reduce coverage. In that case a second
    run freezes the terms, and the result with the lower `VoteLoss` is returned.
    """
    rows = np.random.default_rng(seed).permutation(len(base.table))[: _STEP_COUNT * _BATCH_SIZE]
    tuned, sample = _run_adam(base, rows, tune_weights), base.table.take(rows[:_MAX_COVERAGE_ROWS])
    if not (base.compute_coverage(sample) & ~tuned.compute_coverage(sample)).any():
        return tuned
    frozen = _run_adam(base, rows, tune_weights, tune_terms=False)
    return min(frozen, tuned, key=lambda candidate: _compute_error(candidate, sample))


def _compute_error(base: RuleBase, table: BinnedDataset) -> float:
    outputs, weights = base.compute_outputs(), np.array([[rule.weight] for rule in base.rules])
    return sum(
        losses.VoteLoss(table.target, rows).compute_error(degrees * weights, outputs)
        for rows, degrees in base.iter_degrees(table)
    )


def _run_adam(base: RuleBase, rows: Array, tune_weights: bool, tune_terms: bool = True) -> RuleBase:
    """Run _STEP_COUNT Adam steps on minibatches of `rows`."""
    vote, table = DifferentiableVote(base), base.table
    batches = np.array_split(rows, -(-len(rows) // _BATCH_SIZE))
    sizes = [len(vote.edges.is_width), len(base.rules), len(base.rules)]
    flat, mean, mean_square = np.zeros((3, sum(sizes)))
    parameters = TuningOffsets(*np.split(flat, np.cumsum(sizes)[:-1]))  # Views of `flat`.
    l2 = np.repeat([_L2_EDGES, _L2_WEIGHTS, _L2_OUTPUTS], sizes)
    is_width = np.pad(vote.edges.is_width, (0, sum(sizes[1:])))
    rates = _LEARNING_RATE * np.repeat([tune_terms, tune_weights, True], sizes)
    load_batch = lru_cache(_BATCH_CACHE_SIZE)(lambda index: vote.load_batch(batches[index]))
    for step in range(1, _STEP_COUNT + 1):
        gradients = vote.compute_gradient(parameters, load_batch(step % len(batches)))
        # Quantized, because Adam amplifies platform-dependent rounding errors.
        gradient = quantize_for_exact_sum(np.concatenate(gradients))
        gradient += np.where(is_width & (flat < 0), _L2_NARROWING, l2) * flat / len(table)
        mean += 0.1 * (gradient - mean)
        mean_square += 0.01 * (gradient**2 - mean_square)
        direction = mean / (1 - 0.9**step) / (np.sqrt(mean_square / (1 - 0.99**step)) + 1e-8)
        flat -= rates * min(1, 2 - 2 * step / _STEP_COUNT) * direction
    updated = vote.build_rule_base(parameters)
    return updated if tune_terms else replace(updated, variables=base.variables)


class DifferentiableVote:
    """A vote block as a differentiable function of its parameters."""

    def __init__(self, base: RuleBase) -> None:
        self.base, self.target, self.edges = base, base.table.target, TermParameters(base)
        self._weights = np.array([rule.weight for rule in base.rules])
        self._initial, target = base.compute_outputs(), self.target
        if target.classes:
            # As in the runtime, the other classes divide 1 - confidence by their counts.
            is_predicted = self._initial.argmax(axis=1)[:, None] == np.arange(target.stat_count)
            others = np.where(is_predicted, 0, base.stats + 1 / target.stat_count)
            self._others = others / others.sum(axis=1, keepdims=True)
            self._direction = is_predicted - self._others
            confidences = self._initial[is_predicted].clip(0.02, 0.98)[:, None]
            self._initial = np.log(confidences / (1 - confidences))
        else:
            impurity = losses.compute_impurity(target, base.stats)
            variance = impurity / max(base.stats[:, 0].sum(), _EPSILON)
            self._variance = _VARIANCE_INFLATION * max(variance, _SMOOTHING)

    def load_batch(self, rows: Array) -> TuningBatch:
        loss = losses.VoteLoss(self.target, rows)
        inputs = self.edges.load_batch(self.base.table, rows)
        return TuningBatch(*inputs, loss.y_true.T.copy(), loss.weights / len(rows))

    def compute_gradient(self, parameters: TuningOffsets, batch: TuningBatch) -> TuningOffsets:
        """Differentiate the batch's mean log loss, which is Gaussian for regression."""
        memberships, backward = self.edges.forward(parameters.edges, batch.values, batch.fixed)
        degrees = self.base.evaluator.compute_degrees(memberships)
        outputs, output_derivatives = self._compute_outputs(parameters)
        weights = self._weights * np.exp(parameters.weights)
        votes = weights[:, None] * np.c_[outputs, np.ones(len(outputs))]
        sums = votes.T @ degrees  # The last row is the normalizer.
        predicted = sums[:-1] / (sums[-1] + _EPSILON)
        if self.target.classes:
            grad_predicted = -batch.y_true / (predicted + _SMOOTHING)
        else:
            grad_predicted = (predicted - batch.y_true) / self._variance
        grad_sums = np.vstack([grad_predicted, -(grad_predicted * predicted).sum(axis=0)])
        grad_sums *= batch.weights * (sums[-1] > 0) / (sums[-1] + _EPSILON)
        grad_votes = degrees @ grad_sums.T
        return TuningOffsets(
            backward(self.base.evaluator.backward(memberships, degrees, votes @ grad_sums)),
            np.vecdot(grad_votes, votes),
            np.vecdot(grad_votes[:, :-1], output_derivatives) * weights,
        )

    def build_rule_base(self, parameters: TuningOffsets) -> RuleBase:
        weights = self._weights * np.exp(parameters.weights)
        rounded = [rounding.round_to_precision(weight, weight / 4) for weight in weights.tolist()]
        updates = zip(self.base.rules, rounded, self._compute_outputs(parameters)[0], strict=True)
        rules = [rule._replace(weight=weight, output=output) for rule, weight, output in updates]
        variables = self.edges.build_variables(parameters.edges)
        return replace(self.base, variables=variables, rules=rules)

    def _compute_outputs(self, parameters: TuningOffsets) -> tuple[Array, Array]:
        """Return the rule outputs and their derivatives with respect to `parameters.outputs`."""
        updated = self._initial + parameters.outputs[:, None]
        if not self.target.classes:
            return updated, np.ones_like(updated)
        confidences = 1 / (1 + np.exp(-updated))
        offsets = confidences * self._direction
        return self._others + offsets, (1 - confidences) * offsets
