"""Word the result of a condition that is no group, from the message catalog."""

from collections.abc import Iterable
from math import isfinite

from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.conditions import ConditionPlan, PredicatePlan
from rulewright.ruleset.explain.plan.values import ValuePlan
from rulewright.ruleset.explain.portable.distances import ThresholdDistance, measure_distance
from rulewright.ruleset.explain.portable.primitives import deduplicate
from rulewright.ruleset.explain.portable.record_values import EncodedRecord
from rulewright.ruleset.natural_language import (
    describe_count,
    describe_number,
    describe_percent,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_number

_TIME_UNITS = (("noun.day", 86400), ("noun.hour", 3600), ("noun.minute", 60))


def find_deciding_test(plan: ConditionPlan, record: EncodedRecord) -> PredicatePlan | None:
    """The test that determined the degree: the first that has a result."""
    for test in plan.tests:
        if not _list_absent(test, test.required, record):
            return _round_bounds(test, record) if test.rounded else test
    return None


def _list_absent(
    test: PredicatePlan, values: Iterable[ValuePlan], record: EncodedRecord
) -> list[ValuePlan]:
    return [
        value
        for value in values
        if record.is_missing(value) and not (test.accepts_unseen and record.is_unseen(value))
    ]


def _round_bounds(test: PredicatePlan, record: EncodedRecord) -> PredicatePlan:
    """The test with integer bounds, unless the record's value is fractional."""
    if test.rounded and (
        record.is_missing(test.subject) or record.slots[test.subject.slot] % 1 == 0
    ):
        return test.rounded
    return test


def describe_leaf(
    plan: ConditionPlan, degree: float, is_blocked: bool, record: EncodedRecord
) -> str:
    """Such as `income is 990, but must be at least 1000 (10 too low)`."""
    if degree == 1 and (test := plan.numeric_test) and (text := _describe_within(test, record)):
        return text
    if (test := find_deciding_test(plan, record)) is None:
        return _describe_undefined(plan, degree, is_blocked, record)
    result = _describe_defined(test, degree, record)
    is_replaced = test.is_fallback and plan.has_fallback
    if is_replaced and (facts := _describe_absence(plan.tests[:1], record)):
        return MESSAGES["condition.fallback"].format(facts=facts, result=result)
    return result


def _describe_within(test: PredicatePlan, record: EncodedRecord) -> str:
    """The fast path for a number well within its range; empty for any other.

    There a binary difference has the 12 digits of the decimal one, which costs far more.
    """
    value, nearest = record.slots[test.subject.slot], test.thresholds[0]
    size = abs(value - nearest.position)
    if test.is_interval:
        upper_size = test.thresholds[1].position - value
        if not abs(size - upper_size) > 1e-9 * abs(value):
            return ""
        if upper_size < size:
            nearest, size = test.thresholds[1], upper_size
    if not (0.01 < size < 1e4 and abs(value) < 1000 * size):
        return ""
    prefix, infix, suffix = nearest.phrases
    return f"{prefix}{format_number(value)}{infix}{describe_number(size)}{suffix}"


def _describe_absence(tests: Iterable[PredicatePlan], record: EncodedRecord) -> str:
    """Why `tests` have no result; empty if they have one."""
    absent = [value for test in tests for value in _list_absent(test, test.arguments, record)]
    facts = record.describe_facts([value for value in absent if not value.definition])
    causes = [record.describe_cause(value.definition) for value in absent if value.definition]
    return join_phrases(deduplicate([text for text in [facts, *causes] if text]))


def _describe_undefined(
    plan: ConditionPlan, degree: float, is_blocked: bool, record: EncodedRecord
) -> str:
    test = _round_bounds(plan.tests[0], record)
    # No value is absent in `inf - inf`.
    facts = _describe_absence(plan.tests, record) or record.describe_facts(test.operands)
    if degree:
        key = "missing.true" if degree == 1 else "missing.partial"
    elif is_blocked:
        key = "missing.undecided"
    else:
        key = "missing.unmet" if test.is_computed else "missing.false"
    percent = describe_percent(degree)
    if test.search_operator:
        return MESSAGES[f"{key}_clause"].format(facts=facts, clause=test.clause, percent=percent)
    subject = MESSAGES["condition.pronoun"] if test.is_direct else test.subject_text
    return MESSAGES[key].format(
        facts=facts, subject=subject, percent=percent, requirement=test.requirement
    )


def _describe_subject(test: PredicatePlan, record: EncodedRecord) -> str:
    """The value of the subject of `test`, after those of its operands."""
    if not test.subject_operands:
        return record.describe_fact(test.subject)
    total = record.slots[test.subject.slot]
    return MESSAGES["fact.computed"].format(
        facts=record.describe_facts(test.subject_operands),
        subject=test.subject_text,
        value=f"{total:.12g}" if test.is_linear else record.describe_value(test.subject),
    )


def _describe_defined(test: PredicatePlan, degree: float, record: EncodedRecord) -> str:
    facts, requirement = _describe_subject(test, record), test.requirement
    if degree and test.is_membership:
        template = MESSAGES["condition.member"]
        return template.format(facts=facts, values=test.members) if test.members else facts
    if test.bound:
        operands = record.describe_operands(test.bound_operands)
        requirement = MESSAGES["bound.computed" if operands else "bound.name"].format(
            requirement=requirement, value=record.describe_value(test.bound), operands=operands
        )
    if test.search_operator:
        key = f"{test.search_operator}.{'true' if degree else 'false'}"
        template = MESSAGES[f"{key}_negated" if test.is_negated else key]
        return template.format(facts=facts, value=requirement)
    key = "condition.true" if degree else "condition.false"
    if not degree and requirement.startswith("not "):
        key, requirement = "condition.false_negated", requirement.removeprefix("not ")
    elif test.is_term and 0 < degree < 1:
        key = "condition.partial_negated" if test.is_term_negated else "condition.partial"
        return MESSAGES[key].format(
            facts=facts,
            requirement=requirement.removeprefix("not "),
            degree=describe_degree(degree),
            term_degree=describe_degree(1 - degree),
        )
    distance = measure_distance(test, record) if test.thresholds else None
    if distance and degree and not distance.offset and not test.is_negated:
        if test.is_point or distance.is_zero:
            return facts
        limit = MESSAGES["limit.upper" if distance.is_upper else "limit.lower"]
        return MESSAGES["condition.at_limit"].format(facts=facts, limit=limit)
    suffix = _describe_distance(test, degree, distance) if distance else ""
    return MESSAGES[key].format(facts=facts, requirement=requirement, distance=suffix)


def _describe_distance(test: PredicatePlan, degree: float, distance: ThresholdDistance) -> str:
    size, kind = abs(distance.offset), test.subject.kind
    if not size or not isfinite(size) or test.is_count:
        return ""
    limit, key = "limit.only", "distance.high" if distance.offset > 0 else "distance.low"
    if test.is_interval:
        limit = "limit.upper" if distance.is_upper else "limit.lower"
    if kind == "number":
        amount = describe_number(size)
    elif kind == "code":
        amount = describe_count(size, MESSAGES["noun.step"])
    else:
        key = "distance.late" if distance.offset > 0 else "distance.early"
        is_days = kind == "date"
        amount = describe_count(size, MESSAGES["noun.day"]) if is_days else _describe_duration(size)
    key = "distance.inside" if degree else key
    return MESSAGES[key].format(amount=amount, limit=MESSAGES[limit])


def describe_degree(degree: float) -> str:
    text = f"{degree:.3g}"
    return MESSAGES["degree.almost_one"] if text == "1" and degree < 1 else text


def _describe_duration(seconds: float) -> str:
    """In whole days, hours or minutes, such as `2 hours and 15 minutes`."""
    parts = []
    for noun, unit in _TIME_UNITS:
        count, seconds = (seconds - seconds % unit) / unit, seconds % unit
        if count:
            parts.append(describe_count(count, MESSAGES[noun]))
    if seconds:
        parts.append(describe_count(round(seconds, 3), MESSAGES["noun.second"]))
    return join_phrases(parts)
