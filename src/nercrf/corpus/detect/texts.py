"""Tables with a whole text, or a whole sentence's words, in each row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nercrf.corpus import names
from nercrf.corpus.detect import prose
from nercrf.corpus.detect import table as tables
from nercrf.corpus.detect.table import Sample
from nercrf.corpus.formats.entity_tables import prefix_in
from nercrf.corpus.formats.tables import literal, rows_of, unique_names
from nercrf.corpus.layout import Table
from nercrf.corpus.source import Source

_NAME = re.compile(r"(?:[^\W\d][\w:.#/()-]*(?: [\w#/()-]+){0,2}(?<![.:]))?")
_STRAY_QUOTE = re.compile(r'(?:^|\t)(?!"(?:[^"\t]|"")*"(?:\t|\r?$))[^\t"]*"')


def _is_full(cells: list[str], width: int) -> bool:
    """A title fills only the first cell of its row."""
    return len(cells) >= width and any(map(str.strip, cells[1:]))


def _unnamed_table(source: Source) -> Table | None:
    """A file that is called a table, and has no header that we know. Its header, if any, looks like names."""
    headless = []
    for separator in tables.separators(source):
        table = Table(separator=separator, quoted=True)
        if separator == " " or not (rows := tables.records_in_head(source, table)):
            continue
        width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
        full = (entry for entry in source.head[: tables.TITLE_LINES] if _is_full(table.cells(entry[1]), width))
        found = tables.headed(replace(table, width=width), *next(full, (0, "")))
        is_named = all(map(_NAME.fullmatch, found.header)) and _is_above_data(source, found)
        if width > 1 and (is_named or names.given(found.header, source.options.text_column)):
            return found
        is_even = count > len(rows) / 2 if separator == "\t" else count == len(rows)
        # The commas of prose are followed by a space.
        if width > 1 and is_even and (separator != "," or not any(cell[:1] == " " for row in rows for cell in row)):
            headless.append(replace(table, width=width, header=[str(column + 1) for column in range(width)]))
    if headless:
        return min(headless, key=lambda table: table.separator == ",")
    number, line = next((entry for entry in source.head if entry[1].strip()), (0, ""))
    single = tables.headed(Table(separator=tables.separators(source)[0], quoted=True), number, line)
    is_whole = single.width == 1 and all(len(row) == 1 for row in tables.records_in_head(source, single))
    if names.given(single.header, source.options.text_column) or (
        is_whole and line.strip().isidentifier() and _is_above_data(source, single)
    ):
        return single
    is_first = str(source.options.text_column) == "1"
    return replace(single, header_line=0, header=["1"]) if is_whole and is_first else None


def _is_above_data(source: Source, table: Table) -> bool:
    """A header does not recur below, and has a name that we know, or a short one over prose or numbers."""
    rows = [row for row in tables.records_in_head(source, table) if len(row) == table.width and row != table.header]
    columns = list(zip(table.header, zip(*rows, strict=True), strict=False))
    if any(name and name in cells for name, cells in columns):
        return False
    return bool(names.find(table.header, (*names.TEXT, "id"))) or any(
        (prose.is_prose(cells) and not prose.is_prose([name])) or tables.share(cells, str.isdecimal) == 1
        for name, cells in columns
    )


def _is_plainly_a_table(source: Source, table: Table) -> bool:
    """For a file that is not called one. Prose has commas too, but then a space follows them."""
    rows, has_title = (
        tables.records_in_head(source, table),
        any(line.strip() for _, line in source.head[: table.header_line - 1]),
    )
    is_even = bool(rows) and all(len(row) == table.width for row in rows[:-1] or rows)
    return is_even and not has_title and not table.padded and all(map(_NAME.fullmatch, table.header))


def _literals(source: Source, table: Table) -> list[str]:
    """Columns of labels or words, whose cells are lists. A column of texts may hold one such as "[1]"."""
    rows, options, found = tables.records_in_head(source, table), source.options, []
    for column, name in enumerate(table.header):
        cells: Sequence[object] = [literal(row[column]) for row in rows if column < len(row) and row[column].strip()]
        if names.given([name], options.tag_column) or names.find([name], names.LABELS):
            found.append(name)
        elif names.given([name], options.word_column) or names.find([name], names.WORD_LISTS):
            lists = [cell for cell in cells if isinstance(cell, list)]
            is_words = name in ("tokens", "words") or (
                len(lists) == len(cells) and any(str in map(type, cells) for cells in lists)
            )
            found += [name] if lists and is_words else []
    return found


def _with_quoting(source: Source, table: Table) -> Table:
    """Most files with tabs quote nothing, and a text may start with a quotation mark."""
    quoting = replace(table, quoted=True, row_per_line=False)
    if table.separator != "\t":
        return quoting
    is_even, has_stray = True, False
    for number, line in source.preview():
        if number > table.header_line and line.strip():
            is_even &= line.count("\t") == table.width - 1
            has_stray = has_stray or ('"' in line and _STRAY_QUOTE.search(line) is not None)
    rows = (row for _, row in rows_of(quoting, source.preview()))
    if not is_even and all(
        isinstance(row, list) and len(row) == table.width and "\t" not in "".join(row) for row in rows
    ):
        return quoting
    return replace(table, quoted=not has_stray)


def table_of_texts(source: Source, sample: Sample) -> Table | None:
    table: Table | None = sample.table
    options, header = source.options, sample.table.header
    has_texts = bool(header) and (tables.holds_texts(source, sample.table) or prefix_in(header) is not None)
    if not (options.ignore_labels or options.text_column):
        table = table if has_texts else None
    elif not tables.is_declared_table(source):
        table = table if has_texts and (options.separator or _is_plainly_a_table(source, sample.table)) else None
    elif not (has_texts or options.text_column) and (
        options.word_column or options.tag_column or prose.proof_of_words(source, sample)
    ):
        table = None
    elif not header or sample.table.separator == " ":
        table = _unnamed_table(source)
    if (
        table
        and options.ignore_labels
        and not (tables.records_in_head(source, table) or names.find(table.header, names.TEXT))
    ):
        table = table if options.text_column else None  # A lone line is more likely a text than a header.
    if table is None or table.separator == " ":
        if options.text_column is not None:
            raise source.error("--text-column needs a table or records, and no separator gives this file even columns.")
        return None
    tables.report_titles(source, table)
    table = _with_quoting(source, replace(table, header=unique_names(table.header)))
    return replace(table, literals=_literals(source, table))
