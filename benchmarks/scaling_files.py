"""Time and added memory of operations on files of 10 to 10,000 rules, under each hit policy.

    python benchmarks/scaling_files.py [HIT_POLICY ...]

The rules are random: three conditions each, on numbers and text categories. They overlap, so no
tree can index them, which is the worst case.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from growth import print_scaling_row

import rulewright
from rulewright.ruleset import format_ruleset

SIZES = (10, 100, 1_000, 10_000)
HIT_POLICIES = ("first", "best", "vote", "vote on conclusions", "score", "fuzzy vote")
LEVELS = [f"v{n}" for n in range(20)]
TERMS = {"low": "trapezoid(-inf, -inf, -1.5, -0.5)", "high": "trapezoid(0.5, 1.5, inf, inf)"}


def generate_table(row_count):
    rng = np.random.default_rng(1)
    numbers = {f"x{n}": rng.standard_normal(row_count) for n in range(16)}
    texts = {f"c{n}": rng.choice(LEVELS, row_count) for n in range(4)}
    return pd.DataFrame(numbers | texts | {"y": rng.choice(["a", "b"], row_count)})


def generate_rule_file(hit_policy, rule_count, seed=0):
    rng = np.random.default_rng(seed)
    is_fuzzy = hit_policy.startswith("fuzzy")
    terms = "".join(f" term {name} = {shape}" for name, shape in TERMS.items()) * is_fuzzy
    lines = ["ruleset random format 1", *(f"input x{n}: number{terms}" for n in range(16))]
    lines += [f"input c{n}: category {{{', '.join(LEVELS)}}}" for n in range(4)]
    lines.append(f"decide y: category {{a, b}} by {hit_policy.removeprefix('fuzzy ')}")
    for number in range(rule_count):
        first, second = rng.choice(16, 2, replace=False)
        low, high = -abs(rng.normal(1.5)), abs(rng.normal(1.5))
        tests = ("is low", "is high") if is_fuzzy else (f"<= {low:.3f}", f"> {high:.3f}")
        levels = ", ".join(rng.choice(LEVELS, 3, replace=False))
        conditions = (
            f"x{first} {tests[0]} and x{second} {tests[1]} and c{number % 4} in {{{levels}}}"
        )
        label, strength = rng.choice(["a", "b"]), rng.integers(55, 100)
        conclusion = (
            f"{{{label}: {strength}}}"
            if hit_policy == "score"
            else f"{label} confidence 0.{strength}"
        )
        lines.append(f"rule R{number}: if {conditions} then {conclusion}")
    return "\n".join(lines + ["otherwise a confidence 0.5"] * (hit_policy != "score"))


def prepare_per_record(call):
    records = generate_table(100).to_dict("records")
    call(records[0])
    return lambda: [call(record) for record in records]


WORKLOADS = {
    "load, decide": lambda e: lambda: rulewright.loads(e.text).decide(RECORD),
    "print": lambda e: partial(format_ruleset, e.ruleset),
    "predict x 100": lambda e: prepare_per_record(e.predict),
    "explain x 100": lambda e: prepare_per_record(lambda record: str(e.explain(record))),
    "why_not": lambda e: partial(e.why_not, RECORD, "b" if e.predict(RECORD) == "a" else "a"),
    "predict_batch, 100,000": lambda e: partial(e.predict_batch, BATCH),
    "decide_batch, 100,000": lambda e: partial(e.decide_batch, BATCH),
    "evaluate, 10,000": lambda e: partial(rulewright.evaluate, e, BATCH[:10_000]),
    "recount, 10,000": lambda e: partial(rulewright.recount, e, BATCH[:10_000]),
    "diff": lambda e: partial(rulewright.diff, e, rulewright.loads(e.text.replace("> 1.", "> 2."))),
    "check": lambda e: partial(rulewright.check, e),
    "report": lambda e: partial(rulewright.report, e, BATCH[:10_000]),
    **{
        f"export {to}": lambda e, to=to: partial(rulewright.export, e, to)
        for to in ("python", "sql", "json", "yaml", "pmml")
    },
}
BATCH = generate_table(100_000)
RECORD = generate_table(1).to_dict("records")[0]


def prepare_workload(workload, hit_policy, rule_count):
    return workload(rulewright.loads(generate_rule_file(hit_policy, rule_count)))


if __name__ == "__main__":
    print(f"Rules: {' | '.join(f'{size:,}' for size in SIZES)}")
    for workload in WORKLOADS.values():  # Warm-up: triggers the lazy imports.
        prepare_workload(workload, "first", 5)()
    for hit_policy in sys.argv[1:] or HIT_POLICIES:
        for name, workload in WORKLOADS.items():
            print_scaling_row(
                f"{hit_policy}: {name}", partial(prepare_workload, workload, hit_policy), SIZES
            )
