"""A redacted text, and the edits that make it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nercrf.core.span import Span
from nercrf.files.cells import Edit, Edits
from nercrf.redaction.finder import Removal
from nercrf.redaction.key import Key
from nercrf.text.people import is_person
from nercrf.text.view import View


@dataclass(frozen=True)
class Redacted:
    """`redactions` count in the original text, and hold none of it. `edits` turn that text into this one."""

    text: str
    redactions: list[Span]
    edits: Edits = field(repr=False, compare=False)
    _original: str = field(repr=False, compare=False)
    _key: Key = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def restore(self, text: str | None = None) -> str:
        """Put the originals back into any text, such as a language model's answer. Each gets its best spelling."""
        if text is None or text == self.text:
            return self._original
        restored = self._key.restore(text)
        self._key.report_unknown()
        return restored

    def to_dict(self) -> dict[str, object]:
        return {"text": self.text, "redactions": list(map(without_text, self.redactions))}


def without_text(span: Span) -> dict[str, object]:
    return {key: value for key, value in span.to_dict().items() if key != "text"}


def replaceable_parts(view: View, removals: Iterable[Removal]) -> Iterator[Span]:
    """Each stretch, in the parts that leave the syntax of JSON and HTML standing."""
    for stretch, name in removals:
        parts = list(view.around_syntax(*stretch))
        for start, end in parts:
            text = view.text[start:end]
            start, text = start + len(text) - len(text.lstrip()), text.strip()
            if any(map(str.isalnum, text)) or (text and len(parts) == 1):
                # The parts of a person's name are all that person.
                whole = " ".join(name.text.split()) if parts[1:] and is_person(name.label) else text
                yield Span(start, start + len(text), name.label, name.score, whole, name.from_pattern, name.id)


def as_edits(replacements: Iterable[tuple[Span, str]]) -> Iterator[Edit]:
    """Two names can lie in one escape, such as an e-mail header's encoded word, which then gives way to both."""
    last = None
    for span, shown in replacements:
        if last and span.start < last.end:
            last = Edit(last.start, max(last.end, span.end), last.text + shown)
        else:
            yield from [last] if last else ()
            last = Edit(span.start, span.end, shown)
    yield from [last] if last else ()
