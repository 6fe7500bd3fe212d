"""Writing a file again with its texts replaced, and all else as it was."""

import codecs
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.files import atomic_path
from nercrf.corpus.formats import plain
from nercrf.corpus.formats.column_sample import sample_rows
from nercrf.files.findings import LiveFindings
from nercrf.files.options import ReadOptions
from nercrf.files.records import field_values, records_in, text_fields
from nercrf.files.source import TITLES, Source
from nercrf.files.tables import Table, table_records
from nercrf.texts.reading import table_of_texts
from nercrf.texts.records import record_texts

Replaced = Iterable[tuple[Document, str]]
"""Each document of the file, with its new text."""
_MARK = "\ufeff"


class _WithoutQuotes(LiveFindings):
    def report(self, kind: str, file: str, line: int, message: str) -> None:
        super().report(kind, file, line, "this is a title above the header." if kind == TITLES else message)


def checked(texts: Iterable[Document | NercrfError]) -> Iterator[Document]:
    for text in texts:
        if isinstance(text, NercrfError):
            raise text
        yield text


class Rewriter:
    """`documents` is read once, and one of `lines` and `write_parquet` follows it."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._source, self._lines = Source(path, options, _WithoutQuotes()), deque[tuple[int, str]]()
        self._source.on_line = self._lines.append
        source = self._source
        found = records_in(source)
        table = None if found else table_of_texts(source, sample_rows(source))
        self.format, self.table = found[0] if found else "csv" if table else "text", table or Table(separator="\t")
        rows = found[1] if found else table_records(source, table) if table else iter(())
        head = list(islice(rows, 200))
        self.text_columns = text_fields(source, field_values(row for _, row in head if isinstance(row, dict)), [])
        self.documents = checked(record_texts(source, chain(head, rows)) if found or table else plain.texts(source))

    def forget_lines(self) -> None:
        """For a caller that wants only the documents."""
        self._source.on_line = None

    @property
    def keeps_lines(self) -> bool:
        return self.format in ("text", "csv")

    @property
    def titles(self) -> list[Document]:
        """The lines above a table's header, which may hold names too. They go before the documents."""
        above = self._source.head[: max(0, self.table.header_line - 1)] if self.keeps_lines else []
        return [Document(line.rstrip("\r\n"), source=self._source.name, line=number) for number, line in above]

    @property
    def encoding(self) -> str:
        """The file's, in a form that adds no byte-order mark."""
        name = self._source.encoding
        if name in ("utf-16", "utf-32"):
            return name + ("-le" if self._source.opening.startswith(codecs.BOM_LE) else "-be")
        return name.removesuffix("-sig")

    def _lines_before(self, number: float) -> str:
        taken = []
        while self._lines and self._lines[0][0] < number:
            taken.append(self._lines.popleft()[1])
        return "".join(taken)

    def _with_text(self, row: str, document: Document, text: str) -> str:
        table, start, old = self.table, 0, document.text
        if self.format == "csv" and document.line > table.header_line:
            separator, column = re.escape(table.separator), table.header.index(self.text_columns[0])
            quoted = (
                rf'{" *" if table.padded else ""}"(?:[^"]|"")*+"(?={separator}|[\r\n]|\Z)' if table.quoted else "(?!)"
            )
            before = re.match(f"{_MARK}?(?:(?>{quoted}|[^{separator}]*){separator}){{{column}}}", row)
            start = before.end() if before else len(row)
            if re.compile(quoted).match(row, start):
                old, text = (version.replace('"', '""') for version in (old, text))
        else:
            row = re.sub(f"(?<=[\r\n]){_MARK}", "", row)  # They are no part of a text of several lines.
        if old not in row[start:]:
            raise self._source.error("the text cannot be replaced in its place. Pass --format jsonl.", document.line)
        return row[:start] + row[start:].replace(old, text, 1)

    def lines(self, replaced: Replaced) -> Iterator[str]:
        """A record's lines run to the next one's first."""
        if self._source.encoding != self.encoding and self._source.opening.startswith(_MARK.encode(self.encoding)):
            yield _MARK  # Such a codec takes it off.
        for current, following in pairwise(chain([None], replaced, [None])):
            row = self._lines_before(following[0].line if following else float("inf"))
            yield self._with_text(row, *current) if current and current[0].text != current[1] else row

    def write_parquet(self, replaced: Replaced, output: Path) -> None:
        import pyarrow
        import pyarrow.parquet

        if not self.text_columns:
            raise self._source.error("no column holds whole texts. Name the output .jsonl.")
        texts, file = (text for _, text in replaced), pyarrow.parquet.ParquetFile(self._source.path)
        schema = file.schema_arrow
        column = schema.get_field_index(self.text_columns[0])
        with atomic_path(output) as staged, pyarrow.parquet.ParquetWriter(staged, schema) as writer:
            for batch in file.iter_batches(10_000):
                cells = [old and new for old, new in zip(batch.column(column).to_pylist(), texts, strict=False)]
                writer.write_batch(
                    batch.set_column(column, schema.field(column), pyarrow.array(cells, schema.types[column]))
                )
