"""Choose cut-offs by one criterion, and report the bands that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.cutoff.bands import (
    ScoreSource,
    is_cutoff_block,
    upgrade_format,
    write_bands,
)
from rulewright.api.cutoff.strategy import StrategyTable
from rulewright.api.evaluate.labeled_data import encode_labeled_data, read_labeled_frame
from rulewright.api.formatting import (
    TextTable,
    format_label,
    format_percent,
    format_row_count,
    format_tables,
    to_json_data,
)
from rulewright.api.outcome_counts import record_outcome_counts, sample_row_indices
from rulewright.api.recount import parse_class_priors
from rulewright.core.errors import DataError, OptionError, format_suggestion, quote_value
from rulewright.core.value_parsing import CategoryEncoder, parse_number, parse_quantity
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.fixed_bins import to_list
from rulewright.induce.preprocessing.target import Costs, Target
from rulewright.ruleset.ast import Block, RuleSet, Value
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch
from rulewright.runtime.engine import check_engine_type

Criterion = float | Sequence[float] | None

_LABELS = {1: ("accept", "decline"), 2: ("accept", "refer", "decline")}
_RATE_TOLERANCE = 0.02  # A larger miss of the acceptance rate gets a note.


@dataclass(frozen=True)
class Band:
    label: str
    scores: str  # Such as ">= 560".
    rows: float
    share: float
    positive_rate: float | None  # `None` without labels, as is `positive_share`.
    positive_share: float | None  # Of all rows of the positive class.


@dataclass(frozen=True, repr=False)
class CutoffResult:
    engine: Engine
    score: str  # The expression that the cut-offs test.
    positive: Value
    thresholds: tuple[float, ...]
    bands: tuple[Band, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-serializable data."""
        fields = {key: value for key, value in vars(self).items() if key != "engine"}
        data: dict[str, Any] = to_json_data(fields | {"text": self.engine.text})
        return data

    def __repr__(self) -> str:
        positive = format_label(self.positive)
        header = ["band", "scores", "rows", "share", f"{positive} rate", f"share of all {positive}"]
        rows = [
            [band.label, band.scores, format_row_count(band.rows)]
            + [format_percent(x) for x in (band.share, band.positive_rate, band.positive_share)]
            for band in self.bands
        ]
        return format_tables([TextTable(f"Bands of {self.score}", header, rows, (0, 1))])


def choose_cutoff(
    engine: Engine,
    data: Any,
    target: str | None = None,
    *,
    acceptance_rate: Criterion = None,
    precision: Criterion = None,
    recall: Criterion = None,
    costs: Costs | None = None,
    refer_cost: float | None = None,
    threshold: Criterion = None,
    positive: Value | None = None,
    name: str = "decision",
    labels: Sequence[str] | None = None,
    **read_options: Any,
) -> CutoffResult:
    """Choose a cut-off on `data` by one criterion, and add it to the rules as the block `name`.

    One value gives accept and decline. Two give accept, refer and decline.

    acceptance_rate  The share of the rows to accept, as nearly as ties allow. It needs no labels
    precision        The least share of the positive class among the rows that are not accepted
    recall           The least share of the positive class that is not accepted
    costs            Minimize these, as {"bad": {"good": 5}} for accepting a bad
    refer_cost       With costs: the price of referring a row, which is then decided correctly
    threshold        The cut-off itself, in points or as the probability of the positive class
    positive         The class to decline: by default, the one that a points scorecard counts
                     against, or else the rarer one
    labels           The names of the bands, from best to worst
    """
    check_engine_type(engine)
    criteria = {"acceptance_rate": acceptance_rate, "precision": precision, "recall": recall}
    criterion, values = _parse_criterion(criteria | {"costs": costs, "threshold": threshold})
    if refer_cost is not None:
        refer_cost = _parse_refer_cost(refer_cost, criterion)
    labels = _parse_labels(labels, len(values) or 1 + (refer_cost is not None))
    ruleset = upgrade_format(engine.ruleset)
    block = _find_scored_block(ruleset, target)
    frame, labeled = read_labeled_frame(ruleset, data, target, (), False, **read_options)
    if target is not None and labeled:  # The column may have been read for a later block.
        frame = frame.assign(**{block.name: frame[labeled[0]]})
    source, table, batch, notes = _tabulate_strategy(Engine(ruleset), frame, block, positive)
    if criterion not in ("acceptance_rate", "threshold") and not table.goods[-1] * table.bads[-1]:
        message = (
            f"choosing by {criterion} needs labels of both classes of {quote_value(block.name)}"
        )
        raise DataError(message, "name the label column with --target.", code="no-labels")
    if criterion == "threshold":
        thresholds = sorted((source.sign * value for value in values), reverse=True)
        indices = list(map(table.find_by_threshold, thresholds))
    else:
        if costs is None:
            indices = sorted(map(getattr(table, f"find_by_{criterion}"), values))
        else:
            indices = table.find_by_cost(*_parse_error_costs(source, costs), refer_cost)
        thresholds = list(map(table.get_threshold, indices))
    for rate, index in zip(sorted(values), indices, strict=False):
        reached = table.rows[index] / table.rows[-1]
        if criterion == "acceptance_rate" and abs(reached - rate) > _RATE_TOLERANCE:
            notes.append(
                f"Tied scores or policies allow no rate nearer to {rate:.1%} than {reached:.1%}."
            )
    bands = _list_bands(source, table, labels, thresholds, indices)
    written = list(labels), list(thresholds)
    if len(thresholds) == 2 and thresholds[0] == thresholds[1]:  # Its rule could never fire.
        notes.append(f"Both cut-offs are equal, so there is no band {quote_value(labels[1])}.")
        del written[0][1], written[1][1], bands[1]
    reason = f"{criterion.replace('_', ' ')} {' and '.join(f'{v:g}' for v in values)}".strip()
    description = f"chosen by {reason} on {len(frame):,} rows."
    updated = write_bands(ruleset, source, str(name), *written, description)
    if updated.answer.name == str(name):
        updated = record_outcome_counts(Engine(updated), batch.take(sample_row_indices(len(frame))))
    cutoffs = tuple(source.sign * value + 0.0 for value in written[1])
    return CutoffResult(
        Engine(updated), str(source), source.positive, cutoffs, tuple(bands), tuple(notes)
    )


def _parse_criterion(criteria: dict[str, Any]) -> tuple[str, list[float]]:
    given = [name for name, value in criteria.items() if value is not None]
    if len(given) != 1:
        message = f"expected one of {', '.join(criteria)}; got {' and '.join(given) or 'none'}"
        raise OptionError(message, code="conflicting-options" if given else "invalid-option")
    (name,) = given
    if name == "costs":
        return name, []
    values = list(map(_parse_fraction, to_list(criteria[name])))
    low, high = (-1e100, 1e100) if name == "threshold" else (0, 1)
    if len(values) not in _LABELS or not all(low <= value <= high for value in values):
        expected = "one or two numbers" + " from 0 to 1" * (name != "threshold")
        actual = ",".join(map(str, to_list(criteria[name])))
        message = f"invalid {name}: expected {expected}, got {quote_value(actual)}"
        raise OptionError(message, code="invalid-option")
    return name, values


def _parse_fraction(value: object) -> float:
    """A number or a percentage, or NaN."""
    if isinstance(value, str) and (quantity := parse_quantity(value)) and quantity[1] == "%":
        return quantity[0] / 100
    return math.nan if (number := parse_number(value)) is None else number


def _parse_refer_cost(value: object, criterion: str) -> float:
    if criterion != "costs":
        raise OptionError("refer_cost applies only with costs", code="conflicting-options")
    if not 0 <= (cost := _parse_fraction(value)) <= 1e100:
        message = f"invalid refer_cost: expected a number of at least 0, got {quote_value(value)}"
        raise OptionError(message, code="invalid-option")
    return cost


def _parse_labels(labels: object, cutoff_count: int) -> list[str]:
    names = list(map(str, _LABELS[cutoff_count] if labels is None else to_list(labels)))
    if not len(names) == len(set(filter(str.strip, names))) == cutoff_count + 1:
        problem = f"expected {cutoff_count + 1} distinct names, got {quote_value(labels)}"
        raise OptionError(f"invalid labels: {problem}", code="invalid-option")
    return names


def _parse_error_costs(source: ScoreSource, costs: Costs) -> tuple[float, float]:
    """The costs of accepting a positive and of declining a negative, net of a correct decision."""
    block = source.block
    dataset = Dataset([], Variable(block.name, block.type, np.arange(2)))
    matrix = Target.from_dataset(dataset, costs).costs
    bad, good = map(block.type.values.index, (source.positive, source.negative))
    return matrix[bad, good] - matrix[bad, bad], matrix[good, bad] - matrix[good, good]


def _find_scored_block(ruleset: RuleSet, target: str | None) -> Block:
    """The block `target`; or else the last score of two classes, or the last block of two."""
    blocks = [
        block
        for block in ruleset.blocks
        if len(block.type.values) == 2
        and not is_cutoff_block(block)
        and not get_hit_policy(block).is_collecting
    ]
    if target in ruleset.types:
        blocks = [block for block in blocks if block.name == target]
    if not blocks:
        message = "a cut-off needs a block of two classes"
        raise OptionError(message, code="no-class-probabilities")
    return next((b for b in reversed(blocks) if get_hit_policy(b).is_additive), blocks[-1])


def _tabulate_strategy(
    engine: Engine, frame: pd.DataFrame, block: Block, positive: Value | None
) -> tuple[ScoreSource, StrategyTable, EncodedBatch, list[str]]:
    # Rows without a label count toward the acceptance rate, so they need their weights too.
    filled = frame.assign(**{block.name: np.full(len(frame), block.type.values[0], object)})
    population = encode_labeled_data(engine, filled, block.name)
    weights, by_class = population.weights, np.zeros((2, len(frame)))
    if block.name in frame:
        labeled = encode_labeled_data(engine, frame, block.name)
        by_class = labeled.weights * (labeled.y_true == np.arange(2)[:, None])
    if (priors := parse_class_priors(engine.ruleset)) and by_class.sum(axis=1).all():
        dataset = Dataset([], Variable(block.name, block.type, np.arange(2)), by_class.sum(axis=1))
        factors = Target.from_dataset(dataset, priors=priors).prior_weights[:, None]
        weights, by_class = weights + ((factors - 1) * by_class).sum(axis=0), by_class * factors
    source = ScoreSource.from_block(block, _find_positive(block, positive, by_class.sum(axis=1)))
    scores, notes = source.compute_scores(engine.ruleset, population.batch), [*population.notes]
    if undecided_count := np.isnan(scores).sum():
        notes.append(f"Rows left out because they get no decision: {undecided_count:,}.")
    if not (is_used := ~np.isnan(scores) & (weights > 0)).any():
        raise DataError("there is no row with a score", code="empty-table")
    bads, goods = by_class[:: -1 if block.type.values.index(source.positive) else 1, is_used]
    table = StrategyTable.from_rows(scores[is_used], weights[is_used], goods, bads)
    return source, table, population.batch, notes


def _find_positive(block: Block, positive: Value | None, class_weights: Any) -> Value:
    classes = block.type.values
    if positive is not None:
        if (code := CategoryEncoder(classes, ()).encode(positive)) < 0:
            message = f"invalid positive: expected a class, got {quote_value(positive)}"
            hint = format_suggestion(positive, classes, "The classes are")
            raise OptionError(message, hint, code="invalid-option")
        return classes[code]
    if block.offset:
        return classes[1 - classes.index(find_scored_class(block))]
    recorded = [sum(dict(rule.counts).get(c, 0) for rule in block.all_rules) for c in classes]
    if block.default and block.default.counts and get_hit_policy(block).is_additive:
        recorded = [dict(block.default.counts).get(c, 0) for c in classes]
    first, second = recorded if any(recorded) else class_weights
    if first == second:
        message = f"neither class of {quote_value(block.name)} is known to be rarer"
        raise OptionError(message, "name the class to decline as positive.", code="invalid-option")
    return classes[int(second < first)]


def _list_bands(
    source: ScoreSource,
    table: StrategyTable,
    labels: list[str],
    thresholds: list[float],
    indices: list[int],
) -> list[Band]:
    ends = [0, *indices, len(table.scores)]
    rows, goods, bads = (np.diff(s[ends]).tolist() for s in (table.rows, table.goods, table.bads))
    return [
        Band(
            label,
            source.describe_band(low, high),
            rows[k],
            rows[k] / table.rows.item(-1),
            bads[k] / (bads[k] + goods[k]) if bads[k] + goods[k] else None,
            bads[k] / table.bads.item(-1) if table.bads[-1] else None,
        )
        for k, (label, (high, low)) in enumerate(
            zip(labels, pairwise([None, *thresholds, None]), strict=True)
        )
    ]
