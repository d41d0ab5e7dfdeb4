"""The hyperparameters of distillation and of the rule searches, in one record.

Each was tuned on benchmark tables; `benchmarks/ablation.py` measures what each part contributes.
Limits of the data layout and numerical tolerances stay in their modules.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchConfig:
    # Candidate trees, which propose rules and thresholds.
    tree_count: int = 12
    tree_max_rows: int = 8_000
    tree_pool_rows: int = 100_000  # From which each tree samples its rows.
    first_tree_depth: int = 8  # The first tree sees all rows and columns.
    tree_depth: int = 5
    tree_row_fraction: float = 0.7
    tree_column_fraction: float = 0.5  # Per node.
    tree_min_gain: float = 2.0  # Of a split, in entropy times rows.

    # Threshold refinement, on the unbinned values of all rows.
    refinement_min_rows: int = 5_000  # In a smaller table, each value has its own bin.
    refinement_window: int = 6  # Bins on each side of a threshold of the first tree.
    refinement_min_gain: float = 8.0  # In nats.
    max_refined_thresholds: int = 10  # Per column.

    # The teacher's first stage: kernel ridge regression.
    rank_weight: float = 0.3  # In a number's coordinate; its standardized value has the rest.
    kernel_max_rows: int = 8_000  # A larger table has no first stage.
    landmark_count: int = 200
    kernel_gammas: tuple[float, ...] = (0.3, 2.0)  # Times the inverse mean squared distance.
    kernel_ridges: tuple[float, ...] = (0.003, 0.02, 0.1, 0.5, 3.0)
    kernel_min_z_score: float = 3.5  # For `has_signal`. On noise, its variance is up to 2.
    kernel_weight: float = 0.7  # Shrinks its scores, from which the second stage starts.

    # The probe: a few boosted rules. If they beat the first stage, it is dropped.
    probe_rounds: int = 30
    probe_learning_rate: float = 0.5
    probe_held_out_fraction: float = 0.25
    probe_z_score: float = 2.0

    # The teacher's second stage: boosted rules.
    teacher_round_factor: float = 45  # Rounds are this times rows ** 0.3...
    teacher_round_range: tuple[int, int] = (100, 700)  # ...within this range.
    teacher_learning_rate: float = 0.25
    teacher_batch_size: int = 20_000  # Divided by the number of outputs, up to 4.
    teacher_max_batches: int = 5  # Multiplied by the same.
    teacher_penalty: float = 0.45  # Per nat of description length.
    teacher_ridge: float = 1.0
    teacher_column_fraction: float = 0.4  # Per condition.
    teacher_max_conditions: int = 4
    teacher_min_gain_ratio: float = 1.1  # A further condition must multiply the gain by this.
    early_stopping_window: int = 40  # Rounds over which the held-out z-score is averaged.
    early_stopping_z_score: float = -0.55  # Negative: fitting on both halves biases it down.

    # Synthetic rows, which the teacher labels.
    max_synthetic_rows: int = 4096
    synthetic_rows_per_row: int = 30  # The limit for a tiny table.
    synthetic_ratio: float = 3  # Their weight per real row...
    max_synthetic_weight: float = 2500  # ...up to this total.
    neighbor_count: int = 10
    swap_probability: float = 0.3  # Of copying a feature from a neighbor.
    rank_noise_std: float = 0.1  # In quantile ranks from 0 to 1.
    label_weight: float = 0.5  # Of a real row's label; its soft label has the rest.
    min_noise: float = 0.03  # Of a numeric target's variance. Training error underestimates it.

    # The decision list's objective. Penalties are per nat of description length, and far below the
    # MDL penalty of 1, since soft labels have little noise.
    list_row_range: tuple[int, int] = (60_000, 200_000)  # The search's sample is within this range,
    list_row_fraction: float = 0.2  # and otherwise this fraction of the table.
    list_penalty: float = 0.13
    list_regression_penalty: float = 0.15
    error_weight: float = 1.2  # The error count, which accuracy measures.
    gini_weight: float = 0.6  # The Brier score, which rewards progress between error counts.
    log_loss_weight: float = 0.15  # Sensitive to rare classes.

    # Its simulated annealing, which ends when either budget is spent.
    initial_temperature: float = 0.6  # In nats.
    temperature_rows: int = 4_000  # Above this row count, the temperature grows...
    temperature_exponent: float = 0.5  # ...by this power of it.
    cooling_ratio: float = 0.11  # The final temperature over the initial one.
    move_budget: float = 3_000  # Per condition in the list.
    operation_budget: float = 5.5e8  # In 64-bit words processed, for the smallest sample.

    # Its relearning from a kept list.
    kept_min_gain: float = 5.0  # In nats, of each change.
    kept_margin: float = 0.4  # By which a new list must be better, per nat of description length.

    # Its conclusions.
    prior_rows: float = 25  # The weight of the teacher's mean prediction in a rule's estimate.
    null_gain_rate: float = 0.31  # The nats gained on noise, per nat of description length.

    # The scorecards' objective. Penalties are per nat of description length.
    scorecard_penalties: tuple[float, float] = (0.045, 0.09)  # At a label noise of 0...
    scorecard_high_noise: float = 0.3  # ...and of this Brier score.
    scorecard_chance_factor: float = 5  # On the penalty, if there are no synthetic rows.
    scorecard_regression_penalty: float = 0.25
    scorecard_ridge: float = 0.02
    scorecard_pruning_thresholds: tuple[float, ...] = (0.03, 0.08, 0.15)  # Nats per rule and class.
    scorecard_null_gain_rate: float = 0.18  # As `null_gain_rate`.

    # Their sample of a large table.
    scorecard_max_scores: int = 250_000  # Rows times classes...
    scorecard_row_range: tuple[int, int] = (5_000, 20_000)  # ...within this range of rows...
    scorecard_growth_rows: int = 100_000  # ...which doubles from this table size to four times it.
    scorecard_refit_ratio: float = 1.5  # A table this many times its sample is refitted in full.

    # Their forward selection. Each step ranks these candidates by their gain given the other rules:
    scorecard_factor_count: int = 6  # The best single conditions...
    scorecard_seed_count: int = 2  # ...of which this many are refined greedily...
    scorecard_greedy_depth: int = 4  # ...to this many conditions;
    scorecard_pool_count: int = 4  # and the best conjunctions of the trees and the teacher.
    scorecard_length_exponent: float = 0.75  # Gains are divided by this power of the length.
    scorecard_max_rerun_rules: int = 50  # If a `max_rules` up to this binds, 0 is tried too.
    scorecard_newton_steps: int = 2  # After each change.
    scorecard_variant_count: int = 2  # The replacements that a revision tries for a condition.
    scorecard_max_passes: int = 3  # Of revision.
    scorecard_pass_tolerance: float = 0.2  # A pass must gain this fraction of the total penalty.

    # The fuzzy scorecard's ramps.
    fuzzy_knot_count: int = 7  # Per column. Each pair of knots is an initial ramp.
    fuzzy_length_ratio: float = 0.55  # Of a ramp's length to a threshold's: it fits less noise.
    fuzzy_tuning_growth: float = 1.3  # Knots are tuned when the rule count grows by this factor...
    fuzzy_interim_steps: int = 2  # ...for this many Gauss-Newton steps...
    fuzzy_tuning_steps: int = 4  # ...and for this many after each pass.
    fuzzy_tolerance: float = 0.1  # Tuning stops at a smaller loss reduction, in nats.
    fuzzy_damping: float = 0.3  # Added to the Hessian's diagonal, in nats per squared width.
    fuzzy_relative_damping: float = 0.03  # The same, as a fraction of the diagonal.
    fuzzy_crisp_nats: float = 2  # A ramp must save the penalty of this length over its threshold.
    fuzzy_merge_distance: float = 0.15  # Ramps whose degrees differ by less are merged...
    fuzzy_term_nats: float = 8  # ...unless the loss rises by the penalty of this length.
