"""The blocks and rules as the page shows them: in plain words, with their statistics."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from rulewright.api.evaluate.rule_counts import get_target_offset
from rulewright.api.formatting import format_label, format_metric, format_percent
from rulewright.api.report.descriptions import describe_hit_policy
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block, Condition, Group, Rule, RuleSet, Type, Value
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import (
    describe_condition,
    describe_expression,
    describe_points,
)
from rulewright.ruleset.syntax.printer import (
    format_condition,
    format_expression,
    format_number,
    format_outcome,
    format_value,
)
from rulewright.workbench.condition_forms import build_form
from rulewright.workbench.payload import Json
from rulewright.workbench.variables import Scope


def describe_block(block: Block, scope: Scope, saved: RuleSet) -> Json:
    ruleset, run = scope.evaluation.engine.ruleset, scope.evaluation.run
    row_counts = run.count_rule_rows(block) if run else {}
    scores = run.scores.get(block.name) if run else None
    totals = scores.run.counts.index_by_rule(block) if scores else {}
    old_rules = {r.id: r for b in saved.blocks if b.name == block.name for r in b.all_rules}
    hit_policy = get_hit_policy(block)
    rules = [
        _describe_rule(block, rule, ruleset, scope)
        | {
            "row_count": row_counts.get(rule.id),
            "status": _compare_rule(old_rules.get(rule.id), rule),
        }
        | _describe_precision(block, rule, totals.get(rule.id))
        for rule in block.all_rules
    ]
    if hit_policy.is_additive and block.default:  # The base precedes the rules, as in the file.
        rules.insert(len(block.policies), rules.pop())
    position = ruleset.blocks.index(block)
    return {
        "name": block.name,
        "description": describe_hit_policy(block).partition(". ")[2],
        "comments": [comment.strip() for comment in block.comments.above],
        "definitions": describe_definitions(ruleset, position),
        "rules": rules,
        "names": scope.list_names(block),
        "has_labels": scores is not None,
        "is_numeric": not block.type.is_discrete,
        "is_additive": hit_policy.is_additive,
        "is_collecting": hit_policy.is_collecting,
    }


def describe_definitions(ruleset: RuleSet, position: int) -> list[Json]:
    """Those that follow the first `position` blocks."""
    definitions = [d for d in ruleset.definitions if d.position == position]
    return [{"name": d.name, "text": format_expression(d.expression)} for d in definitions]


def _describe_rule(block: Block, rule: Rule, ruleset: RuleSet, scope: Scope) -> Json:
    is_policy = rule in block.policies
    return {
        "id": rule.id,
        "kind": "policy" if is_policy else "rule" if rule.conditions else "default",
        "conditions": [_describe_condition(c, ruleset, scope) for c in rule.conditions],
        "then": describe_conclusions_briefly(block, rule, scope.types),
        "class_index": _find_favored_code(block, rule),
        "conclusions": _list_conclusion_fields(block, rule),
        "because": rule.because or "",
        "code": rule.code or "",
        "comments": [c.strip() for c in (*rule.comments.above, rule.comments.beside) if c],
    }


def _describe_condition(condition: Condition, ruleset: RuleSet, scope: Scope) -> Json:
    """A compound condition has a description of each of its `leaves`."""
    leaves = condition.leaves if isinstance(condition.test, Group) else ()
    return build_form(condition, ruleset, scope.types) | {
        "words": describe_condition(condition, scope.types),
        "text": format_condition(condition),
        "leaves": [_describe_condition(leaf, ruleset, scope) for leaf in leaves],
    }


def describe_conclusions_briefly(block: Block, rule: Rule, types: dict[str, Type]) -> str:
    if isinstance(rule.then, tuple):
        return describe_points(rule.then)
    label, *others = (
        describe_expression(value, types) for value in (rule.then, *rule.extra_values)
    )
    pairs = zip(block.extra_results, others, strict=True)
    return "; ".join([label, *(f"{result.name} is {text}" for result, text in pairs)])


def _list_conclusion_fields(block: Block, rule: Rule) -> list[Json]:
    """One field for each result, or in a scorecard for each class. `text` is rule syntax."""
    if isinstance(rule.then, tuple):
        points = {label: format_number(amount) for label, amount in rule.then}
        return [
            {
                "title": f"Points to {format_label(label)}",
                "text": points.get(label, ""),
                "options": [],
            }
            for label in block.type.values
        ]
    return [
        {"title": result.name, "text": format_outcome(value)}
        | {"options": list(map(format_value, result.type.values))}
        for result, value in zip(block.results, rule.conclusions, strict=True)
    ]


def _find_favored_code(block: Block, rule: Rule) -> int | None:
    classes = block.type.values
    if not classes:
        return None
    if isinstance(rule.then, tuple):
        return int(np.argmax([dict(rule.then).get(label, 0) for label in classes]))
    return classes.index(cast(Value, rule.then))


def _describe_precision(block: Block, rule: Rule, totals: Array | None) -> Json:
    """The share of the rule's rows in the class that it favors, or else their mean label."""
    if totals is None or not totals.any():
        return {"precision": None}
    if (code := _find_favored_code(block, rule)) is None:
        mean = totals[1] / totals[0] + get_target_offset(block)
        return {"precision": format_metric(mean) if math.isfinite(mean) else None}
    label = format_label(block.type.values[code])
    return {"precision": format_percent(totals[code] / totals.sum()), "precision_class": label}


def _compare_rule(old: Rule | None, new: Rule) -> str | None:
    if old is None:
        return "new"
    statistics = {key: getattr(new, key) for key in ("confidence", "support", "counts", "spread")}
    return None if replace(old, **statistics) == new else "edited"
