"""Cost-complexity pruning (Breiman et al. 1984), with alpha selected by cross-validation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.dataset import assign_stratified_folds
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.progress import track_progress
from rulewright.induce.statistics import MIN_TESTED_ROWS, has_significant_gain
from rulewright.induce.tree.samples import NodeSamples, route_samples
from rulewright.induce.tree.tree import ColumnTest, Node

_TOLERANCE = 1e-12
_MIN_Z_SCORE = 3.5  # High, as standard errors understate cross-validation's variance.


class PruningStep(NamedTuple):
    """The optimal subtree from `alpha` up. `alpha` and `risk` are per unit of weight."""

    alpha: float
    leaves: int
    risk: float
    held_out_risk: float = np.nan
    standard_error: float = np.nan  # Of the held-out risk.


class PruningPath:
    """Weakest-link pruning: `alphas` has the alpha from which each node is a leaf or removed."""

    def __init__(self, root: Node, target: Target) -> None:
        self.root, self.target = root, target
        weight, nodes = target.sum_weights(root.stats), list(root.walk())
        self.risks = {node: target.compute_risk(node.stats) / weight for node in nodes}
        self.alphas = dict.fromkeys(nodes, 0.0)
        # Each subtree's collapses as (alpha, risk increase, leaves removed), by ascending alpha.
        collapses: dict[Node, list[tuple[float, float, int]]] = {}
        for node in reversed(nodes):
            if node.children:
                pending = sorted(
                    step for child in node.children for step in collapses.pop(child, ())
                )
                risk_delta = self.risks[node] - sum(self.risks[child] for child in node.children)
                leaf_delta = len(node.children) - 1
                while pending and pending[-1][0] >= risk_delta / leaf_delta:
                    _, child_risk_delta, child_leaf_delta = pending.pop()
                    risk_delta = risk_delta + child_risk_delta
                    leaf_delta = leaf_delta + child_leaf_delta
                self.alphas[node] = risk_delta / leaf_delta
                collapses[node] = [*pending, (risk_delta / leaf_delta, risk_delta, leaf_delta)]
        for node in nodes[1:]:
            self.alphas[node] = min(self.alphas[node], self.alphas[node.parent or root])
        self._collapses = collapses.get(root, [])

    def compute_steps(self) -> list[PruningStep]:
        """Return the pruning sequence, from the optimal subtree at alpha 0 to the root alone."""
        leaves = self.root.get_leaves()
        steps = [PruningStep(0.0, len(leaves), sum(self.risks[leaf] for leaf in leaves))]
        for alpha, risk_delta, leaf_delta in self._collapses:
            previous = steps[-1]
            if alpha <= previous.alpha + _TOLERANCE:
                alpha = steps.pop().alpha
            steps.append(
                PruningStep(alpha, previous.leaves - leaf_delta, previous.risk + risk_delta)
            )
        return steps

    def prune(self, alpha: float) -> Node:
        for node in self.root.walk():
            if self.alphas[node] <= alpha + _TOLERANCE:
                node.collapse()
        return self.root

    def compute_losses(self, table: BinnedDataset, held_out: NodeSamples, alphas: Array) -> Array:
        """Return the summed loss and squared loss of `held_out` at each of the sorted `alphas`."""
        lower_alphas, upper_alphas, losses = [], [], []
        for node, samples in route_samples(self.root, table, held_out):
            lower_alphas.append(self.alphas[node] - _TOLERANCE)
            upper_alphas.append(self.alphas[node.parent] - _TOLERANCE if node.parent else np.nan)
            losses.append(_sum_losses(self.target, samples, node))
        deltas = np.zeros((len(alphas) + 1, 2))
        np.add.at(deltas, alphas.searchsorted(lower_alphas), losses)
        np.subtract.at(deltas, alphas.searchsorted(upper_alphas), losses)  # NaN sorts last.
        return deltas[:-1].cumsum(axis=0)


def _sum_losses(target: Target, samples: NodeSamples, node: Node) -> tuple[float, float]:
    if target.classes:
        weights, losses = samples.stats, target.loss_matrix[:, target.predict_class(node.stats)]
    else:
        mean = node.stats[1] / node.stats[0]
        weights, losses = samples.weights, (target.values[samples.rows] - mean) ** 2
    return weights.dot(losses), weights.dot(losses * losses)


def cross_validate_steps(
    table: BinnedDataset,
    grow: Callable[[NodeSamples], Node],
    steps: list[PruningStep],
    folds: int,
    seed: int,
) -> list[PruningStep]:
    """Return `steps` with held-out risks, from trees regrown on each fold's training rows."""
    if len(table) < 2:
        return steps
    alphas = np.array([step.alpha for step in steps])
    geometric_means = np.append(np.sqrt(alphas[:-1] * alphas[1:]), np.inf)
    folds = min(folds, len(table))
    fold_ids = assign_stratified_folds(table.target.values, folds, np.random.default_rng(seed))
    losses = np.zeros((len(steps), 2))
    for fold in track_progress(range(folds), "Pruning"):
        path = PruningPath(
            grow(NodeSamples.from_table(table, np.flatnonzero(fold_ids != fold))), table.target
        )
        path.prune(0.0)
        losses += path.compute_losses(
            table, NodeSamples.from_table(table, np.flatnonzero(fold_ids == fold)), geometric_means
        )
    risks, squares = losses.T / table.target.weights.sum()
    errors = np.sqrt(np.maximum(squares - risks**2, 0) / len(table))
    return [
        step._replace(held_out_risk=risk, standard_error=error)
        for step, risk, error in zip(steps, risks.tolist(), errors.tolist(), strict=True)
    ]


def select_pruning_step(steps: list[PruningStep], standard_errors: float) -> PruningStep:
    """Return the last step whose held-out risk is within `standard_errors` of the minimum."""
    best = min(steps, key=lambda step: step.held_out_risk)
    max_risk = best.held_out_risk + standard_errors * best.standard_error + _TOLERANCE
    return next(step for step in reversed(steps) if step.held_out_risk <= max_risk)


def is_significant(
    root: Node, table: BinnedDataset, selected: PruningStep, root_step: PruningStep
) -> bool:
    """Return whether the pruned tree is significantly better than the root alone (`root_step`).

    On noise, the minimum held-out risk is rarely the root's. So the improvement must exceed
    _MIN_Z_SCORE standard errors, or the splits down to some depth must gain more than their
    description length.
    """
    improvement = root_step.held_out_risk - selected.held_out_risk
    error = max(root_step.standard_error, selected.standard_error)
    if len(table) < MIN_TESTED_ROWS or improvement > _MIN_Z_SCORE * error:
        return True
    frontier, length = [root], 0.0
    while any(node.children for node in frontier):
        length += sum(_compute_split_length(node, table) for node in frontier if node.children)
        frontier = [child for node in frontier for child in node.children or (node,)]
        if has_significant_gain(table.target, np.array([node.stats for node in frontier]), length):
            return True
    return False


def _compute_split_length(node: Node, table: BinnedDataset) -> float:
    """Return the description length of the split of `node`, in nats."""
    test = node.split.test if node.split else None
    if not isinstance(test, ColumnTest):
        return len(table.columns) * math.log(len(table))  # A coefficient for each column.
    column = table.columns[test.column]
    log_split_count = (
        column.bin_count * math.log(2) if column.is_nominal else math.log(2 * column.bin_count)
    )
    return math.log(len(table.columns)) + log_split_count


def prune_to_max_leaves(root: Node, target: Target, max_leaves: int | None) -> Node:
    """Apply weakest-link pruning until the tree has at most `max_leaves` leaves."""
    if max_leaves is None or len(root.get_leaves()) <= max_leaves:
        return root
    path = PruningPath(root, target)
    return path.prune(
        next(step.alpha for step in path.compute_steps() if step.leaves <= max_leaves)
    )
