"""The public view of a tree: numbered nodes with formatted conditions and decoded labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.tree.rules import round_missing_weight
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Condition, Value
from rulewright.ruleset.syntax.printer import format_condition


@dataclass(frozen=True, eq=False)
class TreeNode:
    number: int  # 1-based preorder index.
    depth: int
    condition: str | None  # The incoming branch's condition, in rule syntax.
    columns: tuple[str, ...]  # The columns of the node's test; empty at a leaf.
    label: Value
    rows: float  # The weight of the training rows that reach it.
    counts: Mapping[Value, float]  # Weight by class; empty for regression.
    children: tuple[TreeNode, ...] = field(repr=False)


def build_node_views(root: Node, table: BinnedDataset) -> list[TreeNode]:
    """Return the nodes in preorder. An empty node takes its parent's label."""
    nodes, target = list(root.walk()), table.target
    branches = {node: node.split.to_conditions(table) for node in nodes if node.split}
    texts = {
        child: _format_branch(condition)
        for node, conditions in branches.items()
        for child, condition in zip(node.children, conditions, strict=True)
    }
    views: dict[Node, TreeNode] = {}
    for number, node in reversed(list(enumerate(nodes, 1))):
        label_node = node if target.sum_weights(node.stats) else node.parent or root
        statistics = target.compute_rule_fields(node.stats)
        views[node] = TreeNode(
            number,
            node.depth,
            texts.get(node),
            Condition(branches[node][0].test).names if node.split else (),
            cast(Value, target.build_rule("", (), label_node.stats).then),
            statistics["support"],
            dict(statistics.get("counts", ())),
            tuple([views[child] for child in node.children]),
        )
    return [views[node] for node in nodes]


def _format_branch(condition: Condition) -> str:
    text = format_condition(round_missing_weight(condition))
    return text[1:-1] if text.startswith("(") else text
