"""Lower conditions to IR expressions. This is the one definition of what a condition means."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from typing import NamedTuple, cast

from rulewright.core.value_parsing import MISSING, SECONDS_PER_DAY, UNSEEN, parse_clock
from rulewright.ruleset.ast import (
    Block,
    Condition,
    IsMissing,
    IsTerm,
    OneOf,
    Predicate,
    Range,
    Rule,
    SimpleTest,
    Term,
    Type,
    Value,
)
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, get_variable
from rulewright.ruleset.ir.operators import apply, apply_sigmoid, apply_variadic, conjoin
from rulewright.ruleset.ir.value_sets import ONLY_MISSING, PRESENT_NUMBERS, Interval, ValueSet

_COMPLEMENTS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Activation(NamedTuple):
    """A rule's degree is `degree` where `guard` is true, else 0. A crisp rule has no `degree`."""

    guard: Operand
    degree: Operand | None


class ConditionLowering:
    """Lowers conditions whose tests have been reduced to tests of one variable each."""

    def __init__(self) -> None:
        self.types: dict[str, Type] = {}
        self.slots: dict[str, int] = {}
        self.codes: dict[str, dict[Value, int]] = {}
        self.terms: dict[tuple[str, str], Term] = {}
        self.simple_tests: dict[tuple[Predicate, bool], SimpleTest] = {}  # By test and `in_policy`.

    def declare(self, name: str, value_type: Type, terms: Iterable[Term] = ()) -> None:
        self.slots[name], self.types[name] = len(self.slots), value_type
        self.codes[name] = {value: code for code, value in enumerate(value_type.values)}
        self.terms |= {(name, term.name): term for term in terms}

    def get_variable(self, name: str) -> ExpressionNode:
        if self.types[name].kind == "text":
            return get_variable(self.slots[name], "text")
        return get_variable(self.slots[name], "code" if self.codes[name] else "number")

    def simplify_test(self, test: Predicate, in_policy: bool = False) -> SimpleTest:
        if isinstance(test, SimpleTest) and self.types[test.name].kind != "text":
            return test
        return self.simple_tests[test, in_policy]

    def lower_rule(self, block: Block, rule: Rule) -> Activation:
        predicates, degrees = [], []
        for condition in rule.conditions:
            if condition.is_crisp:
                predicates.append(self.lower_predicate(condition))
            else:
                degrees.append(self.lower_degree(condition))
        guard = conjoin(predicates)
        if len(degrees) <= 1:
            return Activation(guard, degrees[0] if degrees else None)
        return Activation(guard, lower_tnorm(block.tnorm, degrees))

    def lower_firing_degree(self, block: Block, rule: Rule) -> Operand:
        """The rule's degree where it fires, and else 0."""
        guard, degree = self.lower_rule(block, rule)
        if degree is None:
            return apply("if", guard, 1.0, 0.0)
        return apply("if", conjoin([guard, apply(">", degree, float(block.floor))]), degree, 0.0)

    def lower_policy(self, rule: Rule) -> tuple[Operand, Operand]:
        """Whether the policy holds, and whether it holds or a missing value leaves it open."""
        optimistic = map(assume_missing_passes, rule.conditions)
        return (
            conjoin([self.lower_predicate(c, in_policy=True) for c in rule.conditions]),
            conjoin([self.lower_predicate(c, in_policy=True) for c in optimistic]),
        )

    def lower_predicate(self, condition: Condition, in_policy: bool = False) -> Operand:
        """Whether a crisp condition holds."""
        result: Operand = condition.if_missing == 1
        for original in reversed(condition.tests):
            test = self.simplify_test(original, in_policy)
            if result is False or isinstance(test, IsMissing):
                result = self._lower_test(test, in_policy)
            elif result is True and isinstance(test, Range) and not self.codes[test.name]:
                result = self._lower_range(test, accepts_missing=True)
            else:
                is_unknown = self.lower_unknown(test, in_policy)
                result = apply(
                    "or", self._lower_test(test, in_policy), conjoin([is_unknown, result])
                )
        return result

    def lower_degree(self, condition: Condition, in_policy: bool = False) -> Operand:
        if condition.is_crisp:
            return apply("if", self.lower_predicate(condition, in_policy), 1.0, 0.0)
        result: Operand = float(condition.if_missing)
        for test in map(self.simplify_test, reversed(condition.tests)):
            result = apply("if", self.lower_unknown(test), result, self._lower_known_degree(test))
        return result

    def lower_unknown(self, test: Predicate, in_policy: bool = False) -> Operand:
        """Whether a missing value leaves the test without a result."""
        test = self.simplify_test(test, in_policy)
        return False if isinstance(test, IsMissing) else self.lower_missing(test.name, in_policy)

    def lower_missing(self, name: str, in_policy: bool = False) -> ExpressionNode:
        if self.types[name].kind == "text":
            return apply("text_equals", self.get_variable(name), "")
        if self.codes[name]:
            return apply("in", self.get_variable(name), _get_missing_codes(in_policy))
        return apply("is_missing", self.get_variable(name))

    def find_accepted_codes(
        self, test: Range | OneOf | IsMissing, in_policy: bool = False
    ) -> frozenset[int]:
        """The codes for which a test of a boolean, category or ordered value holds."""
        codes = self.codes[test.name]
        if isinstance(test, Range):
            start = 0 if test.low is None else codes[test.low] + (not test.low_closed)
            stop = len(codes) if test.high is None else codes[test.high] + test.high_closed
            return frozenset(range(start, stop))
        if isinstance(test, IsMissing):
            listed = _get_missing_codes(in_policy)
        else:
            listed = frozenset(codes[value] for value in test.values)
        if not test.negated:
            return listed
        return frozenset(range(UNSEEN if in_policy else 0, len(codes))) - listed

    def to_value_set(self, condition: Condition) -> tuple[int, ValueSet] | None:
        """The slot that a rule's condition tests and the values that pass, if there are such."""
        test, accepts_missing = self.simplify_test(condition.test), condition.if_missing == 1
        if condition.fallbacks or condition.if_missing not in (0, 1) or isinstance(test, IsTerm):
            return None
        slot = self.slots[test.name]
        if self.codes[test.name]:
            missing = _get_missing_codes(in_policy=False) if accepts_missing else frozenset()
            return slot, self.find_accepted_codes(test) | missing
        if isinstance(test, IsMissing):
            return slot, PRESENT_NUMBERS if test.negated else ONLY_MISSING
        return None if isinstance(test, OneOf) else (slot, to_interval(test, accepts_missing))

    def _lower_test(self, test: SimpleTest, in_policy: bool) -> Operand:
        """Whether a crisp test has a result, and the result is true."""
        assert not isinstance(test, IsTerm)
        variable = self.get_variable(test.name)
        if self.codes[test.name]:
            return apply("in", variable, self.find_accepted_codes(test, in_policy))
        if isinstance(test, Range):
            return self._lower_range(test, accepts_missing=False)
        is_missing = apply("is_missing", variable)
        if isinstance(test, IsMissing):
            return apply("not", is_missing) if test.negated else is_missing
        matches = [apply("==", variable, to_number(value)) for value in test.values]
        if test.negated:
            return apply("not", apply("or", is_missing, *matches))
        return apply_variadic("or", matches)

    def _lower_range(self, test: Range, accepts_missing: bool) -> Operand:
        variable, predicates = self.get_variable(test.name), []
        for symbol, bound, is_closed in (
            (">", test.low, test.low_closed),
            ("<", test.high, test.high_closed),
        ):
            if bound is not None:
                operator = symbol + "=" * is_closed
                predicates.append(
                    build_comparison(variable, operator, to_number(bound), accepts_missing)
                )
        return conjoin(predicates)

    def _lower_known_degree(self, test: SimpleTest) -> Operand:
        if not isinstance(test, IsTerm):
            return apply("if", self._lower_test(test, in_policy=False), 1.0, 0.0)
        degree = lower_membership(self.terms[test.name, test.term], self.get_variable(test.name))
        return apply("-", 1.0, degree) if test.negated else degree


def to_number(value: Value) -> float:
    """A date is its day number, a time its seconds, and a datetime the seconds of both."""
    if isinstance(value, datetime):
        return value.toordinal() * SECONDS_PER_DAY + to_number(value.time())
    if isinstance(value, time):
        return cast(float, parse_clock(value))
    return float(value.toordinal() if isinstance(value, date) else value)


def to_interval(test: Range, has_missing: bool = False) -> Interval:
    """The values that pass a test of a number or date."""
    low = -math.inf if test.low is None else to_number(test.low)
    high = math.inf if test.high is None else to_number(test.high)
    if test.low is not None and not test.low_closed:
        low = math.nextafter(low, math.inf)
    if test.high is not None and not test.high_closed:
        high = math.nextafter(high, -math.inf)
    return Interval(low, high, has_missing)


def build_comparison(
    value: Operand, operator: str, bound: float, accepts_missing: bool
) -> ExpressionNode:
    """A comparison is false on a missing value, so its negated complement accepts that."""
    if accepts_missing:
        return apply("not", apply(_COMPLEMENTS[operator], value, bound))
    return apply(operator, value, bound)


def assume_missing_passes(condition: Condition) -> Condition:
    return Condition(condition.test, 1.0, condition.fallbacks)


def lower_tnorm(tnorm: str, degrees: Sequence[Operand]) -> Operand:
    if tnorm == "lukasiewicz":
        return apply("max", 0.0, apply("-", apply_variadic("+", degrees), len(degrees) - 1.0))
    return apply_variadic("*" if tnorm == "product" else "min", degrees)


def lower_membership(term: Term, value: Operand) -> Operand:
    """The degree to which a present value belongs to a fuzzy term."""
    points = [float(parameter) for parameter in term.parameters]
    if term.shape in ("sigmoid", "band"):
        slope, *centers = points
        steps = [apply_sigmoid(apply("*", slope, apply("-", value, c))) for c in centers]
        return steps[0] if term.shape == "sigmoid" else apply("max", 0.0, apply("-", *steps))
    start, top_start, top_end, end = points[0], points[1], points[-2], points[-1]
    sides: list[Operand] = [1.0]
    if start == top_start > -math.inf:
        sides.append(apply("if", apply(">=", value, start), 1.0, 0.0))
    elif start > -math.inf:
        sides.append(apply("/", apply("-", value, start), top_start - start))
    if top_end == end < math.inf:
        sides.append(apply("if", apply("<=", value, end), 1.0, 0.0))
    elif end < math.inf:
        sides.append(apply("/", apply("-", end, value), end - top_end))
    return apply("max", 0.0, apply_variadic("min", sides))


def _get_missing_codes(in_policy: bool) -> frozenset[int]:
    """In a policy, an unseen value is present."""
    return frozenset({MISSING} if in_policy else {MISSING, UNSEEN})
