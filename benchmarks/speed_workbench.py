"""Time one threshold edit in the workbench, for 30 rules on 100,000 rows, against 200 ms.

An edit is the request that recounts, scores and compares the rules, and then the one for `check`.
"""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from common import format_duration, generate_table

from rulewright.workbench.endpoints import ENDPOINTS
from rulewright.workbench.payload import Payload
from rulewright.workbench.session import Session

ROW_COUNT = 100_000
RULE_COUNT = 30
EDIT_COUNT = 9
TARGET_SECONDS = 0.2
TERMS = " term low = sigmoid(-3, -0.5) term high = sigmoid(3, 0.5)"


def generate_rules(kind: str) -> str:
    """Rules of three random conditions. The first condition of R0 is a threshold."""
    rng = np.random.default_rng(0)
    hit_policy = {"list": "first", "scorecard": "score", "fuzzy": "vote"}[kind]
    lines = ["ruleset y format 2"]
    lines += [f"input x{n}: number optional{TERMS * (kind == 'fuzzy')}" for n in range(20)]
    lines.append(f"decide y: category {{0, 1}} by {hit_policy}")
    for index in range(RULE_COUNT):
        tests = [
            f"x{column} is {rng.choice(['low', 'high'])}"
            if kind == "fuzzy" and index
            else f"x{column} {rng.choice(['<', '>'])} {rng.normal(scale=0.5):.2f}"
            for column in rng.choice(20, 3, replace=False)
        ]
        then = f"{{1: {rng.normal():.1f}}}" if kind == "scorecard" else index % 2
        lines.append(f"rule R{index}: if {' and '.join(tests)} then {then}")
    return "\n".join([*lines, "base {1: 0}" if kind == "scorecard" else "otherwise 0"])


def time_request(session: Session, endpoint: str, **fields: object) -> float:
    start = time.perf_counter()
    json.dumps(ENDPOINTS[endpoint](session, Payload({"revision": session.revision, **fields})))
    return time.perf_counter() - start


def time_edits(session: Session) -> list[float]:
    """The median seconds of an edit, of its check, and of its histograms."""
    rule, rounds = {"block": "y", "rule": "R0"}, []
    for index in range(EDIT_COUNT + 1):
        edit = {"operation": "set_condition", "index": 0, "text": f"x0 > {index / 10}"}
        requests = {"edit": rule | edit, "check": {}, "histograms": rule}
        rounds.append([time_request(session, name, **fields) for name, fields in requests.items()])
    return [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]


def main() -> None:
    table = generate_table(ROW_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_STATE_HOME"] = directory
        for kind in ("list", "scorecard", "fuzzy"):
            (path := Path(directory, f"{kind}.rules")).write_text(generate_rules(kind))
            edit, check, histograms = time_edits(Session(path, table))
            status = "met" if edit + check <= TARGET_SECONDS else "MISSED"
            print(
                f"{kind:<10} edit {format_duration(edit)} + check {format_duration(check)}"
                f" (target 200 ms: {status}); then histograms {format_duration(histograms)}"
            )


if __name__ == "__main__":
    main()
