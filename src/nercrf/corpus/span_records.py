"""Records with a text and character spans: doccano, Prodigy, Label Studio, spaCy, and our own."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus import field_names
from nercrf.corpus.label_names import label_names
from nercrf.corpus.offsets import OffsetReader, WrittenSpan, fits_words
from nercrf.corpus.source import Source

Record = Mapping[str, Any]
_STARTS = (
    "start",
    "start_offset",
    "startOffset",
    "begin",
    "start_char",
    "char_start",
    "begin_offset",
    "BeginOffset",
)
_ENDS = ("end", "end_offset", "endOffset", "end_char", "char_end", "EndOffset")
_LABELS = ("label", "labels", "type", "entity_group", "entity_type", "tag", "entity", "category", "Type")
WORDS_HINT = "If the offsets count words, pass --offsets words (end exclusive) or --offsets words-inclusive."
OWN_FIELDS = (
    "entities",
    "word_offsets",
    "sentence_starts",
    "unlabelled",
    "annotated_types",
    "candidates",
    "readings",
)


def _first(item: Record, keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _whole(value: Any) -> int | None:
    """Spreadsheets and some exporters write offsets as 3.0 or "3"."""
    return int(float(value)) if re.fullmatch(r"-?\d{1,12}(?:\.0*)?", str(value)) else None


def holds_spans(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict | list | tuple) for item in value[:1])


def _is_span(item: Any) -> bool:
    if isinstance(item, dict):
        return all(_first(item, keys) is not None for keys in (_STARTS, _ENDS, _LABELS))
    return isinstance(item, list | tuple) and [type(part) for part in item] == [int, int, str]


def _flattened(value: Any) -> Any:
    """spaCy keeps spans in named groups."""
    is_grouped = isinstance(value, dict) and all(map(holds_spans, value.values()))
    return [item for group in value.values() for item in group] if is_grouped else value


def _fields_with_spans(record: Record) -> list[str]:
    lists = {key: _flattened(value) for key, value in record.items() if key not in ("tokens", "candidates")}
    return [key for key, value in lists.items() if isinstance(value, list) and value and _is_span(value[0])]


def spans_key(record: Record, preferred: tuple[str, ...] = ()) -> str | None:
    lists = [key for key, value in record.items() if holds_spans(value)]
    return field_names.find(lists, preferred + field_names.SPANS) or next(iter(_fields_with_spans(record)), None)


def is_label_studio_task(record: Record) -> bool:
    """Our own output passes a task's fields through, and adds its text and entities."""
    return isinstance(record.get("data"), dict) and not record.keys() >= {"text", "entities"}


class SpanRecords:
    def __init__(self, source: Source) -> None:
        self._source, self._offsets = source, OffsetReader(source)
        self.counts_words = source.options.offsets in ("words", "words-inclusive") and not source.options.ignore_labels

    @cached_property
    def _names(self) -> dict[str, str]:
        return label_names(self._source) or {}

    def _written(self, item: Any, record: Record, line: int) -> list[WrittenSpan]:
        start, end, labels, quoted, score = None, None, None, None, None
        if isinstance(item, dict):
            start, end, labels, quoted, score = (
                *(_first(item, keys) for keys in (_STARTS, _ENDS, _LABELS)),
                item.get("text"),
                item.get("score"),
            )
            if start is None and "token_start" in item:  # Prodigy, whose token_end is inclusive.
                tokens = dict(enumerate(token for token in record.get("tokens") or () if isinstance(token, dict)))
                start, end = (tokens.get(item.get(f"token_{edge}", -1), {}).get(edge) for edge in ("start", "end"))
        elif isinstance(item, list | tuple) and len(item) >= 3:
            start, end, labels = item[:3]
        start, end, labels = _whole(start), _whole(end), labels if isinstance(labels, list) else [labels]
        if (
            start is None
            or end is None
            or not labels
            or not all(isinstance(label, str | int) and str(label).strip() for label in labels)
        ):
            raise self._source.error(f"the span {excerpt(item, 100)} needs a start, an end and a label.", line)
        if unnamed := [label for label in labels if isinstance(label, int) and str(label) not in self._names]:
            raise self._source.error(
                f"the label {unnamed[0]} is a number with no name. Pass --labels with a file that maps ids to names.",
                line,
            )
        score = score if isinstance(score, int | float) and 0 <= score <= 1 else 1.0
        return [
            WrittenSpan(
                start,
                end,
                self._names[str(label)] if isinstance(label, int) else label.strip(),
                line,
                quoted if isinstance(quoted, str) else None,
                score,
            )
            for label in labels
        ]

    def _label_studio_spans(self, task: Record, line: int) -> list[Any] | None:
        given = task.get("annotations") or task.get("completions") or []
        done = [one for one in given if isinstance(one, dict) and not (one.get("was_cancelled") or one.get("skipped"))]
        if not given and (done := [one for one in task.get("predictions") or () if isinstance(one, dict)]):
            self._source.report("pre-annotations", line, "the task has no annotation, so its prediction is read.")
        if not done:
            return None
        if len(done) > 1:
            self._source.report(
                "tasks annotated twice",
                line,
                "of several annotations, the ground truth or else the last is read.",
            )
        results = next((one for one in done if one.get("ground_truth")), done[-1]).get("result") or ()
        valued = [result for result in results if isinstance(result, dict) and isinstance(result.get("value"), dict)]
        for other in (own for own in valued if "start" in own["value"] and "labels" not in own["value"]):
            message = f"a region of the kind {excerpt(other.get('type'))} has no `labels`, and is not read."
            self._source.report("other kinds of region", line, message)
        return [{**own["value"], "score": own.get("score")} for own in valued if "labels" in own["value"]]

    def _chosen_key(self, record: Record, line: int) -> str | None:
        options = self._source.options
        if options.tag_column:
            return str(options.tag_column)
        # Beside `data`, `predictions` is Label Studio's, and older than the entities that we add.
        key = spans_key(record, field_names.PREDICTED * (options.is_prediction and "data" not in record))
        for other in [] if options.is_prediction else _fields_with_spans(record):
            if other != key:
                message = f"{excerpt(key)} is read, and not the spans in {excerpt(other)}. To choose: --tag-column."
                self._source.report("spans in another field", line, message)
        return key

    def _refuse_word_offsets(self, record: Record, text: str, written: list[WrittenSpan], line: int) -> None:
        words = record.get(field_names.find(record, ("tokens", "words")) or "")
        if self._source.options.offsets or not (written and isinstance(words, list) and str in map(type, words[:1])):
            return
        if all(span.end <= len(words) and not fits_words(text, span.start, span.end, span.text) for span in written):
            raise self._source.error(
                f"no span fits the text. {WORDS_HINT} If they count characters, pass --offsets code-points.", line
            )

    def document_of_words(self, record: Record, words_key: str, line: int) -> Document:
        """For offsets that count words."""
        document, key = Document.from_words(list(map(str, record[words_key]))), self._chosen_key(record, line)
        entities = []
        for span in (span for item in record.get(key or "") or () for span in self._written(item, record, line)):
            stop = span.end + (self._source.options.offsets == "words-inclusive")
            if not 0 <= span.start < stop <= len(document.words):
                message = f"the span ({span.start}, {span.end}) is empty or outside the {len(document.words)} words."
                raise self._source.error(f"{message} {WORDS_HINT}", line)
            entities.append(document.span_of_words(span.start, stop, span.label, span.score))
        fields = {name: value for name, value in record.items() if name not in (key, words_key, "text")}
        return replace(document, entities=entities, source=self._source.name, line=line, fields=fields)

    def _own_fields(self, record: Record, length: int, line: int) -> dict[str, Any]:
        """What our own JSON Lines keeps beyond text and entities."""
        try:
            words, unlabelled = (
                [(int(a), int(b)) for a, b in record.get(key) or ()] for key in ("word_offsets", "unlabelled")
            )
            starts = [int(start) for start in record.get("sentence_starts") or [0]] if words else []
            types = record.get("annotated_types")
            own = {"annotated_types": None if types is None else frozenset(map(str, types))}
            edges = [0, *(edge for word in words for edge in word), length]
            is_sound = all(a <= b for a, b in pairwise(edges)) and all(
                a < b for a, b in [*words, *pairwise([*starts, len(words)])]
            )
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound or starts[:1] not in ([], [0]):
            raise self._source.error(
                "word_offsets, sentence_starts or unlabelled do not fit the text. Remove them.", line
            )
        return own | {
            "words": words,
            "sentence_starts": starts,
            "tokenized": bool(words),
            "unlabelled": unlabelled,
        }

    def document(
        self, record: Record, text: str, fields: dict[str, Any], line: int, *, is_labelled_file: bool
    ) -> Document | None:
        """`None` for a record that its annotator set aside."""
        source, own = self._source, self._own_fields(record, len(text), line)
        fields = {key: value for key, value in fields.items() if key not in OWN_FIELDS}
        if source.options.ignore_labels:
            return Document(text, source=source.name, line=line, fields=fields, **own)
        if (answer := record.get("answer")) in ("reject", "ignore"):
            source.report("rejected or ignored records", line, f"the record's answer is '{answer}', so it is left out.")
            return None
        key = self._chosen_key(record, line)
        items = _flattened(record.get(key or ""))
        if is_label_studio_task(record):
            items = self._label_studio_spans(record, line)
            if items is None and is_labelled_file:
                source.report("tasks with no annotation", line, "the task has no annotation, so it is left out.")
                return None
        elif (
            key is None
            and is_labelled_file
            and (odd := field_names.find((k for k, v in record.items() if v), field_names.SPANS))
        ):
            key, items = odd, record[odd]
        if items is not None and not isinstance(items, list):
            raise source.error(f"'{key}' should be a list of spans, not {excerpt(items)}.", line)
        accepted = [
            item for item in items or () if not (isinstance(item, dict) and item.get("answer") in ("reject", "ignore"))
        ]
        if len(accepted) < len(items or ()):
            source.report("rejected spans", line, "a span that was rejected is left out.")
        written = [span for item in accepted for span in self._written(item, record, line)]
        self._refuse_word_offsets(record, text, written, line)
        # Prodigy's yes-or-no view confirms one span and says nothing of the rest.
        if (items is None and not is_labelled_file) or record.get("_view_id") == "ner":
            own["annotated_types"] = frozenset()
        fields = {
            name: value
            for name, value in fields.items()
            if name not in (key, "annotations", "completions", "predictions")
        }
        return Document(text, self._offsets.spans(text, written), source=source.name, line=line, fields=fields, **own)
