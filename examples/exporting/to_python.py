"""Export the loan rules as a Python module, and decide with it."""

import runpy
import tempfile
from pathlib import Path

import rulewright

engine = rulewright.load(Path(__file__).parents[1] / "loans.rules")
record = {
    "age": 41,
    "income": 72000,
    "owns_house": True,
    "opened": "2021-06-30",
    "Credit Rating": "good",
    "purpose": "car",
}

with tempfile.TemporaryDirectory() as directory:
    module = Path(directory, "loans.py")
    module.write_text(rulewright.export(engine, "python"), encoding="utf-8")
    decision = runpy.run_path(str(module))["decide"](record)  # Or: from loans import decide

print(decision.label, decision.confidence, *decision.rules)
