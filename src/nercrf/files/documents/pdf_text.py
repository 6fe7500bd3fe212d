"""A PDF page's characters as paragraphs in reading order, with wrapped and hyphenated lines joined."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from nercrf.files.documents.pdf_sight import Sight

# In heights of a line: the gap that ends a line's text, and the widest between lines of one paragraph.
_GAP_IN_A_LINE, _GAP_IN_A_PARAGRAPH = 1.0, 0.8
_SHORTEST_LINES_OF_A_COLUMN, _MOST_CUTS = 18, 200
_HYPHENS = "-\u2010\u00ad\x02\ufffe"  # pdfium gives the last two for a hyphen at a line's end.
_GAP, _WORD_GAP_IN_SPACED_TEXT = "\u2009", 1.6
_SPACED_LETTERS = re.compile(rf"(?<!\S)\S(?:{_GAP}\S){{2,}}(?!\S)")


class Box(NamedTuple):
    """In the page's own points, with y rising."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def turned(self, turns: int) -> "Box":
        """By so many quarters, against the clock."""
        return Box(-self.top, self.left, -self.bottom, self.right).turned(turns - 1) if turns % 4 else self


def around(boxes: Sequence[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


class Glyph(NamedTuple):
    """One character of a text. A space or a break has no box, and a joined word's last letter has its hyphen's too."""

    character: str
    boxes: tuple[Box, ...] = ()


Paragraph = list[Glyph]


@dataclass
class _Line:
    glyphs: list[Glyph]
    box: Box

    @property
    def text(self) -> str:
        return "".join(glyph.character for glyph in self.glyphs)


class PageText(NamedTuple):
    """`unread` counts the characters that the file gives no meaning, and `hidden` those that cannot be seen."""

    paragraphs: list[Paragraph]
    unread: int
    hidden: int


def _characters(text_page: Any) -> Iterator[tuple[int, str]]:
    """Each after its index. pdfium counts in UTF-16."""
    from pypdfium2 import raw

    high = 0
    for index in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(text_page, index)
        if 0xD800 <= code < 0xDC00:
            high = code
            continue
        code = 0x10000 + ((high - 0xD800) << 10) + code - 0xDC00 if high and 0xDC00 <= code < 0xE000 else code
        high = 0
        yield index, chr(min(code, 0x10FFFF))


def _glyphs(page: Any) -> tuple[dict[int, list[Glyph]], int, int]:
    """In the file's order, by the quarter turns that set them upright, and with those made.

    Also how many are unread, and how many hidden.
    """
    from pypdfium2 import raw

    text_page, found, turns, unread = page.get_textpage(), defaultdict[int, list[Glyph]](list), 0, 0
    sight = Sight(page, text_page)
    hidden = 0
    for index, character in _characters(text_page):
        if character.isspace():
            # pdfium adds spaces and breaks where it sees gaps, and is often wrong about text that is turned.
            is_added = raw.FPDFText_IsGenerated(text_page, index)
            if character not in "\r\n":
                found[turns].append(Glyph(_GAP if is_added else " "))
            elif not (is_added and turns):
                found[turns].append(Glyph("\n"))
        elif character not in _HYPHENS and (
            unicodedata.category(character) in ("Cc", "Co", "Cs", "Cn")
            or raw.FPDFText_HasUnicodeMapError(text_page, index)
        ):
            unread += 1
        else:
            full = text_page.get_charbox(index, loose=True)
            tight = text_page.get_charbox(index)
            if not sight.sees(index, character, full, tight):
                hidden += 1
                continue
            turns = round(raw.FPDFText_GetCharAngle(text_page, index) / (math.pi / 2)) % 4
            box = around([Box(*tight), Box(*full)]).turned(turns)
            letters = unicodedata.normalize("NFKC", character) if "\ufb00" <= character <= "\ufb06" else character
            found[turns] += (Glyph("-" if letter in _HYPHENS else letter, (box,)) for letter in letters)
            found[turns] += [Glyph("\n")] if character in _HYPHENS[-2:] else []
    text_page.close()
    return found, unread, hidden


def _is_beside(before: Box, box: Box) -> bool:
    gap = max(box.left - before.right, before.left - box.right)
    overlap = min(box.top, before.top) - max(box.bottom, before.bottom)
    return gap <= _GAP_IN_A_LINE * max(before.height, box.height, 1) and overlap >= min(box.height, before.height) / 4


def _with_true_spaces(line: Sequence[Glyph]) -> list[Glyph]:
    """A gap is no space if it only sets the letters of a word apart."""
    text = "".join(glyph.character for glyph in line)

    def width(gap: int) -> float:
        return line[gap + 1].boxes[0].left - line[gap - 1].boxes[0].right

    false = set[int]()
    for word in _SPACED_LETTERS.finditer(text):
        inner = range(word.start() + 1, word.end(), 2)
        usual = max(median(map(width, inner)), line[word.start()].boxes[0].height / 20)
        false.update(gap for gap in inner if width(gap) < _WORD_GAP_IN_SPACED_TEXT * usual)
    return [Glyph(" ") if glyph.character == _GAP else glyph for at, glyph in enumerate(line) if at not in false]


def _lines(glyphs: Sequence[Glyph]) -> Iterator[_Line]:
    """A wide gap ends one too, so a row of a table is several."""
    line: list[Glyph] = []
    boxes: list[Box] = []
    for glyph in [*glyphs, Glyph("\n")]:
        if boxes and (glyph.character == "\n" or (glyph.boxes and not _is_beside(boxes[-1], glyph.boxes[0]))):
            while not line[-1].boxes:
                line.pop()
            yield _Line(_with_true_spaces(line), around(boxes))
            line, boxes = [], []
        if glyph.boxes or (line and (line[-1].boxes or glyph.character != _GAP)):
            line.append(glyph)
            boxes += glyph.boxes


def _bands(lines: Sequence[_Line], *, across: bool) -> list[tuple[float, list[_Line]]]:
    """The lines in groups that empty space divides, from the left or from the top, each after the gap before it."""

    def extent(line: _Line) -> tuple[float, float]:
        slack = line.box.height / 4  # The boxes of neighbouring lines overlap a little.
        return (line.box.left, line.box.right) if across else (slack - line.box.top, -line.box.bottom - slack)

    bands: list[tuple[float, list[_Line]]] = []
    reach = 0.0
    for line in sorted(lines, key=extent):
        start, end = extent(line)
        if not bands or start > reach:
            bands.append((start - reach if bands else 0, []))
            reach = end
        bands[-1][1].append(line)
        reach = max(reach, end)
    return bands


def _is_column(lines: Sequence[_Line]) -> bool:
    """As against one of a table, which is read by its rows."""
    return len(lines) > 1 and median(len(line.glyphs) for line in lines) >= _SHORTEST_LINES_OF_A_COLUMN


def _blocks(lines: Sequence[_Line], cuts: int = 0) -> Iterator[list[_Line]]:
    """Cuts the page between its columns, and else at its widest gap, until only columns of rows are left."""
    columns = [band for _, band in _bands(lines, across=True)]
    rows = _bands(lines, across=False)
    if len(columns) > 1 and all(map(_is_column, columns)):
        parts = columns
    elif any(len(band) > 1 for _, band in rows) and len(rows) > 1 and cuts < _MOST_CUTS:
        widest = max(range(1, len(rows)), key=lambda index: rows[index][0])
        parts = [[line for _, band in side for line in band] for side in (rows[:widest], rows[widest:])]
    else:
        yield [_joined_row(band) for _, band in rows]
        return
    for part in parts:
        yield from _blocks(part, cuts + 1)


def _joined_row(lines: Sequence[_Line]) -> _Line:
    first, *others = sorted(lines, key=lambda line: line.box.left)
    glyphs = [*first.glyphs, *(glyph for line in others for glyph in (Glyph("\t"), *line.glyphs))]
    return _Line(glyphs, around([line.box for line in lines]))


def _wraps(line: _Line, following: _Line, right_edge: float) -> bool:
    """Whether the line ends only because the next word would not have fitted."""
    if "\t" in line.text or "\t" in following.text:
        return False
    word = following.text.split()[0]
    width = (following.box.right - following.box.left) * (len(word) + 1) / len(following.glyphs)
    is_full = line.box.right + 1.5 * width > right_edge and len(line.text.split()) > 3
    return is_full or (word[0].islower() and line.text[-1] not in ".:!?")


def _paragraphs(lines: Sequence[_Line]) -> Iterator[Paragraph]:
    paragraph, right_edge = list(lines[0].glyphs), max(line.box.right for line in lines)
    for line, following in pairwise(lines):
        if abs(line.box.bottom - following.box.top) > _GAP_IN_A_PARAGRAPH * max(line.box.height, following.box.height):
            yield paragraph
            paragraph = []
        elif line.text[-1] == "-" and line.text[-2:-1].isalpha() and following.text[0].isalpha():
            if following.text[0].islower():
                hyphen, letter = paragraph.pop(), paragraph.pop()
                paragraph.append(Glyph(letter.character, letter.boxes + hyphen.boxes))
        else:
            paragraph.append(Glyph(" " if _wraps(line, following, right_edge) else "\n"))
        paragraph += following.glyphs
    yield paragraph


def _turned(paragraph: Paragraph, turns: int) -> Paragraph:
    return [Glyph(glyph.character, tuple(box.turned(turns) for box in glyph.boxes)) for glyph in paragraph]


def page_text(page: Any) -> PageText:
    """Text that is turned is laid out on its own, after the larger part of the page."""
    found, unread, hidden = _glyphs(page)
    paragraphs: list[Paragraph] = []
    for turns, glyphs in sorted(found.items(), key=lambda entry: -len(entry[1])):
        lines = list(_lines(glyphs))
        upright = (paragraph for block in (_blocks(lines) if lines else ()) for paragraph in _paragraphs(block))
        paragraphs += (_turned(paragraph, 4 - turns) for paragraph in upright) if turns else upright
    return PageText(paragraphs, unread, hidden)
