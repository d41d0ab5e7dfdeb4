"""ID3 decision trees (Quinlan 1986): multiway splits by information gain, without pruning."""

from dataclasses import dataclass

from rulewright.induce.learner import NonNegativeInt, PositiveInt
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.grower import Grower
from rulewright.induce.tree.hunt import BinCount, Hunt
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.tree import Node


@dataclass(frozen=True)
class Id3(TreeLearner):
    bins: BinCount | None = None
    max_depth: NonNegativeInt = 100
    min_split: PositiveInt | None = None

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        return self._to_hunt().tree(table, seed)

    def grower(self, table: BinnedDataset) -> Grower:
        return self._to_hunt().grower(table)

    def _to_hunt(self) -> Hunt:
        return Hunt("entropy", "multiway", "multiway", "range", **vars(self))
