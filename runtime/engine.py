"""The runtime's facade: load a rule file, then evaluate records and batches."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulewright.core import limits
from rulewright.core.atomic_write import write_text
from rulewright.core.errors import OptionError, RuleFileError, build_missing_dependency_error
from rulewright.core.file_formats import (
    FOREIGN_FORMATS,
    RULE_FORMATS,
    check_suffix,
    get_format,
    is_spreadsheet,
)
from rulewright.ruleset.ast import RuleSet, Value
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset
from rulewright.ruleset.syntax.size_checks import check_text_size
from rulewright.runtime.backends.scalar.decider import compile_decider
from rulewright.runtime.backends.scalar.evaluator import Decision, Record, RecordEvaluator

if TYPE_CHECKING:
    from rulewright.core.arrays import Array
    from rulewright.runtime.backends.array.evaluator import BatchEvaluator
    from rulewright.runtime.explain.audit import Replay
    from rulewright.runtime.explain.batch.columns import BatchReasonRanker
    from rulewright.runtime.explain.consultation import Consultation
    from rulewright.runtime.explain.explanation import Explanation
    from rulewright.runtime.explain.trace import Tracer
    from rulewright.runtime.explain.why_not import WhyNot

_DOCUMENT_FORMATS = ("json", "yaml")


@dataclass(frozen=True, repr=False)
class Engine:
    """A loaded rule file. Immutable, safe to share between threads, and picklable."""

    ruleset: RuleSet
    yaml_source: str | None = field(default=None, compare=False)

    @cached_property
    def text(self) -> str:
        """The rule file in canonical format. Raises if the text exceeds the size limit."""
        return check_text_size(self._formatted_text)

    @cached_property
    def sha256(self) -> str:
        """The hash of `text`, and so of a saved `.rules` file."""
        from hashlib import sha256

        return sha256(self._formatted_text.encode()).hexdigest()

    def has_hash(self, sha256: str) -> bool:
        """Version 0.1 logged the hash of a YAML file without its `#` comments."""
        if sha256 == self.sha256 or self.yaml_source is None:
            return sha256 == self.sha256
        from rulewright.ruleset.formats.serialization import parse_document

        ruleset = parse_document(self.yaml_source, "", is_yaml=True, keep_comments=False)
        return sha256 == Engine(ruleset).sha256

    @property
    def classes(self) -> tuple[Value, ...]:
        """The labels of the last block; empty if its result is a number or a `collect` list."""
        block = self.ruleset.answer
        return () if get_hit_policy(block).is_collecting else block.type.values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule file, replacing `path`. The suffix of another format is an error."""
        check_suffix(path, *RULE_FORMATS)
        write_text(path, self.format_for_path(path))

    def format_for_path(self, path: str | os.PathLike[str] | None) -> str | bytes:
        """The content to save at `path`: the rule format that its suffix implies, or `text`."""
        if (file_format := get_format(path)) not in (*_DOCUMENT_FORMATS, *FOREIGN_FORMATS):
            return self.text
        from rulewright.ruleset.export import export

        content = export(self, str(file_format))
        return check_text_size(content, is_document=True) if isinstance(content, str) else content

    @cached_property
    def predict(self) -> Callable[[Record], Value | None]:
        """`predict(record)` gives the label for a mapping from input names to values."""
        # Returns the generated function itself, since a wrapper method would add 20% to a call.
        return self.record_evaluator.predict

    def decide(self, record: Record) -> Decision:
        """The label with its confidence, probabilities, rules and notes, and all outputs."""
        return self._decider(record)

    @cached_property
    def _decider(self) -> Callable[[Record], Decision]:
        return compile_decider(self.record_evaluator)

    def explain(self, record: Record) -> Explanation:
        """The decision and its reasons: `str()` for people, `to_dict()` for programs."""
        return self._explain_record(self.tracer, record)

    def why_not(
        self,
        record: Record,
        wanted: object,
        *,
        block: str | None = None,
        fixed: Iterable[str] = (),
        limit: int = 3,
    ) -> WhyNot:
        """What prevents the label `wanted`, and up to `limit` minimal counterfactuals that give it.

        For a number, `wanted` is a value to reach or pass. `block` selects an earlier block;
        `fixed` names further inputs that must not change.
        """
        from rulewright.runtime.explain.why_not import explain_why_not

        return explain_why_not(self.tracer, record, wanted, block, fixed, limit)

    def ask(self, known: Record | None = None) -> Consultation:
        """Start a consultation, which asks only for values that can still change the answer."""
        from rulewright.runtime.explain.consultation import Consultation

        return Consultation(self.tracer, {} if known is None else known)

    def audit(self, record: Record) -> dict[str, Any]:
        """The decision as a JSON-compatible audit log entry, which `replay` can verify."""
        from rulewright.runtime.explain.audit import create_audit_entry

        return create_audit_entry(self.tracer, record, self.sha256)

    def replay(self, entry: Mapping[str, Any]) -> Replay:
        """Evaluate a logged record again, and compare the file's hash and the decision with
        `entry`.
        """
        from rulewright.runtime.explain.audit import replay_entry

        return replay_entry(self.tracer, entry, self.has_hash)

    def predict_batch(self, frame: Any) -> Array:
        """A label for each row of a table, a dict of columns or a list of records."""
        return self.batch_evaluator.predict_labels(frame)

    def predict_proba(self, frame: Any) -> Array:
        """Shape (rows, classes), in the order of `classes`. A row without a decision is NaN."""
        return self.batch_evaluator.predict_probabilities(frame)

    def decide_batch(self, frame: Any, reasons: int = 0) -> dict[str, Array]:
        """The columns `label`, `confidence`, `rule` (the strongest), `notes` and `outputs`.

        A file with a scorecard of two classes adds `score`. `reasons=4` adds `reason_1` to
        `reason_4`: each reason's code, or else the names that it tests.
        """
        batch = self.batch_evaluator.parse_batch(frame)
        reason_columns = {} if reasons == 0 else self._reason_ranker.compute_columns(batch, reasons)
        return self.batch_evaluator.decide_batch(batch) | reason_columns

    def to_frame(self) -> Any:
        """A pandas DataFrame with one row for each rule."""
        try:
            from rulewright.runtime.rule_frame import build_rule_frame
        except ModuleNotFoundError as error:
            raise build_missing_dependency_error("to_frame", error) from error
        return build_rule_frame(self.ruleset)

    @cached_property
    def _reason_ranker(self) -> BatchReasonRanker:
        from rulewright.runtime.explain.batch.columns import BatchReasonRanker

        return BatchReasonRanker(self.tracer, self.batch_evaluator)

    @cached_property
    def record_evaluator(self) -> RecordEvaluator:
        return RecordEvaluator(self.ruleset)

    @cached_property
    def batch_evaluator(self) -> BatchEvaluator:
        try:
            from rulewright.runtime.backends.array.evaluator import BatchEvaluator
        except ModuleNotFoundError as error:
            raise build_missing_dependency_error("a batch", error) from error
        return BatchEvaluator(self.record_evaluator)

    @cached_property
    def tracer(self) -> Tracer:
        from rulewright.runtime.explain.trace import Tracer

        return Tracer(self.record_evaluator)

    @cached_property
    def _formatted_text(self) -> str:
        return format_ruleset(self.ruleset)

    @cached_property
    def _explain_record(self) -> Callable[[Tracer, Record], Explanation]:
        # Imported once, since an import statement in `explain` would add 10% to a call.
        from rulewright.runtime.explain.explanation import explain_record

        return explain_record

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (self.text,)

    def __repr__(self) -> str:
        size = self.ruleset.size
        return f"<Engine {self.ruleset.name!r}: {size.rules} rules, {size.conditions} conditions>"

    def _repr_html_(self) -> str:
        from rulewright.runtime.notebook import render_ruleset_html

        return render_ruleset_html(self.ruleset)


def check_engine_type(*engines: object) -> None:
    """Reject other arguments, such as the path that the equivalent command takes."""
    for engine in engines:
        if not isinstance(engine, Engine):
            message = f"expected an Engine, got a {type(engine).__name__}"
            hint = "load the file first, with `rulewright.load`."
            raise OptionError(message, hint, code="wrong-argument-type")


def loads(text: str, file: str = "<rules>") -> Engine:
    """Load a rule file from its text. `file` names it in error messages."""
    return Engine(parse(text, file))


def load(path: str | os.PathLike[str]) -> Engine:
    """Load rule text, or the JSON, YAML, DMN or spreadsheet that the suffix of `path` implies."""
    try:
        return _load_by_suffix(path)
    except OSError as error:
        raise RuleFileError(f"cannot read {path}: {error.strerror}", code="read-failed") from None
    except UnicodeDecodeError:
        message = f"{path} is not UTF-8 text"
        raise RuleFileError(message, "save it as UTF-8.", code="read-failed") from None


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    with Path(path).open("rb") as file:
        data = file.read(limits.MAX_FILE_BYTES + 1)
    if len(data) > limits.MAX_FILE_BYTES:
        message = f"{path} is larger than {limits.MAX_FILE_BYTES:,} bytes"
        raise RuleFileError(message, code="limit-exceeded")
    return data


def _load_by_suffix(path: str | os.PathLike[str]) -> Engine:
    file_format = get_format(path)
    if is_spreadsheet(path):
        from rulewright.ruleset.formats.workbook.reader import parse_spreadsheet

        return Engine(parse_spreadsheet(_read_bytes(path), str(path)))
    if file_format == "dmn":
        from rulewright.ruleset.formats.dmn import parse_dmn

        return Engine(parse_dmn(_read_bytes(path), str(path)))
    with Path(path).open(encoding="utf-8") as file:
        text = file.read(limits.MAX_FILE_CHARACTERS + 1)
    if file_format not in _DOCUMENT_FORMATS:
        return loads(text, str(path))
    from rulewright.ruleset.formats.serialization import parse_document

    is_yaml = file_format == "yaml"
    return Engine(parse_document(text, str(path), is_yaml=is_yaml), text if is_yaml else None)
