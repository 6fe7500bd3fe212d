"""Placing one file's predicted spans in the text of another's gold documents."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import regex

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, excerpt, notices, place
from nercrf.core.span import Offsets, Span
from nercrf.corpus.corpus import Corpus

_CHARACTER = regex.compile(r"[^\s\p{Cc}\p{Cf}]")  # Splitting into words drops invisible characters too.
# Fewer differing words in a row than this are other spellings; this many mean that the files have slipped.
_SLIP = 5


@dataclass(frozen=True)
class _Units:
    """A corpus as one run of words, or of characters, however it is divided into documents."""

    documents: list[Document]
    origins: list[int]

    @classmethod
    def of(cls, corpus: Corpus, *, by_word: bool) -> "_Units":
        def characters(document: Document) -> list[Offsets]:
            return [match.span() for match in _CHARACTER.finditer(document.text)]

        documents = (
            corpus.documents
            if by_word
            else [
                replace(
                    document,
                    words=(units := characters(document)),
                    word_lines=[document.line_at(start) for start, _ in units],
                )
                for document in corpus.documents
            ]
        )
        return cls(documents, list(accumulate((len(document.words) for document in documents), initial=0)))

    @cached_property
    def texts(self) -> list[str]:
        return [text for document in self.documents for text in document.word_texts]

    def locate(self, index: int) -> tuple[int, int]:
        document = bisect_right(self.origins, index) - 1
        return document, index - self.origins[document]

    def describe(self, index: int) -> str:
        if index >= self.origins[-1]:
            return f"the end of {self.documents[-1].source}"
        number, unit = self.locate(index)
        document = self.documents[number]
        start = document.words[unit][0]
        opening = document.text[start : start + 30].partition("\n")[0]
        return f"{excerpt(opening)} ({place(document.source, document.line_at(start))})"

    def sentence_starts(self) -> list[int]:
        return [
            origin + start
            for origin, document in zip(self.origins, self.documents, strict=False)
            for start in document.sentence_starts
        ]


def _first_slip(gold: _Units, predicted: _Units, differing: Sequence[int], *, by_word: bool) -> int | None:
    shorter, longer = sorted((gold.origins[-1], predicted.origins[-1]))
    if not by_word:
        return differing[0] if differing else shorter if shorter < longer else None
    run = min(_SLIP, max(shorter, 2))
    slips = [first for first, last in zip(differing, differing[run - 1 :], strict=False) if last - first == run - 1]
    # One word for many, such as `url` for each link, is a placeholder.
    slips = [at for at in slips if all(len({*side.texts[at : at + run]}) > run // 2 for side in (gold, predicted))]
    if shorter == longer:
        return slips[0] if slips else None
    breaks = sorted(set(gold.sentence_starts()) ^ set(predicted.sentence_starts()))
    latest = min([*slips[:1], *breaks[:1], shorter])
    # The cause is the start of the run of differing words that leads up to that place.
    for later, earlier in pairwise([latest, *(index for index in reversed(differing) if index < latest)]):
        if later - earlier > 1:
            break
        latest = earlier
    return latest


def lined_up(gold: Corpus, predicted: Corpus) -> list[list[Span]]:
    """The predicted spans for each gold document. The texts are matched word by word, or else without their blanks."""
    if [document.text for document in gold.documents] == [document.text for document in predicted.documents]:
        return [document.entities for document in predicted.documents]
    by_word = all(document.tokenized for corpus in (gold, predicted) for document in corpus.documents)
    ours, theirs = _Units.of(gold, by_word=by_word), _Units.of(predicted, by_word=by_word)
    differing = [
        index for index, (one, other) in enumerate(zip(ours.texts, theirs.texts, strict=False)) if one != other
    ]
    if (slip := _first_slip(ours, theirs, differing, by_word=by_word)) is not None:
        unit = "words" if by_word else "characters"
        raise NercrfError(
            f"the files do not line up: the gold data has {ours.describe(slip)} where the predictions have "
            f"{theirs.describe(slip)}. They hold {ours.origins[-1]} and {theirs.origins[-1]} {unit}, and "
            "must hold the same in the same order."
        )
    if differing:
        notices.warning(
            "%d words are spelt differently in the two files and are taken as the same; the first is %s against %s.",
            len(differing), ours.describe(differing[0]), theirs.describe(differing[0]),
        )  # fmt: skip
    placed: list[list[Span]] = [[] for _ in gold.documents]
    for origin, document in zip(theirs.origins, theirs.documents, strict=False):
        for span in document.entities:
            first, stop = document.words_between(span.start, span.end)
            number, begin = ours.locate(origin + first)
            target = ours.documents[number]
            if begin + stop - first > len(target.words):
                raise NercrfError(
                    f"the predicted {span.label} at {theirs.describe(origin + first)} runs past the end of a "
                    "gold sentence or record."
                )
            placed[number].append(target.span_of_words(begin, begin + stop - first, span.label, span.score))
    return placed
