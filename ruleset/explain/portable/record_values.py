"""Read and describe the values that the IR computed for one record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.blocks import ConclusionPlan, RulePlan
from rulewright.ruleset.explain.plan.values import ExpressionPlan, ValuePlan
from rulewright.ruleset.explain.portable import IN_RUNTIME
from rulewright.ruleset.explain.portable.primitives import deduplicate, format_temporal
from rulewright.ruleset.natural_language import describe_amount, join_phrases
from rulewright.ruleset.syntax.printer import format_number, format_text

_TEMPORAL_KINDS = ("date", "time", "datetime")


@dataclass(slots=True)
class BlockState:
    fired: Sequence[tuple[RulePlan, float]]  # With their degrees, in file order.
    undecided: RulePlan | None  # The policy or rule that a missing value leaves open.
    probabilities: Sequence[float]


@dataclass(slots=True, eq=False)
class EncodedRecord:
    """A record after evaluation. Every method reads `slots`; none evaluates an expression."""

    slots: list[Any]
    unseen: dict[str, str]  # The raw text of its unseen categories.
    states: Sequence[BlockState]

    if IN_RUNTIME:

        def decode(self, value: ValuePlan) -> Any:
            if value.kind != "list":
                return value.decode(self.slots[value.slot])
            items = self.list_collected(value)
            return None if self.is_missing(value) else tuple(item.source for item in items)

    def is_missing(self, value: ValuePlan) -> bool:
        """An unseen category value is missing too."""
        content = self.slots[value.slot]
        if value.kind == "code":
            return bool(content < 0)
        if value.kind == "list":
            return self.states[value.block_index].undecided is not None
        return bool(content != content or content == "")

    def is_unseen(self, value: ValuePlan) -> bool:
        return value.is_input and value.kind == "code" and self.slots[value.slot] == UNSEEN

    def list_collected(self, value: ValuePlan) -> list[ConclusionPlan]:
        fired = self.states[value.block_index].fired
        return [rule.conclusions[value.result_index] for rule, _ in fired]

    def to_json(self, value: ValuePlan) -> Any:
        content, kind = self.slots[value.slot], value.kind
        if self.is_missing(value):
            return None
        if kind == "code":
            return value.json_values[int(content)]
        if kind == "list":
            return [item.json for item in self.list_collected(value)]
        if kind in _TEMPORAL_KINDS:
            return format_temporal(kind, content)
        if kind == "integer" and content % 1 == 0:
            return int(content)
        return content if kind == "text" else to_json_number(content)

    def describe_value(self, value: ValuePlan) -> str:
        """An input keeps all its digits; a computed number is rounded."""
        content, kind = self.slots[value.slot], value.kind
        if self.is_missing(value):
            return "missing"
        if kind == "code":
            return value.texts[int(content)]
        if kind == "text":
            return format_text(content)
        if kind == "list":
            texts = [item.text or "missing" for item in self.list_collected(value)]
            return join_phrases(texts) or "none"
        if kind in _TEMPORAL_KINDS:
            return format_temporal(kind, content).removesuffix(":00").replace("T", " ", 1)
        if kind == "integer" and content % 1 == 0:
            return f"{content + 0.0:.0f}"
        return format_number(content) if value.is_exact else describe_amount(content)

    def describe_fact(self, value: ValuePlan) -> str:
        key = "fact"
        if self.is_missing(value):
            if self.is_unseen(value):
                text = format_text(self.unseen[value.variable])
                return MESSAGES["fact.unseen"].format(name=value.name, value=text)
            key = "fact.no_decision" if value.is_decision else key
        elif value.kind == "list":
            key = "fact.list" if self.list_collected(value) else "fact.empty"
        return MESSAGES[key].format(name=value.name, value=self.describe_value(value))

    def describe_facts(self, values: Iterable[ValuePlan]) -> str:
        """Such as `cover is 100000 and income is missing`."""
        return join_phrases(deduplicate([self.describe_fact(value) for value in values]))

    def describe_operands(self, operands: Iterable[ValuePlan]) -> str:
        """Such as `weight_kg 126 and height_m 1.75`."""
        return join_phrases(
            MESSAGES["operand.name" if operand.is_name else "operand.call"].format(
                name=operand.name, value=self.describe_value(operand)
            )
            for operand in operands
        )

    def describe_cause(self, expression: ExpressionPlan) -> str:
        """Why `expression` has no value: missing sources, a zero divisor or a non-finite result."""
        if missing := [source for source in expression.sources if self.is_missing(source)]:
            return self.describe_facts(missing)
        if divisors := self._find_zero_divisors(expression):
            zeros = [MESSAGES["fact"].format(name=name, value="0") for name in divisors]
            return MESSAGES["cause.division"].format(facts=join_phrases(zeros))
        operands = "" if expression.is_operand else self.describe_operands(expression.operands)
        template = MESSAGES["cause.undefined" if operands else "cause.constant"]
        return template.format(expression=expression.text, operands=operands)

    def _find_zero_divisors(self, expression: ExpressionPlan) -> list[str]:
        """Also searches the definitions without a value. Iterative, since they form long chains."""
        stack, names = list(expression.divisors), []
        visited: set[int] = set()
        while stack:
            value, name = stack.pop()
            if name is not None:
                if value is None or self.slots[value.slot] == 0:
                    names.append(name)
            elif value and value.slot not in visited and self.is_missing(value):
                visited.add(value.slot)
                stack.extend(value.definition.divisors if value.definition else [])
        return deduplicate(names)


def to_json_number(number: float) -> float | str:
    return number if isfinite(number) else repr(number)
