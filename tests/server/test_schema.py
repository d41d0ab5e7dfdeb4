"""The OpenAPI schema against real responses."""

import json
import re
from datetime import date
from itertools import product

import jsonschema
import pytest
import schemathesis
from hypothesis import given, settings
from life_example import LIFE
from random_format2 import generate_format2_records, generate_format2_ruleset
from server_client import EXAMPLES, LOANS, RECORD, start_application

from rulewright.runtime import Engine, loads
from rulewright.runtime.records import to_json_record
from rulewright.server import application
from rulewright.server.handlers import HANDLERS
from rulewright.server.json_codec import encode_json
from rulewright.server.openapi import build_openapi_document


@pytest.fixture(scope="module")
def api_schema():
    with start_application(application(EXAMPLES / "loans.rules")) as client:
        yield schemathesis.openapi.from_url(f"{client.url}/openapi.json")


@pytest.mark.parametrize("route", HANDLERS)
def test_schemathesis_finds_no_failure(api_schema, route):
    @settings(max_examples=8)
    @given(api_schema[route]["POST"].as_strategy())
    def check_case(case):
        case.call_and_validate()

    check_case()


def forbid_undeclared_fields(schema):
    if isinstance(schema, list):
        return list(map(forbid_undeclared_fields, schema))
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return closed | {key: forbid_undeclared_fields(value) for key, value in schema.items()}


def validate_response(engine, route, payload):
    document = forbid_undeclared_fields(build_openapi_document(engine))
    response = document["paths"][route]["post"]["responses"]["200"]
    body = HANDLERS[route](engine, payload).body | {"sha256": engine.sha256}
    schema = document | response["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(schema).validate(json.loads(encode_json(body)))


@pytest.mark.parametrize("seed", range(3))
def test_every_field_of_a_decision_is_declared(seed):
    engine = Engine(generate_format2_ruleset(seed))
    records = list(map(to_json_record, generate_format2_records(engine.ruleset, seed, 3)))

    validate_response(engine, "/batch", [*records, 7])
    for route, record in product(("/decide", "/explain", "/audit"), records):
        validate_response(engine, route, record)


def test_every_field_of_a_search_is_declared():
    validate_response(LOANS, "/whynot", {"record": RECORD | {"age": 17}, "wanted": "yes"})
    validate_response(LOANS, "/ask", {})
    validate_response(LOANS, "/ask", RECORD)


def test_datetime_pattern_matches_exactly_the_valid_dates():
    schemas = build_openapi_document(loads(LIFE))["components"]["schemas"]
    pattern = re.compile(schemas["Record"]["properties"]["logged"]["pattern"])

    def is_valid_date(*parts):
        try:
            return bool(date(*parts))
        except ValueError:
            return False

    for year, month, day in product((0, 4, 1900, 2000, 2023, 2024), range(14), range(33)):
        text = f"{year:04}-{month:02}-{day:02}T23:59"
        assert bool(pattern.match(text)) == is_valid_date(year, month, day), text
