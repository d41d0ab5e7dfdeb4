"""Sufficient statistics per rule. They are additive over the partitions of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulewright.api.evaluate.labeled_data import (
    LabeledData,
    encode_labeled_data,
    read_labeled_frame,
)
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError
from rulewright.ruleset.ast import Block
from rulewright.ruleset.fingerprint import compute_fingerprint
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.evaluator import EvaluatedChunk


@dataclass(frozen=True, eq=False)
class RuleCounts:
    """The sufficient statistics of one block's rules.

    For classification: the weight of each class, then that of undeclared classes. For regression:
    the sums of w, w*y and w*y*y, where y is relative to `get_target_offset(block)`.
    """

    block: str
    fingerprint: str
    row_count: int
    balanced: bool  # Class balancing is pending: it needs the counts of the whole table.
    overall_stats: Array  # The statistics of all rows.
    totals: Array  # One row per block outcome: rules, default, policies, undecided.

    def __add__(self, other: RuleCounts) -> RuleCounts:
        if (self.block, self.fingerprint) != (other.block, other.fingerprint):
            raise OptionError("cannot add the counts of different rules", code="counts-mismatch")
        return replace(
            self,
            row_count=self.row_count + other.row_count,
            overall_stats=self.overall_stats + other.overall_stats,
            totals=self.totals + other.totals,
        )

    def normalize_weights(self, block: Block) -> RuleCounts:
        """Rescale the statistics to row weights with a mean of 1, as in training."""
        factor = 1 / np.where(self.balanced & (self.overall_stats > 0), self.overall_stats, 1)
        factor *= self.row_count / (get_total_weight(block, self.overall_stats * factor) or 1)
        return replace(self, overall_stats=self.overall_stats * factor, totals=self.totals * factor)

    def index_by_rule(self, block: Block) -> dict[str, Array]:
        rules = [*block.rules, block.default, *block.policies]
        return {rule.id: totals for rule, totals in zip(rules, self.totals, strict=False) if rule}

    def get_weight_after_policies(self, block: Block) -> float:
        """The total weight of the rows that no policy decided or left undecided."""
        policy_totals = self.totals[len(block.rules) + 1 :].sum(axis=0)
        return max(0.0, get_total_weight(block, self.overall_stats - policy_totals))


def get_total_weight(block: Block, totals: Array) -> float:
    return float(totals.sum() if block.type.is_discrete else totals[0])


def get_target_offset(block: Block) -> float:
    """A value near the block's outputs, subtracted to keep sums of squares precise."""
    last = block.default or next(reversed(block.rules or block.policies), None)
    return float(last.then) if last and isinstance(last.then, int | float) else 0.0


def count_rule_support(
    engine: Engine, data: Any, target: str | None = None, **read_options: Any
) -> RuleCounts:
    """Count one batch or partition, for `target` or the last block with a label column."""
    frame, blocks = read_labeled_frame(engine.ruleset, data, target, **read_options)
    return count_rules(encode_labeled_data(engine, frame, blocks[-1]))


def count_rules(table: LabeledData) -> RuleCounts:
    chunks = table.engine.batch_evaluator.evaluate_chunks(table.batch)
    return build_rule_counts(table, (count_chunk(table, chunk) for chunk in chunks))


def count_chunk(table: LabeledData, chunk: EvaluatedChunk) -> Array:
    """The `totals` of the rows of `chunk`."""
    scorer = table.engine.batch_evaluator.blocks[table.block_index]
    results, outcome_count = chunk.block_results[table.block_index], len(scorer.outcomes)
    if results.activations is None:  # One outcome for each row.
        return _sum_statistics(table, results.deciding_rules, chunk.rows, 1.0, outcome_count)
    matrix, (outcomes, rows, degrees) = scorer.split_contributions(results)
    totals = _sum_statistics(table, outcomes, rows + chunk.rows.start, degrees, outcome_count)
    if matrix is None:
        return totals
    rule_count, row_count = matrix.shape
    row_statistics = _sum_statistics(table, np.arange(row_count), chunk.rows, 1.0, row_count)
    totals = totals.astype(float)  # `bincount` of no entries has an integer dtype.
    totals[:rule_count] += matrix @ row_statistics
    return totals


def build_rule_counts(table: LabeledData, chunk_totals: Iterable[Array]) -> RuleCounts:
    block, scorer = table.block, table.engine.batch_evaluator.blocks[table.block_index]
    overall = _sum_statistics(table, np.zeros(table.y_true.size, np.intp), slice(None), 1.0, 1)[0]
    totals = sum(chunk_totals, np.zeros((len(scorer.outcomes), overall.size)))
    block_fingerprint = compute_fingerprint(table.engine.ruleset, block)
    row_count = int(np.count_nonzero(table.weights))
    return RuleCounts(block.name, block_fingerprint, row_count, table.balanced, overall, totals)


def _sum_statistics(
    table: LabeledData, groups: Array, rows: Array | slice, degrees: Array | float, group_count: int
) -> Array:
    """Sum the statistics of `rows`, times their `degrees`, by their index in `groups`."""
    block, y_true, weights = table.block, table.y_true[rows], table.weights[rows] * degrees
    if block.type.is_discrete:
        class_count = len(block.type.values) + 1
        sums = np.bincount(groups * class_count + y_true, weights, group_count * class_count)
        return sums.reshape(group_count, class_count)
    deviations = y_true - get_target_offset(block)
    moments = [np.bincount(groups, weights * deviations**n, group_count) for n in range(3)]
    return np.stack(moments, axis=1)
