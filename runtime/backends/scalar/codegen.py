"""Compile IR statements to Python functions.

The generated source contains only generated names and the `repr` of constants, which prevents code
injection. The names in the rule file are passed as data in the function's namespace.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from rulewright.core.value_parsing import MISSING, MissingCodes
from rulewright.ruleset.ast import Input
from rulewright.ruleset.ir.aggregations import Collect, FirstMatch
from rulewright.ruleset.ir.evaluation import ExpressionPrinter, format_python_constant
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.operators import PYTHON_GLOBALS, get_template
from rulewright.ruleset.ir.statements import Assignment
from rulewright.runtime.backends.decision_index import (
    DecisionIndex,
    IndexNode,
    count_rules,
    lower_entry,
    lower_region_test,
)
from rulewright.runtime.input_parsing import get_range

_MAX_LITERAL_SIZE = 64


def _format_constant(value: Operand) -> str:
    """A long table is passed as text, parsed on first use: a literal costs a kilobyte an entry."""
    is_numeric_table = isinstance(value, tuple) and not isinstance(value[-1], str)
    if (
        isinstance(value, tuple)
        and is_numeric_table
        and (len(value) > _MAX_LITERAL_SIZE or value[-1] != value[-1])
    ):
        return f"parse_table({' '.join(map(repr, value))!r}, {type(value[-1]).__name__})"
    if isinstance(value, frozenset) and len(value) > _MAX_LITERAL_SIZE:
        return f"parse_set({' '.join(map(repr, value))!r})"
    return format_python_constant(value)


def _format_extremum(name: str, symbol: str, first: str, *others: str) -> str:
    """Most calls clamp a value to a constant, where a comparison is faster than a call."""
    if first[0].isdigit() and len(others) == 1:
        return f"(clamped if (clamped := {others[0]}) {symbol} {first} else {first})"
    return get_template(name, "python")(first, *others)


def _create_printer(variable_format: str) -> ExpressionPrinter:
    printer = ExpressionPrinter(("python",), variable_format.format, _format_constant)
    printer["min"] = partial(_format_extremum, "min", "<")
    printer["max"] = partial(_format_extremum, "max", ">")
    return printer


render = _create_printer("x{}").render
_render_indexed = _create_printer("values[{}]").render


def define_function(parameter: str, body: Iterable[str], **namespace: Any) -> Callable[..., Any]:
    namespace |= PYTHON_GLOBALS
    namespace["parse_table"] = cache(lambda text, parse: tuple(map(parse, text.split())))
    namespace["parse_set"] = cache(lambda text: frozenset(map(int, text.split())))
    source = "\n ".join([f"def generated({parameter}):", *body])
    exec(compile(source, "<rules>", "exec"), namespace)
    function: Callable[..., Any] = namespace["generated"]
    return function


def compile_expressions(expressions: Sequence[Operand]) -> Callable[[Sequence[float]], list[float]]:
    """A function from the values of all slots to the values of the expressions."""
    return define_function("values", [f"return [{', '.join(map(_render_indexed, expressions))}]"])


def format_variables(slot_count: int) -> str:
    return f"[{', '.join(f'x{slot}' for slot in range(slot_count))}]"


def generate_input_parsing(
    inputs: Sequence[Input], parsers: Sequence[Callable[[object], float]]
) -> tuple[list[str], dict[str, Any]]:
    """Lines that parse `record` into the input variables, and their namespace.

    Floats and exact categories take a fast path. On any error `parse_fallback` starts again, and
    either finds the key under another spelling or raises the error that names the cause.
    """
    # A mapping with defaults would hide a misspelled key, so it is copied to a dict.
    has_defaults = "type(record) is not dict and hasattr(record, '__missing__')"
    lines = ["try:", f" if {has_defaults}: record = dict(record)"]
    namespace: dict[str, Any] = {}
    for slot, (declaration, parse) in enumerate(zip(inputs, parsers, strict=True)):
        namespace |= {f"key{slot}": declaration.name, f"parse{slot}": parse}
        if declaration.type.is_discrete:
            codes = {v: code for code, v in enumerate(declaration.type.values) if str(v).strip()}
            namespace[f"codes{slot}"] = codes | {None: MISSING}
            lines += [f" x{slot} = codes{slot}.get(record[key{slot}])"]
            lines += [f" if x{slot} is None: x{slot} = parse{slot}(record[key{slot}])"]
        elif declaration.type.kind not in ("number", "integer"):
            lines += [f" x{slot} = parse{slot}(record[key{slot}])"]
        else:
            converted = f"x{slot} + 0.0 if type(x{slot}) is int else parse{slot}(x{slot})"
            lines += [
                f" x{slot} = record[key{slot}]",
                f" if type(x{slot}) is not float: x{slot} = {converted}",
            ]
            if missing_codes := MissingCodes(declaration.type.notation.missing).numbers:
                namespace[f"missing{slot}"] = missing_codes
                lines += [f" if x{slot} in missing{slot}: x{slot} = nan"]
            if declaration.type.low is not None:  # `parse_fallback` raises the full error.
                low, high = get_range(declaration.type)
                lines += [f" if x{slot} < {low} or x{slot} > {high}: raise ValueError"]
    lines += ["except Exception:", f" {format_variables(len(inputs))} = parse_fallback(record)"]
    return lines, namespace


def generate_assignment(assignment: Assignment) -> Iterator[str]:
    target, default = render(assignment.target), render(assignment.default)
    if not assignment.branches:
        yield f"{target} = {default}"
        return
    yield "while True:"  # A long chain of `elif` would exceed the compiler's recursion limit.
    for predicate, value, _ in assignment.branches:
        yield f" if {render(predicate)}: {target} = {render(value)}; break"
    yield f" {target} = {default}; break"


def generate_first_match(
    statement: FirstMatch, index: DecisionIndex, result_format: str, indent: str = ""
) -> Iterator[str]:
    """Lines that run `result_format`, filled with the index of the first rule that fires."""
    while isinstance(index, IndexNode):
        # Only the smaller side is nested, which keeps within Python's limit on indentation.
        predicate = render(lower_region_test(index.slot, index.region))
        nested, index = index.inside, index.outside
        if count_rules(nested) > count_rules(index):
            nested, index, predicate = index, nested, f"not {predicate}"
        yield f"{indent}if {predicate}:"
        yield from generate_first_match(statement, nested, result_format, indent + " ")
    for entry in index:
        result = result_format.format(entry.rule_index)
        if (fires := lower_entry(statement.block, statement.lowering, entry)) is True:
            yield f"{indent}{result}"
            return
        yield f"{indent}if {render(fires)}: {result}"
    yield f"{indent}{result_format.format(len(statement.block.rules))}"


def generate_collect(statement: Collect, indices: Sequence[int]) -> Iterator[str]:
    """Lines that list in `fired` the index and degree of each of these rules that fires."""
    block, lowering = statement.block, statement.lowering
    conditions = (c for index in indices for c in block.rules[index].conditions if not c.is_crisp)
    degrees = dict.fromkeys(map(lowering.lower_degree, conditions))
    names = {degree: f"m{n}" for n, degree in enumerate(degrees)}
    yield from (f"{name} = {render(degree)}" for degree, name in names.items())
    yield "fired = []"
    for index in indices:
        guard, degree = lowering.lower_rule(block, block.rules[index])
        predicate, value = render(guard), "1.0"
        if degree is not None:
            predicate += f" and (degree := {render(degree, names)}) > {float(block.floor)}"
            value = "degree"
        yield f"if {predicate}: fired.append(({index}, {value}))"
