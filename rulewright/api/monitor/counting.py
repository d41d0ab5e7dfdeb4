"""Accumulate histograms by period, whose size does not depend on the number of rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from rulewright.api.monitor.chunks import ParsedChunk, ParsedColumn, Status
from rulewright.api.monitor.stability import Binning, SystematicSample
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError
from rulewright.ruleset.ast import NUMBER
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.blocks import ResultDetail
from rulewright.runtime.backends.array.columns import EncodedBatch
from rulewright.runtime.backends.array.evaluator import EvaluatedChunk

MAX_PERIODS = 1000

# The keys are ("statuses", input), ("bins", input or score), ("rules", block), ("labels", 0), and
# ("rows", 0), which counts the accepted and the rejected rows.
type Histograms = dict[tuple[str, int], Array]


def describe_score(engine: Engine) -> str:
    """What `_compute_scores` gives, in the syntax of an expression where there is one."""
    evaluator, name = engine.batch_evaluator, engine.ruleset.answer.name
    if evaluator.scorecard_index is not None:
        return f"points({engine.ruleset.blocks[evaluator.scorecard_index].name})"
    if len(engine.classes) == 2:
        return f"probability({name}, {engine.classes[1]})"
    if evaluator.blocks[-1].program.hit_policy.is_collecting:
        return f"count({name})"
    return f"confidence of {name}" if engine.classes else name


def fit_binnings(engine: Engine, chunks: Iterable[ParsedChunk]) -> list[Binning]:
    """One for each input, and then one for the score."""
    types = [*(declaration.type for declaration in engine.ruleset.inputs), NUMBER]
    samples = [SystematicSample() for _ in types]
    for chunk in chunks:
        for sample, (values, statuses) in zip(samples, chunk.columns, strict=False):
            sample.add(values[np.isin(statuses, [Status.VALID, Status.OUT_OF_RANGE])])
        for _, evaluated in _evaluate_rows(engine, chunk):
            samples[-1].add(_compute_scores(engine, evaluated).values)
    return [Binning.from_sample(t, sample.values) for t, sample in zip(types, samples, strict=True)]


def count_by_period(
    engine: Engine, chunks: Iterable[ParsedChunk], binnings: Sequence[Binning]
) -> dict[str, Histograms]:
    """In order of period. Without `binnings`, no "bins" are counted."""
    totals: dict[str, Histograms] = {}
    for chunk in chunks:
        indices = np.flatnonzero(np.bincount(chunk.period_indices)).tolist()
        if len(totals.keys() | {chunk.periods[index] for index in indices}) > MAX_PERIODS:
            hint = "choose a longer period, or a column of dates."
            raise DataError(f"there are over {MAX_PERIODS:,} periods", hint, code="limit-exceeded")
        tables = _count_chunk(engine, chunk, binnings)
        for index in indices:
            histograms = {key: table[index] for key, table in tables.items()}
            period = chunk.periods[index]
            totals[period] = sum_histograms([totals.get(period, {}), histograms])
    return dict(sorted(totals.items(), key=lambda item: _get_sort_key(item[0])))


def sum_histograms(parts: Iterable[Histograms]) -> Histograms:
    total: Histograms = {}
    for part in parts:
        total |= {key: total.get(key, 0) + counts for key, counts in part.items()}
    return total


def _get_sort_key(period: str) -> tuple[int, str]:
    return len(period) if period.isdigit() else MAX_PERIODS, period


def _count_chunk(engine: Engine, chunk: ParsedChunk, binnings: Sequence[Binning]) -> Histograms:
    """Each histogram has the shape (periods, bins)."""
    tables: Histograms = {}

    def add(key: tuple[str, int], rows: Any, bins: Array, size: int, weights: Any = None) -> None:
        cells = chunk.period_indices[rows] * size + bins
        counts = np.bincount(cells, weights, len(chunk.periods) * size).reshape(-1, size)
        tables[key] = tables.get(key, 0) + counts

    add(("rows", 0), ..., _mark_rejected(chunk), 2)
    for index, column in enumerate(chunk.columns):
        add(("statuses", index), ..., column.statuses, len(Status))
        if binnings:
            add(
                ("bins", index), ..., binnings[index].assign_bins(column), binnings[index].bin_count
            )
    for rows, evaluated in _evaluate_rows(engine, chunk):
        for index, block in enumerate(engine.batch_evaluator.blocks):
            outcomes, positions, degrees = block.gather_contributions(
                evaluated.block_results[index]
            )
            add(("rules", index), rows[positions], outcomes, len(block.outcomes), degrees)
        results, size = evaluated.block_results[-1].results, len(engine.classes) or 1
        codes = np.where(results < 0, size, results) if engine.classes else np.isnan(results)
        add(("labels", 0), rows, codes, size + 1)  # The last bin has the rows without a decision.
        if binnings:
            bins = binnings[-1].assign_bins(_compute_scores(engine, evaluated))
            add(("bins", len(chunk.columns)), rows, bins, binnings[-1].bin_count)
    return tables


def _mark_rejected(chunk: ParsedChunk) -> Array:
    is_rejected = np.zeros(chunk.period_indices.size, bool)
    for column in chunk.columns:
        is_rejected |= column.statuses >= Status.OUT_OF_RANGE
    return is_rejected


def _evaluate_rows(engine: Engine, chunk: ParsedChunk) -> Iterator[tuple[Array, EvaluatedChunk]]:
    """The indices and results of the rows that the runtime accepts."""
    rows = np.flatnonzero(~_mark_rejected(chunk))
    batch = EncodedBatch(rows.size, [column.values[rows] for column in chunk.columns], [])
    detail = ResultDetail.PROBABILITIES if engine.classes else ResultDetail.NONE
    for evaluated in engine.batch_evaluator.evaluate_chunks(batch, detail):
        yield rows[evaluated.rows], evaluated


def _compute_scores(engine: Engine, chunk: EvaluatedChunk) -> ParsedColumn:
    scores, _, probabilities, _ = chunk.block_results[-1]
    if engine.batch_evaluator.scorecard_index is not None:
        scores = engine.batch_evaluator.compute_scores(chunk)
    elif probabilities is not None:
        codes = 1 if len(engine.classes) == 2 else scores.clip(0)
        # Rounded, since the last digit of a sum depends on the size of its chunk.
        scores = probabilities[np.arange(scores.size), codes].round(12)
    return ParsedColumn(scores, np.where(np.isnan(scores), Status.MISSING, Status.VALID))
