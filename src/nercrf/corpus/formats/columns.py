"""Files with one word on a line: CoNLL columns, CoNLL-U, CSV and TSV."""

import re
from collections.abc import Iterable, Iterator

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.nesting import by_depth
from nercrf.core.tags import tag_names
from nercrf.corpus.formats.column_jobs import Columns, any_tag_column, find_columns, misc_fields
from nercrf.corpus.formats.column_sample import DOCUMENT_MARK, Sample
from nercrf.corpus.formats.tags import TagReader, looks_like_tag
from nercrf.corpus.formats.words import Sentence, build_document, word_text
from nercrf.files.source import Source
from nercrf.files.tables import Table
from nercrf.text.alignment import aligned

_COMMENT = re.compile(r"#(?:[\s#]|$|[\w.]+ ?[=:]|(?:begin|end) )")
_TEXT_COMMENT = re.compile(r"#\s*text\s*= ?(.*?)[\r\n]*")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # In an index column: a multi-word token's range, or an empty node.
_BREAKS = re.compile(r"[\t\r\n]")


def tag_of(cells: list[str], columns: Columns) -> str:
    cell = cells[columns.tag or 0]
    return misc_fields(cell).get(columns.misc_key, "O") if columns.misc_key else cell


class _Rows:
    """Accounts for each line as a row, a comment or a blank, and repairs the rows whose meaning is plain."""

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
        if self._columns.tag is None:
            return " = " in line
        tag = cells[self._columns.tag]
        could_be_bare = "=" not in line and (tag.isupper() or tag.isdecimal() or cells[0] != "#")
        return not (looks_like_tag(tag) or tag == self._source.options.unknown_tag or could_be_bare)

    def cells(self, number: int, line: str) -> list[str] | None:
        """`None` for a comment, and an empty list for a blank line."""
        table, columns, cells = self._table, self._columns, self._table.split(line)
        if not any(cells) or not line.strip():
            return []
        if self._is_comment(line, cells):
            return None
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
    if not is_plain or table.header or columns.word_prefix or table.separator not in " \t":
        return re.compile("(?!)")
    cells = (r'([^\s"]++)' if column in (0, columns.tag) else r'[^\s"]++' for column in range(table.width))
    return re.compile(rf"(?!#|{DOCUMENT_MARK}|nan\s|NaN\s){table.separator.join(cells)}\r?\n")


def _sentences(source: Source, table: Table, columns: Columns, has_tags: bool) -> Iterator[Sentence | None]:
    """Each sentence, and `None` where a document starts."""
    rows, sentence, has_ended = _Rows(source, table, columns), Sentence(), False
    ids = {column: "" for column in (columns.sentence, columns.document) if column is not None}
    seen, plain_row = set[tuple[str, ...]](), _plain_row(table, columns, has_tags).fullmatch
    for number, line in source.lines():
        if number <= table.header_line:
            continue
        if row := plain_row(line):
            sentence.words.append(row[1])
            sentence.tags.append(row[2])
            sentence.lines.append(number)
            continue
        is_start = line.lstrip(' \t"').startswith(DOCUMENT_MARK)
        cells = [] if is_start else rows.cells(number, line)
        is_mark = not cells and bool(columns.document_mark and columns.document_mark.match(line))
        if cells is None:
            if not sentence.words and (text := _TEXT_COMMENT.fullmatch(line)):
                sentence.text = text[1]
            if not is_mark:
                continue
        elif cells and (cells[columns.word] == DOCUMENT_MARK or cells == table.header):
            is_mark, cells = cells != table.header, []
        elif not cells and not is_start and columns.sentence is not None:
            continue  # The sentence column decides; an empty row in a sheet means nothing.
        changed = [column for column in ids if cells and cells[column] not in ("", ids[column])]
        is_numbered = columns.index is not None and columns.sentence is None
        restarts = cells and is_numbered and cells[columns.index or 0] == columns.first_index
        has_ended = has_ended and not (cells and has_tags and tag_of(cells, columns).startswith("I-"))
        if (not cells or changed or restarts or has_ended) and sentence.words:
            yield sentence
            sentence = Sentence()
        if is_mark or columns.document in changed:
            seen.clear()
            yield None
        if not cells or (columns.index is not None and _NOT_A_WORD.fullmatch(cells[columns.index])):
            continue
        ids.update((column, cells[column]) for column in changed)
        if columns.sentence in changed and has_tags:
            if tuple(ids.values()) in seen:
                message = f"the sentence id {excerpt(cells[columns.sentence or 0])} returns, and starts a new sentence."
                source.report("sentence ids that return", number, f"{message} If rows are out of order, sort them.")
            seen.add(tuple(ids.values()))
        misc = "" if columns.misc is None else cells[columns.misc]
        has_ended = "EndOfSentence" in misc
        if "SpaceAfter=No" in misc or "NoSpaceAfter" in misc:
            sentence.unspaced.add(len(sentence.words))
        sentence.words.append(word_text(source, cells[columns.word].removeprefix(columns.word_prefix), number))
        sentence.lines.append(number)
        if has_tags:
            sentence.tags.append(tag_of(cells, columns))
            if columns.layers:
                sentence.layers.append([cells[column] for column in columns.layers])
    if sentence.words:
        yield sentence


def read(source: Source, sample: Sample) -> Iterator[Document]:
    table, columns = sample.table, find_columns(source, sample)
    is_csv, tag_columns = table.header or table.separator in ",;", [columns.tag, *columns.layers]
    source.findings.detect("format", "csv" if is_csv else "conll" if columns.misc is None else "conllu")
    tags = " and ".join("none" if column is None else str(column + 1) for column in tag_columns)
    tags = f"{columns.misc_key}= in MISC" if columns.misc_key else tags
    sentence = "" if columns.sentence is None else f", sentence {columns.sentence + 1}"
    source.findings.detect("columns", f"word {columns.word + 1}, tag {tags}{sentence} (of {table.width})")
    if columns.layers:
        source.findings.detect("layers", str(len(tag_columns)))
    rows = sample.rows if columns.tag is not None else ()
    written = (tag for row in rows for tag in (tag_of(row, columns), *(row[at] for at in columns.layers)))
    sentences = _sentences(source, table, columns, columns.tag is not None)
    return _documents(source, sentences, columns.marked_from_start, TagReader(source, written))


def read_text(source: Source, sample: Sample) -> Iterator[Document]:
    columns = find_columns(source, sample, any_tag_column)
    sentences = _sentences(source, sample.table, columns, has_tags=False)
    return _documents(source, sentences, columns.marked_from_start, TagReader(source, ()))


def _documents(
    source: Source, sentences: Iterable[Sentence | None], has_documents: bool, tag_reader: TagReader
) -> Iterator[Document]:
    """In a file with no document marks, each sentence is a document: its neighbours may be unrelated."""
    pending: list[Sentence] = []
    for sentence in sentences:
        has_documents = has_documents or sentence is None
        if sentence is not None:
            pending.append(sentence)
        if pending and (sentence is None or not has_documents):
            yield build_document(pending, tag_reader, source.name)
            pending = []
    if pending:
        yield build_document(pending, tag_reader, source.name)
    tag_reader.finish()


def conll_rows(document: Document, scheme: str = "iob2", unknown_tag: str = "?", depth: int = 1) -> str:
    """With a column of tags for each of `depth` layers, from the outermost."""
    fitted = aligned(document, nested=depth > 1)
    words = [_BREAKS.sub(" ", word) for word in fitted.document.word_texts]
    is_partial = document.coverage.all_of is not None and not document.coverage.is_blank
    gaps = [(0, len(document.text))] if is_partial else document.unlabelled
    unknown = {index for gap in gaps for index in range(*fitted.document.words_between(*gap))}
    rows = []
    for first, stop, spans in fitted.by_sentence():
        layers = [
            tag_names(layer_spans, stop - first, scheme) for layer_spans in [*by_depth(spans), *[[]] * depth][:depth]
        ]
        for index, tags in enumerate(zip(*layers, strict=True), first):
            cells = (unknown_tag if tag == "O" and index in unknown else tag for tag in tags)
            rows.append("\t".join([words[index], *cells]) + "\n")
        rows.append("\n")
    return "".join(rows)


def write_conll(documents: Iterable[Document], scheme: str) -> Iterator[str]:
    documents = list(documents)
    depth = max(
        (len(by_depth(aligned(document, nested=True).spans)) for document in documents if document.entities[1:]),
        default=1,
    )
    mark = DOCUMENT_MARK + "\tO" * depth + "\n\n" if any(document.sentence_starts[1:] for document in documents) else ""
    return (mark + conll_rows(document, scheme, depth=depth) for document in documents)
