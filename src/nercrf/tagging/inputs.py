"""What a program may hand to the tagger."""

from collections.abc import Iterable, Iterator, Mapping

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.files.frames import is_missing


def as_documents(texts: str | Document | Iterable[str | Document]) -> Iterator[Document]:
    """A missing value is an empty text, so that results line up with the rows of a table."""
    # Iterating over a table gives the names of its columns.
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns") or hasattr(texts, "column_names"):
        raise NercrfError(f'a {type(texts).__name__} is a table. Pass its column of texts, such as table["text"].')
    for text in [texts] if isinstance(texts, str | Document) else texts:
        if isinstance(text, Document):
            yield text
        elif isinstance(text, str) or is_missing(text):
            yield Document(str(text) if isinstance(text, str) else "")
        else:
            raise TypeError(
                f"expected a str or a Document, got {type(text).__name__}; for words use Document.from_words"
            )
