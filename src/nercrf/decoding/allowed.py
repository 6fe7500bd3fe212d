"""What a document's labels say of each word's tag. This is the one meaning of an unknown label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nercrf.chain.rows import Mask
from nercrf.core.document import Document
from nercrf.core.nesting import NestedTagSet, by_depth
from nercrf.core.span import Span
from nercrf.core.tags import OUTSIDE, Tag, TagSet
from nercrf.text.alignment import Aligned, aligned

# What an entity's last word, or its first, is instead when the entity goes on past it.
_RUNNING_ON, _RUNNING_BACK = {"S": "B", "E": "I"}, {"S": "E", "B": "I"}


def _widen(row: Mask, roles: dict[str, str], tag_set: TagSet) -> None:
    held = [tag_set.tags[index] for index in row.nonzero()[0]]
    also = {Tag(roles[tag.role], tag.label) for tag in held if tag.role in roles}
    row |= [tag in also for tag in tag_set.tags]


def _at_each_depth(fitted: Aligned, tag_set: NestedTagSet, all_mentions_marked: bool) -> Mask:
    """Marked entities keep their depths. A sentence that nests in a way that the tags lack has no path."""
    layers = [*by_depth(fitted.spans), *[[]] * len(tag_set.layers)]
    held = [
        allowed_tags(replace(fitted, spans=spans), tag_set.flat, all_mentions_marked=all_mentions_marked)[:, ids]
        for spans, ids in zip(layers, tag_set.flat_ids, strict=False)
    ]
    allowed: Mask = np.logical_and.reduce(held)
    return allowed


def allowed_tags(fitted: Aligned, tag_set: TagSet, *, all_mentions_marked: bool = True) -> Mask:
    """The tags that each word may take. Shape: (words, tags).

    A word in a span has the span's tag, and any other is O, or else of a type that the document does not annotate.
    A word of unknown label, or in a span of a type that `tag_set` lacks, may take any tag. An entity beside a word
    of unknown label may run on into it.
    """
    if isinstance(tag_set, NestedTagSet):
        return _at_each_depth(fitted, tag_set, all_mentions_marked)
    document, types = fitted.document, set(tag_set.types)
    size = len(document.words)
    labels = np.array(
        [
            tag
            for first, stop, spans in fitted.by_sentence()
            for tag in tag_set.encode([span for span in spans if span.label in types], stop - first)
        ],
        np.int64,
    )
    allowed: Mask = labels[:, None] == np.arange(len(tag_set))
    is_unmarked, is_unknown = tag_set.type_ids[labels] < 0, np.zeros(size, bool)
    complete = document.annotated_types if all_mentions_marked else frozenset()
    if complete is not None:
        allowed[is_unmarked] = [tag == OUTSIDE or tag.label not in complete for tag in tag_set.tags]
        # A marked entity starts and ends where it is marked to.
        edges = np.setdiff1d(np.flatnonzero(np.diff(is_unmarked)) + 1, document.sentence_starts)
        after, before = edges[is_unmarked[edges]], edges[~is_unmarked[edges]] - 1
        allowed[after] &= ~tag_set.continuations[labels[after - 1]]
        allowed[before] &= ~tag_set.continuations[:, labels[before + 1]].T
    for gap in document.unlabelled:
        is_unknown[slice(*document.words_between(*gap))] = True
    is_unknown &= is_unmarked
    allowed[is_unknown] = True
    starts = set(document.sentence_starts)
    for first, stop, label in fitted.spans:
        if label not in types:
            allowed[first:stop] = True
        if stop < size and stop not in starts and is_unknown[stop]:
            _widen(allowed[stop - 1], _RUNNING_ON, tag_set)
        if first not in starts and is_unknown[first - 1]:
            _widen(allowed[first], _RUNNING_BACK, tag_set)
    return allowed


def around_matches(document: Document, matches: Sequence[Span], tag_set: TagSet) -> Mask:
    """A match is an entity, and any other word is free. To the model, a match of a type that it lacks is O."""
    known = [span for span in matches if span.label in tag_set.types]
    allowed = allowed_tags(
        aligned(replace(document, entities=known, unlabelled=[])), tag_set, all_mentions_marked=False
    )
    for span in (span for span in matches if span.label not in tag_set.types):
        allowed[slice(*document.words_between(span.start, span.end))] = tag_set.type_ids < 0
    return allowed
