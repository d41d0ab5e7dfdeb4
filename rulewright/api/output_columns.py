"""Convert an output's array to a pandas column whose dtype follows from its declared type."""

from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Type
from rulewright.ruleset.ir.program import Output

_PYTHON_TYPES = {"integer": int, "text": str, "date": date, "time": time, "datetime": datetime}
_PANDAS_DTYPES: dict[type, Any] = {bool: "boolean", int: "Int64", float: "Float64", str: "string"}
_ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    date: pa.date32(),
    time: pa.time64("us"),
    datetime: pa.timestamp("us"),
}
_INT64_LIMIT = 2**63


def create_output_column(output: Output, values: Array) -> Any:
    """A collected result becomes a column of lists."""
    is_collected = output.block_index is not None
    python_type = _get_python_type(output.type)
    if python_type is int and not output.type.is_discrete:
        numbers = np.array(output.values, float) if is_collected else values
        if ((numbers % 1 > 0) | (abs(numbers) >= _INT64_LIMIT)).any():
            python_type = float  # An `integer` input may hold a fraction.
    if is_collected:
        cells = [
            row and [item if item is None else _coerce(item, python_type) for item in row]
            for row in values
        ]
        return pd.arrays.ArrowExtensionArray(pa.array(cells, pa.list_(_ARROW_TYPES[python_type])))
    if python_type in _PANDAS_DTYPES:
        return pd.array(values, _PANDAS_DTYPES[python_type])
    return pd.arrays.ArrowExtensionArray(pa.array(values, _ARROW_TYPES[python_type]))


def _get_python_type(value_type: Type) -> type:
    if not value_type.is_discrete:
        return _PYTHON_TYPES.get(value_type.kind, float)
    types = set(map(type, value_type.values))
    if types == {int} and any(abs(label) >= _INT64_LIMIT for label in value_type.values):  # type: ignore[arg-type]
        return str
    return float if float in types else types.pop()


def _coerce(value: Any, python_type: type) -> Any:
    return python_type(value) if python_type in (int, float, str) else value
