"""Tag schemes: the one place that knows how tags, tag ids and spans correspond."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import NercrfError, excerpt, suggestion

IGNORE = -100
"""The label of a position that the CRF skips."""
UNTYPED = "SPAN"
"""The entity type of tags that have none, such as the B, M, E and S of word segmentation."""

# Each scheme's letters for the beginning, the inside and the end of an entity, and for a single word.
_LETTERS = {"io": "IIII", "iob1": "IIII", "iob2": "BIIB", "bioes": "BIES", "bilou": "BILU", "bmes": "BMES"}
_ALIASES = {"bio": "iob2", "iobes": "bioes", "biluo": "bilou", "bioul": "bilou", "bmeso": "bmes"}
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_PREFIXED = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL)


class WordSpan(NamedTuple):
    """An entity by word index, `stop` exclusive."""

    first: int
    stop: int
    label: str


class Constraints(NamedTuple):
    """Which tags may start a sequence, follow each other (row to column), and end a sequence."""

    start: NDArray[np.bool_]
    transitions: NDArray[np.bool_]
    end: NDArray[np.bool_]


class Layer(NamedTuple):
    """What the tags say of the entities at one depth: `TagSet.type_ids` and `TagSet.continuations`."""

    type_ids: NDArray[np.int64]
    continuations: NDArray[np.bool_]


class Tag(NamedTuple):
    """A tag taken apart. `role` is O, B, I, E or S, whichever letters the scheme uses for them."""

    role: str
    label: str

    @classmethod
    def parse(cls, name: str) -> "Tag":
        """A name without a prefix, such as `PER`, is the inside of an entity of that type."""
        if name == "O":
            return OUTSIDE
        if match := _PREFIXED.fullmatch(name):
            return cls(_ROLES[match[1]], match[2] or UNTYPED)
        return cls("I", name)

    def continues(self, previous: "Tag") -> bool:
        """Whether this tag belongs to the entity of the one before it, by conlleval's rule."""
        return self.role in "IE" and previous.role in "BI" and self.label == previous.label

    def may_follow(self, previous: "Tag", scheme: str) -> bool:
        """Whether the scheme allows the pair. The edges of a sentence count as `OUTSIDE`."""
        if scheme == "io":
            return self.role in "OI"
        if scheme == "iob1":
            return self.role in "OI" or (self.role == "B" and self.label == previous.label)
        if scheme == "iob2":
            return self.role in "OB" or (self.role == "I" and self.continues(previous))
        return self.continues(previous) if previous.role in "BI" else self.role in "OBS"


OUTSIDE = Tag("O", "")


def has_prefix(name: str) -> bool:
    return _PREFIXED.fullmatch(name) is not None


def scheme_named(name: str) -> str:
    scheme = _ALIASES.get(name.lower(), name.lower())
    if scheme not in _LETTERS:
        raise NercrfError(f"there is no tag scheme {name!r}. {suggestion(scheme, [*_LETTERS, 'bio'])}")
    return scheme


def infer_scheme(names: Iterable[str]) -> str:
    """The scheme that a list of tag names belongs to. Names alone show IOB1 only by a missing B- tag."""
    prefixed = [name for name in names if has_prefix(name)]
    letters = {name[0] for name in prefixed}
    for scheme, telling in (("bmes", "M"), ("bilou", "LU"), ("bioes", "ES")):
        if letters & set(telling):
            return scheme
    if "B" not in letters:
        return "io"
    tags = {Tag.parse(name) for name in prefixed}
    return "iob2" if all(Tag("B", tag.label) in tags for tag in tags) else "iob1"


def spans_of(tags: Sequence[Tag], *, strict_scheme: str | None = None) -> list[WordSpan]:
    """The entities in a sentence, by conlleval's rule; with `strict_scheme`, only the well-formed ones."""
    spans: list[WordSpan] = []
    for index, tag in enumerate(tags):
        if tag is not OUTSIDE and tag.role != "O":
            first = spans.pop().first if index and tag.continues(tags[index - 1]) else index
            spans.append(WordSpan(first, index + 1, tag.label))
    if strict_scheme is None:
        return spans
    return [span for span in spans if _is_well_formed(tags, span, strict_scheme)]


def _is_well_formed(tags: Sequence[Tag], span: WordSpan, scheme: str) -> bool:
    before = tags[span.first - 1] if scheme == "iob1" and span.first else OUTSIDE
    return tags[span.first].may_follow(before, scheme) and OUTSIDE.may_follow(tags[span.stop - 1], scheme)


def tag_names(spans: Iterable[WordSpan], length: int, scheme: str) -> list[str]:
    """The tags of a sentence of `length` words. The spans are in order and do not overlap."""
    begin, inside, end, single = tuple(_LETTERS[scheme])
    names = ["O"] * length
    previous = None
    for span in spans:
        size = span.stop - span.first
        letters = single if size == 1 else begin + inside * (size - 2) + end
        if scheme == "iob1" and previous and (previous.stop, previous.label) == (span.first, span.label):
            letters = "B" + letters[1:]
        names[span.first : span.stop] = [_name(letter, span.label) for letter in letters]
        previous = span
    return names


def _name(letter: str, label: str) -> str:
    return letter if label == UNTYPED else f"{letter}-{label}"


@dataclass(frozen=True)
class TagSet:
    """A model's tags, in the order of their ids, and their scheme."""

    names: tuple[str, ...]
    scheme: str

    @classmethod
    def for_types(cls, types: Iterable[str], scheme: str = "iob2", *, outside: bool = True) -> "TagSet":
        """All tags for some entity types. Segmentation, where spans cover the text, has no `outside` tag."""
        scheme = scheme_named(scheme)
        letters = dict.fromkeys(_LETTERS["iob2" if scheme == "iob1" else scheme])
        names = [_name(letter, label) for label in sorted(set(types)) for letter in letters]
        return cls(("O", *names) if outside else tuple(names), scheme)

    @classmethod
    def from_names(cls, names: Iterable[str], scheme: str | None = None) -> "TagSet":
        names = tuple(names)
        return cls(names, scheme_named(scheme) if scheme else infer_scheme(names))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def tags(self) -> tuple[Tag, ...]:
        return tuple(map(Tag.parse, self.names))

    @cached_property
    def stacks(self) -> list[tuple[Tag, ...]]:
        """For each tag, its part in each entity over the word, from the outermost."""
        return [() if tag == OUTSIDE else (tag,) for tag in self.tags]

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tag.label for tag in self.tags if tag != OUTSIDE))

    @cached_property
    def _ids(self) -> dict[Tag, int]:
        return {tag: index for index, tag in enumerate(self.tags)}

    def encode(self, spans: Iterable[WordSpan], length: int) -> list[int]:
        names = tag_names(spans, length, self.scheme)
        ids = {name: self._ids.get(Tag.parse(name), IGNORE) for name in set(names)}
        if missing := [name for name, index in ids.items() if index == IGNORE]:
            raise NercrfError(f"the tag {excerpt(min(missing))} is not among {', '.join(self.names)}.")
        return [ids[name] for name in names]

    def decode(self, ids: Iterable[int]) -> list[WordSpan]:
        return spans_of([self.tags[index] for index in ids])

    def _pairs(self, holds: Callable[[Tag, Tag], bool]) -> NDArray[np.bool_]:
        """`[i, j]` is `holds(tag j, tag i)`, which only their roles and whether their types agree decide."""
        kinds = [OUTSIDE, *(Tag(role, "one") for role in "BIES")]
        alike = [[holds(tag, previous) for tag in kinds] for previous in kinds]
        unlike = [[holds(tag._replace(label="other"), previous) for tag in kinds] for previous in kinds]
        roles = np.array(["OBIES".index(tag.role) for tag in self.tags], np.int64)
        cells = np.ix_(roles, roles)
        is_alike = self.type_ids[:, None] == self.type_ids
        table: NDArray[np.bool_] = np.where(is_alike, np.array(alike)[cells], np.array(unlike)[cells])
        return table

    @cached_property
    def constraints(self) -> Constraints:
        tags, scheme = self.tags, self.scheme
        return Constraints(
            start=np.array([tag.may_follow(OUTSIDE, scheme) for tag in tags]),
            transitions=self._pairs(lambda tag, previous: tag.may_follow(previous, scheme)),
            end=np.array([OUTSIDE.may_follow(tag, scheme) for tag in tags]),
        )

    @cached_property
    def continuations(self) -> NDArray[np.bool_]:
        """`[i, j]` says whether tag j after tag i continues the same entity."""
        return self._pairs(Tag.continues)

    @cached_property
    def type_ids(self) -> NDArray[np.int64]:
        """For each tag, the index of its type in `types`, or -1 for O."""
        indices = {label: index for index, label in enumerate(self.types)}
        return np.array([-1 if tag == OUTSIDE else indices[tag.label] for tag in self.tags], np.int64)

    @cached_property
    def layers(self) -> list[Layer]:
        """One for each depth of nesting, from the outermost."""
        return [Layer(self.type_ids, self.continuations)]

    @cached_property
    def held_types(self) -> NDArray[np.bool_]:
        """Whether a word of each tag lies in an entity of each type, at any depth. Shape: (tags, types)."""
        return np.asarray(
            np.any([layer.type_ids[:, None] == np.arange(len(self.types)) for layer in self.layers], axis=0)
        )

    @cached_property
    def openings(self) -> NDArray[np.int64]:
        """How many entities of each type a word of each tag starts. Shape: (tags, types)."""
        types = np.arange(len(self.types))
        opens = [(ids[:, None] == types) & ~np.asarray(joins.any(0))[:, None] for ids, joins in self.layers]
        return np.asarray(np.sum(opens, axis=0))


def constraints_for(labels: Iterable[str], scheme: str | None = None) -> Constraints:
    """The legal transitions among `labels`, for `CRF(len(labels), constraints=...)`.

    The scheme (bio, iob1, bioes, bilou, bmes or io) is inferred from the prefixes. A full IOB1 list looks
    like BIO, so name that one. Labels without a prefix, such as `<pad>`, behave like O.
    """
    names = [name if has_prefix(name) else "O" for name in labels]
    return TagSet.from_names(names, scheme).constraints
