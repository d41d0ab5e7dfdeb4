"""C4.5rules (Quinlan 1993): generalize each root-to-leaf path, then select rules by MDL."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from rulewright.induce.conditions import build_set_predicate, find_matching_codes, merge_conditions
from rulewright.induce.learner import FitResult
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import (
    compute_laplace_accuracy,
    raise_confidence_to_argmax,
)
from rulewright.induce.tree.c45 import C45
from rulewright.induce.tree.c45_coverage import C45Rule, RuleCoverage, SimplePredicate
from rulewright.induce.tree.c45_selection import select_rules
from rulewright.induce.tree.rules import build_leaf_block, iter_paths
from rulewright.induce.tree.samples import NodeSamples
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Condition, OneOf, Range, Rule


@dataclass(frozen=True)
class C45Rules(C45):
    def tree(self, table: BinnedDataset, seed: int) -> Node:
        """`max_rules` limits the final rules, not the leaves of this tree."""
        return C45.tree(replace(self, max_rules=None), table, seed)

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        root, target = self.tree(table, seed), table.target
        if not root.children:
            return FitResult(build_leaf_block(root, table))
        coverage = RuleCoverage(table)
        candidates: dict[frozenset[SimplePredicate], C45Rule] = {}
        for node, path in iter_paths(root, table):
            if not node.children and node.stats.any():
                rule = _generalize_path(path, target.predict_class(node.stats), coverage)
                duplicate = candidates.get(key := frozenset(rule.predicates), rule)
                candidates[key] = rule if rule.confidence > duplicate.confidence else duplicate
        tree_errors = sum(target.compute_risk(leaf.stats) for leaf in root.get_leaves())
        # `otherwise` counts as a rule.
        max_rules = self.max_rules - 1 if self.max_rules else len(candidates)
        selected = select_rules(list(candidates.values()), coverage, tree_errors, max_rules)
        selected = _merge_category_rules(selected, coverage)
        selected.sort(key=lambda rule: -rule.confidence)
        rules = [_build_rule(f"R{n}", rule, coverage) for n, rule in enumerate(selected, 1)]
        # Not `vote on conclusions`, whose probability is 1 wherever the fired rules agree.
        block = target.build_block("vote", [], _build_default_rule(selected, coverage))
        return FitResult(
            replace(block, rules=tuple([raise_confidence_to_argmax(block, rule) for rule in rules]))
        )


def _generalize_path(path: tuple[Condition, ...], label: int, coverage: RuleCoverage) -> C45Rule:
    """Greedily drop the least useful predicate while the confidence does not decrease."""
    predicates: list[SimplePredicate] = []
    for test in (condition.test for condition in path):
        assert isinstance(test, Range | OneOf)
        if isinstance(test, Range) and test.low is not None and test.high is not None:
            predicates.append(Range(test.name, low=test.low, low_closed=test.low_closed))
            predicates.append(Range(test.name, high=test.high, high_closed=test.high_closed))
        else:
            predicates.append(test)
    while True:
        confidence, ablated = coverage.compute_confidences(predicates, label)
        min_confidence = max(ablated) - 1e-9
        drop_index = [other >= min_confidence for other in ablated].index(True)
        if len(predicates) == 1 or ablated[drop_index] < confidence - 1e-9:
            return C45Rule(tuple(predicates), label, confidence)
        del predicates[drop_index]


def _merge_category_rules(candidates: list[C45Rule], coverage: RuleCoverage) -> list[C45Rule]:
    """Merge the rules that differ only in the accepted categories of one column."""
    for column in (column for column in coverage.table.columns if column.type.is_discrete):
        groups, result = defaultdict(list), []
        for rule in candidates:
            on_column = {
                p for p in rule.predicates if p.name == column.name and isinstance(p, OneOf)
            }
            if on_column:
                groups[frozenset(rule.predicates) - on_column, rule.label].append(
                    (rule, on_column.pop())
                )
            else:
                result.append(rule)
        for group in groups.values():
            first, old_test = group[0]
            codes = {code for _, test in group for code in find_matching_codes(test, column.type)}
            new_test = build_set_predicate(column.name, column.type, codes)
            if len(group) > 1 and isinstance(new_test, Range | OneOf):
                predicates = tuple(
                    [new_test if test == old_test else test for test in first.predicates]
                )
                result.append(coverage.build_rule(predicates, first.label))
            else:
                result += [rule for rule, _ in group]
        candidates = result
    return candidates


def _build_rule(rule_id: str, rule: C45Rule, coverage: RuleCoverage) -> Rule:
    table = coverage.table
    conditions = merge_conditions(
        map(Condition, rule.predicates), {c.name: c.type for c in table.columns}
    )
    stats = NodeSamples.from_table(table, coverage.find_rows(rule.predicates)).stats
    return table.target.build_laplace_rule(rule_id, conditions, stats, rule.label)


def _build_default_rule(candidates: list[C45Rule], coverage: RuleCoverage) -> Rule:
    """Conclude the class of highest frequency in the uncovered rows plus that in the table."""
    table = coverage.table
    uncovered = np.ones(len(table), np.bool_)
    for rule in candidates:
        uncovered[coverage.find_rows(rule.predicates)] = False
    stats = NodeSamples.from_table(table, np.flatnonzero(uncovered)).stats
    table_stats = NodeSamples.from_table(table).stats
    scores = compute_laplace_accuracy(stats, stats.sum()) + table_stats / table_stats.sum()
    label = int(np.argmax(scores >= scores.max() - 1e-9))
    return table.target.build_laplace_rule("otherwise", (), stats, label)
