"""Making one text of its copies, as annotators' exports and files given twice hold them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import place
from nercrf.corpus.checks import describe
from nercrf.corpus.findings import Findings
from nercrf.corpus.formats.label_studio import PRE_ANNOTATIONS


def _merged(earlier: Document, later: Document, findings: Findings) -> Document:
    """The spans of both. Where two clash, the later one wins."""
    kept, where = [], place(earlier.source, earlier.line)
    ours, theirs = ({span.key for span in copy.entities} for copy in (earlier, later))
    added = [span for span in later.entities if span.key not in ours]
    rivals, marked = (
        {at: span for span in spans for at in range(span.start, span.end)} for spans in (added, earlier.entities)
    )
    for span in (span for span in earlier.entities if span.key not in theirs):
        if rival := next(filter(None, map(rivals.get, range(span.start, span.end))), None):
            message = f"{describe(rival)} replaces {describe(span)} of {where}."
            findings.report("disagreements between copies", later.source, later.line, message)
        else:
            kept.append(span)
    if earlier.entities and later.entities:
        for span in (*kept, *(span for span in added if marked.keys().isdisjoint(range(span.start, span.end)))):
            message = f"{describe(span)} is marked in only one of this copy and that of {where}, and is kept."
            findings.report("disagreements between copies", later.source, later.line, message)
    message = f"the text is also at {where}, and the two are merged. To keep both: --duplicates keep."
    findings.report("merged copies", later.source, later.line, message)
    types = (earlier.annotated_types, later.annotated_types)
    return replace(
        later,
        entities=[*later.entities, *kept],
        rejected=[*earlier.rejected, *later.rejected],
        unlabelled=[
            gap for gap in later.unlabelled if gap in earlier.unlabelled or earlier.annotated_types is not None
        ],
        annotated_types=None if types[0] is None or types[1] is None else types[0] | types[1],
    )


def merged(
    parts: Iterable[Sequence[Document]], key: Callable[[Document], Hashable], findings: Findings
) -> list[Document]:
    """A text that repeats within a part is no copy: its n-th in one part meets its n-th in another."""
    documents: dict[Hashable, Document] = {}
    for part in parts:
        counts: dict[Hashable, int] = {}
        for document in part:
            identity = key(document) or object()
            counts[identity] = counts.get(identity, 0) + 1
            earlier = documents.get((identity, counts[identity]))
            documents[identity, counts[identity]] = (
                document if earlier is None else _merged(earlier, document, findings)
            )
    return list(documents.values())


def _task(document: Document) -> Hashable:
    """Prodigy and Label Studio's short export write a record for each time that a text was annotated."""
    fields = document.fields
    name = fields.get("_input_hash", fields.get("id") if "annotation_id" in fields else None)
    return None if name is None else (str(name), document.text)


def without_copies(files: Sequence[list[Document]], findings: Findings) -> list[Document]:
    """For the files of one split. Between files, copies have one id and text, or the files hold the same texts."""
    suggested = {problem.file for problem in findings.problems if problem.kind == PRE_ANNOTATIONS}
    if any(document.entities and document.source not in suggested for file in files for document in file):
        for name in sorted(suggested & {file[0].source for file in files if file}):
            findings.report("files of suggestions", name, 0, "no person has annotated this file, so it is left out.")
        files = [file for file in files if file and file[0].source not in suggested]
    files = [merged(([document] for document in file), _task, findings) for file in files]
    contents = [hash(tuple(document.text for document in file)) for file in files]
    content_of = {id(document): content for file, content in zip(files, contents, strict=True) for document in file}

    def key(document: Document) -> Hashable:
        name = document.fields.get("id", document.fields.get("_input_hash", content_of[id(document)]))
        return None if document.tokenized or document.annotated_types == frozenset() else (str(name), document.text)

    return merged(files, key, findings)
