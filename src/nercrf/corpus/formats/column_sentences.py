"""The lines of a column file, grouped into sentences."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from nercrf.core.errors import excerpt
from nercrf.corpus.formats.column_jobs import Columns, misc_fields
from nercrf.corpus.formats.column_sample import DOCUMENT_MARK
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.corpus.formats.words import Sentence, word_text
from nercrf.files.source import Source
from nercrf.files.tables import Table
from nercrf.text.sentences import CLOSERS, STOPS

_COMMENT = re.compile(r"#(?:[\s#]|$|[\w.]+ ?[=:]|(?:begin|end) )")
_REMARK = re.compile(r"##+ \S")
_TEXT_COMMENT = re.compile(r"#\s*text\s*= ?(.*?)[\r\n]*")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # In an index column: a multi-word token's range, or an empty node.


class _Word(NamedTuple):
    cells: list[str]


class _Comment(NamedTuple):
    text: str | None = None
    """The next sentence as it was written, if the comment gives that."""


class _Break(Enum):
    SENTENCE = auto()
    DOCUMENT = auto()


def tag_of(cells: list[str], columns: Columns) -> str:
    cell = cells[columns.tag or 0]
    return misc_fields(cell).get(columns.misc_key, "O") if columns.misc_key else cell


class _Lines:
    """Tells what each line is, and repairs the rows whose meaning is plain."""

    def __init__(self, source: Source, table: Table, columns: Columns) -> None:
        self._source, self._table, self._columns = source, table, columns

    def _has_notes(self, cells: list[str]) -> bool:
        """Whether a row is sound, and then goes on with cells such as an entity's link."""
        tag, width = self._columns.tag, self._table.width
        if self._table.separator != "\t" or tag is None or tag < self._columns.word or len(cells) <= width:
            return False
        return looks_like_tag(cells[tag]) and not any(map(looks_like_tag, cells[width:]))

    def _is_comment(self, line: str, cells: list[str]) -> bool:
        if not line.startswith("#") or self._columns.index == 0:
            return line.startswith("#")
        if len(cells) != self._table.width:
            is_damaged_row = len(cells) < self._table.width or looks_like_tag(cells[-1])
            return not self._has_notes(cells) and (not is_damaged_row or _COMMENT.match(line) is not None)
        if _REMARK.match(cells[0]):
            return True
        if self._columns.tag is None:
            return " = " in line
        tag = cells[self._columns.tag]
        could_be_bare = "=" not in line and (tag.isupper() or tag.isdecimal() or cells[0] != "#")
        return not (looks_like_tag(tag) or tag == self._source.options.unknown_tag or could_be_bare)

    def _is_document_mark(self, line: str) -> bool:
        return bool(self._columns.document_mark and self._columns.document_mark.match(line))

    def classify(self, number: int, line: str) -> _Word | _Comment | _Break:
        if line.lstrip(' \t"').startswith(DOCUMENT_MARK):
            return _Break.DOCUMENT if self._is_document_mark(line) else _Break.SENTENCE
        cells = self._table.split(line)
        if not any(cells) or not line.strip():
            # Where a column numbers the sentences, an empty row means nothing.
            return _Break.SENTENCE if self._columns.sentence is None else _Comment()
        if self._is_comment(line, cells):
            text = _TEXT_COMMENT.fullmatch(line)
            return _Break.DOCUMENT if self._is_document_mark(line) else _Comment(text[1] if text else None)
        cells = self._repaired(number, line, cells)
        if cells == self._table.header:
            return _Break.SENTENCE
        return _Break.DOCUMENT if cells[self._columns.word] == DOCUMENT_MARK else _Word(cells)

    def _repaired(self, number: int, line: str, cells: list[str]) -> list[str]:
        table, columns = self._table, self._columns
        if len(cells) == table.width or self._has_notes(cells):
            return cells
        if table.separator == "\t" and len(spaced := line.split()) == table.width:
            return spaced
        is_word_first = columns.word == 0 and columns.tag == table.width - 1
        if is_word_first and line.startswith(table.separator):  # The word is the separator itself.
            rest = [cell for cell in cells if cell]
            if len(rest) == table.width - 1 and looks_like_tag(rest[-1]):
                return [table.separator, *rest]
        needed = max(column or 0 for column in (columns.word, columns.tag, columns.sentence, columns.document))
        if table.separator != " " and needed < len(cells) < table.width:  # Empty cells at the end were left off.
            return cells + [""] * (table.width - len(cells))
        raise self._source.error(
            f"the row {excerpt(line.strip())} has {len(cells)} column(s) where the others have {table.width}. "
            "Correct the row, or set --separator.",
            number,
        )


def _plain_row(table: Table, columns: Columns, has_tags: bool) -> re.Pattern[str]:
    """Matches a row that is a word, a tag and nothing that needs a closer look. Most are, so it saves much time."""
    others = (columns.sentence, columns.document, columns.index, columns.misc, *columns.layers)
    is_plain = has_tags and columns.word == 0 and columns.tag and all(column is None for column in others)
    if not is_plain or table.header or columns.word_prefix or columns.spells_blanks or table.separator not in " \t":
        return re.compile("(?!)")
    cells = (r'([^\s"]++)' if column in (0, columns.tag) else r'[^\s"]++' for column in range(table.width))
    return re.compile(rf"(?!#|{DOCUMENT_MARK}|nan\s|NaN\s){table.separator.join(cells)}\r?\n")


class _WordBreaks:
    """Finds the breaks that the rows of words show by themselves: by ids, by counting anew, or by a note or a stop."""

    def __init__(self, source: Source, columns: Columns, has_tags: bool) -> None:
        self._source, self._columns, self._has_tags = source, columns, has_tags
        self._ids = {column: "" for column in (columns.sentence, columns.document) if column is not None}
        self._seen = set[tuple[str, ...]]()
        self._has_ended = False
        has_notes = columns.misc is not None and any("EndOfSentence" in line for _, line in source.head)
        is_divided = has_notes or source.has_blocks or columns.sentence is not None or columns.index is not None
        self.ends_at_stops = not is_divided

    def start_document(self) -> None:
        self._seen.clear()

    def _note_sentence_id(self, number: int, name: str) -> None:
        ids = tuple(self._ids.values())
        if self._has_tags and ids in self._seen:
            message = f"the sentence id {excerpt(name)} returns, and starts a new sentence."
            self._source.report("sentence ids that return", number, f"{message} If rows are out of order, sort them.")
        self._seen.add(ids)

    def _by_ids(self, number: int, cells: list[str]) -> _Break | None:
        columns = self._columns
        changed = {column: cells[column] for column, name in self._ids.items() if cells[column] not in ("", name)}
        self._ids |= changed
        if columns.document in changed:
            self.start_document()
        if columns.sentence in changed:
            self._note_sentence_id(number, changed[columns.sentence])
        if columns.document in changed:
            return _Break.DOCUMENT
        return _Break.SENTENCE if changed else None

    def _follows_an_end(self, cells: list[str]) -> bool:
        columns, word = self._columns, cells[self._columns.word]
        tag = tag_of(cells, columns) if self._has_tags else "O"
        if self.ends_at_stops and self._has_ended and word in CLOSERS | STOPS and word not in "\"'":
            return False
        has_ended = self._has_ended and not tag.startswith("I-")
        is_stop = self.ends_at_stops and word in STOPS and tag in ("O", "0", self._source.options.unknown_tag)
        self._has_ended = is_stop or (columns.misc is not None and "EndOfSentence" in cells[columns.misc])
        return has_ended

    def before(self, number: int, cells: list[str]) -> _Break | None:
        columns = self._columns
        follows_an_end = self._follows_an_end(cells)
        if by_ids := self._by_ids(number, cells):
            return by_ids
        is_numbered = columns.index is not None and columns.sentence is None
        counts_anew = is_numbered and cells[columns.index or 0] == columns.first_index
        return _Break.SENTENCE if follows_an_end or counts_anew else None


def _add_word(sentence: Sentence, source: Source, columns: Columns, number: int, cells: list[str]) -> None:
    if columns.spells_blanks:
        sentence.is_spelt = True
        sentence.words.append(cells[columns.word] or " ")
        sentence.lines.append(number)
        return
    misc = "" if columns.misc is None else cells[columns.misc]
    if "SpaceAfter=No" in misc or "NoSpaceAfter" in misc:
        sentence.unspaced.add(len(sentence.words))
    sentence.words.append(word_text(source, cells[columns.word].removeprefix(columns.word_prefix), number))
    sentence.lines.append(number)


def _add_tags(sentence: Sentence, columns: Columns, cells: list[str]) -> None:
    sentence.tags.append(tag_of(cells, columns))
    if columns.layers:
        sentence.layers.append([cells[column] for column in columns.layers])


def read_sentences(source: Source, table: Table, columns: Columns, has_tags: bool) -> Iterator[Sentence | None]:
    """Each sentence, and `None` where a document starts."""
    lines, breaks, sentence = _Lines(source, table, columns), _WordBreaks(source, columns, has_tags), Sentence()
    plain_row = _plain_row(table, columns, has_tags and not breaks.ends_at_stops).fullmatch
    for number, line in source.lines():
        if number <= table.header_line:
            continue
        if row := plain_row(line):
            sentence.words.append(row[1])
            sentence.tags.append(row[2])
            sentence.lines.append(number)
            continue
        kind = lines.classify(number, line)
        if isinstance(kind, _Comment):
            if kind.text is not None and not sentence.words:
                sentence.text = kind.text
            continue
        if kind is _Break.DOCUMENT:
            breaks.start_document()
        found = breaks.before(number, kind.cells) if isinstance(kind, _Word) else kind
        if found and sentence.words:
            yield sentence
            sentence = Sentence()
        if found is _Break.DOCUMENT:
            yield None
        if isinstance(kind, _Word) and not _is_range(kind.cells, columns):
            _add_word(sentence, source, columns, number, kind.cells)
            if has_tags:
                _add_tags(sentence, columns, kind.cells)
    if sentence.words:
        yield sentence


def _is_range(cells: list[str], columns: Columns) -> bool:
    return columns.index is not None and _NOT_A_WORD.fullmatch(cells[columns.index]) is not None
