"""Count a file's rules on every partition, and sum the counts."""

from collections.abc import Mapping
from functools import partial, reduce
from operator import add
from typing import Any

import pandas as pd

from rulewright.api.evaluate.rule_counts import RuleCounts, count_rule_support
from rulewright.api.recount import apply_rule_counts
from rulewright.data.partitions import (
    load_cached_engine,
    run_on_partitions,
    select_columns,
    to_dask_frame,
)
from rulewright.runtime import Engine


def recount_partitions(
    engine: Engine, data: Any, target: str | None = None, **read_options: Any
) -> Engine:
    """Recount one block's support and confidence on a Dask DataFrame or a Parquet directory.

    `target` names the block, or the label column of the last block.
    """
    counts = count_partitions(engine, to_dask_frame(data, read_options), target, read_options)
    return Engine(apply_rule_counts(engine.ruleset, counts))


def count_partitions(
    engine: Engine, frame: Any, target: str | None, read_options: Mapping[str, Any]
) -> RuleCounts:
    ruleset, target = engine.ruleset, target or engine.ruleset.answer.name
    weight = dict(ruleset.compiled).get("weight", target)
    columns = select_columns(frame, [*engine.record_evaluator.input_names, target], [weight])
    count = partial(_count_partition, engine.text, target, read_options)
    return reduce(add, run_on_partitions(columns, count))


def _count_partition(
    text: str, target: str, read_options: Mapping[str, Any], partition: pd.DataFrame, _: int
) -> RuleCounts:
    frame = partition.reset_index(drop=True)
    return count_rule_support(load_cached_engine(text), frame, target, **read_options)
