import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import show_evaluation
from nercrf.core.outputs import refuse_replacing
from nercrf.files.options import ReadOptions


def _readable_twice(name: str, scratch: str) -> str:
    """Strict scoring and conlleval's layout both read a file again, which standard input does not allow."""
    if name != "-":
        return name
    with (path := Path(scratch, "standard input")).open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return str(path)


@options.with_label_reading
def command(
    gold: Annotated[str, typer.Argument(help="The labels; or alone, conlleval's file with both columns.")],
    predicted: Annotated[str | None, typer.Argument(help="Any system's output, in any format.")] = None,
    *,
    strict: Annotated[bool, typer.Option("--strict", help="Do not count entities whose tags are ill-formed.")] = False,
    predicted_column: Annotated[
        str | None, typer.Option(help="The column or field of PREDICTED to score.  [default: detected]")
    ] = None,
    split: options.Split = "test",
    as_json: options.AsJson = False,
    report: options.Report = None,
    train: options.Train = None,
    type_map: options.TypeMap = None,
    reading: ReadOptions,
) -> None:
    """Score predictions against gold labels, with no model."""
    from nercrf.evaluation.score import score

    refuse_replacing(report, gold, predicted, train, reading.labels)
    with tempfile.TemporaryDirectory() as scratch:
        result = score(
            _readable_twice(gold, scratch), predicted and _readable_twice(predicted, scratch), strict=strict,
            split=split, reading=reading, train=train, predicted_column=predicted_column,
            type_map=options.parse_type_map(type_map), report=report,
        )  # fmt: skip
    show_evaluation(result, as_json=as_json)
