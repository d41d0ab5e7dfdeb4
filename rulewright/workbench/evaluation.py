"""One version of the rules, run once on the table. Every view reads from this."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.api.check import CheckResult, check
from rulewright.api.evaluate.labeled_data import LabeledData
from rulewright.api.evaluate.metrics import BlockMetrics, compute_metrics
from rulewright.api.evaluate.predictions import LabeledRun, run_labeled_rows, set_positive_class
from rulewright.api.evaluate.rule_counts import build_rule_counts, count_chunk
from rulewright.api.recount import apply_rule_counts
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RulewrightError
from rulewright.data.dataset import Variable
from rulewright.ruleset.ast import Block
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.activations import SparseActivations
from rulewright.runtime.backends.array.blocks import ResultDetail
from rulewright.runtime.backends.array.evaluator import EvaluatedChunk
from rulewright.workbench.table import Encoding, Table


class BlockScores(NamedTuple):
    labels: LabeledData
    run: LabeledRun
    metrics: BlockMetrics


class TableRun:
    """The results of `engine` on each row. Everything is computed on demand."""

    def __init__(
        self, engine: Engine, encoding: Encoding, chunks: list[EvaluatedChunk] | None = None
    ) -> None:
        self.engine, self.encoding, self.row_count = engine, encoding, encoding.batch.row_count
        self._evaluator = engine.batch_evaluator
        self._chunks = chunks or [
            *self._evaluator.evaluate_chunks(encoding.batch, ResultDetail.PROBABILITIES)
        ]
        self._block_indices = {block.name: n for n, block in enumerate(engine.ruleset.blocks)}

    def recount_block(self, name: str) -> TableRun:
        """The run of the rules with the block `name` recounted on this table."""
        labels = self.labels[name]
        counts = build_rule_counts(labels, (count_chunk(labels, chunk) for chunk in self._chunks))
        engine = Engine(apply_rule_counts(self.engine.ruleset, counts))
        chunks = [
            engine.batch_evaluator.reevaluate_chunk(
                chunk, labels.block_index, ResultDetail.PROBABILITIES, self.row_count
            )
            for chunk in self._chunks
        ]
        return TableRun(engine, self.encoding, chunks)

    @cached_property
    def outputs(self) -> dict[str, Array]:
        return self._evaluator.decode_outputs(self._chunks, self.engine.ruleset.types)

    @cached_property
    def labels(self) -> dict[str, LabeledData]:
        return {name: self.encoding.bind_labels(self.engine, name) for name in self.encoding.labels}

    @cached_property
    def scores(self) -> dict[str, BlockScores]:
        scores = {}
        for name, labels in self.labels.items():
            run = self.run_labeled_rows(name)
            predictions = set_positive_class(run.predictions, labels.block.type, None)
            scores[name] = BlockScores(labels, run, compute_metrics(labels.block, predictions))
        return scores

    def run_labeled_rows(self, block_name: str) -> LabeledRun:
        return run_labeled_rows(self.labels[block_name], chunks=self._chunks)

    def find_labels(self, block: Block) -> LabeledData | None:
        """The labels of `block`, or else of the last block that has any."""
        return self.labels.get(block.name) or next(reversed(self.labels.values()), None)

    def get_variable(self, name: str) -> Variable:
        """An input, definition or block result, in the runtime's encoding."""
        slot = self.engine.record_evaluator.program.lowering.slots[name]
        values = np.concatenate([chunk.slots[slot] for chunk in self._chunks])
        return Variable(name, self.engine.ruleset.types[name], values)

    def compute_errors(self, block_name: str) -> Array:
        """Per row: 1 for a wrong class, or the absolute error. 0 for a row without a label."""
        labels, results = self.labels[block_name], self.get_variable(block_name).values
        if labels.block.type.is_discrete:
            errors = (results != labels.y_true).astype(float)
        else:
            errors = np.nan_to_num(abs(results - labels.y_true), nan=np.inf)
        return np.where(labels.weights > 0, errors, 0.0)

    def count_rule_rows(self, block: Block) -> dict[str, int]:
        """By rule id: the number of rows that the rule decides or contributes to."""
        outcomes = self._index_outcomes(block)
        scorer = self._evaluator.blocks[block_index := self._block_indices[block.name]]
        counts = np.zeros(len(scorer.outcomes), int)
        for chunk in self._chunks:
            matrix, entries = scorer.split_contributions(chunk.block_results[block_index])
            counts += np.bincount(entries.rules, minlength=counts.size)
            if matrix is not None:
                counts[: len(matrix)] += [np.count_nonzero(row) for row in matrix > 0]
        return {rule_id: counts.item(index) for rule_id, index in outcomes.items()}

    def compute_rule_degrees(self, block: Block, rule_id: str) -> Array:
        """Per row: the rule's degree where it decides or contributes, and else 0."""
        degrees, outcome = np.zeros(self.row_count), self._index_outcomes(block)[rule_id]
        for rows, contributions in self._gather_contributions(block):
            own = contributions.filter(contributions.rules == outcome)
            degrees[rows][own.rows] = own.degrees
        return degrees

    def _index_outcomes(self, block: Block) -> dict[str, int]:
        rules = [*block.rules, block.default, *block.policies]
        return {rule.id: index for index, rule in enumerate(rules) if rule}

    def _gather_contributions(self, block: Block) -> list[tuple[slice, SparseActivations]]:
        index = self._block_indices[block.name]
        gather = self._evaluator.blocks[index].gather_contributions
        return [(chunk.rows, gather(chunk.block_results[index])) for chunk in self._chunks]


@dataclass(frozen=True, eq=False)
class Evaluation:
    engine: Engine  # Recounted, if that was requested.
    run: TableRun | None = None
    error: RulewrightError | None = None  # Why the table does not fit these rules.

    @cached_property
    def check_result(self) -> CheckResult:
        return check(self.engine)

    def require_run(self) -> TableRun:
        if self.run is None:
            hint = "start the workbench with DATA."
            raise self.error or OptionError("there is no table", hint, code="no-table")
        return self.run


def evaluate_rules(engine: Engine, table: Table | None, recounts: bool) -> Evaluation:
    if table is None:
        return Evaluation(engine)
    try:
        encoding = table.encode(engine)
    except RulewrightError as error:
        return Evaluation(engine, error=error)
    run = TableRun(engine, encoding)
    for name in encoding.labels if recounts else ():  # In order, as in `recount`.
        run = run.recount_block(name)
    return Evaluation(run.engine, run)
