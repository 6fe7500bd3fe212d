import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nercrf.cli import options
from nercrf.cli.display import pretty
from nercrf.cli.terminal import console, printable

if TYPE_CHECKING:
    from nercrf.core.document import Document

_FORMAT_BY_SUFFIX = {".html": "html", ".conll": "conll", ".iob2": "conll", ".bio": "conll", ".tsv": "conll"}


def _rendered(documents: Iterable["Document"], format: str, *, to_terminal: bool) -> Iterator[str]:
    from nercrf.corpus.writers import conll_rows, json_line

    if format == "html":
        from nercrf.pages.reports import entities_page

        yield from (printable(part) if to_terminal else part for part in entities_page(documents))
        return
    terminal = console()
    for document in documents:
        if format == "jsonl":
            yield json_line(document)
        elif format == "conll":
            yield printable(conll_rows(document)) if to_terminal else conll_rows(document)
        elif to_terminal:
            with terminal.capture() as captured:
                terminal.print(pretty(document), soft_wrap=True)
            yield captured.get()
        else:
            yield pretty(document).plain + "\n"


@options.with_running_options
@options.with_reading_options
def command(
    model: options.Model,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts to tag.")] = None,
    *,
    input: Annotated[
        str | None,
        typer.Option(help="A file, a folder, or - for standard input: text, JSON Lines or a corpus."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The file to write.  [default: standard output]")] = None,
    format: Annotated[
        Literal["pretty", "jsonl", "conll", "html"] | None,
        typer.Option(help="[default: pretty; for --output, by its name, or jsonl]"),
    ] = None,
    min_score: Annotated[float, typer.Option(help="Leave out entities of a lower probability.")] = 0.0,
    candidates: Annotated[
        float | None, typer.Option(help="Also list spans off the best path that reach this probability.")
    ] = None,
    n_best: Annotated[int | None, typer.Option(help="Also list this many whole readings.")] = None,
    on_error: Annotated[
        Literal["stop", "row"], typer.Option(help="A bad record stops the run, or becomes an error row.")
    ] = "stop",
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted jsonl --output.")] = False,
    reading: dict[str, Any],
    running: dict[str, Any],
) -> None:
    """Find the entities in text."""
    from nercrf.core.document import Document
    from nercrf.core.processes import is_first_process
    from nercrf.corpus.load import stream_documents
    from nercrf.corpus.options import ReadOptions
    from nercrf.decoding.decoder import DecodeOptions
    from nercrf.deploy.bulk import run_bulk

    if (texts and input) or not (texts or input or not sys.stdin.isatty()):
        raise typer.BadParameter("give either texts, or --input FILE.")
    chosen = format or (_FORMAT_BY_SUFFIX.get(output.suffix, "jsonl") if output else "pretty")
    if resume and not (output and chosen == "jsonl"):
        raise typer.BadParameter("--resume needs an --output in the jsonl format.")
    if chosen in ("conll", "html") and (candidates or n_best):
        raise typer.BadParameter("only the jsonl and pretty formats can hold --candidates and --n-best.")
    if input and output and Path(input).is_dir() and output.resolve().is_relative_to(Path(input).resolve()):
        raise typer.BadParameter("--output is inside the --input folder, so it would be read as input.")
    read_options = ReadOptions(**reading, ignore_labels=True, error_rows=on_error == "row")
    to_terminal = output is None and sys.stdout.isatty()
    documents: Iterable[Document] = map(Document, texts or ())
    if not texts and is_first_process():
        documents = stream_documents(input or "-", read_options)
    run_bulk(
        model,
        documents,
        lambda documents: _rendered(documents, chosen, to_terminal=to_terminal),
        output=output,
        resume=resume,
        options=DecodeOptions(min_score=min_score, candidates=candidates, n_best=n_best),
        **running,
    )
