"""Assemble the ASGI application: routes, middleware and error responses."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from rulewright.core.errors import OptionError, RulewrightError, quote_value
from rulewright.server.audit_log import AuditLog
from rulewright.server.catalog import Catalog
from rulewright.server.endpoints import Endpoints
from rulewright.server.handlers import HANDLERS
from rulewright.server.hosts import normalize_host, normalize_origin
from rulewright.server.json_codec import build_json_response, describe_error
from rulewright.server.metrics import Metrics, MetricsMiddleware
from rulewright.server.page import RENDERERS

MAX_BYTES = 1 << 20
SEARCH_TIMEOUT = 30.0
_STATUS_BY_CODE = {  # Any other error is 422.
    "invalid-json": 400,
    "not-found": 404,
    "not-loaded": 503,
    "audit-log-failed": 503,
    "server-busy": 503,
    "search-timeout": 503,
}


def application(
    path: str | os.PathLike[str],
    *,
    max_bytes: int = MAX_BYTES,
    search_timeout: float = SEARCH_TIMEOUT,
    hosts: Sequence[str] | None = None,
    origins: Sequence[str] = (),
    audit_log: str | os.PathLike[str] | None = None,
    snapshot_directory: str | os.PathLike[str] | None = None,
) -> Starlette:
    """Serve the rule file at `path`, or each rule file of that directory under its name.

    `hosts` is an allowlist for the Host header, and `origins` one for CORS. Each decision is
    appended to `audit_log`. `snapshot_directory` keeps the last valid version of each file, for a
    worker that starts while the file is invalid. `search_timeout` limits a why-not or a
    consultation, in seconds.
    """
    if max_bytes < 1:
        raise OptionError(f"max_bytes must be at least 1, got {max_bytes}", code="invalid-option")
    if not search_timeout > 0:
        message = f"search_timeout must be above 0, got {search_timeout}"
        raise OptionError(message, code="invalid-option")
    metrics = Metrics()
    middleware = _build_middleware(metrics, max_bytes, hosts, origins)
    catalog = Catalog(Path(path), Path(snapshot_directory) if snapshot_directory else None)
    log = None
    if audit_log is not None:
        log = AuditLog(Path(audit_log), catalog.is_directory)
        for name in (name for name, reloader in catalog.reloaders.items() if reloader.engine):
            log.check_writable(name)

    @asynccontextmanager
    async def watch_files(app: object) -> AsyncIterator[None]:
        task = asyncio.create_task(catalog.watch())
        try:
            yield
        finally:
            task.cancel()

    return Starlette(
        routes=_build_routes(
            Endpoints(catalog, metrics, log, search_timeout), catalog.is_directory
        ),
        middleware=middleware,
        exception_handlers={
            RulewrightError: _handle_error,
            ClientDisconnect: _handle_disconnect,
            404: _handle_routing_error,
            405: _handle_routing_error,
        },
        lifespan=watch_files,
    )


def _build_routes(endpoints: Endpoints, is_directory: bool) -> list[Route]:
    prefix = "/{ruleset}" if is_directory else ""
    routes = [
        *(
            Route(prefix + route, partial(endpoints.handle_post, handler), methods=["POST"])
            for route, handler in HANDLERS.items()
        ),
        *(
            Route(prefix + route, partial(endpoints.handle_page, render), methods=["GET", "POST"])
            for route, render in RENDERERS.items()
        ),
        Route(f"{prefix}/health", endpoints.get_health),
        Route(f"{prefix}/openapi.json", endpoints.get_schema),
        Route("/metrics", endpoints.get_metrics),
    ]
    if is_directory:
        routes += Route("/health", endpoints.get_directory_health), Route("/", endpoints.get_index)
    return routes


def _build_middleware(
    metrics: Metrics, max_bytes: int, hosts: Sequence[str] | None, origins: Sequence[str]
) -> list[Middleware]:
    """Outermost first, so that a rejected request is counted and has CORS headers."""
    allowed_hosts = None if hosts is None else [*map(normalize_host, _to_list(hosts))]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=[*map(normalize_origin, _to_list(origins))],
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
    )
    return [
        Middleware(MetricsMiddleware, metrics),
        Middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts),
        *([cors] if origins else []),
        Middleware(RequestBodyLimitMiddleware, max_bytes),
    ]


def _to_list(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


async def _handle_error(request: Request, error: Any) -> Response:
    return build_json_response(describe_error(error), _STATUS_BY_CODE.get(error.code, 422))


async def _handle_routing_error(request: Request, error: Any) -> Response:
    message = f"there is no endpoint {request.method} {quote_value(request.url.path)}"
    code = "not-found" if error.status_code == 404 else "method-not-allowed"
    body = describe_error(RulewrightError(message, "openapi.json lists the endpoints.", code=code))
    response = build_json_response(body, error.status_code)
    response.headers.update(error.headers or {})
    return response


async def _handle_disconnect(request: Request, error: Exception) -> Response:
    return Response(status_code=400)
