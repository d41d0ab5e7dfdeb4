"""Restore the original values of the categories that `category_groups` merged."""

from collections.abc import Iterable
from dataclasses import replace

from rulewright.induce.conditions import build_set_predicate, find_matching_codes
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.fixed_bins import GroupedColumn
from rulewright.ruleset.ast import (
    Block,
    Condition,
    Group,
    Linear,
    OneOf,
    Predicate,
    Range,
    RuleSet,
    ValueWeights,
)


def expand_groups(ruleset: RuleSet, table: BinnedDataset) -> RuleSet:
    """Rewrite the tests of each grouped column of `table` as tests of its original values."""
    if not (grouped := {c.name: c for c in table.columns if isinstance(c, GroupedColumn)}):
        return ruleset

    def expand_scores(name: str, scores: float | ValueWeights) -> float | ValueWeights:
        if name not in grouped or not isinstance(scores, tuple):
            return scores
        return tuple(
            (v, score) for label, score in scores for v in grouped[name].list_values(label)
        )

    def expand_test(test: Predicate) -> Predicate:
        match test:
            case OneOf(name, labels) if name in grouped:
                values = [value for label in labels for value in grouped[name].list_values(label)]
                return replace(test, values=tuple(values))
            case Range(name) if column := grouped.get(name):
                indices = find_matching_codes(test, column.type)
                codes = [code for index in indices for code in column.members[index]]
                return build_set_predicate(name, column.source_type, codes)
            case Linear(summands):
                return replace(test, summands=tuple((n, expand_scores(n, s)) for n, s in summands))
            case Group(alternatives):
                return replace(test, alternatives=tuple(map(expand_conditions, alternatives)))
        return test

    def expand_conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
        return tuple(
            replace(c, test=expand_test(c.test), fallbacks=tuple(map(expand_test, c.fallbacks)))
            for c in conditions
        )

    def expand_block(block: Block) -> Block:
        rules = [replace(r, conditions=expand_conditions(r.conditions)) for r in block.rules]
        return replace(block, rules=tuple(rules))

    inputs = [
        replace(i, type=grouped[i.name].source_type) if i.name in grouped else i
        for i in ruleset.inputs
    ]
    return replace(ruleset, inputs=tuple(inputs), blocks=tuple(map(expand_block, ruleset.blocks)))
