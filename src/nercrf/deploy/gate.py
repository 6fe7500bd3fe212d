"""What every request passes before it reaches a route: the token, the limit on its size, and the metrics."""

import secrets
import time

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# These show nothing of the model or of anyone's text.
_OPEN_PAGES = ("/", "/health", "/docs", "/openapi.json")


class Gate:
    def __init__(self, app: ASGIApp, *, token: str | None, max_body_bytes: int, registry: CollectorRegistry) -> None:
        self._app, self._token, self._max_body_bytes = app, token, max_body_bytes
        self._requests = Counter("nercrf_requests", "Requests answered", ["route", "status"], registry=registry)
        self._seconds = Histogram("nercrf_request_seconds", "Time to answer", ["route"], registry=registry)

    def _is_allowed(self, scope: Scope) -> bool:
        path = scope["path"].removeprefix(scope.get("root_path", ""))  # The application may be mounted.
        if self._token is None or (scope["method"] == "GET" and path in _OPEN_PAGES):
            return True
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), self._token.encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, received, status = time.monotonic(), 0, 500
        declared = int(Headers(scope=scope).get("content-length", 0))

        async def bounded_receive() -> Message:
            nonlocal received
            if declared <= self._max_body_bytes:  # A chunked body declares no length, so it is also counted.
                message = await receive()
                received += len(message.get("body", b""))
                if received <= self._max_body_bytes:
                    return message
            raise HTTPException(413, f"the body is larger than {self._max_body_bytes} bytes; send less at a time")

        async def noting_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        refusal = JSONResponse({"detail": "a valid bearer token is needed"}, 401, {"WWW-Authenticate": "Bearer"})
        try:
            await (self._app if self._is_allowed(scope) else refusal)(scope, bounded_receive, noting_send)
        finally:
            # The route's pattern, since a path could hold anything and would make a new series each time.
            route = getattr(scope.get("route"), "path", "other")
            self._requests.labels(route, status).inc()
            self._seconds.labels(route).observe(time.monotonic() - began)
