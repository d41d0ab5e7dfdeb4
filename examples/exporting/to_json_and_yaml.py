"""Export the loan rules as JSON and as YAML, and load each again."""

import tempfile
from pathlib import Path

import rulewright

engine = rulewright.load(Path(__file__).parents[1] / "loans.rules")

with tempfile.TemporaryDirectory() as directory:
    for file_format in ("json", "yaml"):
        path = Path(directory, f"loans.{file_format}")
        path.write_text(rulewright.export(engine, file_format), encoding="utf-8")
        print(file_format, "gives the same file:", rulewright.load(path).text == engine.text)
