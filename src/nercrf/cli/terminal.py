"""Showing users' text in a terminal without letting it act there."""

import logging
import re
import sys
from collections import deque
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters start escape sequences, and the direction overrides reorder what follows them.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def console() -> Console:
    # Output to a file or a pipe has no width to fit.
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console().print(table)


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


class NoticeHandler(logging.Handler):
    """A notice is shown once, though each seed or fold reads the same data."""

    def __init__(self) -> None:
        super().__init__()
        self._recent = deque[str](maxlen=100)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            if record.getMessage() in self._recent:
                return
            self._recent.append(record.getMessage())
        prefix = "Notice: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)
