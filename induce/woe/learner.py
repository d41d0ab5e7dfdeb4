"""The `woe-scorecard` learner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.core.rounding import round_to_precision
from rulewright.core.value_parsing import CategoryEncoder
from rulewright.induce.learner import FitResult, Learner, OptionRange, PositiveInt
from rulewright.induce.monotone import parse_monotone
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.fixed_bins import (
    GroupedColumn,
    build_column_error,
    index_by_column,
    parse_slot_values,
    to_list,
)
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.statistics import MIN_TESTED_ROWS
from rulewright.induce.woe.binning import BinnedCharacteristic, ColumnBinner
from rulewright.induce.woe.evidence import compute_gains
from rulewright.induce.woe.partition import PartitionLimits
from rulewright.induce.woe.regression import Coefficients, Outcomes, fit_coefficients
from rulewright.ruleset.ast import Block, Rule
from rulewright.runtime import input_parsing

_MAX_CANDIDATES = 100
_DEFAULT_BIN_ROWS, _DEFAULT_BIN_SHARES = 50, (0.02, 0.05)
_BIN_PENALTY = 0.15  # In nats, times the logarithm of the row count.
_TURN_PENALTY = 6.0  # In bin penalties.
_COLUMN_MARGIN, _TABLE_MARGIN = 1.0, 4.5  # In nats.


@dataclass(frozen=True)
class WoeScorecard(Learner):
    capabilities: ClassVar = frozenset({"costs", "priors"})
    selects_columns: ClassVar = True

    base_score: Annotated[float, OptionRange(-1e9, 1e9)] = 600
    base_odds: Annotated[float, OptionRange(1e-9, 1e9)] = 50
    pdo: Annotated[float, OptionRange(1, 1e6)] = 20
    good_class: str | float | bool | None = None
    min_support: Annotated[float, OptionRange(0)] | None = None
    max_bins: Annotated[int, OptionRange(2)] = 10
    max_characteristics: PositiveInt | None = None
    max_rules: PositiveInt | None = None
    monotone: bool | Mapping[str, Any] | None = None
    special_codes: Mapping[str, Any] | list[Any] | tuple[Any, ...] | float | None = None
    reason_codes: Mapping[str, Any] | None = None

    def get_required_columns(self) -> set[str]:
        options = self.monotone, self.special_codes, self.reason_codes
        return {name for option in options if isinstance(option, Mapping) for name in option}

    def check_target(self, target: Target) -> None:
        if len(target.classes) != 2:
            problem = f"{quote_value(target.name)} has {len(target.classes)}"
            message, hint = (
                f"woe-scorecard needs two classes, but {problem}",
                "scorecard takes any number.",
            )
            raise OptionError(message, hint, code="invalid-target")

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        good_code = self._find_good_code(table.target)
        outcomes = Outcomes.from_target(table.target, good_code)
        reason_codes = self._parse_reason_codes(table)
        binned = self._bin_columns(table, outcomes, good_code)
        indices = _screen_candidates(binned, outcomes)

        def is_small_enough(kept: list[int]) -> bool:
            bin_count = sum(len(binned[indices[k]].conditions) for k in kept)
            is_short = len(kept) <= (self.max_characteristics or math.inf)
            return is_short and bin_count <= (self.max_rules or math.inf)

        candidates = [binned[index].characteristic for index in indices]
        coefficients = fit_coefficients(candidates, outcomes, is_small_enough)
        if not is_small_enough(list(coefficients.log_odds)):
            message = "the required characteristics exceed max_rules or max_characteristics"
            hint = "raise the limit. A column in cuts, category_groups or keep_columns is required."
            raise OptionError(message, hint, code="conflicting-options")
        log_odds = {indices[k]: terms for k, terms in coefficients.log_odds.items()}
        coefficients = coefficients._replace(log_odds=log_odds)
        return FitResult(
            self._build_block(table.target, good_code, binned, coefficients, reason_codes)
        )

    def _find_good_code(self, target: Target) -> int:
        if self.good_class is None:
            first, second = target.compute_stats() * target.population_factors
            return int(second >= first * (1 - 1e-9))
        if (code := CategoryEncoder(target.classes, ()).encode(self.good_class)) < 0:
            message = f"invalid good_class: expected a class, got {quote_value(self.good_class)}"
            hint = format_suggestion(self.good_class, target.classes, "The classes are")
            raise OptionError(message, hint, code="invalid-option")
        return code

    def _parse_reason_codes(self, table: BinnedDataset) -> dict[int, str]:
        codes = index_by_column(table, self.reason_codes, "reason_codes")
        for index, code in codes.items():
            if not isinstance(code, str | int) or code == "":
                problem = f"expected a string, got {quote_value(code)}"
                raise build_column_error(table.columns[index], "reason_codes", problem)
        return {index: str(code) for index, code in codes.items()}

    def _parse_special_codes(self, table: BinnedDataset) -> dict[int, list[float]]:
        """A list applies to each numeric column, wherever a code occurs."""
        if self.special_codes is None or isinstance(self.special_codes, Mapping):
            parsed = {}
            for index, values in index_by_column(
                table, self.special_codes, "special_codes"
            ).items():
                if isinstance(column := table.columns[index], GroupedColumn):
                    hint = "give each special code a group of its own."
                    raise build_column_error(column, "special_codes", "the column has groups", hint)
                parsed[index] = sorted(set(parse_slot_values(column, values, "special_codes")))
            return parsed
        numbers = list(map(input_parsing.parse_number, to_list(self.special_codes)))
        codes = [number for number in numbers if number is not None and math.isfinite(number)]
        if len(codes) < len(numbers):
            problem = f"expected finite numbers, got {quote_value(self.special_codes)}"
            hint = 'for a category, write it like {"status": ["refused"]}.'
            raise OptionError(f"invalid special_codes: {problem}", hint, code="invalid-option")
        return {
            index: [code for code in sorted(set(codes)) if code in column.variable.values]
            for index, column in enumerate(table.columns)
            if column.type.kind in ("number", "integer")
        }

    def _bin_columns(
        self, table: BinnedDataset, outcomes: Outcomes, good_code: int
    ) -> list[BinnedCharacteristic]:
        size = float(outcomes.totals.sum())
        if (support := self.min_support) is None:
            support = float(np.clip(_DEFAULT_BIN_ROWS / len(table), *_DEFAULT_BIN_SHARES))
        share = support if support < 1 else support / len(table)
        penalty = _BIN_PENALTY * math.log(max(size, 2))
        turn_penalty = {None: _TURN_PENALTY * penalty, True: math.inf, False: 0.0}[
            None if self.monotone is None or isinstance(self.monotone, Mapping) else self.monotone
        ]
        limits = PartitionLimits(share * size * (1 - 1e-9), self.max_bins, penalty, turn_penalty)
        directions = parse_monotone(
            table, self.monotone if isinstance(self.monotone, Mapping) else None
        )
        special_codes, binned = self._parse_special_codes(table), []
        for index, column in enumerate(table.columns):
            column_limits = limits
            if direction := int(directions[index]) * (1 if good_code else -1):
                column_limits = limits._replace(direction=direction, turn_penalty=math.inf)
            binner = ColumnBinner(column, outcomes, column_limits, special_codes.get(index, ()))
            binned.append(binner.build_characteristic())
        return binned

    def _build_block(
        self,
        target: Target,
        good_code: int,
        binned: Sequence[BinnedCharacteristic],
        coefficients: Coefficients,
        reason_codes: Mapping[int, str],
    ) -> Block:
        scale = self.pdo / math.log(2)
        offset = round_to_precision(self.base_score - scale * math.log(self.base_odds), scale / 1e5)
        scale, good = round_to_precision(scale, scale / 1e5), target.classes[good_code]
        rules: list[Rule] = []
        base = offset + scale * coefficients.intercept
        for index, log_odds in coefficients.log_odds.items():
            (characteristic, conditions), points = binned[index], np.rint(scale * log_odds) + 0.0
            if not (np.ptp(points) or characteristic.is_required):
                base += float(points[0])
                continue
            counts = characteristic.counts[:, :: 1 if good_code else -1]
            for bin_conditions, amount, stats in zip(conditions, points, counts, strict=True):
                fields = target.compute_rule_fields(stats / target.effective_size_ratio)
                then, code = ((good, float(amount)),), reason_codes.get(index)
                rules.append(Rule(f"S{len(rules) + 1}", bin_conditions, then, code=code, **fields))
        fields = target.compute_rule_fields(target.compute_stats())
        default = Rule("base", (), ((good, float(round(base))),), **fields)
        return target.build_block("score", rules, default, scale=scale, offset=offset)


def _screen_candidates(binned: Sequence[BinnedCharacteristic], outcomes: Outcomes) -> list[int]:
    """The required columns, and those whose gain exceeds its bias by a margin.

    Unless the best is significant among all the columns, the table is taken to be noise.
    """
    excess = {
        index: round(compute_gains(c.counts, outcomes.totals).sum() - c.degrees_of_freedom / 2, 6)
        for index, (c, _) in enumerate(binned)
        if len(c.counts) > 1
    }
    ranked = sorted((i for i in excess if excess[i] > _COLUMN_MARGIN), key=lambda i: -excess[i])
    if len(outcomes.weights) >= MIN_TESTED_ROWS and not any(
        excess[index] > math.log(len(binned)) + _TABLE_MARGIN for index in ranked
    ):
        ranked = []
    required = [index for index in excess if binned[index].characteristic.is_required]
    return sorted({*ranked[:_MAX_CANDIDATES], *required})
