"""Render a rule file for a notebook, as one HTML table of rules for each block."""

from collections.abc import Mapping
from html import escape

from rulewright.ruleset.ast import Block, Definition, Rule, RuleSet, Type
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import (
    describe_count,
    describe_name,
    describe_percent,
    describe_rule,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_expression, format_number
from rulewright.runtime.explain.outline import wrap_verbatim

_MAX_ROWS = 50
_HIT_POLICY_DESCRIPTIONS = {
    "first": "the first rule that applies",
    "best": "the strongest rule",
    "score": "points",
    "unique": "the only rule that applies",
    "collect": "every rule that applies",
}
_COLUMNS = ("Rule", "In words", "Because", "Code", "Confidence", "Weight", "Support")
_CELL_STYLE = "text-align:left;vertical-align:top"


def render_ruleset_html(ruleset: RuleSet) -> str:
    size = ruleset.size
    counts = f"{describe_count(size.rules, 'rule')}, {describe_count(size.conditions, 'condition')}"
    types = ruleset.types
    tables = "".join(
        _render_table(step, types, is_stale(ruleset, step))
        if isinstance(step, Block)
        else _render_definition(step)
        for step in ruleset.iterate_steps()
    )
    return wrap_verbatim(f"<p><b>{escape(describe_name(ruleset.name))}</b>: {counts}</p>{tables}")


def _render_definition(definition: Definition) -> str:
    equation = f"{describe_name(definition.name)} = {format_expression(definition.expression)}"
    return f"<p>{'Output: ' * definition.is_output}<code>{escape(equation)}</code></p>"


def _render_table(block: Block, types: Mapping[str, Type], has_stale_counts: bool) -> str:
    """The first _MAX_ROWS rules and the default, without empty columns."""
    hit_policy = _HIT_POLICY_DESCRIPTIONS.get(block.by, "a vote")
    names = join_phrases(describe_name(result.name) for result in block.results)
    caption = f"{names}, decided by {hit_policy}"
    caption += " (its counts are stale)" * has_stale_counts
    rules = block.policies + block.rules
    rows = [_describe_rule(block, rule, types) for rule in rules[:_MAX_ROWS]]
    if len(rules) > _MAX_ROWS:
        rows.append({"In words": f"And {len(rules) - _MAX_ROWS} more: see engine.text."})
    if block.default:
        rows.insert(
            0 if get_hit_policy(block).is_additive else len(rows),
            _describe_rule(block, block.default, types),
        )
    columns = [column for column in _COLUMNS if any(row.get(column) for row in rows)]
    body = "".join(_render_row("td", [row.get(column, "") for column in columns]) for row in rows)
    table = f"<thead>{_render_row('th', columns)}</thead><tbody>{body}</tbody>"
    return f'<p>{escape(caption)}</p><table style="table-layout:auto">{table}</table>'


def _describe_rule(block: Block, rule: Rule, types: Mapping[str, Type]) -> dict[str, str]:
    return {
        "Rule": "policy " * (rule in block.policies) + describe_name(rule.id),
        "In words": describe_rule(block, rule, types),
        "Because": describe_name(rule.because) if rule.because else "",
        "Code": describe_name(rule.code) if rule.code else "",
        "Confidence": "" if rule.confidence is None else describe_percent(rule.confidence),
        "Weight": "" if rule.weight == 1 else format_number(rule.weight),
        "Support": "" if rule.support is None else format_number(rule.support),
    }


def _render_row(tag: str, cells: list[str]) -> str:
    elements = (f'<{tag} style="{_CELL_STYLE}">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{''.join(elements)}</tr>"
