"""Restrict the API to the workbench's own page, and that page to its own resources."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_FORBIDDEN = {
    "code": "forbidden",
    "message": "This page's address is incomplete or out of date.",
    "hint": "Open the full address that `rulewright edit` printed.",
}


class AccessGuard:
    """ASGI middleware. Static files hold no user data, so only a POST needs `token`."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._authorization = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope.get("method", "GET") != "GET" and not self._is_authorized(Headers(scope=scope)):
            app = JSONResponse({"error": _FORBIDDEN}, 403)
        await app(scope, receive, send_with_headers)

    def _is_authorized(self, headers: Headers) -> bool:
        own_origin = f"http://{headers.get('host')}"
        return headers.get("origin", own_origin) == own_origin and secrets.compare_digest(
            headers.get("authorization", "").encode(), self._authorization
        )
