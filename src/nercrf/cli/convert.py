from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.core.errors import notices
from nercrf.files.options import ReadOptions


@options.with_reading_options
@options.with_sole_output
def command(
    data: options.Data,
    out: Annotated[Path, typer.Argument(help="The file to write.")],
    *,
    format: Annotated[
        str | None,
        typer.Option(
            help="conll, jsonl, doccano, label-studio, prodigy, csv, parquet, xlsx or spacy.  [default: by OUT's name]"
        ),
    ] = None,
    scheme: Annotated[
        str, typer.Option(help="The tags of conll output: io, iob1, iob2, bioes, bilou or bmes.")
    ] = "iob2",
    split: Annotated[str | None, typer.Option(help="One split of a folder or dataset.  [default: all]")] = None,
    type_map: options.TypeMap = None,
    reading: ReadOptions,
) -> None:
    """Write data in another format or tag scheme."""
    from nercrf.corpus.convert import convert

    renaming = options.parse_type_map(type_map)
    corpus = convert(data, out, format=format, scheme=scheme, split=split, reading=reading, type_map=renaming)
    notices.info("Wrote %d documents to %s.", len(corpus.documents), out)
