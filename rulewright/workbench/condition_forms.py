"""Convert between a condition and the form in which the page edits it."""

import math
from dataclasses import replace

import numpy as np

from rulewright.core.errors import RuleFileError
from rulewright.data.dataset import Variable
from rulewright.induce.conditions import build_set_predicate, find_matching_codes
from rulewright.ruleset.ast import (
    NUMBER,
    Call,
    Comparison,
    ComparisonOperator,
    Condition,
    Input,
    IsMissing,
    IsTerm,
    Notation,
    OneOf,
    Predicate,
    Range,
    RuleSet,
    Term,
    Type,
    Value,
)
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.natural_language import (
    describe_comparison,
    describe_subject,
    describe_value,
)
from rulewright.ruleset.syntax.printer import format_number, format_value
from rulewright.runtime.input_parsing import create_input_parser, decode_value
from rulewright.workbench.axes import build_axis
from rulewright.workbench.payload import Json, Payload, build_request_error
from rulewright.workbench.variables import get_terms

EXPRESSION_NAME = "\0expression"  # No declaration has this name.
_OPERATORS: dict[str, tuple[ComparisonOperator, ComparisonOperator]] = {
    "low": (">", ">="),
    "high": ("<", "<="),
}  # Open, then closed.


def to_expression_range(test: Predicate) -> Range | None:
    """For a test such as `a + b > 70`: the same bound, on `EXPRESSION_NAME`."""
    match test:
        case Comparison(Call(), "<" | "<=" as operator, float() as bound):
            return Range(EXPRESSION_NAME, high=bound, high_closed=operator == "<=")
        case Comparison(Call(), ">" | ">=" as operator, float() as bound):
            return Range(EXPRESSION_NAME, low=bound, low_closed=operator == ">=")
    return None


def build_form(condition: Condition, ruleset: RuleSet, types: dict[str, Type]) -> Json:
    """The form's `kind` is "range", "set", "term", or "text" for any other condition."""
    test = condition.test
    if expression_range := to_expression_range(test):
        title = describe_subject(test, types)
        test, types = expression_range, {EXPRESSION_NAME: NUMBER}
        return build_form(replace(condition, test=test), ruleset, types) | {"name": title}
    if isinstance(test, IsTerm):
        form = _build_term_form(test, get_terms(ruleset, test.name))
    elif isinstance(test, Range | OneOf) and (value_type := types[test.name]).is_discrete:
        form = {
            "kind": "set",
            "values": list(map(describe_value, value_type.values)),
            "codes": sorted(find_matching_codes(test, value_type)),
        }
    elif isinstance(test, Range):
        sides = [("low", test.low, test.low_closed), ("high", test.high, test.high_closed)]
        bounds = [_build_bound(side, v, closed) for side, v, closed in sides if v is not None]
        form = {"kind": "range", "bounds": bounds}
    else:
        return {"kind": "text"}
    return form | {"name": test.name, "accepts_missing": condition.if_missing == 1}


def _build_term_form(test: IsTerm, terms: tuple[Term, ...]) -> Json:
    term = next(term for term in terms if term.name == test.term)
    return {
        "kind": "term",
        "term": test.term,
        "terms": [term.name for term in terms],
        "negated": test.negated,
        "shape": term.shape,
        "parameters": list(map(format_number, term.parameters)),
    }


def _build_bound(side: str, value: Value, is_closed: bool) -> Json:
    text = describe_value(value)
    operators = {
        operator: describe_comparison(operator, value).removesuffix(f" {text}")
        for operators in _OPERATORS.values()
        for operator in operators
    }
    return {
        "side": side,
        "text": format_value(value),
        "position": to_number(value),
        "operator": _OPERATORS[side][is_closed],
        "operators": operators,
    }


def apply_form_change(condition: Condition, types: dict[str, Type], change: Payload) -> Condition:
    """`change` holds the fields of one control of the form."""
    test = condition.test
    if "accepts_missing" in change:
        return replace(condition, if_missing=float(change.get("accepts_missing", bool)))
    if isinstance(test, IsTerm):
        term, negated = (
            change.get("term", str, test.term),
            change.get("negated", bool, test.negated),
        )
        return replace(condition, test=IsTerm(test.name, term, negated))
    if isinstance(test, Range | OneOf) and types[test.name].is_discrete:
        return replace(condition, test=_select_codes(test, types[test.name], change))
    if isinstance(test, Range):
        return replace(condition, test=_change_bound(test, types[test.name], change))
    if isinstance(test, Comparison) and (bounds := to_expression_range(test)):
        bounds = _change_bound(replace(bounds, name="the limit"), NUMBER, change)
        if bounds.low is None:
            test = replace(test, operator=_OPERATORS["high"][bounds.high_closed], right=bounds.high)
        else:
            test = replace(test, operator=_OPERATORS["low"][bounds.low_closed], right=bounds.low)
        return replace(condition, test=test)
    raise build_request_error("the condition has no form; give its text")


def _select_codes(test: Range | OneOf, value_type: Type, change: Payload) -> Predicate:
    codes = find_matching_codes(test, value_type) - {
        code := change.get_index("code", value_type.values)
    }
    if change.get("is_selected", bool):
        codes.add(code)
    if not codes:
        raise RuleFileError("at least one value must stay ticked", code="invalid-edit")
    if len(codes) == len(value_type.values):  # Not `is not missing`, which has no checkboxes.
        return OneOf(test.name, value_type.values)
    return build_set_predicate(test.name, value_type, codes)


def _change_bound(test: Range, value_type: Type, change: Payload) -> Range:
    """Set the bound `side` from `text`, `position` or `operator`; blank text removes it."""
    bounds = {"low": (test.low, test.low_closed), "high": (test.high, test.high_closed)}
    (value, is_closed), side = change.look_up("side", bounds), change.get("side", str)
    if "operator" in change:
        bounds[side] = None, False
        side, is_closed = change.look_up(
            "operator",
            {op: (s, op.endswith("=")) for s, operators in _OPERATORS.items() for op in operators},
        )
    elif "position" in change:
        value = _decode_bound(
            value_type, _parse_bound(test.name, Type("number"), change, "position")
        )
    else:
        value = _decode_bound(value_type, _parse_bound(test.name, value_type, change, "text"))
    bounds[side] = value, is_closed and value is not None
    (low, low_closed), (high, high_closed) = bounds.values()
    if low is None and high is None:
        raise RuleFileError("this condition needs a limit", code="invalid-edit")
    return Range(test.name, low, high, low_closed, high_closed)


def _parse_bound(name: str, value_type: Type, change: Payload, key: str) -> float:
    """NaN for blank text. The page shows a decimal point, whatever the column's notation."""
    notation = Notation(unit=value_type.notation.unit)
    text = change.get(key, str)
    number = float(create_input_parser(Input(name, Type(value_type.kind, (), notation)))(text))
    if text.strip() and not math.isfinite(number):
        raise RuleFileError(f"{text} cannot be a limit", code="invalid-edit")
    return number


def _decode_bound(value_type: Type, number: float) -> Value | None:
    try:
        return decode_value(value_type, number)
    except ValueError, OverflowError:
        raise build_request_error(f"position {number} is no {value_type.kind}") from None


def create_initial_condition(variable: Variable, terms: tuple[Term, ...]) -> Condition:
    """A starting point for the user: the first term or value, or a threshold near the median."""
    name, value_type = variable.name, variable.type
    if terms:
        return Condition(IsTerm(name, terms[0].name))
    if value_type.is_discrete:
        return Condition(
            OneOf(name, (value_type.values[-1 if value_type.kind == "boolean" else 0],))
        )
    if value_type.kind == "text":
        return Condition(IsMissing(name, negated=True))
    axis, values = build_axis(variable, []), variable.values[np.isfinite(variable.values)]
    middle = float(np.median(values)) if values.size else (axis.start + axis.stop) / 2
    return Condition(Range(name, decode_value(value_type, axis.snap(middle)), low_closed=True))
