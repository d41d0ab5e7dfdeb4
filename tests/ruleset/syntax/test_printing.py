import re
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_rules import generate_random_ruleset

from rulewright.ruleset import ast as m
from rulewright.ruleset import format_ruleset, parse

LOANS = Path(__file__).parents[3] / "examples" / "loans.rules"
UNFORMATTED = """\
ruleset t format 1 input x:number # about x
decide y:category{a,b}by first counted "0badf00d"
# the only rule
rule R:if x>5.0 # too low?
then a support 3 confidence .5
# the end
"""
FORMATTED = """\
ruleset t format 1

input x: number  # about x

decide y: category {a, b} by first counted "0badf00d"
  # the only rule
  rule R: if x > 5 then a  # too low?
    confidence 0.5 support 3

# the end
"""


def test_print_and_parse_round_trip():
    for seed in range(200):
        ruleset = generate_random_ruleset(seed)
        assert repr(parse(format_ruleset(ruleset))) == repr(ruleset), seed  # 1 is not 1.0 or True.


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_any_name_and_threshold_round_trip(text, threshold):
    rule = m.Rule(f"{text}1", (m.Condition(m.Range(text, threshold)),), text, because=text)
    block = m.Block(f"y{text}", m.Type("category", (text,)), "first", (rule,))
    ruleset = m.RuleSet(text, (m.Input(text, m.NUMBER),), (block,))
    printed = format_ruleset(ruleset)
    assert parse(printed) == ruleset
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize("seed", range(40))
def test_printing_preserves_comments_and_is_idempotent(seed):
    rng = Random(seed)
    lines = format_ruleset(generate_random_ruleset(seed, awkward=False)).split("\n")
    tokens = [token for line in lines for token in line.partition("#")[0].split()]
    separators = [
        rng.choice([" ", " ", "\n", f" #c{n}\n", f"\n#c{n}\n"]) for n in range(len(tokens))
    ]
    text = "".join(separator + token for separator, token in zip(separators, tokens, strict=True))

    printed = format_ruleset(parse(text))

    assert sorted(re.findall(r"#c\d+", printed)) == sorted(re.findall(r"#c\d+", text))
    assert format_ruleset(parse(printed)) == printed


def test_sample_is_in_the_standard_layout():
    text = LOANS.read_text(encoding="utf-8")
    assert format_ruleset(parse(text)) == text
    assert parse("\ufeff" + text.replace("\n", "\r\n")) == parse(text)


def test_size_counts_bounds_summands_and_defaults():
    ruleset = parse("""
        ruleset t format 1 input x: number input c: category {p, q}
        decide y: boolean by first
          rule A: if 1 < x < 2 and c in {p, q} then true
          rule B: if (2 * x + c {p: 1} > 0 fallback x > 1) then true
          otherwise false""")
    assert ruleset.size == m.Size(rules=3, conditions=5, surrogates=1)


def test_fmt_prints_checks_and_rewrites(cli, tmp_path):
    path = tmp_path / "t.rules"
    path.write_text(UNFORMATTED)
    assert cli("fmt", path).out == FORMATTED
    assert cli("fmt", path, "--check").status == 1
    assert path.read_text() == UNFORMATTED
    assert cli("fmt", path, "--write").status == 0
    assert path.read_text() == FORMATTED
    assert cli("fmt", path, "--check").status == 0


def test_fmt_reports_error_location_and_preserves_file(cli, tmp_path):
    path, invalid_text = (
        tmp_path / "t.rules",
        FORMATTED.replace("x", "income").replace("if income", "if incom"),
    )
    path.write_text(invalid_text)
    run = cli("fmt", path, "--write")
    assert (run.status, run.out, path.read_text()) == (2, "", invalid_text)
    assert run.err.splitlines() == [
        f'{path}:7:14: error: there is no input or block "incom"',
        "  rule R: if incom > 5 then a  # too low?",
        "             ^^^^^",
        'help: did you mean "income"? The file declares income, y.',
    ]


def test_times_in_a_set_are_not_read_as_mapping_keys():
    ruleset = parse("""ruleset shifts format 2
        input start: time missing {00:00, 23:59:59}
        decide n: number, x: time by collect rule R1: if start > 09:00 then 1, 09:30:59
        example e: {start: 09:30:59} gives x {09:30:59, 09:30:59}
        decide y: category {10, 20} by score base {10:30, 20:15}""")

    assert [str(time) for time in dict(ruleset.examples[0].gives)["x"]] == ["09:30:59"] * 2
    assert ruleset.answer.default.then == ((10, 30), (20, 15))
    assert parse(format_ruleset(ruleset)) == ruleset
