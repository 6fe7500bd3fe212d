"""What a trained model and a language model have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self, Unpack, overload, runtime_checkable

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.notebook import Documents
from nercrf.core.settings import Running, TaggingSettings
from nercrf.decoding.decoder import Decoding
from nercrf.tagging.inputs import as_documents
from nercrf.text.patterns import Patterns

if TYPE_CHECKING:
    from nercrf.redaction.redacted import Redacted
    from nercrf.redaction.redactor import Redacting
    from nercrf.tagging.tagger import Tagger


@runtime_checkable
class AnyTagger(Protocol):
    """Whatever finds entities in text. It gives `types` and `stream`, and the rest follows from those."""

    settings: TaggingSettings
    patterns: Patterns | None
    has_probabilities: bool
    fingerprint: str = ""
    location: str = ""
    _reload: Callable[..., Self] | None = None

    @property
    @abstractmethod
    def types(self) -> tuple[str, ...]:
        """The model's, and then those that patterns add."""

    @abstractmethod
    def stream(self, texts: Iterable[str | Document], **options: Unpack[Decoding]) -> Iterator[Document]:
        """The lazy form of `predict`."""

    @abstractmethod
    def with_probabilities(self) -> "Tagger":
        """This tagger, for work that needs its probabilities. One that has none refuses."""

    @property
    def is_nested(self) -> bool:
        return False

    @property
    def is_segmenter(self) -> bool:
        """Whether the spans cover the whole text, as words do."""
        return False

    def with_options(self, **running: Unpack[Running]) -> Self:
        """This tagger, or if there are options, the same model loaded with those."""
        given = {name: value for name, value in running.items() if value is not None}
        if not given:
            return self
        if self._reload is None:
            raise NercrfError(f"this tagger was not made by Tagger.load, so it cannot take {', '.join(given)}.")
        return self._reload(**given)

    def __reduce__(self) -> tuple[object, ...]:
        if self._reload is None:
            raise TypeError("only a Tagger made by Tagger.load can be pickled")
        # `datasets.map` keys its cache by the pickle, which must therefore change when the model is trained again.
        return self._reload, (), {"fingerprint": self.fingerprint}

    @overload
    def predict(self, texts: str | Document, **options: Unpack[Decoding]) -> Document: ...  # type: ignore[overload-overlap]

    @overload
    def predict(self, texts: Iterable[str | Document], **options: Unpack[Decoding]) -> list[Document]: ...

    def predict(
        self, texts: str | Document | Iterable[str | Document], **options: Unpack[Decoding]
    ) -> Document | list[Document]:
        """Tag one text or several. The options are `min_score`, `candidates` and `n_best`."""
        if isinstance(texts, str | Document):
            return next(self.stream([texts], **options))
        return Documents(self.stream(texts, **options))

    @overload
    def redact(  # type: ignore[overload-overlap]
        self, texts: str | Document, *, key: str | Path | None = None, **options: Unpack["Redacting"]
    ) -> "Redacted": ...

    @overload
    def redact(
        self, texts: Iterable[str | Document], *, key: str | Path | None = None, **options: Unpack["Redacting"]
    ) -> list["Redacted"]: ...

    def redact(
        self,
        texts: str | Document | Iterable[str | Document],
        *,
        key: str | Path | None = None,
        **options: Unpack["Redacting"],
    ) -> "Redacted | list[Redacted]":
        """Remove personal data from one text or several.

        The options are `types`, `min_score`, `style`, `allow` and `any_language`.
        With `key`, a file, all texts share their placeholders, with each other and with other runs.
        """
        from nercrf.redaction.redactor import redact_texts  # Only those who redact wait for the recognizers.

        given = (document.text for document in as_documents(texts))
        results = redact_texts(self.with_probabilities(), given, key, **options)
        return results[0] if isinstance(texts, str | Document) else results
