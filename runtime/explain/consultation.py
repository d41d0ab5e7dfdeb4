"""An interactive consultation, which asks only for inputs that can still change the decision."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from random import Random
from typing import Any, NamedTuple

from rulewright.core.errors import RecordError, format_suggestion, quote_value
from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.analysis.block_propagators import BlockPropagator
from rulewright.ruleset.analysis.input_space import InputSpace, restrict_box
from rulewright.ruleset.analysis.solver import Solver, SolverResult
from rulewright.ruleset.ast import Block, Input, Rule, Value, list_names
from rulewright.ruleset.explain.portable.primitives import capitalize_first
from rulewright.ruleset.natural_language import (
    describe_name,
    describe_result_value,
    describe_rule,
    describe_rule_title,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.scalar.evaluator import Record, RecordEvaluator
from rulewright.runtime.explain.explanation import Explanation, explain_record
from rulewright.runtime.explain.outline import OutlineItem, OutlineRenderable
from rulewright.runtime.explain.trace import Tracer
from rulewright.runtime.records import (
    encode_raw_value,
    evaluate_slots,
    find_input,
    to_json_record,
    to_json_value,
)

_SEARCH_BUDGET = 300_000
_SAMPLE_COUNT = 24
_MAX_LISTED_RULES = 3
_TYPE_DESCRIPTIONS = {
    "number": "a number",
    "integer": "a whole number",
    "date": "a date, like 2024-03-01",
    "time": "a time, like 09:30",
    "datetime": "a date and time, like 2024-03-01T09:30",
    "text": "text",
}

type _BlockRule = tuple[Block, Rule]


class Question(NamedTuple):
    input: Input
    why: str  # The rules that need this input, and two results that it decides between.

    @property
    def name(self) -> str:
        return self.input.name

    def __str__(self) -> str:
        values = [
            describe_name(v) if isinstance(v, str) else format_value(v)
            for v in self.input.type.values
        ]
        if len(values) > 12:
            values = [*values[:10], f"one of {len(values) - 10} more"]
        expected = join_phrases(values, "or") or _TYPE_DESCRIPTIONS[self.input.type.kind]
        if (low := self.input.type.low) is not None:
            expected += f", from {format_value(low)} to {format_value(self.input.type.high)}"
        return f"{describe_name(self.name)} ({expected})?"

    def to_dict(self) -> dict[str, Any]:
        value_type = self.input.type
        values = [to_json_value(value) for value in value_type.values]
        return {"name": self.name, "type": value_type.kind, "values": values, "why": self.why}


class Consultation(OutlineRenderable):
    """Give `answer` for each `question` until that is None; then read `explanation`."""

    def __init__(self, tracer: Tracer, known: Record) -> None:
        self.tracer = tracer
        self.answers: dict[str, Value | None] = {}
        if not hasattr(known, "items"):
            message = "`known` must be a mapping from input names to values"
            raise RecordError(message, code="wrong-argument-type")
        for key, value in known.items():
            declaration = find_input(tracer.evaluator.ruleset, key)
            slot = input_parsing.create_input_parser(
                declaration, None, tracer.evaluator.ruleset.format
            )(value)
            is_unseen = declaration.type.is_discrete and slot == UNSEEN
            self.answers[declaration.name] = (
                str(value) if is_unseen else encode_raw_value(declaration, slot)
            )

    @cached_property
    def question(self) -> Question | None:
        """What to ask next; None once no answer could change an output."""
        return _QuestionSelector(self.tracer.evaluator, self.answers).select_question()

    def answer(self, value: object) -> None:
        """None or "unknown" gives a missing value, and "other" a category that is not listed."""
        if (question := self.question) is None:
            raise RecordError("there is no question left to answer", code="no-open-question")
        declaration, text = question.input, input_parsing.normalize_text(value)
        known_values = [input_parsing.normalize_text(known) for known in declaration.type.values]
        parse = input_parsing.create_input_parser(
            declaration, None, self.tracer.evaluator.ruleset.format
        )
        slot = parse(None if text == "unknown" and text not in known_values else value)
        if known_values and slot == UNSEEN and text != "other":
            hint = format_suggestion(value, declaration.type.values, "Its values are")
            message = f"{quote_value(declaration.name)} has no value {quote_value(value)}"
            hint += ' For any other, say "other".'
            raise RecordError(message, hint, code="invalid-value", column=declaration.name)
        if declaration.type.kind == "integer" and slot % 1 > 0:
            message = (
                f"{quote_value(declaration.name)} needs a whole number, not {quote_value(value)}"
            )
            raise RecordError(message, code="invalid-value", column=declaration.name)
        self.answers[declaration.name] = encode_raw_value(declaration, slot)
        del self.question

    @property
    def unasked(self) -> list[str]:
        return [name for name in self.tracer.evaluator.input_names if name not in self.answers]

    @property
    def explanation(self) -> Explanation:
        """The decision on the answers so far, with all other inputs missing."""
        return explain_record(self.tracer, dict.fromkeys(self.unasked) | self.answers)

    def to_dict(self) -> dict[str, Any]:
        return {
            "answers": to_json_record(self.answers),
            "unasked": self.unasked,
            "question": self.question.to_dict() if self.question else None,
            "explanation": None if self.question else self.explanation.to_dict(),
        }

    def outline(self) -> list[OutlineItem]:
        if self.question:
            return [
                OutlineItem(
                    str(self.question), list(map(OutlineItem, self.question.why.split("\n")))
                )
            ]
        unasked = join_phrases(map(describe_name, self.unasked))
        note = f"note: not asked, since no value would change the answer, and so missing: {unasked}"
        caveat = OutlineItem("With their values, the confidence and the reasons could differ.")
        return self.explanation.outline() + [OutlineItem(note, [caveat])] * bool(unasked)


class _QuestionSelector:
    """Searches for two completions of a record that differ in one input and in an output."""

    def __init__(self, evaluator: RecordEvaluator, answers: Record) -> None:
        self.evaluator, self.ruleset = evaluator, evaluator.ruleset
        self.partial_record = evaluator.parse_record(
            dict.fromkeys(evaluator.input_names) | dict(answers)
        )
        self.open_inputs = {
            n: slot for slot, n in enumerate(evaluator.input_names) if n not in answers
        }
        # The label comes first. In format 1 it is the only result that a consultation gives.
        outputs = self.ruleset.outputs if self.ruleset.format > 1 else ()
        self.output_names = [*dict.fromkeys([self.ruleset.answer.name, *(o.name for o in outputs)])]
        self.blocks = {r.name: block for block in self.ruleset.blocks for r in block.results}
        self.definitions = {definition.name: definition for definition in self.ruleset.definitions}
        slots = evaluate_slots(evaluator, self.partial_record)
        self.current_values = dict(zip(evaluator.lowering.slots, slots, strict=True))
        self.space = InputSpace(self.ruleset, self.current_values)
        self.solver = Solver(self.space, partial(evaluate_slots, evaluator))
        self.box, open_slots = self.space.full_box, set(self.open_inputs.values())
        for name, domain in self.space.domains.items():
            if open_slots.isdisjoint(self.space.find_input_slots(name)):
                mask = domain.get_mask(self.current_values[name])
                self.box = restrict_box(self.box, domain, mask)

    def select_question(self) -> Question | None:
        unproved: list[Question] = []
        for output_name in self.output_names if self.open_inputs else ():
            if (result := self._find_other_result(output_name)).is_refuted:
                continue
            rules_by_input: dict[str, list[_BlockRule]] = {}
            for name, rule in self._find_open_inputs(output_name, None, set()):
                rules = rules_by_input.setdefault(name, [])
                rules += [rule] if rule and rule not in rules else []
            target = result.inputs or self.partial_record
            samples = [*self._sample_records(), *self._interpolate_records(target)]
            for name in {**rules_by_input, **self.open_inputs}:
                if values := self._find_distinct_results(output_name, name, samples):
                    rules = rules_by_input.get(name, [])
                    return self._create_question(output_name, name, rules, values)
            unproved += (self._create_question(output_name, *p, []) for p in rules_by_input.items())
        return next(iter(unproved), None)  # The search was inconclusive, so the input may matter.

    def _find_other_result(self, name: str) -> SolverResult:
        """Search for a completion of the record for which the output `name` has another value."""
        domain, value = self.space.domains[name], self.current_values[name]
        box = restrict_box(self.box, domain, domain.full_mask ^ domain.get_mask(value))
        result = self.solver.find_solution(box, _SEARCH_BUDGET)
        if (
            not result.is_refuted
            or name not in self.space.lowering.collections
            or math.isnan(value)
        ):
            return result
        # As many rules always fire, so they are the same unless one of them can stop firing.
        block_evaluator = self.evaluator.blocks[self.ruleset.blocks.index(self.blocks[name])]
        regions = self.space.rules[block_evaluator.block.name]
        results = (
            self.solver.find_solution(self.box, _SEARCH_BUDGET, must_not_fire=[regions[index]])
            for index, _ in block_evaluator.find_fired_rules(list(self.current_values.values()))
        )
        return next((other for other in results if not other.is_refuted), result)

    def _find_open_inputs(
        self, name: str, reader: _BlockRule | None, visited: set[object]
    ) -> Iterator[tuple[str, _BlockRule | None]]:
        """Each unanswered input that `name` may still depend on, with the rule that reads it."""
        if name in self.open_inputs:
            yield name, reader
        elif name in self.definitions and (key := (name, reader and reader[1].id)) not in visited:
            visited.add(key)
            for operand in list_names(self.definitions[name].expression):
                yield from self._find_open_inputs(operand, reader, visited)
        elif name in self.blocks and name not in visited:
            visited.add(name)
            for rule, operand in self._list_undetermined_operands(self.blocks[name], name):
                yield from self._find_open_inputs(operand, (self.blocks[name], rule), visited)

    def _list_undetermined_operands(self, block: Block, name: str) -> list[tuple[Rule, str]]:
        """The names in undetermined rules, and in the possible conclusions for result `name`."""
        propagator = BlockPropagator(self.space, block)
        policies = self.space.bound_rules([region for region, _ in propagator.policies], self.box)
        candidates = propagator.bound_candidates(self.box, None)
        open_rules = propagator.bound_open_rules(self.box, candidates)
        uncertain = [*policies, *(r for r in candidates if r.low < r.high), *open_rules]
        pairs = [(r.rule, n) for r in uncertain for c in r.rule.conditions for n in c.names]
        possible = [bounds.rule for bounds in policies + candidates]
        if block.default and (
            propagator.hit_policy.is_additive or not any(r.low for r in candidates)
        ):
            possible.append(block.default)
        index = [result.name for result in block.results].index(name)
        return pairs + [(rule, n) for rule in possible for n in list_names(rule.conclusions[index])]

    def _sample_values(self, slot: int) -> list[float]:
        """Values spread over the domain of the input `slot`."""
        domain = self.space.inputs[slot]
        count = len(domain.intervals)
        bits = range(domain.offset, domain.offset + count, math.ceil(count / _SAMPLE_COUNT))
        return [domain.select_value(1 << bit, domain.typical_value) for bit in bits]

    def _sample_records(self) -> Iterator[list[float]]:
        choose, record = Random(0).choice, self.partial_record
        values = {slot: self._sample_values(slot) for slot in self.open_inputs.values()}
        for _ in range(_SAMPLE_COUNT):
            yield [choose(values[slot]) if slot in values else x for slot, x in enumerate(record)]

    def _interpolate_records(self, target: Sequence[float]) -> Iterator[list[float]]:
        """From `partial_record` to `target`, one input at a time. Some step changes the result."""
        yield self.partial_record
        for slot in self.open_inputs.values():
            yield [*target[: slot + 1], *self.partial_record[slot + 1 :]]

    def _find_distinct_results(
        self, output_name: str, input_name: str, samples: list[list[float]]
    ) -> list[Any]:
        """Two values of an output that differ only by one input in one of `samples`; else empty."""
        slot = self.open_inputs[input_name]
        values = [*self._sample_values(slot), samples[-1][slot], self.partial_record[slot]]
        pair: list[Any] = []
        for sample in samples:
            records = ([*sample[:slot], value, *sample[slot + 1 :]] for value in values)
            results = [*dict.fromkeys(self._compute_output(output_name, r) for r in records)]
            if len(results) > 1:
                # That a required input must be present is obvious, so two decisions say more.
                decisions = [result for result in results if result is not None]
                if self.ruleset.format == 1 or len(decisions) > 1:
                    return (results if self.ruleset.format == 1 else decisions)[:2]
                pair = pair or results
        return pair

    def _compute_output(self, name: str, slots: list[float]) -> Any:
        return self.evaluator.decode_outputs(slots, self.evaluator.evaluate(slots))[name]

    def _create_question(
        self, output_name: str, name: str, rules: list[_BlockRule], results: list[Any]
    ) -> Question:
        lines = [
            f"{capitalize_first(describe_rule_title(*rule))} needs it: {describe_rule(*rule)}"
            for rule in rules[:_MAX_LISTED_RULES]
        ]
        if len(rules) > _MAX_LISTED_RULES:
            lines.append(f"Others that need it: {len(rules) - _MAX_LISTED_RULES}.")
        title = describe_name(output_name)
        if results:
            value_type = self.ruleset.types[output_name]
            values = join_phrases(
                format_value(r) if isinstance(r, tuple) else describe_result_value(value_type, r)
                for r in results
            )
            lines.append(f"For {title}, it can make the difference between {values}.")
        why = "\n".join(lines) or f"{title} is computed from it."
        return Question(self.ruleset.inputs[self.open_inputs[name]], why)
