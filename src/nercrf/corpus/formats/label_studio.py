"""Label Studio's tasks, and doccano's records. Both tools count offsets in UTF-16 units, as a browser does."""

from collections.abc import Iterable, Iterator

from nercrf.core.document import Document, beside
from nercrf.core.errors import excerpt
from nercrf.corpus.formats.json_files import Record, to_json
from nercrf.corpus.formats.spans import in_utf16
from nercrf.corpus.source import Source

PRE_ANNOTATIONS = "pre-annotations"
BY_PEOPLE, BY_MODELS = ("annotations", "completions"), ("predictions",)


def is_task(record: Record) -> bool:
    """Our own output passes a task's fields through, and adds its text."""
    return isinstance(record.get("data"), dict) and record.keys().isdisjoint(("text", "tokens", "words"))


def span_items(source: Source, line: int, task: Record, keys: Iterable[str]) -> list[object] | None:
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
    for other in (region for region in valued if "start" in region["value"] and "labels" not in region["value"]):
        message = f"a region of the kind {excerpt(other.get('type'))} has no `labels`, and is not read."
        source.report("other kinds of region", line, message)
    return [{**region["value"], "score": region.get("score")} for region in valued if "labels" in region["value"]]


def write_tasks(documents: Iterable[Document]) -> Iterator[str]:
    """Tasks with predictions, for a labelling interface whose Labels are named `label` and whose Text `text`."""
    yield "["
    for index, document in enumerate(documents):
        results = [
            {
                "id": f"span{number}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "score": round(span.score, 6),
                "value": {"start": start, "end": end, "text": span.text, "labels": [span.label]},
            }
            for number, (start, end, span) in enumerate(in_utf16(document.text, document.entities))
        ]
        task = {
            "data": beside(document.fields, {"text": document.text}),
            "predictions": [{"model_version": "nercrf", "result": results}],
        }
        yield f"{',' if index else ''}\n{to_json(task)}"
    yield "\n]\n"


def doccano_line(document: Document) -> str:
    spans = [[start, end, span.label] for start, end, span in in_utf16(document.text, document.entities)]
    return to_json(beside(document.fields, {"text": document.text, "label": spans})) + "\n"
