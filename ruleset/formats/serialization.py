"""Serialize a rule set as JSON or YAML, and deserialize it.

The encoder, the decoder and the schema derive from the dataclass fields in `ast`. A decoded
document is printed as rule text and parsed again, so it passes the same checks as text.
"""

import json
import math
import sys
from contextlib import suppress
from dataclasses import MISSING, fields, replace
from datetime import date, datetime, time
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from rulewright.core.errors import MissingExtraError, RuleFileError, format_suggestion, quote_value
from rulewright.ruleset import ast
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset
from rulewright.ruleset.syntax.source import check_length

_KIND_TAGS = {
    ast.Range: "range",
    ast.OneOf: "one of",
    ast.IsTerm: "term",
    ast.IsMissing: "missing",
    ast.Linear: "linear",
    ast.Comparison: "comparison",
    ast.Group: "group",
    ast.Name: "name",
    ast.Call: "call",
}
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}
# Each is an object with one key, the name of its class. The values are samples for error messages.
_TEMPORAL_TYPES: dict[Any, str] = {
    date: "2024-03-01",
    datetime: "2024-03-01T09:30",
    time: '"09:30"',
}
_FORMAT_VERSIONS = list(range(1, ast.FORMAT + 1))
_INFINITIES = ["-inf", "inf"]  # JSON has no literal for infinity.


def to_json(ruleset: ast.RuleSet) -> str:
    text = json.dumps(_encode_document(ruleset), indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode() + "\n"


def to_yaml(ruleset: ast.RuleSet) -> str:
    _require_yaml()
    from rulewright.ruleset.formats.yaml_comments import dump_with_comments

    return dump_with_comments(ruleset, _encode_document)


def _require_yaml() -> None:
    try:
        import_module("yaml")
    except ModuleNotFoundError:
        message = "a YAML rule file requires PyYAML, which is not installed"
        hint = "install it with: pip install pyyaml"
        raise MissingExtraError(message, hint, code="missing-dependency") from None


def _encode_document(ruleset: ast.RuleSet) -> dict[str, Any]:
    return {"format": ruleset.format, **_encode(ruleset)}


def _encode(value: Any) -> Any:
    cls: Any = type(value)
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return str(value) if math.isinf(value) else value
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if cls in _TEMPORAL_TYPES:
        return {cls.__name__: value.isoformat()}
    if cls is ast.Type and value.kind == "boolean":
        value = replace(value, values=())  # `kind` implies the values.
    encoded = {"kind": _KIND_TAGS[cls]} if cls in _KIND_TAGS else {}
    for name, default in _get_defaults(cls).items():
        if (field_value := getattr(value, name)) is not default and field_value != default:
            encoded[name] = _encode(field_value)
    return encoded


@cache
def _get_defaults(cls: Any) -> dict[str, Any]:
    return {field.name: field.default for field in fields(cls)}


def build_json_schema() -> dict[str, Any]:
    """The JSON Schema of both formats. It validates structure only; loading also resolves names."""
    definitions: dict[str, Any] = {}
    _build_schema(ast.RuleSet, definitions)
    root: dict[str, Any] = definitions.pop("RuleSet")
    root["properties"] = root["properties"] | {"format": {"enum": _FORMAT_VERSIONS}}
    root["required"].insert(0, "format")
    metadata = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A rule file"}
    return metadata | root | {"$defs": definitions}


def _build_schema(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, args = _split_hint(hint)
    if origin in (Union, UnionType):
        return {"anyOf": [_build_schema(arg, definitions) for arg in args]}
    if origin is Literal:
        return {"enum": list(args)}
    if hint == tuple[float, ...]:
        return {"type": "array", "items": {"anyOf": [{"type": "number"}, {"enum": _INFINITIES}]}}
    if origin is tuple and args[-1] is ...:
        return {"type": "array", "items": _build_schema(args[0], definitions)}
    if origin is tuple:
        items = [_build_schema(arg, definitions) for arg in args]
        return {"type": "array", "prefixItems": items, "minItems": 2, "maxItems": 2}
    if hint in _JSON_TYPES:
        return {"type": _JSON_TYPES[hint]}
    name = hint.__name__.capitalize() if hint in _TEMPORAL_TYPES else hint.__name__
    if name in definitions:
        return {"$ref": f"#/$defs/{name}"}
    hints, required = _get_keys(hint)
    definitions[name] = {}  # A placeholder, for recursive types.
    definitions[name] = {
        "type": "object",
        "properties": {
            key: _build_schema(key_hint, definitions) for key, key_hint in hints.items()
        },
        "required": list(required),
        "additionalProperties": False,
    }
    return {"$ref": f"#/$defs/{name}"}


@cache
def _get_keys(cls: Any) -> tuple[dict[str, Any], list[str]]:
    """The type of each key in the object for `cls`, and the required keys."""
    if cls in _TEMPORAL_TYPES:
        return {cls.__name__: str}, [cls.__name__]
    tag = {"kind": Literal[_KIND_TAGS[cls]]} if cls in _KIND_TAGS else {}
    hints = tag | get_type_hints(cls)
    return hints, [*tag, *(field.name for field in fields(cls) if field.default is MISSING)]


def parse_document(
    text: str, file: str, is_yaml: bool = False, keep_comments: bool = True
) -> ast.RuleSet:
    """Read and validate the JSON or YAML form. `file` names it in error messages."""
    try:
        check_length(text, "the document")
        text = text.removeprefix("\ufeff")
        if is_yaml:
            return _parse_yaml(text, keep_comments)
        return _decode_document(json.loads(text, object_pairs_hook=_build_mapping))
    except RuleFileError as error:
        rule_text = f", in `{error.place.text.strip()[:200]}`" if error.place else ""
        message = f"{file}: {error.message}{rule_text}"
        raise RuleFileError(message, error.hint, code=error.code) from None
    except RecursionError:
        raise RuleFileError(f"{file}: nesting is too deep", code="limit-exceeded") from None
    except ValueError as error:
        raise RuleFileError(f"{file}: {error}", code="malformed-document") from None


def _parse_yaml(text: str, keep_comments: bool) -> ast.RuleSet:
    _require_yaml()
    from rulewright.ruleset.formats.yaml_comments import attach_comments
    from rulewright.ruleset.formats.yaml_io import load_yaml

    ruleset = _decode_document(load_yaml(text, _build_mapping))
    return attach_comments(ruleset, text) if keep_comments else ruleset


def _build_mapping(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if str(key) in mapping:
            raise RuleFileError(f"duplicate key {quote_value(key)}", code="duplicate-key")
        mapping[str(key)] = value
    return mapping


def _decode_document(data: Any) -> ast.RuleSet:
    if not isinstance(data, dict) or data.get("format") not in _FORMAT_VERSIONS:
        hint = "`rulewright export` writes the JSON and YAML forms."
        message = f"not a rule file of format 1 to {ast.FORMAT}"
        raise RuleFileError(message, hint, code="unsupported-format")
    decoded = _decode(data, ast.RuleSet, "$")
    for block in decoded.blocks:
        for rule in block.all_rules:
            if (rule is block.default) == bool(rule.conditions):
                message = (
                    f"rule {quote_value(rule.id)} must have conditions, unless it is a default"
                )
                raise RuleFileError(message, code="invalid-conditions")
    parsed = parse(format_ruleset(decoded))
    if parsed != decoded:
        path = _find_difference(_encode(decoded), _encode(parsed), "$")
        raise RuleFileError(f"{path} has no equivalent in rule text", code="unsupported-construct")
    return parsed


def _find_difference(left: Any, right: Any, path: str) -> str:
    """The JSON path of the first difference between two unequal documents."""
    if isinstance(left, dict) and isinstance(right, dict):
        key = next(key for key in left | right if left.get(key) != right.get(key))
        return _find_difference(left.get(key), right.get(key), f"{path}.{key}")
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        index = next(index for index, item in enumerate(left) if item != right[index])
        return _find_difference(left[index], right[index], f"{path}[{index}]")
    return path


def _decode(data: Any, hint: Any, path: str) -> Any:
    origin, args = _split_hint(hint)
    choices = args if origin in (Union, UnionType) else (hint,)
    if type(data) in choices:
        return data
    for choice in choices:
        if _matches_type(data, choice):
            return _decode_as(data, choice, path)
    expected = " or ".join(dict.fromkeys(map(_describe_type, choices)))
    message = f"invalid {path}: expected {expected}, got {quote_value(data)}"
    raise RuleFileError(message, code="invalid-value")


def _decode_as(data: Any, hint: Any, path: str) -> Any:
    if isinstance(data, dict):
        return _decode_object(data, hint, path)
    if not isinstance(data, list):
        return float(data) if hint is float else data
    args = _split_hint(hint)[1]
    if args == (float, ...):
        data = [float(item) if item in _INFINITIES else item for item in data]
    hints = [args[0]] * len(data) if args[-1] is ... else args
    return tuple(
        [_decode(item, hints[index], f"{path}[{index}]") for index, item in enumerate(data)]
    )


@cache
def _split_hint(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A union with `date` also gets its subclass `datetime`, which has its own key."""
    origin, args = get_origin(hint), get_args(hint)
    return origin, (*args, datetime) if origin in (Union, UnionType) and date in args else args


def _matches_type(data: Any, hint: Any) -> bool:
    """Whether `data` matches the type `hint`, without checking nested values."""
    origin, args = _split_hint(hint)
    if origin is Literal:
        return data in args
    if origin is tuple:
        return isinstance(data, list) and (args[-1] is ... or len(data) == len(args))
    if hint is float:
        return type(data) is float or (type(data) is int and abs(data) <= sys.float_info.max)
    if hint in _JSON_TYPES or not isinstance(data, dict):  # YAML has native dates and datetimes.
        return type(data) is hint
    if hint in _TEMPORAL_TYPES:
        return hint.__name__ in data
    if hint in _KIND_TAGS:
        return bool(data.get("kind") == _KIND_TAGS[hint])
    # In an expression, a condition is the only object without a tag.
    return hint is not ast.Condition or not any(cls.__name__ in data for cls in _TEMPORAL_TYPES)


def _decode_temporal(data: Any, cls: Any, path: str) -> Any:
    """A number is rejected: YAML 1.1 reads an unquoted `20:30` as the integer 1230."""
    with suppress(ValueError):
        if isinstance(data, str | date):
            return cls.fromisoformat(str(data))
    expected = f"a {cls.__name__} like {_TEMPORAL_TYPES[cls]}"
    message = f"invalid {path}: expected {expected}, got {quote_value(data)}"
    raise RuleFileError(message, code="invalid-value")


def _decode_object(data: dict[str, Any], cls: Any, path: str) -> Any:
    hints, required = _get_keys(cls)
    for key in data:
        if key not in hints:
            hint = format_suggestion(key, hints, "Its keys are")
            raise RuleFileError(
                f"unknown key {quote_value(key)} in {path}", hint, code="unknown-key"
            )
    for key in required:
        if key not in data:
            raise RuleFileError(f"missing key {quote_value(key)} in {path}", code="missing-key")
    if cls in _TEMPORAL_TYPES:
        return _decode_temporal(data[cls.__name__], cls, path)
    if cls is ast.Type and data["kind"] == "boolean":
        data = {"values": [*ast.BOOLEAN.values]} | data
    arguments = {
        key: value for key, value in data.items() if key != "kind" or cls not in _KIND_TAGS
    }
    return cls(
        **{key: _decode(value, hints[key], f"{path}.{key}") for key, value in arguments.items()}
    )


def _describe_type(hint: Any) -> str:
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(map(quote_value, args))
    if origin is tuple:
        return "a list" if args[-1] is ... else "a pair"
    if hint in _KIND_TAGS:
        return f"the kind {quote_value(_KIND_TAGS[hint])}"
    descriptions = {
        str: "a string",
        bool: "a boolean",
        int: "a number",
        float: "a number",
        **{cls: f"a {cls.__name__}" for cls in _TEMPORAL_TYPES},
    }
    return "null" if hint is NoneType else descriptions.get(hint, "an object")
