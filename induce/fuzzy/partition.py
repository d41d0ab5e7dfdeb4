"""Strong (Ruspini) fuzzy partitions: ordered terms whose memberships sum to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Term
from rulewright.ruleset.ir.conditions import lower_membership
from rulewright.ruleset.ir.nodes import get_variable
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram

_TERM_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very_low", "low", "high", "very_high"),
    5: ("very_low", "low", "medium", "high", "very_high"),
    6: ("very_low", "low", "fairly_low", "fairly_high", "high", "very_high"),
    7: ("very_low", "low", "fairly_low", "medium", "fairly_high", "high", "very_high"),
}
_RAMP = Term("", "trapezoid", (0, 1, math.inf, math.inf))
_SIGMOID = Term("", "sigmoid", (1, 0))
_PROGRAMS = [VectorProgram([lower_membership(term, get_variable(0))]) for term in (_RAMP, _SIGMOID)]


def compute_transition(distances: Array, is_sigmoid: bool) -> Array:
    """Evaluate a unit ramp from 0 to 1 or, if `is_sigmoid`, the standard logistic function."""
    return np.asarray(next(_PROGRAMS[is_sigmoid]([distances])))


@dataclass(frozen=True)
class FuzzyPartition:
    """Each edge is the transition between two adjacent terms. Knots are nondecreasing.

    An edge is a linear ramp (start, end) or, if `slope` is nonzero, a sigmoid (center,).
    """

    edges: tuple[tuple[float, ...], ...]
    slope: float = 0.0

    @staticmethod
    def from_edges(edges: Array, slope: float = 0.0, resolution: int = 10) -> FuzzyPartition:
        """Round each knot to a precision of its distance to the nearest knot over `resolution`."""
        knots = [-math.inf, *sorted(set(edges.ravel().tolist())), math.inf]
        width, rounded = 4 / slope if slope else math.inf, {}
        for previous, knot, next_knot in zip(knots, knots[1:], knots[2:], strict=False):
            spacing = min(knot - previous, next_knot - knot, width)
            rounded[knot] = rounding.round_to_precision(knot, spacing / resolution)
        rows = [tuple([rounded[knot] for knot in edge]) for edge in edges.tolist()]
        return FuzzyPartition(tuple(rows), rounding.round_to_precision(slope, slope / resolution))

    def __len__(self) -> int:
        return len(self.edges) + 1

    def keep_edges(self, edges: Sequence[int]) -> FuzzyPartition:
        """Merge the two terms adjacent to each edge whose index is not in `edges`."""
        return replace(self, edges=tuple(self.edges[edge] for edge in edges))

    def build_term(self, first: int, last: int) -> Term:
        """Build the term whose membership is the sum of terms `first` to `last`, inclusive."""
        rising_edge = self.edges[first - 1] if first > 0 else ()
        falling_edge = self.edges[last] if last < len(self.edges) else ()
        name = self._format_name(first, last)
        if self.slope:
            slope = self.slope if rising_edge else -self.slope
            return Term(
                name,
                "band" if rising_edge and falling_edge else "sigmoid",
                (slope, *rising_edge, *falling_edge),
            )
        points = (*(rising_edge or (-math.inf,) * 2), *(falling_edge or (math.inf,) * 2))
        if points[1] == points[2]:
            return Term(name, "triangle", (points[0], *points[2:]))
        return Term(name, "trapezoid", points)

    @np.errstate(over="ignore")
    def compute_memberships(self, values: Array) -> Array:
        """Return (terms, values) memberships: the differences of consecutive transitions."""
        edges, transitions = np.array(self.edges), np.zeros((len(self) + 1, len(values)))
        widths = 1 / self.slope if self.slope else edges[:, 1:] - edges[:, :1]
        transitions[0] = 1
        transitions[1:-1] = compute_transition((values - edges[:, :1]) / widths, bool(self.slope))
        return transitions[:-1] - transitions[1:]

    def _format_name(self, first: int, last: int) -> str:
        names = _TERM_NAMES[len(self)]
        if first == last:
            return names[first]
        if first == 0:
            return f"{names[last]}_or_less"
        if last == len(names) - 1:
            return f"{names[first]}_or_more"
        return f"{names[first]}_to_{names[last]}"
