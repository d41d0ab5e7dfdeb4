"""Convert float32 and float16 arrays to the decimals that they were rounded from."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from rulewright.core.arrays import Array

_CHUNK_ROWS = 16_384
_POWERS_OF_TEN = 10.0 ** np.arange(23)  # All are exact, so a quotient is correctly rounded.


def is_narrow_float(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and dtype.itemsize < 8)


def widen_floats(values: Array) -> Array:
    """Each value's shortest decimal as a float64: 0.7, not 0.699999988."""
    result = values.astype(np.float64)
    for start in range(0, len(values), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        _round_to_shortest(values[rows], result[rows])
    return result


@np.errstate(all="ignore")
def widen_at_bounds(
    values: Array, bounds: Collection[float], parse: Callable[[object], float]
) -> Array:
    """Like `widen_floats` for comparisons with `bounds`, and many times faster.

    Rounding is monotonic, so only a value that a bound rounds to can compare differently.
    """
    result = values.astype(np.float64)
    for value in np.unique(np.array([*bounds], values.dtype)):
        if (widened := parse(value)) != float(value):
            result[values == value] = widened
    return result


@np.errstate(all="ignore")
def _round_to_shortest(values: Array, result: Array) -> None:
    exponents = np.floor(np.log10(np.abs(result)))
    in_range = (exponents >= -14) & (exponents <= 5) & (values.dtype == np.float32)
    for index in np.flatnonzero(~in_range & np.isfinite(exponents)):
        result[index] = float(str(values[index]))
    pending = np.flatnonzero(in_range)
    for digit_count in range(6, 10):  # A shorter decimal is also one of six digits.
        scales = _POWERS_OF_TEN[digit_count - 1 - exponents[pending].astype(np.intp)]
        decimals = np.rint(result[pending] * scales) / scales
        round_trips = decimals.astype(np.float32) == values[pending]
        result[pending[round_trips]] = decimals[round_trips]
        pending = pending[~round_trips]
