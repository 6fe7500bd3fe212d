"""Tagging by asking a language model. Only spans of the text come out, whatever it replies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, Unpack

from nercrf.core.coverage import Coverage
from nercrf.core.document import UNANSWERED, Document
from nercrf.core.errors import NercrfError, notices, require_extra
from nercrf.core.progress import progress_bar
from nercrf.core.proxies import route_to
from nercrf.core.settings import SettingOverrides, TaggingSettings
from nercrf.core.span import Offsets, Span, SpanIndex, shift_span
from nercrf.decoding.decoder import DecodeOptions, Decoding
from nercrf.tagging.inputs import as_documents
from nercrf.tagging.language_model.description import read_description
from nercrf.tagging.language_model.prompt import quotes_in
from nercrf.tagging.language_model.replies import Replies, Reply
from nercrf.tagging.protocol import AnyTagger
from nercrf.text.patterns import Patterns
from nercrf.text.quotes import placed_quotes
from nercrf.text.segment import segmented

if TYPE_CHECKING:
    from nercrf.tagging.language_model.chat import Chat

PART_CHARACTERS = 2000
"""With its reply, so much fits a small model's context. Models also miss more in longer texts."""


def parts_of(document: Document) -> list[Offsets]:
    """The whole text, or if that is long, runs of its sentences. Only a very long sentence is cut between words."""
    words = document.words
    if len(document.text) <= PART_CHARACTERS or not words:
        return [(0, len(document.text))] if words else []
    firsts = [0]
    for first, stop in document.sentences():
        if first > firsts[-1] and words[stop - 1][1] - words[firsts[-1]][0] > PART_CHARACTERS:
            firsts.append(first)
        for word in range(first + 1, stop):
            if words[word][1] - words[firsts[-1]][0] > PART_CHARACTERS:
                firsts.append(word)
    return [(words[first][0], words[stop - 1][1]) for first, stop in pairwise([*firsts, len(words)])]


class LanguageModelTagger(AnyTagger):
    """It has no probabilities, so all that needs them refuses it before any text is sent."""

    has_probabilities = False

    def __init__(self, path: Path, *, patterns: Patterns | None = None, **settings: Unpack[SettingOverrides]) -> None:
        self.description = read_description(path)
        if unused := sorted(settings.keys() - {"word_rule"}):
            raise NercrfError(f"a language model has no setting `{unused[0]}`. Leave it out.", str(path))
        self.patterns, self.settings = patterns, TaggingSettings(**settings)
        self.fingerprint, self.is_quiet = self.description.fingerprint, False
        self._replies = Replies(self.description.replies, self.description.fingerprint)
        self._spellings = {name.casefold(): name for name in self.description.types}
        if patterns:
            patterns.spell_types_as(list(self.description.types))

    def with_probabilities(self) -> NoReturn:
        path = self.description.path
        raise NercrfError(
            "this needs probabilities, which a language model does not give, so no text was sent. Train a model first: "
            f"nercrf train default --teacher {path} --unlabelled TEXTS",
            str(path),
        )

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.description.types, *(self.patterns.types if self.patterns else ())]))

    @cached_property
    def chat(self) -> "Chat":
        require_extra("llm", "openai")
        from nercrf.tagging.language_model.chat import Chat

        return Chat(self.description)

    def connect(self) -> None:
        """Check all that can be checked before anything is sent."""
        if not self.chat.has_answered:
            self._replies.require_writable()

    @contextmanager
    def _asking(self, texts: Sequence[str]) -> Iterator[dict[str, "Future[Reply]"]]:
        """The requests run side by side. When the block ends, those under way finish, and no others start."""
        errors: list[Exception] = []

        def ask(text: str) -> Reply:
            if errors:
                raise errors[0]
            try:
                reply = self.chat.ask(text)
                if not reply.said:
                    self._replies.add(text, reply)
            except Exception as error:
                errors.append(error)
                raise
            return reply

        pool, requests = ThreadPoolExecutor(self.description.parallel), dict[str, Future[Reply]]()
        try:
            for text in texts:
                requests[text] = pool.submit(ask, text)
                if not self.chat.has_answered:  # A wrong key or model shows at the cost of one request.
                    requests[text].result()
            yield requests
        finally:
            pool.shutdown(cancel_futures=True)

    def _entities_in(self, text: str, reply: Reply, tally: Counter[str]) -> list[Span] | str:
        """Or else why the text is unlabelled."""
        quotes = None if reply.failure else quotes_in(reply.content)
        if quotes is None:
            return reply.failure or "the reply was not the JSON that was asked for"
        known = [quote for quote in quotes if quote.label.casefold() in self._spellings]
        spelt = [quote._replace(label=self._spellings[quote.label.casefold()]) for quote in known]
        placement = placed_quotes(segmented(Document(text), self.settings.word_rule), spelt)
        tally["quotes of an unknown type were dropped"] += len(quotes) - len(known)
        tally["quotes that are not in their text were dropped"] += len(placement.absent)
        tally["quotes that overlap another were dropped"] += len(placement.covered)
        return [replace(span, has_score=False) for span in placement.spans]

    def _tagged(self, document: Document, replies: dict[Offsets, Reply], tally: Counter[str]) -> Document:
        entities, failures = list[Span](), dict[Offsets, str]()
        for (start, end), reply in replies.items():
            found = self._entities_in(document.text[start:end], reply, tally)
            if isinstance(found, str):
                failures[start, end] = found
            else:
                entities += (shift_span(span, start) for span in found)
        if self.patterns:
            matches = self.patterns.matched(document)[1]
            index = SpanIndex(matches)
            entities = [*matches, *(span for span in entities if not index.overlapping(span.start, span.end))]
        tagged = replace(document, entities=entities, coverage=Coverage(open_ranges=tuple(failures)))
        if failures:
            cause = next(iter(failures.values()))
            tally[f"texts are unlabelled, in whole or in part, since {cause}"] += 1
            tagged.fields = document.fields | {UNANSWERED: cause}
            tagged.unlabelled = [(0, len(document.text))] if len(failures) == len(replies) else failures
        return tagged

    def answered(self, texts: Iterable[str]) -> list[Document]:
        """Those that it can tag from stored replies alone."""
        self._replies.refresh()
        documents = (segmented(Document(text), self.settings.word_rule) for text in texts)
        return [
            document
            for document in documents
            if all(document.text[start:end] in self._replies for start, end in parts_of(document))
        ]

    def _new_texts(self, documents: Sequence[Document]) -> list[str]:
        """Those that have no stored reply. It says where they will go."""
        self._replies.refresh()
        parts = dict.fromkeys(document.text[start:end] for document in documents for start, end in parts_of(document))
        new = [text for text in parts if text not in self._replies]
        if new:
            self.connect()
        if new and not self.is_quiet:
            stored = f" {len(parts) - len(new)} more have stored replies." if len(new) < len(parts) else ""
            notices.warning(
                "Sending %d texts to %s at %s.%s",
                len(new),
                self.description.model,
                route_to(self.description.url),
                stored,
            )
        return new

    def stream(self, texts: Iterable[str | Document], **options: Unpack[Decoding]) -> Iterator[Document]:
        """It reads all the texts first, to say how many it will send."""
        if DecodeOptions(**options) != DecodeOptions():
            self.with_probabilities()
        documents = [segmented(document, self.settings.word_rule) for document in as_documents(texts)]
        new, tally, tokens = self._new_texts(documents), Counter[str](), 0
        failed: dict[str, Reply] = {}
        is_shown = bool(new) and not self.is_quiet
        with progress_bar("Asked", len(new), visible=is_shown) as advance, self._asking(new) as requests:
            for number, document in enumerate(documents, 1):
                replies = {}
                for start, end in parts_of(document):
                    text = document.text[start:end]
                    if request := requests.pop(text, None):
                        tokens += request.result().tokens
                        advance(f"{tokens:,} tokens")
                        if request.result().said:
                            failed[text] = request.result()
                    replies[start, end] = failed.get(text) or self._replies[text]
                tagged = self._tagged(document, replies, tally)
                if number == len(documents):  # A caller need not ask for what follows the last.
                    self._report(len(new) - len(failed) if is_shown else 0, tokens, tally)
                    self._report_failed(failed)
                yield tagged

    def _report(self, requests: int, tokens: int, tally: Counter[str]) -> None:
        if requests:
            notices.info(
                "%d replies took %s tokens, and are kept in %s.", requests, f"{tokens:,}", self.description.replies
            )
        for what, count in (+tally).items():
            notices.warning("%d %s.", count, what)

    def _report_failed(self, failed: dict[str, Reply]) -> None:
        if failed and not self.is_quiet:
            said = next(iter(failed.values())).said
            notices.warning("The server said: %s. Repeat the command to ask for those %d again.", said, len(failed))
