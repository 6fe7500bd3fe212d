"""The documents of one split, with what reading found out about them."""

from dataclasses import dataclass, replace

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, excerpt
from nercrf.core.nesting import has_nesting
from nercrf.core.type_map import TypeMap, renamed
from nercrf.files.findings import Findings

CONVERT_HINT = (
    "nercrf reads any labels once they are converted to one such line for each text: "
    '{"text": "Ada left", "entities": [{"start": 0, "end": 3, "label": "PER"}]}'
)


@dataclass(frozen=True)
class Corpus:
    name: str
    documents: list[Document]
    findings: Findings

    @property
    def has_labels(self) -> bool:
        return any(document.entities or not document.coverage.is_blank for document in self.documents)

    @property
    def has_layers(self) -> bool:
        return "layers" in self.findings.detected or any(map(has_nesting, self.documents))

    @property
    def types(self) -> frozenset[str]:
        return frozenset(span.label for document in self.documents for span in document.entities)

    def renamed(self, type_map: TypeMap) -> "Corpus":
        return replace(self, documents=[renamed(document, type_map) for document in self.documents])

    def explain_missing_labels(self) -> str:
        others = f" Its other fields are {excerpt(fields, 100)}." if (fields := list(self.documents[0].fields)) else ""
        return f"found no labels (it was read as {self.findings.get('format') or 'words'}).{others} {CONVERT_HINT}"

    def require_text(self) -> None:
        if not any(document.words for document in self.documents):
            raise NercrfError("the data holds no text.", self.name)

    def require_labels(self) -> None:
        self.require_text()
        if not self.has_labels:
            raise NercrfError(self.explain_missing_labels(), self.name)
