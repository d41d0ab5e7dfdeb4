"""Per-class inclusion probabilities for a sample of about `size` rows that keeps rare classes."""

import numpy as np

from rulewright.core.arrays import Array


def allocate_proportionally(class_counts: Array, size: float, min_rows: float) -> Array:
    """One rate for all classes, raised where a class would get fewer than `min_rows` rows."""
    rates = np.maximum(size / class_counts.sum(), min_rows / np.maximum(class_counts, 1))
    return np.asarray(np.minimum(rates, 1))


def allocate_by_square_root(class_counts: Array, size: float) -> Array:
    """Give each class rows in proportion to the square root of its count."""
    quotas = size * np.sqrt(class_counts) / np.sqrt(class_counts).sum()
    return np.asarray(np.minimum(quotas / np.maximum(class_counts, 1), 1))
