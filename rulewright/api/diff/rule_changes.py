"""The structural diff of two rule files."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from operator import attrgetter
from typing import Any

from rulewright.ruleset.ast import (
    NO_COMMENTS,
    Block,
    Call,
    Comparison,
    Definition,
    Example,
    Group,
    Input,
    Linear,
    Name,
    OneOf,
    Predicate,
    Range,
    Rule,
    RuleSet,
    Term,
    list_names,
)
from rulewright.ruleset.checksum import GENERATED_ID
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.syntax.printer import (
    format_conclusions,
    format_condition,
    format_number,
    format_outcome,
    format_ruleset,
    format_statistics,
    format_value,
)

RulePair = tuple[Rule | None, Rule | None]


@dataclass(frozen=True)
class DeclarationChange:
    """`how` is added, removed, changed, moved, renamed, recounted or reworded."""

    what: str  # "format", "input", "definition", "term", "block", "policy", "rule" or "example".
    name: str
    how: str
    old: str | None
    new: str | None
    can_flip: bool  # Whether some record's decision could differ because of it.
    within: str | None = None  # A term's input or definition, or a rule's block.
    old_name: str | None = None  # The rule's id in the old file.
    flips: int | None = None  # With data: the changed decisions that this rule contributes to.


def find_changes(old: RuleSet, new: RuleSet) -> Iterator[DeclarationChange]:
    """Comments, layout and the header are ignored."""
    if old.format != new.format:
        old, new = _declare_optional(old), _declare_optional(new)
        if len(new.blocks) > 1:  # In format 2, a block without a decision blocks later rules.
            old_text, new_text = str(old.format), str(new.format)
            yield DeclarationChange("format", new.name, "changed", old_text, new_text, True)
    before, after = _index_by_name(old.inputs), _index_by_name(new.inputs)
    for change in _diff_named("input", before, after, _format_input):
        texts = {
            _format_input(replace(s[change.name], fixed=False)) if change.name in s else None
            for s in (before, after)
        }
        yield replace(change, can_flip=len(texts) > 1)
    before, after = _index_by_name(old.definitions), _index_by_name(new.definitions)
    yield from _diff_named("definition", before, after, _format_definition)
    before, after = (_index_by_name([*side.inputs, *side.definitions]) for side in (old, new))
    for name in before | after:
        terms = [_index_by_name(s[name].terms if name in s else ()) for s in (before, after)]
        for change in _diff_named("term", terms[0], terms[1], _format_term):
            yield replace(change, within=name)
    before, after = _index_by_name(old.blocks), _index_by_name(new.blocks)
    yield from _diff_named("block", before, after, _format_block)
    if old.answer.name != (name := new.answer.name):
        yield DeclarationChange("block", name, "moved", None, "It now gives the answer.", True)
    probability_blocks = find_probability_blocks(new)
    for name in before | after:
        yield from _diff_rules(before.get(name), after.get(name), name in probability_blocks)
    before, after = ({example.title: example for example in side.examples} for side in (old, new))
    for change in _diff_named("example", before, after, _format_example):
        yield replace(change, can_flip=False)


def find_probability_blocks(ruleset: RuleSet) -> set[str]:
    """The blocks that `probability` reads. Their confidences can change later results."""
    block_values = Lowering(ruleset).block_values if ruleset.format > 1 else {}
    return {value.block for value in block_values if value.function == "probability"}


def _declare_optional(ruleset: RuleSet) -> RuleSet:
    """Make explicit that every input of format 1 is optional."""
    if ruleset.format > 1:
        return ruleset
    return replace(ruleset, inputs=tuple(replace(i, optional=True) for i in ruleset.inputs))


def _index_by_name(declarations: Sequence[Any]) -> dict[str, Any]:
    return {declaration.name: declaration for declaration in declarations}


def _diff_named(
    kind: str, before: dict[str, Any], after: dict[str, Any], format_text: Callable[[Any], str]
) -> Iterator[DeclarationChange]:
    for name in {**before, **after}:
        old, new = (format_text(side[name]) if name in side else None for side in (before, after))
        if old != new:
            change_type = "added" if old is None else "removed" if new is None else "changed"
            yield DeclarationChange(kind, name, change_type, old, new, True)


def _format_inline(**declarations: Any) -> str:
    """Format `declarations` in rule-file syntax, on one line."""
    text = format_ruleset(replace(RuleSet("", (), ()), **declarations))
    return " ".join(line.strip() for line in text.splitlines()[2:])


def _format_input(declaration: Input) -> str:
    return _format_inline(inputs=(replace(declaration, terms=(), comments=NO_COMMENTS),))


def _format_definition(definition: Definition) -> str:
    return _format_inline(definitions=(replace(definition, terms=(), comments=NO_COMMENTS),))


def _format_term(term: Term) -> str:
    return f"{term.shape}({', '.join(map(format_number, term.parameters))})"


def _format_block(block: Block) -> str:
    costs = tuple(replace(cost, comments=NO_COMMENTS) for cost in block.costs)
    header = replace(block, rules=(), default=None, policies=(), costs=costs, counted=None)
    return _format_inline(blocks=(replace(header, comments=NO_COMMENTS),))


def _format_example(example: Example) -> str:
    return _format_inline(examples=(replace(example, comments=NO_COMMENTS),))


def _diff_rules(
    old_block: Block | None, new_block: Block | None, is_probability_read: bool
) -> Iterator[DeclarationChange]:
    block = new_block or old_block
    assert block
    hit_policy = get_hit_policy(block)
    for kind, get_rules in (("policy", attrgetter("policies")), ("rule", _get_learned_rules)):
        before, after = (get_rules(b) if b else () for b in (old_block, new_block))
        pairs = _match_rules(before, after)
        # Order also breaks the ties of `best` and of a vote.
        order_matters = kind == "policy" or not (hit_policy.is_additive or hit_policy.is_exclusive)
        moved = _find_moved_ids(before, pairs) if order_matters else set()
        is_weighted = kind == "rule" and (hit_policy.is_ranked or hit_policy.is_vote)
        uses_confidence = is_weighted or is_probability_read
        for old, new in pairs:
            is_moved = bool(new and new.id in moved)
            if difference := _find_difference(old, new, is_moved, uses_confidence):
                change_type, describe, can_flip = difference
                name = next(rule.id for rule in (new, old) if rule)
                old_text, new_text = (describe(rule) if rule else None for rule in (old, new))
                old_name = old.id if old else None
                yield DeclarationChange(
                    kind, name, change_type, old_text, new_text, can_flip, block.name, old_name
                )


def _get_learned_rules(block: Block) -> tuple[Rule, ...]:
    return block.all_rules[len(block.policies) :]


def _get_logic_key(rule: Rule) -> Hashable:
    return frozenset(rule.conditions), _get_outcome_key(rule)


def _get_outcome_key(rule: Rule) -> Hashable:
    if isinstance(rule.then, tuple):
        return frozenset(rule.then)
    # A name and a text may be printed alike.
    return tuple((isinstance(value, Name), format_outcome(value)) for value in rule.conclusions)


def _match_rules(before: Sequence[Rule], after: Sequence[Rule]) -> list[RulePair]:
    """Match rules by logic before id, since retraining renumbers them."""
    keys: list[Callable[[Rule], Hashable]] = [
        lambda rule: (rule.id, _get_logic_key(rule)),
        _get_logic_key,
        lambda rule: frozenset(rule.conditions),
    ]
    matches: dict[str, Rule] = {}
    for key in keys:
        matched_ids = {rule.id for rule in matches.values()}
        queues: dict[Hashable, deque[Rule]] = defaultdict(deque)
        for rule in before:
            if rule.id not in matched_ids:
                queues[key(rule)].append(rule)
        for rule in after:
            if rule.id not in matches and (candidates := queues[key(rule)]):
                matches[rule.id] = candidates.popleft()
    matched_ids = {rule.id for rule in matches.values()}
    unmatched = {rule.id: rule for rule in before if rule.id not in matched_ids}
    for rule in after:
        old = unmatched.get(rule.id)
        if old and rule.id not in matches and _is_revision(old, rule):
            matches[rule.id] = old
            matched_ids.add(old.id)
    removed: list[RulePair] = [(rule, None) for rule in before if rule.id not in matched_ids]
    return [*removed, *((matches.get(rule.id), rule) for rule in after)]


def _is_revision(old: Rule, new: Rule) -> bool:
    """Whether two rules with the same id are versions of one rule.

    A generated id is no evidence. The rules must then favor the same class, and either more than
    half of each rule's conditions have a counterpart or conditions were only added or removed.
    """
    if not GENERATED_ID.fullmatch(new.id):
        return True
    if _get_favored_classes(old) != _get_favored_classes(new):
        return False
    before, after = set(old.conditions), set(new.conditions)
    if before <= after or after <= before:
        return True
    return all(
        2 * sum(any(_is_similar(c.test, other.test) for other in others) for c in side) > len(side)
        for side, others in ((before, after), (after, before))
    )


def _get_favored_classes(rule: Rule) -> Hashable:
    """`None` for a numeric conclusion, which changes whenever it is relearned."""
    if isinstance(rule.then, tuple):
        return frozenset((label, points > 0) for label, points in rule.then)
    return None if isinstance(rule.then, float | Name | Call) else rule.then


def _is_similar(old: Predicate, new: Predicate) -> bool:
    """Whether two tests restrict the same inputs in the same direction."""
    if set(list_names(old)) != set(list_names(new)):
        return False
    match old, new:
        case Range(), Range():
            return None not in (old.low, new.low) or None not in (old.high, new.high)
        case OneOf(), OneOf():
            return old.negated == new.negated and not set(old.values).isdisjoint(new.values)
        case Comparison(), Comparison():
            return old.operator[0] == new.operator[0] and old.negated == new.negated
    return old == new or (isinstance(old, Linear | Group) and type(old) is type(new))


def _find_moved_ids(before: Sequence[Rule], pairs: list[RulePair]) -> set[str]:
    """The new ids of the rules whose relative order changed."""
    renamed = {old.id: new.id for old, new in pairs if old and new}
    old_ids, new_ids = [renamed[r.id] for r in before if r.id in renamed], list(renamed.values())
    runs = SequenceMatcher(None, old_ids, new_ids, autojunk=False).get_matching_blocks()
    return set(new_ids).difference(*(new_ids[start : start + size] for _, start, size in runs))


def _find_difference(
    old: Rule | None, new: Rule | None, is_moved: bool, uses_confidence: bool
) -> tuple[str, Callable[[Rule], str], bool] | None:
    """The most significant difference, its formatter, and whether it can change decisions."""
    if old is None or new is None:
        return "added" if new else "removed", _format_rule, True
    if _get_logic_key(old) != _get_logic_key(new):
        return "changed", _format_rule, True
    if is_moved:
        return "moved", _format_rule, True
    if _format_annotations(old) != _format_annotations(new):
        recounted = format_statistics(old) != format_statistics(new)
        reworded = (old.because, old.code) != (new.because, new.code)
        can_flip = recounted and uses_confidence
        return "reworded" if reworded else "recounted", _format_annotations, can_flip
    return ("renamed", _format_rule, False) if old.id != new.id else None


def format_rule_line(rule: Rule) -> str:
    """A rule on one line, with its statistics, reason and code."""
    return f"{_format_rule(rule)} {_format_annotations(rule)}".strip()


def _format_rule(rule: Rule) -> str:
    tests = " and ".join(map(format_condition, rule.conditions))
    return f"{f'if {tests} then' if tests else rule.id} {format_conclusions(rule)}"


def _format_annotations(rule: Rule) -> str:
    fields = {"because": rule.because, "code": rule.code}
    reasons = [f"{keyword} {format_value(text)}" for keyword, text in fields.items() if text]
    return " ".join([format_statistics(rule), *reasons]).strip()
