"""The one place that decides what a file is, and the one walk of a folder."""

import mimetypes
from pathlib import Path
from typing import NamedTuple

from nercrf.core.files import is_packed_name, suffix_of
from nercrf.files.containers.base import Container
from nercrf.files.containers.delimited import Delimited
from nercrf.files.containers.documents import Excel, Mail, Mailbox, Pdf, Word
from nercrf.files.containers.json import Json
from nercrf.files.containers.parquet import Parquet
from nercrf.files.containers.text import Text
from nercrf.files.source import Source

TEXT = Text()
CONTAINERS: tuple[Container, ...] = (Pdf(), Word(), Excel(), Parquet(), Mailbox(), Mail(), Json(), Delimited(), TEXT)
"""In the order in which they are tried."""


class _Refusal(NamedTuple):
    suffixes: tuple[str, ...]
    signature: bytes | tuple[bytes, ...]
    what: str


_REFUSALS = (
    _Refusal((".rtf",), b"{\\rtf", "RTF. Open it in a word processor, and save it as .docx"),
    _Refusal((".msg", ".pst", ".ost"), (), "Outlook's own format. Save each mail as .eml, as Outlook on the web does"),
    _Refusal((".doc", ".odt", ".pages"), (), "a document in a format that is not read. Save it as .docx"),
    _Refusal((".xls", ".xlsb", ".ods"), (), "a spreadsheet in a format that is not read. Save it as .xlsx or CSV"),
    _Refusal((".ppt", ".pptx"), (), "a presentation. Save it as a PDF"),
    _Refusal((".pkl",), (), "a pickle, which could run code. Save it as JSON Lines"),
    _Refusal(
        (), b"\xd0\xcf\x11\xe0", "an old or a locked Office file. Save it as .docx, .xlsx or .eml, with no password"
    ),
    _Refusal(
        (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp", ".heic"),
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"),
        "a picture. To read the text in it, run OCR first",
    ),
    _Refusal((".zip", ".7z", ".tar", ".rar"), (), "an archive. Unpack it and pass the folder"),
)


def named_container(suffix: str) -> Container | None:
    return next((container for container in CONTAINERS if suffix in container.suffixes), None)


def is_refused_name(suffix: str) -> bool:
    return any(suffix in refusal.suffixes for refusal in _REFUSALS)


def split_suffix(name: str) -> tuple[str, str]:
    """A file's stem, and its suffix if that is a known one. The last part of nora.lind is none."""
    suffix = suffix_of(name)
    is_known = named_container(suffix) or is_refused_name(suffix) or suffix in mimetypes.types_map
    size = (len(suffix) if is_known else 0) + (len(".gz") if is_packed_name(name) else 0)
    return name[: len(name) - size], name[len(name) - size :]


def _stated(source: Source) -> Container:
    """The formats of corpora are all text."""
    container = next((container for container in CONTAINERS if source.options.format in container.formats), TEXT)
    return TEXT if isinstance(container, Delimited) and not container.looks_like(source) else container


def open_input(source: Source) -> Container:
    """A flag decides, then the file's name, and then its content. Text and CSV must also look the part."""
    if source.options.format:
        return _stated(source)
    for suffixes, signature, what in _REFUSALS:
        if source.suffix in suffixes or source.opening.startswith(signature):
            raise source.error(f"this is {what}.")
    if source.is_stream and source.opening.startswith(b"PK\3\4"):
        raise source.error("this is a zip, as Word and Excel write. Say which: --input-format docx or xlsx.")
    named = named_container(source.suffix)
    if named and not isinstance(named, Text | Delimited):
        return named
    return next(container for container in CONTAINERS if container.looks_like(source))


class Walk(NamedTuple):
    """Both are in order. A hidden folder stands for all that it holds."""

    files: list[Path]
    hidden: list[Path]


def walk(folder: Path) -> Walk:
    """A link to a folder counts as hidden, since it may lead anywhere, and in a circle."""
    found = Walk([], [])
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX", "__pycache__", "~$")) or (path.is_symlink() and path.is_dir()):
            found.hidden.append(path)
        elif path.is_dir():
            inner = walk(path)
            found.files.extend(inner.files)
            found.hidden.extend(inner.hidden)
        elif path.is_file():
            found.files.append(path)
    return found
