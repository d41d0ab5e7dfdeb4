"""Record in the `compiled` header how many rows get each class, as a baseline for `monitor`."""

import math

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.checksum import add_header_entries
from rulewright.ruleset.fingerprint import compute_fingerprint
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch

_HEADER_KEY = "outcome_counts"
_MAX_ROW_COUNT = 20_000


def sample_row_indices(row_count: int) -> Array:
    """All indices, or a seeded sample of `_MAX_ROW_COUNT` of them."""
    size = min(row_count, _MAX_ROW_COUNT)
    return np.sort(np.random.default_rng(0).choice(row_count, size, replace=False))


def record_outcome_counts(engine: Engine, batch: EncodedBatch) -> RuleSet:
    """A hand-written file gets no header, and weighted rows do not predict unweighted ones."""
    ruleset = engine.ruleset
    if not ruleset.compiled or "weight" in dict(ruleset.compiled):
        return ruleset
    codes = engine.batch_evaluator.compute_results(batch)
    counts = np.bincount(codes[codes >= 0], minlength=len(ruleset.answer.type.values))
    text = _format_prefix(ruleset) + " ".join(map(str, counts.tolist()))
    return add_header_entries(ruleset, {_HEADER_KEY: text})


def read_outcome_counts(ruleset: RuleSet) -> list[float]:
    """For each class of the answer; empty if the entry is absent, malformed or stale."""
    text, prefix = str(dict(ruleset.compiled).get(_HEADER_KEY)), _format_prefix(ruleset)
    tokens = text.removeprefix(prefix).split() if text.startswith(prefix) else []
    counts = [float(token) if token.isdecimal() else math.nan for token in tokens]
    is_valid = len(counts) == len(ruleset.answer.type.values) and math.isfinite(sum(counts))
    return counts if is_valid else []


def _format_prefix(ruleset: RuleSet) -> str:
    return compute_fingerprint(ruleset, ruleset.answer, covers_decisions=True) + ": "
