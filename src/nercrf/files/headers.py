"""Finding a table's header, and with it how its lines divide into cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from nercrf.core.errors import MissingColumn
from nercrf.files import names
from nercrf.files.source import Source
from nercrf.files.tables import Table, literal, rows_of, unique_names
from nercrf.text.cues import is_known_heading

_TITLE_LINES = 10
_SEPARATORS = ("\t", ",", ";", "|", " ")  # Blanks come last, since they may just surround the real one.
_NAME = re.compile(r"(?:[^\W\d][\w:.#/()-]*(?: [\w#/()-]+){0,2}(?<![.:]))?")
_OPEN_CELL = re.compile(r'(?:^|[,;|])"[^"]*$')
_STRAY_QUOTE = re.compile(r'(?:^|\t)(?!"(?:[^"\t]|"")*"(?:\t|\r?$))[^\t"]*"')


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
    found = [row for _, row in rows if isinstance(row, list)]
    return list(map(table.trimmed, found)) if table.header else found


def headed(table: Table, number: int, line: str) -> Table:
    """The table with this line for its header."""
    header = table.split(line)
    return replace(
        table,
        header_line=number,
        title_lines=max(0, number - 1 - line.rstrip().count("\n")),
        header=header,
        unnamed=len(table.cells(line)) - len(header),
        width=len(header),
        padded=f"{table.separator} " in line,
    )


def _first_rows(source: Source) -> list[tuple[int, str]]:
    """Those that may be a header, each after its last line."""
    lines = [entry for entry in source.head if entry[1].strip()][: 2 * _TITLE_LINES]
    rows = []
    while lines:
        height = 1
        if _OPEN_CELL.search(lines[0][1]):
            texts = enumerate(accumulate(line for _, line in lines[:_TITLE_LINES]), 1)
            height = next((count for count, text in texts if text.count('"') % 2 == 0), 1)
        rows.append((lines[height - 1][0], "".join(line for _, line in lines[:height])))
        del lines[:height]
    return rows[:_TITLE_LINES]


def named_table(
    lines: Sequence[tuple[int, str]], tables: Iterable[Table], is_header: Callable[[Table], object]
) -> Table | None:
    """The first of `tables` for which one of the first lines is a header, by the names in it."""
    headed_tables = (headed(table, *line) for table in tables for line in lines[:_TITLE_LINES])
    return next(filter(is_header, headed_tables), None)


def holds_texts(source: Source, table: Table) -> bool:
    """Whether the column that is named for text holds texts or lists, and not single words."""
    given = names.given(table.header, source.options.text_column or source.options.word_column)
    if (name := given or names.find(table.header, names.TEXT) or names.find(table.header, names.WORD)) is None:
        return False
    if table.width == 1:
        return is_declared_table(source) and not re.search("[\t,;]", name)
    cells = [row[table.header.index(name)].strip() for row in records_in_head(source, table) if len(row) == table.width]
    return names.share(cells, lambda cell: " " in cell or (len(cell) > 2 and cell[0] == "[") or len(cell) > 20) > 1 / 3


def _is_full(cells: Sequence[str], width: int) -> bool:
    """A title fills only the first cell of its row."""
    return len(cells) >= width and any(map(str.strip, cells[1:]))


def _is_above_data(source: Source, table: Table) -> bool:
    """A header does not recur below, and has a name that we know, or a short one over prose or numbers."""
    rows = [row for row in records_in_head(source, table) if len(row) == table.width and row != table.header]
    columns = list(zip(table.header, zip(*rows, strict=True), strict=False))
    if any(name and name in cells for name, cells in columns):
        return False
    return bool(names.find(table.header, (*names.TEXT, "id"))) or any(
        (names.is_prose(cells) and not names.is_prose([name])) or names.share(cells, str.isdecimal) == 1
        for name, cells in columns
    )


def unnamed_table(source: Source) -> Table | None:
    """A file that is called a table, and has no header that we know. Its header, if any, looks like names."""
    headless = []
    for separator in separators(source):
        table = Table(separator=separator, quoted=True)
        if separator == " " or not (rows := records_in_head(source, table)):
            continue
        width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
        full = (entry for entry in source.head[:_TITLE_LINES] if _is_full(table.cells(entry[1]), width))
        found = headed(replace(table, width=width), *next(full, (0, "")))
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
    single = headed(Table(separator=separators(source)[0], quoted=True), number, line)
    is_whole = single.width == 1 and all(len(row) == 1 for row in records_in_head(source, single))
    if names.given(single.header, source.options.text_column) or (
        is_whole and line.strip().isidentifier() and _is_above_data(source, single)
    ):
        return single
    is_first = str(source.options.text_column) == "1"
    return replace(single, header_line=0, header=["1"]) if is_whole and is_first else None


def is_plainly_a_table(source: Source, table: Table) -> bool:
    """For a file that is not called one. Prose has commas too, but then a space follows them."""
    rows, has_title = (
        records_in_head(source, table),
        any(line.strip() for _, line in source.head[: table.title_lines]),
    )
    is_even = bool(rows) and all(len(row) == table.width for row in rows[:-1] or rows)
    return is_even and not has_title and not table.padded and all(map(_NAME.fullmatch, table.header))


def names_a_text(source: Source, table: Table, *, is_first_line: bool) -> bool:
    """Further down, a row may hold a word such as "text" by chance, so it must name more."""
    header = table.header
    is_named = (
        is_first_line or names.find(header, (*names.LABELS, "id")) or names.given(header, source.options.text_column)
    )
    return bool(is_named) and table.separator != " " and holds_texts(source, table)


def _has_known_headings(source: Source, table: Table) -> bool:
    """A table of names and numbers has no column of text, and is told by its headings."""
    is_short = all(len(name.split()) <= 4 and "@" not in name for name in table.header)
    known = sum(map(is_known_heading, table.header))
    if table.width < 2 or not is_short:
        return False
    return known >= 1 if is_declared_table(source) else known >= 2 and is_plainly_a_table(source, table)


def find_table(source: Source) -> Table | None:
    """How a file of lines divides into a record in each row, if it does. Every command goes by this."""
    lines = _first_rows(source)
    tables = [Table(separator=mark, quoted=True) for mark in separators(source) if mark != " "]
    if not (lines and tables):
        return None
    is_declared = is_declared_table(source)

    def has_texts(table: Table) -> bool:
        is_table = is_declared or source.options.separator or is_plainly_a_table(source, table)
        return bool(is_table) and names_a_text(source, table, is_first_line=table.header_line == lines[0][0])

    table = named_table(lines, tables, has_texts) or named_table(lines, tables, partial(_has_known_headings, source))
    if table or not is_declared:
        return table
    if is_known_heading(lines[0][1].strip()):
        return headed(tables[0], *lines[0])
    table = unnamed_table(source)
    # A lone line is more likely a text than a header.
    if table and (source.options.text_column or records_in_head(source, table) or names.find(table.header, names.TEXT)):
        return table
    return None


def _literals(source: Source, table: Table) -> list[str]:
    """Columns of labels or words, whose cells are lists. A column of texts may hold one such as "[1]"."""
    rows, options, found = records_in_head(source, table), source.options, []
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


def report_titles(source: Source, table: Table) -> None:
    for number, line in source.head[: table.title_lines]:
        if any(table.split(line)):
            source.report_title(number, line)


def table_of_records(source: Source, table: Table | None) -> Table | None:
    """The table as it is read when each row is a record; `None` if it is no such table."""
    if table is None or table.separator == " ":
        if source.options.text_column is not None:
            message = "--text-column needs a table or records, and no separator gives this file even columns."
            raise MissingColumn(message, source.name)
        return None
    report_titles(source, table)
    table = _with_quoting(source, replace(table, header=unique_names(table.header)))
    return replace(table, literals=_literals(source, table))


def sheet_header(rows: Sequence[tuple[int, Sequence[object]]]) -> tuple[int, list[str]]:
    """The line of a sheet's header, and its names. With none, the line is the one above the first row of data."""
    filled = [(line, ["" if cell is None else str(cell).strip() for cell in row], row) for line, row in rows]
    line, cells, row = next((entry for entry in filled if sum(map(bool, entry[1])) > 1), filled[0])
    is_named = all(
        cell is None or (isinstance(cell, str) and (len(cell.split()) < 4 or cell.endswith(("?", ":", ")"))))
        for cell in row
    )
    return (line, cells) if is_named else (line - 1, [])
