"""The HTTP API. Nothing here logs a request's text."""

import signal
import socket
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from starlette.exceptions import HTTPException

from nercrf import __version__
from nercrf.core.document import UNANSWERED
from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.core.markup import Palette
from nercrf.core.settings import Running
from nercrf.decoding.decoder import DecodeOptions
from nercrf.decoding.thresholds import MinScore
from nercrf.integrations.hub_format import HubParameters, hub_reply
from nercrf.pages.rendering import pages
from nercrf.redaction.redactor import Redactor
from nercrf.serving.gate import Gate, failure
from nercrf.serving.label_studio.learner import Learner
from nercrf.serving.label_studio.routes import label_studio_routes
from nercrf.serving.schemas import (
    HubRequest,
    Prediction,
    PredictRequest,
    RedactedText,
    RedactRequest,
)
from nercrf.serving.service import Service, json_response
from nercrf.tagging.protocol import AnyTagger

MAX_BODY_BYTES = 1_000_000
MAX_QUEUE = 256


class AppOptions(Running, total=False):
    """The keywords of `create_app`."""

    token: str | None
    max_body_bytes: int
    max_queue: int
    learner: Learner | None
    min_score: MinScore


def create_app(
    model: str | Path | AnyTagger,
    *,
    token: str | None = None,
    max_body_bytes: int = MAX_BODY_BYTES,
    max_queue: int = MAX_QUEUE,
    learner: Learner | None = None,
    min_score: MinScore = 0.0,
    **running: Unpack[Running],
) -> FastAPI:
    """The application, to run or to mount. `min_score` holds for every request, and `running` goes to `Tagger.load`."""
    ProcessCollector(registry=(registry := CollectorRegistry()))
    service = Service(learner.live if learner else model, running, min_score, max_queue, registry)
    if learner:
        learner.service = service

    app = FastAPI(title="nercrf", version=__version__, docs_url=None, redoc_url=None, strict_content_type=False)
    app.state.is_stopping = lambda: False
    app.add_middleware(
        Gate, token=token, max_body_bytes=max_body_bytes, registry=registry, is_stopping=lambda: app.state.is_stopping()
    )
    # The gate checks the token. This only says so in the API's description.
    guarded = [Depends(HTTPBearer(auto_error=False))] if token else []

    app.include_router(label_studio_routes(service, learner))

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> Response:
        detail = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()[:10]]
        return failure(422, f"{'.'.join(map(str, detail[0]['loc']))}: {detail[0]['msg']}", detail=detail)

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return failure(error.status_code, error.detail, error.headers)

    @app.post("/predict", response_model=Prediction | list[Prediction], dependencies=guarded)
    async def predict(request: PredictRequest, client: Request) -> Response:
        """Find the entities in a text, or in each of a list."""
        replies = [document.to_dict() for document in await service.tag(client, request.given, request.options)]
        return json_response(replies[0] if isinstance(request.given, str) else replies)

    @app.post("/redact", response_model=RedactedText | list[RedactedText], dependencies=guarded)
    async def redact(request: RedactRequest, client: Request) -> Response:
        """Remove personal data from a text, or from each of a list."""
        try:
            redactor = Redactor(service.tagger.with_probabilities(), **request.model_dump(exclude={"text", "texts"}))
        except NercrfError as error:
            raise HTTPException(422, str(error)) from None
        # The model reads other views of the texts than those that were sent, so the redactor runs it.
        results = await service.work_on(client, request.given, lambda texts: list(redactor.texts(texts)))
        service.count_redactions(redaction for result in results for redaction in result.redactions)
        replies = [result.to_dict() for result in results]
        return json_response(replies[0] if isinstance(request.given, str) else replies)

    @app.post("/", dependencies=guarded)
    @app.post("/models/{model_id:path}", dependencies=guarded)
    async def token_classification(request: HubRequest, client: Request) -> Response:
        """Hugging Face's token-classification API, for `huggingface_hub.InferenceClient`."""
        parameters = request.parameters or HubParameters()
        documents = await service.tag(client, request.inputs, DecodeOptions())
        if cause := next((document.fields[UNANSWERED] for document in documents if document.fields), None):
            raise HTTPException(502, f"a text is unlabelled, since {cause}")  # This API has no other way to say so.
        replies = [hub_reply(document, parameters) for document in documents]
        return json_response(replies[0] if isinstance(request.inputs, str) else replies)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the server is alive, and needs no token."""
        return {"status": "ok"}

    @app.get("/info", dependencies=guarded)
    async def info() -> dict[str, object]:
        """The model's fingerprint, types and settings, and the server's limits."""
        tagger = service.tagger
        model = tagger.with_probabilities() if tagger.has_probabilities else None
        return {
            "model": service.name,
            "fingerprint": tagger.fingerprint,
            "learning": learner and learner.status,
            "version": __version__,
            "types": tagger.types,
            "colours": {label: str(colour) for label, colour in Palette(tagger.types).items()},
            "removable_types": Redactor(model).finder.types if model else [],
            "tags": model.engine.labels if model else [],
            **asdict(tagger.settings),
            "max_body_bytes": max_body_bytes,
            "max_queue": max_queue,
        }

    @app.get("/metrics", dependencies=guarded)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    def page(template: str, title: str) -> HTMLResponse:
        return HTMLResponse(
            pages("nercrf.redaction")
            .get_template(template)
            .render(title=title, needs_token=token is not None, is_learning=learner is not None, api=app.openapi())
        )

    @app.get("/", include_in_schema=False)
    async def playground() -> HTMLResponse:
        return page("playground.html", "Find entities")

    @app.get("/docs", include_in_schema=False)
    async def reference() -> HTMLResponse:
        return page("api.html", "API reference")

    return app


def serve(
    model: str | Path | AnyTagger, *, host: str = "127.0.0.1", port: int = 8000, **options: Unpack[AppOptions]
) -> None:
    """Serve until Ctrl-C or SIGTERM, then finish the requests that were accepted. `options` go to `create_app`."""
    app = create_app(model, **options)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise NercrfError(
            f"cannot listen on {host}:{port} ({first_line(error)}). Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    notices.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
    server = uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning"))
    app.state.is_stopping = lambda: server.should_exit
    # uvicorn raises the signal again once it has shut down, which would make a clean stop look like a crash.
    earlier = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, earlier)
