"""Problems that only a whole corpus, or several splits together, can show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.span import Offsets, Span
from nercrf.corpus.corpus import Corpus
from nercrf.files.findings import Problem
from nercrf.text.alignment import aligned

# Short lines, such as datelines, recur by chance.
SHORTEST_SHARED_SENTENCE = 5
SHARED = "sentences shared with train"


def _problem(kind: str, document: Document, at: Span | int, message: str) -> Problem:
    file, line, _ = document.place_of(at) if isinstance(at, Span) else document.place_at(at)
    return Problem(kind, file, line, message)


def describe(span: Span) -> str:
    return f"{span.label} {excerpt(span.text)} ({span.start}, {span.end})"


def alignment_problems(document: Document, *, nested: bool = False) -> Iterator[Problem]:
    fitted = aligned(document, nested=nested)
    for span in fitted.cutting:
        message = f"{describe(span)} cuts a word; as tags, the word is split there."
        yield _problem("spans that cut a word", document, span, message)
    crossing = set(fitted.dropped if nested or not fitted.dropped else aligned(document, nested=True).dropped)
    for span in fitted.dropped:
        if span in crossing:
            message = f"{describe(span)} crosses a longer span, so no model learns it; evaluation counts both."
            yield _problem("crossing spans", document, span, message)
        else:
            message = (
                f"{describe(span)} lies inside another span. A flat model drops it, and the recipe `nested` learns it."
            )
            yield _problem("overlapping spans", document, span, message)


def _first_mentions(corpus: Corpus) -> dict[str, tuple[Document, Span]]:
    mentions: dict[str, tuple[Document, Span]] = {}
    for document in corpus.documents:
        for span in document.entities:
            mentions.setdefault(span.label, (document, span))
    return mentions


def _look_alike(left: str, right: str) -> bool:
    short, long = sorted((re.sub(r"[\W_]", "", name).casefold() for name in (left, right)), key=len)
    if short == long or (
        len(short) > 3 and any(long[:index] + long[index + 1 :] == short for index in range(len(long)))
    ):
        return True
    swaps = (short[:index] + short[index + 1] + short[index] + short[index + 2 :] for index in range(len(short) - 1))
    return long in swaps or (short, long) in (
        ("per", "person"),
        ("loc", "location"),
        ("org", "organization"),
        ("org", "organisation"),
    )


def _type_problems(corpora: Mapping[str, Corpus]) -> Iterator[Problem]:
    by_split = {name: _first_mentions(corpus) for name, corpus in corpora.items()}
    mentions = {label: mention for found in reversed(by_split.values()) for label, mention in found.items()}
    counts = Counter(
        span.label for corpus in corpora.values() for document in corpus.documents for span in document.entities
    )
    # The rarer spelling is the slip, so the problem is placed there.
    for left, right in combinations(sorted(mentions, key=lambda label: (-counts[label], label)), 2):
        if _look_alike(left, right):
            document, span = mentions[right]
            yield _problem(
                "similar type names",
                document,
                span,
                f"the types {right!r} and {left!r} look like one type spelt two ways.",
            )
    for name, found in by_split.items():
        for label in sorted(mentions.keys() - found.keys()):
            document, span = mentions[label]
            effect = "so the model cannot learn it" if name == "train" else "which therefore says nothing about it"
            yield _problem(
                "types missing from a split",
                document,
                span,
                f"the type {label!r} is not in the {name} split, {effect}.",
            )


def spelling_of(text: str) -> str:
    """The same however the text is split into words."""
    return unicodedata.normalize("NFC", "".join(text.split()))


def telling_stretches(document: Document) -> Iterator[Offsets]:
    """The sentences that do not recur by chance."""
    for first, stop in document.sentences():
        if stop - first >= SHORTEST_SHARED_SENTENCE or stop - first == len(document.words):
            yield document.words[first][0], document.words[stop - 1][1]


def spellings_in(documents: Iterable[Document]) -> frozenset[str]:
    """Those of each whole text, and of its telling sentences."""
    return frozenset(
        spelling_of(document.text[start:end])
        for document in documents
        for start, end in ((0, len(document.text)), *telling_stretches(document))
    )


def _shared_sentences(corpora: Mapping[str, Corpus]) -> Iterator[Problem]:
    others = {name: corpus for name, corpus in corpora.items() if name != "train"}
    trained = spellings_in(corpora["train"].documents if others and "train" in corpora else ())
    for name, corpus in others.items() if trained else ():
        for document in corpus.documents:
            for start, end in telling_stretches(document):
                if spelling_of(text := document.text[start:end]) in trained:
                    message = f"the {name} sentence {excerpt(text)} is also in train."
                    yield _problem(SHARED, document, start, message)


def _missing_labels(corpus: Corpus) -> Iterator[Problem]:
    if corpus.documents and not corpus.has_labels:
        yield Problem("no labels", corpus.documents[0].source, 0, corpus.explain_missing_labels())


def check_splits(corpora: Mapping[str, Corpus], *, nested: bool = False) -> list[Problem]:
    """What the readers reported, and what shows across documents and splits."""
    problems = [problem for corpus in corpora.values() for problem in corpus.findings.problems]
    for corpus in corpora.values():
        problems += _missing_labels(corpus)
        problems += [
            problem
            for document in corpus.documents
            if document.entities
            for problem in alignment_problems(document, nested=nested)
        ]
    return [*problems, *_type_problems(corpora), *_shared_sentences(corpora)]
