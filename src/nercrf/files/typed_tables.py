"""Parquet, Arrow and Excel, whose cells have types, as numbered records or as the lines of the same CSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any
from zipfile import BadZipFile

from nercrf.core.errors import first_line, require_extra
from nercrf.files import names
from nercrf.files.headers import sheet_header
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.tables import literal, unique_names

ClassNames = dict[str, dict[str, str]]
"""For each field that holds class labels, the name of each id."""
Rows = Iterator[tuple[int, Sequence[object]]]
_HEAD_ROWS, _TELLING_ROWS = 20, 200


def class_names(features: Mapping[str, Any]) -> ClassNames:
    """From `datasets` features in their JSON form."""
    found = {}
    for key, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and isinstance(inner.get("names"), list):
            found[key] = {str(index): name for index, name in enumerate(inner["names"])}
    return found


@contextmanager
def arrow_batches(source: Source) -> Iterator[tuple[Any, Iterable[Any]]]:
    """The schema and the batches of a Parquet file, or of an Arrow file from `save_to_disk`."""
    import pyarrow
    import pyarrow.parquet

    try:
        if source.suffix == ".arrow":
            batches = pyarrow.ipc.open_stream(pyarrow.memory_map(str(source.path)))
            yield batches.schema, batches
        else:
            file = pyarrow.parquet.ParquetFile(source.path)
            yield file.schema_arrow, file.iter_batches(1024)
    except (pyarrow.ArrowException, OSError) as error:
        raise source.error(f"cannot read the table ({first_line(error)}).") from error


def arrow_class_names(source: Source) -> ClassNames:
    with arrow_batches(source) as (schema, _):
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return class_names(described.get("info", {}).get("features", {}))


def arrow_records(source: Source) -> Records:
    with arrow_batches(source) as (_, batches):
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)


def open_workbook(source: Source, **options: bool) -> Any:
    require_extra("excel", "openpyxl")
    import openpyxl

    try:
        return openpyxl.load_workbook(source.path, **options)
    except (BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise source.error(f"cannot read the workbook ({first_line(error)}). Save it as .xlsx or CSV.") from error


def _cell_value(source: Source, cell: Any, written: Any) -> object:
    from openpyxl.utils.escape import unescape

    if written.data_type == "f" and cell.value is None and cell.data_type == "n":
        message = f"the cell {written.coordinate} has a formula but no result. Open the workbook in Excel, and save it."
        raise source.error(message, written.row)
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


def _sheet_rows(source: Source) -> Rows:
    """Those of the one visible sheet that has any."""
    with (
        closing(open_workbook(source, read_only=True, data_only=True)) as results,
        closing(open_workbook(source, read_only=True)) as formulas,
    ):
        visible = (sheet for sheet in formulas.worksheets if sheet.sheet_state == "visible")
        titles = [sheet.title for sheet in visible if any(map(any, sheet.iter_rows(values_only=True)))]
        if len(titles) > 1:
            message = f"the workbook has several sheets ({', '.join(titles)}). Save the one to read as its own file."
            raise source.error(message)
        for sheets in ((results[title], formulas[title]) for title in titles):
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs state too few.
            for line, rows in enumerate(zip(*sheets, strict=True), 1):
                yield line, [_cell_value(source, *cells) for cells in zip(*rows, strict=True)]


def sheet_records(source: Source) -> Records:
    def parsed(name: str, cell: object) -> object:
        is_list = isinstance(cell, str) and names.find([name], (*names.LABELS, "tokens", "words"))
        return literal(str(cell)) if is_list else cell

    rows = ((line, row) for line, row in _sheet_rows(source) if any(cell not in (None, "") for cell in row))
    if not (head := list(islice(rows, _HEAD_ROWS))):
        return
    header_line, header = sheet_header(head)
    for line, row in chain(head, rows):
        if line > header_line:
            header = unique_names([*header, *[""] * (len(row) - len(header))])
            yield line, {name: parsed(name, cell) for name, cell in zip_longest(header, row)}
        elif line < header_line or not header:
            source.report_title(line, " ".join(str(cell) for cell in row if cell is not None))


def _arrow_rows(source: Source) -> Rows:
    classes = arrow_class_names(source)
    for number, record in arrow_records(source):
        if number == 1:
            yield 1, list(record)
        yield (
            number + 1,
            [classes[key].get(str(cell), cell) if key in classes else cell for key, cell in record.items()],
        )


class AsCsv(Source):
    """A table with a word in each row is read as the same CSV would be."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.path, replace(source.options, format=None, separator=None), source.findings)
        self._rows = partial(_sheet_rows if source.stated_format == "xlsx" else _arrow_rows, source)
        self.suffix, self.encoding = ".csv", "utf-8"

    @property
    def has_short_cells(self) -> bool:
        rows = [row for _, row in islice(self._rows(), _TELLING_ROWS)]
        columns = ([str(cell) for cell in column if cell is not None] for column in zip_longest(*rows))
        is_flat = not any(isinstance(cell, list | dict) for row in rows for cell in row)
        return is_flat and not any(map(names.is_prose, columns))

    def _read(self) -> Iterator[tuple[int, str]]:
        for number, row in self._rows():
            csv.writer(line := io.StringIO()).writerow(
                "" if cell is None else " ".join(str(cell).splitlines()) for cell in row
            )
            yield number, line.getvalue()
