from pathlib import Path
from typing import Annotated, Literal

import typer

from nercrf.cli import options
from nercrf.cli.predict import documents_to_tag
from nercrf.core.errors import notices
from nercrf.core.files import suffix_of
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

_FORMATS = ("jsonl", "label-studio", "doccano", "prodigy", "csv", "xlsx", "parquet")


def _reading_of(data: str, pool: str, reading: ReadOptions) -> ReadOptions:
    """The flags describe the pool, and so another table like it, but not a labelling tool's export."""
    from nercrf.files.inputs import named_container
    from nercrf.files.output_formats import TABLES

    container = named_container(suffix_of(pool))
    is_alike = suffix_of(data) == suffix_of(pool) and container and container.name in TABLES
    return reading if is_alike else ReadOptions()


@options.with_running_options
@options.with_text_reading
@options.with_sole_output
def command(
    model: options.Model,
    pool: Annotated[str, typer.Argument(help="The texts to choose from: a file, a folder, or - for standard input.")],
    *,
    top: Annotated[int, typer.Option(min=1, help="How many to choose.")],
    output: Annotated[Path, typer.Option(help="The file to write.")],
    format: Annotated[
        Literal["jsonl", "label-studio", "doccano", "prodigy", "csv", "xlsx", "parquet"] | None,
        typer.Option(help="A table, or the labelling tool that will import it.  [default: by the name, or jsonl]"),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="DATA", help="Texts that are already labelled; may be repeated.")
    ] = None,
    patterns: options.Patterns = None,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Choose the texts that are most worth labelling, with the model's entities marked."""
    from nercrf.cli.bulk import counted, refuse_inputs_as_output
    from nercrf.corpus.output import as_task, write_documents
    from nercrf.corpus.texts import read_texts
    from nercrf.files.output_formats import output_format
    from nercrf.tagging.selection import select
    from nercrf.tagging.tagger import Tagger

    chosen = output_format(output, format, _FORMATS, "jsonl")
    refuse_inputs_as_output(output, pool, model, *exclude or (), *patterns or ())
    documents, total = documents_to_tag([], pool, reading)
    labelled = [
        document.text for data in exclude or () for document in read_texts(data, _reading_of(data, pool, reading))
    ]
    tagger = Tagger.load(model, **running | Running(patterns=patterns))
    selected = select(tagger, counted(documents, total), top, exclude=labelled)
    write_documents(selected if chosen == "jsonl" else list(map(as_task, selected)), output, chosen)
    notices.info("Wrote %d texts to %s.", len(selected), output)
