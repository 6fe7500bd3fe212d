"""The places in a text where a value may stand. Trying the rules only there is what makes them fast."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.text.cues import phrases
from nercrf.text.words import SPACELESS

NUMBER = "a run of digits"
FIGURES = "the words around many digits"
MARKS = "the words around a mark or a digit inside a word"
COLON = "a colon or an equals sign"

_WORD, _DIGITS, _COLON = re.compile(r"[^\W\d_]+"), re.compile(r"\d+"), re.compile(r":(?!//)(?<!\d:)|:(?= )|=")
_FIGURES = re.compile(r"\d(?:\D{0,3}+\d){3,}+")
_MARK = re.compile(r"[@\\_]|[.:/=](?=[^\s\"')])|\d(?=[A-Za-z])|[\[(](?i:at)[\])]|-(?=[\w-]{12})|AKIA|ASIA|AIza")
# As in zipcode and TaxID.
_ENDINGS, _OF_NUMBERS = ("number", "no", "nr", "num", "code", "id"), ("national_number", "postcode", "secret", "pin")
_END_OF_A_CUE = re.compile(rf"(?:{'|'.join(_ENDINGS)})?(?![^\W\d_])")
_SPACE = re.compile(r"\s|\Z")
_NARROWED = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: " ", 0x2212: "-", 0xA0: " ", 0x202F: " "}
_WIDE, _EASTERN = re.compile(f"[{''.join(map(chr, _NARROWED))}]+"), re.compile("[\u0e00-\u1fff\u2e80-\U0003ffff]")
_OTHER_SCRIPT = regex.compile(
    rf"(?<=\d)[年년] ?\d\d?[月월](?: ?\d\d?[日일])?(*SKIP)(*FAIL)|[{SPACELESS}\p{{Hangul}}]+", regex.VERSION1
)
# A number at the end of a line of words, and more of it in the next: no list item, date, time or count.
_WRAPPED = regex.compile(
    r"\n(?<=[\d)-]\n)(?=\d++(?![.):/]\s\S|[.:/-]\d))(?!\d{1,3} \p{L})(?<=(?:\p{L}{2}\.?[ :]|\+\d)[^\n]{0,80}\n)"
)


def narrowed(text: str) -> str:
    """With full-width digits, marks and spaces as the usual ones."""
    return text if text.isascii() else _WIDE.sub(lambda match: match[0].translate(_NARROWED), text)


def plain_for_values(text: str) -> str:
    """With the same offsets. A value may wrap, or touch a script that is written without spaces."""
    if not text.isascii() and _EASTERN.search(text):
        text = _OTHER_SCRIPT.sub(lambda match: "¦" * len(match[0]), text)
    return _WRAPPED.sub(" ", text) if "\n" in text else text


def _surroundings(text: str, places: Iterable[Offsets], margin: int) -> list[Offsets]:
    """Whole words. Those that overlap are one."""
    stretches, reach = list[Offsets](), 0
    for start, end in places:
        if end + margin <= reach or reach == len(text):
            continue
        first = max(text.rfind(space, reach, max(reach, start - margin)) for space in " \n") + 1
        stop = _SPACE.search(text, min(len(text), end + margin)).start()  # type: ignore[union-attr]
        stretches.append((first if first or not stretches else stretches.pop()[0], stop))
        reach = stop
    return stretches


def _is_more_than_a_year(match: re.Match[str]) -> bool:
    start, end = match.span()
    return end - start > 4 or (match.string[start - 1 : start] + match.string[end : end + 1]).strip(" \n.,;()") != ""


class ClueFinder:
    def __init__(self, clues: Collection[str]) -> None:
        """Any other than the four above is the name of a list of cue words."""
        self._by_first_word = defaultdict[str, list[tuple[str, str]]](list)
        for clue in clues:
            for phrase in phrases(clue):
                first = _WORD.findall(phrase)[0]
                for ending in ("", *_ENDINGS) if clue in _OF_NUMBERS and first == phrase else ("",):
                    self._by_first_word[first + ending].append((clue, phrase))

    def _cues(self, text: str) -> Iterator[tuple[str, Offsets]]:
        small = text.replace("İ", "i").lower().replace("’", "'")
        for word in [word for word in _WORD.finditer(small) if word[0] in self._by_first_word]:
            start = word.start()
            for clue, phrase in self._by_first_word[word[0]]:
                end = start + len(phrase)
                if small.startswith(phrase, start) and (not phrase[-1].isalpha() or _END_OF_A_CUE.match(small, end)):
                    yield clue, (start, end)

    def find(self, text: str) -> dict[str, list[Offsets]]:
        found = {COLON: [match.span() for match in _COLON.finditer(text)]}
        found[MARKS] = _surroundings(text, (match.span() for match in _MARK.finditer(text)), 6)
        if numbers := [match.span() for match in _DIGITS.finditer(text)]:
            figures = (match.span() for match in _FIGURES.finditer(text) if _is_more_than_a_year(match))
            found |= {NUMBER: numbers, FIGURES: _surroundings(text, figures, 12)}
        for clue, place in self._cues(text):
            found.setdefault(clue, []).append(place)
        return found
