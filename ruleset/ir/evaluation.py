"""Interpret an IR expression: as code in a backend, on numbers, or on sets of values."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, cast

from rulewright.ruleset.ir.expansion import expand_expression
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, get_type, get_variable
from rulewright.ruleset.ir.operators import (
    OPERATORS,
    PYTHON_GLOBALS,
    Operator,
    apply,
    get_scalar_function,
    get_template,
)
from rulewright.ruleset.ir.value_sets import (
    EMPTY_INTERVAL,
    ONLY_MISSING,
    Interval,
    ScalarFunction,
)


class ExpressionPrinter(dict[str, Callable[..., str]]):
    """Prints expressions with the templates of the first of `backends` that has one.

    An item that is set on the printer overrides the template of that operator.
    """

    def __init__(
        self,
        backends: tuple[str, ...],
        format_variable: Callable[[int], str],
        format_constant: Callable[[Any], str],
    ) -> None:
        self.backends = backends
        self.format_variable, self.format_constant = format_variable, format_constant

    def __missing__(self, name: str) -> Callable[..., str]:
        return self.setdefault(name, get_template(name, *self.backends))

    def render(self, operand: Operand, names: Mapping[Operand, str] | None = None) -> str:
        """`names` has the variables that already hold some subexpressions."""
        if not isinstance(operand, ExpressionNode):
            return self.format_constant(operand)
        if operand.operator == "variable":
            return self.format_variable(operand.slot)
        if names and operand in names:
            return names[operand]
        return self[operand.operator](*[self.render(o, names) for o in operand.operands])


def format_python_constant(value: Operand) -> str:
    return repr((set(value) or ()) if isinstance(value, frozenset) else value)


def compile_expression(operand: Operand) -> Callable[[Sequence[Any]], Any]:
    """A function from the values of the slots to that of an expression."""
    lines: list[str] = []

    def format_variable(slot: int) -> str:
        return f"values[{slot}]" if slot >= 0 else f"t{-slot}"

    def assign(value: Operand) -> ExpressionNode:
        lines.append(f"t{len(lines) + 1} = {printer.render(value)}")
        return get_variable(-len(lines), get_type(value))

    printer = ExpressionPrinter(("python",), format_variable, format_python_constant)
    result = printer.render(expand_expression(operand, assign))
    namespace: dict[str, Any] = {**PYTHON_GLOBALS}
    exec("\n ".join(["def evaluate(values):", *lines, f"return {result}"]), namespace)
    return cast(Callable[[Sequence[Any]], Any], namespace["evaluate"])


@cache
def _get_function(name: str, operand_count: int) -> ScalarFunction:
    if not OPERATORS[name].expansion:
        return get_scalar_function(name, operand_count)
    evaluate = compile_expression(apply(name, *map(get_variable, range(operand_count))))
    return lambda *operands: evaluate(operands)


def evaluate_bounds(
    operand: Operand,
    get_values: Callable[[ExpressionNode], Any],
    memo: dict[ExpressionNode, Any] | None = None,
) -> Any:
    """A superset of an expression's results, given one for each variable (interval arithmetic).

    `memo` holds the bounds of subexpressions, and may be reused with the same `get_values`.
    """
    if isinstance(operand, float):
        return ONLY_MISSING if math.isnan(operand) else Interval(operand, operand)
    if not isinstance(operand, ExpressionNode):
        return frozenset({operand}) if isinstance(operand, int) else operand
    if operand.operator == "variable":
        return get_values(operand)
    memo = {} if memo is None else memo
    if operand not in memo:
        sets = [evaluate_bounds(child, get_values, memo) for child in operand.operands]
        memo[operand] = _bound_operator(OPERATORS[operand.operator], sets)
    return memo[operand]


def _bound_operator(operator: Operator, sets: list[Any]) -> Any:
    function = _get_function(operator.name, 2 if operator.name == "*" else len(sets))
    if operator.missing == "handled":
        return operator.bound(function, *sets)
    has_numbers = all(values.has_numbers for values in sets)
    has_missing = any(values.has_missing for values in sets)
    result: Any = operator.bound(function, *sets) if has_numbers else None
    if operator.missing == "false":
        return (result or frozenset()) | ({False} if has_missing or not result else set())
    low, high, can_fail = result or EMPTY_INTERVAL
    return Interval(low, high, has_missing or can_fail)
