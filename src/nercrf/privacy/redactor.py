"""Replacing what must go. The command, the route and Python all come through here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Literal, TypedDict, get_args

from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.span import Span
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY
from nercrf.privacy.finder import Finder, Removal
from nercrf.privacy.key import WRITTEN_PLACEHOLDER, Key
from nercrf.privacy.mentions import identities, is_person
from nercrf.privacy.view import View
from nercrf.texts.cells import Cell

if TYPE_CHECKING:
    from nercrf.tagging.tagger import Tagger

Style = Literal["label", "numbered", "mask"]
DEFAULT_MIN_SCORE = 0.05
# A column is judged by the records so far, so many are read before the first is written.
_RECORDS_AT_ONCE, _CHARACTERS_AT_ONCE = 1000, 1_000_000
_LITERAL = "TEXT"


class Redacting(TypedDict, total=False):
    """The keywords of `Redactor`."""

    types: Sequence[str] | str | None
    min_score: float
    style: Style
    keep: Sequence[str]


@dataclass(frozen=True)
class Redacted:
    """`redactions` count in the original text, and hold none of it."""

    text: str
    redactions: list[Span]
    _original: str = field(repr=False, compare=False)
    _key: Key = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def restore(self, text: str | None = None) -> str:
        """Put the originals back into any text, such as a language model's answer. Each gets its fullest spelling."""
        return self._original if text is None or text == self.text else self._key.restore(text)

    def to_dict(self) -> dict[str, object]:
        spans = [{key: value for key, value in span.to_dict().items() if key != "text"} for span in self.redactions]
        return {"text": self.text, "redactions": spans}


def _groups(records: Iterable[Sequence[Cell]]) -> Iterator[list[Sequence[Cell]]]:
    group, size = list[Sequence[Cell]](), 0
    for record in records:
        group.append(record)
        size += sum(len(cell.text) for cell in record)
        if len(group) == _RECORDS_AT_ONCE or size >= _CHARACTERS_AT_ONCE:
            yield group
            group, size = [], 0
    yield group


def _parts(view: View, removals: Iterable[Removal]) -> Iterator[Span]:
    """Each stretch, in the parts that leave the syntax of JSON and HTML standing."""
    for stretch, name in removals:
        parts = list(view.around_syntax(*stretch))
        for start, end in parts:
            text = view.text[start:end]
            start, text = start + len(text) - len(text.lstrip()), text.strip()
            if any(map(str.isalnum, text)) or (text and len(parts) == 1):
                # The parts of a person's name are all that person.
                whole = " ".join(name.text.split()) if parts[1:] and is_person(name.label) else text
                yield replace(name, start=start, end=start + len(text), text=whole)


class Redactor:
    def __init__(
        self,
        tagger: "Tagger",
        key: Key | None = None,
        *,
        types: Sequence[str] | str | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        style: Style = "numbered",
        keep: Sequence[str] = (),
    ) -> None:
        """With a `key`, all records share their placeholders. `keep` names the fields that stay as they are."""
        if style not in get_args(Style):
            raise NercrfError(f"there is no style {style!r}. {suggestion(style, get_args(Style))}")
        if not MIN_CANDIDATE_PROBABILITY <= min_score <= 1:
            raise NercrfError(f"min_score must be from {MIN_CANDIDATE_PROBABILITY} to 1, not {min_score}.")
        if key and style != "numbered":
            raise NercrfError("only numbered placeholders can be restored, so a key needs that style.")
        self.finder, self.min_score, self._style, self._key = Finder(tagger, types), min_score, style, key
        self._keep = {name.casefold() for name in ([keep] if isinstance(keep, str) else keep)}
        self.never_met = set(self._keep)
        """The names in `keep` that no record has had so far."""

    def is_kept(self, cell: Cell) -> bool:
        if not self._keep:
            return False
        column = [name.casefold() for name in cell.column]
        matched = self._keep & {*column, *accumulate(column, "{}.{}".format)}
        self.never_met -= matched
        return bool(matched)

    def _replacements(self, views: Sequence[View], found: list[list[Span]], key: Key) -> list[list[tuple[Span, str]]]:
        """For each view, what goes from the original, and what takes its place."""
        replacements: list[list[tuple[Span, str]]] = [[] for _ in views]
        for view, replaced in zip(views, replacements, strict=True):
            for match in WRITTEN_PLACEHOLDER.finditer(view.original):
                if not key.reserve(match[0]):
                    replaced.append((Span(*match.span(), _LITERAL), key.placeholder_for(match[0], _LITERAL, match[0])))
        owners = iter(identities(list(chain(*found))))
        for view, spans, replaced in zip(views, found, replacements, strict=True):
            for span, (identity, name) in zip(spans, owners, strict=False):
                start, end = view.in_original(span.start, span.end)
                shown = key.placeholder_for(str(identity), name.label, name.text)
                if self._style != "numbered":
                    shown = (
                        f"[{name.label}]"
                        if self._style == "label"
                        else re.sub(r"[^ ]", "*", view.text[span.start : span.end])
                    )
                start, end, shown = view.fitted(start, end, shown)
                replaced.append((replace(span, start=start, end=end, label=name.label, text=""), shown))
        return replacements

    def _redacted(
        self, views: Sequence[View], removals: Sequence[list[Removal]], kept: Iterable[Cell]
    ) -> Iterator[Redacted]:
        key = self._key or Key()
        for placeholder in (match for cell in kept for match in WRITTEN_PLACEHOLDER.findall(cell.text)):
            key.reserve(placeholder)
        found = [list(_parts(*pair)) for pair in zip(views, removals, strict=True)]
        for view, replaced in zip(views, self._replacements(views, found, key), strict=True):
            parts, copied = [], 0
            replaced.sort(key=lambda pair: pair[0].start)
            for span, shown in replaced:
                # Two names can lie in one escape, such as an e-mail header's encoded word.
                parts += [view.original[copied : span.start], shown]
                copied = max(copied, span.end)
            yield Redacted(
                "".join([*parts, view.original[copied:]]), [span for span, _ in replaced], view.original, key
            )

    def records(self, records: Iterable[Sequence[Cell]]) -> Iterator[list[Redacted]]:
        """For each record, each of its cells. The key is saved before any result that needs it is given out."""
        for group in _groups(records):
            wanted = [[cell for cell in record if not self.is_kept(cell)] for record in group]
            evidence = iter(self.finder.evidence(list(chain(*wanted))))
            paired = [list(zip(cells, evidence, strict=False)) for cells in wanted]
            removals, results = (
                self.finder.removals(paired, self.min_score, self._key.people if self._key else None),
                [],
            )
            for record, pairs, removed in zip(group, paired, removals, strict=True):
                cells = self._redacted([found.view for _, found in pairs], removed, filter(self.is_kept, record))
                results.append(
                    [
                        Redacted(cell.text, [], cell.text, Key()) if self.is_kept(cell) else next(cells)
                        for cell in record
                    ]
                )
            if self._key:
                self._key.save()
            yield from results

    def texts(self, texts: Iterable[str]) -> Iterator[Redacted]:
        return (cells[0] for cells in self.records([Cell(text)] for text in texts))

    def rewrite(self, records: Iterable[Sequence[Cell]]) -> Iterator[list[str]]:
        return ([cell.text for cell in cells] for cells in self.records(records))
