"""The teacher's second stage: stochastic gradient boosting of rules, with Newton steps."""

import math
from collections import deque
from itertools import cycle, islice, pairwise, starmap
from statistics import fmean

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.determinism import quantize_for_exact_sum
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.literal_space import (
    MAX_MASK_BINS,
    Conjunction,
    Literal,
    LiteralSpace,
    match_rows,
)
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.distillation.refinement import find_best_refinements

_RULE_CHUNK_SIZE = 16
_ROW_CHUNK_SIZE = 30_000
_INTERCEPT_STEPS = 3


class BoostedRuleEnsemble:
    """Each round selects a rule on a random half of the rows, and fits its coefficients on all.

    Training stops early once the held-out halves no longer agree with the selected rules.
    """

    def __init__(
        self,
        space: LiteralSpace,
        rows: Array,
        weights: Array,
        offsets: Array,
        rng: np.random.Generator,
        config: SearchConfig,
    ) -> None:
        """`rows` must be shuffled, since a large table is processed in contiguous batches.

        Boosting starts from `offsets`, the scores of an earlier model.
        """
        objective = Objective(len(space.table.target.classes))
        self._space, self._objective, self._config = space, objective, config
        codes, y_true = space.codes[rows], objective.encode_target(space.table.target.take(rows))
        self._intercept = objective.fit_intercept(y_true, weights)
        for _ in range(_INTERCEPT_STEPS):
            y_pred = objective.predict(offsets + self._intercept)
            sums = objective.compute_grad_hess(y_pred, y_true, weights).sum(axis=0, keepdims=True)
            step = _compute_newton_steps(sums, config.teacher_ridge)[0].clip(-1, 1)
            self._intercept = quantize_for_exact_sum(self._intercept + step)
        self._numeric_length = math.log(len(space.bin_counts) * 2 * MAX_MASK_BINS)
        self.rules: list[tuple[Conjunction, Array]] = []
        divisor = min(objective.output_count, 4)  # Each output costs as much as a row.
        batch_size, max_batches = (
            config.teacher_batch_size / divisor,
            config.teacher_max_batches * divisor,
        )
        batch_count = math.ceil(min(len(rows) / batch_size, max_batches))
        edges = [n * len(rows) // batch_count for n in range(batch_count + 1)]
        batches = [
            (batch, _ScoreCache(codes[batch], offsets[batch]))
            for batch in starmap(slice, pairwise(edges))
        ]
        round_count = int(
            np.clip(
                round(config.teacher_round_factor * len(rows) ** 0.3), *config.teacher_round_range
            )
        )
        z_scores: deque[float] = deque(maxlen=config.early_stopping_window)
        for batch, cache in islice(cycle(batches), round_count):
            y_pred = self._predict_cached(cache)
            grad_hess = quantize_for_exact_sum(
                objective.compute_grad_hess(y_pred, y_true[batch], weights[batch])
            )
            is_training = rng.random(len(grad_hess)) < 0.5
            if not (rule := self._grow_rule(codes[batch], grad_hess, is_training, rng)):
                continue
            covered = match_rows(rule, cache.by_column)
            sides = np.array([covered, ~covered])
            halves = np.array([sides & is_training, sides & ~is_training]) @ grad_hess
            inside, outside = config.teacher_learning_rate * _compute_newton_steps(
                halves.sum(axis=0), config.teacher_ridge
            )
            self.rules.append((rule, quantize_for_exact_sum(inside - outside)))
            self._intercept = self._intercept + outside
            z_scores.append(_compute_z_score(halves[0], halves[1], config.teacher_ridge))
            if len(z_scores) == z_scores.maxlen and fmean(z_scores) < config.early_stopping_z_score:
                break

    def predict(self, codes: Array, offsets: Array) -> Array:
        """(rows, outputs): probabilities, or the standardized prediction."""
        chunk_count = 1 + len(codes) // _ROW_CHUNK_SIZE
        chunks = (np.array_split(array, chunk_count) for array in (codes, offsets))
        predictions = map(self._predict_cached, map(_ScoreCache, *chunks, strict=True))
        return quantize_for_exact_sum(np.vstack(list(predictions)))

    def _predict_cached(self, cache: _ScoreCache) -> Array:
        return self._objective.predict(cache.update_scores(self.rules) + self._intercept)

    def _grow_rule(
        self, codes: Array, grad_hess: Array, is_training: Array, rng: np.random.Generator
    ) -> Conjunction:
        rows, total = np.flatnonzero(is_training), is_training @ grad_hess + 1e-9
        config, column_count = self._config, codes.shape[1]
        sample_size = math.ceil(
            min(config.teacher_column_fraction * column_count, 3 * math.sqrt(column_count))
        )
        rule: Conjunction = ()
        best_gain = 0.0
        # Offsets the gain by chance, which grows with the number of literals that a column offers.
        penalty = config.teacher_penalty * (grad_hess[:, ::2] ** 2).sum() / grad_hess[:, 1::2].sum()
        for _ in range(config.teacher_max_conditions):
            columns = rng.permutation(column_count)[: max(sample_size, 2)]
            gains, masks = find_best_refinements(
                self._space, codes, rows, grad_hess, columns, total, config.teacher_ridge, penalty
            )
            gains += penalty * self._numeric_length  # A typical literal is not penalized.
            if gains[best := gains.argmax()] <= config.teacher_min_gain_ratio * best_gain:
                break
            best_gain, literal = gains[best], Literal(columns.item(best), masks.item(best))
            rule = (*rule, literal)
            rows = rows[literal.unpack_mask().take(codes[rows, literal.column])]
        return rule


class _ScoreCache:
    """The raw scores of some rows, updated lazily as the list of rules grows."""

    def __init__(self, codes: Array, offsets: Array) -> None:
        self.by_column, self._rule_count = np.asfortranarray(codes), 0
        self._sums = offsets

    def update_scores(self, rules: list[tuple[Conjunction, Array]]) -> Array:
        while batch := rules[self._rule_count : self._rule_count + _RULE_CHUNK_SIZE]:
            coverages = np.array([match_rows(rule, self.by_column) for rule, _ in batch], float)
            self._sums = self._sums + coverages.T @ np.array([points for _, points in batch])
            self._rule_count += len(batch)
        return self._sums


def _compute_newton_steps(sums: Array, ridge: float) -> Array:
    """The Newton step of each output, from summed `grad_hess`."""
    steps: Array = sums[:, ::2] / (sums[:, 1::2] + ridge)
    return steps


def _compute_z_score(training: Array, held_out: Array, ridge: float) -> float:
    """The z-score of the `held_out` gradient along the Newton step of `training`."""
    steps = _compute_newton_steps(training, ridge)
    std = math.sqrt((steps**2 * held_out[:, 1::2]).sum())
    return float((steps * held_out[:, ::2]).sum()) / (std + 1e-12)
