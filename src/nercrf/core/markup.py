"""Entities highlighted in HTML, for notebooks and pages."""

import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from nercrf.core.span import Span

_USUAL_SLOTS = {"PER": 7, "LOC": 4, "ORG": 1, "MISC": 10}
_HUES = 12
_TONES = ((80, 55), (45, 30), (35, 70))
_LABEL_STYLE = "font-size:.7em;font-weight:700;margin-inline:.4em;user-select:none;-webkit-user-select:none"


class Colour(NamedTuple):
    hue: int
    saturation: int
    lightness: int

    def __str__(self) -> str:
        return f"{self.hue} {self.saturation}% {self.lightness}%"


class Palette(dict[str, Colour]):
    """A type takes the hue of its name, or the next free one. So one model's types have the same colours everywhere."""

    def __init__(self, types: Iterable[str] = ()) -> None:
        super().__init__()
        for label in sorted(set(types), key=lambda label: (label not in _USUAL_SLOTS, label)):
            self.__missing__(label)

    def __missing__(self, label: str) -> Colour:
        first = _USUAL_SLOTS.get(label, zlib.crc32(label.encode(errors="replace")))
        choices = [Colour((first + 5 * step) % _HUES * 360 // _HUES, *tone) for tone in _TONES for step in range(_HUES)]
        taken = set(self.values())
        # Neighbouring hues are hard to tell apart, so they are given out last.
        crowded = {
            colour._replace(hue=(colour.hue + side * 360 // _HUES) % 360) for colour in taken for side in (-1, 1)
        }
        self[label] = min(
            choices, key=lambda colour: (colour in taken, colour in crowded and label not in _USUAL_SLOTS)
        )
        return self[label]


class Opening(NamedTuple):
    span: Span


class Closing(NamedTuple):
    span: Span
    is_whole: bool = True
    """Otherwise it opens again, since it crosses the end of the span around it."""


def nested_parts(text: str, spans: Sequence[Span]) -> Iterator[str | Opening | Closing]:
    """The text and its spans' edges, as well-nested brackets."""
    starting: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        starting[span.start].append(span)
    covering: list[Span] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *(span.end for span in spans)})):
        for span in sorted(starting.get(start, ()), key=lambda span: -span.end):
            covering.append(span)
            yield Opening(span)
        yield text[start:end]
        while any(span.end == end for span in covering):
            span = covering.pop()
            yield Closing(span, span.end == end)
            if span.end > end:
                starting[end].append(span)


def _ends_right_to_left(text: str) -> bool:
    kinds = (unicodedata.bidirectional(letter) for letter in reversed(text) if letter.isalpha())
    return next(kinds, "L") in ("R", "AL")


def highlighted(text: str, spans: Sequence[Span], palette: Palette | None = None, *, with_scores: bool = False) -> str:
    """Styles are inline and translucent, so that they hold in any notebook, light or dark. Labels are not copied.

    A label runs in the direction of its name, or in right-to-left text it would move to the next name.
    """
    parts, colours = [], Palette() if palette is None else palette
    for part in nested_parts(text, spans):
        if isinstance(part, str):
            parts.append(escape(part))
        elif isinstance(part, Opening):
            span = part.span
            style = f"background:hsl({colours[span.label]} / .38);color:inherit;padding:.1em .3em;border-radius:.3em"
            parts.append(f'<mark style="{style}" title="{escape(span.label)} {span.certainty}">')
        else:
            name = f"{part.span.label} {part.span.certainty}" if with_scores else part.span.label
            is_right_to_left = _ends_right_to_left(text[part.span.start : part.span.end])
            direction = "direction:rtl;unicode-bidi:embed" if is_right_to_left else "unicode-bidi:normal"
            label = f'<bdi style="{direction};{_LABEL_STYLE}">{escape(name)}</bdi>'
            parts.append(f"{label}</mark>" if part.is_whole else "</mark>")
    style = "white-space:pre-wrap;unicode-bidi:plaintext;line-height:1.9;overflow-wrap:anywhere"
    return f'<p dir="auto" style="{style}">{"".join(parts)}</p>'
