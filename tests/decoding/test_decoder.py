"""What is read off the chains, against enumeration."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from tiny import keys

from nercrf import Document, TagSet
from nercrf.decoding.decoder import DecodeOptions, Decoder
from nercrf.decoding.lattices import Lattice


@pytest.mark.parametrize("scheme", ["iob2", "iob1", "bioes", "io"])
@pytest.mark.parametrize("constrained", [True, False])
def test_scores_candidates_and_readings_equal_enumeration(scheme, constrained):
    generator, tag_set = np.random.default_rng(0), TagSet.for_types("AB", scheme)
    size, document = len(tag_set), Document.from_words(["a", "b", "c"], ["d"])
    transitions = [generator.normal(size=shape) for shape in ((size,), (size, size), (size,))]
    decoder = Decoder.build(tag_set, transitions, constrained=constrained, temperature=1.7)
    lattice = Lattice(document, generator.normal(size=(4, size)).astype(np.float32))
    (start, moves, end), weights = decoder.chain, {}
    for a, b, c, d in itertools.product(range(size), repeat=4):
        score = (
            start[a]
            + moves[a, b]
            + moves[b, c]
            + end[c]
            + start[d]
            + end[d]
            + lattice.emissions[range(4), [a, b, c, d]].sum(dtype=float)
        )
        spans = [*tag_set.decode([a, b, c]), *((3, 4, span.label) for span in tag_set.decode([d]))]
        weights[a, b, c, d] = (math.exp(score / 1.7), [document.span_of_words(*span).key for span in spans])
    total, expected = sum(weight for weight, _ in weights.values()), {}
    for weight, spans in weights.values():
        expected.update({key: expected.get(key, 0) + weight / total for key in spans})
    ranked = sorted(weights.values(), reverse=True)[:6]

    tagged = decoder.decode_all([lattice], DecodeOptions(candidates=0.01, n_best=6))[0]
    assert keys(tagged) == ranked[0][1] == keys(replace(decoder, temperature=1).decode_all([lattice])[0])
    found = {span.key: span.score for span in [*tagged.entities, *tagged.candidates]}
    assert found == pytest.approx({key: value for key, value in expected.items() if value >= 0.01})
    assert [[span.key for span in reading.entities] for reading in tagged.readings] == [spans for _, spans in ranked]
    assert [reading.probability for reading in tagged.readings] == pytest.approx(
        [weight / total for weight, _ in ranked]
    )
    assert keys(decoder.decode_all([lattice], DecodeOptions(min_score=0.4))[0]) == [
        key for key in ranked[0][1] if expected[key] >= 0.4
    ]


def test_a_best_span_under_the_threshold_is_a_candidate():
    decoder = Decoder.build(TagSet.for_types("AB", "iob2"), None, constrained=True, temperature=1.0)
    chances = {"O": 0.1, "B-A": 0.6, "B-B": 0.3}
    emissions = np.log([[chances.get(name, 1e-9) for name in decoder.tag_set.names]], dtype=np.float32)
    tagged = decoder.decode_all(
        [Lattice(Document.from_words(["a"]), emissions)], DecodeOptions(min_score=0.9, candidates=0.2)
    )[0]
    assert (tagged.entities, {span.label: round(span.score, 3) for span in tagged.candidates}) == (
        [],
        {"A": 0.6, "B": 0.3},
    )
