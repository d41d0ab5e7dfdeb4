"""What the `reason_N` columns need of a rule file, in a batch and in an export alike."""

from collections.abc import Iterable, Sequence
from functools import cache
from numbers import Integral

from rulewright.core.errors import OptionError, quote_value
from rulewright.ruleset.ast import Block, Condition, Rule, list_names
from rulewright.ruleset.explain.plan.blocks import FilePlan
from rulewright.ruleset.explain.portable.derivations import expand_definitions
from rulewright.ruleset.ir.hit_policies import get_hit_policy

MAX_REASONS = 100
FAILED_KINDS = ("missed", "undecided")  # These cite only the conditions that failed.


def check_reason_count(reason_count: int) -> None:
    is_integer = isinstance(reason_count, Integral) and not isinstance(reason_count, bool)
    if not is_integer or not 0 <= reason_count <= MAX_REASONS:
        expected = f"an integer from 0 to {MAX_REASONS}"
        message = f"invalid reasons: expected {expected}, got {quote_value(reason_count)}"
        raise OptionError(message, code="invalid-option")


class BlockDependencies:
    def __init__(self, plan: FilePlan) -> None:
        self._definitions, self.blocks = plan.definitions, [b.source for b in plan.blocks]
        self.scorecards = {block.index for block in plan.blocks if block.is_additive}
        self.find_blocks = cache(self._find_blocks)

    def reads_scorecard(self, names: Iterable[str]) -> bool:
        return not self.scorecards.isdisjoint(self.find_blocks(tuple(names)))

    def is_cutoff(self, block: Block) -> bool:
        return not get_hit_policy(block).is_additive and any(
            self.reads_scorecard(c.names) for c in block.conditions.values()
        )

    def is_cutoff_reason(self, rule: Rule, kind: str) -> bool:
        """Of a cut-off block, only a rule that applies and also tests other values is a reason."""
        return kind not in ("missed", "default") and not all(
            self.reads_scorecard(c.names) for c in rule.conditions
        )

    def _find_blocks(self, names: tuple[str, ...]) -> list[int]:
        """The indices of the blocks that `names` read, directly or through definitions."""
        expanded = expand_definitions(self._definitions, names)
        return [n for n, b in enumerate(self.blocks) if any(r.name in expanded for r in b.results)]


def join_tested_names(rule: Rule, conditions: Sequence[Condition]) -> str:
    """The names that `conditions` test, without surrogates; the rule's id if there are none."""
    names = dict.fromkeys(name for condition in conditions for name in list_names(condition.test))
    return ", ".join(names) or rule.id
