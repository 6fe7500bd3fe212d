"""Finding the threshold at which each type has a wanted precision or recall."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Span
from nercrf.decoding.thresholds import Thresholds, at_thresholds
from nercrf.evaluation.probabilities import CANDIDATE_FLOOR, CurvePoint, operating_points
from nercrf.evaluation.scores import Figures, Pair, Scores, paired, span_scores

_FEWEST_EXAMPLES = 20
# The best threshold on one sample is lucky, so it must hold by this many standard errors where any does.
_MARGIN = 1.645
_EVEN_ODDS = 0.5
_LEAST_USEFUL_RECALL = 0.2
_ROUNDS, _HIGHER_AIMS = 3, 5


class Wish(NamedTuple):
    rate: str
    least: float

    def __str__(self) -> str:
        return f"{self.rate} {self.least}"


def wishes_of(want_recall: float | None, want_precision: float | None) -> list[Wish]:
    named = {"recall": want_recall, "precision": want_precision}
    wishes = [Wish(rate, least) for rate, least in named.items() if least is not None]
    if not all(0 < wish.least <= 1 for wish in wishes):
        raise NercrfError("a wanted recall or precision is a share from 0 to 1, such as 0.99.")
    return wishes


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Scores):
    """The scores that `predict` gives with `thresholds`.

    Attributes:
        unreached: The types that fall short of the wish.
        scarce: Those with too few examples to tell whether it will hold on other text.
    """

    thresholds: dict[str, float]
    unreached: list[str]
    scarce: list[str]

    @property
    def flags(self) -> str:
        pairs = ",".join(f"{label}={value:f}" if value else f"{label}=0" for label, value in self.thresholds.items())
        return f"--min-score {shlex.quote(pairs or '0')}"

    def caveats(self, wish: str) -> list[str]:
        rate = wish.partition(" ")[0]
        reached = {label: 100 * getattr(self.per_type[label], rate) for label in self.unreached}
        lines = [f"{label} cannot reach {wish}: it has {share:.2f}." for label, share in reached.items()]
        counts = (f"{label} ({self.per_type.get(label, Figures()).support})" for label in self.scarce)
        if self.scarce:
            lines.append(f"Too few examples to tell whether this holds on other text: {', '.join(counts)}.")
        return lines


def lower_bound(share: float, cases: float, deviations: float) -> float:
    """Wilson's, on a share that was counted in so many cases."""
    pull = deviations**2 / cases
    return (share + pull / 2 - math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)


def _chosen(points: Sequence[CurvePoint], support: int, wish: Wish) -> float:
    """The points go from the highest threshold down. Of those that grant the wish, the best in the other rate."""

    def assured(point: CurvePoint, deviations: float) -> float:
        cases = support if wish.rate == "recall" else point.count
        return lower_bound(getattr(point, wish.rate), cases, deviations) + 1e-12

    # The few surest spans may all be right by chance, and other text has none as sure.
    useful = [point for point in points if wish.rate == "recall" or point.recall >= _LEAST_USEFUL_RECALL]
    for deviations in (_MARGIN, _MARGIN / 2, 0):
        if granting := [point for point in useful if assured(point, deviations) >= wish.least]:
            best = granting[0] if wish.rate == "recall" else max(granting, key=lambda point: point.recall)
            return best.threshold
    # A threshold under one half only adds spans that are more likely wrong than right.
    likely = [point for point in useful if wish.rate == "recall" or point.threshold >= _EVEN_ODDS]
    if not likely:
        return _EVEN_ODDS
    return max(likely, key=lambda point: assured(point, _MARGIN)).threshold


class ThresholdSearch:
    """`tagged` has each gold document's best path, and its candidates."""

    def __init__(self, gold: Sequence[Document], tagged: Sequence[Document], type_map: Mapping[str, str]) -> None:
        self._gold = gold
        self._tagged = tagged
        self._type_map = type_map

    def _pairs(self, thresholds: Thresholds) -> list[Pair]:
        found = (at_thresholds(tagged.entities, tagged.candidates or (), thresholds) for tagged in self._tagged)
        return [paired(gold, spans, self._type_map) for gold, spans in zip(self._gold, found, strict=True)]

    def _threshold(self, label: str, members: list[str], others: Thresholds, wish: Wish) -> float:
        """For the model's types that are scored as `label`."""

        def of_the_type(spans: Sequence[Span]) -> list[Span]:
            return [span for span in spans if span.label == label]

        pairs = self._pairs({**others, **dict.fromkeys(members, CANDIDATE_FLOOR)})
        support = sum(len(of_the_type(pair.gold.entities)) for pair in pairs)
        points = operating_points([Pair(pair.gold, of_the_type(pair.predicted)) for pair in pairs], support)
        if not (support and points):
            return 0.0
        # Rounded down, so that typing it does not lose the span that set it.
        return math.floor(_chosen(points, support, wish) * 1e6) / 1e6

    def _thresholds(self, groups: Mapping[str, list[str]], wish: Wish) -> dict[str, float]:
        """Spans of different types compete for the same words, so each type is fitted again given the others."""
        thresholds: dict[str, float] = {}
        for _ in range(_ROUNDS):
            before = dict(thresholds)
            for label, members in groups.items():
                thresholds |= dict.fromkeys(members, self._threshold(label, members, thresholds, wish))
            if thresholds == before:
                break
        return thresholds

    def granting(self, wish: Wish, types: Sequence[str]) -> OperatingPoint:
        """Where a type falls short of a recall, the others aim higher, until all together have it."""
        groups: dict[str, list[str]] = {}
        for label in types:
            groups.setdefault(self._type_map.get(label, label), []).append(label)
        groups.pop("O", None)
        for aim in np.linspace(wish.least, 1, _HIGHER_AIMS if wish.rate == "recall" else 1).tolist():
            thresholds = self._thresholds(groups, wish._replace(least=aim))
            scores = span_scores(self._pairs(thresholds))
            if scores.figure(wish.rate) >= wish.least:
                break
        rows = dict.fromkeys(groups, Figures()) | scores.per_type
        fewest = max(_FEWEST_EXAMPLES, round(1 / max(1 - wish.least, 0.01)))
        return OperatingPoint(
            **vars(scores),
            thresholds=thresholds,
            unreached=[label for label, row in rows.items() if row.support and getattr(row, wish.rate) < wish.least],
            scarce=[label for label, row in rows.items() if row.support < fewest],
        )
