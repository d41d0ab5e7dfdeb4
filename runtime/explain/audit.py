"""Create the audit log entry of a decision, and verify an entry by replaying it."""

import json
import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from rulewright.core.errors import DataError, quote_value
from rulewright.runtime.backends.scalar.evaluator import Record
from rulewright.runtime.explain.explanation import explain_record
from rulewright.runtime.explain.trace import Tracer
from rulewright.runtime.records import decode_record, to_json_record

FORMAT = 1
_COMPARED_KEYS = ("label", "confidence", "outputs", "rules", "codes")
_REASON_KEYS = ("block", "rule", "kind", "code", "weight")


class Replay(NamedTuple):
    same_file: bool
    differences: dict[str, tuple[Any, Any]]  # For each key that differs: (logged, current).

    @property
    def ok(self) -> bool:
        return self.same_file and not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        differences = {key: {"logged": a, "now": b} for key, (a, b) in self.differences.items()}
        return {"ok": self.ok, "same_file": self.same_file, "differences": differences}

    def __str__(self) -> str:
        to_json = partial(json.dumps, ensure_ascii=False)
        file = "the same rule file" if self.same_file else "another rule file"
        changes = [
            f"{key} was {to_json(a)}, now {to_json(b)}" for key, (a, b) in self.differences.items()
        ]
        return "; ".join([f"made by {file}", *(changes or ["the decision is the same"])])


def create_audit_entry(tracer: Tracer, record: Record, sha256: str) -> dict[str, Any]:
    explanation = explain_record(tracer, record)
    decision, steps, encoded = explanation.decision, explanation.steps, explanation.encoded
    outputs = to_json_record(decision.outputs)
    return {
        "format": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "ruleset": tracer.evaluator.ruleset.name,
        "sha256": sha256,
        "inputs": to_json_record(
            decode_record(tracer.evaluator.ruleset, encoded.slots) | encoded.unseen
        ),
        "label": outputs[tracer.evaluator.ruleset.answer.name],
        "confidence": decision.confidence,
        "outputs": outputs,
        "rules": {step.block.name: list(step.rules) for step in steps},
        "codes": {f.rule.id: f.rule.code for step in steps for f in step.fired if f.rule.code},
        "reasons": [{key: getattr(r, key) for key in _REASON_KEYS} for r in explanation.reasons],
        "notes": list(decision.notes),
    }


def replay_entry(
    tracer: Tracer, entry: Mapping[str, Any], has_hash: Callable[[str], bool]
) -> Replay:
    hint = "an entry is the JSON object that `audit` writes."
    for key in ("format", "sha256", "inputs", *_COMPARED_KEYS):
        if not isinstance(entry, Mapping) or key not in entry:
            message = f"invalid audit entry: the key {quote_value(key)} is missing"
            raise DataError(message, hint, code="invalid-audit-entry")
    if entry["format"] != FORMAT:
        message = f"cannot replay an audit entry of format {quote_value(entry['format'])}"
        raise DataError(message, hint, code="unsupported-audit-format")
    current = create_audit_entry(tracer, entry["inputs"], entry["sha256"])
    differences = {
        k: (entry[k], current[k]) for k in _COMPARED_KEYS if not _is_close(entry[k], current[k])
    }
    # `reasons` is optional, and redundant as a difference when the decision itself differs.
    if not differences and not _is_close(
        entry.get("reasons", current["reasons"]), current["reasons"]
    ):
        differences["reasons"] = entry["reasons"], current["reasons"]
    return Replay(has_hash(entry["sha256"]), differences)


def _is_close(logged: Any, current: Any) -> bool:
    """Deep equality, with a tolerance for floating-point differences between platforms."""
    if isinstance(logged, Mapping) and isinstance(current, Mapping):
        return logged.keys() == current.keys() and all(
            _is_close(logged[key], current[key]) for key in current
        )
    if isinstance(logged, list) and isinstance(current, list):
        return len(logged) == len(current) and all(map(_is_close, logged, current, strict=True))
    if isinstance(logged, float) and isinstance(current, float):
        return math.isclose(logged, current, rel_tol=1e-12)
    return bool(logged == current)
