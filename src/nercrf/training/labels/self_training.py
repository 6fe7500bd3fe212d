"""Self-training's labels: the backbone finds the words that it reads as it reads the known names.

A model that is trained on matches alone learns the list by heart. So this is done once, before any weight has moved,
with a ridge discriminant on the middle layer, which is too stiff to tell a listed name from another of its kind.
"""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from nercrf.chain.rows import Floats
from nercrf.core.coverage import Coverage
from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.progress import progress_bar
from nercrf.core.settings import TaggingSettings, WordRule
from nercrf.core.span import Span
from nercrf.model import huggingface
from nercrf.model.engine import TorchEngine
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.precision import choose_precision
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.pieces import PieceEncoder
from nercrf.text.scoring import WordBatches
from nercrf.training.labels.complete import blank, complete
from nercrf.training.labels.teacher import chunks

_RIDGE, _LEAST_SCALE = 3.0, 0.25
_USUAL_SHARE, _RISE_FOR_RARITY, _DOUBT = 0.1, 0.15, 0.1
_WORDS_AT_ONCE = 10_000
States = NDArray[np.float16]


def _fill(states: States, documents: Sequence[Document], engine: TorchEngine, rule: WordRule, window: int) -> None:
    encoder, groups, filled = PieceEncoder(engine.cutter, window), list(chunks(documents)), 0
    settings = TaggingSettings(window=window, overlap=encoder.capacity // 8, context="document", word_rule=rule)
    with progress_bar("Reading the text", len(groups)) as advance:
        for group in groups:
            words = WordBatches(group, encoder, settings, engine.batch_pieces)
            rows = np.concatenate(words.by_word(map(engine.middle_states, words.batches), states.shape[1]))
            states[filled : (filled := filled + len(rows))] = rows.clip(-6e4, 6e4)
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


def likely_names(fitted: Aligned, scores: Floats, types: Sequence[str], listed: Set[str], threshold: float) -> Document:
    """Words well above the threshold are entities, those well below it O, and the rest stay unknown.

    It speaks only for the `listed` types. The others just keep their names from being taken for those.
    """
    document, best = fitted.document, scores.max(1)
    kinds = np.where(best >= threshold + _DOUBT, scores.argmax(1), -1)
    cuts, previous_stop, is_doubtful = {*document.sentence_starts, len(best)}, -1, best > threshold - _DOUBT
    for span, (first, stop, label) in zip(document.entities, fitted.spans, strict=True):
        may_grow = span.from_pattern and label in types
        kinds[first:stop], is_doubtful[first:stop] = types.index(label) if may_grow else -1, False
        cuts |= {first} if first == previous_stop else set()  # A match does not grow into another.
        previous_stop = stop
    cuts |= {*(np.flatnonzero(np.diff(kinds)) + 1).tolist()}
    for span in document.coverage.rejected:
        is_doubtful[slice(*document.words_between(span.start, span.end))] = False
    runs = [
        (first, stop) for first, stop in pairwise(sorted(cuts)) if kinds[first] >= 0 and types[kinds[first]] in listed
    ]
    doubtful = (
        Span(*document.words[word], label)
        for word in np.flatnonzero(is_doubtful & (kinds < 0))
        for label in sorted(listed)
    )
    return replace(
        document,
        entities=[document.span_of_words(first, stop, types[kinds[first]]) for first, stop in runs],
        coverage=Coverage(frozenset(listed), doubtful=tuple(doubtful), outermost_only=True),
    )


@dataclass(frozen=True)
class Likeness:
    """It must be given all of the text at once. All entities in that count as known names."""

    backbone: str
    precision: str
    device: str
    window: int
    rule: WordRule
    least: float
    """The likeness from which a word is a name, where names are as common as usual."""
    types: frozenset[str] = frozenset()
    fingerprint: str = ""

    def _scores(self, documents: Sequence[Document], known: Mapping[str, Mapping[str, list[int]]]) -> Floats:
        model = CrfForTokenClassification.from_backbone(self.backbone, ["O"]).to(self.device).eval()
        engine = TorchEngine(
            model, huggingface.load_tokenizer(self.backbone), choose_precision(self.precision, model.device)
        )
        shape = (sum(len(document.words) for document in documents), model.config.backbone_config.hidden_size)
        with tempfile.TemporaryFile() as file:
            states = np.memmap(file, np.float16, "w+", shape=shape)
            _fill(states, documents, engine, self.rule, min(self.window, engine.longest_row))
            scores = likeness(states, [list(mentions.values()) for mentions in known.values()])
        # A word mostly means one thing in a corpus, so its other mentions count as much as this one.
        numbers: dict[str, int] = {}
        words = [numbers.setdefault(word, len(numbers)) for document in documents for word in document.word_texts]
        means = np.stack([(np.bincount(words, column) / np.bincount(words))[words] for column in scores.T], 1)
        return (scores + means) / 2

    def label(self, documents: Sequence[Document]) -> list[Document]:
        types = sorted({span.label for document in documents for span in document.entities})
        if not (listed := {span.label for document in documents for span in document.entities if span.from_pattern}):
            return list(map(blank, documents))
        fitted, known = (
            [aligned(document) for document in documents],
            {label: dict[str, list[int]]() for label in types},
        )
        edges = np.cumsum([0, *(len(alignment.document.words) for alignment in fitted)]).tolist()
        for document, alignment, origin in zip(documents, fitted, edges, strict=False):
            for span in document.entities:
                first, stop = alignment.document.words_between(span.start, span.end)
                known[span.label].setdefault(span.text.casefold(), []).extend(range(origin + first, origin + stop))
        scores = self._scores([alignment.document for alignment in fitted], known)
        # As with any discriminant, the rarer names are, the more it takes to be one.
        share = max((scores.max(1) >= self.least).mean(), 1 / len(scores))
        threshold = self.least + _RISE_FOR_RARITY * max(0.0, math.log(_USUAL_SHARE / share))
        guesses = [
            likely_names(alignment, scores[first:stop], types, listed, threshold)
            for alignment, (first, stop) in zip(fitted, pairwise(edges), strict=True)
        ]
        found = {
            span.text.casefold()
            for pair in zip(documents, guesses, strict=True)
            for span in complete(*pair, nested=False).entities
        }
        notices.info("Self-training adds %d names to the known ones.", len(found.difference(*known.values())))
        return guesses
