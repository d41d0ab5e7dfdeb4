"""JSON bodies. msgspec is several times as fast as `json`, which handles what it rejects."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypedDict

import msgspec
from starlette.responses import Response

from rulewright.core.errors import DataError, RulewrightError


def decode_json(body: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:  # Also for NaN, 1e999, a lone surrogate or a byte order mark.
            return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise DataError(f"the body is not JSON: {error}", code="invalid-json") from None


def decode_batch(body: bytes, input_names: tuple[str, ...]) -> Any:
    """As `decode_json`, but if every record has all of `input_names`, other keys are skipped."""
    with suppress(ValueError, RecursionError):
        return _create_batch_decoder(input_names).decode(body)
    return decode_json(body)


@lru_cache(maxsize=256)
def _create_batch_decoder(input_names: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    record_type = TypedDict("record_type", dict.fromkeys(input_names, Any))  # type: ignore[misc]
    return msgspec.json.Decoder(list[record_type])


def encode_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # A note may quote a lone surrogate.
        return json.dumps(value, separators=(",", ":")).encode()


def build_json_response(value: object, status: int = 200) -> Response:
    return Response(encode_json(value), status, media_type="application/json")


def describe_error(error: RulewrightError) -> dict[str, Any]:
    return {
        "error": error.message,
        "code": error.code,
        "hint": error.hint or None,
        "field": getattr(error, "column", None),
        "row": getattr(error, "row", None),
    }
