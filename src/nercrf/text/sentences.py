"""Finding where sentences start. An entity never crosses a sentence, so a doubtful break is not made."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from nercrf.core.span import Offsets
from nercrf.text.cues import any_phrase
from nercrf.text.words import COMPANY_SUFFIXES

STOPS = frozenset(".!?…。！？｡।॥؟۔።։")
_STOP = re.compile(f"[{''.join(sorted(STOPS))}]")
_STOPS_WITHOUT_SPACE = frozenset("。！？｡")
CLOSERS = frozenset("\"')]}’”»」』）")
_OPENERS = frozenset("The He She It They We You This That These There But However In On If When".split())  # noqa: SIM905
_FIRST_WORD = re.compile(r"\s*(\S*)")
_NEIGHBOURING_LINES = 3
_FULL_LINE = 0.75
_SHORTEST_LIST = 5
_LONGEST_ITEM = 6
_PARTICLES = frozenset("van von de del della der den di da du la le bin al of the and for &".split())  # noqa: SIM905
_ASIDE = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s|\([^()]*\)|<[^<>]*>")
_GREETING = re.compile(rf"(?:\S+ ){{0,3}}(?:\S+,|{any_phrase('farewells')})")


def _is_list(lines: list[str]) -> bool:
    """In wrapped prose that has small letters, some line soon starts with one."""
    starts = [line.lstrip()[0] for line in lines if not line.isspace()]
    if len(starts) < _SHORTEST_LIST or any(start.islower() or start == ">" for start in starts):
        return False
    return sum(line != line.upper() for line in lines) > len(starts) / 2


def _is_item(line: str) -> bool:
    """A name or a title, and little else."""
    words = _ASIDE.sub("", line).split()
    if not 0 < len(words) <= _LONGEST_ITEM or words[-1].lower() in _PARTICLES:
        return False
    is_ended = words[-1][-1] in STOPS and words[-1].rstrip(".") not in COMPANY_SUFFIXES
    return words[0][0].isupper() and not is_ended and all(not word[0].islower() or word in _PARTICLES for word in words)


def _short_list_lines(lines: list[str]) -> set[int]:
    """The lines after which an item starts, in runs of items that no wrapped sentence leads into or out of."""
    found: set[int] = set()
    for is_run, group in groupby(range(len(lines)), lambda index: len(lines[index]) < 100 and _is_item(lines[index])):
        run = list(group)
        before, after = lines[run[0] - 1].strip() if run[0] else "", "".join(lines[run[-1] + 1 : run[-1] + 2]).strip()
        is_led_into = bool(before) and before[-1] not in STOPS | {":"} and not _GREETING.fullmatch(before)
        if is_run and not is_led_into and not (after[:1].islower() and " " in after):
            found.update(range(run[0] - 1, run[-1]))
    return found


def _deliberate_line_ends(lines: list[str]) -> Iterator[int]:
    """The offsets after empty lines, in lists, and after lines that end though the next word would have fitted.

    Any other line may just have been wrapped, perhaps in the middle of a name.
    """
    widths, listed, offset = [len(line.rstrip()) for line in lines], _short_list_lines(lines), 0
    for index, following in enumerate(lines[1:]):
        offset += len(lines[index])
        word = _FIRST_WORD.match(following)[1]  # type: ignore[index]
        first = max(0, index - _NEIGHBOURING_LINES)
        near = slice(first, max(index + _NEIGHBOURING_LINES + 1, first + _SHORTEST_LIST))
        is_short = widths[index] + len(word) < _FULL_LINE * max(widths[near])
        if not widths[index] or index in listed or (not word[:1].islower() and (is_short or _is_list(lines[near]))):
            yield offset


def _ends_sentence(stop: str, following: str, *, spaced: bool) -> bool:
    if stop[-1] in _STOPS_WITHOUT_SPACE:
        return True
    if not spaced or following[0].islower() or following[0] in STOPS or following in ",;":
        return False
    if stop[0] not in STOPS:  # An abbreviation or an initial.
        return following in _OPENERS
    return following.rstrip(".").title() not in COMPANY_SUFFIXES


def sentence_starts(text: str, words: list[Offsets]) -> list[int]:
    if not words:
        return []
    starts, lines = {0}, text.splitlines(keepends=True)
    if lines[1:]:
        for offset in _deliberate_line_ends(lines):
            index = bisect_left(words, (offset,))
            if words[index - 1][1] <= offset:  # Otherwise a hyphen carries the word over the line's end.
                starts.add(index)
    for match in _STOP.finditer(text, 0, words[-1][0]):
        start, end = words[(index := bisect_left(words, (match.end(),))) - 1]
        if end != match.end():
            continue
        stop = text[start:end]
        while index < len(words) and words[index] == (end, end + 1) and text[end] in CLOSERS:
            index, end = index + 1, end + 1
        if index < len(words) and _ends_sentence(stop, text[slice(*words[index])], spaced=words[index][0] > end):
            starts.add(index)
    return sorted(starts - {len(words)})
