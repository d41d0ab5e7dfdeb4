"""The NumPy array alias for type annotations."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
