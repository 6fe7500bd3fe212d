"""How good a model is likely to be, from the few labels that were held out of its training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nercrf.core.document import Document
from nercrf.core.result import Result
from nercrf.evaluation.advice import advice
from nercrf.evaluation.analysis import Analysis

_FEWEST_EXAMPLES = 20
_WIDE_INTERVAL = 0.1


@dataclass(frozen=True, kw_only=True)
class Estimate(Result):
    """
    Attributes:
        interval: The 95% bootstrap interval.
        entities: How many held-out entities it rests on.
        scarce_types: The types with too few examples, and how many they have.
    """

    f1: float
    interval: Sequence[float]
    entities: int
    scarce_types: dict[str, int]
    next_step: str

    @property
    def lines(self) -> list[str]:
        low, high = (100 * edge for edge in self.interval)
        scarce = ", ".join(f"{label} ({count})" for label, count in self.scarce_types.items())
        return [
            f"Estimated F1 on new text of this kind: {100 * self.f1:.0f}, from {low:.0f} to {high:.0f} "
            f"(95%, on {self.entities} held-out entities).",
            *([f"Too few examples of: {scarce}."] if scarce else ()),
            f"Next: {self.next_step}",
        ]


def estimate_from(held_out: Analysis, labelled: Iterable[Document]) -> Estimate:
    counts = Counter(span.label for document in labelled for span in document.entities)
    scarce = {label: count for label, count in reversed(counts.most_common()) if count < _FEWEST_EXAMPLES}
    # Resampling a handful of answers that are all right finds no spread, though the next few may be wrong.
    low, high = held_out.intervals.get("f1", (0.0, 1.0))
    unseen = 3 / max(3, held_out.support)
    low, high = min(low, 1 - unseen), max(high, unseen)
    if scarce:
        step = f"label sentences with those types, until each has {_FEWEST_EXAMPLES} examples."
    elif high - low > _WIDE_INTERVAL:
        step = "label more text, which narrows the interval too. `nercrf select` finds the most useful."
    else:
        step = next(iter(advice(held_out)), "try it on new text.")
    return Estimate(
        f1=held_out.f1, interval=(low, high), entities=held_out.support, scarce_types=scarce, next_step=step
    )
