"""Assembling a `Document` from sentences of words and tags."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress, pairwise
from typing import Any

from nercrf.core.coverage import BLANK, Coverage
from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.span import Offsets, Span
from nercrf.corpus.formats.tags import TagReader
from nercrf.files.source import Source
from nercrf.text.words import is_written_unspaced


@dataclass
class Sentence:
    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    """Empty when the data has no tags."""
    lines: list[int] = field(default_factory=list)
    text: str | None = None
    """The sentence as it was written, if the data gives it."""
    unspaced: set[int] = field(default_factory=set)
    """The words that no space follows."""
    fields: dict[str, Any] = field(default_factory=dict)
    record: str = ""
    layers: list[list[str]] = field(default_factory=list)
    """For each word, its tags in further columns."""
    is_spelt: bool = False
    """`words` has each character of the text. The blanks among them have tags, but are no words."""


def word_text(source: Source, word: object, line: int) -> str:
    if not isinstance(word, str | int | float | None):
        raise source.error(f"a word must be a string, not {excerpt(word)}.", line)
    text = "" if word is None else str(word)
    if text in ("", "nan", "NaN"):
        message = f"a word is {text or 'empty'}. pandas does that to NA, null and None, unless keep_default_na=False."
        source.report("missing words", line, message)
    return text


def document_of_words(source: Source, words: list[Any], line: int) -> Document:
    """From a list of words, or a list of sentences."""
    sentences = words if words and all(isinstance(sentence, list) for sentence in words) else [words]
    document = Document.from_words(*([word_text(source, word, line) for word in sentence] for sentence in sentences))
    return replace(document, source=source.name, line=line)


def find_words(text: str, words: Sequence[str]) -> list[Offsets] | None:
    """Where the words stand in `text`, if they and blanks make up all of it."""
    offsets, position = [], 0
    for word in words:
        while not text.startswith(word, position) and text[position : position + 1].isspace():
            position += 1
        if not text.startswith(word, position):
            return None
        offsets.append((position, position := position + len(word)))
    return None if text[position:].strip() else offsets


def _written_out(sentence: Sentence, origin: int) -> tuple[str, list[Offsets]]:
    """The offsets count from `origin`."""
    # A word must have a character for a span to hold it.
    words = [word or " " for word in sentence.words] if "" in sentence.words else sentence.words
    if sentence.is_spelt:
        ends = list(accumulate(map(len, words), initial=origin))
        return "".join(words), list(pairwise(ends))
    if sentence.text is not None and (found := find_words(sentence.text, words)):
        return sentence.text, [(origin + start, origin + end) for start, end in found]
    if not sentence.unspaced and (text := " ".join(words)).isascii():
        origin -= 1
        return text, [(origin + 1, origin := origin + 1 + len(word)) for word in words]
    parts, offsets = [], []
    for index, word in enumerate(words):
        if index and index - 1 not in sentence.unspaced and not is_written_unspaced(words[index - 1], word):
            parts.append(" ")
            origin += 1
        parts.append(word)
        offsets.append((origin, origin := origin + len(word)))
    return "".join(parts), offsets


def build_document(sentences: Sequence[Sentence], tag_reader: TagReader, source: str) -> Document:
    """One document, with a line of text for each sentence."""
    texts, starts, entities, unlabelled = [], [], [], []
    words: list[Offsets] = []
    lines, origin = array("I"), 0
    for sentence in sentences:
        text, placed = _written_out(sentence, origin)
        spans, unknown = tag_reader.sentence(sentence.tags, sentence.lines)
        for layer in zip(*sentence.layers, strict=True):
            more, also_unknown = tag_reader.sentence(layer, sentence.lines)
            spans, unknown = list(dict.fromkeys(spans + more)), sorted({*unknown, *also_unknown})
        for span in spans:
            start, end = placed[span.first][0], placed[span.stop - 1][1]
            entities.append(Span(start, end, span.label, 1.0, text[start - origin : end - origin]))
        unlabelled += [placed[index] for index in unknown]
        word_lines = sentence.lines
        if sentence.is_spelt:
            is_word = [not word.isspace() for word in sentence.words]
            placed = list(compress(placed, is_word))
            word_lines = list(compress(word_lines, is_word))
        texts.append(text)
        starts += [len(words)] if placed else []
        words += placed
        lines.extend(word_lines)
        origin += len(text) + 1
    return Document(
        "\n".join(texts),
        entities,
        words,
        starts,
        tokenized=True,
        coverage=Coverage(open_ranges=tuple(unlabelled)) if any(sentence.tags for sentence in sentences) else BLANK,
        source=source,
        line=lines[0] if lines else 0,
        word_lines=lines,
        fields=sentences[0].fields,
        record=sentences[0].record,
    )
