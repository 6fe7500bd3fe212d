"""A document's cells as the running text that a person reads."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from nercrf.files.cells import Cell, Shown
from nercrf.files.options import TextUnit
from nercrf.text.view import View

Paragraph = tuple[Mapping[str, object], str]
"""Its place, and its text."""
_STYLE_OR_SCRIPT = re.compile(r"(?is)<(style|script)\b[^<>]*>[^<]*+(?:<!--[^<]*+)?</\1>")


def _without_markup(markup: str) -> str:
    return re.sub(r"\n\s*\n", "\n\n", View(_STYLE_OR_SCRIPT.sub("", markup)).text).strip()


def paragraphs_of(record: Iterable[Cell]) -> Iterator[Paragraph]:
    visible = [(cell.shown, cell.text) for cell in record if cell.shown]
    paragraphs: list[tuple[Shown, list[str]]] = []
    for shown, text in sorted(visible, key=lambda pair: pair[0].rank):
        if not (shown.goes_on and paragraphs):
            paragraphs.append((shown, []))
        paragraphs[-1][1].append(shown.before + text + shown.after)
    for shown, parts in paragraphs:
        text = "".join(parts)
        yield shown.place, _without_markup(text) if shown.is_markup else text


def in_units(paragraphs: Iterable[Paragraph], unit: TextUnit) -> Iterator[dict[str, object]]:
    """As records. With --text-unit file, each place is one."""
    texts: Iterator[Paragraph] = (paragraph for paragraph in paragraphs if paragraph[1].strip())
    if unit == "file":
        texts = ((place, "\n\n".join(text for _, text in group)) for place, group in groupby(texts, itemgetter(0)))
    return ({**place, "text": text} for place, text in texts)
