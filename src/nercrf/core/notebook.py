"""What a Jupyter notebook shows: lists of documents, whole pages, and progress."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any, SupportsIndex

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.markup import Palette, highlighted
from nercrf.core.processes import is_first_process

_DOCUMENTS_SHOWN = 50


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Documents(list[Document]):
    """A list that shows highlighted, and so do its slices."""

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        found = super().__getitem__(index)
        return Documents(found) if isinstance(found, list) else found

    def _repr_html_(self) -> str:
        shown: list[Document] = self[:_DOCUMENTS_SHOWN]
        palette = Palette(span.label for document in shown for span in document.entities)
        parts = [highlighted(document.text, document.entities, palette) for document in shown]
        if len(shown) < len(self) or not self:
            parts.append(f"<p><i>{len(shown)} of {len(self)} documents</i></p>")
        return "".join(parts)


def framed(page: str) -> str:
    """A whole page inside another, whose styles and scripts it cannot reach."""
    style = "width:100%;height:44em;border:0;resize:vertical"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


class ProgressLine:
    """Plain HTML, since a widget would need an extension."""

    def __init__(self, title: str, total: int | None) -> None:
        self._title, self._total = title, total
        self._handle: Any = None

    def show(self, count: int, note: str) -> None:
        bar = f'<progress value="{count}" max="{self._total}"></progress>' if self._total else "<progress></progress>"
        self._display(
            {"text/html": f"{escape(self._title)} {bar} {escape(note)}", "text/plain": f"{self._title} {note}"}
        )

    def clear(self) -> None:
        if self._handle:
            self._display({"text/html": "", "text/plain": ""})

    def _display(self, content: dict[str, str]) -> None:
        if self._handle:
            self._handle.update(content, raw=True)
        else:
            self._handle = sys.modules["IPython"].display.display(content, raw=True, display_id=True)


@contextmanager
def showing_notices() -> Iterator[None]:
    """What a run chose and how each epoch went, in a notebook or a script whose user has not set up logging."""
    if notices.hasHandlers() or notices.level or not is_first_process():
        yield
        return
    handler = logging.StreamHandler(sys.stdout if is_notebook() else sys.stderr)
    notices.addHandler(handler)
    notices.setLevel(logging.INFO)
    try:
        yield
    finally:
        notices.setLevel(logging.NOTSET)
        notices.removeHandler(handler)
