"""Measure how a learned block changes when it is learned again on subsamples of its table."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rulewright.api.cross_validate import map_parallel
from rulewright.api.merge.merge import get_terms_by_input
from rulewright.api.train.job import TrainingJob
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, quote_value
from rulewright.data.dataset import BALANCED, Dataset, assign_stratified_folds
from rulewright.data.read_options import ReadOptions
from rulewright.data.reading import read_table
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.progress import track_progress
from rulewright.induce.registry import get_option_names
from rulewright.induce.statistics import find_batch_activations
from rulewright.ruleset.ast import Block, Input, RuleSet
from rulewright.ruleset.natural_language import describe_count, describe_percent
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import parse_batch
from rulewright.runtime.engine import check_engine_type

_FOLD_COUNT = 10  # Each resample drops one fold.
_MIN_OVERLAP = 0.8  # The Jaccard index of the rows of two rules that count as the same rule.
_MIN_DEGREE = 0.5  # At which a fuzzy rule counts as covering a row.
_MAX_SHIFT = 0.5  # In standard deviations of a numeric target. A larger change is a flip.
_MAX_COMPARED_ROWS = 20_000
_MAX_RESAMPLES = 1_000


class RuleStability(NamedTuple):
    """Both rates are `None` for a rule that covers no row."""

    rows: int  # The compared rows that it covers.
    recurrence: float | None  # The fraction of resamples with a rule on nearly the same rows.
    flip_rate: float | None  # The mean fraction of its rows whose decision changes.


@dataclass(frozen=True, repr=False)
class Stability:
    block: str
    resamples: int
    flip_rate: float
    rules: dict[str, RuleStability]  # By rule id.

    def __repr__(self) -> str:
        lines = [
            f"{describe_percent(self.flip_rate)} of decisions flip when a tenth of the rows is"
            f" dropped, over {describe_count(self.resamples, 'resample')}."
        ]
        width = max(map(len, self.rules), default=0)
        for rule_id, (_, recurrence, flip_rate) in self.rules.items():
            text = "covers no row"
            if recurrence is not None:
                text = f"recurs in {recurrence:4.0%}, and {flip_rate:.1%} of its rows flip"
            lines.append(f"  {rule_id:<{width}}  {text}")
        return "\n".join(lines)


class _Decisions(NamedTuple):
    labels: Array
    coverage: Any  # A sparse (rules, rows) matrix of 0 and 1.


def measure_stability(
    engine: Engine, data: Any, *, resamples: int = 10, **options: Any
) -> Stability:
    """Learn the rules again `resamples` times, each without a tenth of `data`, and compare.

    `data` is the training table. The compile options are those that the file records, unless
    `options` override them. Without `ignore`, only the columns that the file names are used.
    """
    check_engine_type(engine)
    if not isinstance(resamples, Integral) or not 1 <= resamples <= _MAX_RESAMPLES:
        problem = f"expected an integer from 1 to {_MAX_RESAMPLES}, got {quote_value(resamples)}"
        raise OptionError(f"invalid resamples: {problem}", code="invalid-option")
    block = _find_learned_block(engine.ruleset, options.pop("target", None))
    job = _create_job(engine, block, data, options)
    dataset, rng = job.prepared_data.dataset, np.random.default_rng(job.config.seed)
    if len(dataset) < _FOLD_COUNT:
        message = f"stability needs at least {_FOLD_COUNT} labeled rows, got {len(dataset)}"
        raise DataError(message, code="too-few-rows")
    compared = dataset.take(np.sort(rng.permutation(len(dataset))[:_MAX_COMPARED_ROWS]))
    original = _decide_rows(_isolate_block(engine.ruleset, block, dataset), compared)
    partitions = [
        assign_stratified_folds(dataset.target.values, _FOLD_COUNT, rng)
        for _ in range(0, resamples, _FOLD_COUNT)
    ]

    def compare_resample(index: int) -> tuple[Array, Array]:
        training = dataset.take(partitions[index // _FOLD_COUNT] != index % _FOLD_COUNT)
        relearned = _decide_rows(learn_ruleset(training, job.config, labels_only=True), compared)
        flips = _find_flips(original.labels, relearned.labels, dataset)
        return flips, _find_recurring_rules(original.coverage, relearned.coverage)

    with map_parallel(compare_resample, range(resamples)) as runs:
        results = [next(runs) for _ in track_progress(range(resamples), "Resampling")]
    flips, recurrences = (np.mean(part, axis=0) for part in zip(*results, strict=True))
    columns = original.coverage.sum(axis=1), recurrences, original.coverage @ flips
    rules = {
        rule.id: RuleStability(int(rows), float(recurrence), float(flipped / rows))
        if rows
        else RuleStability(0, None, None)
        for rule, rows, recurrence, flipped in zip(block.all_rules, *columns, strict=True)
    }
    return Stability(block.name, int(resamples), float(flips.mean()), rules)


def _find_learned_block(ruleset: RuleSet, target: str | None) -> Block:
    """The last counted block, or the one named `target`, without its policies."""
    blocks = [b for b in ruleset.blocks if (b.name == target if target else b.counted)]
    if not blocks or "method" not in dict(ruleset.compiled):
        name = f" named {quote_value(target)}" if target else ""
        hint = "stability applies to a file that compile wrote."
        raise DataError(f"the file has no learned block{name}", hint, code="unsupported-block")
    return replace(blocks[-1], policies=())


def _create_job(engine: Engine, block: Block, data: Any, options: dict[str, Any]) -> TrainingJob:
    """`keep` supplies the file's definitions, terms and costs."""
    header, ruleset = dict(engine.ruleset.compiled), engine.ruleset
    method = options.get("method", header["method"])
    read_options = {f.name: options[f.name] for f in fields(ReadOptions) if f.name in options}
    frame = read_table(data, **read_options)
    recorded: dict[str, Any] = {}
    for name in (
        *(f.name for f in fields(TrainingConfig)),
        *get_option_names(method),
        "target_bins",
    ):
        if name in header and (name, header[name]) != ("terms", "given"):
            recorded[name] = _parse_setting(header[name])
    if (weight := header.get("weight")) == BALANCED or weight in frame:
        recorded["weight"] = weight
    types = {name: t for name, t in ruleset.types.items() if name in frame}
    if "target_bins" in recorded:
        types.pop(block.name, None)
    named = {*ruleset.types, *(dropped.column for dropped in ruleset.dropped), weight}
    recorded["ignore"] = [name for name in frame.columns if name not in named]
    recorded["categorical"] = [name for name, t in types.items() if t.kind == "category"]
    recorded["ordered"] = {name: t.values for name, t in types.items() if t.kind == "ordered"}
    return TrainingJob.from_options(frame, block.name, **{**recorded, **options, "keep": engine})


def _parse_setting(value: object) -> object:
    """The header has collections as JSON text, and may have an integer as a float."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _isolate_block(ruleset: RuleSet, block: Block, dataset: Dataset) -> RuleSet:
    """A file of `block` alone, in which definitions are inputs, as they are in `dataset`."""
    if absent := block.names - {variable.name for variable in dataset.inputs}:
        message = f"the rules test {quote_value(min(absent))}, which is not a column in use"
        raise DataError(message, "give the training table.", code="missing-column")
    terms = get_terms_by_input(ruleset)
    inputs = [
        Input(name, replace(t, low=None, high=None), terms=terms.get(name, ()), optional=True)
        for name, t in ruleset.types.items()
        if name in block.names
    ]
    return RuleSet(ruleset.name, tuple(inputs), (block,), format=ruleset.format)


def _decide_rows(ruleset: RuleSet, dataset: Dataset) -> _Decisions:
    engine, columns = Engine(ruleset), dataset.to_batch()
    batch = parse_batch(engine.record_evaluator, columns)
    rules, rows, degrees = find_batch_activations(engine, batch)
    shape = len(ruleset.answer.all_rules), len(dataset)
    coverage = sparse.csr_array((1.0 * (degrees >= _MIN_DEGREE), (rules, rows)), shape)
    return _Decisions(np.asarray(engine.predict_batch(columns)), coverage)


def _find_flips(before: Array, after: Array, dataset: Dataset) -> Array:
    if dataset.target.type.is_discrete:
        return np.asarray(before != after)
    shifts = np.abs(before.astype(float) - after.astype(float))
    return np.asarray(~(shifts <= _MAX_SHIFT * dataset.target.values.std()))


def _find_recurring_rules(before: Any, after: Any) -> Array:
    """Whether each row of the coverage `before` nearly equals some row of `after`."""
    shared = (before @ after.T).toarray()
    unions = before.sum(axis=1)[:, None] + after.sum(axis=1) - shared
    return np.asarray((shared >= _MIN_OVERLAP * unions).any(axis=1))
