"""Label Studio's tasks. Offsets count code points; in exports from before late 2021, UTF-16 units."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from nercrf.core.document import Document, beside
from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.corpus.formats.spans import fits, written_spans
from nercrf.files.json_values import Record, to_json
from nercrf.files.records import holder_of
from nercrf.files.source import Source

PRE_ANNOTATIONS = "pre-annotations"
BY_PEOPLE, BY_MODELS = ("annotations", "completions"), ("predictions",)
_IN_RENDERED_TEXT = "counts in the rendered text"
_UPLOAD = re.compile(r"/data/(?:upload|local-files)/\S+|(?:s3|gs|azure-blob|https?)://\S+\.txt(?:\?\S*)?")


def is_task(record: Record) -> bool:
    return holder_of(record) is not record


def require_text(source: Source, line: int, text: str) -> None:
    if _UPLOAD.fullmatch(text):
        message = (
            f"the export has the path of an uploaded file, {excerpt(text)}, and lacks its text. "
            "Put the file's content in place of the path."
        )
        raise source.error(message, line)


def regions(source: Source, line: int, task: Record, keys: Iterable[str]) -> list[object] | None:
    """`None` if nobody has done the task."""
    key = next((key for key in keys if task.get(key) and isinstance(task[key], list)), "")
    done = [
        span
        for span in task.get(key, ())
        if isinstance(span, dict) and not (span.get("was_cancelled") or span.get("skipped"))
    ]
    if not done:
        return None
    if key in BY_MODELS:
        source.report(PRE_ANNOTATIONS, line, "the task has no annotation, so its prediction is read.")
    if len(done) > 1:
        source.report(
            "tasks annotated twice", line, "of several annotations, the ground truth or else the last is read."
        )
    results = next((annotation for annotation in done if annotation.get("ground_truth")), done[-1]).get("result") or ()
    valued = [result for result in results if isinstance(result, dict) and isinstance(result.get("value"), dict)]
    spans = [region for region in valued if _labels_of(region["value"]) is not None]
    labelled = {region.get("id") for region in spans}
    # A further control on a span, such as a comment, has its id. One that stands alone marks a span with no type.
    untyped = [region for region in valued if "start" in region["value"] and region.get("id", "") not in labelled]
    spans += [region for region in untyped if _labels_of(region["value"]) is None]
    return [_as_span(region) for region in spans]


def _labels_of(value: Record) -> list[object] | None:
    """Each control has a key of its own: labels, hypertextlabels, paragraphlabels, taxonomy."""
    if "start" not in value:
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return [path[-1] for path in paths if isinstance(path, list) and path]
    return next((labels for key, labels in value.items() if key.endswith("labels")), None)


def _as_span(region: Record) -> dict[str, object]:
    value = region["value"]
    span = {**value, "labels": _labels_of(value), "score": region.get("score")}
    if isinstance(offsets := value.get("globalOffsets"), dict):
        return span | offsets | {_IN_RENDERED_TEXT: True}
    if "startOffset" in value:  # Its start names an element or a paragraph, within which the offset counts.
        return span | {"labels": None}
    return span


def are_in_text(source: Source, line: int, spans: Iterable[object], text: str) -> bool:
    """Whether all of a task's spans can be read. Otherwise its names would be learnt as no names."""

    def is_readable(span: Any) -> bool:
        if _IN_RENDERED_TEXT in span:  # Those offsets skip any markup.
            found = written_spans(span)
            return bool(found) and all(one.text is not None and fits(text, one) for one in found)
        return span["labels"] is not None

    if not (is_whole := all(map(is_readable, spans))):
        message = "a span has no label, or no offsets in the task's text, so the task is left out."
        source.report("tasks with unreadable spans", line, f"{message} Label plain text with <Labels> on a <Text>.")
    return is_whole


def region_of(span: Span, number: int, from_name: str = "label", to_name: str = "text") -> dict[str, object]:
    return {
        "id": f"span{number}",
        "from_name": from_name,
        "to_name": to_name,
        "type": "labels",
        **({"score": round(span.score, 6)} if span.has_score else {}),
        "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
    }


def write_tasks(documents: Iterable[Document]) -> Iterator[str]:
    """Tasks with predictions, for a labelling interface whose Labels are named `label` and whose Text `text`."""
    yield "["
    for index, document in enumerate(documents):
        results = [region_of(span, number) for number, span in enumerate(document.entities)]
        task = {
            "data": beside(document.fields, {"text": document.text}),
            "predictions": [{"model_version": "nercrf", "result": results}],
        }
        yield f"{',' if index else ''}\n{to_json(task)}"
    yield "\n]\n"
