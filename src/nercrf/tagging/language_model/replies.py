"""The replies that a language model has given. They cost money, so each is on disk as soon as it arrives."""

import hashlib
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nercrf.core.errors import NercrfError
from nercrf.core.files import naming
from nercrf.core.stored import require_version

REPLIES_VERSION = 1
_FORMAT = "nercrf replies"


@dataclass(frozen=True)
class Reply:
    """`failure` says why there is no content to read, if there is none.

    `said` has the server's words about a failure that may pass. Such a reply is never stored.
    """

    content: str
    failure: str = ""
    tokens: int = 0
    said: str = ""


class Replies:
    """A file of JSON Lines that only grows. It holds a digest of each text, and the reply, which quotes the text."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._path, self._fingerprint, self._lock = path, fingerprint, threading.Lock()
        self._known: dict[str, Reply] = {}
        self._bytes_read = 0

    def _digest(self, text: str) -> str:
        return hashlib.sha256(ascii((self._fingerprint, text)).encode()).hexdigest()[:32]

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            is_ours = header["format"] == _FORMAT
        except (ValueError, KeyError, TypeError):
            is_ours = False
        if not is_ours:
            raise NercrfError("this is no file of replies. Move it, or name another under `replies`.", str(self._path))
        require_version(header.get("version"), REPLIES_VERSION, "the file of replies", self._path)

    def refresh(self) -> None:
        """Take in what has been stored since the last call, by any process."""
        with self._lock, suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not self._bytes_read:
                    self._check_header(line)
                # A line that a crash cut short is asked for again.
                with suppress(ValueError, KeyError, TypeError, AttributeError):
                    entry = json.loads(line)
                    self._known[entry["digest"]] = Reply(entry["content"], entry["failure"], entry["tokens"])
                self._bytes_read += len(line) if line.endswith(b"\n") else 0

    def __contains__(self, text: str) -> bool:
        return self._digest(text) in self._known

    def __getitem__(self, text: str) -> Reply:
        return self._known[self._digest(text)]

    def _append(self, lines: bytes) -> None:
        with self._lock, naming(self._path), open(self._path, "a+b", opener=_for_the_owner) as file:
            if not file.tell():
                lines = json.dumps({"format": _FORMAT, "version": REPLIES_VERSION}).encode() + b"\n" + lines
            elif file.seek(-1, os.SEEK_END) and file.read(1) != b"\n":
                lines = b"\n" + lines
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())

    def require_writable(self) -> None:
        """Before anything is paid for."""
        self._append(b"")

    def add(self, text: str, reply: Reply) -> None:
        entry = {
            "digest": self._digest(text),
            "content": reply.content,
            "failure": reply.failure,
            "tokens": reply.tokens,
        }
        self._append(json.dumps(entry).encode() + b"\n")
        self._known[self._digest(text)] = reply


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
