"""Fuzzy literals: linear ramps on a number column, and the histogram search for the best one."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import pack_bits
from rulewright.induce.distillation.literal_space import MAX_MASK_BINS, Literal, LiteralSpace
from rulewright.induce.fuzzy.initialization import FUZZY_KINDS, MAX_ABS_VALUE
from rulewright.induce.fuzzy.partition import compute_transition

GAIN_DECIMALS = 6  # Gains are rounded, so that BLAS rounding errors do not break ties.
_STEP_TOLERANCE = 0.05
_MAX_SAMPLE_SIZE = 20_000  # The rows from which bin medians are estimated.


class Ramp(NamedTuple):
    """A condition whose degree is 0 at `start`, 1 at `end`, and linear between them."""

    column: int
    start: float
    end: float

    @property
    def is_rising(self) -> bool:
        return self.start < self.end

    def negate(self) -> Ramp:
        return Ramp(self.column, self.end, self.start)

    def to_rising(self) -> Ramp:
        return self if self.is_rising else self.negate()

    def compute_degrees(self, values: Array) -> Array:
        return compute_transition((values - self.start) / (self.end - self.start), False)


class RampSpace:
    """Ramps over the bins of `space`. A bin stands for its median, and a missing value has the
    ramp's mean degree."""

    def __init__(self, space: LiteralSpace, knot_count: int) -> None:
        self._space, stride = space, 1 + len(space.codes) // _MAX_SAMPLE_SIZE
        self.bin_values: dict[int, Array] = {}
        self.frequencies: dict[int, Array] = {}  # Of the non-missing bins.
        for index, column in enumerate(space.table.columns):
            if knot_count and column.type.kind in FUZZY_KINDS:
                self._add_column(
                    index, column.variable.values[::stride], space.codes[::stride, index]
                )
        self.columns = np.array(list(self.bin_values), np.intp)
        pairs = np.array(list(permutations(np.linspace(0, 1, knot_count), 2))).reshape(-1, 2)
        self._knots = np.empty((len(self.columns), len(pairs), 2))
        self._degrees = np.zeros((len(self.columns), len(pairs), MAX_MASK_BINS + 1))
        for knots, degrees, (index, values) in zip(
            self._knots, self._degrees, self.bin_values.items(), strict=True
        ):
            knots[:] = values[np.rint(pairs * (len(values) - 1)).astype(int)]
            distances = (values - knots[:, :1]) / np.where(w := np.diff(knots), w, np.inf)
            known = compute_transition(distances, False)
            is_fuzzy = ((known > 0) & (known < 1)).any(axis=1, keepdims=True)
            degrees[:, : len(values) + 1] = self._append_mean(index, known * is_fuzzy)
        self._squares = self._degrees**2

    def compute_bin_degrees(self, ramp: Ramp) -> Array:
        """The degree of each bin, the missing bin included."""
        return self._append_mean(ramp.column, ramp.compute_degrees(self.bin_values[ramp.column]))

    def compute_mean_degree(self, ramp: Ramp) -> float:
        return round(float(self.compute_bin_degrees(ramp)[-1]), 6)

    def compute_knot_derivatives(self, ramp: Ramp) -> Array:
        """(2, bins + 1): the derivatives of the degrees as `start` and `end` move by one width."""
        degrees = ramp.compute_degrees(self.bin_values[ramp.column])
        is_inside = (degrees > 0) & (degrees < 1)
        return self._append_mean(ramp.column, np.array([degrees - 1, -degrees]) * is_inside)

    def measure_distance(self, first: Ramp, second: Ramp) -> float:
        """The mean absolute difference between the degrees of two ramps on one column."""
        differences = self.compute_bin_degrees(first) - self.compute_bin_degrees(second)
        return float((abs(differences[:-1]) * self.frequencies[first.column]).sum())

    def is_step(self, ramp: Ramp) -> bool:
        """Whether every bin has a degree near 0 or 1."""
        degrees = self.compute_bin_degrees(ramp)[:-1]
        return bool((np.minimum(degrees, 1 - degrees) < _STEP_TOLERANCE).all())

    def to_crisp(self, ramp: Ramp) -> Literal:
        """The literal that is true where `ramp` is above 0.5."""
        is_true = self.compute_bin_degrees(ramp) > 0.5
        is_true[-1] &= self._space.has_missing[ramp.column]
        return Literal(ramp.column, pack_bits(is_true).item())

    def list_rising_ramps(self, column: int) -> list[Ramp]:
        is_selected = self.columns == column
        knots = self._knots[is_selected][self._degrees[is_selected].any(axis=2)]
        return [Ramp(column, start, end) for start, end in knots.tolist() if start < end]

    def search_histograms(
        self, histograms: Array, total: Array, ridge: float
    ) -> tuple[Array, Array]:
        """For each of `columns`, the gain and the knots of its best ramp.

        The arguments and the gain are as in `find_best_refinements`.
        """
        histograms = histograms[self.columns]
        sums, squares = self._degrees @ histograms, (self._squares @ histograms)[..., 1::2]
        means = sums[..., 1::2] / total[1::2]
        gradients = sums[..., ::2] - means * total[::2]
        variances = np.maximum(squares - means * sums[..., 1::2], 0)
        gains = (gradients**2 / (variances + ridge)).sum(axis=2).round(GAIN_DECIMALS) / 2
        best = np.arange(len(gains)), gains.argmax(axis=1)
        return np.where(gains[best] > 0, gains[best], -np.inf), self._knots[best]

    def _add_column(self, index: int, values: Array, codes: Array) -> None:
        counts = np.bincount(codes, minlength=MAX_MASK_BINS + 1)[: self._space.bin_counts[index]]
        if np.count_nonzero(counts) < 3:
            return
        ranks = np.minimum(counts.cumsum() - counts // 2 - 1, counts.sum() - 1).clip(0)
        medians = np.sort(values)[ranks]
        finite = medians[abs(medians) < MAX_ABS_VALUE]
        if finite.size and np.ptp(finite) > max(abs(finite).max() * 1e-9, 1 / MAX_ABS_VALUE):
            self.bin_values[index] = medians.clip(finite[0], finite[-1])
            self.frequencies[index] = counts / counts.sum()

    def _append_mean(self, column: int, known: Array) -> Array:
        mean = (known * self.frequencies[column]).sum(axis=-1, keepdims=True)
        return np.concatenate([known, mean], axis=-1)
