"""List the rules of a file as a pandas DataFrame."""

from typing import Any

import pandas as pd

from rulewright.ruleset.ast import Block, Call, Name, Rule, RuleSet
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.program import find_scored_class
from rulewright.ruleset.syntax.printer import format_condition, format_expression

_NUMBER_FIELDS = ("confidence", "support", "weight")
_COLUMNS = ("block", "rule", "is_policy", "conditions", "then", "points", *_NUMBER_FIELDS)


def build_rule_frame(ruleset: RuleSet) -> pd.DataFrame:
    rows = [_build_row(block, rule) for block in ruleset.blocks for rule in block.all_rules]
    frame = pd.DataFrame(rows, columns=[*_COLUMNS, "because", "code"])
    return frame.astype(dict.fromkeys(["points", *_NUMBER_FIELDS], float))


def _build_row(block: Block, rule: Rule) -> tuple[Any, ...]:
    then: Any = rule.then
    points, is_policy = None, rule in block.policies
    if isinstance(then, Name | Call):
        then = format_expression(then)
    elif isinstance(then, tuple):
        then = dict(then)
        if len(block.type.values) == 2:  # The rule's term of `points(block)`.
            points = 2 * then.get(find_scored_class(block), 0) - sum(then.values())
    elif get_hit_policy(block).is_additive and not is_policy:
        points = then
    conditions = " and ".join(map(format_condition, rule.conditions))
    numbers = (getattr(rule, name) for name in _NUMBER_FIELDS)
    return (
        block.name,
        rule.id,
        is_policy,
        conditions,
        then,
        points,
        *numbers,
        rule.because,
        rule.code,
    )
