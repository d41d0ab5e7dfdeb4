"""What a module needs in order to explain: the portable code, and the file's plan as JSON."""

import ast
import json
import math
import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import Any

from rulewright.core import value_parsing
from rulewright.ruleset.backends.common import CodeGenerator, read_template
from rulewright.ruleset.backends.linker import Linker
from rulewright.ruleset.backends.transpiler import transpile
from rulewright.ruleset.explain.plan.base import LazyList, Plan
from rulewright.ruleset.explain.plan.blocks import FilePlan
from rulewright.ruleset.explain.plan.values import PlanContext
from rulewright.ruleset.explain.portable.exported import explain_variables
from rulewright.ruleset.ir.evaluation import ExpressionPrinter
from rulewright.ruleset.ir.nodes import Operand


@cache
def _link_python() -> Linker:
    return Linker(explain_variables, lambda module, _: module == value_parsing.__name__)


@cache
def generate_python_explainer() -> str:
    linker = _link_python()
    imports = sorted(map(ast.unparse, linker.imports.values()))
    aliases = [f"type {name} = Any" for name in linker.opaque_types]
    definitions = map(ast.unparse, linker.definitions)
    return "\n\n\n".join(["\n".join([*imports, "", *aliases]), *definitions])


@cache
def generate_javascript_explainer() -> str:
    builtins = read_template("builtins.js")
    names = set(re.findall(r"^(?:const|function) (\w+)", builtins, re.MULTILINE))
    linker = Linker(explain_variables, lambda _, name: name in names)
    return f"{builtins}\n// Translated from Python.\n{transpile(linker.definitions)}"


def format_trace(generator: CodeGenerator) -> str:
    """The code of the last two arguments of `explain_variables`, valid in either language."""
    program = generator.program

    def format_list(operands: Sequence[Operand]) -> str:
        return f"[{', '.join(map(generator.render, operands))}]"

    def format_blocks() -> Iterator[str]:
        for block in program.blocks:
            variables = block.result_variables
            degrees = program.degrees[variables.fired_rules] if variables.fired_rules else []
            lists = f"{format_list(variables.probabilities)}, {format_list(degrees)}"
            yield f"[{generator.render(block.outcome)}, {lists}]"

    slots = ", ".join(generator.identifiers[: len(program.lowering.slots)])
    return f"[{slots}], [{', '.join(format_blocks())}]"


def serialize_plan(generator: CodeGenerator) -> tuple[str, list[str]]:
    """The plan as JSON, and for each of its functions the code of its result, over `slots`."""
    printer = ExpressionPrinter(
        generator.printer.backends, "slots[{}]".format, generator.format_constant
    )
    functions: dict[str, int] = {}

    def compile_function(expressions: Sequence[Operand]) -> Any:
        code = f"[{', '.join(map(printer.render, expressions))}]"
        return lambda: {"f": functions.setdefault(code, len(functions))}

    plan = FilePlan(PlanContext(generator.ruleset, compile_function))
    data = _PlanSerializer(_link_python().attribute_names).serialize(plan)
    return json.dumps(data, separators=(",", ":")), list(functions)


class _PlanSerializer:
    """Flattens a graph of plans to rows, with only the attributes in `attribute_names`.

    A JSON object is a tagged value: a plan's index (p), a function's index (f), a non-finite
    number (n), or the items of a dict (d).
    """

    def __init__(self, attribute_names: Container[str]) -> None:
        self._attribute_names = attribute_names
        self._plans: list[Plan] = []
        self._indices: dict[int, int] = {}

    def serialize(self, root: Plan) -> list[Any]:
        schemas: dict[type[Plan], tuple[int, list[str]]] = {}
        self._encode(root)
        rows = []
        for plan in self._plans:  # It grows, which avoids recursion on a long chain.
            if type(plan) not in schemas:
                names = (n for n in dir(plan) if not callable(getattr(type(plan), n, None)))
                schemas[type(plan)] = len(schemas), [n for n in names if n in self._attribute_names]
            schema, attributes = schemas[type(plan)]
            rows.append(self._encode([plan, schema, *(getattr(plan, name) for name in attributes)]))
        return [[attributes for _, attributes in schemas.values()], rows]

    def _encode(self, value: object) -> Any:
        match value:
            case float() if not math.isfinite(value):
                return {"n": json.dumps(value)}
            case str() | int() | float() | None:
                return value
            case Plan():
                if id(value) not in self._indices:
                    self._indices[id(value)] = len(self._plans)
                    self._plans.append(value)
                return {"p": self._indices[id(value)]}
            case LazyList():
                return [self._encode(value[index]) for index in range(value.length)]
            case list() | tuple():
                return list(map(self._encode, value))
            case dict():
                return {"d": self._encode(list(value.items()))}
        assert callable(value), value
        return value()
