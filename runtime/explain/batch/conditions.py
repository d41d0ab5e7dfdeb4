"""The array counterpart of `ConditionResult`: degrees, leaves and threshold distances."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple, cast

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Group,
    Linear,
    Name,
    Predicate,
    Range,
)
from rulewright.ruleset.explain.plan.conditions import SCALES, ConditionPlan, to_integer_range
from rulewright.ruleset.explain.plan.values import PlanContext
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram

_RELATIVE_ERROR = 1e-12  # Of an offset in binary, which `measure_distance` computes in decimal.


class Distances(NamedTuple):
    """As `ThresholdDistance`. `offsets` and `relative` are NaN where there is none."""

    offsets: Array
    relative: Array
    is_upper: Array


class ConditionCompiler:
    """Caches the compiled form of conditions, which all chunks share."""

    def __init__(self, context: PlanContext) -> None:
        self.context, self.lowering = context, context.lowering
        self.get_program = cache(lambda operand: VectorProgram([operand]))


class ChunkConditions:
    """Evaluates each condition at most once on a chunk of rows."""

    def __init__(self, compiler: ConditionCompiler, slots: Sequence[Array], row_count: int) -> None:
        self._compiler, self.lowering = compiler, compiler.lowering
        self.slots, self.row_count = slots, row_count
        self._results: dict[tuple[Condition, bool, bool], ConditionColumn] = {}
        self._values: dict[Operand, Array] = {}

    def compute(self, operand: Operand) -> Array:
        if not isinstance(operand, ExpressionNode):
            return np.full(self.row_count, operand)
        if operand not in self._values:
            values = next(self._compiler.get_program(operand)(self.slots))
            self._values[operand] = np.broadcast_to(values, self.row_count)
        return self._values[operand]

    def evaluate(
        self, condition: Condition, in_policy: bool = False, is_negated: bool = False
    ) -> ConditionColumn:
        if (key := (condition, in_policy, is_negated)) not in self._results:
            plan = self._compiler.context.get(ConditionPlan, *key)
            self._results[key] = ConditionColumn(self, plan)
        return self._results[key]

    def clear(self) -> None:
        """Break the reference cycle with the cached results, so that their arrays are freed."""
        self._results.clear()


class ConditionColumn:
    """One condition on every row of a chunk."""

    def __init__(self, chunk: ChunkConditions, plan: ConditionPlan) -> None:
        self._chunk, self._in_policy = chunk, plan.in_policy
        self.condition, self.is_negated = plan.source, plan.is_negated
        self.degrees = chunk.compute(next(plan.lower_result()))
        self._children = [[ConditionColumn(chunk, c) for c in part] for part in plan.children]

    def iterate_leaves(self) -> Iterator[tuple[ConditionColumn, Array]]:
        """Each leaf, and a mask of the rows in which it determined the degree."""
        if not self._children:
            yield self, np.ones(self.degrees.size, bool)
            return
        for children, masks in zip(self._children, self._child_masks, strict=True):
            for child, is_selected in zip(children, masks, strict=True):
                yield from ((leaf, mask & is_selected) for leaf, mask in child.iterate_leaves())

    def iterate_distances(self) -> Iterator[tuple[Predicate, Distances]]:
        """Each test of a leaf, with its distances where it is the first with a result."""
        is_pending = np.ones(self.degrees.size, bool)
        for test in self.condition.tests:
            if (distances := self._measure_distances(test)) is not None:
                offsets, relative = (np.where(is_pending, a, np.nan) for a in distances[:2])
                yield test, Distances(offsets, relative, distances.is_upper)
            is_unknown = self._chunk.lowering.lower_unknown(test, self._in_policy)
            is_pending = is_pending & self._chunk.compute(is_unknown)

    @cached_property
    def relative_distances(self) -> Array:
        """The distance to the nearest threshold of a leaf; 1 if there is none."""
        nearest = np.full(self.degrees.size, np.nan)
        for leaf, mask in self.iterate_leaves():
            for _, distances in leaf.iterate_distances():
                nearest = np.fmin(nearest, np.where(mask, distances.relative, np.nan))
        return np.where(np.isnan(nearest), 1.0, nearest)

    @cached_property
    def _child_masks(self) -> list[Array]:
        """For each alternative, shape (children, rows): see `ConditionResult._select_children`."""
        holds = self.degrees > 0
        is_disjunction = self.is_negated == cast(Group, self.condition.test).negated
        degrees = [np.array([child.degrees for child in children]) for children in self._children]
        masks = [(child_degrees > 0) == holds for child_degrees in degrees]
        masks = [mask & ((holds != is_disjunction) | mask.all(axis=0)) for mask in masks]
        pairs = list(zip(masks, degrees, strict=True))
        if is_disjunction:
            is_full = np.array([m.any(axis=0) & (~m | (d == 1)).all(axis=0) for m, d in pairs])
            is_kept = np.where(holds & is_full.any(axis=0), _keep_first(is_full), True)
            masks = [mask & kept for mask, kept in zip(masks, is_kept, strict=True)]
        else:
            firsts = [(m, _keep_first(m & (d == 1))) for m, d in pairs]
            masks = [np.where(holds & first.any(axis=0), first, m) for m, first in firsts]
        is_empty = ~reduce(np.logical_or, (mask.any(axis=0) for mask in masks))
        return [mask | is_empty for mask in masks]

    def _measure_distances(self, test: Predicate) -> Distances | None:
        lowering = self._chunk.lowering
        if isinstance(test, Linear):
            name = lowering.simplify_test(test, self._in_policy).name
            return self._measure_from(name, test.bound, test.operator[0] == "<")
        if isinstance(test, Comparison) and test.operator[0] in "<>":
            return self._measure_from(
                self._get_name(test.left), test.right, test.operator[0] == "<"
            )
        if not isinstance(test, Range):
            return None
        distances = self._measure_range(test)
        if lowering.types[test.name].kind == "integer" and to_integer_range(test) != test:
            is_whole = self._chunk.slots[lowering.slots[test.name]] % 1 == 0
            return _select_distances(
                is_whole, self._measure_range(to_integer_range(test)), distances
            )
        return distances

    def _measure_range(self, test: Range) -> Distances:
        bounds = [(test.low, False), (test.high, True)]
        first, *others = (self._measure_from(test.name, *b) for b in bounds if b[0] is not None)
        if not others:
            return first
        is_nearer = abs(others[0].offsets) < abs(first.offsets) * (1 - _RELATIVE_ERROR)
        return _select_distances(is_nearer, others[0], first)

    def _measure_from(self, name: str, threshold: Any, is_upper: bool) -> Distances:
        value_type = self._chunk.lowering.types[name]
        levels = value_type.values
        to_position: Callable[[Any], float] = levels.index if levels else to_number
        positions = self._get_positions(name, levels)
        if isinstance(threshold, Name | Call | Condition):
            thresholds: Any = self._get_positions(self._get_name(threshold), levels)
        else:
            thresholds = to_position(threshold)
        offsets = positions - thresholds
        scales = len(levels) or SCALES.get(value_type.kind)
        relative = abs(offsets) / (scales or np.maximum(abs(positions), np.abs(thresholds)))
        relative = np.where(np.isinf(offsets), 1.0, np.where(offsets == 0, 0.0, relative))
        return Distances(offsets, relative, np.array(is_upper))

    def _get_positions(self, name: str, levels: tuple[Any, ...]) -> Array:
        """The numbers of the variable `name`, or the indices of its values in `levels`."""
        lowering = self._chunk.lowering
        values = self._chunk.slots[lowering.slots[name]]
        if not levels:
            return values
        indices = [levels.index(v) if v in levels else np.nan for v in lowering.types[name].values]
        return np.array([*indices, np.nan, np.nan]).take(values)  # MISSING indexes from the end.

    def _get_name(self, operand: Any) -> str:
        return operand.name if isinstance(operand, Name) else self._chunk.lowering.operands[operand]


def _select_distances(mask: Array, if_true: Distances, if_false: Distances) -> Distances:
    return Distances(*(np.where(mask, a, b) for a, b in zip(if_true, if_false, strict=True)))


def _keep_first(masks: Array) -> Array:
    """Only the first true entry of each column."""
    first: Array = masks & (masks.cumsum(axis=0) == 1)
    return first


def mark_failed(degrees: Array) -> Array:
    """For `degrees` of shape (conditions, rows), the mask of `failed_conditions`."""
    is_zero = degrees == 0
    return np.where(is_zero.any(axis=0), is_zero, degrees < 1)
