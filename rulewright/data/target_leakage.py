"""Detect target leakage: inputs that alone determine the target, such as a copy of it."""

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import quote_value
from rulewright.data.dataset import Dataset, Variable

_MAX_LISTED = 10
_SAMPLE_SIZE = 20_000
_MAX_DISAGREEMENT_RATIO = 0.02  # Of observed to expected disagreement between adjacent rows.
_MIN_EXPECTED_DISAGREEMENT = 6  # Below it, perfect agreement may be due to chance.


def find_leaking_inputs(dataset: Dataset) -> list[str]:
    """The names of the inputs in whose sort order adjacent rows have nearly equal targets."""
    rows = np.random.default_rng(0).choice(
        len(dataset), min(len(dataset), _SAMPLE_SIZE), replace=False
    )
    target = dataset.target.take(rows)
    if not target.type.is_discrete:  # Ranks are robust to outliers.
        target = Variable(target.name, target.type, pd.Series(target.values).rank().to_numpy())
    return [column.name for column in dataset.inputs if _is_leaking(column.take(rows), target)]


def describe_leaks(names: list[str], target: str) -> list[str]:
    return [
        f"{quote_value(name)} alone all but gives away {quote_value(target)}, "
        "so it may leak the target."
        " If it is unknown when the decision is made, leave it out with --ignore."
        for name in names[:_MAX_LISTED]
    ]


def summarize_leaks(names: list[str]) -> str:
    """The short form, for a rule file's header."""
    suffix = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return f"{', '.join(names[:_MAX_LISTED])}{suffix} may leak the target"


def _is_leaking(column: Variable, target: Variable) -> bool:
    order = np.argsort(column.values, kind="stable")
    values, targets = np.nan_to_num(column.values[order], nan=np.inf), target.values[order]
    pair_mask: Array = values[1:] == values[:-1]
    compare_ties = column.type.is_discrete or pair_mask.sum() > len(pair_mask) / 2
    pair_mask = pair_mask if compare_ties else np.ones_like(pair_mask)
    differences = np.diff(targets)[pair_mask]
    if len(differences) < len(values) / 3:
        return False
    if not target.type.is_discrete:
        expected = 2 * targets.var() * len(differences)
        return len(differences) >= 20 and bool(
            (differences**2).sum() < _MAX_DISAGREEMENT_RATIO * expected
        )
    class_fractions = np.bincount(targets) / len(targets)
    expected = len(differences) * (1 - (class_fractions**2).sum())
    # Even perfectly separated classes change once at each boundary.
    boundary_count = 0 if compare_ties else np.count_nonzero(class_fractions) - 1
    change_count = np.count_nonzero(differences) - boundary_count
    return bool(
        expected - boundary_count >= _MIN_EXPECTED_DISAGREEMENT
        and change_count <= _MAX_DISAGREEMENT_RATIO * expected
    )
