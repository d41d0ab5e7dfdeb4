"""Merge the hand-written parts of an old rule file with a newly learned one."""

import re
from collections.abc import Container, Set
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from rulewright.api.check import find_failed_examples
from rulewright.api.diff.rule_changes import format_rule_line
from rulewright.api.evaluate.rule_counts import count_rule_support
from rulewright.api.merge import domain_extension, missing_guards
from rulewright.api.recount import apply_rule_counts
from rulewright.core.errors import DataError, RuleFileError, quote_value
from rulewright.core.value_parsing import normalize_unit
from rulewright.data.derived_values import select_computable
from rulewright.data.reading import read_table
from rulewright.induce.derivation.naming import is_learned
from rulewright.ruleset.ast import (
    NO_COMMENTS,
    NUMBER,
    Block,
    Definition,
    Input,
    Notation,
    Rule,
    RuleSet,
    Term,
    Type,
    list_names,
)
from rulewright.ruleset.checksum import ARCHIVE_PREFIX, has_edited_rules, list_comments
from rulewright.ruleset.fingerprint import is_stale, update_fingerprint
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import describe_count, join_phrases
from rulewright.ruleset.scorecard import inherit_reasons
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset, format_value
from rulewright.runtime import Engine
from rulewright.runtime.input_parsing import normalize_text


@dataclass(frozen=True)
class MergeResult:
    ruleset: RuleSet
    failures: tuple[str, ...]  # A message for each kept example that now fails.
    notes: tuple[str, ...]  # A summary of what was kept, then one warning per loss.


def get_terms_by_input(old: RuleSet) -> dict[str, tuple[Term, ...]]:
    """The old file's terms by input or definition, for the fuzzy methods' `terms` option."""
    declarations: list[Input | Definition] = [*old.inputs, *old.definitions]
    return {d.name: d.terms for d in declarations if d.terms}


def check_target(old: RuleSet, target: str) -> None:
    """Raise unless a learned block `target` can replace a block of `old`, or be added to it."""
    name = quote_value(target)
    for block in old.blocks:
        is_collecting = get_hit_policy(block).is_collecting
        if target in {r.name for r in block.results} and (is_collecting or block.extra_results):
            problem = "is decided `by collect`" if is_collecting else "has several results"
            message = f"cannot relearn {name}: its block in the kept file {problem}"
            hint = "a learned block has one result with one value; give it a block of its own."
            raise DataError(message, hint, code="unsupported-block")
    if target in old.types and target not in {block.name for block in old.blocks}:
        role = "an input" if target in {i.name for i in old.inputs} else "a definition"
        message = f"the target {name} is {role} of the kept file"
        raise DataError(message, "keep a file with the same target.", code="name-conflict")


def merge_rulesets(
    old: RuleSet,
    new: RuleSet,
    data: Any = None,
    undefined: Set[str] = frozenset(),
    **read_options: Any,
) -> MergeResult:
    """Replace `old`'s block of the same name with the block that `new` has learned.

    The rest of `old` is kept, with the inputs that it references. Policies remove rows from the
    learned rules, so these are recounted on the training table `data`, or else left stale.
    `undefined` names the definitions of `old` that had no finite result in some training row.
    """
    name = new.answer.name
    blocks = [missing_guards.remove_guard_comment(b) if b.name == name else b for b in old.blocks]
    old = replace(old, blocks=tuple(blocks))
    old_block = next((block for block in old.blocks if block.name == name), None)
    blocks = [replace(b, rules=(), default=None) if b is old_block else b for b in old.blocks]
    kept = replace(old, blocks=tuple(blocks))
    replaced_names = old.find_dependencies(old_block.names if old_block else ())
    kept = _remove_stale_definitions(kept, new, replaced_names)
    _check_name_conflicts(kept, new)
    inputs, definitions, learned = _merge_declarations(kept, new, replaced_names)
    guarded = missing_guards.guard_definitions(learned, old, undefined)
    has_guards = guarded != learned
    learned = _inherit_ids(old_block, guarded) if old_block else guarded
    learned = _deduplicate_ids(learned, {rule.id for rule in kept.rules()})
    if old_block:
        learned = _inherit_annotations(old_block, learned, kept)
    if has_guards:
        learned = missing_guards.add_guard_comment(learned, undefined)
    blocks = [learned if block is old_block else block for block in old.blocks]
    declared = {i.name for i in inputs} | {d.name for d in definitions}
    merged = replace(
        old,
        name=old.name if new.name == name else new.name,
        inputs=inputs,
        blocks=tuple(blocks if old_block else [*blocks, learned]),
        definitions=definitions,
        compiled=new.compiled,
        format=max(old.format, new.format),
        dropped=tuple(d for d in new.dropped if d.column not in declared),
    )
    if old.format < merged.format:
        merged = missing_guards.guard_format_1_blocks(merged)
    if old.format > 1 or definitions:
        merged = _resolve_again(merged)
    learned = next(block for block in merged.blocks if block.name == name)
    replaced = _find_replaced_rules(old, old_block, learned) if old_block else []
    merged = _archive_as_comments(old, merged, replaced)
    notes = [_format_summary(kept, name)]
    if ids := ", ".join(rule.id for rule in replaced):
        notes.append(f"Not learned again, so moved to comments at the end of the file: {ids}.")
    if old_block and old_block.costs and not learned.costs:
        notes.append("The old file's costs do not apply to the new rules.")
    has_later_steps = list(old.iterate_steps())[-1].name != name
    if old_block and has_later_steps and (old_block.offset or learned.offset):
        old_scale, new_scale = ((b.scale, b.offset) for b in (old_block, learned))
        if old_scale != new_scale:
            notes.append("The scale of the points has changed, so choose their cut-offs again.")
    if not learned.policies:
        merged = update_fingerprint(merged, name)
    elif data is not None and is_stale(merged, learned):
        try:
            merged = _recount_after_policies(merged, learned, data, read_options, notes)
        except DataError as error:
            notes.append(f"The counts are stale, since the policies could not be run: {error}")
    failures = [f"The example {failed.message}." for failed in find_failed_examples(Engine(merged))]
    return MergeResult(merged, tuple(failures), tuple(notes))


def _remove_stale_definitions(kept: RuleSet, new: RuleSet, replaced_names: Set[str]) -> RuleSet:
    """Remove the learned definitions that only the replaced rules read."""
    used = {name for block in kept.blocks for name in block.names}
    used |= {name for definition in kept.definitions for name in list_names(definition.expression)}
    used |= {name for example in kept.examples for name, _ in example.gives}
    stale = replaced_names - used - {definition.name for definition in new.definitions}
    definitions = (d for d in kept.definitions if d.name not in stale or not is_learned(d))
    return replace(kept, definitions=tuple(definitions))


def _check_name_conflicts(kept: RuleSet, new: RuleSet) -> None:
    """Inputs and blocks share one namespace."""
    check_target(kept, new.answer.name)
    results = {result.name for block in kept.blocks for result in block.results}
    if conflicts := results & {i.name for i in new.inputs}:
        message = (
            f"{quote_value(min(conflicts))} is both a kept block and an input of the new rules"
        )
        raise DataError(message, "ignore the column, or rename the block.", code="name-conflict")


def _resolve_again(merged: RuleSet) -> RuleSet:
    """Type-check the kept expressions against the learned block, and infer their types again."""
    try:
        return parse(format_ruleset(merged))
    except RuleFileError as error:
        line = f", in `{error.place.text.strip()}`" if error.place else ""
        message = f"the kept file does not fit the learned rules: {error.message}{line}"
        raise DataError(
            message, "edit the file, or choose another method.", code=error.code
        ) from None


def _merge_declarations(
    kept: RuleSet, new: RuleSet, replaced_names: Set[str]
) -> tuple[tuple[Input, ...], tuple[Definition, ...], Block]:
    """An input that nothing reads is removed if it only served the replaced rules."""
    used = {name for block in kept.blocks for name in block.names}
    used |= {name for example in kept.examples for name, _ in example.record}
    used |= get_terms_by_input(kept).keys()
    used |= {n for d in (*kept.definitions, *new.definitions) for n in list_names(d.expression)}
    used |= {i.name for i in kept.inputs if i.type.low is not None}
    new_inputs = {declaration.name: declaration for declaration in new.inputs}
    inputs, added, renamed = {}, {}, dict[tuple[str, str], str]()
    for declaration in kept.inputs:
        is_upgraded = kept.format < new.format
        name, old = (
            declaration.name,
            replace(declaration, optional=True) if is_upgraded else declaration,
        )
        if (learned := new_inputs.get(name)) is None:
            is_expert_input = kept.format > 1 and not (old.optional and name in replaced_names)
            if name in used or old.fixed or is_expert_input:
                inputs[name] = old
            continue
        common = _unify_types(name, old.type, learned.type) if name in used else learned.type
        added[name] = tuple(value for value in common.values if value not in learned.type.values)
        inputs[name] = replace(old, type=common, terms=_merge_terms(old, learned.terms, renamed))
    definitions = {definition.name: definition for definition in kept.definitions}
    names = [block.name for block in kept.blocks]
    position = names.index(new.answer.name) if new.answer.name in names else len(names)
    for derived in new.definitions:
        if existing := definitions.get(derived.name):
            terms = _merge_terms(existing, derived.terms, renamed)
            definitions[derived.name] = replace(existing, terms=terms)
        else:
            definitions[derived.name] = replace(derived, position=position)
    block = domain_extension.extend_input_values(new.answer, added)
    block = domain_extension.rename_terms(block, renamed)
    all_inputs = (*inputs.values(), *(i for i in new.inputs if i.name not in inputs))
    return all_inputs, tuple(definitions.values()), block


def _merge_terms(
    old: Input | Definition, learned: tuple[Term, ...], renamed: dict[tuple[str, str], str]
) -> tuple[Term, ...]:
    """A learned term whose name is taken gets another, which is recorded in `renamed`."""
    terms = {term.name: term for term in old.terms}
    for term in learned:
        if _strip_comments(terms.setdefault(term.name, term)) != _strip_comments(term):
            unique = _make_unique_name(term.name, {*terms, *(t.name for t in learned)})
            renamed[old.name, term.name], terms[unique] = unique, replace(term, name=unique)
    return tuple(terms.values())


def _strip_comments(term: Term) -> Term:
    return replace(term, comments=NO_COMMENTS)


def _unify_types(name: str, old: Type, new: Type) -> Type:
    """A type that is valid for both the kept and the learned conditions."""
    old_notation, new_notation = old.notation, new.notation
    old_unit, new_unit = old_notation.unit, new_notation.unit
    if old_unit and new_unit and normalize_unit(old_unit) != normalize_unit(new_unit):
        message = f"{quote_value(name)} has the unit {quote_value(old_unit)} in the kept file"
        message += f", but {quote_value(new_unit)} in the new data"
        raise DataError(message, code="unit-mismatch")
    if new_unit == "%" and not old_unit and old.kind == "number":
        raise DataError(
            f"{quote_value(name)} has no unit in the kept file, "
            "but holds percentages in the new data",
            'add `unit "%"` to the kept input, in format 2, and write 75 for 75% in its rules.',
            code="unit-mismatch",
        )
    notation = Notation(
        tuple(dict.fromkeys((*new_notation.missing, *old_notation.missing))),
        new_unit or old_unit,
        new_notation.decimal or old_notation.decimal,
        new_notation.date_order or old_notation.date_order,
    )
    common = _merge_values(name, Type(old.kind, old.values), Type(new.kind, new.values))
    return replace(common, notation=notation, low=old.low, high=old.high)


def _merge_values(name: str, old: Type, new: Type) -> Type:
    if old == new:
        return new
    if old.kind == "text" and new.kind == "category" and _get_value_class(new) is str:
        return old
    if {old.kind, new.kind} == {"number", "integer"}:
        return NUMBER
    if old.values and new.values and _get_value_class(old) is _get_value_class(new):
        union = tuple(dict.fromkeys((*new.values, *old.values)))
        orders = [value_type for value_type in (new, old) if value_type.kind == "ordered"]
        if not orders:
            return old if old.kind == "boolean" else Type(new.kind, union)
        for order in orders:
            if len(order.values) == len(union) and all(_is_subsequence(o, order) for o in orders):
                return order
    raise DataError(
        f"{quote_value(name)} is {_format_type(old)} in the kept file,"
        f" but {_format_type(new)} in the new data",
        "set the column's type with categorical or ordered, or edit the file.",
        code="type-mismatch",
    )


def _get_value_class(value_type: Type) -> type:
    return float if type(value_type.values[0]) is int else type(value_type.values[0])


def _is_subsequence(subset: Type, order: Type) -> bool:
    return tuple(value for value in order.values if value in subset.values) == subset.values


def _format_type(value_type: Type) -> str:
    values = ", ".join(map(format_value, value_type.values[:8]))
    return f"`{value_type.kind} {{{values}}}`" if values else f"`{value_type.kind}`"


def _make_unique_name(name: str, used_names: Container[str]) -> str:
    return next(unique for n in count(2) if (unique := f"{name}_{n}") not in used_names)


def _inherit_ids(old_block: Block, learned: Block) -> Block:
    """In a list, a relearned rule keeps its id, and the others get ids that `old_block` lacks."""
    old_ids = {_get_rule_key(rule): rule.id for rule in old_block.rules}
    if learned.by != "first" or old_ids.keys().isdisjoint(map(_get_rule_key, learned.rules)):
        return learned
    numbers = (int(r.id[1:]) for r in old_block.all_rules if re.fullmatch(r"R[0-9]{1,9}", r.id))
    new_ids = (f"R{number}" for number in count(max(numbers, default=0) + 1))
    rules = [
        replace(r, id=old_ids.pop(_get_rule_key(r), "") or next(new_ids)) for r in learned.rules
    ]
    return replace(learned, rules=tuple(rules))


def _deduplicate_ids(block: Block, taken: set[str]) -> Block:
    used = taken | {rule.id for rule in block.rules}
    rules = [
        replace(r, id=_make_unique_name(r.id, used)) if r.id in taken else r for r in block.rules
    ]
    return replace(block, rules=tuple(rules))


def _inherit_annotations(old_block: Block, learned: Block, kept: RuleSet) -> Block:
    """Copy the policies of `old_block`, and the annotations of each rule that was relearned."""
    has_later_steps = list(kept.iterate_steps())[-1].name != old_block.name
    if old_block.policies or kept.examples or has_later_steps:
        output_type = _unify_types(old_block.name, old_block.type, learned.type)
        learned = domain_extension.extend_classes(learned, output_type)
    if has_later_steps and kept.format > 1:
        learned = domain_extension.keep_leading_class(old_block, learned)
    annotated = {_get_rule_key(rule): rule for rule in _list_annotated_rules(old_block)}

    def annotate_rule(rule: Rule) -> Rule:
        source = annotated.get(_get_rule_key(rule), rule)
        because, code = source.because or rule.because, codes[rule.id] or source.code or rule.code
        return replace(rule, because=because, code=code, comments=source.comments)

    codes = {rule.id: rule.code for rule in learned.all_rules}  # From the `reason_codes` option.
    learned = inherit_reasons(old_block, learned)
    return replace(
        learned,
        rules=tuple(map(annotate_rule, learned.rules)),
        default=learned.default and annotate_rule(learned.default),
        policies=old_block.policies,
        comments=old_block.comments,
    )


def _list_annotated_rules(block: Block) -> list[Rule]:
    learned = block.all_rules[len(block.policies) :]
    return [rule for rule in learned if rule.because or rule.code or rule.comments != NO_COMMENTS]


def _get_rule_key(rule: Rule) -> object:
    """A rule's conditions and conclusion, ignoring the magnitude of its points or prediction."""
    then = None if rule.spread is not None and isinstance(rule.then, float) else rule.then
    if isinstance(then, tuple):
        return frozenset(rule.conditions), frozenset((c, points > 0) for c, points in then)
    return frozenset(rule.conditions), then


def _format_summary(kept: RuleSet, name: str) -> str:
    counts = {
        "policy": sum(len(block.policies) for block in kept.blocks),
        "term": sum(map(len, get_terms_by_input(kept).values())),
        "definition": len(kept.definitions),
        "example": len(kept.examples),
        "other block": sum(block.name != name for block in kept.blocks),
    }
    text = join_phrases(describe_count(n, noun) for noun, n in counts.items() if n)
    return f"Kept {text.replace('policys', 'policies') or 'no policy, term, example or block'}."


def _find_replaced_rules(old: RuleSet, old_block: Block, learned: Block) -> list[Rule]:
    """The rules of `old_block` that may have hand-written content which `learned` lacks."""
    relearned = {_get_rule_key(rule) for rule in learned.all_rules}
    inherited = {(rule.because, rule.code, NO_COMMENTS) for rule in learned.rules}
    replaced = {
        rule.id
        for rule in _list_annotated_rules(old_block)
        if _get_rule_key(rule) not in relearned
        and not (old_block.by == "score" and (rule.because, rule.code, rule.comments) in inherited)
    }
    rules = old_block.all_rules[len(old_block.policies) :]
    if has_edited_rules(old, old_block):
        identical = {(frozenset(rule.conditions), rule.then) for rule in learned.all_rules}
        replaced |= {r.id for r in rules if (frozenset(r.conditions), r.then) not in identical}
    return [rule for rule in rules if rule.id in replaced]


def _archive_as_comments(old: RuleSet, merged: RuleSet, replaced: list[Rule]) -> RuleSet:
    """Append the `replaced` rules and the orphaned comments as closing comments."""
    present = set(list_comments(merged))
    orphans = dict.fromkeys(text for text in list_comments(old) if text not in present)
    archive = []
    for rule in replaced:
        comments = (*rule.comments.above, rule.comments.beside)
        archive += [text for text in comments if text is not None and text in orphans]
        archive.append(f"{ARCHIVE_PREFIX}{rule.id}: {format_rule_line(rule)}")
    archive += [text for text in orphans if text not in archive]
    return replace(merged, closing_comments=(*merged.closing_comments, *archive))


def _recount_after_policies(
    merged: RuleSet, block: Block, data: Any, read_options: dict[str, Any], notes: list[str]
) -> RuleSet:
    """Recount `block` after its policies. One whose columns `data` lacks matches no row."""
    frame = read_table(data, **read_options)
    columns = {normalize_text(column) for column in frame.columns}
    input_names = {i.name for i in merged.inputs if normalize_text(i.name) in columns}
    earlier = select_computable(merged, input_names, block.name)
    available = earlier.types.keys()
    runnable = [
        p for p in block.policies if replace(block, rules=(), policies=(p,)).names <= available
    ]
    if skipped := ", ".join(policy.id for policy in block.policies if policy not in runnable):
        notes.append(f"The counts ignore policies whose inputs the data lacks: {skipped}.")
    runnable_block = replace(block, policies=tuple(runnable))
    subset = replace(earlier, blocks=(*earlier.blocks, runnable_block))
    # With other hit policies, a new confidence would change decisions.
    is_ordered = get_hit_policy(block).is_ordered
    counts = count_rule_support(Engine(subset), frame, block.name, **read_options)
    subset = apply_rule_counts(subset, counts, confidences=is_ordered)
    recounted = replace(subset.answer, policies=block.policies)
    blocks = tuple(recounted if other is block else other for other in merged.blocks)
    return update_fingerprint(replace(merged, blocks=blocks, compiled=subset.compiled), block.name)
