"""Convert a decision tree to rules: one per leaf, with the merged conditions of its path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewright.core import rounding
from rulewright.induce.conditions import add_condition, build_set_predicate
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target, raise_confidence_to_argmax
from rulewright.induce.tree.tree import ColumnTest, Node, SubsetTest
from rulewright.ruleset.ast import Block, Comments, Condition, IsMissing, Rule

_VOTING_COMMENT = Comments(
    (
        " One rule decides a complete record. With a missing value several rules vote,",
        " and their weights cancel the smoothing of their confidences.",
    )
)


def iter_paths(root: Node, table: BinnedDataset) -> Iterator[tuple[Node, tuple[Condition, ...]]]:
    """Yield each node in preorder, with the conditions under which a row reaches it."""
    types = {column.name: column.type for column in table.columns}
    stack: list[tuple[Node, tuple[Condition, ...]]] = [(root, ())]
    while stack:
        node, path = stack.pop()
        yield node, path
        if node.split:
            branches = zip(node.children, node.split.to_conditions(table), strict=True)
            stack += reversed(
                [(child, add_condition(path, condition, types)) for child, condition in branches]
            )


def build_leaf_block(root: Node, table: BinnedDataset) -> Block:
    """Convert a tree in which every row reaches exactly one leaf."""
    target = table.target
    if not root.children:
        return target.build_block("first", [], target.build_rule("otherwise", (), root.stats))
    leaves = [(node, path) for node, path in iter_paths(root, table) if not node.children]
    rules = [
        target.build_rule(f"R{n}", path, node.stats) for n, (node, path) in enumerate(leaves, 1)
    ]
    return target.build_block("first", rules, None)


def build_tree_block(root: Node, table: BinnedDataset) -> Block:
    """Convert a tree that may have empty branches, or stop or fractionally route a row.

    A node's empty branches and stopped rows share one fallback rule, after the rules of its leaves.
    With fractional routing, the hit policy is `vote`.
    """
    if not root.children:
        return build_leaf_block(root, table)
    target, path_by_node = table.target, dict(iter_paths(root, table))
    rules: dict[Node, Rule] = {}
    for node in _list_postorder(root):
        rule_id = f"R{len(rules) + 1}"
        if not node.children and node.stats.any():
            rules[node] = target.build_rule(rule_id, path_by_node[node], node.stats)
        elif rule := _build_fallback_rule(rule_id, node, path_by_node[node], table):
            rules[node] = rule
    default = replace(rules.pop(root), id="otherwise", conditions=()) if root in rules else None
    if all(condition.is_crisp for rule in rules.values() for condition in rule.conditions):
        return target.build_block("first", list(rules.values()), default)
    block = target.build_block("vote", [], default, floor=0.0, comments=_VOTING_COMMENT)
    voting_rules = [
        _build_voting_rule(rule, target.sum_weights(node.stats), block, target)
        for node, rule in rules.items()
    ]
    return replace(block, rules=tuple(voting_rules))


def round_missing_weight(condition: Condition) -> Condition:
    if condition.if_missing in (0, 1):
        return condition
    return replace(condition, if_missing=rounding.round_probability(condition.if_missing))


def _list_postorder(root: Node) -> list[Node]:
    nodes, stack = [], [root]
    while stack:
        nodes.append(stack.pop())
        stack += nodes[-1].children
    return nodes[::-1]


def _build_fallback_rule(
    rule_id: str, node: Node, path: tuple[Condition, ...], table: BinnedDataset
) -> Rule | None:
    """Return the rule for rows that reach `node` but no nonempty child, or None if none can."""
    if not (node.split and isinstance(test := node.split.test, ColumnTest)):
        return None
    column, target = table.columns[test.column], table.target
    is_known = any(
        c.names == (column.name,) and not c.if_missing and c.test != IsMissing(column.name)
        for c in path
    )
    stops_missing = not (node.split.missing_weights or is_known)
    groups: tuple[tuple[int, ...], ...] = test.groups if isinstance(test, SubsetTest) else ()
    branches = zip(groups, node.children, strict=False)
    if empty_codes := [
        code for group, child in branches if not child.stats.any() for code in group
    ]:
        condition = Condition(
            build_set_predicate(column.name, column.type, empty_codes), float(stops_missing)
        )
    elif stops_missing:
        condition = Condition(IsMissing(column.name))
    else:
        return None
    stopped_stats = node.stats - sum(child.stats for child in node.children)
    statistics = target.compute_rule_fields(
        np.where(np.abs(stopped_stats) > 1e-9, stopped_stats, 0)
    )
    conditions = add_condition(path, condition, {column.name: column.type})
    return replace(target.build_rule(rule_id, conditions, node.stats), **statistics)


def _build_voting_rule(rule: Rule, leaf_weight: float, block: Block, target: Target) -> Rule:
    """Return `rule` with rounded missing weights, and a vote weight that cancels its smoothing.

    The confidence includes one pseudo-count, uniform over the classes. At weight (leaf_weight + 1)
    / leaf_weight the vote is the leaf's class distribution plus a uniform term, which cannot change
    the argmax.
    """
    conditions = tuple(map(round_missing_weight, rule.conditions))
    weight = rounding.round_count(1 + 1 / leaf_weight)
    if (
        target.balance_weights is not None and rule.support
    ):  # `cost` lines restore the balanced weights.
        weight = (rule.support + 1) / leaf_weight
        weight = rounding.round_to_precision(weight, weight / 100)
    return replace(raise_confidence_to_argmax(block, rule), conditions=conditions, weight=weight)
