"""Time batch reasons against `explain`, and the growth of reasons and `monitor` with the rows."""

from functools import partial
from time import process_time

import numpy as np
import pandas as pd

import rulewright

ROW_COUNTS = (100_000, 1_000_000)
EXPLAINED_ROW_COUNT = 500


def measure_seconds(function) -> float:
    start = process_time()
    function()
    return process_time() - start


def explain_records(engine, records) -> list:
    return [engine.explain(record).reasons for record in records]


def main() -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROW_COUNTS[-1], 8)).round(3)).add_prefix("x")
    table["y"] = table.to_numpy() @ np.linspace(1, 0.2, 8) + rng.normal(size=len(table)) > 0
    training, records = table[:3000], table[:EXPLAINED_ROW_COUNT].to_dict("records")
    for method in ("scorecard", "list"):
        engine = rulewright.compile(training, "y", method=method)
        explain_records(engine, records)  # Warm the caches.
        explain_seconds = measure_seconds(partial(explain_records, engine, records)) / len(records)
        print(f"{method}, {engine.ruleset.size.rules} rules")
        tasks = {
            "reasons": partial(engine.decide_batch, reasons=4),
            "monitor": partial(rulewright.monitor, engine, reference=training),
        }
        for name, task in tasks.items():
            task(training)
            small, large = (measure_seconds(partial(task, table[:n])) for n in ROW_COUNTS)
            speedup = explain_seconds * ROW_COUNTS[-1] / large
            comparison = f", {speedup:.0f}x explain" * (name == "reasons")
            print(f"  {name}: 1M rows in {large:.2f} s, {large / small:.1f}x 100,000{comparison}")


if __name__ == "__main__":
    main()
