"""Replacing what must go. The command, the route and Python all come through here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress, islice
from pathlib import Path
from typing import Literal, TypedDict, Unpack, get_args

from nercrf.core.errors import NercrfError, notices, suggestion
from nercrf.core.memory import collection_paused
from nercrf.core.span import Span
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY
from nercrf.files.cells import Cell, Role, edited
from nercrf.files.containers.base import groups_of
from nercrf.redaction import placeholders
from nercrf.redaction.allowed import Allowed, AllowList
from nercrf.redaction.fakes import Fakes
from nercrf.redaction.finder import Finder, Removal, Sighted
from nercrf.redaction.journal import Journal, text_digest
from nercrf.redaction.key import Key, open_key
from nercrf.redaction.known import Known
from nercrf.redaction.languages import Languages
from nercrf.redaction.mentions import Identity, identities
from nercrf.redaction.redacted import Redacted, as_edits, replaceable_parts
from nercrf.redaction.review import Review, doubts_in
from nercrf.redaction.scope import Scope
from nercrf.redaction.tables import Tables
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.tagger import Tagger
from nercrf.text.names import Units
from nercrf.text.view import View

Style = Literal["label", "numbered", "mask", "fake"]
DEFAULT_MIN_SCORE = 0.05
_LITERAL = "TEXT"


class Redacting(TypedDict, total=False):
    """The keywords of `Redactor`."""

    types: Sequence[str] | str | None
    min_score: float
    style: Style
    keep: Sequence[str]
    allow: AllowList
    any_language: bool


def groups(records: Iterable[Sequence[Cell]]) -> Iterator[list[Sequence[Cell]]]:
    return groups_of(records, lambda record: sum(len(cell.text) for cell in record))


def _with_distinct_headings(cells: Sequence[Cell], results: list[Redacted]) -> None:
    """Two keys, or two columns, may name one person in two ways. They must not become one."""
    originals = defaultdict[tuple[object, ...], list[str]](list)
    for index, (cell, result) in enumerate(zip(cells, results, strict=True)):
        if cell.role is Role.HEADING and result.edits:
            alike = originals[result.text, cell.column[:-1]]
            if cell.text not in alike:
                alike.append(cell.text)
            if number := alike.index(cell.text):
                *edits, last = result.edits
                edits.append(last._replace(text=f"{last.text} {number + 1}"))
                results[index] = replace(result, text=edited(cell.text, edits), edits=edits)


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

    def new_scope(self, known: Known | None = None) -> Scope:
        return Scope(Languages(self._model_languages, allows_any=self._any_language), known)

    def foresee(self, cell: Cell) -> None:
        """No fake may be a word of the input, not even of a later record."""
        if self.fakes:
            self.fakes.avoid([View(cell.text).text])

    def is_kept(self, cell: Cell) -> bool:
        """`id` keeps that field at the top, with all that it holds, and not `user.id`."""
        if not self._keep:
            return cell.stays
        names = [*accumulate(cell.column, "{}.{}".format), cell.label, str(cell.spot.column + 1) if cell.spot else ""]
        matched = self._keep.intersection(name.casefold() for name in names if name)
        self.never_met -= matched
        return cell.stays or bool(matched)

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
        self, views: Sequence[View], removals: Sequence[list[Removal]], key: Key, language: str
    ) -> Iterator[Redacted]:
        taken = [list(self._taken_placeholders(view.original, key)) for view in views]
        found = [list(replaceable_parts(view, removed)) for view, removed in zip(views, removals, strict=True)]
        names = list(chain(*found))
        if self.fakes:
            self.fakes.avoid_values(span.text for span in names)
        owners = iter(identities(names))
        for view, spans, literals in zip(views, found, taken, strict=True):
            replaced = literals
            for span, (identity, name) in zip(spans, owners, strict=False):
                shown = self._stand_in(key, view.text[span.start : span.end], identity, name, language)
                start, end, shown = view.fitted(*view.in_original(span.start, span.end), shown)
                replaced.append((Span(start, end, name.label, span.score, "", span.from_pattern, span.id), shown))
                self.counts[name.label] += 1
            replaced.sort(key=lambda pair: pair[0].start)
            edits = list(as_edits(replaced))
            yield Redacted(edited(view.original, edits), [span for span, _ in replaced], edits, view.original, key)

    @collection_paused()
    def sighted(self, records: Sequence[Sequence[Cell]], scope: Scope) -> list[list[Sighted]]:
        """The first half of the work, with the model: for each record, what those cells show that are not kept."""
        for cell in chain(*records):
            self.foresee(cell)
        wanted = [[cell for cell in record if not self.is_kept(cell)] for record in records]
        cells = list(chain(*wanted))
        scope.languages.note(cells)
        evidence = self.finder.evidence(cells)
        sighted = self.finder.sighted(cells, evidence, self._min_score, scope.columns)
        for index, (read, seen) in enumerate(zip(evidence, sighted, strict=True)):
            if scope.known is not None and seen.names:
                scope.known.learn(self.finder.worth_repeating(read.view.text, seen.names))
            if self.review:
                self.review.watch(self.finder.worth_repeating(read.view.text, seen.names))
                sighted[index] = seen._replace(doubts=doubts_in(read, seen.names, self.finder.is_ordinary))
        remaining = iter(sighted)
        return [list(islice(remaining, len(record))) for record in wanted]

    def _note_spared(self, cells: Iterable[Cell], scope: Scope) -> None:
        for cell in cells:
            if scope.known and (cell.role is not Role.TEXT or self.is_kept(cell)):
                text = View(cell.text).text
                scope.spared.update(text[start:end] for start, end, _ in scope.known.matches(Units(text)))

    def results(self, record: Sequence[Cell], sighted: Sequence[Sighted], scope: Scope) -> list[Redacted]:
        """The second half: each cell without what it showed, and without what the scope has learnt since."""
        key = self.key or scope.numbering or Key()
        is_kept = list(map(self.is_kept, record))
        for cell in compress(record, is_kept):
            for placeholder in placeholders.WRITTEN.findall(cell.text):
                key.reserve(placeholder)
        cells = [cell for cell, stays in zip(record, is_kept, strict=True) if not stays]
        views = [View(cell.text) for cell in cells]
        texts = [view.text for view in views]
        earlier = [index for index in (scope.known, self.key and self.key.people) if index]
        removals = self.finder.removals(cells, texts, sighted, earlier)
        if self.review:
            self.review.note(cells, texts, sighted, removals)
        redacted = self._redacted(views, removals, key, scope.languages.main)
        results = [
            Redacted(cell.text, [], (), cell.text, key) if stays else next(redacted)
            for cell, stays in zip(record, is_kept, strict=True)
        ]
        _with_distinct_headings(record, results)
        self._note_spared((cell for cell, result in zip(record, results, strict=True) if not result.edits), scope)
        return results

    @collection_paused()
    def at_once(self, records: Sequence[Sequence[Cell]], scope: Scope) -> list[list[Redacted]]:
        """Both halves, for records that cannot be read again. The caller saves the key."""
        sighted = self.sighted(records, scope)
        return [self.results(record, seen, scope) for record, seen in zip(records, sighted, strict=True)]

    def rows(self, rows: Iterable[Sequence[Cell]]) -> Iterator[list[Redacted]]:
        """Of a table in memory."""
        scope = self.new_scope()
        tables = Tables()
        for group in groups(rows):
            yield from self.at_once(tables.judged(group), scope)

    def would_change(self, records: Iterable[Sequence[Cell]]) -> Iterator[bool]:
        people = [self.key.people] if self.key else []
        for group in groups(records):
            for record, sighted in zip(group, self.sighted(group, self.new_scope()), strict=True):
                yield any(self.finder.removals(record, [View(cell.text).text for cell in record], sighted, people))

    def left_in(self, cell: Cell, scope: Scope) -> Iterator[Span]:
        """What should have gone from a cell of the output."""
        view = View(cell.text)
        for (start, end), name in self.finder.repeated(cell, view, [scope.known]) if scope.known else ():
            if view.text[start:end] not in scope.spared and not self.is_kept(cell):
                yield name

    def texts(self, texts: Iterable[str]) -> Iterator[Redacted]:
        """The key is saved before any result that needs it is given out."""
        scope = self.new_scope()
        for group in groups([Cell(text)] for text in texts):
            results = [result for (result,) in self.at_once(group, scope)]
            if self.key:
                for (cell,), result in zip(group, results, strict=True):
                    _note_text(self.key, cell, result)
                self.key.save()
            yield from results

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
