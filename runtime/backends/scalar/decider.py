"""Compile a whole rule file to one function from a record to its `Decision`.

It keeps no trace, and hands a record that needs a note to the general evaluator.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.ir.aggregations import Collect, FirstMatch
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import Assignment, Statement
from rulewright.runtime.backends.scalar import codegen
from rulewright.runtime.backends.scalar.codegen import render
from rulewright.runtime.backends.scalar.evaluator import (
    BlockEvaluator,
    Decision,
    Record,
    RecordEvaluator,
)
from rulewright.runtime.backends.scalar.sinking import generate_lazily
from rulewright.runtime.input_parsing import decode_output

_MAX_INLINED_RULES = 500  # A larger function is slow to compile.


def compile_decider(evaluator: RecordEvaluator) -> Callable[[Record], Decision]:
    if sum(len(block.rules) for block in evaluator.ruleset.blocks) > _MAX_INLINED_RULES:
        return evaluator.decide
    namespace: dict[str, Any] = {"decide_with_notes": evaluator.decide, "decode": decode_output}
    steps: list[Assignment | str] = []
    for index, block in enumerate(evaluator.blocks):
        epilogue = evaluator.program.epilogue if block is evaluator.blocks[-1] else []
        for statement in (*block.program.statements, *epilogue):
            steps += _inline_statement(statement, evaluator, block, namespace)
        steps += [f"fired{index} = fired"] * block.program.hit_policy.is_collecting
    if predicates := list(_list_note_predicates(evaluator)):
        steps.append(f"if {' or '.join(predicates)}: return decide_with_notes(record)")
    steps += _generate_decision(evaluator, namespace)
    return evaluator.define_over_record(list(generate_lazily(steps)), **namespace)


def _inline_statement(
    statement: Statement,
    evaluator: RecordEvaluator,
    block: BlockEvaluator,
    namespace: dict[str, Any],
) -> Iterator[Assignment | str]:
    match statement:
        case Assignment(branches=()):
            yield statement
        case FirstMatch():
            [index] = evaluator.partition_index(statement)
            yield "while True:"
            result_format = f"{render(statement.target)} = {{}}; break"
            yield from codegen.generate_first_match(statement, index, result_format, " ")
        case Collect():
            yield from codegen.generate_collect(statement, range(len(statement.block.rules)))
        case _:
            yield from evaluator.generate_statement(statement, block, namespace)


def _list_note_predicates(evaluator: RecordEvaluator) -> Iterator[str]:
    for slot, declaration in enumerate(evaluator.ruleset.inputs):
        if declaration.type.is_discrete:
            yield f"x{slot} == {UNSEEN}"
    for block in evaluator.program.blocks:
        if len(block.outcomes) > block.undecided_policy_index:
            yield f"{render(block.outcome)} >= {block.undecided_policy_index}"
        if block.hit_policy.is_exclusive:
            yield f"{render(block.outcome)} == {AGGREGATED}"


def _generate_decision(evaluator: RecordEvaluator, namespace: dict[str, Any]) -> Iterator[str]:
    block = evaluator.blocks[-1]
    outputs = evaluator.program.outputs
    for index, output in enumerate(outputs):
        namespace[f"name{index}"] = output.name
        yield f"output{index} = {_format_output(output, f'decoding{index}', namespace)}"
    namespace |= {
        "summarize": block.summarize_result,
        "create_result": block.create_result,
        "summarize_outcome": cache(lambda n: block.summarize_result(block.get_single_result(n))),
        "new": tuple.__new__,
        "Decision": Decision,
    }
    outcome = render(block.program.outcome)
    summary = f"summarize_outcome({outcome})"
    if block.program.result_variables.fired_rules:
        aggregated = f"summarize(create_result({block.format_result_arguments()}))"
        summary = f"{aggregated} if {outcome} == {AGGREGATED} else {summary}"
    yield f"confidence, probabilities, rules = {summary}"
    label = f"output{[output.name for output in outputs].index(block.block.name)}"
    entries = ", ".join(f"name{index}: output{index}" for index in range(len(outputs)))
    fields = f"{label}, confidence, probabilities.copy(), rules, (), {{{entries}}}"
    yield f"return new(Decision, ({fields}))"


def _format_output(output: Output, key: str, namespace: dict[str, Any]) -> str:
    """The expression for an output's value. What it needs is put in `namespace` under `key`."""
    variable = render(output.variable)
    if output.block_index is not None:
        namespace[key] = output.values
        return f"tuple([{key}[index] for index, _ in fired{output.block_index}])"
    if output.type.is_discrete:
        namespace[key] = dict(enumerate(output.type.values))
        return f"{key}.get({variable})"
    if output.type.kind == "number":
        return f"{variable} if {variable} == {variable} else None"
    namespace[key] = output.type
    return f"decode({key}, {variable})"
