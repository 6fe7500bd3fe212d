"""A model's operating point: for each type, the probability from which a span is an entity."""

from collections.abc import Mapping, Sequence

from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.span import Span, SpanIndex

Thresholds = Mapping[str, float]
"""A type that has none, or 0, keeps the entities of the best path."""
MinScore = float | Thresholds
LEAST_THRESHOLD = 1e-6


def parse_min_score(text: str) -> MinScore:
    """As it is typed: `0.5`, or `PER=0.4,ORG=0.9`."""
    try:
        if "=" not in text:
            return float(text)
        pairs = (part.rpartition("=") for part in text.split(","))
        return {label.strip(): float(value) for label, _, value in pairs}
    except ValueError:
        message = f"--min-score is a probability, or one for each type as in PER=0.4,ORG=0.9; not {text!r}."
        raise NercrfError(message) from None


def require_probabilities(min_score: MinScore) -> None:
    for value in min_score.values() if isinstance(min_score, Mapping) else [min_score]:
        if not 0 <= value <= 1:
            raise NercrfError(f"min_score must be from 0 to 1, not {value}.")


def require_types(min_score: MinScore, types: Sequence[str]) -> None:
    for label in min_score if isinstance(min_score, Mapping) else ():
        if label not in types:
            raise NercrfError(f"min_score names the type {label!r}, which the model lacks. {suggestion(label, types)}")


def at_thresholds(best: Sequence[Span], candidates: Sequence[Span], thresholds: Thresholds) -> list[Span]:
    """The best path's entities that reach their thresholds. Then, likeliest first, the candidates that do and fit."""
    kept = [span for span in best if span.score >= thresholds.get(span.label, 0)]
    likely = [span for span in candidates if 0 < thresholds.get(span.label, 0) <= span.score]
    if not likely:
        return kept
    index = SpanIndex([*kept, *likely])
    taken = set(kept)
    for span in sorted(likely, key=lambda span: (-span.score, span.key)):
        if taken.isdisjoint(index.overlapping(span.start, span.end)):
            taken.add(span)
    return sorted(taken, key=lambda span: (span.start, -span.end))
