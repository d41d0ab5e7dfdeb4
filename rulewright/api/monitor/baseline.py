"""The expected rule coverage and outcome mix: from the file's counts, or else from a reference."""

from collections.abc import Sequence
from typing import NamedTuple

from rulewright.api.evaluate.drift import get_recorded_row_count
from rulewright.api.monitor.counting import Histograms
from rulewright.api.outcome_counts import read_outcome_counts
from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import Block, Call, Name, RuleSet
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.ir.hit_policies import get_hit_policy


class ExpectedRate(NamedTuple):
    rate: float
    row_count: float  # The size of the sample in which it was observed.


class Baseline:
    def __init__(self, ruleset: RuleSet, reference: Histograms | None) -> None:
        self._ruleset, self.reference = ruleset, reference
        self.notes: list[str] = []
        # By rule id. The rates of rules are among the rows that no policy decides.
        self.coverage = {
            rule_id: rate
            for index, block in enumerate(ruleset.blocks)
            for rule_id, rate in self._find_coverage(index, block).items()
        }
        self.outcomes = self._find_outcomes()

    def _has_usable_counts(self, block: Block) -> bool:
        """Weighted supports do not predict the coverage of unweighted rows."""
        return "weight" not in dict(self._ruleset.compiled) and not is_stale(self._ruleset, block)

    def _find_coverage(self, index: int, block: Block) -> dict[str, ExpectedRate]:
        rates: dict[str, ExpectedRate] = {}
        if self.reference:
            for rule_id, (count, total) in count_coverage(block, index, self.reference).items():
                rates |= {rule_id: ExpectedRate(count / total, total)} if total else {}
        recorded = self._read_coverage(block) if self._has_usable_counts(block) else {}
        if not recorded and not rates and block.rules:
            self.notes.append(
                f"{quote_value(block.name)} has no current, unweighted counts;"
                " give a reference table to compare its rule coverage"
            )
        return rates | recorded

    def _read_coverage(self, block: Block) -> dict[str, ExpectedRate]:
        hit_policy = get_hit_policy(block)
        total = get_recorded_row_count(block, dict(self._ruleset.compiled)) or 0
        rules = [*block.rules, *filter(None, [block.default])]
        if not hit_policy.is_ordered:
            # The support of a fallback may count all rows, not only those that reach it.
            rules = [rule for rule in rules if rule.conditions or rule.support != total]
            if not hit_policy.is_additive:
                total -= sum(policy.support or 0 for policy in block.policies)
        return {
            rule.id: ExpectedRate(min(1.0, rule.support / total), total)
            for rule in rules
            if total > 0 and rule.support is not None
        }

    def _find_outcomes(self) -> Sequence[ExpectedRate]:
        """For each class. The supports determine the mix only where one rule decides a row."""
        block = self._ruleset.answer
        hit_policy, rules = get_hit_policy(block), block.all_rules
        counts: list[float] = []
        if not block.type.is_discrete or hit_policy.is_collecting:
            return []
        if (
            (hit_policy.is_ordered or hit_policy.is_exclusive)
            and self._has_usable_counts(block)
            and all(r.support is not None and not isinstance(r.then, Name | Call) for r in rules)
        ):
            counts = [sum(r.support or 0 for r in rules if r.then == c) for c in block.type.values]
        elif self.reference and ("labels", 0) in self.reference:
            counts = self.reference["labels", 0][:-1].tolist()
        else:
            counts = read_outcome_counts(self._ruleset)
        if not (total := sum(counts)):
            self.notes.append(
                "the file's counts do not determine its outcome mix;"
                " give a reference table to compare it"
            )
            return []
        return [ExpectedRate(count / total, total) for count in counts]


def count_coverage(
    block: Block, index: int, histograms: Histograms
) -> dict[str, tuple[float, float]]:
    """By rule id: the sum of its degrees, and the number of rows on which it was tried."""
    if ("rules", index) not in histograms:
        return {}
    counts, accepted = histograms["rules", index].tolist(), float(histograms["rows", 0][0])
    default_index = len(block.rules)
    reached = accepted - sum(counts[default_index + 1 :])
    coverage = {
        policy.id: (count, accepted)
        for policy, count in zip(block.policies, counts[default_index + 1 :], strict=False)
    }
    has_fallback = block.default and not get_hit_policy(block).is_additive
    rules = block.all_rules[len(block.policies) :] if has_fallback else block.rules
    return coverage | {r.id: (count, reached) for r, count in zip(rules, counts, strict=False)}
