"""Round learned parameters to short decimals. Inference uses the rounded values."""

import math
import sys

_MAX_FLOAT = sys.float_info.max


def find_shortest_decimal(lower: float, upper: float) -> float:
    """The shortest decimal in the central half of [lower, upper); ties go to the most central."""
    if math.isinf(lower) and math.isinf(upper):
        return 0.0
    # A half-infinite interval gets the width max(abs(finite bound), 1).
    if lower == -math.inf and upper > -_MAX_FLOAT:
        lower = max(upper - max(abs(upper), 1), -_MAX_FLOAT)
    elif upper == math.inf:
        upper = min(lower + max(abs(lower), 1), _MAX_FLOAT)
    midpoint, tolerance = lower / 2 + upper / 2, upper / 4 - lower / 4
    if 0 < tolerance < math.inf:
        min_decimals = -math.floor(math.log10(tolerance)) - 2
        for decimals in range(max(min_decimals, -307), min_decimals + 4):
            try:
                number = round(midpoint, decimals)
            except OverflowError:  # The result exceeds _MAX_FLOAT.
                continue
            if abs(number - midpoint) <= tolerance * (1 + 1e-9) and lower <= number < upper:
                return number + 0.0
    return lower  # The bounds are adjacent floats.


def round_to_precision(value: float, precision: float) -> float:
    """Round `value` to the largest power of ten that does not exceed `precision`."""
    return round(value, -math.floor(math.log10(precision))) + 0.0 if precision > 0 else value


def round_probability(value: float) -> float:
    """Keep two significant digits of min(p, 1 - p), so that small rates remain distinct."""
    return round_to_precision(value, min(value, 1 - value) / 10)


def round_count(value: float) -> float:
    """Round a sum of row weights or membership degrees."""
    return round(value, 2 if value < 100 else 1)
