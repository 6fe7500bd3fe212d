"""Sorting the spans that do not match into kinds of error."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from nercrf.core.document import Document
from nercrf.core.nesting import depths
from nercrf.core.result import Result
from nercrf.core.span import Span, SpanIndex
from nercrf.corpus.checks import spelling_of
from nercrf.evaluation.scores import Pair

KINDS = ("wrong_type", "wrong_boundary", "wrong_both", "missed", "spurious")
NOTHING = "O"


@dataclass(frozen=True)
class Recall(Result):
    recall: float
    support: int


@dataclass(frozen=True)
class Mistake:
    pair: Pair
    gold: Span | None
    predicted: Span | None

    @property
    def span(self) -> Span:
        span = self.gold or self.predicted
        assert span is not None
        return span

    @property
    def kind(self) -> str:
        gold, predicted = self.gold, self.predicted
        if gold is None or predicted is None:
            return "spurious" if gold is None else "missed"
        if (gold.start, gold.end) == (predicted.start, predicted.end):
            return "wrong_type"
        return "wrong_boundary" if gold.label == predicted.label else "wrong_both"


def mistakes_in(pair: Pair) -> list[Mistake]:
    """Each unmatched span is in exactly one mistake. Overlapping ones are coupled, the closest first."""
    right = {span.key for span in pair.gold.entities} & {span.key for span in pair.predicted}
    gold, predicted = (
        sorted((s for s in side if s.key not in right), key=lambda s: s.key)
        for side in (pair.gold.entities, pair.predicted)
    )
    index = SpanIndex(predicted)
    couples = [(one, other) for one in gold for other in index.overlapping(one.start, one.end)]

    def distance(couple: tuple[Span, Span]) -> tuple[bool, bool, int]:
        one, other = couple
        shift = abs(one.start - other.start) + abs(one.end - other.end)
        return shift > 0, one.label != other.label, shift

    found, taken = [], set()
    for one, other in sorted(couples, key=distance):
        if one.key not in taken and other.key not in taken:
            taken |= {one.key, other.key}
            found.append(Mistake(pair, one, other))
    found += [Mistake(pair, span, None) for span in gold if span.key not in taken]
    found += [Mistake(pair, None, span) for span in predicted if span.key not in taken]
    return sorted(found, key=lambda mistake: mistake.span.start)


def confusion(pairs: Iterable[Pair], mistakes: Iterable[Mistake], types: Sequence[str]) -> dict[str, dict[str, int]]:
    """Gold type to predicted type to count. O is no span; the diagonal includes wrong boundaries."""
    counts = Counter(
        (label, label)
        for gold, predicted, _ in pairs
        for _, _, label in {s.key for s in gold.entities} & {s.key for s in predicted}
    )
    counts.update(
        (mistake.gold.label if mistake.gold else NOTHING, mistake.predicted.label if mistake.predicted else NOTHING)
        for mistake in mistakes
    )
    return {row: {column: counts[row, column] for column in (*types, NOTHING)} for row in (*types, NOTHING)}


def mention(span: Span) -> str:
    return spelling_of(span.text)


def mentions_in(documents: Iterable[Document]) -> set[str]:
    return {mention(span) for document in documents for span in document.entities}


def _recall_by_group(pairs: Iterable[Pair], groups_of: Callable[[Document], Iterable[str]]) -> dict[str, Recall]:
    outcomes: dict[str, list[bool]] = {}
    for gold, predicted, _ in pairs:
        found = {span.key for span in predicted}
        for span, group in zip(gold.entities, groups_of(gold), strict=True):
            outcomes.setdefault(group, []).append(span.key in found)
    return {group: Recall(sum(hits) / len(hits), len(hits)) for group, hits in sorted(outcomes.items())}


def recall_by_depth(pairs: Iterable[Pair]) -> dict[str, Recall] | None:
    """At depth 1 an entity lies inside no other. `None` for flat labels."""
    recalls = _recall_by_group(
        pairs, lambda gold: (str(depth + 1) for depth in depths([span.key[:2] for span in gold.entities]))
    )
    return recalls if len(recalls) > 1 else None


def recall_by_novelty(pairs: Iterable[Pair], training: Iterable[Document]) -> dict[str, Recall]:
    """Recall on the entities whose text is an entity in the training data, and on the others."""
    known = mentions_in(training)
    recalls = _recall_by_group(
        pairs, lambda gold: ("seen" if mention(span) in known else "unseen" for span in gold.entities)
    )
    return dict.fromkeys(("seen", "unseen"), Recall(0.0, 0)) | recalls
