"""Typed access to the JSON body of a request, and the JSON form of an error."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulewright.core.errors import OptionError, RuleFileError, RulewrightError, quote_value

type Json = dict[str, Any]


def build_request_error(problem: str) -> OptionError:
    return OptionError(f"invalid request: {problem}", code="invalid-request")


def serialize_error(error: RulewrightError) -> Json:
    row = getattr(error, "row", None)
    message = error.message if row is None else f"row {row}: {error.message}"
    result: Json = {"code": error.code, "message": message, "hint": error.hint}
    if isinstance(error, RuleFileError) and (span := error.place):
        result |= {"line": span.line, "column": span.column, "length": span.length}
    return result


@dataclass(frozen=True)
class Payload:
    fields: Json

    @staticmethod
    def parse(body: bytes) -> Payload:
        try:
            fields = json.loads(body)
        except ValueError, RecursionError:
            fields = None
        if not isinstance(fields, dict):
            raise build_request_error("the body is not a JSON object")
        return Payload(fields)

    def __contains__(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def get[T](self, key: str, expected_type: type[T], default: T | None = None) -> T:
        """The field `key`, which is required unless there is a `default`."""
        value = self.fields[key] if key in self else default
        if not isinstance(value, expected_type):
            raise build_request_error(f"{key} must be of type {expected_type.__name__}")
        return value

    def get_list[T](self, key: str, item_type: type[T]) -> list[T]:
        items = self.get(key, list, [])
        if not all(isinstance(item, item_type) for item in items):
            raise build_request_error(f"each item of {key} must be of type {item_type.__name__}")
        return items

    def get_index(self, key: str, items: Sequence[object] | range) -> int:
        if not 0 <= (index := self.get(key, int)) < len(items):
            raise build_request_error(f"{key} {index} is out of range")
        return index

    def look_up[T](self, key: str, options: Mapping[str, T]) -> T:
        """The entry of `options` that the field `key` names."""
        if (name := self.get(key, str)) not in options:
            raise build_request_error(f"unknown {key} {quote_value(name)}")
        return options[name]
