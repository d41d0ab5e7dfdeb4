"""Read what a compile records in the `compiled` header: warnings, estimate and sketch columns."""

import csv
import io
import re
from typing import NamedTuple

from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.checksum import is_compiler_output

NO_ESTIMATE = (
    "The file records no cross-validated estimate. `rulewright compile` records one, as does"
    " `estimate=True` in Python."
)


class RecordedEstimate(NamedTuple):
    score: str  # Such as "91.6%".
    text: str


def get_warnings(ruleset: RuleSet) -> list[str]:
    return [
        f"Warning from the compile: {text}." for key, text in ruleset.compiled if key == "warning"
    ]


def get_sketch_columns(ruleset: RuleSet) -> list[str]:
    """The columns by which `training_rows` detects the training table."""
    text = str(dict(ruleset.compiled).get("sketch_columns", ""))
    return next(csv.reader(io.StringIO(text, newline="")), [])


def get_estimate(ruleset: RuleSet) -> RecordedEstimate | None:
    text = str(dict(ruleset.compiled).get("estimate", ""))
    if not (score := re.search(r"-?[0-9]+\.[0-9]+%?", text)):
        return None
    scope = "" if is_compiler_output(ruleset) else " (for the rules as learned, without edits)"
    return RecordedEstimate(score[0], text + scope)
