"""An entity. Offsets count code points, end exclusive."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

Offsets = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Span:
    """An entity, gold or predicted. The `Document` that holds it fills in `text`."""

    start: int
    end: int
    label: str
    score: float = 1.0
    text: str = field(default="", compare=False)
    from_pattern: bool = field(default=False, repr=False)
    id: str = field(default="", repr=False)
    """That of the pattern that matched, if it has one."""
    has_score: bool = field(default=True, repr=False)
    """A language model gives no probability."""

    @property
    def key(self) -> tuple[int, int, str]:
        """What must agree for a predicted entity to match a gold one."""
        return self.start, self.end, self.label

    @property
    def certainty(self) -> str:
        """As it is shown beside the label."""
        if self.from_pattern:
            return "pattern"
        return f"{self.score:.2f}" if self.has_score else ""

    def at(self, text: str, start: int, end: int) -> "Span":
        """The same entity, for a stretch of `text`."""
        return Span(start, end, self.label, self.score, text[start:end], self.from_pattern, self.id, self.has_score)

    def overlaps(self, start: int, end: int) -> bool:
        return start < self.end and self.start < end

    def nests_with(self, other: "Span") -> bool:
        """Whether one of the two lies inside the other, and is shorter."""
        return (self.start - other.start) * (self.end - other.end) <= 0 and self.key[:2] != other.key[:2]

    def to_dict(self) -> dict[str, Any]:
        return {
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "label": self.label,
            "score": round(self.score, 6) if self.has_score else None,
            **({"from_pattern": True} if self.from_pattern else {}),
            **({"id": self.id} if self.id else {}),
        }


def shift_span(span: Span, distance: int) -> Span:
    return replace(span, start=span.start + distance, end=span.end + distance)


def spans_within(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    """Those in a stretch of the text, with offsets that count from its start."""
    return [shift_span(span, -start) for span in spans if start <= span.start and span.end <= end]


class SpanIndex:
    """Finds the spans that overlap a range, without looking at all of them."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans, key=lambda span: (span.start, -span.end))
        self._longest = max((span.end - span.start for span in self._spans), default=0)

    def overlapping(self, start: int, end: int) -> list[Span]:
        if not self._spans:
            return []
        first, stop = (
            bisect_left(self._spans, edge, key=lambda span: span.start) for edge in (start - self._longest, end)
        )
        return [span for span in self._spans[first:stop] if span.end > start]

    def clash_with(self, span: Span, *, nested: bool) -> Span | None:
        """One that cannot be an entity beside `span`."""
        rivals = self.overlapping(span.start, span.end)
        return next((rival for rival in rivals if not (nested and rival.nests_with(span))), None)
