"""The first lines of a file, split into columns by the separator that suits them best."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from nercrf.corpus.formats.entity_tables import prefix_in
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.files import names
from nercrf.files.headers import holds_texts, named_table, names_a_text, separators
from nercrf.files.names import share
from nercrf.files.source import Source
from nercrf.files.tables import Table

DOCUMENT_MARK = "-DOCSTART-"
TELLING_TAG = re.compile(r"O$|[BI][-_].|[SU]-[A-Z]{2}")
"""Words such as I, B or E-mail pass for tags, and these do not."""


class Sample(NamedTuple):
    """The head's rows of the usual width, and the share of its lines that they are."""

    table: Table
    rows: list[list[str]]
    regularity: float

    @property
    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))

    @property
    def is_regular(self) -> bool:
        return self.table.width > 1 and self.regularity >= 0.5

    @property
    def has_tags(self) -> bool:
        return self.is_regular and any(map(_holds_tags, self.columns))


def _holds_tags(column: Sequence[str]) -> bool:
    tags = {value for value in set(column) if looks_like_tag(value)}
    is_telling = any(map(TELLING_TAG.match, tags)) or (len(tags) > 1 and len(column) > 4)
    return is_telling and (share(column, looks_like_tag) >= 0.5 or column.count("O") >= len(column) / 5)


def _is_header(source: Source, first_line: int, table: Table) -> bool:
    cells, options, is_first = table.header, source.options, table.header_line == first_line
    if any(map(TELLING_TAG.match, cells)) or (table.separator == " " and (not is_first or cells[0] == "#")):
        return False
    has_word = names.given(cells, options.word_column) or names.find(cells, names.WORD)
    if has_word and (names.given(cells, options.tag_column) or names.find(cells, names.TAG + names.SENTENCE)):
        return not cells[0].startswith("# ")
    return names_a_text(source, table, is_first_line=is_first)


def _sample(table: Table, lines: list[tuple[int, str]]) -> Sample:
    body = [line for number, line in lines if number > table.header_line]
    rows = [table.split(line) for line in [line for line in body if not line.startswith("#")] or body]
    if not (rows := [row for row in rows if any(row)]):
        return Sample(table, [], 0.0)
    widths = Counter(map(len, rows))
    # On a tie the row that ends in a tag is the sound one.
    ends_in_tag = {len(row) for row in rows if looks_like_tag(row[-1])} if len(widths) > 1 else ()
    width = len(table.header) or max(widths, key=lambda width: (widths[width], width in ends_in_tag))
    return Sample(replace(table, width=width), [row for row in rows if len(row) == width], widths[width] / len(rows))


def sample_rows(source: Source) -> Sample:
    """The head of the file, split by the separator that suits it best."""
    lines = [(number, line) for number, line in source.head if line.strip() and DOCUMENT_MARK not in line]
    tables, samples = list[Table](), list[Sample]()
    for separator in separators(source):
        # A quotation mark standing alone is a word, and shows that the file does not quote its cells.
        odd = (line.split(separator) for _, line in lines if line.count('"') % 2)
        is_quoted = len(separator) == 1 and not any('"' in map(str.strip, cells) for cells in odd)
        tables.append(Table(separator=separator, quoted=is_quoted))
    if lines and (found := named_table(lines, tables, partial(_is_header, source, lines[0][0]))):
        return _sample(found, lines)
    for table in tables:
        is_quoted = table.quoted and (table.separator != "\t" or source.suffix in (".tsv", ".csv"))
        samples.append(sample := _sample(replace(table, quoted=is_quoted), lines))
        if sample.regularity > 0.95 and sample.has_tags:
            return sample
    return max(
        samples,
        key=lambda candidate: (
            candidate.has_tags,
            candidate.is_regular and candidate.table.separator == "\t",
            candidate.table.separator == " ",
        ),
    )


def has_whole_texts(source: Source, sample: Sample) -> bool:
    """Whether the header names a column of texts or of lists, or the columns of our tables of entities."""
    header = sample.table.header
    return bool(header) and (holds_texts(source, sample.table) or prefix_in(header) is not None)
