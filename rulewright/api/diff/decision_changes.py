"""Find the rows that two rule files decide differently, and the rules responsible."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulewright.api.diff.output_changes import RELATIVE_TOLERANCE, OutputChange, find_output_changes
from rulewright.api.diff.rule_changes import DeclarationChange
from rulewright.api.evaluate.labeled_data import encode_labeled_data, read_labeled_frame
from rulewright.api.evaluate.metrics import safe_divide
from rulewright.api.output_values import OutputValue, mask_differences, to_object_array
from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.blocks import ResultDetail
from rulewright.runtime.backends.array.columns import EncodedBatch, parse_batch

_CHUNK_SIZE = 4096


@dataclass(frozen=True)
class DecisionTransition:
    """Rows that changed from one (label, rule) pair to another. Numeric labels are means."""

    old: OutputValue
    new: OutputValue
    old_rule: str | None  # The rule with the largest contribution.
    new_rule: str | None
    rows: tuple[int, ...]  # The first data row is 1.


@dataclass(frozen=True)
class DecisionChanges:
    rows: int
    flipped: int
    routes: tuple[DecisionTransition, ...]  # By descending row count.
    measure: str | None = None  # Set if the table has labels.
    old_score: float | None = None
    new_score: float | None = None
    outputs: tuple[OutputChange, ...] = ()  # Those that change, the label included.
    changed: int = 0  # The rows in which the label or any other output changes.


class BatchPredictions(NamedTuple):
    """One file's decisions on a table."""

    engine: Engine
    batch: EncodedBatch
    outputs: dict[str, Array]

    @staticmethod
    def compute(engine: Engine, frame: pd.DataFrame) -> BatchPredictions:
        batch = parse_batch(engine.record_evaluator, frame)
        outputs = engine.batch_evaluator.compute_outputs(batch, engine.ruleset.types)
        return BatchPredictions(engine, batch, outputs)

    def take(self, rows: Array) -> BatchPredictions:
        outputs = {name: values[rows] for name, values in self.outputs.items()}
        return BatchPredictions(self.engine, self.batch.take(rows), outputs)

    @property
    def labels(self) -> Array:
        return self.outputs[self.engine.ruleset.answer.name]

    @property
    def is_numeric(self) -> bool:
        return not self.engine.ruleset.answer.type.is_discrete and self.labels.dtype.kind == "f"

    @property
    def rules(self) -> Array:
        """The id of the rule with the largest contribution."""
        scorer = self.engine.batch_evaluator
        chunks = scorer.evaluate_chunks(self.batch, ResultDetail.STRONGEST_RULES)
        return np.concatenate(
            [scorer.rule_ids[chunk.block_results[-1].deciding_rules] for chunk in chunks]
        )


def find_decision_changes(
    old: Engine,
    new: Engine,
    frame: pd.DataFrame,
    changes: list[DeclarationChange],
    target: str | None,
    **read_options: Any,
) -> tuple[DecisionChanges, list[DeclarationChange]]:
    """Return the changed decisions, and `changes` with the number that each rule affects."""
    with _name_rule_file("old"):
        before, old_metric, old_score = _predict_and_score(old, frame, target, read_options)
    with _name_rule_file("new"):
        after, new_metric, new_score = _predict_and_score(new, frame, target, read_options)
    rows = find_changed_rows(before, after)
    outputs = find_output_changes(before.outputs, after.outputs)
    changed_count = len(set((rows + 1).tolist()).union(*(output.rows for output in outputs)))
    before, after = before.take(rows), after.take(rows)
    transitions = _group_transitions(before, after, rows) if rows.size else ()
    result = DecisionChanges(
        len(frame), rows.size, transitions, outputs=outputs, changed=changed_count
    )
    if old_metric == new_metric:
        result = replace(result, measure=old_metric, old_score=old_score, new_score=new_score)
    return result, _attribute_changes(changes, before, after)


def find_changed_rows(before: BatchPredictions, after: BatchPredictions) -> Array:
    return np.flatnonzero(mask_differences(before.labels, after.labels, RELATIVE_TOLERANCE))


@contextmanager
def _name_rule_file(version: str) -> Iterator[None]:
    """Add to a `RecordError` which file, "old" or "new", rejected the row."""
    try:
        yield
    except RecordError as error:
        error.message += f" (rejected by the {version} rule file)"
        raise


def _predict_and_score(
    engine: Engine, frame: pd.DataFrame, target: str | None, read_options: dict[str, Any]
) -> tuple[BatchPredictions, str | None, float | None]:
    """Return the predictions and, if the table has labels, a metric's name and value."""
    frame, blocks = read_labeled_frame(engine.ruleset, frame, target, (), False, **read_options)
    predictions = BatchPredictions.compute(engine, frame)
    if engine.ruleset.answer.name not in blocks:
        return predictions, None, None
    table = encode_labeled_data(engine, frame, engine.ruleset.answer.name)
    if not (weights := table.weights).any():
        return predictions, None, None
    if table.block.type.is_discrete:
        expected = np.array([*table.block.type.values, *[object()] * 2], object)[table.y_true]
        correct = weights[predictions.labels == expected].sum()
        return predictions, "accuracy", safe_divide(correct, weights.sum())
    mask = (weights > 0) & ~np.isnan(predictions.labels)
    errors = abs(predictions.labels - table.y_true)[mask] * weights[mask]
    return predictions, "mae", safe_divide(errors.sum(), weights[mask].sum())


def _group_transitions(
    before: BatchPredictions, after: BatchPredictions, rows: Array
) -> tuple[DecisionTransition, ...]:
    """`before` and `after` hold only the changed `rows`."""
    is_numeric = before.is_numeric and after.is_numeric
    labels = to_object_array(before.labels), to_object_array(after.labels)
    rules = before.rules, after.rules
    kinds = map(pd.isna, labels) if is_numeric else labels
    keys = {n: pd.factorize(column)[0] for n, column in enumerate([*kinds, *rules])}
    groups = pd.DataFrame(keys).groupby(list(keys)).indices.values()

    def build_transition(indices: Any) -> DecisionTransition:
        first = indices[0]
        old, new = (
            float(side[indices].mean()) if is_numeric and side[first] is not None else side[first]
            for side in labels
        )
        old_rule, new_rule = (side[first] for side in rules)
        return DecisionTransition(old, new, old_rule, new_rule, tuple((rows[indices] + 1).tolist()))

    return tuple(sorted(map(build_transition, groups), key=lambda t: (-len(t.rows), t.rows[0])))


def _attribute_changes(
    changes: list[DeclarationChange], before: BatchPredictions, after: BatchPredictions
) -> list[DeclarationChange]:
    candidates = [c for c in changes if c.what in ("rule", "policy") and c.can_flip]
    indexed = list(enumerate(candidates))
    old = _index_changes(before, {(c.within, c.old_name): n for n, c in indexed})
    new = _index_changes(after, {(c.within, c.name): n for n, c in indexed if c.how != "removed"})
    counts, flipped = np.zeros(len(candidates), int), before.batch.row_count
    for start in range(0, flipped if candidates else 0, _CHUNK_SIZE):
        rows = np.arange(start, min(start + _CHUNK_SIZE, flipped))
        mask = np.zeros((len(candidates) + 1, rows.size), bool)
        _mark_contributions(mask, before.take(rows), old)
        _mark_contributions(mask, after.take(rows), new)
        counts += np.count_nonzero(mask[:-1], axis=1)
    flips = dict(zip(candidates, counts.tolist(), strict=True))
    return [replace(change, flips=flips.get(change)) for change in changes]


def _index_changes(
    predictions: BatchPredictions, indices: dict[tuple[str | None, str | None], int]
) -> list[Array]:
    """For each block and outcome, the index of its rule's change, or -1."""
    return [
        np.array([indices.get((s.block.name, rule.id), -1) if rule else -1 for rule in s.outcomes])
        for s in predictions.engine.batch_evaluator.blocks
    ]


def _mark_contributions(
    mask: Array, predictions: BatchPredictions, change_indices: list[Array]
) -> None:
    """Set `mask[change, row]` where the change's rule contributes to the row's decision."""
    scorer = predictions.engine.batch_evaluator
    for chunk in scorer.evaluate_chunks(predictions.batch):
        for index, block in enumerate(scorer.blocks):
            outcomes, rows, _ = block.gather_contributions(chunk.block_results[index])
            mask[change_indices[index][outcomes], rows + chunk.rows.start] = True
