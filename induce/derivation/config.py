"""The hyperparameters of the search for derived values, tuned on benchmarks/tuning_tables.py."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DerivationConfig:
    max_rows: int = 6_000
    max_operands: int = 64  # A wider table offers the columns with the best splits.
    max_formulas: int = 4
    max_operators: int = 3  # Per formula.
    shortlist_size: int = 16  # The pairs per tree node whose thresholds are searched.
    bin_count: int = 32

    # The boosted trees in which formulas compete with the columns.
    round_count: int = 6
    tree_depth: int = 2
    learning_rate: float = 0.7
    ridge: float = 1.0

    # Description lengths, in nats.
    operator_length: float = 2.0  # Added to the length of the choice of operands.
    unrelated_length: float = 2.0  # Added for a ratio of different quantities.
    condition_length: float = 2.0  # Added to each condition on a derived value, by the learner.
    null_margin: float = 6.0  # Required of the first formula, if no column has a significant split.
    null_class_length: float = 2.5  # What a split gains on noise, per class beyond two.
    min_gain_ratio: float = 1.15  # A further operator must multiply the gain by this.
