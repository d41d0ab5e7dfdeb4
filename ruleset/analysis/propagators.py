"""Constraint propagators for derived variables: expressions, and predicates with fallbacks.

Each refutes a box whose other domains cannot produce the box's values for its variable, and
proposes a split that tightens its bounds. The bounds are sound over-approximations.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from rulewright.ruleset.analysis.degree_bounds import PredicateCells
from rulewright.ruleset.analysis.domains import Domain, TextDomain, iterate_set_bits
from rulewright.ruleset.analysis.input_space import DomainSplit, InputSpace, RuleBounds
from rulewright.ruleset.analysis.variable_uses import get_tested_variable
from rulewright.ruleset.ir.evaluation import compile_expression, evaluate_bounds
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.value_sets import Interval, intersect_sets

type Valuation = dict[Domain, Any]  # In the order of the slots.
type _Lookup = Callable[[ExpressionNode], Any]


class Propagator(ABC):
    domain: Domain
    name: str | None = None  # Of the variable, if it has a slot.

    @cached_property
    def dependency_mask(self) -> int:
        """The domains that `propagate` reads."""
        return -1

    @abstractmethod
    def propagate(self, box: int, candidates: list[RuleBounds] | None) -> list[RuleBounds] | None:
        """Tighten the `candidates` of an enclosing box to `box`; `None` if `box` is infeasible."""

    @abstractmethod
    def find_split(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        """A split on a test whose result is undetermined in `box`."""

    def bisect_operand(self, box: int) -> DomainSplit | None:
        """A split of an arithmetic operand. It is the last resort, since it may never conclude."""
        return None

    def compute_value(self, valuation: Valuation) -> Any:
        """The variable's value, given those of all slots."""
        return valuation[self.domain]


class ExpressionPropagator(Propagator):
    """Bounds a derived variable by evaluating its definition on intervals."""

    def __init__(
        self, space: InputSpace, domain: Domain, definition: Operand, name: str | None = None
    ) -> None:
        self.space, self.domain, self.definition, self.name = space, domain, definition, name

    @cached_property
    def dependency_mask(self) -> int:
        masks = (self.space.slot_domains[slot].full_mask for slot in self._operand_slots)
        return sum(masks) | self.domain.full_mask

    def compute_value(self, valuation: Valuation) -> Any:
        return valuation[self.domain] if self.name else self._evaluate(list(valuation.values()))

    def propagate(self, box: int, candidates: list[RuleBounds] | None) -> list[RuleBounds] | None:
        values = evaluate_bounds(self.definition, self._create_lookup(box))
        return [] if box & self.domain.get_value_set_mask(values) else None

    def find_split(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        get_values, memo = self._create_lookup(box), dict[ExpressionNode, Any]()
        stack, visited = [self.definition], set[ExpressionNode]()
        while stack:  # Depth first, through the subexpressions that still affect the result.
            if not isinstance(node := stack.pop(), ExpressionNode) or node in visited:
                continue
            visited.add(node)
            if node.operator == "variable":
                stack.append(self.space.definitions.get(node.slot, False))
                continue
            if node.type == "predicate" and len(evaluate_bounds(node, get_values, memo)) < 2:
                continue
            variable, operands = get_tested_variable(node), node.operands
            if variable and (split := self._split_on_test(node, variable, box)):
                return split
            if node.operator == "if":
                results = evaluate_bounds(operands[0], get_values, memo)
                operands = (operands[0], *[operands[2 - result] for result in sorted(results)])
            stack += reversed(operands)
        return None

    def bisect_operand(self, box: int) -> DomainSplit | None:
        """Separate missing values first, then bisect the domain of the widest operand."""
        for slot in sorted(self._operand_slots - self.space.definitions.keys()):
            mask = box & (domain := self.space.slot_domains[slot]).full_mask
            if (absent_mask := mask & ~domain.present_mask) and mask != absent_mask & -absent_mask:
                return domain, mask ^ (absent_mask & -absent_mask)
        if (widest := self._find_widest(self.definition, box, self._create_lookup(box))) is None:
            return None
        halves = (lower := widest.get_lower_half(box)), box & widest.full_mask ^ lower
        if isinstance(widest, TextDomain):
            return widest, lower
        typical = widest.typical_value
        return widest, min(halves, key=lambda h: abs(widest.select_value(h, typical) - typical))

    @cached_property
    def _operand_slots(self) -> set[int]:
        return self.space.find_operand_slots(self.definition)

    @cached_property
    def _evaluate(self) -> Callable[[Sequence[Any]], Any]:
        return compile_expression(self.definition)

    def _split_on_test(
        self, test: ExpressionNode, variable: ExpressionNode, box: int
    ) -> DomainSplit | None:
        """Separate the values of `variable` that can pass `test`. Missing values come last."""
        domain = self.space.slot_domains[variable.slot]
        mask, true_mask = box & domain.full_mask, 0
        for bit in iterate_set_bits(mask):
            values = domain.to_value_set(1 << bit)
            true_mask |= (True in evaluate_bounds(test, lambda _, v=values: v)) << bit  # type: ignore[misc]
        if true_mask in (0, mask):  # The hull of these values is too wide to decide the test.
            return (domain, half) if (half := domain.get_lower_half(box)) else None
        return domain, mask ^ true_mask if true_mask & domain.missing_mask else true_mask

    def _create_lookup(self, box: int) -> _Lookup:
        cached: dict[int, Any] = {}
        memo: dict[ExpressionNode, Any] = {}
        domains, definitions = self.space.slot_domains, self.space.definitions

        def get_values(variable: ExpressionNode) -> Any:
            if (slot := variable.slot) not in cached:
                values = (domain := domains[slot]).to_value_set(box)
                if slot in definitions:
                    bounds = evaluate_bounds(definitions[slot], get_values, memo)
                    if variable.type == "text":
                        values = values if bounds is None else bounds
                    elif box & domain.get_value_set_mask(bounds):  # Or else the box is infeasible.
                        values = intersect_sets(values, bounds)
                cached[slot] = values
            return cached[slot]

        return get_values

    def _find_widest(self, node: Operand, box: int, get_values: _Lookup) -> Domain | None:
        """Descend through the operands with the widest bounds to a domain that can be bisected."""
        if not isinstance(node, ExpressionNode):
            return None
        if node.operator == "variable":
            if node.slot in self.space.definitions:
                return self._find_widest(self.space.definitions[node.slot], box, get_values)
            mask = box & self.space.slot_domains[node.slot].present_mask
            return self.space.slot_domains[node.slot] if mask & (mask - 1) else None
        candidates = [
            (o, domain) for o in node.operands if (domain := self._find_widest(o, box, get_values))
        ]

        def measure_width(candidate: tuple[Operand, Domain]) -> tuple[float, int]:
            values = evaluate_bounds(candidate[0], get_values)
            width = values.high - values.low if isinstance(values, Interval) else 0
            return width, (box & candidate[1].full_mask).bit_count()

        if len(candidates) > 1:
            return max(candidates, key=measure_width)[1]
        return candidates[0][1] if candidates else None


class FallbackPropagator(Propagator):
    """Bounds the result of the first of `predicates` that is defined."""

    def __init__(self, domain: Domain, predicates: Sequence[PredicateCells]) -> None:
        self.domain, self.predicates = domain, predicates

    def compute_value(self, valuation: Valuation) -> float:
        for domain, true_mask, unknown_mask, _ in self.predicates:
            value_mask = domain.get_mask(valuation[domain])
            if not value_mask & unknown_mask:
                return float(bool(value_mask & true_mask))
        return self.domain.select_value(self.domain.missing_mask, 0)

    def propagate(self, box: int, candidates: list[RuleBounds] | None) -> list[RuleBounds] | None:
        for predicate in self.predicates:
            if box & self._get_required_mask(predicate, box):
                return []
            if not box & predicate.unknown_mask:
                return None
        return [] if box & self.domain.missing_mask else None

    def find_split(self, box: int, candidates: list[RuleBounds]) -> DomainSplit | None:
        for predicate in self.predicates:
            mask = box & predicate.domain.full_mask
            for branch_mask in (self._get_required_mask(predicate, box), predicate.unknown_mask):
                if mask & branch_mask and mask & ~branch_mask:
                    return predicate.domain, branch_mask
            if not mask & predicate.unknown_mask:
                break
        return None

    def _get_required_mask(self, predicate: PredicateCells, box: int) -> int:
        masks = (predicate.false_mask, predicate.true_mask)
        return sum(mask for code, mask in enumerate(masks) if box & self.domain.get_mask(code))
