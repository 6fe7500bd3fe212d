"""Plain text, with no labels."""

from collections.abc import Iterator

from nercrf.core.coverage import BLANK
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.files.containers.text import Text
from nercrf.files.source import Source


def texts(source: Source) -> Iterator[Document | NercrfError]:
    for line, text in Text().records(source):
        yield text if isinstance(text, NercrfError) else Document(text, coverage=BLANK, source=source.name, line=line)
