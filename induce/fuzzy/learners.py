"""Fuzzy ID3, Wang-Mendel rule generation, and a weighted ensemble of the two."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.data.dataset import assign_stratified_folds
from rulewright.induce.fuzzy import losses, tree, wang_mendel
from rulewright.induce.fuzzy.initialization import (
    FUZZY_KINDS,
    PartitionMethod,
    PartitionShape,
    create_partition,
)
from rulewright.induce.fuzzy.linguistic_variables import (
    CrispVariable,
    LearnedVariable,
    LinguisticVariable,
    UserVariable,
    coarsen_column,
)
from rulewright.induce.fuzzy.rulebase import CandidateRule, RuleBase
from rulewright.induce.fuzzy.tree_view import merge_tree_terms
from rulewright.induce.fuzzy.tuning import tune_rule_base
from rulewright.induce.fuzzy.user_terms import parse_user_terms
from rulewright.induce.learner import (
    FitResult,
    Learner,
    NonNegativeInt,
    OptionRange,
    PositiveInt,
    UnitFloat,
)
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.progress import track_progress
from rulewright.induce.tree.grower import Grower, StoppingCriteria
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Term, TNorm

NonNegative = Annotated[float, OptionRange(0)]
TermsOption = Annotated[int, OptionRange(2, 7)] | Mapping[str, Any]

_TREE_WEIGHTS = (1.0, 0.0, 0.5, 0.75, 0.25)  # Ties favor 1 and 0, which give fewer rules.
_FOLD_COUNT = 5
_MAX_BLEND_ROWS = 20_000
_MAX_UNPRUNED_RULES = 10_000  # Rule statistics cost O(rules * rows).
_DEFAULT_MAX_RULES = 50  # For Wang-Mendel rule selection.


def _coarsen_table(table: BinnedDataset) -> BinnedDataset:
    columns = [coarsen_column(c) if c.type.kind in FUZZY_KINDS else c for c in table.columns]
    return replace(table, columns=columns)


@dataclass(frozen=True)
class _FuzzyLearner(Learner):
    """The shared pipeline: create linguistic variables, induce rules, then tune them."""

    capabilities: ClassVar = frozenset({"numbers", "costs", "priors"})
    default_term_count: ClassVar = 5

    terms: TermsOption | None = None
    partition: PartitionMethod = "class-aware"
    shape: PartitionShape = "triangle"
    tnorm: TNorm = "product"
    by: Literal["vote", "best"] = "vote"
    max_depth: NonNegativeInt = 30
    max_rules: PositiveInt | None = None
    prune: bool = True
    tune: bool = True
    otherwise: bool = False
    or_missing: bool = True

    @abstractmethod
    def induce_rules(self, base: RuleBase, seed: int) -> RuleBase:
        """Return `base`, which has variables but no rules, with the induced rules."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.get_required_columns()  # Validate `terms` before any table is read.

    def get_required_columns(self) -> set[str]:
        return set(self._named_terms)

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        base = self.create_rule_base(_coarsen_table(table))
        base = self.induce_rules(base, seed).drop_unsupported()
        if self.tune and base.rules:
            base = tune_rule_base(base, seed, tune_weights=self.by == "vote")
        return base.to_fit_result(self.by, self.otherwise)

    def create_rule_base(self, table: BinnedDataset) -> RuleBase:
        numeric_names = [c.name for c in table.columns if c.type.kind in FUZZY_KINDS]
        for name in self._named_terms:
            if name not in numeric_names:
                hint = format_suggestion(name, numeric_names, "The number columns are")
                message = f"invalid terms: expected a number column, got {quote_value(name)}"
                raise OptionError(message, hint, code="unknown-column")
        variables = [self._create_variable(table, index) for index in range(len(table.columns))]
        return RuleBase(table, variables, [], self.tnorm, self.or_missing)

    def _create_variable(self, table: BinnedDataset, index: int) -> LinguisticVariable:
        column = table.columns[index]
        weights = np.bincount(column.codes, table.target.weights, column.bin_count + 1)[:-1]
        default = self.default_term_count if isinstance(self.terms, Mapping | None) else self.terms
        if isinstance(terms := self._named_terms.get(column.name, default), tuple):
            return UserVariable(column, weights, terms)
        if column.type.kind in FUZZY_KINDS:
            partition = create_partition(table, index, terms, self.partition, self.shape)
            if partition is not None:
                return LearnedVariable(column, weights, partition)
        return CrispVariable.from_column(column, weights, terms)

    def _induce_wang_mendel(self, base: RuleBase, limit: float, seed: int) -> list[CandidateRule]:
        """Without `prune`, return a rule per occupied grid cell if that is within the limits."""
        if not self.prune:
            count = (self.max_rules or _MAX_UNPRUNED_RULES) + 1
            rules = list(islice(wang_mendel.generate_all_rules(base), count))
            if len(rules) <= limit and all(len(rule.premise) <= self.max_depth for rule in rules):
                if len(rules) > _MAX_UNPRUNED_RULES:
                    hint = "prune, set max_rules, or use fewer terms or columns."
                    message = f"prune=False generates over {_MAX_UNPRUNED_RULES:,} rules"
                    raise OptionError(message, hint, code="limit-exceeded")
                return rules
        max_rules = int(limit) if self.max_rules else _DEFAULT_MAX_RULES
        return wang_mendel.generate_selected_rules(base, self.max_depth, max_rules, seed)

    @property
    def _rule_limit(self) -> float:
        """The maximum rule count, excluding the `otherwise` rule."""
        return (self.max_rules or math.inf) - self.otherwise

    @cached_property
    def _named_terms(self) -> dict[str, int | tuple[Term, ...]]:
        mapping = self.terms if isinstance(self.terms, Mapping) else {}
        return {
            name: value if type(value) is int and 2 <= value <= 7 else parse_user_terms(name, value)
            for name, value in mapping.items()
        }


@dataclass(frozen=True)
class FuzzyTree(_FuzzyLearner):
    """Fuzzy ID3. `variant="label"` trains on each value's maximum-membership term only."""

    variant: Literal["weighted", "label"] = "weighted"
    branching: Literal["binary", "multiway"] = "binary"
    min_gain: NonNegative | None = None
    min_split: NonNegative | None = None

    def induce_rules(self, base: RuleBase, seed: int) -> RuleBase:
        base = replace(base, rules=self._induce_tree_rules(base, self._rule_limit))
        return base.merge_terms() if self.branching == "binary" else base

    def build_tree(self, table: BinnedDataset) -> tuple[Node, BinnedDataset]:
        """The tree before tuning, for display, and the table that its tests refer to."""
        base = self.create_rule_base(_coarsen_table(table))
        root = self._grow_tree(base, self._rule_limit)
        if self.branching == "binary":
            merge_tree_terms(root)
        return root, base.table

    def _grow_tree(self, base: RuleBase, limit: float) -> Node:
        table, target, crisp = base.table, base.table.target, self.variant == "label"
        # Fuzzy nodes are rarely pure, so `min_split` is the effective stopping criterion.
        default = min(max(len(table) / 25, 1), max(6, len(table) / 200))
        min_split = default if self.min_split is None else self.min_split
        binary = self.branching == "binary"
        # Overlapping terms dilute each split's gain, so `min_gain` and the penalty are lower.
        is_diluted = self.shape == "sigmoid" and self.prune and not crisp
        min_gain = (0.005 if is_diluted else 0.02) if self.min_gain is None else self.min_gain
        splitter = tree.FuzzySplitter(base.variables, binary, crisp, min_gain, min_split / 4)
        root = Grower(splitter, StoppingCriteria(self.max_depth, min_split)).grow(table)
        if self.prune or limit < math.inf:
            penalty = losses.compute_rule_penalty(len(table)) * self.prune
            tree.prune_tree(root, target, penalty, max(limit, 1), 0.5 if is_diluted else 1)
        return root

    def _induce_tree_rules(self, base: RuleBase, limit: float) -> list[CandidateRule]:
        root, target = self._grow_tree(base, limit), base.table.target
        crisp = self.variant == "label"
        return [
            CandidateRule(
                tree.extract_premise(leaf),
                output=losses.compute_outputs(target, leaf.stats) if crisp else None,
            )
            for leaf in root.get_leaves()
            if leaf.parent and target.sum_weights(leaf.stats) > 0
        ]


@dataclass(frozen=True)
class FuzzyRules(_FuzzyLearner):
    """Wang-Mendel: a rule per occupied grid cell or, with `prune`, a forward selection of them."""

    default_term_count: ClassVar = 3

    def induce_rules(self, base: RuleBase, seed: int) -> RuleBase:
        return replace(base, rules=self._induce_wang_mendel(base, self._rule_limit, seed))


@dataclass(frozen=True)
class FuzzyBlend(FuzzyTree):
    """A vote of tree rules at weight `tree_share` and Wang-Mendel rules at `1 - tree_share`."""

    by: Literal["vote"] = "vote"
    tree_share: UnitFloat | None = None

    def fit(self, table: BinnedDataset, seed: int) -> FitResult:
        if self.tree_share is not None:
            return super().fit(table, seed)
        fixed = replace(self, tree_share=self._select_tree_weight(_coarsen_table(table), seed))
        return replace(fixed.fit(table, seed), refit_learner=fixed)

    def induce_rules(self, base: RuleBase, seed: int) -> RuleBase:
        assert self.tree_share is not None  # `fit` selects it.
        component_weights = self.tree_share, 1 - self.tree_share
        weights: dict[frozenset[Any], tuple[CandidateRule, float]] = {}
        for rules, weight in zip(self._induce_both(base, seed), component_weights, strict=True):
            for rule in rules if weight else ():
                first, total = weights.get(key := frozenset(rule.premise), (rule, 0.0))
                weights[key] = first, total + weight
        merged = [rule._replace(weight=total) for rule, total in weights.values()]
        return replace(base, rules=merged)

    def _induce_both(self, base: RuleBase, seed: int) -> tuple[list[CandidateRule], ...]:
        leaves = self._induce_tree_rules(base, (self._rule_limit + 1) / 2)
        return leaves, self._induce_wang_mendel(base, self._rule_limit - len(leaves), seed)

    def _select_tree_weight(self, table: BinnedDataset, seed: int) -> float:
        """Return the `tree_share` with the lowest cross-validated squared error."""
        rng = np.random.default_rng(seed)
        if len(table) > _MAX_BLEND_ROWS:
            table = table.take(rng.choice(len(table), _MAX_BLEND_ROWS, replace=False))
        folds = assign_stratified_folds(table.target.values, _FOLD_COUNT, rng)
        errors = np.zeros(len(_TREE_WEIGHTS))
        for fold in track_progress(
            range(_FOLD_COUNT if len(table) >= _FOLD_COUNT else 0), "Blending"
        ):
            base = self.create_rule_base(table.take(folds != fold))
            validation = table.take(folds == fold)
            leaves, grid_rules = self._induce_both(base, seed)
            ensemble = replace(base, rules=leaves + grid_rules)
            outputs = ensemble.compute_outputs()
            for rows, degrees in ensemble.iter_degrees(validation):
                loss = losses.VoteLoss(validation.target, rows)
                for index, weight in enumerate(_TREE_WEIGHTS):
                    weights = np.repeat([weight, 1 - weight], [len(leaves), len(grid_rules)])
                    errors[index] += loss.compute_error(degrees * weights[:, None], outputs)
        return _TREE_WEIGHTS[int(np.argmax(errors <= errors.min() + 1e-9))]
