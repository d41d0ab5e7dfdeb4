"""Checks of how a file uses its values: division by zero, and names that affect no output."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulewright.ruleset.analysis.input_space import InputSpace, RuleRegion, restrict_box
from rulewright.ruleset.analysis.solver import Solver
from rulewright.ruleset.ast import (
    Block,
    Call,
    Comparison,
    Condition,
    Definition,
    Expression,
    Group,
    IsMissing,
    RuleSet,
    list_names,
)
from rulewright.ruleset.ir.hit_policies import get_hit_policy

_SEARCH_BUDGET = 20_000


class DivisionByZero(NamedTuple):
    division: Call
    name: str  # The block or output that is left without a value.
    rules: tuple[str, ...]
    witness: list[float]


class _Use(NamedTuple):
    """The records for which a missing value of `node` leaves `name` without a value."""

    node: object
    name: str
    rules: tuple[str, ...] = ()
    missing_variable: str | None = None
    must_fire: Sequence[RuleRegion] = ()
    must_not_fire: Sequence[RuleRegion] = ()


def find_unused_names(ruleset: RuleSet) -> list[str]:
    """The inputs and definitions that no output depends on."""
    used = ruleset.find_dependencies(output.name for output in ruleset.outputs)
    return [name for name in ruleset.types if name not in used]


def find_divisions_by_zero(solver: Solver) -> Iterator[DivisionByZero]:
    """Each division once, with a complete record for which it costs a decision or an output."""
    space, reported = solver.space, set[Call]()
    divisions_by_name: dict[str, list[Call]] = {}
    for definition in space.ruleset.definitions:
        divisions = _list_divisions(definition.expression, divisions_by_name)
        divisions_by_name[definition.name] = [] if definition.optional else divisions
    for use in _iterate_uses(space):
        for division in _list_divisions(use.node, divisions_by_name):
            if division in reported:
                continue
            box = _restrict_to_zero(space, division.arguments[1])
            if use.missing_variable:
                domain = space.domains[use.missing_variable]
                box = restrict_box(box, domain, domain.missing_mask)
            result = solver.find_solution(
                box, _SEARCH_BUDGET, must_fire=use.must_fire, must_not_fire=use.must_not_fire
            )
            if result.inputs is not None:
                reported.add(division)
                yield DivisionByZero(division, use.name, use.rules, result.inputs)


def _restrict_to_zero(space: InputSpace, divisor: Expression) -> int:
    lowering = space.lowering
    if divisor not in lowering.divisors:  # A constant.
        return space.complete_box if divisor == 0 else 0
    domain = space.domains[lowering.divisors[divisor]]
    return restrict_box(space.complete_box, domain, domain.get_range_mask(0.0, 0.0))


def _iterate_uses(space: InputSpace) -> Iterator[_Use]:
    for step in space.ruleset.iterate_steps():
        if not isinstance(step, Definition):
            yield from _iterate_block_uses(space, step)
        elif step.is_output and not step.optional:
            yield _Use(step.expression, step.name, missing_variable=step.name)


def _iterate_block_uses(space: InputSpace, block: Block) -> Iterator[_Use]:
    hit_policy, rules = get_hit_policy(block), space.rules[block.name]
    earlier: list[RuleRegion] = []
    deciding = []
    for may_hold, holds in space.policies[block.name]:
        ids = (holds.rule.id,)
        yield _Use(
            Group((holds.rule.conditions,)), block.name, ids, None, [may_hold], [holds, *earlier]
        )
        deciding.append((holds.rule, [holds], earlier))
        earlier = [*earlier, may_hold]
    for region in rules:
        if is_open := space.open_rules[block.name].get(region.rule.id):
            conditions = Group((region.rule.conditions,))
            yield _Use(conditions, block.name, (region.rule.id,), None, [is_open], earlier)
        deciding.append((region.rule, [region], earlier))
        earlier = [*earlier, region] if hit_policy.is_ordered else earlier
    if block.default:
        deciding.append((block.default, [], earlier + ([] if hit_policy.is_additive else rules)))
    for rule, must_fire, must_not_fire in deciding:
        for result, value in zip(block.results, rule.conclusions, strict=True):
            if (rule.id, result.name) in space.lowering.conclusions:
                yield _Use(value, result.name, (rule.id,), result.name, must_fire, must_not_fire)


def _list_divisions(node: object, divisions_by_name: dict[str, list[Call]]) -> list[Call]:
    """The divisions whose missing result can leave `node` missing."""
    children: Sequence[object]
    match node:
        case Call("coalesce", arguments):
            children = arguments[-1:]
        case Call(_, arguments):
            children = arguments
        case Condition():
            children = () if node.if_missing else node.tests
        case Group():
            children = list(node.conditions)
        case IsMissing() | Comparison(right=None):
            children = ()
        case Comparison(left, _, right):
            children = (left, right)
        case _:
            return [d for name in list_names(node) for d in divisions_by_name.get(name, ())]
    divisions = [d for child in children for d in _list_divisions(child, divisions_by_name)]
    own = [node] if isinstance(node, Call) and node.function == "/" else []
    return list(dict.fromkeys(divisions + own))
