"""Import errors, which name the innermost enclosing element that has an id."""

from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element


class TranslationError(Exception):
    """`parse_dmn` converts it to a `RuleFileError`."""

    def __init__(self, message: str, code: str = "invalid-value", hint: str = "") -> None:
        super().__init__(message)
        self.message, self.code, self.hint = message, code, hint
        self.elements: list[Element] = []  # From the innermost outward.


def create_unsupported_error(construct: str) -> TranslationError:
    hint = "compute the value outside the model, and pass it as an input."
    return TranslationError(f"{construct} is not supported", "unsupported-construct", hint)


@contextmanager
def locate_errors(element: Element) -> Iterator[None]:
    try:
        yield
    except TranslationError as error:
        error.elements.append(element)
        raise
