"""Choose the range and the round steps of a histogram's horizontal axis."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.data.dataset import Variable
from rulewright.ruleset.natural_language import strip_rounding_error
from rulewright.runtime.input_parsing import get_range

_MAX_BINS = 40
_STEPS_PER_BIN = 5
_TAIL_QUANTILES = (0.005, 0.995)
_MAX_SAMPLE_SIZE = 10_000
_DAY_RANGE = (date(2000, 1, 1).toordinal(), date(2040, 1, 1).toordinal())
_DEFAULT_RANGES = {
    "date": _DAY_RANGE,
    "time": (0, SECONDS_PER_DAY - 1),
    "datetime": (_DAY_RANGE[0] * SECONDS_PER_DAY, _DAY_RANGE[1] * SECONDS_PER_DAY),
}


class Axis(NamedTuple):
    """In slot values: numbers, date ordinals or seconds."""

    start: float
    bin_width: float
    bin_count: int
    step: float  # Of a slider.

    @property
    def stop(self) -> float:
        return strip_rounding_error(self.start + self.bin_count * self.bin_width)

    def list_ticks(self, max_count: int) -> list[float]:
        interval = max(self.bin_width, _round_up((self.stop - self.start) / max_count))
        multiples = range(math.ceil(self.start / interval), math.ceil(self.stop / interval))
        return [strip_rounding_error(multiple * interval) for multiple in multiples]

    def snap(self, position: float) -> float:
        return strip_rounding_error(round(position / self.step) * self.step)


def build_axis(variable: Variable, thresholds: Sequence[float]) -> Axis:
    """An axis that covers `thresholds`, and the values except for their extreme tails."""
    low, high = _find_extent(variable, thresholds)
    low, high = min([low, *thresholds]), max([high, *thresholds])
    min_step = 0 if variable.type.kind == "number" else 1
    span = min(high - low, 1e300) or abs(high) * (not min_step) or 1
    width = max(min_step, _round_up(max(span, 1e-300) / _MAX_BINS))
    start = strip_rounding_error(math.floor(low / width) * width)
    bin_count = int(min((high - start) / width, 2 * _MAX_BINS)) + 1
    return Axis(start, width, bin_count, max(min_step, _round_up(width / _STEPS_PER_BIN)))


def _find_extent(variable: Variable, thresholds: Sequence[float]) -> tuple[float, float]:
    values = variable.values[np.isfinite(variable.values)]
    if values.size:
        sample = values[:: 1 + values.size // _MAX_SAMPLE_SIZE]
        low, high = np.quantile(sample, _TAIL_QUANTILES, method="nearest").tolist()
        return low, high
    if variable.type.low is not None:
        return get_range(variable.type)
    if default_range := _DEFAULT_RANGES.get(variable.type.kind):
        return default_range
    # A power of ten, so that the axis is stable while a threshold moves.
    limit = 10.0 ** math.ceil(math.log10(min(max(map(abs, thresholds), default=0), 1e300) or 100))
    return -limit * (min(thresholds, default=0) < 0), limit


def _round_up(size: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is at least `size`."""
    power = 10.0 ** math.floor(math.log10(size))
    candidates = (strip_rounding_error(factor * power) for factor in (1, 2, 5, 10))
    return next(candidate for candidate in candidates if candidate >= size * (1 - 1e-9))
