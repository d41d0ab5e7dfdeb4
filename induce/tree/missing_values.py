"""Missing-value policies based on the non-missing weight of each branch."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.samples import NodeSamples
from rulewright.induce.tree.tree import Split, SplitTest


def route_proportionally(context: SplitContext, split: Split) -> Split:
    """C4.5's fractional instances: divide the row's weight in proportion to the branch weights."""
    return build_proportional_split(context.table, context.samples, split.test)


def route_to_majority(context: SplitContext, split: Split) -> Split:
    """Route the row to the first branch of largest weight."""
    weights = _sum_branch_weights(context.table, context.samples, split.test)
    return Split(split.test, tuple(np.eye(1, len(weights), int(weights.argmax()))[0].tolist()))


def build_proportional_split(table: BinnedDataset, samples: NodeSamples, test: SplitTest) -> Split:
    weights = _sum_branch_weights(table, samples, test)
    return Split(test, tuple((weights / weights.sum()).tolist()))


def _sum_branch_weights(table: BinnedDataset, samples: NodeSamples, test: SplitTest) -> Array:
    keys, key_indices = test.compute_keys(table, samples.rows)
    routes = test.build_routing(table).route_indices
    branches = routes.take(keys.take(key_indices))
    return np.bincount(branches, samples.weights, routes.item(-1) + 1)[:-1]
