"""Contrastive explanations: why a record does not get a label, and counterfactuals that do."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple, cast

from rulewright.core.errors import OptionError, RecordError, format_suggestion, quote_value
from rulewright.ruleset.analysis.domains import Bounds
from rulewright.ruleset.analysis.input_space import InputSpace
from rulewright.ruleset.ast import Input, Result, Rule, RuleSet, Type, Value
from rulewright.ruleset.explain.plan.blocks import RulePlan
from rulewright.ruleset.explain.portable.losses import get_direction, rank_losses
from rulewright.ruleset.explain.portable.near_misses import compute_shortfalls, find_near_misses
from rulewright.ruleset.explain.portable.outline import OutlineItem, number_items
from rulewright.ruleset.explain.portable.primitives import capitalize_first
from rulewright.ruleset.explain.portable.reasons import (
    RankedReasons,
    Reason,
    create_missed_reason,
    list_reasons,
    partition_fired_rules,
    supports_label,
)
from rulewright.ruleset.explain.portable.text import (
    create_decision_items,
    create_missed_item,
    describe_block_result,
)
from rulewright.ruleset.explain.portable.trace import BlockTrace, RuleTrace
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import (
    describe_count,
    describe_label,
    describe_name,
    describe_result_value,
    describe_rule_title,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.scalar.evaluator import Decision, Record
from rulewright.runtime.explain.counterfactual import CounterfactualSearch
from rulewright.runtime.explain.counterfactual_text import describe_new_text
from rulewright.runtime.explain.explanation import Explanation, explain_record
from rulewright.runtime.explain.outline import OutlineRenderable
from rulewright.runtime.explain.trace import Tracer
from rulewright.runtime.records import (
    decode_record,
    find_input,
    to_json_record,
    to_json_value,
)


class InputChange(NamedTuple):
    name: str
    old: Value | None
    new: Value
    text: str  # Such as "raise income from 990 to 1000".


class Suggestion(NamedTuple):
    changes: tuple[InputChange, ...]
    record: dict[str, Value | None]  # All inputs, with the changes applied.
    decision: Decision  # The decision for `record`.
    step: BlockTrace  # The trace of the requested block for `record`.

    def to_dict(self) -> dict[str, Any]:
        return {
            "changes": [
                {"name": name, "old": to_json_value(old), "new": to_json_value(new), "text": text}
                for name, old, new, text in self.changes
            ],
            "record": to_json_record(self.record),
            "decision": self.decision.to_dict(),
        }


class OutputValue(NamedTuple):
    """A further result of a block, an `output`, or the length of a collected result."""

    name: str
    type: Type
    value: Value | None
    is_count: bool

    def describe_value(self, value: Any) -> str:
        if self.is_count and value is not None:
            return describe_count(len(value) if isinstance(value, tuple) else value, "value")
        return describe_result_value(self.type, value)


@dataclass(frozen=True, repr=False)
class WhyNot(OutlineRenderable):
    step: BlockTrace  # The trace of the block for the original record.
    wanted: Value
    already: bool = False  # The record already has the label `wanted`.
    ranking: RankedReasons = field(default_factory=RankedReasons)
    missed: tuple[RuleTrace, ...] = ()  # The near misses that conclude `wanted`.
    overridable_ids: frozenset[str] = frozenset()  # Ids of `missed` rules that could be overridden.
    overruled: tuple[Rule, ...] = ()  # Rules for `wanted` that match, but are overridden.
    suggestions: tuple[Suggestion, ...] = ()  # The smallest first.
    fixed: tuple[str, ...] = ()  # The relevant inputs that must not change.
    certain: bool = True  # Proved minimal; without suggestions, proved infeasible.
    output: OutputValue | None = None  # The subject, if that is not the label of `step`.

    @property
    def obstacles(self) -> tuple[Reason, ...]:
        """The reasons for the actual label, then the failed conditions of the near misses."""
        if self.already or (self.output and not self.output.is_count):
            return ()
        missed = (create_missed_reason(self.step.block.name, rule) for rule in self._other_missed)
        return (*list_reasons(self.step, self.ranking), *missed)

    def to_dict(self) -> dict[str, Any]:
        return {
            "block": (self.output or self.step.block).name,
            "label": to_json_value(self.output.value if self.output else self.step.label),
            "wanted": to_json_value(self.wanted),
            "already": self.already,
            "obstacles": [reason.to_dict() for reason in self.obstacles],
            "overruled": [rule.id for rule in self.overruled],
            "suggestions": [suggestion.to_dict() for suggestion in self.suggestions],
            "fixed": list(self.fixed),
            "certain": self.certain,
        }

    def outline(self) -> list[OutlineItem]:
        if self.output:
            return self._outline_output(self.output)
        block, target = self.step.block, format_value(self.wanted)
        if self.already:
            return [OutlineItem(f"{describe_name(block.name)} is already {target}.")]
        if not block.type.is_discrete:
            label = self.step.label
            must_decrease = isinstance(label, float) and label > cast(float, self.wanted)
            target = f"{'at most' if must_decrease else 'at least'} {target}"
        items = list(create_decision_items(self.step, self.ranking))
        for rule in self.overruled:
            title = capitalize_first(describe_rule_title(block, rule))
            items.append(OutlineItem(f"{title} fits too, but is overruled."))
        if other_missed := self._other_missed:
            missed = number_items(
                create_missed_item(self.step, m, self._get_overrider(m.rule)) for m in other_missed
            )
            items.append(
                OutlineItem(f"What kept the nearest rules for {target} from applying:", missed)
            )
        result = describe_block_result(self.step)
        return [
            OutlineItem(f"{describe_name(block.name)}: {result}, not {target}", items),
            self._create_suggestion_item(target),
        ]

    def _outline_output(self, output: OutputValue) -> list[OutlineItem]:
        name, target = describe_name(output.name), output.describe_value(self.wanted)
        if self.already:
            return [
                OutlineItem(
                    f"{name} {'already has' if output.is_count else 'is already'} {target}."
                )
            ]
        if not output.type.is_discrete and not (output.is_count and not self.wanted):
            value: Any = output.value
            target = (
                f"{'at most' if value is not None and value > self.wanted else 'at least'} {target}"
            )
        items = list(create_decision_items(self.step, self.ranking)) if output.is_count else []
        return [
            OutlineItem(f"{name}: {output.describe_value(output.value)}, not {target}", items),
            self._create_suggestion_item(target),
        ]

    def _describe_suggested_result(self, suggestion: Suggestion) -> str:
        if self.output:
            return self.output.describe_value(suggestion.decision.outputs[self.output.name])
        return describe_block_result(suggestion.step) + _describe_deciding_rule(suggestion.step)

    @property
    def _other_missed(self) -> list[RuleTrace]:
        """The rules of `missed` that are not among the reasons already."""
        listed_ids = {loss.rule.rule.id for loss in self.ranking.losses}
        return [missed for missed in self.missed if missed.rule.id not in listed_ids]

    def _get_overrider(self, rule: Rule) -> RulePlan | None:
        return self.step.fired[0].plan if rule.id in self.overridable_ids else None

    def _create_suggestion_item(self, target: str) -> OutlineItem:
        notes = [
            OutlineItem(f"Held fixed: {join_phrases(map(describe_name, self.fixed))}.")
        ] * bool(self.fixed)
        if not self.suggestions:
            prefix = "No change gives" if self.certain else "The search found no change that gives"
            return OutlineItem(f"{prefix} {target}.", notes)
        options = [
            OutlineItem(
                capitalize_first(join_phrases(change.text for change in suggestion.changes)) + ".",
                [OutlineItem(f"That gives {self._describe_suggested_result(suggestion)}.")],
            )
            for suggestion in self.suggestions
        ]
        title = f"The smallest change {'' if self.certain else 'found '}that gives {target}"
        suffix = ", and the next best" * (len(options) > 1)
        return OutlineItem(
            f"{title}{suffix}:", [*(number_items(options) if suffix else options), *notes]
        )


def explain_why_not(
    tracer: Tracer,
    record: Record,
    desired_label: object,
    block_name: str | None,
    fixed: Iterable[str],
    limit: int,
) -> WhyNot:
    ruleset = tracer.evaluator.ruleset
    if limit < 1:
        raise OptionError(f"limit must be at least 1, not {limit}", code="invalid-option")
    block_index, name = _find_result(ruleset, block_name)
    block, lowering = ruleset.blocks[block_index], tracer.evaluator.lowering
    value_type, result_slot = lowering.types[name], lowering.slots[name]
    is_count = name in lowering.collections
    # Validate the label first: if a command omits it, it consumes the first `name=value` pair.
    target = _encode_label(Result(name, value_type), desired_label, is_count)
    explanation = explain_record(tracer, record)
    step, encoded = explanation.steps[block_index], explanation.encoded
    current = encoded.slots[result_slot]
    label = cast(Value, input_parsing.decode_output(value_type, target))
    output = None
    if is_count or name != block.name:
        value = input_parsing.decode_output(value_type, current)
        output = OutputValue(name, value_type, value, is_count)
    if current == target:
        return WhyNot(step, label, already=True, output=output)
    target_range: Bounds = (-math.inf, target) if current > target else (target, math.inf)
    is_exact = value_type.is_discrete or (is_count and not target)
    target_range = (target, target) if is_exact else target_range
    fixed_names = _collect_fixed_names(ruleset, fixed)
    relevant, names = ruleset.find_dependencies([name]), tracer.evaluator.input_names
    mutable_slots = [slot for slot, n in enumerate(names) if n in relevant - fixed_names]
    slots = encoded.slots[: len(ruleset.inputs)]
    search = CounterfactualSearch(tracer.evaluator, slots, mutable_slots, name, target_range)
    solutions = search.find_counterfactuals()
    suggestions = tuple(
        islice(_create_suggestions(explanation, block_index, search, solutions), limit)
    )
    why_not = WhyNot(
        step,
        label,
        ranking=partition_fired_rules(step),
        suggestions=suggestions,
        fixed=tuple(n for n in names if n in relevant & fixed_names),
        certain=search.is_exhaustive and bool(suggestions) == bool(solutions),
        output=output,
    )
    return why_not if output else _add_obstacles(why_not, target, target_range)


def _add_obstacles(why_not: WhyNot, target: float, target_range: Bounds) -> WhyNot:
    """Add the rules of the block that bear on `target`, the desired class code or number."""
    step, block = why_not.step, why_not.step.plan

    def is_favorable(rule: RulePlan) -> bool:
        if block.is_discrete:
            return supports_label(rule, target)
        if rule.label is None:
            return False
        if block.is_additive:
            return (rule.label > 0) == (target_range[1] == math.inf)
        return target_range[0] <= rule.label <= target_range[1]

    missed = find_near_misses(block, step.record, is_favorable)
    shortfalls = compute_shortfalls(block, step.record, block.rule_count)
    matching = [block.rules[index] for index, shortfall in enumerate(shortfalls) if not shortfall]
    has_losses, deciding_ids = block.is_additive and step.has_label, set(step.rules)
    losses = rank_losses(step, get_direction(step, target)) if has_losses else ()
    return replace(
        why_not,
        ranking=replace(why_not.ranking, losses=losses),
        missed=missed,
        overridable_ids=frozenset(m.rule.id for m in missed if _can_override(step, m.plan)),
        overruled=tuple(r.source for r in matching if is_favorable(r) and r.id not in deciding_ids),
    )


def _can_override(step: BlockTrace, rule: RulePlan) -> bool:
    """Whether the deciding rule could still fire and take precedence when `rule` fires."""
    return step.is_by_policy or any(fired.plan.index in rule.conflicts for fired in step.fired)


def _create_suggestions(
    explanation: Explanation,
    block_index: int,
    search: CounterfactualSearch,
    solutions: list[list[float]],
) -> Iterator[Suggestion]:
    """Verify each solution by evaluating it as a raw record, as the caller would."""
    ruleset, (low, high) = explanation.tracer.evaluator.ruleset, search.target_range
    old = decode_record(ruleset, explanation.encoded.slots)
    original = old | explanation.encoded.unseen
    for slots in solutions:
        new = decode_record(ruleset, slots)
        changed = [i for i in ruleset.inputs if new[i.name] != old[i.name]]
        record = original | {i.name: new[i.name] for i in changed}
        result = explain_record(explanation.tracer, record)
        if low <= result.encoded.slots[search.result_slot] <= high:
            changes = tuple(
                _create_change(search.space, i, original[i.name], new[i.name]) for i in changed
            )
            yield Suggestion(changes, record, result.decision, result.steps[block_index])


def _create_change(space: InputSpace, declaration: Input, old: Any, new: Any) -> InputChange:
    name, levels, verb = describe_name(declaration.name), declaration.type.values, "change"
    is_text = declaration.type.kind == "text"
    new_text = (
        describe_new_text(space, declaration.name, old, new) if is_text else format_value(new)
    )
    if old is None:
        return InputChange(declaration.name, old, new, f"fill in {name} as {new_text}")
    if declaration.type.kind == "ordered" and old in levels:
        verb = "raise" if levels.index(new) > levels.index(old) else "lower"
    elif not levels and not isinstance(new, date | time | str):
        verb = "raise" if new > old else "lower"
    text = f"{verb} {name} from {format_value(old)} to {new_text}"
    return InputChange(declaration.name, old, new, text)


def _describe_deciding_rule(step: BlockTrace) -> str:
    has_deciding_rule = len(step.fired) == 1 and not get_hit_policy(step.block).is_additive
    return (
        f", by {describe_rule_title(step.block, step.fired[0].rule)}" if has_deciding_rule else ""
    )


def _find_result(ruleset: RuleSet, name: str | None) -> tuple[int, str]:
    """A block result or `output`, with the index of its block, or else of the last block."""
    name = ruleset.answer.name if name is None else name
    if name not in (names := [output.name for output in ruleset.outputs]):
        hint = format_suggestion(name, names, "The results are")
        raise OptionError(f"there is no block {quote_value(name)}", hint, code="unknown-name")
    indices = {r.name: index for index, b in enumerate(ruleset.blocks) for r in b.results}
    return indices.get(name, len(ruleset.blocks) - 1), name


def _encode_label(result: Result, desired_label: object, is_count: bool) -> float:
    """`desired_label` as a slot value."""
    if result.type.kind == "text":
        message = f"{quote_value(result.name)} is text, for which no change can be searched"
        raise OptionError(message, "ask about the block's label instead.", code="invalid-option")
    try:
        target: float = input_parsing.create_input_parser(Input(result.name, result.type))(
            desired_label
        )
    except RecordError:
        target = math.nan
    if not math.isfinite(target) or ((result.type.is_discrete or is_count) and target < 0):
        hint = format_suggestion(
            desired_label, map(describe_label, result.type.values), "Its labels are"
        )
        message = f"{quote_value(result.name)} cannot be {quote_value(desired_label)}"
        expected = (
            "the number of values, such as 0"
            if is_count
            else f"a {result.type.kind.replace('integer', 'number')}"
        )
        raise OptionError(message, hint or f"give {expected}.", code="invalid-value")
    return target


def _collect_fixed_names(ruleset: RuleSet, fixed: Iterable[str]) -> set[str]:
    names = [fixed] if isinstance(fixed, str) else fixed
    requested = {find_input(ruleset, name).name for name in names}
    return requested | {declaration.name for declaration in ruleset.inputs if declaration.fixed}
