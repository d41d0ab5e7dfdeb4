"""The scorecard learners: distillation, forward selection, and log-odds as integer points."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.learner import DistillationLearner
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.distillation.significance import is_significant
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.learner import FitResult
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.block_builder import BlockBuilder, build_score_block
from rulewright.induce.scorecard.full_table import refit_knots, refit_points
from rulewright.induce.scorecard.ramps import RampSpace
from rulewright.induce.scorecard.rule_space import RuleSpace
from rulewright.induce.scorecard.selection import ForwardSelector
from rulewright.induce.scorecard.temperature import calibrate_points
from rulewright.induce.scorecard.terms import round_knots
from rulewright.induce.statistics import MIN_TESTED_ROWS
from rulewright.ruleset.ast import Block


@dataclass(frozen=True)
class ScorecardLearner(DistillationLearner):
    teacher_count: ClassVar = 2  # A scorecard fits its teacher closely, so averaging helps.
    is_fuzzy: ClassVar[bool] = False

    def get_max_rows(self, table: BinnedDataset) -> int:
        """The limit decreases with the class count, since each row has one score per class."""
        config = self.config
        limit = np.clip(
            config.scorecard_max_scores // table.target.stat_count, *config.scorecard_row_range
        )
        growth = np.clip(len(table) / config.scorecard_growth_rows, 1, 4)
        return round(int(limit) * math.sqrt(growth * self.effort))

    def fit_constant(self, table: BinnedDataset) -> Block:
        target, objective = table.target, Objective(len(table.target.classes))
        if len(target.classes) < 2 or len(table) < MIN_TESTED_ROWS:
            y_true, weights = objective.encode_target(target), target.weights
        else:  # `build_score_block` applies the priors, which `base_rates` already include.
            rates = target.base_rates / np.maximum(target.population_factors, 1e-9)
            y_true = rates[None, -objective.output_count :] / rates.sum()
            weights = np.array([len(table)])
        return build_score_block(target, objective.fit_intercept(y_true, weights), [])

    def search_rules(
        self, data: DistillationSet, directions: Array, rng: np.random.Generator
    ) -> FitResult:
        table, knot_count = data.space.table, data.config.fuzzy_knot_count * self.is_fuzzy
        space = RuleSpace(data, RampSpace(data.space, knot_count))
        penalty = _select_penalty(data) * self.penalty * data.loss_scale
        min_support = self.get_min_support(table)
        limits = self.max_rules, self.max_conditions, min_support
        exponent = data.config.scorecard_length_exponent
        selector = ForwardSelector(space, penalty, *limits, directions, exponent)
        model = selector.select_model(self.effort)
        order = 1 + np.argsort(-model.compute_wald_importance()[1:].sum(axis=1), kind="stable")
        crisp_rules = [space.to_crisp(model.rules[index]) for index in order]
        if not (crisp_rules and (data.has_signal or is_significant(data.space, crisp_rules))):
            return FitResult(self.fit_constant(table))
        is_sample = len(table) > data.config.scorecard_refit_ratio * data.real_row_count
        model = _sparsify_model(round_knots(refit_knots(model) if is_sample else model))
        builder = BlockBuilder(model, min_support, getattr(self, "or_missing", False))
        return builder.build_result(refit_points(model) if is_sample else calibrate_points(model))


@dataclass(frozen=True)
class FuzzyScorecardLearner(ScorecardLearner):
    """A scorecard whose conditions on number columns may be fuzzy terms."""

    is_fuzzy: ClassVar = True

    or_missing: bool = False  # Also on columns that have no missing value in training.


def _select_penalty(data: DistillationSet) -> float:
    """The penalty must exceed a condition's gain by chance. That grows with the label noise, and
    with the squared fraction of the weight that real rows have."""
    config = data.config
    real_fraction = data.weights[: data.real_row_count].sum() / data.weights.sum()
    factor = max(round(config.scorecard_chance_factor * real_fraction**2, 3), 1)
    if not data.objective.class_count:
        return max(config.scorecard_regression_penalty, factor * config.scorecard_penalties[1])
    noise_levels = 0, config.scorecard_high_noise
    return factor * float(np.interp(data.noise, noise_levels, config.scorecard_penalties))


def _sparsify_model(model: AdditiveModel) -> AdditiveModel:
    """With more than two classes, zero the coefficients that barely reduce the loss."""
    if model.data.objective.class_count <= 2:
        return model
    medians = np.quantile(model.points, 0.5, axis=1, keepdims=True, method="lower")
    model = replace(model, points=model.points - medians)
    trainable_mask = np.ones(model.points.shape, bool)
    # In stages: correlated coefficients mask each other.
    for threshold in model.data.config.scorecard_pruning_thresholds:
        trainable_mask[1:] &= model.compute_ablation_loss()[1:] > threshold * model.data.loss_scale
        model = (
            replace(model, points=model.points * trainable_mask)
            .recompute_hessian()
            .fit_points(10, trainable_mask)
        )
    return model
