"""What a FEEL expression denotes at import. Only a `Scalar` or `Collection` exists at run time."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from rulewright.core.frozen import frozen
from rulewright.ruleset.ast import (
    BOOLEAN,
    Call,
    Comparison,
    Condition,
    Expression,
    HitPolicyName,
    Name,
    OneOf,
    Type,
    Value,
)
from rulewright.ruleset.formats.dmn.document import ItemType
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error
from rulewright.ruleset.formats.dmn.logic import Conjunction, Truth
from rulewright.ruleset.ir.type_rules import get_constant_type

_FEEL_TYPES = {"integer": "number", "text": "string", "category": "string"}


@frozen
class Scalar:
    expression: Expression
    type: Type

    @property
    def is_constant(self) -> bool:
        return not isinstance(self.expression, Name | Call | Condition)


@frozen
class InputReference:
    """An input or one of its fields. Its first use declares it, and gives it a type if untyped."""

    name: str
    type: ItemType


@frozen
class Collection:
    """A result of a block decided `by collect`."""

    name: str
    type: Type


@frozen
class Duration:
    amount: Scalar
    unit: Literal["minutes", "days", "months"]  # Minutes are truncated, so they are not compared.


@frozen
class Function:
    parameters: tuple[str, ...]
    apply: Callable[..., FeelValue]


@frozen
class Row:
    conditions: Conjunction
    value: FeelValue
    id: str | int | None = None  # The id to keep, or the number of a table's rule.
    because: str | None = None
    code: str | None = None


@frozen
class Choice:
    """A decision table or an `if`. It becomes a block once it has a name."""

    rows: tuple[Row, ...]
    default: FeelValue = None
    by: HitPolicyName = "first"
    classes: tuple[tuple[str, ...], ...] = ()  # The declared values of each output.


type FeelValue = (
    Scalar
    | InputReference
    | Collection
    | Duration
    | Function
    | Choice
    | dict[str, FeelValue]
    | list[FeelValue]
    | None
)
type Scope = Mapping[str, FeelValue]


def create_constant(value: Value | None) -> Scalar | None:
    return None if value is None else Scalar(value, get_constant_type(value))


def get_constant(value: FeelValue) -> Any:
    """`None` unless `value` is a constant."""
    return value.expression if isinstance(value, Scalar) and value.is_constant else None


def get_feel_type(kind: str) -> str:
    return _FEEL_TYPES.get(kind, kind)


def describe_value(value: FeelValue) -> str:
    match value:
        case Scalar():
            return f"a {get_feel_type(value.type.kind)}"
        case dict() | InputReference():
            return "a context"
        case list() | Collection():
            return "a list"
    return "null" if value is None else f"a {type(value).__name__.lower()}"


def from_truth(truth: Truth) -> Scalar | None:
    return None if truth is None else Scalar(truth, BOOLEAN)


def to_truth(value: Scalar | None) -> Truth:
    """FEEL's logic takes a value of any other type as null."""
    if value is None or value.type.kind != "boolean":
        return None
    match value.expression:
        case Name(name):
            return Condition(OneOf(name, (True,)))
        case Condition() | bool() as truth:
            return truth
    return Condition(Comparison(value.expression, "is", True))


def check_mismatch(operation: str, operands: list[Scalar]) -> None:
    """FEEL gives null for operands of wrong types. Unless all are constants, that is an error."""
    description = f"{operation} of {' and '.join(map(describe_value, operands))}"
    if any(operand.type.kind in ("date", "time", "datetime") for operand in operands):
        raise create_unsupported_error(description)
    if not all(operand.is_constant for operand in operands):
        hint = "check the typeRef of each input."
        raise TranslationError(f"{description} is always null", "type-mismatch", hint)
