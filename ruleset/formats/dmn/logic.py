"""Three-valued logic on conditions, with constants folded. `None` is FEEL's null."""

from collections.abc import Iterable
from dataclasses import replace
from operator import ge, gt, le, lt

from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Expression,
    Group,
    IsMissing,
    Name,
    OneOf,
    Predicate,
    Range,
    Value,
)

type Truth = Condition | bool | None
type Conjunction = tuple[Condition, ...]

ALWAYS = Condition(Comparison(True, "is", True))
NEVER = Condition(Group(((ALWAYS,),), negated=True))
_UNKNOWN = Condition(Comparison(Call("/", (0.0, 0.0)), ">", 0.0))  # No literal is missing.
COMPLEMENTS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
ORDERINGS = {"<": lt, "<=": le, ">": gt, ">=": ge}


def conjoin(operands: Iterable[Truth]) -> Truth:
    if isinstance(conditions := _fold_constants(operands, False), list):
        return _create_group([tuple(own for c in conditions for own in list_conjuncts(c))])
    return conditions


def disjoin(operands: Iterable[Truth]) -> Truth:
    if isinstance(conditions := _fold_constants(operands, True), list):
        return _create_group([own for c in conditions for own in _list_alternatives(c)])
    return conditions


def negate(operand: Truth) -> Truth:
    if not isinstance(operand, Condition):
        return None if operand is None else not operand
    test = operand.test
    if operand.if_missing:
        return conjoin([_create_guard(test), negate(Condition(test))])
    match test:
        case Group(((guard, inner),), False) if guard == _create_guard(inner.test):
            return Condition(_negate_equality(inner.test), 1.0)
        case Group(alternatives, True):
            return _create_group(list(alternatives))
        case OneOf(name, (bool(value),), False):
            return Condition(OneOf(name, (not value,)))
        case OneOf() | IsMissing() | Comparison(operator="is" | "in"):
            return Condition(_negate_equality(test))
        case Range(name, low, high) if low is None or high is None:
            low_closed, high_closed = not test.high_closed, not test.low_closed
            return Condition(
                Range(name, high, low, low_closed and low is None, high_closed and high is None)
            )
        case Comparison(operator=operator) if operator in COMPLEMENTS:
            return Condition(replace(test, operator=COMPLEMENTS[operator]))  # type: ignore[arg-type]
    return Condition(Group(_list_alternatives(operand), negated=True))


def create_missing_test(subject: Expression, negated: bool = False) -> Condition:
    if isinstance(subject, Name):
        return Condition(IsMissing(subject.name, negated))
    return Condition(Comparison(subject, "is", None, negated))


def create_equality_test(subject: Expression, values: tuple[Value, ...]) -> Truth:
    """As FEEL's `=`, it is false for a missing `subject`, not null."""
    if not values:
        return False
    test: Predicate
    if isinstance(subject, Name):
        test = OneOf(subject.name, values)
    elif values[1:]:
        test = Comparison(subject, "in", values)
    else:
        test = Comparison(subject, "is", values[0])
    return Condition(Group(((create_missing_test(subject, True), Condition(test)),)))


def list_conjuncts(condition: Condition) -> Conjunction:
    first, *others = _list_alternatives(condition)
    return (condition,) if others else first


def to_rule_conditions(truth: Truth) -> Conjunction | None:
    """Conditions that all hold just where `truth` is true, or `None` if it never is.

    A rule does not distinguish false from null, so the guards of equality tests are dropped.
    """
    if not isinstance(truth, Condition):
        return () if truth else None
    alternatives = [_drop_guards(own) for own in _list_alternatives(truth)]
    match alternatives:
        case [conjunction]:
            return conjunction
        case [(Condition(IsMissing() as test),), (other,)] | [
            (other,),
            (Condition(IsMissing() as test),),
        ] if isinstance(other.test, Range | OneOf) and test == IsMissing(other.test.name):
            return (Condition(other.test, 1.0),)
    return (_create_group(alternatives),)


def _drop_guards(conjunction: Conjunction) -> Conjunction:
    if len(conjunction) == 1:
        return conjunction
    guards = [_create_guard(c.test) for c in conjunction if not c.if_missing]
    kept = (c for c in conjunction if c not in guards)
    return tuple(own for c in kept for own in to_rule_conditions(c) or ())


def _create_guard(test: Predicate) -> Condition | None:
    """The test that the subject of an equality test is present."""
    match test:
        case OneOf(name):
            return create_missing_test(Name(name), True)
        case Comparison(left, "is" | "in", right) if not isinstance(
            right, Name | Call | Condition | None
        ):
            return create_missing_test(left, True)
    return None


def _negate_equality(test: Predicate) -> Predicate:
    assert isinstance(test, OneOf | IsMissing | Comparison)
    return replace(test, negated=not test.negated)


def _fold_constants(operands: Iterable[Truth], absorbing: bool) -> list[Condition] | bool | None:
    remaining = [operand for operand in operands if operand is not (not absorbing)]
    if any(operand is absorbing for operand in remaining):
        return absorbing
    if not any(remaining):
        return None if remaining else not absorbing
    return [operand if isinstance(operand, Condition) else _UNKNOWN for operand in remaining]


def _list_alternatives(condition: Condition) -> tuple[Conjunction, ...]:
    test = condition.test
    return test.alternatives if isinstance(test, Group) and not test.negated else ((condition,),)


def _create_group(alternatives: list[Conjunction]) -> Condition:
    if len(alternatives) == 1 and len(alternatives[0]) == 1:
        return alternatives[0][0]
    return Condition(Group(tuple(alternatives)))
