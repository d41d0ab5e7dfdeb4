"""Parse the `monotone` option."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.core.value_parsing import CategoryEncoder
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.preprocessing.fixed_bins import build_column_error, index_by_column
from rulewright.induce.preprocessing.target import Target
from rulewright.ruleset.ast import Value

_DIRECTIONS = {"increasing": 1, "up": 1, "1": 1, "decreasing": -1, "down": -1, "-1": -1, "0": 0}


def parse_monotone(table: BinnedDataset, monotone: Mapping[str, Any] | None) -> Array:
    """Per column: 1 or -1 for an increasing or decreasing constraint, 0 for none.

    The constraint applies to the numeric prediction, or to the probability of the last class. A
    class names the one that larger values favour, and takes precedence over a direction.
    """
    directions = np.zeros(len(table.columns), np.int64)
    for index, value in index_by_column(table, monotone, "monotone").items():
        if (column := table.columns[index]).type.kind == "category":
            message = f"invalid monotone: the category {quote_value(column.name)} has no order"
            raise OptionError(message, "give it one with `ordered`.", code="invalid-option")
        directions[index] = _parse_direction(table.target, column, value)
    return directions


def find_direction(classes: Sequence[Value], value: object) -> int | None:
    """`None` if `value` is neither one of `classes` nor a direction."""
    is_class = classes and isinstance(value, str | int | float | np.generic)
    if is_class and (code := CategoryEncoder(tuple(classes), ()).encode(value)) >= 0:
        return 1 if code else -1
    return _DIRECTIONS.get(str(value))


def _parse_direction(target: Target, column: BinnedColumn, value: object) -> int:
    if len(target.classes) > 2:
        message = "monotone requires a binary or numeric target"
        raise OptionError(message, code="unsupported-option")
    if (direction := find_direction(target.classes, value)) is not None:
        return direction
    choices = (*target.classes, "increasing", "decreasing")
    problem = f"expected one of {', '.join(map(quote_value, choices))}, got {quote_value(value)}"
    hint = format_suggestion(value, choices, "Say what larger values favour:")
    raise build_column_error(column, "monotone", problem, hint)
