"""How the lines of a file divide into cells, and which of them is the header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from nercrf.corpus import names
from nercrf.corpus.formats.columns import DOCUMENT_MARK
from nercrf.corpus.formats.tables import rows_of
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.corpus.layout import Table
from nercrf.corpus.source import Source

TITLE_LINES = 10
TELLING_TAG = re.compile(r"O$|[BI][-_].|[SU]-[A-Z]{2}")
"""Words such as I, B or E-mail pass for tags, and these do not."""
_SEPARATORS = ("\t", ",", ";", "|", " ")  # Blanks come last, since they may just surround the real one.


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


def share(values: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(count for value, count in Counter(values).items() if test(value)) / max(len(values), 1)


def _holds_tags(column: Sequence[str]) -> bool:
    tags = {value for value in set(column) if looks_like_tag(value)}
    is_telling = any(map(TELLING_TAG.match, tags)) or (len(tags) > 1 and len(column) > 4)
    return is_telling and (share(column, looks_like_tag) >= 0.5 or column.count("O") >= len(column) / 5)


def is_declared_table(source: Source) -> bool:
    options = source.options
    return source.suffix in (".csv", ".tsv") or options.format == "csv" or options.text_column is not None


def separators(source: Source) -> list[str]:
    """Those to try, the likeliest first."""
    if source.options.separator:
        return [source.options.separator]
    return sorted(_SEPARATORS, key=lambda separator: (separator, source.suffix) != (",", ".csv"))


def records_in_head(source: Source, table: Table) -> list[list[str]]:
    """The first rows under the header, where a quoted cell may hold line breaks."""
    rows = rows_of(replace(table, row_per_line=table.separator == "\t"), source.head[:200])
    return [row for _, row in rows if isinstance(row, list)]


def text_name(source: Source, header: Sequence[str]) -> str | None:
    given = source.options.text_column or source.options.word_column
    return names.given(header, given) or names.find(header, names.TEXT) or names.find(header, names.WORD)


def holds_texts(source: Source, table: Table) -> bool:
    """Whether the column that is named for text holds texts or lists, and not single words."""
    if (name := text_name(source, table.header)) is None:
        return False
    if table.width == 1:
        return is_declared_table(source) and not re.search("[\t,;]", name)
    cells = [row[table.header.index(name)].strip() for row in records_in_head(source, table) if len(row) == table.width]
    return share(cells, lambda cell: " " in cell or (len(cell) > 2 and cell[0] == "[") or len(cell) > 20) > 1 / 3


def _is_header(source: Source, table: Table, *, is_first: bool) -> bool:
    cells, options = table.header, source.options
    if any(map(TELLING_TAG.match, cells)) or (table.separator == " " and (not is_first or cells[0] == "#")):
        return False
    has_word = names.given(cells, options.word_column) or names.find(cells, names.WORD)
    if has_word and (names.given(cells, options.tag_column) or names.find(cells, names.TAG + names.SENTENCE)):
        return not cells[0].startswith("# ")
    # Further down, a row may hold a word such as "text" by chance, so it must name more.
    is_named = is_first or names.find(cells, (*names.LABELS, "id")) or names.given(cells, options.text_column)
    return bool(is_named) and table.separator != " " and holds_texts(source, table)


def headed(table: Table, number: int, line: str) -> Table:
    """The table with this line for its header."""
    header = table.split(line)
    return replace(table, header_line=number, header=header, width=len(header), padded=f"{table.separator} " in line)


def _sample(table: Table, lines: list[tuple[int, str]]) -> Sample:
    body = [line for number, line in lines if number > table.header_line]
    rows = [table.split(line) for line in [line for line in body if not line.startswith("#")] or body]
    if not (rows := [row for row in rows if any(row)]):
        return Sample(table, [], 0.0)
    widths = Counter(map(len, rows))
    # On a tie the row that ends in a tag is the sound one.
    ends_in_tag = {len(row) for row in rows if looks_like_tag(row[-1])}
    width = len(table.header) or max(widths, key=lambda width: (widths[width], width in ends_in_tag))
    return Sample(replace(table, width=width), [row for row in rows if len(row) == width], widths[width] / len(rows))


def sample_rows(source: Source) -> Sample:
    """The head of the file, split by the separator that suits it best."""
    lines = [(number, line) for number, line in source.head if line.strip() and DOCUMENT_MARK not in line]
    tables, samples = [], []
    for separator in separators(source):
        # A quotation mark standing alone is a word, and shows that the file does not quote its cells.
        odd = (line.split(separator) for _, line in lines if line.count('"') % 2)
        table = Table(
            separator=separator, quoted=len(separator) == 1 and not any('"' in map(str.strip, cells) for cells in odd)
        )
        for number, line in lines[:TITLE_LINES]:
            if _is_header(source, found := headed(table, number, line), is_first=number == lines[0][0]):
                return _sample(found, lines)
        tables.append(replace(table, quoted=table.quoted and (separator != "\t" or source.suffix in (".tsv", ".csv"))))
    for table in tables:
        samples.append(sample := _sample(table, lines))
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


def report_titles(source: Source, table: Table) -> None:
    for number, line in source.head[: max(table.header_line - 1, 0)]:
        if any(table.split(line)):
            source.report_title(number, line)
