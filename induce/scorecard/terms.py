"""Round a model's ramps, and declare them as named fuzzy terms."""

import math
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from rulewright.core.rounding import round_to_precision
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.knot_tuning import list_ramps, replace_ramps
from rulewright.induce.scorecard.ramps import Ramp, RampSpace
from rulewright.ruleset.ast import Term

_KNOT_RESOLUTION = 10  # The least number of rounding steps between a ramp's knots.
_MIN_INTEGER_WIDTH = 2  # A ramp of this width on an integer column gets integer knots.
# The prefixes of `low` and `high`, with the mean degree that each suggests.
_HEDGES = {"extremely_": 0.0, "very_": 0.1, "": 0.3, "fairly_": 0.8, "slightly_": 1.0}
_MAX_MEAN_DEGREE = 0.6  # A ramp that holds more often is written as the negation of a term.


def round_knots(model: AdditiveModel) -> AdditiveModel:
    if not (ramps := list_ramps(model)):
        return model
    rounded, columns = {}, model.data.space.table.columns
    for ramp in ramps:
        width = ramp.end - ramp.start
        is_integer = columns[ramp.column].type.kind == "integer" and width >= _MIN_INTEGER_WIDTH
        precision = max(width / _KNOT_RESOLUTION, is_integer)
        rounded[ramp] = Ramp(ramp.column, *(round_to_precision(k, precision) for k in ramp[1:]))
    return replace_ramps(model, rounded).recompute_hessian().fit_points(10)


def build_terms(space: RampSpace, ramps: Collection[Ramp]) -> dict[Ramp, Term]:
    """A term for each of `ramps` or for its negation, from each column's lowest to its highest."""
    groups: dict[tuple[int, bool], set[Ramp]] = defaultdict(set)
    for ramp in ramps:
        is_named = space.compute_mean_degree(ramp) <= _MAX_MEAN_DEGREE
        named = ramp if is_named else ramp.negate()
        groups[named.column, named.is_rising].add(named)
    terms = {}
    for (_, is_rising), group in sorted(groups.items()):
        ordered = sorted(sorted(group), key=space.compute_mean_degree)
        names = _assign_names([*map(space.compute_mean_degree, ordered)], is_rising)
        for ramp, name in [*zip(ordered, names, strict=True)][:: -1 if is_rising else 1]:
            rising = ramp.start, ramp.end, math.inf, math.inf
            falling = -math.inf, -math.inf, ramp.end, ramp.start
            terms[ramp] = Term(name, "trapezoid", rising if is_rising else falling)
    return terms


def _assign_names(means: list[float], is_rising: bool) -> list[str]:
    """The names that best match the ascending `means`, in order. Too many terms are numbered."""
    stem = "high" if is_rising else "low"
    if len(means) > len(_HEDGES):
        return [f"{stem}_{level}" for level in range(len(means), 0, -1)]

    def compute_mismatch(hedges: tuple[str, ...]) -> float:
        return sum((_HEDGES[h] - mean) ** 2 for h, mean in zip(hedges, means, strict=True))

    return [hedge + stem for hedge in min(combinations(_HEDGES, len(means)), key=compute_mismatch)]
