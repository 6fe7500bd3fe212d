"""Refusing text in a language that the model does not know. It would lose plain words, and keep names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import regex

from nercrf.core.errors import NercrfError
from nercrf.files.cells import Cell, Role
from nercrf.text.cues import common_words, phrases
from nercrf.text.language import language_of
from nercrf.text.view import View
from nercrf.text.words import has_spaceless_script

_LEAST_FOREIGN_CHARACTERS, _MOST_FOREIGN_SHARE = 80, 0.4
_SAMPLES_OF_A_GROUP, _SAMPLE_CHARACTERS, _LEAST_WORDS = 60, 300, 5
_USUAL_SHARE_OF_COMMON_WORDS, _LEAST_SHARE_OF_SMALL_WORDS = 0.08, 0.3
_LETTERS_FOR_A_SIGN = 3
_WORD = regex.compile(r"(?<![^\s(\"'„“«¿¡])[\p{L}\p{M}]++(?![^\s)\"'”“»,.;:!?।]|[.:]\w)")
_UNSPACED_WORDS = regex.compile(r"[^\P{L}\p{Latin}][\p{L}\p{M}]*")


class RefusedText(NercrfError):
    """It is not the fault of a file or of the server, and ends the whole run."""


def _is_prose(words: Sequence[str]) -> bool:
    """A list of names and places is in no language. In capitals, common words tell prose from one."""
    small = sum(not word[0].isupper() for word in words)
    common = sum(word.isupper() and word.lower() in phrases("common") for word in words)
    is_running = small >= _LEAST_SHARE_OF_SMALL_WORDS * len(words) or common >= _USUAL_SHARE_OF_COMMON_WORDS * len(
        words
    )
    return len(words) >= _LEAST_WORDS and is_running


def _is_shouted(sample: str) -> bool:
    """The detector has learnt from small letters."""
    return 2 * sum(map(str.isupper, sample)) > len(sample)


def _prose(text: str) -> Iterator[str]:
    """The plain words of each line that has enough of them, and then those of the other lines together."""
    rest: list[str] = []
    for line in text.splitlines():
        if has_spaceless_script(line) and len(unspaced := " ".join(_UNSPACED_WORDS.findall(line))) > len(line) / 2:
            yield from [unspaced] if len(unspaced) > 2 * _LEAST_WORDS else ()
        elif _is_prose(words := _WORD.findall(line)):
            yield " ".join(words)
        else:
            rest += words
    if _is_prose(rest):
        yield " ".join(rest)


def _samples(cells: Iterable[Cell]) -> Iterator[str]:
    parts = [
        (cell.text, start)
        for cell in cells
        if cell.role is Role.TEXT and len(cell.text) > 2 * _LEAST_WORDS
        for start in range(0, len(cell.text), _SAMPLE_CHARACTERS)
    ]
    for text, start in parts[:: max(1, len(parts) // _SAMPLES_OF_A_GROUP)]:
        yield from _prose(View(text[start : start + _SAMPLE_CHARACTERS]).text)


class Languages:
    """Counts the characters of prose in each language, as the records of one input go by."""

    def __init__(self, known: Sequence[str], *, allows_any: bool) -> None:
        """With no `known` languages, nothing is refused."""
        self._known, self._refuses = known, bool(known) and not allows_any
        self._expected, self._characters = tuple(known or ("en",)), Counter[str]()

    @property
    def main(self) -> str:
        return max(self._characters, key=self._characters.__getitem__, default=self._expected[0])

    def _language_of(self, sample: str) -> str:
        """The detector is asked only if the common words of the expected languages are missing."""
        words = sample.lower().split()
        for language in self._expected:
            if sum(word in common_words(language) for word in words) >= _USUAL_SHARE_OF_COMMON_WORDS * len(words):
                return language
        return language_of(sample.lower() if _is_shouted(sample) else sample, self._expected)

    def note(self, cells: Sequence[Cell]) -> None:
        for sample in _samples(cells):
            self._characters[self._language_of(sample)] += len(sample) * (
                _LETTERS_FOR_A_SIGN if has_spaceless_script(sample) else 1
            )
        foreign = Counter({code: size for code, size in self._characters.items() if code not in self._known})
        is_much = foreign.total() >= max(_LEAST_FOREIGN_CHARACTERS, _MOST_FOREIGN_SHARE * self._characters.total())
        if self._refuses and is_much:
            raise RefusedText(
                f"much of the text is in the language {foreign.most_common()[0][0]!r}, and the model knows only "
                f"{', '.join(self._known)}. It would miss names and remove plain words. Use a model for that language, "
                "or pass --any-language (any_language in Python and on the server)."
            )
