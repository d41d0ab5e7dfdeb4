"""The teacher: boosted rules, which start from a kernel model unless they do better alone."""

from dataclasses import replace

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.boosted_rules import BoostedRuleEnsemble
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.embedding import RowEmbedding
from rulewright.induce.distillation.kernel_ridge import KernelRidge
from rulewright.induce.distillation.literal_space import LiteralSpace
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.statistics import MIN_TESTED_ROWS


class Teacher:
    def __init__(
        self,
        space: LiteralSpace,
        rows: Array,
        weights: Array,
        rng: np.random.Generator,
        config: SearchConfig,
        ensemble_count: int,
    ) -> None:
        """`rows` must be shuffled. The predictions are the mean of `ensemble_count` ensembles."""
        objective, codes = Objective(len(space.table.target.classes)), space.codes[rows]
        self._space, self._rows, self._weights, self._config = space, rows, weights, config
        self._objective, self._kernel = objective, None
        self.labels = objective.encode_target(space.table.target.take(rows))
        self.has_signal = False  # Whether it predicts held-out rows significantly well.
        offsets = np.zeros((len(rows), 1))
        if MIN_TESTED_ROWS <= len(rows) <= config.kernel_max_rows:
            embedding = RowEmbedding(space, rows, config.rank_weight)
            kernel = KernelRidge(embedding, objective, codes, self.labels, weights, config)
            self.has_signal = kernel.z_score > config.kernel_min_z_score
            if self._compare_with_probe(kernel, rng) < config.probe_z_score:
                self._kernel, offsets = kernel, kernel.held_out_scores
        self._ensembles = [
            BoostedRuleEnsemble(space, rows, weights, offsets, rng, config)
            for _ in range(ensemble_count)
        ]
        self.rules = [rule for rule, _ in self._ensembles[0].rules]
        self.soft_labels = self._average_ensembles(codes, offsets)  # Of `rows`.

    def predict(self, codes: Array) -> Array:
        """(rows, outputs): probabilities, or the standardized prediction."""
        offsets = self._kernel.predict(codes) if self._kernel else np.zeros((len(codes), 1))
        return self._average_ensembles(codes, offsets)

    def _average_ensembles(self, codes: Array, offsets: Array) -> Array:
        predictions = [ensemble.predict(codes, offsets) for ensemble in self._ensembles]
        return np.asarray(np.mean(predictions, axis=0))

    def _compare_with_probe(self, kernel: KernelRidge, rng: np.random.Generator) -> float:
        """The z-score by which a few boosted rules beat `kernel` on held-out rows.

        They do where the target has steps, which the kernel would blur.
        """
        config, rows, weights = self._config, self._rows, self._weights
        split = round(len(rows) * (1 - config.probe_held_out_fraction))
        config = replace(
            config,
            teacher_round_range=(config.probe_rounds, config.probe_rounds),
            teacher_learning_rate=config.probe_learning_rate,
        )
        zeros = np.zeros((len(rows), 1))
        probe = BoostedRuleEnsemble(
            self._space, rows[:split], weights[:split], zeros[:split], rng, config
        )
        y_pred = probe.predict(self._space.codes[rows[split:]], zeros[split:])
        errors = [(y - self.labels[split:]) ** 2 for y in (kernel.held_out_labels[split:], y_pred)]
        gains = weights[split:] * (errors[0] - errors[1]).sum(axis=1)
        return round(float(gains.mean() / (gains.std() + 1e-9) * np.sqrt(len(gains))), 6)
