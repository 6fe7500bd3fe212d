"""Finding all that must go from a record: by the model, the recognizers, the patterns, the columns, and repetition."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING

import regex
from stdnum import luhn

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Offsets, Span, SpanIndex
from nercrf.corpus.patterns import PERSONAL, read_patterns
from nercrf.privacy.columns import PERSON, Columns, kind_of
from nercrf.privacy.mentions import Mentions, is_person
from nercrf.privacy.recasing import Recaser
from nercrf.privacy.recognizers import RECOGNIZERS
from nercrf.privacy.recognizers.fields import named_values
from nercrf.privacy.recognizers.numbers import has_unit
from nercrf.privacy.recognizers.people import people
from nercrf.privacy.recognizers.places import numbered_place
from nercrf.privacy.suspects import Suspects, cut_at_breaks, joined, read_suspects
from nercrf.privacy.view import View
from nercrf.text.names import folded_words
from nercrf.text.patterns import Patterns
from nercrf.text.segment import segmented
from nercrf.texts.cells import Cell

if TYPE_CHECKING:
    from nercrf.tagging.tagger import Tagger

# A second reading gives capitals to words that are merely rare, and a header is seldom a name.
_LEAST_SCORE_OF_A_GUESS = 0.5
_NOT_REPEATED = ("DATE", "AGE")
_PLACE_TYPES = ("LOC", "LOCATION", "GPE", "FAC")
_WORD, _ARTICLE = regex.compile(r"[\p{L}\p{M}\p{N}]+"), re.compile(r"\b[Tt]he\s+$")
_LINE, _CAPITAL = re.compile(r"[^\n]+"), regex.compile(r"\b\p{Lu}")


_recaser_of = lru_cache(maxsize=2)(Recaser)


@cache
def _shipped_patterns() -> Patterns:
    return read_patterns(PERSONAL)


@dataclass
class Evidence:
    """All that is known of one text. Offsets count in its view."""

    view: View
    values: list[Span]
    """What the patterns and the recognizers found, the most trusted first."""
    readings: list[tuple[int, Suspects]] = field(default_factory=list)
    """The model's, each after where it starts: of the whole text, and then of each sentence that was recased."""


Removal = tuple[Offsets, Span]
"""A stretch of a view, and the name that it is a mention of."""


class Finder:
    def __init__(self, tagger: "Tagger", types: Sequence[str] | str | None) -> None:
        """By default every type is found: the model's, the patterns' and the recognizers'."""
        self._tagger, self._recaser = tagger, _recaser_of(tagger.encoder)
        self._person = next(filter(is_person, tagger.types), PERSON)
        known = list(dict.fromkeys([*tagger.types, self._person, *_shipped_patterns().types, *RECOGNIZERS]))
        asked = known if types is None else types.split(",") if isinstance(types, str) else types
        spelt = {label.casefold(): label for label in known} | {label: label for label in known}
        self.types = [spelt.get(name, spelt.get(name.casefold(), name)) for name in map(str.strip, asked)]
        if unknown := [label for label in self.types or [""] if label not in known]:
            raise NercrfError(f"there is no type {unknown[0]!r} to remove. Choose from: {', '.join(known)}.")
        self._uses_model = bool(set(self.types) & set(tagger.decoder.tag_set.types))
        self._columns, self._wants_titles = Columns(), types is not None

    def _values(self, cell: Cell, text: str) -> list[Span]:
        listed = self._tagger.patterns.loose_matches(text) if self._tagger.patterns else []
        recognized = [
            Span(start, end, label, 1.0, text[start:end], from_pattern=True)
            for label, recognizer in (*RECOGNIZERS.items(), (self._person, people))
            for start, end in recognizer(text)
        ]
        shipped = _shipped_patterns().loose_matches(text)
        # A checksum or a word such as "passport" says more than a phone number's shape does.
        shipped, phones = ([span for span in shipped if (span.label == "PHONE") == side] for side in (False, True))
        values = [*listed, *shipped, *(span for span in recognized if span.label != "CODE")]
        values += (span for span in phones if not has_unit(text, span.start, span.end))
        values += (span for span in recognized if span.label == "CODE")
        named = ((start, end, self._person if label == PERSON else label) for start, end, label in named_values(text))
        values += (Span(start, end, label, 1.0, text[start:end], from_pattern=True) for start, end, label in named)
        if cell.is_number:  # Most are amounts, counts and times.
            values = [span for span in values if span.label == "CARD" and luhn.is_valid(span.text)]
        return [span for span in values if span.label in self.types]

    def _second_readings(self, document: Document) -> Iterator[tuple[int, str]]:
        for first, stop in document.sentences():
            start, end = document.words[first][0], document.words[stop - 1][1]
            for line in _LINE.finditer(document.text, start, end):
                if recased := self._recaser.recased(line[0]):
                    yield line.start(), recased

    def evidence(self, cells: Sequence[Cell]) -> list[Evidence]:
        """The model reads each distinct text once."""
        found, texts = dict[tuple[str, bool], Evidence](), list[tuple[Evidence, int, Document | str]]()
        for cell in cells:
            if (cell.text, cell.is_number) not in found:
                view = View(cell.text)
                evidence = found[cell.text, cell.is_number] = Evidence(view, self._values(cell, view.text))
                is_one_value = any(span.text == view.text for span in evidence.values)
                if self._uses_model and not is_one_value and any(map(str.isalpha, view.text)):
                    document = segmented(Document(view.text), self._tagger.settings.word_rule)
                    texts.append((evidence, 0, replace(document, tokenized=True)))
                    texts += ((evidence, *reading) for reading in self._second_readings(document))
        lattices = self._tagger.lattices(text for *_, text in texts)
        for (evidence, start, _), suspects in zip(
            texts, read_suspects(self._tagger.decoder, lattices, self.types), strict=True
        ):
            evidence.readings.append((start, suspects))
        return [found[cell.text, cell.is_number] for cell in cells]

    def _telling(self, text: str, span: Span) -> Iterator[Span]:
        """What of a model's span may tell of a person: not "the Court", nor the plain words in the title of a law."""
        words = list(_WORD.finditer(text, span.start, span.end))
        if not words or (span.label in ("ORG", "MISC") and span.text.isupper() and kind_of(span.text)):
            return
        rare = [
            word for word in words if word[0].isalpha() and not word[0].islower() and self._recaser.may_be_name(word[0])
        ]
        is_plain = all(word[0].isdecimal() or not (word[0].isupper() or word in rare) for word in words)
        follows_the = _ARTICLE.search(text, max(0, span.start - 6), span.start)
        if span.label == "MISC" and (is_plain or (words[2:] and 2 * len(rare) < len(words))) and not self._wants_titles:
            yield from (replace(span, start=word.start(), end=word.end(), text=word[0]) for word in rare)
        elif not (span.label == "ORG" and is_plain and follows_the and len(words) == 1):
            end = span.end if text[span.end - 1] in ".)" else words[-1].end()
            yield replace(span, start=words[0].start(), end=end, text=text[words[0].start() : end])

    def names_in(self, evidence: Evidence, min_score: float) -> tuple[list[Span], list[Span]]:
        """The names and their fringes."""
        names, fringes, text = list(evidence.values), list[Span](), evidence.view.text
        recased = SpanIndex(
            Span(start, start + len(reading.document.text), "") for start, reading in evidence.readings[1:]
        )
        for number, (start, reading) in enumerate(evidence.readings):
            for kept, spans in zip((names, fringes), reading.found(min_score), strict=True):
                for span in spans:
                    capital = _CAPITAL.search(span.text) if number else None
                    first, stop = start + span.start + (capital.start() if capital else 0), start + span.end
                    span = replace(span, start=first, end=stop, text=text[first:stop])
                    if number:
                        is_wanted = span.score >= _LEAST_SCORE_OF_A_GUESS and span.label != "MISC"
                    else:  # In shouting, the model takes ordinary words for names.
                        is_shouted = span.text.isupper() and recased.overlapping(span.start, span.end)
                        is_wanted = not (is_shouted and any(map(self._recaser.is_ordinary, folded_words(span.text))))
                    kept += self._telling(text, span) if is_wanted else ()
        if "ADDRESS" in self.types:
            places = [span for span in names if span.label.upper() in _PLACE_TYPES]
            numbered = (stretch for span in places for stretch in numbered_place(text, span.start, span.end))
            names += [Span(start, end, "ADDRESS", 1.0, text[start:end]) for start, end in numbered]
        return names, fringes

    def _with_column(self, cell: Cell, text: str, names: list[Span]) -> list[Span]:
        if cell.is_heading:
            return [
                span
                for span in names
                if span.from_pattern
                or (
                    is_person(span.label)
                    and span.score >= _LEAST_SCORE_OF_A_GUESS
                    and " " in span.text
                    and not kind_of(text)
                )
            ]
        label = self._columns.label_of(cell)
        label = self._person if label == PERSON else label
        if label not in self.types or not text.strip():
            return names
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        if any(span.from_pattern and (span.start, span.end) == (start, end) and is_person(label) for span in names):
            return names
        return [Span(start, end, str(label), 1.0, text[start:end]), *names]

    def removals(
        self, records: Sequence[Sequence[tuple[Cell, Evidence]]], min_score: float, known: Mentions | None = None
    ) -> Iterator[list[list[Removal]]]:
        """For each record, those of each cell. A name that is found in one cell goes from the others, as `known` do."""
        found = [[self.names_in(evidence, min_score) for _, evidence in record] for record in records]
        for (cell, evidence), (names, _) in zip(chain(*records), chain(*found), strict=True):
            longest = max(names, key=lambda span: span.end - span.start, default=None)
            is_filled = (
                longest and longest.score >= _LEAST_SCORE_OF_A_GUESS and len(longest.text) > len(evidence.view.text) / 2
            )
            self._columns.note(cell, longest.label if longest and is_filled else None)
        for record, spans in zip(records, found, strict=True):
            texts = [evidence.view.text for _, evidence in record]
            named = [
                self._with_column(cell, text, names)
                for (cell, _), text, (names, _) in zip(record, texts, spans, strict=True)
            ]
            mentions = Mentions(
                (span for span in chain(*named) if span.label not in _NOT_REPEATED), self._recaser.is_ordinary
            )
            indexes = [mentions, known] if known and self._person in self.types else [mentions]
            removals = []
            for (cell, _), text, names, (_, fringes) in zip(record, texts, named, spans, strict=True):
                again = [part for index in indexes for span in index.find(text) for part in cut_at_breaks(text, span)]
                again = [span for span in again if is_person(span.label) or not (cell.is_heading or cell.is_number)]
                ranked = sorted([*names, *again], key=lambda span: not (span.from_pattern or is_person(span.label)))
                removals.append(joined(text, ranked, () if cell.is_heading else fringes))
            yield removals
