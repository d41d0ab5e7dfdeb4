"""Learn derived values from a table, offer them as columns, and declare those that rules use."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulewright.data.dataset import Dataset, Variable
from rulewright.data.derived_values import build_scope, compute_definitions, declare_definitions
from rulewright.data.stratification import allocate_by_square_root
from rulewright.induce.derivation.config import DerivationConfig
from rulewright.induce.derivation.formulas import Formula
from rulewright.induce.derivation.operands import Operand
from rulewright.induce.derivation.search import FormulaSearch
from rulewright.induce.determinism import limit_blas_threads
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset, Derivation, bin_dataset
from rulewright.induce.statistics import MIN_TESTED_ROWS
from rulewright.ruleset.ast import Definition, RuleSet

CONFIG = DerivationConfig()


@dataclass(frozen=True)
class LearnedValues:
    formulas: Mapping[str, Formula]  # By the name of the definition.
    scope: RuleSet

    def append_columns(self, table: BinnedDataset, source: BinnedDataset) -> BinnedDataset:
        """`table` with a column per formula, and with any operand that only `source` has."""
        computed = compute_definitions(self.scope, [column.variable for column in source.columns])
        rounded = [
            replace(v, values=self.formulas[v.name].round_values(v.values)) for v in computed
        ]
        target = Variable(table.target.name, table.target.type, table.target.values)
        columns = bin_dataset(Dataset(rounded, target), table.target).columns
        derived = (replace(c, derivation=_build_derivation(self.formulas[c.name])) for c in columns)
        names = {i.name for i in self.scope.inputs} | {column.name for column in table.columns}
        return replace(table, columns=[*(c for c in source.columns if c.name in names), *derived])

    def declare_definitions(self, learned: RuleSet) -> RuleSet:
        return declare_definitions(self.scope, self.formulas.keys(), learned)


def learn_values(
    dataset: Dataset, table: BinnedDataset, excluded_names: Collection[str], seed: int
) -> LearnedValues | None:
    """`table` is `dataset`, binned. No formula reads a column of `excluded_names`."""
    # A kept definition that was ignored or dropped is not learned again under another name.
    formulas = [
        formula
        for formula in _select_formulas(table, excluded_names, seed)
        if formula.build_definition(()).name not in dataset.defined_names
    ]
    if not formulas:
        return None
    reserved_names = {*dataset.defined_names, *(dropped.column for dropped in dataset.dropped)}
    reserved_names.update(variable.name for variable in (*dataset.inputs, dataset.target))
    definitions: list[Definition] = []
    for formula in formulas:
        definitions.append(formula.build_definition(reserved_names))
        reserved_names.add(definitions[-1].name)
    by_name = {d.name: formula for d, formula in zip(definitions, formulas, strict=True)}
    return LearnedValues(by_name, build_scope(definitions, dataset))


def _build_derivation(formula: Formula) -> Derivation:
    names = tuple(operand.variable.name for operand in formula.operands)
    return Derivation(names, formula.estimate_values, CONFIG.condition_length)


def _select_formulas(
    table: BinnedDataset, excluded_names: Collection[str], seed: int
) -> list[Formula]:
    if len(table) > CONFIG.max_rows:
        target, rng = table.target, np.random.default_rng(seed)
        strata = target.codes if target.classes else np.zeros(len(table), np.intp)
        rates = allocate_by_square_root(np.bincount(strata), CONFIG.max_rows)
        table = table.take(np.flatnonzero(rng.random(len(table)) < rates[strata]))
    if len(table) < MIN_TESTED_ROWS or np.ptp(table.target.values) == 0:
        return []
    variables = (c.variable for c in table.columns if c.name not in excluded_names)
    operands = list(filter(None, map(Operand.from_variable, variables)))
    if len(operands) < 2:
        return []
    with limit_blas_threads():
        return FormulaSearch(table, operands, CONFIG).select_formulas()
