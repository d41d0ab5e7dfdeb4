"""The training set for distillation: real and synthetic rows, with a teacher's soft labels.

Synthetic rows regularize the rule search: a pattern must also hold near the real rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.stratification import allocate_by_square_root
from rulewright.induce.distillation.augmentation import generate_synthetic_rows
from rulewright.induce.distillation.bin_splitting import split_bin
from rulewright.induce.distillation.candidate_trees import grow_candidate_trees
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.kept_rules import list_thresholds
from rulewright.induce.distillation.literal_space import Conjunction, LiteralSpace
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.distillation.teacher import Teacher
from rulewright.induce.distillation.threshold_refinement import refine_thresholds
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Rule


@dataclass(frozen=True, eq=False)
class DistillationSet:
    config: SearchConfig
    space: LiteralSpace
    objective: Objective
    candidates: list[Conjunction]
    kept_rules: tuple[Rule, ...]  # Those of the rule file that is being relearned.
    codes: Array  # (rows, columns) of bin codes: real rows, then synthetic rows.
    y_true: Array  # (rows, outputs). A real row mixes its label and its soft label.
    soft_labels: Array  # The teacher's predictions.
    weights: Array
    rows: Array  # The table index of each real row.
    noise: float  # The teacher's mean squared error on the real rows, summed over classes.
    has_signal: bool  # Whether the teacher predicts held-out rows significantly well.
    loss_scale: float  # The loss that equals one nat on independent rows of weight 1.

    @staticmethod
    def from_table(
        table: BinnedDataset,
        max_rows: int,
        rng: np.random.Generator,
        config: SearchConfig,
        teacher_count: int = 1,
        kept_rules: tuple[Rule, ...] = (),
    ) -> DistillationSet:
        trees = grow_candidate_trees(table, rng, config)
        space, objective = (
            _build_space(table, trees, kept_rules, config),
            Objective(len(table.target.classes)),
        )
        rows, weights = _sample_rows(table.target, max_rows, rng)
        teacher = Teacher(space, rows, weights, rng, config, teacher_count)
        paths = [path for tree in trees for path in space.extract_paths(tree)]
        prefixes = [rule[:end] for rule in teacher.rules for end in range(1, len(rule) + 1)]

        synthetic_weight = min(config.synthetic_ratio * len(rows), config.max_synthetic_weight)
        count = (
            min(config.max_synthetic_rows, config.synthetic_rows_per_row * len(rows))
            if synthetic_weight > len(rows) / 10
            else 0
        )
        synthetic = [generate_synthetic_rows(space, rows, count, rng, config)] if count else []
        codes = np.vstack([space.codes[rows], *synthetic])
        inherited = np.resize(weights, count)
        all_weights = np.append(weights, inherited * synthetic_weight / max(inherited.sum(), 1e-9))

        labels, soft_labels = (
            teacher.labels,
            np.vstack([teacher.soft_labels, *map(teacher.predict, synthetic)]),
        )
        y_true, y_pred = soft_labels.copy(), soft_labels[: len(rows)]
        y_true[: len(rows)] += config.label_weight * (labels - y_pred)
        errors = objective.expand_classes(labels) - objective.expand_classes(y_pred)
        noise = float(np.average((errors**2).sum(axis=1), weights=weights))
        loss_scale = all_weights.sum() / weights.sum() * (weights @ weights) / weights.sum()
        if not objective.class_count:  # Squared error divided by the noise variance is in nats.
            loss_scale *= noise + config.min_noise
        candidates = list(dict.fromkeys([*paths, *prefixes]))
        arrays = codes, y_true, soft_labels, all_weights, rows
        return DistillationSet(
            config,
            space,
            objective,
            candidates,
            kept_rules,
            *arrays,
            noise,
            teacher.has_signal,
            float(loss_scale),
        )

    @property
    def real_row_count(self) -> int:
        return len(self.rows)

    @cached_property
    def supports(self) -> Array:
        """The weight in the full table that each row represents; 0 for a synthetic row."""
        is_real = np.arange(len(self.codes)) < self.real_row_count
        supports: Array = is_real * self.weights * len(self.space.table) / self.real_row_count
        return supports

    def compute_cost_weights(self) -> tuple[Array, float]:
        """Each class's weight under the costs and priors (mean 1), and a noise inflation factor.

        The noise of an error count grows with the mean squared weight to the power 0.5, and that of
        squared error to the power 1. The decision list's loss mixes both, hence 0.75.
        """
        target = self.space.table.target
        if not target.classes:
            return np.ones(0), 1.0
        frequencies = target.compute_stats() / len(target.codes)
        cost_weights = target.loss_matrix.sum(axis=1) + 1e-9
        cost_weights /= frequencies @ cost_weights
        return cost_weights, float(frequencies @ cost_weights**2) ** 0.75


def _build_space(
    table: BinnedDataset, trees: list[Node], kept_rules: tuple[Rule, ...], config: SearchConfig
) -> LiteralSpace:
    """The kept and the refined thresholds become bin boundaries."""
    pairs = zip(table.columns, refine_thresholds(table, trees[0], config), strict=True)
    cuts = [list_thresholds(column, kept_rules) + refined for column, refined in pairs]
    pairs = zip(table.columns, cuts, strict=True)
    columns = [reduce(split_bin, thresholds, column) for column, thresholds in pairs]
    return LiteralSpace(replace(table, columns=columns), trees, cuts)


def _sample_rows(target: Target, limit: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Shuffled rows and their weights. Subsampling to `limit` oversamples rare classes."""
    rows = rng.permutation(len(target.values))
    if len(rows) <= limit:
        return rows, target.weights[rows]
    probabilities = np.full(len(rows), limit / len(rows))
    if target.classes:
        rates = allocate_by_square_root(np.bincount(target.codes), limit)
        probabilities = rates[target.codes[rows]]
    kept = rng.random(len(rows)) < probabilities
    weights = target.weights[rows[kept]] / probabilities[kept]
    return rows[kept], weights / weights.mean()
