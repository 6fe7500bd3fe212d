"""Finding wrong labels: the sentences whose labels a model finds least likely."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nercrf.chain.rows import Integers
from nercrf.core.document import Document
from nercrf.core.markup import Palette
from nercrf.core.nesting import NestedTagSet, by_depth
from nercrf.core.result import Result
from nercrf.core.tags import WordSpan, tag_names
from nercrf.corpus.corpus import Corpus
from nercrf.decoding.allowed import allowed_tags
from nercrf.decoding.chains import Chains
from nercrf.decoding.lattices import LatticeBatch
from nercrf.evaluation.evaluate import labelled_for, lattices_with_progress
from nercrf.evaluation.mistakes import Mistake, mistakes_in
from nercrf.evaluation.reports import listing_of
from nercrf.evaluation.scores import paired
from nercrf.pages.rendering import write_page
from nercrf.tagging.tagger import Tagger
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.segment import segmented

SCORE_MEANING = (
    "The score, from 0 to 1, says how strongly the model prefers its own reading to the labels. "
    "It gives the order, and is not the probability that a label is wrong."
)
_LOSS_OF_IMPOSSIBLE_LABELS = 1e9  # JSON has no infinity.


@dataclass(frozen=True, kw_only=True)
class Suspect(Result):
    """
    Attributes:
        sentence: Counted from 0 through the data.
        line: Where the sentence starts.
        score: From 0, where the model agrees with the labels, towards 1. It gives the order, and is no probability.
        loss: The labels' negative log-likelihood, which orders sentences of one score.
        gold, suggested: IOB2 tags for `words`, of the outermost entities.
        changes: The spans that differ, each with its line; its record's or annotation's `id` if it has one; and its
            `file` if that is another, as brat's .ann is beside the text.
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


class Audit(list[Suspect]):
    """The most suspect sentences first.

    Attributes:
        disputed: In how many sentences the model disagrees with the labels; the list may hold fewer.
        unjudged: The labelled entities on which the model has no say, counted by the reason.
    """

    def __init__(self, suspects: Iterable[Suspect], top: int, unjudged: Mapping[str, int]) -> None:
        disputed = [suspect for suspect in suspects if suspect.mistakes]
        super().__init__(sorted(disputed, key=lambda suspect: (-suspect.score, -suspect.loss, suspect.sentence))[:top])
        self.disputed, self.unjudged = len(disputed), dict(unjudged)

    @property
    def summary(self) -> list[str]:
        agreement = f"The model agrees with every label{' that it can judge' if self.unjudged else ''}."
        return [
            f"These are {len(self)} of {self.disputed} disputed sentences. {SCORE_MEANING}" if self else agreement,
            *(f"Not judged: {count} entities {reason}." for reason, count in self.unjudged.items()),
        ]


def judged_part(tagger: Tagger, document: Document, unjudged: Counter[str]) -> Aligned:
    """The document with the labels that the model could give. The others are counted, and their words are unknown."""
    tag_set, document = tagger.decoder.tag_set, segmented(document, tagger.settings.word_rule)
    fitted = aligned(document, nested=tagger.is_nested)
    pairs = list(zip(fitted.spans, fitted.document.entities, strict=True))
    foreign = [span for _, span in pairs if span.label not in tag_set.types]
    known = [words for words, span in pairs if span.label in tag_set.types]
    lost = set(tag_set.inexpressible(known) if isinstance(tag_set, NestedTagSet) else ())
    inner = [span for words, span in pairs if words in lost]
    unjudged.update(f"of the type {span.label}, which the model lacks" for span in foreign)
    unjudged.update("that overlap others in a way that the model cannot" for _ in (*fitted.dropped, *inner))
    kept, gaps = set(fitted.document.entities) - {*foreign, *inner}, [span.key[:2] for span in (*foreign, *inner)]
    document = replace(fitted.document, entities=[span for _, span in pairs if span in kept], tokenized=True)
    document.unlabelled = [*document.unlabelled, *gaps]
    return aligned(document, nested=tagger.is_nested)


def _doubts(free: Chains, labelled: Chains, best: Integers) -> Iterator[tuple[float, float]]:
    """Each sentence's score and loss.

    The loss alone also ranks high the sentences that are merely hard, and those with many small doubts. So the score
    is how far the best path leads the labels, over the root of the number of words in which they differ.
    """
    nearest, losses = labelled.best_paths(), free.log_partitions() - labelled.log_partitions()
    is_possible = np.isfinite(losses)
    leads = np.where(is_possible, free.path_scores(best) - free.path_scores(nearest), 0).clip(0)
    leads /= np.sqrt(free.sums(best != nearest).clip(1))
    scores = np.where(is_possible, leads / (1 + leads), 1)
    return zip(scores.tolist(), np.where(is_possible, losses.clip(0), _LOSS_OF_IMPOSSIBLE_LABELS).tolist(), strict=True)


def _change(mistake: Mistake) -> dict[str, Any]:
    sides = {"gold": mistake.gold, "suggested": mistake.predicted}
    described = {name: span and {"text": span.text, "label": span.label} for name, span in sides.items()}
    document = mistake.pair.gold
    file, line, name = document.place_of(mistake.span)
    return {
        **({"file": file} if file != document.place_at(0).file else {}),
        "line": line,
        **({"id": name} if name else {}),
        **described,
    }


def suspects_in(
    tagger: Tagger, documents: Sequence[Document], first_sentences: Iterable[int], unjudged: Counter[str]
) -> Iterator[Suspect]:
    """Every sentence in order. `first_sentences` holds the number of each document's first one."""
    decoder, fitted = tagger.decoder, [judged_part(tagger, document, unjudged) for document in documents]
    lattices = lattices_with_progress(tagger, [alignment.document for alignment in fitted])
    batch = LatticeBatch(decoder, lattices)
    free, best = batch.chains, batch.best_paths()
    allowed = np.concatenate([allowed_tags(alignment, decoder.tag_set) for alignment in fitted])
    doubts, suggested = _doubts(free, free.held_to(allowed), best), free.spans(best)
    entities = batch.by_document(suggested, free.probabilities(suggested))
    for alignment, given, found, origin in zip(fitted, documents, entities, first_sentences, strict=True):
        document, words = alignment.document, alignment.document.word_texts
        spans_found = [WordSpan(*document.words_between(span.start, span.end), span.label) for span in found]
        suggestions = tag_names(by_depth(spans_found)[0], len(words), "iob2")
        mistakes: dict[int, list[Mistake]] = {}
        for mistake in mistakes_in(paired(document, found)):
            mistakes.setdefault(document.sentence_at(mistake.span.start), []).append(mistake)
        for index, (first, stop, spans) in enumerate(alignment.by_sentence()):
            start, (score, loss) = document.words[first][0], next(doubts)
            yield Suspect(
                sentence=origin + given.sentence_at(start),
                file=document.place_at(start).file,
                line=document.place_at(start).line,
                score=score,
                loss=loss,
                words=words[first:stop],
                gold=tag_names(by_depth(spans)[0], stop - first, "iob2"),
                suggested=suggestions[first:stop],
                changes=list(map(_change, mistakes.get(index, ()))),
                mistakes=mistakes.get(index, []),
            )


def first_sentences(documents: Sequence[Document]) -> list[int]:
    starts: list[int] = np.cumsum([0, *(len(document.sentence_starts) for document in documents)]).tolist()
    return starts[:-1]


def audit_with(tagger: Tagger, corpus: Corpus, top: int) -> Audit:
    documents, unjudged = labelled_for(tagger, corpus), Counter[str]()
    return Audit(suspects_in(tagger, documents, first_sentences(documents), unjudged), top, unjudged)


def write_audit_report(audit: Audit, path: str | Path, title: str = "Audit", types: Sequence[str] = ()) -> None:
    """`types` are the model's, which then have the colours that they have on its other pages."""
    palette = Palette(types or (span.label for suspect in audit for span in suspect.mistakes[0].pair.predicted))
    notes = (f"score {suspect.score:.2f}" for suspect in audit)
    listing = listing_of([suspect.mistakes for suspect in audit], notes, palette)
    write_page(path, "audit.html", title=title, listing=listing, summary=audit.summary)
