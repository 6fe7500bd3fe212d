"""Copies of labelled documents in which names have changed places, so that context must count as well as memory."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.span import Offsets, Span
from nercrf.text.alignment import Aligned
from nercrf.text.people import is_person, names_by_country

_SWAPPED_SHARE, _SHARE_WITH_SURNAMES, _INVENTED_FOR_EACH_REAL = 0.7, 0.7, 3
_Name = tuple[str, tuple[Offsets, ...]]
"""A text and its words."""


def _name(document: Document, first: int, stop: int) -> _Name:
    origin, words = document.words[first][0], document.words[first:stop]
    return document.text[origin : words[-1][1]], tuple((start - origin, end - origin) for start, end in words)


def _with_names(fitted: Aligned, names: Sequence[_Name]) -> Document:
    document, pieces, entities = fitted.document, [], []
    words: list[Offsets] = []
    moved: list[int] = []  # For each old word, the index of the new one in its place.
    shift = copied = 0

    def keep_words(stop: int) -> None:
        for start, end in document.words[len(moved) : stop]:
            moved.append(len(words))
            words.append((start + shift, end + shift))

    for (first, stop, label), (text, name_words) in zip(fitted.spans, names, strict=True):
        keep_words(first)
        start, end = document.words[first][0], document.words[stop - 1][1]
        pieces += [document.text[copied:start], text]
        moved += [len(words)] * (stop - first)
        words += [(start + shift + begin, start + shift + finish) for begin, finish in name_words]
        entities.append(Span(start + shift, start + shift + len(text), label))
        shift, copied = shift + len(text) - (end - start), end
    keep_words(len(document.words))
    starts = [moved[start] for start in document.sentence_starts]
    text = "".join([*pieces, document.text[copied:]])
    return replace(document, text=text, words=words, sentence_starts=starts, entities=entities, word_lines=())


def _is_movable(fitted: Aligned) -> bool:
    coverage = fitted.document.coverage
    return not (coverage.open_ranges or coverage.rejected)


def _invented_people(generator: random.Random, count: int) -> Iterator[_Name]:
    """From many countries. Some are only a given name, as in a chat."""
    countries = names_by_country()
    for _ in range(count):
        given, surname = map(generator.choice, generator.choice(countries))
        words = ((0, len(given)), (len(given) + 1, len(given) + 1 + len(surname)))
        yield (f"{given} {surname}", words) if generator.random() < _SHARE_WITH_SURNAMES else (given, words[:1])


def swapped(documents: Sequence[Aligned], copies: int, *, invents_people: bool = False) -> Iterator[Document]:
    """A name becomes another of its type, the same throughout a document. The seed is fixed, so runs share a cache."""
    generator, found = random.Random(0), dict[str, dict[_Name, None]]()
    for alignment in documents:
        for first, stop, label in alignment.spans:
            found.setdefault(label, {})[_name(alignment.document, first, stop)] = None
    pools = {label: list(names) for label, names in found.items()}
    for label in filter(is_person, pools if invents_people else ()):
        pools[label] += _invented_people(generator, _INVENTED_FOR_EACH_REAL * len(pools[label]))
    for alignment in (
        alignment for _ in range(copies) for alignment in documents if alignment.spans and _is_movable(alignment)
    ):
        chosen, names = dict[tuple[str, str], _Name | None](), []
        for first, stop, label in alignment.spans:
            old = _name(alignment.document, first, stop)
            if (key := (old[0].lower(), label)) not in chosen:
                chosen[key] = generator.choice(pools[label]) if generator.random() < _SWAPPED_SHARE else None
            text, words = chosen[key] or old
            is_headline = old[0].isupper() and len(old[0]) > 4 and text.isascii()
            names.append((text.upper() if is_headline else text, words))
        yield _with_names(alignment, names)
