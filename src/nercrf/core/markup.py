"""Entities highlighted in HTML, for notebooks and pages."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise

from nercrf.core.span import Span

_USUAL_HUES = {"PER": 210, "LOC": 130, "ORG": 30, "MISC": 290}


def hue(label: str) -> int:
    """The same for a type wherever it is shown."""
    return _USUAL_HUES.get(label, zlib.crc32(label.encode(errors="replace")) % 360)


def stretches(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, Span | None, list[Span]]]:
    """The text cut at each span's edges: a stretch, the innermost span over it, and the spans that end with it."""
    starting: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        starting[span.start].append(span)
    covering: list[Span] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *(span.end for span in spans)})):
        covering = [span for span in covering if span.end > start] + starting.get(start, [])
        yield (
            text[start:end],
            covering[-1] if covering else None,
            [span for span in covering[::-1] if span.end == end],
        )


def highlighted(text: str, spans: Sequence[Span]) -> str:
    """Styles are inline and translucent, so that they hold in any notebook, light or dark."""
    parts = []
    for stretch, span, ending in stretches(text, spans):
        labels = "".join(
            f'<bdi style="font-size:.7em;font-weight:700;margin-inline:.4em">{escape(own.label)}</bdi>'
            for own in ending
        )
        if span is None:
            parts.append(escape(stretch))
        else:
            style = f"background:hsl({hue(span.label)} 80% 55% / .3);color:inherit;padding:.1em .3em;border-radius:.3em"
            parts.append(
                f'<mark style="{style}" title="{escape(span.label)} {span.score:.3f}">{escape(stretch)}{labels}</mark>'
            )
    return f'<p dir="auto" style="white-space:pre-wrap;line-height:1.9;overflow-wrap:anywhere">{"".join(parts)}</p>'
