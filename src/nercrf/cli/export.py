from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.terminal import percent, printable
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions


@options.with_running_options
@options.with_label_reading
@options.with_sole_output
def command(
    model: Annotated[str, typer.Argument(help="A trained folder, or a Hugging Face NER model.")],
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    *,
    int8: Annotated[bool, typer.Option("--int8", help="Quantise the backbone: smaller, and faster on a CPU.")] = False,
    data: Annotated[
        str | None, typer.Option(help="Labelled data on which to compare the export with the original.")
    ] = None,
    split: options.Split = "test",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Write a model as ONNX, to run without torch."""
    from nercrf.exporting.export import export

    result = export(
        model,
        out,
        int8=int8,
        data=data,
        split=split,
        reading=reading,
        overwrite=overwrite,
        **running,
    )
    print(f"{printable(str(result.output))}: {result.megabytes:.0f} MB, checked against torch")
    if result.original_f1 is not None and result.exported_f1 is not None:
        change = 100 * (result.exported_f1 - result.original_f1)
        print(f"F1 {percent(result.original_f1)} before, {percent(result.exported_f1)} after ({change:+.2f})")
