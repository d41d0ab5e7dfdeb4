"""The input space of a rule file as a bitmask, and its rules as boxes in that space.

A box is one integer that concatenates a mask per domain, so two boxes intersect with one `&`. Every
tested variable has a domain: an input, an earlier block, an expression, or the result of a
predicate with fallbacks. A crisp rule is therefore exactly one box.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from rulewright.ruleset.analysis.degree_bounds import ConditionBounds, PredicateCells, encode_term
from rulewright.ruleset.analysis.domains import (
    TIME_STEPS,
    Bounds,
    Domain,
    TextDomain,
    build_operand_grid,
    build_term_grid,
    estimate_typical_value,
    iterate_set_bits,
    partition_domain,
)
from rulewright.ruleset.analysis.variable_uses import VariableUses
from rulewright.ruleset.ast import (
    BOOLEAN,
    TEXT,
    Block,
    Condition,
    IsMissing,
    IsTerm,
    OneOf,
    Predicate,
    Range,
    Rule,
    RuleSet,
    SimpleTest,
    TNorm,
    Type,
    collect_conditions,
)
from rulewright.ruleset.ir.conditions import (
    assume_missing_passes,
    lower_tnorm,
    to_interval,
    to_number,
)
from rulewright.ruleset.ir.evaluation import compile_expression
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, find_slots, get_variable
from rulewright.ruleset.ir.operators import apply

DomainSplit = tuple[Domain, int]  # A domain, and the mask of the branch to search first.


@dataclass(eq=False, slots=True)
class RuleRegion:
    """A rule fires only in `box`, and everywhere in it unless `fuzzy_bounds` lower its degree."""

    block: Block
    rule: Rule
    box: int
    domains: tuple[Domain, ...]
    fuzzy_bounds: tuple[ConditionBounds, ...]

    def find_split(self, box: int) -> DomainSplit | None:
        """A split that tightens the rule's degree bounds in `box`, with the firing side first."""
        for domain in self.domains:
            if box & domain.full_mask & ~self.box:
                return domain, self.box & domain.full_mask
        bounds = [(*condition.compute_bounds(box), condition) for condition in self.fuzzy_bounds]
        bounds.sort(key=lambda item: item[0] - item[1])  # Widest first.
        splits = (condition.find_split(box) for low, high, condition in bounds if low < high)
        return next(filter(None, splits), None)


class RuleBounds(NamedTuple):
    """A rule that may fire in some box, with bounds on its degree there."""

    region: RuleRegion
    low: float
    high: float

    @property
    def rule(self) -> Rule:
        return self.region.rule


class _EncodedCondition(NamedTuple):
    """A condition whose degree is 0 outside `mask`, if it has a `domain`."""

    domain: Domain | None
    mask: int  # Not shifted by the domain's offset, which saves memory.
    degree_bounds: ConditionBounds | None


class InputSpace:
    """Each of `known_values` gets its own interval, so that it is represented exactly."""

    def __init__(self, ruleset: RuleSet, known_values: Mapping[str, Any] | None = None) -> None:
        self.ruleset, self.lowering = ruleset, Lowering(ruleset)
        self.full_box = self.guard_bits = 0
        self._domain_by_guard: dict[int, Domain] = {}
        self.fallback_domains: dict[tuple[PredicateCells, ...], Domain] = {}

        conditions = dict.fromkeys(self._iterate_conditions())
        self.thresholds: dict[str, set[float]] = defaultdict(set)
        grids: dict[str, set[float]] = defaultdict(set)
        known_values = known_values or {}
        simplify_test = self.lowering.simplify_test
        for test in {simplify_test(t, in_policy) for c, in_policy in conditions for t in c.tests}:
            self._collect_cut_points(test, grids)
        for test in self.lowering.nested_tests:
            self._collect_cut_points(test, grids)
        self.uses = uses = VariableUses(self.lowering.definitions.values())
        self._collect_computed_cut_points(uses, known_values)
        self.domains: dict[str, Domain] = {}
        for name, value_type in self.lowering.types.items():
            if value_type.kind == "text":
                self.domains[name] = self._add_text_domain(name, uses, known_values.get(name, ""))
            else:
                known_value = known_values.get(name, math.nan)
                self.domains[name] = self._add_variable(name, uses, grids[name], known_value)
        self.slot_domains = list(self.domains.values())
        self.definitions = _link_mirrored_differences(self.lowering)
        self.predicate_domains: dict[Domain, Operand] = {}
        self._open_domains = {b.name: self._add_open_domains(b) for b in ruleset.blocks}
        self.find_input_slots = cache(self._find_input_slots)
        self.inputs = [self.domains[declaration.name] for declaration in ruleset.inputs]
        self._encoded_conditions = {key: self._encode_condition(*key) for key in conditions}

    @cached_property
    def rules(self) -> dict[str, list[RuleRegion]]:
        """The regions of each block's rules."""
        return {
            b.name: [self.create_region(b, r, r.conditions) for r in b.rules]
            for b in self.ruleset.blocks
        }

    @cached_property
    def policies(self) -> dict[str, list[tuple[RuleRegion, RuleRegion]]]:
        """For each policy of each block: the region where it may hold, and where it holds."""
        return {
            block.name: [
                (
                    self.create_region(
                        block, rule, map(assume_missing_passes, rule.conditions), in_policy=True
                    ),
                    self.create_region(block, rule, rule.conditions, in_policy=True),
                )
                for rule in block.policies
            ]
            for block in self.ruleset.blocks
        }

    @cached_property
    def open_rules(self) -> dict[str, dict[str, RuleRegion]]:
        """For each block, by rule id: the region where a missing value leaves the rule open."""
        return {
            block.name: {
                rule.id: RuleRegion(
                    block, rule, restrict_box(self.full_box, d, d.get_mask(True)), (d,), ()
                )
                for rule, d in self._open_domains[block.name]
            }
            for block in self.ruleset.blocks
        }

    @cached_property
    def complete_box(self) -> int:
        """The box of the records without missing or unseen values."""
        return self.full_box & ~sum(d.missing_mask | d.unseen_mask for d in self.inputs)

    def create_region(
        self, block: Block, rule: Rule, conditions: Iterable[Condition], in_policy: bool = False
    ) -> RuleRegion:
        box, domains, fuzzy_bounds = self.full_box, dict[Domain, None](), []
        for condition in conditions:
            domain, mask, degree_bounds = self._encoded_conditions[condition, in_policy]
            if domain:
                box, domains[domain] = restrict_box(box, domain, mask << domain.offset), None
            if degree_bounds:
                fuzzy_bounds.append(degree_bounds)
        return RuleRegion(block, rule, box, tuple(domains), tuple(fuzzy_bounds))

    def get_guard_bits(self, mask: int) -> int:
        """The guard bit of each domain that `mask` intersects, set by the carry of one addition."""
        return (mask + self.full_box) & self.guard_bits

    def find_constrained_domains(self, box: int) -> Iterator[Domain]:
        return (
            self._domain_by_guard[bit]
            for bit in iterate_set_bits(self.get_guard_bits(self.full_box ^ box))
        )

    def is_empty(self, box: int) -> bool:
        return self.get_guard_bits(box) != self.guard_bits

    def bound_rules(self, regions: Iterable[RuleRegion], box: int) -> list[RuleBounds]:
        """Degree bounds for each of `regions` whose rule may fire in `box`."""
        full_box, guard_bits = self.full_box, self.guard_bits
        result = []
        for region in regions:
            if ((intersection := box & region.box) + full_box) & guard_bits != guard_bits:
                continue
            low, high = float(intersection == box), 1.0
            if region.fuzzy_bounds:
                factors = [bounds.compute_bounds(intersection) for bounds in region.fuzzy_bounds]
                lows, highs = zip(*factors, strict=True)
                tnorm, floor = _compile_tnorm(region.block.tnorm, len(lows)), region.block.floor
                if (high := tnorm(highs)) <= floor:
                    continue
                low = lower_bound if low and (lower_bound := tnorm(lows)) > floor else 0.0
            result.append(RuleBounds(region, low, high))
        return result

    def _iterate_conditions(self) -> Iterator[tuple[Condition, bool]]:
        for block in self.ruleset.blocks:
            for condition in (c for policy in block.policies for c in policy.conditions):
                yield from ((condition, True), (assume_missing_passes(condition), True))
            distinct = collect_conditions(block.rules)
            yield from ((condition, False) for condition in distinct.values())

    def _collect_cut_points(self, test: SimpleTest, grids: dict[str, set[float]]) -> None:
        if isinstance(test, IsTerm):
            term = self.lowering.terms[test.name, test.term]
            grids[test.name].update(build_term_grid(term))
            points = term.parameters[term.shape in ("sigmoid", "band") :]
            self.thresholds[test.name].update(filter(math.isfinite, points))
        elif not self.lowering.codes[test.name] and not isinstance(test, IsMissing):
            endpoints = test.values if isinstance(test, OneOf) else (test.low, test.high)
            self.thresholds[test.name].update(to_number(e) for e in endpoints if e is not None)

    def _find_input_slots(self, name: str) -> list[int]:
        """The inputs that the variable `name` is computed from."""
        if (slot := self.lowering.slots[name]) < len(self.inputs):
            return [slot]
        lowering, names = self.lowering, list(self.lowering.slots)
        blocks = {variable: key.block for key, variable in lowering.block_values.items()}
        leaves = [names[s] for s in self.find_operand_slots(lowering.get_variable(name))]
        dependencies = self.ruleset.find_dependencies(blocks.get(n, n) for n in leaves)
        return [slot for slot in range(len(self.inputs)) if names[slot] in dependencies]

    def find_operand_slots(self, expression: Operand) -> set[int]:
        """The variables that `expression` reads, directly or through definitions."""
        slots, stack = set[int](), [expression]
        while stack:
            new_slots = find_slots(stack.pop()) - slots
            slots |= new_slots
            stack += [self.definitions[slot] for slot in new_slots if slot in self.definitions]
        return slots

    def _collect_computed_cut_points(
        self, uses: VariableUses, known_values: Mapping[str, Any]
    ) -> None:
        lowering = self.lowering
        for name, slot in lowering.slots.items():
            self.thresholds[name] |= uses.thresholds[slot]
        for name in lowering.divisors.values():
            self.thresholds[name].add(0.0)
        # A computed conclusion has the cut points of its result, so that it can be split alike.
        for block in reversed(self.ruleset.blocks if lowering.conclusions else ()):
            for rule, result in product(block.all_rules, block.results):
                if (rule.id, result.name) not in lowering.conclusions:
                    continue
                name = lowering.conclusions[rule.id, result.name]
                self.thresholds[name] |= self.thresholds[result.name]
                if isinstance(value := known_values.get(result.name), float) and value == value:
                    self.thresholds[name].add(value)
                is_operand = lowering.slots[result.name] in uses.computed
                if is_operand or result.type.kind == "text" or get_hit_policy(block).is_aggregating:
                    uses.computed.add(lowering.slots[name])

    def _add_variable(
        self, name: str, uses: VariableUses, grid: set[float], known_value: float
    ) -> Domain:
        slot, value_type = self.lowering.slots[name], self.lowering.types[name]
        is_input = slot < len(self.ruleset.inputs)
        value_type = value_type if is_input else replace(value_type, low=None, high=None)
        typical_value = estimate_typical_value(value_type, self.thresholds[name])
        is_derived = name in self.lowering.definitions
        if slot in uses.computed and not is_derived and not value_type.is_discrete:
            center = typical_value if value_type.kind in TIME_STEPS else 0.0
            center = known_value if math.isfinite(known_value) else center
            grid = grid.union(build_operand_grid(value_type, center))
        intervals = partition_domain(value_type, self.thresholds[name] | grid, known_value)
        is_open = is_input and value_type.kind in ("category", "ordered")
        domain = self._add_domain(value_type, intervals, accepts_unseen=is_open)
        domain.is_continuous, domain.typical_value = bool(grid), typical_value
        return domain

    def _add_text_domain(self, name: str, uses: VariableUses, known_value: str) -> Domain:
        slot = self.lowering.slots[name]
        texts, is_exact = uses.list_texts(slot)
        texts += [known_value] if known_value and known_value not in texts else []
        intervals = [(index, index) for index in range(len(texts))]
        domain = TextDomain(TEXT, intervals, self.guard_bits.bit_length(), texts=texts)
        domain.is_continuous = not is_exact or slot >= len(self.ruleset.inputs)
        domain.typical_value = texts[0]
        return self._register_domain(domain)

    def _add_open_domains(self, block: Block) -> list[tuple[Rule, Domain]]:
        pairs = []
        for rule in block.rules if self.ruleset.format > 1 else ():
            if (is_open := self.lowering.lower_open_rule(block, rule)) is not False:
                domain = self._add_domain(BOOLEAN, partition_domain(BOOLEAN, ()), False)
                self.predicate_domains[domain] = is_open
                pairs.append((rule, domain))
        return pairs

    def _add_domain(
        self, value_type: Type, intervals: list[Bounds], accepts_unseen: bool
    ) -> Domain:
        offset = self.guard_bits.bit_length()
        return self._register_domain(Domain(value_type, intervals, offset, accepts_unseen))

    def _register_domain(self, domain: Domain) -> Domain:
        self.full_box |= domain.full_mask
        self.guard_bits |= 1 << domain.full_mask.bit_length()
        self._domain_by_guard[domain.full_mask.bit_length()] = domain
        return domain

    def _encode_condition(self, condition: Condition, in_policy: bool) -> _EncodedCondition:
        predicates = tuple(self._encode_predicate(test, in_policy) for test in condition.tests)
        degree_bounds = (
            None if condition.is_crisp else ConditionBounds(predicates, condition.if_missing)
        )
        if len(predicates) > 1 and degree_bounds:
            return _EncodedCondition(None, 0, degree_bounds)
        domain, true_mask, unknown_mask, _ = (
            predicates[0] if len(predicates) == 1 else self._encode_fallbacks(predicates)
        )
        mask = true_mask | unknown_mask if condition.if_missing else true_mask
        return _EncodedCondition(domain, mask >> domain.offset, degree_bounds)

    def _encode_fallbacks(self, predicates: tuple[PredicateCells, ...]) -> PredicateCells:
        """Predicates with fallbacks share a domain with their negation, as in a tree's split."""
        if is_negated := predicates[0].true_mask > predicates[0].false_mask:
            predicates = tuple(p._replace(true_mask=p.false_mask) for p in predicates)
        if predicates not in self.fallback_domains:
            intervals = partition_domain(BOOLEAN, ())
            self.fallback_domains[predicates] = self._add_domain(BOOLEAN, intervals, False)
        domain = self.fallback_domains[predicates]
        return PredicateCells(domain, domain.get_mask(not is_negated), domain.missing_mask)

    def _encode_predicate(self, test: Predicate, in_policy: bool) -> PredicateCells:
        test = self.lowering.simplify_test(test, in_policy)
        domain = self.domains[test.name]
        if isinstance(test, IsTerm):
            return encode_term(domain, self.lowering.terms[test.name, test.term], test.negated)
        absent_mask = domain.missing_mask | (0 if in_policy else domain.unseen_mask)
        if domain.type.is_discrete:
            codes = self.lowering.find_accepted_codes(test, in_policy)
            true_mask = sum(map(domain.get_mask, codes))
        elif isinstance(test, Range):
            true_mask = domain.get_range_mask(*to_interval(test)[:2])
        else:
            values = test.values if isinstance(test, OneOf) else ()
            masks = {domain.get_range_mask(n, n) for n in map(to_number, values)}
            true_mask = sum(masks) if values else absent_mask
            true_mask = domain.present_mask & ~true_mask if test.negated else true_mask
        return PredicateCells(domain, true_mask, 0 if isinstance(test, IsMissing) else absent_mask)


def restrict_box(box: int, domain: Domain, mask: int) -> int:
    """`box` restricted to `mask` in `domain`."""
    return box & ~(domain.full_mask & ~mask)


def _link_mirrored_differences(lowering: Lowering) -> dict[int, Operand]:
    """The definitions by slot, with `b - a` as the negation of an earlier `a - b`.

    Interval arithmetic alone cannot show that `a > b` and `b >= a` exclude each other.
    """
    definitions: dict[int, Operand] = {}
    differences: dict[tuple[Operand, ...], ExpressionNode] = {}
    for name, definition in lowering.definitions.items():
        match definition:
            case ExpressionNode(
                operator="nan_to_missing", operands=(ExpressionNode(operator="-", operands=(a, b)),)
            ):
                differences[a, b] = lowering.get_variable(name)
                if a is not b and (b, a) in differences:
                    definition = apply("negate", differences[b, a])
        definitions[lowering.slots[name]] = definition
    return definitions


@cache
def _compile_tnorm(tnorm: TNorm, operand_count: int) -> Callable[[Sequence[float]], float]:
    degree = lower_tnorm(tnorm, [get_variable(index) for index in range(operand_count)])
    return compile_expression(degree)
