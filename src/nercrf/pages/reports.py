"""Self-contained HTML pages. Users' text reaches them only through autoescaping or `textContent`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import Any

import jinja2
import numpy as np

from nercrf.core.document import Document
from nercrf.core.files import atomic_text
from nercrf.core.markup import Closing, Opening, Palette, highlighted, nested_parts
from nercrf.core.nesting import NestedTagSet
from nercrf.core.span import Span
from nercrf.decoding.decoder import Decoder
from nercrf.evaluation.advice import advice
from nercrf.evaluation.audit import SCORE_MEANING, Suspect
from nercrf.evaluation.mistakes import KINDS, Mistake, overlapping
from nercrf.evaluation.result import Evaluation, History, Standing

_CONTEXT_CHARACTERS = 100


@cache
def pages() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nercrf.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.2f}",
        "highlighted": highlighted,
    }
    return environment


def _write(path: str | Path, template: str, **values: object) -> None:
    with atomic_text(path) as file:
        file.writelines(pages().get_template(template).generate(**values))


def marked_text(text: str, spans: Sequence[Span], palette: Palette, focus: Sequence[Span]) -> list[object]:
    """The parts that marks.js draws, so that scripts need no offsets."""
    keys = {span.key for span in focus}

    def written(part: str | Opening | Closing) -> object:
        if isinstance(part, Opening):
            return {"colour": str(palette[part.span.label]), "inFocus": part.span.key in keys}
        return part if isinstance(part, str) else {"label": part.span.label if part.is_whole else ""}

    return list(map(written, nested_parts(text, spans)))


def _in_context(mistakes: Sequence[Mistake], longest: int, palette: Palette) -> dict[str, Any]:
    """Mistakes of one sentence in their text, as gold and as predicted."""
    document, predicted = mistakes[0].pair
    focus = [span for mistake in mistakes for span in (mistake.gold, mistake.predicted) if span]
    low, high = min(span.start for span in focus), max(span.end for span in focus)
    starts, index = [*document.sentence_starts, len(document.words)], document.sentence_at(low)
    first, stop = document.words_between(low - _CONTEXT_CHARACTERS, high + _CONTEXT_CHARACTERS)
    start = min(low, document.words[max(first, starts[index])][0])
    end = max(high, document.words[min(stop, starts[index + 1]) - 1][1])

    def moved(span: Span) -> Span:
        return replace(span, start=max(span.start, start) - start, end=min(span.end, end) - start)

    def line(spans: Sequence[Span]) -> list[object]:
        shown = list(map(moved, overlapping(spans, start, end, longest)))
        return marked_text(document.text[start:end], shown, palette, list(map(moved, focus)))

    return {
        "changes": [
            {
                "kind": mistake.kind,
                "types": [span.label for span in (mistake.gold, mistake.predicted) if span],
                "text": shorten(mistake.span.text, 30, placeholder="…") if len(mistakes) > 1 else "",
                "place": str(document.place_of(mistake.span)),
            }
            for mistake in mistakes
        ],
        "gold": line(document.entities),
        "predicted": line(predicted),
    }


def _listing(groups: Sequence[Sequence[Mistake]], notes: Iterable[str], palette: Palette) -> dict[str, Any]:
    pairs = {id(mistake.pair): mistake.pair for group in groups for mistake in group}.values()
    longest = max(
        (span.end - span.start for gold, predicted in pairs for span in (*gold.entities, *predicted)),
        default=0,
    )
    items: list[dict[str, Any]] = [
        _in_context(group, longest, palette) | {"note": note} for group, note in zip(groups, notes, strict=True)
    ]
    return {
        "entries": items,
        "kinds": KINDS,
        "types": sorted({label for item in items for change in item["changes"] for label in change["types"]}),
    }


def _evaluation_values(evaluation: Evaluation) -> dict[str, Any]:
    mistakes, has_scores = evaluation.mistakes, evaluation.calibration is not None
    notes = (f"score {mistake.predicted.score:.3f}" if mistake.predicted and has_scores else "" for mistake in mistakes)
    palette = Palette(evaluation.model_types or evaluation.per_type)
    return {
        "result": evaluation,
        "palette": palette,
        "advice": advice(evaluation),
        "listing": _listing([[mistake] for mistake in mistakes], notes, palette),
    }


def write_evaluation_report(evaluation: Evaluation, path: str | Path, title: str = "Evaluation") -> None:
    _write(path, "evaluation.html", title=title, **_evaluation_values(evaluation))


def write_audit_report(
    suspects: Sequence[Suspect], path: str | Path, title: str = "Audit", types: Sequence[str] = ()
) -> None:
    """`types` are the model's, which then have the colours that they have on its other pages."""
    disputed = [suspect for suspect in suspects if suspect.mistakes]
    palette = Palette(types or (span.label for suspect in disputed for span in suspect.mistakes[0].pair.predicted))
    listing = _listing(
        [suspect.mistakes for suspect in disputed], (f"score {suspect.score:.2f}" for suspect in disputed), palette
    )
    _write(path, "audit.html", title=title, listing=listing, meaning=SCORE_MEANING)


def write_training_report(
    path: str | Path,
    *,
    title: str,
    epochs: Sequence[Mapping[str, Any]],
    loss_curve: Sequence[tuple[int, float]],
    decoder: Decoder,
    test: Evaluation | None,
    ending: str = "",
    agreement: str = "",
    standings: Mapping[str, Standing] | None = None,
) -> None:
    tag_set = decoder.tag_set
    size = len(tag_set.flat if isinstance(tag_set, NestedTagSet) else tag_set)  # The tags of one entity come first.
    start, transitions, end = (part[(slice(size),) * part.ndim] for part in decoder.chain)
    scores = np.vstack([np.append(start, -np.inf), np.column_stack([transitions, end])])
    largest = max(float(np.abs(scores[np.isfinite(scores)]).max()), 1e-9)
    cells = [[(score, score / largest) if np.isfinite(score) else None for score in row] for row in scores.tolist()]
    values = _evaluation_values(test) if test else {"result": None}
    _write(
        path,
        "training.html",
        title=title,
        epochs=epochs,
        loss_curve=loss_curve,
        history=History(epochs, max(reversed(epochs), key=lambda epoch: epoch["f1"]), loss_curve, ending, agreement),
        standings=standings,
        tags=tag_set.names[:size],
        transitions=cells,
        **values,
    )


def entities_page(documents: Iterable[Document], types: Sequence[str] = ()) -> Iterator[str]:
    return pages().get_template("entities.html").generate(title="Entities", documents=documents, palette=Palette(types))
