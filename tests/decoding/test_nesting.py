"""A chain of stacks is a distribution over sets of spans that nest."""

import itertools
import math

import numpy as np
import pytest

from nercrf import Document, Span
from nercrf.core.coverage import SOME_MENTIONS, Coverage
from nercrf.core.nesting import by_depth, nested_tag_set, word_stacks
from nercrf.core.tags import WordSpan
from nercrf.decoding.allowed import allowed_tags
from nercrf.decoding.chains import Chains
from nercrf.decoding.decoder import DecodeOptions, Decoder
from nercrf.decoding.lattices import Lattice
from nercrf.text.alignment import aligned

WORDS = Document.from_words(["a", "b", "c"])
SPANS = [WordSpan(first, stop, label) for first, stop in itertools.combinations(range(4), 2) for label in "AB"]


def nests(spans):
    return not any(one.first < other.first < one.stop < other.stop for one in spans for other in spans)


FORESTS = [
    chosen
    for size in range(7)
    for chosen in itertools.combinations(SPANS, size)
    if nests(chosen) and len(by_depth(chosen)) <= 3
]
TAGS = nested_tag_set("AB", (stack for spans in FORESTS for _, stack in word_stacks(spans)))


def legal_paths():
    start, moves, end = TAGS.constraints
    return [(a, b, c) for a in start.nonzero()[0] for b in moves[a].nonzero()[0] for c in (moves[b] & end).nonzero()[0]]


def test_each_set_of_spans_that_nest_has_exactly_one_path():
    found = [frozenset(TAGS.decode(path)) for path in legal_paths()]
    assert (len(found), set(found) >= set(map(frozenset, FORESTS)), all(map(nests, found))) == (
        len(set(found)),
        True,
        True,
    )
    chains = Chains(
        Decoder.build(TAGS, None, constrained=True, temperature=1), np.array([0, 3]), np.zeros((3, len(TAGS)))
    )
    assert [len(chains.spans(np.array(path))) for path in legal_paths()] == list(map(len, found))


def test_scores_candidates_and_readings_equal_enumeration():
    generator = np.random.default_rng(0)
    decoder = Decoder.build(
        TAGS, [generator.normal(size=legal.shape) for legal in TAGS.constraints], constrained=True, temperature=1.3
    )
    emissions, (start, moves, end) = generator.normal(size=(3, len(TAGS))).astype(np.float32), decoder.chain
    weights = {
        (a, b, c): math.exp(
            (start[a] + moves[a, b] + moves[b, c] + end[c] + emissions[range(3), [a, b, c]].sum(dtype=float)) / 1.3
        )
        for a, b, c in legal_paths()
    }
    total, ranked = sum(weights.values()), sorted(weights, key=weights.get, reverse=True)
    expected = {
        WORDS.span_of_words(*span).key: sum(weight for path, weight in weights.items() if span in TAGS.decode(path))
        / total
        for span in SPANS
    }
    tagged = decoder.decode_all([Lattice(WORDS, emissions)], DecodeOptions(candidates=0.2, n_best=3))[0]
    best = {WORDS.span_of_words(*span).key for span in TAGS.decode(ranked[0])}
    assert ({span.key for span in tagged.entities}, len(best) > 2) == (best, True)
    found = {span.key: span.score for span in [*tagged.entities, *tagged.candidates]}
    assert found == pytest.approx(
        {key: probability for key, probability in expected.items() if probability >= 0.2 or key in best}
    )
    assert [reading.probability for reading in tagged.readings] == pytest.approx(
        [weights[path] / total for path in ranked[:3]]
    )


def permitted(document, tags=TAGS, **options):
    allowed = allowed_tags(aligned(document, nested=True), tags, **options)
    return [set(TAGS.decode(path)) for path in legal_paths() if allowed[range(3), path].all()]


def labelled(spans, **fields):
    return Document(WORDS.text, [WORDS.span_of_words(*span) for span in spans], WORDS.words, **fields)


def test_labels_allow_their_own_path_and_unknown_words_allow_more():
    assert all(permitted(labelled(spans)) == [set(spans)] for spans in FORESTS[::17])
    outer = WordSpan(0, 3, "A")
    found = permitted(labelled([outer], coverage=Coverage(frozenset("A"))))
    assert ({outer, WordSpan(1, 2, "B")} in found, {outer, WordSpan(1, 2, "A")} in found) == (True, False)
    assert all(outer in span for span in found + permitted(labelled([outer], coverage=SOME_MENTIONS)))
    inner = WordSpan(1, 2, "B")
    around = permitted(labelled([inner], coverage=Coverage(frozenset("B"))))
    assert (
        {outer, inner} in around,
        all({span for span in spans if span.label == "B"} == {inner} for spans in around),
    ) == (True, True)
    assert {outer, WordSpan(1, 2, "A")} in permitted(labelled([outer], unlabelled=[(2, 3)]))


def test_of_crossing_spans_the_longer_is_kept():
    document = Document("aa b c", [Span(0, 4, "A"), Span(3, 6, "A"), Span(3, 4, "B")], [(0, 2), (3, 4), (5, 6)])
    fitted = aligned(document, nested=True)
    assert (fitted.spans, [span.key for span in fitted.dropped]) == ([(0, 2, "A"), (1, 2, "B")], [(3, 6, "A")])
