from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json, print_operating_point
from nercrf.cli.terminal import printable
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions


@options.with_running_options
@options.with_label_reading
@options.with_sole_output
def command(
    model: Annotated[str, typer.Argument(help="A trained or exported folder, or a Hugging Face NER model.")],
    data: options.Data,
    *,
    output: Annotated[Path, typer.Option(help="The folder for the calibrated model.")],
    want_precision: options.WantPrecision = None,
    want_recall: options.WantRecall = None,
    split: options.Split = "validation",
    train: Annotated[str | None, typer.Option(help="The training data, to fit on the names that it lacks.")] = None,
    type_map: options.TypeMap = None,
    as_json: options.AsJson = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier calibrated model.")] = False,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Store a temperature, and a threshold for each type, in a copy of a model."""
    from nercrf.exporting.calibrate import calibrate

    result = calibrate(
        model,
        data,
        output,
        want_precision=want_precision,
        want_recall=want_recall,
        split=split,
        reading=reading,
        train=train,
        type_map=options.parse_type_map(type_map),
        overwrite=overwrite,
        **running,
    )
    if as_json:
        print_json(result.to_dict())
        return
    errors = f"calibration error {result.ece:.3f}, from {result.ece_before:.3f}"
    print(f"{printable(result.output)}: temperature {result.temperature:g}; {errors}")
    if result.point and result.wish:
        print_operating_point(result.wish, result.point)
