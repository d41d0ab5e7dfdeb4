"""The decision list learner (Rivest 1987): distillation, simulated annealing and calibration."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.kept_rules import encode_kept_rules
from rulewright.induce.distillation.learner import DistillationLearner
from rulewright.induce.distillation.literal_space import Conjunction, match_rows
from rulewright.induce.distillation.significance import drop_spurious_rules, is_significant
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.learner import FitResult
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.rule_list.conclusions import build_list_block
from rulewright.induce.rule_list.search import ListSearch, SearchLimits
from rulewright.ruleset.ast import Block


@dataclass(frozen=True)
class DecisionListLearner(DistillationLearner):
    reuses_kept_rules: ClassVar = True

    def get_max_rows(self, table: BinnedDataset) -> int:
        """The upper limit decreases with the class count, since a row has one score per class."""
        low, high = self.config.list_row_range
        high = high * 3 // max(table.target.stat_count, 3)
        return max(min(round(self.config.list_row_fraction * len(table)), high), low)

    def fit_constant(self, table: BinnedDataset) -> Block:
        target = table.target
        return target.build_block(
            "first", [], target.build_rule("otherwise", (), target.compute_stats())
        )

    def search_rules(
        self, data: DistillationSet, directions: Array, rng: np.random.Generator
    ) -> FitResult:
        space, min_support = data.space, self.get_min_support(data.space.table)
        limits = SearchLimits(self.max_rules, self.max_conditions, min_support, directions)
        rules = self._search_list(data, ListSearch(data, limits, self.penalty, rng))
        rules = drop_spurious_rules(space, rules, data.compute_cost_weights()[0])
        if not (data.has_signal or is_significant(space, rules)):
            return FitResult(self.fit_constant(space.table))
        return FitResult(build_list_block(data, rules, directions, min_support))

    def _search_list(self, data: DistillationSet, search: ListSearch) -> list[Conjunction]:
        """The kept list after each significant change, unless a new list is much better."""
        relearned = search.anneal(self.effort)
        if not (initial := _select_confirmed_rules(data, self.max_conditions)):
            return relearned.rules
        revised = search.revise(self.effort, initial)
        # `relearned` was fitted to these rows, so it gains on them by chance alone.
        margin = self.config.kept_margin * sum(map(data.space.compute_length, relearned.rules))
        return (revised if revised.cost <= relearned.cost + margin else relearned).rules


def _select_confirmed_rules(data: DistillationSet, max_conditions: int) -> list[Conjunction]:
    """The kept rules whose class is still optimal, within one standard error of its count."""
    target, codes = data.space.table.target, np.asfortranarray(data.space.codes)
    confirmed, uncovered = [], np.ones(len(codes), bool)
    for literals, rule in encode_kept_rules(data.space, data.kept_rules).items():
        if len(literals) > max_conditions:
            continue
        covered = uncovered & match_rows(literals, codes)
        stats = target.compute_stats(covered)
        stats[: len(target.classes)] += [
            np.sqrt(stats.sum()) * (label == rule.then) for label in target.classes
        ]
        if not target.classes or target.classes[target.predict_class(stats)] == rule.then:
            confirmed.append(literals)
            uncovered &= ~covered
    return confirmed
