"""How a definition or a rule's computed conclusion got its value for one record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rulewright.ruleset.ast import Expression
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.conditions import DerivationPlan
from rulewright.ruleset.explain.portable import IN_RUNTIME
from rulewright.ruleset.explain.portable.condition_results import (
    ConditionResult,
    evaluate_conditions,
)
from rulewright.ruleset.explain.portable.record_values import EncodedRecord


@dataclass(slots=True, repr=False)
class Derivation:
    plan: DerivationPlan
    record: EncodedRecord = field(compare=False)
    finding: ConditionResult | None  # If the expression is a condition that has a value.

    if IN_RUNTIME:

        @property
        def name(self) -> str:
            return self.plan.name

        @property
        def expression(self) -> Expression:
            return self.plan.source

        @property
        def value(self) -> Any:
            return self.record.decode(self.plan.value)

        def __repr__(self) -> str:
            return f"Derivation(name={self.name!r}, value={self.value!r}, text={self.text!r})"

    @property
    def names(self) -> Sequence[str]:
        """The names that determined the value."""
        return self.finding.names if self.finding else self.plan.names

    @property
    def text(self) -> str:
        """Such as `bmi is 41.1, from weight_kg 126 and height_m 1.75`."""
        plan, record = self.plan, self.record
        if record.is_missing(plan.value):
            cause = record.describe_cause(plan.cause)
            return MESSAGES["fact.no_value"].format(name=plan.title, cause=cause)
        fact = MESSAGES["fact"].format(name=plan.title, value=record.describe_value(plan.value))
        if self.finding:
            return MESSAGES["derivation.condition"].format(fact=fact, result=self.finding.text)
        operands = record.describe_operands(plan.expression.operands)
        return MESSAGES["derivation"].format(fact=fact, operands=operands) if operands else fact

    def to_dict(self) -> dict[str, Any]:
        expression = self.plan.expression
        return {
            "name": self.plan.name,
            "value": self.record.to_json(self.plan.value),
            "expression": expression.rule_text,
            "values": {value.name: self.record.to_json(value) for value in expression.operands},
            "text": self.text,
        }


def trace_derivation(plan: DerivationPlan, record: EncodedRecord) -> Derivation:
    if not plan.conditions or record.is_missing(plan.value):
        return Derivation(plan, record, None)
    condition = plan.conditions[int(record.slots[plan.value.slot])]
    return Derivation(plan, record, evaluate_conditions([condition], record)[0])


def expand_definitions(definitions: Sequence[DerivationPlan], names: Iterable[str]) -> set[str]:
    """`names`, and the names that their definitions read, transitively. Blocks are not expanded."""
    expanded = set(names)
    for definition in reversed(definitions):
        if definition.name in expanded:
            expanded.update(definition.names)
    return expanded
