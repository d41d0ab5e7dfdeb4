"""Rough-set analysis of a table: approximations, significance, the core and reducts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulewright.api.train.config import merge_config_file
from rulewright.api.train.job import TrainingJob
from rulewright.core.arrays import Array
from rulewright.core.errors import format_suggestion
from rulewright.data import targets
from rulewright.data.dataset import Variable
from rulewright.data.read_options import to_name_tuple
from rulewright.induce.feature_selection.rough_sets import decision_table, discernibility, reducts
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts
from rulewright.induce.feature_selection.rough_sets.decision_table import (
    MODELS,
    Bins,
    DecisionTable,
    RoughSetModel,
    find_cut_points,
)
from rulewright.induce.feature_selection.selector import build_invalid_option_error, resolve_indices
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.preprocessing.discretization import TARGET_CLASS_COUNT
from rulewright.induce.preprocessing.target import Target
from rulewright.ruleset.ast import Input, Type, Value
from rulewright.runtime import input_parsing

ColumnNames = tuple[str, ...]
RowNumbers = tuple[int, ...]


class ApproximationRegions(NamedTuple):
    """The 1-based row numbers in each approximation region of a class."""

    positive: RowNumbers
    boundary: RowNumbers
    negative: RowNumbers

    @property
    def lower(self) -> RowNumbers:
        return self.positive

    @property
    def upper(self) -> RowNumbers:
        return tuple(sorted(self.positive + self.boundary))


class Reducts(NamedTuple):
    found: tuple[ColumnNames, ...]  # By ascending cost.
    complete: bool  # False if the search stopped at `limit`.


class RoughSets:
    """Analyze a table under one rough-set model. docs/rough-sets.md defines the terms.

    `options` are those of `compile`. A method's `columns` defaults to all columns.
    """

    def __init__(
        self,
        data: Any,
        target: str | None = None,
        *,
        model: RoughSetModel | None = None,
        bins: Bins = "auto",
        **options: Any,
    ) -> None:
        options = merge_config_file({**options, "target": target})
        if model is None:
            model = options["reduce"] if options.get("reduce") in MODELS else "pawlak"
        if model not in MODELS:
            hint = format_suggestion(model, MODELS, "Choose from")
            raise build_invalid_option_error("model", "a rough-set model", model, hint)
        if bins not in ("auto", "mdl", "none"):
            _check_count("bins", bins, 2, "auto, mdl, none or ")
        options["reduce"] = model
        job = TrainingJob.from_options(data, **options)
        dataset = job.prepared_data.dataset
        if not dataset.target.type.is_discrete:
            dataset = replace(dataset, target=_discretize_target(dataset.target))
        self.model, self.prepared, self._bins = model, job.prepared_data, bins
        self._table = bin_dataset(dataset, Target.from_dataset(dataset, priors=job.config.priors))
        self._decisions = DecisionTable.from_table(self._table, bins)
        rows = job.prepared_data.row_indices
        self._row_numbers = 1 + (np.arange(len(dataset)) if rows is None else rows)
        self._reduction = job.config.build_selector()
        self.columns: ColumnNames = tuple(column.name for column in self._table.columns)
        self.classes: tuple[Value, ...] = self._table.target.classes

    def __repr__(self) -> str:
        return f"<RoughSets {self.model}: {len(self._table):,} rows, {len(self.columns):,} columns>"

    def cuts(self) -> dict[str, tuple[Value, ...]]:
        """Return the cut points of each discretized column. Intervals are (low, high]."""
        return {
            column.name: tuple(map(column.decode_threshold, cuts))
            for index, column in enumerate(self._table.columns)
            if (cuts := find_cut_points(self._table, index, self._bins)) is not None
        }

    def blocks(self, columns: Iterable[str] | None = None) -> list[RowNumbers]:
        """Return the equivalence classes of the indiscernibility relation on `columns`."""
        blocks = self._decisions.compute_blocks(self._resolve_indices(columns))
        rows = tuple(self._row_numbers[blocks.argsort(kind="stable")].tolist())
        ends = np.bincount(blocks).cumsum().tolist()
        return [rows[start:stop] for start, stop in pairwise([0, *ends])]

    def block_sizes(self, columns: Iterable[str] | None = None) -> Array:
        """Return the row count of each equivalence class."""
        return np.bincount(self._decisions.compute_blocks(self._resolve_indices(columns)))

    def regions(self, label: object, columns: Iterable[str] | None = None) -> ApproximationRegions:
        target = self._table.target
        if (
            code := int(input_parsing.create_input_parser(Input(target.name, target.type))(label))
        ) < 0:
            hint = format_suggestion(label, self.classes, "The classes are")
            raise build_invalid_option_error("label", "a class of the target", label, hint)
        blocks = self._decisions.compute_blocks(self._resolve_indices(columns))
        row_regions = self._decisions.compute_regions(blocks, self.model)[blocks, code]
        regions = decision_table.POSITIVE, decision_table.BOUNDARY, decision_table.NEGATIVE
        return ApproximationRegions(
            *(tuple(self._row_numbers[row_regions == r].tolist()) for r in regions)
        )

    def consistency(self, columns: Iterable[str] | None = None) -> float:
        """Return the dependency degree: the fraction of rows in consistent equivalence classes."""
        conflicts = self._decisions.class_conflicts.refine(self._resolve_indices(columns))
        return self._compute_dependency(conflicts)

    def quality(self, columns: Iterable[str] | None = None) -> float:
        """Return the fraction of rows with their block's modal signature; 1 if sufficient."""
        return 1 - self._compute_error_rate(self._conflicts.refine(self._resolve_indices(columns)))

    def significance(self) -> dict[str, float | None]:
        """Return the relative loss of dependency degree without each column; `None` if it is 0."""
        if not (dependency := self.consistency()):
            return dict.fromkeys(self.columns)
        result: dict[str, float | None] = dict.fromkeys(self.columns, 0.0)
        conflicts = self._decisions.class_conflicts
        for index, remaining in reducts.find_indispensable(conflicts, conflicts.columns):
            result[self.columns[index]] = 1 - self._compute_dependency(remaining) / dependency
        return result

    def quality_significance(self) -> dict[str, float]:
        """Return the loss of `quality` without each column. It is positive only for the core."""
        return {name: self._core_losses.get(index, 0.0) for index, name in enumerate(self.columns)}

    def core(self) -> ColumnNames:
        """Return the intersection of all reducts."""
        return self._get_names(self._core_losses)

    def reduct(self, epsilon: float | None = None) -> ColumnNames:
        """Return one greedy reduct, which is approximate if `epsilon` is positive."""
        reduction = self._reduction
        if epsilon is not None:
            reduction = replace(reduction, epsilon=epsilon)
        return self._get_names(reduction.find_reduct(self._conflicts, self.columns))

    def reducts(self, limit: int = 1_000) -> Reducts:
        """Return all exact reducts, or at most `limit` of them."""
        _check_count("limit", limit, 1)
        keep = self._reduction.get_kept_indices(self.columns)
        costs = self._reduction.get_costs(self.columns)
        extensions, complete = discernibility.find_all_reducts(self._conflicts.refine(keep), limit)
        greedy = reducts.find_greedy_reduct(self._conflicts, costs, keep)
        distinct = {tuple(sorted(keep + extension)) for extension in extensions} | {tuple(greedy)}
        ranked = sorted(distinct, key=lambda r: (costs[list(r)].sum(), len(r), r))
        return Reducts(tuple(map(self._get_names, ranked[:limit])), complete)

    def discernibility_matrix(self) -> Iterator[tuple[int, int, ColumnNames]]:
        """Yield (row, row, discerning columns) for each pair of blocks of different signatures."""
        for row, other, columns in self._iter_matrix():
            yield row, other, self._get_names(discernibility.decode_mask(columns))

    def discernibility_function(self) -> list[ColumnNames]:
        """Return the CNF clauses after absorption. A sufficient set intersects each clause."""
        clauses = discernibility.absorb_clauses(columns for _, _, columns in self._iter_matrix())
        return [self._get_names(clause) for clause in discernibility.sort_by_size(clauses)]

    def _iter_matrix(self) -> Iterator[tuple[int, int, int]]:
        blocks = self._decisions.compute_blocks(range(len(self.columns)))
        _, first_rows = np.unique(blocks, return_index=True)
        numbers = self._row_numbers[first_rows].tolist()
        codes, _, signatures, _ = self._conflicts.universe
        entries = discernibility.iter_matrix(codes[:, first_rows], signatures[first_rows])
        return ((numbers[block], numbers[other], columns) for block, other, columns in entries)

    @cached_property
    def _conflicts(self) -> Conflicts:
        return self._decisions.find_conflicts(self.model)

    @cached_property
    def _core_losses(self) -> dict[int, float]:
        indispensable = reducts.find_indispensable(self._conflicts, self._conflicts.columns)
        return {index: self._compute_error_rate(remaining) for index, remaining in indispensable}

    def _compute_dependency(self, conflicts: Conflicts) -> float:
        weights = conflicts.universe.weights
        return float(np.delete(weights, conflicts.rows).sum() / weights.sum())

    def _compute_error_rate(self, conflicts: Conflicts) -> float:
        return conflicts.compute_error() / float(self._decisions.weights.sum())

    def _resolve_indices(self, columns: Iterable[str] | None) -> Sequence[int]:
        if columns is None:
            return range(len(self.columns))
        return resolve_indices(to_name_tuple(columns, "columns"), self.columns, "columns")

    def _get_names(self, columns: Iterable[int]) -> ColumnNames:
        return tuple(self.columns[index] for index in columns)


def _discretize_target(variable: Variable) -> Variable:
    values = variable.values
    if values.min() == values.max():
        single_class = Type("category", (values.item(0),))
        return Variable(variable.name, single_class, np.zeros(len(values), int))
    return targets.discretize_target(
        variable.name, values, targets.compute_cut_points(values, TARGET_CLASS_COUNT)
    )


def _check_count(option: str, value: object, minimum: int, alternatives: str = "") -> None:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise build_invalid_option_error(
            option, f"{alternatives}an integer of at least {minimum}", value
        )
