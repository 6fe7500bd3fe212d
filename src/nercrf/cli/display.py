"""Results as tables and coloured text."""

import colorsys
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from rich.text import Text

from nercrf.cli.terminal import percent, print_table, printable
from nercrf.core.document import UNANSWERED, Document
from nercrf.core.markup import Closing, Colour, Opening, Palette, nested_parts
from nercrf.core.span import Span

if TYPE_CHECKING:
    from nercrf.evaluation.analysis import Calibration
    from nercrf.evaluation.operating_point import OperatingPoint
    from nercrf.evaluation.result import Evaluation
    from nercrf.evaluation.scores import Figures


def print_json(value: Any) -> None:
    from nercrf.files.json_values import to_json

    print(to_json(value))


def _figures_row(name: str, figures: "Figures") -> list[object]:
    interval = " to ".join(map(percent, figures.intervals.get("f1", ())))
    return [name, *map(percent, (figures.precision, figures.recall, figures.f1)), figures.support, interval]


def print_operating_point(wish: str, point: "OperatingPoint") -> None:
    rows = [
        [name, point.thresholds.get(name, ""), percent(figures.precision), percent(figures.recall), figures.support]
        for name, figures in (*point.per_type.items(), ("overall", point))
    ]
    print_table(["type", "threshold", "precision", "recall", "support"], rows)
    for line in point.caveats(wish):
        print(printable(line))


def fail(reason: str) -> NoReturn:
    """For a check that the user asked for. A mistake ends with 2 instead."""
    print(f"Failed: {printable(reason)}", file=sys.stderr)
    sys.exit(1)


def _print_calibration(calibration: "Calibration") -> None:
    print(f"Calibration error: {calibration.ece:.3f} (mean token softmax: {calibration.token_softmax_ece:.3f})")
    print(f"Recall with all candidates: {percent(calibration.candidate_recall)}")
    for name, point in calibration.wanted.items():
        rates = f"precision {percent(point.precision)}, recall {percent(point.recall)}"
        print(printable(f"\nFor {name}: predict {point.flags} ({rates})"))
        print_operating_point(name, point)


def _print_evaluation(evaluation: "Evaluation") -> None:
    from nercrf.evaluation.advice import advice

    named = [*evaluation.per_type.items(), ("overall (micro)", evaluation), ("macro mean", evaluation.macro)]
    print_table(
        ["type", "precision", "recall", "F1", "support", "F1, 95% interval"],
        [_figures_row(*row) for row in named],
    )
    if evaluation.mistakes:
        print()
        print_table(
            ["gold \\ predicted", *evaluation.confusion],
            [[gold, *row.values()] for gold, row in evaluation.confusion.items()],
        )
    print(f"\nMode: {evaluation.mode}")
    print("Errors:", ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in evaluation.errors.items()))
    for group, figures in (evaluation.novelty or {}).items():
        print(f"Recall on entities {group} in training: {percent(figures.recall)} of {figures.support}")
    for depth, figures in (evaluation.by_depth or {}).items():
        print(f"Recall at depth {depth}: {percent(figures.recall)} of {figures.support}")
    if evaluation.calibration:
        _print_calibration(evaluation.calibration)
    for line in advice(evaluation):
        print(printable(line))


def show_evaluation(evaluation: "Evaluation", *, as_json: bool) -> None:
    if as_json:
        print_json(evaluation.to_dict())
    else:
        _print_evaluation(evaluation)


def _style(colour: Colour) -> str:
    lightness = min(0.9, colour.lightness / 100 + 0.25)
    red, green, blue = (
        round(255 * channel) for channel in colorsys.hls_to_rgb(colour.hue / 360, lightness, colour.saturation / 100)
    )
    return f"black on rgb({red},{green},{blue})"


def _listed(spans: list[Span]) -> str:
    return printable(", ".join(f"{span.text} {span.label} {span.certainty}" for span in spans) or "no entities")


def pretty(document: Document, palette: Palette) -> Text:
    """The text with each entity in brackets, which also shows them where there is no colour."""
    if "error" in document.fields and not document.text:
        return Text(printable(f"(error: {document.fields['error']})"), style="red")
    text, opened = Text(), list[Span]()
    for step in nested_parts(document.text, document.entities):
        if isinstance(step, Opening):
            opened.append(step.span)
        written = step if isinstance(step, str) else "[" if isinstance(step, Opening) else "]"
        text.append(printable(written), _style(palette[opened[-1].label]) if opened else "")
        if isinstance(step, Closing):
            text.append(printable(f"({step.span.label} {opened.pop().certainty}".rstrip() + ")"), "dim")
    if UNANSWERED in document.fields:
        text.append(printable(f"  (unlabelled: {document.fields[UNANSWERED]})"), "red")
    if document.candidates:
        text.append(f"\n  candidates: {_listed(document.candidates)}", "dim")
    for reading in document.readings or ():
        text.append(f"\n  reading {reading.probability:.3f}: {_listed(reading.entities)}", "dim")
    return text
