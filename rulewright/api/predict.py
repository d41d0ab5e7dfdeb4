"""Predict the rows of a file in chunks, in constant memory."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulewright.api.output_columns import create_output_column
from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError
from rulewright.data.files import TableFile
from rulewright.data.locale_detection import LocaleDetector
from rulewright.data.read_options import ReadOptions, SourceMetadata
from rulewright.data.readers.sheet import RawTable
from rulewright.data.reading import (
    normalize_frame,
    parse_declared_columns,
    parse_read_options,
    read_table,
)
from rulewright.ruleset.ast import Input
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.engine import check_engine_type


class PredictionChunk(NamedTuple):
    """Both frames start with the input columns, unchanged."""

    predictions: pd.DataFrame
    rejected: pd.DataFrame
    undecided_count: int
    note_count: int


class Predictor:
    """An invalid row raises, unless `reject_invalid` collects it in the chunk's `rejected`."""

    def __init__(
        self, engine: Engine, table: TableFile, read_options: ReadOptions, reject_invalid: bool
    ) -> None:
        self.engine, self.read_options, self.reject_invalid = engine, read_options, reject_invalid
        self.keys = input_parsing.match_keys(
            engine.record_evaluator.input_names, table.column_names, "column"
        )
        self.malformed = table.raw_table.malformed_rows
        self.malformed.is_tolerated = reject_invalid
        frames = iter(table)
        first = next(frames)
        self.frames = chain([first], frames)
        self.locale_detector = LocaleDetector(
            normalize_frame(first, read_options), read_options, engine.ruleset
        )

    def iter_chunks(self, probabilities: bool, reasons: int = 0) -> Iterator[PredictionChunk]:
        row_offset = 0
        for frame in self.frames:
            try:
                yield self._predict_chunk(frame, row_offset, probabilities, reasons)
            except RecordError as error:
                error.row = error.row and error.row + row_offset
                error.hint = error.hint or "fix the value, or divert such rows with --rejects."
                raise
            row_offset += len(frame)
        if self.malformed.messages:  # Malformed lines after the last row.
            yield self._predict_chunk(frame.iloc[:0], row_offset, probabilities, reasons)

    def _predict_chunk(
        self, frame: pd.DataFrame, row_offset: int, probabilities: bool, reasons: int
    ) -> PredictionChunk:
        inputs = normalize_frame(frame[self.keys], self.read_options)
        errors = self._validate_rows(inputs)
        is_invalid = errors != ""
        valid_inputs = inputs[~is_invalid] if is_invalid.any() else inputs
        results, undecided_count = self._predict_columns(valid_inputs, probabilities, reasons)
        # A malformed line has no row number or values; its message quotes it.
        line_errors, self.malformed.messages = self.malformed.messages, []
        rows = [*(np.flatnonzero(is_invalid) + row_offset + 1), *[None] * len(line_errors)]
        rejected = frame[is_invalid].reset_index(drop=True).reindex(range(len(rows)))
        messages = pd.array([*errors[is_invalid], *line_errors], "string")
        return PredictionChunk(
            _append_columns(frame[~is_invalid] if is_invalid.any() else frame, results),
            _append_columns(rejected, {"row": pd.array(rows, "Int64"), "problem": messages}),
            undecided_count=undecided_count,
            note_count=int(np.count_nonzero(results["notes"] != "")),
        )

    def _predict_columns(
        self, inputs: pd.DataFrame, probabilities: bool, reasons: int
    ) -> tuple[dict[str, Any], int]:
        """The result columns by name, and the number of rows without a decision."""
        engine, classes = self.engine, self.engine.batch_evaluator.classes
        typed = parse_declared_columns(engine.ruleset, inputs, self.locale_detector)
        decisions: dict[str, Any] = engine.decide_batch(typed, reasons)
        results = {
            f"predicted_{output.name}": create_output_column(
                output, decisions["outputs"][output.name]
            )
            for output in engine.record_evaluator.program.outputs
        }
        if classes:
            results["confidence"] = decisions["confidence"].round(6)
        if "score" in decisions:
            results["score"] = decisions["score"].round(6)
        if probabilities:
            columns = zip(classes, engine.predict_proba(typed).T.round(6), strict=True)
            results |= {f"probability_{label}": column for label, column in columns}
            results |= _compute_scoring_probabilities(engine, typed)
        results["rule"] = decisions["rule"]
        results |= {k: pd.array(v, "string") for k, v in decisions.items() if "reason_" in k}
        results["notes"] = decisions["notes"]
        return results, int(pd.isna(decisions["label"]).sum())

    def _validate_rows(self, inputs: pd.DataFrame) -> Array:
        """The error message of each row; empty if it is valid, or without `reject_invalid`."""
        errors = np.full(len(inputs), "", object)
        if not self.reject_invalid:
            return errors
        for declaration, key in zip(self.engine.ruleset.inputs, self.keys, strict=True):
            for row, message in self._iter_errors(declaration, inputs[key]):
                errors[row] = f"{errors[row]}; {message}".removeprefix("; ")
        return errors

    def _iter_errors(self, declaration: Input, column: pd.Series[Any]) -> Iterator[tuple[int, str]]:
        parse = self.locale_detector.create_value_parser(
            declaration, column
        )  # An ambiguous locale is not a row error.
        with suppress(RecordError):
            self.locale_detector.parse_column(declaration, column)
            return
        for row, raw_value in enumerate(column.tolist()):
            try:
                parse(raw_value)
            except RecordError as error:
                yield row, error.message


def _compute_scoring_probabilities(engine: Engine, frame: pd.DataFrame) -> dict[str, Array]:
    """The probabilities of the block that a cut-off reads, since the cut-off's own are 0 or 1."""
    from rulewright.api.evaluate.labeled_data import find_scoring_block

    ruleset, evaluator = engine.ruleset, engine.batch_evaluator
    if (block := find_scoring_block(ruleset, ruleset.answer)) is None:
        return {}
    columns = evaluator.predict_probabilities(frame, ruleset.blocks.index(block)).T.round(6)
    names = [f"probability_{block.name}_{label}" for label in block.type.values]
    return dict(zip(names, columns, strict=True))


def decide_frame(
    engine: Engine, data: Any, *, probabilities: bool = False, reasons: int = 0, **read_options: Any
) -> pd.DataFrame:
    """The columns that `predict` adds, as a DataFrame with the index of `data`.

    They are every output, the confidence, a scorecard's score, the deciding rule and the notes.
    `data` and `read_options` are those of `read_table`.
    """
    check_engine_type(engine)
    frame = read_table(data, **read_options)
    added = predict_frame(engine, frame, parse_read_options(read_options), probabilities, reasons)
    return added.set_axis(frame.index)


def predict_frame(
    engine: Engine,
    frame: pd.DataFrame,
    read_options: ReadOptions,
    probabilities: bool,
    reasons: int,
) -> pd.DataFrame:
    """The result columns for an in-memory table, with a default index."""
    chunks, metadata = [frame.reset_index(drop=True)], SourceMetadata.from_frame(frame)
    sheet = RawTable(list(map(str, frame.columns)), chunks, metadata)
    table = TableFile(sheet, read_options, "the table")
    try:
        predictor = Predictor(engine, table, read_options, reject_invalid=False)
        chunk = next(predictor.iter_chunks(probabilities, reasons))
    except RecordError as error:
        error.hint = "" if "--rejects" in error.hint else error.hint
        raise
    return chunk.predictions.iloc[:, frame.shape[1] :]


def _append_columns(frame: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
    """Append the columns `added`, adding a suffix to a name that is taken (ignoring case)."""
    columns, used_names = {}, {str(name).casefold() for name in frame}
    for name, values in added.items():
        candidates = chain([name], (f"{name}_{n}" for n in count(2)))
        unique = next(
            candidate for candidate in candidates if candidate.casefold() not in used_names
        )
        columns[unique] = values
        used_names.add(unique.casefold())
    return pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis="columns")
