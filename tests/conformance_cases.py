"""Load the cases of tests/conformance/, whose README specifies their format.

@pytest.mark.parametrize("case", load_cases(), ids=str)
def test_export(case):
    for check in case.checks:
        assert run(case.text, check.record) == check.expected("label")
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import yaml

_CASE_DIRECTORY = Path(__file__).with_name("conformance")
SEMANTIC_TOPICS = ("conditions", "fuzzy", "blocks", "policies", "text", "expressions", "results")


def _to_tuples(value):
    """A collected result is a list in YAML, and a tuple in Python."""
    if isinstance(value, dict):
        return {key: _to_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value


@dataclass(frozen=True)
class ConformanceCheck:
    record: dict
    fields: dict  # `label`, and any of `confidence`, `probabilities`, `rules` and `outputs`.

    def expected(self, field):
        """Return the expected value of `field`, with a tolerance of 1e-6 for floats."""
        value = _to_tuples(self.fields[field]) if field != "rules" else self.fields[field]
        inexact = isinstance(value, float) or field in ("confidence", "probabilities")
        return pytest.approx(value, abs=1e-6) if inexact else value


@dataclass(frozen=True)
class ConformanceCase:
    name: str
    text: str
    checks: tuple

    def __str__(self):
        return self.name


@cache
def _read_topic(topic):
    text = (_CASE_DIRECTORY / f"{topic}.yaml").read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def load_cases(*topics):
    """Load the cases of `topics`; by default, those whose records need no type conversion."""
    return [
        ConformanceCase(case["name"], case["text"], tuple(map(_parse_check, case["checks"])))
        for topic in topics or SEMANTIC_TOPICS
        for case in _read_topic(topic)
    ]


def _parse_check(fields):
    return ConformanceCheck(
        fields["record"], {key: fields[key] for key in fields if key != "record"}
    )


def load_error_cases():
    """Load the invalid texts, each with its `name`, `line`, `column`, `message` and `hint`."""
    return [
        {"text": topic["head"] + error.get("tail", ""), "hint": "", **error}
        for topic in map(_read_topic, ("errors", "type_errors"))
        for error in topic["cases"]
    ]
