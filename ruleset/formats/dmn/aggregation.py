"""The sum, count, minimum or maximum of the values of all rows that match."""

from dataclasses import replace
from typing import Any, cast

from rulewright.ruleset.ast import Condition, Name, Range
from rulewright.ruleset.formats.dmn.bindings import Bindings
from rulewright.ruleset.formats.dmn.errors import create_unsupported_error
from rulewright.ruleset.formats.dmn.operators import call_function
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    FeelValue,
    Row,
    Scalar,
    create_constant,
    get_constant,
)


def aggregate_rows(bindings: Bindings, aggregation: str, choice: Choice) -> FeelValue:
    """`aggregation` is SUM, COUNT, MIN or MAX."""
    if aggregation in ("MIN", "MAX"):
        return _select_extreme(bindings, aggregation, choice)
    if aggregation == "COUNT" and choice.default is None:
        return _count_rows(choice)
    score = _count_rows(choice) if aggregation == "COUNT" else _sum_rows(bindings, choice)
    if not all(row.conditions for row in choice.rows):
        return score
    # Without a match the result is the default, or null, where a score gives 0.
    total = _add_score(bindings, aggregation.lower(), score)
    is_positive = all((get_constant(row.value) or 0) > 0 for row in score.rows)
    has_match = Range(total if is_positive else add_match_count(bindings, choice), low=0.0)
    value = Scalar(Name(total), bindings.builder.types[total])
    return Choice((Row((Condition(has_match),), value),), choice.default)


def add_match_count(bindings: Bindings, choice: Choice) -> str:
    return _add_score(bindings, "matches", _count_rows(choice))


def extract_default(choice: Choice) -> Choice:
    """A last rule that matches every record is `otherwise`, unless that would lose its reason."""
    match choice.rows:
        case [*rows, Row((), value, _, None, None)]:
            return replace(choice, rows=tuple(rows), default=value)
    return choice


def _select_extreme(bindings: Bindings, aggregation: str, choice: Choice) -> FeelValue:
    if any(row.value is None for row in choice.rows):
        raise create_unsupported_error(f"{aggregation} of null")
    keys: dict[int, Any] = {id(row): get_constant(row.value) for row in choice.rows}
    if None in keys.values():
        return _select_computed_extreme(bindings, aggregation.lower(), choice)
    if len({type(key) for key in keys.values()}) > 1:
        raise create_unsupported_error(f"{aggregation} of several types")
    rows = sorted(choice.rows, key=lambda row: keys[id(row)], reverse=aggregation == "MAX")
    return extract_default(replace(choice, rows=tuple(rows), by="first"))


def _select_computed_extreme(bindings: Bindings, function: str, choice: Choice) -> FeelValue:
    """A row that does not match contributes the first match's value, which changes no extreme."""
    name = f"{bindings.prefix} candidate"
    rows = [replace(row, value=bindings.to_scalar(row.value, "number")) for row in choice.rows]
    first = cast(Scalar, bindings.bind(name, Choice(tuple(rows), choice.default)))
    candidates = [
        bindings.bind(name, extract_default(Choice((Row(row.conditions, row.value),), first)))
        for row in rows[1:]
    ]
    return call_function(bindings, function, first, *candidates) if candidates else first


def _add_score(bindings: Bindings, suffix: str, score: Choice) -> str:
    result = bindings.bind(f"{bindings.prefix} {suffix}", score)
    return cast(Name, cast(Scalar, result).expression).name


def _count_rows(choice: Choice) -> Choice:
    return Choice(tuple(replace(r, value=create_constant(1.0)) for r in choice.rows), by="score")


def _sum_rows(bindings: Bindings, choice: Choice) -> Choice:
    rows = [replace(r, value=bindings.to_scalar(r.value, "number")) for r in choice.rows]
    if not all(r.value and cast(Scalar, r.value).type.kind in ("number", "integer") for r in rows):
        raise create_unsupported_error("SUM of values other than numbers")
    base = next((row for row in rows if not row.conditions), None)
    return Choice(tuple(r for r in rows if r is not base), base.value if base else None, "score")
