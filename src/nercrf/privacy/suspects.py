"""What may have to go from a text. What leaks is a word, so each word is judged, whatever its span or type may be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from nercrf.chain.rows import Floats
from nercrf.core.document import Document
from nercrf.core.span import Offsets, Span
from nercrf.decoding.decoder import Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.privacy.mentions import is_person

_BREAK = re.compile(r"(?<!\s) *[\t\r\n]\s*")
_LATTICES_AT_ONCE = 64


def cut_at_breaks(text: str, span: Span) -> Iterator[Span]:
    """At each tab and empty line, and between lines that both hold a full name. Any other may be wrapping."""
    start = span.start
    for gap in _BREAK.finditer(text, span.start, span.end):
        sides = text[start : gap.start()], _BREAK.split(text[gap.end() : span.end], maxsplit=1)[0]
        is_list = is_person(span.label) and all(" " in side for side in sides)
        if all(sides) and ("\t" in gap[0] or is_list or (gap[0].count("\n") > 1 and not span.from_pattern)):
            yield replace(span, start=start, end=gap.start(), text=sides[0])
            start = gap.end()
    yield replace(span, start=start, text=text[start : span.end])


@dataclass(frozen=True)
class Suspects:
    """One reading of a text, or of a sentence in it, before a threshold is chosen.

    Attributes:
        document: With the wanted ones among the best path's entities.
        scores: Each word's probability of lying in an entity of a wanted type.
        labels: The likeliest such type of each word.
    """

    document: Document
    scores: Floats
    labels: list[str]

    def _doubtful_runs(self, min_score: float, taken: Iterable[Span]) -> Iterator[Span]:
        document, is_left = self.document, self.scores >= min_score
        for span in taken:
            is_left[slice(*document.words_between(span.start, span.end))] = False
        cuts = {*document.sentence_starts, *np.flatnonzero(np.diff(is_left, prepend=False, append=False)).tolist()}
        for first, stop in pairwise(sorted(cuts)):
            if is_left[first]:
                likeliest = first + int(self.scores[first:stop].argmax())
                run = document.span_of_words(first, stop, self.labels[likeliest], float(self.scores[likeliest]))
                yield from cut_at_breaks(document.text, run)

    def found(self, min_score: float) -> tuple[list[Span], list[Span]]:
        """The names, and their fringes: doubtful words beside one, such as a title, which are no names themselves."""
        document, named = self.document, []
        for span in (part for entity in document.entities for part in cut_at_breaks(document.text, entity)):
            score = float(self.scores[slice(*document.words_between(span.start, span.end))].max())
            named += [replace(span, score=score)] if score >= min_score else []
        edges = {edge for span in named for edge in document.words_between(span.start, span.end)}
        edges -= set(document.sentence_starts)
        fringes = list[Span]()
        for run in list(self._doubtful_runs(min_score, named)):
            (named if edges.isdisjoint(document.words_between(run.start, run.end)) else fringes).append(run)
        return named, fringes


def read_suspects(decoder: Decoder, lattices: Iterable[Lattice], wanted: Sequence[str]) -> Iterator[Suspects]:
    types, remaining = decoder.tag_set.types, iter(lattices)
    holds = decoder.tag_set.held_types & np.isin(types, wanted)
    while group := list(islice(remaining, _LATTICES_AT_ONCE)):
        batch = LatticeBatch(decoder, group)
        marginals = batch.chains.marginals()
        scores, likeliest = (marginals @ holds.any(1)).clip(max=1), (marginals @ holds).argmax(1).tolist()
        for document, (first, stop) in zip(decoder.decode_batch(batch), pairwise(batch.word_edges), strict=True):
            document.entities = [span for span in document.entities if span.label in wanted]
            yield Suspects(document, scores[first:stop], [types[index] for index in likeliest[first:stop]])


def joined(text: str, names: Iterable[Span], fringes: Iterable[Span]) -> list[tuple[Offsets, Span]]:
    """Each stretch to remove, and the name that it is called after: the longest in it, or the first of those.

    Names that overlap are one stretch, and each fringe joins a name that it touches, as a listed surname joins
    the first name before it.
    """
    spans = [*((span, True) for span in names), *((span, False) for span in fringes)]
    stretches: list[tuple[Offsets, Span, bool]] = []
    for span, is_name in sorted(spans, key=lambda entry: (entry[0].start, -entry[0].end)):
        if stretches:
            (start, end), name, has_name = stretches[-1]
            is_one_name = span.from_pattern != name.from_pattern and is_person(span.label) and is_person(name.label)
            if span.start < end or (
                (is_one_name or not (is_name and has_name)) and text[end : span.start] in ("", " ")
            ):
                is_longer = (is_name, span.end - span.start) > (has_name, name.end - name.start)
                stretches[-1] = (start, max(end, span.end)), span if is_longer else name, has_name or is_name
                continue
        stretches.append(((span.start, span.end), span, is_name))
    return [(stretch, name) for stretch, name, _ in stretches]
