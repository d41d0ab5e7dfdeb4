"""Set up the annealer for one training set, and run it from any initial list."""

from collections.abc import Sequence
from itertools import batched, starmap
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.distillation.literal_space import Conjunction, Literal
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.rule_list.annealing import AnnealingConfig, AnnealingState, anneal
from rulewright.induce.rule_list.moves import SearchSpace
from rulewright.induce.rule_list.packing import pack_rows


class SearchLimits(NamedTuple):
    max_rules: int
    max_conditions: int
    min_support: float
    directions: Array  # Each column's monotone constraint.


class SearchResult(NamedTuple):
    rules: list[Conjunction]
    cost: float  # The penalized loss, in nats.


class ListSearch:
    def __init__(
        self, data: DistillationSet, limits: SearchLimits, penalty: float, rng: np.random.Generator
    ) -> None:
        """`penalty` multiplies the configured complexity penalty."""
        config = data.config
        cost_weights, noise_factor = data.compute_cost_weights()
        self._data, self._limits, self._rng = data, limits, rng
        self._rows = pack_rows(data, cost_weights, rng)
        self._loss_scale = data.loss_scale * noise_factor
        is_classifier = bool(data.objective.class_count)
        base_penalty = config.list_penalty if is_classifier else config.list_regression_penalty
        # Loss variance grows with the row count, so the temperature does too.
        growth = (
            max(1, data.real_row_count / config.temperature_rows) ** config.temperature_exponent
        )
        self._config = AnnealingConfig(
            is_classifier=is_classifier,
            error_weight=float(config.error_weight),
            gini_weight=float(config.gini_weight),
            log_loss_weight=float(config.log_loss_weight),
            penalty=base_penalty * penalty * self._loss_scale,
            min_support=float(limits.min_support),
            kept_count=0,
            min_gain=0.0,
            initial_temperature=config.initial_temperature * growth * self._loss_scale,
            cooling_ratio=float(config.cooling_ratio),
            move_budget=float(config.move_budget),
            operation_budget=config.operation_budget
            * max(1, data.real_row_count / config.list_row_range[0]),
        )

    def anneal(self, effort: float) -> SearchResult:
        """Search from the empty list. `effort` multiplies the budgets."""
        return self._run_kernel(self._config, effort, ())

    def revise(self, effort: float, kept: Sequence[Conjunction]) -> SearchResult:
        """Descend from `kept`. To change a kept rule or add a rule must gain `kept_min_gain`."""
        gain = self._data.config.kept_min_gain * self._loss_scale
        config = self._config._replace(initial_temperature=0.0, kept_count=len(kept), min_gain=gain)
        return self._run_kernel(config, effort, kept)

    def _run_kernel(
        self, config: AnnealingConfig, effort: float, initial: Sequence[Conjunction]
    ) -> SearchResult:
        space, candidates = self._data.space, [*initial, *self._data.candidates]
        max_rules, max_conditions, _, directions = self._limits
        max_rules = min(max_rules, len(space.table) + 1)
        config = config._replace(
            move_budget=effort * config.move_budget,
            operation_budget=effort * config.operation_budget,
        )
        stat_count = max(self._data.objective.class_count, 2)
        seed = int(self._rng.integers(1 << 62))
        state = AnnealingState.allocate(self._rows, stat_count, max_rules, max_conditions, seed)
        rules = encode_rules(initial[: max_rules - 1], max_conditions, len(state.rules))
        constraints = directions if directions.any() else None
        metadata = space.bin_counts, space.is_nominal, space.has_missing, space.literal_lengths
        search_space = SearchSpace(
            *metadata, encode_rules(candidates, max_conditions, len(candidates))
        )
        cost = anneal(self._rows, search_space, config, constraints, state, rules)
        return SearchResult(decode_rules(rules), cost / self._loss_scale)


def encode_rules(rules: Sequence[Conjunction], max_conditions: int, size: int) -> Array:
    """`size` rows, encoded as in `moves`. A rule above `max_conditions` keeps its last literals."""
    encoded_rules = np.zeros((size, 1 + 2 * max_conditions), np.uint64)
    for encoded, rule in zip(encoded_rules, rules, strict=False):
        fields = [field for literal in rule[-max_conditions:] for field in literal]
        encoded[: 1 + len(fields)] = np.array([len(fields) // 2, *fields], np.uint64)
    return encoded_rules.view(np.int64)


def decode_rules(encoded_rules: Array) -> list[Conjunction]:
    """The rules before the default, each with sorted literals."""
    rules: list[Conjunction] = []
    for length, *fields in encoded_rules.view(np.uint64).tolist():
        if not length:
            break
        rules.append(tuple(sorted(starmap(Literal, batched(fields[: 2 * length], 2, strict=True)))))
    return rules
