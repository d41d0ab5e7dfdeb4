"""PyYAML restricted to the JSON data model: no aliases, and `1e5` is a number."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import yaml

from rulewright.core import limits
from rulewright.core.errors import ExportError

if TYPE_CHECKING or yaml.__with_libyaml__:
    from yaml import CSafeDumper as SafeDumper
    from yaml import CSafeLoader as SafeLoader
else:
    from yaml import SafeDumper, SafeLoader

# Numbers in YAML 1.2 that are text in YAML 1.1, which PyYAML follows.
_YAML_12_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$")
# PyYAML leaves these unquoted, but YAML 1.2 reads an octal number and YAML 1.1 a boolean.
_AMBIGUOUS_SCALAR = re.compile(r"(0o[0-7]+|[yYnN])$")
# Prevents a stack overflow in the C loader. A level of a compound condition takes four collections.
_MAX_DEPTH = 4 * limits.MAX_EXPRESSION_DEPTH + 20


class _Dumper(SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Only the double-quoted style preserves every kind of line break."""
        is_plain = text.isprintable() and not _AMBIGUOUS_SCALAR.match(text)
        if not is_plain and re.search("[\ud800-\udfff]", text):
            message, hint = f"YAML cannot represent the text {text!a}", "change it, or use JSON."
            raise ExportError(message, hint, code="unrepresentable-text")
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


class _Loader(SafeLoader):
    pass


_Dumper.add_representer(str, _Dumper.represent_text)
for _class in (_Dumper, _Loader):
    _class.add_implicit_resolver("tag:yaml.org,2002:float", _YAML_12_NUMBER, list("-+.0123456789"))


def dump_yaml(data: object) -> str:
    return yaml.dump(
        data, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )


def load_yaml(text: str, pairs_hook: Callable[[list[tuple[Any, Any]]], object]) -> Any:
    """`pairs_hook` builds each mapping from its pairs, like `object_pairs_hook` in `json`."""

    class Loader(_Loader):
        pass

    Loader.add_constructor(
        "tag:yaml.org,2002:map", lambda loader, node: pairs_hook(loader.construct_pairs(node, True))
    )
    try:
        _check_aliases_and_depth(text)
        return yaml.load(text, Loader)
    except (yaml.YAMLError, LookupError, AttributeError) as error:  # Such as `!!bool maybe`.
        raise ValueError(f"invalid YAML: {' '.join(str(error).split())}") from None


def compose_yaml(text: str) -> Any:
    """The node tree of valid YAML, with the position of each node."""
    return yaml.compose(text, _Loader)


def _check_aliases_and_depth(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.CollectionStartEvent) and (depth := depth + 1) > _MAX_DEPTH:
            raise RecursionError
        elif isinstance(event, yaml.AliasEvent) and event.start_mark:
            raise ValueError(f"line {event.start_mark.line + 1} has an alias; inline its value")
