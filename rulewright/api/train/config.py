"""Parse options from a YAML config file, and option values from the command line."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rulewright.core.errors import OptionError, quote_value

# YAML 1.1 would read the labels no, 010 and 1:30 as false, 8 and 90.
_SCALAR_PATTERNS = {
    "null": r"null|~|",
    "bool": r"true|false",
    "int": r"0|-?[1-9][0-9]*",
    "float": r"-?(?:[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
}


def merge_config_file(options: Mapping[str, Any]) -> dict[str, Any]:
    """The `options` that are not `None`, merged over the file that `options["config"]` names."""
    provided = {key: value for key, value in options.items() if value is not None}
    return read_config(provided.pop("config")) | provided if "config" in provided else provided


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        options = parse_yaml(Path(path).read_bytes(), str(path)) or {}
    except (OSError, TypeError) as error:
        message = f"cannot read {path}: {getattr(error, 'strerror', error)}"
        raise OptionError(message, code="read-failed") from None
    if not isinstance(options, dict):
        message = f"{path} is not a config: expected a mapping"
        raise OptionError(message, "write lines like `target: approved`.", code="invalid-config")
    names = [str(key).replace("-", "_") for key in options]
    if duplicates := [name for name in names if names.count(name) > 1]:
        message = f"cannot read {path}: {quote_value(duplicates[0])} is given twice"
        raise OptionError(message, code="invalid-config")
    return {n: value for n, value in zip(names, options.values(), strict=True) if value is not None}


def parse_yaml(text: str | bytes, source: str) -> Any:
    import yaml

    try:
        return yaml.load(text, _create_loader())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{source}, line {mark.line + 1}" if mark else source
        message = f"cannot read {location}: {getattr(error, 'problem', error)}"
        raise OptionError(message, code="invalid-yaml") from None


@cache
def _create_loader() -> Any:
    import yaml

    class ConfigLoader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    problem = f"{quote_value(key.value)} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    ConfigLoader.yaml_implicit_resolvers = {
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
            for tag, pattern in _SCALAR_PATTERNS.items()
        ]
    }
    return ConfigLoader
