"""Tables with a whole text or sentence in each row, as numbered records: CSV, TSV, Parquet and Arrow."""

import ast
import csv
import io
import json
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain, islice, zip_longest
from typing import Any
from zipfile import BadZipFile

from nercrf.core.errors import first_line, require_extra
from nercrf.corpus import names
from nercrf.corpus.formats.json_files import Records
from nercrf.corpus.layout import Table
from nercrf.corpus.source import MAX_RECORD_CHARACTERS, Source

ClassNames = dict[str, dict[str, str]]
"""For each field that holds class labels, the name of each id."""


def literal(cell: str) -> object:
    """A list or object as JSON, Python or NumPy writes it, or else the cell itself."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError, tokenize.TokenError):
        tokens = list(tokenize.generate_tokens(io.StringIO(cell.strip()).readline))
        # NumPy prints no commas, and Python would join its neighbouring strings into one.
        comma = "" if any(token.string in (",", ":") for token in tokens) else ","
        values = (tokenize.STRING, tokenize.NUMBER, tokenize.NAME)
        parts = (
            ("None" if token.string == "nan" else token.string) + (comma if token.type in values else "")
            for token in tokens
        )
        return ast.literal_eval("".join(parts))
    return cell


def rows_of(table: Table, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """The rows under the header that are not blank, each with its first line. Bad quoting ends them."""
    body, line = (line for number, line in lines if number > table.header_line), table.header_line + 1
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    reader = csv.reader(body, delimiter=table.separator[0], strict=True, skipinitialspace=table.padded)
    try:
        for row in map(table.cells, body) if table.row_per_line else reader:
            if any(map(str.strip, row)):
                yield line, row
            line = line + 1 if table.row_per_line else table.header_line + reader.line_num + 1
    except csv.Error as error:
        yield line, error


def table_records(source: Source, table: Table) -> Records:
    for line, row in rows_of(table, source.lines()):
        if isinstance(row, csv.Error):
            raise source.error(f"not valid CSV ({row}). Check the quotation marks.", line)
        if any(row[table.width :]):
            message = (
                f"the row has {len(row)} cells and the table {table.width}. Quote cells that hold {table.separator!r}."
            )
            yield line, source.error(message, line)
        else:
            cells = zip(table.header, row, strict=False)
            yield line, {name: literal(cell) if name in table.literals else cell for name, cell in cells}


def class_names(features: Mapping[str, Any]) -> ClassNames:
    """From `datasets` features in their JSON form."""
    found = {}
    for key, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and isinstance(inner.get("names"), list):
            found[key] = {str(index): name for index, name in enumerate(inner["names"])}
    return found


def arrow_records(source: Source, classes: ClassNames) -> Records:
    """The rows of a Parquet file, or of an Arrow file from `save_to_disk`. Its class names are added to `classes`."""
    import pyarrow
    import pyarrow.parquet

    try:
        if source.suffix == ".arrow":
            batches = pyarrow.ipc.open_stream(pyarrow.memory_map(str(source.path)))
            schema = batches.schema
        else:
            file = pyarrow.parquet.ParquetFile(source.path)
            batches, schema = file.iter_batches(1024), file.schema_arrow
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        classes |= class_names(described.get("info", {}).get("features", {}))
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError) as error:
        raise source.error(f"cannot read the table ({first_line(error)}).") from error


def _could_be_name(cell: object) -> bool:
    return isinstance(cell, str) and (len(cell.split()) < 4 or cell.endswith(("?", ":", ")")))


def _cell(name: str, cell: object) -> object:
    return literal(cell) if isinstance(cell, str) and names.find([name], (*names.LABELS, "tokens", "words")) else cell


def sheet_records(source: Source) -> Records:
    """The rows of an Excel workbook's one sheet, under the first row that is as wide as the table."""
    require_extra("excel", "openpyxl")
    import openpyxl

    try:
        book = openpyxl.load_workbook(source.path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise source.error(f"cannot read the workbook ({first_line(error)}). Save it as .xlsx or CSV.") from error
    with closing(book):
        sheets = [sheet for sheet in book.worksheets if any(map(any, sheet.iter_rows(values_only=True)))]
        if len(sheets) > 1:
            titles = ", ".join(sheet.title for sheet in sheets)
            raise source.error(
                f"the workbook has several sheets ({titles}). Save the one to read as a file of its own."
            )
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state too few.
            rows = ((line, row) for line, row in enumerate(sheet.iter_rows(values_only=True), 1) if any(row))
            head, header = list(islice(rows, 20)), list[str]()
            width = min(2, max(sum(cell is not None for cell in row) for _, row in head))
            for line, row in chain(head, rows):
                if header:
                    header = unique_names([*header, *[""] * (len(row) - len(header))])
                    yield line, {name: _cell(name, cell) for name, cell in zip_longest(header, row)}
                elif sum(cell is not None for cell in row) >= width:
                    if not all(cell is None or _could_be_name(cell) for cell in row):
                        header = unique_names([""] * len(row))
                        yield line, dict(zip(header, row, strict=True))
                        continue
                    header = unique_names(["" if cell is None else str(cell).strip() for cell in row])
                else:
                    source.report_title(line, str(next(filter(None, row))))


def unique_names(header: Iterable[str]) -> list[str]:
    """A column with no name goes by its number, and one with a name that is taken adds its number."""
    unique: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        unique[f"{name} {number}".strip() if not name or name in unique else name] = None
    return list(unique)
