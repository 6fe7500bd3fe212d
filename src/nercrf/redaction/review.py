"""What a run removed and what it nearly did, for a person to check."""

import heapq
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nercrf.core.files import atomic_path
from nercrf.core.markup import Palette
from nercrf.core.span import Offsets, Span, SpanIndex
from nercrf.files.cells import Cell, Role
from nercrf.pages.rendering import pages
from nercrf.redaction.finder import Evidence, Removal, Sighted
from nercrf.redaction.mentions import IsOrdinary
from nercrf.redaction.suspects import Suspects
from nercrf.text.names import Names, units_of
from nercrf.text.patterns import MAX_NAME_UNITS

_LEAST_SCORE_OF_A_DOUBT, _MOST_DOUBTS = 1e-4, 300
_MOST_CONTEXTS, _CONTEXT_CHARACTERS = 3, 60


@dataclass
class Entry:
    """One distinct phrase. Each context is its place, and the text before it, of it and after it."""

    text: str
    label: str
    score: float
    count: int = 0
    otherwise: int = 0
    """How often one that was removed stayed, or one that stayed was removed."""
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


def doubts_in(evidence: Evidence, names: Sequence[Span], is_ordinary: IsOrdinary) -> list[Span]:
    if not evidence.readings:
        return []
    suspects = evidence.readings[0].suspects
    taken = [suspects.document.words_between(span.start, span.end) for span in names]
    runs = suspects.runs_above(_LEAST_SCORE_OF_A_DOUBT, [*taken, *_unlike_names(suspects, is_ordinary)])
    return [span.at(evidence.view.text, span.start, span.end) for span in runs]


class Review:
    def __init__(self) -> None:
        self._removed: dict[str, Entry] = {}
        self._stayed: dict[str, Entry] = {}
        self._watched = Names[Span]()
        self._file = ""
        self._records = 0

    def begin(self, file: str) -> None:
        self._file = file
        self._records = 0

    def watch(self, names: Iterable[Span]) -> None:
        """These go somewhere, so wherever else they stay, in any letter case, that is told."""
        for span in names:
            if len(units := units_of(span.text)) <= MAX_NAME_UNITS and len(span.text) > 2:
                self._watched.add(units, (None,) * len(units), span)

    def _place_of(self, cell: Cell) -> str:
        parts = [f"{name} {value}" for name, value in cell.shown.place.items()] if cell.shown else []
        if cell.spot and cell.spot.heading is None:
            parts.append(f"row {cell.spot.row}")
        elif not cell.shown and (cell.spot or self._records > 1):
            parts.append(f"record {self._records}")
        return ", ".join(filter(None, [self._file, *parts, cell.label or ".".join(cell.column)]))

    def note(
        self,
        record: Sequence[Cell],
        texts: Sequence[str],
        sighted: Sequence[Sighted],
        removals: Sequence[Sequence[Removal]],
    ) -> None:
        self._records += 1
        for cell, text, seen, removed in zip(record, texts, sighted, removals, strict=True):
            place = self._place_of(cell)
            gone = [name.at(text, *stretch) for stretch, name in removed]
            for span in gone:
                _entry_for(self._removed, span).note(span, text, place)
            found = self._watched.find(text) if cell.role is Role.TEXT else ()
            elsewhere = [name.at(text, start, end) for start, end, name in found]
            index = SpanIndex(gone)
            staying = {(span.start, span.end): span for span in (*seen.doubts, *elsewhere)}
            for (start, end), span in staying.items():
                if not index.overlapping(start, end):
                    _entry_for(self._stayed, span).note(span, text, place)
        if len(self._stayed) > 10 * _MOST_DOUBTS:
            self._stayed = {entry.text.casefold(): entry for entry in self._likeliest_that_stayed()}

    def _likeliest_that_stayed(self) -> list[Entry]:
        return heapq.nlargest(_MOST_DOUBTS, self._stayed.values(), key=lambda entry: entry.score)

    def write(
        self, path: Path, allowed: Sequence[str], patterns: Sequence[object], types: Sequence[str], counts: Counter[str]
    ) -> None:
        """It holds what was removed, so only its owner may read it."""
        for phrase in self._removed.keys() & self._stayed.keys():
            self._removed[phrase].otherwise = self._stayed[phrase].count
            self._stayed[phrase].otherwise = self._removed[phrase].count
        removed = sorted(self._removed.values(), key=lambda entry: (entry.score, -entry.count))
        known = {phrase.casefold() for phrase in allowed}
        stayed = [entry for entry in self._likeliest_that_stayed() if entry.text.casefold() not in known]
        colours = {label: str(colour) for label, colour in Palette(types).items()}
        data = {
            "removed": list(map(vars, removed)),
            "stayed": list(map(vars, stayed)),
            "allowed": allowed,
            "patterns": patterns,
            "run": uuid.uuid4().hex,
            "colours": colours,
        }
        template = pages("nercrf.redaction").get_template("review.html")
        page = template.generate(title="Review of a redaction", data=data, counts=counts.most_common(), types=types)
        with atomic_path(path, is_private=True) as staged, staged.open("w", encoding="utf-8") as file:
            file.writelines(page)
