import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from nercrf.cli import options
from nercrf.cli.display import pretty
from nercrf.cli.rewriting import require_one_input
from nercrf.cli.terminal import console, printable
from nercrf.core.document import Document
from nercrf.core.markup import Palette
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

_FORMATS = ("pretty", "jsonl", "conll", "html", "csv", "parquet", "xlsx")


def _rendered(
    documents: Iterable[Document], format: str, types: list[str], depth: int, *, to_terminal: bool
) -> Iterator[str]:
    """Tables start as JSON Lines, which can be resumed, and shows all their columns before the first row is due."""
    if format == "html":
        from nercrf.pages.rendering import entities_page

        yield from (printable(part) if to_terminal else part for part in entities_page(documents, types))
        return
    terminal, palette = console(), Palette(types)
    for document in documents:
        if format == "conll":
            from nercrf.corpus.formats.columns import conll_rows

            rows = conll_rows(document, depth=depth)
            yield printable(rows) if to_terminal else rows
        elif format != "pretty":
            from nercrf.corpus.formats.jsonl import json_line

            yield json_line(document)
        elif to_terminal:
            with terminal.capture() as captured:
                terminal.print(pretty(document, palette), soft_wrap=True)
            yield captured.get()
        else:
            yield pretty(document, palette).plain + "\n"


def _finish_table(format: str, input: str | None, lines: Path, output: Path | None) -> None:
    from nercrf.corpus.formats.entity_tables import write_csv
    from nercrf.corpus.output import stored_records, write_table

    if output:
        write_table(lambda: stored_records(lines), output, format, input)
    else:
        write_csv(
            lambda: stored_records(lines), lambda row: sys.stdout.write(printable(row) if sys.stdout.isatty() else row)
        )


def documents_to_tag(
    texts: list[str], input: str | None, reading: ReadOptions, *, error_rows: bool = False
) -> tuple[Iterable[Document], int | None]:
    """Also their number, if it can be known."""
    from nercrf.core.processes import is_first_process

    require_one_input(texts, input)
    if texts or not is_first_process():
        return map(Document, texts), None
    from nercrf.corpus.texts import count_texts, read_texts

    total = count_texts(input, reading, error_rows=error_rows) if input else None
    return read_texts(input or "-", reading, error_rows=error_rows), total


@options.with_running_options
@options.with_text_reading
def command(
    model: options.Model,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts to tag.")] = None,
    *,
    input: options.Input = None,
    output: options.Output = None,
    format: Annotated[
        Literal["pretty", "jsonl", "conll", "html", "csv", "parquet", "xlsx"] | None,
        typer.Option(help="[default: pretty; for --output, by its name, or jsonl]"),
    ] = None,
    patterns: options.Patterns = None,
    min_score: options.MinScore = "0",
    candidates: Annotated[
        float | None, typer.Option(help="Also list spans off the best path that reach this probability.")
    ] = None,
    n_best: Annotated[int | None, typer.Option(help="Also list this many whole readings.")] = None,
    on_error: Annotated[
        Literal["stop", "row"], typer.Option(help="A bad record stops the run, or becomes an error row.")
    ] = "stop",
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted --output.")] = False,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Find the entities in text."""
    from nercrf.cli.bulk import refuse_inputs_as_output, run_bulk
    from nercrf.decoding.decoder import DecodeOptions
    from nercrf.decoding.thresholds import parse_min_score
    from nercrf.files.output_formats import TABLES, output_format
    from nercrf.tagging.model_folder import stored_tags

    chosen = output_format(output, format, _FORMATS, "jsonl" if output else "pretty")
    if resume and not (output and chosen in ("jsonl", *TABLES)):
        raise typer.BadParameter("--resume needs an --output that is JSON Lines or a table.")
    if chosen in ("parquet", "xlsx") and not output:
        raise typer.BadParameter(f"the {chosen} format needs an --output.")
    if chosen not in ("jsonl", "pretty") and (candidates or n_best):
        raise typer.BadParameter("only the jsonl and pretty formats can hold --candidates and --n-best.")
    refuse_inputs_as_output(output, input or (None if texts else "-"), model, *patterns or ())
    decoding = DecodeOptions(min_score=parse_min_score(min_score), candidates=candidates, n_best=n_best)
    documents, total = documents_to_tag(texts or [], input, reading, error_rows=on_error == "row")
    tag_set = stored_tags(model)
    run_bulk(
        model,
        documents,
        partial(
            _rendered,
            format=chosen,
            types=sorted(tag_set.types),
            depth=len(tag_set.layers),
            to_terminal=output is None and sys.stdout.isatty(),
        ),
        output=output,
        resume=resume,
        options=decoding,
        total=total,
        finish=partial(_finish_table, chosen, input) if chosen in TABLES else None,
        **running | Running(patterns=patterns),
    )
