"""Evaluate IR expressions on NumPy columns, with common subexpression elimination."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import chain
from typing import Any

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ast import Term
from rulewright.ruleset.ir.conditions import lower_membership
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, get_variable
from rulewright.ruleset.ir.operators import OPERATORS, compile_template


def _select_values(mask: Any, if_true: Any, if_false: Any) -> Any:
    """Most `if` nodes test for missing values, so `mask` is usually all false."""
    return (
        if_false
        if isinstance(if_false, np.ndarray) and not np.any(mask)
        else np.where(mask, if_true, if_false)
    )


def build_code_table(sets: Sequence[frozenset[int]]) -> Array:
    """A boolean row per set, for `look_up_codes`. The last entry covers all higher codes."""
    table = np.zeros((len(sets), max(chain([0], *sets)) - MISSING + 2), bool)
    for row, codes in zip(table, sets, strict=True):
        row[[code - MISSING for code in codes]] = True
    return table


def look_up_codes(codes: Array, table: Array) -> Array:
    return table.take(np.subtract(codes, MISSING, dtype=np.intp), axis=-1, mode="clip")


@cache
def get_array_function(name: str, operand_count: int) -> Callable[..., Any]:
    helpers = {"np": np, "look_up_codes": look_up_codes, "select_values": _select_values}
    return compile_template(name, "numpy", operand_count, **helpers)


class VectorProgram:
    """Straight-line register code that yields the value of each expression."""

    def __init__(self, expressions: Sequence[Operand]) -> None:
        self._registers: list[Any] = []
        self._slots: dict[int, int] = {}
        self._steps: dict[tuple[str, tuple[int, ...]], int] = {}
        self._register_by_node: dict[ExpressionNode, int] = {}
        self._constants: dict[tuple[type, Operand], int] = {}
        # Each result's register, and the number of steps after which it is available.
        self._results = [(self._compile(e), len(self._steps)) for e in expressions]
        last_use = {arg: step for step, (_, args) in enumerate(self._steps) for arg in args}
        for register, step_count in self._results:
            last_use[register] = max(last_use.get(register, 0), step_count)
        self._plan: list[tuple[Callable[..., Any], tuple[int, ...], int, list[int]]] = [
            (get_array_function(name, len(args)), args, register, [])
            for (name, args), register in self._steps.items()
        ]
        for register, step in last_use.items():
            if step < len(self._plan):
                self._plan[step][3].append(register)

    def __call__(self, slots: Sequence[Array]) -> Iterator[Any]:
        """Each array is released after its last use, so that the live ones stay in the cache."""
        registers, executed_count = self._registers.copy(), 0
        for slot, register in self._slots.items():
            registers[register] = slots[slot]
        for result, step_count in self._results:
            for function, args, register, dead_registers in self._plan[executed_count:step_count]:
                registers[register] = function(*[registers[arg] for arg in args])
                for arg in dead_registers:
                    registers[arg] = None
            executed_count = step_count
            yield registers[result]

    def _compile(self, expression: Operand) -> int:
        if not isinstance(expression, ExpressionNode):
            key = type(expression), expression
            return self._allocate_register(self._constants, key, _convert_constant(expression))
        if expression.operator == "variable":
            return self._allocate_register(self._slots, expression.slot)
        if (register := self._register_by_node.get(expression)) is None:
            name, args = expression.operator, tuple(map(self._compile, expression.operands))
            if OPERATORS[name].is_variadic:  # Pairwise, so that common prefixes are shared.
                register = reduce(
                    lambda a, b: self._allocate_register(self._steps, (name, (a, b))), args
                )
            else:
                register = self._allocate_register(self._steps, (name, args))
            self._register_by_node[expression] = register
        return register

    def _allocate_register(
        self, register_by_key: dict[Any, int], key: object, content: object = None
    ) -> int:
        if key not in register_by_key:
            register_by_key[key] = len(self._registers)
            self._registers.append(content)
        return register_by_key[key]


def _convert_constant(value: Operand) -> object:
    if isinstance(value, frozenset):
        return build_code_table([value])[0]
    return np.array(value) if isinstance(value, tuple) else value


def compute_memberships(terms: Sequence[Term], values: Array) -> Array:
    """Shape (terms, values)."""
    program = VectorProgram([lower_membership(term, get_variable(0)) for term in terms])
    with np.errstate(all="ignore"):
        return np.array([np.broadcast_to(degree, values.shape) for degree in program([values])])
