"""Run the test cases of the DMN Technology Compatibility Kit: `dmn_tck.py DIRECTORY`.

Each model is run as imported, and as reloaded from its printed text. Exits with 1 on a failure.
"""

import math
import sys
from collections import Counter
from datetime import date, time
from pathlib import Path
from xml.etree import ElementTree

import rulewright

SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
NUMERIC_TYPES = ("decimal", "double", "float", "integer", "int", "long")
TOLERANCE = 1e-8  # That of the kit's own runners.


def read_value(node):
    if components := node.findall("{*}component"):
        return {component.get("name"): read_value(component) for component in components}
    if (items := node.find("{*}list")) is not None:
        return [read_value(item) for item in items]
    if (value := node.find("{*}value")) is None or value.get(f"{SCHEMA_INSTANCE}nil") == "true":
        return None
    type_name, text = value.get(f"{SCHEMA_INSTANCE}type", "").rpartition(":")[2], value.text or ""
    if type_name in NUMERIC_TYPES:
        return float(text)
    return text.strip() in ("true", "1") if type_name == "boolean" else text


def flatten_value(name, value):
    """A structure becomes `name.field` entries, and a list of structures a list for each field."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {key: [item.get(key) for item in value] for key in value[0]}
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for key in value for k, v in flatten_value(f"{name}.{key}", value[key]).items()}


def is_equal(actual, expected):
    if isinstance(expected, list):
        is_same_length = isinstance(actual, tuple) and len(actual) == len(expected)
        return is_same_length and all(map(is_equal, actual, expected, strict=True))
    if isinstance(expected, float) and type(actual) in (int, float):
        return math.isclose(actual, expected, rel_tol=1e-13, abs_tol=TOLERANCE)
    return (actual.isoformat() if isinstance(actual, date | time) else actual) == expected


def find_mismatches(engine, case):
    record = dict.fromkeys(declaration.name for declaration in engine.ruleset.inputs)
    for node in case.findall("{*}inputNode"):
        record |= flatten_value(node.get("name"), read_value(node))
    try:
        outputs = engine.decide(record).outputs
    except rulewright.RulewrightError as error:
        yield error.message
        return
    for node in case.findall("{*}resultNode"):
        name, value = node.get("name"), read_value(node.find("{*}expected"))
        expected = flatten_value(name, value)
        if value is None:  # A null structure has null fields.
            expected = dict.fromkeys(k for k in outputs if k.startswith(f"{name}.")) or expected
        for key, value in expected.items():
            if key not in outputs or not is_equal(outputs[key], value):
                yield f"{key}: expected {value!r}, got {outputs.get(key, 'no output')!r}"


def run_test_file(path):
    root = ElementTree.parse(path).getroot()
    cases = root.findall("{*}testCase")
    try:
        engine = rulewright.load(path.with_name(root.findtext("{*}modelName").strip()))
    except rulewright.RulewrightError as error:
        print(f"refused  {error.message}")
        return Counter(refused=len(cases))
    counts, engines = Counter(), (engine, rulewright.loads(engine.text))
    for case in cases:
        mismatches = {text for own in engines for text in find_mismatches(own, case)}
        counts["failed" if mismatches else "passed"] += 1
        for text in sorted(mismatches):
            print(f"FAILED   {path.stem}, case {case.get('id')}: {text}")
    print(f"{counts['passed']:>3}/{len(cases):<3}  {path.stem}")
    return counts


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (paths := sorted(Path(sys.argv[1]).rglob("*-test-*.xml"))):
        sys.exit("usage: dmn_tck.py DIRECTORY, which holds models and their *-test-*.xml files")
    totals = sum(map(run_test_file, paths), Counter())
    print(", ".join(f"{totals[key]} {key}" for key in ("passed", "failed", "refused")))
    sys.exit(totals["passed"] != totals.total())
