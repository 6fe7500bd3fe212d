"""Writing a file again in its own format, with new texts in its cells."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from nercrf.core.files import atomic_bytes
from nercrf.corpus.formats import inline
from nercrf.corpus.formats.column_proof import why_surely_columns
from nercrf.corpus.formats.column_sample import sample_rows
from nercrf.files.headers import (
    headed,
    is_declared_table,
    is_plainly_a_table,
    named_table,
    separators,
    table_of_records,
)
from nercrf.files.json_values import looks_like_json
from nercrf.files.source import Source
from nercrf.files.tables import Table
from nercrf.texts.cells import Rewrite
from nercrf.texts.reading import is_text, table_of_texts
from nercrf.texts.rewriting_lines import filled, json_stretches, table_stretches, text_stretches
from nercrf.texts.rewriting_tables import rewrite_parquet, rewrite_workbook

_MARK = "\ufeff"


def _table_of(source: Source, is_heading: Callable[[str], bool]) -> Table | None:
    """A table of names and numbers has no column of text, and is told by its headings."""
    lines = [line for line in source.head if line[1].strip()]
    tables = [Table(separator=mark, quoted=True) for mark in separators(source) if mark != " "]
    least = 1 if is_declared_table(source) else 2

    def is_header(table: Table) -> bool:
        is_short = all(len(name.split()) <= 4 and "@" not in name for name in table.header)
        is_even = least == 1 or is_plainly_a_table(source, table)
        return table.width > 1 and is_short and is_even and sum(map(is_heading, table.header)) >= least

    if source.stated_format in (None, "csv") and (table := named_table(lines, tables, is_header)):
        return table_of_records(source, table)
    if lines and is_declared_table(source) and is_heading(lines[0][1].strip()):
        return table_of_records(source, headed(tables[0], *lines[0]))
    table = table_of_texts(source, sample := sample_rows(source))
    # Read line by line, its sentences would fall apart, and their names would be missed.
    if not (table or source.options.format) and (inline.looks_like(source) or why_surely_columns(source, sample)):
        raise source.error(
            "this is a tagged corpus. For its sentences, pass --format jsonl; for its lines, --input-format text."
        )
    return table


def rewritten_text(source: Source, rewrite: Rewrite, is_heading: Callable[[str], bool]) -> Iterator[str]:
    """For every format but Parquet and Excel."""
    stated = source.stated_format
    if stated not in (None, "text", "csv", "json", "jsonl") or not is_text(source):
        raise source.error("this is not text, a table or JSON, so it cannot be read.")
    if stated in ("json", "jsonl") or (not stated and looks_like_json(source)):
        return filled(json_stretches(source), rewrite)
    table = None if stated == "text" else _table_of(source, is_heading)
    return filled(table_stretches(source, table) if table else text_stretches(source), rewrite)


def as_bytes(source: Source, parts: Iterable[str]) -> Iterator[bytes]:
    """In the file's own encoding, and with its byte-order mark."""
    name = source.encoding.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        name += "-le" if source.opening.startswith(codecs.BOM_LE) else "-be"
    has_mark = name.startswith("utf-") and source.opening.startswith(_MARK.encode(name))
    return codecs.iterencode(chain([_MARK] * has_mark, parts), name, "backslashreplace")


def rewrite_file(source: Source, output: Path, rewrite: Rewrite, is_heading: Callable[[str], bool]) -> None:
    if source.stated_format in ("parquet", "xlsx"):
        (rewrite_workbook if source.stated_format == "xlsx" else rewrite_parquet)(source, output, rewrite)
        return
    parts = rewritten_text(source, rewrite, is_heading)
    with atomic_bytes(output) as file:
        file.writelines(as_bytes(source, parts))
