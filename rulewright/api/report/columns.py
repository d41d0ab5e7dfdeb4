"""Feature importance of a rule set's inputs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from rulewright.api.rough_sets import RoughSets
from rulewright.core.arrays import Array
from rulewright.core.errors import RulewrightError
from rulewright.ruleset.ast import RuleSet, list_names
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch

_PERMUTED_ROWS = 5_000


@dataclass(frozen=True)
class ColumnImportance:
    name: str
    rules: int  # The number of rules that read the input.
    reliance: float | None  # Permutation importance; needs a table.
    significance: float | None  # Rough-set significance; needs labels.


def rank_columns(
    engine: Engine,
    batch: EncodedBatch | None,
    significance: Mapping[str, float | None],
    by_probability: bool = False,
) -> tuple[ColumnImportance, ...]:
    """The inputs, by descending permutation importance."""
    rule_counts = _count_reading_rules(engine.ruleset)
    importances = (
        _compute_permutation_importance(engine, batch, by_probability)
        if batch and batch.row_count
        else []
    )
    columns = [
        ColumnImportance(name, rule_counts[name], importance, significance.get(name))
        for name, importance in zip_longest(engine.record_evaluator.input_names, importances)
    ]
    return tuple(sorted(columns, key=lambda column: (-(column.reliance or 0), -column.rules)))


def _count_reading_rules(ruleset: RuleSet) -> Counter[str]:
    """For each name, the number of rules that read it, directly or through definitions."""
    sources: dict[str, set[str]] = {}

    def find_sources(nodes: Iterable[object]) -> set[str]:
        names = (name for node in nodes for name in list_names(node))
        return {source for name in names for source in sources.get(name, [name])}

    for definition in ruleset.definitions:
        sources[definition.name] = find_sources([definition.expression])
    return Counter(
        name
        for rule in ruleset.rules()
        for name in find_sources([*rule.conditions, *rule.conclusions])
    )


def compute_significance(
    engine: Engine, frame: pd.DataFrame, target: str
) -> dict[str, float | None]:
    """Rough-set significance among the file's inputs; empty if it cannot be computed."""
    discrete = [i.name for i in engine.ruleset.inputs if i.type.is_discrete]
    table = frame[[*engine.record_evaluator.input_names, target]]
    try:
        return RoughSets(table, target, categorical=discrete).significance()
    except RulewrightError:
        return {}


def _compute_permutation_importance(
    engine: Engine, batch: EncodedBatch, by_probability: bool
) -> list[float]:
    """The fraction of labels that change when an input takes a random row's value.

    For regression, or `by_probability`: the mean absolute change, relative to that when all inputs
    are replaced.
    """
    rows, other_rows = np.random.default_rng(0).integers(batch.row_count, size=(2, _PERMUTED_ROWS))
    original, permuted, input_count = batch.take(rows), batch.take(other_rows), len(batch.slots)

    is_discrete = engine.ruleset.answer.type.is_discrete and not by_probability
    evaluator = engine.batch_evaluator
    predict = evaluator.compute_probabilities if by_probability else evaluator.compute_results

    def predict_swapped(swapped: range) -> Array:
        slots = [(permuted if i in swapped else original).slots[i] for i in range(input_count)]
        return predict(original._replace(slots=slots))

    def measure_change(swapped: range) -> float:
        differences = np.nan_to_num(abs(predict_swapped(swapped) - baseline))
        return float(np.mean(differences > 0 if is_discrete else differences))

    baseline = predict_swapped(range(0))
    total_change = 1.0 if is_discrete else measure_change(range(input_count)) or 1.0
    return [measure_change(range(index, index + 1)) / total_change for index in range(input_count)]
