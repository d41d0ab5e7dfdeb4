"""The feature selection stage of a compile, and its options."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RecordError, format_suggestion, quote_value
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts
from rulewright.induce.feature_selection.rough_sets.decision_table import MODELS, DecisionTable
from rulewright.induce.feature_selection.rough_sets.reducts import find_greedy_reduct
from rulewright.induce.feature_selection.statistical.selection import find_irrelevant_columns
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.runtime import input_parsing

REDUCTIONS = ("auto", *MODELS, "none")


@dataclass(frozen=True)
class FeatureSelector:
    reduce: str = "auto"
    keep_columns: Collection[str] = ()
    column_costs: Mapping[str, float] | None = None  # The default cost is 1.
    epsilon: float | None = None  # The error tolerance of an approximate reduct.

    def __post_init__(self) -> None:
        if not isinstance(self.reduce, str) or self.reduce not in REDUCTIONS:
            hint = format_suggestion(self.reduce, REDUCTIONS, "Choose from")
            raise build_invalid_option_error(
                "reduce", "a feature selection method", self.reduce, hint
            )
        if isinstance(self.keep_columns, str) or not isinstance(self.keep_columns, Collection):
            raise build_invalid_option_error("keep_columns", "a list", self.keep_columns)
        if not (self.epsilon is None or (isinstance(self.epsilon, Real) and 0 <= self.epsilon < 1)):
            raise build_invalid_option_error("epsilon", "a number from 0 to below 1", self.epsilon)
        costs = {} if self.column_costs is None else self.column_costs
        if not isinstance(costs, Mapping) or not all(map(_is_valid_cost, costs.values())):
            raise build_invalid_option_error("column_costs", "a positive number per column", costs)
        for option in ("column_costs", "epsilon"):
            if getattr(self, option) is not None and self.reduce not in MODELS:
                raise OptionError(
                    f"the option {quote_value(option)} does not apply to "
                    f"the reduction {self.reduce}",
                    f"choose one of {', '.join(MODELS)}.",
                    code="conflicting-options",
                )

    def find_dropped_columns(
        self, table: BinnedDataset, seed: int, required: Collection[str] = ()
    ) -> dict[int, str]:
        """Map each dropped column's index to the reason. Columns in `required` are kept."""
        names = [column.name for column in table.columns]
        if self.reduce in MODELS:
            kept = self.find_reduct(
                DecisionTable.from_table(table).find_conflicts(self.reduce), names, required
            )
            kind = f"{'approximate ' if self.epsilon else ''}{self.reduce} reduct"
            return {i: f"it is not in the {kind}" for i in range(len(names)) if i not in kept}
        keep = self.get_kept_indices(names, required)
        return {} if self.reduce == "none" else find_irrelevant_columns(table, keep, seed)

    def find_reduct(
        self, conflicts: Conflicts, names: Sequence[str], required: Collection[str] = ()
    ) -> list[int]:
        keep = self.get_kept_indices(names, required)
        return find_greedy_reduct(conflicts, self.get_costs(names), keep, self.epsilon or 0)

    def get_kept_indices(self, names: Sequence[str], required: Collection[str] = ()) -> list[int]:
        kept = resolve_indices(self.keep_columns, names, "keep_columns")
        return sorted({*kept, *(i for i, name in enumerate(names) if name in required)})

    def get_costs(self, names: Sequence[str]) -> Array:
        costs, provided = np.ones(len(names)), self.column_costs or {}
        costs[resolve_indices(provided, names, "column_costs")] = list(provided.values())
        return costs


def resolve_indices(requested: Collection[str], names: Sequence[str], option: str) -> list[int]:
    try:
        return [names.index(name) for name in input_parsing.match_keys(map(str, requested), names)]
    except RecordError as error:
        hint = format_suggestion(error.column, names, "The inputs are")
        message = f"invalid {option}: {quote_value(error.column)} is not an input column"
        raise OptionError(message, hint, code="unknown-column") from None


def build_invalid_option_error(
    option: str, expected: str, value: object, hint: str = ""
) -> OptionError:
    message = f"invalid {option}: expected {expected}, got {quote_value(value)}"
    return OptionError(message, hint, code="invalid-option")


def _is_valid_cost(value: float) -> bool:
    return isinstance(value, Real) and 0 < value <= sys.float_info.max
