"""Adding types to a model from data that labels only the new ones."""

from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.tags import UNTYPED
from nercrf.tagging.tagger import Tagger
from nercrf.training.data import Splits

# Where the starting model gives a span a probability between these, the words are left unlabelled.
_DOUBTFUL, _SURE = 0.2, 0.8


def _completed(document: Document, tagged: Document, annotated: frozenset[str]) -> Document:
    labelled = bytearray(len(document.text))
    for span in document.entities:
        labelled[span.start : span.end] = b"\1" * (span.end - span.start)
    found = [
        span
        for span in (*tagged.entities, *(tagged.candidates or ()))
        if span.label not in annotated and not any(labelled[span.start : span.end])
    ]
    return replace(
        document,
        entities=[*document.entities, *(span for span in found if span.score >= _SURE)],
        unlabelled=[*document.unlabelled, *((span.start, span.end) for span in found if span.score < _SURE)],
        annotated_types=None,
    )


def with_known_types(model: str, splits: Splits, device: str) -> tuple[list[Document], set[str]]:
    """The training documents with the starting model's own entities added, and all the types.

    Leaving the known types merely possible would not keep them: nothing would reward finding one.
    """
    tagger = Tagger.load(model, device=device)
    if tagger.types == (UNTYPED,):
        raise NercrfError("partial.types=new needs a model.backbone that knows entity types.", model)
    if tagger.is_nested:
        raise NercrfError("a nested model cannot gain types. Train `nested` on data that has all of them.", model)
    annotated = frozenset(splits.types)
    kept = [label for label in tagger.types if label not in annotated]
    notices.info("Labelling %s in the training data with %s, so that they are kept.", ", ".join(kept), model)
    tagged = tagger.stream(splits.train, candidates=_DOUBTFUL)
    return [_completed(*both, annotated) for both in zip(splits.train, tagged, strict=True)], {
        *annotated,
        *kept,
    }
