"""The IR counterpart of `ConditionResult`: degrees, leaves and threshold distances."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from rulewright.ruleset.explain.lowering.expressions import (
    Assembler,
    all_of,
    any_of,
    choose,
    equals,
    look_up,
    negate,
    select,
)
from rulewright.ruleset.explain.plan.conditions import ConditionPlan, PredicatePlan
from rulewright.ruleset.ir.aggregations import is_positive
from rulewright.ruleset.ir.expansion import expand_expression
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.operators import apply, apply_variadic
from rulewright.ruleset.ir.statements import StatementBuilder

_NO_DISTANCE = 1e15
_RELATIVE_ERROR = 1e-12  # Of an offset in binary, which `measure_distance` computes in decimal.


class Distance(NamedTuple):
    """As `ThresholdDistance`, where `applies`."""

    applies: Operand
    offset: Operand
    relative: Operand
    is_upper: bool


class ConditionAssembler(Assembler):
    def __init__(self, builder: StatementBuilder, lowering: Lowering) -> None:
        super().__init__(builder)
        self.lowering = lowering

    def lower_degree(self, plan: ConditionPlan) -> Operand:
        return self.define("degree", next(plan.lower_result()))

    def mark_failed(self, plans: Sequence[ConditionPlan]) -> list[Operand]:
        """For each condition of a rule that did not fire fully, whether it is among the failed."""
        degrees = list(map(self.lower_degree, plans))
        is_zero = [equals(degree, 0.0) for degree in degrees]
        if all(plan.source.is_crisp for plan in plans):
            return is_zero
        has_zero = self.define("has failed", any_of(is_zero))
        return [choose(has_zero, equals(d, 0.0), apply("<", d, 1.0)) for d in degrees]

    def iterate_leaves(self, plan: ConditionPlan) -> Iterator[tuple[ConditionPlan, Operand]]:
        """Each leaf, and whether it determined the degree."""
        if not plan.children:
            yield plan, True
            return
        for children, marks in zip(plan.children, self._mark_children(plan), strict=True):
            for child, mark in zip(children, marks, strict=True):
                yield from ((leaf, all_of([mark, p])) for leaf, p in self.iterate_leaves(child))

    def _mark_children(self, plan: ConditionPlan) -> list[list[Operand]]:
        """See `ConditionResult._select_children`."""
        holds = is_positive(self.lower_degree(plan))
        degrees = [list(map(self.lower_degree, children)) for children in plan.children]
        needs_all = holds if plan.is_disjunction else negate(holds)
        marks = []
        for part in degrees:
            agrees = [choose(holds, is_positive(d), equals(d, 0.0)) for d in part]
            is_kept = self.define("is kept", any_of([negate(needs_all), all_of(agrees)]))
            marks.append([all_of([is_kept, predicate]) for predicate in agrees])
        is_full = [[equals(degree, 1.0) for degree in part] for part in degrees]
        if plan.is_disjunction:
            kept = self._keep_first(holds, list(map(all_of, is_full)))
            marks = [[all_of([m, k]) for m in part] for part, k in zip(marks, kept, strict=True)]
        else:
            marks = [
                [all_of(pair) for pair in zip(part, self._keep_first(holds, full), strict=True)]
                for part, full in zip(marks, is_full, strict=True)
            ]
        is_empty = self.define("is empty", negate(any_of(m for part in marks for m in part)))
        return [[self.define("is cited", any_of([m, is_empty])) for m in part] for part in marks]

    def _keep_first(self, applies: Operand, predicates: Sequence[Operand]) -> list[Operand]:
        """Where `applies` and a predicate holds, only the first is true. Elsewhere all are."""
        first = self.find_first(
            "first", ((all_of([applies, p]), n) for n, p in enumerate(predicates))
        )
        return [any_of([apply("<", first, 0), equals(first, n)]) for n in range(len(predicates))]

    def lower_relative_distance(self, plan: ConditionPlan) -> Operand:
        """The distance to the nearest threshold of a leaf; 1 if there is none."""
        pairs = [
            (all_of([is_cited, distance.applies]), distance.relative)
            for leaf, is_cited in self.iterate_leaves(plan)
            for _, distance in self.iterate_distances(leaf)
        ]
        if len(pairs) < 2:
            return self.define("distance", select(*pairs[0], 1.0) if pairs else 1.0)
        values = [select(*pair, _NO_DISTANCE) for pair in pairs]
        nearest = self.define("distance", apply_variadic("min", values))
        return select(apply("<", nearest, _NO_DISTANCE), nearest, 1.0)

    def iterate_distances(self, leaf: ConditionPlan) -> Iterator[tuple[PredicatePlan, Distance]]:
        """The distances of each test. At most one applies: that of the first with a result."""
        is_pending: Operand = True
        for test in leaf.tests:
            if test.has_distance:
                value = self.lowering.get_variable(test.subject.variable)
                is_known = all_of(
                    negate(self.lowering.lower_missing(operand.variable))
                    for operand in filter(None, [test.subject, test.bound])
                )
                is_whole = self._lower_is_whole(value) if test.rounded else False
                for variant, is_used in ((test.rounded, is_whole), (test, negate(is_whole))):
                    for distance in self._measure(variant, value) if variant else ():
                        applies = all_of([is_pending, is_known, is_used, distance.applies])
                        yield test, distance._replace(applies=applies)
            is_unknown = self.lowering.lower_unknown(test.source, leaf.in_policy)
            is_pending = self.define("is unknown", all_of([is_pending, is_unknown]))

    def _lower_is_whole(self, value: Operand) -> Operand:
        whole = expand_expression(
            apply("floor", value), lambda part: cast(Any, self.define("part", part))
        )
        return apply("==", value, whole)

    def _measure(self, test: PredicatePlan, value: Operand) -> Iterator[Distance]:
        bounds: list[tuple[Operand, bool]] = [(t.position, t.is_upper) for t in test.thresholds]
        if test.bound:
            bound: Operand = self.lowering.get_variable(test.bound.variable)
            bound = look_up(bound, test.bound_positions) if test.bound_positions else bound
            bounds = [(bound, test.is_upper)]
        offsets = [self.define("offset", apply("-", value, bound)) for bound, _ in bounds]
        sizes = [apply("abs", offset) for offset in offsets]
        applies: list[Operand] = [True]
        if test.is_interval:
            is_nearer = apply("<", sizes[1], apply("*", sizes[0], 1 - _RELATIVE_ERROR))
            applies = [negate(is_nearer), is_nearer]
        for n, (bound, is_upper) in enumerate(bounds):
            magnitude = apply("max", apply("abs", value), apply("abs", bound))
            ratio = apply("/", sizes[n], float(test.scale) or magnitude)
            is_measurable = apply("<", apply("/", sizes[n], 2.0), sizes[n])  # Not 0 or infinite.
            relative = select(is_measurable, ratio, select(equals(offsets[n], 0.0), 0.0, 1.0))
            yield Distance(applies[n], offsets[n], relative, is_upper)
