"""Read a table for a rule file, with the labels of one of its blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.evaluate.recorded import get_sketch_columns
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, RecordError, format_suggestion, quote_value
from rulewright.core.value_parsing import MISSING, UNSEEN
from rulewright.data.locale_detection import LocaleDetector, sample_present_values
from rulewright.data.partitions import (
    collect_partitions,
    is_partitioned,
    select_columns,
    to_dask_frame,
)
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.reading import read_for, read_required_columns
from rulewright.data.schema import BALANCED
from rulewright.ruleset.ast import (
    NUMBER,
    Block,
    Call,
    Comparison,
    Condition,
    Group,
    Input,
    Name,
    RuleSet,
)
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.backends.array.columns import EncodedBatch, parse_batch, parse_column


@dataclass(frozen=True, eq=False)
class LabeledData:
    engine: Engine
    block: Block
    batch: EncodedBatch
    y_true: Array  # Numbers, or class codes; `len(classes)` is an undeclared class.
    weights: Array  # 0 for a row without a label.
    balanced: bool  # The file's statistics use balanced class weights.
    notes: tuple[str, ...]

    @property
    def block_index(self) -> int:
        return self.engine.ruleset.blocks.index(self.block)


def read_used_columns(
    rulesets: Sequence[RuleSet], data: Any, extra_columns: Sequence[str | None], **read_options: Any
) -> pd.DataFrame:
    """Of a file or partitioned table, read only `extra_columns` and those that the rules use."""
    sketch_columns = [name for ruleset in rulesets for name in get_sketch_columns(ruleset)]
    extra_columns = [*extra_columns, *sketch_columns]
    if is_partitioned(data):
        inputs = dict.fromkeys(i.name for ruleset in rulesets for i in ruleset.inputs)
        outputs = [output.name for ruleset in rulesets for output in ruleset.outputs]
        weights = [dict(ruleset.compiled).get("weight") for ruleset in rulesets]
        optional = filter(None, [*outputs, *weights, *extra_columns])
        data = collect_partitions(
            select_columns(to_dask_frame(data, read_options), [*inputs], optional)
        )
    return read_required_columns(rulesets, data, extra_columns, **read_options)


def read_labeled_frame(
    ruleset: RuleSet,
    data: Any,
    target: str | None = None,
    by: Sequence[str] = (),
    required: bool = True,
    /,
    **read_options: Any,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table, and the names of the blocks that have a label column in it.

    `target` names an output, or the label column of the last block. The columns in `by` are read
    too. A block decided `by collect` has no label. Raises if `required` and no block has labels.
    """
    frame = read_used_columns([ruleset], data, [target, *by], **read_options)
    blocks = [block.name for block in ruleset.blocks if not get_hit_policy(block).is_collecting]
    if target is not None:
        ((name, column),) = select_output_columns(ruleset, frame, target).items()
        frame = frame.copy(deep=False)
        frame[name] = column
        blocks = [name] if name in blocks else []
    frame = read_for(ruleset, frame, **read_options)
    blocks = [name for name in blocks if name in frame]
    if required and not blocks:
        raise build_no_labels_error(ruleset, frame, target)
    return frame, blocks


def select_output_columns(
    ruleset: RuleSet, frame: pd.DataFrame, target: str | None
) -> dict[str, pd.Series[Any]]:
    """The column of each output that has one, or only that of `target`."""
    names = [output.name for output in ruleset.outputs]
    if target is not None:
        hint = "the target is the column that has the labels."
        (key,) = input_parsing.match_keys([target], frame.columns, "column", hint)
        return {target if target in names else _select_block(ruleset, frame[key]).name: frame[key]}
    input_names = {declaration.name for declaration in ruleset.inputs}
    keys = [key for key in frame.columns if key not in input_names]
    folded = {input_parsing.normalize_text(key) for key in keys if key not in names}
    names = [name for name in names if name in keys or input_parsing.normalize_text(name) in folded]
    matched_keys = input_parsing.match_keys(names, keys, "column")
    return {name: frame[key] for name, key in zip(names, matched_keys, strict=True)}


def _select_block(ruleset: RuleSet, labels: pd.Series[Any]) -> Block:
    """The last block, unless it is a cut-off and `labels` are classes of the block it reads."""
    answer = ruleset.answer
    source = find_scoring_block(ruleset, answer)
    if source is None or set(source.type.values) == set(answer.type.values):
        return answer
    parse = input_parsing.create_input_parser(Input(source.name, source.type))
    codes = [parse(label) for label in sample_present_values(labels)]
    return source if codes and UNSEEN not in codes else answer


def find_scoring_block(ruleset: RuleSet, block: Block) -> Block | None:
    """The last earlier block of classes whose `probability` or `points` `block` depends on."""
    dependencies = ruleset.find_dependencies([block.name])
    nodes = [
        *(d.expression for d in ruleset.definitions if d.name in dependencies),
        *(c for b in ruleset.blocks if b.name in dependencies for c in b.conditions.values()),
    ]
    names = {name for node in nodes for name in _list_scored_names(node)}
    return next((b for b in ruleset.blocks[::-1] if b.name in names and b.type.is_discrete), None)


def _list_scored_names(node: object) -> tuple[str, ...]:
    children: Iterable[object] = ()
    match node:
        case Call("probability" | "points", (Name(name), *_)):
            return (name,)
        case Call():
            children = node.arguments
        case Condition():
            children = [node.test]
        case Comparison():
            children = node.left, node.right
        case Group():
            children = node.conditions
    return tuple(name for child in children for name in _list_scored_names(child))


def build_no_labels_error(ruleset: RuleSet, frame: pd.DataFrame, target: str | None) -> DataError:
    if names := list(select_output_columns(ruleset, frame, target)):
        message = f"{quote_value(names[-1])} is not the label of a block, so it cannot be counted"
        hint = "give a column for the first result of a block that is not decided by collect."
        return DataError(message, hint, code="invalid-target")
    name = ruleset.answer.name
    hint = format_suggestion(name, frame.columns) or "name the label column with --target."
    message = f"there is no column {quote_value(name)} with labels"
    return DataError(message, hint, code="unknown-column")


def encode_labeled_data(engine: Engine, frame: pd.DataFrame, name: str) -> LabeledData:
    """Encode `frame`, from `read_labeled_frame`, for the block `name`, weighted as in training."""
    block = next(block for block in engine.ruleset.blocks if block.name == name)
    declaration = Input(name, block.type)
    y_true = parse_column(declaration, input_parsing.create_input_parser(declaration), frame[name])
    has_label = y_true != MISSING if block.type.is_discrete else np.isfinite(y_true)
    weight = dict(engine.ruleset.compiled).get("weight")
    balanced = weight == BALANCED and BALANCED not in frame
    weights, notes = _read_weights(frame, None if balanced else weight)
    notes += [note for note in SourceMetadata.from_frame(frame).notes if "audit log" in note]
    if missing_count := np.count_nonzero(~has_label):
        notes.append(f"Rows left out because {quote_value(name)} is missing: {missing_count:,}.")
    if block.type.is_discrete and (unseen := y_true == UNSEEN).any():
        example = quote_value(frame[name].iloc[int(unseen.argmax())])
        if not (y_true >= 0).any():
            hint = format_suggestion(example, block.type.values, "The classes are")
            message = f"no label, such as {example}, is a class of the rules"
            raise DataError(message, hint, code="invalid-target")
        notes.append(f"Rows of a class that the rules lack, such as {example}: {unseen.sum():,}.")
        y_true = np.where(unseen, len(block.type.values), y_true)
    batch = parse_batch(engine.record_evaluator, frame)
    notes += [f"{texts[0]}. Rows with such values: {len(rows):,}." for rows, texts in batch.unseen]
    y_true = np.where(has_label, y_true, 0).astype(np.intp if block.type.is_discrete else float)
    return LabeledData(engine, block, batch, y_true, weights * has_label, balanced, tuple(notes))


def _read_weights(frame: pd.DataFrame, name: object) -> tuple[Array, list[str]]:
    if name is None:
        return np.ones(len(frame)), []
    key = input_parsing.normalize_text(name)
    column = next((c for c in frame.columns if input_parsing.normalize_text(c) == key), None)
    if column is None:
        return np.ones(len(frame)), [
            f"There is no weight column {quote_value(name)}: rows count alike."
        ]
    weights = LocaleDetector(frame, ReadOptions()).parse_column(
        Input(str(name), NUMBER), frame[column]
    )
    if (is_invalid := (weights < 0) | np.isinf(weights)).any():
        row = int(is_invalid.argmax()) + 1
        message = f"invalid weight {quote_value(name)}: expected a finite number of at least 0"
        raise RecordError(message, code="invalid-weight", column=str(name), row=row)
    return np.nan_to_num(weights), [f"Rows are weighted by {quote_value(name)}."]
