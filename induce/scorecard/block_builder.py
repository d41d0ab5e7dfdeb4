"""Write a fitted additive model as a `score` block: points, counts, terms and rule order."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.rounding import round_probability, round_to_precision
from rulewright.induce.distillation.literal_space import Literal, match_rows
from rulewright.induce.learner import FitResult
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.ramps import Ramp
from rulewright.induce.scorecard.rule_space import Product
from rulewright.induce.scorecard.terms import build_terms
from rulewright.ruleset.ast import DEFAULT_FLOOR, Block, Condition, IsTerm, Rule, Term, ValueWeights

SCALE = 10.0  # Points per unit of log-odds.


@dataclass(frozen=True, eq=False)
class BlockBuilder:
    model: AdditiveModel
    min_support: float
    or_missing: bool  # Whether terms have a missing degree on columns without missing values too.

    def build_result(self, scores: Array) -> FitResult:
        """`scores` replaces the model's points."""
        space, table = self.model.space, self.model.data.space.table
        target, codes, kept = table.target, np.asfortranarray(space.literals.codes), []
        for index, rule in _group_rules(self.model):
            stats, points = self._compute_stats(rule, codes), _to_points(target, scores[index])
            if points and stats.any() and target.sum_weights(stats) >= self.min_support:
                kept.append((rule, points, target.compute_rule_fields(stats)))
        ramps = {factor for rule, *_ in kept for factor in rule if isinstance(factor, Ramp)}
        terms = build_terms(space.ramps, ramps)
        rules = [
            Rule(f"S{number}", self._build_conditions(rule, terms), points, **fields)
            for number, (rule, points, fields) in enumerate(kept, 1)
        ]
        declarations: dict[str, tuple[Term, ...]] = {}
        for ramp, term in terms.items():
            name = table.columns[ramp.column].name
            declarations[name] = (*declarations.get(name, ()), term)
        return FitResult(build_score_block(target, scores[0], rules), declarations)

    def _compute_stats(self, rule: Product, codes: Array) -> Array:
        """The statistics of the table's rows, weighted by their degrees in `rule` as printed."""
        table = self.model.data.space.table
        rows = np.flatnonzero(match_rows(tuple(f for f in rule if isinstance(f, Literal)), codes))
        degrees = np.ones(len(rows))
        for ramp in (factor for factor in rule if isinstance(factor, Ramp)):
            values = table.columns[ramp.column].variable.values[rows]
            missing_degree = self._get_missing_degree(ramp)
            degrees *= np.where(np.isnan(values), missing_degree, ramp.compute_degrees(values))
        degrees[degrees <= DEFAULT_FLOOR] = 0
        return table.target.compute_stats(rows, degrees * table.target.weights[rows])

    def _get_missing_degree(self, ramp: Ramp) -> float:
        space = self.model.space
        is_written = self.or_missing or space.literals.has_missing[ramp.column]
        return round_probability(space.ramps.compute_mean_degree(ramp)) if is_written else 0.0

    def _build_conditions(self, rule: Product, terms: dict[Ramp, Term]) -> tuple[Condition, ...]:
        literals, conditions = self.model.space.literals, list[Condition]()
        for column in dict.fromkeys(factor.column for factor in rule):
            factors = [factor for factor in rule if factor.column == column]
            conditions += literals.to_conditions(
                tuple(f for f in factors if isinstance(f, Literal))
            )
            name = literals.table.columns[column].name
            for ramp in (factor for factor in factors if isinstance(factor, Ramp)):
                term = terms.get(ramp) or terms[ramp.negate()]
                test = IsTerm(name, term.name, negated=ramp not in terms)
                conditions.append(Condition(test, self._get_missing_degree(ramp)))
        return tuple(conditions)


def _group_rules(model: AdditiveModel) -> list[tuple[int, Product]]:
    """Each rule's index and factors, sorted so that rules on the same columns are adjacent.

    Columns are ranked by their share of the scores' variance, and a rule is filed under its first.
    """
    weights, importances = model.data.weights / model.data.weights.sum(), Counter[int]()
    variances = (model.degrees**2 @ weights - (model.degrees @ weights) ** 2) * (
        model.points**2
    ).sum(1)
    for rule, variance in zip(model.rules, variances.round(6), strict=True):
        for factor in rule:
            importances[factor.column] += variance / len(rule)
    ranks = {column: rank for rank, (column, _) in enumerate(importances.most_common())}

    def compute_key(rule: Product) -> tuple[list[int], list[int]]:
        # The lowest bin whose successor differs locates a threshold.
        edges = [mask ^ mask >> 1 for _, mask in model.space.to_crisp(rule)]
        return list(dict.fromkeys(ranks[f.column] for f in rule)), [e & -e for e in edges]

    rules = [tuple(sorted(rule, key=lambda f: ranks[f.column])) for rule in model.rules[1:]]
    return sorted(enumerate(rules, 1), key=lambda pair: compute_key(pair[1]))


def _to_points(target: Target, scores: Array) -> ValueWeights | float:
    if not target.classes:
        return round_to_precision(scores.item() * target.std, target.std / 100)
    if len(target.classes) == 2:  # Only the favored class gets points.
        scores = np.array([-scores.item(), scores.item()]).clip(0)
    pairs = zip(target.classes, np.round(SCALE * scores).tolist(), strict=True)
    return tuple((label, points) for label, points in pairs if points)


def build_score_block(target: Target, base: Array, rules: list[Rule]) -> Block:
    counts = target.compute_rule_fields(target.compute_stats())
    if not target.classes:
        return target.build_block(
            "score", rules, Rule("base", (), target.decode_prediction(base.item()), **counts)
        )
    priors = np.log(np.maximum(target.population_factors, 1e-9))
    base = base + (priors[1] - priors[0] if len(priors) == 2 else priors)
    points = _to_points(target, base if len(priors) == 2 else base - base.min())
    return target.build_block("score", rules, Rule("base", (), points, **counts), scale=SCALE)
