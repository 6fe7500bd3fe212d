"""One function from a batch of rows to the same rows, tagged or redacted, for Ray, Spark, pandas and `datasets`."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from nercrf.core.errors import NercrfError, first_line, suggestion
from nercrf.core.files import anchored
from nercrf.core.settings import Running, as_paths
from nercrf.corpus.patterns import read_patterns
from nercrf.decoding.thresholds import MinScore
from nercrf.files.cells import Cell, row_cells, with_texts
from nercrf.files.frames import column_values
from nercrf.tagging.model_folder import fingerprint, is_export
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger
from nercrf.text.patterns import Patterns

if TYPE_CHECKING:
    import pyarrow

    from nercrf.redaction.redactor import Redacting

_ENTITY_FIELDS = {"start": "int64", "end": "int64", "text": "string", "label": "string", "score": "float64"}
Row = dict[str, Any]
Columns = dict[str, list[Any]]


def entity_fields(patterns: Patterns | None) -> dict[str, str]:
    """The name and type of each. Patterns add some."""
    if patterns is None:
        return _ENTITY_FIELDS
    return _ENTITY_FIELDS | {"from_pattern": "bool"} | ({"id": "string"} if patterns.has_ids else {})


def _worker_device() -> str:
    """A worker that was given no GPU must not take one, or all of a machine's workers would share the first."""
    spark, ray = sys.modules.get("pyspark"), sys.modules.get("ray")
    if spark and (task := spark.TaskContext.get()):
        gpus = task.resources().get("gpu")
        return f"cuda:{gpus.addresses[0]}" if gpus else "cpu"
    if ray and ray.is_initialized() and ray.get_runtime_context().get_task_id():
        return "auto" if ray.get_gpu_ids() else "cpu"  # Ray hides the GPUs of the other workers.
    return "auto"


@lru_cache(maxsize=2)
def _worker_tagger(model: str, revision: object, running: tuple[tuple[str, Any], ...]) -> AnyTagger:
    """Spark unpickles the function anew for each task, so the process holds the model. `revision` tells a new one."""
    return Tagger.load(model, **{"device": "auto" if is_export(model) else _worker_device(), **dict(running)})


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
        model: str | os.PathLike[str] | AnyTagger,
        column: str = "text",
        *,
        output: str = "entities",
        min_score: MinScore = 0.0,
        redact: "bool | Redacting" = False,
        errors: str | None = None,
        **running: Unpack[Running],
    ) -> None:
        if isinstance(model, AnyTagger) and running:
            raise NercrfError(f"this tagger is already loaded. Pass {', '.join(running)} to Tagger.load.")
        self._model = model if isinstance(model, AnyTagger) else anchored(model)
        patterns = tuple(map(anchored, as_paths(running.get("patterns"))))
        is_local = not isinstance(model, AnyTagger) and Path(model).exists()
        # A file that only the workers have cannot be looked at here.
        known = read_patterns([file for file in patterns if Path(file).is_file()]) if patterns else None
        self._revision = (fingerprint(str(self._model)) if is_local else "", known and known.fingerprint)
        self._running = tuple({**running, "patterns": patterns}.items())
        self._fields = entity_fields(model.patterns if isinstance(model, AnyTagger) else known)
        self._column, self._output, self._errors, self._min_score = column, output, errors, min_score
        self._redacting: Redacting | None = None
        if redact is not False:
            self._redacting = {} if redact is True else redact
        self._added = [*([output] if redact is False else []), *([errors] if errors else [])]
        if min_score and self._redacting is not None:
            if isinstance(min_score, Mapping):
                raise NercrfError("redaction has one min_score for all types.")
            self._redacting = {"min_score": min_score, **self._redacting}

    @property
    def tagger(self) -> AnyTagger:
        model = self._model
        return model if isinstance(model, AnyTagger) else _worker_tagger(model, self._revision, self._running)

    def _added_types(self) -> dict[str, "pyarrow.DataType"]:
        import pyarrow

        entity = pyarrow.struct([(name, pyarrow.type_for_alias(kind)) for name, kind in self._fields.items()])
        return {name: pyarrow.string() if name == self._errors else pyarrow.list_(entity) for name in self._added}

    def schema(self, given: "pyarrow.Schema") -> "pyarrow.Schema":
        """That of the result. It loads no model."""
        import pyarrow

        if self._redacting is not None:
            return pyarrow.schema([*(field.with_nullable(True) for field in given), *self._added_types().items()])
        described = {key: value for key, value in (given.metadata or {}).items() if key == b"pandas"}
        return pyarrow.schema([*given, *self._added_types().items()], described or None)

    def _answers(self, answer: Callable[[list[Row]], list[Row]], rows: list[Row]) -> list[Row]:
        """A batch that fails is halved, until the bad rows stand alone."""
        try:
            return answer(rows)
        except (NercrfError, TypeError) as error:
            if not self._errors:
                raise
            if len(rows) == 1:
                return [{self._errors: first_line(error)}]
            return [*self._answers(answer, rows[: len(rows) // 2]), *self._answers(answer, rows[len(rows) // 2 :])]

    def _tagged(self, batch: Any, names: Sequence[str]) -> tuple[list[Row], Columns]:
        if self._column not in names:
            raise NercrfError(f"the batch has no column {self._column!r}. {suggestion(self._column, map(str, names))}")
        # What is wrong with the model or the options is no row's fault, so it is raised before the rows are read.
        (tagger := self.tagger).predict([], min_score=self._min_score)
        usual = {name: value for name, value in (("from_pattern", False), ("id", None)) if name in self._fields}

        def answer(rows: list[Row]) -> list[Row]:
            texts = [row["text"] for row in rows]
            return [
                {
                    self._output: None
                    if text is None or document.is_unanswered
                    else [usual | span.to_dict() for span in document.entities]
                }
                for text, document in zip(texts, tagger.stream(texts, min_score=self._min_score), strict=True)
            ]

        results = self._answers(answer, [{"text": text} for text in column_values(batch[self._column])])
        return results, {self._output: [row.get(self._output) for row in results]}

    def _redacted(self, batch: Any, names: Sequence[str], *, is_arrow: bool) -> tuple[list[Row], Columns]:
        """A column in which nothing changes is left out, unless it may hold values that no row shows."""
        from nercrf.redaction.redactor import Redactor  # Only those who redact wait for its recognizers.

        redactor = Redactor(self.tagger.with_probabilities(), **self._redacting or {})
        given = {name: column_values(batch[name]) for name in names if not redactor.is_kept(Cell("", (str(name),)))}
        kinds = {name: str(getattr(batch[name], "type" if is_arrow else "dtype", "")) for name in given}
        if binary := [name for name in given if kinds[name].partition("[")[0].endswith(("binary", "binary_view"))]:
            raise NercrfError(f"the column {binary[0]!r} holds bytes, which cannot be read. Keep it, or remove it.")

        def answer(rows: list[Row]) -> list[Row]:
            results = redactor.rows(row_cells(row, "batch", number) for number, row in enumerate(rows))
            changed = (
                with_texts(list(row.values()), (one.edits for one in cells), keeps_types=True, keeps_names=is_arrow)
                for row, cells in zip(rows, results, strict=True)
            )
            return [dict(zip(given, values, strict=True)) for values in changed]

        size = len(batch[names[0]]) if names else 0
        results = self._answers(answer, [{name: given[name][row] for name in given} for row in range(size)])
        columns = {name: [row.get(name) for row in results] for name in given}
        coded = {name for name in given if "dictionary" in kinds[name] or kinds[name] == "category"}
        return results, {name: values for name, values in columns.items() if values != given[name] or name in coded}

    def _changed(self, batch: Any, names: Sequence[str], *, is_arrow: bool = False) -> Columns:
        if twice := [name for name, count in Counter([*names, *self._added]).items() if count > 1]:
            remedy = "Choose another `output` or `errors`." if twice[0] in self._added else "Rename one of the two."
            raise NercrfError(f"the batch already has a column {twice[0]!r}. {remedy}")
        results, columns = (
            self._tagged(batch, names) if self._redacting is None else self._redacted(batch, names, is_arrow=is_arrow)
        )
        return columns | ({self._errors: [row.get(self._errors) for row in results]} if self._errors else {})

    def _frame(self, batch: Any) -> Any:
        import pandas

        if not isinstance(batch, pandas.DataFrame):
            raise TypeError(f"expected Arrow, a DataFrame or a mapping of columns, got {type(batch).__name__}")
        if self._redacting is not None and len(batch) and batch.index.inferred_type != "integer":
            raise NercrfError("the index would not be redacted. Call reset_index() first.")
        result, added = batch.copy(deep=False), self._added_types()
        for name, values in self._changed(batch, list(batch.columns)).items():
            kind = pandas.ArrowDtype(added[name]) if name in added else batch[name].dtype
            if kind.kind in "iub":  # With room for a null.
                kind = batch[name].convert_dtypes().dtype
            result[name] = pandas.Series(values, batch.index, "category" if kind.name == "category" else kind)
        return result

    def _mapping(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        changed: dict[str, Any] = self._changed(batch, list(batch))
        if any(isinstance(column, np.ndarray) for column in batch.values()):
            import pyarrow

            # Ray infers a plain list's type, and would give a batch with no entity another schema.
            for name, kind in self._added_types().items():
                changed[name] = pyarrow.array(changed[name], kind)
        return {**batch, **changed}

    def __call__(self, batch: Any) -> Any:
        if isinstance(batch, Mapping):
            return self._mapping(batch)
        import pyarrow

        if not isinstance(batch, pyarrow.Table | pyarrow.RecordBatch):
            return self._frame(batch)
        changed, schema = self._changed(batch, batch.schema.names, is_arrow=True), self.schema(batch.schema)
        arrays = [changed[name] if name in changed else batch[name] for name in schema.names]
        return type(batch).from_arrays(arrays, schema=schema)
