"""What every request passes before it reaches a route: the token, the limit on its size, and the metrics."""

import asyncio
import base64
import math
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from fastapi import HTTPException, Response
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nercrf.files.json_values import to_json

# These show nothing of the model or of anyone's text.
_OPEN_PAGES = ("/", "/health", "/label-studio/health", "/docs", "/docs/", "/openapi.json")
_DEFAULT_CONTENT_TYPES = ("application/x-www-form-urlencoded", "text/plain")  # Those of curl and of fetch.
_SECONDS_OF_SILENCE, _SECONDS_TO_FINISH_UPLOAD = 60, 2


def failure(status: int, message: str, headers: Mapping[str, str] | None = None, detail: object = None) -> Response:
    """FastAPI's clients read `detail`, and Hugging Face's `error`."""
    return Response(to_json({"error": message, "detail": detail or message}), status, headers, "application/json")


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str | None,
        max_body_bytes: int,
        registry: CollectorRegistry,
        is_stopping: Callable[[], bool],
    ) -> None:
        self._is_stopping, self._deadline = is_stopping, math.inf
        self._app, self._token, self._max_body_bytes = app, token, max_body_bytes
        self._requests = Counter("nercrf_requests", "Requests answered", ["route", "status"], registry=registry)
        self._seconds = Histogram("nercrf_request_seconds", "Time to answer", ["route"], registry=registry)

    def _is_allowed(self, scope: Scope) -> bool:
        path = scope["path"].removeprefix(scope.get("root_path", ""))  # The application may be mounted.
        if self._token is None or (scope["method"] == "GET" and path in _OPEN_PAGES):
            return True
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        offered = given.encode("latin-1") if scheme.lower() == "bearer" else b""
        if scheme.lower() == "basic":  # With any user's name.
            with suppress(ValueError):
                offered = base64.b64decode(given).partition(b":")[2]
        return secrets.compare_digest(offered, self._token.encode())

    async def _next_part(self, receive: Receive) -> Message:
        """An upload that stalls, or only drips, must not hold the server up when it is told to stop."""
        for _ in range(_SECONDS_OF_SILENCE):
            if self._is_stopping():
                self._deadline = min(self._deadline, time.monotonic() + _SECONDS_TO_FINISH_UPLOAD)
            if time.monotonic() > self._deadline:
                raise HTTPException(503, "the server is stopping; try again", {"Connection": "close"})
            with suppress(TimeoutError):
                return await asyncio.wait_for(receive(), 1)
        raise HTTPException(408, "the body did not arrive in time", {"Connection": "close"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, received, status, is_uploading = time.monotonic(), 0, 500, True
        headers = MutableHeaders(scope=scope)
        declared = int(headers.get("content-length", 0))
        if headers.get("content-type", "").startswith(_DEFAULT_CONTENT_TYPES):
            headers["content-type"] = "application/json"

        async def bounded_receive() -> Message:
            nonlocal received, is_uploading
            if declared <= self._max_body_bytes:  # A chunked body declares no length, so it is also counted.
                message = await (self._next_part(receive) if is_uploading else receive())
                received, is_uploading = received + len(message.get("body", b"")), message.get("more_body", False)
                if received <= self._max_body_bytes:
                    return message
            raise HTTPException(413, f"the body is larger than {self._max_body_bytes} bytes; send less at a time")

        async def noting_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        refusal = failure(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})
        try:
            await (self._app if self._is_allowed(scope) else refusal)(scope, bounded_receive, noting_send)
        finally:
            # The route's pattern, since a path could hold anything and would make a new series each time.
            route = getattr(scope.get("route"), "path", "other")
            self._requests.labels(route, status).inc()
            self._seconds.labels(route).observe(time.monotonic() - began)
