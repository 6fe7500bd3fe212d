"""Labelled text as people also type it: all in small letters, or all in capitals."""

import zlib
from dataclasses import replace

from nercrf.core.document import Document

_SHARE_IN_CAPITALS = 0.25


def recased(document: Document, share: float) -> Document:
    """That share of all sentences changes. Which ones depends on their text, so a resumed run has the same."""
    parts, copied = [], 0
    for first, stop in document.sentences():
        start, end = document.words[first][0], document.words[stop - 1][1]
        sentence = document.text[start:end]
        lot = zlib.crc32(sentence.encode(errors="replace")) / 2**32
        typed = sentence.upper() if lot < share * _SHARE_IN_CAPITALS else sentence.lower()
        if lot < share and len(typed) == len(sentence):
            parts += [document.text[copied:start], typed]
            copied = end
    return replace(document, text="".join([*parts, document.text[copied:]])) if parts else document
