"""Add `is not missing` conditions, so that a missing value makes a rule false rather than open."""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace

from rulewright.ruleset.ast import (
    Block,
    Condition,
    Group,
    IsMissing,
    Name,
    Rule,
    RuleSet,
    list_names,
)
from rulewright.ruleset.fingerprint import is_stale, update_fingerprint
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.natural_language import describe_name, join_phrases

_COMMENT_PREFIX = ' The "is not missing" tests skip a rule when '


def guard_format_1_blocks(merged: RuleSet) -> RuleSet:
    """In format 1, a test of a block without a decision is false. In format 2, it is blocked."""
    partial = {
        block.name
        for block in merged.blocks
        if block.policies or not (block.default or get_hit_policy(block).is_additive)
    }
    blocks = tuple(_add_guards(block, partial, lambda _: ()) for block in merged.blocks)
    guarded = replace(merged, blocks=blocks)
    for block in merged.blocks:
        if block.counted and not is_stale(merged, block):
            guarded = update_fingerprint(guarded, block.name)
    return guarded


def guard_definitions(learned: Block, old: RuleSet, undefined: Set[str]) -> Block:
    """Decide as learned where a definition of `old` in `undefined` has no finite result.

    The definition itself stays as written, and a missing required input still blocks the rule.
    """
    names = {d.name for d in old.definitions if d.name in undefined and not d.optional}
    if not names:
        return learned
    lowering, declared = Lowering(old), old.types

    def list_required_sources(name: str) -> list[str]:
        sources = lowering.find_sources(Name(name)) if name in declared else {}
        return [source for source, is_required in sources.items() if is_required]

    return _add_guards(learned, names, list_required_sources)


def add_guard_comment(guarded: Block, undefined: Set[str]) -> Block:
    """Say above the block why its rules have guards for the definitions in `undefined`."""
    tested = replace(guarded, policies=()).names
    names = join_phrases(map(describe_name, sorted(tested & undefined)), "or")
    comment = f"{_COMMENT_PREFIX}{names} cannot be calculated, as in 1 / 0."
    comments = replace(guarded.comments, above=(*guarded.comments.above, comment))
    return replace(guarded, comments=comments)


def remove_guard_comment(block: Block) -> Block:
    """The comment is generated, so a merge must not keep it as hand-written content."""
    above = tuple(text for text in block.comments.above if not text.startswith(_COMMENT_PREFIX))
    return replace(block, comments=replace(block.comments, above=above))


def _add_guards(
    block: Block, names: Set[str], list_required_sources: Callable[[str], Iterable[str]]
) -> Block:
    """A guard holds if a condition on `names` has an answer, or a required source is missing."""

    def build_guards(condition: Condition) -> tuple[Condition, ...]:
        is_total = condition.if_missing or isinstance(condition.test, IsMissing)
        if is_total or names.isdisjoint(condition.names):
            return ()
        alternatives = [
            tuple(Condition(IsMissing(name, negated=True)) for name in list_names(test))
            for test in condition.tests
        ]
        sources = (source for name in condition.names for source in list_required_sources(name))
        alternatives += [(Condition(IsMissing(source)),) for source in dict.fromkeys(sources)]
        return (Condition(Group(tuple(alternatives))),) if alternatives[1:] else alternatives[0]

    def guard_rule(rule: Rule) -> Rule:
        guards = dict.fromkeys(g for condition in rule.conditions for g in build_guards(condition))
        added = (guard for guard in guards if guard not in rule.conditions)
        return replace(rule, conditions=(*rule.conditions, *added))

    return replace(block, rules=tuple(map(guard_rule, block.rules)))
