"""Atomic writes: a reader sees the old file or the new one, never a part."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO

from nercrf.core.outputs import made_if_used

STAGING_PREFIX = ".partial-"
_ERRORS = "backslashreplace"  # Lone surrogates become \udXXX, which JSON reads back as the same character.


def _staging_path(folder: Path) -> Path:
    return folder / f"{STAGING_PREFIX}{uuid.uuid4().hex[:12]}"


def publish(staged: Path, target: Path) -> None:
    with staged.open("r+b") as file:
        os.fsync(file.fileno())
    staged.replace(target)


def is_special_file(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, is written in place and must not be replaced."""
    return path.exists() and (not path.is_file() or path.parent == Path("/dev"))


def open_text(path: Path, mode: Literal["w", "a"]) -> TextIO:
    return path.open(mode, encoding="utf-8", errors=_ERRORS, newline="")


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """A failed write, as to a full disk, names no file, or one that is only staged."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or STAGING_PREFIX in str(error.filename)):
            error.filename, error.filename2 = str(path), None
        raise


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` when the block ends without an error."""
    target = Path(path)
    if is_special_file(target):
        with naming(path):
            yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = _staging_path(target.parent)
    try:
        with naming(path):
            yield staged
            publish(staged, target)
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: str | Path) -> Iterator[TextIO]:
    """Compressed, if the name ends in .gz."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    with atomic_path(path) as staged, opener(staged, "wt", encoding="utf-8", errors=_ERRORS, newline="") as file:
        yield file


def write_text(path: str | Path, text: str) -> None:
    with atomic_text(path) as file:
        file.write(text)


@contextmanager
def atomic_files(folder: str | Path) -> Iterator[Path]:
    """A folder to write to, whose files move into `folder` once all of them are complete."""
    staged = _staging_path(Path(folder))
    with made_if_used(Path(folder)), naming(folder):
        staged.mkdir()
        try:
            yield staged
            # config.json is what marks a folder as a model, so it arrives last.
            for file in sorted(staged.iterdir(), key=lambda path: path.name == "config.json"):
                if file.is_file():
                    # safetensors makes its files private, which would lock out a server that runs as another user.
                    file.chmod(staged.stat().st_mode & 0o666)
                    publish(file, Path(folder) / file.name)
                else:
                    shutil.copytree(file, Path(folder) / file.name, dirs_exist_ok=True)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
