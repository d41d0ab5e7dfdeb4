"""Static checks of a rule file. Each diagnostic is proved, or has a witness record."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from random import Random
from typing import NamedTuple

from rulewright.ruleset.analysis.input_space import InputSpace, RuleRegion, restrict_box
from rulewright.ruleset.analysis.precedence import Precedence
from rulewright.ruleset.analysis.solver import SlotEvaluator, Solver, SolverResult
from rulewright.ruleset.analysis.usage_checks import find_divisions_by_zero, find_unused_names
from rulewright.ruleset.ast import Block, IsMissing, RuleSet
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.ir.hit_policies import (
    build_cost_matrix,
    compute_distribution,
    get_hit_policy,
)
from rulewright.ruleset.natural_language import (
    describe_condition,
    describe_name,
    describe_percent,
    describe_rule_title,
    join_phrases,
    join_truncated,
)
from rulewright.ruleset.syntax.printer import format_conclusions, format_expression, format_value

RULE_BUDGET = 20_000
GAP_BUDGET = 1_000_000
_MAX_EXACT_OVERRIDERS = 12  # With more overriding rules, the sparse box is searched first.
_MAX_TIE_OVERRIDERS = 100  # With more, a tie is searched for only in the sparse box.
_MAX_LISTED_RULES = 6
_GAP_SAMPLE_COUNT = 100
_CONFIDENCE_TOLERANCE = 0.01  # Rounded confidences can turn a tie into a small lead.

type _Regions = Sequence[RuleRegion]


class Diagnostic(NamedTuple):
    kind: str
    block: str
    rules: tuple[str, ...]  # The offending rule comes first.
    message: str
    witness: list[float] | None = None  # The input slots of a witness record.
    is_error: bool = True  # False if the author may have intended it.


def find_diagnostics(ruleset: RuleSet, run: SlotEvaluator) -> Iterator[Diagnostic]:
    solver = Solver(InputSpace(ruleset), run)
    for block in ruleset.blocks:
        yield from _BlockChecker(solver, block).find_diagnostics()
    if ruleset.format == 1:
        return
    for division, name, rules, witness in find_divisions_by_zero(solver):
        message = f"`{format_expression(division)}` can divide by zero, which leaves no result"
        yield Diagnostic("division", name, rules, message, witness)
    input_names = {declaration.name for declaration in ruleset.inputs}
    for name in find_unused_names(ruleset):
        message = f"no result depends on the {'input' if name in input_names else 'definition'}"
        yield Diagnostic("unused", name, (), f"{message} {describe_name(name)}", is_error=False)


class _BlockChecker:
    def __init__(self, solver: Solver, block: Block) -> None:
        self.solver, self.space, self.block = solver, solver.space, block
        self.rules, self.policies = self.space.rules[block.name], self.space.policies[block.name]
        self.policy_regions = [may_hold for may_hold, _ in self.policies]
        self.open_regions = list(self.space.open_rules[block.name].values())
        # In a gap no rule fires, and no policy or rule is left open.
        self.covered_regions = self.policy_regions + self.rules + self.open_regions
        self.precedence = Precedence(self.space, block)
        self.is_stale = is_stale(self.space.ruleset, block)
        self.is_learned = block.counted is not None and bool(self.space.ruleset.compiled)
        self.is_fresh = self.is_learned and not self.is_stale
        self.regions = self.precedence.regions
        self.hit_policy = get_hit_policy(block)
        self.inconclusive: list[str] = []

    def find_diagnostics(self) -> Iterator[Diagnostic]:
        first_by_key: dict[object, RuleRegion] = {}
        for index, region in enumerate(self.regions):
            key = (index < len(self.policies), region.box, frozenset(region.fuzzy_bounds))
            duplicate = first_by_key.setdefault(key, region)
            overriders = self._list_overriders(index, region.box, _MAX_EXACT_OVERRIDERS + 1)
            if diagnostic := (
                self._check_contradiction(region, duplicate)
                or self._check_reachability(index, overriders)
                or self._check_overlap(index, overriders)
            ):
                yield diagnostic
        yield from self._check_coverage()
        yield from islice(self._check_block_values(), 1)
        yield from self._check_votes()
        if self.is_stale:
            message = "the counts are stale: the rules were edited after they were counted"
            yield self._create_diagnostic(
                "stale", [], f"{message}; `rulewright recount` renews them"
            )
        if self.inconclusive:
            message = (
                f"the search gave up on {join_truncated(self.inconclusive, _MAX_LISTED_RULES)}"
            )
            yield self._create_diagnostic("unsettled", [], message, is_error=False)

    def _check_contradiction(self, region: RuleRegion, duplicate: RuleRegion) -> Diagnostic | None:
        adds_points = self.hit_policy.is_additive and region.rule not in self.block.policies
        is_same = duplicate.rule.conclusions == region.rule.conclusions
        if adds_points or is_same or self.hit_policy.is_collecting:
            return None
        if (inputs := self._find_witness([region])) is None:
            return None
        pair = [region, duplicate]
        message = " on the same conditions on which ".join(map(self._describe_conclusion, pair))
        return self._create_diagnostic("contradiction", pair, message, inputs)

    def _check_reachability(self, index: int, overriders: _Regions) -> Diagnostic | None:
        """`overriders` has up to _MAX_EXACT_OVERRIDERS + 1 of the rules that override this one."""
        region = self.regions[index]
        if len(overriders) > _MAX_EXACT_OVERRIDERS:
            sparse_box = self._build_sparse_box([region])
            overriders = self._list_overriders(index, sparse_box)
            if self._solve(sparse_box, [region], overriders).inputs is not None:
                return None
            if not self._is_infeasible(region, overriders):
                overriders = self._list_overriders(index, region.box)
        result = self._solve(self.space.full_box, [region], overriders, relaxed=True)
        if result.cost >= RULE_BUDGET and result.inputs is None:
            self.inconclusive.append(f"whether {self._describe_rule(region)} ever counts")
        if not result.is_refuted:
            return None
        if self._is_infeasible(region):
            return self._report_dead_rule(region)
        covers = [r for r in overriders if r.box & region.box == region.box and not r.fuzzy_bounds]
        shadowing = covers[:1] or self._minimize_overriders(region, overriders)
        title, *titles = map(self._describe_rule, [region, *shadowing])
        verb = "takes" if len(shadowing) == 1 else "between them take"
        message = f"{title} never counts: {join_truncated(titles, _MAX_LISTED_RULES)} {verb}"
        message += " every record that it fits"
        return self._create_diagnostic(
            "shadowed", [region, *shadowing], message, self._find_witness([region])
        )

    def _build_sparse_box(self, regions: _Regions) -> int:
        """The intersection of `regions`, with all untested inputs missing. Few rules fire in it."""
        box, tested = self.space.full_box, {d for region in regions for d in region.domains}
        for region in regions:
            box &= region.box
        return box & ~sum(d.present_mask for d in self.space.inputs if d not in tested)

    def _minimize_overriders(self, region: RuleRegion, overriders: _Regions) -> _Regions:
        """A minimal subset of `overriders` that shadows `region`; all of them if there are many."""
        for overrider in reversed(overriders if len(overriders) <= _MAX_EXACT_OVERRIDERS else []):
            others = [other for other in overriders if other is not overrider]
            overriders = others if self._is_infeasible(region, others) else overriders
        return overriders

    def _report_dead_rule(self, region: RuleRegion) -> Diagnostic:
        """Report a minimal unsatisfiable core, with a record that satisfies all but one of it."""
        rule, core = region.rule, list(region.rule.conditions)
        in_policy = rule in self.block.policies
        create_region = partial(self.space.create_region, self.block, rule, in_policy=in_policy)
        for condition in reversed(rule.conditions):
            index = core.index(condition)
            if self._is_infeasible(create_region(subset := core[:index] + core[index + 1 :])):
                core = subset
        quantifier = {1: "", 2: "both "}.get(len(core), "all of ")
        message = f"{self._describe_rule(region)} can never fire: no record meets {quantifier}"
        message += join_phrases(f"`{describe_condition(condition)}`" for condition in core)
        inputs = self._find_witness([create_region(c for c in rule.conditions if c != core[-1])])
        inputs = inputs or self._find_witness([create_region(core[:-1])])
        return self._create_diagnostic("dead", [region], message, inputs)

    def _check_overlap(self, index: int, overriders: _Regions) -> Diagnostic | None:
        """Report an earlier, conflicting rule that takes precedence by order alone."""
        block, region, is_policy = self.block, self.regions[index], index < len(self.policies)
        if self.hit_policy.is_exclusive and not is_policy:
            return self._check_uniqueness(index)
        is_list = self.hit_policy.is_ordered and block.default is not None
        # In format 2, rules that must be disjoint are decided `by unique`.
        relies_on_order = block.counted is not None or self.space.ruleset.format > 1
        allows_overlap = self.hit_policy.is_aggregating or (is_list and relies_on_order)
        can_tie = self.hit_policy.is_ranked and not is_policy
        if region.fuzzy_bounds or (allows_overlap and not is_policy) or not (overriders or can_tie):
            return None
        # Leaves of a tree must be disjoint; elsewhere a more specific rule first is an exception.
        is_tree = self.is_learned and self.hit_policy.is_ordered and not is_policy
        for other in (self.regions[i] for i in self.precedence.find_conflicting_rules(index)):
            if other.fuzzy_bounds or (not is_tree and other.box & region.box == other.box):
                continue
            pair, excluded = [region, other], [] if is_policy else self.policy_regions
            inputs = self._find_tie(index, other) if can_tie else self._find_witness(pair, excluded)
            if inputs:
                message = " and ".join(map(self._describe_conclusion, pair))
                message += " for some of the same records, and only their order settles it"
                is_intended = is_policy or is_list or (can_tie and self.is_fresh)
                return self._create_diagnostic("overlap", pair, message, inputs, not is_intended)
        return None

    def _check_uniqueness(self, index: int) -> Diagnostic | None:
        """Prove that no earlier rule fires together with this one, or report one that does."""
        for other_index in self.precedence.find_conflicting_rules(index):
            pair = [self.regions[index], self.regions[other_index]]
            titles = join_phrases(map(self._describe_rule, pair))
            result = self._solve(self.space.full_box, pair, self.policy_regions)
            if result.inputs is not None:
                inputs = self._find_witness(pair, self.policy_regions + self.open_regions)
                message = f"{titles} both fire for some records, but `by unique` allows only one"
                return self._create_diagnostic("overlap", pair, message, inputs or result.inputs)
            if not result.is_refuted:
                self.inconclusive.append(f"whether {titles} can both fire")
        return None

    def _find_tie(self, index: int, other: RuleRegion) -> list[float] | None:
        """A record for which two rules of equal confidence fire, and no stronger one."""
        pair = [region := self.regions[index], other]
        stronger = self._list_overriders(index, region.box & other.box, _MAX_TIE_OVERRIDERS + 1)
        if len(stronger) <= _MAX_TIE_OVERRIDERS:
            return self._find_witness(pair, [r for r in stronger if r is not other])
        stronger = self._list_overriders(index, sparse_box := self._build_sparse_box(pair))
        return self._solve(sparse_box, pair, [r for r in stronger if r is not other]).inputs

    def _check_coverage(self) -> Iterator[Diagnostic]:
        if self.block.default or self.hit_policy.is_additive or self.hit_policy.is_collecting:
            return
        conditions = [leaf for r in self.block.rules for c in r.conditions for leaf in c.leaves]
        is_fuzzy = any(p.degrees for r in self.rules for b in r.fuzzy_bounds for p in b.predicates)
        handles_missing = any(c.if_missing or isinstance(c.test, IsMissing) for c in conditions)
        # Learned fuzzy rules may leave gaps, so a gap is a note and gets a smaller budget.
        method = str(dict(self.space.ruleset.compiled).get("method"))
        allows_gaps = (is_fuzzy or method.startswith("fuzzy")) and self.is_fresh
        budget = GAP_BUDGET // 10 if allows_gaps else GAP_BUDGET
        for box, subject, is_error in (
            (self.space.complete_box, "some records", True),
            (self.space.full_box, "some records with a missing value", handles_missing),
        ):
            result = self.solver.find_solution(box, budget, must_not_fire=self.covered_regions)
            is_over_budget = result.inputs is None and result.cost >= budget
            if (inputs := self._sample_gap() if is_over_budget else result.inputs) is not None:
                message = f"no rule fires for {subject}, and there is no `otherwise`"
                yield self._create_diagnostic(
                    "gap", [], message, inputs, is_error and not allows_gaps
                )
                return
            if is_over_budget:
                self.inconclusive.append("whether every record gets a decision")
                return

    def _check_block_values(self) -> Iterator[Diagnostic]:
        """Report complete records for which a rule is open since a policy left no points."""
        space, result = self.space, self.space.domains[self.block.name]
        for key, name in space.lowering.block_values.items():
            if key.function != "points":
                continue
            box = restrict_box(space.complete_box, result, result.missing_mask)
            box = restrict_box(box, space.domains[name], space.domains[name].missing_mask)
            for region, (_, policy) in product(self.open_regions, space.policies[key.block]):
                is_open = space.predicate_domains[region.domains[0]]
                if space.lowering.slots[name] not in space.find_operand_slots(is_open):
                    continue
                if inputs := self._solve(box, [region, policy], self.policy_regions).inputs:
                    title = describe_rule_title(policy.block, policy.rule)
                    message = f"there is no decision when {title} decides"
                    message += f" {describe_name(key.block)}, since {self._describe_rule(region)}"
                    message += " tests its points, which are then missing"
                    yield self._create_diagnostic("gap", [region], message, inputs)

    def _sample_gap(self) -> list[float] | None:
        """Sample random records, since the solver can exhaust its budget in one covered region."""
        rng, must_not_fire = Random(0), self.covered_regions
        for _ in range(_GAP_SAMPLE_COUNT):
            box = self.space.full_box
            for domain in self.space.inputs:
                bit = domain.offset + rng.randrange(len(domain.intervals))
                box = restrict_box(box, domain, 1 << bit)
            if inputs := self.solver.find_solution(box, 1, must_not_fire=must_not_fire).inputs:
                return inputs
        return None

    def _check_votes(self) -> Iterator[Diagnostic]:
        block, classes = self.block, self.block.type.values
        if block.by != "vote" or not classes:
            return
        costs = build_cost_matrix(block)
        cost_tolerance = _CONFIDENCE_TOLERANCE * max(map(max, costs))
        has_priors = "priors" in dict(self.space.ruleset.compiled)
        for region in self.rules:
            votes = compute_distribution(block, region.rule)
            expected_costs = [sum(c * p for c, p in zip(row, votes, strict=True)) for row in costs]
            label, mode = classes.index(region.rule.then), votes.index(max(votes))
            is_cheapest = expected_costs[label] <= min(expected_costs) + cost_tolerance
            if votes[label] < votes[mode] - _CONFIDENCE_TOLERANCE and not is_cheapest:
                message = f"{self._describe_rule(region)} says `then"
                message += f" {format_value(classes[label])}` but gives that"
                message += f" {describe_percent(votes[label])} of its vote, and"
                message += f" {format_value(classes[mode])} {describe_percent(votes[mode])}"
                # Priors and tuning change the confidence, but not the other classes' counts.
                is_intended = self.is_fresh and (votes[label] >= 1 / len(classes) or has_priors)
                inputs = self._find_witness([region])
                yield self._create_diagnostic(
                    "misleading", [region], message, inputs, not is_intended
                )

    def _list_overriders(self, index: int, box: int, limit: int | None = None) -> _Regions:
        return list(islice(self.precedence.find_overriding_rules(index, box), limit))

    def _is_infeasible(self, region: RuleRegion, must_not_fire: _Regions = ()) -> bool:
        return self._solve(self.space.full_box, [region], must_not_fire, relaxed=True).is_refuted

    def _find_witness(self, must_fire: _Regions, excluded: _Regions = ()) -> list[float] | None:
        """A record that fires `must_fire` but not `excluded`; a complete one if possible."""
        boxes = (self.space.complete_box, self.space.full_box)
        records = (self._solve(box, must_fire, excluded).inputs for box in boxes)
        return next((inputs for inputs in records if inputs is not None), None)

    def _solve(
        self, box: int, must_fire: _Regions, must_not_fire: _Regions, relaxed: bool = False
    ) -> SolverResult:
        return self.solver.find_solution(
            box, RULE_BUDGET, must_fire=must_fire, must_not_fire=must_not_fire, relaxed=relaxed
        )

    def _describe_rule(self, region: RuleRegion) -> str:
        return describe_rule_title(self.block, region.rule)

    def _describe_conclusion(self, region: RuleRegion) -> str:
        return f"{self._describe_rule(region)} gives {format_conclusions(region.rule)}"

    def _create_diagnostic(
        self,
        kind: str,
        regions: _Regions,
        message: str,
        inputs: list[float] | None = None,
        is_error: bool = True,
    ) -> Diagnostic:
        rules = tuple(region.rule.id for region in regions)
        return Diagnostic(kind, self.block.name, rules, message, inputs, is_error)
