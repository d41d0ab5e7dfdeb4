"""Lower the expressions of the rule language."""

import math
from typing import Protocol, cast

from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ast import BOOLEAN, Call, Condition, Expression, Kind, Name, Type, Value
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, get_type
from rulewright.ruleset.ir.operators import OPERATORS, apply, conjoin
from rulewright.ruleset.ir.type_rules import find_signature, get_constant_type, unify_types

# Within an expression, a class is its code as a number, so that NaN is the one missing value.
type TypedOperand = tuple[Operand, Type]


class Environment(Protocol):
    """What an expression may refer to."""

    types: dict[str, Type]

    def get_variable(self, name: str) -> ExpressionNode: ...
    def lower_truth_value(self, condition: Condition) -> Operand: ...
    def lower_block_value(self, call: Call) -> TypedOperand: ...
    def record_divisor(self, expression: Expression, divisor: Operand) -> Operand: ...
    def assign_variable(self, operand: Operand) -> ExpressionNode: ...


def lower_expression(
    expression: Expression, environment: Environment, expected: Type | None = None
) -> TypedOperand:
    """`expected` is the type in which a constant is read, if that type lists its values."""
    match expression:
        case Name(name):
            variable, value_type = environment.get_variable(name), environment.types[name]
            if not value_type.is_discrete:
                return variable, value_type
            return translate_codes(variable, value_type, value_type), value_type
        case Condition():
            return environment.lower_truth_value(expression), BOOLEAN
        case Call("count" | "points" | "probability"):
            return environment.lower_block_value(expression)
        case Call("coalesce", arguments):
            return _lower_coalesce(arguments, environment)
        case Call():
            return _lower_call(expression, environment)
    value_type = expected if expected and expected.is_discrete else get_constant_type(expression)
    return encode_constant(expression, value_type), value_type


def encode_constant(value: Value, value_type: Type) -> float | str:
    if value_type.is_discrete:
        return float(value_type.values.index(value))
    return value if isinstance(value, str) else to_number(value)


def translate_codes(variable: ExpressionNode, source: Type, target: Type) -> ExpressionNode:
    """A code of `source` as a number: the code of that value in `target`, or -1 if it has none."""
    codes = {value: float(code) for code, value in enumerate(target.values)}
    return apply(
        "lookup", variable, (*[codes.get(v, -1.0) for v in source.values], math.nan, math.nan)
    )


def to_slot_value(operand: Operand, value_type: Type) -> Operand:
    """An expression's value as a variable of that type holds it."""
    if not value_type.is_discrete:
        return operand
    if isinstance(operand, float):
        return int(operand)
    return apply("to_code", apply("if", lower_is_missing(operand), float(MISSING), operand))


def lower_is_missing(operand: Operand) -> Operand:
    if not isinstance(operand, ExpressionNode):
        return operand == ""
    return (
        apply("text_equals", operand, "")
        if operand.type == "text"
        else apply("is_missing", operand)
    )


def propagate_missing(result: Operand, operands: list[Operand], *guards: Operand) -> Operand:
    """`result`, or a missing value if an operand is missing or a guard is false."""
    are_missing = (lower_is_missing(operand) for operand in operands)
    is_valid = conjoin([*(apply("not", m) for m in are_missing if m is not False), *guards])
    missing = "" if get_type(result) == "text" else math.nan
    return result if is_valid is True else apply("if", is_valid, result, missing)


def _lower_coalesce(arguments: tuple[Expression, ...], environment: Environment) -> TypedOperand:
    first, value_type = lower_expression(arguments[0], environment)
    operands = [first]
    for argument in arguments[1:]:
        operand, other_type = lower_expression(argument, environment, value_type)
        operands.append(operand)
        value_type = cast(Type, unify_types(value_type, other_type))
    result = operands.pop()
    for operand in reversed(operands):
        result = apply("if", lower_is_missing(operand), result, operand)
    return environment.assign_variable(result) if operands[1:] else result, value_type


def _lower_call(call: Call, environment: Environment) -> TypedOperand:
    typed = [lower_expression(argument, environment) for argument in call.arguments]
    signature = find_signature(call.function, [value_type for _, value_type in typed])
    assert signature, "The type checker has accepted the call."
    takes_dates = signature.parameters[0] == "date"
    operands = [
        apply("to_date", o) if takes_dates and t.kind == "datetime" else o for o, t in typed
    ]
    if call.function == "/":
        operands[1] = environment.record_divisor(call.arguments[1], operands[1])
    operator, result_type = OPERATORS[signature.operator], Type(cast(Kind, signature.result))
    if operator.expansion:  # It handles missing values itself.
        return apply(operator.name, *operands), result_type
    guards = [operator.domain(*operands)] if operator.domain else []
    # The call may be evaluated outside its guard, so operands beyond the domain are masked.
    masked = (
        [apply("if", guards[0], operand, math.nan) for operand in operands] if guards else operands
    )
    result: Operand = apply(operator.name, *masked)
    result = apply("finite", result) if operator.result == "number" else result
    return propagate_missing(result, operands, *guards), result_type
