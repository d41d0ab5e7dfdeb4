"""The `cuts` and `category_groups` options: fixed bins, which no learner splits."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulewright.core.errors import OptionError, RecordError, format_suggestion, quote_value
from rulewright.data.dataset import Variable
from rulewright.induce.preprocessing.binned_dataset import MAX_BINS, BinnedColumn, BinnedDataset
from rulewright.ruleset.ast import (
    Input,
    Type,
    Value,
)
from rulewright.runtime import input_parsing

Cuts = Mapping[str, Sequence[Any]]
Groups = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class CutColumn(BinnedColumn):
    """A column with given cut points. Each starts a bin: `x < cut`, then `x >= cut`."""

    @staticmethod
    def from_cuts(variable: Variable, cuts: Sequence[float]) -> CutColumn:
        """`cuts` are finite, increasing slot values: at least one, and fewer than `MAX_BINS`."""
        values, ends = variable.values, np.nextafter(cuts, -np.inf)
        codes = np.zeros(len(values), np.uint8)
        for cut in cuts:  # Faster than a binary search, whose branches are unpredictable.
            codes += (values >= cut).view(np.uint8)
        codes[np.isnan(values)] = len(cuts) + 1
        lows = np.append(np.fmin.reduce(values, initial=ends[0]), cuts)
        highs = np.append(ends, np.fmax.reduce(values, initial=cuts[-1]))
        return CutColumn(variable, codes.astype(np.uint16), lows, highs)

    def find_threshold(self, below: int, above: int) -> float:
        return float(self.highs[below])

    def is_rounded_up(self, threshold: float) -> bool:
        return True

    def decode_threshold(self, threshold: float) -> Value:
        cut = self.lows.item(self.highs.searchsorted(threshold, "right"))
        value = input_parsing.decode_value(self.type, cut)
        assert value is not None
        return value


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupedColumn(BinnedColumn):
    """A category with one value for each group. `expand_groups` restores the `source_type`."""

    source_type: Type
    members: tuple[tuple[int, ...], ...]  # The source codes of each group.

    @staticmethod
    def from_groups(column: BinnedColumn, groups: Iterable[Iterable[int]]) -> GroupedColumn:
        """The codes that no group lists form one more group."""
        members = [tuple(sorted(group)) for group in groups]
        others = sorted(set(range(column.bin_count)).difference(*members))
        members = sorted(filter(None, [*members, tuple(others)]))
        group_of_code = np.full(column.bin_count + 1, len(members), np.uint16)
        labels: list[str] = []
        for index, group in enumerate(members):
            group_of_code[list(group)] = index
            label = ", ".join(str(column.type.values[code]) for code in group)
            labels.append(f"{label} ({index + 1})" if label in labels else label)
        is_ordered = (
            column.type.kind == "ordered" and (np.diff(group_of_code.astype(int)) >= 0).all()
        )
        codes, source = group_of_code[column.codes], column.variable.values
        variable = Variable(
            column.name,
            Type("ordered" if is_ordered else "category", tuple(labels)),
            np.where(source < 0, source, codes).astype(source.dtype),
        )
        bounds = np.arange(len(members), dtype=float)
        return GroupedColumn(
            variable, codes, bounds, bounds, source_type=column.type, members=tuple(members)
        )

    def list_values(self, label: Value) -> list[Value]:
        codes = self.members[self.type.values.index(label)]
        return [self.source_type.values[code] for code in codes]


def fix_bins(
    table: BinnedDataset, cuts: Cuts | None, groups: Groups | None, kept: Collection[str] = ()
) -> BinnedDataset:
    """Bin the columns in `cuts` and `groups` again. Mark them, and those in `kept`, as required."""
    columns = list(table.columns)
    for index, values in index_by_column(table, cuts, "cuts").items():
        columns[index] = _apply_cuts(table.columns[index], values)
    for index, values in index_by_column(table, groups, "category_groups").items():
        columns[index] = _apply_groups(table.columns[index], values)
    kept_indices = index_by_column(table, dict.fromkeys(kept), "keep_columns")
    for index, column in enumerate(columns):
        if index in kept_indices or column is not table.columns[index]:
            columns[index] = replace(column, is_required=True)
    return replace(table, columns=columns)


def index_by_column(table: BinnedDataset, entries: object, option: str) -> dict[int, Any]:
    """Replace the keys of `entries`, the value of `option`, by column indices."""
    if entries is None:
        return {}
    if not isinstance(entries, Mapping):
        message = f"invalid {option}: expected a mapping by column, got {quote_value(entries)}"
        raise OptionError(message, code="invalid-option")
    names = [column.name for column in table.columns]
    try:
        keys = input_parsing.match_keys(map(str, entries), names) if entries else []
    except RecordError as error:
        hint = format_suggestion(error.column, names, "The inputs are")
        message = f"invalid {option}: {quote_value(error.column)} is not an input column"
        raise OptionError(message, hint, code="unknown-column") from None
    return dict(zip(map(names.index, keys), entries.values(), strict=True))


def parse_slot_values(column: BinnedColumn, values: object, option: str) -> list[float]:
    """Parse a value or a list of values as cells of `column`. None may be missing or unseen."""
    parse = input_parsing.create_input_parser(Input(column.name, column.type))
    numbers = []
    for value in to_list(values):
        try:
            number = parse(value)
        except RecordError as error:
            raise build_column_error(column, option, error.message, error.hint) from None
        if not math.isfinite(number) or (column.type.is_discrete and number < 0):
            expected = "a value of the column" if column.type.is_discrete else "a finite value"
            hint = format_suggestion(value, column.type.values, "Its values are")
            problem = f"expected {expected} that is not missing, got {quote_value(value)}"
            raise build_column_error(column, option, problem, hint if column.type.values else "")
        numbers.append(number)
    return numbers


def build_column_error(
    column: BinnedColumn, option: str, problem: str, hint: str = ""
) -> OptionError:
    message = f"invalid {option}[{quote_value(column.name)}]: {problem}"
    return OptionError(message, hint, code="invalid-option")


def to_list(values: object) -> list[Any]:
    """A single value, text included, becomes a list of one."""
    is_collection = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if is_collection else [values]  # type: ignore[call-overload]


def _apply_cuts(column: BinnedColumn, values: object) -> CutColumn:
    if column.type.is_discrete:
        hint = "give it category_groups, or name it in numeric."
        raise build_column_error(column, "cuts", "the column is a category", hint)
    cuts = sorted(set(parse_slot_values(column, values, "cuts")))
    if not 0 < len(cuts) < MAX_BINS:
        problem = f"expected 1 to {MAX_BINS - 1} cut points, got {len(cuts)}"
        raise build_column_error(column, "cuts", problem)
    return CutColumn.from_cuts(column.variable, cuts)


def _apply_groups(column: BinnedColumn, values: object) -> GroupedColumn:
    if not column.type.is_discrete:
        hint = "give it cuts, or name it in categorical."
        raise build_column_error(column, "category_groups", "the column is not a category", hint)
    groups = [
        set(map(int, parse_slot_values(column, g, "category_groups"))) for g in to_list(values)
    ]
    seen: set[int] = set()
    for group in groups:
        if repeated := seen & group:
            value = quote_value(column.type.values[min(repeated)])
            raise build_column_error(column, "category_groups", f"{value} is in two groups")
        seen |= group
    grouped = GroupedColumn.from_groups(column, groups)
    if grouped.bin_count < 2:
        hint = "to leave the column out, name it in ignore."
        raise build_column_error(column, "category_groups", "all values are in one group", hint)
    return grouped
