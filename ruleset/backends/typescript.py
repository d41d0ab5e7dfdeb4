"""Generate the TypeScript declarations of the JavaScript export."""

from collections.abc import Iterable

from rulewright.ruleset.ast import RuleSet, Type
from rulewright.ruleset.backends.common import (
    compute_sha256,
    format_javascript_literal,
    read_template,
)
from rulewright.ruleset.ir.program import Output, Program

HEADER = "// Exported by rulewright."
_DECISION_FIELDS = {
    "label": "Label | null",
    "confidence": "number | null",
    "probabilities": "Record<string, number>",
    "rules": "string[]",
    "outputs": "Outputs",
    "unseen": "string[]",
    "notes": "string[]",
}


def to_typescript(ruleset: RuleSet, explain: bool = True) -> str:
    types = define_types(ruleset, Program(ruleset).outputs)
    lines = [
        f"{HEADER} The declarations of the module of the same name.\n",
        *(f"export type {name} = {definition};\n" for name, definition in types.items()),
        "/** The hash of the rule file. */",
        f'export const sha256: "{compute_sha256(ruleset)}";',
        "export function predict(record: InputRecord): Label | null;",
        "export function decide(record: InputRecord): Decision;",
        read_template("explain.d.ts") if explain else "",
    ]
    return "\n".join(lines)


def define_types(ruleset: RuleSet, outputs: Iterable[Output]) -> dict[str, str]:
    inputs = {i.name: _format_input_type(i.type) for i in ruleset.inputs}
    return {
        "InputRecord": _format_object_type(inputs),
        "Outputs": _format_object_type({o.name: _format_output_type(o) for o in outputs}),
        "Label": f"NonNullable<Outputs[{format_javascript_literal(ruleset.answer.name)}]>",
        "Decision": _format_object_type(_DECISION_FIELDS),
    }


def _format_object_type(fields: dict[str, str]) -> str:
    lines = (f"  {format_javascript_literal(name)}: {text};\n" for name, text in fields.items())
    return f"{{\n{''.join(lines)}}}"


def _format_scalar_type(value_type: Type) -> str:
    scalar_type = "number" if value_type.kind in ("number", "integer") else "string"
    return " | ".join(map(format_javascript_literal, value_type.values)) or scalar_type


def _format_input_type(value_type: Type) -> str:
    accepts_date = value_type.kind in ("date", "time", "datetime")
    return f"{_format_scalar_type(value_type)}{' | Date' * accepts_date} | null"


def _format_output_type(output: Output) -> str:
    scalar_type = _format_scalar_type(output.type)
    if output.block_index is None:
        return f"{scalar_type} | null"
    return f"Array<{scalar_type}{' | null' * (None in output.values)}> | null"
