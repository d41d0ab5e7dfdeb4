"""The endpoints: select a rule file, run a handler on a suitable thread, record its decisions."""

import asyncio
from functools import partial
from typing import Any
from urllib.parse import quote

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response

from rulewright.core.errors import RulewrightError, format_suggestion, quote_value
from rulewright.runtime import Engine
from rulewright.server import handlers, page
from rulewright.server.audit_log import AuditLog
from rulewright.server.catalog import Catalog
from rulewright.server.json_codec import build_json_response, decode_batch, decode_json
from rulewright.server.metrics import Metrics
from rulewright.server.openapi import build_openapi_document
from rulewright.server.thread_pool import ThreadPool

# Work within these limits runs on the event loop, since a thread handoff costs more than it saves.
_INLINE_BYTES = 1 << 16
_INLINE_RECORDS = 256
_INLINE_RULE_EVALUATIONS = 50_000


class Endpoints:
    def __init__(
        self, catalog: Catalog, metrics: Metrics, audit_log: AuditLog | None, search_timeout: float
    ) -> None:
        self._catalog, self._metrics, self._audit_log = catalog, metrics, audit_log
        self._why_not_pool = ThreadPool(thread_count=4, max_pending=32, timeout=search_timeout)
        self._consultation_pool = ThreadPool(
            thread_count=2, max_pending=128, timeout=search_timeout
        )
        self._form_pool = ThreadPool(thread_count=2, max_pending=128)
        self._large_request_pool = ThreadPool(thread_count=2, max_pending=128)

    async def handle_post(self, handler: handlers.Handler, request: Request) -> Response:
        body = await request.body()
        name, engine = self._select_engine(request)

        def decode_body() -> Any:
            if handler is handlers.decide_batch:
                return decode_batch(body, tuple(engine.record_evaluator.input_names))
            return decode_json(body)

        def build_response(payload: Any) -> Response:
            result = handler(engine, payload)
            self._record_decisions(name, engine, result)
            return build_json_response(result.body | {"sha256": engine.sha256})

        pool = self._large_request_pool if len(body) > _INLINE_BYTES else None
        if handler is handlers.explain_why_not:
            pool = self._why_not_pool
        elif handler is handlers.continue_consultation:
            pool = self._consultation_pool
        if pool:
            return await pool.run(lambda: build_response(decode_body()))
        payload = decode_body()
        if isinstance(payload, list) and _is_large_batch(engine, len(payload)):
            return await self._large_request_pool.run(partial(build_response, payload))
        if self._audit_log:  # A write can block.
            return await asyncio.to_thread(build_response, payload)
        return build_response(payload)

    async def handle_page(self, render: page.Renderer, request: Request) -> Response:
        body = await request.body() if request.method == "POST" else None
        name, engine = self._select_engine(request)

        def build_response() -> Response:
            result = render(engine, body, self._catalog.describe_problem(name))
            self._record_decisions(name, engine, result)
            return result.body

        is_search = render is page.render_consultation
        pool = self._consultation_pool if is_search else self._form_pool
        try:
            return await pool.run(build_response)
        except RulewrightError as error:
            return page.render_unavailable(engine, error)

    async def get_schema(self, request: Request) -> Response:
        name, engine = self._select_engine(request)
        prefix = f"/{quote(name)}" if self._catalog.is_directory else ""
        base_path = request.scope.get("root_path", "") + prefix
        return build_json_response(build_openapi_document(engine, base_path))

    async def get_health(self, request: Request) -> Response:
        name, _ = self._select_engine(request)
        return build_json_response(self._describe_health()[name])

    async def get_directory_health(self, request: Request) -> Response:
        rulesets = self._describe_health()
        is_ok = all(health["status"] == "ok" for health in rulesets.values())
        return build_json_response({"status": "ok" if is_ok else "stale", "rulesets": rulesets})

    async def get_index(self, request: Request) -> Response:
        return page.render_index(self._describe_health())

    async def get_metrics(self, request: Request) -> Response:
        is_stale = {name: h["status"] != "ok" for name, h in self._describe_health().items()}
        text = await asyncio.to_thread(self._metrics.render, is_stale)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _select_engine(self, request: Request) -> tuple[str, Engine]:
        catalog, reloaders = self._catalog, self._catalog.reloaders
        name = request.path_params["ruleset"] if catalog.is_directory else catalog.path.stem
        if name not in reloaders:
            message = f"there is no rule file {quote_value(name)}"
            hint = format_suggestion(name, reloaders, "The rule files are")
            raise RulewrightError(message, hint, code="not-found")
        if (engine := reloaders[name].engine) is None:
            message = f"{quote_value(name)} is not loaded"
            raise RulewrightError(message, catalog.describe_problem(name) or "", code="not-loaded")
        return name, engine

    def _record_decisions(self, name: str, engine: Engine, result: handlers.Result[Any]) -> None:
        """Raises if the audit log cannot be written, so that no unlogged decision is returned."""
        if self._audit_log and result.records:
            self._audit_log.append(name, map(engine.audit, result.records))
        self._metrics.count_decisions(name, engine, result.decisions)
        if result.invalid_count:
            self._metrics.count_invalid_records(name, result.invalid_count)

    def _describe_health(self) -> dict[str, dict[str, Any]]:
        health = {}
        for name, reloader in self._catalog.reloaders.items():
            engine, problem = reloader.engine, self._catalog.describe_problem(name)
            health[name] = {
                "status": "stale" if problem or not engine else "ok",
                "ruleset": engine and engine.ruleset.name,
                "sha256": engine and engine.sha256,
                "problem": problem,
                "audit_problem": self._audit_log and self._audit_log.problems.get(name),
            }
        return health


def _is_large_batch(engine: Engine, record_count: int) -> bool:
    rule_count = sum(len(block.rules) for block in engine.ruleset.blocks)
    return record_count > _INLINE_RECORDS or record_count * rule_count > _INLINE_RULE_EVALUATIONS
