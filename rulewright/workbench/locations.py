"""Locate a rule in a rule set, and rebuild the rule set around a changed rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rulewright.ruleset.ast import Block, Condition, Group, Rule, RuleSet
from rulewright.workbench.payload import Payload


def find_block(ruleset: RuleSet, payload: Payload) -> Block:
    return payload.look_up("block", {block.name: block for block in ruleset.blocks})


def replace_block(ruleset: RuleSet, block: Block) -> RuleSet:
    """Substitute `block` for the block of the same name."""
    blocks = tuple(block if other.name == block.name else other for other in ruleset.blocks)
    return replace(ruleset, blocks=blocks)


def splice[T](items: Sequence[T], index: int, *replacements: T) -> tuple[T, ...]:
    return (*items[:index], *replacements, *items[index + 1 :])


def move_item[T](items: Sequence[T], source: int, destination: int) -> tuple[T, ...]:
    others = splice(items, source)
    return (*others[:destination], items[source], *others[destination:])


def replace_leaves(condition: Condition, leaves: Iterator[Condition]) -> Condition:
    """`condition` with the same structure, and `leaves` for its `Condition.leaves`."""
    if not isinstance(group := condition.test, Group):
        return next(leaves)
    alternatives = tuple(
        tuple(replace_leaves(c, leaves) for c in own) for own in group.alternatives
    )
    return replace(condition, test=replace(group, alternatives=alternatives))


@dataclass(frozen=True)
class RuleLocation:
    ruleset: RuleSet
    block: Block
    rule: Rule

    @staticmethod
    def find(ruleset: RuleSet, payload: Payload) -> RuleLocation:
        """From the fields `block` and `rule`."""
        block = find_block(ruleset, payload)
        rule = payload.look_up("rule", {rule.id: rule for rule in block.all_rules})
        return RuleLocation(ruleset, block, rule)

    @property
    def is_policy(self) -> bool:
        return self.rule in self.block.policies

    @property
    def siblings(self) -> tuple[Rule, ...]:
        """The block's policies, its rules, or its default alone."""
        if not self.rule.conditions:
            return (self.rule,)
        return self.block.policies if self.is_policy else self.block.rules

    @property
    def index(self) -> int:
        return self.siblings.index(self.rule)

    def replace_siblings(self, rules: tuple[Rule, ...]) -> RuleSet:
        if not self.rule.conditions:
            block = replace(self.block, default=next(iter(rules), None))
        elif self.is_policy:
            block = replace(self.block, policies=rules)
        else:
            block = replace(self.block, rules=rules)
        return replace_block(self.ruleset, block)

    def replace_rule(self, *rules: Rule) -> RuleSet:
        """Without `rules`, this deletes the rule."""
        return self.replace_siblings(splice(self.siblings, self.index, *rules))

    def replace_conditions(self, conditions: tuple[Condition, ...]) -> RuleSet:
        return self.replace_rule(replace(self.rule, conditions=conditions))
