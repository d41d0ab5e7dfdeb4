"""Top-down tree induction with a pluggable splitter, stopping criteria and missing-value policy."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Protocol, runtime_checkable

from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.histogram import Histogram, HistogramBuilder
from rulewright.induce.tree.samples import NodeSamples, partition_samples
from rulewright.induce.tree.tree import Node, Split, SplitTest, SubsetTest, ThresholdTest


class SplitContext(NamedTuple):
    """The input of a splitter. `histogram` is valid only during the call: a child reuses it."""

    table: BinnedDataset
    node: Node
    samples: NodeSamples
    histogram: Histogram


Splitter = Callable[[SplitContext], Split | None]
MissingPolicy = Callable[[SplitContext, Split], Split]


@runtime_checkable
class TraceableSplitter(Protocol):
    def trace(self, context: SplitContext, /) -> dict[int, dict[str, float]]:
        """Return the named scores of each column index that has a valid split."""


@dataclass(frozen=True, slots=True)
class StoppingCriteria:
    max_depth: int = 30
    min_split: float = 2

    def allows_split(self, table: BinnedDataset, node: Node) -> bool:
        """Return whether `node` is impure and within `max_depth` and `min_split`."""
        target, stats = table.target, node.stats
        weight = target.sum_weights(stats)
        if node.depth >= self.max_depth or weight <= 0 or weight < self.min_split - 1e-9:
            return False
        impurity = weight - max(stats.tolist()) if target.classes else target.compute_risk(stats)
        return impurity > 1e-12 * weight


def get_default_min_rows(table: BinnedDataset) -> int:
    """Return 2, or more for large tables, whose trees would exceed the rule file limits."""
    return max(2, len(table) // 20_000)


@dataclass(frozen=True, slots=True)
class Grower:
    splitter: Splitter
    criteria: StoppingCriteria = StoppingCriteria()
    route_missing: MissingPolicy | None = None  # None keeps the splitter's routing.

    def grow(self, table: BinnedDataset, samples: NodeSamples | None = None) -> Node:
        samples = samples or NodeSamples.from_table(table)
        root, builder = Node(samples.stats), HistogramBuilder(table)
        stack = []
        if table.columns and self.criteria.allows_split(table, root):
            stack.append(SplitContext(table, root, samples, builder.build(samples)))
        while stack:
            context = stack.pop()
            if (split := self.splitter(context)) is None:
                continue
            node = context.node
            node.split = self.route_missing(context, split) if self.route_missing else split
            subsets = partition_samples(table, context.samples, node.split)
            node.children = tuple([Node(subset.stats, node.depth + 1, node) for subset in subsets])
            stack += reversed(self._build_child_contexts(context, node.split, subsets, builder))
        return root

    def _build_child_contexts(
        self,
        parent: SplitContext,
        split: Split,
        subsets: list[NodeSamples],
        builder: HistogramBuilder,
    ) -> list[SplitContext]:
        """Return the contexts of the children that the stopping criteria allow to split."""
        table, children = parent.table, parent.node.children
        splittable = [self.criteria.allows_split(table, child) for child in children]
        histograms = None
        if len(subsets) == 2:
            smaller = int(len(subsets[1].rows) < len(subsets[0].rows))
            if (
                splittable[1 - smaller]
                and _is_partition(parent, split.test, subsets)
                and builder.can_subtract(subsets[1 - smaller])
            ):
                # Histogram subtraction: larger child = parent - smaller child.
                histograms = [parent.histogram] * 2
                histograms[smaller] = builder.build_and_subtract(subsets[smaller], parent.histogram)
        contexts = []
        for branch, subset in compress(enumerate(subsets), splittable):
            histogram = (
                histograms[branch] if histograms else builder.build(subset, parent.histogram)
            )
            contexts.append(SplitContext(table, children[branch], subset, histogram))
        return contexts


def _is_partition(parent: SplitContext, test: SplitTest, subsets: list[NodeSamples]) -> bool:
    """Return False if rows stop at the node, or fuzzy memberships do not sum to 1."""
    # Overlaps and gaps between terms could cancel in the total weight.
    may_overlap = not isinstance(test, ThresholdTest | SubsetTest)
    if may_overlap and test.compute_branch_weights(parent.table).sum(axis=0).max() > 1 + 1e-12:
        return False
    get_weight = parent.table.target.sum_weights
    parent_weight = get_weight(parent.samples.stats)
    child_weight = sum(get_weight(subset.stats) for subset in subsets)
    return abs(child_weight - parent_weight) <= 1e-9 * parent_weight
