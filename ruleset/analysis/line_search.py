"""Search along one input for a record whose computed value lies in a target range."""

import math
from collections.abc import Callable

from rulewright.ruleset.analysis.domains import Domain, select_round_value

_INTERIOR_POINT_COUNT = 8
_MAX_BISECTIONS = 60


def search_line(
    domain: Domain, box: int, start: float, compare: Callable[[float], float]
) -> float | None:
    """A value in `box` for which `compare` is 0. It is -1 below the target, and 1 above.

    NaN stands for a missing result. From such a `start`, the nearest value with a result is
    returned, so that a search along another input can continue from it.
    """
    start_side = compare(start)
    for probe in sorted(_list_probes(domain, box, start), key=lambda x: abs(x - start)):
        if not (side := compare(probe)) or (math.isnan(start_side) and not math.isnan(side)):
            return probe
        if side != -start_side:
            continue
        inner, outer = start, probe
        for _ in range(_MAX_BISECTIONS):
            middle = select_round_value(min(inner, outer), max(inner, outer), domain.is_integral)
            if middle in (inner, outer):
                break
            if not (side := compare(middle)):
                return middle if box & domain.get_mask(middle) else None
            inner, outer = (middle, outer) if side == start_side else (inner, middle)
        break
    return None


def _list_probes(domain: Domain, box: int, start: float) -> set[float]:
    """One value of each interval of `box`; for a single interval, several."""
    indices = domain.list_indices(box)
    probes = {domain.select_value(1 << (domain.offset + index), start) for index in indices}
    low, high = domain.intervals[indices[0]]
    if len(indices) == 1 and math.isfinite(step := (high - low) / _INTERIOR_POINT_COUNT):
        probes |= {domain.select_value(box, end) for end in (low - 1 - step, high + 1 + step)}
        for n in range(_INTERIOR_POINT_COUNT):
            ends = low + n * step, low + (n + 1) * step
            probes.add(select_round_value(*ends, domain.is_integral))
    # `get_mask` maps a value outside the input's range to an adjacent bit, so exclude those first.
    in_range = (x for x in probes - {start} if domain.lows[0] <= x <= domain.highs[-1])
    return {x for x in in_range if math.isfinite(x) and box & domain.get_mask(x)}
