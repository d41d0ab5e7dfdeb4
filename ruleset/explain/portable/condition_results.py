"""The result of one condition for one record: its degree, values and threshold distance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rulewright.ruleset.ast import Condition
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.conditions import ConditionPlan
from rulewright.ruleset.explain.portable import IN_RUNTIME
from rulewright.ruleset.explain.portable.condition_text import (
    describe_degree,
    describe_leaf,
    find_deciding_test,
)
from rulewright.ruleset.explain.portable.distances import ThresholdDistance, measure_distance
from rulewright.ruleset.explain.portable.primitives import deduplicate
from rulewright.ruleset.explain.portable.record_values import EncodedRecord, to_json_number


@dataclass(slots=True, repr=False)
class ConditionResult:
    """One condition, the record's values for it, and the degree to which it holds."""

    plan: ConditionPlan
    record: EncodedRecord
    degree: float
    is_blocked: bool  # A missing value that is not optional leaves it without a result.
    children: Sequence[Sequence[ConditionResult]]  # Of a `Group`, by alternative.

    if IN_RUNTIME:

        @property
        def condition(self) -> Condition:
            return self.plan.source

        @property
        def is_negated(self) -> bool:
            """If so, `degree` and `text` are those of the negation of `condition`."""
            return self.plan.is_negated

        @property
        def values(self) -> dict[str, Any]:
            return {value.variable: self.record.decode(value) for value in self.plan.values}

        @property
        def margin(self) -> float | None:
            """The distance from the value to the nearest threshold."""
            return abs(distance.offset) if (distance := self.distance) else None

        def __eq__(self, other: object) -> bool:
            if not isinstance(other, ConditionResult):
                return NotImplemented
            return (self.plan, self.degree, self.values) == (other.plan, other.degree, other.values)

        def __repr__(self) -> str:
            return f"ConditionResult(text={self.text!r}, degree={self.degree})"

    @property
    def leaves(self) -> list[ConditionResult]:
        """The results, other than those of groups, that determined the degree."""
        if not self.children:
            return [self]
        return [leaf for part in self._select_children() for c in part for leaf in c.leaves]

    @property
    def names(self) -> list[str]:
        """The names that `leaves` read."""
        return deduplicate([value.variable for leaf in self.leaves for value in leaf.plan.values])

    @property
    def distance(self) -> ThresholdDistance | None:
        """The distance to the nearest threshold, if the test has one."""
        if self.children:
            distances = [distance for leaf in self.leaves if (distance := leaf.distance)]
            return min(distances, key=lambda item: item.relative) if distances else None
        test = find_deciding_test(self.plan, self.record)
        return measure_distance(test, self.record) if test else None

    @property
    def text(self) -> str:
        if self.children:
            return self._describe_group()
        return describe_leaf(self.plan, self.degree, self.is_blocked, self.record)

    def to_dict(self) -> dict[str, Any]:
        distance = self.distance
        result = {
            "condition": self.plan.rule_text,
            "values": {value.variable: self.record.to_json(value) for value in self.plan.values},
            "degree": self.degree,
            "threshold": distance.threshold if distance else None,
            "margin": to_json_number(abs(distance.offset)) if distance else None,
            "text": self.text,
        }
        if self.children:
            result["parts"] = [leaf.to_dict() for leaf in self.leaves]
        return result

    def _select_children(self) -> Sequence[Sequence[ConditionResult]]:
        """By alternative, the children that made the group hold, or fail."""
        holds, is_disjunction = bool(self.degree), self.plan.is_disjunction
        selected = []
        for children in self.children:
            agreeing = [child for child in children if bool(child.degree) == holds]
            if agreeing and (holds != is_disjunction or len(agreeing) == len(children)):
                selected.append(agreeing)
        # One operand of a disjunction that holds fully is a sufficient reason.
        if holds and is_disjunction:
            selected = [c for c in selected if all(f.degree == 1 for f in c)][:1] or selected
        elif holds:
            selected = [[f for f in c if f.degree == 1][:1] or c for c in selected]
        # The Lukasiewicz t-norm can give 0 although no operand is 0.
        return selected or self.children

    def _describe_group(self) -> str:
        selected, is_disjunction = self._select_children(), self.plan.is_disjunction
        clauses = [self._join([c.text for c in part], not is_disjunction) for part in selected]
        text = self._join(clauses, is_disjunction)
        if 0 < self.degree < 1 and sum(len(part) for part in selected) > 1:
            degree = describe_degree(self.degree)
            return MESSAGES["group.partial"].format(results=text, degree=degree)
        return text

    def _join(self, texts: list[str], is_disjunction: bool) -> str:
        separator, nested = MESSAGES["group.and"], MESSAGES["group.nested"]
        if len(texts) > 1 and not self.degree:
            texts = [nested.format(results=text) if separator in text else text for text in texts]
        distinct = deduplicate(texts)
        if not is_disjunction or self.degree or len(distinct) == 1:
            return separator.join(distinct)
        template = MESSAGES["group.undecided" if self.is_blocked else "group.none"]
        return template.format(results=MESSAGES["group.or"].join(distinct))


def evaluate_conditions(
    plans: Iterable[ConditionPlan], record: EncodedRecord
) -> tuple[ConditionResult, ...]:
    """Evaluates with the same IR that decides, so that the two cannot disagree."""
    results = []
    for plan in plans:
        degree, is_blocked = plan.evaluate(record.slots)
        parts = [evaluate_conditions(p, record) for p in plan.children] if plan.children else ()
        results.append(ConditionResult(plan, record, float(degree), is_blocked, parts))
    return tuple(results)
