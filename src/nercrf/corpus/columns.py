"""Files with one word on a line: CoNLL columns, CoNLL-U, CSV and TSV."""

import re
from collections.abc import Iterator

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus.builder import Sentence, build_document
from nercrf.corpus.layout import DOCUMENT_MARK, Layout, misc_fields
from nercrf.corpus.source import Source
from nercrf.corpus.tag_reader import TagReader, looks_like_tag

_COMMENT = re.compile(r"#(?:[\s#]|$|[\w.]+ ?[=:]|(?:begin|end) )")
_NEW_DOCUMENT = re.compile(r"#+\s*(?:newdoc|begin document|doc(?:ument)?_id\s*=)")
_TEXT_COMMENT = re.compile(r"#\s*text\s*= ?(.*?)[\r\n]*")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # In an index column: a multi-word token's range, or an empty node.


class _Rows:
    """Tells rows from comments and blank lines, and repairs the rows whose meaning is plain."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout = source, layout

    def _has_notes(self, cells: list[str]) -> bool:
        """Whether a row is sound, and then goes on with cells such as an entity's link."""
        layout = self._layout
        if layout.separator != "\t" or layout.tag is None or layout.tag < layout.word or len(cells) <= layout.width:
            return False
        return looks_like_tag(cells[layout.tag]) and not any(map(looks_like_tag, cells[layout.width :]))

    def _is_comment(self, line: str, cells: list[str]) -> bool:
        layout = self._layout
        if not line.startswith("#"):
            return False
        if layout.index == 0:
            return True
        if len(cells) > layout.width:
            return not self._has_notes(cells)
        if len(cells) < layout.width:
            return _COMMENT.match(line) is not None
        if layout.tag is None:
            return " = " in line
        tag = cells[layout.tag]
        could_be_bare = "=" not in line and (tag.isupper() or tag.isdecimal() or cells[0] != "#")
        return not (looks_like_tag(tag) or tag == self._source.options.unknown_tag or could_be_bare)

    def cells(self, number: int, line: str) -> list[str] | None:
        """`None` for a comment, and an empty list for a blank line."""
        layout = self._layout
        cells = layout.split(line)
        if not any(cells) or not line.strip():
            return []
        if self._is_comment(line, cells):
            return None
        if len(cells) == layout.width or self._has_notes(cells):
            return cells
        if layout.separator == "\t" and len(spaced := line.split()) == layout.width:
            return spaced
        is_word_first = layout.word == 0 and layout.tag == layout.width - 1
        if is_word_first and line.startswith(layout.separator):  # The word is the separator itself.
            rest = [cell for cell in cells if cell]
            if len(rest) == layout.width - 1 and looks_like_tag(rest[-1]):
                return [layout.separator, *rest]
        needed = max(column or 0 for column in (layout.word, layout.tag, layout.sentence, layout.document))
        if layout.separator != " " and needed < len(cells) < layout.width:  # Empty cells at the end were left off.
            return cells + [""] * (layout.width - len(cells))
        raise self._source.error(
            f"the row {excerpt(line.strip())} has {len(cells)} column(s) where the others have {layout.width}. "
            "Correct the row, or set --separator.",
            number,
        )


def _tag_of(cells: list[str], layout: Layout) -> str:
    assert layout.tag is not None
    return misc_fields(cells[layout.tag]).get(layout.misc_key, "O") if layout.misc_key else cells[layout.tag]


def _sentences(source: Source, layout: Layout) -> Iterator[Sentence | None]:
    """Each sentence, and `None` where a document starts."""
    rows, sentence = _Rows(source, layout), Sentence()
    ids: dict[int, str] = {}
    id_columns = [column for column in (layout.sentence, layout.document) if column is not None]
    for number, line in source.lines():
        if number <= layout.header_line:
            continue
        is_mark = line.lstrip(' \t"').startswith(DOCUMENT_MARK)
        cells = [] if is_mark else rows.cells(number, line)
        if cells is None:
            is_mark = _NEW_DOCUMENT.match(line) is not None
            if not sentence.words and (text := _TEXT_COMMENT.fullmatch(line)):
                sentence.text = text[1]
            if not is_mark:
                continue
        elif cells and (cells[layout.word] == DOCUMENT_MARK or cells == layout.header):
            is_mark, cells = cells != layout.header, []
        elif not cells and not is_mark and layout.sentence is not None:
            continue  # The sentence column decides; an empty row in a sheet means nothing.
        changed = [column for column in id_columns if cells and cells[column] not in ("", ids.get(column))]
        is_numbered = layout.index is not None and layout.sentence is None
        restarts = cells and is_numbered and cells[layout.index or 0] == layout.first_index
        if (not cells or changed or restarts) and sentence.words:
            yield sentence
            sentence = Sentence()
        if is_mark or layout.document in changed:
            yield None
        if not cells or (layout.index is not None and _NOT_A_WORD.fullmatch(cells[layout.index])):
            continue
        ids.update((column, cells[column]) for column in changed)
        if layout.is_conllu and "SpaceAfter=No" in cells[-1]:
            sentence.unspaced.add(len(sentence.words))
        sentence.words.append(cells[layout.word].removeprefix(layout.word_prefix))
        sentence.lines.append(number)
        if layout.tag is not None and not source.options.ignore_labels:
            sentence.tags.append(_tag_of(cells, layout))
    if sentence.words:
        yield sentence


def read_columns(source: Source, layout: Layout, sample: list[list[str]]) -> Iterator[Document]:
    """In a file with no document marks, each sentence is a document: its neighbours may be unrelated."""
    is_table = bool(layout.header) or layout.separator in ",;"
    source.findings.detect("format", "conllu" if layout.is_conllu else "csv" if is_table else "conll")
    source.findings.detect("columns", layout.describe())
    titles = [
        (number, line) for number, line in source.head[: max(layout.header_line - 1, 0)] if any(layout.split(line))
    ]
    for number, line in titles:
        source.report(
            "lines above the header",
            number,
            f"{excerpt(line.strip())} stands above the header and is not read.",
        )
    if layout.word_prefix:
        source.report("a language prefix", 0, f"every word starts with {layout.word_prefix!r}, which is removed.")
    tag_reader = TagReader(
        source,
        [] if layout.tag is None or source.options.ignore_labels else [_tag_of(cells, layout) for cells in sample],
    )
    # Some files put the mark after each document, so the first one is known only from looking ahead.
    has_documents = any(DOCUMENT_MARK in line or _NEW_DOCUMENT.match(line) for _, line in source.head)
    pending: list[Sentence] = []
    for sentence in _sentences(source, layout):
        has_documents = has_documents or sentence is None
        if sentence is not None:
            pending.append(sentence)
        if pending and (sentence is None or not has_documents):
            yield build_document(pending, tag_reader, source.name)
            pending = []
    if pending:
        yield build_document(pending, tag_reader, source.name)
    tag_reader.finish()
