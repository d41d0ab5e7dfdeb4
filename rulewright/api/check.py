"""Check a rule file without data: run its examples and the static analysis."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from rulewright.core.errors import RecordError, quote_value
from rulewright.ruleset.analysis.diagnostics import find_diagnostics
from rulewright.ruleset.ast import Value
from rulewright.ruleset.natural_language import (
    describe_count,
    describe_label,
    describe_name,
    join_phrases,
)
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type
from rulewright.runtime.explain.outline import OutlineItem, render_outline_html
from rulewright.runtime.records import decode_record, evaluate_slots, to_json_record

_MAX_LISTED = 10
_PROVED_KINDS = ("dead", "shadowed", "misleading")  # They hold without a witness record.


class CheckProblem(NamedTuple):
    kind: str  # Such as example, dead, shadowed or gap. docs/checking.md lists them.
    block: str  # Or the name of another result, an input or a definition.
    rules: tuple[str, ...]  # The offending rule comes first.
    message: str
    record: dict[str, Value | None] | None  # A counterexample that reproduces the problem.

    def to_dict(self) -> dict[str, Any]:
        record = None if self.record is None else to_json_record(self.record)
        return {**self._asdict(), "rules": list(self.rules), "record": record}

    @property
    def headline(self) -> str:
        if self.kind == "unused":
            return f"{self.kind}: {self.message}"
        return f"{self.kind} in {describe_name(self.block)}: {self.message}"

    @property
    def hints(self) -> list[str]:
        """`record`, formatted as the arguments of `rulewright explain`."""
        pairs = [
            f"{describe_name(n)}={_format_argument(value)}"
            for n, value in (self.record or {}).items()
        ]
        return [f"try: {shlex.join(pairs)}"] if pairs else []

    def __str__(self) -> str:
        return "\n  ".join([self.headline, *self.hints])


@dataclass(frozen=True, slots=True)
class CheckResult:
    problems: tuple[CheckProblem, ...]
    notes: tuple[
        CheckProblem, ...
    ]  # Diagnostics that may be intentional. They do not fail the check.
    examples: int  # The number of examples that were run.

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "examples": self.examples,
            "problems": [problem.to_dict() for problem in self.problems],
            "notes": [note.to_dict() for note in self.notes],
        }

    def __str__(self) -> str:
        notes = [f"note: {note}" for note in self.notes[:_MAX_LISTED]]
        if len(self.notes) > _MAX_LISTED:
            notes.append(f"And {len(self.notes) - _MAX_LISTED} more, which the JSON lists.")
        return "\n".join([*map(str, self.problems), *notes, self._format_summary()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        items = [
            *_list_items(self.problems, "", "problems"),
            *_list_items(self.notes, "note: ", "notes"),
        ]
        return render_outline_html([OutlineItem(self._format_summary(), items)])

    def _format_summary(self) -> str:
        counts = [describe_count(len(self.problems), "problem") if self.problems else "No problems"]
        counts += [describe_count(len(self.notes), "note")] if self.notes else []
        return f"{', '.join(counts)}; {describe_count(self.examples, 'example')} run."


def _list_items(
    problems: tuple[CheckProblem, ...], prefix: str, field: str
) -> Iterator[OutlineItem]:
    for problem in problems[:_MAX_LISTED]:
        yield OutlineItem(
            prefix + problem.headline, [OutlineItem(hint) for hint in problem.hints], "-"
        )
    if len(problems) > _MAX_LISTED:
        yield OutlineItem(f"And {len(problems) - _MAX_LISTED} more: see .{field}.")


def check(engine: Engine) -> CheckResult:
    """Find failing examples, dead and shadowed rules, contradictions, gaps and other faults."""
    check_engine_type(engine)
    problems, notes = list(find_failed_examples(engine)), list[CheckProblem]()
    for diagnostic in find_diagnostics(
        engine.ruleset, partial(evaluate_slots, engine.record_evaluator)
    ):
        record = None if diagnostic.witness is None else _decode_witness(engine, diagnostic.witness)
        if diagnostic.witness and record is None and diagnostic.kind not in _PROVED_KINDS:
            continue
        (problems if diagnostic.is_error else notes).append(CheckProblem(*diagnostic[:4], record))
    return CheckResult(tuple(problems), tuple(notes), len(engine.ruleset.examples))


def _decode_witness(engine: Engine, slots: list[float]) -> dict[str, Value | None] | None:
    """None if no record gives `slots`, as when one of them is a declared missing code."""
    record = decode_record(engine.ruleset, slots)
    try:
        parsed = engine.record_evaluator.parse_record(record)
    except RecordError:
        return None
    return record if decode_record(engine.ruleset, parsed) == record else None


def find_failed_examples(engine: Engine) -> Iterator[CheckProblem]:
    for example in engine.ruleset.examples:
        raw_record = dict.fromkeys(engine.record_evaluator.input_names) | dict(example.record)
        record = decode_record(engine.ruleset, engine.record_evaluator.parse_record(raw_record))
        explanation = engine.explain(record)
        rules_by_result = {r.name: s.rules for s in explanation.steps for r in s.block.results}
        for name, expected in example.gives:
            if not _is_expected(expected, actual := explanation.decision.outputs[name]):
                rules = rules_by_result.get(name, ())
                message = f"{quote_value(example.title)} expects {_describe_output(expected)}"
                message += f" but gets {_describe_output(actual)}"
                message += f", by {join_phrases(map(describe_name, rules))}" * bool(rules)
                yield CheckProblem("example", name, rules, message, record)


def _describe_output(value: Any) -> str:
    return format_value(value) if isinstance(value, tuple) else describe_label(value)


def _is_expected(expected: object, actual: object) -> bool:
    if isinstance(expected, float) and isinstance(actual, float):
        return math.isclose(expected, actual, rel_tol=1e-9, abs_tol=1e-12)
    return expected == actual


def _format_argument(value: Value | None) -> str:
    if value is None:
        return ""
    return describe_name(value) if isinstance(value, str) else format_value(value)
