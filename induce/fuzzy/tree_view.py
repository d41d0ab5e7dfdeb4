"""A fuzzy tree whose branches name the terms that its rule file declares."""

from dataclasses import replace
from typing import cast

from rulewright.induce.fuzzy.linguistic_variables import LearnedVariable, TermIndices
from rulewright.induce.fuzzy.tree import FuzzySplitTest
from rulewright.induce.tree.tree import Node


def merge_tree_terms(root: Node) -> None:
    """Merge adjacent terms that no branch distinguishes, as `RuleBase.merge_terms` does."""
    splits = {node: node.split for node in root.walk() if node.split}
    tests = {node: cast(FuzzySplitTest, split.test) for node, split in splits.items()}
    used_terms: dict[int, list[TermIndices]] = {}
    for test in tests.values():
        used_terms.setdefault(test.column, []).extend(test.groups)
    for node, test in tests.items():
        if isinstance(test.variable, LearnedVariable):
            variable, indices = test.variable.merge_terms(used_terms[test.column])
            groups = tuple(tuple(sorted({indices[t] for t in group})) for group in test.groups)
            node.split = splits[node]._replace(test=replace(test, variable=variable, groups=groups))
