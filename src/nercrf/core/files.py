"""Bytes to and from files, gzipped or not. Writes are atomic: a reader sees the old file or the new, never a part."""

import gzip
import io
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, Literal, TextIO, cast

from nercrf.core.errors import NercrfError
from nercrf.core.outputs import made_if_used, sole_writer

STDIN = "-"
STAGING_PREFIX = ".partial-"
_ERRORS = "backslashreplace"  # Lone surrogates become \udXXX, which JSON reads back as the same character.


def is_packed_name(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".gz"


def suffix_of(path: str | Path) -> str:
    """In small letters, and before any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    is_stdin = str(path) == STDIN
    with open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as file:
        yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file


def _staging_path(folder: Path) -> Path:
    return folder / f"{STAGING_PREFIX}{uuid.uuid4().hex[:12]}"


def publish(staged: Path, target: Path) -> None:
    with staged.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, staged)
    staged.replace(target)


def stage_privately(staged: Path, target: Path) -> None:
    """What will replace a file is only its owner's, until it takes that file's mode."""
    if target.exists():
        staged.touch(0o600)


def is_special_file(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, is written in place and must not be replaced."""
    return path.exists() and (not path.is_file() or path.parent == Path("/dev"))


@contextmanager
def sole_use(path: Path | None, flag: str = "--output") -> Iterator[None]:
    """Refuse a second process that would write to the same file or folder, by whichever link it comes."""
    if path is None or (is_special_file(path) and not path.is_dir()):
        yield
        return
    target = path.resolve()
    with sole_writer(path, target.with_name(f".{target.name}.lock"), flag):
        yield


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
def atomic_path(path: str | Path, *, is_private: bool = False) -> Iterator[Path]:
    """A path to write to, which becomes `path` when the block ends without an error. A private one is its owner's."""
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
            stage_privately(staged, target)
            if is_private:
                staged.touch(0o600)
            yield staged
            if is_private and target.exists():
                target.chmod(0o600)
            publish(staged, target)
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def atomic_bytes(path: str | Path) -> Iterator[BinaryIO]:
    """Compressed, if the name ends in .gz."""
    with (
        atomic_path(path) as staged,
        staged.open("wb") as plain,
        gzip.GzipFile("", "wb", 6, plain) if is_packed_name(path) else nullcontext(plain) as file,
    ):
        yield cast(BinaryIO, file)


def pack_if_named(path: Path) -> None:
    """Compress a file in its place, if its name ends in .gz."""
    if is_packed_name(path):
        with path.open("rb") as plain, atomic_bytes(path) as packed:
            shutil.copyfileobj(plain, packed)


@contextmanager
def atomic_text(path: str | Path) -> Iterator[TextIO]:
    with atomic_bytes(path) as file, io.TextIOWrapper(file, "utf-8", _ERRORS, newline="") as text:
        yield text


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


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which then becomes `folder`. That must be new or empty."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise NercrfError("the output of a folder is a new or empty folder. Choose another --output.", str(folder))
    target = folder.resolve()
    # Its name is known, so that a run finds what a killed one left. Until it is whole, it is only its owner's.
    private = target.with_name(f"{STAGING_PREFIX}{target.name}")
    with sole_writer(folder, private.with_name(f"{private.name}.lock")), naming(folder):
        shutil.rmtree(private, ignore_errors=True)
        private.mkdir(0o700)
        try:
            staged = private / "folder"
            staged.mkdir()
            if folder.exists():
                shutil.copymode(folder, staged)
            yield staged
            staged.replace(target)
        finally:
            shutil.rmtree(private, ignore_errors=True)


def anchored(name: str | os.PathLike[str]) -> str:
    """A file's absolute path, for a process that may start in another folder. Any other name stays as it is."""
    return str(Path(name).resolve()) if Path(name).exists() else os.fspath(name)
