"""Parquet, and the Arrow files of `save_to_disk`."""

import json
import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

from nercrf.core.errors import first_line, notices
from nercrf.core.files import is_packed_name
from nercrf.files.cells import Cell, Role, edited, row_cells, with_texts
from nercrf.files.containers.base import RECORDS_AT_ONCE, Batch, Writing, held_fields
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.tables import unique_names
from nercrf.files.typed_tables import Rows, TypedTable

ClassNames = dict[str, dict[str, str]]
"""For each field that holds class labels, the name of each id."""
_ROWS_WRITTEN_AT_ONCE = 10_000
_TAG = re.compile(r"O|[BIESLU]-\w+")


def _class_label(feature: Any) -> dict[str, Any] | None:
    inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    return inner if isinstance(inner, dict) and isinstance(inner.get("names"), list) else None


def class_names(features: Mapping[str, Any]) -> ClassNames:
    """From `datasets` features in their JSON form."""
    labels = {key: label for key, feature in features.items() if (label := _class_label(feature))}
    return {key: {str(index): name for index, name in enumerate(label["names"])} for key, label in labels.items()}


@contextmanager
def arrow_batches(source: Source) -> Iterator[tuple[Any, Iterable[Any]]]:
    """The schema and the batches."""
    import pyarrow
    import pyarrow.parquet

    try:
        if source.content is None and not is_packed_name(source.path):
            content = pyarrow.OSFile(str(source.path))
        else:
            with source.binary() as unpacked:
                content = pyarrow.BufferReader(unpacked.read())
        if source.suffix == ".arrow":
            batches = pyarrow.ipc.open_stream(content)
            yield batches.schema, batches
        else:
            file = pyarrow.parquet.ParquetFile(content)
            yield file.schema_arrow, file.iter_batches(1024)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise source.error(f"cannot read the table ({first_line(error)}).") from error


def _described(source: Source, schema: Any, key: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads((schema.metadata or {}).get(key, "{}")))
    except (ValueError, TypeError) as error:
        raise source.error(f"the table's {key.decode()} metadata is damaged.") from error


def _features(source: Source, schema: Any) -> dict[str, Any]:
    return dict(_described(source, schema, b"huggingface").get("info", {}).get("features", {}))


def _bare_type(kind: Any, inner_names: list[str]) -> Any:
    """With no metadata, and with room for a null at every depth. The names of its fields join `inner_names`."""
    import pyarrow

    if isinstance(kind, pyarrow.BaseExtensionType):
        return _bare_type(kind.storage_type, inner_names)
    if pyarrow.types.is_struct(kind):
        inner_names += kind.names
        return pyarrow.struct([(field.name, _bare_type(field.type, inner_names)) for field in kind])
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(kind.key_type, _bare_type(kind.item_type, inner_names))
    if pyarrow.types.is_list(kind) or pyarrow.types.is_fixed_size_list(kind):
        return pyarrow.list_(_bare_type(kind.value_type, inner_names), getattr(kind, "list_size", -1))
    return pyarrow.large_list(_bare_type(kind.value_type, inner_names)) if pyarrow.types.is_large_list(kind) else kind


def _new_texts(cells: Sequence[Cell]) -> Generator[Batch, None, list[str]]:
    fields, edits = held_fields(cells)
    yield Batch([fields])
    return [edited(cell.text, changes) for cell, changes in zip(cells, edits, strict=True)]


def _metadata(source: Source, stated: Any, writing: Writing) -> Generator[Batch, None, dict[str, str]]:
    """Only what gives the columns their types in pandas and in `datasets`, with the names of classes rewritten."""
    metadata, frame, features = {}, _described(source, stated, b"pandas"), {}
    if frame:
        indexes = [name for name in frame.get("index_columns", ()) if name in stated.names]
        columns = [column for column in frame.get("columns", ()) if column.get("field_name") in stated.names]
        metadata["pandas"] = json.dumps({"index_columns": indexes, "column_indexes": [], "columns": columns})
    for key, feature in _features(source, stated).items():
        if label := _class_label(feature):
            cells = [Cell("" if _TAG.fullmatch(str(name)) else str(name), (key,), Role.NAME) for name in label["names"]]
            texts = yield from _new_texts(cells)
            names = [new or old for new, old in zip(texts, label["names"], strict=True)]
            rebuilt: Any = {"names": unique_names(names), "_type": "ClassLabel"}
            features[key] = rebuilt if label is feature else {"feature": rebuilt, "_type": "List"}
    if features:
        metadata["huggingface"] = json.dumps({"info": {"features": features}})
    others = set(stated.metadata or ()) - {b"pandas", b"huggingface"}
    writing.left_out["entries of metadata"] += len(others) + sum(bool(column.metadata) for column in stated)
    return metadata


def _new_schema(source: Source, stated: Any, writing: Writing) -> Generator[Batch, None, Any]:
    import pyarrow

    inner: list[str] = []
    kinds = [_bare_type(column.type, inner) for column in stated]
    names = yield from _new_texts([Cell(name, (name,), Role.HEADING) for name in (*stated.names, *inner)])
    if names[len(kinds) :] != inner:
        raise source.error(
            "a field inside a column is called after something that must go. Rename it, or use JSON Lines."
        )
    names = names[: len(kinds)]
    metadata = yield from _metadata(source, stated, writing)
    return pyarrow.schema(zip(unique_names(names), kinds, strict=True), metadata if names == stated.names else None)


def _table(source: Source, rows: Sequence[Sequence[object]], schema: Any) -> Any:
    import pyarrow

    try:
        return pyarrow.Table.from_arrays(list(map(list, zip(*rows, strict=True))), schema=schema)
    except (pyarrow.ArrowException, TypeError, ValueError) as error:
        raise source.error("a value that must go cannot be null in its column. Use JSON Lines.") from error


class Parquet(TypedTable):
    formats = ("parquet",)
    suffixes = (".parquet", ".arrow")

    def looks_like(self, source: Source) -> bool:
        return source.opening.startswith(b"PAR1\x15")

    def class_names(self, source: Source) -> ClassNames:
        with arrow_batches(source) as (schema, _):
            return class_names(_features(source, schema))

    def records(self, source: Source) -> Records:
        with arrow_batches(source) as (_, batches):
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)

    def rows(self, source: Source) -> Rows:
        classes = self.class_names(source)
        for number, record in self.records(source):
            if number == 1:
                yield 1, list(record)
            yield (
                number + 1,
                [classes[key].get(str(cell), cell) if key in classes else cell for key, cell in record.items()],
            )

    def batches(self, source: Source, writing: Writing) -> Iterator[Batch]:
        """A number or a date that goes becomes null, since its column keeps its type."""
        import pyarrow
        import pyarrow.parquet

        if writing.is_restoring:
            notices.warning("A number or a date that went from Parquet is null, and stays so.")
        with arrow_batches(source) as (stated, _):
            if len(set(stated.names)) < len(stated.names):
                raise source.error("two columns have one name. Rename one of them.")
        schema = yield from _new_schema(source, stated, writing)
        records = self.records(source)
        open_writer = pyarrow.ipc.new_stream if source.suffix == ".arrow" else pyarrow.parquet.ParquetWriter
        with open_writer(writing.output, schema) if writing.output else nullcontext() as writer:
            while rows := list(islice(records, _ROWS_WRITTEN_AT_ONCE)):
                held = [held_fields(row_cells(row, source, number)) for number, row in rows]
                for first in range(0, len(held), RECORDS_AT_ONCE):
                    yield Batch([fields for fields, _ in held[first : first + RECORDS_AT_ONCE]])
                if writer:
                    changed = [
                        with_texts(list(row.values()), iter(edits), keeps_types=True, keeps_names=True)
                        for (_, row), (_, edits) in zip(rows, held, strict=True)
                    ]
                    writer.write_table(_table(source, changed, schema))
