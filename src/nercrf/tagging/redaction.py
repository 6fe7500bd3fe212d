"""Removing entities from a text. What leaks is a word, so each word is judged, whatever its span or type may be."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal, TypedDict, get_args

import numpy as np

from nercrf.chain.rows import Floats
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.span import Span
from nercrf.corpus.patterns import PERSONAL, read_patterns
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY, Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.tagging.mentions import identities, is_person, other_mentions
from nercrf.text.patterns import Patterns

Style = Literal["label", "numbered", "mask"]
DEFAULT_MIN_SCORE = 0.05
_BREAK = re.compile(r"(?<!\s) *[\t\r\n]\s*")


class Redacting(TypedDict, total=False):
    """The keywords of `Redactor`."""

    types: Sequence[str] | str | None
    min_score: float
    style: Style


@dataclass(frozen=True)
class Redacted:
    """`redactions` count in the original text, and hold none of it."""

    text: str
    redactions: list[Span]

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, object]:
        spans = [
            {key: value for key, value in redaction.to_dict().items() if key != "text"} for redaction in self.redactions
        ]
        return {"text": self.text, "redactions": spans}


def _cut(text: str, span: Span) -> Iterator[Span]:
    """At each tab, and between lines that both hold a full name. Any other line break may be wrapping."""
    start = span.start
    for gap in _BREAK.finditer(text, span.start, span.end):
        sides = text[start : gap.start()], _BREAK.split(text[gap.end() : span.end], maxsplit=1)[0]
        if all(sides) and ("\t" in gap[0] or (is_person(span) and all(" " in side for side in sides))):
            yield replace(span, start=start, end=gap.start(), text=sides[0])
            start = gap.end()
    yield replace(span, start=start, text=text[start : span.end])


def _whole_names(document: Document) -> Iterator[Span]:
    """The entities; and where a listed surname has cut a person's name in two, the whole of it."""
    yield from document.entities
    for left, right in pairwise(document.entities):
        is_split = left.from_pattern != right.from_pattern and document.text[left.end : right.start] == " "
        if is_split and left.label == right.label and is_person(left):
            yield Span(left.start, right.end, left.label, text=document.text[left.start : right.end])


@dataclass(frozen=True)
class Suspects:
    """What may have to go from a document, before a threshold is chosen.

    Attributes:
        entities: The wanted ones among the best path's and the patterns' matches.
        scores: Each word's probability of lying in an entity of a wanted type.
        labels: The likeliest such type of each word.
    """

    document: Document
    entities: list[Span]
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
                yield from _cut(document.text, run)

    def removed(self, min_score: float) -> list[tuple[Span, Span]]:
        """Each stretch to remove, in order, with the name that it is a mention of."""
        document, named = self.document, []
        for span in self.entities:
            score = (
                1.0 if span.from_pattern else self.scores[slice(*document.words_between(span.start, span.end))].max()
            )
            named += [replace(span, score=float(score))] if score >= min_score else []
        runs = list(self._doubtful_runs(min_score, named))
        # A doubtful word beside a name, such as a title, goes with it. It is no name of its part.
        edges = {edge for span in named for edge in document.words_between(span.start, span.end)}
        edges -= set(document.sentence_starts)
        alone = [run for run in runs if edges.isdisjoint(document.words_between(run.start, run.end))]
        names = [*named, *alone]
        mentions = (part for span in other_mentions(document.text, names) for part in _cut(document.text, span))
        return _joined(document, [*names, *mentions], set(runs) - set(alone))


def _joined(document: Document, names: Iterable[Span], fringes: set[Span]) -> list[tuple[Span, Span]]:
    """Names that overlap are one stretch, called after the longest. Each fringe joins a name that it touches."""
    stretches: list[tuple[Span, Span | None]] = []
    starts = set(document.sentence_starts)

    def touches(left: Span, right: Span) -> bool:
        word = document.words_between(right.start, right.end)[0]
        is_apart = word in starts or _BREAK.search(document.text, left.end, right.start)
        return not is_apart and document.words_between(left.start, left.end)[1] == word

    for span in sorted([*names, *fringes], key=lambda span: (span.start, -span.end, not span.from_pattern)):
        named = None if span in fringes else span
        if stretches:
            last, name = stretches[-1]
            if span.start < last.end or (not (named and name) and touches(last, span)):
                name = max(filter(None, (name, named)), key=lambda name: name.end - name.start, default=None)
                stretches[-1] = replace(last, end=max(last.end, span.end)), name
                continue
        stretches.append((span, named))
    return [(replace(name or span, start=span.start, end=span.end, text=""), name or span) for span, name in stretches]


@cache
def _personal() -> Patterns:
    return read_patterns(PERSONAL)


class Redactor:
    def __init__(
        self,
        decoder: Decoder,
        patterns: Patterns | None,
        *,
        types: Sequence[str] | str | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        style: Style = "numbered",
    ) -> None:
        """By default every type is removed: the model's, the patterns' and the shipped patterns'."""
        matchers = [*([patterns] if patterns else []), _personal()]
        known = list(
            dict.fromkeys([*decoder.tag_set.types, *(label for matcher in matchers for label in matcher.types)])
        )
        asked = known if types is None else types.split(",") if isinstance(types, str) else types
        spelt = {label.casefold(): label for label in known} | {label: label for label in known}
        self.types = [spelt.get(name, spelt.get(name.casefold(), name)) for name in map(str.strip, asked)]
        if unknown := [label for label in self.types or [""] if label not in known]:
            raise NercrfError(f"there is no type {unknown[0]!r} to remove. Choose from: {', '.join(known)}.")
        if style not in get_args(Style):
            raise NercrfError(f"there is no style {style!r}. {suggestion(style, get_args(Style))}")
        if not MIN_CANDIDATE_PROBABILITY <= min_score <= 1:
            raise NercrfError(f"min_score must be from {MIN_CANDIDATE_PROBABILITY} to 1, not {min_score}.")
        self._matchers = [matcher for matcher in matchers if set(matcher.types) & set(self.types)]
        self._decoder, self.min_score, self._style = decoder, min_score, style

    def suspects(self, lattices: Sequence[Lattice]) -> list[Suspects]:
        decoder, types = self._decoder, self._decoder.tag_set.types
        batch = LatticeBatch(decoder, lattices)
        tagged = decoder.decode_batch(batch)
        holds = decoder.tag_set.held_types & np.isin(types, self.types)
        marginals = batch.chains.marginals()
        scores, likeliest = (marginals @ holds.any(1)).clip(max=1), (marginals @ holds).argmax(1).tolist()
        found = []
        for document, (first, stop) in zip(tagged, pairwise(batch.word_edges), strict=True):
            # A match that lost to a longer one goes too.
            matches = (span for matcher in self._matchers for span in matcher.all_matches(document))
            spans = dict.fromkeys([*matches, *_whole_names(document)])
            wanted = [part for span in spans if span.label in self.types for part in _cut(document.text, span)]
            found.append(
                Suspects(document, wanted, scores[first:stop], [types[index] for index in likeliest[first:stop]])
            )
        return found

    def _redacted(self, suspects: Suspects) -> Redacted:
        text, removed = suspects.document.text, suspects.removed(self.min_score)
        parts, redactions, numbers, counts, copied = [], [], dict[tuple[str, ...], int](), Counter[str](), 0
        for (span, _), (name, label) in zip(removed, identities([name for _, name in removed]), strict=True):
            if name not in numbers:
                counts[label] += 1
                numbers[name] = counts[label]
            mask = "".join(character if character.isspace() else "*" for character in text[span.start : span.end])
            shown = {"numbered": f"[{label}_{numbers[name]}]", "label": f"[{label}]", "mask": mask}[self._style]
            parts += [text[copied : span.start], shown]
            redactions.append(replace(span, label=label))
            copied = span.end
        return Redacted("".join([*parts, text[copied:]]), redactions)

    def __call__(self, lattices: Sequence[Lattice]) -> list[Redacted]:
        return list(map(self._redacted, self.suspects(lattices)))
