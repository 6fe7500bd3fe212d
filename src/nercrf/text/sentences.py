"""Finding where sentences start. An entity never crosses a sentence, so a doubtful break is not made."""

import re

from nercrf.core.document import Offsets
from nercrf.text.words import COMPANY_SUFFIXES

_STOPS = frozenset(".!?…。！？｡।॥؟۔።։")
_STOPS_WITHOUT_SPACE = frozenset("。！？｡")
_CLOSERS = frozenset("\"')]}’”»」』）")
# A single line break may be a wrapped line inside a name; an empty line is not.
_PARAGRAPH = re.compile(r"(?:\r\n|\r(?!\n)|\n)[^\r\n]*[\r\n]|[\f\u2029]")
_OPENERS = frozenset("The He She It They We You This That These There But However In On If When".split())  # noqa: SIM905


def _ends_sentence(stop: str, following: str, *, spaced: bool) -> bool:
    if stop[-1] in _STOPS_WITHOUT_SPACE:
        return True
    if not spaced or following[0].islower() or following[0] in _STOPS or following in ",;":
        return False
    if stop[0] not in _STOPS:  # An abbreviation or an initial.
        return following in _OPENERS
    return following.rstrip(".") not in COMPANY_SUFFIXES


def sentence_starts(text: str, words: list[Offsets]) -> list[int]:
    starts = [0] if words else []
    stop, previous_end = "", words[0][0] if words else 0
    for index, (start, end) in enumerate(words):
        if stop and start == previous_end and text[start] in _CLOSERS and end == start + 1:
            previous_end = end
            continue
        if (stop and _ends_sentence(stop, text[start:end], spaced=start > previous_end)) or (
            start - previous_end > 1 and _PARAGRAPH.search(text, previous_end, start)
        ):
            starts.append(index)
        stop = text[start:end] if text[end - 1] in _STOPS else ""
        previous_end = end
    return starts
