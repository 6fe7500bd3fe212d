"""Tags for entities inside entities. A word's tag is the stack of the entities over it, so one chain holds all depths.

`I-ORG > B-LOC` starts a place inside an organisation. `J-` is `I-` for an entity that began with the one around it.
Such a pair may end together only if the inner type sorts last, so no path holds a span twice, and each set of spans has
one path.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.tags import OUTSIDE, Constraints, Layer, Tag, TagSet, WordSpan

NESTED = "nested"
"""The scheme's name."""
MAX_TAGS = 3_000
_INSIDE = " > "
Stack = tuple[Tag, ...]


def depths(ranges: Sequence[tuple[int, int]]) -> list[int]:
    """For ranges sorted by start and then longest first, how many of the earlier ones hold each."""
    found, ends = [], list[int]()
    for start, end in ranges:
        ends = [stop for stop in ends if stop > start]
        found.append(sum(outer_end >= end for outer_end in ends))
        ends.append(end)
    return found


def outermost_first(spans: Iterable[WordSpan]) -> list[WordSpan]:
    return sorted(set(spans), key=lambda span: (span.first, -span.stop, span.label))


def by_depth(spans: Iterable[WordSpan]) -> list[list[WordSpan]]:
    """Spans that do not cross, as layers in which none overlap. There is at least one."""
    ordered = outermost_first(spans)
    levels = depths([span[:2] for span in ordered])
    return [
        [span for span, level in zip(ordered, levels, strict=True) if level == depth]
        for depth in range(max(levels, default=0) + 1)
    ]


def has_nesting(document: Document) -> bool:
    return any(outer.nests_with(inner) for outer, inner in pairwise(document.entities))


def word_stacks(spans: Iterable[WordSpan]) -> Iterator[tuple[int, Stack]]:
    """Each word that lies in some span, with its stack."""
    over: dict[int, list[WordSpan]] = {}
    for span in outermost_first(spans):
        for word in range(span.first, span.stop):
            over.setdefault(word, []).append(span)
    for word, covering in over.items():
        firsts = [None, *(span.first for span in covering)]
        parts = (
            Tag("B" if span.first == word else "J" if span.first == outer else "I", span.label)
            for outer, span in zip(firsts, covering, strict=False)
        )
        yield word, tuple(parts)


def _every_stack(types: Sequence[str]) -> Iterator[Stack]:
    for roles in product("BIJ", repeat=len(types)):
        if roles[0] != "J" and not "".join(roles).lstrip("IJ").strip("B"):
            yield tuple(map(Tag, roles, types))


@dataclass(frozen=True)
class NestedTagSet(TagSet):
    """`tags`, `type_ids` and `continuations` describe the outermost entities."""

    @cached_property
    def stacks(self) -> list[Stack]:
        return [
            () if name == "O" else tuple(Tag(part[0], part[2:]) for part in name.split(_INSIDE)) for name in self.names
        ]

    @cached_property
    def tags(self) -> tuple[Tag, ...]:
        return tuple(stack[0] if stack else OUTSIDE for stack in self.stacks)

    @cached_property
    def flat(self) -> TagSet:
        return TagSet.for_types(self.types, "iob2")

    @cached_property
    def flat_ids(self) -> list[list[int]]:
        """For each depth, each tag's part there as a tag of `flat`."""
        ids = {tag: index for index, tag in enumerate(self.flat.tags)}
        return [
            [
                ids[Tag(stack[depth].role.replace("J", "I"), stack[depth].label) if depth < len(stack) else OUTSIDE]
                for stack in self.stacks
            ]
            for depth in range(max(map(len, self.stacks)))
        ]

    @cached_property
    def layers(self) -> list[Layer]:
        return [Layer(self.flat.type_ids[ids], self.flat.continuations[np.ix_(ids, ids)]) for ids in self.flat_ids]

    @cached_property
    def constraints(self) -> Constraints:
        """A tag may follow if the entities that go on in it are those that the other can leave open."""
        kept = [tuple(tag for tag in stack if tag.role != "B") for stack in self.stacks]
        heirs: dict[Stack, list[int]] = {}
        for index, inherited in enumerate(kept):
            heirs.setdefault(inherited, []).append(index)
        transitions = np.zeros((len(self), len(self)), bool)
        for index, stack in enumerate(self.stacks):
            roles = [
                "J" if tag.role == "J" or (depth and stack[depth - 1].role == "B") else "I"
                for depth, tag in enumerate(stack)
            ]
            going_on = tuple(Tag(role, tag.label) for role, tag in zip(roles, stack, strict=True))
            twins = [
                depth
                for depth in range(1, len(stack))
                if roles[depth] == "J" and stack[depth].label <= stack[depth - 1].label
            ]
            for size in range(max(twins, default=0), len(stack) + 1):
                transitions[index, heirs.get(going_on[:size], [])] = True
        return Constraints(transitions[0].copy(), transitions, transitions[:, 0].copy())

    def decode(self, ids: Iterable[int]) -> list[WordSpan]:
        path = list(ids)
        return outermost_first(
            span for layer in self.flat_ids for span in self.flat.decode(layer[tag_id] for tag_id in path)
        )

    def inexpressible(self, spans: Sequence[WordSpan]) -> list[WordSpan]:
        """The spans inside each outermost one that nests in a way that the tags lack."""
        known = set(self.stacks)
        words = {word for word, stack in word_stacks(spans) if stack not in known}
        outer, *inner = by_depth(spans) if words else [[]]
        held = {word for span in outer if words.intersection(range(*span[:2])) for word in range(*span[:2])}
        return [span for layer in inner for span in layer if span.first in held]

    @cached_property
    def features(self) -> NDArray[np.float32]:
        """A tag's score is the sum of a few of the head's outputs, so rare stacks learn from common ones.

        There is one for each part at its depth, for each part at any depth, and for the innermost part.
        Shape: (tags, outputs).
        """
        parts, sizes = np.eye(len(self.flat), dtype=np.float32)[self.flat_ids], list(map(len, self.stacks))
        innermost = parts[np.maximum(np.array(sizes) - 1, 0), np.arange(len(self))]
        return np.hstack([*parts, parts.sum(0)[:, 1:], innermost])


def nested_tag_set(types: Iterable[str], stacks: Iterable[Stack]) -> TagSet:
    """The stacks, and each other way to place the same types two deep. With none that nests, the tags are BIO."""
    flat, seen = TagSet.for_types(types, "iob2"), {stack for stack in stacks if len(stack) > 1}
    if not seen:
        return flat
    seen |= {stack for pair in {(stack[0].label, stack[1].label) for stack in seen} for stack in _every_stack(pair)}
    if len(seen) + len(flat) > MAX_TAGS or any(_INSIDE in label for label in flat.types):
        raise NercrfError(
            f"the data nests its types in {len(seen)} ways. A model holds {MAX_TAGS}, and no type with "
            f"{_INSIDE!r} in its name. Merge or rename types, or train on fewer layers with --tag-column."
        )
    stacks = [*((tag,) for tag in flat.tags[1:]), *sorted(seen, key=lambda stack: (len(stack), stack))]
    return NestedTagSet(("O", *(_INSIDE.join(f"{role}-{label}" for role, label in stack) for stack in stacks)), NESTED)


def stored_tag_set(names: Iterable[str], scheme: str | None) -> TagSet:
    return NestedTagSet(tuple(names), NESTED) if scheme == NESTED else TagSet.from_names(names, scheme)
