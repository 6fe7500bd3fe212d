"""Precision, recall and F1. A span is right when its offsets and its type are those of a gold one."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from nercrf.core.document import Document
from nercrf.core.result import Result
from nercrf.core.span import Span
from nercrf.core.type_map import renamed, renamed_spans

if TYPE_CHECKING:
    import pandas

RATES = ("precision", "recall", "f1")


class Pair(NamedTuple):
    """A gold document, and the spans predicted for its text."""

    gold: Document
    predicted: list[Span]
    unjudged: Sequence[Span] = ()
    """The other predictions, on which the labels are silent."""


@dataclass(frozen=True, kw_only=True)
class Figures(Result):
    precision: float = 0.0
    recall: float = 0.0
    f1: float = 0.0
    support: int = 0
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The 95% bootstrap interval of each of the three, where it was computed."""


@dataclass(frozen=True, kw_only=True)
class Scores(Figures):
    """Micro-averaged figures, with those of each type and their plain mean."""

    per_type: dict[str, Figures] = field(default_factory=dict)
    macro: Figures = field(default_factory=Figures)

    def figure(self, name: str) -> float:
        """Such as `f1`, `macro.f1` or `ORG.recall`."""
        owner, _, rate = name.rpartition(".")
        figures = {**self.per_type, "": self, "macro": self.macro}.get(owner, Figures())
        return float(getattr(figures, rate))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each type, and then `micro` and `macro`."""
        import pandas

        named = [*self.per_type.items(), ("micro", self), ("macro", self.macro)]
        columns = ["precision", "recall", "f1", "support"]
        rows = [[getattr(figures, column) for column in columns] for _, figures in named]
        return pandas.DataFrame(rows, pandas.Index([name for name, _ in named], name="type"), columns)

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Scores":
        per_type = {label: Figures(**figures) for label, figures in stored["per_type"].items()}
        overall = {name: stored[name] for name in vars(Figures())}
        return Scores(**overall, per_type=per_type, macro=Figures(**stored["macro"]))


def _run_on(gold: Document, predicted: list[Span]) -> list[Span]:
    """The gold entities, each run on into the words of unknown label beside it as far as a prediction does.

    This is the latitude that `allowed_tags` gives in training.
    """
    owners: dict[int, Span | None] = {
        word: None for gap in gold.unlabelled for word in range(*gold.words_between(*gap))
    }
    owners |= {word: span for span in gold.entities for word in range(*gold.words_between(span.start, span.end))}
    grown: dict[Span, Span] = {}
    for span in sorted(predicted, key=lambda span: span.score):
        words = range(*gold.words_between(span.start, span.end))
        if not all(word in owners for word in words):
            continue
        runs = [owner for owner, _ in groupby(owners[word] for word in words)]
        parts = [owner for owner in runs if owner]
        is_inside = all(part.label == span.label and span.start <= part.start < part.end <= span.end for part in parts)
        if None in runs and is_inside and not any(left and right for left, right in pairwise(runs)):
            grown |= dict.fromkeys(parts, replace(span, score=1.0))
    return list(dict.fromkeys(grown.get(span, span) for span in gold.entities))


def paired(gold: Document, predicted: Iterable[Span], type_map: Mapping[str, str] | None = None) -> Pair:
    """Rename types on both sides (to O, to drop one), and keep the predictions that the labels can judge."""
    type_map = type_map or {}
    gold = renamed(gold, type_map)
    found = sorted(renamed_spans(predicted, type_map), key=lambda span: span.key)
    if gold.unlabelled:
        gold = replace(gold, entities=_run_on(gold, found))
    verdicts = list(map(gold.can_judge, found))
    unjudged = [span for span, is_judged in zip(found, verdicts, strict=True) if not is_judged]
    return Pair(gold, [span for span, is_judged in zip(found, verdicts, strict=True) if is_judged], unjudged)


def span_scores(pairs: Iterable[Pair]) -> Scores:
    """The figures come from seqeval.

    It reads tags, and tags cannot express spans that nest or cut a word. So each distinct span becomes one
    position, tagged on the sides that have it.
    """
    from seqeval.metrics import classification_report  # It imports scikit-learn, which is slow.

    keys = [({span.key for span in gold.entities}, {span.key for span in predicted}) for gold, predicted, _ in pairs]
    types = sorted({key[2] for sides in keys for side in sides for key in side})
    if not types:
        return Scores()
    # Numbers stand in for the types, so that no name can clash with seqeval's prefixes or its own rows.
    tags = {label: f"B-{index}" for index, label in enumerate(types)}
    rows = [[[tags[key[2]] if key in side else "O"] for side in sides] for sides in keys for key in sides[0] | sides[1]]
    report = classification_report(
        [row[0] for row in rows], [row[1] for row in rows], output_dict=True, zero_division=0
    )

    def figures(name: str) -> Figures:
        row = report[name]
        return Figures(
            precision=float(row["precision"]),
            recall=float(row["recall"]),
            f1=float(row["f1-score"]),
            support=int(row["support"]),
        )

    per_type = {label: figures(str(index)) for index, label in enumerate(types)}
    return Scores(**vars(figures("micro avg")), per_type=per_type, macro=figures("macro avg"))


def _estimated(counted: Figures, pairs: Sequence[Pair], labels: Container[str], marking_rate: float) -> Figures:
    predicted = found_marked = unjudged = 0
    for pair in pairs:
        is_sampled = pair.gold.coverage.has_some
        keys = {span.key for span in pair.gold.entities}
        found = [span for span in pair.predicted if span.label in labels]
        predicted += len(found)
        found_marked += sum(is_sampled(span.label) and span.key in keys for span in found)
        unjudged += sum(is_sampled(span.label) and span.label in labels for span in pair.unjudged)
    if not unjudged or not counted.recall:
        return Figures(precision=counted.precision, recall=counted.recall, f1=counted.f1, support=counted.support)
    right = counted.recall * counted.support + min(unjudged, found_marked and found_marked * (1 / marking_rate - 1))
    precision = right / (predicted + unjudged)
    f1 = 2 * precision * counted.recall / (precision + counted.recall)
    return Figures(precision=precision, recall=counted.recall, f1=f1, support=counted.support)


def estimated_figures(pairs: Sequence[Pair], marking_rate: float) -> Scores:
    """For labels that mark only `marking_rate` of the mentions of some types, so that precision cannot be counted.

    A model finds an unmarked mention as often as a marked one, which tells how many unjudged predictions are right.
    """
    counted = span_scores(pairs)
    if not (counted.per_type and any(pair.unjudged for pair in pairs)):
        return counted
    every_label = {span.label for pair in pairs for span in (*pair.predicted, *pair.unjudged)}
    per_type = {label: _estimated(row, pairs, {label}, marking_rate) for label, row in counted.per_type.items()}
    means: dict[str, Any] = {rate: fmean(getattr(row, rate) for row in per_type.values()) for rate in RATES}
    overall = _estimated(counted, pairs, every_label, marking_rate)
    return Scores(**vars(overall), per_type=per_type, macro=replace(counted.macro, **means))
