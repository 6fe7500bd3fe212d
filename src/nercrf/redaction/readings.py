"""The model's readings of a text, and which of the spans in them may tell of a person."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from nercrf.core.span import Span, SpanIndex
from nercrf.redaction.recasing import Recaser
from nercrf.redaction.recognizers.code import code_stretches
from nercrf.redaction.suspects import Suspects, cut_at_breaks
from nercrf.text.cues import kind_of, phrases
from nercrf.text.names import folded_words
from nercrf.text.people import is_person

SURE = 0.5
"""The least score of a name whose setting makes it doubtful, as a second reading or a heading does."""
_WORD, _CAPITAL = regex.compile(r"[\p{L}\p{M}\p{N}]+"), regex.compile(r"\b\p{Lu}")
_VALUE_FOLLOWS = re.compile(r"\.?:|\.? [+(\d]")
_ARTICLE = re.compile(r"\b[Tt]he\s+$")
_COURTESIES = frozenset((*phrases("greeting"), *phrases("farewells")))
Found = tuple[list[Span], list[Span]]
"""The names, and their fringes."""
_LAWS = frozenset(phrases("laws"))
_NATIONALITY_ENDINGS = ("an", "ans", "ish", "ese", "ch", "ek", "ss", "i", "ic")
_Words = Sequence[regex.Match[str]]


class Reading(NamedTuple):
    """Of a whole text, or of the sentence at `start` with the usual capitals."""

    suspects: Suspects
    start: int = 0
    is_recased: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.suspects.document.text)

    def placed(self, text: str, span: Span) -> Span:
        """With the offsets and the spelling of the whole text."""
        if not self.is_recased:
            return span
        capital = _CAPITAL.search(span.text)
        return span.at(text, self.start + span.start + (capital.start() if capital else 0), self.start + span.end)


def _is_name_of_a_field(text: str, span: Span) -> bool:
    """Such as IBAN, or the "Tel." before a number."""
    is_set_off = (span.label in ("ORG", "MISC") and span.text.isupper()) or _VALUE_FOLLOWS.match(text, span.end)
    return bool(is_set_off and kind_of(span.text))


class Judge:
    def __init__(self, recaser: Recaser, *, wants_titles: bool, reads_any_case: bool) -> None:
        """With `wants_titles`, the title of a law or a work goes whole."""
        self._recaser, self._wants_titles, self._reads_any_case = recaser, wants_titles, reads_any_case

    def _rare(self, words: _Words) -> _Words:
        capitalised = (word for word in words if word[0].isalpha() and not word[0].islower())
        return [word for word in capitalised if self._recaser.may_be_name(word[0])]

    def _is_plain(self, words: _Words) -> bool:
        return not self._rare(words) and not any(word[0].isupper() for word in words)

    def _is_title_of_a_work(self, span: Span, words: _Words) -> bool:
        is_a_law = (
            span.label == "ORG" and len(words) > 1 and not _LAWS.isdisjoint((words[0][0].lower(), words[-1][0].lower()))
        )
        if self._wants_titles or not (is_a_law or span.label == "MISC"):
            return False
        # Without capitals, a vocabulary takes "German" for as ordinary as "Treaty".
        if len(words) == 1 and not self._recaser.knows_capitals and span.text.endswith(_NATIONALITY_ENDINGS):
            return False
        return self._is_plain(words) or (len(words) > 2 and 2 * len(self._rare(words)) < len(words))

    def _is_an_office(self, text: str, span: Span, words: _Words) -> bool:
        """Such as "the Court"."""
        if span.label != "ORG" or len(words) > 1:
            return False
        start = words[0].start()
        return self._is_plain(words) and _ARTICLE.search(text, max(0, start - 6), start) is not None

    def _without_courtesies(self, text: str, words: _Words) -> _Words:
        """Of a person's name: not the "Hi" before it, nor a plain word that opens the line after a full name."""
        while words[1:] and words[0][0].casefold() in _COURTESIES:
            words = words[1:]
        if words[2:] and "\n" in text[words[-2].end() : words[-1].start()] and self._recaser.is_ordinary(words[-1][0]):
            return words[:-1]
        return words

    def telling(self, text: str, span: Span) -> list[Span]:
        """What of a model's span may tell of a person."""
        words: _Words = list(_WORD.finditer(text, span.start, span.end))
        if words[1:] and words[0][0] == "the":
            words = words[1:]
        if not words or _is_name_of_a_field(text, span) or self._is_an_office(text, span, words):
            return []
        if self._is_title_of_a_work(span, words):
            return [span.at(text, *word.span()) for word in self._rare(words)]
        kept = self._without_courtesies(text, words) if is_person(span.label) else words
        if len(kept) == 1 and kept[0][0].casefold() in _COURTESIES and span.score < SURE:
            return []
        ends_in_a_mark = kept[-1] is words[-1] and text[span.end - 1] in ".)"
        return [span.at(text, kept[0].start(), span.end if ends_in_a_mark else kept[-1].end())]

    def _is_shouted(self, span: Span, recased: SpanIndex) -> bool:
        """There the model takes ordinary words for names, and the second reading knows better."""
        is_read_again = span.text.isupper() and recased.overlapping(span.start, span.end)
        return bool(is_read_again) and any(map(self._recaser.is_ordinary, folded_words(span.text)))

    def _is_merely_rare(self, span: Span) -> bool:
        """A model that has met names in any letter case has some doubt about every rare word."""
        if span.score >= SURE:
            return False
        words = _WORD.findall(span.text)
        return span.text.islower() or span.text.isupper() or all(map(self._recaser.is_ordinary, words))

    def names_in(self, text: str, readings: Sequence[Reading], min_score: float) -> Found:
        found = [(reading, *reading.suspects.found(min_score)) for reading in readings]
        if not any(names for _, names, _ in found):
            return [], []
        recased = SpanIndex(Span(reading.start, reading.end, "") for reading in readings if reading.is_recased)
        code = SpanIndex(Span(start, end, "") for start, end in code_stretches(text))

        def is_believed(reading: Reading, span: Span) -> bool:
            if code.overlapping(span.start, span.end):
                is_identifier = span.label in ("ORG", "MISC") or text.startswith((".", "(", "["), span.end)
                return span.score >= SURE and not (reading.is_recased or is_identifier)
            if reading.is_recased:  # That gives capitals to words that are merely rare.
                return span.score >= SURE and span.label != "MISC"
            return not (self._is_merely_rare(span) if self._reads_any_case else self._is_shouted(span, recased))

        def telling_parts(reading: Reading, spans: Sequence[Span]) -> Iterator[Span]:
            for span in spans:
                if is_believed(reading, placed := reading.placed(text, span)):
                    for part in self.telling(text, placed):
                        yield from cut_at_breaks(text, part, after_full_names=True)

        return (
            [part for reading, names, _ in found for part in telling_parts(reading, names)],
            [part for reading, _, fringes in found for part in telling_parts(reading, fringes)],
        )
