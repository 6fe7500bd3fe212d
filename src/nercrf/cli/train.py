from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli.options import Assignments, Patterns, TypeMap, parse_type_map, with_reading_keys
from nercrf.cli.terminal import printable
from nercrf.core.errors import NercrfError


def _seed_list(seeds: str) -> list[int]:
    parts = [part.strip() for part in seeds.split(",")]
    if not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise NercrfError(f"--seeds is a count such as 3, or a list such as 1,2,3, and not {seeds!r}.")
    return [int(part) for part in parts] if len(parts) > 1 else list(range(1, int(seeds) + 1))


@with_reading_keys
def command(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe: demo, default, conll2003, ...")],
    *,
    data: Annotated[
        str | None, typer.Option(help="A folder or Hub dataset with the splits, or one training file.")
    ] = None,
    train: Annotated[list[str] | None, typer.Option(help="A training file or folder; may be repeated.")] = None,
    validation: Annotated[str | None, typer.Option(help="The validation data.  [default: held out]")] = None,
    test: Annotated[str | None, typer.Option(help="Data on which to score the finished model.")] = None,
    weak: Annotated[
        list[str] | None, typer.Option(help="Labels that are often wrong, to learn first; may be repeated.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A model, or a language model's YAML file, to label what the data leaves open.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(help="A file or folder of text for the teacher or the patterns; may be repeated."),
    ] = None,
    patterns: Patterns = None,
    type_map: TypeMap = None,
    output: Annotated[Path | None, typer.Option(help="The folder for the model.  [default: runs/RECIPE]")] = None,
    assignments: Assignments = None,
    epochs: Annotated[int | None, typer.Option(help="Short for --set training.epochs=N.")] = None,
    lr: Annotated[float | None, typer.Option(help="Short for --set training.backbone_rate=RATE.")] = None,
    backbone: Annotated[str | None, typer.Option(help="Short for --set model.backbone=MODEL.")] = None,
    seeds: Annotated[
        str | None, typer.Option(help="Train a model for each seed, and join them: a count, or a list as 1,2,3.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in the output folder.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in the output folder.")] = False,
    reading: dict[str, str],
) -> None:
    """Fine-tune a backbone with a CRF head."""
    from nercrf.training import run
    from nercrf.training.recipe_file import parse_overrides
    from nercrf.training.seeds import train_seeds
    from nercrf.training.signals import TrainingInterrupted

    overrides = parse_overrides(assignments or []) | {f"data.read.{key}": value for key, value in reading.items()}
    for key, value in {"training.epochs": epochs, "training.backbone_rate": lr, "model.backbone": backbone}.items():
        if value is not None and overrides.setdefault(key, value) != value:
            raise NercrfError(f"{key} is given twice, by --set and by its short form. Remove one.")
    options = run.RunOptions(
        data=data,
        train=train or None,
        validation=validation,
        test=test,
        weak=weak or None,
        teacher=teacher,
        unlabelled=unlabelled,
        patterns=patterns,
        type_map=parse_type_map(type_map),
        resume=resume,
        overwrite=overwrite,
    )
    try:
        if seeds is None:
            summary = str(run.train(recipe, output=output, overrides=overrides, **options))
        else:
            summary = str(train_seeds(recipe, _seed_list(seeds), output=output, overrides=overrides, **options))
    except TrainingInterrupted as interruption:  # typer would take it for Ctrl-C, whichever signal it was.
        raise SystemExit(interruption.code) from None
    print(printable(summary))
