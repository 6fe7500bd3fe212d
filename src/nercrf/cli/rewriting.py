"""What `redact` and `restore` share: where the texts come from, and where they go."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from nercrf.cli.terminal import printable
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_text, suffix_of
from nercrf.files.options import ReadOptions

if TYPE_CHECKING:
    from nercrf.texts.cells import Rewrite


def require_one_input(texts: list[str] | None, input: str | None) -> None:
    if (texts and input) or not (texts or input or not sys.stdin.isatty()):
        raise typer.BadParameter("give either texts, or --input FILE.")
    if named := next((text for text in texts or () if os.path.isfile(text)), None):  # noqa: PTH113, which fails on long names.
        notices.warning("%s is taken as a text. For that file: --input %s", named, named)


def write_lines(parts: Iterable[str], output: Path | None) -> None:
    if output:
        with atomic_text(output) as file:
            file.writelines(parts)
    else:
        sys.stdout.writelines(map(printable, parts) if sys.stdout.isatty() else parts)


def write_again(input: str, output: Path | None, reading: ReadOptions, rewrite: "Rewrite") -> None:
    """One file, in its own format."""
    from nercrf.files.source import BINARY, Source
    from nercrf.privacy.columns import is_known_heading
    from nercrf.texts.rewriting import as_bytes, rewrite_file, rewritten_text

    source = Source(input, reading)
    kind = source.stated_format if source.stated_format in BINARY.values() else None
    if kind != (BINARY.get(suffix_of(output)) if output else None):
        raise NercrfError(
            "the output has the input's format. Give an --output that is named so, or pass --format jsonl.",
            str(output or input),
        )
    if output:
        rewrite_file(source, output, rewrite, is_known_heading)
    elif sys.stdout.isatty():
        write_lines(rewritten_text(source, rewrite, is_known_heading), None)
    else:
        sys.stdout.buffer.writelines(as_bytes(source, rewritten_text(source, rewrite, is_known_heading)))
        sys.stdout.flush()
