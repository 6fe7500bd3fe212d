from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.rewriting import file_or_stdout, require_one_input, write_lines
from nercrf.core.files import STDIN
from nercrf.core.outputs import refuse_replacing
from nercrf.files.options import ReadOptions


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
    """Put back what `redact` removed, into its output or into any other text."""
    from nercrf.redaction import restore_files
    from nercrf.redaction.key import read_key

    require_one_input(texts, input)
    if texts:
        refuse_replacing(output, key)
        stored = read_key(key)
        write_lines((f"{stored.restore(text)}\n" for text in texts), output)
        stored.report_unknown()
        return
    with file_or_stdout(output, reading.encoding) as target:
        restore_files(input or STDIN, target, key=key, reading=replace(reading, text_unit="file"))
