"""Chain the reasons of a file's blocks, and write them as the `reason_N` columns."""

from collections.abc import Iterator

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Condition, list_names
from rulewright.ruleset.explain.plan.conditions import find_increase
from rulewright.ruleset.explain.reason_columns import (
    FAILED_KINDS,
    BlockDependencies,
    check_reason_count,
    join_tested_names,
)
from rulewright.ruleset.ir.points_lost import Direction
from rulewright.runtime.backends.array.blocks import ResultDetail
from rulewright.runtime.backends.array.columns import EncodedBatch
from rulewright.runtime.backends.array.evaluator import BatchEvaluator, EvaluatedChunk
from rulewright.runtime.backends.array.outputs import group_columns
from rulewright.runtime.explain.batch.conditions import (
    ChunkConditions,
    ConditionColumn,
    ConditionCompiler,
    mark_failed,
)
from rulewright.runtime.explain.batch.ranking import BlockRanker, ReasonBatch, group_positions
from rulewright.runtime.explain.trace import Tracer


class BatchReasonRanker(BlockDependencies):
    def __init__(self, tracer: Tracer, evaluator: BatchEvaluator) -> None:
        super().__init__(tracer.plan)
        self.tracer, self.evaluator = tracer, evaluator
        self.compiler = ConditionCompiler(tracer.context)

    def compute_columns(self, batch: EncodedBatch, reason_count: int) -> dict[str, Array]:
        """A row with fewer than `reason_count` reasons has `None` in the remaining columns."""
        check_reason_count(reason_count)
        table = np.empty((reason_count, batch.row_count), object)
        array_count = sum(2 * len(block.rules) for block in self.blocks)
        for chunk in self.evaluator.evaluate_chunks(batch, ResultDetail.PROBABILITIES, array_count):
            _ChunkReasons(self, chunk, table[:, chunk.rows]).write()
        return {f"reason_{n}": column for n, column in enumerate(table, 1)}


class _ChunkReasons:
    """As `rank_all_reasons` and `chain_reasons`: from the last block to the first."""

    def __init__(self, parent: BatchReasonRanker, chunk: EvaluatedChunk, table: Array) -> None:
        self._parent, self._chunk, self._table = parent, chunk, table
        row_count = table.shape[1]
        self._conditions = ChunkConditions(parent.compiler, chunk.slots, row_count)
        self._counts = np.zeros(row_count, np.intp)
        self._is_cited = np.zeros((len(parent.blocks), row_count), bool)
        self._is_cited[-1] = True
        self._directions: list[dict[Direction, Array]] = [{} for _ in parent.blocks]

    @np.errstate(all="ignore")
    def write(self) -> None:
        parent = self._parent
        for index, evaluator in reversed(list(enumerate(parent.evaluator.blocks))):
            block, results = evaluator.block, self._chunk.block_results[index]
            reads_blocks = bool(parent.find_blocks(tuple(block.names)))
            limit = None if reads_blocks else len(self._table)
            ranker = BlockRanker(
                parent.tracer.plan.blocks[index], evaluator, results, self._conditions, limit
            )
            is_cutoff = parent.is_cutoff(block)
            for batch in ranker.rank(self._directions[index]):
                self._append_labels(ranker, batch, self._is_cited[index], is_cutoff)
                if reads_blocks:
                    self._follow_conditions(ranker, batch, self._is_cited[index])
            if reads_blocks:
                self._follow_conclusions(ranker, self._is_cited[index])
        self._conditions.clear()

    def _append_labels(
        self, ranker: BlockRanker, batch: ReasonBatch, is_cited: Array, is_cutoff: bool
    ) -> None:
        is_open = is_cited[batch.rows] & (self._counts[batch.rows] < len(self._table))
        positions = np.flatnonzero(is_open)
        for outcome, group in group_positions(batch.rules[positions]):
            rule, entries = ranker.rules[outcome], positions[group]
            if is_cutoff and not self._parent.is_cutoff_reason(rule, batch.kind):
                continue
            rows = batch.rows[entries]
            labels = self._format_labels(ranker, outcome, rows, batch.kind)
            if batch.code_rules is not None:
                for code_rule, members in group_positions(batch.code_rules[entries]):
                    if code := ranker.rules[code_rule].code:
                        labels[members] = code
            self._table[self._counts[rows], rows] = labels
            self._counts[rows] += 1

    def _format_labels(self, ranker: BlockRanker, outcome: int, rows: Array, kind: str) -> Array:
        rule = ranker.rules[outcome]
        if kind not in FAILED_KINDS or len(rule.conditions) == 1:
            return np.array([join_tested_names(rule, rule.conditions)], object).repeat(rows.size)
        patterns, indices = group_columns(self._mark_cited(ranker, outcome, rows, kind)[1])
        labels = [
            join_tested_names(rule, [rule.conditions[n] for n in pattern]) for pattern in patterns
        ]
        return np.array(labels, object).take(indices)

    def _mark_cited(
        self, ranker: BlockRanker, outcome: int, rows: Array, kind: str
    ) -> tuple[list[ConditionColumn], Array]:
        """The rule's conditions, and a mask of shape (conditions, rows) of those that it cites."""
        conditions, in_policy = ranker.rules[outcome].conditions, ranker.is_policy(outcome)
        columns = [self._conditions.evaluate(condition, in_policy) for condition in conditions]
        if kind not in FAILED_KINDS:
            return columns, np.ones((len(columns), rows.size), bool)
        return columns, mark_failed(np.array([column.degrees[rows] for column in columns]))

    def _follow_conditions(self, ranker: BlockRanker, batch: ReasonBatch, is_cited: Array) -> None:
        """Mark the earlier blocks that the reasons read, and give scorecards a direction."""
        for leaf, rows in self._iterate_cited_leaves(ranker, batch):
            for index in self._parent.find_blocks(leaf.condition.names):
                self._is_cited[index, rows] |= is_cited[rows]
                if index in self._parent.scorecards:
                    self._assign_directions(index, leaf, rows)

    def _iterate_cited_leaves(
        self, ranker: BlockRanker, batch: ReasonBatch
    ) -> Iterator[tuple[ConditionColumn, Array]]:
        for outcome, positions in group_positions(batch.rules):
            rows = batch.rows[positions]
            columns, masks = self._mark_cited(ranker, outcome, rows, batch.kind)
            for column, mask in zip(columns, masks, strict=True):
                if self._parent.find_blocks(column.condition.names):
                    for leaf, is_selected in column.iterate_leaves():
                        yield leaf, rows[mask & is_selected[rows]]

    def _assign_directions(self, index: int, leaf: ConditionColumn, rows: Array) -> None:
        """As `_find_direction`, for those of `rows` that have no direction yet."""
        directions, definitions = self._directions[index], self._parent.tracer.context.definitions
        for test, (offsets, _, is_upper) in leaf.iterate_distances():
            if not (increase := find_increase(self._parent.blocks[index], test, definitions)):
                continue
            is_accepted = (leaf.degrees > 0) != leaf.is_negated
            is_below = np.where(offsets == 0, is_upper == is_accepted, offsets < 0)
            is_new = np.zeros(offsets.size, bool)
            is_new[rows] = ~np.isnan(offsets[rows])
            for mask in directions.values():
                is_new &= ~mask
            for key, mask in ((increase, ~is_below), (tuple(-s for s in increase), is_below)):
                directions[key] = directions.get(key, False) | (is_new & mask)

    def _follow_conclusions(self, ranker: BlockRanker, is_cited: Array) -> None:
        """Mark the earlier blocks that the computed conclusions of fired rules read."""
        block, variables = ranker.block, self._conditions.lowering.conclusions
        for outcome, rule in enumerate(ranker.rules[: len(block.rules) + 1 + len(block.policies)]):
            for result, conclusion in zip(
                block.results, rule.conclusions if rule else (), strict=False
            ):
                variable = variables.get((rule.id, result.name))
                for names, mask in (
                    self._iterate_read_names(conclusion, variable) if variable else ()
                ):
                    for index in self._parent.find_blocks(names):
                        self._is_cited[index] |= is_cited & ranker.find_fired_rows(outcome) & mask

    def _iterate_read_names(
        self, conclusion: object, variable: str
    ) -> Iterator[tuple[tuple[str, ...], Array | bool]]:
        """As `Derivation.names`, with a mask of the rows in which they determine the value."""
        if not isinstance(conclusion, Condition):
            yield list_names(conclusion), True
            return
        values = self._conditions.slots[self._conditions.lowering.slots[variable]]
        yield conclusion.names, values < 0
        for code in (0, 1):  # A false condition is traced as its true negation.
            leaves = self._conditions.evaluate(conclusion, False, not code).iterate_leaves()
            yield from ((leaf.condition.names, mask & (values == code)) for leaf, mask in leaves)
