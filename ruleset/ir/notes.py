"""The notes that say why a block gave no decision. The runtime and the exports share them."""

from collections.abc import Sequence
from typing import NamedTuple

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import Block, Rule
from rulewright.ruleset.ir.lowering import Lowering


class NoteTemplate(NamedTuple):
    """A note is `prefix`, a list of names, and a suffix."""

    prefix: str
    suffixes: tuple[str, str, str]  # For no name, one name, and several names.

    def format(self, names: Sequence[str]) -> str:
        *others, last = [*map(quote_value, names)] or [""]
        listing = f"{', '.join(others)} and {last}" if others else last
        return self.prefix + listing + self.suffixes[min(len(names), 2)]


def list_required_sources(lowering: Lowering, block: Block, rule: Rule) -> list[str]:
    """The names whose missing value can leave a policy or rule open. Format 1 names none."""
    sources: dict[str, bool] = {}
    for condition in rule.conditions if lowering.ruleset.format > 1 else ():
        for leaf in condition.leaves:
            sources |= {} if leaf.if_missing else lowering.find_sources(leaf)
    return [name for name, is_required in sources.items() if is_required or rule in block.policies]


def create_open_template(lowering: Lowering, block: Block, rule: Rule) -> NoteTemplate:
    """Its names are the missing sources of `rule`."""
    subject = f"{'policy' if rule in block.policies else 'rule'} {quote_value(rule.id)}"
    cause = "a value that it computes has no result"
    if lowering.ruleset.format == 1:
        cause = "a value that it needs is missing"
    prefix = f"{subject} cannot be decided, because "
    return NoteTemplate(prefix, (cause, " is missing", " are missing"))


def create_conflict_template(block: Block) -> NoteTemplate:
    """Its names are the ids of the rules that fired."""
    prefix = f"{quote_value(block.name)} allows one rule to fire, but "
    return NoteTemplate(prefix, (" did", " did", " did"))
