"""The type rules of the language's functions, which the type checker and the lowering share."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import cast

from rulewright.ruleset.ast import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    TEXT,
    Call,
    Condition,
    Expression,
    Kind,
    Name,
    Type,
    Value,
)
from rulewright.ruleset.ir import functions
from rulewright.ruleset.ir.operators import Signature

# These take a block, or any type, and so have no signature.
SPECIAL_FUNCTIONS = ("coalesce", "count", "points", "probability")
_CONVERSIONS = {("integer", "number"), ("datetime", "date")}


def list_functions() -> list[str]:
    names = (name for name in functions.FUNCTIONS if name.isidentifier() and name != "negate")
    return sorted([*names, *SPECIAL_FUNCTIONS])


def list_signatures(function: str) -> list[Signature]:
    return functions.FUNCTIONS[function]


def find_signature(function: str, types: Sequence[Type]) -> Signature | None:
    """The first overload that takes these arguments. A datetime may stand for its date."""
    for signature in list_signatures(function):
        extra_count = len(types) - len(signature.parameters) if signature.is_variadic else 0
        parameters = signature.parameters + signature.parameters[-1:] * extra_count
        is_exact = function in ("min", "max")  # Their result would lose the time of day.
        if len(parameters) == len(types) and all(
            t.kind == p or ((t.kind, p) in _CONVERSIONS and not (is_exact and p == "date"))
            for t, p in zip(types, parameters, strict=True)
        ):
            return signature
    return None


def unify_types(a: Type, b: Type) -> Type | None:
    """The type that holds the values of both, without range or notation."""
    if {a.kind, b.kind} == {"integer", "number"}:
        return NUMBER
    return Type(a.kind, a.values) if (a.kind, a.values) == (b.kind, b.values) else None


def infer_expression_type(expression: Expression, types: Mapping[str, Type]) -> Type:
    """The type of a well-typed expression, given the `types` of its names."""
    match expression:
        case Name(name):
            return types[name]
        case Condition():
            return BOOLEAN
        case Call("count" | "points" | "probability" as function):
            return INTEGER if function == "count" else NUMBER
        case Call(function, arguments):
            own = [infer_expression_type(argument, types) for argument in arguments]
            if function == "coalesce":
                return NUMBER if own[0].kind == "integer" and NUMBER in own else own[0]
            return Type(cast(Kind, cast(Signature, find_signature(function, own)).result))
    return get_constant_type(expression)


def get_constant_type(value: Value) -> Type:
    match value:
        case bool():
            return BOOLEAN
        case str():
            return TEXT
        case datetime():
            return Type("datetime")
        case date():
            return Type("date")
        case time():
            return Type("time")
    return INTEGER if value % 1 == 0 else NUMBER
