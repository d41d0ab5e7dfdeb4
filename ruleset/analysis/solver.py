"""Find a record in a box by branch and bound, or prove that the box contains none."""

import heapq
import math
from collections.abc import Callable, Sequence
from copy import copy
from itertools import count
from typing import NamedTuple

from rulewright.core.timeouts import check_timeout
from rulewright.ruleset.analysis.block_propagators import (
    BlockPropagator,
    BlockValuePropagator,
    find_separating_split,
)
from rulewright.ruleset.analysis.domains import Domain, TextDomain
from rulewright.ruleset.analysis.input_space import (
    DomainSplit,
    InputSpace,
    RuleBounds,
    RuleRegion,
    restrict_box,
)
from rulewright.ruleset.analysis.line_search import search_line
from rulewright.ruleset.analysis.propagators import (
    ExpressionPropagator,
    FallbackPropagator,
    Propagator,
)

# Maps the input slots to all slots. The runtime supplies it.
SlotEvaluator = Callable[[list[float]], Sequence[float]]
_NODE_COST = 20  # The fixed cost of a node, in units of one rule's bounds.
_LINE_SEARCH_COST = 100


class SolverResult(NamedTuple):
    inputs: list[float] | None  # The input slots of a solution, verified by evaluation.
    is_exhaustive: bool  # No branch was abandoned.
    cost: int

    @property
    def is_refuted(self) -> bool:
        return self.inputs is None and self.is_exhaustive


class _SearchNode(NamedTuple):
    box: int
    must_not_fire: list[RuleBounds]
    constraints: dict[Propagator, list[RuleBounds]]  # The derived variables that `box` constrains.
    changed_mask: int = -1  # The domains in which `box` differs from that of the parent node.


class Solver:
    """Solutions stay as near `anchor` as possible. Budgets count operations, for determinism."""

    def __init__(
        self, space: InputSpace, run: SlotEvaluator, anchor: Sequence[float] | None = None
    ) -> None:
        self.space, self.run = space, run
        self._anchors = _encode_anchor(space, anchor or [d.typical_value for d in space.inputs])
        self._propagators = {p.domain: p for p in _create_propagators(space)}
        self._priorities = {p: _get_priority(space, p) for p in self._propagators.values()}
        self._input_mask = sum(domain.full_mask for domain in space.inputs)

    def with_anchor(self, anchor: Sequence[float]) -> Solver:
        solver = copy(self)
        solver._anchors = _encode_anchor(self.space, anchor)
        return solver

    def find_solution(
        self,
        box: int,
        budget: int,
        *,
        must_fire: Sequence[RuleRegion] = (),
        must_not_fire: Sequence[RuleRegion] = (),
        distance: Callable[[list[float]], float] | None = None,
        relaxed: bool = False,
    ) -> SolverResult:
        """Find a record in `box` that fires all of `must_fire` and none of `must_not_fire`.

        It minimizes `distance`, which must not decrease as a value moves away from the anchor.
        `relaxed` does not verify arithmetic and fallbacks, so only its refutations are reliable.
        """
        for region in must_fire:
            box &= region.box
        if self.space.is_empty(box):
            return SolverResult(None, True, 1)
        is_exhaustive, cost, tie_breaker = True, 0, count(0, -1)
        bisection_counter = count(1)
        root = _SearchNode(box, [RuleBounds(region, 0.0, 1.0) for region in must_not_fire], {})
        queue = [(0.0, next(tie_breaker), root)]
        while queue and cost < budget:
            check_timeout()
            parent = heapq.heappop(queue)[-1]
            cost += _estimate_cost(parent)
            fired = self.space.bound_rules(must_fire, parent.box)
            if len(fired) < len(must_fire) or (node := self._propagate(parent)) is None:
                continue
            uncertain = [rule for rule in fired if not rule.low]
            if uncertain or node.must_not_fire:
                split = self._select_split(node, uncertain)
            else:
                inputs = self._select_record(node.box)
                violations = self._find_violations(node, inputs)
                checked = [
                    p for p in violations if not (relaxed and isinstance(p, FallbackPropagator))
                ]
                checked.sort(key=self._priorities.__getitem__)
                splits = (p.find_split(node.box, node.constraints[p]) for p in checked)
                if (split := next(filter(None, splits), None)) is None:
                    if not violations or (relaxed and self._can_relax(violations)):
                        return SolverResult(inputs, True, cost)
                    split = self._select_operand_split(node, violations)
                    # A line search often finds at once what takes many bisections. It is tried
                    # at each leaf, and before that with exponential backoff.
                    is_due = next(bisection_counter).bit_count() == 1 or split is None
                    if is_due and self.space.ruleset.format > 1:
                        cost += _LINE_SEARCH_COST
                        if repaired := self._repair_record(node, inputs, violations):
                            return SolverResult(repaired, True, cost)
            if split is None:
                is_exhaustive = is_exhaustive and self._is_uniform(node.box)
                continue
            domain, mask = split
            for branch_mask in (domain.full_mask ^ mask, mask):
                child_box = restrict_box(node.box, domain, branch_mask)
                child = node._replace(box=child_box, changed_mask=domain.full_mask)
                priority = distance(self._select_record(child.box)) if distance else 0.0
                heapq.heappush(queue, (priority, next(tie_breaker), child))
        return SolverResult(None, is_exhaustive and not queue, cost)

    def _propagate(self, node: _SearchNode) -> _SearchNode | None:
        box, space = node.box, self.space
        must_not_fire = space.bound_rules([rule.region for rule in node.must_not_fire], box)
        if any(rule.low for rule in must_not_fire):
            return None
        constraints = {}
        for domain in space.find_constrained_domains(box | self._input_mask):
            propagator = self._propagators[domain]
            candidates = node.constraints.get(propagator)
            if candidates is None or propagator.dependency_mask & node.changed_mask:
                candidates = propagator.propagate(box, candidates)
            if candidates is None:
                return None
            constraints[propagator] = candidates
        return _SearchNode(box, must_not_fire, constraints)

    def _select_split(self, node: _SearchNode, uncertain: list[RuleBounds]) -> DomainSplit | None:
        """A split that makes an `uncertain` rule fire, or else excludes one of `must_not_fire`."""
        box = node.box
        splits = (rule.region.find_split(box) for rule in uncertain)
        split = next(filter(None, splits), None) or find_separating_split(node.must_not_fire, box)
        if split:
            return split

        def measure_uncertainty(rule: RuleBounds) -> tuple[int, float]:
            return self.space.get_guard_bits(box & ~rule.region.box).bit_count(), -rule.high

        for rule in sorted(node.must_not_fire, key=measure_uncertainty):
            if split := rule.region.find_split(box):
                return split[0], split[0].full_mask ^ split[1]
        return None

    def _can_relax(self, violations: list[Propagator]) -> bool:
        """Whether only arithmetic and fallbacks are violated, with any blocks that test them."""
        is_unverified = [not isinstance(p, BlockPropagator) for p in violations]
        return all(is_unverified) if self.space.ruleset.format == 1 else any(is_unverified)

    def _select_operand_split(
        self, node: _SearchNode, violations: list[Propagator]
    ) -> DomainSplit | None:
        splits = (
            p.bisect_operand(node.box) or p.find_split(node.box, node.constraints[p])
            for p in violations
        )
        return next(filter(None, splits), None)

    def _repair_record(
        self, node: _SearchNode, inputs: list[float], violations: list[Propagator]
    ) -> list[float] | None:
        """Remove `violations` by line searches, since a solution may lie between grid points."""
        for propagator in reversed(violations):  # Expressions come before the blocks that use them.
            domain = propagator.domain
            if not propagator.name or domain.type.is_discrete or isinstance(domain, TextDomain):
                continue
            for slot in self.space.find_input_slots(propagator.name):
                if propagator not in violations:
                    break
                candidate = self._search_input(node.box, inputs, slot, propagator.name)
                remaining = self._find_violations(node, candidate) if candidate else violations
                if candidate and len(remaining) <= len(violations):
                    inputs, violations = candidate, remaining
        return None if violations else inputs

    def _search_input(
        self, box: int, inputs: list[float], slot: int, name: str
    ) -> list[float] | None:
        """`inputs`, with `slot` changed so that the variable `name` lies in `box`."""
        operand, domain = self.space.inputs[slot], self.space.domains[name]
        if not operand.is_continuous or isinstance(operand, TextDomain) or math.isnan(inputs[slot]):
            return None
        result_slot = self.space.lowering.slots[name]
        low, _ = next(domain.merge_intervals(box), (math.nan, math.nan))

        def compare(value: float) -> float:
            result = self.run([*inputs[:slot], value, *inputs[slot + 1 :]])[result_slot]
            if box & domain.get_mask(result):
                return 0
            return math.nan if math.isnan(result) else -1 if result < low else 1

        value = search_line(operand, box, inputs[slot], compare)
        return None if value is None else [*inputs[:slot], value, *inputs[slot + 1 :]]

    def _select_record(self, box: int) -> list[float]:
        return [
            value if box & anchor_mask else domain.select_value(box, value)
            for domain, value, anchor_mask in self._anchors
        ]

    def _find_violations(self, node: _SearchNode, inputs: list[float]) -> list[Propagator]:
        """The propagators whose variable lies outside the node's box for `inputs`."""
        if not node.constraints:
            return []
        valuation = dict(zip(self.space.domains.values(), self.run(inputs), strict=True))
        return [
            propagator
            for propagator in node.constraints
            if not node.box & propagator.domain.get_mask(propagator.compute_value(valuation))
        ]

    def _is_uniform(self, box: int) -> bool:
        """Whether all records in an unsplittable `box` are equivalent."""
        domains = (domain for domain in self.space.domains.values() if domain.is_continuous)
        return all(
            not box & domain.get_mask(domain.texts[0])
            if isinstance(domain, TextDomain)
            else all(low == high for low, high in domain.merge_intervals(box))
            for domain in domains
        )


def _create_propagators(space: InputSpace) -> list[Propagator]:
    blocks, lowering, domains = space.ruleset.blocks, space.lowering, space.domains
    return [
        *(BlockPropagator(space, b, index) for b in blocks for index in range(len(b.results))),
        *(BlockValuePropagator(space, key, name) for key, name in lowering.block_values.items()),
        *(
            ExpressionPropagator(space, domains[n], space.definitions[lowering.slots[n]], n)
            for n in lowering.definitions
        ),
        *(ExpressionPropagator(space, d, node) for d, node in space.predicate_domains.items()),
        *(FallbackPropagator(domain, key) for key, domain in space.fallback_domains.items()),
    ]


def _get_priority(space: InputSpace, propagator: Propagator) -> int:
    """The lowest is split first: expressions, which fail early, then blocks from last to first."""
    if space.ruleset.format == 1 or not isinstance(propagator, BlockPropagator):
        return 0
    return next(n for n, b in enumerate(reversed(space.ruleset.blocks), 1) if b is propagator.block)


def _encode_anchor(space: InputSpace, anchor: Sequence[float]) -> list[tuple[Domain, float, int]]:
    """For each input: its domain, the anchor's value, and the mask of that value."""
    return [
        (domain, value, domain.get_mask(value))
        for domain, value in zip(space.inputs, anchor, strict=True)
    ]


def _estimate_cost(node: _SearchNode) -> int:
    affected = (c for p, c in node.constraints.items() if p.dependency_mask & node.changed_mask)
    rule_lists = (node.must_not_fire, *affected)
    return sum(
        _NODE_COST + len(c) * (4 if c and c[0].region.fuzzy_bounds else 1) for c in rule_lists
    )
