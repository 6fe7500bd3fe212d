"""What every route needs: the live model, and a way to put texts to it. Nothing here logs a request's text."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from fastapi import HTTPException, Request, Response
from prometheus_client import CollectorRegistry, Counter, Gauge

from nercrf.core.errors import notices
from nercrf.core.settings import Running
from nercrf.decoding.lattices import Lattice
from nercrf.deploy.batcher import Answer, Batcher, Overloaded, Read
from nercrf.evaluation.evaluate import as_tagger
from nercrf.files.json_values import to_json
from nercrf.tagging.selection import with_doubt
from nercrf.tagging.tagger import Tagger
from nercrf.text.patterns import RunawayExpression

_CLIENT_LEFT = 499


def json_response(value: object) -> Response:
    """Our own encoder, because the default one fails on a lone surrogate."""
    return Response(to_json(value), media_type="application/json")


def _name_of(model: str | Path | Tagger) -> str:
    return "model" if isinstance(model, Tagger) else Path(model).resolve().name if Path(model).exists() else str(model)


class Service:
    def __init__(
        self, model: str | Path | Tagger, running: Running, max_queue: int, registry: CollectorRegistry
    ) -> None:
        self._running = running
        self.name, self._batcher = _name_of(model), Batcher(self._loaded(model), max_queue)
        self._words, batcher = Counter("nercrf_words", "Words tagged", registry=registry), self._batcher
        Gauge("nercrf_queue", "Requests waiting", registry=registry).set_function(lambda: batcher.waiting)
        Gauge("nercrf_rounds", "Rounds of requests tagged together", registry=registry).set_function(
            lambda: batcher.rounds
        )

    @property
    def tagger(self) -> Tagger:
        return self._batcher.tagger

    def _loaded(self, model: str | Path | Tagger) -> Tagger:
        """With its kernels, before the first request needs them."""
        tagger = as_tagger(model, **self._running)
        tagger.predict("Ada flew to Oslo.", candidates=0.5, n_best=2)
        tagger.redact("Ada flew to Oslo.")
        with_doubt(tagger.decoder, list(tagger.lattices(["Ada"])))
        return tagger

    def replacement(self, model: str) -> Callable[[], None]:
        """Load another model, and give the function that makes it the live one."""
        tagger = self._loaded(model)

        def put_in_service() -> None:
            self._batcher.tagger, self.name = tagger, _name_of(model)

        return put_in_service

    async def answer(self, client: Request, given: str | list[str], read: Read[Answer]) -> list[Answer]:
        def counting(tagger: Tagger, lattices: list[Lattice]) -> list[Answer]:
            self._words.inc(sum(len(lattice.document.words) for lattice in lattices))
            return read(tagger, lattices)

        tagging = asyncio.ensure_future(self._batcher.run([given] if isinstance(given, str) else given, counting))
        leaving = asyncio.ensure_future(client.receive())  # The body has been read, so only a disconnection can follow.
        await asyncio.wait([tagging, leaving], return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        if tagging.cancel():
            raise HTTPException(_CLIENT_LEFT, "the client has left")
        try:
            return tagging.result()
        except Overloaded:
            raise HTTPException(503, "too many requests are waiting; try again", {"Retry-After": "1"}) from None
        except RunawayExpression as error:
            notices.error("%s", error)
            raise HTTPException(422, f"the pattern on line {error.line} takes too long on this text") from None
        except Exception as error:  # Its message, which a traceback would log, may quote the text.
            notices.error("Tagging failed with %s.", type(error).__name__)
            raise HTTPException(500, "tagging failed") from None
