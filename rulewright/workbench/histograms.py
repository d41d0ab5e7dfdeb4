"""The distribution by class of the variable that each condition of a rule tests."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulewright.api.formatting import format_label, format_metric
from rulewright.core.arrays import Array
from rulewright.data.dataset import Variable
from rulewright.ruleset.ast import (
    NUMBER,
    Block,
    Comparison,
    Condition,
    Definition,
    Expression,
    IsMissing,
    IsTerm,
    OneOf,
    Predicate,
    Range,
    Term,
    Type,
)
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import describe_value
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.vector_evaluator import compute_memberships
from rulewright.runtime.input_parsing import decode_value
from rulewright.workbench.axes import Axis, build_axis
from rulewright.workbench.condition_forms import EXPRESSION_NAME, to_expression_range
from rulewright.workbench.evaluation import TableRun, evaluate_rules
from rulewright.workbench.locations import RuleLocation, splice
from rulewright.workbench.payload import Json
from rulewright.workbench.variables import Scope, get_terms

_MAX_CLASSES = 8
_CURVE_POINT_COUNT = 121


class RowClasses(NamedTuple):
    title: str
    names: list[str]
    codes: Array  # Per row, an index into `names`; `len(names)` for any other row.


def build_histograms(location: RuleLocation, scope: Scope) -> Json:
    """`histograms` has a list for each condition, with an entry for each of its leaves."""
    run = scope.evaluation.run
    classes = _classify_rows(run, location.block) if run else RowClasses("", [], np.empty(0, int))
    return {
        "legend": {"title": classes.title, "names": classes.names},
        "histograms": [
            [_build_histogram(location, index, leaf.test, scope, classes) for leaf in c.leaves]
            for index, c in enumerate(location.rule.conditions)
        ],
    }


def _classify_rows(run: TableRun, block: Block) -> RowClasses:
    """By label if there are any, and else by the file's decision. Numbers form tertiles."""
    if labels := run.find_labels(block):
        title, block = f"Actual {labels.block.name}", labels.block
        values, is_known = labels.y_true, labels.weights > 0
    else:
        block = run.engine.ruleset.answer
        variable = run.get_variable(block.name)
        title, values, is_known = f"Decided {block.name}", variable.values, ~variable.is_missing
    if block.by == "collect" or not is_known.any():
        return RowClasses("", [], np.zeros(run.row_count, int))
    if block.type.is_discrete:
        names = list(map(format_label, block.type.values[:_MAX_CLASSES]))
    else:
        cuts = np.unique(np.quantile(values[is_known], [1 / 3, 2 / 3], method="nearest"))
        names = [*(f"up to {format_metric(cut)}" for cut in cuts), "higher"]
        values = cuts.searchsorted(values)
    return RowClasses(title, names, np.where(is_known, values.clip(0, len(names)), len(names)))


def _build_histogram(
    location: RuleLocation, index: int, test: Predicate, scope: Scope, classes: RowClasses
) -> Json | None:
    if isinstance(test, Comparison) and (bounds := to_expression_range(test)):
        location, scope = _define_expression(location, test.left, scope)
        test = bounds
    if not isinstance(test, Range | OneOf | IsTerm):
        return None
    variable = scope.get_variable(test.name)
    if isinstance(test, OneOf) and not variable.type.is_discrete:
        return None
    rows, is_filtered = _select_rows(location, index, variable, scope.evaluation.run)
    values, result = variable.values[rows], dict[str, object](is_filtered=is_filtered)
    if variable.type.is_discrete:
        bins, bin_count = values.astype(int), len(variable.type.values)
    else:
        terms = get_terms(location.ruleset, test.name) if isinstance(test, IsTerm) else ()
        axis = build_axis(variable, _list_thresholds(test, terms, variable))
        bin_count = axis.bin_count  # The outer bins include the tails.
        bins = ((values - axis.start) / axis.bin_width + 1e-9).clip(0, bin_count - 1).astype(int)
        result |= _describe_axis(axis, variable.type, terms)
    width = len(classes.names) + 1
    counts = np.bincount(bins * width + classes.codes[rows], minlength=bin_count * width)
    return result | {"counts": counts.reshape(-1, width).tolist(), "row_count": rows.size}


def _define_expression(
    location: RuleLocation, expression: Expression, scope: Scope
) -> tuple[RuleLocation, Scope]:
    """Add `let EXPRESSION_NAME = expression` before the block, so that the runtime computes it."""
    ruleset = location.ruleset
    definition = Definition(
        EXPRESSION_NAME, expression, NUMBER, position=ruleset.blocks.index(location.block)
    )
    ruleset = replace(ruleset, definitions=(*ruleset.definitions, definition))
    evaluation = evaluate_rules(Engine(ruleset), scope.table, recounts=False)
    return replace(location, ruleset=ruleset), Scope(evaluation, scope.table)


def _list_thresholds(test: Predicate, terms: tuple[Term, ...], variable: Variable) -> list[float]:
    if isinstance(test, Range):
        return [to_number(bound) for bound in (test.low, test.high) if bound is not None]
    if variable.values.size:
        return []
    positions = (t.parameters[t.shape in ("sigmoid", "band") :] for t in terms)  # Not the slope.
    return [position for own in positions for position in own if math.isfinite(position)]


def _select_rows(
    location: RuleLocation, index: int, variable: Variable, run: TableRun | None
) -> tuple[Array, bool]:
    """The rows that the rule would take without condition `index`; all rows if there are none."""
    if run is None:
        return np.empty(0, int), False
    is_present = Condition(IsMissing(variable.name, negated=True))
    rule = replace(location.rule, conditions=splice(location.rule.conditions, index, is_present))
    ruleset = location.replace_rule(rule)
    if get_hit_policy(location.block).is_aggregating and not location.is_policy:
        ruleset = location.replace_siblings((rule,))  # The others do not affect its degree.
    relaxed_run = TableRun(Engine(ruleset), run.encoding)
    block = relaxed_run.engine.ruleset.blocks[location.ruleset.blocks.index(location.block)]
    degrees = relaxed_run.compute_rule_degrees(block, rule.id)
    rows, present_rows = np.flatnonzero(degrees), np.flatnonzero(~variable.is_missing)
    return (rows, True) if 0 < rows.size < present_rows.size else (present_rows, False)


def _describe_axis(axis: Axis, value_type: Type, terms: tuple[Term, ...]) -> Json:
    is_numeric, ticks = value_type.kind in ("number", "integer"), []
    for position in axis.list_ticks(6 if is_numeric else 4):
        with suppress(ValueError, OverflowError):  # Outside the range of a date or time.
            ticks.append(
                {"position": position, "text": describe_value(decode_value(value_type, position))}
            )
    positions = np.linspace(axis.start, axis.stop, _CURVE_POINT_COUNT)
    curves = compute_memberships(terms, positions).round(3).tolist() if terms else []
    return {
        "axis": {
            "start": axis.start,
            "stop": axis.stop,
            "step": axis.step,
            # The width of one value, if the values are whole and far enough apart to be seen.
            "unit": int(value_type.kind in ("integer", "date") and axis.step == 1),
            "ticks": ticks,
            "is_numeric": is_numeric,
        },
        "curves": [{"term": t.name, "degrees": c} for t, c in zip(terms, curves, strict=True)],
    }
