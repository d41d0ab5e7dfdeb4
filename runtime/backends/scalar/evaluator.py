"""The scalar backend: parse one record into slots, and run the IR's statements on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from rulewright.core.errors import RecordError
from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.ast import (
    Input,
    IsTerm,
    OneOf,
    Range,
    Rule,
    RuleSet,
    Type,
    Value,
    collect_conditions,
)
from rulewright.ruleset.ir.aggregations import ArgMax, Collect, FirstMatch, GatedMatch, WeightedSum
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import find_slots
from rulewright.ruleset.ir.notes import (
    create_conflict_template,
    create_open_template,
    list_required_sources,
)
from rulewright.ruleset.ir.program import BlockProgram, Program
from rulewright.ruleset.ir.statements import Assignment, Statement
from rulewright.ruleset.json_values import to_json_mapping, to_json_record, to_json_value
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.notes import is_missing_source
from rulewright.runtime.backends.scalar import aggregations, codegen
from rulewright.runtime.backends.scalar.aggregations import FiredRules
from rulewright.runtime.backends.scalar.codegen import render

Record = Mapping[str, Any]


class Decision(NamedTuple):
    """The result of a rule file for one record."""

    label: Any  # A `Value`, a tuple of them under `collect`, or None.
    confidence: float | None  # The label's probability; None for a number, or without a label.
    probabilities: dict[Value, float]
    rules: tuple[str, ...]  # The ids of the rules that determined the label.
    notes: tuple[str, ...]
    outputs: dict[str, Any]  # Every block result and `output`.

    def to_dict(self) -> dict[str, Any]:
        """The decision as JSON-compatible values."""
        return {
            "label": to_json_value(self.label),
            "confidence": self.confidence,
            "probabilities": to_json_mapping(self.probabilities.items()),
            "rules": list(self.rules),
            "notes": list(self.notes),
            "outputs": to_json_record(self.outputs),
        }


class BlockResult(NamedTuple):
    result: float  # The value of the block's slot: a class code, or the number.
    probabilities: tuple[float, ...] = ()
    fired: tuple[tuple[Rule, float], ...] = ()  # With their degrees, in file order.
    undecided: Rule | None = None  # The policy or rule that a missing value leaves open.


class BlockEvaluator:
    def __init__(self, program: BlockProgram, collect: Collect) -> None:
        self.program, self.block, self.lowering = program, program.block, collect.lowering
        self.is_exclusive = program.hit_policy.is_exclusive
        self._collect = collect
        self._base = [(program.base, 1.0)] if program.base else []
        self.get_single_result = cache(self._create_single_result)

    @cached_property
    def find_fired_rules(self) -> Callable[[Sequence[float]], FiredRules]:
        """A function from all slots to every rule that fires, whichever of them decides."""
        return aggregations.compile_collect(self._collect)

    def create_result(
        self, outcome: int, value: float, probabilities: tuple[float, ...], fired: FiredRules
    ) -> BlockResult:
        rules = self.block.rules
        if outcome == AGGREGATED:
            contributors = [(rules[index], degree) for index, degree in fired]
            return BlockResult(value, probabilities, (*self._base, *contributors))
        result = self.get_single_result(outcome)
        if fired and outcome < len(rules):
            return BlockResult(value, result[1], ((rules[outcome], dict(fired)[outcome]),))
        return result if result[0] == value else BlockResult(value, *result[1:])

    def format_result_arguments(self) -> str:
        """The code of the arguments of `create_result`."""
        program = self.program
        probabilities = "".join(f"{render(p)}, " for p in program.result_variables.probabilities)
        fired = "fired" if program.result_variables.fired_rules else "()"
        return f"{render(program.outcome)}, {render(program.result)}, ({probabilities}), {fired}"

    def summarize_result(
        self, result: BlockResult
    ) -> tuple[float | None, dict[Value, float], tuple[str, ...]]:
        """The confidence, probabilities and rule ids of a `Decision`."""
        rules = [result.undecided] if result.undecided else [rule for rule, _ in result.fired]
        return (
            result.probabilities[int(result.result)] if result.probabilities else None,
            dict(zip(self.block.type.values, result.probabilities, strict=False)),
            tuple([rule.id for rule in rules]),
        )

    def list_notes(self, result: BlockResult, values: Sequence[Any]) -> list[str]:
        """Why the block gave no decision."""
        lowering, block = self.lowering, self.block
        if (rule := result.undecided) is None:
            rule_ids = [rule.id for rule, _ in result.fired]
            return [create_conflict_template(block).format(rule_ids)] if rule_ids[1:] else []
        in_policy = rule in block.policies
        names = [
            name
            for name in list_required_sources(lowering, block, rule)
            if is_missing_source(lowering, name, values[lowering.slots[name]], in_policy)
        ]
        return [create_open_template(lowering, block, rule).format(names)]

    def _create_single_result(self, index: int) -> BlockResult:
        rule, is_decided = outcome = self.program.outcomes[index]
        value = self.program.outcome_results[index]
        if not (rule and is_decided):
            return BlockResult(value, undecided=rule)
        return BlockResult(value, self.program.compute_probabilities(outcome), ((rule, 1.0),))


class RecordEvaluator:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.program = ruleset, Program(ruleset)
        self.lowering = self.program.lowering
        self.blocks = [
            BlockEvaluator(b, b.result_variables.fired_rules or Collect(b.block, self.lowering))
            for b in self.program.blocks
        ]
        self.input_names = [declaration.name for declaration in ruleset.inputs]
        self._discrete_slots = [n for n, i in enumerate(ruleset.inputs) if i.type.is_discrete]
        self.partition_index = cache(aggregations.partition_index)

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordEvaluator, (self.ruleset,)  # Generated functions cannot be pickled.

    @cached_property
    def parsers(self) -> list[Callable[[object], float]]:
        return [self._create_parser(declaration) for declaration in self.ruleset.inputs]

    @cached_property
    def compared_constants(self) -> dict[str, set[float] | None]:
        """The constants that each number is compared with; `None` if it is used in arithmetic."""
        bounds: dict[str, set[float] | None] = {name: set() for name in self.lowering.types}
        conditions = collect_conditions(self.ruleset.rules()).values()
        computed_slots = find_slots(*self.lowering.definitions.values())
        bounds |= {n: None for n, slot in self.lowering.slots.items() if slot in computed_slots}
        bounds |= dict.fromkeys(
            [*self.lowering.conclusions.values(), *self.lowering.operands.values()]
        )
        for test in (test for condition in conditions for test in condition.tests):
            if isinstance(test, IsTerm):
                bounds[test.name] = None
            elif isinstance(test, Range | OneOf) and (constants := bounds[test.name]) is not None:
                values = test.values if isinstance(test, OneOf) else (test.low, test.high)
                constants.update(value for value in values if isinstance(value, int | float))
        return bounds

    def _create_parser(self, declaration: Input) -> Callable[[object], float]:
        parse = input_parsing.create_input_parser(declaration, None, self.ruleset.format)
        if declaration.type.kind != "number" or self.ruleset.format > 1:
            return parse

        def parse_format_1(value: Any) -> float:
            # A format 1 file may have a widened float32 as a bound: 0.699999988079071.
            is_float32 = type(value).__name__ == "float32"
            is_bound = is_float32 and float(value) in (
                self.compared_constants[declaration.name] or ()
            )
            return float(value) if is_bound else parse(value)

        return parse_format_1

    @cached_property
    def parse_record(self) -> Callable[[Record], list[float]]:
        """A function from a record to the slots of its inputs."""
        return self.define_over_record(
            [f"return {codegen.format_variables(len(self.input_names))}"]
        )

    @cached_property
    def predict(self) -> Callable[[Record], Value | None]:
        """A function from a record to its label. A single decision list is inlined in it."""
        last_block = self.program.blocks[-1]
        first = last_block.statements[0]
        is_plain = not (last_block.has_open_rules or self.lowering.conclusions)
        if len(self.blocks) == 1 and isinstance(first, FirstMatch) and is_plain:
            index, *other_parts = self.partition_index(first)
            if not other_parts:
                branches = last_block.policy_branches
                lines = [f"if {render(b[0])}: return labels[{b[1]}]" for b in branches]
                lines += codegen.generate_first_match(first, index, "return labels[{}]")
                labels = [
                    o.rule.then if o.rule and o.is_decided else None for o in last_block.outcomes
                ]
                return self.define_over_record(lines, labels=labels)
        parse_record, value_type = self.parse_record, last_block.block.type
        decode = input_parsing.decode_value
        if last_block.hit_policy.is_collecting:
            name, evaluate = last_block.block.name, self.evaluate
            return lambda record: self.decode_outputs(v := parse_record(record), evaluate(v))[name]
        run = self._compile_program(lambda block, _: [], render(last_block.result))
        return lambda record: decode(value_type, run(parse_record(record)))

    @cached_property
    def evaluate(self) -> Callable[[list[float]], list[BlockResult]]:
        """A function from the input slots to each block's result. It appends the other slots."""

        def generate_result(block: BlockProgram, n: int) -> list[str]:
            return [f"result{n} = create_result{n}({self.blocks[n].format_result_arguments()})"]

        results = ", ".join(f"result{n}" for n in range(len(self.blocks)))
        return self._compile_program(generate_result, f"[{results}]")

    def _compile_program(
        self, generate_result: Callable[[BlockProgram, int], list[str]], result: str
    ) -> Callable[[list[float]], Any]:
        input_count, slot_count = len(self.input_names), len(self.lowering.slots)
        lines = [f"{codegen.format_variables(input_count)} = values"]
        lines += [f"values += {(0.0,) * (slot_count - input_count)}"]
        namespace: dict[str, Any] = {}
        for n, block in enumerate(self.blocks):
            namespace[f"create_result{n}"] = block.create_result
            epilogue = self.program.epilogue if block is self.blocks[-1] else []
            for statement in (*block.program.statements, *epilogue):
                lines += self.generate_statement(statement, block, namespace)
                if isinstance(statement, Assignment) and statement.target.slot < slot_count:
                    lines += [f"values[{statement.target.slot}] = {render(statement.target)}"]
            lines += generate_result(block.program, n)
        return codegen.define_function("values", [*lines, f"return {result}"], **namespace)

    def generate_statement(
        self, statement: Statement, block: BlockEvaluator, namespace: dict[str, Any]
    ) -> Iterator[str]:
        def generate_call(function: object, target: str, *arguments: str) -> str:
            namespace[name := f"aggregate{len(namespace)}"] = function
            return f"{target} = {name}({', '.join(arguments)})"

        match statement:
            case Assignment():
                yield from codegen.generate_assignment(statement)
            case FirstMatch():
                parts = self.partition_index(statement)
                search = aggregations.compile_first_match(statement, parts)
                yield generate_call(search, render(statement.target), "values")
            case Collect():
                yield generate_call(block.find_fired_rules, "fired", "values")
            case ArgMax():
                arg_max = aggregations.compile_arg_max(statement)
                yield generate_call(arg_max, render(statement.target), "fired")
            case GatedMatch():
                match, gates = aggregations.compile_gated_match(statement), statement.gates
                yield generate_call(match, render(statement.target), "fired", *map(render, gates))
            case WeightedSum():
                targets = f"[{', '.join(map(render, statement.targets))}]"
                yield generate_call(aggregations.compile_weighted_sum(statement), targets, "fired")

    def create_decision(
        self, record: Record, values: Sequence[float], results: list[BlockResult]
    ) -> Decision:
        notes = [
            input_parsing.format_unseen_note(
                self.input_names[slot], self.get_raw_values(record)[slot]
            )
            for slot in self._discrete_slots
            if values[slot] == UNSEEN
        ]
        for evaluator, result in zip(self.blocks, results, strict=True):
            if result.undecided or evaluator.is_exclusive:
                notes += evaluator.list_notes(result, values)
        outputs = self.decode_outputs(values, results)
        confidence, probabilities, rules = evaluator.summarize_result(result)
        label = outputs[evaluator.block.name]
        return Decision(label, confidence, probabilities, rules, tuple(notes), outputs)

    def decide(self, record: Record) -> Decision:
        values = self.parse_record(record)
        return self.create_decision(record, values, self.evaluate(values))

    def decode_outputs(self, values: Sequence[Any], results: list[BlockResult]) -> dict[str, Any]:
        outputs: dict[str, Any] = {}
        for name, value_type, slot, collected in self._outputs:
            if collected is None:
                outputs[name] = input_parsing.decode_output(value_type, values[slot])
            elif (result := results[collected[0]]).undecided:
                outputs[name] = None
            else:
                outputs[name] = tuple([rule.conclusions[collected[1]] for rule, _ in result.fired])
        return outputs

    @cached_property
    def _outputs(self) -> list[tuple[str, Type, int, tuple[int, int] | None]]:
        """Each output's name, type and slot, and if collected the index of its block and result."""
        collections = self.lowering.collections
        return [
            (
                name,
                value_type,
                variable.slot,
                None if index is None else (index, collections[name][1]),
            )
            for name, value_type, variable, index, _ in self.program.outputs
        ]

    def get_raw_values(self, record: Record) -> list[object]:
        """The record's raw value for each input."""
        if not hasattr(record, "keys") or hasattr(type(record), "columns"):
            message = (
                f"expected a record that maps input names to values, got a {type(record).__name__}"
            )
            hint = "for a table of records, use predict_batch."
            raise RecordError(message, hint, code="wrong-argument-type")
        record = input_parsing.flatten_record(record, self.input_names)
        return [record[key] for key in input_parsing.match_keys(self.input_names, record.keys())]

    def _parse_fallback(self, record: Record) -> list[float]:
        try:
            return [
                parse(raw_value)
                for parse, raw_value in zip(self.parsers, self.get_raw_values(record), strict=True)
            ]
        except RecordError as error:
            raise error from None  # The fast path's KeyError is irrelevant to the caller.

    def define_over_record(self, lines: list[str], **namespace: object) -> Callable[[Record], Any]:
        parsing_lines, names = codegen.generate_input_parsing(self.ruleset.inputs, self.parsers)
        return codegen.define_function(
            "record",
            parsing_lines + lines,
            parse_fallback=self._parse_fallback,
            **names,
            **namespace,
        )
