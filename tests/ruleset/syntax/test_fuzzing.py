"""Fuzzing: any text either raises RuleFileError, or loads and runs."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_format2 import generate_format2_records, generate_format2_text
from random_rules import generate_random_records, generate_random_ruleset

from rulewright.ruleset import RuleFileError, format_ruleset, parse
from rulewright.runtime import loads

TOKEN_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"|#.*\n|[\dT-]+:\d[\d:.]*|[\w.+-]+|[<>]=?|\S')
EXTREME_NUMBERS = [
    "0",
    "-0",
    "1",
    "1e100",
    "-1e100",
    "1e308",
    "1e-320",
    "inf",
    "-inf",
    "9" * 30,
    "9" * 5000,
]
EDGE_CASE_TOKENS = [
    "missing",
    "true",
    '""',
    '" "',
    '"\\ud800"',
    "{}",
    "0000-01-01",
    "0001-01-01",
    "\0",
]


def generate_mutated_text(seed, format_version):
    rng = Random(seed)
    if format_version == 1:
        text = format_ruleset(generate_random_ruleset(seed, max_rules=3))
    else:
        text = generate_format2_text(seed, max_inputs=4, max_blocks=2, max_rules=2)
    tokens = TOKEN_PATTERN.findall(text)
    number_indices = [
        index for index, token in enumerate(tokens) if re.fullmatch(r"-?[\d.]+", token)
    ][1:]
    if number_indices and rng.random() < 0.5:
        for index in rng.choices(number_indices, k=2):
            tokens[index] = rng.choice(EXTREME_NUMBERS)
    else:
        index = rng.randrange(len(tokens))
        tokens[index : index + rng.randint(0, 2)] = rng.choices(
            tokens + EDGE_CASE_TOKENS * 3, k=rng.randint(0, 1)
        )
    return " ".join(tokens)


def try_load_and_run(text):
    try:
        engine = loads(text)
    except RuleFileError as error:
        assert "^" in str(error)
        return False
    assert parse(engine.text) == engine.ruleset
    generate_records = (
        generate_random_records if engine.ruleset.format == 1 else generate_format2_records
    )
    records = generate_records(engine.ruleset, 0, 4)
    for record in records:
        assert engine.explain(record).decision.label == engine.predict(record)
    columns = {name: [record[name] for record in records] for name in records[0]}
    assert len(engine.decide_batch(columns or {"other": [0] * 4})["label"]) == 4
    return True


@pytest.mark.parametrize("format_version", [1, 2])
def test_mutated_files_load_or_raise(format_version):
    texts = (generate_mutated_text(seed, format_version) for seed in range(200))
    assert 20 < sum(map(try_load_and_run, texts)) < 180


@given(st.sampled_from(["", "ruleset t format ", "ruleset t format 2 let x = "]), st.text())
def test_arbitrary_text(prefix, suffix):
    assert not try_load_and_run(prefix + suffix)
