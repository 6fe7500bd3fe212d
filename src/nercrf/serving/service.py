"""What every route needs: the live model, and a way to put texts to it. Nothing here logs a request's text."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fastapi import HTTPException, Request, Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.proxies import route_to
from nercrf.core.settings import Running
from nercrf.core.span import Span
from nercrf.decoding.decoder import DecodeOptions
from nercrf.decoding.lattices import Lattice
from nercrf.decoding.thresholds import MinScore, require_types
from nercrf.evaluation.evaluate import as_tagger
from nercrf.files.json_values import to_json
from nercrf.redaction.languages import RefusedText
from nercrf.serving.batcher import ROUND_CHARACTERS, Answer, Batcher, Overloaded, Read
from nercrf.tagging.language_model.failures import ChatError
from nercrf.tagging.language_model.tagger import LanguageModelTagger
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.selection import with_doubt
from nercrf.tagging.tagger import Tagger
from nercrf.text.patterns import RunawayExpression

_CLIENT_LEFT = 499
_SCORE_BUCKETS = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


def json_response(value: object) -> Response:
    """Our own encoder, because the default one fails on a lone surrogate."""
    return Response(to_json(value), media_type="application/json")


def _name_of(model: str | Path | AnyTagger) -> str:
    return (
        "model" if isinstance(model, AnyTagger) else Path(model).resolve().name if Path(model).exists() else str(model)
    )


def _parts(texts: list[str]) -> Iterator[list[str]]:
    part, size = list[str](), 0
    for text in texts:
        if part and size + len(text) > ROUND_CHARACTERS:
            yield part
            part, size = [], 0
        part.append(text)
        size += len(text)
    yield part


def _asked(language_model: AnyTagger, texts: list[str]) -> list[Document]:
    try:
        return language_model.predict(texts)
    except NercrfError as error:  # Its server's words may quote the text, so only the client is told them.
        notices.error("The language model has failed: %s", error.gist if isinstance(error, ChatError) else error)
        raise HTTPException(502, str(error)) from None


class Service:
    def __init__(
        self,
        model: str | Path | AnyTagger,
        running: Running,
        min_score: MinScore,
        max_queue: int,
        registry: CollectorRegistry,
    ) -> None:
        self._running = running
        self._min_score = min_score
        self._max_queue = max_queue
        self._askers = ThreadPoolExecutor(max(1, max_queue), "nercrf-asking")
        self._asking = 0
        self.name, self._batcher = _name_of(model), Batcher(self._loaded(model), max_queue)
        self._words, batcher = Counter("nercrf_words", "Words tagged", registry=registry), self._batcher
        self._entities = Counter("nercrf_entities", "Entities found", ["type"], registry=registry)
        self._scores = Histogram(
            "nercrf_entity_score", "Their probabilities", ["type"], buckets=_SCORE_BUCKETS, registry=registry
        )
        self._redactions = Counter("nercrf_redactions", "Values removed", ["type"], registry=registry)
        for label in self.tagger.types:  # A type that is never found shows as 0, and not as no series.
            self._entities.labels(label)
        Gauge("nercrf_queue", "Requests waiting", registry=registry).set_function(
            lambda: batcher.waiting + self._asking
        )
        Gauge("nercrf_rounds", "Rounds of requests tagged together", registry=registry).set_function(
            lambda: batcher.rounds
        )

    @property
    def tagger(self) -> AnyTagger:
        return self._batcher.tagger

    def _loaded(self, model: str | Path | AnyTagger) -> AnyTagger:
        """With its kernels, before the first request needs them."""
        tagger = as_tagger(model, **self._running)
        if isinstance(tagger, LanguageModelTagger) and not self._min_score:
            tagger.connect()
            tagger.is_quiet = True
            route = route_to(tagger.description.url)
            notices.warning("Every text will be sent to %s at %s.", tagger.description.model, route)
            return tagger
        tagger = tagger.with_probabilities()
        if self._min_score:
            tagger = tagger.at(self._min_score)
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

    def count(self, entities: Iterable[Span]) -> None:
        for entity in entities:
            self._entities.labels(entity.label).inc()
            if entity.has_score:
                self._scores.labels(entity.label).observe(entity.score)

    def count_redactions(self, redactions: Iterable[Span]) -> None:
        for redaction in redactions:
            self._redactions.labels(redaction.label).inc()

    async def answer(self, client: Request, given: str | list[str], read: Read[Answer]) -> list[Answer]:
        """What `read` makes of the texts' lattices."""

        def counting(tagger: Tagger, lattices: list[Lattice]) -> list[Answer]:
            self._words.inc(sum(len(lattice.document.words) for lattice in lattices))
            return read(tagger, lattices)

        return await self._in_turns(client, given, lambda texts, size: self._batcher.run(texts, counting, size))

    async def tag(self, client: Request, given: str | list[str], options: DecodeOptions) -> list[Document]:
        tagger = self.tagger
        try:
            require_types(options.min_score, tagger.types)
        except NercrfError as error:
            raise HTTPException(422, str(error)) from None
        if tagger.has_probabilities:
            documents = await self.answer(
                client, given, lambda live, lattices: live.decoder.decode_all(lattices, options)
            )
        elif options != DecodeOptions():
            raise HTTPException(
                422, "a language model gives no probabilities, so it takes no threshold. Train a model first"
            )
        else:
            documents = await self._in_turns(client, given, lambda texts, _: self._ask(tagger, texts))
        self.count(entity for document in documents for entity in document.entities)
        return documents

    async def _ask(self, language_model: AnyTagger, texts: list[str]) -> list[Document]:
        """On a thread of its own, so that a slow reply holds up no other request."""
        if self._asking >= self._max_queue:
            raise Overloaded
        self._asking += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._askers, _asked, language_model, texts)
        finally:
            self._asking -= 1

    async def work_on(
        self, client: Request, given: str | list[str], work: Callable[[list[str]], list[Answer]]
    ) -> list[Answer]:
        """For work that runs the model by itself."""
        return await self._in_turns(
            client, given, lambda texts, size: self._batcher.run([], lambda *_: work(texts), size)
        )

    async def _in_turns(
        self, client: Request, given: str | list[str], submit: Callable[[list[str], int], Awaitable[list[Answer]]]
    ) -> list[Answer]:
        """A long list goes in parts, so that others are answered between them, and it ends if its client leaves."""

        async def all_answers() -> list[Answer]:
            self._batcher.require_room()
            answers: list[Answer] = []
            for part in _parts([given] if isinstance(given, str) else given):
                answers += await submit(part, sum(map(len, part)))
            return answers

        tagging = asyncio.ensure_future(all_answers())
        leaving = asyncio.ensure_future(client.receive())  # The body has been read, so only a disconnection can follow.
        await asyncio.wait([tagging, leaving], return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        if tagging.cancel():
            raise HTTPException(_CLIENT_LEFT, "the client has left")
        try:
            return tagging.result()
        except HTTPException:
            raise
        except Overloaded:
            raise HTTPException(503, "too many requests are waiting; try again", {"Retry-After": "1"}) from None
        except RefusedText as error:  # It quotes none of the text.
            raise HTTPException(422, str(error)) from None
        except RunawayExpression as error:
            notices.error("%s", error)
            raise HTTPException(422, f"the pattern on line {error.line} takes too long on this text") from None
        except Exception as error:  # Its message, which a traceback would log, may quote the text.
            notices.error("Tagging failed with %s.", type(error).__name__)
            raise HTTPException(500, "tagging failed") from None
