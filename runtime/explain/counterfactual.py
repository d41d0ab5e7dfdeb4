"""Counterfactual search: the minimal changes to a record that give a block a target result.

It minimizes the number of changed inputs, then the distance. Subsets of inputs are enumerated by
size with the other inputs fixed, and an infeasible prefix prunes all subsets that extend it.
Where the solver is inconclusive, coordinate descent on the evaluated result supplements it.
"""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property, partial

from rulewright.core.timeouts import check_timeout
from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.analysis.domains import (
    TIME_STEPS,
    Bounds,
    Domain,
    TextDomain,
    get_decimal_step,
    iterate_set_bits,
)
from rulewright.ruleset.analysis.input_space import InputSpace, restrict_box
from rulewright.ruleset.analysis.solver import Solver, SolverResult
from rulewright.runtime.backends.scalar.evaluator import RecordEvaluator
from rulewright.runtime.records import evaluate_slots

_TOTAL_BUDGET = 1_000_000
_SEARCH_BUDGET = 60_000
# The change that counts as a distance of 1, in slot units.
_TIME_SCALES = {"date": 365, "time": SECONDS_PER_DAY / 2, "datetime": 365 * SECONDS_PER_DAY}


class CounterfactualSearch:
    """`slots` has the record's inputs, of which only `mutable_slots` may change."""

    def __init__(
        self,
        evaluator: RecordEvaluator,
        slots: Sequence[float],
        mutable_slots: Sequence[int],
        result_name: str,
        target_range: Bounds,
    ) -> None:
        self.names, self.slots, self.mutable_slots = (
            evaluator.input_names,
            list(slots),
            mutable_slots,
        )
        known_values = dict(zip(self.names, slots, strict=True))
        known_values[result_name] = next(filter(math.isfinite, target_range))
        self.space = InputSpace(evaluator.ruleset, known_values)
        self.solver = Solver(self.space, partial(evaluate_slots, evaluator), slots)
        self.result_slot, self.target_range = evaluator.lowering.slots[result_name], target_range
        domain = self.space.domains[result_name]
        self.box = restrict_box(self.space.full_box, domain, domain.get_range_mask(*target_range))
        for slot, domain in enumerate(self.space.inputs):
            free_mask = domain.present_mask if slot in mutable_slots else 0
            self.box = restrict_box(self.box, domain, free_mask | domain.get_mask(slots[slot]))
        self.cost = 0
        self.is_exhaustive = True  # The result is proved minimal, or if empty, infeasible.

    def find_counterfactuals(self) -> list[list[float]]:
        """The counterfactuals with the fewest changed inputs, nearest first."""
        initial = self._solve(self.box, 3 * _SEARCH_BUDGET)
        if initial.is_refuted:
            return []
        can_descend = self.space.ruleset.format > 1
        if initial.inputs is None and can_descend and (found := self._descend_coordinates()):
            # The solver would be as inconclusive on each subset, at many times the cost.
            self.is_exhaustive, self.cost = False, _TOTAL_BUDGET
            return self._refine_solutions(found)
        fallback = [] if initial.inputs is None else [self._minimize_changes(initial.inputs)]
        max_size = len(self._list_changed_slots(fallback[0]) if fallback else self.mutable_slots)
        solutions: list[list[float]] = []
        for size in range(1, max_size + 1):
            results = list(self._search_subsets(self.box, 0, size))
            if solutions := [result.inputs for result in results if result.inputs is not None]:
                break
            if size < max_size or not fallback:
                self.is_exhaustive &= all(result.is_exhaustive for result in results)
        self.cost, solutions = 0, solutions or fallback
        if not self.is_exhaustive and can_descend:
            solutions = self._select_minimal([*solutions, *self._descend_coordinates()])
        return self._refine_solutions(solutions)

    def _refine_solutions(self, solutions: list[list[float]]) -> list[list[float]]:
        candidates = sorted(solutions, key=self._compute_distance)
        return sorted(map(self._minimize_distance, candidates), key=self._compute_distance)

    def _select_minimal(self, solutions: list[list[float]]) -> list[list[float]]:
        """The nearest solution for each smallest set of changed inputs."""
        by_slots: dict[tuple[int, ...], list[float]] = {}
        for inputs in sorted(solutions, key=self._compute_distance):
            by_slots.setdefault(tuple(self._list_changed_slots(inputs)), inputs)
        min_size = min(map(len, by_slots), default=0)
        return [inputs for slots, inputs in by_slots.items() if len(slots) == min_size]

    def _descend_coordinates(self) -> list[list[float]]:
        """Repeatedly change the one input that brings the result nearest to `target_range`."""
        inputs, error = self.slots, self._compute_error(self.slots)
        for _ in self.mutable_slots:
            neighbors = [
                n for slot in self.mutable_slots for n in self._list_neighbors(inputs, slot)
            ]
            neighbors.sort(key=self._compute_distance)
            errors = [self._compute_error(neighbor) for neighbor in neighbors]
            if (min_error := min(errors, default=error)) >= error:
                break
            if not min_error:
                solutions = [n for n, e in zip(neighbors, errors, strict=True) if not e]
                return [self._shrink_changes(s) for s in self._select_minimal(solutions)]
            inputs, error = neighbors[errors.index(min_error)], min_error
        return []

    def _shrink_changes(self, inputs: list[float]) -> list[float]:
        """Move each changed input as near to its original value as `target_range` allows."""
        for slot in self._list_changed_slots(inputs):
            reverted = self._replace_value(inputs, slot, self.slots[slot])
            candidates = [reverted, inputs, *self._list_neighbors(inputs, slot)]
            candidates.sort(key=self._compute_distance)
            inputs = next(c for c in candidates if not self._compute_error(c))
        return inputs

    def _list_neighbors(self, inputs: list[float], slot: int) -> list[list[float]]:
        """`inputs`, with `slot` set to one value of each interval of its domain."""
        domain = self.space.inputs[slot]
        masks = (1 << bit for bit in iterate_set_bits(domain.present_mask))
        values = (domain.select_value(mask, self.slots[slot]) for mask in masks)
        return [self._replace_value(inputs, slot, value) for value in values]

    def _compute_error(self, inputs: list[float]) -> float:
        """The distance of the result from `target_range`; infinite if the result is missing."""
        check_timeout()
        result, (low, high) = self.solver.run(inputs)[self.result_slot], self.target_range
        if low <= result <= high:
            return 0.0
        if math.isnan(result) or self.space.slot_domains[self.result_slot].type.is_discrete:
            return math.inf
        return low - result if result < low else result - high

    def _solve(self, box: int, budget: int) -> SolverResult:
        self.cost += (result := self.solver.find_solution(self._fix_definitions(box), budget)).cost
        return result

    def _fix_definitions(self, box: int) -> int:
        """A definition keeps its value if `box` lets none of its inputs change."""
        for domain, value_mask, change_mask in self._definition_masks:
            box = box if box & change_mask else restrict_box(box, domain, value_mask)
        return box

    @cached_property
    def _definition_masks(self) -> list[tuple[Domain, int, int]]:
        """Each definition's domain, with the masks of its value and of its inputs' other values."""
        space, values = self.space, self.solver.run(self.slots)
        changes = [d.full_mask ^ d.get_mask(x) for d, x in zip(space.inputs, values, strict=False)]
        return [
            (
                space.domains[name],
                space.domains[name].get_mask(values[space.lowering.slots[name]]),
                sum(changes[slot] for slot in space.find_input_slots(name)),
            )
            for name in (space.lowering.definitions if space.ruleset.format > 1 else ())
        ]

    def _search_subsets(self, box: int, start: int, size: int) -> Iterator[SolverResult]:
        """Solve for each subset of `size` inputs from `mutable_slots[start:]`."""
        if not size:
            yield self._solve(self._fix_inputs(box, self.mutable_slots[start:]), _SEARCH_BUDGET)
            return
        for index in range(start, len(self.mutable_slots) - size + 1):
            slot = self.mutable_slots[index]
            if self.cost > _TOTAL_BUDGET:
                yield SolverResult(None, False, 0)
                return
            if self._solve(box, 1).is_refuted:
                return
            fixed_box = self._fix_inputs(box, [slot])
            changed_box = box ^ fixed_box & self.space.inputs[slot].full_mask
            yield from self._search_subsets(changed_box, index + 1, size - 1)
            box = fixed_box

    def _fix_inputs(self, box: int, fixed_slots: Sequence[int]) -> int:
        for slot in fixed_slots:
            domain = self.space.inputs[slot]
            box = restrict_box(box, domain, domain.get_mask(self.slots[slot]))
        return box

    def _list_changed_slots(self, inputs: Sequence[float]) -> list[int]:
        get_masks = [domain.get_mask for domain in self.space.inputs]
        return [
            i for i in self.mutable_slots if get_masks[i](inputs[i]) != get_masks[i](self.slots[i])
        ]

    def _fix_other_inputs(self, changed: Sequence[int]) -> int:
        return self._fix_inputs(self.box, [i for i in self.mutable_slots if i not in changed])

    def _minimize_changes(self, inputs: list[float]) -> list[float]:
        """Greedily revert each changed input that the other changed inputs can compensate for."""
        for reverted in self._list_changed_slots(inputs):
            if reverted in (changed := self._list_changed_slots(inputs)):
                box = self._fix_other_inputs([slot for slot in changed if slot != reverted])
                anchor = self._replace_value(inputs, reverted, self.slots[reverted])
                solver = self.solver.with_anchor(anchor)
                inputs = solver.find_solution(box, _SEARCH_BUDGET // 4).inputs or inputs
        return inputs

    def _minimize_distance(self, inputs: list[float]) -> list[float]:
        if self.cost < _TOTAL_BUDGET // 2:
            box = self._fix_other_inputs(self._list_changed_slots(inputs))
            result = self.solver.find_solution(
                box, 2 * _SEARCH_BUDGET, distance=self._compute_distance
            )
            inputs, self.cost = result.inputs or inputs, self.cost + result.cost
        for slot in self._list_changed_slots(inputs):
            domain = self.space.inputs[slot]
            is_numeric = domain.is_continuous and not isinstance(domain, TextDomain)
            if is_numeric and math.isfinite(self.slots[slot]):
                inputs = self._bisect_to_boundary(inputs, slot)
        return inputs

    def _bisect_to_boundary(self, inputs: list[float], slot: int) -> list[float]:
        """Bisect towards the original value, since the boundary can lie between grid points."""
        domain, (low, high) = self.space.inputs[slot], self.target_range
        step = Decimal(TIME_STEPS.get(domain.type.kind, 1))
        if domain.type.kind == "number":
            step = get_decimal_step(float(f"{inputs[slot]:.4g}"))
        inner, outer = (Decimal(repr(values[slot])) / step for values in (inputs, self.slots))
        while min(inner, outer) < (mid := Decimal(round((inner + outer) / 2))) < max(inner, outer):
            candidate = self._replace_value(inputs, slot, float(mid * step))
            if low <= self.solver.run(candidate)[self.result_slot] <= high:
                inner, inputs = mid, candidate
            else:
                outer = mid
        return inputs

    @staticmethod
    def _replace_value(inputs: list[float], slot: int, value: float) -> list[float]:
        return [*inputs[:slot], value, *inputs[slot + 1 :]]

    def _compute_distance(self, inputs: Sequence[float]) -> float:
        return sum(
            self._compute_input_distance(slot, inputs[slot])
            for slot in self.mutable_slots
            if inputs[slot] is not self.slots[slot]
        )

    def _compute_input_distance(self, slot: int, value: float) -> float:
        """A numeric change is normalized by the input's thresholds; a new category counts 1."""
        domain, original = self.space.inputs[slot], self.slots[slot]
        if isinstance(domain, TextDomain):
            return float(value != original)
        is_absent = not math.isfinite(original) or (domain.type.is_discrete and original < 0)
        if domain.type.kind in ("category", "boolean") or is_absent:
            return float(value != original)
        if domain.type.is_discrete:
            return abs(value - original) / len(domain.intervals)
        thresholds = self.space.thresholds[self.names[slot]] or {original}
        if thresholds == {0.0} and domain.is_continuous and self.space.ruleset.format > 1:
            thresholds = {original}  # A divisor, whose only threshold has no scale.
        scale = _TIME_SCALES.get(domain.type.kind) or max(map(abs, thresholds))
        return abs(value - original) / (max(scale, max(thresholds) - min(thresholds)) or 1)
