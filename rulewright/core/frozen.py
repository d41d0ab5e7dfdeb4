"""Frozen dataclasses with a low import cost, since every process defines the whole AST."""

from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from operator import attrgetter
from typing import Any, cast, dataclass_transform


@dataclass_transform(frozen_default=True)
def frozen[Class: type](cls: Class) -> Class:
    """Like `dataclass(frozen=True, slots=True)`, but compiles one method instead of six."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Skips the slow generation of a default docstring.
    slotted: Any = dataclass(slots=True, init=False, eq=False, repr=False)(cls)
    names = [field.name for field in fields(slotted)]
    get_values = attrgetter(*names)

    def format_repr(self: object) -> str:
        return f"{cls.__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"

    slotted.__init__, slotted.__repr__ = _compile_init(slotted, names), format_repr
    slotted.__eq__ = lambda a, b: (
        get_values(a) == get_values(b) if type(b) is slotted else NotImplemented
    )
    slotted.__hash__ = lambda self: hash(get_values(self))
    slotted.__reduce__ = lambda self: (slotted, tuple([getattr(self, n) for n in names]))
    slotted.__setattr__ = slotted.__delattr__ = _raise_frozen_error
    return cast(Class, slotted)


def _compile_init(slotted: Any, names: list[str]) -> Any:
    namespace = {f"set_{name}": getattr(slotted, name).__set__ for name in names}
    body = "; ".join(f"set_{name}(self, {name})" for name in names)
    exec(f"def {slotted.__name__}(self, {', '.join(names)}): {body}", namespace)
    function = namespace[slotted.__name__]
    function.__defaults__ = tuple(f.default for f in fields(slotted) if f.default is not MISSING)
    return function


def _raise_frozen_error(self: object, name: str, *value: object) -> None:
    raise FrozenInstanceError(f"cannot modify the frozen field {name!r}")
