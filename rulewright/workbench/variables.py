"""The names that a block's conditions may test, with their values on the table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulewright.data.dataset import Variable
from rulewright.ruleset.ast import NO_COMMENTS, Block, Definition, Input, RuleSet, Term, Type
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.workbench.evaluation import Evaluation
from rulewright.workbench.table import Table


@dataclass(frozen=True)
class Scope:
    evaluation: Evaluation
    table: Table | None

    @cached_property
    def _undeclared(self) -> dict[str, Variable]:
        ruleset = self.evaluation.engine.ruleset
        return self.table.list_undeclared_variables(ruleset) if self.table else {}

    @cached_property
    def types(self) -> dict[str, Type]:
        undeclared = {name: variable.type for name, variable in self._undeclared.items()}
        return self.evaluation.engine.ruleset.types | undeclared

    def list_names(self, block: Block) -> list[str]:
        """The inputs, the definitions and results before `block`, and undeclared columns."""
        ruleset = self.evaluation.engine.ruleset
        names = [declaration.name for declaration in ruleset.inputs]
        for step in ruleset.iterate_steps():
            if step.name == block.name:
                break
            if isinstance(step, Definition):
                names.append(step.name)
            elif not get_hit_policy(step).is_collecting:
                names += [result.name for result in step.results]
        return [*names, *self._undeclared]

    def get_variable(self, name: str) -> Variable:
        """It has no values if there is no table."""
        if name in self._undeclared:
            return self._undeclared[name]
        run = self.evaluation.run
        return run.get_variable(name) if run else Variable(name, self.types[name], np.empty(0))

    def declare_inputs(self, ruleset: RuleSet, names: list[str]) -> RuleSet:
        """Add an input for each of `names` that is an undeclared column."""
        added = [name for name in dict.fromkeys(names) if name in self._undeclared]
        comments = {dropped.column: dropped.comments for dropped in ruleset.dropped}
        inputs = [
            Input(name, self.types[name], comments=comments.get(name, NO_COMMENTS))
            for name in added
        ]
        return replace(
            ruleset,
            inputs=(*ruleset.inputs, *(replace(i, optional=ruleset.format > 1) for i in inputs)),
            dropped=tuple(dropped for dropped in ruleset.dropped if dropped.column not in added),
        )


def get_terms(ruleset: RuleSet, name: str) -> tuple[Term, ...]:
    declarations: list[Input | Definition] = [*ruleset.inputs, *ruleset.definitions]
    return next((d.terms for d in declarations if d.name == name), ())


def get_usable_terms(
    ruleset: RuleSet, block: Block, name: str, is_policy: bool
) -> tuple[Term, ...]:
    """Empty where conditions must be crisp."""
    hit_policy = get_hit_policy(block)
    allows_terms = hit_policy.is_ranked or hit_policy.is_vote or hit_policy.is_additive
    return get_terms(ruleset, name) if allows_terms and not is_policy else ()
