"""A text with its words, sentences and entities. Offsets count code points, end exclusive."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from nercrf.core.coverage import WHOLE, Coverage
from nercrf.core.errors import NercrfError, place
from nercrf.core.markup import Palette, highlighted
from nercrf.core.span import Offsets, Span

SpanPlaces = dict[tuple[int, int, str], tuple[int, str]]
UNANSWERED = "unlabelled_because"
"""The field that says why a language model has left a text, or a part of it, unlabelled."""


def beside(fields: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Both in one record. A field that one of ours would replace is kept as `input_NAME`."""
    record = dict(fields)
    for key in ours:
        if key in record and (key != "text" or record[key] != ours[key]):
            name = key
            while name in record:
                name = f"input_{name}"
            record[name] = record.pop(key)
    return record | dict(ours)


class Place(NamedTuple):
    """`id` names a record, or a brat annotation."""

    file: str
    line: int
    id: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, (place(self.file, self.line), self.id)))


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to label a whole document, with its probability."""

    entities: list[Span]
    probability: float


@dataclass(slots=True, init=False)
class Document:
    """What every reader and the tagger return.

    Attributes:
        text: The text, untouched.
        entities: Sorted by position. Gold spans may nest or cross; predicted ones never cross.
        words: The offsets of each word.
        sentence_starts: The index of each sentence's first word.
        tokenized: The words came with the data and are kept. Otherwise a model splits the text its own way.
        coverage: What the entities speak for. `unlabelled` is short for its open ranges.
        source, line: Where the document starts.
        word_lines: The line of each word, in formats with one word on a line.
        fields: The other fields of the record that the document came from.
        candidates: Likely spans off the best path, when asked for.
        readings: The most likely whole readings, when asked for.
        record: Which record of the file this is, such as `task 17`, where its line does not tell.
        span_places: The line and the id of each span, in formats that give spans lines of their own.
        text_source: The file that holds the text line for line, where that is not `source`.
    """

    text: str
    entities: list[Span]
    words: list[Offsets] = field(repr=False)
    sentence_starts: list[int] = field(repr=False)
    tokenized: bool = field(repr=False)
    coverage: Coverage = field(repr=False)
    source: str = field(repr=False, compare=False)
    line: int = field(repr=False, compare=False)
    word_lines: Sequence[int] = field(repr=False, compare=False)
    fields: dict[str, Any] = field(repr=False)
    candidates: list[Span] | None = field(repr=False)
    readings: list[Reading] | None = field(repr=False)
    record: str = field(repr=False, compare=False)
    span_places: SpanPlaces = field(repr=False, compare=False)
    text_source: str = field(repr=False, compare=False)

    def __init__(
        self,
        text: str,
        entities: Iterable[Span] = (),
        words: list[Offsets] | None = None,
        sentence_starts: list[int] | None = None,
        tokenized: bool = False,
        unlabelled: Iterable[Offsets] = (),
        *,
        coverage: Coverage = WHOLE,
        source: str = "",
        line: int = 0,
        word_lines: Sequence[int] = (),
        fields: dict[str, Any] | None = None,
        candidates: list[Span] | None = None,
        readings: list[Reading] | None = None,
        record: str = "",
        span_places: SpanPlaces | None = None,
        text_source: str = "",
    ) -> None:
        self.text, self.tokenized, self.coverage, self.fields = text, tokenized, coverage, fields or {}
        self.words, self.sentence_starts = words or [], sentence_starts or ([0] if words else [])
        self.source, self.line, self.word_lines, self.record = source, line, word_lines, record
        self.span_places, self.text_source = span_places or {}, text_source
        self.candidates, self.readings = candidates, readings
        self.entities = [*map(self._with_text, entities)]
        self.entities.sort(key=lambda span: (span.start, -span.end))
        if unlabelled:
            self.unlabelled = unlabelled

    def copy(self) -> "Document":
        """A shallow one, several times faster than `replace`, which checks the entities again."""
        other = object.__new__(Document)
        for name in self.__slots__:
            setattr(other, name, getattr(self, name))
        other.entities = list(self.entities)
        return other

    @property
    def unlabelled(self) -> tuple[Offsets, ...]:
        return self.coverage.open_ranges

    @unlabelled.setter
    def unlabelled(self, ranges: Iterable[Offsets]) -> None:
        self.coverage = replace(self.coverage, open_ranges=tuple((start, end) for start, end in ranges))

    @property
    def is_unanswered(self) -> bool:
        """As against having no entities."""
        return UNANSWERED in self.fields and not self.entities and self.unlabelled == ((0, len(self.text)),)

    def _with_text(self, span: Span) -> Span:
        if not 0 <= span.start < span.end <= len(self.text):
            raise NercrfError(
                f"the {span.label} span ({span.start}, {span.end}) is empty or lies outside the text, which has "
                f"{len(self.text)} characters. Offsets count code points from 0, end exclusive.",
                self.source,
                self.line,
            )
        text = self.text[span.start : span.end]
        return span if span.text == text else replace(span, text=text)

    @classmethod
    def from_words(cls, *sentences: Sequence[str]) -> "Document":
        """A document of words that are already split: `Document.from_words(["Ada", "left"], ["Why", "?"])`."""
        words: list[Offsets] = []
        starts: list[int] = []
        position = 0
        for sentence in filter(None, sentences):
            starts.append(len(words))
            for word in sentence:
                words.append((position, position + len(word)))
                position += len(word) + 1
        text = "\n".join(" ".join(sentence) for sentence in sentences if sentence)
        return cls(text, words=words, sentence_starts=starts, tokenized=True)

    @property
    def word_texts(self) -> list[str]:
        text = self.text
        return [text[start:end] for start, end in self.words]

    def sentences(self) -> Iterator[tuple[int, int]]:
        """The first word and one past the last word of each sentence."""
        return pairwise([*self.sentence_starts, len(self.words)])

    def words_between(self, start: int, end: int) -> tuple[int, int]:
        """The first and one past the last of the words that overlap a character range."""
        first = bisect_right(self.words, start, key=itemgetter(1))
        return first, max(first, bisect_left(self.words, end, key=itemgetter(0)))

    def sentence_at(self, offset: int) -> int:
        """The index of the sentence that holds a character, or the next word after it."""
        return max(0, bisect_right(self.sentence_starts, self.words_between(offset, offset)[0]) - 1)

    def span_of_words(self, first: int, stop: int, label: str, score: float = 1.0) -> Span:
        start, end = self.words[first][0], self.words[stop - 1][1]
        return Span(start, end, label, score, self.text[start:end])

    def can_judge(self, span: Span) -> bool:
        """Whether the labels say if a predicted span is right: they name it, or are complete where it lies."""
        coverage = self.coverage
        is_open = any(span.overlaps(*gap) for gap in coverage.open_ranges) or any(
            span.overlaps(doubt.start, doubt.end) for doubt in coverage.doubtful if doubt.label == span.label
        )
        if coverage.has_all(span.label) and not is_open:
            return True
        return any(span.key == named.key for named in (*self.entities, *coverage.rejected))

    def line_at(self, offset: int) -> int:
        """The line of the source file on which a character of the text stands."""
        if not self.word_lines:
            return self.line
        return self.word_lines[min(self.words_between(offset, offset)[0], len(self.word_lines) - 1)]

    def place_at(self, offset: int) -> Place:
        if self.text_source:
            return Place(self.text_source, self.line + self.text.count("\n", 0, offset))
        return Place(self.source, self.line_at(offset), self.record)

    def place_of(self, span: Span) -> Place:
        """Where a gold span is written, or else where its text is."""
        written = self.span_places.get(span.key)
        return Place(self.source, *written) if written else self.place_at(span.start)

    def _repr_html_(self) -> str:
        return highlighted(self.text, self.entities, Palette(span.label for span in self.entities))

    def displaced_fields(self) -> set[str]:
        """Those that `to_dict` renames."""
        ours = {"text": self.fields.get("text") not in (None, self.text), "entities": True}
        ours |= {"candidates": self.candidates is not None, "readings": self.readings is not None}
        return {name for name, is_written in ours.items() if is_written and name in self.fields}

    def to_dict(self) -> dict[str, Any]:
        """The record that `predict --format jsonl` writes."""
        record: dict[str, Any] = {"text": self.text, "entities": [span.to_dict() for span in self.entities]}
        if self.is_unanswered:
            record["entities"] = None
        elif UNANSWERED in self.fields and self.unlabelled:
            record["unlabelled"] = self.unlabelled
        if self.candidates is not None:
            record["candidates"] = [span.to_dict() for span in self.candidates]
        if self.readings is not None:
            record["readings"] = [
                {
                    "probability": reading.probability,
                    "entities": [span.to_dict() for span in reading.entities],
                }
                for reading in self.readings
            ]
        return beside(self.fields, record)
