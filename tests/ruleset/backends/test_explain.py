"""The `explain` of the Python and JavaScript modules returns what the server's `/explain` does."""

import json
import math
import os
import random
import subprocess
from pathlib import Path

import pytest
from conformance_cases import load_cases
from random_format2 import generate_format2_records, generate_format2_ruleset
from random_rules import generate_random_records, generate_random_ruleset

from rulewright.ruleset import format_ruleset, parse
from rulewright.ruleset.backends.common import read_template
from rulewright.ruleset.explain.portable.primitives import subtract_decimals
from rulewright.ruleset.export import export
from rulewright.ruleset.syntax.printer import format_text
from rulewright.runtime import Engine

FILE_COUNT = int(os.environ.get("RULEWRIGHT_RANDOM_FILES", "4"))
CASE_STEP = 1 if "RULEWRIGHT_RANDOM_FILES" in os.environ else 8
NODE_SCRIPT = """
import { readFileSync } from "node:fs";
const results = [];
const revive = (_, value) => (value?.$number ? Number(value.$number) : value);
for (const [source, records] of JSON.parse(readFileSync(0, "utf8"), revive)) {
  const encoded = Buffer.from(source).toString("base64");
  const { explain } = await import(`data:text/javascript;base64,${encoded}`);
  results.push(records.map((pairs) => explain(Object.fromEntries(pairs))));
}
console.log(JSON.stringify(results));
"""


def run_node(script, payload):
    command = ["node", "--input-type=module", "--eval", script]
    stdin = json.dumps(payload, default=str).encode()
    return json.loads(subprocess.run(command, input=stdin, stdout=-1, check=True).stdout)


def explain_in_javascript(jobs):
    def encode_value(value):
        is_non_finite = isinstance(value, float) and not math.isfinite(value)
        return {"$number": json.dumps(value)} if is_non_finite else value

    def encode_record(record):
        return [(name, encode_value(value)) for name, value in record.items()]

    modules = [(export(r, "javascript"), [*map(encode_record, records)]) for r, records, _ in jobs]
    return run_node(NODE_SCRIPT, modules)


def explain_in_python(jobs):
    for ruleset, records, _ in jobs:
        exec(export(ruleset, "python"), module := {"__name__": __name__})
        yield list(map(module["explain"], records))


def approximate(value):
    """`exp` may differ in its last bit between platforms."""
    if isinstance(value, dict):
        return {key: approximate(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximate, value))
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


def to_json_number(value):
    """JSON does not distinguish 2.0 from 2, which an unseen value's note would quote."""
    return int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 1e9 else value


def create_job(ruleset, records):
    engine = Engine(ruleset)
    records = [{name: to_json_number(value) for name, value in r.items()} for r in records]
    explanations = map(engine.explain, records)
    responses = [e.to_dict() | {"text": str(e), "sha256": engine.sha256} for e in explanations]
    return ruleset, records, responses


@pytest.fixture(scope="module")
def jobs():
    cases = load_cases()[::CASE_STEP]
    pairs = [(parse(case.text), [check.record for check in case.checks]) for case in cases]
    for seed in range(FILE_COUNT):
        ruleset = parse(format_ruleset(generate_random_ruleset(seed)))
        pairs.append((ruleset, generate_random_records(ruleset, seed, 10)))
        ruleset = generate_format2_ruleset(seed)
        pairs.append((ruleset, generate_format2_records(ruleset, seed, 10)))
    life = parse(Path(__file__).with_name("rules").joinpath("life.rules").read_text("utf-8"))
    record = dict(life.examples[0].record)
    pairs.append((life, [record, record | {"weight_kg": 126}, record | {"born": None}]))
    return [create_job(*pair) for pair in pairs]


@pytest.mark.parametrize("explain", [explain_in_python, explain_in_javascript])
def test_module_explains_as_the_runtime(explain, jobs):
    for (ruleset, records, responses), results in zip(jobs, explain(jobs), strict=True):
        for record, expected, actual in zip(records, responses, results, strict=True):
            assert actual["text"] == expected["text"], (record, format_ruleset(ruleset))
            assert actual == expected or actual == approximate(expected), record


def test_javascript_formats_numbers_and_text_as_python():
    rng = random.Random(0)
    numbers = [0.0, 0.5, 2.5, 12.25, 0.125, 1e16, 1e-5, 1e21, 1e23, 5e-324, 999999.5, 0.0001]
    numbers += [
        round(rng.uniform(-1, 1), rng.randrange(18)) * 10 ** rng.randint(-9, 20) for _ in range(400)
    ]
    numbers = [number + 0.0 for number in numbers]
    texts = [
        "a-b.c",
        "1a",
        "é",
        "½",
        "a b",
        "\x7f\u00a0\u2028",
        "\U000e0001",
        "😀",
        "\ud800",
        '"\n',
    ]
    script = f"""import {{ readFileSync }} from "node:fs";
        {read_template("builtins.js")}
        const [numbers, texts] = JSON.parse(readFileSync(0, "utf8"));
        console.log(JSON.stringify([
          numbers.map((n, k) => [repr(n), format(n, ".3g"), format(n, ".12g"), format(n, ".0f"),
            repr(round(n, 4) + 0), repr(subtract_decimals(n, numbers.at(k - 1)))]),
          texts.map((text) => _BARE_WORD.fullmatch(text) ? text : _format_string(text))]));"""
    expected = [
        [
            *(repr(n), f"{n:.3g}", f"{n:.12g}", f"{n:.0f}", repr(round(n, 4) + 0.0)),
            repr(subtract_decimals(n, numbers[k - 1])),
        ]
        for k, n in enumerate(numbers)
    ]
    assert run_node(script, [numbers, texts]) == [expected, list(map(format_text, texts))]
