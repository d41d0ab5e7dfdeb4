"""`decide` on a 25-rule underwriting policy with expressions, against zen-engine on the same logic.

Both compute three derived values, collect eight exclusions, choose a status and a loading from 17
rules, and price the policy. The outputs of both are compared on every record before timing.
"""

import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import zen
from common import format_duration, print_comparison, time_pair

import rulewright

DEFINITIONS = {
    "bmi": "round(weight / (height * height), 1)",
    "cover_ratio": "cover / income",
    "end_age": "age + term",
}
EXCLUSIONS = {
    "too_old": "age > 70",
    "too_young": "age < 18",
    "term_too_long": "end_age > 90",
    "obese": "bmi >= 40 or (bmi >= 36 and smoker is true)",
    "underweight": "bmi < 16",
    "over_insured": "cover > 25 * income",
    "hypertension": "systolic >= 180 or (systolic >= 165 and age > 60)",
    "repeated_claims": "claims > 3",
}
RATINGS = [
    ("count(exclusions) > 0", "decline", "0"),
    ("cover > 900000", "refer", "1"),
    ("cover_ratio > 20 and age > 50", "refer", "1"),
    ("claims > 1 and systolic > 150", "refer", "1"),
    ("job is mining and smoker is true", "refer", "1"),
    ("smoker is true and bmi >= 30", "accept", "2 + 0.01 * age"),
    ("smoker is true and age > 50", "accept", "1.7 + 0.01 * age"),
    ("smoker is true", "accept", "1.5 + 0.005 * age"),
    ("job is mining", "accept", "1.8"),
    ("job is building and age > 45", "accept", "1.5"),
    ("bmi >= 35", "accept", "1 + 0.05 * (bmi - 25)"),
    ("bmi >= 30 and systolic > 140", "accept", "1.4"),
    ("systolic > 150", "accept", "1 + (systolic - 140) / 100"),
    ("end_age > 80", "accept", "1.3"),
    ("claims > 0", "accept", "1 + 0.1 * claims"),
    ("age < 35 and bmi < 25 and systolic < 125", "accept", "0.85"),
    ("age > 55 or bmi >= 28", "accept", "1.1"),
]
PREMIUM = "round(0.002 * cover * loading, 2)"


def build_engine():
    lines = ["ruleset life format 2", "input smoker: boolean"]
    lines += ["input job: category {office, building, mining}"]
    lines += [f"input {name}: integer" for name in ("age", "term", "systolic", "claims")]
    lines += [f"input {name}: number" for name in ("height", "weight", "cover", "income")]
    lines += [f"let {name} = {expression}" for name, expression in DEFINITIONS.items()]
    lines += [f"decide exclusions: category {{{', '.join(EXCLUSIONS)}}} by collect"]
    lines += [f"rule {name}: if {test} then {name}" for name, test in EXCLUSIONS.items()]
    lines += ["decide status: category {accept, refer, decline}, loading: number by first"]
    lines += [f"rule R{n}: if {r[0]} then {r[1]}, {r[2]}" for n, r in enumerate(RATINGS)]
    lines += ["otherwise accept, 1", f"output premium = {PREMIUM}"]
    return rulewright.loads("\n".join(lines))


def translate_test(test):
    test = test.replace(" is true", "").replace("count(", "len(")
    return re.sub(r" is (\w+)", r" == '\1'", test)


def build_expression_node(expressions):
    rows = [{"id": key, "key": key, "value": value} for key, value in expressions.items()]
    return "expressionNode", {"expressions": rows, "passThrough": True}


def build_table_node(hit_policy, outputs, rows, **settings):
    """Each row is a test, and then an expression for each of `outputs`."""
    return "decisionTableNode", {
        "hitPolicy": hit_policy,
        "inputs": [{"id": "test", "name": "test"}],
        "outputs": [{"id": name, "name": name, "field": name} for name in outputs],
        "rules": [
            {"_id": str(n), "test": translate_test(test), **dict(zip(outputs, values, strict=True))}
            for n, (test, *values) in enumerate(rows)
        ],
        "passThrough": True,
        **settings,
    }


def build_zen_graph():
    exclusions = [(test, repr(name)) for name, test in EXCLUSIONS.items()]
    ratings = [(test, repr(status), x) for test, status, x in [*RATINGS, ("true", "accept", "1")]]
    steps = [
        ("inputNode", {}),
        build_expression_node(DEFINITIONS),
        build_table_node("collect", ["name"], exclusions, outputPath="exclusions"),
        build_table_node("first", ["status", "loading"], ratings),
        build_expression_node({"premium": PREMIUM}),
        ("outputNode", {}),
    ]
    nodes = [
        {"id": str(n), "name": str(n), "type": kind, "content": content}
        for n, (kind, content) in enumerate(steps)
    ]
    edges = [{"id": a["id"], "sourceId": a["id"], "targetId": b["id"]} for a, b in pairwise(nodes)]
    return {"nodes": nodes, "edges": edges}


def generate_applicants(row_count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(17, 73, row_count),
            "term": rng.integers(5, 30, row_count),
            "systolic": rng.normal(130, 18, row_count).astype(int),
            "claims": rng.poisson(0.4, row_count),
            "height": rng.normal(1.72, 0.09, row_count).round(2),
            "weight": rng.normal(78, 14, row_count).round(1),
            "cover": rng.integers(5, 100, row_count) * 10_000,
            "income": rng.integers(25, 150, row_count) * 1_000,
            "smoker": rng.random(row_count) < 0.2,
            "job": rng.choice(["office", "building", "mining"], row_count, p=[0.8, 0.15, 0.05]),
        }
    )


if __name__ == "__main__":
    engine, peer = (
        build_engine(),
        zen.ZenEngine().create_decision(json.dumps(build_zen_graph())).evaluate,
    )
    records = generate_applicants(500).to_dict("records")
    for record in records:
        actual, expected = engine.decide(record).outputs, peer(record)["result"]
        expected["exclusions"] = tuple(row["name"] for row in expected["exclusions"])
        assert actual == {name: expected[name] for name in actual}, (record, actual, expected)
    seconds = time_pair(
        lambda: list(map(engine.decide, records)), lambda: list(map(peer, records)), rounds=10
    )
    seconds = [total / len(records) for total in seconds]
    print_comparison("decide, 25 rules with expressions", "zen-engine", seconds, 20)

    frame = generate_applicants(1_000_000, seed=1)
    batch_seconds, _ = time_pair(lambda: engine.decide_batch(frame), lambda: None, rounds=3)
    print(f"{'decide_batch, the same rules, 1M rows':<46} {format_duration(batch_seconds):>9}")
