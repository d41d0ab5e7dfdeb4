"""Infer the type of the target: classes, a number, or a discretized number."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, RecordError, quote_value
from rulewright.core.value_parsing import MISSING, parse_number
from rulewright.data import categories, limits
from rulewright.data.dataset import Variable
from rulewright.data.type_inference import TypeInferrer
from rulewright.ruleset.ast import RuleSet, Type
from rulewright.ruleset.syntax.printer import format_number

_MAX_INTEGER_CLASSES = 10


def infer_target(inferrer: TypeInferrer, name: str, column: pd.Series[Any]) -> Variable:
    if order := categories.get_category_order(column):
        return categories.encode_declared_values(name, column, "ordered", order)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        integers = column.to_numpy()
        if integers.min() == 0 and integers.max() == 1:  # Fast path: 0 and 1 are their own codes.
            return Variable(name, Type("category", (0, 1)), integers.astype(np.intp, copy=False))
    variable = inferrer.parse_numbers_or_dates(name, column)
    if (
        variable is None
        or variable.type.kind not in ("number", "integer")
        or _is_class_label(variable)
    ):
        return _encode_classes(inferrer, name, column)
    return to_numeric_target(variable)


def to_numeric_target(variable: Variable) -> Variable:
    if (out_of_range_rows := np.flatnonzero(np.abs(variable.values) > limits.MAX_MAGNITUDE)).size:
        is_infinite = np.isinf(variable.values[out_of_range_rows[0]])
        problem = "infinite" if is_infinite else f"beyond ±{limits.MAX_MAGNITUDE:g}"
        message = f"the target {quote_value(variable.name)} is {problem}"
        raise RecordError(
            message,
            "correct or remove the value.",
            code="invalid-target",
            row=int(out_of_range_rows[0]) + 1,
        )
    return replace(variable, type=replace(variable.type, kind="number"))


def _is_class_label(variable: Variable) -> bool:
    parts = (variable.values[:1000], variable.values)
    return variable.type.kind == "integer" and all(
        pd.Index(part).nunique() <= _MAX_INTEGER_CLASSES for part in parts
    )


def _encode_classes(inferrer: TypeInferrer, name: str, column: pd.Series[Any]) -> Variable:
    variable = inferrer.encode_category(name, column)
    if (count := len(variable.type.values)) > max(20, 0.9 * len(column)):
        message = (
            f"the target {quote_value(name)} has {count:,} distinct values in {len(column):,} rows"
        )
        raise DataError(message, "choose a categorical or numeric column.", code="invalid-target")
    return variable


def compute_cut_points(values: Array, bins: Any) -> tuple[float, ...]:
    """`bins` is a list of cut points, or a count of equal-frequency bins with rounded edges."""
    if isinstance(bins, int | np.integer) and 2 <= bins <= limits.MAX_CLASSES:
        unique_values, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        cumulative_fractions = counts.cumsum()[:-1] / counts.sum()
        cut_indices = {
            int(abs(cumulative_fractions - n / bins).argmin())
            for n in range(1, bins)
            if cumulative_fractions.size
        }
        cuts = [
            rounding.find_shortest_decimal(*unique_values[index : index + 2].tolist())
            for index in sorted(cut_indices)
        ]
        if not cuts:
            message = "target_bins requires a target with at least two distinct values"
            raise OptionError(message, code="invalid-target")
        return tuple(cuts)
    provided = list(bins) if isinstance(bins, Iterable) and not isinstance(bins, str) else []
    cuts = [cut for cut in map(parse_number, provided) if cut is not None and np.isfinite(cut)]
    if not cuts or len(cuts) < len(provided) or any(low >= high for low, high in pairwise(cuts)):
        expected = f"a count from 2 to {limits.MAX_CLASSES:,}, or a list of increasing cut points"
        message = f"invalid target_bins: expected {expected}, got {quote_value(bins)}"
        raise OptionError(message, code="invalid-option")
    return tuple(cuts)


def discretize_target(name: str, values: Array, cuts: tuple[float, ...]) -> Variable:
    """Bins are closed on the right."""
    edges = [format_number(cut) for cut in cuts]
    inner_labels = (f"over {low} up to {high}" for low, high in pairwise(edges))
    labels = (f"up to {edges[0]}", *inner_labels, f"over {edges[-1]}")
    codes = np.where(np.isnan(values), MISSING, np.searchsorted(cuts, values))
    return Variable(name, Type("ordered", labels), codes)


def get_recorded_cuts(ruleset: RuleSet) -> tuple[float, ...]:
    """The cut points that `ruleset` records for its target; empty without `target_bins`."""
    try:
        cuts = compute_cut_points(
            np.empty(0), list(json.loads(str(dict(ruleset.compiled)["target_bins"])))
        )
    except KeyError, TypeError, ValueError:
        return ()
    return cuts if len(cuts) + 1 == len(ruleset.answer.type.values) else ()
