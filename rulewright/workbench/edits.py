"""The edit operations. Each maps a rule set to a new one, which the parser then validates."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.ruleset import RuleSet, format_ruleset
from rulewright.ruleset.ast import Block, Comments, Condition, Definition, Input, Rule
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine, loads
from rulewright.workbench.condition_forms import apply_form_change, create_initial_condition
from rulewright.workbench.fragments import parse_conclusions, parse_conditions
from rulewright.workbench.locations import (
    RuleLocation,
    find_block,
    move_item,
    replace_block,
    replace_leaves,
    splice,
)
from rulewright.workbench.payload import Payload, build_request_error
from rulewright.workbench.records import build_example
from rulewright.workbench.variables import Scope, get_terms, get_usable_terms


def apply_edit(ruleset: RuleSet, edit: Payload, scope: Scope) -> Engine:
    """`edit` names an `operation`, and the undeclared columns (`names`) that it tests."""
    operation = edit.look_up("operation", _OPERATIONS)
    ruleset = scope.declare_inputs(ruleset, edit.get_list("names", str))
    return loads(format_ruleset(operation(ruleset, edit, scope)))


def _add_rule(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    """Add a rule or policy at `index`, by default last. `text` and `then` are optional."""
    block, is_policy = find_block(ruleset, edit), edit.get("is_policy", bool, False)
    siblings = block.policies if is_policy else block.rules
    index = edit.get_index("index", range(len(siblings) + 1)) if "index" in edit else len(siblings)
    condition = _create_condition(ruleset, block, edit, scope, is_policy)
    rule = replace(
        _create_default(block, is_policy),
        id=_create_rule_id(ruleset, siblings, "P" if is_policy else "R"),
        conditions=(condition,),
    )
    rules = (*siblings[:index], rule, *siblings[index:])
    block = replace(block, policies=rules) if is_policy else replace(block, rules=rules)
    location = RuleLocation(replace_block(ruleset, block), block, rule)
    if "then" in edit:
        rule = parse_conclusions(location, edit.get("then", str))
    if "text" in edit:
        rule = replace(rule, conditions=parse_conditions(location, edit.get("text", str)))
    return location.replace_rule(rule)


def _add_default(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    block = find_block(ruleset, edit)
    return replace_block(ruleset, replace(block, default=block.default or _create_default(block)))


def _create_default(block: Block, is_policy: bool = False) -> Rule:
    """A default with a valid conclusion: no points, or that of the last rule."""
    hit_policy = get_hit_policy(block)
    if hit_policy.is_additive and not is_policy:
        points = ((find_scored_class(block), 0.0),) if block.type.is_discrete else 0.0
        return Rule("base", (), points)
    if block.all_rules and not hit_policy.is_additive:
        last = (block.rules or block.all_rules)[-1]
        return Rule("otherwise", (), last.then, extra_values=last.extra_values)
    label = block.type.values[0] if block.type.is_discrete else 0.0
    return Rule("otherwise", (), label, extra_values=(None,) * len(block.extra_results))


def _create_rule_id(ruleset: RuleSet, siblings: tuple[Rule, ...], default_prefix: str) -> str:
    """Continue the numbering of `siblings`."""
    matches = [m for rule in siblings if (m := re.fullmatch(r"(\D+)([0-9]{1,9})", rule.id))]
    prefix = matches[-1][1] if matches else default_prefix
    start = 1 + max((int(match[2]) for match in matches if match[1] == prefix), default=0)
    taken = {rule.id for rule in ruleset.rules()}
    return next(rule_id for n in count(start) if (rule_id := f"{prefix}{n}") not in taken)


def _create_condition(
    ruleset: RuleSet, block: Block, edit: Payload, scope: Scope, is_policy: bool
) -> Condition:
    """An initial condition on the first of `names`."""
    names = edit.get_list("names", str)
    if not names or names[0] not in scope.list_names(block):
        raise build_request_error("names must start with a name that the block can test")
    terms = get_usable_terms(ruleset, block, names[0], is_policy)
    return create_initial_condition(scope.get_variable(names[0]), terms)


def _delete_rule(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = RuleLocation.find(ruleset, edit)
    rule = location.rule
    return _archive_comments(
        location.replace_rule(), rule.comments, f"rule {format_value(rule.id)}"
    )


def _archive_comments(ruleset: RuleSet, comments: Comments, owner: str) -> RuleSet:
    """Move the comments of a deleted declaration to the end of the file."""
    lines = [*comments.above, *filter(None, [comments.beside])]
    heading = [f" From the deleted {owner}:"] if lines else []
    return replace(ruleset, closing_comments=(*ruleset.closing_comments, *heading, *lines))


def _move_rule(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = RuleLocation.find(ruleset, edit)
    destination = edit.get_index("destination", location.siblings)
    return location.replace_siblings(move_item(location.siblings, location.index, destination))


def _set_conclusions(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = RuleLocation.find(ruleset, edit)
    texts = edit.get_list("texts", str)
    if location.block.type.is_discrete and isinstance(location.rule.then, tuple):
        # One text per class. The order is preserved, since it defines `points(block)`.
        points = dict(zip(location.block.type.values, texts, strict=False))
        labels = dict.fromkeys([*dict(location.rule.then), *points])
        pairs = [f"{format_value(c)}: {points[c]}" for c in labels if points.get(c, "").strip()]
        texts = [f"{{{', '.join(pairs)}}}"]
    return location.replace_rule(parse_conclusions(location, ", ".join(texts)))


def _annotate_rule(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = RuleLocation.find(ruleset, edit)
    rule = location.rule
    because = edit.get("because", str, rule.because or "").strip() or None
    code = edit.get("code", str, rule.code or "").strip() or None
    return location.replace_rule(replace(rule, because=because, code=code))


def _find_conditional_rule(ruleset: RuleSet, edit: Payload) -> RuleLocation:
    if not (location := RuleLocation.find(ruleset, edit)).rule.conditions:
        raise build_request_error(f"{location.rule.id} cannot have conditions")
    return location


def _add_condition(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = _find_conditional_rule(ruleset, edit)
    if "text" in edit:
        added = parse_conditions(location, edit.get("text", str))
    else:
        added = (_create_condition(ruleset, location.block, edit, scope, location.is_policy),)
    return location.replace_conditions((*location.rule.conditions, *added))


def _set_condition(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = _find_conditional_rule(ruleset, edit)
    index = edit.get_index("index", conditions := location.rule.conditions)
    if "change" in edit:
        leaves = tuple(conditions[index].leaves)
        leaf_index = edit.get_index("leaf", leaves) if "leaf" in edit else 0
        leaf = apply_form_change(
            leaves[leaf_index], ruleset.types, Payload(edit.get("change", dict))
        )
        replacements: tuple[Condition, ...] = (
            replace_leaves(conditions[index], iter(splice(leaves, leaf_index, leaf))),
        )
    else:
        replacements = parse_conditions(location, edit.get("text", str))
    return location.replace_conditions(splice(conditions, index, *replacements))


def _delete_condition(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = _find_conditional_rule(ruleset, edit)
    if len(conditions := location.rule.conditions) == 1:
        hint = "add another condition first, or delete the rule."
        raise RuleFileError("a rule needs at least one condition", hint, code="invalid-edit")
    return location.replace_conditions(splice(conditions, edit.get_index("index", conditions)))


def _move_condition(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    location = _find_conditional_rule(ruleset, edit)
    conditions = location.rule.conditions
    source, destination = (edit.get_index(key, conditions) for key in ("index", "destination"))
    return location.replace_conditions(move_item(conditions, source, destination))


def _set_term(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    name = edit.get("name", str)
    terms = get_terms(ruleset, name)
    index = edit.look_up("term", {term.name: index for index, term in enumerate(terms)})
    try:
        parameters = tuple(map(float, edit.get_list("parameters", str)))
    except ValueError:
        message = f"each setting of {quote_value(terms[index].name)} must be a number"
        raise RuleFileError(message, code="invalid-edit") from None
    terms = splice(terms, index, replace(terms[index], parameters=parameters))

    def update[T: (Input, Definition)](declarations: tuple[T, ...]) -> tuple[T, ...]:
        return tuple(replace(d, terms=terms) if d.name == name else d for d in declarations)

    return replace(ruleset, inputs=update(ruleset.inputs), definitions=update(ruleset.definitions))


def _add_example(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    example = build_example(scope.evaluation.engine, edit)
    return replace(ruleset, examples=(*ruleset.examples, example))


def _delete_example(ruleset: RuleSet, edit: Payload, scope: Scope) -> RuleSet:
    example = ruleset.examples[index := edit.get_index("index", ruleset.examples)]
    ruleset = replace(ruleset, examples=splice(ruleset.examples, index))
    return _archive_comments(ruleset, example.comments, f"example {format_value(example.title)}")


_OPERATIONS: dict[str, Callable[[RuleSet, Payload, Scope], RuleSet]] = {
    "add_rule": _add_rule,
    "add_default": _add_default,
    "delete_rule": _delete_rule,
    "move_rule": _move_rule,
    "set_conclusions": _set_conclusions,
    "annotate_rule": _annotate_rule,
    "add_condition": _add_condition,
    "set_condition": _set_condition,
    "delete_condition": _delete_condition,
    "move_condition": _move_condition,
    "set_term": _set_term,
    "add_example": _add_example,
    "delete_example": _delete_example,
}
