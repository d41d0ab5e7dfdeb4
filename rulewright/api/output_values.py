"""Compare the arrays of `decide_batch(frame)["outputs"]`."""

from typing import Any

import numpy as np

from rulewright.core.arrays import Array

type OutputValue = Any  # A `Value`, a tuple of them if collected, or `None`.


def to_object_array(values: Array) -> Array:
    """Python values, with `None` for a missing one."""
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), np.array(None), values)
    return values.astype(object, copy=False)


def mask_differences(left: Array, right: Array, relative_tolerance: float) -> Array:
    """Where two outputs differ. Two missing values are equal."""
    if left.dtype.kind == right.dtype.kind == "f":
        return ~np.isclose(left, right, rtol=relative_tolerance, atol=0, equal_nan=True)
    return np.asarray(to_object_array(left) != to_object_array(right))
