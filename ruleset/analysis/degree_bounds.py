"""Bounds on the degree of a non-crisp condition: a fuzzy term, or a fractional `if_missing`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from rulewright.ruleset.analysis.domains import Bounds, Domain
from rulewright.ruleset.ast import Term
from rulewright.ruleset.ir.conditions import lower_membership
from rulewright.ruleset.ir.evaluation import compile_expression
from rulewright.ruleset.ir.nodes import get_variable
from rulewright.ruleset.ir.operators import apply


class PredicateCells(NamedTuple):
    """One predicate of a condition, as masks over one domain."""

    domain: Domain
    true_mask: int  # The intervals in which the degree can exceed 0.
    unknown_mask: int  # The values for which the next fallback is evaluated.
    degrees: tuple[Bounds, ...] = ()  # For a fuzzy term, its bounds in each interval.

    @property
    def false_mask(self) -> int:
        return self.domain.full_mask & ~self.true_mask & ~self.unknown_mask

    def list_extremes(self, box: int) -> list[float]:
        """The extreme degrees over the intervals of `box` in which the predicate is defined."""
        if self.degrees:
            return [end for index in self.domain.list_indices(box) for end in self.degrees[index]]
        return [1.0] * bool(box & self.true_mask) + [0.0] * bool(box & self.false_mask)


@lru_cache(maxsize=4096)
def _compile_degree(term: Term, negated: bool) -> Callable[[Sequence[float]], float]:
    degree = lower_membership(term, get_variable(0))
    return compile_expression(apply("-", 1.0, degree) if negated else degree)


def encode_term(domain: Domain, term: Term, negated: bool) -> PredicateCells:
    compute_degree = _compile_degree(term, negated)
    pairs = [(compute_degree([low]), compute_degree([high])) for low, high in domain.intervals]
    degrees = tuple((min(pair), max(pair)) for pair in pairs)
    true_mask = sum(1 << i for i, (_, high) in enumerate(degrees, domain.offset) if high > 0)
    return PredicateCells(domain, true_mask, domain.missing_mask, degrees)


@dataclass(eq=False)
class ConditionBounds:
    """Bounds on the degree of the first defined predicate, or else on `if_missing`."""

    predicates: Sequence[PredicateCells]
    if_missing: float
    _cache: dict[int, Bounds] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._relevant_mask = sum({predicate.domain.full_mask for predicate in self.predicates})

    def compute_bounds(self, box: int) -> Bounds:
        if (result := self._cache.get(key := box & self._relevant_mask)) is None:
            degrees = []
            for predicate in self.predicates:
                degrees += predicate.list_extremes(box)
                if not box & predicate.unknown_mask:
                    break
            else:
                degrees.append(self.if_missing)
            result = self._cache[key] = min(degrees), max(degrees)
        return result

    def find_split(self, box: int) -> tuple[Domain, int] | None:
        """A split that tightens the bounds, with the higher degrees first."""
        for domain, true_mask, unknown_mask, degrees in self.predicates:
            mask = box & domain.full_mask
            if not mask & ~unknown_mask:
                continue
            if mask & unknown_mask:
                return domain, mask & ~unknown_mask
            if not degrees:
                return (domain, true_mask) if mask & true_mask and mask & ~true_mask else None
            if not (lower := domain.get_lower_half(box)):
                return None
            upper, rest = mask ^ lower, box & ~domain.full_mask
            return domain, max(lower, upper, key=lambda half: sum(self.compute_bounds(rest | half)))
        return None
