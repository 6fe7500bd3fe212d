"""The pages that show an evaluation, an audit or a training run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np

from nercrf.core.markup import Palette
from nercrf.core.nesting import NestedTagSet
from nercrf.core.span import Span, SpanIndex
from nercrf.decoding.decoder import Decoder
from nercrf.evaluation.advice import advice
from nercrf.evaluation.analysis import Analysis
from nercrf.evaluation.estimate import Estimate
from nercrf.evaluation.history import History, Standing
from nercrf.evaluation.mistakes import KINDS, Mistake
from nercrf.pages.rendering import marked_text, pages, write_page

_CONTEXT_CHARACTERS = 100


def _in_context(mistakes: Sequence[Mistake], sides: Sequence[SpanIndex], palette: Palette) -> dict[str, Any]:
    """Mistakes of one sentence in their text, as gold and as predicted."""
    document = mistakes[0].pair.gold
    focus = [span for mistake in mistakes for span in (mistake.gold, mistake.predicted) if span]
    low, high = min(span.start for span in focus), max(span.end for span in focus)
    starts, index = [*document.sentence_starts, len(document.words)], document.sentence_at(low)
    first, stop = document.words_between(low - _CONTEXT_CHARACTERS, high + _CONTEXT_CHARACTERS)
    start = min(low, document.words[max(first, starts[index])][0])
    end = max(high, document.words[min(stop, starts[index + 1]) - 1][1])
    shown = [side.overlapping(start, end) for side in sides]
    # An ellipsis inside a mark shows that the context cuts through it.
    lead = "…" * any(span.start < start for spans in shown for span in spans)
    trail = "…" * any(span.end > end for spans in shown for span in spans)
    text, origin = lead + document.text[start:end] + trail, start - len(lead)

    def clipped(spans: Sequence[Span]) -> list[Span]:
        return [
            replace(span, start=max(span.start - origin, 0), end=min(span.end - origin, len(text))) for span in spans
        ]

    gold, predicted = (marked_text(text, clipped(spans), palette, clipped(focus)) for spans in shown)
    changes = [
        {
            "kind": mistake.kind,
            "types": [span.label for span in (mistake.gold, mistake.predicted) if span],
            "text": shorten(mistake.span.text, 30, placeholder="…") if len(mistakes) > 1 else "",
            "place": str(document.place_of(mistake.span)),
        }
        for mistake in mistakes
    ]
    return {"changes": changes, "gold": gold, "predicted": predicted}


def listing_of(groups: Sequence[Sequence[Mistake]], notes: Iterable[str], palette: Palette) -> dict[str, Any]:
    pairs = {id(group[0].pair): group[0].pair for group in groups}
    sides = {key: [SpanIndex(pair.gold.entities), SpanIndex(pair.predicted)] for key, pair in pairs.items()}
    items: list[dict[str, Any]] = [
        _in_context(group, sides[id(group[0].pair)], palette) | {"note": note}
        for group, note in zip(groups, notes, strict=True)
    ]
    types = {label for item in items for change in item["changes"] for label in change["types"]}
    return {"entries": items, "kinds": KINDS, "types": sorted(types)}


def _evaluation_values(evaluation: Analysis) -> dict[str, Any]:
    mistakes, has_scores = evaluation.mistakes, evaluation.calibration is not None
    notes = (f"score {mistake.predicted.score:.3f}" if mistake.predicted and has_scores else "" for mistake in mistakes)
    palette = Palette(evaluation.model_types or evaluation.per_type)
    return {
        "result": evaluation,
        "palette": palette,
        "advice": advice(evaluation),
        "listing": listing_of([[mistake] for mistake in mistakes], notes, palette),
    }


def evaluation_page(evaluation: Analysis) -> str:
    return pages().get_template("evaluation.html").render(title="Evaluation", **_evaluation_values(evaluation))


def write_evaluation_report(evaluation: Analysis, path: str | Path, title: str = "Evaluation") -> None:
    write_page(path, "evaluation.html", title=title, **_evaluation_values(evaluation))


def write_training_report(
    path: Path,
    title: str,
    history: History,
    decoder: Decoder,
    test: Analysis | None,
    standings: Mapping[str, Standing],
    estimate: Estimate | None,
    next_step: str,
) -> None:
    tag_set = decoder.tag_set
    size = len(tag_set.flat if isinstance(tag_set, NestedTagSet) else tag_set)  # The tags of one entity come first.
    start, transitions, end = (part[(slice(size),) * part.ndim] for part in decoder.chain)
    scores = np.vstack([np.append(start, -np.inf), np.column_stack([transitions, end])])
    largest = max(float(np.abs(scores[np.isfinite(scores)]).max()), 1e-9)
    cells = [[(score, score / largest) if np.isfinite(score) else None for score in row] for row in scores.tolist()]
    values = _evaluation_values(test) if test else {"result": None}
    values |= {"history": history, "standings": standings, "tags": tag_set.names[:size], "transitions": cells}
    write_page(path, "training.html", title=title, estimate=estimate, next_step=next_step, **values)
