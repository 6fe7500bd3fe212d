"""Finding all that must go from a record: by the model, the recognizers, the patterns, the columns, and repetition."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from stdnum import luhn

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Offsets, Span
from nercrf.files.cells import Cell, Role
from nercrf.privacy.allowed import Allowed
from nercrf.privacy.columns import Columns
from nercrf.privacy.known import NOT_REPEATED, Known
from nercrf.privacy.mentions import Mentions, repeatable
from nercrf.privacy.readings import SURE, Found, Judge, Reading
from nercrf.privacy.recasing import Recaser
from nercrf.privacy.recognizers import RECOGNIZERS, recognized
from nercrf.privacy.recognizers.places import numbered_place
from nercrf.privacy.suspects import cut_at_breaks, joined, read_suspects
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.tagger import Tagger
from nercrf.text.cues import PERSON, kind_of
from nercrf.text.names import Units
from nercrf.text.people import given_names, is_person
from nercrf.text.segment import segmented
from nercrf.text.view import View

_PLACE_TYPES = ("LOC", "LOCATION", "GPE", "FAC")
_LINE, _LETTERS = re.compile(r"[^\n]+"), re.compile(r"[^\W\d_]{2,}")
_JOINING_MARKS = str.maketrans("_-.", "   ")

_recaser_of = lru_cache(maxsize=2)(Recaser)


@dataclass
class Evidence:
    """All that is known of one text. Offsets count in its view."""

    view: View
    values: list[Span]
    """What the patterns and the recognizers found, the most trusted first."""
    readings: list[Reading] = field(default_factory=list)


class Removal(NamedTuple):
    """A stretch of a view, and the name that it is a mention of."""

    stretch: Offsets
    name: Span


Record = Sequence[tuple[Cell, Evidence]]
Earlier = Sequence[Known | Mentions]
"""What has gone from other records, and so goes from these."""


def _chosen_types(known: Sequence[str], asked: Sequence[str] | str | None) -> list[str]:
    if asked is None:
        return list(known)
    spelt = {label.casefold(): label for label in known} | {label: label for label in known}
    names = map(str.strip, asked.split(",") if isinstance(asked, str) else asked)
    types = [spelt.get(name, spelt.get(name.casefold(), name)) for name in names]
    if unknown := [label for label in types or [""] if label not in known]:
        raise NercrfError(f"there is no type {unknown[0]!r} to remove. Choose from: {', '.join(known)}.")
    return types


def _filling_type(text: str, names: Sequence[Span]) -> str | None:
    longest = max(names, key=lambda span: span.end - span.start, default=None)
    return longest.label if longest and longest.score >= SURE and len(longest.text) > len(text) / 2 else None


class Finder:
    def __init__(self, tagger: Tagger, types: Sequence[str] | str | None, allowed: Allowed | None = None) -> None:
        """By default every type is found: the model's, the patterns' and the recognizers'."""
        self._tagger, self._recaser, self._allowed = tagger, _recaser_of(tagger.encoder), allowed or Allowed()
        self.is_ordinary, self._reads_again = self._recaser.is_ordinary, not abilities_of(tagger).reads_any_case
        self._judge = Judge(self._recaser, wants_titles=types is not None, reads_any_case=not self._reads_again)
        self._person = next(filter(is_person, tagger.types), PERSON)
        self.types = _chosen_types(list(dict.fromkeys([*tagger.types, *map(self._own, RECOGNIZERS)])), types)
        self._uses_model = bool(set(self.types) & set(tagger.decoder.tag_set.types))

    def _own(self, label: str) -> str:
        """The model may have another name for people."""
        return self._person if label == PERSON else label

    def _values(self, cell: Cell, text: str) -> list[Span]:
        values = self._tagger.patterns.loose_matches(text) if self._tagger.patterns else []
        values += (
            Span(start, end, self._own(label), 1.0, text[start:end], True) for start, end, label in recognized(text)
        )
        if cell.role is Role.NUMBER:  # Most are amounts, counts and times.
            values = [span for span in values if span.label == "CARD" and luhn.is_valid(span.text)]
        return [span for span in values if span.label in self.types]

    def _may_be_a_full_name(self, heading: str) -> bool:
        words = _LETTERS.findall(heading)
        if len(words) < 2 or kind_of(heading) or all(map(self.is_ordinary, words)):
            return False
        return (" " in heading and not heading.islower()) or words[0].casefold() in given_names()

    def _text_for_the_model(self, cell: Cell, evidence: Evidence) -> str | None:
        text = evidence.view.text
        if not (self._uses_model and _has_letters(text)) or any(span.text == text for span in evidence.values):
            return None
        if cell.role is Role.HEADING and not self._may_be_a_full_name(text):
            return None
        return text if cell.role is Role.TEXT else text.translate(_JOINING_MARKS)

    def _recased_sentences(self, document: Document) -> Iterator[tuple[int, str]]:
        for first, stop in document.sentences() if self._reads_again else ():
            start, end = document.words[first][0], document.words[stop - 1][1]
            for line in _LINE.finditer(document.text, start, end):
                if recased := self._recaser.recased(line[0]):
                    yield line.start(), recased

    def evidence(self, cells: Sequence[Cell], found: dict[tuple[str, Role], Evidence] | None = None) -> list[Evidence]:
        """The model reads each distinct text once. `found` keeps the evidence for later calls."""
        found = {} if found is None else found
        texts, places = list[Document | str](), list[tuple[Evidence, int, bool]]()
        for cell in cells:
            if (cell.text, cell.role) in found:
                continue
            view = View(cell.text)
            evidence = found[cell.text, cell.role] = Evidence(view, self._values(cell, view.text))
            if text := self._text_for_the_model(cell, evidence):
                document = segmented(Document(text), self._tagger.settings.word_rule)
                document.tokenized = True
                texts.append(document)
                places.append((evidence, 0, False))
                for start, sentence in self._recased_sentences(document):
                    texts.append(sentence)
                    places.append((evidence, start, True))
        suspects = read_suspects(self._tagger.decoder.unfiltered, self._tagger.lattices(texts), self.types)
        for (evidence, start, is_recased), read in zip(places, suspects, strict=True):
            evidence.readings.append(Reading(read, start, is_recased))
        return [found[cell.text, cell.role] for cell in cells]

    def _may_go(self, cell: Cell, span: Span) -> bool:
        """Of a model's span. A heading is seldom a name, and the name of a sheet or a file has no context."""
        if cell.role is Role.HEADING:
            return is_person(span.label) and span.score >= SURE and len(_LETTERS.findall(span.text)) > 1
        if cell.role is Role.NAME:
            is_plain = all(map(self.is_ordinary, _LETTERS.findall(span.text)))
            return span.score >= SURE and span.label != "MISC" and not is_plain
        return True

    def _names_in(self, cell: Cell, evidence: Evidence, min_score: float) -> Found:
        text = evidence.view.text
        guessed, fringes = self._judge.names_in(text, evidence.readings, min_score)
        names = [*evidence.values, *(span for span in guessed if self._may_go(cell, span))]
        if "ADDRESS" in self.types and cell.role is Role.TEXT:
            places = [span for span in names if span.label.upper() in _PLACE_TYPES]
            numbered = (stretch for span in places for stretch in numbered_place(text, span.start, span.end))
            names += [Span(start, end, "ADDRESS", 1.0, text[start:end]) for start, end in numbered]
        return names, fringes if cell.role is Role.TEXT else []

    def _with_whole_cell(self, label: str | None, text: str, names: list[Span]) -> list[Span]:
        """`label` is the type of the cell's column."""
        if label is None or (label := self._own(label)) not in self.types or not text.strip():
            return names
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        if is_person(label) and any(span.from_pattern and (span.start, span.end) == (start, end) for span in names):
            return names
        return [Span(start, end, label, 1.0, text[start:end]), *names]

    def _is_repeated_there(self, cell: Cell, mention: Span, name: Span) -> bool:
        """A heading or a number is often the same as a name by chance."""
        if cell.role is Role.NUMBER:
            return mention.text == cell.text and len(mention.text) > 5
        if cell.role is Role.HEADING:
            is_plain = kind_of(cell.text) or all(map(self.is_ordinary, _LETTERS.findall(mention.text)))
            return (is_person(name.label) or mention.text == name.text) and (" " in mention.text or not is_plain)
        return True

    def _repeats(self, cell: Cell, text: str, indexes: Earlier) -> Iterator[Span]:
        units = Units(text) if any(indexes) else None
        for start, end, name in chain.from_iterable(index.matches(units) for index in indexes if index and units):
            if name.label in self.types and self._is_repeated_there(cell, mention := name.at(text, start, end), name):
                yield from cut_at_breaks(text, mention)

    def _joined(self, text: str, names: Iterable[Span], fringes: Sequence[Span]) -> list[Removal]:
        ranked = sorted(names, key=lambda span: not (span.from_pattern or is_person(span.label)))
        allowed = self._allowed.places_in(text)
        return [
            Removal(stretch, name) for stretch, name in joined(text, ranked, fringes) if not allowed.holds(*stretch)
        ]

    def _worth_repeating(self, text: str, names: Iterable[Span]) -> Iterator[Span]:
        allowed = self._allowed.places_in(text)
        return (span for span in names if span.label not in NOT_REPEATED and not allowed.holds(span.start, span.end))

    def repeated(self, cell: Cell, view: View, earlier: Earlier) -> list[Removal]:
        """Only what has gone elsewhere, with no model."""
        return self._joined(view.text, self._repeats(cell, view.text, earlier), ())

    def removals(
        self,
        records: Sequence[Record],
        min_score: float,
        columns: Columns | None = None,
        known: Known | None = None,
        people: Mentions | None = None,
    ) -> Iterator[list[list[Removal]]]:
        """For each record, those of each cell. A name that is found in one cell goes from the others.

        `known` learns the names of all the records, and they go from each. So do `people`.
        """
        columns = columns or Columns()
        found = [[self._names_in(cell, evidence, min_score) for cell, evidence in record] for record in records]
        for (cell, evidence), (names, _) in zip(chain(*records), chain(*found), strict=True):
            columns.note(cell, _filling_type(evidence.view.text, names))
        by_record = [list[Span]() for _ in records]
        for record, spans, names_of_record in zip(records, found, by_record, strict=True):
            for (cell, evidence), (names, _) in zip(record, spans, strict=True):
                names[:] = self._with_whole_cell(columns.label_of(cell), evidence.view.text, names)
                names_of_record += self._worth_repeating(evidence.view.text, names) if names else ()
        if known is not None:
            known.learn(chain(*by_record))
        earlier = [index for index in (known, people) if index is not None]
        return (
            self._of_record(record, spans, [self._mentions(record, names_of_record), *earlier])
            for record, spans, names_of_record in zip(records, found, by_record, strict=True)
        )

    def _mentions(self, record: Record, names: Sequence[Span]) -> Mentions:
        return Mentions(repeatable(names, [evidence.view.text for _, evidence in record]), self.is_ordinary)

    def _of_record(self, record: Record, found: Sequence[Found], indexes: Earlier) -> list[list[Removal]]:
        return [
            self._joined(evidence.view.text, [*names, *self._repeats(cell, evidence.view.text, indexes)], fringes)
            for (cell, evidence), (names, fringes) in zip(record, found, strict=True)
        ]


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
