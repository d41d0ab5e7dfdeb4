"""Chain the reasons of a file's blocks, from the last to the first, into the reason columns."""

from collections.abc import Iterator
from functools import partial

from rulewright.ruleset.ast import list_names
from rulewright.ruleset.explain.lowering.conditions import ConditionAssembler
from rulewright.ruleset.explain.lowering.expressions import (
    NONE,
    all_of,
    any_of,
    choose,
    equals,
    negate,
    select,
)
from rulewright.ruleset.explain.lowering.ranking import BlockRanker, Candidate, Ranking
from rulewright.ruleset.explain.plan.blocks import BlockPlan, FilePlan, RulePlan
from rulewright.ruleset.explain.plan.conditions import ConditionPlan, DerivationPlan
from rulewright.ruleset.explain.plan.values import PlanContext
from rulewright.ruleset.explain.reason_columns import (
    FAILED_KINDS,
    BlockDependencies,
    join_tested_names,
)
from rulewright.ruleset.ir.aggregations import is_positive, sum_operands
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.operators import apply
from rulewright.ruleset.ir.passes import FlatProgram
from rulewright.ruleset.ir.points_lost import Direction

# A constant text, or else names to join, each with whether it is included.
type Label = str | tuple[tuple[str, Operand], ...]


class ReasonColumns:
    """Adds assignments to `program`. Each of `columns` is an index into `labels`, or NONE."""

    def __init__(self, program: FlatProgram, reason_count: int) -> None:
        self._program, self._reason_count = program, reason_count
        self._assembler = ConditionAssembler(program.builder, program.lowering)
        self._indices: dict[Label, int] = {}
        self.columns = list(self._lower_columns()) if reason_count else []
        self.labels = list(self._indices)

    def _lower_columns(self) -> Iterator[Operand]:
        source, assembler = self._program.source, self._assembler
        plan = FilePlan(PlanContext(source.ruleset, lambda _: list, program=source))
        self._dependencies = BlockDependencies(plan)
        self._citations: list[list[Operand]] = [[b is plan.blocks[-1]] for b in plan.blocks]
        self._directions: list[list[tuple[Operand, Direction]]] = [[] for _ in plan.blocks]
        labels = [label for block in reversed(plan.blocks) for label in self._lower_block(block)]
        labels = [label for label in labels if equals(label, NONE) is not True]
        is_present = [negate(equals(label, NONE)) for label in labels]
        flags = [select(predicate, 1.0, 0.0) for predicate in is_present]
        ranks = [assembler.define("rank", sum_operands(flags[:n])) for n in range(len(labels))]
        for rank in range(self._reason_count):
            predicates = [
                all_of([p, equals(r, rank)]) for p, r in zip(is_present, ranks, strict=True)
            ]
            yield assembler.find_first("reason", list(zip(predicates, labels, strict=True))[rank:])

    def _lower_block(self, block: BlockPlan) -> Iterator[Operand]:
        """The label of each of the block's reasons in turn, or NONE."""
        assembler, dependencies = self._assembler, self._dependencies
        is_cited = assembler.define("is cited", any_of(self._citations[block.index]))
        get_label = partial(self._get_label, dependencies.is_cutoff(block.source))
        ranker = BlockRanker(self._program, block, assembler, get_label)
        names = tuple(block.source.names)
        # Any reason may give a scorecard its direction, so all are ranked.
        limit = block.rule_count if dependencies.reads_scorecard(names) else self._reason_count
        for ranking in ranker.rank(self._directions[block.index], limit):
            if dependencies.find_blocks(names):
                self._follow_conditions(ranking, is_cited)
            for index in ranking.indices:
                pairs = [
                    (all_of([is_cited, equals(index, n)]), candidate.label)
                    for n, candidate in enumerate(ranking.candidates)
                    if equals(candidate.label, NONE) is not True
                ]
                yield assembler.find_first("label", pairs)
        for rule in filter(None, map(block.rules.__getitem__, range(block.rules.length))):
            for derivation in filter(None, (c.derivation for c in rule.conclusions)):
                self._follow_derivation(derivation, all_of([is_cited, ranker.lower_fired(rule)]))

    def _get_label(self, is_cutoff: bool, rule: RulePlan, kind: str, code: str | None) -> int:
        if is_cutoff and not self._dependencies.is_cutoff_reason(rule.source, kind):
            return NONE
        label: Label = code or join_tested_names(rule.source, rule.source.conditions)
        if not code and kind in FAILED_KINDS and rule.conditions[1:]:
            label = tuple(self._list_failed_names(rule))
        return self._indices.setdefault(label, len(self._indices))

    def _list_failed_names(self, rule: RulePlan) -> Iterator[tuple[str, Operand]]:
        is_listed: dict[str, Operand] = {}
        marks = self._assembler.mark_failed(rule.conditions)
        for condition, is_failed in zip(rule.source.conditions, marks, strict=True):
            for name in dict.fromkeys(list_names(condition.test)):
                yield name, all_of([is_failed, negate(is_listed.get(name, False))])
                is_listed[name] = any_of([is_listed.get(name, False), is_failed])
        if not all(list_names(condition.test) for condition in rule.source.conditions):
            yield rule.id, negate(any_of(is_listed.values()))

    def _follow_conditions(self, ranking: Ranking, is_cited: Operand) -> None:
        """Mark the earlier blocks that the reasons read, and give scorecards a direction."""
        for candidate in ranking.candidates:
            for leaf, applies in self._iterate_cited_leaves(candidate):
                self._cite(leaf.source.names, all_of([is_cited, candidate.selected, applies]))
        for index in ranking.indices:
            for n, candidate in enumerate(ranking.candidates):
                for leaf, applies in self._iterate_cited_leaves(candidate):
                    if any(test.increases for test in leaf.tests):
                        self._add_directions(leaf, all_of([equals(index, n), applies]))

    def _iterate_cited_leaves(
        self, candidate: Candidate
    ) -> Iterator[tuple[ConditionPlan, Operand]]:
        assembler = self._assembler
        for applies, rule, kind in candidate.citations:
            for n, condition in enumerate(rule.conditions):
                if self._dependencies.find_blocks(condition.source.names):
                    mark = kind not in FAILED_KINDS or assembler.mark_failed(rule.conditions)[n]
                    for leaf, is_selected in assembler.iterate_leaves(condition):
                        yield leaf, all_of([applies, mark, is_selected])

    def _cite(self, names: tuple[str, ...], predicate: Operand) -> None:
        for index in self._dependencies.find_blocks(names):
            self._citations[index].append(predicate)

    def _add_directions(self, leaf: ConditionPlan, applies: Operand) -> None:
        """As `_find_direction`."""
        holds = is_positive(self._assembler.lower_degree(leaf))
        for test, distance in self._assembler.iterate_distances(leaf):
            is_below_at_limit = holds if distance.is_upper != leaf.is_negated else negate(holds)
            offset, is_used = distance.offset, all_of([applies, distance.applies])
            is_below = choose(equals(offset, 0.0), is_below_at_limit, apply("<", offset, 0.0))
            for index, increase in test.increases:
                decrease = tuple(-sign for sign in increase)
                self._directions[index] += [
                    (all_of([is_used, is_below]), decrease),
                    (is_used, increase),
                ]

    def _follow_derivation(self, plan: DerivationPlan, applies: Operand) -> None:
        """As `Derivation.names`."""
        value = self._program.lowering.get_variable(plan.value.variable)
        self._cite(plan.names, all_of([applies, not plan.conditions or apply("<", value, 0)]))
        for code, condition in enumerate(
            plan.conditions if self._dependencies.find_blocks(plan.names) else ()
        ):
            for leaf, is_selected in self._assembler.iterate_leaves(condition):
                self._cite(leaf.source.names, all_of([applies, equals(value, code), is_selected]))
