"""Naive reference implementations of C4.5 and of fractional tree traversal."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
from oracles import load_worked_frame
from tree_reference import get_raw_rows

from rulewright.api.trees import grow
from rulewright.induce.pipeline import TrainingConfig
from rulewright.induce.tree.c45_pruning import estimate_errors
from rulewright.induce.tree.tree import SubsetTest
from rulewright.ruleset.ast import Input, RuleSet
from rulewright.runtime import Engine, loads


def grow_worked_tree(name, method, frame=None, **options):
    frame = load_worked_frame(name) if frame is None else frame
    categorical = [] if name == "iris" else list(frame)
    return grow(frame, frame.columns[-1], method, reduce="none", categorical=categorical, **options)


def list_leaves(tree):
    """Return each leaf in the oracles' format: path, label, rows, errors."""
    leaves, stack = [], [(tree.root, [])]
    while stack:
        node, path = stack.pop()
        for child in node.children:
            test = child.condition.split(" or missing")[0].replace(" is ", "=")
            stack.append((child, [*path, test.replace(" ", "").replace('"', "")]))
        if not node.children:
            errors = round(node.rows - node.counts.get(node.label, 0), 2)
            leaves.append([" & ".join(path), node.label, node.rows, errors])
    return sorted(leaves)


def route_row(node, row, fraction=1.0):
    """Return the (node, weight fraction) pairs at which `row` ends."""
    if not node.split:
        return [(node if node.stats.any() else node.parent, fraction)]
    test, missing = node.split.test, node.split.missing_weights
    value = row[test.column]
    if math.isnan(value):
        branches = [(child, s) for child, s in zip(node.children, missing, strict=False) if s]
        terminals = [
            terminal for child, s in branches for terminal in route_row(child, row, fraction * s)
        ]
        return terminals or [(node, fraction)]
    if isinstance(test, SubsetTest):
        branch = next(b for b, group in enumerate(test.groups) if value in group)
    else:
        branch = sum(value > threshold for threshold in test.thresholds)
    return route_row(node.children[branch], row, fraction)


def load_uncalibrated(dataset, config):
    """Learn rules without calibration, and round-trip them through the rule file text."""
    block = config.build_learner().fit(config.encode_dataset(dataset), config.seed).block
    inputs = tuple(Input(v.name, v.type) for v in dataset.inputs if v.name in block.names)
    return loads(Engine(RuleSet("t", inputs, (block,))).text)


def assert_rules_predict_like_tree(dataset, holdout, config):
    """With several voting leaves, rounding in the rule file may break a near tie either way."""
    table = config.encode_dataset(dataset)
    root, classes = config.build_learner().tree(table, 0), table.target.classes
    assert root.children
    engine = load_uncalibrated(dataset, config)
    batch = holdout.to_batch()
    for variable in holdout.inputs:  # An unseen category counts as missing.
        if variable.type.kind == "category":
            batch[variable.name][::2][variable.values[::2] < 0] = "unseen"
    decisions = engine.decide_batch(batch)
    results = zip(get_raw_rows(holdout), decisions["label"], decisions["confidence"], strict=True)
    for row, label, confidence in results:
        terminals = route_row(root, row)
        votes = sum(fraction * node.stats / node.stats.sum() for node, fraction in terminals)
        if len(terminals) == 1:
            node_stats = terminals[0][0].stats
            assert label == classes[np.argmax(votes >= votes.max() - 1e-9)]
            smoothed = (node_stats.max() + 1 / len(classes)) / (node_stats.sum() + 1)
            assert abs(confidence - smoothed) < 0.011
        else:
            assert votes[classes.index(label)] > votes.max() - 0.02


def make_config(method, **options):
    return TrainingConfig(method, "none", options=options)


def compute_entropy(weights):
    return -sum(w / sum(weights) * math.log2(w / sum(weights)) for w in weights if w > 1e-12)


class ReferenceC45:
    """A case is (row, class, weight); a tree is None for a leaf, or (column, cut, subtrees)."""

    def __init__(self, dataset, raising=True):
        weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        weights = (weights / weights.mean()).tolist()
        self.cases = list(zip(get_raw_rows(dataset), dataset.target.values, weights, strict=True))
        self.types = [variable.type for variable in dataset.inputs]
        self.classes, self.raising, self.raise_count = len(dataset.target.type.values), raising, 0

    def count_classes(self, cases):
        counts = [0.0] * self.classes
        for _, label, weight in cases:
            counts[label] += weight
        return counts

    def sum_weights(self, cases):
        return sum(weight for _, _, weight in cases)

    def count_errors(self, cases):
        return self.sum_weights(cases) - max(self.count_classes(cases))

    def partition_known(self, cases, column, threshold):
        subsets = defaultdict(list)
        for case in cases:
            if not math.isnan(value := case[0][column]):
                subsets[int(value if threshold is None else value > threshold)].append(case)
        return [
            subsets[b] for b in range(len(self.types[column].values) if threshold is None else 2)
        ]

    def partition(self, cases, column, threshold):
        subsets = self.partition_known(cases, column, threshold)
        known = sum(map(self.sum_weights, subsets))
        unknown = [case for case in cases if math.isnan(case[0][column])]
        fractions = [self.sum_weights(subset) / known for subset in subsets]
        return [
            subset + [(row, label, weight * fraction) for row, label, weight in unknown if fraction]
            for subset, fraction in zip(subsets, fractions, strict=True)
        ]

    def score_split(self, cases, subsets):
        """Return the gain, the split information and the weight of each subset."""
        weights, total = [self.sum_weights(subset) for subset in subsets], self.sum_weights(cases)
        before = sum(weights) * compute_entropy(
            self.count_classes([case for subset in subsets for case in subset])
        )
        after = sum(
            w * compute_entropy(self.count_classes(p))
            for w, p in zip(weights, subsets, strict=True)
        )
        return (before - after) / total, compute_entropy([*weights, total - sum(weights)]), weights

    def find_split(self, cases, column):
        """Return the gain, split information and threshold of `column`, or None if invalid."""
        if self.types[column].kind in ("category", "boolean"):
            gain, info, weights = self.score_split(cases, self.partition_known(cases, column, None))
            return (gain, info, None) if sum(w >= 2 - 1e-9 for w in weights) >= 2 else None
        values = sorted({row[column] for row, _, _ in cases if not math.isnan(row[column])})
        tests = []
        for low, high in pairwise(values):
            gain, info, weights = self.score_split(cases, self.partition_known(cases, column, low))
            if min(weights) >= max(2, min(25, 0.1 * sum(weights) / self.classes)) - 1e-9:
                tests.append((gain, info, (low + high) / 2))
        if not tests:
            return None
        gain, info, midpoint = max(tests, key=lambda test: round(test[0], 9))
        threshold = max(row[column] for row, _, _ in self.cases if row[column] <= midpoint)
        gain -= math.log2(len(tests)) / self.sum_weights(cases)
        return (gain, info, threshold) if gain > 1e-9 else None

    def grow(self, cases):
        if self.sum_weights(cases) < 4 - 1e-9 or self.count_errors(cases) < 1e-9:
            return None
        tests = {c: test for c in range(len(self.types)) if (test := self.find_split(cases, c))}
        mean = sum(gain for gain, _, _ in tests.values()) / max(len(tests), 1)
        ratios = {c: g / info for c, (g, info, _) in tests.items() if g >= max(mean - 0.001, 1e-9)}
        if not ratios:
            return None
        column = max(ratios, key=lambda c: round(ratios[c], 9))
        threshold = tests[column][2]
        tree = (
            column,
            threshold,
            [self.grow(subset) for subset in self.partition(cases, column, threshold)],
        )
        reduces_errors = (
            sum(map(self.count_errors, self.get_leaves(tree, cases)))
            < self.count_errors(cases) - 0.001
        )
        return tree if reduces_errors else None

    def get_leaves(self, tree, cases):
        if tree is None:
            return [cases]
        pairs = zip(tree[2], self.partition(cases, *tree[:2]), strict=True)
        return [leaf for subtree, subset in pairs for leaf in self.get_leaves(subtree, subset)]

    def estimate_tree_errors(self, tree, cases):
        leaves = self.get_leaves(tree, cases)
        return sum(
            estimate_errors(self.sum_weights(leaf), self.count_errors(leaf)) for leaf in leaves
        )

    def prune(self, tree, cases):
        if tree is None:
            return None
        subsets = self.partition(cases, *tree[:2])
        tree = (*tree[:2], [self.prune(*pair) for pair in zip(tree[2], subsets, strict=True)])
        largest_child = tree[2][
            np.argmax([round(self.sum_weights(subset), 9) for subset in subsets])
        ]
        subtree_errors = self.estimate_tree_errors(tree, cases)
        raised_errors = (
            self.estimate_tree_errors(largest_child, cases) if self.raising else math.inf
        )
        if self.estimate_tree_errors(None, cases) <= min(subtree_errors, raised_errors) + 0.1:
            return None
        if raised_errors > subtree_errors + 0.1:
            return tree
        self.raise_count += 1
        return self.prune(largest_child, cases)
