"""Build a `Dataset` from a frame: assign column types and roles, and drop unusable data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import (
    DataError,
    OptionError,
    RecordError,
    format_suggestion,
    quote_value,
)
from rulewright.data import categories, limits, targets
from rulewright.data.dataset import BALANCED as BALANCED
from rulewright.data.dataset import Dataset, Variable
from rulewright.data.derived_values import DerivedValues, ValueDeriver, check_derive_option
from rulewright.data.missing_codes import mask_missing_cells
from rulewright.data.read_options import ReadOptions, SourceMetadata, to_name_tuple
from rulewright.data.type_inference import TypeInferrer, drop_if_constant
from rulewright.ruleset.ast import Dropped, RuleSet
from rulewright.runtime import input_parsing

_EMPTY_RULESET = RuleSet("", (), ())


@dataclass(frozen=True)
class ColumnOptions:
    """The options that assign types and roles to columns."""

    target: str
    categorical: Sequence[str] | Mapping[str, Sequence[Any] | None] = ()
    numeric: Sequence[str] = ()
    ordered: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    target_bins: int | Sequence[float] | None = None
    weight: Any = None  # A column's name, a number for each row, or "balanced".
    derive: Mapping[str, str] = field(default_factory=dict)  # Expressions by name.
    kept: RuleSet = _EMPTY_RULESET  # The `keep` rule file.


@dataclass(frozen=True)
class PreparedDataset:
    dataset: Dataset
    notes: tuple[str, ...] = ()  # For the training summary.
    dropped_rows: tuple[tuple[int, str], ...] = ()  # A row count for each reason.
    row_indices: Array | None = (
        None  # The table index of each dataset row; `None` if none was dropped.
    )
    derived: DerivedValues | None = None  # Its variables are the last inputs of `dataset`.


def prepare_dataset(
    frame: pd.DataFrame, schema: ColumnOptions, read_options: ReadOptions | None = None
) -> PreparedDataset:
    names = [str(name) for name in frame.columns]
    check_derive_option(schema.derive)
    kept_types = schema.kept.types
    for key, value_type in kept_types.items():
        if value_type.notation.missing and key in frame:
            masked = mask_missing_cells(frame[[key]], list(map(str, value_type.notation.missing)))
            frame = frame.assign(**{key: masked[key]})
    table = dict(zip(names, (column for _, column in frame.items()), strict=True))
    try:
        name = resolve_column_name(schema.target, names, "target")
    except DataError as error:  # The cause may be the detected sheet or header.
        error.hint += "".join(f"\nnote: {note}" for note in SourceMetadata.from_frame(frame).notes)
        raise
    defined = {*schema.derive, *(definition.name for definition in schema.kept.definitions)}
    ignored_names = to_name_tuple(schema.ignore, "ignore")
    schema = replace(schema, ignore=[key for key in ignored_names if key not in defined])
    roles = _resolve_roles(schema, names, name)
    if frame.empty:
        raise DataError("the table has no rows", code="empty-table")
    ignored = [key for key in frame.columns if roles.get(str(key), ("",))[0] == "ignore"]
    used_columns = frame.drop(columns=ignored) if ignored else frame
    inferrer = TypeInferrer(used_columns, read_options or ReadOptions(), kept_types)
    target, cuts = _build_target(inferrer, name, table.pop(name), roles.get(name), schema)
    has_target = target.values >= 0 if target.type.is_discrete else ~np.isnan(target.values)
    columns = dict(table)
    for key in sorted(defined & table.keys()):
        inferrer.notes.append(f"left out the column {quote_value(key)}: the kept file defines it")
        del table[key]
    weighted_by = next((key for key, (role, _) in roles.items() if role == "weight"), None)
    weight = columns[weighted_by] if weighted_by else schema.weight
    table = {key: column for key, column in table.items() if key != weighted_by}
    weights = _build_weights(inferrer, weight, target, has_target)
    rows, dropped_rows = _select_training_rows(name, has_target, weights)
    target = inferrer.record_missing_codes(target)
    inferrer.target = target if rows is None else target.take(rows)
    inputs, dropped = _build_inputs(inferrer, table, roles, rows, names[0])
    derived = None
    if defined:
        if rows is not None:
            columns = {key: column.iloc[rows] for key, column in columns.items()}
        variables = {variable.name: variable for variable in inputs}
        deriver = ValueDeriver(inferrer, columns, variables, inferrer.target, schema.kept)
        with _remap_error_rows(rows):
            derived = deriver.derive_values(schema.derive, ignored_names)
        results = list(map(drop_if_constant, derived.variables))
        inputs += [result for result in results if isinstance(result, Variable)]
        dropped += tuple(result for result in results if isinstance(result, Dropped))
    dataset = Dataset(
        [], target, weights, BALANCED if is_balanced(weight) else weighted_by, dropped, cuts
    )
    dataset = replace(
        dataset if rows is None else dataset.take(rows),
        inputs=inputs,
        defined_names=frozenset({*defined, *kept_types} - table.keys()),
    )
    notes = (*SourceMetadata.from_frame(frame).notes, *inferrer.notes)
    return PreparedDataset(dataset, notes, dropped_rows, rows, derived)


def resolve_column_name(name: object, names: Sequence[str], option: str) -> str:
    """Match `name` exactly, or else ignoring case and whitespace. `option` is for errors."""
    if not isinstance(name, str | int | np.integer):
        message = f"invalid {option}: expected a column name, got {type(name).__name__}"
        raise OptionError(message, code="wrong-argument-type")
    try:
        return str(input_parsing.match_keys([str(name)], names, "column")[0])
    except RecordError as error:
        hint = format_suggestion(name, names, "The columns are")
        code = error.code if error.code == "ambiguous-column" else "unknown-column"
        raise DataError(f"{error.message} (given as {option})", hint, code=code) from None


def check_balanceable(target: Variable) -> None:
    if not target.type.is_discrete:
        message = f"balanced weights need classes, but {quote_value(target.name)} is a number"
        hint = "discretize it with target_bins, or omit weight."
        raise OptionError(message, hint, code="conflicting-options")


def compute_balanced_weights(target: Variable) -> Array:
    """A weight for each row, inversely proportional to its class frequency."""
    check_balanceable(target)
    counts = np.bincount(target.values - target.values.min())
    weights: Array = 1 / counts[target.values - target.values.min()]
    return weights


ColumnRole = tuple[str, Any]  # An option, and the values that it lists for the column.


def _resolve_roles(schema: ColumnOptions, names: list[str], target: str) -> dict[str, ColumnRole]:
    if not isinstance(schema.ordered, Mapping):
        message = 'invalid ordered: expected a mapping such as {"size": ["S", "M", "L"]}'
        raise OptionError(message, code="invalid-option")
    weight = schema.weight
    is_weight_column = isinstance(weight, str) and (weight != BALANCED or BALANCED in names)
    options: dict[str, Any] = {
        "categorical": schema.categorical,
        "ordered": schema.ordered,
        "numeric": schema.numeric,
        "weight": [weight] if is_weight_column else [],
        "ignore": schema.ignore,
    }
    roles: dict[str, ColumnRole] = {}
    for option, value in options.items():
        entries = (
            value if isinstance(value, Mapping) else dict.fromkeys(to_name_tuple(value, option))
        )
        for key, values in entries.items():
            name = resolve_column_name(key, names, option)
            previous_option = roles.get(name, (option,))[0]
            if name == target and option in ("weight", "ignore"):
                message = f"{quote_value(name)} is the target, so it cannot be given as {option}"
                raise OptionError(message, code="conflicting-options")
            is_refinement = (previous_option, option) == ("categorical", "ordered")
            if option not in (previous_option, "ignore") and not is_refinement:
                message = f"{quote_value(name)} is given both as {previous_option} and as {option}"
                raise OptionError(message, code="conflicting-options")
            if (previous_option, option) != ("weight", "ignore"):
                roles[name] = option, values
    return roles


def _encode_with_role(
    inferrer: TypeInferrer, name: str, column: pd.Series[Any], role: ColumnRole
) -> Variable:
    option, values = role
    if option == "numeric":
        return inferrer.parse_numbers(name, column)
    if option == "categorical" and values is None:
        return inferrer.encode_category(name, column)
    return categories.encode_declared_values(
        name, column, "ordered" if option == "ordered" else "category", values
    )


def _build_inputs(
    inferrer: TypeInferrer,
    table: Mapping[str, pd.Series[Any]],
    roles: Mapping[str, ColumnRole],
    rows: Array | None,
    first_column: str,
) -> tuple[list[Variable], tuple[Dropped, ...]]:
    results: list[Variable | Dropped] = []
    with _remap_error_rows(rows):
        for name, full_column in table.items():
            column, role = full_column if rows is None else full_column.iloc[rows], roles.get(name)
            if role is None:
                is_first_input = name == first_column and len(table) > 1
                result = inferrer.infer_variable(name, column, is_first_input)
            elif role[0] == "ignore":
                result = Dropped(name, "it is ignored on request")
            else:
                result = _encode_with_role(inferrer, name, column, role)
            results.append(result if isinstance(result, Dropped) else drop_if_constant(result))
    inputs = [inferrer.record_missing_codes(v) for v in results if isinstance(v, Variable)]
    return inputs, tuple(dropped for dropped in results if isinstance(dropped, Dropped))


def _select_training_rows(
    target: str, has_target: Array, weights: Array | None
) -> tuple[Array | None, tuple[tuple[int, str], ...]]:
    """The indices of the training rows (`None` if all), and the dropped row count by reason."""
    usable = has_target if weights is None else has_target & (weights > 0)
    usable_count, labeled_count = int(np.count_nonzero(usable)), int(np.count_nonzero(has_target))
    if not usable_count:
        weight_clause = " and a weight above 0" if labeled_count else ""
        message = f"no row has a value for {quote_value(target)}{weight_clause}"
        raise DataError(message, code="invalid-target")
    dropped_counts = (
        (len(has_target) - labeled_count, "without a target"),
        (labeled_count - usable_count, "of weight 0"),
    )
    rows = None if usable_count == len(has_target) else np.flatnonzero(usable)
    return rows, tuple((count, reason) for count, reason in dropped_counts if count)


def _build_target(
    inferrer: TypeInferrer,
    name: str,
    column: pd.Series[Any],
    role: ColumnRole | None,
    schema: ColumnOptions,
) -> tuple[Variable, tuple[float, ...]]:
    if schema.target_bins is not None:
        if role and role[0] != "numeric":
            message = f"target_bins requires a numeric target, but {quote_value(name)} is {role[0]}"
            raise OptionError(message, code="conflicting-options")
        number = targets.to_numeric_target(inferrer.parse_numbers(name, column))
        cuts = targets.compute_cut_points(number.values, schema.target_bins)
        bins = targets.discretize_target(name, number.values, cuts)
        return replace(bins, type=replace(bins.type, notation=number.type.notation)), cuts
    if role is None:
        target = targets.infer_target(inferrer, name, column)
    else:
        target = _encode_with_role(inferrer, name, column, role)
    if target.type.kind == "category" and not target.type.values:
        raise DataError(f"no row has a value for {quote_value(name)}", code="invalid-target")
    if (count := len(target.type.values)) > limits.MAX_CLASSES:
        message = f"the target {quote_value(name)} has {count:,} classes"
        hint = f"at most {limits.MAX_CLASSES:,} are supported; merge classes first."
        raise DataError(message, hint, code="limit-exceeded")
    return target if target.type.is_discrete else targets.to_numeric_target(target), ()


def is_balanced(weight: object) -> bool:
    return isinstance(weight, str) and weight == BALANCED


def _build_weights(
    inferrer: TypeInferrer, weight: Any, target: Variable, has_target: Array
) -> Array | None:
    if weight is None:
        return None
    if is_balanced(weight):
        return compute_balanced_weights(target)
    if np.shape(weight) != target.values.shape:
        expected = f'a column name, "balanced", or a number for each of {len(has_target):,} rows'
        raise OptionError(f"invalid weight: expected {expected}", code="invalid-weight")
    column = weight if isinstance(weight, pd.Series) else pd.Series(np.asarray(weight))
    weights = inferrer.parse_numbers(str(column.name or "weight"), column).values
    is_invalid = has_target & ~((weights >= 0) & (weights <= limits.MAX_MAGNITUDE))
    if is_invalid.any():
        index = int(is_invalid.argmax())
        actual = "missing" if np.isnan(weights[index]) else f"{weights[index]:g}"
        message = f"invalid weight: expected 0 to {limits.MAX_MAGNITUDE:g}, got {actual}"
        raise RecordError(message, code="invalid-weight", row=index + 1)
    return weights


@contextmanager
def _remap_error_rows(rows: Array | None) -> Iterator[None]:
    """Map the row number of a `RecordError` from the subset `rows` to the whole table."""
    try:
        yield
    except RecordError as error:
        if rows is not None and error.row:
            error.row = int(rows[error.row - 1]) + 1
        raise
