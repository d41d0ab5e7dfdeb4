"""Shallow random-forest trees, which supply candidate rules (paths) and thresholds."""

import math

import numpy as np

from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.binary import BinarySplitter
from rulewright.induce.tree.grower import Grower, SplitContext, StoppingCriteria
from rulewright.induce.tree.samples import NodeSamples
from rulewright.induce.tree.tree import Node, Split


def grow_candidate_trees(
    table: BinnedDataset, rng: np.random.Generator, config: SearchConfig
) -> list[Node]:
    """The first tree tries all columns at each node; the others try some, on subsampled rows."""
    if len(table) > config.tree_pool_rows:  # The splitter caches a copy of the table's codes.
        table = table.take(np.sort(rng.choice(len(table), config.tree_pool_rows, replace=False)))
    column_count, row_count = len(table.columns), min(len(table), config.tree_max_rows)
    min_leaf, min_gain = (1, 0.0) if row_count < 100 else (2, config.tree_min_gain)
    splitter = BinarySplitter("entropy", min_leaf)

    def grow_tree(sample_size: int, column_fraction: float, max_depth: int) -> Node:
        def find_split(context: SplitContext) -> Split | None:
            count = math.ceil(column_fraction * column_count)
            columns = rng.permutation(column_count)[:count] if column_fraction < 1 else None
            candidates = splitter.find_candidates(context, columns)
            gain = candidates.gains[candidates.best] * table.target.sum_weights(context.node.stats)
            if candidates.best < 0 or gain < min_gain:
                return None
            return splitter.build_split(context, candidates, candidates.best)

        rows = None
        if sample_size < len(table) or column_fraction < 1:
            rows = np.sort(rng.choice(len(table), sample_size, replace=False))
        return Grower(find_split, StoppingCriteria(max_depth=max_depth)).grow(
            table, NodeSamples.from_table(table, rows)
        )

    first = grow_tree(row_count, 1, config.first_tree_depth)
    sample_size = math.ceil(config.tree_row_fraction * row_count)
    limits = sample_size, config.tree_column_fraction, config.tree_depth
    return [first, *(grow_tree(*limits) for _ in range(config.tree_count - 1))]
