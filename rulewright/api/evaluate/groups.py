"""Split the rows by a column, and compare the groups' selection and error rates."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.evaluate.metrics import BlockMetrics, safe_divide
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RecordError, quote_value
from rulewright.core.rounding import find_shortest_decimal
from rulewright.data.dataset import Variable
from rulewright.data.read_options import ReadOptions
from rulewright.data.type_inference import TypeInferrer
from rulewright.ruleset.ast import Input, RuleSet, Type, Value
from rulewright.ruleset.syntax.printer import format_number, format_value
from rulewright.runtime import input_parsing
from rulewright.runtime.input_parsing import is_blank, match_keys, normalize_text, parse_number

MAX_GROUPS = 200
_MAX_UNBINNED_VALUES = 12
_BIN_COUNT = 5

type GroupColumns = str | Sequence[str] | Mapping[str, Sequence[Any] | None] | None


@dataclass(frozen=True)
class GroupRate:
    metric: str  # Such as "selection_rate"; see `list_group_rates`.
    label: Value | None  # The class that is selected, or that is positive.
    value: float | None
    ratio: float | None = None  # To the highest value of any group.


def parse_group_columns(by: GroupColumns) -> dict[str, Sequence[Any] | None]:
    """The cut points of each column, or `None` where they are to be found."""
    if isinstance(by, Mapping):
        return {str(name): cuts for name, cuts in by.items()}
    names = [] if by is None else by if pd.api.types.is_list_like(by) else [by]
    return dict.fromkeys(map(str, names))


class RowGrouper:
    """Groups the labeled rows of a table. `frame` is from `read_labeled_frame`."""

    def __init__(
        self, ruleset: RuleSet, frame: pd.DataFrame, has_label: Array, read_options: ReadOptions
    ) -> None:
        self.types, self.frame, self.has_label = ruleset.types, frame, has_label
        self.inferrer = TypeInferrer(frame, read_options, {})

    def group_rows(self, name: str, cuts: Sequence[Any] | None) -> dict[str, Array]:
        """The indices among the labeled rows, by group name; "" for a missing value."""
        (key,) = match_keys([name], self.frame.columns, "column", "group by a column of the table.")
        codes, values = pd.factorize(self.frame[key][self.has_label], use_na_sentinel=False)
        needs_bins = cuts is not None or len(values) > _MAX_UNBINNED_VALUES
        if needs_bins and (variable := self._parse_numbers(key)):
            codes, names = _assign_bins(variable.take(self.has_label), cuts)
        elif cuts is not None:
            message = f"cut points need numbers or dates, but {quote_value(name)} has categories"
            raise OptionError(message, "give the column's name alone.", code="invalid-option")
        else:
            _check_group_count(name, len(values))
            codes, names = _merge_variants(codes, [_format_group_name(value) for value in values])
        order = codes.astype(np.int16).argsort(kind="stable")
        parts = np.split(order, np.bincount(codes, minlength=len(names)).cumsum()[:-1])
        return {name: rows for name, rows in zip(names, parts, strict=True) if rows.size}

    def _parse_numbers(self, key: str) -> Variable | None:
        declared, column = self.types.get(key), self.frame[key]
        if declared and (declared.is_discrete or declared.kind == "text"):
            return None
        with suppress(RecordError):  # With a cell that is no number, the values are categories.
            return self.inferrer.parse_numbers_or_dates(key, column)
        return None


def _check_group_count(name: str, count: int) -> None:
    if count > MAX_GROUPS:
        message = f"{quote_value(name)} has {count:,} distinct values, too many to group by"
        hint = f"choose a column with at most {MAX_GROUPS}."
        raise OptionError(message, hint, code="limit-exceeded")


def _assign_bins(variable: Variable, cuts: Sequence[Any] | None) -> tuple[Array, list[str]]:
    """Quintiles by default. A bin includes its upper bound."""
    values, is_missing = variable.values, variable.is_missing
    if cuts is not None:
        bounds = _parse_cuts(variable, cuts)
    elif (present := values[np.isfinite(values)]).size:
        quantiles = np.quantile(present, np.arange(1, _BIN_COUNT) / _BIN_COUNT, method="lower")
        maximum = present.max()
        below_maximum = present.max(initial=present.min(), where=present < maximum)
        bounds = np.unique(np.minimum(quantiles, below_maximum))
        if variable.type.kind == "number":
            bounds = np.array([_shorten_bound(bound, present) for bound in bounds.tolist()])
    else:
        return np.zeros(values.size, np.intp), [""]
    texts = [format_value(input_parsing.decode_value(variable.type, b)) for b in bounds.tolist()]
    names = [f"<= {texts[0]}", *(f"({a}, {b}]" for a, b in pairwise(texts)), f"> {texts[-1]}", ""]
    return np.where(is_missing, len(names) - 1, bounds.searchsorted(values)), names


def _shorten_bound(bound: float, values: Array) -> float:
    """A number with fewer digits that splits `values` as `bound` does, if there is one."""
    successor = float(values.min(initial=np.inf, where=values > bound))
    return min(bound, find_shortest_decimal(bound, successor), key=lambda n: len(repr(n)))


def _parse_cuts(variable: Variable, cuts: Sequence[Any]) -> Array:
    kind = "number" if variable.type.kind == "integer" else variable.type.kind
    parse = input_parsing.create_input_parser(Input(variable.name, Type(kind)))
    with suppress(RecordError, TypeError):
        bounds = np.unique([parse(cut) for cut in cuts] if not isinstance(cuts, str) else [])
        if 0 < bounds.size < MAX_GROUPS and np.isfinite(bounds).all():
            return bounds
    expected = f"a list of 1 to {MAX_GROUPS - 1} values of type {kind}"
    message = f"invalid cut points for {quote_value(variable.name)}: expected {expected}"
    raise OptionError(message, code="invalid-option")


def _merge_variants(codes: Array, names: list[str]) -> tuple[Array, list[str]]:
    """Variants of one value form one group, named after the most frequent variant."""
    keys = [normalize_text(name) for name in names]
    display_names = {keys[code]: names[code] for code in np.bincount(codes).argsort(kind="stable")}
    order = sorted(display_names, key=lambda k: (parse_number(k) is None, parse_number(k) or 0, k))
    return np.take([order.index(key) for key in keys], codes), [display_names[k] for k in order]


def _format_group_name(value: object) -> str:
    if is_blank(value):
        return ""
    return format_number(value) if isinstance(value, float) else str(value).strip()


def list_group_rates(
    scores: BlockMetrics, selection_rates: Mapping[Value, float]
) -> Iterator[GroupRate]:
    """A row without a decision is an error, and is neither selected nor a false positive."""
    yield from (GroupRate("selection_rate", *item) for item in selection_rates.items())
    if scores.regression:
        yield GroupRate("mae", None, scores.regression.mae)
    if (metrics := scores.classification) is None:
        return
    yield GroupRate("error_rate", None, 1 - metrics.accuracy)
    for code, entry in enumerate(metrics.classes):
        if entry.label == metrics.positive:
            negatives = [row for other, row in enumerate(metrics.confusion) if other != code]
            rate = safe_divide(sum(row[code] for row in negatives), sum(map(sum, negatives)))
            yield GroupRate("false_positive_rate", entry.label, rate)
            miss_rate = None if entry.recall is None else 1 - entry.recall
            yield GroupRate("false_negative_rate", entry.label, miss_rate)


def add_ratios(rates: Mapping[str, Sequence[GroupRate]]) -> dict[str, tuple[GroupRate, ...]]:
    maxima = [max(r.value or 0 for r in column) for column in zip(*rates.values(), strict=True)]
    return {
        name: tuple(
            rate if rate.value is None else replace(rate, ratio=safe_divide(rate.value, maximum))
            for rate, maximum in zip(group, maxima, strict=True)
        )
        for name, group in rates.items()
    }
