import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from nercrf import TagSet, constraints_for
from nercrf.core.tags import Tag, WordSpan, spans_of, tag_names


def read(text, **options):
    return spans_of([Tag.parse(name) for name in text.split()], **options)


@pytest.mark.parametrize("scheme", ["io", "iob1", "iob2", "bioes", "bilou", "bmes"])
def test_legal_paths_are_exactly_the_encodings_of_spans(scheme):
    tag_set = TagSet.for_types(["A", "B-side"], scheme)
    start, transitions, end = tag_set.constraints
    for path in itertools.product(range(len(tag_set)), repeat=3):
        is_legal = start[path[0]] and end[path[-1]] and all(transitions[step] for step in itertools.pairwise(path))
        assert is_legal == (tag_set.encode(tag_set.decode(path), 3) == list(path))


@pytest.mark.parametrize("scheme", ["iob2", "bioes", "bilou", "bmes", "io"])
def test_constraints_follow_from_the_labels_alone(scheme):
    tag_set = TagSet.for_types(["PER", "LOC"], scheme)
    assert [part.tolist() for part in constraints_for(tag_set.names)] == [part.tolist() for part in tag_set.constraints]


def test_iob1_and_special_labels():
    assert constraints_for(["O", "B-X", "I-X"], "iob1").start.tolist() == [True, False, True]
    assert constraints_for(["<pad>", "B", "M", "E", "S"]).end.tolist() == [True, False, False, True, True]


def test_adjacent_entities_stay_apart():
    assert read("O B-PER B-PER I-PER") == [(1, 2, "PER"), (2, 4, "PER")]
    assert read("S-PER S-PER") == [(0, 1, "PER"), (1, 2, "PER")]
    assert tag_names([WordSpan(0, 1, "PER"), WordSpan(1, 3, "PER")], 3, "iob1") == ["I-PER", "B-PER", "I-PER"]


def test_strict_reading_drops_broken_entities():
    assert read("I-A B-A O B-A", strict_scheme="iob2") == [(1, 2, "A"), (3, 4, "A")]
    assert read("B-A I-A O B-A E-A", strict_scheme="bioes") == [(3, 5, "A")]


@given(st.lists(st.sampled_from(["O", *(f"{letter}-{label}" for letter in "BIES" for label in "XY")]), min_size=1))
def test_any_sequence_reads_as_in_seqeval(names):
    assert read(" ".join(names)) == [(first, last + 1, label) for label, first, last in get_entities(names)]
