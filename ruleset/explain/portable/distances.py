"""The distance from a value to the threshold of a test."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from rulewright.ruleset.explain.plan.conditions import PredicatePlan
from rulewright.ruleset.explain.portable.primitives import subtract_decimals
from rulewright.ruleset.explain.portable.record_values import EncodedRecord


@dataclass(slots=True)
class ThresholdDistance:
    threshold: Any  # As JSON.
    offset: float  # Value minus threshold; in days, seconds or levels if not a number.
    scale: float
    is_upper: bool  # The test accepts values below the threshold.
    is_zero: bool  # The threshold is the constant 0.

    @property
    def relative(self) -> float:
        """The normalized magnitude, which is comparable between inputs."""
        relative = abs(self.offset) / (self.scale or 1)
        return relative if isfinite(relative) else 1.0


def measure_distance(test: PredicatePlan, record: EncodedRecord) -> ThresholdDistance | None:
    """The distance to the nearest threshold of `test`, if it has one."""
    position = record.slots[test.subject.slot]
    if not test.has_distance or record.is_missing(test.subject):
        return None
    if test.bound:
        limit = record.slots[test.bound.slot]
        limit = test.bound_positions[int(limit)] if test.bound_positions else limit
        scale, json = test.scale or max(abs(position), abs(limit)), record.to_json(test.bound)
        offset = subtract_decimals(position, limit)
        return ThresholdDistance(json, offset, scale, test.is_upper, False)
    nearest = test.thresholds[0]
    offset = subtract_decimals(position, nearest.position)
    if test.is_interval:
        upper_offset = subtract_decimals(position, test.thresholds[1].position)
        if abs(upper_offset) < abs(offset):
            nearest, offset = test.thresholds[1], upper_offset
    scale = test.scale or max(abs(position), abs(nearest.position))
    return ThresholdDistance(nearest.json, offset, scale, nearest.is_upper, nearest.is_zero)
