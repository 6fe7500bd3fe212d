from pathlib import Path
from typing import Annotated, Literal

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
    format: Annotated[
        Literal["onnx", "transformers"], typer.Option(help="onnx runs without torch, and transformers without nercrf.")
    ] = "onnx",
    int8: Annotated[bool, typer.Option("--int8", help="Quantise the backbone: smaller, and faster on a CPU.")] = False,
    data: Annotated[
        str | None, typer.Option(help="Labelled data to compare on. For transformers, any text to fit on.")
    ] = None,
    split: options.Split = "test",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Write a model as ONNX, or as a stock model of transformers."""
    from nercrf.exporting.export import export

    result = export(
        model,
        out,
        format=format,
        int8=int8,
        data=data,
        split=split,
        reading=reading,
        overwrite=overwrite,
        **running,
    )
    size = f"{printable(str(result.output))}: {result.megabytes:.0f} MB"
    print(size if result.pipeline_f1 else f"{size}, checked against torch")
    if result.original_f1 is None or result.exported_f1 is None:
        return
    if not result.pipeline_f1:
        change = 100 * (result.exported_f1 - result.original_f1)
        print(f"F1 {percent(result.original_f1)} before, {percent(result.exported_f1)} after ({change:+.2f})")
        return
    stock = " and ".join(f'{percent(f1)} with "{strategy}"' for strategy, f1 in result.pipeline_f1.items())
    if result.is_agreement:
        print(f"The text has no labels. Against our answers on held-out sentences, the pipeline's F1 is {stock}.")
    else:
        print(f"F1 on single sentences: {percent(result.original_f1)} in nercrf; in the pipeline, {stock}.")
