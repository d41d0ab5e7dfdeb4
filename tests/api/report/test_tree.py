import pytest
from random_rules import generate_random_records, generate_random_tree

from rulewright.api.report.tree import build_rule_tree
from rulewright.ruleset.ast import Block, Rule, RuleSet
from rulewright.runtime import Engine, loads

HEADER = """
ruleset t format 1
input x: number term low = triangle(0, 1, 2) term high = triangle(1, 2, 3)
input z: number term low = triangle(0, 1, 2) term high = triangle(1, 2, 3)
decide y: boolean by
"""


def build_tree(engine):
    return build_rule_tree(engine.ruleset.answer, engine.record_evaluator.lowering)


def iter_paths(branch, prefix=()):
    path = (*prefix, *branch.conditions)
    if branch.rule:
        yield Rule(branch.rule.id, path, branch.rule.then)
    for child in branch.children:
        yield from iter_paths(child, path)


def test_tree_paths_select_same_rule_as_engine():
    engines = [Engine(generate_random_tree(seed, leaves=3 + seed % 6)) for seed in range(60)]
    trees = [(engine, tree) for engine in engines if (tree := build_tree(engine))]

    assert len(trees) > 25  # In the others a random split has left one side empty.
    for engine, tree in trees:
        block = engine.ruleset.answer
        path_block = Block(block.name, block.type, "vote", tuple(iter_paths(tree)), block.default)
        rebuilt = Engine(RuleSet("twin", engine.ruleset.inputs, (path_block,)))
        for record in generate_random_records(engine.ruleset, 0, 60):
            assert rebuilt.decide(record).rules == engine.decide(record).rules


def test_merged_intervals_are_split_into_tree_levels():
    tree = build_tree(
        loads(
            HEADER + "first rule A: if x < 2 and z <= 1 then true "
            "rule B: if 2 <= x <= 5 and z <= 1 then false "
            "rule C: if x <= 5 and z > 1 then true rule D: if x > 5 then false"
        )
    )

    assert [[rule.id for rule in child.rules] for child in tree.children] == [[*"ABC"], ["D"]]
    assert [len(rule.conditions) for rule in iter_paths(tree)] == [3, 3, 2, 1]


def test_fuzzy_rules_share_their_first_conditions():
    engine = loads(
        HEADER + "vote rule A: if x is low and z is low then true "
        "rule B: if x is low and z is high then false rule C: if x is high then true"
    )

    assert [len(child.children) for child in build_tree(engine).children] == [2, 0]
    assert tuple(iter_paths(build_tree(engine))) == engine.ruleset.answer.rules


@pytest.mark.parametrize(
    "rules",
    [
        "first rule A: if x > 1 then true rule B: if z > 1 then false",
        "first rule A: if x > 2 then true rule B: if x > 1 then false",
        "vote rule A: if x is low then true rule B: if z is low then false",
        "score rule A: if x > 1 then {true: 1} rule B: if x <= 1 then {false: 1}",
    ],
)
def test_overlapping_or_additive_rules_form_no_tree(rules):
    assert build_tree(loads(HEADER + rules)) is None
