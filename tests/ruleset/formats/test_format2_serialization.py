"""The JSON and YAML forms of format 2."""

import json
from datetime import datetime, time

import pytest
from error_codes import raises_code
from jsonschema import Draft202012Validator
from random_format2 import generate_format2_ruleset

from rulewright.core.limits import MAX_EXPRESSION_DEPTH
from rulewright.ruleset import RuleFileError, format_ruleset, parse
from rulewright.ruleset.export import build_json_schema, export
from rulewright.ruleset.formats.serialization import parse_document
from rulewright.runtime import Engine

SHIFTS = parse("""
    ruleset shifts format 2
    input start: time from 06:00 to 20:30
    input logged: datetime optional
    # Above a definition.
    let early = 9 - hour(start)  # Beside it.
      term few = triangle(0, 1, 2)  # Beside its term.
    decide late: boolean by first
      rule R: if not early > 0 or logged > 2024-03-01T09:30 then true
""")


def assert_round_trips(ruleset, format_name):
    reloaded = parse_document(export(ruleset, format_name), "", is_yaml=format_name == "yaml")
    assert reloaded == ruleset
    assert format_ruleset(reloaded) == format_ruleset(ruleset)


@pytest.mark.parametrize(("format_name", "count"), [("json", 25), ("yaml", 5)])
def test_document_round_trips(format_name, count):
    for ruleset in (SHIFTS, *map(generate_format2_ruleset, range(count))):
        assert_round_trips(ruleset, format_name)


def test_document_matches_schema():
    validator = Draft202012Validator(build_json_schema())
    for ruleset in (SHIFTS, *map(generate_format2_ruleset, range(2))):
        validator.validate(json.loads(export(ruleset, "json")))


def test_yaml_comment_attaches_to_definition():
    text = export(SHIFTS, "yaml").replace("- name: early", "# Added.\n- name: early")
    ruleset = parse_document(text, "", is_yaml=True)
    assert ruleset.definitions[0].comments.above == (" Above a definition.", " Added.")
    assert export(ruleset, "yaml") == text


def test_yaml_accepts_native_datetime_but_not_sexagesimal_time():
    text = export(SHIFTS, "yaml").replace(
        "{datetime: '2024-03-01T09:30:00'}", "2024-03-02 10:00:00"
    )
    ruleset = parse_document(text, "", is_yaml=True)
    assert list(ruleset.answer.rules[0].conditions[0].leaves)[1].test.low == datetime(
        2024, 3, 2, 10
    )
    assert ruleset.inputs[0].type.high == time(20, 30)
    with raises_code("invalid-value", match='a time like "09:30"'):
        parse_document(text.replace("'20:30:00'", "20:30"), "", is_yaml=True)


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ('"format": 2', '"format": 1', "input start"),
        ('"function": "hour"', '"function": "hours"', "hours"),
        ('"function": "hour"', '"function": "-"', "cannot take"),
        ('"kind": "integer"', '"kind": "text"', r"definitions\[0\]\.type"),
        ('"06:00:00"', '"25:00"', "a time like"),
    ],
)
def test_invalid_document_is_rejected(old, new, pattern):
    with pytest.raises(RuleFileError, match=pattern):
        parse_document(export(SHIFTS, "json").replace(old, new, 1), "")


@pytest.mark.parametrize("template", ["not (x > 1 and {})", "coalesce({}, true)", "({}) is b"])
def test_deepest_valid_condition_round_trips_and_is_explained(template):
    def parse_nested(depth):
        condition = "x > 0"
        for _ in range(depth):
            condition = template.format(condition)
        return parse(f"""ruleset t format 2 input x: number input b: boolean
            decide y: boolean by first rule R: if {condition} then true""")

    for depth in range(MAX_EXPRESSION_DEPTH, 0, -1):
        try:
            ruleset = parse_nested(depth)
            break
        except RuleFileError:
            continue
    assert_round_trips(ruleset, "json")
    assert_round_trips(ruleset, "yaml")
    assert str(Engine(ruleset).explain({"x": 2, "b": True}))


@pytest.mark.parametrize("depth", [MAX_EXPRESSION_DEPTH + 1, 250, 5000])
def test_excessive_nesting_is_rejected(depth):
    document = json.loads(export(SHIFTS, "json"))
    document["definitions"][0]["expression"] = "HOLE"
    call = '{"kind": "call", "function": "abs", "arguments": ['
    text = json.dumps(document).replace('"HOLE"', call * depth + "1" + "]}" * depth)
    for is_yaml in (False, True):
        with raises_code("limit-exceeded"):
            parse_document(text, "", is_yaml=is_yaml)
