"""Plain text, with no labels."""

from collections.abc import Iterator
from itertools import groupby

from nercrf.core.coverage import BLANK
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.files.source import Source


def texts(source: Source) -> Iterator[Document | NercrfError]:
    """By default each line is a text, empty ones too, so that output and input line up."""

    def document(text: str, line: int) -> Document:
        return Document(text, coverage=BLANK, source=source.name, line=line)

    if source.options.text_unit == "file":
        yield document(source.text(), 1)
    elif source.options.text_unit == "paragraph":
        for has_text, group in groupby(source.lines(), key=lambda numbered: bool(numbered[1].strip())):
            numbers, lines = zip(*group, strict=True)
            if has_text:
                yield document("".join(lines).rstrip("\r\n"), numbers[0])
    else:
        for number, line in source.unchecked_lines():
            try:
                yield document(source.decoded(line, number).rstrip("\r\n"), number)
            except NercrfError as error:
                yield error
