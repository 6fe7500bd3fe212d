"""Placeholders, and the key that says what each stands for."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.core.files import atomic_path, naming, open_text, sole_use
from nercrf.core.span import Span
from nercrf.core.stored import require_version
from nercrf.files.json_values import to_json
from nercrf.privacy.mentions import Mentions, is_person
from nercrf.privacy.view import PLACEHOLDER, escaper_for

KEY_VERSION = 1
_FORMAT = "nercrf redaction key"
WRITTEN_PLACEHOLDER = re.compile(PLACEHOLDER)
# A language model that writes Markdown escapes the brackets and the underscore.
_ANSWERED_PLACEHOLDER = re.compile(r"(?:\\(?=\[[^\[\]]{1,80}\\\]))?\[[^\W\d_][\w/.\\-]{0,70}_\d{1,9}\\?\]")


class Key:
    """Each entry has a `placeholder`. One of ours also has its `text`, and the `identity` that its mentions share."""

    def __init__(self, entries: Iterable[Mapping[str, str]] = ()) -> None:
        self._texts: dict[str, str | None] = {}
        self._placeholders: dict[str, str] = {}
        self._counts = Counter[str]()
        self._unsaved: list[Mapping[str, str]] = []
        self.people = Mentions((), lambda _: False)
        """The full names, which go from later texts too."""
        self.unknown = set[str]()
        """The placeholders that `restore` has met and could not."""
        for entry in entries:
            self._take(entry)

    def _take(self, entry: Mapping[str, str]) -> None:
        placeholder, text = entry["placeholder"], entry.get("text")
        self._texts[placeholder] = text
        if text is not None:
            self._placeholders[entry["identity"]] = placeholder
            if is_person(label := placeholder[1:].rpartition("_")[0]) and " " in text:
                self.people.add(text, Span(0, 1, label))

    def _add(self, **entry: str) -> None:
        self._take(entry)
        self._unsaved.append(entry)

    def reserve(self, placeholder: str) -> bool:
        """Keep a placeholder that stands in the input from being given out. False if that is too late."""
        if placeholder not in self._texts:
            self._add(placeholder=placeholder)
        return self._texts[placeholder] is None

    def placeholder_for(self, identity: str, label: str, text: str) -> str:
        if identity not in self._placeholders:
            name = re.sub(r"[^\w/.-]", "-", label if label[0].isalpha() else f"X{label}")[:60]
            self._counts[name] += 1
            while (placeholder := f"[{name}_{self._counts[name]}]") in self._texts:
                self._counts[name] += 1
            self._add(placeholder=placeholder, identity=identity, text=text)
        return self._placeholders[identity]

    def restore(self, text: str) -> str:
        escaped = escaper_for(text)

        def original(match: re.Match[str]) -> str:
            written = match[0].replace("\\", "")
            placeholder = written if written in self._texts else written.upper()
            if placeholder not in self._texts:
                self.unknown.add(written)
            return escaped(value) if (value := self._texts.get(placeholder)) else match[0]

        return _ANSWERED_PLACEHOLDER.sub(original, text)

    def save(self) -> None:
        """A key that has no file lasts as long as its result does."""


def _entries(path: Path) -> tuple[list[Mapping[str, str]], int]:
    """Also the bytes that they take. A last line that was cut short was never used in any output."""
    *lines, _ = path.read_bytes().split(b"\n")
    entries: list[Any] = []
    with suppress(ValueError):
        for line in lines:
            entries.append(json.loads(line))
    if not (entries and isinstance(entries[0], dict) and entries[0].get("format") == _FORMAT):
        raise NercrfError("this is not a key that `nercrf redact --key` wrote.", str(path))
    require_version(entries[0].get("version"), KEY_VERSION, "the key", path)
    shapes = ({"placeholder"}, {"placeholder", "identity", "text"})
    sound = takewhile(lambda entry: isinstance(entry, dict) and entry.keys() in shapes, entries[1:])
    if len(entries := list(sound)) < len(lines) - 1:
        raise NercrfError("the key is damaged. Restore it from a copy.", str(path), len(entries) + 2)
    return entries, sum(map(len, lines)) + len(lines)


def read_key(path: str | Path) -> Key:
    if not Path(path).is_file():
        raise NercrfError("there is no such key. Pass the file that `nercrf redact --key` wrote.", str(path))
    return Key(_entries(Path(path))[0])


class StoredKey(Key):
    """It only grows, so that saving it before each part of the output costs no more than the new entries."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            with atomic_path(path) as staged:
                staged.touch(0o600)
                staged.write_text(json.dumps({"format": _FORMAT, "version": KEY_VERSION}) + "\n")
        entries, size = _entries(path)
        super().__init__(entries)
        path.chmod(0o600)
        os.truncate(path, size)
        self._path = path

    def save(self) -> None:
        if self._unsaved:
            with naming(self._path), open_text(self._path, "a") as file:
                file.writelines(f"{to_json(entry)}\n" for entry in self._unsaved)
                file.flush()
                os.fsync(file.fileno())
            self._unsaved.clear()


@contextmanager
def open_key(path: str | Path | None) -> Iterator[StoredKey | None]:
    """Two runs that added to one key at once would give a placeholder two meanings."""
    if path is None:
        yield None
        return
    with sole_use(Path(path), "--key"):
        yield StoredKey(Path(path))
