"""Run the IR statements of one block on a chunk of rows."""

import math
from collections.abc import Callable, Sequence
from enum import Flag
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ir.aggregations import ArgMax, Collect, FirstMatch, GatedMatch, WeightedSum
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import ExpressionNode
from rulewright.ruleset.ir.program import BlockProgram
from rulewright.ruleset.ir.statements import Assignment, Statement
from rulewright.runtime.backends.array.activations import Activations, SparseActivations
from rulewright.runtime.backends.array.first_match import FirstMatchEvaluator
from rulewright.runtime.backends.array.matchers import create_matcher
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram


class ResultDetail(Flag):
    """What to compute besides the results."""

    NONE = 0
    STRONGEST_RULES = (
        1  # The strongest rule of a vote or score; without it, the index 0 is a placeholder.
    )
    PROBABILITIES = 2
    ALL = STRONGEST_RULES | PROBABILITIES


class BlockResults(NamedTuple):
    results: Array
    deciding_rules: Array  # Indices into the block evaluator's `outcomes`.
    probabilities: Array | None  # (rows, classes), if requested.
    activations: Activations | None  # None for a decision list.


class ChunkState:
    """The variables of a chunk of rows, by slot. `batch_size` selects between algorithms."""

    def __init__(self, slots: list[Any], row_count: int, batch_size: int) -> None:
        self.slots, self.row_count, self.batch_size = slots, row_count, batch_size
        self.activations: Any = None


class BatchBlockEvaluator:
    def __init__(self, program: BlockProgram, epilogue: Sequence[Statement] = ()) -> None:
        """`epilogue` is run after the block's own statements."""
        self.program, self.block = program, program.block
        self.outcomes: list[Any] = [rule for rule, _ in program.outcomes]
        self.class_count = len(program.hit_policy.codes)
        self.results = np.array(program.outcome_results, np.intp if self.class_count else float)
        statements = [*program.statements, *epilogue]
        self.live_array_count = len(statements)  # An estimate of the arrays that are live at once.
        self._steps = [self._compile_statement(statement) for statement in statements]

    @np.errstate(all="ignore")  # Both sides of an `if` are computed, on every row.
    def decide(
        self, state: ChunkState, detail: ResultDetail, activations: Activations | None = None
    ) -> BlockResults:
        """`activations` are the block's on these rows, if they are already known."""
        state.activations = activations
        for step in self._steps:
            step(state)
        program, slots, activations = self.program, state.slots, state.activations
        results = slots[program.result.slot]
        outcome = program.outcome
        outcomes = (
            slots[outcome.slot]
            if isinstance(outcome, ExpressionNode)
            else np.full(results.size, outcome)
        )
        probabilities = None
        if ResultDetail.PROBABILITIES in detail:
            probabilities = self._gather_probabilities(outcomes, slots)
        if program.result_variables.value is not None:
            needs_strongest = ResultDetail.STRONGEST_RULES in detail
            strongest = self._find_strongest_rules(activations, results) if needs_strongest else 0
            outcomes = np.where(outcomes == AGGREGATED, strongest, outcomes)
        return BlockResults(results, outcomes, probabilities, activations)

    def gather_contributions(self, block_results: BlockResults) -> SparseActivations:
        """The outcomes that contribute to each row, with their degrees; 1 for a sole outcome."""
        deciding_rules, default_index = block_results.deciding_rules, self.program.default_index
        other_outcomes = self._gather_sole_outcomes(block_results)
        if block_results.activations is None:
            return other_outcomes
        fired_rules = block_results.activations.entries
        if self.program.undecided_policy_index < len(self.outcomes):
            fired_rules = fired_rules.filter(
                (deciding_rules <= default_index).take(fired_rules.rows)
            )
        return SparseActivations(
            *map(np.concatenate, zip(fired_rules, other_outcomes, strict=True))
        )

    def split_contributions(
        self, block_results: BlockResults
    ) -> tuple[Array | None, SparseActivations]:
        """The contributions as a (rules, rows) matrix, if they are dense, and the other entries.

        Summing over the matrix is far faster than converting it to entries.
        """
        activations = block_results.activations
        if activations is None or not activations.has_dense_degrees:
            return None, self.gather_contributions(block_results)
        degrees = activations.to_matrix()
        if self.program.undecided_policy_index < len(self.outcomes):
            degrees = degrees * (block_results.deciding_rules <= self.program.default_index)
        return degrees, self._gather_sole_outcomes(block_results)

    def _gather_sole_outcomes(self, block_results: BlockResults) -> SparseActivations:
        """The contributions that are not in the block's `activations`."""
        outcomes, default_index = block_results.deciding_rules, self.program.default_index
        if self.program.hit_policy.is_additive:  # The base contributes wherever the rules do.
            outcomes = outcomes.clip(default_index)
        entries = SparseActivations(outcomes, np.arange(outcomes.size), np.ones(outcomes.size))
        if block_results.activations is None:
            return entries
        return entries.filter(outcomes >= default_index)

    def _compile_statement(self, statement: Statement) -> Callable[[ChunkState], None]:
        if isinstance(statement, Collect):
            matcher = create_matcher(self.block, statement.lowering)
            slot_count = len(statement.lowering.slots)
            self.live_array_count += matcher.live_array_count

            def collect(state: ChunkState) -> None:
                if state.activations is None:
                    state.activations = matcher(state.slots[:slot_count], state.row_count)

            return collect
        if isinstance(statement, WeightedSum):
            initial = np.array(statement.initial)
            weights = np.array(statement.weights).reshape(-1, initial.size).T.copy()

            def add_weights(state: ChunkState) -> None:
                totals = state.activations.compute_totals(initial, weights, statement.is_sequential)
                for target, total in zip(statement.targets, totals, strict=True):
                    state.slots[target.slot] = total

            return add_weights
        assert isinstance(statement, Assignment | FirstMatch | ArgMax | GatedMatch)
        compute = _compile_value(statement)

        def assign(state: ChunkState) -> None:
            value = compute(state)
            is_constant = not getattr(value, "ndim", 0)
            state.slots[statement.target.slot] = (
                np.full(state.row_count, value) if is_constant else value
            )

        return assign

    def _gather_probabilities(self, outcomes: Array, slots: Sequence[Array]) -> Array:
        if not (variables := self.program.result_variables.probabilities):
            return self._outcome_probabilities.take(outcomes, axis=0)
        probabilities = np.array([slots[variable.slot] for variable in variables]).T
        rows = np.flatnonzero(outcomes != AGGREGATED)
        probabilities[rows] = self._outcome_probabilities[outcomes[rows]]
        return probabilities

    @cached_property
    def _outcome_probabilities(self) -> Array:
        undecided = (math.nan,) * self.class_count
        rows = map(self.program.compute_probabilities, self.program.outcomes)
        return np.array([*(row or undecided for row in rows), undecided])  # The last is AGGREGATED.

    @cached_property
    def _class_margins(self) -> Array:
        margins = map(self.program.hit_policy.compute_class_margins, self.block.rules)
        return np.array(list(margins)).reshape(-1, self.class_count or 1)

    def _find_strongest_rules(self, activations: Activations, results: Array) -> Array:
        """The earliest of the rules that support the label most; the default if all oppose it."""
        entries, label_count = activations.entries, self._class_margins.shape[1]
        codes = results.clip(0, label_count - 1).take(entries.rows) if self.class_count else 0
        margins = self._class_margins.take(entries.rules * label_count + codes)
        rules, strengths = activations.find_strongest(margins)
        default_index = self.program.default_index
        return np.where(strengths < 0, default_index, rules) if self.block.default else rules


def _compile_value(
    statement: Assignment | FirstMatch | ArgMax | GatedMatch,
) -> Callable[[ChunkState], Any]:
    match statement:
        case FirstMatch():
            find_first = FirstMatchEvaluator(statement)
            return lambda state: find_first(state.slots, state.row_count, state.batch_size)
        case ArgMax():
            weights = np.array(statement.weights)
            return lambda state: state.activations.find_strongest(
                state.activations.entries.gather(weights)
            )[0]
        case GatedMatch():
            gate_indices = np.array(statement.gate_indices, np.intp)

            def find_gated(state: ChunkState) -> Any:
                gates = np.array([state.slots[gate.slot] for gate in statement.gates])
                if not gates.any():
                    return gate_indices.size
                entries = state.activations.entries
                entries = entries.filter(gates.any(axis=0).take(entries.rows))
                is_open = gates[gate_indices[entries.rules], entries.rows]
                return state.activations.find_first(entries.filter(is_open))

            return find_gated
    program = VectorProgram([statement.default, *(b.predicate for b in statement.branches)])
    if not statement.branches:
        return lambda state: next(program(state.slots))
    values = np.array([*(branch.value for branch in statement.branches), 0])  # All are constants.

    def select_branch(state: ChunkState) -> Array:
        default_value, first_mask = next(results := program(state.slots)), next(results)
        if np.all(first_mask):  # As where no value is missing, and so no rule is open.
            return np.full(state.row_count, values[0])
        masks = [first_mask, *results]
        reverse_index = np.zeros(state.row_count, np.min_scalar_type(len(masks)))
        for rank, mask in enumerate(reversed(masks), 1):  # `argmax` is far slower.
            np.maximum(
                reverse_index, np.multiply(mask, rank, dtype=reverse_index.dtype), out=reverse_index
            )
        if isinstance(default_value, np.ndarray):
            return np.where(reverse_index, values[::-1].take(reverse_index), default_value)
        return np.array([default_value, *values[-2::-1]]).take(reverse_index)

    return select_branch
