"""Telling whether a run is given the same documents again."""

import hashlib
from collections.abc import Sequence

from nercrf.core.document import Document


def fingerprint(documents: Sequence[Document]) -> str:
    digest = hashlib.sha256()
    for document in documents:
        keys, gaps = [span.key for span in document.entities], list(document.unlabelled)
        digest.update(ascii((document.text, keys, document.words, document.sentence_starts, gaps)).encode())
    return digest.hexdigest()
