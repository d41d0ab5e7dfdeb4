"""The base class of the decision tree learners."""

from abc import abstractmethod

from rulewright.induce.learner import FitResult, Learner
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.grower import Grower
from rulewright.induce.tree.rules import build_tree_block
from rulewright.induce.tree.tree import Node


class TreeLearner(Learner):
    """A subclass defines `grower`, and overrides `tree` to prune. Both names are public API."""

    @abstractmethod
    def grower(self, table: BinnedDataset) -> Grower: ...

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        return self.grower(table).grow(table)

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        return FitResult(build_tree_block(self.tree(table, seed), table))
