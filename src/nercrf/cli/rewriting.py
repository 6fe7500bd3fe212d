"""What `redact` and `restore` share: where the texts come from, and where they go."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import typer

from nercrf.cli.terminal import printable
from nercrf.core.errors import notices
from nercrf.core.files import atomic_text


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


@contextmanager
def file_or_stdout(output: Path | None, encoding: str | None) -> Iterator[Path | BinaryIO]:
    """A terminal is shown the text, and anything else gets the bytes."""
    if output:
        yield output
    elif sys.stdout.isatty():
        yield (shown := io.BytesIO())
        write_lines([shown.getvalue().decode(encoding or json.detect_encoding(shown.getvalue()), "replace")], None)
    else:
        yield sys.stdout.buffer
        sys.stdout.flush()
