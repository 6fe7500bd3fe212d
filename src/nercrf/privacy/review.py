"""What a run removed and what it nearly did, for a person to check."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nercrf.core.files import atomic_path
from nercrf.core.markup import Palette
from nercrf.core.span import Offsets, Span
from nercrf.pages.rendering import pages
from nercrf.privacy.finder import Evidence, Removal
from nercrf.privacy.mentions import IsOrdinary
from nercrf.privacy.suspects import Suspects

_LEAST_SCORE_OF_A_DOUBT, _MOST_DOUBTS = 1e-4, 300
_MOST_CONTEXTS, _CONTEXT_CHARACTERS = 3, 60


@dataclass
class Entry:
    """One distinct phrase. Each context is its place, and the text before it, of it and after it."""

    text: str
    label: str
    score: float
    count: int = 0
    contexts: list[tuple[str, str, str, str]] = field(default_factory=list)

    def note(self, span: Span, text: str, place: str) -> None:
        self.count += 1
        if len(self.contexts) < _MOST_CONTEXTS:
            start, end = max(0, span.start - _CONTEXT_CHARACTERS), span.end + _CONTEXT_CHARACTERS
            before, after = text[start : span.start], text[span.end : end]
            before = "…" + before.split(" ", 1)[-1] if start else before
            after = after.rsplit(" ", 1)[0] + "…" if end < len(text) else after
            self.contexts.append((place, before, span.text, after))


def _entry_for(entries: dict[str, Entry], span: Span) -> Entry:
    phrase = " ".join(span.text.split())
    entry = entries.setdefault(phrase.casefold(), Entry(phrase, span.label, span.score))
    entry.score = max(entry.score, span.score)
    return entry


def _unlike_names(suspects: Suspects, is_ordinary: IsOrdinary) -> Iterator[Offsets]:
    """Marks, numbers, and ordinary words that have no capital or that only open a sentence."""
    document, openings = suspects.document, set(suspects.document.sentence_starts)
    for index in np.flatnonzero(suspects.scores >= _LEAST_SCORE_OF_A_DOUBT).tolist():
        word = document.text[slice(*document.words[index])]
        if not word[0].isalpha() or ((word.islower() or index in openings) and is_ordinary(word)):
            yield index, index + 1


class Review:
    def __init__(self) -> None:
        self.place = ""
        """The file that is being read."""
        self._removed, self._stayed = dict[str, Entry](), dict[str, Entry]()

    def note(self, cell_place: str, evidence: Evidence, removals: Sequence[Removal], is_ordinary: IsOrdinary) -> None:
        text, place = evidence.view.text, ", ".join(filter(None, (self.place, cell_place)))
        gone = [name.at(text, *stretch) for stretch, name in removals]
        for span in gone:
            _entry_for(self._removed, span).note(span, text, place)
        for reading in evidence.readings[:1]:
            suspects = reading.suspects
            taken = [suspects.document.words_between(span.start, span.end) for span in gone]
            for span in suspects.runs_above(_LEAST_SCORE_OF_A_DOUBT, [*taken, *_unlike_names(suspects, is_ordinary)]):
                _entry_for(self._stayed, span).note(span.at(text, span.start, span.end), text, place)
        if len(self._stayed) > 10 * _MOST_DOUBTS:
            self._stayed = {entry.text.casefold(): entry for entry in self._likeliest_that_stayed()}

    def _likeliest_that_stayed(self) -> list[Entry]:
        return heapq.nlargest(_MOST_DOUBTS, self._stayed.values(), key=lambda entry: entry.score)

    def write(self, path: Path, allowed: Sequence[str], types: Iterable[str], counts: Counter[str]) -> None:
        """It holds what was removed, so only its owner may read it."""
        removed = sorted(self._removed.values(), key=lambda entry: (entry.score, -entry.count))
        known = {phrase.casefold() for phrase in allowed}
        stayed = [entry for entry in self._likeliest_that_stayed() if entry.text.casefold() not in known]
        colours = {label: str(colour) for label, colour in Palette(types).items()}
        data = {
            "removed": list(map(vars, removed)),
            "stayed": list(map(vars, stayed)),
            "allowed": allowed,
            "colours": colours,
        }
        template = pages().get_template("review.html")
        page = template.generate(title="Review of a redaction", data=data, counts=counts.most_common())
        with atomic_path(path, is_private=True) as staged, staged.open("w", encoding="utf-8") as file:
            file.writelines(page)
