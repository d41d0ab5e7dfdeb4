"""Generate a typed Python module without dependencies."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from datetime import date, time
from functools import cache

from rulewright.core import value_parsing
from rulewright.ruleset.ast import RuleSet, Type, Value
from rulewright.ruleset.backends.common import (
    CodeGenerator,
    describe_functions,
    get_range,
    read_template,
)
from rulewright.ruleset.backends.explainer import (
    format_trace,
    generate_python_explainer,
    serialize_plan,
)
from rulewright.ruleset.backends.notes import group_notes
from rulewright.ruleset.ir.evaluation import format_python_constant
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import Assignment

_READERS = {
    "boolean": "read_boolean",
    "category": "read_code",
    "ordered": "read_code",
    "text": "read_text",
}
# By kind: the value that a variable, which is not missing, encodes.
_DECODERS = {
    "integer": "int({0}) if {0} % 1 == 0 else {0}",
    "date": "date.fromordinal(int({0}))",
    "time": "decode_seconds({0}, has_date=False)",
    "datetime": "decode_seconds({0}, has_date=True)",
}
_INPUT_TYPES = {"number": "float", "integer": "int", "boolean": "bool", "text": "str"}
_RECORD_PARAMETER = "record: InputRecord | Mapping[str, Any]"


def to_python(ruleset: RuleSet, explain: bool = True) -> str:
    return _PythonGenerator(ruleset, explain).generate()


class _PythonGenerator(CodeGenerator):
    def __init__(self, ruleset: RuleSet, explain: bool) -> None:
        super().__init__(ruleset, "python")
        self.explains = explain

    def format_constant(self, value: Operand) -> str:
        return format_python_constant(value)

    def format_comment(self, text: str) -> str:
        return f"# {text}"

    def generate(self) -> str:
        lines = [
            f'"""Exported by rulewright. Call {describe_functions(self.explains)}."""',
            "",
            self.format_comment(self.notice),
            *['# mypy: disable-error-code="no-any-return"'] * self.explains,  # A plan is `Any`.
            "import math",
            "from collections.abc import Mapping",
            "from math import inf, isnan, nan",
            "from typing import Literal, NamedTuple, TypedDict",
            _read_prelude(self.ruleset.answer.name in self.program.collected),
            "",
            *self._generate_constants(),
            *self._generate_record_type(),
            f"\n\ndef predict({_RECORD_PARAMETER}) -> Label | None:",
            "    return _evaluate(record, None).label",
            f"\n\ndef decide({_RECORD_PARAMETER}) -> Decision:",
            "    return _evaluate(record, None)",
            "\n\ndef _evaluate(record: Mapping[str, Any], trace: list[Any] | None) -> Decision:",
            *(f"    {line}" for line in self._generate_body()),
            *(self._generate_explainer() if self.explains else ()),
        ]
        return "\n".join(lines) + "\n"

    def _generate_record_type(self) -> Iterator[str]:
        yield '\nInputRecord = TypedDict("InputRecord", {'
        for input_ in self.ruleset.inputs:
            yield f"    {input_.name!r}: {_format_input_type(input_.type)} | None,"
        yield "})"

    def _generate_explainer(self) -> Iterator[str]:
        plan, functions = serialize_plan(self)
        yield "\n\n# The rest of this module serves only `explain`."
        yield from ("import json", "from collections import defaultdict")
        yield from ("from functools import cache", "from types import SimpleNamespace")
        yield generate_python_explainer()
        yield from (f"\n\nPLAN = {plan!r}", "PLAN_FUNCTIONS: list[Callable[[Any], Any]] = [")
        yield from (f"    lambda slots: {code}," for code in functions)
        yield f"]\n\n\n{read_template('explain.py.txt').rstrip()}"

    def _generate_constants(self) -> Iterator[str]:
        yield f'SHA256 = "{self.sha256}"  # Of the rule file.'
        yield f"INPUTS: list[str] = {[input_.name for input_ in self.ruleset.inputs]!r}"
        rule_ids = [() if rule_id is None else (rule_id,) for rule_id in self.program.outcome_ids]
        yield f"RULE_IDS: list[tuple[str, ...]] = {rule_ids!r}"
        types = {input_.name: input_.type for input_ in self.ruleset.inputs}
        types |= {o.name: o.type for o in self.program.outputs if o.variable.type == "code"}
        for name, value_type in types.items():
            constant, notation = self.get_identifier(name).upper(), value_type.notation
            if value_type.is_discrete:
                values = ", ".join(map(_format_literal, value_type.values))
                yield f"{constant} = CategoryEncoder([{values}], {notation.missing!r})"
            else:
                arguments = (value_type.kind, self.ruleset.format, *notation.fields)
                yield f"{constant} = create_parser{arguments!r}"

    def _generate_body(self) -> Iterator[str]:
        yield "raw_values = get_raw_values(record, INPUTS)"
        for slot, input_ in enumerate(self.ruleset.inputs):
            variable = self.get_identifier(input_.name)
            reader = _READERS.get(input_.type.kind, "read_number")
            yield f"{variable} = {reader}({input_.name!r}, raw_values[{slot}], {variable.upper()})"
            if value_range := get_range(input_.type):
                low, high, expected = value_range
                yield f"if {variable} < {low!r} or {variable} > {high!r}:"
                arguments = f"{input_.name!r}, {expected!r}, raw_values[{slot}]"
                yield f"    raise create_range_error({arguments})"
        for assignment in self.program.assignments:
            yield from self._format_assignment(assignment)
        outcome = self.render(self.program.outcome)
        yield f"rules = RULE_IDS[{outcome}]"
        if self.program.aggregated_ids:
            yield f"if {outcome} == {AGGREGATED}:"
            yield "    activations = {"
            for rule_id, predicate in self.program.aggregated_ids:
                yield f"        {rule_id!r}: {self.render(predicate)},"
            yield "    }"
            yield "    rules = tuple(rule for rule, fired in activations.items() if fired)"
        yield from self._generate_notes()
        if self.explains:
            yield "if trace is not None:"
            yield f"    trace += raw_values, notes, {format_trace(self)}"
        yield from self._generate_return()

    def _generate_notes(self) -> Iterator[str]:
        yield "notes: tuple[str, ...] = ()"
        for guard, notes in group_notes(self.program):
            yield f"if {self.render(guard)}:"
            for predicate, prefix, names, suffixes in notes:
                arguments = f"{prefix!r}, {suffixes!r}, {self._format_pairs(names.items())}"
                yield f"    if {self.render(predicate)}:"
                yield f"        notes += (format_note({arguments}),)"

    def _format_pairs(self, pairs: Iterable[tuple[Value | None, Operand]]) -> str:
        return ", ".join(f"({_format_literal(value)}, {self.render(p)})" for value, p in pairs)

    def _format_output(self, output: Output) -> str:
        variable = self.render(output.variable)
        if output.variable.type == "code":
            return f"None if {variable} < 0 else {variable.upper()}.values[{variable}]"
        if output.variable.type == "text":
            return f"{variable} or None"
        value = _DECODERS.get(output.type.kind, "{}").format(variable)
        if output.name in self.program.collected:
            value = f"select_fired({self._format_pairs(self.program.collected[output.name])})"
        return f"None if isnan({variable}) else {value}"

    def _format_assignment(self, assignment: Assignment) -> Iterator[str]:
        name, default = self.identifiers[assignment.target.slot], self.render(assignment.default)
        yield from self.format_origin(assignment.origin)
        for index, (predicate, value, origin) in enumerate(assignment.branches):
            yield from self.format_origin(origin)
            yield f"{'elif' if index else 'if'} {self.render(predicate)}:"
            yield f"    {name} = {self.render(value)}"
        if assignment.branches:
            yield "else:"
        yield f"{'    ' if assignment.branches else ''}{name} = {default}"

    def _generate_return(self) -> Iterator[str]:
        program, label_code = self.program, self.get_identifier(self.ruleset.answer.name)
        yield "outputs: dict[str, Any] = {"
        for output in program.outputs:
            yield f"    {output.name!r}: {self._format_output(output)},"
        yield "}"
        names = [input_.name for input_ in self.ruleset.inputs if input_.type.values]
        codes = ", ".join(f"{name!r}: {self.get_identifier(name)}" for name in names)
        yield f"codes: dict[str, int] = {{{codes}}}"
        yield "return Decision("
        yield f"    outputs[{self.ruleset.answer.name!r}],"
        if program.confidence:
            probabilities = ", ".join(map(self.render, program.probabilities))
            yield f"    None if {label_code} < 0 else {self.render(program.confidence)},"
            pairs = f"zip({label_code.upper()}.values, [{probabilities}])"
            yield f"    {{}} if {label_code} < 0 else dict({pairs}),"
        else:
            yield from ("    None,", "    {},")
        yield from ("    rules,", "    outputs,")
        yield "    tuple(name for name, code in codes.items() if code == UNSEEN),"
        yield from ("    notes,", ")")


@cache
def _read_prelude(is_label_collected: bool) -> str:
    """The source of `value_parsing` without its docstring, followed by the prelude template."""
    source = inspect.getsource(value_parsing)
    first_line = ast.parse(source).body[1].lineno
    template = read_template("prelude.py.txt")
    label_type = "tuple[Any, ...]" if is_label_collected else "str | bool | int | float | date"
    parsers = "".join(source.splitlines(keepends=True)[first_line - 1 :])
    return f"{parsers}\n\nLabel = {label_type}\n\n\n{template}"


def _format_input_type(value_type: Type) -> str:
    if value_type.kind not in ("category", "ordered"):
        return _INPUT_TYPES.get(value_type.kind, value_type.kind)
    if all(isinstance(value, str | int) for value in value_type.values):
        return f"Literal{list(value_type.values)!r}"
    return " | ".join(dict.fromkeys(type(value).__name__ for value in value_type.values))


def _format_literal(value: Value | None) -> str:
    return repr(value).removeprefix("datetime.") if isinstance(value, date | time) else repr(value)
