"""Giving a document the words and sentences that a model works on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nercrf.core.coverage import WHOLE
from nercrf.core.document import Document
from nercrf.core.settings import WordRule
from nercrf.core.span import Offsets, Span, spans_within
from nercrf.core.tags import UNTYPED
from nercrf.text.sentences import sentence_starts
from nercrf.text.words import has_spaceless_script, split_given_word, split_words


def segmented(document: Document, rule: WordRule = "standard") -> Document:
    """Raw text is split by `rule`, with no look at its entities. Given words are kept, or cut into characters."""
    text = document.text
    if not document.tokenized:
        split = document.copy()
        split.words = split_words(text, rule)
        split.sentence_starts = sentence_starts(text, split.words)
        return split
    if rule != "characters" and not has_spaceless_script(text):
        return document
    return with_words_cut(document, (split_given_word(text, word, rule) for word in document.words))


def with_words_cut(document: Document, parts: Iterable[list[Offsets]]) -> Document:
    """The document with each word replaced by its parts."""
    words: list[Offsets] = []
    first_parts, lines = [], []
    for index, word_parts in enumerate(parts):
        first_parts.append(len(words))
        words += word_parts
        if document.word_lines:
            lines += [document.word_lines[index]] * len(word_parts)
    starts = [first_parts[start] for start in document.sentence_starts]
    return replace(document, words=words, sentence_starts=starts, word_lines=lines)


def as_segmentation(document: Document) -> Document:
    """The document with each of its words as an untyped span, unless its spans are segments already."""
    if document.entities and all(span.label == UNTYPED for span in document.entities):
        return document
    segments = [Span(start, end, UNTYPED) for start, end in document.words]
    return replace(document, entities=segments, coverage=WHOLE)


def sentence_documents(document: Document) -> Iterator[Document]:
    """Each sentence as a document of its own. Sentences that an entity joins stay together."""
    entities, first, taken, reach = document.entities, 0, 0, 0
    inside: list[Span] = []
    for _, stop in document.sentences():
        is_last, end = stop == len(document.words), document.words[stop - 1][1]
        while taken < len(entities) and (is_last or entities[taken].start < document.words[stop][0]):
            inside.append(entities[taken])
            reach, taken = max(reach, entities[taken].end), taken + 1
        if not is_last and reach > document.words[stop][0]:
            continue
        start, end = min([document.words[first][0], *(span.start for span in inside)]), max(end, reach)
        yield replace(
            document,
            text=document.text[start:end],
            entities=spans_within(inside, start, end),
            words=[(begin - start, finish - start) for begin, finish in document.words[first:stop]],
            sentence_starts=[0],
            coverage=document.coverage.within(start, end),
            line=document.place_at(start).line,
            span_places={
                (span.start - start, span.end - start, span.label): document.span_places[span.key]
                for span in inside
                if span.key in document.span_places
            },
            word_lines=document.word_lines[first:stop],
        )
        first, inside = stop, []
