"""The target column with its weights, costs and priors, and the rules estimated from it.

`stats` are the sufficient statistics of a group of rows: the weight of each class or, for a numeric
target, the sums of w, w*y and w*y*y over the standardized y.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.data.dataset import BALANCED, Dataset
from rulewright.ruleset.ast import Block, Condition, Cost, HitPolicyName, Input, Rule, Type, Value
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.hit_policies import build_cost_matrix, compute_distribution
from rulewright.runtime import input_parsing

Costs = Mapping[tuple[Any, Any], float] | Mapping[Any, Mapping[Any, float]]
Priors = Mapping[Any, float] | str

_CHI_SQUARE_MARGIN = 0.5  # Added to the number of classes.
_MAX_MAGNITUDE = 1e100  # Its square and its inverse square fit a float64.


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    type: Type
    values: Array  # float64 for class codes too, so that each kernel is compiled once.
    weights: Array  # Normalized to mean 1, so that size limits count rows.
    costs: Array  # [actual, predicted]
    prior_weights: Array  # Per-class weight multipliers that apply the priors.
    mean: float = 0.0
    std: float = 1.0
    # Per-class balancing multipliers, if any. They change decisions but not probabilities.
    balance_weights: Array | None = None
    has_frequency_weights: bool = False  # Weights count independent rows, rather than importance.

    @staticmethod
    def from_dataset(
        dataset: Dataset, costs: Costs | None = None, priors: Priors | None = None
    ) -> Target:
        name, value_type = dataset.target.name, dataset.target.type
        values, raw_weights = dataset.target.values.astype(float), dataset.weights
        weights = np.ones(len(values)) if raw_weights is None else _normalize_weights(raw_weights)
        if not value_type.is_discrete:
            mean = float(np.average(values, weights=weights))
            std = math.sqrt(np.average((values - mean) ** 2, weights=weights)) or 1.0
            values, no_costs = (values - mean) / std, np.ones((0, 0))
            return Target(name, value_type, values, weights, no_costs, np.ones(3), mean, std)
        declaration = Input(name, value_type)
        counts = np.bincount(dataset.target.values, raw_weights, len(value_type.values))
        matrix = _parse_costs(declaration, costs or {})
        prior_weights = _compute_prior_weights(declaration, counts, priors)
        balance = prior_weights if isinstance(priors, str) else None
        if dataset.is_balanced:
            balance = np.zeros(len(counts))
            balance[dataset.target.values] = weights
        return Target(
            name, value_type, values, weights, matrix, prior_weights, balance_weights=balance
        )

    @cached_property
    def classes(self) -> tuple[Value, ...]:
        """Empty for a numeric target."""
        return self.type.values

    @cached_property
    def stat_count(self) -> int:
        """The length of a `stats` vector."""
        return len(self.classes) or 3

    @cached_property
    def codes(self) -> Array:
        return self.values.astype(np.intp)

    @cached_property
    def loss_matrix(self) -> Array:
        """[actual, predicted]: the costs, weighted by the priors."""
        losses: Array = self.costs * self.prior_weights[: len(self.costs), None]
        return losses

    @cached_property
    def population_factors(self) -> Array:
        """Per-class weight multipliers that give the class distribution in deployment."""
        if self.balance_weights is None:
            return self.prior_weights
        factors: Array = self.prior_weights / np.where(
            self.balance_weights > 0, self.balance_weights, 1
        )
        return factors

    @cached_property
    def effective_size_ratio(self) -> float:
        """Kish's effective sample size per unit of weight."""
        return (
            1.0
            if self.has_frequency_weights
            else float(self.weights.sum() / (self.weights**2).sum())
        )

    @cached_property
    def base_rates(self) -> Array:
        """Class probabilities, shrunk to uniform unless a chi-square statistic rejects that."""
        stats = self.compute_stats()
        probabilities, present = stats * self.population_factors, stats > 0
        probabilities /= probabilities.sum()
        uniform = present / present.sum()
        row_count = stats.sum() * self.effective_size_ratio
        chi_square = row_count * present.sum() * ((probabilities - uniform) ** 2).sum()
        null_value = _CHI_SQUARE_MARGIN + present.sum()
        shrinkage = (null_value / max(chi_square, null_value)) ** 2
        rates: Array = probabilities + (uniform - probabilities) * shrinkage
        return rates

    def take(self, rows: Array) -> Target:
        return replace(self, values=self.values[rows], weights=self.weights[rows])

    def compute_stats(
        self, rows: Array | slice = slice(None), weights: Array | None = None
    ) -> Array:
        """The sufficient statistics of `rows`. `weights` overrides their weights."""
        values, weights = self.values[rows], self.weights[rows] if weights is None else weights
        if self.classes:
            return np.bincount(values.astype(np.intp), weights, self.stat_count)
        return np.array([weights.sum(), (weights * values).sum(), (weights * values**2).sum()])

    def sum_weights(self, stats: Array) -> float:
        return sum(stats.tolist()) if self.classes else stats.item(0)

    def predict_class(self, stats: Array) -> int:
        """The code of the class with minimum expected cost. Ties go to the lowest code."""
        expected_costs = stats.dot(self.loss_matrix).tolist()
        threshold = min(expected_costs) + TIE_TOLERANCE
        return [cost <= threshold for cost in expected_costs].index(True)

    def compute_risk(self, stats: Array) -> float:
        """The total loss of a group under its optimal prediction."""
        if self.classes:
            return float(min(stats.dot(self.loss_matrix).tolist()))
        weight, linear, squares = stats.tolist()
        mean = linear / weight
        return float(max(0.0, squares - 2 * mean * linear + mean * mean * weight))

    def decode_prediction(self, prediction: float) -> float:
        """Convert a standardized `prediction` to target units, rounded to 1% of `std`.

        Smaller values keep three digits, so that a heavy tail does not round them to 0.
        """
        value = self.mean + prediction * self.std
        scale = max(min(self.std, abs(value)), self.std * 1e-8)
        return rounding.round_to_precision(value, scale / 100)

    def compute_rule_fields(self, stats: Array) -> dict[str, Any]:
        """The `support` field of a rule, with its `counts` or `spread`."""
        if self.balance_weights is not None:  # Undo the balancing, so that the results count rows.
            stats = (stats * self.population_factors).round(8)  # Rounds ties consistently.
        weight = self.sum_weights(stats)
        if self.classes:
            counts = zip(self.classes, map(rounding.round_count, stats.tolist()), strict=True)
            return {
                "support": rounding.round_count(weight),
                "counts": tuple([c for c in counts if c[1]]),
            }
        spread = math.sqrt(self.compute_risk(stats) / weight) * self.std if weight else 0.0
        spread = rounding.round_to_precision(spread, max(spread / 10, self.std * 1e-6))
        return {"support": rounding.round_count(weight), "spread": spread}

    def build_rule(
        self,
        rule_id: str,
        conditions: tuple[Condition, ...],
        stats: Array,
        label: int | None = None,
    ) -> Rule:
        """The rule that concludes `label`, by default the optimal prediction for `stats`.

        The confidence is smoothed with one pseudo-row, so it is never 1.
        """
        if not self.classes:
            mean = self.decode_prediction(stats.item(1) / stats.item(0))
            return Rule(rule_id, conditions, mean, **self.compute_rule_fields(stats))
        label = self.predict_class(stats) if label is None else label
        weight, adjusted = self.sum_weights(stats), (stats * self.population_factors).tolist()
        precision, prior = adjusted[label] / (sum(adjusted) or 1), 1 / self.stat_count
        if (
            self.balance_weights is not None
        ):  # Only a base-rate prior leaves balanced decisions unchanged.
            rates = np.divide(
                1,
                self.balance_weights,
                out=np.zeros(self.stat_count),
                where=self.balance_weights > 0,
            )
            weight, prior = sum(adjusted), rates.item(label) / float(rates.sum())
        confidence = rounding.round_probability((precision * weight + prior) / (weight + 1))
        return Rule(
            rule_id, conditions, self.classes[label], confidence, **self.compute_rule_fields(stats)
        )

    def build_laplace_rule(
        self, rule_id: str, conditions: tuple[Condition, ...], stats: Array, label: int
    ) -> Rule:
        """The rule for `label`, with its two-class Laplace accuracy as the confidence."""
        counts = stats if self.balance_weights is None else stats * self.population_factors
        confidence = rounding.round_probability(
            float(compute_laplace_accuracy(counts[label], counts.sum()))
        )
        return Rule(
            rule_id, conditions, self.classes[label], confidence, **self.compute_rule_fields(stats)
        )

    def build_block(
        self, by: HitPolicyName, rules: list[Rule], default: Rule | None, **settings: Any
    ) -> Block:
        """The block that predicts this target. It lists the costs that differ from 0-1 loss."""
        matrix = self.costs
        if self.balance_weights is not None and by != "first":  # "first" ignores costs.
            factors = self.balance_weights / self.balance_weights[self.balance_weights > 0].min()
            rounded = [rounding.round_to_precision(f, f / 100) or 1.0 for f in factors.tolist()]
            matrix = (matrix * np.array(rounded)[:, None]).round(12)
        overrides = np.argwhere(matrix != 1 - np.eye(len(matrix)))
        costs = [Cost(self.classes[a], self.classes[d], matrix.item(a, d)) for a, d in overrides]
        return Block(
            self.name, self.type, by, tuple(rules), default, costs=tuple(costs), **settings
        )


def compute_laplace_accuracy(correct: Array, covered: Array) -> Array:
    accuracy: Array = (correct + 1) / (covered + 2)
    return accuracy


def raise_confidence_to_argmax(block: Block, rule: Rule) -> Rule:
    """Raise the confidence, if necessary, until `rule.then` has the minimum expected cost.

    The other classes divide 1 - confidence by their counts, so rounding can flip a near tie.
    """
    if rule.confidence is None:
        return rule
    if (minimum := compute_min_confidence(block, rule)) <= rule.confidence + TIE_TOLERANCE:
        return rule
    precision = 1000 if 0.01 < minimum < 0.99 else 100_000
    return replace(rule, confidence=math.ceil(minimum * precision - TIE_TOLERANCE) / precision)


def compute_min_confidence(block: Block, rule: Rule) -> float:
    """The minimum confidence at which no class has a lower expected cost than `rule.then`."""
    others = compute_distribution(block, replace(rule, confidence=0.0))
    if len(others) == 1:
        return 0.0
    if not block.costs:
        return max(others) / (max(others) + 1)
    costs, code = np.array(build_cost_matrix(block)), block.type.values.index(rule.then)
    savings = costs - costs[code]  # [alternative, actual]: the cost saved by `rule.then`.
    if_true, if_false = savings[:, code], savings @ others
    competing = (if_false < 0) & (if_true > 0)
    return float((if_false[competing] / (if_false - if_true)[competing]).max(initial=0.0))


def _normalize_weights(weights: Array) -> Array:
    """Scale to mean 1. Learners divide by weights, so none may underflow to 0."""
    normalized: Array = np.maximum(weights / weights.mean(), 1 / _MAX_MAGNITUDE)
    return normalized


def _parse_class(declaration: Input, label: object, option: str) -> int:
    if (code := int(input_parsing.create_input_parser(declaration)(label))) < 0:
        hint = format_suggestion(label, declaration.type.values, "The classes are")
        raise _build_error(option, "a class", quote_value(label), hint)
    return code


def _build_error(option: str, expected: str, actual: str, hint: str = "") -> OptionError:
    message = f"invalid {option}: expected {expected}, got {actual}"
    return OptionError(message, hint, code="invalid-option")


def _parse_number(value: object, option: str) -> float:
    number = input_parsing.parse_number(value)
    if number is None or not 0 <= number <= _MAX_MAGNITUDE:
        raise _build_error(option, f"numbers from 0 to {_MAX_MAGNITUDE:g}", quote_value(value))
    return number


def _parse_costs(declaration: Input, costs: Costs) -> Array:
    message, hint = "invalid costs: expected class pairs", 'write it like {"bad": {"good": 5}}.'
    format_error = OptionError(message, hint, code="invalid-option")
    if not isinstance(costs, Mapping):
        raise format_error
    matrix = 1 - np.eye(len(declaration.type.values))
    for key, entry in costs.items():
        if isinstance(entry, Mapping):
            pairs = {(key, predicted): cost for predicted, cost in entry.items()}
        elif isinstance(key, tuple) and len(key) == 2:
            pairs = {key: entry}
        else:
            raise format_error
        for pair, cost in pairs.items():
            actual, predicted = (_parse_class(declaration, label, "costs") for label in pair)
            matrix[actual, predicted] = _parse_number(cost, "costs")
    return matrix


def _compute_prior_weights(declaration: Input, counts: Array, priors: Priors | None) -> Array:
    if priors is None:
        return np.ones(len(counts))
    prior = np.ones(len(counts))
    if isinstance(priors, Mapping):
        prior[:] = 0
        for label, value in priors.items():
            prior[_parse_class(declaration, label, "priors")] = _parse_number(value, "priors")
        if not prior[counts > 0].all():
            raise _build_error(
                "priors", "a positive probability for every class", quote_value(priors)
            )
    elif not isinstance(priors, str) or priors != BALANCED:
        raise _build_error("priors", '"balanced" or a probability per class', quote_value(priors))
    prior = np.where(counts > 0, prior, 0)
    weights: Array = prior / prior.sum() * counts.sum() / np.where(counts > 0, counts, 1)
    return weights
