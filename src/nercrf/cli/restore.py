from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nercrf.cli import options
from nercrf.core.errors import NercrfError
from nercrf.core.files import atomic_folder

if TYPE_CHECKING:
    from nercrf.texts.cells import Rewrite
from nercrf.cli.rewriting import require_one_input, write_again, write_lines
from nercrf.core.errors import notices
from nercrf.core.files import suffix_of
from nercrf.core.outputs import refuse_replacing
from nercrf.files.options import ReadOptions
from nercrf.files.source import BINARY


def _restore_files(input: str, output: Path | None, reading: ReadOptions, rewrite: "Rewrite") -> None:
    """An answer may look like anything, so only a file that is named as a table or as JSON is read as one."""
    from nercrf.privacy.folders import files_in

    if not (folder := Path(input)).is_dir():
        is_named = reading.format or suffix_of(input) in (".csv", ".tsv", ".json", ".jsonl", ".ndjson", *BINARY)
        write_again(input, output, reading if is_named else replace(reading, format="text"), rewrite)
        return
    if output is None:
        raise NercrfError("a folder is restored into another. Pass --output FOLDER.", input)
    with atomic_folder(output) as staged:
        for path in files_in(folder, reading):
            _restore_files(str(path), staged / path.relative_to(folder), reading, rewrite)


@options.with_file_reading
@options.with_sole_output
def command(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts that hold placeholders.")
    ] = None,
    *,
    key: Annotated[Path, typer.Option(help="The file that `redact --key` wrote.")],
    input: Annotated[str | None, typer.Option(help="A file, a folder, or - for standard input.")] = None,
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
        _restore_files(
            input or "-",
            output,
            reading,
            lambda records: ([stored.restore(cell.text) for cell in cells] for cells in records),
        )
    if stored.unknown:
        notices.warning("The key does not have %s, so that stays.", ", ".join(sorted(stored.unknown)[:10]))
