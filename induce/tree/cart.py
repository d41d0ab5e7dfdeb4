"""CART decision trees (Breiman et al. 1984): binary splits and cost-complexity pruning."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from rulewright.core import limits
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError
from rulewright.induce.learner import FitResult, NonNegativeInt, OptionRange, PositiveInt, UnitFloat
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.binary import BinarySplitter, Impurity
from rulewright.induce.tree.grower import Grower, Splitter, StoppingCriteria
from rulewright.induce.tree.leaf_merging import build_merged_leaf_block
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.pruning import (
    PruningPath,
    PruningStep,
    cross_validate_steps,
    is_significant,
    prune_to_max_leaves,
    select_pruning_step,
)
from rulewright.induce.tree.rules import build_leaf_block
from rulewright.induce.tree.surrogates import SurrogatePolicy
from rulewright.induce.tree.tree import Node


@dataclass(frozen=True)
class CostComplexityLearner(TreeLearner):
    """The growth and cross-validated pruning that CART and QUEST share."""

    max_depth: NonNegativeInt = 30
    max_rules: PositiveInt | None = None
    min_split: PositiveInt | None = None
    min_leaf: PositiveInt | None = None
    surrogates: Annotated[int, OptionRange(0, limits.MAX_FALLBACKS)] = 0
    prune: bool = True
    folds: Annotated[int, OptionRange(2)] = 10
    choose: Literal["minimum", "1se"] = "minimum"
    cp: UnitFloat | None = None  # Alpha as a fraction of the root's risk; skips cross-validation.

    def __post_init__(self) -> None:
        super().__post_init__()
        if (not self.prune) + (self.cp is not None) + (self.choose != "minimum") > 1:
            message = "conflicting options: cp, choose and prune=False each set the tree size"
            raise OptionError(message, "give only one.", code="conflicting-options")

    @abstractmethod
    def build_splitter(
        self, table: BinnedDataset, min_leaf: float, class_scale: Array
    ) -> Splitter: ...

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        build_block = build_merged_leaf_block if self.prune else build_leaf_block
        root, cp = self._grow_pruned(table, seed)
        refit_learner = replace(self, cp=cp, choose="minimum") if self.prune else None
        return FitResult(build_block(root, table), refit_learner=refit_learner)

    def grower(self, table: BinnedDataset) -> Grower:
        # Pruning sets the size, so the default `min_leaf` is small.
        min_leaf = self.min_leaf or (1 if len(table) < 100 else max(2, len(table) // 5_000))
        min_weight = min_leaf if min_leaf > 1 else 0  # min_leaf=1 admits a row of any weight.
        target = table.target
        class_scale = (
            target.loss_matrix.sum(axis=1) if len(target.classes) > 1 else target.prior_weights
        )
        return Grower(
            self.build_splitter(table, min_weight, class_scale),
            StoppingCriteria(self.max_depth, self.min_split or 2 * min_weight),
            SurrogatePolicy(self.surrogates) if self.surrogates else None,
        )

    def tree(self, table: BinnedDataset, seed: int) -> Node:
        return self._grow_pruned(table, seed)[0]

    def _grow_pruned(self, table: BinnedDataset, seed: int) -> tuple[Node, float | None]:
        """Return the pruned tree, and a `cp` that reproduces it."""
        root, cp = self.grower(table).grow(table), self.cp
        if self.prune and root.children:
            path = PruningPath(root, table.target)
            if cp is None:
                steps = self.compute_pruning_steps(table, seed, path)
                selected = select_pruning_step(steps, self.choose == "1se")
                path.prune(selected.alpha)
                if not is_significant(root, table, selected, steps[-1]):
                    root.collapse()
                next_alpha = next(
                    (s.alpha for s in steps if s.alpha > selected.alpha), selected.alpha
                )
                cp = min(math.sqrt(selected.alpha * next_alpha) / (path.risks[root] or 1), 1.0)
            else:
                path.prune(cp * path.risks[root])
        return prune_to_max_leaves(root, table.target, self.max_rules), cp

    def compute_pruning_steps(
        self, table: BinnedDataset, seed: int, path: PruningPath | None = None
    ) -> list[PruningStep]:
        """Return the pruning sequence, largest subtree first, with held-out risks."""
        grower = self.grower(table)
        path = path or PruningPath(grower.grow(table), table.target)
        steps = cross_validate_steps(
            table,
            lambda samples: grower.grow(table, samples),
            path.compute_steps(),
            self.folds,
            seed,
        )
        return [step for step in steps if step.leaves <= (self.max_rules or step.leaves)]


@dataclass(frozen=True)
class Cart(CostComplexityLearner):
    capabilities: ClassVar = frozenset({"numbers", "costs", "priors"})

    impurity: Impurity = "gini"

    def build_splitter(
        self, table: BinnedDataset, min_leaf: float, class_scale: Array
    ) -> BinarySplitter:
        return BinarySplitter(self.impurity, min_leaf, not self.surrogates, class_scale)
