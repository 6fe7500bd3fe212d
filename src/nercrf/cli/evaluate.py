from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import show_evaluation
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions


@options.with_running_options
@options.with_label_reading
def command(
    model: options.Model,
    data: options.Data,
    *,
    split: options.Split = "test",
    as_json: options.AsJson = False,
    report: options.Report = None,
    train: options.Train = None,
    type_map: options.TypeMap = None,
    patterns: options.Patterns = None,
    want_recall: Annotated[
        float | None, typer.Option(help="Find the threshold that gives this recall, 0 to 1.")
    ] = None,
    want_precision: Annotated[float | None, typer.Option(help="Find the threshold that gives this precision.")] = None,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Score a model on labelled data."""
    from nercrf.core.processes import is_first_process
    from nercrf.evaluation.evaluate import evaluate

    if not is_first_process():  # Under a launcher, one process evaluates and prints.
        return
    result = evaluate(
        model, data, split=split, reading=reading, train=train, report=report,
        type_map=options.parse_type_map(type_map),
        want_recall=want_recall, want_precision=want_precision, **running | Running(patterns=patterns),
    )  # fmt: skip
    show_evaluation(result, as_json=as_json)
