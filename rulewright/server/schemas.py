"""The JSON Schemas of requests and responses, with the inputs and classes of one rule file."""

from collections.abc import Container
from math import isfinite
from typing import Any

from rulewright.ruleset.ast import Input, RuleSet, Type
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.runtime.records import to_json_value
from rulewright.server.handlers import MAX_BATCH_RECORDS, MAX_SUGGESTIONS

Schema = dict[str, Any]

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}
_STRING: Schema = {"type": "string"}
_NUMBER: Schema = {"type": "number"}
_BOOLEAN: Schema = {"type": "boolean"}
_STRINGS: Schema = {"type": "array", "items": _STRING}
_NULLABLE_STRING: Schema = {"type": ["string", "null"]}
_NULLABLE_NUMBER: Schema = {"type": ["number", "null"]}
_INFINITY: Schema = {"enum": ["inf", "-inf"], "description": "JSON has no number for an infinity."}
_SCALAR: Schema = {"type": ["string", "number", "boolean", "null"]}
_VALUE: Schema = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}
_VALUES_BY_NAME: Schema = {"type": "object", "additionalProperties": _VALUE}
_NUMBERS_BY_LABEL: Schema = {"type": "object", "additionalProperties": _NUMBER}
_REASON_FIELDS = {
    "block": _STRING,
    "rule": _STRING,
    "kind": {"enum": ["fired", "missed", "undecided", "conflict", "default"]},
    "code": _NULLABLE_STRING,
    "weight": _NULLABLE_NUMBER,
}
# The formats `time` and `date-time` of JSON Schema require a UTC offset, so patterns are used.
_TIME_PATTERN = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"
_YEAR_PATTERN = "(000[1-9]|00[1-9][0-9]|0[1-9][0-9]{2}|[1-9][0-9]{3})"
_MULTIPLE_OF_4 = "(0[48]|[2468][048]|[13579][26])"
_DATE_PATTERN = (
    f"({_YEAR_PATTERN}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
    f"|(0[13578]|1[02])-31)|([0-9]{{2}}{_MULTIPLE_OF_4}|{_MULTIPLE_OF_4}00)-02-29)"
)
_STRING_CONSTRAINTS: dict[str, Schema] = {
    "text": {},
    "date": {"format": "date"},
    "time": {"pattern": f"^{_TIME_PATTERN}$", "examples": ["09:30:00"]},
    "datetime": {
        "pattern": f"^{_DATE_PATTERN}T{_TIME_PATTERN}$",
        "examples": ["2024-03-01T09:30:00"],
    },
}


def reference_schema(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def build_schemas(engine: Engine) -> dict[str, Schema]:
    return _build_request_schemas(engine) | _build_response_schemas(engine) | _build_trace_schemas()


def _build_request_schemas(engine: Engine) -> dict[str, Schema]:
    ruleset = engine.ruleset
    inputs = {i.name: _describe_input(ruleset, i) for i in ruleset.inputs}
    outputs = [o for o in engine.record_evaluator.program.outputs if o.type.kind != "text"]
    fixed = _describe_array({"enum": list(inputs)}) if inputs else _STRINGS
    why_not_fields = {
        "record": reference_schema("Record"),
        "fixed": fixed | {"description": "Inputs that must not change."},
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_SUGGESTIONS, "default": 3},
    }
    why_not_requests = [
        _describe_object(
            why_not_fields | {"block": {"const": o.name}, "wanted": _describe_target(o)},
            optional=["fixed", "limit", *["block"] * (o.name == ruleset.answer.name)],
        )
        | {"additionalProperties": False}
        for o in outputs
    ]
    return {
        "Record": _describe_object(inputs)
        | {"description": "Give every input; null is a missing value."},
        "Records": _describe_array(reference_schema("Record")) | {"maxItems": MAX_BATCH_RECORDS},
        "Answers": _describe_object(inputs, optional=inputs)
        | {"description": "The answers so far; null is unknown.", "additionalProperties": False},
        "WhyNotRequest": {"anyOf": why_not_requests} if why_not_requests else {"not": {}},
    }


def _build_response_schemas(engine: Engine) -> dict[str, Schema]:
    outputs = {o.name: _describe_output(o) for o in engine.record_evaluator.program.outputs}
    outcome = {
        "label": outputs[engine.ruleset.answer.name],
        "confidence": _NULLABLE_NUMBER,
        "notes": _STRINGS,
        "outputs": _describe_object(outputs),
    }
    decision = outcome | {"probabilities": _NUMBERS_BY_LABEL, "rules": _STRINGS}
    explanation = decision | {
        "reasons": _describe_references("Reason"),
        "derivations": _describe_references("Derivation"),
        "steps": _describe_references("Step"),
    }
    audit_fields = {
        "format": {"type": "integer"},
        "time": {"type": "string", "format": "date-time"},
        "ruleset": _STRING,
        "inputs": _VALUES_BY_NAME,
        "rules": {"type": "object", "additionalProperties": _STRINGS},
        "codes": {"type": "object", "additionalProperties": _STRING},
        "reasons": _describe_array(_describe_object(_REASON_FIELDS)),
    }
    batch_item = {"oneOf": [reference_schema("BareDecision"), reference_schema("Refusal")]}
    change = {"name": _STRING, "old": _SCALAR, "new": _SCALAR, "text": _STRING}
    question = {
        "name": _STRING,
        "type": _STRING,
        "values": _describe_array(_SCALAR),
        "why": _STRING,
    }
    digest, text = {"sha256": _STRING}, {"text": _STRING}
    fields = {
        "BareDecision": decision,
        "BareExplanation": explanation,
        "Decision": decision | digest,
        "Decisions": {"decisions": _describe_array(batch_item), "error_count": {"type": "integer"}}
        | digest,
        "Explanation": explanation | text | digest,
        "AuditEntry": outcome | audit_fields | digest,
        "Suggestion": {
            "changes": _describe_array(_describe_object(change)),
            "record": _VALUES_BY_NAME,
            "decision": reference_schema("BareDecision"),
        },
        "WhyNot": {
            "block": _STRING,
            "label": _VALUE,
            "wanted": _SCALAR,
            "already": _BOOLEAN,
            "obstacles": _describe_references("Reason"),
            "overruled": _STRINGS,
            "suggestions": _describe_references("Suggestion"),
            "fixed": _STRINGS,
            "certain": _BOOLEAN,
            **text,
            **digest,
        },
        "Question": question,
        "Consultation": {
            "answers": _VALUES_BY_NAME,
            "unasked": _STRINGS,
            "question": _describe_nullable("Question"),
            "explanation": _describe_nullable("BareExplanation"),
            **text,
            **digest,
        },
        "Health": {
            "status": {"enum": ["ok", "stale"]},
            "ruleset": _STRING,
            "problem": _NULLABLE_STRING,
            "audit_problem": _NULLABLE_STRING,
            **digest,
        },
        "Refusal": {
            "error": _STRING,
            "code": _STRING,
            "hint": _NULLABLE_STRING,
            "field": _NULLABLE_STRING,
            "row": {"type": ["integer", "null"]},
        },
    }
    return {name: _describe_object(properties) for name, properties in fields.items()}


def _build_trace_schemas() -> dict[str, Schema]:
    """The parts of an explanation, which are the same for every rule file."""
    conditions = _describe_references("Condition")
    conclusion = {"anyOf": [_SCALAR, _NUMBERS_BY_LABEL]}
    fields = {
        "Reason": _REASON_FIELDS | {"text": _STRING, "conditions": conditions},
        "Condition": {
            "condition": _STRING,
            "values": _VALUES_BY_NAME,
            "degree": _NULLABLE_NUMBER,
            "threshold": _SCALAR,
            "margin": {"anyOf": [_NULLABLE_NUMBER, _INFINITY]},
            "text": _STRING,
            "parts": conditions,
        },
        "Derivation": {
            "name": _STRING,
            "value": _VALUE,
            "expression": _STRING,
            "values": _VALUES_BY_NAME,
            "text": _STRING,
        },
        "Rule": {
            "id": _STRING,
            "then": conclusion,
            "extra_values": _describe_array(conclusion),
            "degree": _NULLABLE_NUMBER,
            "share": _NULLABLE_NUMBER,
            "confidence": _NULLABLE_NUMBER,
            "support": _NULLABLE_NUMBER,
            "counts": _NUMBERS_BY_LABEL,
            "because": _NULLABLE_STRING,
            "code": _NULLABLE_STRING,
            "conditions": conditions,
            "derivations": _describe_references("Derivation"),
        },
        "Step": {
            "block": _STRING,
            "by": _STRING,
            "label": _VALUE,
            "results": _VALUES_BY_NAME,
            "confidence": _NULLABLE_NUMBER,
            "probabilities": _NUMBERS_BY_LABEL,
            "fired": _describe_references("Rule"),
            "undecided": _describe_nullable("Rule"),
            "stale": _BOOLEAN,
            "nearest": _describe_references("Rule"),
        },
    }
    return {name: _describe_object(f, optional=["parts"]) for name, f in fields.items()}


def _describe_input(ruleset: RuleSet, declaration: Input) -> Schema:
    value_type, schema = declaration.type, _describe_value(declaration.type)
    sentences = []
    if value_type.low is not None:
        sentences.append(f"From {format_value(value_type.low)} to {format_value(value_type.high)}.")
        bounds = {"minimum": value_type.low, "maximum": value_type.high}
        schema |= {k: v for k, v in bounds.items() if isinstance(v, int | float) and isfinite(v)}
    if declaration.optional:
        sentences.append("Optional: if null, the conditions that read it do not hold.")
    elif ruleset.format > 1:
        sentences.append("If null, a block that needs it gives no decision.")
    return schema | {"description": " ".join(sentences)} if sentences else schema


def _describe_output(output: Output) -> Schema:
    schema = _describe_value(output.type)
    if output.block_index is not None:
        return {"type": ["array", "null"], "items": schema}
    if output.type.kind in ("number", "integer"):  # An integer input accepts fractions too.
        return {"anyOf": [_NULLABLE_NUMBER, _INFINITY]}
    return schema


def _describe_target(output: Output) -> Schema:
    """The values that a why-not request can ask of `output`."""
    if output.block_index is not None:
        return {"type": "integer", "minimum": 0, "description": "The number of collected values."}
    schema = _describe_value(output.type)
    values = {"enum": schema["enum"][:-1]} if "enum" in schema else {}
    return schema | {"type": schema["type"][0]} | values


def _describe_value(value_type: Type) -> Schema:
    if value_type.kind in _STRING_CONSTRAINTS:
        return _NULLABLE_STRING | _STRING_CONSTRAINTS[value_type.kind]
    if value_type.kind not in ("category", "ordered"):
        return {"type": [value_type.kind, "null"]}
    values = [to_json_value(value) for value in value_type.values]
    return {"type": [_JSON_TYPES.get(type(values[0]), "string"), "null"], "enum": [*values, None]}


def _describe_object(properties: dict[str, Any], optional: Container[str] = ()) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def _describe_array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _describe_references(name: str) -> Schema:
    return _describe_array(reference_schema(name))


def _describe_nullable(name: str) -> Schema:
    return {"anyOf": [reference_schema(name), {"type": "null"}]}
