"""The HTTP interface: static files, and one POST endpoint for each command and query."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from rulewright.core import limits
from rulewright.core.errors import RulewrightError
from rulewright.workbench.endpoints import ENDPOINTS
from rulewright.workbench.guard import AccessGuard
from rulewright.workbench.payload import Json, Payload, build_request_error, serialize_error
from rulewright.workbench.session import Session

_CONFLICT_CODES = ("stale-revision", "changed-on-disk")


def create_app(session: Session, token: str) -> Starlette:
    def create_route(name: str, handler: Callable[[Session, Payload], Json]) -> Route:
        async def respond(request: Request) -> Response:
            try:
                payload = Payload.parse(await _read_body(request))
                return _create_response(await run_in_threadpool(handler, session, payload))
            except RulewrightError as error:
                status = 409 if error.code in _CONFLICT_CODES else 400
                return _create_response({"error": serialize_error(error)}, status)

        return Route(f"/api/{name}", respond, methods=["POST"])

    static_files = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return Starlette(
        routes=[*(create_route(*item) for item in ENDPOINTS.items()), Mount("/", static_files)],
        middleware=[
            # The Host allowlist prevents DNS rebinding.
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(AccessGuard, token=token),
        ],
    )


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.MAX_FILE_BYTES:
            raise build_request_error(f"the body exceeds {limits.MAX_FILE_BYTES:,} bytes")
    return bytes(body)


def _create_response(content: Any, status: int = 200) -> Response:
    # Not `JSONResponse`, which cannot encode a lone surrogate.
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
