"""Draw a stratified training sample from partitions, and recount the rules on all rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.distributed.categories import declare_rare_values
from rulewright.api.distributed.counting import count_partitions
from rulewright.api.recount import apply_rule_counts
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, quote_value
from rulewright.data import limits
from rulewright.data.locale_detection import LocaleDetector
from rulewright.data.partitions import clear_error_row, run_on_partitions, to_dask_frame
from rulewright.data.read_options import ReadOptions
from rulewright.data.reading import WEIGHT_TYPE, read_table
from rulewright.data.schema import (
    BALANCED,
    ColumnOptions,
    PreparedDataset,
    is_balanced,
    prepare_dataset,
    resolve_column_name,
)
from rulewright.data.stratification import allocate_proportionally
from rulewright.ruleset.ast import Input
from rulewright.runtime import Engine

DEFAULT_SAMPLE_SIZE = 200_000
_MIN_CLASS_FRACTION = 0.05  # Of `sample_size / class_count`.
_MIN_CLASS_ROWS = 20
_MAX_NUMERIC_CLASSES = 100  # A numeric target with more distinct values is not stratified.

SamplingRates = Mapping[Any, float] | float  # Inclusion probability: per class, or uniform.


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    full_table: Any  # The Dask DataFrame.
    total_rows: int
    frame: pd.DataFrame
    sampling_weights: Array  # The inverse inclusion probability of each row of `frame`.
    read_options: Mapping[str, Any]

    @staticmethod
    def draw(
        data: Any, target: str, size: Any, seed: int, read_options: Mapping[str, Any]
    ) -> StratifiedSample:
        """Draw about `size` rows, stratified by class; all rows of a smaller table."""
        size = DEFAULT_SAMPLE_SIZE if size is None else size
        if not isinstance(size, int | np.integer) or size < 100:
            message = (
                f"invalid sample: expected an integer of at least 100, got {quote_value(size)}"
            )
            raise OptionError(message, code="invalid-option")
        full_table = to_dask_frame(data, read_options)
        names = {str(name): name for name in full_table.columns}
        column = names[resolve_column_name(target, list(names), "target")]
        sizes, counts = zip(*run_on_partitions(full_table[[column]], _count_classes), strict=True)
        total_rows = sum(sizes)
        rates = 1.0 if total_rows <= size else _compute_rates(counts, total_rows, int(size))
        samples = run_on_partitions(full_table, partial(_sample_partition, column, rates, seed))
        frame = pd.concat([sample for sample, _ in samples], ignore_index=True)
        probabilities = np.concatenate([probabilities for _, probabilities in samples])
        frame = read_table(frame, **read_options)
        return StratifiedSample(full_table, total_rows, frame, 1 / probabilities, read_options)

    @property
    def is_full_table(self) -> bool:
        return len(self.frame) == self.total_rows

    def prepare_data(self, schema: ColumnOptions, has_priors: bool) -> PreparedDataset:
        """Weight the rows by inverse inclusion probability, unless `has_priors`."""
        frame, weight, read_options = self.frame, schema.weight, ReadOptions(**self.read_options)
        if not isinstance(weight, str | None):
            message = 'invalid weight for a partitioned table: expected a column name or "balanced"'
            raise OptionError(message, code="invalid-option")
        with clear_error_row():
            if np.unique(self.sampling_weights).size > 1 and not has_priors:
                if weight is None:
                    schema = replace(schema, weight=self.sampling_weights)
                elif not is_balanced(weight) or BALANCED in frame:
                    name = resolve_column_name(weight, list(frame.columns), "weight")
                    detector = LocaleDetector(frame, read_options)
                    weights = detector.parse_column(Input(name, WEIGHT_TYPE), frame[name])
                    frame = frame.assign(**{name: weights * self.sampling_weights})
            prepared = prepare_dataset(frame, schema, read_options)
        if self.is_full_table:
            return prepared
        note = (
            f"these figures describe a sample of {len(frame):,} of the table's"
            f" {self.total_rows:,} rows; only a rule file's statistics count them all"
        )
        return replace(prepared, notes=(note, *prepared.notes))

    def recount_full_table(self, engine: Engine, target: str) -> Engine:
        """Replace the statistics of `engine`, trained on the sample, with those of all rows."""
        engine = Engine(declare_rare_values(engine.ruleset, self.full_table, self.read_options))
        counts = count_partitions(engine, self.full_table, target, self.read_options)
        header = dict(engine.ruleset.compiled)
        header |= {"sample": header["rows"], "rows": counts.row_count}
        ruleset = replace(engine.ruleset, compiled=tuple(header.items()))
        return Engine(apply_rule_counts(ruleset, counts))


def _count_classes(partition: pd.DataFrame, _: int) -> tuple[int, dict[Any, int] | None]:
    """The row count, and the class counts unless there are too many distinct values."""
    counts = partition.iloc[:, 0].value_counts()
    return len(partition), None if len(counts) > limits.MAX_CLASSES else counts[
        counts > 0
    ].to_dict()


def _compute_rates(
    partition_counts: tuple[dict[Any, int] | None, ...], total_rows: int, sample_size: int
) -> SamplingRates:
    counts: Counter[Any] = Counter()
    for class_counts in partition_counts:
        counts.update(class_counts)
        is_text = isinstance(next(iter(counts), ""), str)
        max_classes = limits.MAX_CLASSES if is_text else _MAX_NUMERIC_CLASSES
        if class_counts is None or len(counts) > max_classes:
            return sample_size / total_rows
    if not counts:
        return sample_size / total_rows
    min_rows = max(_MIN_CLASS_ROWS, _MIN_CLASS_FRACTION * sample_size / len(counts))
    rates = allocate_proportionally(np.array([*counts.values()]), sample_size, min_rows)
    return dict(zip(counts, rates.tolist(), strict=True))


def _sample_partition(
    target: Any, rates: SamplingRates, seed: int, partition: pd.DataFrame, partition_index: int
) -> tuple[pd.DataFrame, Array]:
    """Return the sampled rows and their inclusion probabilities."""
    if isinstance(rates, Mapping):
        codes, labels = partition[target].factorize()  # A missing label has the code -1.
        probabilities = np.array([*(rates[label] for label in labels), 0.0])[codes]
    else:
        probabilities = np.full(len(partition), rates)
    mask = np.random.default_rng([seed, partition_index]).random(len(partition)) < probabilities
    return partition[mask], probabilities[mask]
