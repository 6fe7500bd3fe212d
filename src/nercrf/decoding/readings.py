"""The most likely whole readings of each document."""

import heapq
import math
from itertools import pairwise

import numpy as np

from nercrf.core.document import Reading
from nercrf.decoding.lattices import LatticeBatch, with_matches

_Choice = tuple[float, "_Choice | None", int]
"""A log probability, the choice for the earlier sentences, and the rank of the last one's path."""


def _best_choices(sentences: list[list[float]], size: int) -> list[_Choice]:
    """Sentences are independent, so a document's best readings combine their best paths."""
    choices: list[_Choice] = [(0.0, None, 0)]
    for log_probabilities in sentences:
        # Both lists are sorted, so the pair of ranks i and j loses to i * j - 1 others.
        joined = (
            (earlier[0] + log_probability, earlier, rank)
            for place, earlier in enumerate(choices, 1)
            for rank, log_probability in enumerate(log_probabilities[: size // place])
            if log_probability > -math.inf
        )
        choices = heapq.nlargest(size, joined, key=lambda choice: choice[0])
    return choices


def _ranks(choice: _Choice) -> list[int]:
    backwards = []
    while choice[1]:
        backwards.append(choice[2])
        choice = choice[1]
    return backwards[::-1]


def best_readings(batch: LatticeBatch, size: int) -> list[list[Reading]]:
    chains = batch.chains
    paths, log_probabilities = chains.ranked_paths(size)
    ranks = np.zeros((size, len(log_probabilities)), np.int64)
    readings: list[list[Reading]] = []
    for first, stop in pairwise(chains.edges.searchsorted(batch.word_edges)):
        choices = _best_choices(log_probabilities[first:stop].tolist(), size)
        ranks[: len(choices), first:stop] = list(map(_ranks, choices))
        readings.append([Reading([], math.exp(choice[0])) for choice in choices])
    words, lengths = np.arange(paths.shape[1]), np.diff(chains.edges)
    spans = [chains.spans(paths[ranking.repeat(lengths), words]) for ranking in ranks]
    distinct, which = np.unique(np.concatenate(spans), axis=0, return_inverse=True)
    entities = list(batch.entities(distinct, chains.probabilities(distinct)))
    places = np.arange(size).repeat(list(map(len, spans)))
    for place, index in zip(places.tolist(), which.ravel().tolist(), strict=True):
        owner, entity = entities[index]
        if place < len(readings[owner]):
            readings[owner][place].entities.append(entity)
    for document_readings, matches in zip(readings, batch.matches, strict=True):
        for reading in document_readings:
            reading.entities[:] = with_matches(reading.entities, matches)
    return readings
