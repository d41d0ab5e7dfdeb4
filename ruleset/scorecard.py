"""Read a `score` block as a points scorecard: characteristics, each with disjoint bins."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, cast

from rulewright.ruleset.analysis.input_space import InputSpace
from rulewright.ruleset.ast import Block, Rule, RuleSet, Value, ValueWeights
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy


class Scorecard(NamedTuple):
    block: Block
    good_class: Value  # The class that the points count toward.
    bad_class: Value
    characteristics: dict[str, list[Rule]]

    def get_points(self, rule: Rule | None) -> float:
        """The rule's term of `points(block)`."""
        points = dict(cast(ValueWeights, rule.then)) if rule else {}
        return points.get(self.good_class, 0.0) - points.get(self.bad_class, 0.0)


def is_binary_score(block: Block) -> bool:
    return get_hit_policy(block).is_additive and len(block.type.values) == 2


def group_by_characteristic(block: Block) -> dict[str, list[Rule]]:
    """The rules that test exactly one name, by that name."""
    groups: dict[str, list[Rule]] = {}
    for rule in block.rules:
        names = {name for condition in rule.conditions for name in condition.names}
        if len(names) == 1:
            groups.setdefault(names.pop(), []).append(rule)
    return groups


def find_scorecard_fault(ruleset: RuleSet, block: Block) -> str | None:
    """Why `block` is not a points scorecard, or `None` if it is one."""
    if not is_binary_score(block):
        return "it is not a score of two classes"
    groups = group_by_characteristic(block)
    grouped_ids = {rule.id for rules in groups.values() for rule in rules}
    for rule in block.rules:
        if rule.id not in grouped_ids:
            return f"the rule {rule.id} does not test exactly one value"
        if not all(condition.is_crisp for condition in rule.conditions):
            return f"the rule {rule.id} is fuzzy"
    space = InputSpace(ruleset)
    boxes = {region.rule.id: region.box for region in space.rules[block.name]}
    for rules in groups.values():
        for first, second in combinations(rules, 2):
            if not space.is_empty(boxes[first.id] & boxes[second.id]):
                return f"the rules {first.id} and {second.id} overlap"
    return None


def read_scorecard(block: Block) -> Scorecard:
    """`block` must pass `find_scorecard_fault`."""
    good_class = find_scored_class(block)
    (bad_class,) = (label for label in block.type.values if label != good_class)
    return Scorecard(block, good_class, bad_class, group_by_characteristic(block))


def find_scorecard(ruleset: RuleSet) -> Scorecard | None:
    """The last block that is a points scorecard."""
    blocks = (b for b in reversed(ruleset.blocks) if not find_scorecard_fault(ruleset, b))
    return next(map(read_scorecard, blocks), None)


def inherit_reasons(old: Block, new: Block) -> Block:
    """Give the new bins of a characteristic the `code` and `because` of most of its old bins."""
    if not (get_hit_policy(old).is_additive and get_hit_policy(new).is_additive):
        return new
    old_groups, updated = group_by_characteristic(old), {}
    for name, rules in group_by_characteristic(new).items():
        code = _find_majority([rule.code for rule in old_groups.get(name, ())])
        because = _find_majority([rule.because for rule in old_groups.get(name, ())])
        # The only rule of a name describes its own condition, not the characteristic.
        for rule in rules if len(old_groups.get(name, ())) > 1 else ():
            updated[rule.id] = replace(
                rule, code=rule.code or code, because=rule.because or because
            )
    return replace(new, rules=tuple(updated.get(rule.id, rule) for rule in new.rules))


def _find_majority(texts: list[str | None]) -> str | None:
    return next((text for text, count in Counter(texts).items() if 2 * count > len(texts)), None)
