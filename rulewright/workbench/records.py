"""One record: its explanation, its why-not, and its conversion to an `example`."""

from collections.abc import Iterable, Mapping
from typing import Any

from rulewright.core.errors import OptionError, quote_value
from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.ast import Example, Input, Value
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import describe_label, describe_value
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.runtime.explain.outline import OutlineItem
from rulewright.runtime.input_parsing import create_input_parser, decode_value
from rulewright.runtime.records import decode_record, to_json_record, to_json_value
from rulewright.workbench.evaluation import TableRun
from rulewright.workbench.payload import Json, Payload


def read_row(run: TableRun, index: int) -> dict[str, Value | None]:
    """The inputs of the 0-based row `index`. An unseen category keeps its text."""
    ruleset, slots = run.engine.ruleset, [slot.item(index) for slot in run.encoding.batch.slots]
    record = decode_record(ruleset, slots)
    for declaration, slot in zip(ruleset.inputs, slots, strict=True):
        if declaration.type.is_discrete and slot == UNSEEN:
            record[declaration.name] = str(run.encoding.frame[declaration.name].iloc[index])
    return record


def read_labels(run: TableRun, index: int) -> dict[str, Value | None]:
    """The row's label for each block that has one."""
    labels = {}
    for name, table in run.labels.items():
        if table.weights[index] > 0:
            value_type, number = table.block.type, table.y_true.item(index)
            is_undeclared = value_type.is_discrete and number == len(value_type.values)
            raw_text = str(run.encoding.frame[name].iloc[index])
            labels[name] = raw_text if is_undeclared else decode_value(value_type, number)
    return labels


def _complete_record(engine: Engine, record: Mapping[str, Any]) -> dict[str, Any]:
    return {declaration.name: record.get(declaration.name) for declaration in engine.ruleset.inputs}


def describe_record(
    engine: Engine, record: Mapping[str, Any], labels: Mapping[str, Value | None]
) -> Json:
    record = _complete_record(engine, record)
    explanation, ruleset = engine.explain(record), engine.ruleset
    collected = {
        r.name for b in ruleset.blocks if get_hit_policy(b).is_collecting for r in b.results
    }
    outputs = explanation.decision.outputs
    return {
        "record": to_json_record(record),
        "fields": [
            {
                "name": i.name,
                "kind": i.type.kind,
                "options": list(map(to_json_value, i.type.values)),
            }
            for i in ruleset.inputs
        ],
        "outputs": [
            {
                "name": output.name,
                "value": to_json_value(outputs[output.name]),
                "text": describe_label(outputs[output.name]),
                "label": describe_value(labels[output.name]) if output.name in labels else None,
                "options": list(map(to_json_value, output.type.values)),
                "is_answer": output.name == ruleset.answer.name,
                "is_editable": output.name not in collected,
            }
            for output in ruleset.outputs
        ],
        "outline": _serialize_outline(explanation.outline()),
    }


def describe_why_not(engine: Engine, payload: Payload) -> Json:
    record = _complete_record(engine, payload.get("record", dict))
    result = engine.why_not(
        record, payload.get("outcome", object), block=payload.get("output", str)
    )
    return {"outline": _serialize_outline(result.outline())}


def _serialize_outline(items: Iterable[OutlineItem]) -> list[Json]:
    return [{"text": i.text, "mark": i.mark, "items": _serialize_outline(i.items)} for i in items]


def build_example(engine: Engine, payload: Payload) -> Example:
    """It expects `outcome` of `output`, by default the value that the rules now give."""
    ruleset, title = engine.ruleset, payload.get("title", str).strip()
    if not title or title in (example.title for example in ruleset.examples):
        raise OptionError("the example needs a title of its own", code="invalid-edit")
    record = _complete_record(engine, payload.get("record", dict))
    slots = engine.record_evaluator.parse_record(record)
    # An example cannot hold an unseen category. Only a policy tells one from a missing value.
    values = {
        i.name: decode_value(i.type, slot) for i, slot in zip(ruleset.inputs, slots, strict=False)
    }
    output = payload.look_up("output", {output.name: output for output in ruleset.outputs})
    expected = engine.decide(values).outputs[output.name]
    if expected != engine.decide(record).outputs[output.name]:
        message = "this result depends on a value that the file does not list"
        raise OptionError(message, "add the value to its input first.", code="invalid-edit")
    if "outcome" in payload:
        outcome = payload.get("outcome", object)
        slot = create_input_parser(Input(output.name, output.type))(outcome)
        if output.type.is_discrete and slot == UNSEEN:
            message = f"{quote_value(outcome)} is not a value of {format_value(output.name)}"
            raise OptionError(message, code="invalid-edit")
        expected = decode_value(output.type, slot)
    present = tuple((name, value) for name, value in values.items() if value is not None)
    return Example(title, present, ((output.name, expected),))
