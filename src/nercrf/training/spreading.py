"""Self-training's labels: the backbone finds the words that it reads as it reads the known names.

A model that is trained on matches alone learns the list by heart. So this is done once, before any weight has moved,
with a ridge discriminant on the middle layer, which is too stiff to tell a listed name from another of its kind.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from nercrf.chain.rows import Floats
from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.progress import progress_bar
from nercrf.model.engine import TorchEngine
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.batches import by_length, collate
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.text.windows import overlapping_windows
from nercrf.training.weak import is_weak

_RIDGE, _LEAST_SCALE = 3.0, 0.25
_USUAL_SHARE, _RISE_FOR_RARITY, _DOUBT = 0.1, 0.15, 0.1
_WORDS_AT_ONCE = 10_000
States = NDArray[np.float16]


def _fill(states: States, documents: Sequence[Document], engine: TorchEngine, encoder: PieceEncoder) -> None:
    pieces = [encoder.encode(document.word_texts) for document in documents]
    origins = np.cumsum([0, *(len(document.words) for document in documents)])
    windows = [
        window
        for index, (document, document_pieces) in enumerate(zip(documents, pieces, strict=True))
        for window in overlapping_windows(
            index, document_pieces, 0, len(document.words), encoder.capacity, encoder.capacity // 8
        )
    ]
    batches = by_length(windows, encoder, engine.batch_pieces)
    with progress_bar("Reading the text", len(batches)) as advance:
        for batch in (collate(rows, pieces, encoder) for rows in batches):
            for window, row, columns in zip(
                batch.windows, engine.middle_states(batch), batch.first_pieces, strict=True
            ):
                states[origins[window.document] :][window.own_first : window.own_stop] = row[columns].clip(-6e4, 6e4)
            advance()


def _parts(states: States) -> Iterator[NDArray[np.float32]]:
    return (
        states[first : first + _WORDS_AT_ONCE].astype(np.float32) for first in range(0, len(states), _WORDS_AT_ONCE)
    )


def likeness(states: States, names: Sequence[Sequence[Sequence[int]]]) -> Floats:
    """Each word's to each type: 0 for an average word, and 1 for a known name that is left out. Shape: (words, types).

    `names` has, for each type and each of its names, the words of all its mentions.
    """
    mean = sum(part.sum(0, np.float64) for part in _parts(states)) / len(states)
    centred = (torch.from_numpy(part - mean).float() for part in _parts(states))
    covariance = np.asarray(sum((part.T @ part).double() for part in centred)) / len(states)
    inverse = np.linalg.inv(covariance + _RIDGE * np.diag(covariance.diagonal() + 1e-6))
    directions = []
    for type_names in names:
        centres = np.stack([states[list(words)].mean(0, np.float64) for words in type_names]) - mean
        weights = np.sqrt(
            [len(words) for words in type_names]
        )  # So that the commonest name does not stand for the type.
        centre = weights @ centres / weights.sum()
        direction, shares = inverse @ centre, weights / weights.sum()
        whole, selves = centre @ direction, shares**2 @ ((centres @ inverse) * centres).sum(1)
        left_out = (whole - selves) / (1 - shares @ shares) if len(type_names) > 1 else whole
        directions.append(direction / max(left_out, _LEAST_SCALE * whole, 1e-9))
    return np.concatenate([(part - mean) @ np.stack(directions, 1) for part in _parts(states)])


def _completed(fitted: Aligned, scores: Floats, types: Sequence[str], threshold: float) -> Document:
    """Words well above the threshold are entities, those well below it O, and the rest stay unknown."""
    document, best = fitted.document, scores.max(1)
    kinds, owners = np.where(best >= threshold + _DOUBT, scores.argmax(1), -1), np.full(len(best), -1)
    cuts = {*document.sentence_starts, len(best)}
    for index, (span, (first, stop, label)) in enumerate(zip(document.entities, fitted.spans, strict=True)):
        kinds[first:stop], owners[first:stop] = types.index(label), index
        # A match may grow, as "Clinton" does to "Bill Clinton", but not into another. A person's span is final.
        cuts |= ({first} if first and owners[first - 1] >= 0 else set()) if span.from_pattern else {first, stop}
    cuts |= {*(np.flatnonzero(np.diff(kinds)) + 1).tolist()}
    rejected, is_doubtful = {span.key for span in document.rejected}, (kinds < 0) & (best > threshold - _DOUBT)
    for span in document.rejected:
        is_doubtful[slice(*document.words_between(span.start, span.end))] = False
    found = (
        document.span_of_words(first, stop, types[kinds[first]])
        for first, stop in pairwise(sorted(cuts))
        if kinds[first] >= 0
    )
    return replace(
        document,
        entities=[span for span in found if span.key not in rejected],
        unlabelled=[*document.unlabelled, *(document.words[word] for word in np.flatnonzero(is_doubtful))],
        annotated_types=None,
        tokenized=True,
    )


def with_likely_names(
    documents: Sequence[Document], engine: TorchEngine, encoder: PieceEncoder, threshold: float
) -> list[Document]:
    """The documents, with the weak ones labelled throughout. All their entities count as known names."""
    split = (segmented(document, engine.settings.word_rule) for document in documents)
    fitted = [aligned(document) for document in split if document.words]
    edges, names = (
        np.cumsum([0, *(len(alignment.document.words) for alignment in fitted)]),
        dict[str, dict[str, list[int]]](),
    )
    for alignment, origin in zip(fitted, edges.tolist(), strict=False):
        for span, (first, stop, label) in zip(alignment.document.entities, alignment.spans, strict=True):
            names.setdefault(label, {}).setdefault(span.text.casefold(), []).extend(
                range(origin + first, origin + stop)
            )
    with tempfile.TemporaryFile() as file:
        states = np.memmap(file, np.float16, "w+", shape=(edges[-1], engine.model.config.backbone_config.hidden_size))
        _fill(states, [alignment.document for alignment in fitted], engine, encoder)
        scores = likeness(states, [list(type_names.values()) for type_names in names.values()])
    # A word mostly means one thing in a corpus, so its other mentions count as much as this one.
    numbers: dict[str, int] = {}
    words = np.array(
        [numbers.setdefault(word, len(numbers)) for alignment in fitted for word in alignment.document.word_texts]
    )
    scores = (
        scores + np.stack([(np.bincount(words, column) / np.bincount(words))[words] for column in scores.T], 1)
    ) / 2
    # As with any discriminant, the rarer names are, the more it takes to be one.
    share = max((scores.max(1) >= threshold).mean(), 1 / len(scores))
    threshold += _RISE_FOR_RARITY * max(0.0, math.log(_USUAL_SHARE / share))
    completed = [
        _completed(alignment, scores[first:stop], list(names), threshold)
        if is_weak(alignment.document)
        else alignment.document
        for alignment, (first, stop) in zip(fitted, pairwise(edges), strict=True)
    ]
    found = {span.text.casefold() for document in completed for span in document.entities}
    notices.info("Self-training adds %d names to the known ones.", len(found.difference(*names.values())))
    return completed
