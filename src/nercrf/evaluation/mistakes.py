"""Sorting the spans that do not match into kinds of error."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nercrf.core.document import Document
from nercrf.core.nesting import depths
from nercrf.core.span import Span
from nercrf.evaluation.scores import Pair

KINDS = ("wrong_type", "wrong_boundary", "wrong_both", "missed", "spurious")
NOTHING = "O"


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


def overlapping(spans: Sequence[Span], start: int, end: int, longest: int) -> list[Span]:
    """Of spans sorted by start, none longer than `longest`, those that overlap a range."""
    first, stop = (bisect_left(spans, edge, key=lambda span: span.start) for edge in (start - longest, end))
    return [span for span in spans[first:stop] if span.end > start]


def mistakes_in(pair: Pair) -> list[Mistake]:
    """Each unmatched span is in exactly one mistake. Overlapping ones are coupled, the closest first."""
    right = {span.key for span in pair.gold.entities} & {span.key for span in pair.predicted}
    gold, predicted = (
        sorted((s for s in side if s.key not in right), key=lambda s: s.key)
        for side in (pair.gold.entities, pair.predicted)
    )
    longest = max((span.end - span.start for span in predicted), default=0)
    couples = [(one, other) for one in gold for other in overlapping(predicted, one.start, one.end, longest)]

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
        for gold, predicted in pairs
        for _, _, label in {s.key for s in gold.entities} & {s.key for s in predicted}
    )
    counts.update(
        (mistake.gold.label if mistake.gold else NOTHING, mistake.predicted.label if mistake.predicted else NOTHING)
        for mistake in mistakes
    )
    return {row: {column: counts[row, column] for column in (*types, NOTHING)} for row in (*types, NOTHING)}


def mention(span: Span) -> str:
    return "".join(span.text.split())  # The corpora may be tokenised differently.


def mentions_in(documents: Iterable[Document]) -> set[str]:
    return {mention(span) for document in documents for span in document.entities}


def recall_by_depth(pairs: Iterable[Pair]) -> dict[str, dict[str, float]] | None:
    """At depth 1 an entity lies inside no other. `None` for flat labels."""
    counts: Counter[tuple[int, bool]] = Counter()
    for gold, predicted in pairs:
        found, levels = {span.key for span in predicted}, depths([(span.start, span.end) for span in gold.entities])
        counts.update((level + 1, span.key in found) for span, level in zip(gold.entities, levels, strict=True))
    support = {depth: counts[depth, True] + counts[depth, False] for depth, _ in sorted(counts)}
    recalls = {str(depth): {"recall": counts[depth, True] / size, "support": size} for depth, size in support.items()}
    return recalls if len(recalls) > 1 else None


def recall_by_novelty(pairs: Iterable[Pair], training: Iterable[Document]) -> dict[str, dict[str, float]]:
    """Recall on the entities whose text is an entity in the training data, and on the others."""
    known = mentions_in(training)

    def outcomes() -> Iterator[tuple[str, bool]]:
        for gold, predicted in pairs:
            found = {span.key for span in predicted}
            yield from (("seen" if mention(span) in known else "unseen", span.key in found) for span in gold.entities)

    counts = Counter(outcomes())
    support = {group: counts[group, True] + counts[group, False] for group in ("seen", "unseen")}
    return {group: {"recall": counts[group, True] / max(size, 1), "support": size} for group, size in support.items()}
