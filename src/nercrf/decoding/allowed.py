"""What a document's labels say of each word's tag. This is the one meaning of an unknown label."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from nercrf.chain.rows import Mask
from nercrf.core.document import Document
from nercrf.core.nesting import NestedTagSet, Stack, word_stacks
from nercrf.core.span import Span
from nercrf.core.tags import OUTSIDE, Tag, TagSet
from nercrf.text.alignment import Aligned

# What an entity's last word, or its first, is instead when the entity goes on past it.
_RUNNING_ON, _RUNNING_BACK = {"S": "B", "E": "I"}, {"S": "E", "B": "I"}


def _unknown_types(document: Document, types: Sequence[str]) -> Mask:
    """Where the coverage has a gap for each type. Shape: (words, types)."""
    unknown = np.zeros((len(document.words), len(types)), bool)
    for gap in document.coverage.open_ranges:
        unknown[slice(*document.words_between(*gap))] = True
    for span in (span for span in document.coverage.doubtful if span.label in types):
        unknown[slice(*document.words_between(span.start, span.end)), types.index(span.label)] = True
    return unknown


def _widen(row: Mask, roles: dict[str, str], tag_set: TagSet) -> None:
    held = [tag_set.tags[index] for index in row.nonzero()[0]]
    also = {Tag(roles[tag.role], tag.label) for tag in held if tag.role in roles}
    row |= [tag in also for tag in tag_set.tags]


def _flat(fitted: Aligned, tag_set: TagSet) -> Mask:
    document, types = fitted.document, set(tag_set.types)
    labels = np.array(
        [
            tag
            for first, stop, spans in fitted.by_sentence()
            for tag in tag_set.encode([span for span in spans if span.label in types], stop - first)
        ],
        np.int64,
    )
    allowed: Mask = labels[:, None] == np.arange(len(tag_set))
    is_unmarked = tag_set.type_ids[labels] < 0
    if document.coverage.all_of is not None:
        allowed[is_unmarked] = [tag == OUTSIDE or not document.coverage.has_all(tag.label) for tag in tag_set.tags]
        # A marked entity starts and ends where it is marked to.
        edges = np.setdiff1d(np.flatnonzero(np.diff(is_unmarked)) + 1, document.sentence_starts)
        after, before = edges[is_unmarked[edges]], edges[~is_unmarked[edges]] - 1
        allowed[after] &= ~tag_set.continuations[labels[after - 1]]
        allowed[before] &= ~tag_set.continuations[:, labels[before + 1]].T
    unknown = _unknown_types(document, tag_set.types)
    is_unknown, starts = is_unmarked & unknown.any(1), set(document.sentence_starts)
    allowed[is_unknown] |= unknown[is_unknown] @ tag_set.held_types.T
    for first, stop, label in fitted.spans:
        if label not in types:
            allowed[first:stop] = True
        if stop < len(labels) and stop not in starts and is_unknown[stop]:
            _widen(allowed[stop - 1], _RUNNING_ON, tag_set)
        if first not in starts and is_unknown[first - 1]:
            _widen(allowed[first], _RUNNING_BACK, tag_set)
    return allowed


class _Marking(NamedTuple):
    """What the labels say of one word of a nested model."""

    stack: Stack
    free: frozenset[str]
    """The types of which an unmarked entity may hold the word."""
    ended: frozenset[str]
    """The types of the marked entities that must not run on into it."""
    may_run_back: bool

    def permits(self, stack: Stack) -> bool:
        remaining = list(self.stack)
        for role, label in stack:
            starts, is_marked = role == "B", any(label == part.label for part in remaining)
            if is_marked and label == remaining[0].label:
                if starts != (remaining.pop(0).role == "B") and (starts or not self.may_run_back):
                    return False
            elif is_marked or label not in self.free or (label in self.ended and not starts):
                return False
        return not remaining


@lru_cache(maxsize=4096)
def _permitted(marking: _Marking, tag_set: NestedTagSet) -> Mask:
    return np.array(list(map(marking.permits, tag_set.stacks)))


def _nested(fitted: Aligned, tag_set: NestedTagSet) -> Mask:
    document, types, coverage = fitted.document, tag_set.types, fitted.document.coverage
    unknown, known = _unknown_types(document, types), [span for span in fitted.spans if span.label in types]
    lost = {*fitted.spans} - {*known} | {*tag_set.inexpressible(known)}
    spans = [span for span in known if span not in lost]
    stacks, ends, starts = dict(word_stacks(spans)), defaultdict[int, set[str]](set), set(document.sentence_starts)
    for span in spans:
        ends[span.stop].add(span.label)
    for span in lost:
        unknown[span.first : span.stop] = True
    is_gap = unknown.any(1) & ~np.isin(np.arange(len(unknown)), list(stacks))
    if coverage.outermost_only:
        unknown[list(stacks)] = True
    is_free = unknown | np.array([not coverage.has_all(label) for label in types])
    markings = (
        _Marking(
            stacks.get(word, ()),
            frozenset(compress(types, free)),
            frozenset(() if is_gap[word] else ends[word]),
            word not in starts and bool(is_gap[word - 1]),
        )
        for word, free in enumerate(is_free.tolist())
    )
    return np.array([_permitted(marking, tag_set) for marking in markings], bool).reshape(-1, len(tag_set))


def allowed_tags(fitted: Aligned, tag_set: TagSet) -> Mask:
    """The tags that each word may take. Shape: (words, tags).

    A word in a span has the span's tag. It may also lie in an unmarked entity, of a type on which the coverage is
    silent there; so may any other word, which is otherwise O. An entity may run on into a word of unknown label.
    A span that the tags cannot express counts as unknown words.
    """
    return _nested(fitted, tag_set) if isinstance(tag_set, NestedTagSet) else _flat(fitted, tag_set)


def around_matches(document: Document, matches: Sequence[Span], tag_set: TagSet) -> Mask:
    """A match lies in one outermost entity of its type, which may reach further, as a surname's does.

    To the model, a match of a type that it lacks is O.
    """
    allowed, roles = np.ones((len(document.words), len(tag_set)), bool), np.array([tag.role for tag in tag_set.tags])
    for span in matches:
        first, stop = document.words_between(span.start, span.end)
        is_known = span.label in tag_set.types
        allowed[first:stop] = tag_set.type_ids == (tag_set.types.index(span.label) if is_known else -1)
        if is_known:
            allowed[first + 1 : stop] &= np.isin(roles, ("I", "E"))
            allowed[first : stop - 1] &= np.isin(roles, ("B", "I"))
    return allowed
