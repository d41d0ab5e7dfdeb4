"""The learner base class: a frozen dataclass of validated options that fits a block to a table."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from rulewright.core.errors import OptionError, quote_value
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target
from rulewright.ruleset.ast import Block, Rule, Term

MAX_MAGNITUDE = 2**63 - 1  # Kernels take options as int64.


class OptionRange(NamedTuple):
    """The inclusive bounds of a numeric option, as `Annotated` metadata."""

    low: float
    high: float = math.inf


NonNegativeInt = Annotated[int, OptionRange(0)]
PositiveInt = Annotated[int, OptionRange(1)]
UnitFloat = Annotated[float, OptionRange(0, 1)]


@dataclass(frozen=True)
class FitResult:
    block: Block
    terms: Mapping[str, tuple[Term, ...]] = field(default_factory=dict)  # By input name.
    # Refits faster, by reusing the hyperparameters that cross-validation selected.
    refit_learner: Learner | None = None


@dataclass(frozen=True)
class Learner(ABC):
    # A subset of "numbers" (regression), "costs" and "priors".
    capabilities: ClassVar[frozenset[str]] = frozenset()
    selects_columns: ClassVar[bool] = False  # If so, it replaces the reduction "auto".
    reuses_kept_rules: ClassVar[bool] = False

    @abstractmethod
    def fit(self, table: BinnedDataset, seed: int) -> FitResult: ...

    def refit(self, table: BinnedDataset, seed: int, kept_rules: tuple[Rule, ...]) -> FitResult:
        """Fit, preferring `kept_rules` if the learner `reuses_kept_rules`."""
        return self.fit(table, seed)

    @property
    def needs_calibration(self) -> bool:
        """Whether to calibrate confidences on held-out rows. `prune=False` keeps the raw rates."""
        return bool(getattr(self, "prune", True))

    def get_required_columns(self) -> set[str]:
        """The columns named in the options, which feature selection must keep."""
        return set()

    def check_target(self, target: Target) -> None:  # noqa: B027
        """Raise an `OptionError` for a target that the method cannot learn."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(value, int | float) and math.inf > abs(value) > MAX_MAGNITUDE:
                message = f"{option.name} is out of range: the limit is {MAX_MAGNITUDE}"
                raise OptionError(message, code="invalid-option")
            if not _matches_type(value, option.type):
                problem = f"expected {_describe_type(option.type)}, got {quote_value(value)}"
                raise OptionError(f"invalid {option.name}: {problem}", code="invalid-option")


def _matches_type(value: object, annotation: Any) -> bool:
    origin, args = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(_matches_type(value, arg) for arg in args)
    if origin is Annotated:
        return _matches_type(value, args[0]) and bool(args[1].low <= value <= args[1].high)
    if origin is Literal:
        return isinstance(value, str | int) and value in args
    if annotation in (int, float) and not isinstance(value, bool):
        return isinstance(value, Integral if annotation is int else Real)
    if annotation is bool:
        return isinstance(value, bool | np.bool_)
    return annotation is not int and isinstance(value, origin or annotation)


def _describe_type(annotation: Any) -> str:
    origin, args = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(_describe_type(arg) for arg in args if arg is not NoneType)
    if origin is Annotated:
        low, high = args[1]
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        return f"{_describe_type(args[0])} {bounds}"
    if origin is Literal:
        return f"{'one of ' * (len(args) > 1)}{', '.join(map(str, args))}"
    type_names = {int: "an integer", float: "a number", bool: "true or false", str: "a string"}
    return type_names.get(annotation) or f"a {(origin or annotation).__name__.lower()}"
