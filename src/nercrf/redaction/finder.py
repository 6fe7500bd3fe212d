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
from nercrf.redaction.allowed import Allowed
from nercrf.redaction.columns import Columns
from nercrf.redaction.headings import is_known
from nercrf.redaction.known import NOT_REPEATED, Known
from nercrf.redaction.mentions import Mentions, repeatable
from nercrf.redaction.readings import SURE, Judge, Reading
from nercrf.redaction.recasing import Recaser
from nercrf.redaction.recognizers import RECOGNIZERS, recognized
from nercrf.redaction.recognizers.places import numbered_place
from nercrf.redaction.suspects import cut_at_breaks, joined, read_suspects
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

_NAMING = (Role.HEADING, Role.KEYWORD)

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


class Sighted(NamedTuple):
    """What one cell shows by itself, with the offsets of its view.

    Attributes:
        fringes: Doubtful words beside a name, which go with it.
        doubts: The likeliest names among what stays, if a review wants them.
    """

    names: list[Span]
    fringes: list[Span]
    doubts: Sequence[Span] = ()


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

    def _values(self, cell: Cell, view: View) -> list[Span]:
        text = view.text
        values = self._tagger.patterns.loose_matches(text) if self._tagger.patterns else []
        for start, end, label in recognized(text, view.tags()):
            values.append(Span(start, end, self._own(label), 1.0, text[start:end], True))
        if cell.role is Role.CONSTANT:  # Most are factors.
            values = [span for span in values if span.label == "CARD" and luhn.is_valid(span.text)]
        return [span for span in values if span.label in self.types]

    def _may_be_a_full_name(self, heading: str) -> bool:
        words = _LETTERS.findall(heading)
        if len(words) < 2 or kind_of(heading) or all(map(self.is_ordinary, words)):
            return False
        return (" " in heading and not heading.islower()) or words[0].casefold() in given_names()

    def _may_be_a_name(self, heading: str) -> bool:
        """A key or a column may be called after one person or place."""
        words = _LETTERS.findall(heading)
        return not is_known(heading) and any(word.istitle() and not self.is_ordinary(word) for word in words)

    def _text_for_the_model(self, cell: Cell, evidence: Evidence) -> str | None:
        text = evidence.view.text
        if not (self._uses_model and _has_letters(text)) or any(span.text == text for span in evidence.values):
            return None
        if cell.role in _NAMING and not self._may_be_a_full_name(text):
            return text if cell.role is Role.HEADING and self._may_be_a_name(text) else None
        return text if cell.role is Role.TEXT else text.translate(_JOINING_MARKS)

    def _recased_sentences(self, document: Document) -> Iterator[tuple[int, str]]:
        for first, stop in document.sentences() if self._reads_again else ():
            start, end = document.words[first][0], document.words[stop - 1][1]
            for line in _LINE.finditer(document.text, start, end):
                if recased := self._recaser.recased(line[0]):
                    yield line.start(), recased

    def evidence(self, cells: Sequence[Cell]) -> list[Evidence]:
        """The model reads each distinct text once."""
        found: dict[tuple[str, Role], Evidence] = {}
        texts, places = list[Document | str](), list[tuple[Evidence, int, bool]]()
        for cell in cells:
            if (cell.text, cell.role) in found:
                continue
            view = View(cell.text)
            evidence = found[cell.text, cell.role] = Evidence(view, self._values(cell, view))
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
        if cell.role in _NAMING:
            is_full_name = is_person(span.label) and len(_LETTERS.findall(span.text)) > 1
            is_of_a_name = is_person(span.label) or span.label.upper() in _PLACE_TYPES
            is_plainly_one = cell.role is Role.HEADING and is_of_a_name and self._may_be_a_name(span.text)
            return span.score >= SURE and (is_full_name or is_plainly_one)
        if cell.role is Role.NAME:
            is_plain = all(map(self.is_ordinary, _LETTERS.findall(span.text)))
            return span.score >= SURE and span.label != "MISC" and not is_plain
        return True

    def _names_in(self, cell: Cell, evidence: Evidence, min_score: float) -> Sighted:
        text = evidence.view.text
        guessed, fringes = self._judge.names_in(text, evidence.readings, min_score)
        names = [*evidence.values, *(span for span in guessed if self._may_go(cell, span))]
        if "ADDRESS" in self.types and cell.role is Role.TEXT:
            places = [span for span in names if span.label.upper() in _PLACE_TYPES]
            numbered = (stretch for span in places for stretch in numbered_place(text, span.start, span.end))
            names += [Span(start, end, "ADDRESS", 1.0, text[start:end]) for start, end in numbered]
        return Sighted(names, fringes if cell.role is Role.TEXT else [])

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
        if cell.role is Role.CONSTANT:
            return mention.text == cell.text and len(mention.text) > 5
        if cell.role in _NAMING:
            is_plain = is_known(cell.text) or all(map(self.is_ordinary, _LETTERS.findall(mention.text)))
            return (is_person(name.label) or mention.text == name.text) and (" " in mention.text or not is_plain)
        return True

    def _repeats(self, cell: Cell, text: str, indexes: Earlier) -> Iterator[Span]:
        units = Units(text) if any(indexes) else None
        for start, end, name in chain.from_iterable(index.matches(units) for index in indexes if index and units):
            if name.label in self.types and self._is_repeated_there(cell, mention := name.at(text, start, end), name):
                yield from cut_at_breaks(text, mention, after_full_names=True)

    def _joined(self, text: str, names: Iterable[Span], fringes: Sequence[Span]) -> list[Removal]:
        ranked = sorted(names, key=lambda span: not (span.from_pattern or is_person(span.label)))
        allowed = self._allowed.places_in(text)
        return [
            Removal(stretch, name) for stretch, name in joined(text, ranked, fringes) if not allowed.holds(*stretch)
        ]

    def worth_repeating(self, text: str, names: Sequence[Span]) -> Iterator[Span]:
        allowed = self._allowed.places_in(text if names else "")
        return (span for span in names if span.label not in NOT_REPEATED and not allowed.holds(span.start, span.end))

    def repeated(self, cell: Cell, view: View, earlier: Earlier) -> list[Removal]:
        """Only what has gone elsewhere, with no model."""
        return self._joined(view.text, self._repeats(cell, view.text, earlier), ())

    def sighted(
        self, cells: Sequence[Cell], evidence: Sequence[Evidence], min_score: float, columns: Columns
    ) -> list[Sighted]:
        """`columns` learns from all of the cells before it judges any."""
        found = [self._names_in(cell, known, min_score) for cell, known in zip(cells, evidence, strict=True)]
        texts = [known.view.text for known in evidence]
        for cell, text, (names, _, _) in zip(cells, texts, found, strict=True):
            columns.note(cell, _filling_type(text, names))
        return [
            Sighted(self._with_whole_cell(columns.label_of(cell), text, names), fringes)
            for cell, text, (names, fringes, _) in zip(cells, texts, found, strict=True)
        ]

    def removals(
        self, record: Sequence[Cell], texts: Sequence[str], sighted: Sequence[Sighted], earlier: Earlier = ()
    ) -> list[list[Removal]]:
        """For each cell, whose view has that text. A name that is found in one cell goes from the others."""
        names = [
            name for text, one in zip(texts, sighted, strict=True) for name in self.worth_repeating(text, one.names)
        ]
        repeated = repeatable(names, texts) if names else ()
        indexes = [Mentions(repeated, self.is_ordinary), *earlier] if repeated else earlier
        return [
            self._joined(text, [*one.names, *self._repeats(cell, text, indexes)], one.fringes)
            for cell, text, one in zip(record, texts, sighted, strict=True)
        ]


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
