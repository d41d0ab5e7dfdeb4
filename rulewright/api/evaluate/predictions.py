"""Run a rule file once on labeled rows, and collect all that its evaluation needs."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.api.evaluate.labeled_data import LabeledData, find_scoring_block
from rulewright.api.evaluate.ranking import ScoreTable, tabulate_scores
from rulewright.api.evaluate.rule_counts import RuleCounts, build_rule_counts, count_chunk
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.ruleset.ast import Block, Input, Type
from rulewright.runtime.backends.array.blocks import BlockResults, ResultDetail
from rulewright.runtime.backends.array.evaluator import EvaluatedChunk
from rulewright.runtime.input_parsing import create_input_parser

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class LabeledPredictions:
    """Per-row labels, weights and predictions."""

    y_true: Array
    weights: Array
    y_pred: Array  # Class codes, or numbers. No decision is a code below 0, or NaN.
    probabilities: Array  # (rows, classes)
    is_undecided: Array  # Whether a missing value or a conflict of rules prevented a decision.
    positive_code: int | None = None  # The class that is ranked, if there are two.

    @property
    def columns(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.y_true, self.weights, self.y_pred, self.probabilities, self.is_undecided

    def take(self, rows: Array) -> LabeledPredictions:
        y_true, weights, y_pred, probabilities, is_undecided = (
            column.take(rows, axis=0) for column in self.columns
        )
        return LabeledPredictions(
            y_true, weights, y_pred, probabilities, is_undecided, self.positive_code
        )

    def filter_rows(self, mask: Array) -> LabeledPredictions:
        return self if mask.all() else self.take(np.flatnonzero(mask))

    @cached_property
    def is_decided(self) -> Array:
        return ~np.isnan(self.y_pred) if self.y_pred.dtype.kind == "f" else self.y_pred >= 0

    @property
    def decided(self) -> LabeledPredictions:
        return self._decided_subset or self

    @cached_property
    def _decided_subset(self) -> LabeledPredictions | None:
        """`None` if all rows are decided, since caching `self` would be a reference cycle."""
        return None if self.is_decided.all() else self.filter_rows(self.is_decided)

    def select_probabilities(self, codes: Array) -> Array:
        """Each row's probability of its class in `codes`; 0 for an undeclared class."""
        class_count = self.probabilities.shape[1]
        offsets = np.arange(0, self.probabilities.size, class_count)
        selected: Array = self.probabilities.take(offsets + codes, mode="clip")
        selected[codes == class_count] = 0
        return selected

    @cached_property
    def losses(self) -> dict[str, Array]:
        """Each row's weighted Brier score and log loss, which is clipped as in scikit-learn."""
        likelihoods = self.select_probabilities(self.y_true)
        squares = np.einsum("rc,rc->r", self.probabilities, self.probabilities)
        return {
            "brier": (squares - 2 * likelihoods + 1).clip(0) * self.weights,
            "log_loss": -np.log(likelihoods.clip(_EPSILON, 1 - _EPSILON)) * self.weights,
        }

    @cached_property
    def score_table(self) -> ScoreTable | None:
        """Of the positive class, if the decided rows have both it and another."""
        if self.positive_code is None:
            return None
        table = self.decided.tabulate_class(self.positive_code)
        return table if table.has_both_classes else None

    def tabulate_class(self, code: int) -> ScoreTable:
        return tabulate_scores(self.probabilities[:, code], self.y_true == code, self.weights)


class LabeledRun(NamedTuple):
    predictions: LabeledPredictions  # Of the rows that have a label.
    probability_block: Block
    counts: RuleCounts
    output_slots: dict[str, Array]  # Of all rows.


def run_labeled_rows(
    table: LabeledData, output_names: Container[str] = (), chunks: Sequence[EvaluatedChunk] = ()
) -> LabeledRun:
    """A cut-off block takes the probabilities of the block that it reads, if the classes match.

    `chunks` is an earlier evaluation of `table.batch`, with probabilities, to reuse.
    """
    engine, block = table.engine, table.block
    source = find_scoring_block(engine.ruleset, block)
    source = source if source and set(source.type.values) == set(block.type.values) else block
    program = engine.record_evaluator.program
    outputs = [o for o in program.outputs if o.name in output_names and o.block_index is None]
    parts, totals = [], []
    evaluator = engine.batch_evaluator
    for chunk in chunks or evaluator.evaluate_chunks(table.batch, ResultDetail.PROBABILITIES):
        results = chunk.block_results[table.block_index]
        probabilities = _select_probabilities(table, source, chunk)
        slots = (chunk.slots[output.variable.slot] for output in outputs)
        parts.append((results.results, probabilities, mask_undecided(block, results), *slots))
        totals.append(count_chunk(table, chunk))
    y_pred, probabilities, is_undecided, *columns = map(np.concatenate, zip(*parts, strict=True))
    rows = LabeledPredictions(table.y_true, table.weights, y_pred, probabilities, is_undecided)
    output_slots = {output.name: slot for output, slot in zip(outputs, columns, strict=True)}
    counts = build_rule_counts(table, totals)
    return LabeledRun(rows.filter_rows(table.weights > 0), source, counts, output_slots)


def _select_probabilities(table: LabeledData, source: Block, chunk: EvaluatedChunk) -> Array:
    """In the order of `table.block`'s classes. Its own, where `source` gives no decision."""
    own = chunk.block_results[table.block_index].probabilities
    assert own is not None
    if source is table.block:
        return own
    results = chunk.block_results[table.engine.ruleset.blocks.index(source)]
    order = [source.type.values.index(label) for label in table.block.type.values]
    assert results.probabilities is not None
    return np.where(results.results[:, None] < 0, own, results.probabilities[:, order])


def mask_undecided(block: Block, results: BlockResults) -> Array:
    """The rows with an open policy or rule, or with a conflict under `unique`."""
    is_open = results.deciding_rules > len(block.rules) + len(block.policies)
    has_no_result = results.results < 0 if block.type.is_discrete else np.isnan(results.results)
    # If a rule decided and there is no result, rules conflict or its expression has no value.
    return np.asarray(is_open | (has_no_result & (results.deciding_rules != len(block.rules))))


def select_positive_code(value_type: Type, y_true: Array, positive: object) -> int | None:
    """The code of `positive`, or else of the class with fewer rows; `None` without two classes."""
    if len(value_type.values) != 2:
        if positive is None:
            return None
        message = "`positive` applies only to a target with two classes"
        raise OptionError(message, "omit it.", code="unsupported-option")
    if positive is None:
        return int(np.count_nonzero(y_true == 1) <= np.count_nonzero(y_true == 0))
    if (code := int(create_input_parser(Input("positive", value_type))(positive))) < 0:
        hint = format_suggestion(positive, value_type.values, "The classes are")
        message = f"invalid positive: {quote_value(positive)} is not a class"
        raise OptionError(message, hint, code="invalid-option")
    return code


def set_positive_class(
    rows: LabeledPredictions, value_type: Type, positive: object
) -> LabeledPredictions:
    return replace(rows, positive_code=select_positive_code(value_type, rows.y_true, positive))
