"""Tables with a whole text or sentence in each row, as numbered records: CSV, TSV, Parquet and Arrow."""

import ast
import csv
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from nercrf.core.errors import first_line
from nercrf.corpus import field_names
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import MAX_RECORD_CHARACTERS, Source

_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++\.?\d*+""")
# NumPy prints no commas, and Python would join its neighbouring strings into one.
_NUMPY_ARRAY = re.compile(rf"\[(?:\s*+(?:{_LITERAL.pattern}))++\s*\]")
_LABEL_NAMES = (*field_names.TAG, *field_names.SPANS, *field_names.PREDICTED)


def text_table_separator(source: Source) -> str | None:
    """The separator, if a header names a column whose cells are texts or lists and not single words."""
    given, lines = source.options.separator, [line for _, line in source.head[:200] if line.strip()]
    is_table = source.suffix in (".csv", ".tsv") or source.options.format == "csv"
    for separator in [given] if given else ",\t;":
        with suppress(csv.Error, TypeError, ValueError):
            header, *rows = csv.reader(lines, delimiter=separator)
            names = (*field_names.WORD, *field_names.TEXT)
            name = (
                source.options.word_column if source.options.word_column in header else field_names.find(header, names)
            )
            if name is not None and (len(header) > 1 or (is_table and not any(mark in header[0] for mark in "\t;"))):
                cells = [row[header.index(name)].strip() for row in rows if len(row) == len(header)]
                if (
                    len(header) == 1
                    or sum(" " in cell or (len(cell) > 2 and cell[0] == "[") or len(cell) > 20 for cell in cells)
                    > len(cells) / 3
                ):
                    return separator
    return None


def _literal(cell: str) -> Any:
    """A value as JSON, Python or NumPy writes it, or else the cell itself."""
    written = f"[{', '.join(_LITERAL.findall(cell))}]" if _NUMPY_ARRAY.fullmatch(cell) else cell
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return parse(written)
    return cell


def _cell_value(name: str, cell: str, options: ReadOptions) -> Any:
    if cell.startswith(("[", "{")) and (name == options.tag_column or field_names.find([name], _LABEL_NAMES)):
        return _literal(cell)
    if cell.startswith("[") and (name == options.word_column or field_names.find([name], field_names.WORD_LISTS)):
        words = _literal(cell)
        # A column of texts may hold one such as "[1]".
        is_list = isinstance(words, list) and (
            name in ("tokens", "words") or any(isinstance(own, str) for own in words)
        )
        return words if is_list else cell
    return cell


def table_rows(source: Source, separator: str) -> Iterator[tuple[int, Any]]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    reader = csv.reader((line for _, line in source.lines()), delimiter=separator, strict=separator != "\t")
    header: list[str] = []
    line = 1
    try:
        for row in reader:
            if not any(row):
                pass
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
