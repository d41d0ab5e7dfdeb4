"""The base class and options of the `list` and `scorecard` learners."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Lock
from typing import Annotated, Any, ClassVar

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.determinism import limit_blas_threads
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.learner import FitResult, Learner, OptionRange, PositiveInt
from rulewright.induce.monotone import parse_monotone
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.ruleset.ast import Block, Rule

# Distilling a small table makes thousands of short calls, so two threads would contend for the
# GIL. With this lock, one distills while the other searches.
_DISTILLATION_LOCK = Lock()
_SMALL_TABLE_ROWS = 2_000


@dataclass(frozen=True)
class DistillationLearner(Learner):
    capabilities: ClassVar = frozenset({"numbers", "costs", "priors"})
    config: ClassVar = SearchConfig()
    teacher_count: ClassVar[int] = 1  # At an `effort` of 1.

    max_rules: PositiveInt = 200  # Including `otherwise` or `base`.
    max_conditions: Annotated[int, OptionRange(1, 20)] = 6
    min_support: Annotated[float, OptionRange(0)] | None = None  # Rows; a fraction if below 1.
    penalty: Annotated[float, OptionRange(0.01, 1000)] = 1  # Multiplies the complexity penalty.
    monotone: Mapping[str, Any] | None = None
    effort: Annotated[float, OptionRange(0.1, 100)] = 1  # Multiplies the search's budgets.
    auto_derive: bool = True  # The pipeline learns derived values before `fit`.

    @abstractmethod
    def get_max_rows(self, table: BinnedDataset) -> int:
        """The row limit of the search. Support is still counted on the full table."""

    @abstractmethod
    def search_rules(
        self, data: DistillationSet, directions: Array, rng: np.random.Generator
    ) -> FitResult: ...

    @abstractmethod
    def fit_constant(self, table: BinnedDataset) -> Block:
        """The block without rules, for a table without signal."""

    @property
    def needs_calibration(self) -> bool:
        return False  # `search_rules` calibrates by description length, without refitting.

    def get_required_columns(self) -> set[str]:
        return set(self.monotone or ())

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        return self.refit(table, seed, ())

    def refit(self, table: BinnedDataset, seed: int, kept_rules: tuple[Rule, ...]) -> FitResult:
        directions = parse_monotone(table, self.monotone)
        if not table.columns or self.max_rules == 1 or np.ptp(table.target.values) == 0:
            return FitResult(self.fit_constant(table))
        rng, max_rows = np.random.default_rng(seed), self.get_max_rows(table)
        teacher_count = math.ceil(self.effort * self.teacher_count)
        with limit_blas_threads():
            with _DISTILLATION_LOCK if len(table) <= _SMALL_TABLE_ROWS else nullcontext():
                data = DistillationSet.from_table(
                    table, max_rows, rng, self.config, teacher_count, kept_rules
                )
            return self.search_rules(data, directions, rng)

    def get_min_support(self, table: BinnedDataset) -> float:
        limit = min(max(len(table) // 50, 1), 3) if self.min_support is None else self.min_support
        return limit * (len(table) if limit < 1 else 1) - 1e-9
