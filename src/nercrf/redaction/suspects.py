"""What may have to go from a text. What leaks is a word, so each word is judged, whatever its span or type may be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from nercrf.chain.rows import Floats
from nercrf.core.document import Document
from nercrf.core.span import Offsets, Span
from nercrf.decoding.decoder import Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.redaction.mentions import name_words
from nercrf.text.people import is_person

_BREAK = re.compile(r"(?<!\s) *[\t\r\n]\s*")
_LATTICES_AT_ONCE = 64


def cut_at_breaks(text: str, span: Span, *, after_full_names: bool = False) -> Iterator[Span]:
    """At each tab and empty line, and where a name is said again. Any other break may be wrapping."""
    start = span.start
    if span.text.isprintable():
        yield span
        return
    for gap in _BREAK.finditer(text, span.start, span.end):
        sides = text[start : gap.start()], _BREAK.split(text[gap.end() : span.end], maxsplit=1)[0]
        words = name_words(sides[0]) if is_person(span.label) else []
        is_full_name = len(words) > 1 and not sides[0].endswith("-")
        is_list = (after_full_names and is_full_name) or not set(words).isdisjoint(sides[1].split())
        if all(sides) and ("\t" in gap[0] or is_list or (gap[0].count("\n") > 1 and not span.from_pattern)):
            yield span.at(text, start, gap.start())
            start = gap.end()
    yield span.at(text, start, span.end)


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

    def runs_above(self, min_score: float, taken: Iterable[Offsets] = ()) -> Iterator[Span]:
        """Each run of words that reach the score, outside the ranges of words that are `taken`."""
        document, is_left = self.document, self.scores >= min_score
        for first, stop in taken:
            is_left[first:stop] = False
        if not is_left.any():
            return
        cuts = {*document.sentence_starts, *np.flatnonzero(np.diff(is_left, prepend=False, append=False)).tolist()}
        for first, stop in pairwise(sorted(cuts)):
            if is_left[first]:
                likeliest = first + int(self.scores[first:stop].argmax())
                run = document.span_of_words(first, stop, self.labels[likeliest], float(self.scores[likeliest]))
                yield from cut_at_breaks(document.text, run)

    def found(self, min_score: float) -> tuple[list[Span], list[Span]]:
        """The names, and their fringes: doubtful words beside one, such as a title, which are no names themselves."""
        document, scores = self.document, self.scores.tolist()
        names, fringes, taken = list[Span](), list[Span](), list[Offsets]()
        if max(scores, default=0) < min_score:
            return names, fringes
        for span in (part for entity in document.entities for part in cut_at_breaks(document.text, entity)):
            first, stop = document.words_between(span.start, span.end)
            if (score := max(scores[first:stop])) >= min_score:
                names.append(Span(span.start, span.end, span.label, score, span.text, span.from_pattern))
                taken.append((first, stop))
        edges = {edge for words in taken for edge in words}.difference(document.sentence_starts)
        for run in self.runs_above(min_score, taken):
            (names if edges.isdisjoint(document.words_between(run.start, run.end)) else fringes).append(run)
        return names, fringes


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
