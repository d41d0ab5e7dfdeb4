import numpy as np
import pytest
from oracles import EXPECTED
from tree_reference import find_leaf, get_raw_rows, load_worked_table, make_random_dataset

from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.tree.binary import BinarySplitter
from rulewright.induce.tree.grower import Grower
from rulewright.induce.tree.pruning import PruningPath
from rulewright.induce.tree.samples import NodeSamples

GROWER = Grower(BinarySplitter())


@pytest.mark.parametrize("name", ["kiosk", "loan", "iris"])
def test_pruning_path_matches_oracle(name):
    table = load_worked_table(name)
    steps = PruningPath(GROWER.grow(table), table.target).compute_steps()
    actual = [(step.alpha, step.leaves, step.risk * len(table)) for step in steps]
    expected = [tuple(step.values()) for step in EXPECTED[name]["cart_path"]]
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-9)


def find_optimal_subtree(node, target, leaf_penalty):
    """Return the minimum cost-complexity over all subtrees, and that subtree's leaf count."""
    leaf_cost = target.compute_risk(node.stats) + leaf_penalty
    child_results = [find_optimal_subtree(child, target, leaf_penalty) for child in node.children]
    cost = sum(cost for cost, _ in child_results)
    return (
        (cost, sum(n for _, n in child_results))
        if child_results and cost < leaf_cost - 1e-9
        else (leaf_cost, 1)
    )


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_each_step_minimizes_cost_complexity(classes):
    dataset = make_random_dataset(2, 80, classes, weighted=True)
    table = bin_dataset(dataset, Target.from_dataset(dataset, {("a", "b"): 3} if classes else None))
    root = GROWER.grow(table)
    for alpha, leaves, risk, *_ in PruningPath(root, table.target).compute_steps():
        cost, leaf_count = find_optimal_subtree(root, table.target, alpha * 80)
        assert (leaf_count, cost / 80) == (leaves, pytest.approx(risk + alpha * leaves))


@pytest.mark.parametrize("classes", [0, 3])
def test_held_out_losses_match_reference(classes):
    dataset = make_random_dataset(3, 120, classes)
    table, held_out = bin_dataset(dataset), np.arange(80, 120)
    path = PruningPath(
        GROWER.grow(table, NodeSamples.from_table(table, np.arange(80))), table.target
    )
    alphas = np.array([0, 0.005, 0.0125, 0.03, 0.1, np.inf])
    actual = path.compute_losses(table, NodeSamples.from_table(table, held_out), alphas)
    for alpha, loss in zip(alphas, actual, strict=True):
        root = path.prune(alpha)
        node_stats = np.array([find_leaf(root, row).stats for row in get_raw_rows(dataset)[80:]])
        y_true = table.target.values[held_out]
        errors = (
            node_stats.argmax(1) != y_true
            if classes
            else (node_stats[:, 1] / node_stats[:, 0] - y_true) ** 2
        )
        assert loss == pytest.approx([errors.sum(), (errors**2).sum()])
