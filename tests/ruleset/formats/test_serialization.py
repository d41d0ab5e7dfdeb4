"""The JSON and YAML formats conform to their schema and round-trip a rule set."""

import json
import re
from pathlib import Path

import pytest
import yaml
from conformance_cases import load_cases
from error_codes import raises_code
from jsonschema import Draft202012Validator
from random_rules import generate_random_ruleset

from rulewright.ruleset import RuleFileError, format_ruleset, parse
from rulewright.ruleset.export import build_json_schema, export
from rulewright.runtime import load

ROOT = Path(__file__).parents[3]
LOANS = load(ROOT / "examples/loans.rules")
EDGE_CASE_TEXT = r"""
    ruleset "\ud83d\ude00" format 1
    input x: category {"1e5", "0o17", "null", "~", "on", "\u0085", "\u2028", "\u0000", "a: b", ""}
    decide y: category {123456789012345678901234567890, 1e-7} by first
"""


def load_document(text, format_name, directory):
    path = directory / f"rules.{format_name}"
    path.write_text(text, encoding="utf-8")
    return load(path).ruleset


@pytest.mark.parametrize(("format_name", "count"), [("json", 50), ("yaml", 10)])
def test_document_round_trips(format_name, count, tmp_path):
    texts = [format_ruleset(generate_random_ruleset(seed)) for seed in range(count)]
    for text in [*texts, *(case.text for case in load_cases()), EDGE_CASE_TEXT]:
        ruleset = parse(text)
        reloaded = load_document(export(ruleset, format_name), format_name, tmp_path)
        assert reloaded == ruleset
        # Unlike equality, the text distinguishes 2.0 from 2 and true from 1.
        assert format_ruleset(reloaded) == format_ruleset(ruleset)


def test_lone_surrogate_is_valid_in_json_but_not_yaml(tmp_path):
    ruleset = parse(r'ruleset "\ud800" format 1 decide y: number by first')
    assert load_document(export(ruleset, "json"), "json", tmp_path) == ruleset
    with raises_code("unrepresentable-text", match="YAML.*ud800"):
        export(ruleset, "yaml")


def test_json_and_yaml_are_equivalent_and_match_schema():
    Draft202012Validator.check_schema(build_json_schema())
    validator = Draft202012Validator(build_json_schema())
    for ruleset in [LOANS, *map(generate_random_ruleset, range(15))]:
        data = json.loads(export(ruleset, "json"), parse_constant=pytest.fail)
        assert yaml.safe_load(export(ruleset, "yaml")) == data
        validator.validate(data)


def test_published_schema_is_current():
    assert json.loads((ROOT / "docs/ruleset.schema.json").read_text("utf-8")) == build_json_schema()


@pytest.mark.parametrize(
    ("old", "new", "code", "detail"),
    [
        ('"format": 1', '"format": 3', "unsupported-format", "format 1"),
        ('"by": "first"', '"by": "last"', "invalid-value", '$.blocks[1].by: expected "first" or'),
        ('"by": "first",', "", "missing-key", '"by" in $.blocks[1]'),
        ('"because"', '"becuase"', "unknown-key", 'did you mean "because"?'),
        (
            '"confidence": 0.9',
            '"confidence": "x", "weight": 0.9',
            "invalid-value",
            "number or null",
        ),
        ('"kind": "term"', '"kind": "fuzzy"', "invalid-value", 'the kind "range" or'),
    ],
)
def test_schema_violation_is_rejected(old, new, code, detail, tmp_path):
    text = export(LOANS, "json").replace(old, new, 1)
    with raises_code(code, match=re.escape(detail)) as exc_info:
        load_document(text, "json", tmp_path)
    assert exc_info.type is RuleFileError
    assert not Draft202012Validator(build_json_schema()).is_valid(json.loads(text))


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ('"by": "first"', '"by": "first", "by": "best"', 'duplicate key "by"'),
        ('"term": "high"', '"term": "hihg"', 'term "hihg".*, in `rule F2: if'),
        ('"2024-03-01"', '"2024-02-30"', 'expected a date.*"2024-02-30"'),
        ('"confidence": 0.8', '"confidence": 8', "0 to 1"),
        ('"confidence": 0.8', '"confidence": NaN', "a number"),
        ('"support": 120.0,', "", r"\$\.blocks\[1\]\.rules\[0\]\.counts has no equivalent"),
        (" Who gets a loan?", "\\n# more", r"\$\.comments\.above has no equivalent"),
        ("{", "", r"rules\.json: Extra data: line 2"),
    ],
)
def test_invalid_document_error_has_location(old, new, pattern, tmp_path):
    with pytest.raises(RuleFileError, match=pattern):
        load_document(export(LOANS, "json").replace(old, new, 1), "json", tmp_path)


@pytest.mark.parametrize(
    ("text", "code", "detail"),
    [
        ("", "unsupported-format", "rules.yml"),
        ("a: &a [1]\nb: *a", "malformed-document", "line 2 has an alias"),
        ("a: 1\na: 2", "duplicate-key", '"a"'),
        ("a: [", "malformed-document", "invalid YAML"),
        ("a: !!bool maybe", "malformed-document", "invalid YAML"),
        ("a: !!python/name:print", "malformed-document", "invalid YAML"),
        ("- " * 2000, "limit-exceeded", "nesting"),
        ("[" * 500, "limit-exceeded", "nesting"),
    ],
    ids=range(8),
)
def test_invalid_yaml_is_rejected(text, code, detail, tmp_path):
    with raises_code(code, match=detail) as exc_info:
        load_document(text, "yml", tmp_path)
    assert exc_info.type is RuleFileError


def test_documented_yaml_matches_documented_rule_text(tmp_path):
    page = (ROOT / "docs/exporting.md").read_text("utf-8")
    text, document = (
        page.split(f"```{language}\n")[1].split("```")[0] for language in ("text", "yaml")
    )
    assert load_document(document, "yaml", tmp_path) == parse(text)
