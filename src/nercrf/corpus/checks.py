"""Problems that only a whole corpus, or several splits together, can show."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.corpus.findings import Corpus, Problem
from nercrf.text.alignment import aligned

# Short lines, such as datelines, recur by chance.
_SHORTEST_SHARED_SENTENCE = 5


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
    for left, right in combinations(sorted(mentions), 2):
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


def _sentences(corpus: Corpus) -> Iterator[tuple[str, Document, int]]:
    for document in corpus.documents:
        texts = document.word_texts
        for first, stop in document.sentences():
            if stop - first >= _SHORTEST_SHARED_SENTENCE or (stop - first == len(texts) and not document.tokenized):
                yield " ".join(texts[first:stop]), document, document.words[first][0]


def _shared_sentences(corpora: Mapping[str, Corpus]) -> Iterator[Problem]:
    if "train" not in corpora or len(corpora) == 1:
        return
    trained = {text for text, _, _ in _sentences(corpora["train"])}
    for name, corpus in corpora.items():
        for text, document, offset in _sentences(corpus) if name != "train" else ():
            if text in trained:
                yield _problem(
                    "sentences shared with train",
                    document,
                    offset,
                    f"the {name} sentence {excerpt(text)} is also in train.",
                )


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
