"""The POST handlers: each maps a JSON payload to a JSON object and the decisions that it made."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec

from rulewright.core.errors import RecordError
from rulewright.runtime import Engine
from rulewright.runtime.backends.scalar.evaluator import Decision, Record
from rulewright.runtime.explain.consultation import Consultation
from rulewright.server.json_codec import describe_error, encode_json

MAX_BATCH_RECORDS = 100_000
MAX_SUGGESTIONS = 20
_MAX_CACHED_DECISIONS = 2048


class Result[T](NamedTuple):
    body: T
    records: Sequence[Record] = ()  # The records that were decided, for the audit log.
    decisions: Sequence[Decision] = ()  # Their decisions, for the metrics.
    invalid_count: int = 0


type JsonResult = Result[dict[str, Any]]
type Handler = Callable[[Engine, Any], JsonResult]


class _WhyNotRequest(msgspec.Struct, forbid_unknown_fields=True):
    record: dict[str, Any]
    wanted: str | bool | int | float
    block: str | None = None
    fixed: list[str] = []
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_SUGGESTIONS)] = 3


def decide_record(engine: Engine, payload: Any) -> JsonResult:
    decision = engine.decide(_validate_record(payload))
    return Result(decision.to_dict(), [payload], [decision])


def explain_record(engine: Engine, payload: Any) -> JsonResult:
    explanation = engine.explain(_validate_record(payload))
    body = {**explanation.to_dict(), "text": str(explanation)}
    return Result(body, [payload], [explanation.decision])


def audit_record(engine: Engine, payload: Any) -> JsonResult:
    return Result(engine.audit(_validate_record(payload)), [payload], [engine.decide(payload)])


def decide_batch(engine: Engine, payload: Any) -> JsonResult:
    if not isinstance(payload, list):
        message = "a batch must be a JSON array of records"
        raise RecordError(message, "for one record, use /decide.", code="wrong-argument-type")
    if len(payload) > MAX_BATCH_RECORDS:
        message = f"the batch has {len(payload):,} records; the limit is {MAX_BATCH_RECORDS:,}"
        raise RecordError(message, "split it into several requests.", code="limit-exceeded")
    items: list[msgspec.Raw] = []
    records, decisions = [], []
    decide, cache = engine.decide, _get_encoding_cache(engine.sha256)
    for record in payload:
        try:
            decision = decide(record if type(record) is dict else _validate_record(record))
        except RecordError as error:
            error.row = len(items) + 1
            items.append(msgspec.Raw(encode_json(describe_error(error))))
            continue
        cached = cache.get(decision.rules)
        if cached is None or cached[0] != decision:
            if len(cache) >= _MAX_CACHED_DECISIONS:
                cache.clear()
            cached = cache[decision.rules] = decision, msgspec.Raw(encode_json(decision.to_dict()))
        items.append(cached[1])
        records.append(record)
        decisions.append(decision)
    error_count = len(items) - len(decisions)
    return Result({"decisions": items, "error_count": error_count}, records, decisions, error_count)


@lru_cache(maxsize=32)
def _get_encoding_cache(sha256: str) -> dict[tuple[str, ...], tuple[Decision, msgspec.Raw]]:
    """The last decision by each set of rules, with its JSON, which costs more than deciding."""
    return {}


def explain_why_not(engine: Engine, payload: Any) -> JsonResult:
    try:
        request = msgspec.convert(payload, _WhyNotRequest, strict=False)
    except ValueError as error:
        hint = 'send {"record": {...}, "wanted": ...}, and optionally block, fixed and limit.'
        raise RecordError(f"invalid request: {error}", hint, code="wrong-argument-type") from None
    why_not = engine.why_not(**msgspec.structs.asdict(request))
    return Result({**why_not.to_dict(), "text": str(why_not)})


def continue_consultation(engine: Engine, payload: Any) -> JsonResult:
    consultation = engine.ask(_validate_record(payload))
    body = {**consultation.to_dict(), "text": str(consultation)}
    return build_consultation_result(body, consultation)


def build_consultation_result[T](body: T, consultation: Consultation) -> Result[T]:
    """A consultation makes a decision only when no question is left."""
    if consultation.question:
        return Result(body)
    record = dict.fromkeys(consultation.unasked) | consultation.answers
    return Result(body, [record], [consultation.explanation.decision])


def _validate_record(payload: Any) -> dict[str, Any]:
    if not isinstance(payload, dict):
        message = "a record must be a JSON object of input names and values"
        raise RecordError(message, code="wrong-argument-type")
    return payload


HANDLERS: dict[str, Handler] = {
    "/decide": decide_record,
    "/explain": explain_record,
    "/audit": audit_record,
    "/batch": decide_batch,
    "/whynot": explain_why_not,
    "/ask": continue_consultation,
}
