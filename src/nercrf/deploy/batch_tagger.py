"""One function from a batch of rows to the same rows, tagged or redacted, for Ray, Spark, pandas and `datasets`."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from nercrf.core.errors import NercrfError, first_line, suggestion
from nercrf.core.settings import Running
from nercrf.corpus.patterns import as_paths
from nercrf.tagging.engine import fingerprint, is_export
from nercrf.tagging.inputs import is_missing
from nercrf.tagging.tagger import Tagger
from nercrf.texts.cells import Cell, cells_in, rewritten, with_texts

if TYPE_CHECKING:
    import pyarrow

    from nercrf.privacy.redactor import Redacting

_ENTITY_FIELDS = {"start": "int64", "end": "int64", "text": "string", "label": "string", "score": "float64"}
Row = dict[str, Any]


def entity_fields(*, with_patterns: bool) -> dict[str, str]:
    return _ENTITY_FIELDS | ({"from_pattern": "bool"} if with_patterns else {})


def _absolute(path: str | os.PathLike[str]) -> str:
    """A worker may start in another folder."""
    return str(Path(path).resolve()) if Path(path).exists() else os.fspath(path)


@lru_cache(maxsize=2)
def _worker_tagger(model: str, revision: str, running: tuple[tuple[str, Any], ...]) -> Tagger:
    """Spark unpickles the function anew for each task, so the process holds the model. `revision` tells a new one.

    Both engines limit a worker's threads by OMP_NUM_THREADS, and Ray hides the other GPUs. Spark only names its own.
    """
    task = spark.TaskContext.get() if (spark := sys.modules.get("pyspark")) else None
    gpu = None if is_export(model) or not task else task.resources().get("gpu")
    return Tagger.load(model, **{"device": f"cuda:{gpu.addresses[0]}" if gpu else "auto", **dict(running)})


def _plain(value: Any) -> Any:
    """pandas and Ray hold a cell's list as an array."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return _values(value) if isinstance(value, list | np.ndarray) else None if is_missing(value) else value


def _values(column: Any) -> list[Any]:
    """As Python's own lists, strings and numbers, with `None` for a missing one."""
    as_list = getattr(column, "to_pylist", None) or getattr(column, "tolist", None)
    return [_plain(value) for value in (as_list() if as_list else column)]


class BatchTagger:
    """Call it with an Arrow table or batch, a DataFrame, or a mapping of columns. It gives back the same kind.

    Args:
        model: What `Tagger.load` takes, and every worker can reach. It is loaded at the first batch.
        column: The column of texts.
        output: The column that is added, with a list of entities for each row.
        redact: Remove personal data from every column instead. A mapping gives `types`, `min_score`, `style` or `keep`.
        errors: A column for why a row failed, whose other results are then null. Without it, the row raises.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Tagger,
        column: str = "text",
        *,
        output: str = "entities",
        min_score: float = 0.0,
        redact: "bool | Redacting" = False,
        errors: str | None = None,
        **running: Unpack[Running],
    ) -> None:
        if isinstance(model, Tagger) and running:
            raise NercrfError(f"this tagger is already loaded. Pass {', '.join(running)} to Tagger.load.")
        self._model = model if isinstance(model, Tagger) else _absolute(model)
        self._revision = "" if isinstance(model, Tagger) or not Path(model).exists() else fingerprint(Path(model))
        patterns = tuple(map(_absolute, as_paths(running.get("patterns"))))
        self._running = tuple({**running, "patterns": patterns}.items())
        self._has_patterns = bool(patterns or (isinstance(model, Tagger) and model.patterns))
        self._column, self._output, self._errors, self._min_score = column, output, errors, min_score
        self._redacting: Redacting | None = None if redact is False else {} if redact is True else redact

    @property
    def tagger(self) -> Tagger:
        model = self._model
        return model if isinstance(model, Tagger) else _worker_tagger(model, self._revision, self._running)

    def _added_types(self) -> dict[str, "pyarrow.DataType"]:
        import pyarrow

        fields = entity_fields(with_patterns=self._has_patterns).items()
        entity = pyarrow.struct([(name, pyarrow.type_for_alias(kind)) for name, kind in fields])
        added = {self._output: pyarrow.list_(entity)} if self._redacting is None else {}
        return added | ({self._errors: pyarrow.string()} if self._errors else {})

    def schema(self, given: "pyarrow.Schema") -> "pyarrow.Schema":
        """That of the result. It loads no model."""
        import pyarrow

        kept = [field if self._redacting is None else field.with_nullable(True) for field in given]
        return pyarrow.schema([*kept, *self._added_types().items()])

    def _tagged(self, rows: Sequence[Row]) -> list[Row]:
        texts, usual = [row[self._column] for row in rows], {"from_pattern": False} if self._has_patterns else {}
        return [
            {self._output: None if text is None else [usual | span.to_dict() for span in document.entities]}
            for text, document in zip(texts, self.tagger.stream(texts, min_score=self._min_score), strict=True)
        ]

    def _results(self, rows: Sequence[Row]) -> list[Row]:
        """What is added to each row, or changed in it."""
        # What is wrong with the model or the options is no row's fault, so it must be raised before the rows are read.
        self.tagger.predict([], min_score=self._min_score)
        redactor = None
        if self._redacting is not None:
            from nercrf.privacy.redactor import Redactor  # Only those who redact wait for its recognizers.

            redactor = Redactor(self.tagger, **self._redacting)

        def answers(part: Sequence[Row]) -> list[Row]:
            try:
                if redactor is None:
                    return self._tagged(part)
                pairs = rewritten(part, lambda row: list(cells_in(row)), redactor.rewrite)
                return [with_texts(row, iter(texts), keeps_types=True) for row, texts in pairs]
            except (NercrfError, TypeError) as error:
                if not self._errors:
                    raise
                if len(part) > 1:
                    return [*answers(part[: len(part) // 2]), *answers(part[len(part) // 2 :])]
                kept = {
                    name: value for name, value in part[0].items() if redactor and redactor.is_kept(Cell("", (name,)))
                }
                return [kept | {self._errors: first_line(error)}]

        return answers(rows)

    def _changed(self, batch: Any, names: Sequence[str]) -> dict[str, list[Any]]:
        is_tagging = self._redacting is None
        added = [*[self._output] * is_tagging, *filter(None, [self._errors])]
        if is_tagging and self._column not in names:
            raise NercrfError(f"the batch has no column {self._column!r}. {suggestion(self._column, names)}")
        if taken := set(added) & set(names):
            raise NercrfError(f"the batch already has a column {min(taken)!r}. Choose another `output` or `errors`.")
        read = [self._column] if is_tagging else names
        rows = [dict(zip(read, row, strict=True)) for row in zip(*(_values(batch[name]) for name in read), strict=True)]
        results = self._results(rows)
        return {name: [row.get(name) for row in results] for name in (*(() if is_tagging else names), *added)}

    def __call__(self, batch: Any) -> Any:
        if isinstance(batch, Mapping):
            return {**batch, **self._changed(batch, list(batch))}
        import pyarrow

        if isinstance(batch, pyarrow.Table | pyarrow.RecordBatch):
            changed, schema = self._changed(batch, batch.schema.names), self.schema(batch.schema)
            arrays = [changed[name] if name in changed else batch[name] for name in schema.names]
            return type(batch).from_arrays(arrays, schema=schema)
        import pandas

        if not isinstance(batch, pandas.DataFrame):
            raise TypeError(f"expected Arrow, a DataFrame or a mapping of columns, got {type(batch).__name__}")
        result, added = batch.copy(deep=False), self._added_types()
        for name, values in self._changed(batch, list(batch.columns)).items():
            if name in added or values != _values(batch[name]):
                result[name] = pandas.Series(
                    values, batch.index, pandas.ArrowDtype(added[name]) if name in added else None
                )
        return result
