"""The base class of plans."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from rulewright.ruleset.ir.nodes import Operand

# From IR expressions to a function of the slots that returns their values.
type SlotFunction = Callable[[Sequence[Any]], list[Any]]
type Compiler = Callable[[Sequence[Operand]], SlotFunction]


class Plan:
    """Data that is derived from the arguments of its constructor.

    A costly attribute is a `cached_property`, so the runtime prepares only what a record needs. An
    export holds the attributes that the portable code reads; `source`, a part of the AST, is none.
    """

    _arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        plan = super().__new__(cls)
        plan._arguments = arguments
        return plan

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments  # Generated functions cannot be pickled.

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments == other._arguments


class LazyList[Item](dict[int, Item]):
    """Creates each of `length` items on first access by index."""

    def __init__(self, length: int, create_item: Callable[[int], Item]) -> None:
        self.length, self.create_item = length, create_item

    def __missing__(self, index: int) -> Item:
        return self.setdefault(index, self.create_item(index))
