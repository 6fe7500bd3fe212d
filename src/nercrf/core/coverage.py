"""What a document's labels speak for. Where they are silent, a word is not known to be outside an entity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from nercrf.core.span import Offsets, Span, spans_within

Types = frozenset[str] | None
"""`None` is every type."""
NO_TYPES = frozenset[str]()


def _either(left: Types, right: Types) -> Types:
    return None if left is None or right is None else left | right


@dataclass(frozen=True, slots=True)
class Coverage:
    """
    Attributes:
        all_of: The types of which every mention is marked.
        some_of: The types of which a sample of the mentions is marked, unless `all_of` has them.
        open_ranges: Characters whose labels are unknown, whatever the type.
        doubtful: Characters that may lie in an entity of the span's type.
        rejected: Spans that a person said are no entities.
        outermost_only: Nothing is known of entities inside the marked ones.
    """

    all_of: Types = None
    some_of: Types = NO_TYPES
    open_ranges: tuple[Offsets, ...] = ()
    doubtful: tuple[Span, ...] = ()
    rejected: tuple[Span, ...] = ()
    outermost_only: bool = False

    def has_all(self, label: str) -> bool:
        return self.all_of is None or label in self.all_of

    def has_some(self, label: str) -> bool:
        return not self.has_all(label) and (self.some_of is None or label in self.some_of)

    @property
    def is_whole(self) -> bool:
        """Whether every unmarked word is known to be outside any entity."""
        return self.all_of is None and not (self.open_ranges or self.doubtful or self.outermost_only)

    @property
    def is_blank(self) -> bool:
        """Whether nobody has labelled the text."""
        return self.all_of == self.some_of == NO_TYPES

    @property
    def is_sampled(self) -> bool:
        """Whether, of some type, only some mentions are marked."""
        return self.all_of is not None and (self.some_of is None or bool(self.some_of - self.all_of))

    def limited_to(self, types: frozenset[str]) -> "Coverage":
        all_of, some_of = (types if spoken is None else spoken & types for spoken in (self.all_of, self.some_of))
        return replace(self, all_of=all_of, some_of=some_of)

    def as_sample(self) -> "Coverage":
        return replace(self, all_of=NO_TYPES, some_of=_either(self.all_of, self.some_of))

    def with_types_of(self, other: "Coverage") -> "Coverage":
        return replace(self, all_of=_either(self.all_of, other.all_of), some_of=_either(self.some_of, other.some_of))

    def renamed(self, type_map: Mapping[str, str]) -> "Coverage":
        all_of, some_of = (
            types and frozenset(type_map.get(label, label) for label in types) for types in (self.all_of, self.some_of)
        )
        doubtful, rejected = (
            tuple(replace(span, label=type_map.get(span.label, span.label)) for span in spans)
            for spans in (self.doubtful, self.rejected)
        )
        return replace(self, all_of=all_of, some_of=some_of, doubtful=doubtful, rejected=rejected)

    def within(self, start: int, end: int) -> "Coverage":
        """For a stretch of the text, with offsets that count from its start."""
        ranges = ((max(low, start) - start, min(high, end) - start) for low, high in self.open_ranges)
        return replace(
            self,
            open_ranges=tuple((low, high) for low, high in ranges if low < high),
            doubtful=tuple(spans_within(self.doubtful, start, end)),
            rejected=tuple(spans_within(self.rejected, start, end)),
        )


WHOLE = Coverage()
SOME_MENTIONS = Coverage(NO_TYPES, None)
BLANK = Coverage(NO_TYPES)
