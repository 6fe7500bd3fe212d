"""Tables with a whole text or sentence in each row, as numbered records: CSV, TSV, Parquet and Arrow."""

import ast
import csv
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from nercrf.core.errors import excerpt, first_line
from nercrf.corpus import field_names
from nercrf.corpus.layout import TITLE_LINES
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import MAX_RECORD_CHARACTERS, Source

_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++\.?\d*+""")
# NumPy prints no commas, and Python would join its neighbouring strings into one.
_NUMPY_ARRAY = re.compile(rf"\[(?:\s*+(?:{_LITERAL.pattern}))++\s*\]")
_LABEL_NAMES = (*field_names.TAG, *field_names.SPANS, *field_names.PREDICTED)


class TextTable(NamedTuple):
    separator: str
    titles: int
    """How many rows that are not blank stand above the header."""


def _is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _heads_texts(source: Source, header: list[str], rows: list[list[str]]) -> bool:
    header, given = [name.strip() for name in header], source.options.word_column
    name = given if given in header else field_names.find(header, (*field_names.WORD, *field_names.TEXT))
    if not isinstance(name, str):
        return False
    if len(header) == 1:
        is_table = source.suffix in (".csv", ".tsv") or source.options.format == "csv"
        return is_table and not any(mark in name for mark in "\t;")
    cells = [row[header.index(name)].strip() for row in rows if len(row) == len(header)]
    return sum(" " in cell or (len(cell) > 2 and cell[0] == "[") or len(cell) > 20 for cell in cells) > len(cells) / 3


def find_text_table(source: Source) -> TextTable | None:
    """Whether a header names a column whose cells are texts or lists and not single words."""
    given, lines = source.options.separator, [line for _, line in source.head[:200]]
    for separator in [given] if given else ",\t;":
        with suppress(csv.Error, TypeError, ValueError):
            rows = [row for row in csv.reader(lines, delimiter=separator) if not _is_blank(row)]
            for titles, header in enumerate(rows[:TITLE_LINES]):
                # Further down, a row may hold a word such as "text" by chance, so it must name the labels too.
                may_be_header = not titles or field_names.find(header, (*_LABEL_NAMES, "id"))
                if may_be_header and _heads_texts(source, header, rows[titles + 1 :]):
                    return TextTable(separator, titles)
    return None


def _literal(cell: str) -> Any:
    """A value as JSON, Python or NumPy writes it, or else the cell itself."""
    written = cell.strip()
    if _NUMPY_ARRAY.fullmatch(written):
        written = f"[{', '.join(_LITERAL.findall(written))}]"
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return parse(written)
    return cell


def _cell_value(name: str, cell: str, options: ReadOptions) -> Any:
    if cell.lstrip().startswith(("[", "{")) and (name == options.tag_column or field_names.find([name], _LABEL_NAMES)):
        return _literal(cell)
    if cell.lstrip().startswith("[") and (
        name == options.word_column or field_names.find([name], field_names.WORD_LISTS)
    ):
        words = _literal(cell)
        # A column of texts may hold one such as "[1]".
        is_list = isinstance(words, list) and (
            name in ("tokens", "words") or any(isinstance(own, str) for own in words)
        )
        return words if is_list else cell
    return cell


def table_rows(source: Source, table: TextTable) -> Iterator[tuple[int, Any]]:
    separator, titles = table
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    reader = csv.reader((line for _, line in source.lines()), delimiter=separator, strict=separator != "\t")
    header: list[str] = []
    line = 1
    try:
        for row in reader:
            if _is_blank(row):
                pass
            elif titles:
                titles -= 1
                message = f"{excerpt(separator.join(row))} stands above the header and is not read."
                source.report("lines above the header", line, message)
            elif not header:
                header = [name.strip() for name in row]
            elif any(row[len(header) :]):
                yield (
                    line,
                    source.error(
                        f"the row has {len(row)} cells and the header {len(header)}. Quote cells that hold "
                        f"{separator!r}.",
                        line,
                    ),
                )
            else:
                cells = zip(header, row, strict=False)
                yield line, {name: _cell_value(name, cell, source.options) for name, cell in cells}
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(f"not valid CSV ({error}). Check the quotation marks.", line) from error


def class_names(features: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """The names of each ClassLabel field, from `datasets` features in their JSON form."""
    found = {}
    for key, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and isinstance(inner.get("names"), list):
            found[key] = {str(index): name for index, name in enumerate(inner["names"])}
    return found


def arrow_rows(source: Source) -> tuple[Iterator[tuple[int, Any]], dict[str, dict[str, str]]]:
    """The rows of a Parquet file, or of an Arrow file from `save_to_disk`, and its class names."""
    import pyarrow
    import pyarrow.parquet

    def unreadable(error: Exception) -> Exception:
        return source.error(f"cannot read the table ({first_line(error)}).")

    try:
        if source.suffix == ".arrow":
            batches = pyarrow.ipc.open_stream(pyarrow.memory_map(str(source.path)))
            schema = batches.schema
        else:
            file = pyarrow.parquet.ParquetFile(source.path)
            batches, schema = file.iter_batches(1024), file.schema_arrow
    except (pyarrow.ArrowException, OSError) as error:
        raise unreadable(error) from error

    def rows() -> Iterator[tuple[int, Any]]:
        try:
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
        except (pyarrow.ArrowException, OSError) as error:
            raise unreadable(error) from error

    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return rows(), class_names(described.get("info", {}).get("features", {}))
