"""Replacing what must go. The command, the route and Python all come through here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Literal, TypedDict, Unpack, get_args

from nercrf.core.errors import NercrfError, notices, suggestion
from nercrf.core.memory import collection_paused
from nercrf.core.span import Span
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY
from nercrf.files.cells import Cell, Edits, edited
from nercrf.privacy import placeholders
from nercrf.privacy.allowed import Allowed, AllowList
from nercrf.privacy.columns import Columns
from nercrf.privacy.fakes import Fakes
from nercrf.privacy.finder import Evidence, Finder, Record, Removal
from nercrf.privacy.journal import Journal, text_digest
from nercrf.privacy.key import Key, open_key
from nercrf.privacy.languages import Languages
from nercrf.privacy.mentions import Identity, identities
from nercrf.privacy.redacted import Redacted, as_edits, replaceable_parts
from nercrf.privacy.review import Review
from nercrf.privacy.scope import Scope
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.tagger import Tagger
from nercrf.text.view import View

Style = Literal["label", "numbered", "mask", "fake"]
DEFAULT_MIN_SCORE = 0.05
# A column is judged by the records so far, so many are read before the first is written.
_RECORDS_AT_ONCE, _CHARACTERS_AT_ONCE = 1000, 500_000
_MOST_NUMBERED_WITHOUT_A_KEY = 100_000
_LITERAL = "TEXT"


class Redacting(TypedDict, total=False):
    """The keywords of `Redactor`."""

    types: Sequence[str] | str | None
    min_score: float
    style: Style
    keep: Sequence[str]
    allow: AllowList
    any_language: bool


def _groups(records: Iterable[Sequence[Cell]]) -> Iterator[list[Sequence[Cell]]]:
    group, size = list[Sequence[Cell]](), 0
    for record in records:
        group.append(record)
        size += sum(len(cell.text) for cell in record)
        if len(group) == _RECORDS_AT_ONCE or size >= _CHARACTERS_AT_ONCE:
            yield group
            group, size = [], 0
    yield group


class Redactor:
    def __init__(
        self,
        tagger: Tagger,
        key: Key | None = None,
        *,
        types: Sequence[str] | str | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        style: Style = "numbered",
        keep: Sequence[str] = (),
        allow: AllowList = (),
        any_language: bool = False,
    ) -> None:
        """With a `key`, all records share their placeholders. `keep` names the fields that stay as they are."""
        if style not in get_args(Style):
            raise NercrfError(f"there is no style {style!r}. {suggestion(style, get_args(Style))}")
        if not MIN_CANDIDATE_PROBABILITY <= min_score <= 1:
            raise NercrfError(f"min_score must be from {MIN_CANDIDATE_PROBABILITY} to 1, not {min_score}.")
        if key and style not in ("numbered", "fake"):
            raise NercrfError("only the styles numbered and fake can be restored, so a key needs one of those.")
        self.allowed, self.key, self._min_score, self._style = Allowed(allow), key, min_score, style
        self.finder = Finder(tagger, types, self.allowed)
        self._model_languages, self._any_language = abilities_of(tagger).languages, any_language
        self.fakes = Fakes(key, self.finder.is_ordinary) if style == "fake" else None
        self._keep = {name.casefold() for name in ([keep] if isinstance(keep, str) else keep)}
        self.never_met = set(self._keep)
        """The names in `keep` that no record has had so far."""
        self.counts = Counter[str]()
        """What has gone, by type."""
        self.review: Review | None = None

    def new_scope(self) -> Scope:
        return Scope(Languages(self._model_languages, allows_any=self._any_language))

    def foresee(self, cell: Cell) -> None:
        """No fake may be a word of the input, not even of a later record."""
        if self.fakes:
            self.fakes.avoid([View(cell.text).text])

    def is_kept(self, cell: Cell) -> bool:
        """`id` keeps that field at the top, with all that it holds, and not `user.id`."""
        if not self._keep:
            return False
        matched = self._keep.intersection(accumulate((name.casefold() for name in cell.column), "{}.{}".format))
        self.never_met -= matched
        return bool(matched)

    def _stand_in(self, key: Key, mention: str, identity: Identity, name: Span, language: str) -> str:
        if self._style == "label":
            return f"[{name.label}]"
        if self._style == "mask":
            return re.sub(r"[^ ]", "*", mention)
        fake = self.fakes and self.fakes.stand_in(key, str(identity), name.label, mention, name.text, language)
        return fake or key.placeholder_for(str(identity), name.label, name.text)

    def _taken_placeholders(self, text: str, key: Key) -> Iterator[tuple[Span, str]]:
        """One that the key has given out would be restored as that value, so it gets a placeholder of its own."""
        for match in placeholders.WRITTEN.finditer(text):
            if not key.reserve(match[0]):
                yield Span(*match.span(), _LITERAL), key.placeholder_for(match[0], _LITERAL, match[0])
        for placeholder in placeholders.look_alikes(text):
            key.reserve(placeholder)

    def _redacted(
        self, views: Sequence[View], removals: Sequence[list[Removal]], key: Key, language: str, *, is_input: bool
    ) -> Iterator[Redacted]:
        taken = [list(self._taken_placeholders(view.original, key)) for view in views]
        found = [list(replaceable_parts(view, removed)) for view, removed in zip(views, removals, strict=True)]
        names = list(chain(*found))
        if self.fakes:
            self.fakes.avoid_values(span.text for span in names)
        owners = iter(identities(names))
        for view, spans, literals in zip(views, found, taken, strict=True):
            replaced = literals if is_input else []
            for span, (identity, name) in zip(spans, owners, strict=False):
                shown = self._stand_in(key, view.text[span.start : span.end], identity, name, language)
                start, end, shown = view.fitted(*view.in_original(span.start, span.end), shown)
                replaced.append((Span(start, end, name.label, span.score, "", span.from_pattern, span.id), shown))
                self.counts[name.label] += 1
            replaced.sort(key=lambda pair: pair[0].start)
            edits = list(as_edits(replaced))
            yield Redacted(edited(view.original, edits), [span for span, _ in replaced], edits, view.original, key)

    def _record(
        self,
        cells: Sequence[Cell],
        read: Record,
        removals: Sequence[list[Removal]],
        scope: Scope,
        *,
        is_input: bool = True,
    ) -> list[Redacted]:
        """`read` and `removals` are for the cells that are not kept."""
        key = self.key or scope.numbering or Key()
        for cell in filter(self.is_kept, cells):
            for placeholder in placeholders.WRITTEN.findall(cell.text):
                key.reserve(placeholder)
        if self.review:
            for (cell, evidence), removed in zip(read, removals, strict=True):
                self.review.note(".".join(cell.column), evidence, removed, self.finder.is_ordinary)
        views = [evidence.view for _, evidence in read]
        results = self._redacted(views, removals, key, scope.languages.main, is_input=is_input)
        return [Redacted(cell.text, [], (), cell.text, key) if self.is_kept(cell) else next(results) for cell in cells]

    def _found(self, group: Sequence[Sequence[Cell]], scope: Scope) -> Iterator[tuple[Record, list[list[Removal]]]]:
        wanted = [[cell for cell in record if not self.is_kept(cell)] for record in group]
        cells = list(chain(*wanted))
        scope.languages.note(cells)
        evidence = iter(self.finder.evidence(cells, scope.evidence))
        records = [list(zip(record, evidence, strict=False)) for record in wanted]
        people = self.key.people if self.key else None
        removals = self.finder.removals(records, self._min_score, scope.columns, scope.known, people)
        return zip(records, removals, strict=True)

    @collection_paused()
    def _group(self, group: Sequence[Sequence[Cell]], scope: Scope) -> list[list[Redacted]]:
        for cell in chain(*group):
            self.foresee(cell)
        found = self._found(group, scope)
        results = [self._record(cells, *pair, scope) for cells, pair in zip(group, found, strict=True)]
        if scope.numbering and scope.evidence is None and scope.numbering.size > _MOST_NUMBERED_WITHOUT_A_KEY:
            scope.numbering.forget_values()
        return results

    def records(self, records: Iterable[Sequence[Cell]], scope: Scope | None = None) -> Iterator[list[Redacted]]:
        """For each record, each of its cells. The key is saved before any result that needs it is given out."""
        scope = scope or self.new_scope()
        for group in _groups(records):
            results = self._group(group, scope)
            if self.key:
                self.key.save()
            yield from results

    def preview(self, records: Iterable[Sequence[Cell]], scope: Scope) -> Iterator[Sequence[Edits]]:
        """Only lets the scope learn their names."""
        scope = replace(scope, languages=Languages((), allows_any=True), columns=Columns())  # Nothing counts twice.
        for group in _groups(records):
            self._found(group, scope)
            yield from ([()] * len(record) for record in group)

    def would_change(self, records: Iterable[Sequence[Cell]]) -> Iterator[bool]:
        scope = self.new_scope()
        return (any(removals) for group in _groups(records) for _, removals in self._found(group, scope))

    def repeats(self, cell: Cell, scope: Scope) -> list[Removal]:
        """What the scope knows to have gone, in a cell of the output."""
        return (
            self.finder.repeated(cell, View(cell.text), [scope.known]) if scope.known and not self.is_kept(cell) else []
        )

    def without_repeats(self, cells: Sequence[Cell], scope: Scope) -> list[Redacted]:
        """For a record of the output, whose placeholders are ours."""
        read = [(cell, Evidence(View(cell.text), [])) for cell in cells if not self.is_kept(cell)]
        return self._record(cells, read, [self.repeats(cell, scope) for cell, _ in read], scope, is_input=False)

    def texts(self, texts: Iterable[str]) -> Iterator[Redacted]:
        scope = self.new_scope()
        for group in _groups([Cell(text)] for text in texts):
            results = [result for (result,) in self._group(group, scope)]
            if self.key:
                for (cell,), result in zip(group, results, strict=True):
                    _note_text(self.key, cell, result)
                self.key.save()
            yield from results

    def rewrite(self, records: Iterable[Sequence[Cell]], scope: Scope | None = None) -> Iterator[Sequence[Edits]]:
        return ([cell.edits for cell in cells] for cells in self.records(records, scope))

    def report(self) -> None:
        """The end of a run."""
        if self.never_met:
            notices.warning("--keep names %s, which the input does not have.", ", ".join(sorted(self.never_met)))
        counted = ", ".join(f"{count} {label}" for label, count in self.counts.most_common())
        notices.info("Removed %s.", counted or "nothing")


def _note_text(key: Key, cell: Cell, result: Redacted) -> None:
    if result.edits:
        journal = Journal(text_digest(result.text))
        journal.note(cell, result.edits)
        key.add_journal(journal)


def redact_texts(
    tagger: Tagger, texts: Iterable[str], key: str | Path | None, **options: Unpack[Redacting]
) -> list[Redacted]:
    with open_key(key) as stored:
        redactor = Redactor(tagger, stored, **options)
        for text in (texts := list(texts)):
            redactor.foresee(Cell(text))
        return list(redactor.texts(texts))
