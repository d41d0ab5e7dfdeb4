"""An exported model gives the rule file's results when it is imported again."""

from xml.etree import ElementTree

import pytest
import reference
from error_codes import raises_code
from random_format2 import generate_format2_records, generate_format2_ruleset
from random_rules import generate_random_records, generate_random_ruleset

import rulewright
from rulewright.ruleset.formats.dmn import parse_dmn, to_dmn
from rulewright.runtime.engine import Engine

RULES = """ruleset loans format 2
input age: number optional
input home: category {rent, own, other} optional
decide approved: category {yes, no} by first
  rule R1: if 18 <= age < 30 and (home is rent or missing) then no because "<young> & renting"
  rule R2: if (age >= 30 or missing) and home is not other then yes
  otherwise no
"""
SHARES = """ruleset tree format 1
input x: number
input c: category {a, b}
decide y: category {p, q} by vote above 0.1
  rule L1: if (x <= 1 or missing 0.25) then p confidence 0.9
  rule L2: if (x > 1 or missing 0.75) and (c is a or missing 0.1) then p confidence 0.8
  rule L3: if (x > 1 or missing 0.75) and (c is b or missing 0.9) then q confidence 0.7
"""


def assert_round_trip(ruleset, records):
    engine = Engine(parse_dmn(to_dmn(ruleset).encode(), "test.dmn"))
    for record in records:
        expected, decision = reference.compute_outputs(ruleset, record), engine.decide(record)
        actual = [decision.label, *(decision.outputs[name] for name in expected)]
        for own, value in zip(
            actual, [expected[ruleset.answer.name], *expected.values()], strict=True
        ):
            assert own == (pytest.approx(value) if isinstance(value, float) else value)


@pytest.mark.parametrize("seed", range(5))
def test_random_files_round_trip(seed):
    ruleset = generate_random_ruleset(seed, fuzzy=False)
    assert_round_trip(ruleset, generate_random_records(ruleset, seed, 10, infinite=False))
    ruleset = generate_format2_ruleset(seed, fuzzy=False)
    assert_round_trip(ruleset, generate_format2_records(ruleset, seed, 10))


def test_shares_of_missing_values_round_trip():
    records = [{"x": x, "c": c} for x in (0.0, 2.0, None) for c in ("a", "b", "unseen", None)]
    assert_round_trip(rulewright.loads(SHARES).ruleset, records)


def test_a_rule_list_is_one_table_with_a_diagram():
    root = ElementTree.fromstring(rulewright.export(rulewright.loads(RULES), "dmn"))
    rows = [
        [text.text for text in rule.iterfind("*/{*}text")] for rule in root.iterfind(".//{*}rule")
    ]
    assert rows == [
        ["[18..30)", 'not("own", "other")', '"no"'],
        [">= 30, null", '"rent", "own"', '"yes"'],
        ["-", "-", '"no"'],
    ]
    assert root.findtext(".//{*}rule/{*}description") == "<young> & renting"
    tags = ("inputData", "decision", "informationRequirement")
    drawn = [element.get("dmnElementRef") for element in root.iterfind(".//*[@dmnElementRef]")]
    assert drawn == [
        element.get("id") for tag in tags for element in root.iterfind(f".//{{*}}{tag}")
    ]


def test_fuzzy_terms_are_refused_by_name():
    text = SHARES.replace("input x: number", "input x: number term low = triangle(0, 1, 2)")
    with raises_code("unsupported-construct", '"low"'):
        to_dmn(rulewright.loads(text.replace("x <= 1", "x is low")).ruleset)


def test_only_an_unedited_export_is_replaced_without_force(cli, tmp_path):
    source, output = tmp_path / "loans.rules", tmp_path / "loans.dmn"
    for text in (RULES, RULES, RULES.replace("30", "40")):
        source.write_text(text)
        cli("export", source, "--to", "dmn", "-o", output)
        assert output.read_text() == rulewright.export(rulewright.loads(text), "dmn")
    output.write_text(edited := output.read_text().replace('width="180"', 'width="200"'))
    cli("export", source, "--to", "dmn", "-o", output)
    assert output.read_text() == edited
