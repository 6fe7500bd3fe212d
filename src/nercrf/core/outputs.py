"""Keeping an output from destroying an input, or another run's work."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nercrf.core.errors import NercrfError

_BRAT_PARTNERS = {".ann": ".txt", ".txt": ".ann"}


def _files_read(source: str | os.PathLike[str]) -> Iterator[Path]:
    path = Path(source)
    if path.is_dir():
        # A page in a folder of data or in a model's is a report, which a command may write again.
        yield from (file for file in path.rglob("*") if file.suffix != ".html")
    elif str(source) == "-":
        yield Path(f"/dev/fd/{sys.stdin.fileno()}")
    else:
        yield from (path, path.with_suffix(_BRAT_PARTNERS.get(path.suffix, path.suffix)))


def refuse_inside(output: str | Path | None, input: str | Path | None) -> None:
    if output and input and Path(input).is_dir() and Path(output).resolve().is_relative_to(Path(input).resolve()):
        raise NercrfError("the output is inside the --input folder, so it would be read as input.", str(output))


def refuse_replacing(output: str | Path | None, *inputs: object) -> None:
    """`inputs` are files, folders and `-`, under any name or link. Whatever else is among them is passed over."""
    if output is None or not Path(output).is_file():
        return
    for source in inputs:
        with suppress(OSError, ValueError):  # A Hub id, or a standard input that is no file.
            files = _files_read(source) if isinstance(source, str | os.PathLike) else ()
            if any(file.is_file() and file.samefile(output) for file in files):
                break
    else:
        return
    raise NercrfError(f"the output would replace the input {source}. Choose another name.", str(output))


@contextmanager
def made_if_used(folder: Path) -> Iterator[None]:
    """Make a folder and its parents, and remove again those that stay empty."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


@contextmanager
def sole_writer(output: Path, lock_file: Path, flag: str = "--output") -> Iterator[None]:
    """The system releases the lock of a process that dies, so none is ever stale."""
    with made_if_used(lock_file.parent):
        try:
            lock = FileLock(lock_file).acquire(blocking=False)
        except Timeout:
            message = (
                f"another nercrf process is writing to this {flag.lstrip('-')}. Wait for it, or choose another {flag}."
            )
            raise NercrfError(message, str(output)) from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes no open file.
                    lock_file.unlink()
