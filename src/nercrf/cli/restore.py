from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.rewriting import require_one_input, write_again, write_lines
from nercrf.core.errors import notices
from nercrf.core.files import suffix_of
from nercrf.core.outputs import refuse_replacing
from nercrf.files.options import ReadOptions
from nercrf.files.source import BINARY


@options.with_reading_options
def command(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts that hold placeholders.")
    ] = None,
    *,
    key: Annotated[Path, typer.Option(help="The file that `redact --key` wrote.")],
    input: Annotated[str | None, typer.Option(help="A file, or - for standard input.")] = None,
    output: options.Output = None,
    reading: ReadOptions,
) -> None:
    """Put back what `redact` removed, into any text or table."""
    from nercrf.privacy.key import read_key

    require_one_input(texts, input)
    refuse_replacing(output, input or (None if texts else "-"), key)
    stored = read_key(key)
    if texts:
        write_lines((f"{stored.restore(text)}\n" for text in texts), output)
    else:
        is_named = reading.format or suffix_of(input or "") in (".csv", ".tsv", ".json", ".jsonl", ".ndjson", *BINARY)
        reading = reading if is_named else replace(reading, format="text")
        write_again(
            input or "-",
            output,
            reading,
            lambda records: ([stored.restore(cell.text) for cell in cells] for cells in records),
        )
    if stored.unknown:
        notices.warning("The key does not have %s, so that stays.", ", ".join(sorted(stored.unknown)[:10]))
