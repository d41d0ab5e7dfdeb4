"""Find the rows in which each output of two rule files differs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulewright.api.output_values import OutputValue, mask_differences, to_object_array
from rulewright.core.arrays import Array

RELATIVE_TOLERANCE = 1e-12  # Reordering rules can change the last bit of a sum.


@dataclass(frozen=True)
class OutputChange:
    """The changes in an output that both files have."""

    name: str
    rows: tuple[int, ...]  # The first data row is 1.
    old: OutputValue  # In the first of `rows`.
    new: OutputValue
    mean_change: float | None  # For a number, over those of `rows` in which it has both values.


def find_output_changes(
    before: Mapping[str, Array], after: Mapping[str, Array]
) -> tuple[OutputChange, ...]:
    changes = []
    for name in (name for name in after if name in before):
        rows = np.flatnonzero(mask_differences(before[name], after[name], RELATIVE_TOLERANCE))
        if rows.size:
            old, new = before[name][rows], after[name][rows]
            first_old, first_new = (to_object_array(side[:1])[0] for side in (old, new))
            row_numbers, mean_change = tuple((rows + 1).tolist()), _compute_mean_change(old, new)
            changes.append(OutputChange(name, row_numbers, first_old, first_new, mean_change))
    return tuple(changes)


def _compute_mean_change(old: Array, new: Array) -> float | None:
    if not old.dtype.kind == new.dtype.kind == "f":
        return None
    is_finite = np.isfinite(old) & np.isfinite(new)
    return float((new[is_finite] - old[is_finite]).mean()) if is_finite.any() else None
