"""Finding wrong labels: the sentences whose labels a model finds least likely."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.linear_chain import Posterior
from nercrf.core.document import Document
from nercrf.core.tags import OUTSIDE, TagSet, WordSpan, tag_names
from nercrf.corpus.load import Data
from nercrf.corpus.options import ReadOptions
from nercrf.evaluation.evaluate import as_tagger, gold_for, lattices_with_progress, read_gold
from nercrf.evaluation.mistakes import Mistake, mistakes_in
from nercrf.evaluation.scores import paired
from nercrf.tagging.tagger import Tagger
from nercrf.text.alignment import aligned
from nercrf.text.segment import segmented

_LOSS_OF_IMPOSSIBLE_LABELS = 1e9  # JSON has no infinity.


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """
    Attributes:
        sentence: Counted from 0 through the data.
        line: Where the sentence starts.
        score: From 0, where the model agrees with the labels, towards 1. It gives the order, and is no probability.
        loss: The labels' negative log-likelihood, which orders sentences of one score.
        gold, suggested: IOB2 tags for `words`.
        changes: The spans that differ, each with its line.
    """

    sentence: int
    file: str
    line: int
    score: float
    loss: float
    words: list[str]
    gold: list[str]
    suggested: list[str]
    changes: list[dict[str, Any]]
    mistakes: list[Mistake] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(replace(self, mistakes=[])).items() if key != "mistakes"}


def _allowed_tags(
    tag_set: TagSet, document: Document, first: int, stop: int, spans: list[WordSpan]
) -> NDArray[np.bool_]:
    """The tags that the labels permit. Words of unknown label, or of a type that the model lacks, may take any."""
    allowed = np.eye(len(tag_set), dtype=bool)[
        tag_set.encode([span for span in spans if span.label in tag_set.types], stop - first)
    ]
    if document.annotated_types is not None and OUTSIDE in tag_set.tags:
        allowed[allowed[:, tag_set.tags.index(OUTSIDE)]] = [
            tag.label not in document.annotated_types for tag in tag_set.tags
        ]
    unknown = [np.subtract(document.words_between(*gap), first).clip(0) for gap in document.unlabelled]
    for begin, end in [*unknown, *(span[:2] for span in spans if span.label not in tag_set.types)]:
        allowed[begin:end] = True
    return allowed


def _doubt(free: Posterior, labelled: Posterior) -> tuple[float, float]:
    """A suspect's score and loss.

    The loss alone also ranks high the sentences that are merely hard, and those with many small doubts. So the score
    is how far the best path leads the labels, over the root of the number of words in which they differ.
    """
    loss = free.log_partition - labelled.log_partition
    if not math.isfinite(loss):
        return 1.0, _LOSS_OF_IMPOSSIBLE_LABELS
    ((best, best_log_probability),), ((nearest, log_probability),) = free.n_best(1), labelled.n_best(1)
    differing = np.count_nonzero(np.not_equal(best, nearest))
    lead = max(best_log_probability - log_probability + loss, 0.0) / math.sqrt(differing) if differing else 0.0
    return lead / (1 + lead), max(loss, 0.0)


def _change(mistake: Mistake) -> dict[str, Any]:
    sides = {"gold": mistake.gold, "suggested": mistake.predicted}
    described = {name: span and {"text": span.text, "label": span.label} for name, span in sides.items()}
    return {"line": mistake.pair.gold.line_at(mistake.span.start), **described}


def suspects_in(tagger: Tagger, documents: Sequence[Document], first_sentences: Iterable[int]) -> Iterator[Suspect]:
    """Every sentence in order. `first_sentences` holds the number of each document's first one."""
    decoder = tagger.decoder
    fitted = [aligned(segmented(document, tagger.settings.word_rule)) for document in documents]
    lattices = lattices_with_progress(tagger, [replace(own.document, tokenized=True) for own in fitted])
    for own, given, lattice, origin in zip(fitted, documents, lattices, first_sentences, strict=True):
        document, words, found = own.document, own.document.word_texts, decoder.decode(lattice).entities
        mistakes: dict[int, list[Mistake]] = {}
        for mistake in mistakes_in(paired(document, found)):
            mistakes.setdefault(document.sentence_at(mistake.span.start), []).append(mistake)
        for index, (first, stop, spans) in enumerate(own.by_sentence()):
            emissions, start = lattice.emissions[first:stop], document.words[first][0]
            held = np.where(
                _allowed_tags(decoder.tag_set, document, first, stop, spans), emissions, np.float32(-np.inf)
            )
            score, loss = _doubt(decoder.posterior(emissions), decoder.posterior(held))
            yield Suspect(
                sentence=origin + given.sentence_at(start),
                file=document.source,
                line=document.line_at(start),
                score=score,
                loss=loss,
                words=words[first:stop],
                gold=tag_names(spans, stop - first, "iob2"),
                suggested=tag_names(decoder.best_spans(emissions), stop - first, "iob2"),
                changes=list(map(_change, mistakes.get(index, ()))),
                mistakes=mistakes.get(index, []),
            )


def first_sentences(documents: Sequence[Document]) -> list[int]:
    starts: list[int] = np.cumsum([0, *(len(document.sentence_starts) for document in documents)]).tolist()
    return starts[:-1]


def most_suspect(suspects: Iterable[Suspect], top: int) -> list[Suspect]:
    return sorted(suspects, key=lambda suspect: (-suspect.score, -suspect.loss, suspect.sentence))[:top]


def audit(
    model: str | Path | Tagger,
    data: Data,
    *,
    top: int = 100,
    split: str = "test",
    reading: ReadOptions | None = None,
    **running: Any,
) -> list[Suspect]:
    """The `top` sentences whose labels are least likely.

    A model believes what it was trained on: see `audit_by_folds`.
    """
    corpus, tagger = read_gold(data, reading, split), as_tagger(model, **running)
    documents = gold_for(tagger, corpus)
    return most_suspect(suspects_in(tagger, documents, first_sentences(documents)), top)
