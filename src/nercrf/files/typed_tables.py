"""Tables whose cells have types, as the lines of the same CSV."""

import csv
import io
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest

from nercrf.files import names
from nercrf.files.containers.base import Container
from nercrf.files.source import Source

Rows = Iterator[tuple[int, Sequence[object]]]
_TELLING_ROWS = 200


class TypedTable(Container):
    is_binary = True

    @abstractmethod
    def rows(self, source: Source) -> Rows:
        """With the header. There are none if the file is not one table."""


class AsCsv(Source):
    """A table with a word in each row is read as the same CSV would be."""

    def __init__(self, source: Source, table: TypedTable) -> None:
        super().__init__(source.path, replace(source.options, format=None, separator=None), source.findings)
        self.name = source.name
        self._rows = partial(table.rows, source)
        self.suffix, self.encoding = ".csv", "utf-8"

    @property
    def has_short_cells(self) -> bool:
        rows = [row for _, row in islice(self._rows(), _TELLING_ROWS)]
        columns = ([str(cell) for cell in column if cell is not None] for column in zip_longest(*rows))
        is_flat = not any(isinstance(cell, list | dict) for row in rows for cell in row)
        return bool(rows) and is_flat and not any(map(names.is_prose, columns))

    def _read(self) -> Iterator[tuple[int, str]]:
        for number, row in self._rows():
            csv.writer(line := io.StringIO()).writerow(
                "" if cell is None else " ".join(str(cell).splitlines()) for cell in row
            )
            yield number, line.getvalue()
