"""Making one text of its copies, as annotators' exports and files given twice hold them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import place
from nercrf.core.span import SpanIndex
from nercrf.corpus.checks import describe
from nercrf.corpus.formats.label_studio import PRE_ANNOTATIONS
from nercrf.files.findings import Findings


def _merged(earlier: Document, later: Document, findings: Findings, nested: bool) -> Document:
    """The spans of both. Where two clash, the later one wins."""
    kept, where, said = [], place(earlier.source, earlier.line), later.coverage
    ours, theirs = ({span.key for span in copy.entities} for copy in (earlier, later))
    added, refused = [span for span in later.entities if span.key not in ours], {span.key for span in said.rejected}
    rivals, marked = SpanIndex(added), SpanIndex(earlier.entities)
    for span in (span for span in earlier.entities if span.key not in theirs | refused):
        # Copies that label different types do not disagree when one's span holds the other's.
        if rival := rivals.clash_with(span, nested=nested or not said.has_all(span.label)):
            message = f"{describe(rival)} replaces {describe(span)} of {where}."
            findings.report("disagreements between copies", later.source, later.line, message)
        else:
            kept.append(span)
    if earlier.entities and later.entities and earlier.coverage.all_of is said.all_of is None:
        for span in (*kept, *(span for span in added if not marked.clash_with(span, nested=nested))):
            message = f"{describe(span)} is marked in only one of this copy and that of {where}, and is kept."
            findings.report("disagreements between copies", later.source, later.line, message)
    message = f"the text is also at {where}, and the two are merged. To keep both: --duplicates keep."
    findings.report("merged copies", later.source, later.line, message)
    gaps = [set(copy.unlabelled) for copy in (earlier, later) if copy.coverage.all_of is None]
    coverage = replace(
        said.with_types_of(earlier.coverage),
        open_ranges=tuple(sorted(set.intersection(*gaps) if gaps else {*earlier.unlabelled, *later.unlabelled})),
        rejected=(*(span for span in earlier.coverage.rejected if span.key not in theirs), *said.rejected),
    )
    return replace(later, entities=[*later.entities, *kept], coverage=coverage)


def merged(
    parts: Iterable[Sequence[Document]], key: Callable[[Document], Hashable], findings: Findings, *, nested: bool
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
                document if earlier is None else _merged(earlier, document, findings, nested)
            )
    return list(documents.values())


def _task(document: Document) -> Hashable:
    """Prodigy and Label Studio's short export write a record for each time that a text was annotated."""
    fields = document.fields
    name = fields.get("_input_hash", fields.get("id") if "annotation_id" in fields else None)
    return None if name is None else (str(name), document.text)


def without_copies(files: Sequence[list[Document]], findings: Findings, *, nested: bool) -> list[Document]:
    """For the files of one split. Between files, copies have one id and text, or the files hold the same texts."""
    suggested = {problem.file for problem in findings.problems if problem.kind == PRE_ANNOTATIONS}
    if any(document.entities and document.source not in suggested for file in files for document in file):
        for name in sorted(suggested & {file[0].source for file in files if file}):
            findings.report("files of suggestions", name, 0, "no person has annotated this file, so it is left out.")
        files = [file for file in files if file and file[0].source not in suggested]
    files = [merged(([document] for document in file), _task, findings, nested=nested) for file in files]
    contents = [hash(tuple(document.text for document in file)) for file in files]
    content_of = {id(document): content for file, content in zip(files, contents, strict=True) for document in file}

    def key(document: Document) -> Hashable:
        name = document.fields.get("id", document.fields.get("_input_hash", content_of[id(document)]))
        return None if document.tokenized or document.coverage.is_blank else (str(name), document.text)

    return merged(files, key, findings, nested=nested)
