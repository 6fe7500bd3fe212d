"""Plain text: any file of characters that is nothing else."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from nercrf.core.errors import NercrfError
from nercrf.files.cells import Cell
from nercrf.files.containers.characters import CharacterContainer, Slot, Stretch
from nercrf.files.json_values import Records
from nercrf.files.source import Source

_BLOCK_CHARACTERS = 100_000


def _runs(source: Source) -> Iterator[tuple[int, str]]:
    """Each paragraph and each run of empty lines, with its first line."""
    for _, group in groupby(source.lines(), key=lambda numbered: bool(numbered[1].strip())):
        numbers, lines = zip(*group, strict=True)
        yield numbers[0], "".join(lines)


def _cut(line: str) -> Iterator[str]:
    """A line that is longer than a block, between two sentences or words."""
    start = 0
    while len(line) - start > 2 * _BLOCK_CHARACTERS:
        middle, stop = start + _BLOCK_CHARACTERS, start + 2 * _BLOCK_CHARACTERS
        end = line.find(". ", middle, stop) + 1 or line.find(" ", middle, stop) + 1 or stop
        yield line[start:end]
        start = end
    yield line[start:]


def _blocks(lines: Iterable[str]) -> Iterator[str]:
    """So that memory does not grow with the file. A block ends after an empty line, if one comes soon."""
    block, size = list[str](), 0
    for part in (part for line in lines for part in _cut(line)):
        block.append(part)
        size += len(part)
        if size >= (_BLOCK_CHARACTERS if part.isspace() or not part.endswith("\n") else 2 * _BLOCK_CHARACTERS):
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


class Text(CharacterContainer):
    formats = ("text",)
    suffixes = (".txt", ".md", ".log", ".html", ".htm", ".xml", ".yaml", ".yml", ".sql", ".vtt", ".srt")

    def looks_like(self, source: Source) -> bool:
        return True

    def records(self, source: Source) -> Records:
        """By default each line is one, empty ones too, so that output and input line up."""
        if source.options.text_unit == "file":
            yield 1, source.text()
        elif source.options.text_unit == "paragraph":
            yield from ((number, text.rstrip("\r\n")) for number, text in _runs(source) if text.strip())
        else:
            for number, line in source.unchecked_lines():
                try:
                    yield number, source.decoded(line, number).rstrip("\r\n")
                except NercrfError as error:
                    yield number, error

    def whole_of(self, source: Source) -> int | None:
        return 0 if source.options.text_unit == "file" else None

    def stretches(self, source: Source) -> Iterator[Stretch]:
        unit = source.options.text_unit
        texts = (text for _, text in (_runs(source) if unit == "paragraph" else source.lines()))
        return ((text, [Slot(Cell(text), 0, len(text))]) for text in (_blocks(texts) if unit == "file" else texts))
