"""An imported DMN table against its rule text, zen-engine and pyDMNrules; and loading 5,000 rows.

pyDMNrules is GPL and no dependency: `uv run --group benchmarks --with pyDMNrules` this script.
"""

import json
import tempfile
from itertools import product
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pyDMNrules
import zen
from common import print_comparison, time_pair

import rulewright

REGIONS = ["north", "south", "east", "west", "center"]
INPUTS = ("age", "income", "region")


def generate_rows(row_count):
    """Disjoint rows: the ranges of age and income, a region, and a rate."""
    cells = product(range(row_count // 10), range(2), REGIONS)
    return [
        ((age, age + 1), (50 * half, 50 * half + 50), region, index % 17)
        for index, (age, half, region) in enumerate(cells)
    ]


def write_files(rows, directory):
    lines = [
        "ruleset rates format 2",
        "input age: number optional",
        "input income: number optional",
    ]
    lines += [
        f"input region: category {{{', '.join(REGIONS)}}} optional",
        "decide rate: number by first",
    ]
    lines += [
        f"rule R{n}: if {a} <= age < {b} and {c} <= income < {d} and region is {region} then {rate}"
        for n, ((a, b), (c, d), region, rate) in enumerate(rows)
    ]
    text_path, dmn_path = directory / "rates.rules", directory / "rates.dmn"
    text_path.write_text("\n".join(lines))
    dmn_path.write_text(rulewright.export(rulewright.load(text_path), "dmn"))
    return text_path, dmn_path


def create_zen_decision(rows):
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in INPUTS],
        "outputs": [{"id": "rate", "name": "rate", "field": "rate"}],
        "rules": [
            {
                "_id": str(n),
                "age": f"[{a}..{b})",
                "income": f"[{c}..{d})",
                "region": f'"{region}"',
                "rate": str(rate),
            }
            for n, ((a, b), (c, d), region, rate) in enumerate(rows)
        ],
    }
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [
        {"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))
    ]
    return zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))


def compare_decisions(directory):
    rows, rng = generate_rows(50), Random(0)
    text_path, dmn_path = write_files(rows, directory)
    imported, written = rulewright.load(dmn_path), rulewright.load(text_path)
    zen_decision, peer = create_zen_decision(rows), pyDMNrules.DMN()
    assert "errors" not in (status := peer.loadXML(str(dmn_path))), status
    records = [
        {
            "age": rng.randrange(5) + 0.5,
            "income": rng.randrange(100) + 0.5,
            "region": rng.choice(REGIONS),
        }
        for _ in range(100)
    ]
    peers = {
        "rule text": (lambda record: written.decide(record).label, 0.9),
        "zen-engine": (lambda record: zen_decision.evaluate(record)["result"]["rate"], 50),
        "pyDMNrules": (lambda record: peer.decide(record)[1]["Result"]["rate"], 50),
    }
    for name, (decide, target) in peers.items():
        assert list(map(decide, records)) == list(map(imported.predict, records)), name
        seconds = time_pair(
            lambda: [imported.decide(record).label for record in records],
            lambda decide=decide: list(map(decide, records)),
            rounds=3,
        )
        print_comparison("decide, 50 rows", name, [s / len(records) for s in seconds], target)


def compare_loading(directory):
    text_path, dmn_path = write_files(generate_rows(5000), directory)
    seconds = time_pair(
        lambda: rulewright.load(dmn_path),
        lambda: (rulewright.load(text_path), ElementTree.parse(dmn_path)),
        rounds=2,
    )
    print_comparison("load, 5,000 rows", "text and XML", seconds, 0.8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compare_loading(Path(name))
        compare_decisions(Path(name))
