from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import fail, show_evaluation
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
    min_score: options.MinScore = "0",
    want_recall: options.WantRecall = None,
    want_precision: options.WantPrecision = None,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="F1", help="End with exit code 1 under this F1, from 0 to 1.")
    ] = None,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Score a model on labelled data."""
    from nercrf.core.processes import is_first_process
    from nercrf.decoding.thresholds import parse_min_score
    from nercrf.evaluation.evaluate import evaluate

    if not is_first_process():  # Under a launcher, one process evaluates and prints.
        return
    result = evaluate(
        model, data, split=split, reading=reading, train=train, report=report,
        type_map=options.parse_type_map(type_map), min_score=parse_min_score(min_score),
        want_recall=want_recall, want_precision=want_precision, **running | Running(patterns=patterns),
    )  # fmt: skip
    show_evaluation(result, as_json=as_json)
    if fail_under is not None and not result.f1 >= fail_under:
        fail(f"F1 is {result.f1:.4f}, which is under {fail_under}.")
