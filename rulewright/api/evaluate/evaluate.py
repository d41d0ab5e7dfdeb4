"""Evaluate a rule file's decisions, and each of its rules, on labeled data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rulewright.api.evaluate import summary
from rulewright.api.evaluate.bootstrap import Interval, compute_intervals
from rulewright.api.evaluate.decisions import DecisionBand, FinalDecisions
from rulewright.api.evaluate.drift import RuleMetrics, compute_rule_metrics
from rulewright.api.evaluate.groups import (
    GroupColumns,
    GroupRate,
    RowGrouper,
    add_ratios,
    list_group_rates,
    parse_group_columns,
)
from rulewright.api.evaluate.labeled_data import (
    LabeledData,
    build_no_labels_error,
    encode_labeled_data,
    find_scoring_block,
    read_labeled_frame,
    read_used_columns,
    select_output_columns,
)
from rulewright.api.evaluate.metric_definitions import get_metric_values
from rulewright.api.evaluate.metrics import BlockMetrics, compute_metrics
from rulewright.api.evaluate.output_metrics import OutputMetrics, compute_output_metrics
from rulewright.api.evaluate.predictions import LabeledRun, run_labeled_rows, set_positive_class
from rulewright.api.evaluate.ranking import Ranking, build_ranking
from rulewright.api.evaluate.recorded import NO_ESTIMATE, get_estimate, get_warnings
from rulewright.api.evaluate.training_rows import has_training_rows
from rulewright.api.formatting import TextTable, format_label, format_tables, to_json_data
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, quote_value
from rulewright.data.reading import parse_read_options
from rulewright.ruleset.fingerprint import is_stale
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type


@dataclass(frozen=True, repr=False)
class Evaluation:
    block: str | None  # None, as is `scores`, if no block has labels.
    scores: BlockMetrics | None
    rules: tuple[RuleMetrics, ...]
    groups_by: dict[str, dict[str, BlockMetrics]]  # By column, then value ("" if missing).
    notes: tuple[str, ...]
    estimate: str | None = None  # The cross-validated estimate that the rule file records.
    outputs: tuple[OutputMetrics, ...] = ()  # Each output that has expected values.
    intervals: dict[str, Interval] = field(default_factory=dict)  # 95% bootstrap, by metric.
    ranking: Ranking | None = None  # For two classes.
    decisions: tuple[DecisionBand, ...] = ()  # Of the last block, if it depends on `block`.
    group_rates: dict[str, dict[str, tuple[GroupRate, ...]]] = field(default_factory=dict)

    @property
    def by(self) -> str | None:
        """The first grouping column."""
        return next(iter(self.groups_by), None)

    @property
    def groups(self) -> dict[str, BlockMetrics]:
        """The groups of the first grouping column."""
        return next(iter(self.groups_by.values()), {})

    @property
    def drifted(self) -> tuple[str, ...]:
        """The ids of the rules whose statistics differ significantly from the recorded ones."""
        return tuple(rule.id for rule in self.rules if rule.drift)

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the outputs that differ from the expected value in some row."""
        return tuple(output.name for output in self.outputs if output.failed)

    @property
    def has_other_outputs(self) -> bool:
        """Whether anything but the label of `block` is scored."""
        return any(output.name != self.block for output in self.outputs)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-serializable data."""
        derived = {"by": self.by, "groups": self.groups, "drifted": self.drifted}
        return {**to_json_data(self), **to_json_data(derived), "failed": list(self.failed)}

    def to_frame(self) -> pd.DataFrame:
        """One row for each metric: its `value`, and the `low` and `high` end of its interval."""
        values = get_metric_values(self.scores) if self.scores else {}
        rows = {
            name: {"value": value, **to_json_data(self.intervals.get(name, {}))}
            for name, value in values.items()
            if value is not None
        }
        frame = pd.DataFrame.from_dict(rows, orient="index")
        return frame.reindex(columns=["value", "low", "high"]).rename_axis("metric")

    def __repr__(self) -> str:
        heading = f"Cross-validated estimate: {self.estimate}\n\n" if self.estimate else ""
        return heading + format_tables(self._build_tables())

    def _build_tables(self) -> Iterator[TextTable]:
        if self.scores:
            yield from self._build_block_tables(self.scores)
        if self.has_other_outputs:
            yield summary.build_output_table(self.outputs)
        # Rules with recorded statistics are expected to have errors.
        is_statistical = any(rule.claimed_coverage is not None for rule in self.rules)
        if self.failed and (self.has_other_outputs or not is_statistical):
            yield summary.build_mismatch_table(self.outputs)

    def _build_block_tables(self, scores: BlockMetrics) -> Iterator[TextTable]:
        title = f"{format_label(self.block)}, on {scores.rows:,} rows"
        yield summary.build_metric_table(title, scores, self.intervals)
        if classification := scores.classification:
            yield summary.build_confusion_table(classification)
            yield summary.build_class_table(classification)
            yield summary.build_calibration_table(classification)
            if self.ranking:
                yield summary.build_gains_table(self.ranking, classification.positive)
            if self.decisions:
                yield summary.build_decision_table(self.decisions, classification.positive)
        yield summary.build_rule_table(scores, self.rules)
        for column, groups in self.groups_by.items():
            yield summary.build_group_table(scores, groups, column)
            yield summary.build_ratio_table(self.group_rates[column], column)


def evaluate(
    engine: Engine,
    data: Any,
    target: str | None = None,
    by: GroupColumns = None,
    *,
    positive: object = None,
    **read_options: Any,
) -> Evaluation:
    """Score every output that has a column, or only `target`.

    The last block with labels is scored in detail, and also per group of each column in `by`. A
    numeric column is cut into quintiles, or at given points, as in `by={"age": [25, 60]}`. Of two
    classes, `positive` is the one that the curves and gains describe; by default the rarer.
    """
    check_engine_type(engine)
    ruleset, group_columns = engine.ruleset, parse_group_columns(by)
    raw_frame = read_used_columns([ruleset], data, [target, *group_columns], **read_options)
    frame, blocks = read_labeled_frame(ruleset, raw_frame, target, (), False, **read_options)
    if not (columns := select_output_columns(ruleset, raw_frame, target)):
        raise build_no_labels_error(ruleset, frame, target)
    table = _select_labeled_block(engine, frame, blocks)
    run = run_labeled_rows(table, {*columns, ruleset.answer.name}) if table else None
    slots = run.output_slots if run else {}
    outputs = tuple(compute_output_metrics(engine, frame, columns, slots, **read_options))
    if not outputs:
        raise DataError(f"no row has a label for {quote_value([*columns][-1])}", code="no-labels")
    if table is None or run is None:
        if group_columns or positive is not None:
            option = "by" if group_columns else "positive"
            message = f"`{option}` needs the labels of a block that is not decided by collect"
            hint = f"add that column, or omit `{option}`."
            raise OptionError(message, hint, code="unsupported-option")
        return Evaluation(None, None, (), {}, tuple(get_warnings(ruleset)), outputs=outputs)
    grouper = RowGrouper(ruleset, frame, table.weights > 0, parse_read_options(read_options))
    groups = {name: grouper.group_rows(name, cuts) for name, cuts in group_columns.items()}
    run = run._replace(predictions=set_positive_class(run.predictions, table.block.type, positive))
    return replace(_evaluate_block(table, frame, run, groups), outputs=outputs)


def _select_labeled_block(
    engine: Engine, frame: pd.DataFrame, names: Sequence[str]
) -> LabeledData | None:
    """The last of the blocks `names` that has a label. A cut-off yields to the block it reads."""
    ruleset = engine.ruleset
    for block in reversed([block for block in ruleset.blocks if block.name in names]):
        for candidate in filter(None, [find_scoring_block(ruleset, block), block]):
            if candidate.name in names:
                table = encode_labeled_data(engine, frame, candidate.name)
                if table.weights.any():
                    return table
    return None


def _evaluate_block(
    table: LabeledData,
    frame: pd.DataFrame,
    run: LabeledRun,
    groups: Mapping[str, Mapping[str, Array]],
) -> Evaluation:
    ruleset, block, rows = table.engine.ruleset, table.block, run.predictions
    estimate, decisions = get_estimate(ruleset), FinalDecisions.from_run(table, run)
    groups_by = {
        column: {name: compute_metrics(block, rows.take(part)) for name, part in parts.items()}
        for column, parts in groups.items()
    }

    notes = list(_list_notes(table, frame, run))
    if cutoff_rows := decisions.apply_cutoff(block) if groups else None:
        cutoff, accepted = map(quote_value, (decisions.block.name, decisions.block.type.values[0]))
        notes.append(f"The groups' error rates are those of {cutoff}: {accepted} against the rest.")

    def list_rates(column: str, name: str) -> list[GroupRate]:
        indices, scores = groups[column][name], groups_by[column][name]
        scores = compute_metrics(block, cutoff_rows.take(indices)) if cutoff_rows else scores
        return list(list_group_rates(scores, decisions.compute_selection_rates(indices)))

    is_estimated = ruleset.answer is block or block is find_scoring_block(ruleset, ruleset.answer)
    ranking = None
    if rows.score_table and rows.positive_code is not None:
        positive = block.type.values[rows.positive_code]
        ranking = build_ranking(run.probability_block, positive, rows.score_table)
    return Evaluation(
        block.name,
        compute_metrics(block, rows),
        compute_rule_metrics(ruleset, block, run.counts),
        groups_by,
        tuple(notes),
        estimate.text if estimate and is_estimated else None,
        intervals=compute_intervals(block, rows),
        ranking=ranking,
        decisions=decisions.build_bands() if decisions.block is not block else (),
        group_rates={
            column: add_ratios({name: list_rates(column, name) for name in parts})
            for column, parts in groups.items()
        },
    )


def _list_notes(table: LabeledData, frame: pd.DataFrame, run: LabeledRun) -> Iterator[str]:
    ruleset = table.engine.ruleset
    yield from (*get_warnings(ruleset), *table.notes)
    if is_stale(ruleset, table.block):
        yield "The file's counts are stale: its rules were edited after they were counted."
    if table.balanced:
        yield "The per-rule metrics use balanced class weights, as the file's do."
    if run.probability_block is not table.block:
        name = quote_value(run.probability_block.name)
        yield f"The ranking, loss and calibration metrics use the probabilities of {name}."
    if has_training_rows(table, frame, run.counts):
        yield "These seem to be the training rows, so expect lower scores on new ones."
        if not get_estimate(ruleset):
            yield NO_ESTIMATE
