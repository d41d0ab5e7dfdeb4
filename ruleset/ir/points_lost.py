"""The groups of a `score` block's rules, and the degrees that each group can attain."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ast import (
    Block,
    Condition,
    Group,
    IsMissing,
    IsTerm,
    Linear,
    OneOf,
    Predicate,
    Range,
    collect_conditions,
    list_names,
)
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.evaluation import compile_expression
from rulewright.ruleset.ir.lowering import Lowering

_MAX_COMBINATIONS = 4096
QUANTIZATION_OFFSET = 1.5 * 2**22  # Adding it rounds to a multiple of 2**-30, about 1e-9.
_SATURATING_MAGNITUDE = 1e15  # Beyond any threshold of a linear test, and saturates a sigmoid.


type Direction = tuple[int, ...]  # The sign of each total of a score in the reported result.


def quantize(value: Any) -> Any:
    """A sort key of a number or array, so that rounding errors do not decide between ties."""
    return (value + QUANTIZATION_OFFSET) - QUANTIZATION_OFFSET


class RuleGroups:
    """The rules of a block, grouped by the set of inputs that they test."""

    def __init__(self, block: Block, lowering: Lowering) -> None:
        self._block, self._lowering = block, lowering
        # Sums and groups depend on the enumerated variables; other derived variables are free.
        conditions = collect_conditions(block.rules).values()
        tests = [c.test for c in conditions if isinstance(c.test, Group)]
        dependent = {
            lowering.simplify_test(test).name
            for test in (*tests, *(test for c in conditions for test in self._list_tests(c)))
            if isinstance(test, Linear | Group)
        }
        self._definitions = [
            (lowering.slots[name], compile_expression(definition))
            for name, definition in lowering.definitions.items()
            if name in dependent
        ]
        self.groups: dict[tuple[str, ...], list[int]] = {}
        for index, rule in enumerate(block.rules):
            names = {name for condition in rule.conditions for name in condition.names}
            key = tuple(sorted(names, key=self._lowering.slots.__getitem__))
            self.groups.setdefault(key, []).append(index)
        self.attainable = {
            names: self._enumerate_degrees(rules) for names, rules in self.groups.items()
        }

    def _list_tests(self, condition: Condition) -> list[Predicate]:
        """The leaf tests of `condition`, each reduced to one variable unless it is linear."""
        simplify_test = self._lowering.simplify_test
        tests = (test for leaf in condition.leaves for test in leaf.tests)
        return [test if isinstance(test, Linear) else simplify_test(test) for test in tests]

    def _list_variables(self, condition: Condition) -> set[str]:
        return {name for test in self._list_tests(condition) for name in list_names(test)}

    def _enumerate_degrees(self, indices: list[int]) -> list[tuple[float, ...]]:
        """The degrees that a group's rules can have together; empty if there are too many."""
        rules = [self._block.rules[index] for index in indices]
        conditions = [condition for rule in rules for condition in rule.conditions]
        variables = set[str]().union(*map(self._list_variables, conditions))
        names = sorted(variables, key=self._lowering.slots.__getitem__)
        choices = [self._select_values(name, conditions) for name in names]
        if math.prod(map(len, choices)) > _MAX_COMBINATIONS:
            return []
        functions = [
            compile_expression(self._lowering.lower_firing_degree(self._block, r)) for r in rules
        ]
        slots, attainable = self._create_slots(), {}
        for values in product(*choices):
            for name, value in zip(names, values, strict=True):
                slots[self._lowering.slots[name]] = value
            self._update_derived(slots)
            attainable[tuple([compute(slots) for compute in functions])] = True
        return list(attainable)

    def _select_values(self, name: str, conditions: list[Condition]) -> list[float]:
        """One slot value of `name` for each case that `conditions` distinguish."""
        lowering = self._lowering
        conditions = [c for c in conditions if name in self._list_variables(c)]
        tests = [t for c in conditions for t in self._list_tests(c) if name in list_names(t)]
        values: list[float] = list(range(len(lowering.codes[name])))
        if not values:
            points = {0.0, *(point for test in tests for point in self._list_breakpoints(test))}
            is_integral = lowering.types[name].kind in ("integer", "date")
            values = sorted(
                {value for point in points for value in _list_neighbors(point, is_integral)}
            )
            low, high = lowering.types[name].low, lowering.types[name].high
            if low is not None and high is not None:
                values = sorted({min(max(v, to_number(low)), to_number(high)) for v in values})
        if any(isinstance(test, IsMissing) and not test.negated for test in tests):
            values.append(MISSING if lowering.codes[name] else math.nan)
        if any(len(self._list_variables(condition)) > 1 for condition in conditions):
            return values
        functions = [
            compile_expression(lowering.lower_degree(condition)) for condition in conditions
        ]
        slots, distinct = self._create_slots(), {}
        for value in values:
            slots[lowering.slots[name]] = value
            self._update_derived(slots)
            distinct[tuple([compute(slots) for compute in functions])] = value
        return list(distinct.values())

    def _list_breakpoints(self, test: Predicate) -> Iterator[float]:
        if isinstance(test, Range | OneOf):
            endpoints = test.values if isinstance(test, OneOf) else (test.low, test.high)
            yield from (to_number(endpoint) for endpoint in endpoints if endpoint is not None)
            return
        yield from (-_SATURATING_MAGNITUDE, _SATURATING_MAGNITUDE)
        if isinstance(test, IsTerm):
            term = self._lowering.terms[test.name, test.term]
            parameters = list(filter(math.isfinite, term.parameters))
            yield from (*parameters, sum(parameters[-2:]) / 2)  # A band peaks between its ends.

    def _update_derived(self, slots: list[float]) -> None:
        for slot, compute in self._definitions:
            slots[slot] = compute(slots)

    def _create_slots(self) -> list[Any]:
        """A record in which every value is missing."""
        lowering = self._lowering
        return [
            MISSING if t.is_discrete else "" if t.kind == "text" else math.nan
            for t in lowering.types.values()
        ]


def _list_neighbors(point: float, is_integral: bool) -> tuple[float, ...]:
    """`point` and its nearest valid values on either side."""
    if is_integral and math.isfinite(point):
        return tuple(float(math.floor(point) + offset) for offset in (-1, 0, 1))
    return math.nextafter(point, -math.inf), point, math.nextafter(point, math.inf)
