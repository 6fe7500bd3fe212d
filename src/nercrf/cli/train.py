from pathlib import Path
from typing import Annotated, Any

import typer

from nercrf.cli.options import Assignments, with_reading_options
from nercrf.cli.terminal import percent, printable


@with_reading_options
def command(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe: demo, default, conll2003, ...")],
    *,
    data: Annotated[
        str | None, typer.Option(help="A folder or Hub dataset with the splits, or one training file.")
    ] = None,
    train: Annotated[list[str] | None, typer.Option(help="A training file or folder; may be repeated.")] = None,
    validation: Annotated[str | None, typer.Option(help="The validation data.  [default: held out]")] = None,
    test: Annotated[str | None, typer.Option(help="Data on which to score the finished model.")] = None,
    output: Annotated[Path | None, typer.Option(help="The folder for the model.  [default: runs/RECIPE]")] = None,
    assignments: Assignments = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in the output folder.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in the output folder.")] = False,
    reading: dict[str, Any],
) -> None:
    """Fine-tune a backbone with a CRF head."""
    from nercrf.training import run
    from nercrf.training.loop import TrainingInterrupted
    from nercrf.training.recipe_file import parse_overrides

    overrides = parse_overrides(assignments or []) | {f"data.read.{key}": value for key, value in reading.items()}
    try:
        result = run.train(
            recipe, data=data, train=train or None, validation=validation, test=test, output=output,
            overrides=overrides, resume=resume, overwrite=overwrite,
        )  # fmt: skip
    except TrainingInterrupted as interruption:
        raise typer.Exit(128 + interruption.signal_number) from None
    test_score = f", test F1 {percent(result.test['f1'])}" if result.test else ""
    print(f"{printable(str(result.output))}: validation F1 {percent(result.validation['f1'])}{test_score}")
