"""The formula of a learned derived value, and the definition that it becomes."""

from collections.abc import Container, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.induce.derivation.naming import build_name
from rulewright.induce.derivation.operands import DATE_KINDS, Operand
from rulewright.ruleset.ast import INTEGER, NUMBER, Call, Definition, Expression, Name

_UFUNCS: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "/": np.divide}
_SIGNIFICANT_DIGITS = 11


class Formula(NamedTuple):
    """`first`, then each operator and operand of `steps`, applied from left to right."""

    first: Operand
    steps: tuple[tuple[str, Operand], ...]

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.first, *(operand for _, operand in self.steps))

    @property
    def is_ratio(self) -> bool:
        return self.steps[-1][0] == "/"

    def insert_step(self, operator: str, operand: Operand) -> Formula:
        """Additions precede subtractions, which precede the division."""
        steps = sorted((*self.steps, (operator, operand)), key=lambda step: "+-/".index(step[0]))
        return Formula(self.first, tuple(steps))

    def estimate_values(self, operand_values: Sequence[Array]) -> Array:
        """For the search. Rules are counted on the values that the runtime computes."""
        values, *others = operand_values
        with np.errstate(all="ignore"):
            for (operator, _), other in zip(self.steps, others, strict=True):
                values = _UFUNCS[operator](values, other)
        if self.first.quantity == "datetime":
            values = np.trunc(values / SECONDS_PER_DAY)
        return self.round_values(np.where(np.isfinite(values), values, np.nan))

    def round_values(self, values: Array) -> Array:
        """Remove rounding errors, so that no threshold separates 0.1 + 0.2 from 0.3."""
        if self.first.quantity in DATE_KINDS:
            return values
        scale = self.first.magnitude / (self.steps[-1][1].magnitude if self.is_ratio else 1)
        with np.errstate(all="ignore"):
            rounded = values.round(_SIGNIFICANT_DIGITS - int(np.log10(scale)))
        return np.where(np.isfinite(rounded), rounded, values)

    def build_definition(self, reserved_names: Container[str]) -> Definition:
        names = [operand.variable.name for operand in self.operands]
        operators = [operator for operator, _ in self.steps]
        expression: Expression = Name(names[0])
        if self.first.quantity in DATE_KINDS:
            expression = Call("days_between", (Name(names[1]), expression))
        else:
            for operator, name in zip(operators, names[1:], strict=True):
                expression = Call(operator, (expression, Name(name)))
        stem = build_name(expression)
        candidates = chain([stem], (f"{stem}_{suffix}" for suffix in count(2)))
        has_fraction = self.is_ratio or any(o.variable.type.kind == "number" for o in self.operands)
        name = next(name for name in candidates if name not in reserved_names)
        return Definition(name, expression, NUMBER if has_fraction else INTEGER, optional=True)
