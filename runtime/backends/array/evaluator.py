"""Evaluate a rule file on a batch, in cache-sized chunks, and assemble the results."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, cast

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError
from rulewright.ruleset.ir.expansion import expand_expression
from rulewright.ruleset.ir.program import Output, find_scorecard
from rulewright.runtime.backends.array.activations import Activations
from rulewright.runtime.backends.array.blocks import (
    BatchBlockEvaluator,
    BlockResults,
    ChunkState,
    ResultDetail,
)
from rulewright.runtime.backends.array.columns import EncodedBatch, get_slot_dtype, parse_batch
from rulewright.runtime.backends.array.outputs import (
    decode_collection,
    decode_column,
    iterate_notes,
)
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram
from rulewright.runtime.backends.scalar.evaluator import RecordEvaluator

_VALUES_PER_CHUNK = 4_000_000
_ROWS_PER_CHUNK = 64_000  # Not a power of two, which would cause cache conflict misses.


class EvaluatedChunk(NamedTuple):
    rows: slice
    slots: list[Array]  # The inputs, then each block's results.
    block_results: list[BlockResults]


class BatchEvaluator:
    def __init__(self, record_evaluator: RecordEvaluator) -> None:
        self.record_evaluator = record_evaluator
        program, last_block = record_evaluator.program, record_evaluator.program.blocks[-1]
        self.blocks = [
            BatchBlockEvaluator(b, program.epilogue if b is last_block else ())
            for b in program.blocks
        ]
        self.classes = tuple(last_block.hit_policy.codes)
        self.rule_ids = np.array([rule and rule.id for rule in self.blocks[-1].outcomes], object)
        # The negative codes MISSING and UNSEEN index from the end.
        self.label_objects = np.array([*self.classes, None, None], object)
        self._label = next(o for o in program.outputs if o.name == last_block.block.name)
        self.scorecard_index = find_scorecard(record_evaluator.ruleset)

    def parse_batch(self, frame: Any) -> EncodedBatch:
        return parse_batch(self.record_evaluator, frame)

    def evaluate_chunks(
        self, batch: EncodedBatch, detail: ResultDetail = ResultDetail.NONE, array_count: int = 1
    ) -> Iterator[EvaluatedChunk]:
        """`array_count` is the number of arrays per chunk that the caller will keep live."""
        array_count = max(1, array_count, *(block.live_array_count for block in self.blocks))
        chunk_size = min(_ROWS_PER_CHUNK, max(1000, _VALUES_PER_CHUNK // array_count))
        inputs = self.record_evaluator.ruleset.inputs
        for start in range(0, batch.row_count, chunk_size):
            rows = slice(start, min(start + chunk_size, batch.row_count))
            slots: list[Any] = [
                column[rows]
                if declaration.type.is_discrete or declaration.type.kind == "text"
                else np.ascontiguousarray(column[rows], float)
                for declaration, column in zip(inputs, batch.slots, strict=True)
            ]
            slots += [None] * (len(self.record_evaluator.program.names) - len(slots))
            state = ChunkState(slots, rows.stop - start, batch.row_count)
            yield EvaluatedChunk(
                rows, slots, [block.decide(state, detail) for block in self.blocks]
            )

    def reevaluate_chunk(
        self, chunk: EvaluatedChunk, recounted_index: int, detail: ResultDetail, batch_size: int
    ) -> EvaluatedChunk:
        """`chunk` is from these rules before the block at `recounted_index` was recounted.

        A recount changes no condition, so the activations up to that block are reused.
        """
        slots: list[Any] = chunk.slots[: len(self.record_evaluator.ruleset.inputs)]
        slots += [None] * (len(self.record_evaluator.program.names) - len(slots))
        state = ChunkState(slots, chunk.rows.stop - chunk.rows.start, batch_size)
        known = [results.activations for results in chunk.block_results[: recounted_index + 1]]
        results = [b.decide(state, detail, a) for b, a in zip_longest(self.blocks, known)]
        return EvaluatedChunk(chunk.rows, slots, results)

    def compute_results(self, batch: EncodedBatch) -> Array:
        """The class codes or numbers of the last block."""
        chunk_results = [chunk.block_results[-1].results for chunk in self.evaluate_chunks(batch)]
        return np.concatenate([self.blocks[-1].results[:0], *chunk_results])

    def predict_labels(self, frame: Any) -> Array:
        batch = self.parse_batch(frame)
        return self.compute_outputs(batch, [self._label.name])[self._label.name]

    def compute_outputs(self, batch: EncodedBatch, names: Container[str]) -> dict[str, Array]:
        """Those outputs, without the confidences, rules and notes of `decide_batch`."""
        return self.decode_outputs(self.evaluate_chunks(batch), names)

    def decode_outputs(
        self, chunks: Iterable[EvaluatedChunk], names: Container[str]
    ) -> dict[str, Array]:
        outputs = [o for o in self.record_evaluator.program.outputs if o.name in names]
        rows = [[_select_output(o, chunk) for o in outputs] for chunk in chunks]
        return {o.name: _join_output(o, [row[n] for row in rows]) for n, o in enumerate(outputs)}

    def predict_probabilities(self, frame: Any, block_index: int = -1) -> Array:
        if not self.classes:
            message = "these rules give no single class, and so no class probabilities"
            raise OptionError(message, code="no-class-probabilities")
        return self.compute_probabilities(self.parse_batch(frame), block_index)

    def compute_probabilities(self, batch: EncodedBatch, block_index: int = -1) -> Array:
        class_count = len(self.blocks[block_index].block.type.values)
        probabilities = np.empty((batch.row_count, class_count))
        for chunk in self.evaluate_chunks(batch, ResultDetail.PROBABILITIES):
            probabilities[chunk.rows] = chunk.block_results[block_index].probabilities
        return probabilities

    @np.errstate(all="ignore")
    def compute_scores(self, chunk: EvaluatedChunk) -> Array:
        """`points(block)` of the block at `scorecard_index`; NaN where it was not scored."""
        scores: Array = next(self._score_program(chunk.slots))
        return scores

    @cached_property
    def _score_program(self) -> VectorProgram:
        points = self.blocks[cast(int, self.scorecard_index)].program.lower_points(None)
        # A `VectorProgram` shares subexpressions itself, so none needs a variable.
        return VectorProgram([expand_expression(points, lambda node: cast(Any, node))])

    def decide_batch(self, batch: EncodedBatch) -> dict[str, Any]:
        program = self.record_evaluator.program
        scores = None if self.scorecard_index is None else np.empty(batch.row_count)
        confidence = np.full(batch.row_count, np.nan)
        rules, notes = np.empty(batch.row_count, object), np.full(batch.row_count, "", object)
        parts: list[list[Array]] = [[] for _ in program.outputs]
        for rows, texts in batch.unseen:
            _append_notes(notes, rows, texts)
        for chunk in self.evaluate_chunks(batch, ResultDetail.ALL):
            codes, deciding_rules, probabilities, _ = chunk.block_results[-1]
            rules[chunk.rows] = self.rule_ids[deciding_rules]
            if self.classes and probabilities is not None:
                confidence[chunk.rows] = probabilities[np.arange(codes.size), codes.clip(0)]
            if scores is not None:
                scores[chunk.rows] = self.compute_scores(chunk)
            for output, own_parts in zip(program.outputs, parts, strict=True):
                own_parts.append(_select_output(output, chunk))
            for evaluator, results in zip(self.blocks, chunk.block_results, strict=True):
                for rows, note in iterate_notes(program.lowering, evaluator, results, chunk.slots):
                    _append_notes(notes[chunk.rows], rows, note)
        outputs = {o.name: _join_output(o, p) for o, p in zip(program.outputs, parts, strict=True)}
        label = outputs[self._label.name]
        return {
            "label": label,
            "confidence": confidence,
            "rule": rules,
            "notes": notes,
            "outputs": outputs,
            **({} if scores is None else {"score": scores}),
        }


def _select_output(output: Output, chunk: EvaluatedChunk) -> Array:
    slot = chunk.slots[output.variable.slot]
    if output.block_index is None:
        return slot
    return decode_collection(
        output.values, cast(Activations, chunk.block_results[output.block_index].activations), slot
    )


def _join_output(output: Output, parts: list[Array]) -> Array:
    if output.block_index is not None:
        return np.concatenate([np.empty(0, object), *parts])
    slot = np.concatenate(parts) if parts else np.empty(0, get_slot_dtype(output.type))
    return decode_column(output.type, slot)


def _append_notes(notes: Array, rows: Array, texts: Array | str) -> None:
    notes[rows] = np.where(notes[rows] == "", "", notes[rows] + "; ") + texts
