"""Explaining one record, against zen-engine deciding it by the same 30 rules as a decision table.

`explain` renders its text lazily, so the target is for `str(engine.explain(record))`.
"""

import json
import time

import zen
from common import format_duration, generate_table, print_comparison, time_pair

import rulewright
from rulewright.api.check import check


def train_tree(leaf_count):
    options = {"method": "cart", "reduce": "none", "prune": False, "min_leaf": 1}
    engine = rulewright.compile(generate_table(50_000), "y", max_rules=leaf_count, **options)
    return rulewright.loads(engine.text)


def build_zen_graph(engine):
    """Each rule is a row. A tree's conditions are ranges, one for each column."""
    names = [declaration.name for declaration in engine.ruleset.inputs]
    rows = []
    for rule in engine.ruleset.answer.rules:
        row = {"_id": rule.id, "y": str(rule.then), **dict.fromkeys(names, "")}
        for test in (condition.test for condition in rule.conditions):
            bounds = [(">", test.low), ("<=", test.high)]
            row[test.name] = " and ".join(
                f"{operator} {bound}" for operator, bound in bounds if bound is not None
            )
        rows.append(row)
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in names],
        "outputs": [{"id": "y", "name": "y", "field": "y"}],
        "rules": rows,
    }
    return {
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
            {"id": "out", "name": "out", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "out"},
        ],
    }


def time_per_record(records, ours, peer):
    seconds = time_pair(
        lambda: list(map(ours, records)), lambda: list(map(peer, records)), rounds=10
    )
    return [total / len(records) for total in seconds]


if __name__ == "__main__":
    engine = train_tree(30)
    peer = zen.ZenEngine().create_decision(json.dumps(build_zen_graph(engine))).evaluate
    records = generate_table(500, seed=1)[engine.record_evaluator.input_names].to_dict("records")
    assert [peer(r)["result"]["y"] for r in records] == [engine.predict(r) for r in records]
    seconds = time_per_record(records, lambda record: str(engine.explain(record)), peer)
    print_comparison("explain in words, 30 rules", "zen-engine", seconds, 5)
    trace_seconds, _ = time_per_record(records, engine.explain, peer)
    print(f"{'explain without text, 30 rules':<46} {format_duration(trace_seconds):>9}")

    engine, start = train_tree(1_000), time.perf_counter()
    assert check(engine).ok
    print(f"{'check, 1,000 rules':<46} {format_duration(time.perf_counter() - start):>9}")
